import { throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import type { Batch } from "@paimon-scan/reader/column/column";
import { sliceBatch } from "@paimon-scan/reader/column/take";
import type { ReadSettings } from "../pool/protocol.ts";
import { Shelf } from "../pool/shelf.ts";
import type { TaskStream } from "../pool/task-stream.ts";
import type { Engine, Signals } from "./engine.ts";
import type { Share, Workload } from "./workload.ts";

const MIB = 1024 * 1024;
/** One task decodes while the other waits for bytes. */
const LOCAL_TASKS_PER_WORKER = 2;
/** Remote tasks mostly wait, so their number follows from the bytes that they may want, not from the workers. */
const REMOTE_TASKS = 32;
const REMOTE_BYTES = { unfiltered: 192 * MIB, filtered: 1024 * MIB };
const CREDIT_BYTES = { unordered: 4 * MIB, ordered: 32 * MIB };
/** Smaller scans bring on no collection. */
const MIN_SHELVED_BYTES = 4 * MIB;

export interface ExecutionSettings {
  options: ReadSettings;
  metrics: Metrics;
  signals: Signals;
  /** The consumer keeps every batch, so holding the workers back would save no memory. */
  keepsAll: boolean;
}

/** Runs a workload on the pool. When the generator ends, in any way, every task has ended and reported its metrics. */
export async function* execute(engine: Engine, workload: Workload, settings: ExecutionSettings): AsyncGenerator<Batch> {
  const { signal, end } = engine.begin(settings.signals);
  const tasks = new RunningTasks(engine, workload, settings);
  // At once, not at the next step: the consumer may never ask for another.
  signal.addEventListener("abort", () => {
    end();
    tasks.cancel();
  });
  for (const share of workload.shares) addMetric(settings.metrics, "scan.planned-bytes", Math.round(share.bytes));
  let wanted = workload.query.limit ?? Number.POSITIVE_INFINITY;
  try {
    while (wanted > 0) {
      const batch = await tasks.next(signal);
      if (!batch) return;
      const kept = batch.rowCount > wanted ? sliceBatch(batch, 0, wanted) : batch;
      wanted -= kept.rowCount;
      if (wanted === 0) tasks.cancel();
      addMetric(settings.metrics, "scan.rows", kept.rowCount);
      yield kept;
    }
  } finally {
    end();
    tasks.cancel();
    await engine.waitFor(tasks.finished());
  }
}

/** The tasks of one scan. A task keeps its place until its batches are taken, which bounds the scan's memory. */
class RunningTasks {
  private readonly running = new Map<TaskStream, Share>();
  private readonly shelf: Shelf | undefined;
  private unshelved: Iterator<Batch, undefined> | undefined;
  private started = 0;
  private cancelled = false;
  private wake: (() => void) | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly workload: Workload,
    private readonly settings: ExecutionSettings,
  ) {
    const bytes = workload.shares.reduce((total, share) => total + share.bytes, 0);
    const isLarge = workload.query.limit === undefined && !workload.isLookup && bytes >= MIN_SHELVED_BYTES;
    if (settings.keepsAll && isLarge) this.shelf = new Shelf();
  }

  /** The next batch, or `undefined` after the last. */
  async next(signal: AbortSignal): Promise<Batch | undefined> {
    for (;;) {
      throwIfAborted(signal);
      this.retire();
      while (this.hasRoom()) this.start(this.workload.shares[this.started++]);
      if (this.running.size === 0) {
        this.unshelved ??= this.shelf?.takeAll().values();
        return this.unshelved?.next().value;
      }
      const batch = this.take();
      if (batch) return batch;
      await this.engine.waitFor(
        new Promise<void>((resolve) => {
          this.wake = resolve;
        }),
      );
    }
  }

  cancel(): void {
    if (this.cancelled) return;
    this.cancelled = true;
    this.shelf?.close();
    for (const stream of this.running.keys()) stream.cancel();
    this.wake?.();
  }

  async finished(): Promise<void> {
    await Promise.all([...this.running.keys()].map((stream) => stream.finished));
  }

  private retire(): void {
    for (const [stream, share] of this.running) {
      if (stream.error) throw stream.error;
      if (!stream.isDrained) continue;
      this.running.delete(stream);
      addMetric(this.settings.metrics, "scan.finished-bytes", Math.round(share.bytes));
    }
  }

  private take(): Batch | undefined {
    for (const stream of this.running.keys()) {
      const batch = stream.take();
      if (batch || this.workload.ordered) return batch;
    }
    return undefined;
  }

  private hasRoom(): boolean {
    const { shares, query, remote } = this.workload;
    if (this.started === shares.length) return false;
    const filtered = query.predicate.op !== "true";
    // The first task is likely to meet a plain limit; each that does not makes room for one more.
    if (query.limit !== undefined && !filtered && this.running.size > this.started - this.running.size) return false;
    if (this.running.size < this.engine.pool.size * LOCAL_TASKS_PER_WORKER) return true;
    if (!remote || this.running.size >= REMOTE_TASKS) return false;
    const bytes = [...this.running.values(), shares[this.started]].reduce((total, share) => total + share.bytes, 0);
    return bytes <= (filtered ? REMOTE_BYTES.filtered : REMOTE_BYTES.unfiltered);
  }

  private start(share: Share): void {
    const { layouts, query, remote, ordered } = this.workload;
    const { options, metrics, keepsAll } = this.settings;
    const window = ordered ? CREDIT_BYTES.ordered : CREDIT_BYTES.unordered;
    const creditBytes = keepsAll ? Number.POSITIVE_INFINITY : window;
    const task = { units: share.units, layouts, query, options, remote, creditBytes, shelf: this.shelf?.addTask() };
    this.running.set(this.engine.pool.read(task, { metrics, onChange: () => this.wake?.() }), share);
  }
}

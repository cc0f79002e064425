import { onAbort } from "@paimon-scan/base/abort";
import { hasCode, throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { paced } from "@paimon-scan/planner/pacing";
import { laneOf } from "@paimon-scan/storage/backend";
import type { Reduction } from "../answers/reduce.ts";
import type { RowKinds } from "../changes/row-kinds.ts";
import { withPackedLists } from "../pool/packed-lists.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import type { Piece } from "../pool/read-task.ts";
import { Shelf } from "../pool/shelf.ts";
import { portionSize, type Sink } from "../sinks/sink.ts";
import type { Engine, Signals } from "./engine.ts";
import { type RunSetup, ScanRun } from "./scan-run.ts";
import { creditBytes, type Workload } from "./workload.ts";

/** Smaller scans bring on no collection. */
const MIN_SHELVED_BYTES = 4 * 1024 * 1024;

/** Enough for a worker to reach its next pause and report its metrics. One that does not must not hold up an abort. */
const ABORT_GRACE_MILLIS = 20;

let lastTask = 0;

export interface Execution {
  sink: Sink;
  reduction?: Reduction | undefined;
  rowKinds: RowKinds | undefined;
  settings: ReadSettings;
  metrics: Metrics;
  signals: Signals;
  /** The consumer keeps every piece, so holding the workers back would save no memory. */
  keepsAll: boolean;
}

/** A workload that has no tasks until it runs. */
export interface DeferredWorkload extends Workload {
  run(execution: Execution): AsyncGenerator<Piece>;
}

/**
 * Runs a workload on the pool. When the generator ends, every task has ended and reported its metrics, unless it is
 * slow to heed an abort. Such a task stays charged to the budget until it ends.
 */
export async function* execute(
  engine: Engine,
  planned: Workload | DeferredWorkload,
  execution: Execution,
): AsyncGenerator<Piece> {
  if ("run" in planned) return yield* planned.run(execution);
  const { sink, reduction, rowKinds, settings, metrics, keepsAll } = execution;
  const workload = await paced(withPackedLists(planned), execution.signals[0]);
  const { shares, layouts, query, remotePath, isLookup } = workload;
  const { signal, end } = engine.begin(execution.signals);
  const bytes = shares.reduce((total, share) => total + Math.round(share.bytes), 0);
  addMetric(metrics, "scan.planned-bytes", bytes);
  const isLarge = query.limit === undefined && !isLookup && bytes >= MIN_SHELVED_BYTES;
  const shelf = keepsAll && isLarge ? new Shelf() : undefined;
  const credit = keepsAll ? Number.POSITIVE_INFINITY : creditBytes(workload);
  const remote = remotePath !== undefined;
  const common = { layouts, query, reduction, rowKinds, sink, portionSize: portionSize(sink), settings, remote };
  let wake: (() => void) | undefined;
  const change = (): Promise<void> => engine.waitFor(new Promise<void>((resolve) => (wake = resolve)));
  const launch: RunSetup["launch"] = ({ share: { units }, places }, listener) => {
    const id = ++lastTask;
    const task = {
      ...common,
      id,
      isShort: run.isShort,
      isLookup,
      units,
      from: places,
      creditBytes: credit,
      shelf: shelf?.addTask(),
    };
    const send = engine.pool.read(task, listener);
    return (control) => {
      // A worker hears nothing until its next pause, and would go on ordering pages.
      if (control.kind === "cancel" && remote) engine.actor.reset(id);
      send(control);
    };
  };
  const run: ScanRun = new ScanRun({
    queue: engine.pool.queue,
    workload,
    store: laneOf(settings.backend, remotePath ?? ""),
    workers: engine.pool.size,
    metrics,
    isReduced: reduction !== undefined,
    launch,
    onChange: () => wake?.(),
  });
  const stop = (): void => {
    end();
    shelf?.close();
    run.close();
  };
  const counted = (piece: Piece): Piece => {
    if (!reduction) addMetric(metrics, "scan.rows", piece.rowCount);
    return piece;
  };
  // At once, not at the next step: the consumer may never ask for another.
  onAbort(signal, stop);
  try {
    for (;;) {
      throwIfAborted(signal);
      const next = run.take();
      if (next === "done") break;
      if (next === "wait") await change();
      else yield counted(next);
    }
    for (const piece of shelf?.takeAll() ?? []) yield counted(piece);
  } finally {
    stop();
    let isOverdue = false;
    const giveUp = (): void => {
      isOverdue = true;
      wake?.();
    };
    const grace = run.isBusy && hasCode(signal.reason, "ABORTED") ? setTimeout(giveUp, ABORT_GRACE_MILLIS) : undefined;
    while (run.isBusy && !isOverdue) await change();
    clearTimeout(grace);
  }
}

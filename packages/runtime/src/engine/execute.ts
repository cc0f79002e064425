import { onAbort } from "@paimon-scan/base/abort";
import { hasCode, throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { paced } from "@paimon-scan/planner/pacing";
import { mainFiles } from "@paimon-scan/reader/scan/split";
import { laneOf } from "@paimon-scan/storage/backend";
import type { Reduction } from "../answers/reduce.ts";
import type { RowKinds } from "../changes/row-kinds.ts";
import { Intake } from "../pool/intake.ts";
import { withPackedLists } from "../pool/packed-lists.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import type { Piece } from "../pool/read-task.ts";
import { portionSize, type Sink } from "../sinks/sink.ts";
import type { Engine, Signals } from "./engine.ts";
import { type RunSetup, ScanRun } from "./scan-run.ts";
import { creditBytes, type Workload } from "./workload.ts";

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
  const { memoryLimit } = engine.pool.settings;
  const givesAway = sink.kind === "batches" || (sink.kind === "encoded" && !sink.lends);
  const intake =
    givesAway && !isLookup ? new Intake(keepsAll, reduction ? 0 : expectedRows(workload), memoryLimit) : undefined;
  /** By task, so that a whole result is in the order of its files. */
  const kept: Piece[][] | undefined = keepsAll && query.limit === undefined && !isLookup ? [] : undefined;
  const credit = keepsAll ? Number.POSITIVE_INFINITY : creditBytes(workload);
  const remote = remotePath !== undefined;
  const common = { layouts, query, reduction, rowKinds, sink, portionSize: portionSize(sink), settings, remote };
  let wake: (() => void) | undefined;
  const change = (): Promise<void> => engine.waitFor(new Promise<void>((resolve) => (wake = resolve)));
  const launch: RunSetup["launch"] = ({ share: { units }, places }, listener) => {
    const id = ++lastTask;
    const task = {
      ...common,
      workers: engine.pool.size,
      id,
      isShort: run.isShort,
      isLookup,
      staysHome: workload.staysHome,
      units,
      from: places,
      creditBytes: credit,
    };
    const pieces: Piece[] = [];
    kept?.push(pieces);
    const receive: typeof listener.receive = (message) => {
      if (message.kind === "piece") intake?.receive(message, run.isAwaited);
      if (message.kind === "piece" && kept) pieces.push(message);
      else listener.receive(message);
    };
    const send = engine.pool.read(task, { receive, end: listener.end });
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
    intake?.close();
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
    for (const piece of kept?.flat() ?? []) yield counted(piece);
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

/** At most, or 0 if only reading will tell. */
function expectedRows({ shares, query }: Workload): number {
  if (query.predicate.op !== "true") return 0;
  let rows = 0;
  for (const { units } of shares) {
    for (const unit of units) {
      if (!("split" in unit)) return 0;
      for (const file of mainFiles(unit.split)) rows += file.rowCount / (unit.slice?.count ?? 1);
    }
  }
  return Math.min(rows, query.limit ?? rows);
}

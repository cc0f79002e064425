import { UNWANTED } from "@paimon-scan/base/abort";
import { throwIfAborted } from "@paimon-scan/base/errors";
import { mergeMetrics } from "@paimon-scan/base/metrics";
import { inBackground } from "@paimon-scan/planner/pacing";
import type { Plan } from "@paimon-scan/planner/plan";
import type { Engine } from "../engine/engine.ts";
import type { Execution } from "../engine/execute.ts";
import type { Workload } from "../engine/workload.ts";
import type { Piece } from "../pool/read-task.ts";
import { executeOrRecall, wantsFewRows } from "./index-rows.ts";

/** No budget counts the rows that wait. After this much, the read pauses as for any slow consumer. */
const MAX_WAITING_BYTES = 1024 * 1024;

/**
 * An index lookup's read of a plan that is only a guess, made while the check for a new commit is under way. That saves
 * a round trip. Its rows wait here, and are dropped unless the check confirms the plan.
 */
export class EarlyRead {
  private readonly dropping = new AbortController();
  private readonly read: AsyncGenerator<Piece>;
  private readonly waiting: Promise<Piece[]>;

  private constructor(
    engine: Engine,
    private readonly guess: Plan,
    workload: Workload,
    private readonly execution: Execution,
  ) {
    const signals = [...execution.signals, this.dropping.signal];
    this.read = executeOrRecall(engine, workload, { ...execution, signals });
    this.waiting = inBackground(firstPiecesOf(this.read));
  }

  /** Nothing unless it is a lookup of a few remote rows. */
  static start(engine: Engine, guess: Plan, workload: Workload, execution: Execution): EarlyRead | undefined {
    const isWorthIt = workload.remotePath !== undefined && !guess.query.answer && wantsFewRows(workload);
    return isWorthIt ? new EarlyRead(engine, guess, workload, execution) : undefined;
  }

  /** A confirmed guess keeps its very splits. */
  isOf(plan: Plan): boolean {
    return plan.splits === this.guess.splits;
  }

  serves({ sink }: Execution): boolean {
    return sink === this.execution.sink;
  }

  async *take({ metrics, signals }: Execution): AsyncGenerator<Piece> {
    try {
      for (const piece of await this.waiting) {
        for (const signal of signals) throwIfAborted(signal);
        yield piece;
      }
      yield* this.read;
    } finally {
      await this.read.return(undefined);
      mergeMetrics(metrics, this.execution.metrics);
    }
  }

  drop(): void {
    this.dropping.abort(UNWANTED);
    inBackground(this.read.return(undefined));
  }
}

async function firstPiecesOf(read: AsyncGenerator<Piece>): Promise<Piece[]> {
  const pieces: Piece[] = [];
  for (let bytes = 0; bytes < MAX_WAITING_BYTES; ) {
    const { done, value } = await read.next();
    if (done) break;
    pieces.push(value);
    bytes += value.bytes;
  }
  return pieces;
}

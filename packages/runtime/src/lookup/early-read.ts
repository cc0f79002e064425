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

/**
 * An index lookup's read of a plan that is only a guess, made while the check for a new commit is under way. That saves
 * a round trip. Its rows wait here, and are dropped unless the check confirms the plan.
 */
export class EarlyRead {
  private readonly dropping = new AbortController();
  private readonly pieces: Promise<Piece[]>;

  private constructor(
    engine: Engine,
    private readonly guess: Plan,
    workload: Workload,
    private readonly execution: Execution,
  ) {
    const signals = [...execution.signals, this.dropping.signal];
    this.pieces = inBackground(collected(executeOrRecall(engine, workload, { ...execution, signals })));
  }

  /** Nothing if no time would be saved, or if the rows may be too many to hold. */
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
    for (const piece of await this.pieces.finally(() => mergeMetrics(metrics, this.execution.metrics))) {
      for (const signal of signals) throwIfAborted(signal);
      yield piece;
    }
  }

  drop(): void {
    this.dropping.abort(UNWANTED);
  }
}

async function collected(pieces: AsyncIterable<Piece>): Promise<Piece[]> {
  const all: Piece[] = [];
  for await (const piece of pieces) all.push(piece);
  return all;
}

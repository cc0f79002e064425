import { onAbort, type Pause } from "@paimon-scan/base/abort";
import { throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { withPauses } from "@paimon-scan/base/steps";
import { pause as pauseCaller } from "@paimon-scan/planner/pacing";
import type { Plan } from "@paimon-scan/planner/plan";
import { type Batch, batchBytes } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { type Answer, evaluateAll, groupFields, outputFields } from "@paimon-scan/reader/expression/answer";
import type { ReadQuery } from "@paimon-scan/reader/scan/read-context";
import type { Engine } from "../engine/engine.ts";
import { type Execution, execute } from "../engine/execute.ts";
import { pourMade } from "../engine/pour-made.ts";
import type { Workload } from "../engine/workload.ts";
import type { Piece } from "../pool/read-task.ts";
import { withComputedFields } from "./from-blobs.ts";
import { groupedRows } from "./grouped-rows.ts";
import { Charge } from "./held-runs.ts";
import { inKeyOrder } from "./key-order.ts";
import { keptHomeIfLight } from "./light-work.ts";
import { orderedRows, rankedFields } from "./ordered-rows.ts";
import type { Reading, Subset } from "./reading.ts";

/** Merging makes small batches, and a sink does better with larger ones. */
const JOINED_BYTES = 4 * 1024 * 1024;

/** Reads a query that sorts or groups. Its tasks reduce their rows to sorted runs, which this thread merges. */
export async function* readAnswer(
  engine: Engine,
  { plan, workload }: { plan: Plan; workload(query: ReadQuery, subset?: Subset): Workload },
  answer: Answer,
  execution: Execution,
): AsyncGenerator<Piece> {
  if (answer.limit === 0) return;
  const { signal, end } = engine.begin(execution.signals);
  const charge = new Charge(engine.pool.queue, engine.pool.settings.memoryLimit);
  // At once, not at the next step: the consumer may never ask for another.
  onAbort(signal, () => charge.release());
  const pause: Pause = () => {
    throwIfAborted(signal);
    return pauseCaller();
  };
  const query = withComputedFields(plan.query, answer);
  const reading: Reading = {
    plan: { ...plan, query },
    charge,
    pause,
    async *runs(query, reduction, subset): AsyncGenerator<Batch> {
      const reducing: Execution = {
        ...execution,
        sink: { kind: "batches" },
        reduction,
        signals: [signal],
        keepsAll: false,
      };
      const tasks = keptHomeIfLight(workload(query, subset), reduction, plan, engine.pool.settings);
      for await (const { value } of execute(engine, tasks, reducing)) yield value as Batch;
    },
  };
  charge.tieTo(reading);
  try {
    const streamed = await withPauses(inKeyOrder(plan, answer, engine.pool.settings), pause);
    if (streamed) return yield* execute(engine, streamed, { ...execution, signals: [signal] });
    const fields = outputFields(plan.query.outputs ?? []);
    const batches = outputsOf(reading, query.answer, execution.sink.kind === "rows" ? 0 : JOINED_BYTES);
    for await (const piece of pourMade(engine, fields, batches, { ...execution, signals: [signal] })) {
      addMetric(execution.metrics, "scan.rows", piece.rowCount);
      yield piece;
    }
  } finally {
    charge.release();
    end();
  }
}

async function* outputsOf(reading: Reading, answer: Answer, joinedBytes: number): AsyncGenerator<Batch> {
  const { query } = reading.plan;
  const { grouping } = answer;
  const fields = grouping ? groupFields(grouping) : rankedFields(query);
  const waiting: Batch[] = [];
  let bytes = 0;
  for await (const rows of grouping ? groupedRows(reading, grouping, answer) : orderedRows(reading, answer)) {
    const batch = await withPauses(evaluateAll(query.outputs ?? [], fields, rows), reading.pause);
    waiting.push(batch);
    bytes += batchBytes(batch);
    if (bytes < joinedBytes) continue;
    bytes = 0;
    yield concatBatches(waiting.splice(0));
  }
  if (waiting.length > 0) yield concatBatches(waiting);
}

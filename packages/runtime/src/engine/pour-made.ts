import { throwIfAborted } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { type Batch, batchBytes } from "@paimon-scan/reader/column/column";
import { TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { resultFields } from "../changes/row-kinds.ts";
import type { Piece } from "../pool/read-task.ts";
import { pour } from "../sinks/sink.ts";
import type { Engine } from "./engine.ts";
import { type DeferredWorkload, type Execution, execute } from "./execute.ts";

/** So little is encoded here as soon as it would be sent. */
const MAX_OWN_BYTES = 16 * 1024;

/** Pours batches that this thread makes into a sink, in order. What is long work in that is left to the workers. */
export async function* pourMade(
  engine: Engine,
  fields: readonly Field[],
  batches: AsyncIterable<Batch>,
  execution: Pick<Execution, "sink" | "reduction" | "settings" | "signals">,
): AsyncGenerator<Piece> {
  const { sink, reduction, signals } = execution;
  const query = { columns: [...fields], predicate: TRUE };
  let waiting: Batch[] = [];
  const onWorkers = (): AsyncGenerator<Piece> => {
    const shares = waiting.map((batch) => ({ units: [{ batch }], bytes: batchBytes(batch) }));
    waiting = [];
    const workload = { shares, layouts: [], query, ordered: true, remotePath: undefined, isLookup: false };
    return execute(engine, workload, { ...execution, rowKinds: undefined, metrics: {}, keepsAll: false });
  };
  for await (const batch of batches) {
    for (const signal of signals) throwIfAborted(signal);
    const { rowCount } = batch;
    if (rowCount === 0) continue;
    const isLong = sink.kind === "encoded" && (waiting.length > 0 || batchBytes(batch) > MAX_OWN_BYTES);
    if (sink.kind === "map" || reduction || isLong) {
      if (waiting.push(batch) >= 2 * engine.pool.size) yield* onWorkers();
      continue;
    }
    const { value, bytes } = await pour(sink, fields, batch);
    yield { kind: "piece", value, rowCount, bytes, places: [], workMillis: 0 };
  }
  if (waiting.length > 0) yield* onWorkers();
}

/** For a query whose result this thread makes, batch by batch. */
export function madeWorkload(
  engine: Engine,
  query: Query,
  make: (signal: AbortSignal) => AsyncIterable<Batch>,
): DeferredWorkload {
  async function* run(execution: Execution): AsyncGenerator<Piece> {
    const { signal, end } = engine.begin(execution.signals);
    try {
      for await (const piece of pourMade(engine, resultFields(query), make(signal), {
        ...execution,
        signals: [signal],
      })) {
        if (!execution.reduction) addMetric(execution.metrics, "scan.rows", piece.rowCount);
        yield piece;
      }
    } finally {
      end();
    }
  }
  return { shares: [], layouts: [], query, ordered: true, remotePath: undefined, isLookup: false, run };
}

import { addMetric } from "@paimon-scan/base/metrics";
import { spares } from "@paimon-scan/base/spares";
import { batchBytes, buffersOf, type Column, type DictionaryColumn, type FixedColumn } from "../column/column.ts";
import { lookUpBytes, ReadAllowance } from "../column/sizes.ts";
import { decodeDictionary, take } from "../column/take.ts";
import { selectRows } from "../expression/evaluate.ts";
import { inputsOf } from "../predicate/predicate.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import type { RowSource } from "../source/row-source.ts";
import { announcedParts, type Decode, PartReader, type RowsRead } from "./part-reader.ts";
import type { Query, ReadContext } from "./read-context.ts";

/**
 * Each part of a probe costs an exchange with the cache, and a request for every payload column. Smaller parts pay only
 * where they order a remote payload sooner.
 */
const LARGE_PROBE_ROWS = 512 * 1024;

/** Rows that passed the filter, with their values in the columns that the probe was asked to keep. */
export type Match = RowsRead;

/** Tests the filter on `rows`, a part at a time, until the query's limit is met. */
export async function* probe(
  source: RowSource,
  rows: RowSelection,
  query: Query,
  context: ReadContext,
  leadsToFetches = true,
): AsyncGenerator<Match> {
  const fields = [...new Map([...inputsOf(query.predicate), ...query.columns].map((f) => [f.id, f])).values()];
  const positions = new Map(fields.map((field, position) => [field.id, position]));
  let wanted = query.limit ?? rows.count;
  const mayStopEarly = wanted < rows.count;
  const test: Decode = async (reader, part) => {
    const columns = await (reader.readEncoded ? reader.readEncoded(part) : reader.read(part));
    const columnOf = ({ id }: { id: number }): Column | DictionaryColumn => columns[positions.get(id) as number];
    const passed = (await selectRows(query.predicate, columnOf, part.count, context.pause)).subarray(0, wanted);
    const kept = passed.length === 0 ? [] : query.columns.map(columnOf);
    const lookedUp = kept.reduce((total, column) => total + lookUpBytes(column, passed), 0);
    new ReadAllowance().reset(part.count).check(lookedUp);
    const plain = { rowCount: part.count, columns: columns.filter((column) => column.layout !== "dictionary") };
    addMetric(context.metrics, "read.rows-probed", part.count);
    const batch = { rowCount: passed.length, columns: kept.map((column) => keepRows(column, passed)) };
    const bytes = batchBytes(plain) + lookedUp;
    // A key is one row of a page. Fresh buffers for all the others would have the thread's whole heap collected.
    if (passed.length < part.count) spares.reclaim(buffersOf({ ...plain, columns: plain.columns.filter(isFlat) }));
    return { rows: part.pick(passed), batch, bytes };
  };
  const maxRows = mayStopEarly || (context.remote && leadsToFetches) ? undefined : LARGE_PROBE_ROWS;
  const reader = await PartReader.open(source, fields, rows, context.batchBytes, maxRows);
  try {
    for (const part of announcedParts({ source, reader, rows, mayStopEarly }, context)) {
      for await (const match of reader.read(part, test)) {
        if (match.rows.isEmpty) continue;
        yield match;
        wanted -= match.rows.count;
        if (wanted === 0) return;
      }
    }
  } finally {
    reader.close();
  }
}

function isFlat({ layout }: Column): boolean {
  return layout === "fixed" || layout === "bytes";
}

function keepRows(column: Column | DictionaryColumn, positions: Int32Array): Column {
  if (positions.length === column.length) return decodeDictionary(column);
  if (column.layout !== "dictionary") return take(column, positions);
  const codes: Column = { layout: "fixed", length: column.length, validity: null, width: 4, values: column.codes };
  return take(column.dictionary, (take(codes, positions) as FixedColumn).values as Int32Array);
}

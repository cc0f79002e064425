// Late materialization, for any format. Pruning narrows the rows, the probe pass decodes the filter's columns for those,
// and the payload pass decodes the other columns only where a row has matched.
import { addMetric } from "@paimon-scan/base/metrics";
import type { Batch } from "../column/column.ts";
import { allOf, forPruning, inputsOf } from "../predicate/predicate.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import { type RowSource, wasMisled } from "../source/row-source.ts";
import { isDerived, withDerivedColumns } from "./derived-columns.ts";
import { announcedParts, decodeToCodes, PartReader } from "./part-reader.ts";
import { PayloadPass } from "./payload-pass.ts";
import { probe } from "./probe-pass.ts";
import { isOn, type ReadContext, type ReadQuery } from "./read-context.ts";

/** So few candidates come from an index and nearly all match: a second pass would only add a round trip. */
const FEW_CANDIDATES = 64;
const SAMPLED_ROWS = 1024;

/** The rows among `rows` that pass the query's filter, with its columns: in order, but for a threshold. No batch is empty. */
export function readRows(
  source: RowSource,
  rows: RowSelection,
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const { columns, predicate, threshold } = query;
  const hasDerived = columns.some(isDerived) || (predicate.op !== "true" && inputsOf(predicate).some(isDerived));
  const readable = hasDerived ? withDerivedColumns(source) : source;
  return threshold
    ? readEndsFirst(readable, rows, query, threshold, context)
    : readOrStartAgain(readable, rows, query, context);
}

async function* readEndsFirst(
  source: RowSource,
  rows: RowSelection,
  query: ReadQuery,
  threshold: NonNullable<ReadQuery["threshold"]>,
  context: ReadContext,
): AsyncGenerator<Batch> {
  // Rows are often stored in about the order asked for. Then those at one end set a threshold that prunes the rest.
  const sampled = Math.max(SAMPLED_ROWS, threshold.rows);
  const ends = rows.count > 4 * sampled ? endsOf(rows, sampled) : rows;
  for (const part of [ends, rows.subtract(ends)]) {
    yield* readOrStartAgain(source, part, { ...query, predicate: allOf([threshold.now(), query.predicate]) }, context);
  }
}

async function* readOrStartAgain(
  source: RowSource,
  rows: RowSelection,
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const { predicate, limit } = query;
  if (predicate.op === "false" || rows.isEmpty) return;
  await context.pause?.();
  const batches =
    predicate.op === "true"
      ? readAll(source, rows.first(limit ?? rows.count), query, context)
      : pruneAndRead(source, rows, query, context);
  let hasYielded = false;
  try {
    for await (const batch of batches) {
      hasYielded = true;
      yield batch;
    }
  } catch (error) {
    if (hasYielded || !wasMisled(error)) throw error;
    yield* readOrStartAgain(source, rows, query, context);
  }
}

function endsOf(rows: RowSelection, count: number): RowSelection {
  return rows.first(count).union(rows.within(rows.first(rows.count - count).end, rows.end));
}

async function* pruneAndRead(
  source: RowSource,
  rows: RowSelection,
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const { predicate, columns } = query;
  const candidates = isOn(context, "pruning") ? await source.prune(forPruning(predicate), rows) : rows;
  addMetric(context.metrics, "read.rows-pruned", rows.count - candidates.count);
  if (candidates.isEmpty) return;

  const filterIds = new Set(inputsOf(predicate).map((field) => field.id));
  const late = isWorthTwoPasses(source, candidates, context);
  const probed = columns.filter((field) => !late || filterIds.has(field.id));
  // Few rows pass a threshold.
  const leadsToFetches = probed.length < columns.length && !query.threshold;
  const matches = probe(source, candidates, { ...query, columns: probed }, context, leadsToFetches);
  if (probed.length === columns.length) {
    for await (const match of matches) yield match.batch;
    return;
  }

  const payload = new PayloadPass(source, candidates, columns, probed, context.batchBytes);
  try {
    for await (const match of matches) {
      await payload.add(match);
      while (payload.isFarBehind) yield* payload.next();
    }
    while (!payload.isDone) yield* payload.next();
  } finally {
    payload.close();
  }
}

function isWorthTwoPasses(source: RowSource, candidates: RowSelection, context: ReadContext): boolean {
  const few = candidates.count <= FEW_CANDIDATES && candidates.count * FEW_CANDIDATES <= source.rowCount;
  return !few && isOn(context, "lateMaterialization");
}

async function* readAll(
  source: RowSource,
  rows: RowSelection,
  { columns: fields, isPayload, takesCodes }: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  if (rows.isEmpty) return;
  if (fields.length === 0) return yield { rowCount: rows.count, columns: [] };
  const reader = await PartReader.open(source, fields, rows, context.batchBytes);
  try {
    for (const part of announcedParts({ source, reader, rows, mayStopEarly: false, isPayload }, context)) {
      for await (const { batch } of reader.read(part, takesCodes ? decodeToCodes : undefined)) yield batch;
    }
  } finally {
    reader.close();
  }
}

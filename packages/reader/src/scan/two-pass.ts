import { addMetric } from "@paimon-scan/base/metrics";
import type { Batch } from "../column/column.ts";
import { fieldsOf } from "../predicate/predicate.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import { type RowSource, wasMisled } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { announcedParts, PartReader } from "./part-reader.ts";
import { PayloadPass } from "./payload-pass.ts";
import { probe } from "./probe-pass.ts";
import { isOn, type Query, type ReadContext } from "./read-context.ts";

/** So few candidates come from an index and nearly all match: a second pass would only add a round trip. */
const FEW_CANDIDATES = 64;

/** The rows among `rows` that pass the query's filter, in order, with its columns. No batch is empty. */
export async function* readRows(
  source: RowSource,
  rows: RowSelection,
  query: Query,
  context: ReadContext,
): AsyncGenerator<Batch> {
  let hasYielded = false;
  try {
    for await (const batch of pruneAndRead(source, rows, query, context)) {
      hasYielded = true;
      yield batch;
    }
  } catch (error) {
    if (hasYielded || !wasMisled(error)) throw error;
    yield* readRows(source, rows, query, context);
  }
}

async function* pruneAndRead(
  source: RowSource,
  rows: RowSelection,
  query: Query,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const { predicate, columns } = query;
  if (predicate.op === "false" || rows.isEmpty) return;
  await context.pause?.();
  if (predicate.op === "true") return yield* readAll(source, rows.first(query.limit ?? rows.count), columns, context);

  const candidates = isOn(context, "pruning") ? await source.prune(predicate, rows) : rows;
  addMetric(context.metrics, "read.rows-pruned", rows.count - candidates.count);
  if (candidates.isEmpty) return;

  const filterIds = new Set(fieldsOf(predicate).map((field) => field.id));
  const late = isWorthTwoPasses(source, candidates, context);
  const probed = columns.filter((field) => !late || filterIds.has(field.id));
  const matches = probe(source, candidates, { ...query, columns: probed }, context);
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
  fields: readonly Field[],
  context: ReadContext,
): AsyncGenerator<Batch> {
  if (rows.isEmpty) return;
  if (fields.length === 0) return yield { rowCount: rows.count, columns: [] };
  const reader = await PartReader.open(source, fields, rows, context.batchBytes);
  try {
    for (const part of announcedParts({ source, reader, rows, mayStopEarly: false }, context)) {
      for await (const { batch } of reader.read(part)) yield batch;
    }
  } finally {
    reader.close();
  }
}

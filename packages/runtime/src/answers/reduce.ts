// The workers' side of an answer.
import { corrupt } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { spares } from "@paimon-scan/base/spares";
import { withPauses } from "@paimon-scan/base/steps";
import { type Batch, buffersOf, type Column, type DictionaryColumn } from "@paimon-scan/reader/column/column";
import { sliceBatch } from "@paimon-scan/reader/column/take";
import { evaluateAll, type SortKey } from "@paimon-scan/reader/expression/answer";
import { readSplit } from "@paimon-scan/reader/read-split";
import type { ReadContext, ReadQuery } from "@paimon-scan/reader/scan/read-context";
import type { Split, TableLayout } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { expressionOf } from "./from-blobs.ts";
import { Grouper, type GroupReduction } from "./grouper.ts";
import { keysBy, MAX_KEPT_ROWS, Ranker, type Ranking } from "./ranker.ts";
import { keysOf, merged } from "./runs.ts";
import { scored } from "./scoring.ts";
import { compareKeys } from "./sort-keys.ts";

/** What a task makes of its rows in place of delivering them: sorted runs, for the calling thread to merge. */
export type Reduction = Ranking | GroupReduction;

/** Splits whose rows are to come as one stream, in an order that each has by itself. */
export interface KeyOrderedUnit {
  /** The splits of a chain follow each other in that order. */
  chains: Split[][];
  order: SortKey[];
  /** For each chain. */
  mergeBytes: number;
}

/** A table of groups takes no more rows at once, as each may add a group to it. */
const MAX_GROUPED_ROWS = 512 * 1024;

/** `read` gives the task's batches, each with the origin of its unit. */
export async function* reduced(
  reduction: Reduction,
  fields: readonly Field[],
  read: (hints: Partial<ReadQuery>) => AsyncIterable<{ batch: Batch; origin: number }>,
  { pause, metrics }: ReadContext,
): AsyncGenerator<Batch> {
  if (reduction.kind === "rank") {
    const { order, limit: rows = Number.POSITIVE_INFINITY, scoring, computed } = reduction;
    const ranker = new Ranker(reduction, scoring?.fields ?? computed ?? fields);
    const values = computed?.map((field) => ({ expression: expressionOf(field) }));
    const prunes = !scoring && order[0].expression.op === "column" && rows <= MAX_KEPT_ROWS;
    for await (const { batch, origin } of read(prunes ? { threshold: { rows, now: () => ranker.threshold() } } : {})) {
      if (scoring && "subject" in scoring.by) addMetric(metrics, "search.rows-scored", batch.rowCount);
      const making = scoring ? scored(scoring, fields, batch, origin) : values && evaluateAll(values, fields, batch);
      const ranked = making ? await withPauses(making, pause) : batch;
      yield* await withPauses(ranker.add(ranked, origin), pause);
    }
    return yield* await withPauses(ranker.finish(), pause);
  }
  using grouper = new Grouper(reduction, fields);
  for await (const { batch } of read({ takesCodes: true })) {
    const { rowCount, columns } = batch;
    // Only rows with no column come in such numbers.
    for (let start = 0; start < rowCount; start += MAX_GROUPED_ROWS) {
      const part =
        rowCount <= MAX_GROUPED_ROWS ? batch : sliceBatch(batch, start, Math.min(rowCount, start + MAX_GROUPED_ROWS));
      yield* await withPauses(grouper.add(part), pause);
    }
    spares.reclaim(buffersOf({ rowCount, columns: columns.flatMap(usedUp) }));
  }
  yield* await withPauses(grouper.finish(), pause);
}

/** What of a grouped column nothing refers to any more. A dictionary serves the next batch too. */
function usedUp(column: Column | DictionaryColumn): Column[] {
  const { length } = column;
  if (column.layout === "dictionary")
    return [{ layout: "fixed", length, validity: null, width: 4, values: column.codes }];
  return column.layout === "fixed" || column.layout === "bytes" ? [column] : [];
}

export async function* readInKeyOrder(
  { chains, order, mergeBytes }: KeyOrderedUnit,
  layouts: readonly TableLayout[],
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  async function* runOf(chain: readonly Split[]): AsyncGenerator<Batch> {
    let before: Batch | undefined;
    for (const split of chain) {
      const batches = readSplit(
        split,
        layouts[split.layout],
        { ...query, inKeyOrder: true },
        { ...context, mergeBytes },
      );
      for await (const batch of batches) {
        const keys = await withPauses(keysBy(order, query.columns, batch), context.pause);
        if (before && compareKeys(keysOf(before), before.rowCount - 1, keys, 0) > 0) {
          throw corrupt("The file has keys outside the bounds that its manifest gives.", split.files[0].path);
        }
        before = { rowCount: batch.rowCount, columns: [keys, ...batch.columns] };
        yield before;
      }
    }
  }
  for await (const { rowCount, columns } of merged(chains.map(runOf), context.pause))
    yield { rowCount, columns: columns.slice(1) };
}

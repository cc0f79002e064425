import { unsupported } from "@paimon-scan/base/errors";
import type { Batch } from "../column/column.ts";
import { allOf, TRUE } from "../predicate/predicate.ts";
import { MergeBudget } from "../scan/merge-memory.ts";
import { hasIdOf, picksWholeRows } from "../scan/merge-rules.ts";
import { columnsNamedBy, type ReadContext, type ReadQuery } from "../scan/read-context.ts";
import type { DataFile, Slice, Split, TableLayout } from "../scan/split.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { planByColumns } from "./by-columns.ts";
import { keysOfSlice } from "./key-slice.ts";
import { filterMerged, inputFields, isRetyped, type MergeGoal, mergeWindow } from "./merge-window.ts";
import { readNewestFirst, roundsOf } from "./newest-first.ts";
import { pickRows } from "./pick-rows.ts";
import { readPicked } from "./read-picked.ts";
import { Records } from "./records.ts";
import { areInAgeOrder, type RunRequest, readRun, recordFields, runsOf, splitByKeys } from "./sorted-runs.ts";
import { windowsOf } from "./windows.ts";

/** One row for each live key of the split's sorted runs, exactly filtered, in no particular order unless asked. */
export async function* readMerged(
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
  slice?: Slice,
): AsyncGenerator<Batch> {
  const rules = layout.merge;
  if (!rules) throw unsupported("Files can be merged only if the table has a primary key.");
  const runs = runsOf(split);
  const inAgeOrder = areInAgeOrder(runs);
  const { onKeys, rest } = splitByKeys(query.predicate, rules);
  const afterMerge = { ...query, predicate: rest };
  const share = slice ? await keysOfSlice(slice, rules.keys, split, layout, context) : TRUE;
  const common = { split, layout, context, rules, predicate: allOf([onKeys, share]) };
  const fields = columnsNamedBy(afterMerge);
  const keepRetractions = split.keepsRetractions === true;
  if (picksWholeRows(rules.engine) && !query.inKeyOrder && !fields.some((field) => isRetyped(field, rules))) {
    const request = { ...common, fields: recordFields(rules, inAgeOrder, []), tellsAdditionsApart: false };
    if (keepRetractions) return yield* readPicked(runs, request, afterMerge, (all) => pickRows(all, rules, true));
    const rounds = split.keys && roundsOf(request, split.keys[0].length);
    if (split.keys && rounds) return yield* readNewestFirst(rounds, runs, split.keys, request, afterMerge);
    return yield* readPicked(runs, request, afterMerge);
  }

  const goal = { rules, fields, inAgeOrder, keepRetractions };
  const request = { ...common, fields: inputFields(goal), tellsAdditionsApart: fields.some(hasIdOf(VALUE_KIND)) };
  const budget = new MergeBudget(runs, { columnCount: request.fields.length, picksRows: false }, context);
  // Keys or a limit may leave so little to read that no page is needed twice.
  const readsAll = request.predicate.op === "true" && query.limit === undefined;
  const byColumns = readsAll ? await planByColumns(runs, request, goal, budget) : undefined;
  for await (const merged of byColumns?.read() ?? readByRows(runs, request, goal, budget)) {
    const batch = await filterMerged(merged, fields, afterMerge, context.pause);
    if (batch.rowCount > 0) yield batch;
  }
}

/** Reads whole records of all the runs side by side. */
async function* readByRows(
  runs: readonly DataFile[][],
  request: RunRequest,
  goal: MergeGoal,
  budget: MergeBudget,
): AsyncGenerator<Batch> {
  const chunks = runs.map((files) => readRun(files, request, budget));
  for await (const pieces of windowsOf(chunks, budget)) {
    await request.context.pause?.();
    const window = new Records(pieces);
    const merged = mergeWindow(window, goal);
    window.free();
    yield merged;
  }
}

import { unsupported } from "@paimon-scan/base/errors";
import type { Batch, FixedColumn } from "../column/column.ts";
import { concatBatches } from "../column/concat.ts";
import { takeBatch } from "../column/take.ts";
import { rowOrder } from "../predicate/compare-rows.ts";
import { MergeBudget } from "../scan/merge-memory.ts";
import { hasIdOf } from "../scan/merge-rules.ts";
import { columnsNamedBy, type Query, type ReadContext } from "../scan/read-context.ts";
import type { Split, TableLayout } from "../scan/split.ts";
import { distinctFields, type Field } from "../types/data-type.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { groupByKey, type KeyGroups } from "./group-by-key.ts";
import { filterMerged, inputFields, type MergeGoal, mergeWindow } from "./merge-window.ts";
import { positionsOfOnes } from "./pick-rows.ts";
import { DELETE, Records, retracts } from "./records.ts";
import { readRun, runsOf, splitByKeys } from "./sorted-runs.ts";
import { windowsOf } from "./windows.ts";

/**
 * What changed in a bucket between two states: each new or altered row with the kind of its last record, and each row
 * that is gone without a record as a delete.
 */
export async function* readDiff(
  split: Split & { kind: "diff" },
  layout: TableLayout,
  query: Query,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const rules = layout.merge;
  if (!rules) throw unsupported("Two states can be compared only if the table has a primary key.");
  const { onKeys, rest } = splitByKeys(query.predicate, rules);
  const fields = distinctFields([...layout.fields, VALUE_KIND, ...columnsNamedBy({ ...query, predicate: rest })]);
  const earlier = split.earlierRules?.merge ?? rules;
  const goals = [earlier, rules].map((own) => ({ rules: own, fields, inAgeOrder: false, keepRetractions: true }));
  const [before, after] = [split.before.flatMap(runsOf), split.after.flatMap(runsOf)];
  const common = { split, layout, context, predicate: onKeys, tellsAdditionsApart: true };
  const width = { columnCount: fields.length, picksRows: false };
  const budget = new MergeBudget([...before, ...after], width, context);
  const runs = [before, after].flatMap((side, i) => {
    const request = { ...common, rules: goals[i].rules, fields: inputFields(goals[i]) };
    return side.map((files) => readRun(files, request, budget));
  });
  for await (const pieces of windowsOf(runs, budget)) {
    await context.pause?.();
    const sides = [pieces.filter(({ run }) => run < before.length), pieces.filter(({ run }) => run >= before.length)];
    const states = sides.map((side, i) => (side.length === 0 ? [] : [mergeWindow(new Records(side), goals[i])]));
    const changes = changedRows(concatBatches(states.flat()), states[0][0]?.rowCount ?? 0, goals[1], layout.fields);
    const batch = await filterMerged(changes, fields, { ...query, predicate: rest }, context.pause);
    if (batch.rowCount > 0) yield batch;
  }
}

/** `both` has the rows of the earlier state, and from `firstAfter` on those of the later. Its kinds are overwritten. */
function changedRows(both: Batch, firstAfter: number, { rules, fields }: MergeGoal, compared: readonly Field[]): Batch {
  const columnsOf = (wanted: readonly Field[]): Batch["columns"] =>
    wanted.map((field) => both.columns[fields.findIndex(hasIdOf(field))]);
  const kinds = (columnsOf([VALUE_KIND])[0] as FixedColumn).values as Int8Array;
  // Each state comes from a merge, and so in key order.
  const { keyCount, starts, records } = groupByKey(columnsOf(rules.keys), [firstAfter, both.rowCount]) as KeyGroups;
  const order = rowOrder(columnsOf(compared));
  const changed = new Uint8Array(both.rowCount);
  for (let key = 0; key < keyCount; key++) {
    const old = records[starts[key]];
    const row = records[starts[key + 1] - 1];
    if (row < firstAfter) changed[row] = +!retracts(kinds[row]);
    else changed[row] = +(old === row || retracts(kinds[old]) !== retracts(kinds[row]) || order(old, row) !== 0);
  }
  kinds.fill(DELETE, 0, firstAfter);
  return takeBatch(both, positionsOfOnes(changed));
}

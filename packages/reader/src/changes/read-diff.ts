import { unsupported } from "@paimon-scan/base/errors";
import { isRefusal } from "@paimon-scan/base/option-parsers";
import type { Batch, FixedColumn } from "../column/column.ts";
import { concatBatches } from "../column/concat.ts";
import { takeBatch } from "../column/take.ts";
import { columnsByField } from "../expression/evaluate.ts";
import { groupByKey, type KeyGroups } from "../merge/group-by-key.ts";
import { filterMerged, inputFields, type MergeGoal, mergeWindow } from "../merge/merge-window.ts";
import { positionsOfOnes } from "../merge/pick-rows.ts";
import { DELETE, Records, retracts } from "../merge/records.ts";
import { readRun, runsOf, splitByKeys } from "../merge/sorted-runs.ts";
import { windowsOf } from "../merge/windows.ts";
import { rowOrder } from "../predicate/compare-rows.ts";
import { allOf, type Predicate } from "../predicate/predicate.ts";
import { MergeBudget } from "../scan/merge-memory.ts";
import type { MergeRules } from "../scan/merge-rules.ts";
import { columnsNamedBy, type Query, type ReadContext } from "../scan/read-context.ts";
import type { DataFile, Diff, TableLayout } from "../scan/split.ts";
import { distinctFields, type Field, unsupportedTypeIn } from "../types/data-type.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { touchedKeys, versionOf } from "./touched-keys.ts";

interface Comparison {
  split: Diff;
  layout: TableLayout;
  rules: MergeRules;
  /** A row has changed if one of these has, whether or not it is asked for. */
  compared: Field[];
  /** For merged rows. */
  query: Query;
  context: ReadContext;
}

/**
 * What leads from one state of some keys to another, in key order: each new or altered row with the kind of its last
 * record, and a delete for each that is gone. A row that fails the filter counts as absent.
 */
export async function* readDiff(
  split: Diff,
  layout: TableLayout,
  query: Query,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const rules = layout.merge;
  if (!rules) throw unsupported("Two states can be compared by key only if the table has a primary key.");
  const { onKeys, rest } = splitByKeys(query.predicate, rules);
  const compared = comparedFields(split, layout, query);
  const comparison = { split, layout, rules, compared, query: { ...query, predicate: rest }, context };
  for await (const keys of touchedKeys(split, { layout, rules, predicate: onKeys, context })) {
    yield* compareKeys(comparison, allOf([onKeys, keys]));
  }
}

/** All but the columns that were not asked for and may fail to read, as text that was retyped to a number may. */
function comparedFields({ earlierRules }: Diff, { fields, merge, fileSchemas }: TableLayout, query: Query): Field[] {
  const idsOf = (some: Field[]): Set<number> => new Set(some.map(({ id }) => id));
  const asked = idsOf(columnsNamedBy(query));
  const wasText = idsOf(Object.values(fileSchemas).flatMap((own) => own.filter(({ type }) => type.kind === "string")));
  const mayFail = ({ id, type }: Field): boolean =>
    unsupportedTypeIn(type) !== undefined ||
    [merge, earlierRules?.merge].some((rules) => isRefusal(rules?.functions[id])) ||
    (wasText.has(id) && type.kind !== "string");
  return fields.filter((field) => asked.has(field.id) || !mayFail(field));
}

async function* compareKeys(comparison: Comparison, keys: Predicate): AsyncGenerator<Batch> {
  const { split, layout, rules, compared, query, context } = comparison;
  const fields = distinctFields([...compared, VALUE_KIND, ...columnsNamedBy(query)]);
  const goals = [split.earlierRules?.merge ?? rules, rules].map(
    (own): MergeGoal => ({ rules: own, fields, inAgeOrder: false, keepRetractions: !split.isWhole }),
  );
  const { runs, bySide } = distinctRuns(split);
  const budget = new MergeBudget(runs, { columnCount: fields.length, picksRows: false }, context);
  const common = { split, layout, context, predicate: keys, tellsAdditionsApart: true };
  const requests = goals.map((goal) => ({ ...common, rules: goal.rules, fields: inputFields(goal) }));
  const chunks = runs.map((files, run) => readRun(files, requests[bySide[0].includes(run) ? 0 : 1], budget));
  for await (const pieces of windowsOf(chunks, budget)) {
    const windows = bySide.map((own) => new Records(own.flatMap((run) => pieces.filter((one) => one.run === run))));
    const states: (Batch | undefined)[] = [];
    for (const [side, window] of windows.entries()) {
      await context.pause?.();
      const merged = window.count > 0 ? mergeWindow(window, goals[side]) : undefined;
      states.push(merged && (await filterMerged(merged, fields, { ...query, columns: fields }, context.pause)));
    }
    for (const window of windows) window.free();
    const both = concatBatches(states.filter((state) => state !== undefined));
    if (both.rowCount === 0) continue;
    const changed = changedRows(both, states[0]?.rowCount ?? 0, fields, comparison);
    const columns = query.columns.map(columnsByField(fields, both.columns));
    if (changed.length > 0) yield takeBatch({ rowCount: both.rowCount, columns }, changed);
  }
}

/** A run that both states have is read once, unless they merge by different columns. */
function distinctRuns({ before, after, earlierRules }: Diff): { runs: DataFile[][]; bySide: number[][] } {
  const runs: DataFile[][] = [];
  const positions = new Map<string, number>();
  const bySide = [before, after].map((splits) => {
    if (earlierRules) positions.clear();
    return splits.flatMap(runsOf).map((run) => {
      const name = run.map(versionOf).join("\n");
      if (!positions.has(name)) positions.set(name, runs.push(run) - 1);
      return positions.get(name) as number;
    });
  });
  return { runs, bySide };
}

/** `both` has the rows of the earlier state, and from `firstAfter` on those of the later. Its kinds are overwritten. */
function changedRows(both: Batch, firstAfter: number, fields: Field[], comparison: Comparison): Int32Array {
  const { split, rules, compared } = comparison;
  const columnOf = columnsByField(fields, both.columns);
  const kinds = (columnOf(VALUE_KIND) as FixedColumn).values as Int8Array;
  // Each state comes from a merge, and so in key order.
  const { keyCount, starts, records } = groupByKey(rules.keys.map(columnOf), [firstAfter, both.rowCount]) as KeyGroups;
  const order = rowOrder(compared.map(columnOf));
  const changed = new Uint8Array(both.rowCount);
  for (let key = 0; key < keyCount; key++) {
    const old = records[starts[key]];
    const row = records[starts[key + 1] - 1];
    const isGone = row < firstAfter || retracts(kinds[row]);
    if (split.part === (isGone ? "additions" : "removals")) continue;
    if (row < firstAfter) changed[row] = +!retracts(kinds[row]);
    else changed[row] = +(old === row || retracts(kinds[old]) !== isGone || order(old, row) !== 0);
    if (isGone) kinds[row] = DELETE;
  }
  return positionsOfOnes(changed);
}

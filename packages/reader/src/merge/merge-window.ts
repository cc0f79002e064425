import type { Pause } from "@paimon-scan/base/abort";
import { castColumn, needsCast } from "../cast/cast-column.ts";
import type { Batch, Column } from "../column/column.ts";
import { take, takeBatch } from "../column/take.ts";
import { columnsByField, selectRows } from "../expression/evaluate.ts";
import { asMerged, type MergeRules, picksWholeRows } from "../scan/merge-rules.ts";
import type { Query } from "../scan/read-context.ts";
import type { Field } from "../types/data-type.ts";
import { foldRows, groupsFor } from "./fold-rows.ts";
import { historiesOf } from "./histories.ts";
import { pickRows } from "./pick-rows.ts";
import type { Records } from "./records.ts";
import { recordFields } from "./sorted-runs.ts";

/** What a merge in memory is to give. */
export interface MergeGoal {
  rules: MergeRules;
  /** Each once. */
  fields: Field[];
  inAgeOrder: boolean;
  /** Whether a key that ends in a retraction still gives a row. */
  keepRetractions: boolean;
}

/** The fields that must be read to reach the goal. */
export function inputFields({ rules, fields, inAgeOrder }: MergeGoal): Field[] {
  return recordFields(rules, inAgeOrder, [
    ...groupsFor(rules, fields).flatMap((group) => group.ordering),
    ...fields.map((field) => asMerged(field, rules)),
  ]);
}

/** The result shares no memory with the window. */
export function mergeWindow(window: Records, { rules, fields, inAgeOrder, keepRetractions }: MergeGoal): Batch {
  const histories = historiesOf(window, rules, inAgeOrder);
  const own = fields.map((field) => asMerged(field, rules));
  const { rowCount, columns } = picksWholeRows(rules.engine)
    ? takeBatch({ rowCount: window.count, columns: window.columns(own) }, pickRows(histories, rules, keepRetractions))
    : foldRows(window, histories, rules, own, keepRetractions);
  const asWanted = (column: Column, i: number): Column =>
    isRetyped(fields[i], rules) ? castColumn(column, own[i].type, fields[i].type) : column;
  return { rowCount, columns: columns.map(asWanted) };
}

export function isRetyped(field: Field, rules: MergeRules): boolean {
  return needsCast(asMerged(field, rules).type, field.type);
}

/** Applies a query to merged rows, which have `fields`. */
export async function filterMerged(
  merged: Batch,
  fields: readonly Field[],
  { predicate, columns }: Query,
  pause: Pause | undefined,
): Promise<Batch> {
  const columnOf = columnsByField(fields, merged.columns);
  const passed = await selectRows(predicate, columnOf, merged.rowCount, pause);
  const keep = (column: Column): Column => (passed.length === merged.rowCount ? column : take(column, passed));
  return { rowCount: passed.length, columns: columns.map(columnOf).map(keep) };
}

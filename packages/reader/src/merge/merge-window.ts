import type { Pause } from "@paimon-scan/base/abort";
import { castColumn, needsCast } from "../cast/cast-column.ts";
import type { Batch, Column } from "../column/column.ts";
import { take } from "../column/take.ts";
import { columnsByField, selectRows } from "../expression/evaluate.ts";
import { asMerged, type MergeRules, picksWholeRows } from "../scan/merge-rules.ts";
import type { Query } from "../scan/read-context.ts";
import type { Field } from "../types/data-type.ts";
import { Folding, groupsFor } from "./fold-rows.ts";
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
  if (picksWholeRows(rules.engine)) {
    const winners = pickRows(histories, rules, keepRetractions);
    const columns = fields.map((field) => asWanted(take(window.column(field), winners), field, rules));
    return { rowCount: winners.length, columns };
  }
  const folding = new Folding(window, histories, rules, own, keepRetractions);
  const columns = fields.map((field, i) => asWanted(folding.column(own[i], window.column(field)), field, rules));
  return { rowCount: folding.rowCount, columns };
}

/** A merged column, in the type that the query gives its field. */
export function asWanted(column: Column, field: Field, rules: MergeRules): Column {
  return isRetyped(field, rules) ? castColumn(column, asMerged(field, rules).type, field.type) : column;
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

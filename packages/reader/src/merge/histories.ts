import type { FixedColumn } from "../column/column.ts";
import { type RowOrder, rowOrder } from "../predicate/compare-rows.ts";
import type { MergeRules } from "../scan/merge-rules.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../types/system-fields.ts";
import { groupByKey, type KeyGroups } from "./group-by-key.ts";
import { type Records, retracts } from "./records.ts";
import { refuseUnsorted } from "./windows.ts";

/** The records of each key of a window, oldest first. */
export interface Histories extends KeyGroups {
  /** By record. */
  kinds: Int8Array;
  /** By record: 1 where a lower level has already taken it in. */
  superseded: Uint8Array;
}

/** `inAgeOrder` says that the window's pieces come oldest first, so that sequence numbers are not needed. */
export function historiesOf(window: Records, rules: MergeRules, inAgeOrder: boolean): Histories {
  const kinds = (window.column(VALUE_KIND) as FixedColumn).values as Int8Array;
  const grouped = groupByKey(window.columns(rules.keys), window.runEnds()) ?? refuseUnsorted(window.pieces);
  const histories = { ...grouped, kinds, superseded: new Uint8Array(window.count) };
  if (!inAgeOrder || rules.sequenceFields.length > 0) sortEach(histories, ageOrder(window, rules, kinds, inAgeOrder));
  if (rules.lookup) markSuperseded(histories, window.levels());
  return histories;
}

function ageOrder(window: Records, rules: MergeRules, kinds: Int8Array, inAgeOrder: boolean): RowOrder {
  const byFields = rowOrder(window.columns(rules.sequenceFields), undefined, rules.descending);
  if (inAgeOrder) return byFields;
  const byNumber = rowOrder([window.column(SEQUENCE_NUMBER)]);
  return (a, b) => byFields(a, b) || byNumber(a, b) || +retracts(kinds[b]) - +retracts(kinds[a]);
}

/** An insertion sort: it is stable, and histories are short and mostly in order. */
function sortEach({ keyCount, starts, records }: Histories, order: RowOrder): void {
  for (let key = 0; key < keyCount; key++) {
    for (let next = starts[key] + 1; next < starts[key + 1]; next++) {
      const record = records[next];
      let at = next;
      for (; at > starts[key] && order(records[at - 1], record) > 0; at--) records[at] = records[at - 1];
      records[at] = record;
    }
  }
}

function markSuperseded({ keyCount, starts, records, superseded }: Histories, levels: Int32Array): void {
  for (let key = 0; key < keyCount; key++) {
    let lowest = -1;
    for (let at = starts[key]; at < starts[key + 1]; at++) {
      const record = records[at];
      if (levels[record] === 0) continue;
      superseded[record] = 1;
      if (lowest < 0 || levels[record] < levels[lowest]) lowest = record;
    }
    if (lowest >= 0) superseded[lowest] = 0;
  }
}

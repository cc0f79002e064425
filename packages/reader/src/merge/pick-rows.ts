import type { FixedColumn } from "../column/column.ts";
import { type MergeRules, refusedRetraction } from "../scan/merge-rules.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { flagLastOfKeys } from "./group-by-key.ts";
import type { Histories } from "./histories.ts";
import { type Records, retracts } from "./records.ts";

/** The records that stand for their keys, in key order, under an engine that keeps whole rows. */
export function pickRows(histories: Histories, rules: MergeRules, keepRetractions: boolean): Int32Array {
  const { keyCount, starts, records, kinds } = histories;
  const winners = new Int32Array(keyCount);
  let count = 0;
  const keepsFirst = rules.engine === "first-row";
  for (let key = 0; key < keyCount; key++) {
    let winner = records[starts[key + 1] - 1];
    if (keepsFirst || rules.lookup || retracts(kinds[winner])) winner = pickAmong(histories, key, rules);
    if (winner >= 0 && (keepRetractions || !retracts(kinds[winner]))) winners[count++] = winner;
  }
  return winners.subarray(0, count);
}

/** Whether, among runs in order of age, `pickRows` always takes a key's last record, unless that is a retraction. */
export function picksLast({ engine, sequenceFields, lookup, ignoreDelete }: MergeRules): boolean {
  return engine === "deduplicate" && sequenceFields.length === 0 && !lookup && !ignoreDelete;
}

/** Where it `picksLast`: for each record, 1 if it is picked. Undefined if that takes the keys' histories. */
export function flagLastRows(window: Records, rules: MergeRules): Uint8Array | undefined {
  const flags = flagLastOfKeys(window.columns(rules.keys), window.runEnds());
  if (!flags || window.pieces.every(({ chunk }) => chunk.file.deleteRowCount === 0)) return flags;
  const kinds = (window.column(VALUE_KIND) as FixedColumn).values as Int8Array;
  for (let record = 0; record < flags.length; record++) flags[record] &= +!retracts(kinds[record]);
  return flags;
}

/** -1 if every record is ignored. */
function pickAmong({ starts, records, kinds, superseded }: Histories, key: number, rules: MergeRules): number {
  // A lone record never reaches the engine.
  if (starts[key + 1] - starts[key] === 1) return records[starts[key]];
  const keepsFirst = rules.engine === "first-row";
  let winner = -1;
  for (let at = starts[key]; at < starts[key + 1]; at++) {
    const record = records[at];
    if (superseded[record] || (rules.ignoreDelete && retracts(kinds[record]))) continue;
    if (keepsFirst && retracts(kinds[record])) throw refusedRetraction(rules.engine);
    if (winner < 0 || !keepsFirst) winner = record;
  }
  return winner;
}

/** Counted from `first`. They are written to `positions`, which has room for one for each flag. */
export function positionsOfOnes(flags: Uint8Array, first = 0, positions = new Int32Array(flags.length)): Int32Array {
  let count = 0;
  for (let i = 0; i < flags.length; i++) {
    positions[count] = first + i;
    count += flags[i];
  }
  return positions.subarray(0, count);
}

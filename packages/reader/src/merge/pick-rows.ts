import { type MergeRules, refusedRetraction } from "../scan/merge-rules.ts";
import type { Histories } from "./histories.ts";
import { retracts } from "./records.ts";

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

/** Counted from `first`. */
export function positionsOfOnes(flags: Uint8Array, first = 0): Int32Array {
  const positions = new Int32Array(flags.length);
  let count = 0;
  for (let i = 0; i < flags.length; i++) {
    positions[count] = first + i;
    count += flags[i];
  }
  return positions.subarray(0, count);
}

import type { Batch } from "../column/column.ts";
import { columnFromValues } from "../column/values.ts";
import { rowOrder } from "../predicate/compare-rows.ts";
import type { MergeRules } from "../scan/merge-rules.ts";
import { isOn, type Query } from "../scan/read-context.ts";
import type { DataFile, KeyColumns } from "../scan/split.ts";
import { narrowedToKeys } from "../scan/split-keys.ts";
import { mayLosePadding } from "../types/data-type.ts";
import { compareScalars } from "../types/scalar.ts";
import { pickRows } from "./pick-rows.ts";
import { type Picker, readPicked } from "./read-picked.ts";
import { retracts } from "./records.ts";
import { areInAgeOrder, oldestFirst, type RunRequest, recordFields } from "./sorted-runs.ts";

/** A round takes at least this share of the files before it, so that hundreds of files do not make hundreds of rounds. */
const LEAST_GROWTH = 1 / 3;
/** A round's trip to the cache actor costs more than one key's search in a file, so few keys get fewer rounds. */
const GROWTH_FOR_ONE_KEY = 2;

/**
 * Cuts a merge's files into rounds, newest first, such that a key's record in one outranks all its records in the rounds
 * after. Absent if the rules or the sequence numbers leave only one, or if each would cost a slow round trip.
 */
export function roundsOf({ split, rules, context }: RunRequest, keyCount: number): Set<DataFile>[] | undefined {
  const { files } = split;
  if (context.remote || !isOn(context, "pruning") || !newestWins(rules)) return undefined;
  if (!files.every((file) => hasSoundRange(file, rules))) return undefined;
  const byAge = [...files].sort((a, b) => compareScalars(b.maxSequence, a.maxSequence));
  const rounds = [new Set<DataFile>()];
  let least = byAge[0].minSequence;
  let highestLevel = 0;
  const growth = Math.max(LEAST_GROWTH, GROWTH_FOR_ONE_KEY / keyCount);
  for (const [done, file] of byAge.entries()) {
    const round = rounds[rounds.length - 1];
    if (file.maxSequence < least && round.size >= (done - round.size) * growth) {
      for (const { level } of round) highestLevel = Math.max(highestLevel, level);
      rounds.push(new Set([file]));
    } else round.add(file);
    // Among compacted files the lowest level wins, whatever its age.
    if (rules.lookup && file.level > 0 && file.level < highestLevel) return undefined;
    if (file.minSequence < least) least = file.minSequence;
  }
  return rounds.length > 1 ? rounds : undefined;
}

function newestWins({ engine, sequenceFields, lookup, ignoreDelete, keys }: MergeRules): boolean {
  // An ignored delete still hides the levels above its own. And a CHAR may be read otherwise than the keys spell it.
  if ((lookup && ignoreDelete) || keys.some(({ type }) => mayLosePadding(type))) return false;
  return engine === "deduplicate" && sequenceFields.length === 0;
}

/** Each record has a number of its own, unless snapshots are the numbers. */
function hasSoundRange({ minSequence, maxSequence, rowCount }: DataFile, rules: MergeRules): boolean {
  return maxSequence - minSequence + 1n >= (rules.snapshotOrdering ? 1 : rowCount);
}

/** Merges each round for the keys that no round before has settled, and ends when none is left. */
export async function* readNewestFirst(
  rounds: readonly Set<DataFile>[],
  allRuns: readonly DataFile[][],
  keys: KeyColumns,
  request: RunRequest,
  query: Query,
): AsyncGenerator<Batch> {
  const { rules } = request;
  let { predicate } = request;
  for (let open = keys, round = 0; round < rounds.length && predicate.op !== "false"; round++) {
    const runs = oldestFirst(allRuns.map((run) => run.filter((file) => rounds[round].has(file))));
    const fields = recordFields(rules, areInAgeOrder(runs), []);
    const settled = new Uint8Array(open[0].length);
    yield* readPicked(runs, { ...request, predicate, fields }, query, settler(open, settled, rules));
    if (!settled.includes(1)) continue;
    open = open.map((values) => values.filter((_, key) => settled[key] === 0));
    predicate = narrowedToKeys(predicate, rules.keys, open);
  }
}

/** Picks the rows of the open keys, and marks those keys. A filter on several columns may let other keys by. */
function settler(open: KeyColumns, settled: Uint8Array, rules: MergeRules): Picker {
  const wanted = rules.keys.map(({ type }, i) => columnFromValues(type, open[i]));
  let key = 0;
  return (histories, window) => {
    const order = rowOrder(wanted, window.columns(rules.keys));
    return pickRows(histories, rules, true).filter((record) => {
      while (key < settled.length && order(key, record) < 0) key++;
      if (key === settled.length || order(key, record) > 0) return false;
      const isRetraction = retracts(histories.kinds[record]);
      settled[key] = +!(isRetraction && rules.ignoreDelete);
      return !isRetraction;
    });
  };
}

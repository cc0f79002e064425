import pMap from "p-map";
import { valueAt } from "../column/values.ts";
import { groupByKey } from "../merge/group-by-key.ts";
import { type Key, keysBetween, rowCountOf } from "../merge/key-slice.ts";
import { Records } from "../merge/records.ts";
import { type RunRequest, readRun, runsOf } from "../merge/sorted-runs.ts";
import { refuseUnsorted, windowsOf } from "../merge/windows.ts";
import { allOf, anyOf, FALSE, oneOf, type Predicate, TRUE } from "../predicate/predicate.ts";
import { liveRowsOf, VECTORS_AT_ONCE } from "../scan/deletion-vector.ts";
import { MergeBudget, USUAL_MERGE_BYTES } from "../scan/merge-memory.ts";
import { isOn } from "../scan/read-context.ts";
import { type DataFile, type Diff, withOnlyRows } from "../scan/split.ts";
import { RowSelection } from "../selection/row-selection.ts";
import { type Field, isFloat, isNested } from "../types/data-type.ts";
import { distinctAscending, type Scalar } from "../types/scalar.ts";

/** Where more of the records than this differ, listing their keys costs more than it saves. */
const MAX_TOUCHED_SHARE = 1 / 16;
/** As values, and in the lists of a filter. */
const BYTES_PER_KEY = 192;
/** For the search, which stays open while keys are compared, and as much again for the keys of a round. */
const SHARE_OF_ALLOWANCE = 1 / 8;

type Request = Pick<RunRequest, "layout" | "rules" | "predicate" | "context">;

/** Equal for as long as a file gives the same records to a merge. */
export function versionOf({ path, level, deletionVector: vector }: DataFile): string {
  return [path, level, vector?.path, vector?.offset].join("\0");
}

/**
 * Filters that between them pass each key with a record in only one of the two states. They may pass others too, but no
 * key twice.
 */
export async function* touchedKeys(split: Diff, request: Request): AsyncGenerator<Predicate> {
  const { rules, context } = request;
  // A filter takes the two zeros of a float for one value, and a merge does not.
  const canBeListed = rules.keys.length > 0 && rules.keys.every(({ type }) => !isFloat(type) && !isNested(type));
  if (split.earlierRules || !canBeListed || !isOn(context, "pruning")) return yield TRUE;
  const { runs, rowCount } = await touchedRuns(split, request);
  if (rowCount > MAX_TOUCHED_SHARE * rowCountOf(split.files)) return yield TRUE;

  const mergeBytes = (context.mergeBytes ?? USUAL_MERGE_BYTES) * SHARE_OF_ALLOWANCE;
  const budget = new MergeBudget(
    runs,
    { columnCount: rules.keys.length, picksRows: false },
    { ...context, mergeBytes },
  );
  const search = { ...request, split, fields: rules.keys, tellsAdditionsApart: false };
  const chunks = runs.map((files) => readRun(files, search, budget));
  let keys: Key[] = [];
  for await (const pieces of windowsOf(chunks, budget)) {
    const window = new Records(pieces);
    const columns = window.columns(rules.keys);
    const { keyCount, starts, records } = groupByKey(columns, window.runEnds()) ?? refuseUnsorted(pieces);
    for (let at = 0; at < keyCount; at++) {
      const key = columns.map((column, i) => valueAt(column, rules.keys[i].type, records[starts[at]]) as Scalar | null);
      if (keys.length * BYTES_PER_KEY > mergeBytes) {
        yield filterOf(rules.keys, keys, key);
        keys = [];
      }
      keys.push(key);
    }
    await context.pause?.();
  }
  if (keys.length > 0) yield filterOf(rules.keys, keys);
}

/** The records that only one state has: those of whole files, and those on which two deletion vectors differ. */
async function touchedRuns(split: Diff, { context }: Request): Promise<{ runs: DataFile[][]; rowCount: number }> {
  const sides = [split.before, split.after].map((splits) => splits.flatMap(runsOf));
  const nameOf = ({ path, level }: DataFile): string => `${level} ${path}`;
  const byName = sides.map((runs) => new Map(runs.flat().map((file) => [nameOf(file), file])));
  const touched = new Map<DataFile, RowSelection>();
  const compare = async (name: string): Promise<void> => {
    const files = byName.map((side) => side.get(name));
    if (files[0] && files[1] && versionOf(files[0]) === versionOf(files[1])) return;
    const live = await Promise.all(files.map((file) => (file ? liveRowsOf(file, context) : RowSelection.EMPTY)));
    for (const [side, file] of files.entries()) if (file) touched.set(file, live[side].subtract(live[1 - side]));
  };
  await pMap(new Set(byName.flatMap((side) => [...side.keys()])), compare, { concurrency: VECTORS_AT_ONCE });
  const touchedPart = (file: DataFile): DataFile[] => {
    const rows = touched.get(file);
    return rows && !rows.isEmpty ? [withOnlyRows(file, rows)] : [];
  };
  const runs = sides.flat().map((run) => run.flatMap(touchedPart));
  const rowCount = [...touched.values()].reduce((total, rows) => total + rows.count, 0);
  return { runs: runs.filter((run) => run.length > 0), rowCount };
}

/** A list for each column lets other keys by, which the range keeps to one round. */
function filterOf(fields: readonly Field[], keys: readonly Key[], next?: Key): Predicate {
  const lists = fields.map((field, i) => {
    const values = keys.map((key) => key[i]).filter((value) => value !== null);
    return anyOf([
      oneOf(field, distinctAscending(values)),
      values.length < keys.length ? { op: "isNull", field } : FALSE,
    ]);
  });
  return allOf([...lists, keysBetween(fields, keys[0], next)]);
}

import { isDeepStrictEqual } from "node:util";
import { talliedRows } from "@paimon-scan/reader/scan/merge-memory";
import { columnsNamedBy } from "@paimon-scan/reader/scan/read-context";
import { type ChangePart, rowRangeOf, type Split } from "@paimon-scan/reader/scan/split";
import { RowSelectionBuilder } from "@paimon-scan/reader/selection/row-selection";
import { type Field, holdsType, isBlobDescriptor } from "@paimon-scan/reader/types/data-type";
import { ROW_ID, SEQUENCE_NUMBER } from "@paimon-scan/reader/types/system-fields";
import { GroupSplitter } from "../evolution/group-split.ts";
import { ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import { groupByRowId, groupsHolding, isSideFile } from "../evolution/row-groups.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { forEachPaced } from "../pacing.ts";
import { knownRowCount } from "../row-count.ts";
import { BucketPlanner } from "../scan/plan-keyed.ts";
import { StatsFilter } from "../scan/stats-filter.ts";
import {
  type BucketChange,
  type BucketSide,
  changedFilesOf,
  comparing,
  hasChanged,
  isChanged,
} from "./changed-files.ts";
import { keepsValues, type Rewrite } from "./compactions.ts";

/** Where both sides have more rows than this, none are matched: all the old ones are removed and all the new added. */
const MAX_TALLIED_ROWS = 8 * 1024 * 1024;

type Sides = [before: Split[], after: Split[]];

/** For files that cannot be compared by key: all the rows that are gone, and then all that are new. */
export async function bagDiff(changes: readonly BucketChange[], isCompaction: boolean): Promise<Split[]> {
  const groups: Sides[] = [];
  for (const change of changes) {
    const { before, after } = change;
    if (!hasChanged(before) && !hasChanged(after)) continue;
    if (isCompaction && (await keepsRows(change))) continue;
    const sides: Sides = [await splitsOf(before, change, true), await splitsOf(after, change, true)];
    for (const group of comparedTogether(sides, after.scan.settings.dataEvolution)) groups.push(group);
  }
  const bagOf = (sides: Sides, part: ChangePart): Split => ({ kind: "bag", ...comparing(...sides), part });
  const removals = groups.flatMap((sides) => (sides[0].length > 0 ? [bagOf(sides, "removals")] : []));
  const additions = groups.flatMap((sides) => {
    if (sides[0].length === 0) return sides[1];
    return sides[1].length > 0 ? [bagOf(sides, "additions")] : [];
  });
  return [...removals, ...additions];
}

/** Older releases commit deletes as compactions, so the rows are counted. */
async function keepsRows(change: BucketChange): Promise<boolean> {
  const { before, after } = change;
  const named = columnsNamedBy(after.scan.query);
  if (named.some(({ id }) => id === ROW_ID.id || id === SEQUENCE_NUMBER.id) || before.hasOwnHidden) return false;
  // Data files and side files are compacted apart.
  const [main, side] = [false, true].map((isSide) => {
    const [removed, added] = [before, after].map(({ own }) => [...own].filter((file) => isSideFile(file) === isSide));
    return removed.length + added.length > 0 ? { removed, added } : undefined;
  });
  if (!(main ?? side) || [main, side].some((rewrite) => rewrite && !keepsValues(rewrite, change))) return false;
  if (main && after.scan.settings.dataEvolution && dropsColumn(main, named, change)) return false;
  // A descriptor names the file that its blob is in.
  if (side && named.some(({ type }) => holdsType(type, isBlobDescriptor))) return false;
  const rowsOf = async (side: BucketSide): Promise<number> =>
    (await splitsOf(side, change, false)).reduce(
      (rows, split) => rows + (knownRowCount(split, false) ?? Number.NaN),
      0,
    );
  return (await rowsOf(before)) === (await rowsOf(after));
}

/** Once a table keeps vectors in side files, a compaction leaves out those that its older data files hold. */
function dropsColumn({ removed, added }: Rewrite, columns: readonly Field[], { before, after }: BucketChange): boolean {
  const [old, now] = [before, after].map(({ scan }) => new ProjectedSchemaCache((id) => scan.schemaOf(id), []));
  return columns.some(
    ({ id }) =>
      added.some((file) => !now.of(file).fields.has(id)) && removed.some((file) => old.of(file).fields.has(id)),
  );
}

/** Splits for the rows of a side's changed files. */
async function splitsOf(side: BucketSide, change: BucketChange, prunes: boolean): Promise<Split[]> {
  const { scan, files } = side;
  const { schema, query, settings } = scan;
  if (settings.dataEvolution) return groupSplits(side, [change.before, change.after].flatMap(changedFilesOf));
  if (schema.primaryKeys.length > 0) (await BucketPlanner.of(scan)).checkCanMerge(files.filter(side.isVisible));
  const stats =
    prunes && scan.pruning && query.predicate.op !== "true" ? new StatsFilter(scan, query.predicate) : undefined;
  const splits: Split[] = [];
  await forEachPaced(files, (entry) => {
    if (!isChanged(side, entry) || stats?.mayMatch(entry) === false) return;
    splits.push({ kind: "plain", ...scan.splitBase(entry), files: [scan.dataFile(entry)] });
  });
  return splits;
}

/** A file that either state adds changes the rows of its whole group. */
async function groupSplits({ scan, files }: BucketSide, changed: readonly ManifestEntry[]): Promise<Split[]> {
  const builder = new RowSelectionBuilder();
  const ranges = changed.map(({ firstRowId = 0, rowCount }) => [firstRowId, firstRowId + rowCount]);
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) builder.addRange(start, end);
  const rows = builder.build();
  const splitter = new GroupSplitter(scan, new ProjectedSchemaCache((id) => scan.schemaOf(id), [], true));
  const groups = [...groupByRowId(files).values()].flatMap((own) => groupsHolding(own, rows));
  const splits: Split[] = [];
  await forEachPaced(groups, (group) => splits.push(splitter.split(group, undefined)));
  return splits;
}

/** Rows can cancel out only within a group, but groups are read side by side. */
function comparedTogether([before, after]: Sides, keepsPlaces: boolean): Sides[] {
  const [older, newer] = [before, after].map((splits) => new Map(splits.map((split) => [rowRangeOf(split), split])));
  const pairs = after.flatMap((now): Sides[] => {
    const old = older.get(rowRangeOf(now));
    return old && newer.get(rowRangeOf(now)) === now ? [[[old], [now]]] : [];
  });
  const paired = new Set(pairs.flat(2));
  const rest = [before, after].map((splits) => splits.filter((split) => !paired.has(split))) as Sides;
  if (rest[0].length > 0 && rest[1].length > 0 && talliedRows(...rest) > MAX_TALLIED_ROWS) {
    return [...pairs, ...rest[0].map((old): Sides => [[old], []]), [[], rest[1]]];
  }
  // A vector's rows may come back in a new file. Under data evolution a row is updated where it is.
  return keepsPlaces ? [...pairs.filter(([old, now]) => !isDeepStrictEqual(old, now)), rest] : [[before, after]];
}

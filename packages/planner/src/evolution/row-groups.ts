import { corrupt } from "@paimon-scan/base/errors";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { groupBy } from "../group-by.ts";
import type { ManifestEntry } from "../manifest/entry.ts";

/** The files whose row IDs overlap, directly or through another. */
export interface RowIdGroup {
  start: number;
  /** One past the last row ID. */
  end: number;
  /** The ordinary files, newest first. */
  files: ManifestEntry[];
  /** Blob and vector files, which hold single columns for parts of the range. Newest first. */
  sideFiles: ManifestEntry[];
}

/** Each partition's groups in row ID order, by partition key. Row IDs can repeat from one partition to the next. */
export type GroupsByPartition = ReadonlyMap<string, readonly RowIdGroup[]>;

/** What the filter has left of one partition. */
export interface Remainder {
  partitionKey: string;
  groups: readonly RowIdGroup[];
  /** Undefined means all rows of the groups. */
  rowIds: RowSelection | undefined;
}

const groupings = new WeakMap<readonly ManifestEntry[], GroupsByPartition>();

/** Shared between the scans of a cached snapshot, so never to be changed. */
export function groupByRowId(entries: readonly ManifestEntry[]): GroupsByPartition {
  return memoized(groupings, entries, () => {
    const partitions = groupBy(entries, (entry) => entry.partitionKey);
    return new Map([...partitions].map(([key, files]) => [key, groupPartition(files)]));
  });
}

function groupPartition(entries: ManifestEntry[]): RowIdGroup[] {
  const groups: RowIdGroup[] = [];
  for (const entry of entries.sort((a, b) => firstRowIdOf(a) - firstRowIdOf(b))) {
    if (entry.rowCount === 0) continue;
    const start = firstRowIdOf(entry);
    if (start >= (groups.at(-1)?.end ?? start)) groups.push({ start, end: start, files: [], sideFiles: [] });
    const group = groups[groups.length - 1];
    group.end = Math.max(group.end, start + entry.rowCount);
    (isSideFile(entry) ? group.sideFiles : group.files).push(entry);
  }
  for (const { files, sideFiles } of groups) {
    if (files.length > 1) files.sort(newestFirst);
    if (sideFiles.length > 1) sideFiles.sort(newestFirst);
  }
  return groups;
}

function newestFirst(a: ManifestEntry, b: ManifestEntry): number {
  return Number(b.maxSequence - a.maxSequence);
}

export function rowIdsIn(entry: ManifestEntry): RowSelection {
  return RowSelection.range(firstRowIdOf(entry), firstRowIdOf(entry) + entry.rowCount);
}

function firstRowIdOf(entry: ManifestEntry): number {
  if (entry.firstRowId !== undefined) return entry.firstRowId;
  throw corrupt("A file of a data-evolution table has no first row ID.", entry.fileName);
}

export function isSideFile(file: { fileName: string }): boolean {
  return file.fileName.endsWith(".blob") || file.fileName.endsWith(".video") || isVectorFile(file);
}

/** False if none of these names, joined end to end, is a side file's. */
export function mayNameSideFiles(names: string): boolean {
  return /\.(blob|video|vector\.)/.test(names);
}

export function isVectorFile({ fileName }: { fileName: string }): boolean {
  return fileName.includes(".vector.");
}

export function spansGroup(file: ManifestEntry, group: RowIdGroup): boolean {
  return file.firstRowId === group.start && file.rowCount === group.end - group.start;
}

/** The file under whose name the group's deletion vector is kept: the oldest, and of those the first by name. */
export function anchorOf(group: RowIdGroup): ManifestEntry {
  return group.files.reduce((anchor, file) =>
    file.maxSequence < anchor.maxSequence || file.fileName < anchor.fileName ? file : anchor,
  );
}

/** The groups that hold any of these rows. The work follows their number, not the table's size. */
export function groupsHolding(groups: readonly RowIdGroup[], rows: RowSelection): RowIdGroup[] {
  const holding: RowIdGroup[] = [];
  for (let next = firstEndingAfter(groups, rows.start); next < groups.length; ) {
    const group = groups[next];
    const run = rows.seek(group.start);
    if (run === rows.bounds.length) break;
    if (rows.bounds[run] < group.end) holding.push(groups[next++]);
    else next = firstEndingAfter(groups, rows.bounds[run]);
  }
  return holding;
}

function firstEndingAfter(groups: readonly RowIdGroup[], row: number): number {
  let [from, to] = [0, groups.length];
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (groups[middle].end > row) to = middle;
    else from = middle + 1;
  }
  return from;
}

import { unsupported } from "@paimon-scan/base/errors";
import { mayRetract, type Split } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { GroupSplitter } from "../evolution/group-split.ts";
import { ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import { groupByRowId, isSideFile, type RowIdGroup } from "../evolution/row-groups.ts";
import { heldColumns, isRow, writtenMembers } from "../evolution/written-columns.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import type { ManifestListRef } from "../metadata/snapshot.ts";
import { keysCrossPartitions } from "../metadata/table-schema.ts";
import { forEachPaced, loadAll } from "../pacing.ts";
import type { PlanStage } from "../plan.ts";
import type { Visibility } from "../scan/plan-keyed.ts";
import { type Bucket, fileCount, type SnapshotScan } from "../scan/snapshot-scan.ts";
import { StatsFilter } from "../scan/stats-filter.ts";

type Changes = Split & { kind: "changes" };

/**
 * The files that these delta or changelog lists add, as splits whose rows are neither merged nor deleted. They come
 * list by list, since a key can move to another bucket or partition between two commits.
 */
export async function splitsOfLists(
  scan: SnapshotScan,
  lists: readonly ManifestListRef[],
  isVisible: Visibility,
): Promise<Split[]> {
  const { loader, stages } = scan;
  const commits = await loadAll(lists, async (list) => {
    const all = await loader.list(list);
    const manifests = scan.matchingManifests(all);
    scan.record("manifests", "manifests", all.length, manifests.length);
    const entries = (await loader.entries(manifests)).flat();
    return entries.filter((entry) => !entry.deleted && isVisible(entry));
  });
  const splits = await loadAll(scan.settings.dataEvolution ? withoutRewritten(commits) : commits, async (added) => {
    const files = await loader.group(added, scan.partitionFields);
    await scan.loadSchemasOf(files);
    const buckets = await scan.matchingBuckets(files);
    const isStitched = scan.settings.dataEvolution && added.some(isSideFile);
    return isStitched ? stitchedSplits(scan, buckets.flat()) : changeSplits(scan, buckets);
  });
  stages.push(...summedByName(stages.splice(0)));
  return splits.flat();
}

/** An update rewrites a range of row IDs, whose rows must not come twice. */
function withoutRewritten(commits: readonly ManifestEntry[][]): ManifestEntry[][] {
  const groups = commits.flatMap((added) => (added.some(isSideFile) ? groupsOf(added) : []));
  const groupOf = new Map(groups.flatMap((group) => group.sideFiles.map((file) => [file, group])));
  const rangeOf = (entry: ManifestEntry): string => {
    const group = groupOf.get(entry);
    return group
      ? `${group.start} ${group.end - group.start}`
      : `${entry.firstRowId ?? entry.fileName} ${entry.rowCount}`;
  };
  const lastCommit = new Map(commits.flatMap((added, commit) => added.map((entry) => [rangeOf(entry), commit])));
  return commits.map((added, commit) => added.filter((entry) => lastCommit.get(rangeOf(entry)) === commit));
}

function groupsOf(entries: readonly ManifestEntry[]): RowIdGroup[] {
  return [...groupByRowId(entries).values()].flat();
}

/** For a commit that has put blobs or vectors in files of their own. */
async function stitchedSplits(scan: SnapshotScan, added: readonly ManifestEntry[]): Promise<Split[]> {
  const splitter = new GroupSplitter(scan, new ProjectedSchemaCache((id) => scan.schemaOf(id), []));
  const splits: Split[] = [];
  await forEachPaced(groupsOf(added), (group) => {
    checkHoldsWholeRows(scan, [...group.files, ...group.sideFiles]);
    const split = splitter.split(group, undefined);
    splits.push(split.kind === "stitch" ? { ...split, isCommit: true } : split);
  });
  return splits;
}

/** A bucket's changes to keys stay in one split, in the order of writing. Appended files stand alone. */
export async function changeSplits(scan: SnapshotScan, buckets: readonly Bucket[]): Promise<Split[]> {
  const stats = scan.pruning ? new StatsFilter(scan, scan.query.predicate) : undefined;
  const groups = scan.schema.primaryKeys.length > 0 ? buckets : buckets.flat().map((entry) => [entry]);
  const splits: Changes[] = [];
  await forEachPaced(groups, (group) => {
    for (const entry of group) checkHoldsWholeRows(scan, [entry]);
    const files = group.filter((entry) => stats?.mayMatch(entry) ?? true).map((entry) => scan.dataFile(entry));
    if (files.length > 0) splits.push({ kind: "changes", ...scan.splitBase(group[0]), files });
  });
  scan.record("statistics", "files", fileCount(buckets), fileCount(splits.map((split) => split.files)));
  return keysCrossPartitions(scan.schema) && splits.length > 1 ? removalsFirst(splits) : splits;
}

function removalsFirst(splits: readonly Changes[]): Split[] {
  const mayRemove = ({ files }: Changes): boolean => files.some(mayRetract);
  return [
    ...splits.filter(mayRemove).map((split): Changes => ({ ...split, part: "removals" })),
    ...splits.map((split): Changes => (mayRemove(split) ? { ...split, part: "additions" } : split)),
  ];
}

/** `entries` are what one commit wrote of some rows. */
function checkHoldsWholeRows(scan: SnapshotScan, entries: readonly ManifestEntry[]): void {
  if (!scan.settings.dataEvolution) return;
  const [entry] = entries;
  const schema = scan.schemaOf(entry.schemaId);
  const holds = (column: Field, { writtenColumns }: ManifestEntry): boolean => {
    if (heldColumns(schema, writtenColumns)?.includes(column.name) === false) return false;
    const members = writtenMembers(column, schema, writtenColumns);
    return !members || !isRow(column.type) || column.type.fields.every(({ name }) => members.includes(name));
  };
  if (!isSideFile(entry) && schema.fields.every((column) => entries.some((one) => holds(column, one)))) return;
  const message =
    "A commit wrote only some columns under data-evolution.enabled, so it cannot be read as changed rows. Use the mode diff.";
  throw unsupported(message, { option: "data-evolution.enabled", file: scan.dataFile(entry).path });
}

function summedByName(stages: readonly PlanStage[]): PlanStage[] {
  const sums = new Map<string, PlanStage>();
  for (const stage of stages) {
    const { before = 0, kept = 0 } = sums.get(stage.name) ?? {};
    sums.set(stage.name, { ...stage, before: before + stage.before, kept: kept + stage.kept });
  }
  return [...sums.values()];
}

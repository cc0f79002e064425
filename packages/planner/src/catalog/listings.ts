import type { ReadingSettings } from "@paimon-scan/base/settings";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Value } from "@paimon-scan/reader/types/scalar";
import { groupBy } from "../group-by.ts";
import type { Snapshot } from "../metadata/snapshot.ts";
import { forEachPaced, loadAll } from "../pacing.ts";
import type { StateSelector } from "../plan.ts";
import { column, fieldsOfColumns, int, type ListColumn, long, text, wallClock } from "../system/columns.ts";
import {
  bucketsOf,
  filesOf,
  type ListedFile,
  later,
  pathOf,
  scanToList,
  settlePaths,
  snapshotsOf,
  tagsOf,
  uncounted,
} from "../system/listed.ts";
import { branchNames, MAIN_BRANCH } from "../table/branch.ts";
import { blameExpiry, pinsOfState } from "../table/pins.ts";
import type { Table } from "../table/table.ts";

export type ListingKind = "snapshots" | "tags" | "branches" | "partitions" | "files";

export interface Listing {
  fields: Field[];
  rows: Value[][];
}

const instant = column<number>({ kind: "timestamp", nullable: true, precision: 3, zoned: true }, BigInt);

type Named = { name: string; snapshot: Snapshot | undefined };

const SNAPSHOT_COLUMNS: ListColumn<Snapshot>[] = [
  long("snapshot_id", (snapshot) => snapshot.id),
  long("schema_id", (snapshot) => snapshot.schemaId),
  text("commit_kind", (snapshot) => snapshot.commitKind),
  instant("commit_time", (snapshot) => snapshot.timeMillis),
  long("total_record_count", (snapshot) => snapshot.totalRecordCount),
  long("delta_record_count", (snapshot) => snapshot.deltaRecordCount),
  long("changelog_record_count", (snapshot) => snapshot.changelogRecordCount),
  long("watermark", (snapshot) => snapshot.watermark),
  long("commit_identifier", (snapshot) => snapshot.commitIdentifier),
  text("commit_user", (snapshot) => snapshot.commitUser),
];

function namedColumns(nameColumn: string): ListColumn<Named>[] {
  return [
    text(nameColumn, ({ name }) => name),
    long("snapshot_id", ({ snapshot }) => snapshot?.id),
    long("schema_id", ({ snapshot }) => snapshot?.schemaId),
    instant("commit_time", ({ snapshot }) => snapshot?.timeMillis),
    long("record_count", ({ snapshot }) => snapshot?.totalRecordCount),
  ];
}

const PARTITION_COLUMNS: ListColumn<ListedFile[]>[] = [
  text("partition", (files) => files[0].bucket.partition),
  long("record_count", (files) => files.reduce((sum, { entry }) => sum + entry.rowCount, 0)),
  long("file_size_in_bytes", (files) => files.reduce((sum, { entry }) => sum + entry.fileSize, 0)),
  long("file_count", (files) => files.length),
  wallClock("last_update_time", (files) => files.map(({ entry }) => entry.creationTime).reduce(later)),
];

const FILE_COLUMNS: ListColumn<ListedFile>[] = [
  text("partition", ({ bucket }) => bucket.partition),
  int("bucket", ({ entry }) => entry.bucket),
  int("level", ({ entry }) => entry.level),
  long("record_count", ({ entry }) => entry.rowCount),
  long("deleted_record_count", ({ scan, entry }) => (scan.vectorOf(entry)?.range ?? { cardinality: 0 }).cardinality),
  long("file_size_in_bytes", ({ entry }) => entry.fileSize),
  long("schema_id", ({ entry }) => entry.schemaId),
  long("min_sequence_number", ({ entry }) => entry.minSequence),
  long("max_sequence_number", ({ entry }) => entry.maxSequence),
  long("first_row_id", ({ entry }) => entry.firstRowId),
  wallClock("creation_time", ({ entry }) => entry.creationTime),
  text("file_path", pathOf),
];

/** Partitions and files are those of the selected snapshot, with stored rows counted, as in Paimon's system tables. */
export async function listTable(
  table: Table,
  kind: ListingKind,
  at: StateSelector,
  settings: ReadingSettings,
): Promise<Listing> {
  if (kind === "files") return listing(FILE_COLUMNS, await liveFiles(table, at, settings, true));
  if (kind === "partitions") {
    const partitions = groupBy(await liveFiles(table, at, settings, false), ({ entry }) => entry.partitionKey);
    return listing(PARTITION_COLUMNS, [...partitions.values()]);
  }
  const open = await table.open(at.branch ?? settings.branch);
  if (kind === "snapshots") return listing(SNAPSHOT_COLUMNS, await snapshotsOf(open));
  if (kind === "tags") return listing(namedColumns("tag_name"), await tagsOf(open));
  const names = [MAIN_BRANCH, ...(await branchNames(table.context, table.root))];
  const branches = await loadAll(names, async (name) => {
    const one = table.branch(name);
    // Each branch may have rules of its own.
    const [snapshot, own] = await Promise.all([one.snapshots.latest(), table.context.managed && one.schemas.latest()]);
    const mayHideRows = open.schema.settings.queryAuth || own?.settings.queryAuth;
    return { name, snapshot: snapshot && mayHideRows ? uncounted(snapshot) : snapshot };
  });
  return listing(namedColumns("branch_name"), branches);
}

async function liveFiles(
  table: Table,
  at: StateSelector,
  settings: ReadingSettings,
  showsPaths: boolean,
): Promise<ListedFile[]> {
  const state = await table.resolve(at, settings);
  const scan = await scanToList(state, "files and partitions are not listed", { metrics: {} });
  if (!scan) return [];
  const live = await scan.liveFiles().catch((error) => blameExpiry(error, table, () => pinsOfState(state), undefined));
  const files = await filesOf(scan, await bucketsOf(scan, live));
  if (showsPaths) await settlePaths(scan, files);
  return files;
}

async function listing<T>(columns: readonly ListColumn<T>[], items: readonly T[]): Promise<Listing> {
  const rows: Value[][] = [];
  await forEachPaced(items, (item) => rows.push(columns.map(({ value }) => value(item))));
  return { fields: fieldsOfColumns(columns), rows };
}

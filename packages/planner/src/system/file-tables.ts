// The system tables of a snapshot's files.

import { unsupported } from "@paimon-scan/base/errors";
import { ACCESS } from "@paimon-scan/base/option-table";
import { filterInSteps, mapInSteps } from "@paimon-scan/base/steps";
import { javaText } from "@paimon-scan/reader/cast/java-text";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { columnsNamedBy } from "@paimon-scan/reader/scan/read-context";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import type { DeletionVectorRange, IndexManifestEntry, ManifestEntry } from "../manifest/entry.ts";
import type { FileSet } from "../manifest/live-files.ts";
import type { ManifestMeta } from "../manifest/manifest-list.ts";
import { ManifestLoader } from "../manifest/manifest-loader.ts";
import { forEachIn, forEachPaced } from "../pacing.ts";
import { AllowedPaths } from "../paths/named-paths.ts";
import { inRealBucket } from "../scan/plan-keyed.ts";
import type { SnapshotScan } from "../scan/snapshot-scan.ts";
import { isGuarded, type TableState } from "../table/state.ts";
import { column, int, type ListColumn, long, notNull, text, wallClock } from "./columns.ts";
import { FileTexts, partitionText, storedPartitionText } from "./java-values.ts";
import { bucketsOf, filesOf, type ListedBucket, type ListedFile, later, pathOf, settlePaths } from "./listed.ts";
import { ofSnapshot } from "./system-table.ts";

const STRING: DataType = { kind: "string", nullable: true };
const FILE_SOURCES = ["APPEND", "COMPACT"];

const flag = column<boolean>({ kind: "boolean", nullable: true }, Boolean);
const texts = column<readonly string[]>({ kind: "list", nullable: true, element: STRING }, (given) =>
  given.map((one) => Buffer.from(one)),
);

const textsOfScans = new WeakMap<SnapshotScan, FileTexts>();
const spelling = (scan: SnapshotScan): FileTexts => memoized(textsOfScans, scan, () => new FileTexts(scan));

export const FILES = ofSnapshot<ListedFile>(
  ["file_path"],
  [
    text("partition", ({ scan, bucket }) => partitionText(scan.partitionFields, bucket.values)),
    notNull(int("bucket", ({ entry }) => entry.bucket)),
    notNull(text("file_path", pathOf)),
    notNull(text("file_format", ({ entry }) => extensionOf(entry.fileName))),
    notNull(long("schema_id", ({ entry }) => entry.schemaId)),
    notNull(int("level", ({ entry }) => entry.level)),
    notNull(long("record_count", ({ entry }) => entry.rowCount)),
    notNull(long("file_size_in_bytes", ({ entry }) => entry.fileSize)),
    text("min_key", ({ entry, scan }) => spelling(scan).key(entry, "minKey")),
    text("max_key", ({ entry, scan }) => spelling(scan).key(entry, "maxKey")),
    notNull(text("null_value_counts", ({ entry, scan }) => spelling(scan).nullCounts(entry))),
    notNull(text("min_value_stats", ({ entry, scan }) => spelling(scan).bounds(entry, "minValues"))),
    notNull(text("max_value_stats", ({ entry, scan }) => spelling(scan).bounds(entry, "maxValues"))),
    long("min_sequence_number", ({ entry }) => entry.minSequence),
    long("max_sequence_number", ({ entry }) => entry.maxSequence),
    wallClock("creation_time", ({ entry }) => entry.creationTime),
    long("deleteRowCount", ({ entry }) => entry.deleteRowCount),
    text("file_source", ({ entry }) => FILE_SOURCES[entry.source ?? -1]),
    long("first_row_id", ({ entry }) => entry.firstRowId),
    texts("write_cols", ({ entry }) => entry.writtenColumns),
  ],
  async (scan, state, query) => {
    const files = await filesOf(scan, await realBucketsOf(scan, await withAllStatistics(scan, state)));
    if (columnsNamedBy(query).some(({ name }) => name === "file_path")) await settlePaths(scan, files);
    return files;
  },
  (state) => {
    if (!isGuarded(state)) return;
    const [option] = ACCESS.queryAuth.names;
    const cause = `$files shows keys and statistics, which no mask covers, and the table has ${option}`;
    throw unsupported(`${cause}. The listing files has neither.`, { option });
  },
);

/** A scan of a wide table decodes only the statistics of its filter's columns. */
async function withAllStatistics(scan: SnapshotScan, { branch, caller }: TableState): Promise<FileSet> {
  const { snapshot, metrics, signal } = scan;
  const allowed = new AllowedPaths(branch.root, caller.allowedPaths);
  const loader = new ManifestLoader({ branch, allowed, metrics, signal, statsFieldIds: undefined });
  const manifests = await loader.manifestsOf(snapshot);
  const live = await loader.liveFiles(snapshot, manifests, manifests, scan.partitionFields);
  await scan.loadSchemasOf(live);
  return live;
}

/** Java shows postponed files in `$buckets` alone. */
async function realBucketsOf(scan: SnapshotScan, live: FileSet): Promise<ListedBucket[]> {
  return scan.paced(filterInSteps(await bucketsOf(scan, live), ({ entries }) => inRealBucket(entries[0])));
}

/** The sums of a partition or a bucket. */
interface Totals {
  partition: string;
  /** Its newest live file. */
  last: ManifestEntry;
  rows: number;
  bytes: number;
  files: number;
  updated: number | undefined;
}

const TOTAL_COLUMNS: ListColumn<Totals>[] = [
  notNull(long("record_count", ({ rows }) => rows)),
  notNull(long("file_size_in_bytes", ({ bytes }) => bytes)),
  notNull(long("file_count", ({ files }) => files)),
  wallClock("last_update_time", ({ updated }) => updated),
];

/** Java times a bucket by every entry that the manifests still hold, a deleted file's too, and a partition by live ones. */
async function totalsOf(
  scan: SnapshotScan,
  buckets: readonly ListedBucket[],
  keyOf: (entry: ManifestEntry) => string,
  spell: (bucket: ListedBucket) => string,
  timedBy: "all" | "live",
): Promise<Map<string, Totals>> {
  const liveNames = new Set<string>();
  const groups = new Map<string, Totals>();
  await forEachPaced(buckets, (bucket) => {
    const [last] = bucket.entries;
    const key = keyOf(last);
    if (!groups.has(key))
      groups.set(key, { partition: spell(bucket), last, rows: 0, bytes: 0, files: 0, updated: undefined });
  });
  await forEachIn(
    buckets.map(({ entries }) => entries),
    (entry) => {
      const totals = groups.get(keyOf(entry)) as Totals;
      totals.rows += entry.rowCount;
      totals.bytes += entry.fileSize;
      totals.files++;
      if (timedBy === "live") liveNames.add(entry.fileName);
    },
  );
  await forEachIn(await scan.loader.entries(await scan.loader.manifestsOf(scan.snapshot)), (entry) => {
    const totals = groups.get(keyOf(entry));
    if (!totals || inRealBucket(entry) !== inRealBucket(totals.last)) return;
    if (timedBy === "live" && !liveNames.has(entry.fileName)) return;
    totals.updated = later(totals.updated, entry.creationTime);
    if (!entry.deleted) totals.last = entry;
  });
  return groups;
}

/** Writers differ on the padding of a binary row, so equal partitions can be stored as other bytes. */
function partitionNamer(scan: SnapshotScan): (file: ManifestEntry | IndexManifestEntry) => string {
  const known = new Map<string, string>();
  return (file) => {
    let name = known.get(file.partitionKey);
    if (name === undefined) {
      const values = scan.splitBase(file).partition;
      name = JSON.stringify(values.map((value) => (Object.is(value, -0) ? "-0" : value === null ? null : `${value}`)));
      known.set(file.partitionKey, name);
    }
    return name;
  };
}

export const BUCKETS = ofSnapshot<Totals>(
  ["partition", "bucket"],
  [
    text("partition", ({ partition }) => partition),
    notNull(int("bucket", ({ last }) => last.bucket)),
    ...TOTAL_COLUMNS,
  ],
  async (scan) => {
    const partitionOf = partitionNamer(scan);
    const totals = await totalsOf(
      scan,
      await bucketsOf(scan, await scan.liveFiles()),
      (entry) => `${entry.bucket} ${partitionOf(entry)}`,
      ({ values }) => partitionText(scan.partitionFields, values),
      "all",
    );
    return [...totals.values()];
  },
);

export const PARTITIONS = ofSnapshot<Totals & { deleted: number }>(
  ["partition"],
  [
    text("partition", ({ partition }) => partition),
    ...TOTAL_COLUMNS,
    // Only a REST catalog's own list of partitions has these, and `done`.
    wallClock("created_at", () => undefined),
    text("created_by", () => undefined),
    text("updated_by", () => undefined),
    text("options", () => undefined),
    notNull(int("total_buckets", ({ last }) => last.totalBuckets)),
    notNull(flag("done", () => false)),
    long("deleted_record_count", ({ deleted }) => (Number.isNaN(deleted) ? undefined : deleted)),
  ],
  async (scan) => {
    const { partitionFields, settings } = scan;
    const partitionOf = partitionNamer(scan);
    const partOf = ({ values }: ListedBucket, { name, type }: Field, i: number): string => {
      const value = values[i] === null ? "" : javaText(values[i], type);
      return `${name}=${value.trim() === "" ? settings.defaultPartitionName : value}`;
    };
    const spell = (bucket: ListedBucket): string =>
      partitionFields.map((field, i) => partOf(bucket, field, i)).join("/");
    const totals = await totalsOf(scan, await realBucketsOf(scan, await scan.liveFiles()), partitionOf, spell, "live");
    const deleted = new Map<string, number>();
    await forEachPaced(settings.deletionVectors ? await scan.indexEntries() : [], (index) => {
      if (index.deletionVectors.length === 0) return;
      const key = partitionOf(index);
      const sum = (total: number, { cardinality = Number.NaN }: DeletionVectorRange): number => total + cardinality;
      deleted.set(key, index.deletionVectors.reduce(sum, deleted.get(key) ?? 0));
    });
    return scan.paced(mapInSteps([...totals], ([key, own]) => ({ ...own, deleted: deleted.get(key) ?? 0 })));
  },
);

const finite = (bound: number): number | undefined => (Number.isFinite(bound) ? bound : undefined);

export const MANIFESTS = ofSnapshot<ManifestMeta & { fields: readonly Field[] }>(
  ["file_name"],
  [
    notNull(text("file_name", ({ name }) => name)),
    notNull(long("file_size", ({ size }) => size)),
    notNull(long("num_added_files", ({ added }) => added)),
    notNull(long("num_deleted_files", ({ deleted }) => deleted)),
    notNull(long("schema_id", ({ schemaId }) => schemaId)),
    text("min_partition_stats", ({ fields, partitionStats }) => storedPartitionText(fields, partitionStats.minValues)),
    text("max_partition_stats", ({ fields, partitionStats }) => storedPartitionText(fields, partitionStats.maxValues)),
    long("min_row_id", ({ rowIds }) => finite(rowIds.min)),
    long("max_row_id", ({ rowIds }) => finite(rowIds.max)),
  ],
  async ({ loader, snapshot, partitionFields: fields }) => {
    const { changelogList } = snapshot;
    const lists = await Promise.all([loader.manifestsOf(snapshot), changelogList ? loader.list(changelogList) : []]);
    return lists.flat().map((manifest) => ({ ...manifest, fields }));
  },
);

const RANGE_FIELDS: Field[] = [
  { id: 0, name: "f0", type: { kind: "string", nullable: false } },
  { id: 1, name: "f1", type: { kind: "int32", nullable: false } },
  { id: 2, name: "f2", type: { kind: "int32", nullable: false } },
  { id: 3, name: "_CARDINALITY", type: { kind: "int64", nullable: true } },
];

const ranges = column<readonly DeletionVectorRange[]>(
  { kind: "list", nullable: true, element: { kind: "struct", nullable: true, fields: RANGE_FIELDS } },
  (given) =>
    given.map(({ dataFileName, offset, length, cardinality }) => [
      Buffer.from(dataFileName),
      offset,
      length,
      cardinality === undefined ? null : BigInt(cardinality),
    ]),
);

type ShownIndex = IndexManifestEntry & { scan: SnapshotScan };

export const TABLE_INDEXES = ofSnapshot<ShownIndex>(
  ["file_name"],
  [
    text("partition", ({ scan, partition }) => storedPartitionText(scan.partitionFields, partition)),
    notNull(int("bucket", ({ bucket }) => bucket)),
    notNull(text("index_type", ({ indexType }) => indexType)),
    notNull(text("file_name", ({ fileName }) => fileName)),
    notNull(long("file_size", ({ fileSize }) => fileSize)),
    notNull(long("row_count", ({ rowCount }) => rowCount)),
    ranges("dv_ranges", ({ indexType, deletionVectors }) =>
      indexType === "DELETION_VECTORS" ? deletionVectors : undefined,
    ),
    long("row_range_start", ({ globalIndex }) => globalIndex?.rowRangeStart),
    long("row_range_end", ({ globalIndex }) => globalIndex?.rowRangeEnd),
    int("index_field_id", ({ globalIndex }) => globalIndex?.fieldId),
    text("index_field_name", indexedNames),
  ],
  async (scan) => scan.paced(mapInSteps(await scan.indexEntries(), (entry) => ({ ...entry, scan }))),
);

/** Absent if one of the columns has been dropped. */
function indexedNames({ globalIndex, scan }: ShownIndex): string | undefined {
  if (!globalIndex) return undefined;
  const ids = [globalIndex.fieldId, ...globalIndex.extraFieldIds];
  const names = ids.map((id) => scan.schema.fields.find((field) => field.id === id)?.name);
  return names.includes(undefined) ? undefined : names.join(",");
}

// Every option that is read, but for those of stores and catalogs. A section's keys are the names of its settings.
import { PaimonScanError } from "./errors.ts";
import * as parsers from "./option-parsers.ts";

/** Options as Paimon keeps them: text to text. */
export type Options = Readonly<Record<string, string>>;

/** The narrowest call that takes an option. No call takes a `stored` one: only the table's schema sets it. */
export type Level = "runtime" | "table" | "scan" | "stored";

export interface Option<T = unknown> {
  /** The first is the documented one. Where several are given together, the earliest counts. */
  names: readonly string[];
  parse: parsers.Parser<T>;
  level: Level;
  default: T;
  /** A stored value that does not parse counts as none. */
  isHint?: boolean;
  /** Its names are prefixes, and its setting maps what follows one to a parsed value. */
  isFamily?: boolean;
}

export type Section = Readonly<Record<string, Option>>;
export type ValuesOf<S extends Section> = { readonly [Key in keyof S]: S[Key]["default"] };

type Row<T> = Omit<Option<T>, "level">;
type Rows<Values> = { [Key in keyof Values]: Row<Values[Key]> };

export function option<T>(names: string | string[], parse: parsers.Parser<T>): Row<T | undefined>;
export function option<T>(names: string | string[], parse: parsers.Parser<T>, fallback: NoInfer<T>): Row<T>;
export function option<T>(names: string | string[], parse: parsers.Parser<T>, fallback?: T): Row<T | undefined> {
  return { names: [names].flat(), parse, default: fallback };
}

export function family<T>(prefixes: string | string[], parse: parsers.Parser<T>): Row<Readonly<Record<string, T>>> {
  const names = [prefixes].flat();
  const member = (text: string, name: string): Record<string, T> => {
    const prefix = names.find((one) => name.startsWith(one)) ?? "";
    return { [name.slice(prefix.length)]: parse(text, name) };
  };
  return { names, parse: member, default: {}, isFamily: true };
}

function hint<T>(row: Row<T>): Row<T> {
  return { ...row, isHint: true };
}

export function section<Values>(level: Level, rows: Rows<Values>): { [Key in keyof Values]: Option<Values[Key]> } {
  const entries = Object.entries<Row<unknown>>(rows).map(([key, row]) => [key, { ...row, level }]);
  return Object.fromEntries(entries);
}

const MIB = 2 ** 20;

export const MEMORY = section("runtime", {
  workBytes: option("memory-limit", parsers.someBytes, 512 * MIB),
  metadataBytes: option("cache.manifest.max-memory", parsers.bytes, 256 * MIB),
  cacheBytes: option("read-ahead-cache.memory-limit", parsers.someBytes, 256 * MIB),
  lookupBytes: option("lookup.cache-max-memory-size", parsers.bytes, 256 * MIB),
});

/** A blank list allows nothing more, so that an unset variable lifts no limit. The refusal does not repeat a URL. */
const pathPrefixes: parsers.Parser<readonly string[]> = (text, name) => {
  const prefixes = text.split(",").flatMap((prefix) => prefix.trim() || []);
  const isWhole = /^(\/|[a-z]:[/\\]|(file|hdfs):\/|[a-z][a-z0-9+.-]+:\/\/.)/i;
  if (prefixes.every((prefix) => isWhole.test(prefix) && !prefix.endsWith("*"))) return prefixes;
  const message = `Option ${name} must be absolute paths or URLs of folders, with commas between them and no wildcard.`;
  throw new PaimonScanError("INVALID_OPTION", message, { option: name });
};

/** The caller's alone: a table that stores one of these is not heeded. */
export const TUNING = section("scan", {
  rangeBytes: option("read-ahead-cache.range-size-limit", parsers.someBytes),
  lateRangeBytes: option("read-ahead-cache.late-range-size-limit", parsers.someBytes),
  holeBytes: option("read-ahead-cache.hole-size-limit", parsers.bytes),
  maxStaleMillis: option("scan.max-staleness", parsers.millis, 0),
  timeZone: option("time-zone", parsers.timeZone, "UTC"),
  timestampUnit: option("read.timestamp-unit", parsers.oneOf("ms", "us", "ns"), "ns"),
  allowedPaths: option("external-paths.allowed", pathPrefixes),
});

/** The readers' ways of skipping work. */
export const SWITCHES = section("scan", {
  pruning: hint(option("scan.pruning.enabled", parsers.flag, true)),
  fileIndexes: hint(option("file-index.read.enabled", parsers.flag, true)),
  lateMaterialization: hint(option("read.late-materialization", parsers.flag, true)),
  latePrefetch: hint(option("read.late-prefetch", parsers.flag, true)),
});

export const CHANGE_MODES = ["auto", "delta", "changelog", "diff"] as const;
export const FOLLOW_MODES = ["auto", "diff"] as const;
const searchMode = parsers.oneOf("fast", "full", "detail");

/** What to read, and how to plan it. */
export const PLANNING = section("scan", {
  branch: option("branch", parsers.trimmed),
  snapshotId: option("scan.snapshot-id", parsers.integerFrom(0)),
  tag: option("scan.tag-name", parsers.verbatim),
  version: option("scan.version", parsers.version),
  timestampMillis: option(["scan.timestamp-millis", "log.scan.timestamp-millis"], parsers.epochMillis),
  timestamp: option("scan.timestamp", parsers.instant),
  watermark: option("scan.watermark", parsers.int64),
  scanMode: option(["scan.mode", "log.scan"], parsers.word, "default"),
  onlyBucket: option("scan.bucket", parsers.integerFrom(0)),
  fallbackBranch: option("scan.fallback-branch", parsers.unlessBlank(parsers.trimmed)),
  primaryBranch: option("scan.primary-branch", parsers.unlessBlank(parsers.trimmed)),
  vectorsMergeOnRead: option("deletion-vectors.merge-on-read", parsers.flag, false),
  blobsAsDescriptors: option("blob-as-descriptor", parsers.flag, false),

  changeMode: option("incremental-between-scan-mode", parsers.oneOf(...CHANGE_MODES), "auto"),
  tagsAsSnapshots: option("incremental-between-tag-to-snapshot", parsers.flag, false),
  followsOverwrites: option("streaming-read-overwrite", parsers.flag, false),
  followsAppendOverwrites: option("streaming-read-append-overwrite", parsers.flag, false),
  lastWatermark: option("scan.bounded.watermark", parsers.unlessBlank(parsers.int64)),
  commitDelayMillis: option("streaming.read.snapshot.delay", parsers.unlessBlank(parsers.millis)),
  incrementalBetween: option("incremental-between", parsers.unlessBlank(parsers.verbatim)),
  /** With any value, a compaction may drop rows. */
  recordExpiry: option("record-level.expire-time", parsers.verbatim),

  schemaCache: option("scan.schema-cache.enabled", parsers.flag, true),
  globalIndexes: option("global-index.enabled", parsers.flag, true),
  /** Paimon defaults to `fast`, which misses the rows written after the index. */
  searchMode: option("global-index.search-mode", searchMode, "full"),
  scalarSearchMode: option("scalar-index.search-mode", searchMode),
  columnUpdateAction: option("global-index.column-update-action", parsers.word),
  indexCacheBytes: option("btree-index.cache-size", parsers.bytes, 128 * MIB),
  indexCacheHighShare: option("btree-index.high-priority-pool-ratio", parsers.share, 0.1),
  /** Searches run on the caller's event loop, so these defaults are below Paimon's. */
  btreeRangeBytes: option("btree-index.fallback-scan-max-size", parsers.bytes, 16 * MIB),
  bitmapRangeBytes: option("bitmap-index.fallback-scan-max-size", parsers.bytes, 16 * MIB),

  // Read only to be refused.
  postponeMergeOnRead: option("postpone.merge-on-read", parsers.flag, false),
  ignoreCorruptFiles: option("scan.ignore-corrupt-files", parsers.flag, false),
  ignoreLostFiles: option("scan.ignore-lost-files", parsers.flag, false),
  creationTime: option("scan.creation-time-millis", parsers.verbatim),
  fileCreationTime: option("scan.file-creation-time-millis", parsers.verbatim),
  incrementalBetweenTimes: option("incremental-between-timestamp", parsers.unlessBlank(parsers.verbatim)),
  incrementalToAutoTag: option("incremental-to-auto-tag", parsers.unlessBlank(parsers.verbatim)),
});

/** How the table is to be read today, whichever state of it is. */
export const ACCESS = section("stored", {
  tableType: option("type", parsers.word, "table"),
  queryAuth: option("query-auth.enabled", parsers.flag, false),
  batchScanMode: option("batch-scan-mode", parsers.word, "none"),
  streamScanMode: option("stream-scan-mode", parsers.word, "none"),
  isChain: option("chain-table.enabled", parsers.flag, false),
  chainSnapshotBranch: option("scan.fallback-snapshot-branch", parsers.verbatim),
  chainDeltaBranch: option("scan.fallback-delta-branch", parsers.verbatim),
  /** Whether the audit log has `_SEQUENCE_NUMBER`. */
  auditsSequence: option("table-read.sequence-number.enabled", parsers.flag, false),
});

/** How a partition's folder is spelled. ALTER may change these, and moves no folder. */
export const NAMING = section("stored", {
  legacyPartitionNames: option("partition.legacy-name", parsers.flag, true),
  defaultPartitionName: option("partition.default-name", parsers.verbatim, "__DEFAULT_PARTITION__"),
});

/** How files were placed and written, as far as it bears on planning. */
export const WRITING = section("stored", {
  buckets: hint(option("bucket", parsers.integerFrom(-2), -1)),
  bucketKey: option("bucket-key", parsers.columnNames, []),
  bucketFunction: option("bucket-function.type", parsers.word, "default"),
  dataDirectory: option("data-file.path-directory", parsers.verbatim, ""),
  indexesBesideData: option("index-file-in-data-file-dir", parsers.flag, false),
  rowTracking: option("row-tracking.enabled", parsers.flag, false),
  dataEvolution: option("data-evolution.enabled", parsers.flag, false),
  nestedUpdates: option("data-evolution.nested-field.enabled", parsers.flag, false),
  omitsWrittenColumns: option("data-evolution.write-cols-optimization.enabled", parsers.flag, false),
  vectorFormat: option("vector.file.format", parsers.verbatim),
  clusteringOverride: option("pk-clustering-override", parsers.flag, false),
  btreeColumns: option("pk-btree.index.columns", parsers.columnNames, []),
  bitmapColumns: option("pk-bitmap.index.columns", parsers.columnNames, []),
  boundLength: option("metadata.stats-mode", parsers.truncation),
  rowKindField: option("rowkind.field", parsers.verbatim),
  levels: option("num-levels", parsers.integerFrom(0)),
  compactionTrigger: option("num-sorted-run.compaction-trigger", parsers.integerFrom(0), 5),
});

/** The BLOB columns whose values lie in the data files, and refer to something other than the table's own blobs. */
export const BLOBS = section("stored", {
  descriptorColumns: option(["blob-descriptor-field", "blob.stored-descriptor-fields"], parsers.columnNames, []),
  viewColumns: option("blob-view-field", parsers.columnNames, []),
  frameColumns: option("video-frame-field", parsers.columnNames, []),
});

export const ORC = section("stored", {
  legacyInstants: option("orc.timestamp-ltz.legacy.type", parsers.flag),
  positionalEvolution: option("orc.force.positional.evolution", parsers.flag, false),
});

export const MERGING = section("stored", {
  engine: option(
    "merge-engine",
    parsers.oneOf("deduplicate", "first-row", "partial-update", "aggregation"),
    "deduplicate",
  ),
  sequenceFields: option("sequence.field", parsers.columnNames, []),
  sequenceOrder: option("sequence.field.sort-order", parsers.oneOf("ascending", "descending"), "ascending"),
  snapshotOrdering: option("sequence.snapshot-ordering", parsers.flag, false),
  ignoreDelete: option(
    ["", "first-row.", "deduplicate.", "partial-update."].map((former) => `${former}ignore-delete`),
    parsers.flag,
    false,
  ),
  partialUpdateRemoves: option("partial-update.remove-record-on-delete", parsers.flag, false),
  aggregationRemoves: option("aggregation.remove-record-on-delete", parsers.flag, false),
  removingGroups: option("partial-update.remove-record-on-sequence-group", parsers.columnNames, []),
  defaultFunction: option("fields.default-aggregate-function", parsers.verbatim),
  changelogProducer: option("changelog-producer", parsers.word, "none"),
  deletionVectors: option("deletion-vectors.enabled", parsers.flag, false),
  forceLookup: option("force-lookup", parsers.flag, false),
});

/** Each follows `fields.NAME.`. For a sequence group, NAME lists its ordering columns. */
export const COLUMN = section("stored", {
  sequenceGroup: option("sequence-group", parsers.columnNames, []),
  aggregateFunction: option("aggregate-function", parsers.verbatim),
  ignoreRetract: option("ignore-retract", parsers.flag, false),
  distinct: option("distinct", parsers.flag, false),
  delimiter: option("list-agg-delimiter", parsers.verbatim, ","),
  sumFailsOnOverflow: option("sum.fail-on-overflow", parsers.flag, false),
  productFailsOnOverflow: option("product.fail-on-overflow", parsers.flag, false),
  timeField: option("ts-field", parsers.columnNames, []),
  nestedKey: option("nested-key", parsers.columnNames, []),
  nestedSequence: option("nested-sequence-field", parsers.columnNames, []),
  onNullKey: option("nested-key-null-strategy", parsers.oneOf("merge", "ignore", "error"), "merge"),
  countLimit: option("count-limit", parsers.integerFrom(0)),
  boundLength: option("stats-mode", parsers.truncation),
  mapLayout: option("map.storage-layout", parsers.word, "default"),
});

/** The options of one call, each with its value and the spelling that it came with. */
export type Given = ReadonlyMap<Option, { name: string; value: unknown }>;

export function defaultsOf<S extends Section>(rows: S): ValuesOf<S> {
  return Object.fromEntries(Object.entries(rows).map(([key, row]) => [key, row.default])) as ValuesOf<S>;
}

/** Undefined if none of the section's options is given. */
export function valuesIn<S extends Section>(rows: S, given: Given): Partial<ValuesOf<S>> | undefined {
  const keys = Object.keys(rows).filter((key) => given.has(rows[key]));
  if (keys.length === 0) return undefined;
  return Object.fromEntries(keys.map((key) => [key, given.get(rows[key])?.value])) as Partial<ValuesOf<S>>;
}

export function overlay<T extends object>(above: T, own: Partial<NoInfer<T>> | undefined): T {
  return own ? { ...above, ...own } : above;
}

/** `own` over `above`. If `own` sets any of the `heads`, nothing of the `group` is inherited. */
export function overlayGroup<T extends object>(
  above: T,
  own: Partial<T> | undefined,
  heads: readonly (keyof T)[],
  group: readonly (keyof T)[],
): T {
  if (!own || !heads.some((key) => own[key])) return overlay(above, own);
  const kept = Object.entries(above).filter(([key]) => ![...heads, ...group].includes(key as keyof T));
  return { ...Object.fromEntries(kept), ...own } as T;
}

export function columnOptionName(column: string, row: Option): string {
  return `fields.${column}.${row.names[0]}`;
}

/** The reverse. Both the column's name and the option's may hold dots. */
export function columnOptionOf(name: string): { column: string; row: Option } | undefined {
  if (!name.startsWith("fields.")) return undefined;
  const rest = name.slice("fields.".length);
  const row = Object.values<Option>(COLUMN).find(({ names }) => rest.endsWith(`.${names[0]}`));
  return row && { column: rest.slice(0, -row.names[0].length - 1), row };
}

/** Every spelling of these sections' options. */
export function namesIn(...sections: Section[]): ReadonlySet<string> {
  return new Set(sections.flatMap((rows) => Object.values(rows)).flatMap(({ names }) => names));
}

/** All that a table's schema may set, but for the options of columns. */
export const STORED = { ...SWITCHES, ...PLANNING, ...ACCESS, ...NAMING, ...WRITING, ...BLOBS, ...ORC, ...MERGING };

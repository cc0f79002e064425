/// <reference lib="esnext.disposable" preserve="true" />

import type { Filter, Literal } from "@paimon-scan/reader/sql/filter";
import type { SqlParams } from "@paimon-scan/reader/sql/parse";
import type { Store } from "@paimon-scan/storage/store";
import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import type { MapSettings } from "../map/settings.ts";
import type { EncodeFormat, EncodeSettings } from "../sinks/formats.ts";

export type { EncodeFormat, EncodeSettings, MapSettings };

/** Settings by name, in Paimon's own names where it has them. An unknown name is an error. */
export type Options = Readonly<Record<string, string | number | boolean | undefined>>;

/** A place to keep parsed manifests between processes. It may lose entries or fail at any time. */
export interface MetadataCache {
  get(key: string): Promise<Uint8Array | undefined>;
  set(key: string, value: Uint8Array): Promise<void>;
}

export interface RuntimeSettings {
  /** Decode threads. The default is the number of cores, up to 16. */
  workers?: number | undefined;
  options?: Options | undefined;
  /** Stores of your own, by URL scheme. */
  stores?: Readonly<Record<string, Store>> | undefined;
  cache?: MetadataCache | undefined;
}

export interface Abortable {
  signal?: AbortSignal | undefined;
}

export interface OpenSettings extends Abortable {
  /** Laid over the options of the runtime, catalog or table that the call is made on. */
  options?: Options | undefined;
}

export interface SqlSettings extends OpenSettings {
  /** Values for the query's `?` marks in order, or for `$name` by name. An array is a list, as in `id IN ?`. */
  params?: SqlParams | undefined;
}

/** A warehouse folder, with a `NAME.db` folder for each database, or the service that the option `metastore` names. */
export interface Catalog {
  readonly location: string;
  databases(settings?: Abortable): Promise<string[]>;
  tables(database: string, settings?: Abortable): Promise<string[]>;
  /** Opens a table by its name, `db.table`. */
  openTable(name: string, settings?: OpenSettings): Promise<Table>;
  /** Runs a query of DuckDB's SQL on the catalog's tables. It needs the package `@duckdb/node-api`. */
  sql(query: string, settings?: SqlSettings): RowSet;
}

/** Owns the threads and caches. Make one for a process, and share it. */
export interface Runtime extends AsyncDisposable {
  /** Opens the table whose folder is at a path or URL. */
  openTable(location: string | URL, settings?: OpenSettings): Promise<Table>;
  /** Opens one Parquet or ORC file. */
  openFile(location: string | URL, settings?: OpenSettings): Promise<DataFile>;
  /** Names a warehouse: a folder, or one of a REST service's catalogs. Nothing is read until the catalog is used. */
  openCatalog(warehouse: string | URL, settings?: { options?: Options | undefined }): Catalog;
  /** Reads one split of a plan, or its JSON text, wherever the plan was made. It takes credentials from this runtime. */
  readSplit(split: ScanSplit | string, settings?: OpenSettings): Scan;
  /** What the runtime holds and does at this moment. It costs microseconds. */
  stats(): RuntimeStats;
  /** Rejects what is pending and stops the threads. An idle runtime does not keep the process alive even without it. */
  close(): Promise<void>;
}

export interface RuntimeStats {
  /** Decode threads that have been started. */
  workers: number;
  /** `portable` is the slower one, in WebAssembly. `null` until a worker has loaded either. */
  zstd: "native" | "portable" | null;
  /** Work in progress, against `memory-limit`. */
  work: {
    heldBytes: number;
    limitBytes: number;
    /** Those that run, and those whose output awaits its consumer. */
    tasks: number;
    /** Reads that wait for their next task to be admitted. */
    waiting: number;
  };
  /** The cache of index pages belongs to the process, and every runtime reports it. */
  caches: { lookups: CacheStats; metadata: CacheStats; indexPages: CacheStats; readAhead: CacheStats };
}

/** `hits` and `misses` only grow. */
export interface CacheStats {
  heldBytes: number;
  limitBytes: number;
  hits: number;
  misses: number;
}

export interface ColumnInfo {
  name: string;
  /** As Paimon's SQL spells it, such as `DECIMAL(10, 2) NOT NULL`. */
  type: string;
  nullable: boolean;
}

export interface TableSchema {
  columns: ColumnInfo[];
  partitionKeys: string[];
  primaryKeys: string[];
}

export interface QuerySettings extends OpenSettings {
  /** The columns or paths to return, in order. The default is all the columns. */
  columns?: readonly string[] | undefined;
  where?: string | Filter | undefined;
  /** Values for the `?` or `:name` marks of the SQL texts. */
  params?: SqlParams | undefined;
  limit?: number | undefined;
}

/** Each text is SQL, and an array of them is their list. */
export interface AnswerSettings {
  /** Values or aggregates to return, in place of `columns`: `"country, count(*) AS n"`. */
  select?: string | readonly string[] | undefined;
  groupBy?: string | readonly string[] | undefined;
  /** Such as `"created_at DESC, id"`. Nulls go first ascending and last descending, unless it says otherwise. */
  orderBy?: string | readonly string[] | undefined;
  /** The last row of the page before, with every value of `orderBy`. Only the rows that sort after it are returned. */
  after?: Readonly<Record<string, unknown>> | null | undefined;
}

export interface FileScanSettings extends QuerySettings, AnswerSettings {}

/** Which state of a table to read. Give at most one of `snapshot`, `tag` and `asOf`; the default is the latest. */
export interface StateSettings {
  snapshot?: number | bigint | undefined;
  tag?: string | undefined;
  /** The last snapshot at or before this time: a date, milliseconds since the epoch, or ISO 8601 text. */
  asOf?: Date | number | string | undefined;
  branch?: string | undefined;
}

/** One of `count` shares of about equal size, numbered from 0. */
export interface Shard {
  index: number;
  count: number;
}

export interface ScanSettings extends QuerySettings, AnswerSettings, StateSettings {
  /** Shards cover a table exactly once only if all read one snapshot with one filter, so name the snapshot. */
  shard?: Shard | undefined;
}

/** An ID is a number, and a tag is text. Digits that name no tag are an ID too. */
export type SnapshotOrTag = number | bigint | string;

export interface ChangesSettings extends QuerySettings, Pick<StateSettings, "branch"> {
  /** Its own changes are left out, so 0 starts with the first commit. */
  from: SnapshotOrTag;
  /** The default is the latest snapshot. */
  to?: SnapshotOrTag | undefined;
  /** `auto` is a diff between two tags, else the changelog if the table produces one, else the deltas. */
  mode?: "auto" | "delta" | "changelog" | "diff" | undefined;
}

export interface FollowSettings extends Omit<QuerySettings, "limit">, Pick<StateSettings, "branch"> {
  /** `auto`, the default, gives what Java's streaming read does. `diff` gives exactly what leads from state to state. */
  mode?: "auto" | "diff" | undefined;
  /** Resume after the commit that gave this checkpoint. It outranks `from` and `since`. */
  checkpoint?: string | undefined;
  /** Start with the commit after this one, instead of with the current rows. */
  from?: SnapshotOrTag | undefined;
  /** Start with the first commit at or after this time, given as for `asOf` or as `"now"`. It excludes `from`. */
  since?: Date | number | string | undefined;
  /** Give the current rows as several commits of about this many stored rows, each with its own checkpoint. */
  partRows?: number | undefined;
  /** If false, end once there is no newer commit. */
  wait?: boolean | undefined;
  /** How long to wait between looks for a new commit. The default is 1000. */
  pollMillis?: number | undefined;
}

/** The changes of one commit, which may be none. The first column is `_ROW_KIND`: `+I`, `-U`, `+U` or `-D`. */
export interface Commit extends Scan {
  /** `null` for the current rows of a table with no commit. */
  readonly snapshotId: number | null;
  /** True if the rows are the table's current rows, not changes. */
  readonly initial: boolean;
  /** True if more of the current rows are to come, which needs `partRows`. */
  readonly partial: boolean;
  /** Text to keep once the rows are dealt with. */
  readonly checkpoint: string;
  /** `APPEND`, `COMPACT`, `OVERWRITE` or `ANALYZE`. Like the time and the watermark, it is the snapshot's. */
  readonly commitKind: string | null;
  readonly commitTime: Date | null;
  readonly watermark: bigint | null;
  /** The table's newest snapshot when this commit was planned. */
  readonly latestSnapshotId: number | null;
  /** The schema that the rows are read as, with all its columns. */
  readonly tableSchema: CommitSchema;
}

export interface CommitSchema extends TableSchema {
  id: number;
  columns: CommitColumn[];
}

export interface CommitColumn extends ColumnInfo {
  /** A rename keeps it, and a column that is dropped and added again gets another. */
  id: number;
  /** The members of a nested row: the column itself, an array's element or a map's value. */
  fields?: CommitColumn[];
}

export interface GetSettings extends OpenSettings, StateSettings {
  columns?: readonly string[] | undefined;
}

/** Primary-key values by column name or in the key's order; a bare value if the key has one column. */
export type Key = Literal | readonly Literal[] | Readonly<Record<string, Literal>>;

export interface SearchSettings extends Omit<QuerySettings, "limit">, StateSettings {
  /** A `VECTOR` or `ARRAY<FLOAT>` column. */
  column: string;
  vector: ArrayLike<number>;
  /** How many rows to return. */
  k: number;
  /** The default is `l2`. */
  metric?: "l2" | "cosine" | "inner_product" | undefined;
  /** Use the column's `ivf-flat` index, which may miss a neighbour. `probes` is how many of its lists to read. */
  approximate?: boolean | { probes?: number | undefined } | undefined;
}

export interface Table {
  readonly location: string;
  /** The schema when the table was opened. Each scan uses the one current at its own time. */
  readonly schema: TableSchema;
  scan(settings?: ScanSettings): Scan;
  /** The rows nearest to a vector, best first. The last column is `_SCORE`, which is higher for nearer rows. */
  search(settings: SearchSettings): Scan;
  /** What changed between two snapshots or tags, in commit order. The first column is `_ROW_KIND`. */
  changes(settings: ChangesSettings): Scan;
  /** The current rows, then each new commit. It throws rather than miss one. */
  follow(settings?: FollowSettings): AsyncGenerator<Commit, void>;
  /** The row with this primary key, if there is one. */
  get(key: Key, settings?: GetSettings): Promise<Row | undefined>;
  /** One answer for each key, in order, all from one snapshot. */
  getMany(keys: readonly Key[], settings?: GetSettings): Promise<(Row | undefined)[]>;
  snapshots(settings?: Abortable & Pick<StateSettings, "branch">): Promise<Row[]>;
  tags(settings?: Abortable & Pick<StateSettings, "branch">): Promise<Row[]>;
  branches(settings?: Abortable): Promise<Row[]>;
  partitions(settings?: Abortable & StateSettings): Promise<Row[]>;
  /** The live data files. */
  files(settings?: Abortable & StateSettings): Promise<Row[]>;
}

export interface DataFile {
  readonly location: string;
  readonly schema: TableSchema;
  /** Rows come in the file's order, unless they are sorted or grouped. */
  scan(settings?: FileScanSettings): Scan;
}

/**
 * An exact value. A 64-bit integer is a `bigint`. A decimal, date, time or timestamp is text, in ISO 8601 for the last
 * three. Binary is a `Uint8Array`, a map a `Map`, and a nested row an object.
 */
export type RowValue =
  null | boolean | number | bigint | string | Uint8Array | BlobHandle | RowValue[] | Map<RowValue, RowValue> | Row;

export interface Row {
  [column: string]: RowValue;
}

/** Bytes from `start` up to, not including, `end`. Both are cut to the blob's size. */
export interface BlobReadSettings extends Abortable {
  start?: number | undefined;
  end?: number | undefined;
}

/** A BLOB under `blob-as-descriptor=true`. Nothing is fetched until it is read. */
export interface BlobHandle {
  /** The file that holds it, without credentials or a query string. */
  readonly uri: string;
  readonly offset: number;
  /** In bytes. `null` if its descriptor says "to the end of the file" and that file may not be read. */
  readonly size: number | null;
  bytes(settings?: BlobReadSettings): Promise<Uint8Array>;
  /** In constant memory. It can be given to `pipeline` or `Readable.from`. */
  stream(settings?: BlobReadSettings): AsyncIterable<Uint8Array>;
}

/** Iterate to stream the rows, or await to get them all. */
export interface Rows extends AsyncIterable<Row>, Promise<Row[]> {}

/** Rows that are yet to be read. Each way of reading them reads anew. */
export interface RowSet extends AsyncIterable<RecordBatch>, AsyncDisposable {
  /**
   * Lends each batch in turn, and reuses its memory once the callback has returned or its promise has settled. After
   * that the batch's values cannot be read, and its typed arrays are empty: copy what is to be kept, and await any write.
   * An error of the callback ends the scan, and is passed on unchanged.
   */
  forEach(callback: (batch: RecordBatch) => unknown): Promise<void>;
  toArrow(): Promise<ArrowTable>;
  rows(): Rows;
  /** The rows as one document, byte for byte as the command writes it. It is made on the workers. */
  encode(format: EncodeFormat, settings?: EncodeSettings): AsyncIterable<Uint8Array>;
  /** What a module's function returns for each batch. It runs on the workers. */
  map<Result = unknown>(settings: MapSettings): AsyncIterable<Result>;
  /** The schema of the batches, known even if there are none. */
  schema(): Promise<Schema>;
}

/** A query on one snapshot, fixed when the scan is first used. */
export interface Scan extends RowSet {
  count(): Promise<number>;
  plan(): Promise<ScanPlan>;
  /** What planning kept at each stage. With `analyze`, it also runs the scan and reports what that cost. */
  explain(settings?: { analyze?: boolean | undefined }): Promise<Explanation>;
  /** Counts of what this scan has done so far, by name. */
  metrics(): Record<string, number>;
}

export interface SplitFile {
  path: string;
  size: number;
  rowCount: number;
}

/** A part of a scan, as JSON that holds no secret. Its other properties are for `runtime.readSplit()` alone. */
export interface ScanSplit {
  version: number;
  files: SplitFile[];
}

export interface ScanPlan {
  /** `null` for a single file, and for a table with no commit. */
  snapshotId: number | null;
  splits: ScanSplit[];
}

export interface ExplainedStage {
  name: string;
  unit: string;
  before: number;
  kept: number;
}

export interface Explanation {
  location: string;
  snapshotId: number | null;
  columns: string[];
  /** The filter as it was understood, with literals in their columns' types. */
  filter: string | null;
  stages: ExplainedStage[];
  /** What failed a check and was not relied on in planning, each as `what: why`. */
  distrusted: string[];
  indexes: string[];
  /** The indexes of the filter's or the search's columns that are not used, each as `what: why`. Absent if none. */
  passedOver?: string[];
  splitCount: number;
  fileCount: number;
  fileBytes: number;
  /** The scan's metrics after a run, with `analyze`. */
  metrics?: Record<string, number>;
  /** A report for people to read. Its layout may change. */
  toString(): string;
}

/** The context of each event on the tracing channel `paimon-scan:operation`. */
export interface TracedOperation {
  /** The method that was called, or `batches` for iterating a scan. Later releases may add kinds. */
  kind:
    | "openTable"
    | "openFile"
    | "databases"
    | "tables"
    | "get"
    | "getMany"
    | "follow"
    | "snapshots"
    | "tags"
    | "branches"
    | "partitions"
    | "files"
    | "batches"
    | "forEach"
    | "toArrow"
    | "rows"
    | "count"
    | "encode"
    | "map"
    | "schema"
    | "plan"
    | "explain";
  /** The table, file or warehouse, with no secret in it. `null` if what was given is no valid location. */
  location: string | null;
  /** For a method of a scan: what the scan is of. */
  source?: "table" | "file" | "changes" | "commit" | "split" | "sql";
  /** What the call resolved to, once it has. A stream has none. */
  result?: unknown;
  error?: unknown;
}

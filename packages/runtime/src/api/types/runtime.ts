/// <reference lib="esnext.disposable" preserve="true" />

import type { Store } from "@paimon-scan/storage/store";
import type { Row } from "./rows.ts";
import type { RowSet, Scan, ScanSplit } from "./scan.ts";
import type { Abortable, OpenSettings, Options, SqlSettings } from "./settings.ts";
import type { DataFile, Table } from "./table.ts";

/**
 * A place to keep parsed manifests between processes. A value never changes under its key, so any expiry will do. If it
 * fails, returns other bytes or takes over a second, the manifests are read instead.
 */
export interface MetadataCache {
  get(key: string): Promise<Uint8Array | undefined>;
  set(key: string, value: Uint8Array): Promise<void>;
}

export interface RuntimeSettings {
  /** Decode threads, from 1 to 256. The default is the number of cores, up to 16. */
  workers?: number | undefined;
  /** For every table and scan. */
  options?: Options | undefined;
  /** Stores of your own, by URL scheme. */
  stores?: Readonly<Record<string, Store>> | undefined;
  cache?: MetadataCache | undefined;
}

// The overloads with `_R` are for stubs, as in table.ts.

/** A warehouse folder, with a `NAME.db` folder for each database, or the service that the option `metastore` names. */
export interface Catalog {
  readonly location: string;
  databases(settings?: Abortable): Promise<string[]>;
  tables(database: string, settings?: Abortable): Promise<string[]>;
  /** Opens a table by its name, `db.table`. `R` is its row, which `paimon-scan types` prints; nothing checks it. */
  openTable<R extends object = Row>(name: string, settings?: OpenSettings): Promise<Table<R>>;
  openTable<_R extends object = Row>(name: string, settings?: OpenSettings): Promise<Table>;
  /** Runs a query of DuckDB's SQL on the catalog's tables. It needs the package `@duckdb/node-api`. */
  sql<R extends object = Row>(query: string, settings?: SqlSettings): RowSet<R>;
  sql<_R extends object = Row>(query: string, settings?: SqlSettings): RowSet;
}

/** Owns the threads and caches. Make one for a process, and share it. */
export interface Runtime extends AsyncDisposable {
  /** Opens the table in the folder at a path or URL. `R` is its row, which `paimon-scan types` prints; nothing checks it. */
  openTable<R extends object = Row>(location: string | URL, settings?: OpenSettings): Promise<Table<R>>;
  openTable<_R extends object = Row>(location: string | URL, settings?: OpenSettings): Promise<Table>;
  /** Opens one Parquet or ORC file. */
  openFile<R extends object = Row>(location: string | URL, settings?: OpenSettings): Promise<DataFile<R>>;
  openFile<_R extends object = Row>(location: string | URL, settings?: OpenSettings): Promise<DataFile>;
  /** Names a warehouse: a folder, or one of a REST service's catalogs. Nothing is read until the catalog is used. */
  openCatalog(warehouse: string | URL, settings?: { options?: Options | undefined }): Catalog;
  /** Reads one split of a plan, or its JSON text, wherever the plan was made. It takes credentials from this runtime. */
  readSplit<R extends object = Row>(split: ScanSplit | string, settings?: OpenSettings): Scan<R>;
  readSplit<_R extends object = Row>(split: ScanSplit | string, settings?: OpenSettings): Scan;
  /** What the runtime holds and does at this moment. It costs microseconds. */
  stats(): RuntimeStats;
  /** Rejects what is pending and stops the threads. An idle runtime does not keep the process alive even without it. */
  close(): Promise<void>;
}

export interface RuntimeStats {
  /** Decode threads that have been started: none until the runtime is first idle, or a read needs them. */
  workers: number;
  /**
   * The first that is there of Node's own (22.15 and later), the package `zstd-napi`, and WebAssembly, with which a scan
   * takes about twice as long. `null` until one is loaded.
   */
  zstd: "node" | "zstd-napi" | "wasm" | null;
  /** Work in progress, against `memory-limit`. */
  work: {
    heldBytes: number;
    limitBytes: number;
    /** Those that run, and those whose output awaits its consumer. */
    tasks: number;
    /** Reads that wait for their next task to be admitted. */
    waiting: number;
  };
  /** The workers' caches of footers are not among them. */
  caches: {
    /** Against `lookup.cache-max-memory-size`. A hit is a key, or an index lookup, that was answered with no read. */
    lookups: CacheStats;
    /** Against `cache.manifest.max-memory`. */
    metadata: CacheStats;
    /** Against `btree-index.cache-size`, once an index is used. It belongs to the process, so every runtime reports it. */
    indexPages: CacheStats;
    /** Against `read-ahead-cache.memory-limit`. Its hits and misses are counted when a task ends. */
    readAhead: CacheStats;
  };
}

/** `heldBytes` is the estimate that the limit applies to. `hits` and `misses` only grow. */
export interface CacheStats {
  heldBytes: number;
  limitBytes: number;
  hits: number;
  misses: number;
}

/**
 * The context of each event on the tracing channel `paimon-scan:operation`. An iterator that is only dropped never ends its
 * operation. A call that only makes a scan is none, so an error that `scan()` itself throws is not published.
 */
export interface TracedOperation {
  /**
   * The method that was called, or `batches` for iterating a scan. `follow` is one look for a new commit, without the wait
   * between looks. Later releases may add kinds.
   */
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
    | "describe"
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
  /**
   * The table, file or warehouse, with no secret in it. `null` if what was given is no valid location. For `openTable` on a
   * catalog service, the table's name.
   */
  location: string | null;
  /** For a method of a scan: what the scan is of. */
  source?: "table" | "file" | "changes" | "commit" | "split" | "sql";
  /** What the call resolved to, rows included, once it has. A stream has none. */
  result?: unknown;
  error?: unknown;
}

/** What the harness and the runners say to each other: one JSON value a line, on stdin and stdout. */

export interface Filter {
  column: string;
  /** `between` takes its values in pairs, and keeps the rows in any of those ranges. */
  op: "=" | "<" | "in" | "between";
  values: (number | string)[];
}

export interface Groups {
  by: string[];
  aggregates: { name: string; call: "count" | "sum" | "max"; column: string }[];
}

/** A question with one right answer, whoever is asked. */
export interface Query {
  /** `get` is a filtered scan to runners with no call for it; `stream` drops its batches. */
  kind: "scan" | "get" | "count" | "plan" | "stream" | "soak" | "export" | "top" | "group" | "follow";
  table: string;
  columns?: string[];
  filter?: Filter;
  limit?: number;
  /** What an `export` writes. */
  format?: "csv" | "jsonl" | "parquet";
  /** The column that `top` sorts by, descending, with nulls last. */
  highest?: string;
  groups?: Groups;
  /** Gives a `top` the column `_SCORE`: each row's cosine similarity to this vector. */
  nearest?: { column: string; vector: number[]; approximate: boolean };
}

export interface Answer {
  rows: number;
  checksum?: number;
}

/** Settings of a runner; most are for our own. */
export interface Tuning {
  /** A peer streams the scan. Its checksum comes from a second read. */
  dropBatches?: boolean;
  /** Ours and Java take the checksum during the read: for one that is too slow to repeat, and whose time hardly counts. */
  sumsInClock?: boolean;
  workers?: number;
  options?: Record<string, string>;
  /** The pace of a slow consumer. */
  rowsPerSecond?: number;
  /** Pause this many scans after their first batch, then stream one more. */
  pausedScans?: number;
  /** Time `createRuntime` too. */
  cold?: boolean;
  service?: Service;
}

/** Stream the scan, in a process that holds this many objects. */
export interface Service {
  liveObjects: number;
  by: "forEach" | "for await";
}

export type Pace =
  | { pace: "steady"; inFlight: number; ms: number }
  | { pace: "burst"; size: number }
  | { pace: "beside scans"; scans: number; scanned: string };

export interface LookupTarget {
  /** Keys are drawn at random from 0 up to this. */
  keys: number;
  /** This share of the lookups goes to this share of the keys, the highest. */
  hot?: { lookups: number; keys: number };
  /** The file that the answers are appended to, as runners/answer-log.ts writes them. */
  log: string;
}

export type LookupLoad = Pace & LookupTarget;

/** A table that a writer is changing. It is in the job's warehouse, and in this local one. */
export interface LiveTable {
  warehouse: string;
  name: string;
  keys: number;
  /** The file that takes a `Reading` a line. */
  log: string;
}

/** What one call saw of a live table. The times are in ms on the system's monotonic clock, which the JVM shares. */
export interface Reading {
  began: number;
  ended: number;
  /** Absent for a scan, which has a digest for every key. */
  keys?: number[];
  digests: number[];
}

export interface Job extends Query, Tuning {
  /** A folder, or an `s3://` URL. A runner keeps its table open for as long as this stays the same. */
  warehouse: string;
  /** The data files, for runners that do not read Paimon's metadata. */
  files: string[];
  s3?: { endpoint: string; region: string; accessKey: string; secretKey: string };
  /** The folder that an `export` writes into. */
  scratch?: string;
  /** The snapshot after which a `follow` starts. Each job then takes one commit. */
  from?: number;
  /** Makes a `get` many lookups. */
  lookups?: LookupLoad;
  /** What a soak draws from. */
  cases?: { query: Query; answer: Answer }[];
  /** What a soak reads meanwhile. */
  live?: LiveTable;
}

/** `run` is timed and leaves the result held; `finish` checksums it if asked, then drops it. */
export type Request = { op: "run"; job: Job } | { op: "finish"; checksum: boolean };

export interface RunReply {
  wallMs: number;
  cpuMs: number;
  /** Given by a runner whose work is done by another process. */
  peakRssMb?: number;
  rows: number;
  version: string;
  extras?: Record<string, number>;
}

export interface FinishReply {
  checksum?: number | null;
  /** How an exported file differs from its source. */
  fault?: string | null;
}

import type { WireError } from "@paimon-scan/base/error-wire";
import type { Metrics } from "@paimon-scan/base/metrics";
import type { ByteRange, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { RequestShape } from "./coalesce.ts";
import type { Slab } from "./slab-pool.ts";

/** How the cache treats the files of one kind of store. */
export interface Tuning {
  early: RequestShape;
  late: RequestShape;
  /** How many bytes of each phase a round prefetches before any of them is read. */
  windowBytes: number;
  /** How many of the ranges that follow a range in the file are prefetched once it is read. */
  followers: number;
  /** An unannounced read of the file's end, up to this size, stays cached for the round. */
  blockBytes: number;
}

export interface FilePart {
  path: string;
  fallbackPath?: string | undefined;
  size: number;
}

export interface CachedFile extends FilePart {
  /** If set, its bytes are those of these local files, end to end. */
  parts?: readonly FilePart[] | undefined;
  /** Files with the same lane share its limit on requests in flight. */
  lane: string;
  laneLimit: number;
}

interface ToSource {
  session: number;
  source: number;
}

/**
 * What a client sends. It picks every ID itself, so it never waits for one. `Init` is ignored unless its round is above
 * all of that client's earlier rounds and the source has none open. Only `Read` and `Close` are answered.
 */
export type Request =
  | { kind: "Open"; session: number; task?: number | undefined; isShort?: boolean; local: Tuning; remote: Tuning }
  | (ToSource & { kind: "Init"; round: number; file: CachedFile; remote: boolean; ranges: readonly ByteRange[] })
  | (ToSource & {
      kind: "AddRanges";
      round: number;
      remote: boolean;
      phase: PrefetchPhase;
      ranges: readonly ByteRange[];
    })
  | (ToSource & { kind: "Warmup"; round: number; fromOffset: number })
  | (ToSource & { kind: "Read"; round: number; read: number; ranges: readonly ByteRange[] })
  | (ToSource & { kind: "Reset" })
  | { kind: "Release"; read: number }
  /** A client that has the session's `Outlook` needs no answer. */
  | { kind: "Close"; session: number; isQuiet?: boolean };

export type RequestOf<Kind extends Request["kind"]> = Extract<Request, { kind: Kind }>;

/**
 * What `Closed` will report, less the zeroes, unless the session sends more that counts: an `Init`, `AddRanges`, `Warmup`
 * or `Read`. It spares a short session the wait for that reply.
 */
export interface Outlook {
  /** How many of those it has sent. */
  requests: number;
  metrics: Metrics;
}

export type Reply =
  /** `parts` holds an arena, an offset and a length for each stretch of memory, in the order of the ranges. */
  | { kind: "Granted"; read: number; parts: number[]; outlook?: Outlook | undefined }
  | { kind: "Failed"; read: number; error: WireError }
  | { kind: "Closed"; session: number; metrics: Metrics; isQuiet: boolean };

export interface FetchCommand {
  kind: "Fetch";
  fetch: number;
  client: number;
  session: number;
  /** The same object for every fetch of a round. */
  file: CachedFile;
  offset: number;
  slab: Slab;
}

/** What the cache asks of its host. Every fetch must be reported as settled, even a cancelled one. */
export type Command =
  FetchCommand | { kind: "Cancel"; fetch: number } | { kind: "Reply"; client: number; reply: Reply };

export interface CacheStats {
  clients: number;
  sessions: number;
  rounds: number;
  leases: number;
  parkedReads: number;
  fetches: number;
  slabs: number;
  /** Bytes of the slabs in use. */
  heldBytes: number;
  /** Address space reserved for slabs; only what has been used is resident. */
  pooledBytes: number;
}

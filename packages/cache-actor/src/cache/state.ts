import type { ByteRange, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { Counters } from "./counters.ts";
import type { CachedFile, Tuning } from "./messages.ts";
import type { Slab } from "./slab-pool.ts";

export interface Client {
  readonly id: number;
  readonly sessions: Map<number, Session>;
  /** Parked and granted reads. */
  readonly reads: Map<number, Read>;
  lastRound: number;
}

export interface Session {
  readonly id: number;
  readonly client: Client;
  /** What the host calls it. */
  readonly task: number | undefined;
  /** Its task is over quickly, and so its fetches go first. */
  readonly isShort: boolean;
  /** The host has ended all its rounds, present and future. */
  isReset: boolean;
  readonly local: Tuning;
  readonly remote: Tuning;
  /** The open round of each source. */
  readonly rounds: Map<number, Round>;
  readonly counters: Counters;
  /** Those that an `Outlook` counts. */
  requests: number;
  heldBytes: number;
  /** When it last sent a message or got a reply. */
  activeAt: number;
}

export interface Round {
  readonly id: number;
  readonly session: Session;
  readonly file: CachedFile;
  readonly tuning: Tuning;
  /** Sorted and disjoint. */
  readonly entries: Entry[];
  readonly reads: Set<Read>;
  /** Registered and waiting for `Warmup`, in announcement order. */
  cold: Entry[];
  /** Each phase has its own window, so that late ranges never wait behind the probe columns of later row groups. */
  readonly windows: Record<PrefetchPhase, Window>;
  /** Entries that follow one being read; they are prefetched whatever the windows hold. */
  readonly followers: Set<Entry>;
  announcements: number;
}

export interface Window {
  /** Entries to prefetch, in announcement order. */
  readonly queue: Set<Entry>;
  /** Prefetched entries that no read has reached. */
  readonly ahead: Set<Entry>;
  aheadBytes: number;
}

/**
 * One registered range, and one request.
 *
 *     registered --> fetching --> ready --> (consumed, and removed)
 *         ^-- failed ---'           |
 *         '-------- evicted --------'
 */
export interface Entry extends ByteRange {
  readonly round: Round;
  /** Undefined for an entry that a read caused. */
  readonly window: Window | undefined;
  readonly announcement: number;
  /** Announced bytes that have not been read: sorted and disjoint. */
  readonly wanted: ByteRange[];
  /** The end of the file, which stays cached when nothing wants it. */
  readonly isBlock: boolean;
  state: "registered" | "fetching" | "ready" | "removed";
  slab: Slab | undefined;
  /** The parked and granted reads that need it. */
  readonly reads: Set<Read>;
  servedBytes: number;
}

export interface Read {
  readonly id: number;
  readonly round: Round;
  readonly ranges: readonly ByteRange[];
  readonly entries: readonly Entry[];
  readonly parkedAt: number;
  /** How many of its entries are not ready; it is a lease once none is left. */
  missing: number;
  /** Whether the budget has let it start fetching. */
  admitted: boolean;
}

export function newWindow(): Window {
  return { queue: new Set(), ahead: new Set(), aheadBytes: 0 };
}

export function leaveWindow(entry: Entry): void {
  if (entry.window?.ahead.delete(entry)) entry.window.aheadBytes -= entry.length;
}

export function unqueue(entry: Entry): void {
  entry.window?.queue.delete(entry);
  entry.round.followers.delete(entry);
}

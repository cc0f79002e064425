import { strict as assert } from "node:assert";
import type { Metrics } from "../../../base/src/metrics.ts";
import type { ByteRange } from "../../../storage/src/byte-source.ts";
import { contentOf } from "../../../storage/test/support/test-files.ts";
import type { FetchCommand, Reply } from "../../src/cache/messages.ts";

export const FILE_BYTES = 160;

export interface ModelSession {
  client: number;
  id: number;
  /** The open round of each source. */
  rounds: Map<number, ModelRound>;
  /** The last ended round of each source. */
  ended: Map<number, number>;
  counts: Record<"announced" | "registered" | "stale" | "fetched" | "refetched" | "read", number>;
}

/** What is known of a round, byte by byte. It shares no range arithmetic with the cache. */
export interface ModelRound {
  id: number;
  session: ModelSession;
  lane: string;
  open: boolean;
  /** Announced, and not read since. */
  promised: Set<number>;
  /** Promised and fetched: only an eviction may cause a second fetch. */
  kept: Set<number>;
  /** The fetch that last brought each byte. */
  broughtBy: Map<number, ModelFetch>;
}

export interface ModelFetch extends FetchCommand {
  round: ModelRound;
  bytes: number[];
  cancelled: boolean;
}

export interface ModelRead {
  id: number;
  client: number;
  /** Undefined if it was sent for a round that was not open. */
  round: ModelRound | undefined;
  bytes: number[];
  /** Set once granted. */
  views: Uint8Array[] | undefined;
}

export function bytesOf(ranges: readonly ByteRange[]): number[] {
  return ranges.flatMap(({ offset, length }) => Array.from({ length }, (_, i) => offset + i));
}

const shares = (a: readonly number[], b: readonly number[]) => a.some((byte) => b.includes(byte));

/** The world outside the cache: its memory, its fetches and its readers. Each method checks what the cache just did. */
export class CacheModel {
  readonly fetches = new Map<number, ModelFetch>();
  readonly reads = new Map<number, ModelRead>();
  private readonly arenas: Uint8Array[] = [];

  constructor(private readonly arenaBytes: number) {}

  get leases(): ModelRead[] {
    return [...this.reads.values()].filter((read) => read.views);
  }

  get parked(): ModelRead[] {
    return [...this.reads.values()].filter((read) => !read.views);
  }

  /** Returns whether a read is waiting for the fetch. */
  startFetch(command: FetchCommand, round: ModelRound): boolean {
    const bytes = bytesOf([{ offset: command.offset, length: command.slab.length }]);
    const slab = this.view(command.slab.arena, command.slab.offset, command.slab.length);
    const overlaps = (other: Uint8Array) =>
      other.buffer === slab.buffer &&
      other.byteOffset < slab.byteOffset + slab.length &&
      slab.byteOffset < other.byteOffset + other.length;
    assert(round.open, "an ended round fetches");
    for (const other of this.fetches.values()) {
      assert(!overlaps(this.slabOf(other)), "a slab is reused while a fetch may write to it");
      assert(other.round !== round || !shares(other.bytes, bytes), "a byte is fetched twice at once");
    }
    for (const lease of this.leases) {
      assert(!lease.views?.some(overlaps), "a leased slab is reused");
      assert(lease.round !== round || !shares(lease.bytes, bytes), "a leased byte is fetched again");
    }
    slab.fill(0);
    round.session.counts.fetched += bytes.length;
    round.session.counts.refetched += bytes.filter((byte) => round.kept.delete(byte)).length;
    this.fetches.set(command.fetch, { ...command, round, bytes, cancelled: false });
    return this.parked.some((read) => read.round === round && shares(read.bytes, bytes));
  }

  /** Returns the reads that its failure may fail. A cancelled fetch writes all the same. */
  settleFetch(fetch: ModelFetch, succeeds: boolean): ModelRead[] {
    const { round, bytes } = fetch;
    this.fetches.delete(fetch.fetch);
    if (!succeeds) return this.parked.filter((read) => read.round === round && shares(read.bytes, bytes));
    this.slabOf(fetch).set(contentOf(round.id, fetch.offset, bytes.length));
    for (const byte of bytes) {
      round.broughtBy.set(byte, fetch);
      if (round.promised.has(byte)) round.kept.add(byte);
    }
    return [];
  }

  answer(reply: Exclude<Reply, { kind: "Closed" }>, mayFail: readonly ModelRead[]): void {
    const read = this.reads.get(reply.read);
    assert(read && !read.views, "a read is answered twice");
    if (reply.kind === "Failed") {
      if (read.round?.open) assert(mayFail.includes(read), "a read fails though none of its bytes did");
      assert.equal(reply.error.code, read.round?.open ? "UNAVAILABLE" : "CLOSED");
      this.reads.delete(read.id);
      return;
    }
    assert(read.round?.open, "a read of a stale round is granted");
    const { parts } = reply;
    read.views = Array.from({ length: parts.length / 3 }, (_, i) =>
      this.view(parts[3 * i], parts[3 * i + 1], parts[3 * i + 2]),
    );
    for (const byte of read.bytes) {
      read.round.promised.delete(byte);
      read.round.kept.delete(byte);
    }
    this.checkLease(read);
  }

  checkLease({ round, bytes, views = [] }: ModelRead): void {
    const content = contentOf(round?.id ?? 0, 0, FILE_BYTES);
    assert(Buffer.concat(views).equals(Buffer.from(bytes.map((byte) => content[byte]))), "a lease has wrong bytes");
  }

  /** The most that the cache cannot free: slabs that are being fetched, or that a read needs. */
  pinnedBytes(): number {
    const needed = [...this.reads.values()].flatMap(({ round, bytes }) => bytes.map((at) => round?.broughtBy.get(at)));
    const fetches = new Set([...this.fetches.values(), ...needed]);
    return [...fetches].reduce((sum, fetch) => sum + (fetch?.bytes.length ?? 0), 0);
  }

  private slabOf({ slab }: FetchCommand): Uint8Array {
    return this.view(slab.arena, slab.offset, slab.length);
  }

  private view(arena: number, offset: number, length: number): Uint8Array {
    this.arenas[arena] ??= new Uint8Array(this.arenaBytes);
    return new Uint8Array(this.arenas[arena].buffer, offset, length);
  }
}

/** `bridgesHoles` if the cache may report more bytes than were announced. */
export function checkCounts({ counts }: ModelSession, metrics: Metrics, bridgesHoles: boolean): void {
  const count = (name: string) => metrics[`read-ahead-cache.${name}`];
  const coalesced = (name: string, exact: number) =>
    assert(bridgesHoles && exact > 0 ? count(name) >= exact : count(name) === exact, `${name} is wrong`);
  coalesced("late.reported-bytes", counts.announced);
  coalesced("late.stale-bytes", counts.stale);
  assert.equal(count("late.registered-bytes"), counts.registered);
  assert.equal(count("late.registered-bytes") + count("late.dropped-bytes"), count("late.reported-bytes"));
  assert(count("late.stale-bytes") <= count("late.dropped-bytes"), "stale bytes are not among the dropped");
  assert.equal(count("io.bytes"), counts.fetched);
  assert.equal(count("read.bytes"), counts.read);
  assert.equal(count("read.hit-bytes") + count("read.miss-bytes") + count("block.hit-bytes"), counts.read);
  assert(counts.refetched <= count("memory.evicted-bytes"), "a byte is fetched again while it is held");
}

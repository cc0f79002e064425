import { firstEndingAfter, spanOf } from "./ranges.ts";
import { type Slab, SlabPool } from "./slab-pool.ts";
import { type Entry, leaveWindow, type Session, unqueue } from "./state.ts";

/** Prefetch stops at this share of the budget, so that a read seldom has to evict. */
export const PREFETCH_SHARE = 0.5;
/** Short sessions may prefetch this much more, and the reads of the others leave them as much. */
export const SHORT_SHARE = 1 / 8;
/** A session that has been silent this long is waiting for its consumer. */
export const STALLED_MILLIS = 500;

/** The budget: which entries hold slabs, and which give them up. */
export class Memory {
  readonly pool: SlabPool;
  /** Ready entries that no read needs, least recently used first. */
  private readonly idle = new Set<Entry>();

  constructor(
    private readonly limitBytes: number,
    arenaBytes: number,
  ) {
    this.pool = new SlabPool(arenaBytes);
  }

  allocate(entry: Entry): Slab {
    const { session } = entry.round;
    entry.slab = this.pool.take(entry.length);
    entry.servedBytes = 0;
    session.heldBytes += entry.length;
    session.counters["memory.peak-bytes"] = Math.max(session.counters["memory.peak-bytes"], this.pool.heldBytes);
    return entry.slab;
  }

  free(entry: Entry): void {
    if (!entry.slab) return;
    this.pool.give(entry.slab);
    entry.slab = undefined;
    entry.round.session.heldBytes -= entry.length;
  }

  pin(entry: Entry): void {
    this.idle.delete(entry);
  }

  /** To be called when an entry may have lost its last use. A fetch in flight is left to finish. */
  review(entry: Entry): void {
    if (entry.reads.size > 0 || entry.state === "fetching" || entry.state === "removed") return;
    if (entry.state === "ready" && (entry.wanted.length > 0 || entry.isBlock)) {
      this.idle.add(entry);
    } else if (entry.wanted.length === 0) {
      const { entries } = entry.round;
      entries.splice(firstEndingAfter(entries, entry.offset), 1);
      this.discard(entry);
    }
  }

  /** Ends an entry. If it is being fetched, its slab stays taken until the fetch has settled. */
  discard(entry: Entry): void {
    const fetching = entry.state === "fetching";
    this.detach(entry);
    unqueue(entry);
    entry.state = "removed";
    if (!fetching) this.free(entry);
  }

  /** Evicts until `bytes` more fit the budget; false if they still do not. */
  makeRoomForRead(bytes: number, { isShort }: Session): boolean {
    const fits = (): boolean => this.pool.heldBytes + bytes <= this.limitBytes * (isShort ? 1 : 1 - SHORT_SHARE);
    for (const entry of this.idle) {
      if (fits()) break;
      this.evict(entry);
    }
    return fits();
  }

  /** Prefetch evicts only from a stalled session that stays the larger holder, so two sessions never take turns. */
  makeRoomForPrefetch(bytes: number, session: Session, now: number): boolean {
    const share = PREFETCH_SHARE + (session.isShort ? SHORT_SHARE : 0);
    const fits = (): boolean => this.pool.heldBytes + bytes <= this.limitBytes * share;
    for (const entry of this.idle) {
      if (fits()) break;
      const holder = entry.round.session;
      const holdsMore = holder.heldBytes - entry.length >= session.heldBytes + bytes;
      if (holdsMore && now - holder.activeAt >= STALLED_MILLIS) this.evict(entry);
    }
    return fits();
  }

  private evict(entry: Entry): void {
    entry.round.session.counters["memory.evicted-bytes"] += entry.length;
    this.detach(entry);
    this.free(entry);
    entry.state = "registered";
    if (entry.wanted.length === 0) {
      this.review(entry);
      return;
    }
    Object.assign(entry, spanOf(entry.wanted));
    entry.window?.queue.add(entry);
  }

  private detach(entry: Entry): void {
    if (entry.slab) entry.round.session.counters["io.unread-bytes"] += Math.max(0, entry.length - entry.servedBytes);
    this.idle.delete(entry);
    leaveWindow(entry);
  }
}

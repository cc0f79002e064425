import type { Sized } from "@paimon-scan/planner/cache/metadata-cache";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import { type Load, SharedLoads } from "@paimon-scan/storage/shared-loads";
import { LRUCache } from "lru-cache";

const MAX_BLOCK_BYTES = 8 * 2 ** 20;
/** A small cache gets small blocks, so that it still holds this many. */
const MIN_BLOCKS = 32;
const SMALL_SHARE = 1 / 4;
/** What an entry costs besides its key and its value. */
const ENTRY_BYTES = 128;
/** What a buffer, its view and its reader cost besides the bytes. */
const BUFFER_BYTES = 400;
/** A block costs about as much to load as this many reads of one row. */
const MISSES_PER_LOAD = 3;
/** All heat is halved after this many uses. */
const USES_PER_EPOCH = 2 ** 16;
/** To take a block's place, another must be twice as hot and this much more, or blocks as cold would take turns. */
const HEAT_MARGIN = 8;
/** More than a cache of the default size has blocks, unless they are small. */
const EVICTION_SAMPLE = 256;

/** The memory that a batch keeps alive. */
export function weightOf(batch: Batch): number {
  return buffersOf(batch).reduce((total, { byteLength }) => total + byteLength + BUFFER_BYTES, 0);
}

/** The place of one block of rows, whether it is held or not. Only the cache changes it. */
export class Slot<T> {
  block: Sized<T> | undefined;
  /** Its uses, of which recent ones count more. */
  heat = 0;
  epoch = 0;
  /** Since it was last loaded. */
  misses = 0;
  /** Lookups that missed it, and are now reading their own rows. */
  readers = 0;
  failedLoads = 0;
}

export interface LookupCacheStats {
  bytes: number;
  limitBytes: number;
  hits: number;
  misses: number;
}

/**
 * What a runtime keeps for lookups, in two tiers within one limit. Small entries, such as single answers, leave least
 * recently used first. A block is loaded only once its misses have cost as much as it does, and in a full cache only in
 * place of a colder one, so a sweep over cold keys flushes nothing.
 */
export class LookupCache {
  /** The size to aim at for a block. */
  readonly blockBytes: number;
  private readonly small: LRUCache<string, Sized<unknown>>;
  /** In the order in which eviction looks at them. */
  private readonly held = new Set<Slot<unknown>>();
  private readonly loads = new SharedLoads<Slot<unknown>, void>();
  private heldBytes = 0;
  private loadingBytes = 0;
  private uses = 0;
  private hits = 0;
  private misses = 0;

  constructor(readonly limitBytes: number) {
    this.blockBytes = Math.min(MAX_BLOCK_BYTES, limitBytes / MIN_BLOCKS);
    this.small = new LRUCache({
      maxSize: Math.max(1, Math.floor(limitBytes * SMALL_SHARE)),
      sizeCalculation: ({ bytes }, key) => Math.ceil(bytes) + key.length + ENTRY_BYTES,
    });
  }

  get<T>(key: string): T | undefined {
    return this.small.get(key)?.value as T | undefined;
  }

  /** Keeps a small entry. Set it again when it has grown. */
  set(key: string, value: unknown, bytes: number): void {
    this.small.set(key, { value, bytes });
    this.evict();
  }

  /** Counts a lookup for the slot, and gives its block if that is held. */
  use<T>(slot: Slot<T>): T | undefined {
    this.uses++;
    slot.heat = this.heatOf(slot) + 1;
    return slot.block?.value;
  }

  /**
   * Counts lookups that the slot could not answer. If its block is being loaded, or is now worth it, the result waits for
   * that. `load` gives nothing if it has no block to hold; after that or a failure, the next load takes more misses.
   */
  miss<T>(
    slot: Slot<T>,
    lookups: number,
    signal: AbortSignal,
    load: Load<Sized<T> | undefined>,
  ): Promise<void> | undefined {
    // Concurrent misses would each decode the same pages, so they are worth a load at once.
    slot.misses += lookups > 1 || (lookups === 1 && slot.readers > 0) ? Math.max(lookups, MISSES_PER_LOAD) : lookups;
    if (!this.loads.has(slot) && !this.isWorthLoading(slot)) return undefined;
    return this.loads.join(slot, signal, async (shared) => {
      let block: Sized<T> | undefined;
      this.loadingBytes += this.blockBytes;
      try {
        block = await load(shared);
      } finally {
        this.loadingBytes -= this.blockBytes;
        slot.misses = 0;
        if (block) this.hold(slot, block);
        else if (!shared.aborted) slot.failedLoads++;
      }
    });
  }

  isLoading(slot: Slot<unknown>): boolean {
    return this.loads.has(slot);
  }

  /** For `stats`: lookups that needed no read, and those that did. */
  count(hits: number, misses: number): void {
    this.hits += hits;
    this.misses += misses;
  }

  stats(): LookupCacheStats {
    const { bytes, limitBytes, hits, misses } = this;
    return { bytes, limitBytes, hits, misses };
  }

  clear(): void {
    this.small.clear();
    for (const slot of this.held) this.drop(slot);
  }

  private get bytes(): number {
    return this.heldBytes + this.small.calculatedSize;
  }

  private heatOf(slot: Slot<unknown>): number {
    const epoch = Math.floor(this.uses / USES_PER_EPOCH);
    if (slot.epoch < epoch) slot.heat /= 2 ** (epoch - slot.epoch);
    slot.epoch = epoch;
    return slot.heat;
  }

  private isWorthLoading(slot: Slot<unknown>): boolean {
    if (slot.misses < MISSES_PER_LOAD * 4 ** slot.failedLoads || this.blockBytes === 0) return false;
    if (slot.block || this.bytes + this.loadingBytes + this.blockBytes <= this.limitBytes) return true;
    const coldest = this.coldest();
    const hasTurn = coldest !== undefined && this.loadingBytes < this.limitBytes * SMALL_SHARE;
    return hasTurn && this.heatOf(slot) >= 2 * this.densityOf(coldest) * this.blockBytes + HEAT_MARGIN;
  }

  private hold<T>(slot: Slot<T>, block: Sized<T>): void {
    this.drop(slot);
    slot.block = block;
    slot.failedLoads = 0;
    this.heldBytes += block.bytes;
    // It joins afterwards, so as not to be the one that leaves.
    this.evict();
    this.held.add(slot);
    this.evict();
  }

  private drop(slot: Slot<unknown>): void {
    this.held.delete(slot);
    this.heldBytes -= slot.block?.bytes ?? 0;
    slot.block = undefined;
  }

  private evict(): void {
    while (this.bytes > this.limitBytes && this.held.size > 0) this.drop(this.coldest() as Slot<unknown>);
  }

  /** Of the next sample in turn. */
  private coldest(): Slot<unknown> | undefined {
    let coldest: Slot<unknown> | undefined;
    let left = Math.min(EVICTION_SAMPLE, this.held.size);
    for (const slot of this.held) {
      if (left-- === 0) break;
      if (!coldest || this.densityOf(slot) < this.densityOf(coldest)) coldest = slot;
      this.held.delete(slot);
      this.held.add(slot);
    }
    return coldest;
  }

  private densityOf(slot: Slot<unknown>): number {
    return this.heatOf(slot) / (slot.block as Sized<unknown>).bytes;
  }
}

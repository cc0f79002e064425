import { type ByteRange, endOf } from "@paimon-scan/storage/byte-source";
import { firstEndingAfter } from "./ranges.ts";

/** A stretch of one arena. Arenas are numbered from 0 and live as long as the actor. */
export interface Slab extends ByteRange {
  arena: number;
}

/**
 * Hands out slabs from a few large arenas, lowest address first, so that the pages in use are ones already touched.
 * It only does the sums: the memory itself belongs to whoever runs the cache.
 */
export class SlabPool {
  /** The free stretches of each arena: sorted, and never touching. */
  private readonly arenas: ByteRange[][] = [];
  slabs = 0;
  heldBytes = 0;

  /** No slab may be larger than `arenaBytes`. */
  constructor(private readonly arenaBytes: number) {}

  get pooledBytes(): number {
    return this.arenas.length * this.arenaBytes;
  }

  take(length: number): Slab {
    if (length > this.arenaBytes) throw new RangeError(`A slab of ${length} bytes does not fit an arena`);
    this.slabs++;
    this.heldBytes += length;
    for (let arena = 0; ; arena++) {
      this.arenas[arena] ??= [{ offset: 0, length: this.arenaBytes }];
      const free = this.arenas[arena];
      const index = free.findIndex((stretch) => stretch.length >= length);
      if (index < 0) continue;
      const { offset } = free[index];
      free[index].offset += length;
      free[index].length -= length;
      if (free[index].length === 0) free.splice(index, 1);
      return { arena, offset, length };
    }
  }

  give({ arena, offset, length }: Slab): void {
    this.slabs--;
    this.heldBytes -= length;
    const free = this.arenas[arena];
    const index = firstEndingAfter(free, offset);
    if (index < free.length && free[index].offset === offset + length) {
      free[index].offset = offset;
      free[index].length += length;
    } else {
      free.splice(index, 0, { offset, length });
    }
    if (index > 0 && endOf(free[index - 1]) === offset) free[index - 1].length += free.splice(index, 1)[0].length;
  }
}

import { LRUCache } from "lru-cache";

const CACHE_BYTES = 32 * 1024 * 1024;

export interface HeldPart {
  /** About how many bytes it keeps alive. */
  weight: number;
}

/** This thread's footers and file indexes. A key starts with a source's `cacheKey`, so its content never changes. */
export const heldParts: LRUCache<string, HeldPart> = new LRUCache({
  maxSize: CACHE_BYTES,
  sizeCalculation: ({ weight }) => weight,
});

import { endianness } from "node:os";
import { corrupt, hasCode } from "@paimon-scan/base/errors";
import { lowerBound } from "@paimon-scan/reader/predicate/meaning";
import type { Store } from "@paimon-scan/storage/store";

export const HASH_BYTES = 4;

/** A dynamic bucket's index file: the hash of each key that was ever written to it, big-endian and in no order. */
export interface HashFile {
  path: string;
  fallbackPath?: string;
  hashCount: number;
}

/** The hashes, ascending, in memory of their own. */
export async function readHashFile({ path, fallbackPath, hashCount }: HashFile, store: Store): Promise<Int32Array> {
  const stored = await store.read(path).catch((error) => {
    if (fallbackPath === undefined || !hasCode(error, "NOT_FOUND")) throw error;
    return store.read(fallbackPath);
  });
  if (stored.length !== hashCount * HASH_BYTES) throw corrupt(`The index does not hold ${hashCount} hashes.`, path);
  const hashes = new Int32Array(hashCount);
  const bytes = Buffer.from(hashes.buffer);
  bytes.set(stored);
  if (endianness() === "LE") bytes.swap32();
  return hashes.sort();
}

export function holdsHash(hashes: Int32Array, hash: number): boolean {
  return hashes[lowerBound(hashes, hash)] === hash;
}

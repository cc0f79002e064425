/**
 * The digest of a row in the shape of `upserts`, which java/bench/Digest.java computes too: FNV-1a's step over the low
 * 32 bits of `id` and of the timestamp's milliseconds, the bytes of `kind`, `quantity`, both halves of `amount`, and
 * the bytes of `note`.
 */
import type { Row } from "./product.ts";

export const NO_ROW = 0;
const PRIME = 16_777_619;
const double = new DataView(new ArrayBuffer(8));

export function digestOf(row: Row | null | undefined): number {
  if (!row) return NO_ROW;
  double.setFloat64(0, row.amount as number);
  let hash = mix(1, Number(row.id));
  hash = mix(hash, Date.parse(`${row.ts}Z`));
  hash = mixText(hash, row.kind as string);
  hash = mix(hash, row.quantity as number);
  hash = mix(mix(hash, double.getInt32(0)), double.getInt32(4));
  hash = mixText(hash, row.note as string);
  return hash === NO_ROW ? 1 : hash;
}

export function digestOfDelete(key: number): number {
  return mix(2, key);
}

function mix(hash: number, word: number): number {
  return Math.imul(hash ^ word, PRIME);
}

function mixText(start: number, text: string): number {
  let hash = start;
  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return hash;
}

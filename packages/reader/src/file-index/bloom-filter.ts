import { corrupt } from "@paimon-scan/base/errors";
import { getBit } from "../column/bitmap.ts";
import { xxHash64 } from "../kernels/calls.ts";
import type { Leaf } from "../predicate/predicate.ts";
import type { DataType } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";
import type { IndexCursor } from "./cursor.ts";
import { equalValues } from "./keys.ts";
import { RowBits } from "./row-bits.ts";

/** The smallest false-positive rate that a double can state needs fewer probes than this. */
const MAX_PROBES = 2048;

/** A bloom filter can only rule out the whole file. */
export function searchBloomFilter(cursor: IndexCursor, leaf: Leaf, rowCount: number): RowBits | undefined {
  const { type } = leaf.field;
  const values = equalValues(leaf);
  if (!values || type.kind === "boolean" || type.kind === "decimal") return undefined;
  const probes = cursor.int();
  const bits = cursor.bytes.subarray(cursor.position);
  if (probes < 1 || probes > MAX_PROBES || bits.length === 0) throw corrupt("A bloom filter index is malformed.");
  return values.some((value) => mayContain(bits, probes, hashOf(value, type))) ? undefined : new RowBits(rowCount);
}

function mayContain(bits: Uint8Array, probes: number, hash: bigint): boolean {
  const low = Number(BigInt.asIntN(32, hash));
  const high = Number(BigInt.asIntN(32, hash >> 32n));
  for (let probe = 1; probe <= probes; probe++) {
    const mixed = (low + Math.imul(probe, high)) | 0;
    if (!getBit(bits, (mixed < 0 ? ~mixed : mixed) % (bits.length * 8))) return false;
  }
  return true;
}

function hashOf(value: Scalar, { kind }: DataType): bigint {
  if (typeof value === "object") return xxHash64(value);
  if (kind !== "float32" && kind !== "float64") return wangHash(BigInt(value));
  // Java hashes every NaN as the same one.
  if (Number.isNaN(value)) return wangHash(kind === "float32" ? 0x7fc00000n : 0x7ff8000000000000n);
  if (kind === "float32") return wangHash(BigInt(new Int32Array(Float32Array.of(Number(value)).buffer)[0]));
  return wangHash(new BigInt64Array(Float64Array.of(Number(value)).buffer)[0]);
}

/** Thomas Wang's 64-bit mix, but with shifts that keep the sign. */
function wangHash(key: bigint): bigint {
  const wrap = (value: bigint): bigint => BigInt.asIntN(64, value);
  const fold = (value: bigint, shift: bigint): bigint => value ^ (value >> shift);
  const first = fold(wrap((key << 21n) - key - 1n), 24n);
  const second = fold(wrap(first * 265n), 14n);
  const third = fold(wrap(second * 21n), 28n);
  return wrap(third + (third << 31n));
}

import type { DataType } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { COUNT_BYTES } from "../binary-row/read.ts";
import { writeRow } from "../binary-row/write.ts";

/** Gives the bucket of a key among `total` buckets. */
export type BucketFunction = (key: readonly Scalar[], total: number) => number;

// Floats are left out: values that a filter takes as equal, such as NaNs, can differ in their bits.
const HIVE_KINDS: readonly string[] = [
  "boolean",
  "int8",
  "int16",
  "int32",
  "int64",
  "date",
  "time",
  "string",
  "binary",
];
const DEFAULT_KINDS: readonly string[] = [...HIVE_KINDS, "decimal", "timestamp"];

export type KeyHash = (key: readonly Scalar[]) => number;

/** Paimon's own hash of a key. Absent where it cannot be told. */
export function keyHash(types: readonly DataType[]): KeyHash | undefined {
  if (!types.every((type) => DEFAULT_KINDS.includes(type.kind))) return undefined;
  return (key) => murmur3(writeRow(types, key).subarray(COUNT_BYTES));
}

/** Absent where the bucket of a key cannot be told, and then every bucket is read. */
export function bucketFunction(name: string, types: readonly DataType[]): BucketFunction | undefined {
  const allAmong = (kinds: readonly string[]): boolean => types.every((type) => kinds.includes(type.kind));
  if (name === "default") {
    const hash = keyHash(types);
    return hash && ((key, total) => Math.abs(hash(key) % total));
  }
  if (name === "mod" && types.length === 1 && allAmong(["int32", "int64"])) {
    return ([value], total) => (Number(BigInt(value as number | bigint) % BigInt(total)) + total) % total;
  }
  if (name === "hive" && allAmong([...HIVE_KINDS, "decimal"])) {
    const hash = (key: readonly Scalar[]): number => polynomial(key.map((value, i) => hiveHash(value, types[i])));
    return (key, total) => (hash(key) & 0x7fffffff) % total;
  }
  return undefined;
}

/** MurmurHash3 (x86, 32 bits) with Paimon's seed, over whole words. */
function murmur3(bytes: Uint8Array): number {
  const rotate = (bits: number, by: number): number => (bits << by) | (bits >>> (32 - by));
  let hash = 42;
  for (let at = 0; at < bytes.length; at += 4) {
    const word = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
    hash ^= Math.imul(rotate(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);
    hash = (Math.imul(rotate(hash, 13), 5) + 0xe6546b64) | 0;
  }
  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

function polynomial(terms: Iterable<number>): number {
  let hash = 0;
  for (const term of terms) hash = (Math.imul(hash, 31) + term) | 0;
  return hash;
}

function hiveHash(value: Scalar, type: DataType): number {
  if (typeof value === "object") return polynomial(new Int8Array(value));
  if (typeof value !== "bigint") return Number(value);
  if (type.kind === "decimal") return decimalHash(value, type.scale);
  return Number(BigInt.asIntN(32, value ^ (value >> 32n)));
}

/** Java's hash code of a `BigDecimal`, once its fraction has lost its trailing zeros. */
function decimalHash(unscaled: bigint, scale: number): number {
  if (scale > 0 && unscaled % 10n === 0n) return decimalHash(unscaled / 10n, scale - 1);
  const words: number[] = [];
  for (let rest = unscaled < 0n ? -unscaled : unscaled; rest > 0n; rest >>= 32n) {
    words.unshift(Number(BigInt.asIntN(32, rest)));
  }
  return polynomial([unscaled < 0n ? -polynomial(words) : polynomial(words), scale]);
}

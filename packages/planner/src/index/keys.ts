import { corrupt } from "@paimon-scan/base/errors";
import { type DataType, timestampUnit } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { VarintCursor } from "./block.ts";

/** Ends a bound that lies above every key with the same beginning. */
export const ABOVE_ALL = Symbol("above all");

export type KeyPart = Scalar | null | typeof ABOVE_ALL;

/** A value, or a part for each of an index's several columns. A bound may have fewer parts. */
export type Key = Scalar | readonly KeyPart[];

export type KeyDecoder<K = Scalar> = (key: Buffer) => K;

/** Parts are compared in turn. Nulls come first, and a beginning comes before all that it begins. */
export function compareKeys(a: Key, b: Key): number {
  if (!Array.isArray(a) || !Array.isArray(b)) return compareScalars(a as Scalar, b as Scalar);
  for (let i = 0; i < a.length && i < b.length; i++) {
    const order = rankOf(a[i]) - rankOf(b[i]) || (rankOf(a[i]) === 0 ? compareScalars(a[i], b[i]) : 0);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

function rankOf(part: KeyPart): number {
  return part === null ? -1 : part === ABOVE_ALL ? 1 : 0;
}

const MAX_COMPACT_DECIMAL_PRECISION = 18;
const MAX_DECIMAL_BYTES = 16;

/** How an index stores keys of this type; undefined if it cannot. Stored keys do not sort as bytes, so all are decoded. */
export function keyDecoder(type: DataType): KeyDecoder | undefined {
  switch (type.kind) {
    case "string":
      return (key) => key;
    case "boolean":
      return fixedWidth(1, (key) => key[0] === 1);
    case "int8":
      return fixedWidth(1, (key) => key.readInt8());
    case "int16":
      return fixedWidth(2, (key) => key.readInt16LE());
    case "int32":
    case "date":
    case "time":
      return fixedWidth(4, (key) => key.readInt32LE());
    case "int64":
      return decodeInt64;
    case "float32":
      return fixedWidth(4, (key) => key.readFloatLE());
    case "float64":
      return fixedWidth(8, (key) => key.readDoubleLE());
    case "decimal":
      return hasCompactKeys(type) ? decodeInt64 : decodeTwosComplement;
    case "timestamp":
      return timestampDecoder(type.precision);
    default:
      return undefined;
  }
}

/** Whether a decimal's keys are 64-bit integers. */
export function hasCompactKeys({ precision }: { precision: number }): boolean {
  return precision <= MAX_COMPACT_DECIMAL_PRECISION;
}

function fixedWidth(width: number, decode: KeyDecoder): KeyDecoder {
  return (key) => {
    if (key.length !== width) throw corrupt(`An index key has ${key.length} bytes where its type needs ${width}.`);
    return decode(key);
  };
}

const decodeInt64 = fixedWidth(8, (key) => key.readBigInt64LE());

function decodeTwosComplement(key: Buffer): bigint {
  if (key.length === 0 || key.length > MAX_DECIMAL_BYTES)
    throw corrupt(`An index key has ${key.length} bytes for a decimal.`);
  return BigInt.asIntN(8 * key.length, BigInt(`0x${key.toString("hex")}`));
}

function timestampDecoder(precision: number): KeyDecoder {
  const unit = timestampUnit(precision);
  if (unit === "ms") return decodeInt64;
  const nanosPerUnit = unit === "us" ? 1000n : 1n;
  return (key) => {
    // This also finds a key that is too short for the milliseconds before them.
    const nanos = BigInt(new VarintCursor(key, 8).next());
    return key.readBigInt64LE() * (1_000_000n / nanosPerUnit) + nanos / nanosPerUnit;
  };
}

/** What the index manifest says of one index file's keys. */
export interface KeySummary {
  /** The first and the last key; undefined if the file may hold nothing but nulls. */
  bounds: [first: Buffer, last: Buffer] | undefined;
  hasNulls: boolean;
}

/** Undefined if there is none, or none that can be understood. */
export function parseKeySummary(meta: Uint8Array | undefined): KeySummary | undefined {
  if (meta === undefined) return undefined;
  const bytes = Buffer.from(meta.buffer, meta.byteOffset, meta.length);
  const endOfKeyAt = (at: number): number => at + 4 + (at + 4 <= bytes.length ? bytes.readUInt32LE(at) : 0);
  const firstEnd = endOfKeyAt(0);
  const lastEnd = endOfKeyAt(firstEnd);
  if (lastEnd >= bytes.length) return undefined;
  const [first, last] = [bytes.subarray(4, firstEnd), bytes.subarray(firstEnd + 4, lastEnd)];
  // Two empty keys stand for no keys as well as for the empty string; the file itself tells which.
  return { bounds: last.length === 0 ? undefined : [first, last], hasNulls: bytes[lastEnd] !== 0 };
}

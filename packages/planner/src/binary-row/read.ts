import { corrupt, hasCode, ifWellFormed, unsupported } from "@paimon-scan/base/errors";
import { type DataType, type Field, timestampUnit, UNITS_PER_SECOND } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { typeName } from "@paimon-scan/reader/types/type-name";

// A stored BinaryRow: a big-endian field count, then the little-endian row: a kind byte and null bits, padded to 8
// bytes, then an 8-byte slot for each field, then the values that do not fit a slot. Offsets count from the row.

export const COUNT_BYTES = 4;
export const MAX_COMPACT_DECIMAL = 18;
export const MAX_COMPACT_TIMESTAMP = 3;

const word = new DataView(new ArrayBuffer(8));

export function headerBytes(fieldCount: number): number {
  return Math.floor((fieldCount + 71) / 64) * 8;
}

function fieldCountOf(row: Uint8Array, start = 0, end = row.length): number {
  const length = end - start;
  if (length === 0) return 0;
  const count = ((row[start] << 24) | (row[start + 1] << 16) | (row[start + 2] << 8) | row[start + 3]) >>> 0;
  if (count > 0 && COUNT_BYTES + headerBytes(count) + 8 * count > length) {
    throw corrupt(`A binary row of ${length} bytes cannot hold ${count} fields.`);
  }
  return count;
}

/** Whether a binary row can hold the type as one scalar. */
export function isRowScalar({ kind }: DataType): boolean {
  return kind !== "list" && kind !== "map" && kind !== "struct" && kind !== "unsupported";
}

export function readRow(row: Uint8Array, fields: readonly Field[]): (Scalar | null)[] {
  const count = fieldCountOf(row);
  if (count !== fields.length) throw corrupt(`A binary row has ${count} fields where ${fields.length} are expected.`);
  return fields.map((field, position) => readRowField(row, position, field.type));
}

/** Absent if the row is not one of these fields. */
export function tryReadRow(row: Uint8Array, fields: readonly Field[]): (Scalar | null)[] | undefined {
  return ifWellFormed(() => readRow(row, fields));
}

/**
 * `type` must be the one the row was written with. Strings and binary are views of the row. It may lie within longer
 * bytes, from `start` up to `end`.
 */
export function readRowField(
  row: Uint8Array,
  position: number,
  type: DataType,
  start = 0,
  end = row.length,
): Scalar | null {
  const count = fieldCountOf(row, start, end);
  if (position >= count) throw corrupt(`A binary row of ${count} fields has no field ${position}.`);
  if ((row[start + COUNT_BYTES + 1 + (position >>> 3)] >>> (position & 7)) & 1) return null;
  const slot = start + COUNT_BYTES + headerBytes(count) + 8 * position;
  switch (type.kind) {
    case "boolean":
      return row[slot] !== 0;
    case "int8":
      return (row[slot] << 24) >> 24;
    case "int16":
      return (int32At(row, slot) << 16) >> 16;
    case "int32":
    case "date":
    case "time":
      return int32At(row, slot);
    case "int64":
      return wordAt(row, slot).getBigInt64(0, true);
    case "float32":
      return wordAt(row, slot).getFloat32(0, true);
    case "float64":
      return wordAt(row, slot).getFloat64(0, true);
    case "string":
    case "binary":
      if (row[slot + 7] >= 0x80) return row.subarray(slot, slot + (row[slot + 7] & 7));
      return pointedAt(row.subarray(start, end), slot - start, int32At(row, slot));
    case "decimal":
      if (type.precision <= MAX_COMPACT_DECIMAL) return wordAt(row, slot).getBigInt64(0, true);
      return wideDecimal(pointedAt(row.subarray(start, end), slot - start, int32At(row, slot)));
    case "timestamp":
      if (type.precision <= MAX_COMPACT_TIMESTAMP) return wordAt(row, slot).getBigInt64(0, true);
      return wideTimestamp(row.subarray(start, end), slot - start, type.precision);
    default:
      throw unsupported(`A key or partition of type ${typeName(type)} is not supported.`);
  }
}

/** Also takes what pypaimon 1 writes: a wide decimal, or any timestamp's milliseconds, in the slot itself. */
export function readPythonRow(row: Uint8Array, fields: readonly Field[]): (Scalar | null)[] {
  return fields.map(({ type }, position) => {
    try {
      return readRowField(row, position, type);
    } catch (error) {
      if (!hasCode(error, "CORRUPT") || (type.kind !== "timestamp" && type.kind !== "decimal")) throw error;
      const slot = readRowField(row, position, { kind: "int64", nullable: true }) as bigint;
      return type.kind === "decimal" ? slot : (slot * UNITS_PER_SECOND[timestampUnit(type.precision)]) / 1000n;
    }
  });
}

export function int32At(bytes: Uint8Array, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
}

function wordAt(bytes: Uint8Array, at: number): DataView {
  word.setInt32(0, int32At(bytes, at), true);
  word.setInt32(4, int32At(bytes, at + 4), true);
  return word;
}

function pointedAt(row: Uint8Array, slot: number, length: number): Uint8Array {
  const start = COUNT_BYTES + int32At(row, slot + 4);
  if (length < 0 || start < slot + 8 || start + length > row.length) {
    throw corrupt("A value lies outside its binary row.");
  }
  return row.subarray(start, start + length);
}

function wideDecimal(bigEndian: Uint8Array): bigint {
  if (bigEndian.length === 0 || bigEndian.length > 16)
    throw corrupt("A decimal in a binary row is not of 1 to 16 bytes.");
  let bits = 0n;
  for (const byte of bigEndian) bits = (bits << 8n) | BigInt(byte);
  return BigInt.asIntN(8 * bigEndian.length, bits);
}

function wideTimestamp(row: Uint8Array, slot: number, precision: number): bigint {
  const millis = wordAt(pointedAt(row, slot, 8), 0).getBigInt64(0, true);
  const nanos = BigInt(int32At(row, slot));
  if (nanos < 0n || nanos >= 1_000_000n) throw corrupt("A timestamp in a binary row has too many nanoseconds.");
  return precision <= 6 ? millis * 1000n + nanos / 1000n : millis * 1_000_000n + nanos;
}

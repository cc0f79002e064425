// A table's columns as DuckDB's vectors, copied a stretch at a time.
import { isUtf8 } from "node:buffer";
import { bytesOf } from "@paimon-scan/base/bytes";
import { unsupported } from "@paimon-scan/base/errors";
import { copyBits, isValid } from "@paimon-scan/reader/column/bitmap";
import {
  type BytesColumn,
  type Column,
  type FixedColumn,
  type ListColumn,
  type StructColumn,
  viewAs,
} from "@paimon-scan/reader/column/column";
import { widenHalfFloat } from "@paimon-scan/reader/column/values";
import { type DataType, mapEntryType, timestampUnit } from "@paimon-scan/reader/types/data-type";
import { typeName } from "@paimon-scan/reader/types/type-name";
import { type Bindings, duck, folded } from "./duckdb.ts";

type TypeName = keyof typeof Bindings.Type;

/** The types whose values have the same bytes on both sides. */
export const SAME_TYPES = {
  boolean: "BOOLEAN",
  int8: "TINYINT",
  int16: "SMALLINT",
  int32: "INTEGER",
  int64: "BIGINT",
  uint8: "UTINYINT",
  uint16: "USMALLINT",
  uint32: "UINTEGER",
  uint64: "UBIGINT",
  float32: "FLOAT",
  float64: "DOUBLE",
  date: "DATE",
} as const satisfies Partial<Record<DataType["kind"], TypeName>>;

/** A string is its length, and then its bytes if they fit, or else the first four and a pointer to them all. */
export const STRING_BYTES = 16;
export const MAX_INLINE_BYTES = 12;

const MAX_DECIMAL_DIGITS = 38;
const MAX_MILLIS = (2n ** 63n - 2n) / 1000n;

/** Why DuckDB cannot be given values of this type, if it cannot. */
export function obstacleIn(type: DataType): string | undefined {
  switch (type.kind) {
    case "unsupported":
      return type.name;
    case "decimal": {
      const fits = type.precision <= MAX_DECIMAL_DIGITS && type.scale >= 0 && type.scale <= type.precision;
      return fits ? undefined : typeName(type);
    }
    case "list":
      return obstacleIn(type.element);
    case "map":
      return obstacleIn(mapEntryType(type));
    case "struct": {
      const names = new Set(type.fields.map(({ name }) => folded(name)));
      if (names.size === 0) return "a ROW with no fields";
      if (names.size < type.fields.length) return "a ROW with fields whose names differ only in case";
      return type.fields.map((field) => obstacleIn(field.type)).find(Boolean);
    }
    default:
      return undefined;
  }
}

export function logicalTypeOf(type: DataType): Bindings.LogicalType {
  const named = (name: TypeName): Bindings.LogicalType => duck.create_logical_type(duck.Type[name]);
  switch (type.kind) {
    case "null":
      return named("BOOLEAN");
    case "float16":
      return named("FLOAT");
    case "string":
    case "unsupported":
      return named("VARCHAR");
    case "binary":
      return named("BLOB");
    case "decimal":
      return duck.create_decimal_type(type.precision, type.scale);
    case "time":
      return named(type.unit === "ns" ? "TIME_NS" : "TIME");
    case "timestamp":
      // Never TIMESTAMP_MS, to which DuckDB would round the finer side of a comparison.
      return named(`TIMESTAMP${type.zoned ? "_TZ" : ""}${timestampUnit(type.precision) === "ns" ? "_NS" : ""}`);
    case "list":
      return duck.create_list_type(logicalTypeOf(type.element));
    case "map":
      return duck.create_map_type(logicalTypeOf(type.key), logicalTypeOf(type.value));
    case "struct":
      if (type.variant) {
        const json = named("VARCHAR");
        duck.logical_type_set_alias(json, "JSON");
        return json;
      }
      return duck.create_struct_type(
        type.fields.map((field) => logicalTypeOf(field.type)),
        type.fields.map((field) => field.name),
      );
    default:
      return named(SAME_TYPES[type.kind]);
  }
}

/** Some rows of one column. */
export interface Stretch {
  start: number;
  count: number;
  /** From the stretch's first row on. DuckDB wants the fields of a null struct to be null too. */
  validity: Uint8Array | null;
  /** The table's column, for messages. */
  name: string;
}

/** A VARIANT comes as JSON. */
export function fillVector(vector: Bindings.Vector, type: DataType, column: Column, within: Stretch): void {
  if (within.count === 0) return;
  const stretch = { ...within, validity: validityOf(type, column, within) };
  if (column.layout === "fixed") copyInto(vector, fixedValues(type, column, stretch));
  else if (column.layout === "bytes") fillStrings(vector, type, column, stretch);
  else if (column.layout === "list") fillLists(vector, type, column, stretch);
  else fillStructs(vector, type, column, stretch);
  if (!stretch.validity) return;
  duck.vector_ensure_validity_writable(vector);
  duck.copy_data_to_vector_validity(vector, 0, stretch.validity.buffer as ArrayBuffer, 0, stretch.validity.length);
}

function validityOf(type: DataType, column: Column, { start, count, validity: above }: Stretch): Uint8Array | null {
  if (!column.validity && type.kind !== "null") return above;
  const bits = new Uint8Array(8 * Math.ceil(count / 64));
  if (column.validity && type.kind !== "null") copyBits(column.validity, start, count, bits, 0);
  if (above) for (let i = 0; i < bits.length; i++) bits[i] &= above[i];
  return bits;
}

function copyInto(vector: Bindings.Vector, { buffer, byteOffset, byteLength }: ArrayBufferView): void {
  duck.copy_data_to_vector(vector, 0, buffer as ArrayBuffer, byteOffset, byteLength);
}

function fixedValues(type: DataType, { values, width }: FixedColumn, stretch: Stretch): ArrayBufferView {
  const { start, count } = stretch;
  const bytes = bytesOf(values).subarray(start * width, (start + count) * width);
  if (type.kind === "float16") return Float32Array.from(viewAs(Uint16Array, bytes), widenHalfFloat);
  if (type.kind === "decimal") return narrowed(bytes, decimalBytes(type.precision), stretch);
  if (type.kind === "time" && type.unit === "ms") {
    return BigInt64Array.from(viewAs(Int32Array, bytes), (millis) => BigInt(millis * 1000));
  }
  const isMillis = type.kind === "timestamp" && timestampUnit(type.precision) === "ms";
  return isMillis ? microsOf(viewAs(BigInt64Array, bytes), stretch) : bytes;
}

function microsOf(millis: BigInt64Array, { validity, name }: Stretch): BigInt64Array {
  const micros = new BigInt64Array(millis.length);
  for (let i = 0; i < millis.length; i++) {
    const value = millis[i];
    if ((value > MAX_MILLIS || value < -MAX_MILLIS) && isValid(validity, i)) {
      throw refused(name, "a timestamp beyond DuckDB's range");
    }
    micros[i] = BigInt.asIntN(64, value * 1000n);
  }
  return micros;
}

export function decimalBytes(precision: number): number {
  if (precision <= 9) return precision <= 4 ? 2 : 4;
  return precision <= 18 ? 8 : 16;
}

function narrowed(bytes: Uint8Array, width: number, { count, validity, name }: Stretch): ArrayBufferView {
  if (width === 16) return bytes;
  const source = viewAs(Int32Array, bytes);
  const words = width === 8 ? 2 : 1;
  const target = width === 2 ? new Int16Array(count) : new Int32Array(count * words);
  for (let i = 0; i < count; i++) {
    const at = 4 * i;
    const top = source[at + words - 1];
    const last = words * i + words - 1;
    target[words * i] = source[at];
    target[last] = top;
    const sign = top >> 31;
    const fits =
      target[last] === top && source[at + words] === sign && source[at + 2] === sign && source[at + 3] === sign;
    if (!fits && isValid(validity, i)) throw refused(name, "a decimal with more digits than its type allows");
  }
  return target;
}

/** DuckDB is given all the bytes as one string, and each long value then points into its copy. */
function fillStrings(vector: Bindings.Vector, type: DataType, column: BytesColumn, stretch: Stretch): void {
  const { start, count, validity } = stretch;
  const offsets = column.offsets.subarray(start, start + count + 1);
  const base = offsets[0];
  const stored = column.data.subarray(base, offsets[count]);
  const data = type.kind === "string" ? checkedText(stored, offsets, stretch) : stored;
  const words = new Uint32Array((count * STRING_BYTES) / 4);
  const bytes = bytesOf(words);
  let copy: Uint32Array | undefined;
  for (let i = 0; i < count; i++) {
    if (!isValid(validity, i)) continue;
    const from = offsets[i] - base;
    const length = offsets[i + 1] - offsets[i];
    words[4 * i] = length;
    const inlined = length <= MAX_INLINE_BYTES ? length : 4;
    for (let at = 0; at < inlined; at++) bytes[STRING_BYTES * i + 4 + at] = data[from + at];
    if (length <= MAX_INLINE_BYTES) continue;
    copy ??= pointerToCopy(vector, data);
    const low = copy[0] + from;
    words[4 * i + 2] = low;
    words[4 * i + 3] = copy[1] + (low > 0xffffffff ? 1 : 0);
  }
  copyInto(vector, words);
}

/** The low and the high word of the address. The vector owns the copy. */
function pointerToCopy(vector: Bindings.Vector, data: Uint8Array): Uint32Array {
  duck.vector_assign_string_element_len(vector, 0, data);
  return new Uint32Array(Uint8Array.from(duck.vector_get_data(vector, STRING_BYTES)).buffer, 8, 2);
}

/** DuckDB relies on text being UTF-8. A null's slot may hold anything, and is then cleared. */
function checkedText(data: Uint8Array, offsets: Int32Array, { count, validity, name }: Stretch): Uint8Array {
  const base = offsets[0];
  let isSound = isUtf8(data);
  // No value may start within a character.
  for (let i = 1; isSound && i < count; i++)
    isSound = offsets[i] === offsets[count] || data[offsets[i] - base] >> 6 !== 2;
  if (isSound) return data;
  const cleared = new Uint8Array(data.length);
  for (let i = 0; i < count; i++) {
    if (!isValid(validity, i)) continue;
    const value = data.subarray(offsets[i] - base, offsets[i + 1] - base);
    if (!isUtf8(value)) throw refused(name, "text that is not valid UTF-8");
    cleared.set(value, offsets[i] - base);
  }
  return cleared;
}

function fillLists(vector: Bindings.Vector, type: DataType, { offsets, child }: ListColumn, stretch: Stretch): void {
  const { start, count, name } = stretch;
  const base = offsets[start];
  const size = offsets[start + count] - base;
  // An entry is an offset and a length, of 64 bits each.
  const entries = new Uint32Array(4 * count);
  for (let i = 0; i < count; i++) {
    entries[4 * i] = offsets[start + i] - base;
    entries[4 * i + 2] = offsets[start + i + 1] - offsets[start + i];
  }
  copyInto(vector, entries);
  duck.list_vector_reserve(vector, size);
  duck.list_vector_set_size(vector, size);
  const element = type.kind === "map" ? mapEntryType(type) : (type as DataType & { kind: "list" }).element;
  fillVector(duck.list_vector_get_child(vector), element, child, { start: base, count: size, validity: null, name });
}

function fillStructs(vector: Bindings.Vector, type: DataType, { children }: StructColumn, stretch: Stretch): void {
  for (const [i, field] of (type as DataType & { kind: "struct" }).fields.entries()) {
    fillVector(duck.struct_vector_get_child(vector, i), field.type, children[i], stretch);
  }
}

export function refused(column: string, what: string): Error {
  return unsupported(`The column ${JSON.stringify(column)} holds ${what}, which SQL cannot read.`);
}

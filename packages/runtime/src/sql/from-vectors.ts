// DuckDB's vectors as the columns of a result.

import { bytesOf } from "@paimon-scan/base/bytes";
import { unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { allocateBitmap, getBit, setBit } from "@paimon-scan/reader/column/bitmap";
import {
  type Column,
  type FixedValues,
  fixedWidth,
  valuesConstructor,
  viewAs,
} from "@paimon-scan/reader/column/column";
import { indexRange } from "@paimon-scan/reader/column/take";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import { type Bindings, duck, duckDbWrappers, folded } from "./duckdb.ts";
import { decimalBytes, MAX_INLINE_BYTES, SAME_TYPES, STRING_BYTES } from "./to-vectors.ts";

/** Positions in a vector, with -1 for a null. Other positions may hold anything, even a pointer to nowhere. */
type Rows = Int32Array;

export interface VectorReader {
  type: DataType;
  /** `size` is the length of the vector. */
  read(vector: Bindings.Vector, size: number, rows: Rows): Column;
}

/** Like `read`, but it is given the vector's own nulls as -1 too. */
type ReadValues = (vector: Bindings.Vector, size: number, rows: Rows, validity: Uint8Array | null) => Column;

/** We have no type for these, and they lose nothing as text. */
const SPELLED = ["UUID", "ENUM", "INTERVAL", "TIME_TZ", "BIT", "BIGNUM", "UHUGEINT"];
const INFINITE_DAYS = 2 ** 31 - 1;
const INFINITE_TICKS = 2n ** 63n - 1n;
/** Less than a page, so all that lies between two strings can be read. */
const MAX_GAP_BYTES = 256;
const HUGE_LIMIT = 10n ** 38n;

/** A row is an object, so a repeated name gets a number: `id`, `id_1`. */
export function fieldsOf(names: readonly string[], readers: readonly VectorReader[]): Field[] {
  const given = new Set(names.map(folded));
  const taken = new Set<string>();
  return names.map((wanted, id) => {
    let name = wanted;
    for (let n = 1; taken.has(name) || (n > 1 && given.has(folded(name))); n++) name = `${wanted}_${n}`;
    taken.add(name);
    return { id, name, type: readers[id].type };
  });
}

/** `column` is the result's, for messages. */
export function readerOf(logical: Bindings.LogicalType, column: string): VectorReader {
  const name = duck.Type[duck.get_type_id(logical)];
  const nullable = true;
  const timestamp = (precision: number): DataType => ({
    kind: "timestamp",
    precision,
    zoned: name.includes("_TZ"),
    nullable,
  });
  switch (name) {
    case "SQLNULL":
      return reader({ kind: "null", nullable }, (_, __, rows) => {
        return columnFromValues({ kind: "null", nullable }, new Array(rows.length).fill(null));
      });
    case "VARCHAR":
    case "BLOB":
      return reader({ kind: name === "BLOB" ? "binary" : "string", nullable }, readStrings);
    case "DATE":
      return fixed({ kind: "date", nullable }, 4, (bytes) => finite(viewAs(Int32Array, bytes), INFINITE_DAYS, column));
    case "TIME":
      return fixed({ kind: "time", precision: 6, unit: "us", nullable }, 8);
    case "TIME_NS":
      return fixed({ kind: "time", precision: 9, unit: "ns", nullable }, 8);
    case "TIMESTAMP_NS":
    case "TIMESTAMP_TZ_NS":
      // DuckDB's infinity is the last nanosecond here, which tables do hold.
      return fixed(timestamp(9), 8);
    case "TIMESTAMP":
    case "TIMESTAMP_TZ":
    case "TIMESTAMP_MS":
    case "TIMESTAMP_S":
      return fixed(timestamp(name.endsWith("S") ? 3 : 6), 8, (bytes) => {
        const ticks = finite(viewAs(BigInt64Array, bytes), INFINITE_TICKS, column);
        return name === "TIMESTAMP_S" ? ticks.map((seconds) => seconds * 1000n) : ticks;
      });
    case "HUGEINT":
      return fixed({ kind: "decimal", precision: 38, scale: 0, nullable }, 16, (bytes) =>
        within38Digits(bytes, column),
      );
    case "DECIMAL": {
      const precision = duck.decimal_width(logical);
      const width = decimalBytes(precision);
      const type = { kind: "decimal", precision, scale: duck.decimal_scale(logical), nullable } as const;
      return fixed(type, width, (bytes) => widened(bytes, width));
    }
    case "LIST":
    case "ARRAY":
    case "MAP":
      return listReader(logical, name, column);
    case "STRUCT": {
      const positions = [...indexRange(0, duck.struct_type_child_count(logical))];
      return structReader(
        positions.map((i) => duck.struct_type_child_name(logical, i) || `v${i + 1}`),
        positions.map((i) => readerOf(duck.struct_type_child_type(logical, i), column)),
      );
    }
  }
  const same = Object.entries(SAME_TYPES).find(([, other]) => other === name);
  const type = same && ({ kind: same[0], nullable } as DataType);
  if (type) return fixed(type, fixedWidth(type));
  if (SPELLED.includes(name)) return reader({ kind: "string", nullable }, readSpelled);
  throw cannotHold(column, `values of type ${name}`);
}

function cannotHold(column: string, what: string): Error {
  return unsupported(`The result's column ${JSON.stringify(column)} holds ${what}. Cast it to VARCHAR.`);
}

function reader(type: DataType, readValues: ReadValues): VectorReader {
  const read = (vector: Bindings.Vector, size: number, asked: Rows): Column => {
    const own = size > 0 ? duck.vector_get_validity(vector, 8 * Math.ceil(size / 64)) : null;
    const rows = own?.some((bits) => bits !== 0xff) ? withNulls(asked, own) : asked;
    const validity = rows.includes(-1) ? allocateBitmap(rows.length) : null;
    if (validity) for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) setBit(validity, i);
    return readValues(vector, size, rows, validity);
  };
  return { type, read };
}

function withNulls(asked: Rows, validity: Uint8Array): Rows {
  const rows = asked.slice();
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0 && !getBit(validity, rows[i])) rows[i] = -1;
  return rows;
}

/** A copy of the rows' slots, with zeros for nulls. */
function slotsOf(vector: Bindings.Vector, size: number, rows: Rows, width: number): Uint8Array {
  const slots = new Uint8Array(rows.length * width);
  if (size === 0) return slots;
  const data = duck.vector_get_data(vector, size * width);
  for (let start = 0, end = 1; start < rows.length; start = end++) {
    const first = rows[start];
    if (first < 0) continue;
    while (end < rows.length && rows[end] === rows[end - 1] + 1) end++;
    copyBytes(data, first * width, (end - start) * width, slots, start * width);
  }
  return slots;
}

/** A view costs more than a loop over a few bytes. */
function copyBytes(source: Uint8Array, from: number, length: number, target: Uint8Array, at: number): void {
  if (length > 64) target.set(source.subarray(from, from + length), at);
  else for (let i = 0; i < length; i++) target[at + i] = source[from + i];
}

function fixed(type: DataType, storedWidth: number, convert?: (bytes: Uint8Array) => ArrayBufferView): VectorReader {
  return reader(type, (vector, size, rows, validity) => {
    const slots = slotsOf(vector, size, rows, storedWidth);
    const values: FixedValues = viewAs(valuesConstructor(type), convert?.(slots) ?? slots);
    return { layout: "fixed", length: rows.length, validity, width: fixedWidth(type), values };
  });
}

function finite<T extends Int32Array | BigInt64Array>(values: T, infinity: T[number], column: string): T {
  if (!values.includes(infinity as never) && !values.includes(-infinity as never)) return values;
  throw cannotHold(column, "an infinite date or timestamp");
}

function within38Digits(bytes: Uint8Array, column: string): Uint8Array {
  const words = viewAs(BigInt64Array, bytes);
  for (let at = 0; at < words.length; at += 2) {
    if (words[at + 1] === 0n || words[at + 1] === -1n) continue;
    const value = (words[at + 1] << 64n) | BigInt.asUintN(64, words[at]);
    if (value >= HUGE_LIMIT || value <= -HUGE_LIMIT) throw cannotHold(column, "an integer of more than 38 digits");
  }
  return bytes;
}

function widened(bytes: Uint8Array, width: number): ArrayBufferView {
  if (width === 16) return bytes;
  const source = width === 2 ? viewAs(Int16Array, bytes) : viewAs(Int32Array, bytes);
  const words = width === 8 ? 2 : 1;
  const target = new Int32Array((4 * source.length) / words);
  for (let from = 0, at = 0; from < source.length; from += words, at += 4) {
    const top = source[from + words - 1];
    target[at] = source[from];
    target[at + 1] = words === 2 ? top : top >> 31;
    target[at + 2] = target[at + 3] = top >> 31;
  }
  return target;
}

/** Long strings that lie close together in DuckDB's memory are fetched with one call. */
function readStrings(vector: Bindings.Vector, size: number, rows: Rows, validity: Uint8Array | null): Column {
  const { length } = rows;
  const slots = slotsOf(vector, size, rows, STRING_BYTES);
  const words = viewAs(Uint32Array, slots);
  const offsets = new Int32Array(length + 1);
  let total = 0;
  for (let i = 0; i < length; i++) offsets[i + 1] = total += words[4 * i];
  checkLimit("columnBytes", total, "The size of one column in a batch");
  const data = new Uint8Array(total);
  for (let start = 0, end = 1; start < length; start = end++) {
    const slot = STRING_BYTES * start;
    if (words[4 * start] <= MAX_INLINE_BYTES) {
      copyBytes(slots, slot + 4, words[4 * start], data, offsets[start]);
      continue;
    }
    const base = words[4 * start + 2];
    let span = words[4 * start];
    for (; end < length && words[4 * end] > MAX_INLINE_BYTES && words[4 * end + 3] === words[4 * start + 3]; end++) {
      const gap = words[4 * end + 2] - base - span;
      if (gap < 0 || gap > MAX_GAP_BYTES) break;
      span += gap + words[4 * end];
    }
    const bytes = duck.get_data_from_pointer(slots.buffer as ArrayBuffer, slot + 8, span);
    if (span === offsets[end] - offsets[start]) data.set(bytes, offsets[start]);
    else for (let i = start; i < end; i++) copyBytes(bytes, words[4 * i + 2] - base, words[4 * i], data, offsets[i]);
  }
  return { layout: "bytes", length, validity, offsets, data };
}

function readSpelled(vector: Bindings.Vector, size: number, rows: Rows): Column {
  const values = size > 0 ? duckDbWrappers().DuckDBVector.create(vector, size) : undefined;
  const texts = Array.from(rows, (row) => (row < 0 ? null : bytesOf(Buffer.from(String(values?.getItem(row))))));
  return columnFromValues({ kind: "string", nullable: true }, texts);
}

function structReader(names: readonly string[], readers: readonly VectorReader[]): VectorReader {
  return reader(
    { kind: "struct", fields: fieldsOf(names, readers), nullable: true },
    (vector, size, rows, validity) => {
      const children = readers.map(({ read }, i) => read(duck.struct_vector_get_child(vector, i), size, rows));
      return { layout: "struct", length: rows.length, validity, children };
    },
  );
}

function listReader(logical: Bindings.LogicalType, name: "LIST" | "ARRAY" | "MAP", column: string): VectorReader {
  const arraySize = name === "ARRAY" ? duck.array_type_array_size(logical) : undefined;
  const { type, element } = elementsOf(logical, name, column);
  return reader(type, (vector, size, rows, validity) => {
    const { length } = rows;
    // An entry is an offset and a length, of 64 bits each.
    const entries = arraySize ? undefined : viewAs(Uint32Array, slotsOf(vector, size, rows, 16));
    const offsets = new Int32Array(length + 1);
    for (let i = 0; i < length; i++)
      offsets[i + 1] = offsets[i] + (rows[i] < 0 ? 0 : (arraySize ?? entries?.[4 * i + 2] ?? 0));
    const items = new Int32Array(offsets[length]);
    for (let i = 0; i < length; i++) {
      const shift = (entries ? entries[4 * i] : rows[i] * (arraySize ?? 0)) - offsets[i];
      for (let at = offsets[i]; at < offsets[i + 1]; at++) items[at] = at + shift;
    }
    const child = arraySize
      ? element.read(duck.array_vector_get_child(vector), size * arraySize, items)
      : element.read(duck.list_vector_get_child(vector), duck.list_vector_get_size(vector), items);
    return { layout: "list", length, validity, offsets, child };
  });
}

function elementsOf(
  logical: Bindings.LogicalType,
  name: "LIST" | "ARRAY" | "MAP",
  column: string,
): { type: DataType; element: VectorReader } {
  if (name === "MAP") {
    const parts = [duck.map_type_key_type(logical), duck.map_type_value_type(logical)];
    const [key, value] = parts.map((part) => readerOf(part, column));
    const element = structReader(["key", "value"], [key, value]);
    return { type: { kind: "map", key: key.type, value: value.type, nullable: true }, element };
  }
  const child = name === "LIST" ? duck.list_type_child_type(logical) : duck.array_type_child_type(logical);
  const element = readerOf(child, column);
  return { type: { kind: "list", element: element.type, nullable: true }, element };
}

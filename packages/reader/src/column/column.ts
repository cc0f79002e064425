import { unsupported } from "@paimon-scan/base/errors";
import type { DataType } from "../types/data-type.ts";

/**
 * Columns are plain data in Arrow's layouts, so they cross threads and become Arrow vectors without a copy. They carry no
 * type and no offset, are never changed once built, and never lie in shared or WebAssembly memory. Arrays have exactly
 * the stated lengths, but their buffers may be longer. The contents of a null row's slot are unspecified.
 */
export type Column = FixedColumn | BytesColumn | ListColumn | StructColumn;

interface ColumnBase {
  length: number;
  /** One bit a row, low bit first, set where the row has a value. `null` if all rows do. */
  validity: Uint8Array | null;
}

export type FixedValues =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array
  | BigInt64Array
  | BigUint64Array;

/** Unlike Arrow's, a boolean takes a byte (0 or 1). A decimal takes two elements, low word first. */
export interface FixedColumn extends ColumnBase {
  layout: "fixed";
  /** Bytes a row. */
  width: number;
  values: FixedValues;
}

export interface BytesColumn extends ColumnBase {
  layout: "bytes";
  /** `length + 1` ascending offsets, from 0. */
  offsets: Int32Array;
  data: Uint8Array;
}

/** A list, or a map as a list of key and value structs. */
export interface ListColumn extends ColumnBase {
  layout: "list";
  /** `length + 1` ascending offsets, from 0. */
  offsets: Int32Array;
  child: Column;
}

export interface StructColumn extends ColumnBase {
  layout: "struct";
  children: Column[];
}

/** A flat column whose values are not yet looked up, so that a filter can test each distinct value once. */
export interface DictionaryColumn {
  layout: "dictionary";
  length: number;
  /** Positions in `dictionary`; -1 is null. */
  codes: Int32Array;
  /** The same object for as long as the dictionary is the same. */
  dictionary: Column;
}

/** Rows, column by column. There may be rows without columns, as in a count. */
export interface Batch {
  rowCount: number;
  columns: Column[];
  /** The values of some boolean columns again, as Arrow's bits. */
  packed?: Map<FixedValues, Uint8Array>;
}

export interface FixedValuesConstructor<T = FixedValues> {
  new (buffer: ArrayBuffer, byteOffset?: number, length?: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

const VALUE_ARRAYS: Partial<Record<DataType["kind"], FixedValuesConstructor>> = {
  null: Uint8Array,
  boolean: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  date: Int32Array,
  decimal: BigInt64Array,
  timestamp: BigInt64Array,
};

export function valuesConstructor(type: DataType): FixedValuesConstructor {
  if (type.kind === "time") return type.unit === "ms" ? Int32Array : BigInt64Array;
  const array = VALUE_ARRAYS[type.kind];
  if (array) return array;
  throw unsupported(`Values of type ${type.kind === "unsupported" ? type.name : type.kind} cannot be read here.`);
}

export function hasFixedWidth({ kind }: DataType): boolean {
  return kind === "time" || kind in VALUE_ARRAYS;
}

export function fixedWidth(type: DataType): number {
  return type.kind === "decimal" ? 16 : valuesConstructor(type).BYTES_PER_ELEMENT;
}

/** A column of zeros with no nulls, for the caller to fill. */
export function allocateFixed(type: DataType, length: number): FixedColumn {
  const width = fixedWidth(type);
  const values = new (valuesConstructor(type))(new ArrayBuffer(length * width));
  return { layout: "fixed", length, validity: null, width, values };
}

/** A column like `model`, over other bytes. */
export function fixedLike(model: FixedColumn, bytes: Uint8Array, validity: Uint8Array | null): FixedColumn {
  const values = viewAs(model.values.constructor as unknown as FixedValuesConstructor, bytes);
  return { layout: "fixed", length: bytes.length / model.width, validity, width: model.width, values };
}

/** The same bytes as an array of another type. */
export function viewAs<T = FixedValues>(array: FixedValuesConstructor<T>, bytes: ArrayBufferView): T {
  return new array(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.byteLength / array.BYTES_PER_ELEMENT);
}

/** Visits every array of a column and of its children. */
export function forEachArray(column: Column, visit: (array: ArrayBufferView) => void): void {
  if (column.validity) visit(column.validity);
  if (column.layout === "fixed") visit(column.values);
  else if (column.layout === "struct") for (const child of column.children) forEachArray(child, visit);
  else {
    visit(column.offsets);
    if (column.layout === "bytes") visit(column.data);
    else forEachArray(column.child, visit);
  }
}

/** The buffers that hold a batch, each once. */
export function buffersOf({ columns, packed }: Batch): ArrayBuffer[] {
  const buffers = new Set<ArrayBuffer>();
  for (const column of columns) {
    forEachArray(column, (array) => {
      if (array.byteLength > 0) buffers.add(array.buffer as ArrayBuffer);
    });
  }
  if (packed) for (const bits of packed.values()) buffers.add(bits.buffer as ArrayBuffer);
  return [...buffers];
}

export function batchBytes(batch: Batch): number {
  let total = 0;
  for (const column of batch.columns) {
    forEachArray(column, (array) => {
      total += array.byteLength;
    });
  }
  return total;
}

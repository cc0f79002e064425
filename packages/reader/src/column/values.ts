import { childTypes, type DataType } from "../types/data-type.ts";
import type { Scalar, Value } from "../types/scalar.ts";
import { allocateBitmap, isValid, setBit } from "./bitmap.ts";
import { allocateFixed, type Column, type FixedColumn } from "./column.ts";
import { concatBytes } from "./concat.ts";
import { take } from "./take.ts";

// Between columns and single values. This makes an object a value, so hot paths work on the arrays.

export function valueAt(column: Column, type: DataType, index: number): Value {
  if (!isValid(column.validity, index)) return null;
  switch (column.layout) {
    case "fixed":
      return fixedValueAt(column, type, index);
    case "bytes":
      return column.data.subarray(column.offsets[index], column.offsets[index + 1]);
    case "list": {
      const [childType] = childTypes(type);
      const start = column.offsets[index];
      const length = column.offsets[index + 1] - start;
      return Array.from({ length }, (_, i) => valueAt(column.child, childType, start + i));
    }
    case "struct":
      return childTypes(type).map((childType, i) => valueAt(column.children[i], childType, index));
  }
}

export function columnValues(column: Column, type: DataType): Value[] {
  return Array.from({ length: column.length }, (_, index) => valueAt(column, type, index));
}

export function columnFromValues(type: DataType, values: readonly Value[]): Column {
  const length = values.length;
  const validity = validityOf(values);
  switch (type.kind) {
    case "string":
    case "binary": {
      const parts = values as (Uint8Array | null)[];
      const data = concatBytes(parts.filter((part) => part !== null));
      return { layout: "bytes", length, validity, offsets: offsetsOf(parts), data };
    }
    case "list":
    case "map": {
      const lists = values as (Value[] | null)[];
      const elements = lists.flatMap((list) => list ?? []);
      const child = columnFromValues(childTypes(type)[0], elements);
      return { layout: "list", length, validity, offsets: offsetsOf(lists), child };
    }
    case "struct": {
      const rows = values as (Value[] | null)[];
      const fieldValues = (position: number): Value[] => rows.map((row) => row?.[position] ?? null);
      const children = type.fields.map((field, i) => columnFromValues(field.type, fieldValues(i)));
      return { layout: "struct", length, validity, children };
    }
    default: {
      const column = allocateFixed(type, length);
      for (const [i, value] of values.entries()) if (value !== null) setFixedValue(column, i, value as Scalar);
      return { ...column, validity };
    }
  }
}

export function constantColumn(type: DataType, value: Value, length: number): Column {
  return take(columnFromValues(type, [value]), new Int32Array(length));
}

function fixedValueAt({ values }: FixedColumn, type: DataType, index: number): Scalar {
  if (type.kind === "boolean") return values[index] !== 0;
  if (type.kind === "float16") return widenHalfFloat(values[index] as number);
  if (type.kind !== "decimal") return values[index];
  const words = values as BigInt64Array;
  return (words[2 * index + 1] << 64n) | BigInt.asUintN(64, words[2 * index]);
}

/** Half floats occur only in single files, whose columns are never built from values. */
export function setFixedValue({ values, width }: FixedColumn, index: number, value: Scalar): void {
  if (width === 16) {
    values[2 * index] = value as bigint;
    values[2 * index + 1] = (value as bigint) >> 64n;
  } else {
    values[index] = typeof value === "boolean" ? Number(value) : (value as number | bigint);
  }
}

export function widenHalfFloat(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >>> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 1024;
  if (exponent === 0x1f) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return exponent === 0 ? sign * fraction * 2 ** -14 : sign * (1 + fraction) * 2 ** (exponent - 15);
}

function validityOf(values: readonly Value[]): Uint8Array | null {
  if (!values.includes(null)) return null;
  const validity = allocateBitmap(values.length);
  for (let i = 0; i < values.length; i++) if (values[i] !== null) setBit(validity, i);
  return validity;
}

function offsetsOf(parts: readonly ({ length: number } | null)[]): Int32Array {
  const offsets = new Int32Array(parts.length + 1);
  for (let i = 0; i < parts.length; i++) offsets[i + 1] = offsets[i] + (parts[i]?.length ?? 0);
  return offsets;
}

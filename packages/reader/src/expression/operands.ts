// Between columns and the values that functions take and give.
import { checkLimit } from "@paimon-scan/base/limits";
import { allocateBitmap, setBit } from "../column/bitmap.ts";
import { allocateFixed, type BytesColumn, type Column, type FixedColumn } from "../column/column.ts";
import { setFixedValue, valueAt } from "../column/values.ts";
import type { DataType } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";
import type { Operand } from "./signature.ts";

/** For the rows of a flat column that are not null. */
export function operandReader(column: Column, type: DataType, isConstant = false): (row: number) => Operand {
  if (isConstant) {
    const value = column.length > 0 ? operandReader(column, type)(0) : 0;
    return () => value;
  }
  if (type.kind === "string") {
    const { data, offsets } = column as BytesColumn;
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
    return (row) => bytes.toString("utf8", offsets[row], offsets[row + 1]);
  }
  const isPlain = column.layout === "fixed" && !/^(boolean|decimal|float16)$/.test(type.kind);
  return isPlain ? (row) => column.values[row] : (row) => valueAt(column, type, row) as Scalar;
}

/** Builds a flat column, row by row. */
export class ColumnWriter {
  private readonly validity: Uint8Array;
  private readonly fixed: FixedColumn | undefined;
  private readonly offsets: Int32Array;
  private data = Buffer.alloc(0);
  private count = 0;
  private hasNull = false;

  constructor(
    type: DataType,
    private readonly length: number,
  ) {
    this.validity = allocateBitmap(length);
    this.fixed = type.kind === "string" || type.kind === "binary" ? undefined : allocateFixed(type, length);
    this.offsets = new Int32Array(this.fixed ? 0 : length + 1);
  }

  add(value: Operand | null): void {
    const row = this.count++;
    if (value === null) this.hasNull = true;
    else setBit(this.validity, row);
    if (this.fixed) {
      if (value !== null) setFixedValue(this.fixed, row, value as Scalar);
      return;
    }
    const start = this.offsets[row];
    this.offsets[row + 1] = start + (value === null ? 0 : this.write(value as string | Uint8Array, start));
  }

  finish(): Column {
    const { length, offsets, fixed } = this;
    const validity = this.hasNull ? this.validity : null;
    if (fixed) return { ...fixed, validity };
    return { layout: "bytes", length, validity, offsets, data: new Uint8Array(this.data.subarray(0, offsets[length])) };
  }

  private write(value: string | Uint8Array, start: number): number {
    const end = start + value.length * (typeof value === "string" ? 3 : 1);
    if (end > this.data.length) {
      checkLimit("columnBytes", end, "The size of one column in a batch");
      this.data = Buffer.concat([this.data], end + Math.min(end, 2 ** 26));
    }
    if (typeof value === "string") return this.data.write(value, start);
    this.data.set(value, start);
    return value.length;
  }
}

/** Floats without -0.0, which Spark takes for 0.0. */
export function withOneZero(column: Column): Column {
  const { values } = column as FixedColumn;
  if (!(values instanceof Float64Array || values instanceof Float32Array)) return column;
  return { ...(column as FixedColumn), values: values.map((value) => (Number.isNaN(value) ? Number.NaN : value + 0)) };
}

import { freeBuffers } from "@paimon-scan/base/spares";
import { allocateBitmap, copyBits } from "../column/bitmap.ts";
import { buffersOf, type Column, type FixedColumn, type FixedValues } from "../column/column.ts";
import { concatColumns } from "../column/concat.ts";
import { indexRange, take } from "../column/take.ts";
import type { Field } from "../types/data-type.ts";
import type { Chunk, Piece } from "./windows.ts";

export interface RecordChunk extends Chunk {
  /** By field ID. */
  columns: ReadonlyMap<number, Column>;
}

/** A smaller buffer is not worth the call. */
const MIN_FREED_BYTES = 4096;

export const INSERT = 0;
export const DELETE = 3;

/** True of -U and -D. */
export function retracts(kind: number): boolean {
  return (kind & 1) === 1;
}

/** The pieces of a window laid end to end. A record is a position in them. */
export class Records<C extends RecordChunk = RecordChunk> {
  readonly count: number;
  private readonly joined = new Map<number, Column>();

  constructor(readonly pieces: readonly Piece<C>[]) {
    this.count = pieces.reduce((total, { start, end }) => total + end - start, 0);
  }

  column({ id }: Field): Column {
    let column = this.joined.get(id);
    if (column === undefined) {
      column = concatColumns(
        this.pieces.map(({ chunk, start, end }) => view(chunk.columns.get(id) as Column, start, end)),
      );
      this.joined.set(id, column);
    }
    return column;
  }

  columns(fields: readonly Field[]): Column[] {
    return fields.map((field) => this.column(field));
  }

  /**
   * Frees its copies, and all but the keys of the chunks that end in it. They have lived long enough that the collector
   * would let as much again pile up first.
   */
  free(): void {
    // A single piece is not copied.
    if (this.pieces.length > 1) freeColumns([...this.joined.values()]);
    for (const { chunk, end } of this.pieces) {
      if (end === chunk.rowCount) freeColumns([...chunk.columns.values()].filter((one) => !chunk.keys.includes(one)));
    }
  }

  /** Where the records of each run end. */
  runEnds(): number[] {
    let at = 0;
    return this.pieces.flatMap(({ run, start, end }, i) => {
      at += end - start;
      return run === this.pieces[i + 1]?.run ? [] : [at];
    });
  }

  /** The level of each record's file. */
  levels(): Int32Array {
    const levels = new Int32Array(this.count);
    let at = 0;
    for (const { chunk, start, end } of this.pieces) {
      levels.fill(chunk.file.level, at, at + end - start);
      at += end - start;
    }
    return levels;
  }
}

export function freeColumns(columns: Column[]): void {
  freeBuffers(buffersOf({ rowCount: 0, columns }).filter((buffer) => buffer.byteLength >= MIN_FREED_BYTES));
}

/** Some rows of a column, in memory of their own. */
export function copyOfRows(column: Column, start: number, end: number): Column {
  if (column.validity !== null || column.layout !== "fixed") return take(column, indexRange(start, end));
  return { ...column, length: end - start, values: valuesOf(column, start, end).slice() };
}

/** Some rows of a column, without copying their values where the layout allows. */
function view(column: Column, start: number, end: number): Column {
  const length = end - start;
  if (length === column.length) return column;
  if (column.layout !== "fixed" && column.layout !== "bytes") return take(column, indexRange(start, end));
  const validity = column.validity && allocateBitmap(length);
  if (column.validity && validity) copyBits(column.validity, start, length, validity, 0);
  if (column.layout === "fixed") return { ...column, length, validity, values: valuesOf(column, start, end) };
  const offsets = column.offsets.slice(start, end + 1);
  const data = column.data.subarray(offsets[0], offsets[length]);
  for (let i = length; i >= 0; i--) offsets[i] -= offsets[0];
  return { ...column, length, validity, offsets, data };
}

function valuesOf({ values, width }: FixedColumn, start: number, end: number): FixedValues {
  const perRow = width / values.BYTES_PER_ELEMENT;
  return values.subarray(start * perRow, end * perRow);
}

import { bytesOf } from "@paimon-scan/base/bytes";
import { checkLimit } from "@paimon-scan/base/limits";
import { spares } from "@paimon-scan/base/spares";
import { packBits } from "../../../column/bitmap.ts";
import {
  type Column,
  type DictionaryColumn,
  type FixedColumn,
  fixedWidth,
  valuesConstructor,
  viewAs,
} from "../../../column/column.ts";
import type { DataType } from "../../../types/data-type.ts";
import type { IntegerRuns } from "../stream/integer-runs.ts";
import { type Steps, takenCount, weigh } from "../stream/steps.ts";

/** The rows of a column under construction. ORC stores values only for those that are not null. */
export interface Slots {
  length: number;
  /** A byte a row, 1 where it has a value; `null` if all do. */
  filled: Uint8Array | null;
}

/** Reads the values that `steps` take into the filled slots. */
export type ColumnDecoder = (steps: Steps, slots: Slots) => Column | DictionaryColumn;

export function validityOf({ filled }: Slots): Uint8Array | null {
  return filled && packBits(filled);
}

/** Memory that is not cleared. */
export function allocateSlots(length: number, width: number): Uint8Array {
  checkLimit("columnBytes", length * width, "The size of one column in a batch");
  return spares.allocate(length * width);
}

/** Makes a column of `count` values that lie at the front of `bytes`, by moving each to its slot. */
export function fixedColumn(type: DataType, bytes: ArrayBufferView, count: number, slots: Slots): FixedColumn {
  const width = fixedWidth(type);
  if (slots.filled) {
    if (width === 1) spreadNarrow(bytesOf(bytes), count, slots.filled);
    else if (width === 2) spreadNarrow(viewAs(Uint16Array, bytes), count, slots.filled);
    else if (width === 4) spreadWords(viewAs(Int32Array, bytes), count, slots.filled, 0);
    else spreadWide(viewAs(Int32Array, bytes), width / 4, count, slots.filled);
  }
  const values = viewAs(valuesConstructor(type), bytes);
  return { layout: "fixed", length: slots.length, validity: validityOf(slots), width, values };
}

export function spreadNarrow(values: Uint8Array | Uint16Array, count: number, filled: Uint8Array): void {
  for (let to = filled.length - 1, from = count; to >= from; to--) values[to] = filled[to] ? values[--from] : 0;
}

export function spreadWords(values: Int32Array, count: number, filled: Uint8Array, empty: number): void {
  for (let to = filled.length - 1, from = count; to >= from; to--) {
    // Nulls fall at random, so a mask is cheaper than a branch.
    from -= filled[to];
    const mask = -filled[to] | 0;
    values[to] = (values[from] & mask) | (empty & ~mask);
  }
}

function spreadWide(words: Int32Array, wordsPerValue: number, count: number, filled: Uint8Array): void {
  for (let to = filled.length - 1, from = count; to >= from; to--) {
    from -= filled[to];
    const mask = -filled[to] | 0;
    for (let word = 0; word < wordsPerValue; word += 2) {
      words[to * wordsPerValue + word] = words[from * wordsPerValue + word] & mask;
      words[to * wordsPerValue + word + 1] = words[from * wordsPerValue + word + 1] & mask;
    }
  }
}

export const UNSIGNED = { signed: false, wide: false } as const;

/** Reads the lengths of strings or lists as offsets, and tells which of their bytes or elements to read. */
export function readOffsets(lengths: IntegerRuns, steps: Steps, slots: Slots): { offsets: Int32Array; inner: Steps } {
  const offsets = viewAs(Int32Array, allocateSlots(slots.length + 1, 4));
  // The lengths go to the end of the array, where the offsets that replace them never overtake them.
  const first = offsets.length - takenCount(steps);
  const inner = weigh(
    steps,
    (group) => lengths.seek(group),
    (count) => lengths.sum(count),
    (start, count) => {
      lengths.read(offsets, first + start, count);
      return sumOf(offsets, first + start, first + start + count);
    },
  );
  checkLimit("columnBytes", takenCount(inner), "The size of one column in a batch");
  accumulate(offsets, first, slots.filled);
  return { offsets, inner };
}

function sumOf(values: Int32Array, start: number, end: number): number {
  let sum = 0;
  for (let i = start; i < end; i++) sum += values[i] >>> 0;
  return sum;
}

function accumulate(offsets: Int32Array, first: number, filled: Uint8Array | null): void {
  let total = 0;
  offsets[0] = 0;
  for (let row = 1, from = first; row < offsets.length; row++) {
    if (filled === null || filled[row - 1] === 1) total = (total + offsets[from++]) | 0;
    offsets[row] = total;
  }
}

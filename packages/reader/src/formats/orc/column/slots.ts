import { checkLimit } from "@paimon-scan/base/limits";
import { spares } from "@paimon-scan/base/spares";
import {
  type Column,
  type DictionaryColumn,
  type FixedColumn,
  fixedWidth,
  valuesConstructor,
  viewAs,
} from "../../../column/column.ts";
import { withScratch } from "../../../kernels/calls.ts";
import type { Heap } from "../../../kernels/heap.ts";
import type { DataType } from "../../../types/data-type.ts";
import { type IntegerRuns, OVERRUN_BYTES } from "../stream/integer-runs.ts";
import { follow, type Steps, takenCount, weigh } from "../stream/steps.ts";

/** The rows of a column under construction. ORC stores values only for those that are not null. */
export interface Slots {
  length: number;
  /** A bit a row, set where it has a value; `null` if all do. */
  filled: Uint8Array | null;
}

/** Reads the values that `steps` take into the filled slots. */
export type ColumnDecoder = (steps: Steps, slots: Slots) => Column | DictionaryColumn;

/** A copy, since a child with no nulls of its own has its parent's slots. */
export function validityOf({ filled }: Slots): Uint8Array | null {
  return filled?.slice() ?? null;
}

export function columnSize(length: number, width: number): number {
  checkLimit("columnBytes", length * width, "The size of one column in a batch");
  return length * width;
}

/** Memory that is not cleared. */
export function allocateSlots(length: number, width: number): Uint8Array {
  return spares.allocate(columnSize(length, width));
}

/** Lends the integers that `steps` take, in the heap. */
export function withIntegers<T>(data: IntegerRuns, steps: Steps, use: (heap: Heap, values: number) => T): T {
  return withScratch(columnSize(takenCount(steps), data.width) + OVERRUN_BYTES, (heap, values) => {
    follow(steps, data, (start, count) => data.read(heap, values + start * data.width, count));
    return use(heap, values);
  });
}

/** Copies values out of the heap, each to its slot. The other slots get `filler` bytes. */
export function copyToSlots(heap: Heap, values: number, width: number, slots: Slots, filler = 0): Uint8Array {
  const size = columnSize(slots.length, width);
  if (!slots.filled) return heap.copyOut(values, size);
  return withFilled(slots.filled, size, (filled, out) => {
    heap.kernels.spreadFixed(values, width, filled, slots.length, filler, out);
    return heap.copyOut(out, size);
  });
}

/** Moves the `count` values at the front of `bytes`, which has room for all slots, each to its own. */
export function moveToSlots(bytes: Uint8Array, width: number, count: number, slots: Slots): Uint8Array {
  if (!slots.filled) return bytes;
  withFilled(slots.filled, count * width + bytes.length, (filled, values, heap) => {
    const out = values + count * width;
    heap.bytes.set(bytes.subarray(0, count * width), values);
    heap.kernels.spreadFixed(values, width, filled, slots.length, 0, out);
    bytes.set(heap.view(out, bytes.length));
  });
  return bytes;
}

/** Lends a copy of the bitmap, which kernels read in words of 64 bits, and `size` bytes of room. */
function withFilled<T>(bitmap: Uint8Array, size: number, use: (filled: number, room: number, heap: Heap) => T): T {
  const bitmapBytes = Math.ceil(bitmap.length / 16) * 16;
  return withScratch(bitmapBytes + size, (heap, filled) => {
    heap.bytes.set(bitmap, filled);
    heap.bytes.fill(0, filled + bitmap.length, filled + bitmapBytes);
    return use(filled, filled + bitmapBytes, heap);
  });
}

/** `bytes` has a value for each slot. */
export function fixedColumn(type: DataType, bytes: ArrayBufferView, slots: Slots): FixedColumn {
  const values = viewAs(valuesConstructor(type), bytes);
  return { layout: "fixed", length: slots.length, validity: validityOf(slots), width: fixedWidth(type), values };
}

export const UNSIGNED = { signed: false, wide: false } as const;

/** Reads the lengths of strings or lists as offsets, and tells which of their bytes or elements to read. */
export function readOffsets(lengths: IntegerRuns, steps: Steps, slots: Slots): { offsets: Int32Array; inner: Steps } {
  const size = columnSize(slots.length + 1, 4);
  return withScratch(4 * (takenCount(steps) + 1) + OVERRUN_BYTES, (heap, offsets) => {
    heap.words[offsets >>> 2] = 0;
    const inner = weigh(
      steps,
      (group) => lengths.seek(group),
      (count) => lengths.sum(count),
      (start, count) => {
        lengths.read(heap, offsets + 4 * (start + 1), count);
        return heap.kernels.accumulateLengths(offsets + 4 * (start + 1), count);
      },
    );
    checkLimit("columnBytes", takenCount(inner), "The size of one column in a batch");
    const bytes = slots.filled
      ? withFilled(slots.filled, size, (filled, out) => {
          heap.kernels.spreadOffsets(offsets, filled, slots.length, out);
          return heap.copyOut(out, size);
        })
      : heap.copyOut(offsets, size);
    return { offsets: viewAs(Int32Array, bytes), inner };
  });
}

import { bytesOf } from "@paimon-scan/base/bytes";
import type { FixedColumn } from "../column/column.ts";
import { setFixedValue } from "../column/values.ts";
import { withScratch } from "../kernels/calls.ts";

/** As in assembly/compare.ts, where decimals come next. */
const NUMBERS: readonly unknown[] = [Int32Array, BigInt64Array, Float32Array, Float64Array];
const DECIMAL_BYTES = 16;
/** Fewer values are compared sooner than they are handed to WebAssembly. */
const MIN_ROWS = 256;
/** A piece stays in the processor's cache between its copy and its test. */
const PIECE_ROWS = 4096;

/**
 * Writes to `kept` all the rows whose slots stand to `value` in an `accepted` order, and returns their number. Returns
 * nothing for a column that is left to JavaScript. It does not tell the two zeros apart.
 */
export function compareColumn(
  column: FixedColumn,
  value: number | bigint,
  accepted: number,
  kept: Int32Array,
): number | undefined {
  const { values, width, length } = column;
  const kind = width === DECIMAL_BYTES ? NUMBERS.length : NUMBERS.indexOf(values.constructor);
  if (kind < 0 || length < MIN_ROWS) return undefined;
  const literal = values.slice(0, width / values.BYTES_PER_ELEMENT);
  setFixedValue({ ...column, values: literal }, 0, value);
  // A literal may lie between two floats.
  if (typeof value === "number" && literal[0] !== value) return undefined;
  return withScratch(DECIMAL_BYTES + PIECE_ROWS * (width + 4), ({ kernels, bytes, words }, start) => {
    const piece = start + DECIMAL_BYTES;
    const out = piece + PIECE_ROWS * width;
    const source = bytesOf(values);
    bytes.set(bytesOf(literal), start);
    let count = 0;
    for (let first = 0; first < length; first += PIECE_ROWS) {
      const size = Math.min(PIECE_ROWS, length - first);
      bytes.set(source.subarray(first * width, (first + size) * width), piece);
      const end = kernels.keepCompared(piece, size, kind, start, accepted, first, out);
      if (end > out) kept.set(words.subarray(out >>> 2, end >>> 2), count);
      count += (end - out) >>> 2;
    }
    return count;
  });
}

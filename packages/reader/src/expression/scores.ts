// How near a row's vector is to the one that is searched for, by Paimon's scores.
import { bytesOf } from "@paimon-scan/base/bytes";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { isValid } from "../column/bitmap.ts";
import type { FixedColumn, ListColumn } from "../column/column.ts";
import { withScratch } from "../kernels/calls.ts";
import { METRICS, type Search } from "./answer.ts";
import { describeExpression } from "./describe.ts";

/** Vectors are copied to the kernels in blocks that stay in the CPU's cache. */
const BLOCK_BYTES = 64 * 1024;

/** Writes a score for each of the vectors that lie back to back, in the type and at the length of the query's. */
export function scoreVectors(
  vectors: ArrayBufferView,
  { vector, metric }: Pick<Search, "vector" | "metric">,
  scores: Float64Array,
): void {
  const [bytes, rowBytes] = [bytesOf(vectors), vector.byteLength];
  const step = Math.min(scores.length, Math.ceil(BLOCK_BYTES / rowBytes));
  const areDoubles = vector.BYTES_PER_ELEMENT === 8;
  withScratch(step * (8 + rowBytes) + rowBytes, (heap, out) => {
    const [block, query] = [out + 8 * step, out + step * (8 + rowBytes)];
    heap.write(query, bytesOf(vector));
    for (let row = 0; row < scores.length; row += step) {
      const count = Math.min(step, scores.length - row);
      heap.bytes.set(bytes.subarray(row * rowBytes, (row + count) * rowBytes), block);
      heap.kernels.scoreVectors(block, count, rowBytes, areDoubles, query, METRICS.indexOf(metric), out);
      scores.set(heap.doubles.subarray(out >>> 3, (out >>> 3) + count), row);
    }
  });
}

/** A score for each row. It is NaN where the vector is null, or holds a null or a NaN. */
export function scoreColumn({ length, validity, offsets, child }: ListColumn, search: Search): Float64Array {
  const { values, validity: ofElements } = child as FixedColumn;
  const dimension = search.vector.length;
  const scores = new Float64Array(length).fill(Number.NaN);
  for (let start = 0, row = 0; row <= length; row++) {
    if (row < length && isValid(validity, row)) {
      if (offsets[row + 1] - offsets[row] !== dimension) throw otherLength(offsets[row + 1] - offsets[row], search);
      if (!ofElements || areValid(ofElements, offsets[row], offsets[row + 1])) continue;
    }
    if (start < row) scoreVectors(values.subarray(offsets[start], offsets[row]), search, scores.subarray(start, row));
    start = row + 1;
  }
  return scores;
}

function areValid(validity: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (!isValid(validity, at)) return false;
  return true;
}

function otherLength(length: number, { subject, vector }: Search): PaimonScanError {
  const column = describeExpression(subject);
  const problem = `The vector has ${vector.length} numbers, but a row's ${column} has ${length}.`;
  const advice = `If lengths vary, filter on size(${column}) = ${vector.length}.`;
  return new PaimonScanError("EVALUATION_FAILED", `${problem} ${advice}`);
}

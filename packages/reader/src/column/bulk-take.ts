import { bytesOf } from "@paimon-scan/base/bytes";
import { checkLimit } from "@paimon-scan/base/limits";
import { withScratch } from "../kernels/calls.ts";
import type { Heap } from "../kernels/heap.ts";
import { type BytesColumn, type FixedColumn, viewAs } from "./column.ts";

// `take` in the kernels, which are several times faster than loops here but need their own copy of the column.

const MIN_ROWS = 1024;
const MAX_COPIED_BYTES_PER_ROW = 128;
const MAX_COPIED_BYTES = 16 * 2 ** 20;
/** An index of -1 finds zeros in front of the column: a value of up to 16 bytes, or an empty string. */
const ZERO_BYTES = 16;

export function isWorthBulk(copiedBytes: number, indices: Int32Array): boolean {
  const affordable = Math.min(MAX_COPIED_BYTES, indices.length * MAX_COPIED_BYTES_PER_ROW);
  return indices.length >= MIN_ROWS && copiedBytes <= affordable;
}

/** A bit for each index that is not -1, or `null` if none is. */
export function bulkValidity(indices: Int32Array): Uint8Array | null {
  const size = (indices.length + 7) >>> 3;
  return withCopy(indices, (heap, codes) =>
    withScratch(size, (_, out) =>
      heap.kernels.packCodeValidity(codes, indices.length, out) ? null : heap.copyOut(out, size),
    ),
  );
}

export function bulkTakeFixed({ values, width }: FixedColumn, indices: Int32Array): Uint8Array {
  const size = indices.length * width;
  return withCopy(values, (heap, source) =>
    withCopy(indices, (_, codes) =>
      withScratch(size, (_, out) => {
        heap.kernels.lookUpFixed(source, width, codes, indices.length, out);
        return heap.copyOut(out, size);
      }),
    ),
  );
}

export function bulkTakeBytes(column: BytesColumn, indices: Int32Array): Pick<BytesColumn, "offsets" | "data"> {
  const count = indices.length;
  return withCopy(indices, (heap, codes) =>
    withScratch((count + 1) * 4, (_, offsets) => {
      const { kernels } = heap;
      heap.words[offsets >>> 2] = 0;
      const [size, longest] = withCopy(column.offsets, (_, source) => [
        kernels.locateStrings(source, codes, count, offsets),
        kernels.longestString(source, column.length),
      ]);
      checkLimit("columnBytes", size, "The size of one column in a batch");
      const data = withCopy(column.data, (_, source) =>
        withScratch(size, (_, out) => {
          kernels.copyStrings(source, codes, count, longest, offsets, out);
          return heap.copyOut(out, size);
        }),
      );
      return { offsets: viewAs(Int32Array, heap.copyOut(offsets, (count + 1) * 4)), data };
    }),
  );
}

function withCopy<T>(array: ArrayBufferView, use: (heap: Heap, address: number) => T): T {
  return withScratch(ZERO_BYTES + array.byteLength, (heap, start) => {
    heap.words.fill(0, start >>> 2, (start + ZERO_BYTES) >>> 2);
    heap.bytes.set(bytesOf(array), start + ZERO_BYTES);
    return use(heap, start + ZERO_BYTES);
  });
}

import { bytesOf } from "@paimon-scan/base/bytes";
import { getHeap, type Heap } from "./heap.ts";

// Calls of kernels on values that lie outside the heap.

/** Lends `size` bytes of the kernels' memory for the length of a call. */
export function withScratch<T>(size: number, use: (heap: Heap, address: number) => T): T {
  const heap = getHeap();
  const address = heap.allocate(size);
  try {
    return use(heap, address);
  } finally {
    heap.free(address, size);
  }
}

/** Lends copies of the arrays, and then copies the `outputs` back. An input that is `null` has the address 0. */
export function withCopies(
  inputs: readonly (ArrayBufferView | null)[],
  outputs: readonly ArrayBufferView[],
  use: (heap: Heap, inputs: number[], outputs: number[]) => void,
): void {
  const spaceOf = (array: ArrayBufferView | null): number => Math.ceil((array?.byteLength ?? 0) / 8) * 8;
  const size = [...inputs, ...outputs].reduce((total, array) => total + spaceOf(array), 0);
  withScratch(size, (heap, start) => {
    let end = start;
    const copyIn = (array: ArrayBufferView | null): number => {
      if (!array) return 0;
      heap.bytes.set(bytesOf(array), end);
      end += spaceOf(array);
      return end - spaceOf(array);
    };
    const addresses = outputs.map(copyIn);
    use(heap, inputs.map(copyIn), addresses);
    for (const [i, array] of outputs.entries()) bytesOf(array).set(heap.view(addresses[i], array.byteLength));
  });
}

/** Writes to `kept` the positions of the codes that pass, and returns their number. `flags` starts with that of null. */
export function flaggedCodes(codes: Int32Array, flags: Uint8Array, kept: Int32Array): number {
  return withScratch(codes.byteLength + flags.length, (heap, at) => {
    heap.words.set(codes, at >>> 2);
    heap.bytes.set(flags, at + codes.byteLength);
    // The positions overwrite codes that have been read.
    const count = heap.kernels.flaggedCodes(at, codes.length, at + codes.byteLength + 1, at);
    kept.set(heap.words.subarray(at >>> 2, (at >>> 2) + count));
    return count;
  });
}

/** XXH64 with seed 0, unsigned. */
export function xxHash64(bytes: Uint8Array): bigint {
  return withScratch(bytes.length, (heap, at) => {
    heap.write(at, bytes);
    return BigInt.asUintN(64, heap.kernels.xxHash64(at, bytes.length));
  });
}

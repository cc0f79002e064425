import { allocateBytes } from "@paimon-scan/base/bytes";
import { checkLimit } from "@paimon-scan/base/limits";
import { getHeap } from "../kernels/heap.ts";
import { checkFit, type Decompressor, damaged, fromAttempt, OVERFLOW } from "./decompressor.ts";

const KERNELS = { snappy: "decompressSnappy", lz4: "decompressLz4" } as const;

/** An output in the kernels' heap is filled in place, and up to 32 bytes after it are overwritten. */
function runKernel(codec: keyof typeof KERNELS, input: Uint8Array, output: Uint8Array, enough: number): number {
  const heap = getHeap();
  const { byteOffset, length: capacity } = output;
  const inPlace = output.buffer === heap.bytes.buffer;
  const outputAt = input.length + 64;
  const blockSize = inPlace ? input.length : outputAt + capacity;
  const block = heap.allocate(blockSize);
  try {
    heap.write(block, input);
    const target = inPlace ? byteOffset : block + outputAt;
    const written = heap.kernels[KERNELS[codec]](block, block + input.length, target, capacity, enough);
    if (written < 0 && written !== OVERFLOW) throw damaged(codec);
    if (written > 0 && !inPlace) output.set(heap.view(target, written));
    return written;
  } finally {
    heap.free(block, blockSize);
  }
}

/** Three bytes of Snappy give at most 64. */
const SNAPPY_MAX_RATIO = 22;

function splitSnappy(input: Uint8Array): { size: number; elements: Uint8Array } {
  let size = 0;
  for (let at = 0; at < Math.min(5, input.length); at++) {
    size += (input[at] & 0x7f) * 128 ** at;
    if (input[at] < 0x80 && size <= input.length * SNAPPY_MAX_RATIO) return { size, elements: input.subarray(at + 1) };
    if (input[at] < 0x80) break;
  }
  throw damaged("snappy");
}

function snappyPrefix(input: Uint8Array, output: Uint8Array, wanted: number): number {
  const { size, elements } = splitSnappy(input);
  checkFit("snappy", size > output.length ? OVERFLOW : size);
  const enough = Math.min(wanted, size);
  const written = runKernel("snappy", elements, output.subarray(0, size), enough);
  if (written < enough) throw damaged("snappy");
  return written;
}

export const snappy: Decompressor = {
  into: (input, output) => snappyPrefix(input, output, output.length),
  prefix: snappyPrefix,
  all(input: Uint8Array): Uint8Array {
    const { size } = splitSnappy(input);
    checkLimit("pageBytes", size, "The size of a block of snappy data");
    const output = allocateBytes(size);
    snappyPrefix(input, output, size);
    return output;
  },
};

export const lz4: Decompressor = {
  ...fromAttempt("lz4", (input, output) => runKernel("lz4", input, output, output.length)),
  prefix: (input, output, wanted) => checkFit("lz4", runKernel("lz4", input, output, wanted)),
};

import { allocateBytes, bytesOf } from "@paimon-scan/base/bytes";
import { type Heap, heapSource, type KernelModule } from "@paimon-scan/reader/kernels/heap";
import { Scratch } from "@paimon-scan/reader/kernels/workspace";
import type { Conversion, Order } from "../../assembly/protocol.ts";

/** What `assembly/index.ts` exports; each function is described there. */
export interface EncodingKernels extends KernelModule {
  writeLines(
    fields: number,
    row: number,
    endRow: number,
    out: number,
    capacity: number,
    delimiter: number,
    flags: number,
    report: number,
  ): number;
  plainFixed(values: number, picks: number, count: number, conversion: Conversion, width: number, out: number): number;
  plainStrings(offsets: number, data: number, picks: number, count: number, out: number): number;
  findBounds(at: number, end: number, width: number, order: Order, report: number): number;
  addToDictionary(state: number, at: number, end: number, width: number, codes: number): number;
  stringsOfCodes(state: number, codes: number, count: number, marks: number, out: number): number;
  encodeHybrid(at: number, count: number, bits: number, out: number): number;
  packBooleans(at: number, count: number, out: number): number;
}

/** Addresses in the kernels' memory. */
export type Span = readonly [at: number, end: number];

const getEncodingHeap = heapSource<EncodingKernels>(() => new URL("./encoders.wasm", import.meta.url));

/** One encoder's share of the kernels' memory, given back as a whole. */
export class Arena {
  readonly heap: Heap<EncodingKernels> = getEncodingHeap();
  readonly kernels: EncodingKernels = this.heap.kernels;
  private readonly blocks: Scratch[] = [];

  scratch(): Scratch {
    const block = new Scratch(this.heap);
    this.blocks.push(block);
    return block;
  }

  allocate(size: number): number {
    return this.scratch().reserve(size);
  }

  /** Returns the address of the copy. */
  copyIn(array: ArrayBufferView, block: Scratch = this.scratch()): number {
    const address = block.reserve(array.byteLength);
    this.heap.write(address, bytesOf(array));
    return address;
  }

  /** Only what is lent may lie in a spare buffer, which can be longer. */
  copyOut(address: number, size: number, lends: boolean): Uint8Array {
    if (lends) return this.heap.copyOut(address, size);
    const bytes = allocateBytes(size);
    bytes.set(this.heap.view(address, size));
    return bytes;
  }

  release(): void {
    for (const block of this.blocks) block.release();
  }
}

export async function withArena<T>(use: (arena: Arena) => Promise<T>): Promise<T> {
  const arena = new Arena();
  try {
    return await use(arena);
  } finally {
    arena.release();
  }
}

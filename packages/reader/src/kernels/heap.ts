import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { spares } from "@paimon-scan/base/spares";
import type { Kernels } from "./exports.ts";

// Node's typings leave WebAssembly to the DOM library.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: object };
};

const WASM_PAGE_BYTES = 65536;
/** Blocks lie this far apart, and kernels may read and write the bytes in between. */
const PADDING_BYTES = 64;
/** Addresses stay positive as 32-bit integers. */
const MAX_HEAP_BYTES = 2 ** 31 - WASM_PAGE_BYTES;
/** V8 counts all of it as in use, and a large first step would start a collection that a short read cannot repay. */
const GROWTH_BYTES = { least: 4 * 2 ** 20, most: 16 * 2 ** 20 };
/** WebAssembly memory cannot shrink, so an idle heap above this size is replaced. */
const RETAINED_BYTES = 128 * 2 ** 20;

interface Gap {
  start: number;
  end: number;
}

export type KernelModule = Pick<Kernels, "memory">;

/** The kernels and their memory. Any allocation may detach the views, so keep addresses and take views late. */
export class Heap<K extends KernelModule = Kernels> {
  readonly kernels: K;
  bytes: Buffer<ArrayBuffer>;
  words: Int32Array;
  doubles: Float64Array;
  /** Free stretches, ascending. Taking the first that fits reuses memory that is already mapped and cached. */
  private readonly gaps: Gap[] = [{ start: WASM_PAGE_BYTES, end: MAX_HEAP_BYTES }];

  constructor(module: object) {
    this.kernels = new WebAssembly.Instance(module).exports as K;
    this.bytes = Buffer.from(this.kernels.memory.buffer);
    this.words = new Int32Array(this.kernels.memory.buffer);
    this.doubles = new Float64Array(this.kernels.memory.buffer);
  }

  get isIdle(): boolean {
    return this.gaps.length === 1 && this.gaps[0].start === WASM_PAGE_BYTES && this.gaps[0].end === MAX_HEAP_BYTES;
  }

  view(address: number, size: number): Uint8Array {
    return new Uint8Array(this.bytes.buffer, address, size);
  }

  write(address: number, source: Uint8Array): void {
    // Unlike `set`, `fill` copies from shared memory at full speed whatever the alignment.
    if (source.length > 0) this.bytes.fill(source, address, address + source.length);
  }

  /** A copy outside the heap, for a caller to own. Its buffer may be longer. */
  copyOut(address: number, size: number): Uint8Array {
    const bytes = spares.allocate(size);
    bytes.set(this.view(address, size));
    return bytes;
  }

  allocate(size: number): number {
    const padded = paddedSize(size);
    const { gaps } = this;
    let index = 0;
    while (index < gaps.length && gaps[index].end - gaps[index].start < padded) index++;
    if (index === gaps.length)
      throw new PaimonScanError("LIMIT_EXCEEDED", "The rows need more than 2 GiB of working memory.");
    const gap = this.gaps[index];
    const address = gap.start;
    if (address + padded > this.bytes.length) this.grow(address + padded);
    gap.start += padded;
    if (gap.start === gap.end) this.removeGap(index);
    return address;
  }

  free(address: number, size: number): void {
    const { gaps } = this;
    const end = address + paddedSize(size);
    let index = 0;
    while (index < gaps.length && gaps[index].end < address) index++;
    if (index === gaps.length || gaps[index].start > end) {
      for (let i = gaps.length; i > index; i--) gaps[i] = gaps[i - 1];
      gaps[index] = { start: address, end };
    } else if (gaps[index].start === end) gaps[index].start = address;
    else if (index + 1 < gaps.length && gaps[index + 1].start === end) {
      gaps[index].end = gaps[index + 1].end;
      this.removeGap(index + 1);
    } else gaps[index].end = end;
  }

  /** A small page takes a dozen blocks, and `splice` makes an array for each. */
  private removeGap(index: number): void {
    const { gaps } = this;
    for (let i = index + 1; i < gaps.length; i++) gaps[i - 1] = gaps[i];
    gaps.pop();
  }

  private grow(size: number): void {
    const step = Math.min(GROWTH_BYTES.most, Math.max(GROWTH_BYTES.least, size));
    const target = Math.min(MAX_HEAP_BYTES, size + step);
    this.kernels.memory.grow(Math.ceil((target - this.bytes.length) / WASM_PAGE_BYTES));
    this.bytes = Buffer.from(this.kernels.memory.buffer);
    this.words = new Int32Array(this.kernels.memory.buffer);
    this.doubles = new Float64Array(this.kernels.memory.buffer);
  }
}

function paddedSize(size: number): number {
  return Math.ceil(size / 64) * 64 + PADDING_BYTES;
}

/** Gives this thread's heap for a module, which is loaded at the first call. Whoever allocates keeps the heap it was given. */
export function heapSource<K extends KernelModule>(locate: () => URL): () => Heap<K> {
  let compiled: object | undefined;
  let current: Heap<K> | undefined;
  return () => {
    compiled ??= compileKernels(locate());
    if (!current || (current.bytes.length > RETAINED_BYTES && current.isIdle)) current = new Heap<K>(compiled);
    return current;
  };
}

export const getHeap: () => Heap = heapSource(() => new URL("./kernels.wasm", import.meta.url));

function compileKernels(url: URL): object {
  try {
    return new WebAssembly.Module(readFileSync(url));
  } catch (cause) {
    const message =
      "Cannot load the WebAssembly kernels. If you bundle your application, mark paimon-scan as external.";
    throw new PaimonScanError("INTERNAL", message, { file: fileURLToPath(url), cause });
  }
}

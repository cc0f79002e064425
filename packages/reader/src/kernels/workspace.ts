import type { Kernels } from "./exports.ts";
import { getHeap, type Heap, type KernelModule } from "./heap.ts";

/** A block of the heap that grows on demand, and may move when it does. */
export class Scratch {
  address = 0;
  private capacity = 0;

  constructor(private readonly heap: Heap<KernelModule>) {}

  /** Makes room for `size` bytes, of which the first `kept` keep their contents. Returns the address. */
  reserve(size: number, kept = 0): number {
    if (size <= this.capacity && this.address !== 0) return this.address;
    if (kept === 0) this.release();
    const capacity = kept === 0 ? size : Math.max(size, Math.min(2 * size, size + MAX_SPARE_BYTES));
    const address = this.heap.allocate(capacity);
    if (kept > 0) this.heap.bytes.copyWithin(address, this.address, this.address + kept);
    this.release();
    this.address = address;
    this.capacity = capacity;
    return address;
  }

  release(): void {
    if (this.address !== 0) this.heap.free(this.address, this.capacity);
    this.address = 0;
    this.capacity = 0;
  }
}

const MAX_SPARE_BYTES = 128 * 2 ** 20;

/** One reader's share of the heap, given back as a whole. */
export class Workspace {
  readonly heap: Heap = getHeap();
  readonly kernels: Kernels = this.heap.kernels;
  private readonly blocks: Scratch[] = [];
  private readonly temporaries: Scratch[] = [];

  scratch(): Scratch {
    const block = new Scratch(this.heap);
    this.blocks.push(block);
    return block;
  }

  /** Room that lasts until the next use of the same purpose, and never across an `await`. */
  temporary(purpose: Purpose, size: number): number {
    this.temporaries[purpose] ??= this.scratch();
    return this.temporaries[purpose].reserve(size);
  }

  copyOutWords(address: number, count: number): Int32Array {
    return new Int32Array(this.heap.copyOut(address, count * 4).buffer, 0, count);
  }

  release(): void {
    for (const block of this.blocks) block.release();
  }
}

export enum Purpose {
  ValueRuns,
  Lengths,
  EntryLevels,
  Validity,
  Converted,
  Widened,
  Spread,
}

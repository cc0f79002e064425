import { Heap } from "@paimon-scan/reader/kernels/heap";
import { afterEach, beforeEach, expect } from "vitest";

/** What a kernel may overwrite after a block, and before it, where it compacts strings. */
const SLACK = { before: 32, after: 64 };
/** Keeps blocks aligned as the heap does. */
const LEAD_BYTES = 64;
const GUARD_BYTES = 128;
/** Damaged files ask for blocks that would take long to fill. */
const MAX_DIRTY_BYTES = 2 ** 20;
const [DIRT, GUARD] = [0xa5, 0x5a];

const { allocate, free } = Heap.prototype;

/** As when the heap grows. */
export function detachViews(heap: Heap): void {
  const { memory } = heap.kernels;
  memory.grow(0);
  heap.bytes = Buffer.from(memory.buffer);
  heap.words = new Int32Array(memory.buffer);
  heap.doubles = new Float64Array(memory.buffer);
}

/**
 * Makes this thread's heaps as awkward as they may be, in each test of the file. Every allocation detaches the views,
 * blocks are dirty when they are new and once they are freed, and a write beyond their padding fails the test.
 */
export function useStrictHeaps(): void {
  const live = new WeakMap<Heap, Map<number, number>>();
  // Not thrown, as a reader would report them as damage, which some tests expect.
  const faults: (string | undefined)[] = [];
  const outerSize = (size: number): number => LEAD_BYTES + size + SLACK.after + GUARD_BYTES;
  const guardsOf = ({ bytes }: Heap, address: number, size: number): Uint8Array[] => [
    bytes.subarray(address - LEAD_BYTES, address - SLACK.before),
    bytes.subarray(address + size + SLACK.after, address + size + SLACK.after + GUARD_BYTES),
  ];
  const soil = ({ bytes }: Heap, address: number, size: number): void =>
    void bytes.fill(DIRT, address, address + Math.min(size + SLACK.after, MAX_DIRTY_BYTES));

  beforeEach(() => {
    Heap.prototype.allocate = function (this: Heap, size: number): number {
      const address = allocate.call(this, outerSize(size)) + LEAD_BYTES;
      live.set(this, (live.get(this) ?? new Map()).set(address, size));
      detachViews(this);
      soil(this, address, size);
      for (const guard of guardsOf(this, address, size)) guard.fill(GUARD);
      return address;
    };
    Heap.prototype.free = function (this: Heap, address: number, size: number): void {
      const isLive = live.get(this)?.get(address) === size;
      if (!isLive) return void faults.push(new Error("A block was freed twice, or with another size.").stack);
      live.get(this)?.delete(address);
      if (guardsOf(this, address, size).some((guard) => guard.some((byte) => byte !== GUARD)))
        faults.push(new Error(`A kernel wrote beyond the padding of a block of ${size} bytes.`).stack);
      soil(this, address, size);
      free.call(this, address - LEAD_BYTES, outerSize(size));
    };
  });
  afterEach(() => {
    Object.assign(Heap.prototype, { allocate, free });
    expect(faults.splice(0).slice(0, 1)).toEqual([]);
  });
}

import fc from "fast-check";
import { expect, test } from "vitest";
import { getHeap } from "../src/kernels/heap.ts";

test("blocks never overlap, and the heap is one gap again once all are freed", () => {
  const heap = getHeap();
  const property = fc.property(fc.array(fc.tuple(fc.boolean(), fc.nat(300)), { size: "large" }), (steps) => {
    const blocks: { at: number; size: number }[] = [];
    for (const [frees, size] of steps) {
      if (frees && blocks.length > 0) {
        const [block] = blocks.splice(size % blocks.length, 1);
        heap.free(block.at, block.size);
        continue;
      }
      const at = heap.allocate(size);
      expect(blocks.every((other) => other.at + other.size + 64 <= at || at + size + 64 <= other.at)).toBe(true);
      blocks.push({ at, size });
    }
    for (const { at, size } of blocks) heap.free(at, size);
    expect(heap.isIdle).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

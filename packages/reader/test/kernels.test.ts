import fc from "fast-check";
import { expect, test } from "vitest";
import { withScratch } from "../src/kernels/calls.ts";

// Each kernel against a plain loop.

const SEEDED = { seed: 1, numRuns: 150 };
const ROOM = 16 * 1024;

/** Sparse and dense, which the kernels tell apart. */
const flags = fc
  .tuple(fc.integer({ min: 0, max: 20 }), fc.array(fc.nat(19), { maxLength: 300, size: "max" }))
  .map(([density, draws]) => draws.map((draw) => draw < density));

function bitmapOf(set: boolean[]): Uint8Array {
  const bits = new Uint8Array(Math.ceil(set.length / 8) + 8);
  for (const [row, isSet] of set.entries()) bits[row >> 3] |= Number(isSet) << (row & 7);
  return bits;
}

/** Runs a kernel on dirty memory. Returns what it wrote, and checks that it kept within the padding. */
function run(inputs: ArrayBufferView[], size: number, call): Uint8Array {
  return withScratch(4 * ROOM, (heap, start) => {
    heap.bytes.fill(0xab, start, start + 4 * ROOM);
    const addresses = inputs.map(({ buffer, byteLength }, i) => {
      heap.bytes.set(new Uint8Array(buffer, 0, byteLength), start + i * ROOM);
      return start + i * ROOM;
    });
    const out = start + 3 * ROOM;
    call(heap.kernels, addresses, out);
    expect(new Set(heap.view(out + size + 64, 256))).toEqual(new Set([0xab]));
    return heap.view(out, size).slice();
  });
}

test("fixed values are spread to their rows", () => {
  const property = fc.property(
    flags,
    fc.constantFrom(1, 2, 4, 8, 16),
    fc.constantFrom(0, 255),
    (set, width, filler) => {
      const values = Uint8Array.from({ length: set.filter(Boolean).length * width }, (_, i) => 1 + (i % 251));
      let next = 0;
      const expected = set.flatMap((isSet) => Array.from({ length: width }, () => (isSet ? values[next++] : filler)));
      const spread = run([values, bitmapOf(set)], expected.length, (kernels, [at, bits], out) =>
        kernels.spreadFixed(at, width, bits, set.length, filler, out),
      );
      expect([...spread]).toEqual(expected);
    },
  );
  fc.assert(property, SEEDED);
});

test("offsets are spread to their rows", () => {
  const property = fc.property(flags, (set) => {
    const offsets = Int32Array.from({ length: set.filter(Boolean).length + 1 }, (_, i) => i * i * 1000);
    let next = 0;
    const expected = [0, ...set.map((isSet) => offsets[isSet ? ++next : next])];
    const spread = run([offsets, bitmapOf(set)], expected.length * 4, (kernels, [at, bits], out) =>
      kernels.spreadOffsets(at, bits, set.length, out),
    );
    expect([...new Int32Array(spread.buffer)]).toEqual(expected);
  });
  fc.assert(property, SEEDED);
});

test("integers are widened to decimals", () => {
  const longs = fc.array(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), { maxLength: 9 });
  const property = fc.property(longs, fc.constantFrom(4, 8), (drawn, width) => {
    const values = drawn.map((value) => BigInt.asIntN(width * 8, value));
    const stored = width === 8 ? BigInt64Array.from(values) : Int32Array.from(values, Number);
    const wide = run([stored], values.length * 16, (kernels, [at], out) =>
      kernels.resizeIntegers(at, values.length, width, true, 16, true, out),
    );
    expect([...new BigInt64Array(wide.buffer)]).toEqual(values.flatMap((value) => [value, value < 0n ? -1n : 0n]));
  });
  fc.assert(property, SEEDED);
});

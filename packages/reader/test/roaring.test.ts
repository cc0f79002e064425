import fc from "fast-check";
import { expect, test } from "vitest";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { writeRoaring32, writeRoaring64 } from "../../../test/support/roaring-writer.ts";
import { readRoaring32, readRoaring64, readRoaringBits } from "../src/selection/roaring.ts";
import { RowSelection } from "../src/selection/row-selection.ts";

/** Stretches of every nth value, long enough to fill each kind of container and to cross their edges. */
function valuesNear(bases: number[]) {
  const stretch = fc.record({
    base: fc.constantFrom(...bases),
    start: fc.nat(70_000),
    count: fc.constantFrom(1, 31, 32, 33, 500, 4096, 4097, 6000),
    step: fc.constantFrom(1, 1, 2, 3, 33),
  });
  return fc.array(stretch, { maxLength: 5 }).map((stretches) => {
    const values = stretches.flatMap(({ base, start, count, step }) =>
      Array.from({ length: count }, (_, i) => base + start + i * step),
    );
    return [...new Set(values)].sort((a, b) => a - b);
  });
}

test.each([
  ["32", readRoaring32, writeRoaring32, [0, 2 ** 18, 2 ** 31 - 5000, 2 ** 32 - 2 ** 19]],
  ["64", readRoaring64, writeRoaring64, [0, 2 ** 32 - 5000, 2 ** 50]],
] as const)("a %s-bit bitmap gives its values and its length", (_, read, write, bases) => {
  const property = fc.property(valuesNear([...bases]), fc.boolean(), (values, useRuns) => {
    const bitmap = write(values, useRuns);
    const { rows, byteLength } = read(Buffer.concat([Buffer.of(1, 2, 3), bitmap, Buffer.of(9)]), 3);
    expect(Buffer.from(rows.bounds.buffer).equals(Buffer.from(RowSelection.fromRows(values).bounds.buffer))).toBe(true);
    expect([rows.count, byteLength]).toEqual([values.length, bitmap.length]);
  });
  fc.assert(property, seeded(60));
});

test("a bitmap read into words sets the same bits, and must fit them", () => {
  const property = fc.property(valuesNear([0, 2 ** 18]), fc.boolean(), (values, useRuns) => {
    const bitmap = writeRoaring32(values, useRuns);
    const [words, expected] = [0, 1].map(() => new Int32Array(Math.ceil(((values.at(-1) ?? -1) + 1) / 32)));
    for (const value of values) expected[value >> 5] |= 1 << value;
    expect(readRoaringBits(bitmap, 0, words)).toBe(bitmap.length);
    expect(Buffer.from(words.buffer).equals(Buffer.from(expected.buffer))).toBe(true);
    if (values.length > 0) expect(() => readRoaringBits(bitmap, 0, words.subarray(1))).toThrow(/beyond the last/);
  });
  fc.assert(property, seeded(30));
});

test("a row number that a double cannot hold is refused", () => {
  expect(() => readRoaring64(writeRoaring64([2 ** 53]))).toThrow(/beyond 2\^53/);
});

test("values out of order are refused", () => {
  expect(() => readRoaring32(writeRoaring32([5, 3], false))).toThrow(/out of order/);
});

test("a damaged bitmap gives rows or is called corrupt", async () => {
  const values = [1, 2, 3, 900, 70_000, 70_005, 140_000, 140_001, 200_000, 2 ** 33];
  const dense = Array.from({ length: 5000 }, (_, i) => 3 * i);
  const originals = [writeRoaring64(values, true), writeRoaring64(values, false), writeRoaring64(dense, false)];
  const read64 = (bytes: Uint8Array) => expect(readRoaring64(bytes).byteLength).toBeLessThanOrEqual(bytes.length);
  await checkDamage(fc.oneof(...originals.map(mutationsOf)), 1000, read64, { code: "CORRUPT" });
  const narrow = [writeRoaring32(values.slice(0, -1), true), writeRoaring32(dense, false)];
  for (const read of [readRoaring32, (bytes: Uint8Array) => readRoaringBits(bytes, 0, new Int32Array(7000))]) {
    await checkDamage(fc.oneof(...narrow.map(mutationsOf)), 300, read, { code: "CORRUPT" });
  }
});

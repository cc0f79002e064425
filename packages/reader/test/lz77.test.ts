import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { lz4, snappy } from "../src/codec/lz77.ts";

// Blocks are spelled from the formats' descriptions, in every form that a writer may choose. parquet.test.ts has real ones.

/** Some new bytes, then a repeat of earlier ones. */
interface Sequence {
  literal: number[];
  distance: number;
  size: number;
  /** Picks among Snappy's ways to say the same. */
  form: number;
}

const upTo = (max: number, min = 0) => fc.noBias(fc.integer({ min, max }));
const mostly = (usual: fc.Arbitrary<number>, rare: fc.Arbitrary<number>) =>
  fc.oneof({ weight: 12, arbitrary: usual }, { weight: 1, arbitrary: rare });
const shapes = fc.array(
  fc.tuple(
    mostly(upTo(36), upTo(1500)),
    mostly(upTo(65_535, 1), upTo(40, 1)),
    mostly(upTo(36, 4), upTo(600, 4)),
    upTo(9),
  ),
  { minLength: 1, maxLength: 500, size: "max" },
);

/** The sequences, and what they stand for. */
const samples = shapes.map((drawn) => {
  const plain: number[] = [];
  const sequences = drawn.map(([literalSize, reach, size, form]): Sequence => {
    const length = plain.length === 0 ? literalSize + 1 : literalSize;
    const literal = Array.from({ length }, (_, i) => Math.imul(plain.length + i + reach, 0x9e3779b1) >>> 24);
    plain.push(...literal);
    const distance = 1 + ((reach - 1) % plain.length);
    for (let i = 0; i < size; i++) plain.push(plain[plain.length - distance]);
    return { literal, distance, size, form };
  });
  return { sequences, plain: Buffer.from(plain) };
});

const littleEndian = (value: number, length: number) => Array.from({ length }, (_, i) => (value >>> (8 * i)) & 0xff);
const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);

function snappyBlock(sequences: Sequence[], plainSize: number): Uint8Array {
  const block = varint(plainSize);
  for (const { literal, distance, size, form } of sequences) {
    const last = literal.length - 1;
    const sizeBytes = form === 0 ? 4 : last < 60 ? 0 : last < 256 ? 1 : 2;
    if (last >= 0) block.push((sizeBytes ? 59 + sizeBytes : last) << 2, ...littleEndian(last, sizeBytes), ...literal);
    for (let left = size; left > 0; left -= 64) {
      const part = Math.min(left, 64);
      const isSmall = part >= 4 && part < 12 && distance < 2048;
      if (form === 1) block.push(((part - 1) << 2) | 3, ...littleEndian(distance, 4));
      else if (isSmall && form > 3) block.push(((distance >>> 8) << 5) | ((part - 4) << 2) | 1, distance & 0xff);
      else block.push(((part - 1) << 2) | 2, ...littleEndian(distance, 2));
    }
  }
  return Uint8Array.from(block);
}

function lz4Block(sequences: Sequence[]): Uint8Array {
  const rest = (size: number) =>
    size < 15 ? [] : [...Array(Math.floor((size - 15) / 255)).fill(255), (size - 15) % 255];
  const block = sequences.flatMap(({ literal, distance, size }) => [
    (Math.min(literal.length, 15) << 4) | Math.min(size - 4, 15),
    ...rest(literal.length),
    ...literal,
    ...littleEndian(distance, 2),
    ...rest(size - 4),
  ]);
  return Uint8Array.from([...block, 0]);
}

describe.each([
  ["snappy", snappy, snappyBlock],
  ["lz4", lz4, lz4Block],
] as const)("%s", (_, codec, blockOf) => {
  it("restores all of a block, or as much as is wanted", () => {
    const property = fc.property(samples, fc.nat(), ({ sequences, plain }, cut) => {
      const block = blockOf(sequences, plain.length);
      const output = Buffer.alloc(plain.length);
      expect([codec.into(block, output), output.equals(plain)]).toEqual([plain.length, true]);
      const wanted = 1 + (cut % plain.length);
      const written = codec.prefix?.(block, output.fill(0), wanted) ?? 0;
      expect(written).toBeGreaterThanOrEqual(wanted);
      expect(output.subarray(0, written).equals(plain.subarray(0, written))).toBe(true);
    });
    fc.assert(property, seeded(60));
  });

  it("refuses a repeat of bytes before the start, and a block larger than stated", () => {
    const property = fc.property(samples, fc.nat(), fc.nat(), ({ sequences, plain }, place, cut) => {
      const size = cut % plain.length;
      expect(() => codec.into(blockOf(sequences, size), Buffer.alloc(size))).toThrow(/damaged|larger than/);
      const index = place % sequences.length;
      const before = sequences.slice(0, index).reduce((sum, { literal, size }) => sum + literal.length + size, 0);
      const distance = before + sequences[index].literal.length + 1;
      fc.pre(distance < 65_536);
      const block = blockOf(sequences.with(index, { ...sequences[index], distance }), plain.length);
      expect(() => codec.into(block, Buffer.alloc(plain.length))).toThrow(/damaged/);
    });
    fc.assert(property, seeded(40));
  });

  it("reads or refuses a damaged block", async () => {
    const [{ sequences, plain }] = fc.sample(samples, seeded(10)).sort((a, b) => b.plain.length - a.plain.length);
    const output = Buffer.alloc(plain.length);
    const inputs = mutationsOf(blockOf(sequences, plain.length));
    await checkDamage(inputs, 200, (input) => codec.into(input, output), { code: "CORRUPT" });
  });
});

import { brotliCompressSync, deflateRawSync, gzipSync, crc32 as zlibCrc32 } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { crc32 } from "../src/codec/crc32.ts";
import { type Decompressor, loadCodec } from "../src/codec/decompress.ts";
import { xxHash64 } from "../src/kernels/calls.ts";

const TEXT = Buffer.from(Array.from({ length: 70_000 }, (_, i) => (i * i) % 99_991).join(" "));
const SHORT = TEXT.subarray(0, 3000);

// Snappy and LZ4 come from real writers in parquet.test.ts. zstd.test.ts has zstd.
const CODECS: [string, Decompressor, (bytes: Uint8Array) => Uint8Array][] = [
  ["gzip", await loadCodec("gzip"), gzipSync],
  ["deflate", await loadCodec("deflate"), deflateRawSync],
  ["brotli", await loadCodec("brotli"), (bytes) => brotliCompressSync(bytes, { params: { 1: 1 } })],
];

describe.each(CODECS)("%s", (_, codec, pack) => {
  it("restores data of known and unknown size", () => {
    const output = Buffer.alloc(TEXT.length);
    expect(codec.into(pack(TEXT), output)).toBe(TEXT.length);
    expect([output.equals(TEXT), TEXT.equals(codec.all(pack(TEXT)))]).toEqual([true, true]);
  });

  it("refuses input that is cut short, or larger than stated", () => {
    expect(() => codec.all(pack(SHORT).subarray(0, -9))).toThrow(/damaged/);
    expect(() => codec.into(pack(SHORT), Buffer.alloc(SHORT.length - 1))).toThrow(/larger than its stated size/);
  });

  it("still works after damaged input", async () => {
    const output = Buffer.alloc(SHORT.length);
    const inputs = mutationsOf(pack(SHORT));
    await checkDamage(inputs, 100, (input) => codec.into(input, output), { code: "CORRUPT" });
    await checkDamage(inputs, 100, (input) => codec.all(input));
    codec.into(pack(SHORT), output);
    expect(output.equals(SHORT)).toBe(true);
  });
});

it("computes the CRC-32 that zlib does", () => {
  const length = fc.noBias(fc.integer({ min: 0, max: 50_000 }));
  const property = fc.property(fc.nat(70), length, fc.nat(), (start, size, previous) => {
    const bytes = TEXT.subarray(start, start + size);
    expect(crc32(bytes, previous)).toBe(zlibCrc32(bytes, previous));
  });
  // Enough bytes that the native package takes over midway.
  fc.assert(property, seeded(400));
});

it("computes the published XXH64 values", () => {
  expect(BigInt.asUintN(64, xxHash64(Buffer.from("")))).toBe(0xef46db3751d8e999n);
  expect(BigInt.asUintN(64, xxHash64(Buffer.from("Nobody inspects the spammish repetition")))).toBe(
    0xfbcea83c8a378bf1n,
  );
});

import { crc32 } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MemorySource } from "../../../test/support/memory-source.ts";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { writeRoaring32, writeRoaring64 } from "../../../test/support/roaring-writer.ts";
import { readDeletionVector } from "../src/scan/deletion-vector.ts";
import type { DeletionVectorLocation } from "../src/scan/split.ts";

const DELETED = [0, 7, 8, 9, 70_000];

function bigEndian(value: number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** An index file whose last record is the vector, and where the manifest would say that it is. */
function indexFile(width: 32 | 64) {
  const body = Buffer.concat(
    width === 32
      ? [bigEndian(1581511376), writeRoaring32(DELETED, true)]
      : [bigEndian(1681511377).reverse(), writeRoaring64(DELETED, true)],
  );
  const bytes = Buffer.concat([Buffer.of(1), bigEndian(body.length), body, bigEndian(crc32(body))]);
  const length = width === 32 ? body.length : body.length + 8;
  return { bytes, location: { path: "index-1", offset: 1, length, cardinality: DELETED.length } };
}

async function read(bytes: Uint8Array, location: DeletionVectorLocation) {
  const source = new MemorySource(bytes, location.path);
  const sizeOf = () => Promise.reject(new Error("The size is not needed"));
  try {
    return [
      ...(await readDeletionVector(location, { open: () => source, sizeOf, settings: {}, metrics: {} })).toIndices(),
    ];
  } finally {
    expect([source.closed, source.openLeases]).toEqual([true, 0]);
  }
}

describe.each([32, 64] as const)("a %i-bit vector", (width) => {
  const { bytes, location } = indexFile(width);
  const refusal = { code: "CORRUPT", file: "index-1" };

  test("is read from the very end of its file", async () => {
    expect(await read(bytes, location)).toEqual(DELETED);
    expect(await read(bytes, { path: "index-1", offset: 1, length: location.length })).toEqual(DELETED);
  });

  test.each([{ cardinality: 4 }, { length: location.length - 8 }, { length: 3 }, { offset: 0 }])(
    "is refused if the manifest says %o",
    (change) => expect(read(bytes, { ...location, ...change })).rejects.toMatchObject(refusal),
  );

  test("is refused whole if any of its bytes is damaged", async () => {
    const damaged = mutationsOf(bytes).filter((copy) => !bytes.subarray(1).equals(copy.subarray(1)));
    const property = fc.asyncProperty(damaged, async (copy) => {
      await expect(read(copy, location)).rejects.toMatchObject(refusal);
    });
    await fc.assert(property, seeded(300));
  });

  test("survives damage that has a matching checksum, or a manifest that points anywhere", async () => {
    const resealed = mutationsOf(bytes.subarray(5, -4)).map((body) =>
      Buffer.concat([Buffer.of(1), bigEndian(body.length), body, bigEndian(crc32(body))]),
    );
    const sized = (copy: Buffer) => ({ ...location, length: location.length + copy.length - bytes.length });
    await checkDamage(resealed, 300, (copy) => read(copy, sized(copy)), refusal);
    const place = fc.integer({ min: -2, max: bytes.length + 2 });
    const places = fc.record({ offset: place, length: place });
    await checkDamage(places, 100, (range) => read(bytes, { ...location, ...range }), refusal);
  });
});

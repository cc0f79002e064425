import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fixtureFiles } from "../../../test/support/expected.ts";
import { MemorySource } from "../../../test/support/memory-source.ts";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { openBlobFile } from "../src/formats/blob/blob-file.ts";
import { readCollections } from "../src/formats/blob/collections.ts";
import { DescriptorWriter, parseDescriptor } from "../src/formats/blob/descriptor.ts";
import { RecordCheck } from "../src/formats/blob/records.ts";
import { BlobPlaces } from "../src/scan/blob-places.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import type { DataType } from "../src/types/data-type.ts";

const BLOB: DataType = { kind: "binary", nullable: true, blob: "bytes" };
const TYPES: Record<string, DataType> = {
  image: BLOB,
  BCBA: { kind: "list", nullable: true, element: BLOB },
  BCBM: { kind: "map", nullable: true, key: { kind: "string", nullable: true }, value: BLOB },
};
const FILES = fixtureFiles("blobs_append", /\.blob$/).map((file) => readFileSync(file));

/** The largest file whose records hold this text: that of the blobs, or the magic number of arrays or maps. */
const fileOf = (text: string) => FILES.filter((bytes) => bytes.includes(text)).sort((a, b) => b.length - a.length)[0];

/** As Paimon's documentation lays it out. */
function descriptor(version: number, uri: string, offset: bigint, length: bigint) {
  const [size, range] = [Buffer.alloc(4), Buffer.from(BigInt64Array.of(offset, length).buffer)];
  size.writeInt32LE(Buffer.byteLength(uri));
  return Buffer.concat([Buffer.of(version), Buffer.from(version > 1 ? "CSEDBOLB" : ""), size, Buffer.from(uri), range]);
}

test.each(Object.keys(TYPES))("a damaged file of %s is read or refused", async (kind) => {
  const field = { id: 0, name: "b", type: TYPES[kind] };
  const use = async (bytes: Uint8Array) => {
    const source = new MemorySource(bytes);
    const file = await openBlobFile(source, { options: {}, metrics: {}, inTable: true, rowCount: 1, schema: [field] });
    const rows = RowSelection.range(0, file.rowCount);
    expect((await (await file.openColumns([field], rows)).read(rows))[0].length).toBe(file.rowCount);
    expect(source.openLeases).toBe(0);
  };
  await use(fileOf(kind));
  expect((await checkDamage(mutationsOf(fileOf(kind)), 120, use, { file: "memory-file" })).refused).toBeGreaterThan(20);
});

test("arrays of too many blobs are given up, for fewer rows to be read at once", async () => {
  const count = 5000;
  const int = (value: number) => Buffer.from(Int32Array.of(value).buffer);
  // Empty blobs. So long a record is checked only when its blobs are fetched.
  const payload = [Buffer.from("BCBA\x01"), int(count), Buffer.alloc(count), int(count)];
  const record = Buffer.concat([Buffer.alloc(4), ...payload, Buffer.alloc(12)]);
  const read = (rows: number) =>
    readCollections(
      new MemorySource(record),
      Array(rows).fill({ offset: 0, length: record.length }),
      TYPES.BCBA,
      20_000,
    );
  expect((await read(1))[0].lengths).toHaveLength(count);
  await expect(read(2)).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
});

test("descriptors of both versions are read, written as Java does, and refused when damaged", async () => {
  const [uri, range] = ["s3://b/é.blob", { offset: 2 ** 40 + 5, length: 2 ** 32 - 1 }];
  const [first, second] = [1, 2].map((version) => descriptor(version, uri, BigInt(range.offset), BigInt(range.length)));
  expect(Buffer.from(new DescriptorWriter(uri, false).write(range))).toEqual(second);
  for (const bytes of [first, second]) {
    expect(parseDescriptor(bytes)).toEqual({ uri, ...range });
    expect((await checkDamage(mutationsOf(bytes), 120, parseDescriptor)).refused).toBeGreaterThan(20);
  }
  expect(parseDescriptor(descriptor(2, uri, 0n, -1n)).length).toBe(-1);
  expect(() => parseDescriptor(descriptor(3, uri, 0n, 1n))).toThrow(/version 3/);
  expect(() => parseDescriptor(new Uint8Array(0))).toThrow(/not a blob descriptor/);
});

test("a record's checksum holds however its bytes are cut, and fails for any flipped bit", () => {
  const file = fileOf("image");
  const record = file.subarray(0, file.indexOf(file.subarray(0, 4), 4));
  const check = (bytes: Uint8Array, cuts: number[]) => {
    const checking = new RecordCheck({ offset: 0, length: bytes.length }, "file");
    const edges = [...new Set([0, ...cuts, bytes.length])].sort((a, b) => a - b);
    for (let i = 1; i < edges.length; i++) checking.add(bytes.subarray(edges[i - 1], edges[i]));
  };
  const place = fc.nat(record.length - 1);
  const property = fc.property(fc.array(place), place, fc.nat(7), (cuts, at, bit) => {
    check(record, cuts);
    expect(() => check(new Uint8Array(record).with(at, record[at] ^ (1 << bit)), cuts)).toThrow(/checksum/);
  });
  fc.assert(property, seeded(100));
});

function follow(location: string, uri: string, allowed?: string[]) {
  return new BlobPlaces({ location, isKeyed: false }, allowed).follow({ uri, offset: 0, length: 1 }).path;
}

test.each([
  ["/lake/t", "/lake/t2/a"],
  ["/lake/t", "/lake/t/../u/a"],
  ["/lake/t", "file:/lake/t/a/../../u"],
  ["/lake/t", "../u/a"],
  ["/lake/t", "s3://lake/t/a"],
  ["/lake/t", "/lake/t/a\0"],
  ["/lake/t", ""],
  ["s3://b/lake/t", "file:/lake/t/a"],
  ["s3://b/lake/t", "s3://b2/lake/t/a"],
  ["s3://b/lake/t", "s3://b/lake/t/..\\u"],
  ["s3://b/lake/t", "https://b.example/lake/t/a"],
  ["https://b.example/t", "https://b.example/t/%2e%2e/u"],
  ["https://b.example/t", "https://b.example/t/..%2fu"],
  ["https://b.example/t", "https://b.example.other.example/t/a"],
  ["https://b.example/t", "https://b.example:8443/t/a"],
  ["https://b.example/t", "https://b.example@other.example/t/a"],
])("from %s, %j is not followed", (location, uri) => {
  expect(() => follow(location, uri)).toThrow(
    expect.objectContaining({ code: "FORBIDDEN", option: "external-paths.allowed" }),
  );
});

test("a descriptor is followed within the table and what is allowed, unless it holds a secret", () => {
  expect(follow("s3://b/t", "s3a://b/t/a b")).toBe("s3a://b/t/a b");
  expect(follow("s3://b/t", "/t/media/../a")).toBe("s3://b/t/a");
  expect(follow("s3://b/t", "file:/media/a", ["/media"])).toBe("file:/media/a");
  for (const uri of ["https://b.example/a?token=hush", "https://me:hush@b.example/a", "s3://key:hush@b/t/a"]) {
    for (const allowed of [[], ["https://b.example"]]) {
      const code = expect.stringMatching(/FORBIDDEN|UNSUPPORTED/);
      const refusal = expect.objectContaining({ code, message: expect.not.stringContaining("hush") });
      expect(() => follow("s3://b/t", uri, allowed)).toThrow(refusal);
    }
  }
});

import { columnFromValues } from "@paimon-scan/reader/column/values";
import { ThriftReader } from "@paimon-scan/reader/formats/parquet/thrift";
import { expect, test } from "vitest";
import { openBytes, readRows, rowsOfColumns } from "../../../test/support/format-files.ts";
import { scanRows } from "../../../test/support/scan-file.ts";
import { useStrictHeaps } from "../../../test/support/strict-heap.ts";
import { openParquetFile } from "../../reader/src/formats/parquet/parquet-file.ts";
import { encode } from "../src/sinks/encode.ts";
import { encodedPortionSize } from "../src/sinks/encoders.ts";
import { resultAtHand } from "../src/sinks/sink.ts";
import { joinSmall } from "../src/worker/portions.ts";
import { FLAT_TYPES, fieldsOf, NESTED_TYPES, randomColumn, seeded } from "./support/random-columns.ts";

// What is written, read back by our reader. interop/exports.test.ts has other programs do that.

useStrictHeaps();

async function written(fields, batches): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  for await (const piece of encode(resultAtHand(fields, batches), { name: "parquet" }, () => {})) pieces.push(piece);
  return Buffer.concat(pieces);
}

function footerOf(bytes: Buffer) {
  return new ThriftReader(bytes, bytes.length - 8 - bytes.readInt32LE(bytes.length - 8)).struct();
}

/** Each row group's rows, and each of its chunks' metadata. */
function groupsOf(bytes: Buffer) {
  return footerOf(bytes)
    .structs(4)
    .map((group) => ({ rows: group.integer(3), chunks: group.structs(1).map((chunk) => chunk.struct(3)) }));
}

function textOf(value): string {
  if (Array.isArray(value)) return `[${value.map(textOf)}]`;
  if (value instanceof Uint8Array) return `x${Buffer.from(value).toString("hex")}`;
  return Object.is(value, -0) ? "-0" : String(value);
}

async function expectRoundTrip(types, sizes: number[], settings = {}) {
  const [fields, random] = [fieldsOf(types), seeded(sizes[0])];
  const batches = sizes.map((rowCount) => ({
    rowCount,
    columns: types.map((type) => randomColumn(type, rowCount, random, settings)),
  }));
  const bytes = await written(fields, batches);
  const { file } = await openBytes(openParquetFile, bytes, { inTable: false });
  expect(file.fields).toMatchObject(fields);
  const actual = (await readRows(file, file.fields)).map(textOf);
  const expected = batches.flatMap(({ columns }) => rowsOfColumns(columns, fields)).map(textOf);
  const first = expected.findIndex((row, i) => row !== actual[i]);
  expect([actual[first], actual.length]).toEqual([expected[first], expected.length]);
  return groupsOf(bytes);
}

const typesOf = (...kinds: string[]) => kinds.map((kind) => FLAT_TYPES.find((type) => type.kind === kind));

test("every type comes back, and small portions make one row group", async () => {
  const groups = await expectRoundTrip([...FLAT_TYPES, ...NESTED_TYPES], [300, 1, 7, 8, 9, 64]);
  expect(groups.map(({ rows }) => rows)).toEqual([389]);
});

test.each([1, 2, 20, 300])("%i distinct values get a dictionary, which plain pages may follow", async (distinct) => {
  const groups = await expectRoundTrip([...typesOf("string", "float16"), NESTED_TYPES[2]], [10, 21_000, 10], {
    distinct,
  });
  const hasDictionary = (chunk) => chunk.integer(11) !== undefined;
  expect(groups.map(({ rows, chunks }) => [rows, chunks.filter(hasDictionary).length])).toEqual([
    [10, 0],
    [21_010, 3],
  ]);
});

test("a dictionary's codes come back at every width", async () => {
  const fields = fieldsOf(typesOf("int32"));
  for (let bits = 1; bits <= 15; bits++) {
    const length = Math.max(20_000, 4 << bits);
    // Runs of ten alternate with stretches that take every code in turn.
    const values = Int32Array.from({ length }, (_, i) => (i % 64 < 10 ? i >> 6 : i - 10 * (i >> 6)) % 2 ** bits);
    const column = { layout: "fixed", length, validity: null, width: 4, values };
    const bytes = await written(fields, [{ rowCount: length, columns: [column] }]);
    const { file } = await openBytes(openParquetFile, bytes, { inTable: false });
    const isSame = (await readRows(file, file.fields)).join() === values.join();
    expect([bits, isSame, groupsOf(bytes)[0].chunks[0].integer(11)]).toEqual([bits, true, 4]);
  }
});

test("distinct values get no dictionary, and their pages are skipped by their bounds", async () => {
  const values = Array.from({ length: 50_000 }, (_, i) =>
    Buffer.from(`${String(i).padStart(5, "0")}${"é".repeat(40)}`),
  );
  const fields = fieldsOf(typesOf("string"));
  const bytes = await written(fields, [
    { rowCount: values.length, columns: [columnFromValues(fields[0].type, values)] },
  ]);
  expect(groupsOf(bytes)[0].chunks[0].integer(11)).toBeUndefined();
  for (const value of [values[0], values[31_234], values[49_999]]) {
    const { file, metrics } = await openBytes(openParquetFile, bytes, { inTable: false });
    const found = [];
    for await (const { columns } of scanRows(file, file.fields, `c0 = '${value}'`))
      found.push(...rowsOfColumns(columns, fields));
    expect(found.map(textOf)).toEqual([textOf([value])]);
    expect(metrics).toMatchObject({ "read.pages": 1, "read.pages-skipped": 16 });
  }
});

test.each([
  ["int32", (n) => n * 2111, (bytes) => bytes.readInt32LE()],
  ["int64", (n) => BigInt(n) * 9_000_000_000_001n, (bytes) => bytes.readBigInt64LE()],
  ["float64", (n) => n / 7, (bytes) => bytes.readDoubleLE()],
  ["string", (n) => `a shared start${n}`.slice(n & 15), (bytes) => bytes.toString()],
])("each page of %s has its exact bounds, with a dictionary and without", async (kind, valueFor, parse) => {
  const [fields, random] = [fieldsOf([{ kind, nullable: true }]), seeded(1)];
  for (const spread of [100, 900_000]) {
    // Later pages have other values, and so other bounds, than the chunk.
    const draw = (i: number) => valueFor(random(spread) - (spread >> 1) + (i >> 12) * 16);
    const values = Array.from({ length: 45_000 }, (_, i) => (random(10) ? draw(i) : null));
    const stored = values.map((value) => (typeof value === "string" ? Buffer.from(value) : value));
    const bytes = await written(fields, [{ rowCount: 45_000, columns: [columnFromValues(fields[0].type, stored)] }]);
    const structAt = (at: number) => new ThriftReader(bytes, at).struct();
    const [chunk] = footerOf(bytes).structs(4)[0].structs(1);
    expect(chunk.struct(3).integer(11) !== undefined).toBe(spread === 100);
    const starts = structAt(chunk.integer(4))
      .structs(1)
      .map((page) => page.integer(3));
    const pages = starts.map((start, i) => values.slice(start, starts[i + 1]).filter((value) => value !== null));
    for (const page of pages) page.sort((a, b) => Number(a > b) - Number(a < b));
    const bounds = [2, 3].map((id) => structAt(chunk.integer(6)).binaries(id));
    expect(bounds.map((ofPages) => ofPages.map((bound) => parse(Buffer.from(bound))))).toEqual([
      pages.map((page) => page[0]),
      pages.map((page) => page.at(-1)),
    ]);
  }
});

test("a task joins its small batches before they become a row group", async () => {
  const column = columnFromValues({ kind: "int64", nullable: false }, Array(50_000).fill(1n));
  async function* portions() {
    for (let i = 0; i < 30; i++) yield { batch: { rowCount: 50_000, columns: [column] }, places: [] };
  }
  const sizes = [];
  for await (const { batch } of joinSmall(portions(), encodedPortionSize({ name: "parquet" }), Infinity))
    sizes.push(batch.rowCount);
  expect(sizes).toEqual([1_050_000, 450_000]);
});

const INT = { kind: "int32", nullable: true };
test.each([
  [
    "a null, and Parquet allows none as a map's key",
    { kind: "map", nullable: true, key: INT, value: INT },
    [[null, 1]],
  ],
  ["a null, and its type is NOT NULL", { ...INT, nullable: false }, null],
  ["a ROW with no fields", { kind: "struct", nullable: true, fields: [] }, []],
  ["a decimal with more digits", { kind: "decimal", nullable: true, precision: 9, scale: 0 }, 2n ** 31n],
  ["a decimal with more digits", { kind: "decimal", nullable: true, precision: 18, scale: 0 }, 2n ** 63n],
])("a column that has %s is refused by name", async (reason, type, value) => {
  const writing = written(fieldsOf([type]), [{ rowCount: 1, columns: [columnFromValues(type, [value])] }]);
  const message = expect.stringContaining(`"c0" cannot be written as Parquet: it has ${reason}`);
  await expect(writing).rejects.toMatchObject({ code: "UNSUPPORTED", message });
});

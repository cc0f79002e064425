import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { checkMutations, openBytes, readRows } from "../../../test/support/format-files.ts";
import { MemorySource } from "../../../test/support/memory-source.ts";
import { LIMITS } from "../../base/src/limits.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { getHeap } from "../src/kernels/heap.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import { javaFiles, PYARROW_FILES, pyarrowFile } from "./support/parquet-files.ts";
import { type OnePage, OPTIONAL_INT32, onePageFile } from "./support/parquet-writer.ts";

async function readAll(bytes: Uint8Array) {
  const { file } = await openBytes(openParquetFile, bytes);
  return readRows(file, file.fields);
}

/** Three rows: 7, null, 9. */
const SOUND: OnePage = { rowCount: 3, body: [2, 0, 0, 0, 3, 0b101, 7, 0, 0, 0, 9, 0, 0, 0] };

function failure(code: string, text: string) {
  return { code, file: "memory-file", message: expect.stringContaining(text) };
}

describe("hand-made pages", () => {
  it("reads both encodings of levels", async () => {
    const bitPacked = { rowCount: 3, body: [0b1010_0000, ...SOUND.body.slice(6)], details: { 3: 4 } };
    for (const page of [SOUND, bitPacked]) expect(await readAll(onePageFile(page))).toEqual([[7], [null], [9]]);
  });

  it.each<[string, Partial<OnePage>, string, string]>([
    ["too few values", { body: SOUND.body.slice(0, -1) }, "CORRUPT", "values of a page"],
    ["too few rows", { details: { 1: 2 } }, "CORRUPT", "do not hold the rows"],
    ["a wrong checksum", { header: { 4: 1 } }, "CORRUPT", "CRC-32"],
    ["codes but no dictionary", { details: { 2: 8 } }, "CORRUPT", "no dictionary"],
    ["an unknown encoding", { details: { 2: 10 } }, "UNSUPPORTED", "encoding Alp"],
    ["an unknown codec", { chunk: { 4: 42 } }, "UNSUPPORTED", "codec 42"],
    ["a size past the limit", { header: { 2: LIMITS.pageBytes + 1 } }, "LIMIT_EXCEEDED", "size of a Parquet page"],
  ])("refuses a page with %s", async (_, change, code, text) => {
    await expect(readAll(onePageFile({ ...SOUND, ...change }))).rejects.toMatchObject(failure(code, text));
  });
});

it("tells apart files whose schemas differ in one byte", async () => {
  for (const name of ["x", "y", "y", "x"]) {
    const { file } = await openBytes(
      openParquetFile,
      onePageFile({ ...SOUND, schema: [{ ...OPTIONAL_INT32, 4: name }] }),
    );
    expect(file.fields.map((field) => field.name)).toEqual([name]);
    expect(await readRows(file, file.fields)).toEqual([[7], [null], [9]]);
  }
});

describe("limits", () => {
  const nested = (depth: number) => [...Array(depth).fill({ 3: 0, 4: "row", 5: 1 }), OPTIONAL_INT32];

  it("reads structs down to the limit, and refuses deeper ones", async () => {
    const rows = await readAll(onePageFile({ ...SOUND, schema: nested(LIMITS.schemaDepth - 1) }));
    expect((rows as unknown[]).flat(Infinity)).toEqual([7, null, 9]);
    const refusal = failure("LIMIT_EXCEEDED", "depth of the Parquet schema");
    for (const depth of [LIMITS.schemaDepth, 20_000]) {
      await expect(readAll(onePageFile({ ...SOUND, schema: nested(depth) }))).rejects.toMatchObject(refusal);
    }
  });

  it("refuses a huge footer without fetching it", async () => {
    const tail = Buffer.alloc(64 * 1024);
    tail.writeUInt32LE(LIMITS.footerBytes + 1, tail.length - 8);
    tail.write("PAR1", tail.length - 4);
    const source = Object.assign(new MemorySource(tail), { size: 2 ** 31 });
    source.read = async ([{ length }]) => ({ views: [new Uint8Array(tail.subarray(-length))], release() {} });
    const opening = openParquetFile(source, { options: {}, metrics: {}, inTable: true });
    await expect(opening).rejects.toMatchObject(failure("LIMIT_EXCEEDED", "size of the Parquet footer"));
  });
});

describe("damage", () => {
  it("names a file that is cut short", async () => {
    const [bytes] = javaFiles("types_parquet");
    for (const length of [0, 3, 100, bytes.length - 1]) {
      await expect(readAll(bytes.subarray(0, length))).rejects.toMatchObject({ code: "CORRUPT", file: "memory-file" });
    }
  });

  it("finds a flipped bit in a large page of which one row is read", async () => {
    const bytes = pyarrowFile("large-snappy");
    bytes[20_000] ^= 1;
    const { file } = await openBytes(openParquetFile, bytes);
    const reading = readRows(file, file.fields, RowSelection.range(0, 1));
    await expect(reading).rejects.toMatchObject(failure("CORRUPT", "column skewed. A page fails its CRC-32"));
  });

  const samples = [
    ...PYARROW_FILES.filter((name) => /unchecked|large-zstd/.test(name)).map((name) => ({
      name,
      bytes: pyarrowFile(name),
    })),
    ...["duckdb-2.0.1", "parquet-go-0.34.0"].map((name) => ({
      name,
      bytes: readFileSync(new URL(`parquet-writers/${name}.parquet`, import.meta.url)),
    })),
    ...["types_parquet", "nested_parquet_v2", "bloom_parquet"].map((name) => ({ name, bytes: javaFiles(name)[0] })),
  ];
  it.each(samples)("survives mutations of $name", async ({ bytes }) => {
    await checkMutations(openParquetFile, bytes, 100);
    expect(getHeap().bytes.length).toBeLessThan(64 * 2 ** 20);
  });
});

import { corrupt } from "@paimon-scan/base/errors";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { openBytes, rowsOfColumns } from "../../../test/support/format-files.ts";
import { MemorySource } from "../../../test/support/memory-source.ts";
import { decodeDictionary } from "../src/column/take.ts";
import { FileHandle } from "../src/formats/parquet/footer.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { getHeap } from "../src/kernels/heap.ts";
import { type Predicate, TRUE } from "../src/predicate/predicate.ts";
import { readSplit } from "../src/read-split.ts";
import { PartReader } from "../src/scan/part-reader.ts";
import type { ReadContext } from "../src/scan/read-context.ts";
import type { DataFile, Split, TableLayout } from "../src/scan/split.ts";
import type { Field } from "../src/types/data-type.ts";
import type { Value } from "../src/types/scalar.ts";
import { POSITION, ROW_ID } from "../src/types/system-fields.ts";
import { portable, pyarrowFile, pyarrowRows } from "./support/parquet-files.ts";
import { int32, type OnePage, onePageFile } from "./support/parquet-writer.ts";

const X: Field = { id: 0, name: "x", type: { kind: "int32", nullable: true } };

afterEach(() => {
  vi.restoreAllMocks();
  expect(getHeap().isIdle).toBe(true);
});

interface Given {
  bytes: Uint8Array;
  rowCount: number;
  entry?: Partial<DataFile>;
}

const pathOf = (i: number): string => `/t/data-00000000-0000-0000-0000-000000000000-${i}.parquet`;

interface Asked {
  columns?: Field[];
  predicate?: Predicate;
  batchBytes?: number;
  takesCodes?: boolean;
  /** Gets the rows, even if the read goes on to fail. */
  rows?: Value[][];
}

async function read(given: Given[], fields: Field[], asked: Asked = {}): Promise<Value[][]> {
  const { columns = fields, predicate = TRUE, batchBytes, takesCodes = false, rows = [] } = asked;
  const files = given.map(({ bytes, rowCount, entry }, i) => {
    return { path: pathOf(i), size: bytes.length, rowCount, schemaId: 0, maxSequence: 1n, ...entry };
  });
  const split = { kind: "plain", layout: 0, partition: [], bucket: 0, files } as unknown as Split;
  const layout = { fields, fileSchemas: { 0: fields }, partitionKeys: [], primaryKeys: [] } as unknown as TableLayout;
  const open: ReadContext["open"] = ({ path }) =>
    new MemorySource(given[files.findIndex((file) => file.path === path)].bytes, path);
  const context = { open, settings: {}, metrics: {}, batchBytes } as ReadContext;
  for await (const batch of readSplit(split, layout, { columns, predicate, takesCodes }, context)) {
    rows.push(...rowsOfColumns(batch.columns.map(decodeDictionary), columns));
  }
  return rows;
}

function numbers(values: (number | null)[], flaws: Partial<OnePage> = {}): Given {
  const levels = values.flatMap((value) => [2, Number(value !== null)]);
  const body = [
    ...int32(levels.length),
    ...levels,
    ...values.flatMap((value) => (value === null ? [] : [...int32(value)])),
  ];
  return { bytes: onePageFile({ rowCount: values.length, body, ...flaws }), rowCount: values.length };
}

test("any files give their rows in order, whichever of them can be joined", async () => {
  const joined = vi.spyOn(FileHandle, "joined");
  const file = fc.record({
    values: fc.array(fc.option(fc.nat(99)), { minLength: 1, maxLength: 6 }),
    oddity: fc.nat(40),
  });
  const files = fc.array(file, { minLength: 8, maxLength: 80, size: "max" });
  const property = fc.asyncProperty(
    files,
    fc.option(fc.nat(99)),
    fc.constantFrom(40, 1e6),
    async (all, least, batchBytes) => {
      // A file with a field ID has another schema, and of one with `rows` only the first row is wanted.
      const given = all.map(({ values, oddity }) => ({
        ...numbers(values, oddity === 7 ? { schema: [{ 1: 1, 3: 1, 4: "x", 9: 0 }] } : {}),
        entry: oddity === 8 ? { rows: [0, 1] } : {},
      }));
      const predicate: Predicate = least === null ? TRUE : { op: "ge", field: X, value: least };
      const expected = all
        .flatMap(({ values, oddity }) => (oddity === 8 ? values.slice(0, 1) : values))
        .filter((value) => least === null || (value !== null && value >= least));
      expect((await read(given, [X], { predicate, batchBytes })).flat()).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
  expect(joined.mock.calls.length).toBeGreaterThan(20);
});

test.each([
  ["flat-dictionary", "flat-overflow-unchecked", "flat-streams", "flat-unindexed-unchecked"],
  ["nested-v2", "nested-unindexed-unchecked"],
])("files such as %s are joined, each with its own encodings and dictionaries", async (...names) => {
  const joined = vi.spyOn(FileHandle, "joined");
  const rows = pyarrowRows(names[0]);
  const fields = [...(await openBytes(openParquetFile, pyarrowFile(names[0]))).file.fields];
  const given = Array.from({ length: 8 }, (_, i) => ({
    bytes: pyarrowFile(names[Math.floor((i * names.length) / 8)]),
    rowCount: rows.length,
  }));
  const expected = JSON.stringify(given.flatMap(() => rows));
  for (const batchBytes of [1e7, 20_000]) {
    expect(JSON.stringify(portable(await read(given, fields, { batchBytes }))) === expected).toBe(true);
  }
  expect(joined).toHaveBeenCalled();
});

test("row IDs and positions are each file's own", async () => {
  const given = Array.from({ length: 9 }, (_, i) => ({ ...numbers([i, i]), entry: { firstRowId: 100 * i } }));
  const ofEach = (row: (file: number, position: number) => Value[]) => given.flatMap((_, i) => [row(i, 0), row(i, 1)]);
  expect(await read(given, [X], { columns: [X, ROW_ID] })).toEqual(ofEach((i, at) => [i, BigInt(100 * i + at)]));
  expect(await read(given, [X], { columns: [X, POSITION] })).toEqual(ofEach((i, at) => [i, BigInt(at)]));
});

test.each([
  ["a page", numbers([1, 2], { details: { 1: 3 } })],
  ["a footer", { ...numbers([1, 2]), bytes: new Uint8Array(20) }],
  ["a row count", { ...numbers([1, 2]), rowCount: 3 }],
])("damage to %s names its file, and no row comes twice", async (_, damaged) => {
  const given = Array.from({ length: 12 }, (_, i) => (i === 9 ? damaged : numbers([2 * i, 2 * i + 1])));
  for (const batchBytes of [20, 1e6]) {
    const rows: Value[][] = [];
    await expect(read(given, [X], { batchBytes, rows })).rejects.toMatchObject({ code: "CORRUPT", file: pathOf(9) });
    expect(rows.flat()).toEqual([...Array(18).keys()]);
  }
});

test("a grouping's read that fails within a file goes on from the next row, though the file has dictionaries", async () => {
  const [bytes, rows] = [pyarrowFile("flat-dictionary"), pyarrowRows("flat-dictionary")];
  const fields = [...(await openBytes(openParquetFile, bytes)).file.fields];
  const given = Array.from({ length: 8 }, () => ({ bytes, rowCount: rows.length }));
  const { joined } = FileHandle;
  vi.spyOn(FileHandle, "joined").mockImplementation((files) => {
    vi.spyOn(PartReader.prototype, "read").mockImplementationOnce(async function* (this: PartReader, part, decode) {
      yield* this.read(part.first(7), decode);
      throw corrupt("A page is damaged.");
    });
    return joined(files);
  });
  const found = JSON.stringify(portable(await read(given, fields, { takesCodes: true, batchBytes: 20_000 })));
  expect(FileHandle.joined).toHaveBeenCalled();
  expect(found === JSON.stringify(given.flatMap(() => rows))).toBe(true);
});

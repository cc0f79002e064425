// Real files, read with a heap that detaches its views whenever it may, and that watches the edges of its blocks.
import { readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { expectedRead, fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { sortedLines } from "../../../test/support/expected-values.ts";
import { openBytes, readRows, tableFields, toCanonicalRows } from "../../../test/support/format-files.ts";
import { detachViews, useStrictHeaps } from "../../../test/support/strict-heap.ts";
import { loadCodec } from "../src/codec/decompress.ts";
import { formatByExtension } from "../src/formats/formats.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { getHeap } from "../src/kernels/heap.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import { PYARROW_FILES, portable, pyarrowFile, pyarrowRows } from "./support/parquet-files.ts";

useStrictHeaps();

// Snappy and LZ4 allocate in the heap. The files that have every type are in zstd, so it is made to look like them.
beforeEach(async () => {
  const zstd = await loadCodec("zstd");
  const { into } = zstd;
  vi.spyOn(zstd, "into").mockImplementation((input, output) => {
    const written = into(input, output);
    detachViews(getHeap());
    return written;
  });
});

afterEach(() => void vi.restoreAllMocks());

/** Two selections that make up all rows. Reading each means skipping, and stopping within a page or a run. */
function halvesOf(rowCount: number): RowSelection[] {
  const all = RowSelection.range(0, rowCount);
  const some = RowSelection.fromBounds([1, 3, 12, 13 + (rowCount >> 2), 14 + (rowCount >> 1), 15 + rowCount]);
  return [all.intersect(some), all.subtract(some)].filter((rows) => !rows.isEmpty);
}

const TABLES = ["codecs", "types", "nested"]
  .flatMap((kind) => [`${kind}_parquet`, `${kind}_orc`, `${kind}_avro`])
  .concat("pages_parquet_v2", "stripes_orc");

it.each(TABLES)("%s gives Java's rows", async (name) => {
  const fields = tableFields(fixturePath(name));
  const read = [];
  for (const path of fixtureFiles(name, /^data-.*(parquet|orc|avro)$/)) {
    const { file } = await openBytes(await formatByExtension(path), readFileSync(path));
    for (const rows of halvesOf(file.rowCount))
      read.push(...(await readRows(file, fields, rows, Math.ceil(rows.count / 2))));
  }
  expect(sortedLines(toCanonicalRows(read, fields))).toEqual(sortedLines(expectedRead(name).rows));
  expect(getHeap().isIdle).toBe(true);
});

it.each(PYARROW_FILES)("%s gives pyarrow's rows", async (name) => {
  const { file } = await openBytes(openParquetFile, pyarrowFile(name));
  const all = pyarrowRows(name);
  for (const rows of halvesOf(file.rowCount)) {
    const read = portable(await readRows(file, file.fields, rows, Math.ceil(rows.count / 3)));
    expect(JSON.stringify(read) === JSON.stringify(Array.from(rows.toIndices(), (row) => all[row]))).toBe(true);
  }
});

import { readFileSync } from "node:fs";
import { afterEach, expect, it, vi } from "vitest";
import { fixtureFiles } from "../../../test/support/expected.ts";
import { openBytes, readRows } from "../../../test/support/format-files.ts";
import { IndexCursor } from "../src/file-index/cursor.ts";
import { selectByFileIndex } from "../src/file-index/file-index.ts";
import { openAvroFile } from "../src/formats/avro/avro-file.ts";
import { GrowingBytes } from "../src/formats/avro/buffers.ts";
import { AvroCursor } from "../src/formats/avro/cursor.ts";
import { openOrcFile } from "../src/formats/orc/orc-file.ts";
import { ProtoReader } from "../src/formats/orc/protobuf.ts";
import { PlainStream } from "../src/formats/orc/stream/plain-stream.ts";
import { DataPage } from "../src/formats/parquet/data-page.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { ThriftReader } from "../src/formats/parquet/thrift.ts";
import { TRUE } from "../src/predicate/predicate.ts";
import { RowSelection } from "../src/selection/row-selection.ts";

// A fault of ours in the reading of a sound file must not be blamed on the file.

const BUG = new TypeError("Cannot read properties of undefined");
const OPEN = { parquet: openParquetFile, orc: openOrcFile, avro: openAvroFile };

function throwBug(): never {
  throw BUG;
}

afterEach(() => {
  vi.restoreAllMocks();
});

it.each([
  ["parquet", "metadata", () => vi.spyOn(ThriftReader.prototype, "nextField").mockImplementation(throwBug)],
  ["parquet", "values", () => vi.spyOn(DataPage.prototype, "open").mockImplementation(throwBug)],
  ["orc", "metadata", () => vi.spyOn(ProtoReader.prototype, "next").mockImplementation(throwBug)],
  ["orc", "values", () => vi.spyOn(PlainStream.prototype, "require").mockImplementation(throwBug)],
  ["avro", "metadata", () => vi.spyOn(AvroCursor.prototype, "string").mockImplementation(throwBug)],
  ["avro", "values", () => vi.spyOn(GrowingBytes.prototype, "extend").mockImplementation(throwBug)],
] as const)("a bug in decoding %s %s is INTERNAL, and names the file", async (format, _, plantBug) => {
  const bytes = readFileSync(fixtureFiles(`codecs_${format}`, /^data-/)[0]);
  plantBug();
  const reading = openBytes(OPEN[format], bytes).then(({ file }) => readRows(file, file.fields));
  await expect(reading).rejects.toMatchObject({ code: "INTERNAL", file: "memory-file", cause: BUG });
});

it("a bug in reading a file index is not taken for damage, which a scan would pass over", async () => {
  const index = readFileSync(fixtureFiles("file_index_bitmap", /\.index$/)[0]);
  vi.spyOn(IndexCursor.prototype, "count").mockImplementation(throwBug);
  await expect(selectByFileIndex(index, TRUE, RowSelection.range(0, 60), 60)).rejects.toThrow(TypeError);
});

it("a broken invariant is INTERNAL", () => {
  expect(() => RowSelection.fromBounds([5, 6, 1, 2])).toThrow(expect.objectContaining({ code: "INTERNAL" }));
});

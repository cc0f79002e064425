import {
  asyncBufferFromFile,
  type DecodedArray,
  parquetMetadataAsync,
  parquetRead,
  parquetReadObjects,
} from "hyparquet";
import type { Filter } from "../protocol.ts";
import { hashValue, hundredths, weigh } from "./checksum.ts";
import { compressors } from "./hyparquet-zstd.ts";
import { serve } from "./serve.ts";
import { packageVersion } from "./version.ts";

/** Times stay numbers, which spares it an object a value. */
const parsers = { timestampFromMilliseconds: (millis: bigint) => millis, dateFromDays: (days: number) => days };

/** One file's result, column by column, in pieces. */
interface Part {
  rows: number;
  columns: { fractional: boolean; pieces(): DecodedArray[] }[];
}

async function readFile(path: string, filter?: Filter): Promise<Part> {
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const options = { file, metadata, compressors, parsers };
  const describe = (piecesOf: (name: string) => DecodedArray[]): Part["columns"] =>
    metadata.schema.slice(1).map(({ name, type, converted_type }) => ({
      fractional: type === "DOUBLE" || converted_type === "DECIMAL",
      pieces: () => piecesOf(name),
    }));
  if (filter) {
    const where = { [filter.column]: { $eq: filter.values[0] } };
    const rows = await parquetReadObjects({ ...options, filter: where, usePageIndex: true, useOffsetIndex: true });
    return { rows: rows.length, columns: describe((name) => [rows.map((row) => row[name])]) };
  }
  const chunks: { columnName: string; columnData: DecodedArray; rowStart: number }[] = [];
  await parquetRead({ ...options, onChunk: (chunk) => chunks.push(chunk) });
  chunks.sort((a, b) => a.rowStart - b.rowStart);
  const columns = describe((name) => chunks.filter((c) => c.columnName === name).map((c) => c.columnData));
  return { rows: Number(metadata.num_rows), columns };
}

function checksum({ columns }: Part): number {
  const ids = columns[0].pieces().flatMap((piece) => Array.from(piece as Iterable<bigint>, Number));
  let total = 0;
  columns.forEach(({ fractional, pieces }, position) => {
    let row = 0;
    for (const piece of pieces()) {
      for (const value of piece) {
        total = (total + weigh(ids[row++], position, hashValue(fractional ? hundredths(value) : value))) | 0;
      }
    }
  });
  return total;
}

// It has no Arrow output, so it holds JavaScript values.
await serve({
  version: packageVersion("../node_modules/hyparquet"),
  async run({ files, filter }) {
    const parts: Part[] = [];
    for (const file of files) parts.push(await readFile(file, filter));
    return {
      rows: () => parts.reduce((sum, part) => sum + part.rows, 0),
      checksum: () => parts.reduce((sum, part) => sum + checksum(part), 0) >>> 0,
    };
  },
});

import { setImmediate } from "node:timers/promises";
import { allocateBytes } from "@paimon-scan/base/bytes";
import { Compression, Encoding, PageType, STATISTICS } from "@paimon-scan/reader/formats/parquet/format";
import { Wire } from "@paimon-scan/reader/formats/parquet/thrift";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { isFloat } from "@paimon-scan/reader/types/data-type";
import manifest from "../../../../../package.json" with { type: "json" };
import type { Bound, Encoded, EncodedChunk, EncodedPage, EncodedRows } from "../encoded.ts";
import { type FileSchema, type Leaf, schemaOf, writeElement } from "./schema.ts";
import { ThriftWriter } from "./thrift.ts";

// The calling thread's side: it puts the workers' pages into row groups, and ends with the page indexes and the footer.
// The writer is our own for speed: parquet-wasm 0.8.0 and hyparquet-writer 0.17.0 took 0.8 and 1.0 s of CPU time to encode
// 250,000 rows that polars reads and writes in 0.36 s.

type Portion = Encoded & { giveBack?(): void };

const MAGIC = "PAR1";
/** A row group takes no more portions beyond these. */
const GROUP = { maxBytes: 8 * 1024 * 1024, maxRows: 1024 * 1024, maxPages: 16 * 1024 };
/** The end of the file is made and given out in steps of about this size. */
const STEP_BYTES = 64 * 1024;
/** Describing so many chunks takes a few milliseconds. */
const CHUNKS_PER_TURN = 128;

enum BoundaryOrder {
  Unordered,
  Ascending,
  Descending,
}

/** All that is kept of a chunk until the end, encoded. */
interface WrittenChunk {
  metadata: Uint8Array;
  columnIndex: Uint8Array | undefined;
  offsetIndex: Uint8Array;
}

interface WrittenGroup {
  start: number;
  bytes: number;
  uncompressedBytes: number;
  rowCount: number;
  chunks: WrittenChunk[];
}

/**
 * A chunk has at most one dictionary, and plain pages may follow those that use it. So a portion that has any dictionary
 * starts a row group, and the others join the one before: many small portions make few groups.
 */
export async function* parquetFile(
  fields: readonly Field[],
  read: () => AsyncIterable<Portion>,
): AsyncGenerator<Uint8Array> {
  const schema = schemaOf(fields);
  const groups: WrittenGroup[] = [];
  let held: Portion[] = [];
  let filled = { bytes: 0, rows: 0, pages: 0 };
  let position = MAGIC.length;
  async function* flush(): AsyncGenerator<Uint8Array> {
    // Not sooner, so that a scan that fails at once has written nothing.
    if (position === MAGIC.length) yield new TextEncoder().encode(MAGIC);
    if (held.length === 0) return;
    groups.push(await describeGroup(schema.leaves, held.map(rowsOf), position));
    position += filled.bytes;
    yield held.length === 1 ? held[0].parts[0] : byLeaf(held, filled.bytes);
    for (const portion of held) portion.giveBack?.();
    [held, filled] = [[], { bytes: 0, rows: 0, pages: 0 }];
  }
  for await (const portion of read()) {
    const { rowCount, chunks } = rowsOf(portion);
    const { length } = portion.parts[0];
    const fits = filled.bytes + length <= GROUP.maxBytes && filled.rows + rowCount <= GROUP.maxRows;
    const joins = fits && filled.pages < GROUP.maxPages && chunks.every((chunk) => chunk.dictionaryBytes === 0);
    if (held.length > 0 && !joins) yield* flush();
    held.push(portion);
    filled.bytes += length;
    filled.rows += rowCount;
    filled.pages += sum(chunks, (chunk) => chunk.pages.length);
  }
  yield* flush();
  for (const step of inSteps(endOfFile(schema, groups, position))) {
    yield step;
    await setImmediate();
  }
}

function rowsOf({ rows }: Portion): EncodedRows {
  return rows as EncodedRows;
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

function storedBytes({ dictionaryBytes, pages }: EncodedChunk): number {
  return dictionaryBytes + sum(pages, (page) => page.bytes);
}

/** The portions' pages, with those of each leaf together. */
function byLeaf(portions: readonly Portion[], size: number): Uint8Array {
  const group = allocateBytes(size);
  const starts = portions.map(() => 0);
  let at = 0;
  for (const leaf of rowsOf(portions[0]).chunks.keys()) {
    for (const [i, portion] of portions.entries()) {
      const bytes = storedBytes(rowsOf(portion).chunks[leaf]);
      group.set(portion.parts[0].subarray(starts[i], starts[i] + bytes), at);
      starts[i] += bytes;
      at += bytes;
    }
  }
  return group;
}

async function describeGroup(
  leaves: readonly Leaf[],
  portions: readonly EncodedRows[],
  start: number,
): Promise<WrittenGroup> {
  const out = new ThriftWriter();
  const group: WrittenGroup = {
    start,
    bytes: 0,
    uncompressedBytes: 0,
    rowCount: sum(portions, (rows) => rows.rowCount),
    chunks: [],
  };
  for (const [i, leaf] of leaves.entries()) {
    if ((i + 1) % CHUNKS_PER_TURN === 0) await setImmediate();
    const parts = portions.map(({ chunks }) => chunks[i]);
    const chunk: EncodedChunk = {
      dictionaryBytes: parts[0].dictionaryBytes,
      uncompressedBytes: sum(parts, (part) => part.uncompressedBytes),
      pages: parts.flatMap((part) => part.pages),
    };
    const at = start + group.bytes;
    const codedPages = chunk.dictionaryBytes > 0 ? parts[0].pages.length : 0;
    group.chunks.push({
      metadata: out.fields(() => writeMetadata(out, leaf, chunk, codedPages, at)).take(),
      columnIndex: hasBounds(chunk.pages)
        ? out.fields(() => writeColumnIndex(out, leaf, chunk.pages)).take()
        : undefined,
      offsetIndex: out.fields(() => writeOffsetIndex(out, chunk.pages, at + chunk.dictionaryBytes)).take(),
    });
    group.bytes += storedBytes(chunk);
    group.uncompressedBytes += chunk.uncompressedBytes;
  }
  return group;
}

function isAllNull({ nullCount, slotCount }: EncodedPage): boolean {
  return nullCount === slotCount;
}

function hasBounds(pages: readonly EncodedPage[]): boolean {
  return pages.every((page) => page.min !== undefined || isAllNull(page));
}

/**
 * ColumnMetaData: 1 type, 2 encodings, 3 path_in_schema, 4 codec, 5 num_values, 6 and 7 the sizes uncompressed and
 * stored, 9 data_page_offset, 11 dictionary_page_offset, 12 statistics, 13 encoding_stats (1 page type, 2 encoding, 3 count).
 */
function writeMetadata(out: ThriftWriter, leaf: Leaf, chunk: EncodedChunk, codedPages: number, start: number): void {
  const { dictionaryBytes, uncompressedBytes, pages } = chunk;
  const encodings = [Encoding.Plain, Encoding.Rle, ...(codedPages > 0 ? [Encoding.RleDictionary] : [])];
  const tallies = [
    [PageType.Dictionary, Encoding.Plain, Math.min(1, codedPages)],
    [PageType.Data, Encoding.RleDictionary, codedPages],
    [PageType.Data, Encoding.Plain, pages.length - codedPages],
  ].filter(([, , count]) => count > 0);
  const slotCount = sum(pages, (page) => page.slotCount);
  out
    .i32(1, leaf.physical)
    .list(2, Wire.I32, encodings, (encoding) => out.integer(encoding))
    .list(3, Wire.Binary, leaf.path, (name) => out.string(name))
    .i32(4, Compression.Zstd)
    .i64(5, slotCount)
    .i64(6, uncompressedBytes)
    .i64(7, storedBytes(chunk))
    .i64(9, start + dictionaryBytes)
    .i64(11, dictionaryBytes > 0 ? start : undefined)
    .struct(12, () => writeStatistics(out, leaf, pages))
    .list(13, Wire.Struct, tallies, ([type, encoding, count]) => out.i32(1, type).i32(2, encoding).i32(3, count));
}

function writeStatistics(out: ThriftWriter, leaf: Leaf, pages: readonly EncodedPage[]): void {
  let min: Bound | undefined;
  let max: Bound | undefined;
  for (const page of hasBounds(pages) ? pages : []) {
    if (page.min && (!min || page.min.key < min.key)) min = page.min;
    if (page.max && (!max || page.max.key > max.key)) max = page.max;
  }
  const nullCount = sum(pages, (page) => page.nullCount);
  out
    .i64(STATISTICS.nullCount, nullCount)
    .binary(STATISTICS.max, max?.stored, "latin1")
    .binary(STATISTICS.min, min?.stored, "latin1")
    .flag(STATISTICS.isMaxExact, max?.isExact)
    .flag(STATISTICS.isMinExact, min?.isExact)
    .i64(STATISTICS.nanCount, isFloat(leaf.type) ? sum(pages, (page) => page.nanCount) : undefined);
}

/** ColumnIndex: 1 null_pages, 2 min_values, 3 max_values, 4 boundary_order, 5 null_counts, 8 nan_counts. */
function writeColumnIndex(out: ThriftWriter, leaf: Leaf, pages: readonly EncodedPage[]): void {
  out
    .list(1, Wire.True, pages, (page) => out.byte(isAllNull(page) ? Wire.True : Wire.False))
    .list(2, Wire.Binary, pages, ({ min }) => out.string(min?.stored ?? "", "latin1"))
    .list(3, Wire.Binary, pages, ({ max }) => out.string(max?.stored ?? "", "latin1"))
    .i32(4, boundaryOrder(pages))
    .list(5, Wire.I64, pages, (page) => out.integer(page.nullCount));
  if (isFloat(leaf.type)) out.list(8, Wire.I64, pages, (page) => out.integer(page.nanCount));
}

function boundaryOrder(pages: readonly EncodedPage[]): BoundaryOrder {
  const keys = pages.flatMap(({ min, max }) => (min && max ? [[min.key, max.key]] : []));
  const ascends = (list: typeof keys): boolean =>
    list.every(([min, max], i) => i === 0 || (list[i - 1][0] <= min && list[i - 1][1] <= max));
  if (ascends(keys)) return BoundaryOrder.Ascending;
  return ascends(keys.reverse()) ? BoundaryOrder.Descending : BoundaryOrder.Unordered;
}

/** OffsetIndex: 1 page_locations (1 offset, 2 compressed_page_size, 3 first_row_index). */
function writeOffsetIndex(out: ThriftWriter, pages: readonly EncodedPage[], start: number): void {
  let [offset, firstRow] = [start, 0];
  out.list(1, Wire.Struct, pages, ({ bytes, rowCount }) => {
    out.i64(1, offset).i32(2, bytes).i64(3, firstRow);
    offset += bytes;
    firstRow += rowCount;
  });
}

/**
 * FileMetaData: 1 version, 2 schema, 3 num_rows, 4 row_groups, 6 created_by, 7 column_orders (1 the type's own).
 * RowGroup: 1 columns, 2 total_byte_size, 3 num_rows, 5 file_offset, 6 total_compressed_size.
 * ColumnChunk: 2 file_offset, 3 meta_data, 4 and 5 the offset index's place and size, 6 and 7 the column index's.
 */
function* endOfFile({ elements, leaves }: FileSchema, groups: WrittenGroup[], start: number): Generator<Uint8Array> {
  let [columnIndexAt, offsetIndexAt] = [start, start];
  for (const { chunks } of groups) {
    for (const { columnIndex } of chunks) if (columnIndex) yield columnIndex;
    offsetIndexAt += sum(chunks, ({ columnIndex }) => columnIndex?.length ?? 0);
  }
  for (const { chunks } of groups) for (const { offsetIndex } of chunks) yield offsetIndex;
  const out = new ThriftWriter();
  const writeChunk = ({ metadata, offsetIndex, columnIndex }: WrittenChunk): void => {
    out.i64(2, 0).encodedStruct(3, metadata).i64(4, offsetIndexAt).i32(5, offsetIndex.length);
    if (columnIndex) out.i64(6, columnIndexAt).i32(7, columnIndex.length);
    offsetIndexAt += offsetIndex.length;
    columnIndexAt += columnIndex?.length ?? 0;
  };
  const rowCount = sum(groups, (group) => group.rowCount);
  out.i32(1, 1).list(2, Wire.Struct, elements, (element) => writeElement(out, element));
  out.i64(3, rowCount).listHeader(4, Wire.Struct, groups.length);
  let footerBytes = 0;
  for (const group of groups) {
    out.fields(() => {
      out.list(1, Wire.Struct, group.chunks, writeChunk);
      out.i64(2, group.uncompressedBytes).i64(3, group.rowCount).i64(5, group.start).i64(6, group.bytes);
    });
    footerBytes += out.length;
    yield out.take();
  }
  out.binary(6, `paimon-scan version ${manifest.version}`);
  out.list(7, Wire.Struct, leaves, () => out.struct(1)).byte(Wire.Stop);
  const length = new Uint8Array(Uint32Array.of(footerBytes + out.length).buffer);
  yield* [out.take(), length, Buffer.from(MAGIC)];
}

function* inSteps(parts: Iterable<Uint8Array>): Generator<Uint8Array> {
  let held: Uint8Array[] = [];
  let size = 0;
  for (const part of parts) {
    held.push(part);
    size += part.length;
    if (size >= STEP_BYTES) {
      yield new Uint8Array(Buffer.concat(held));
      [held, size] = [[], 0];
    }
  }
  if (size > 0) yield new Uint8Array(Buffer.concat(held));
}

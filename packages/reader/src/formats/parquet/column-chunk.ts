import { corrupt, unsupported } from "@paimon-scan/base/errors";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { type Compression, type Encoding, PageType, STATISTICS, usesDictionary } from "./format.ts";
import type { Leaf } from "./schema.ts";
import { required, type ThriftStruct } from "./thrift.ts";

/** One leaf's pages in one row group. */
export interface ColumnChunk {
  leaf: Leaf;
  rowCount: number;
  slotCount: number;
  compression: Compression;
  start: number;
  end: number;
  /** About how large its values are once decoded. */
  decodedBytes: number;
  /** About what a reader keeps of it between reads: the dictionary and a page, decompressed. */
  heldBytes: number;
  /** How many data pages there are, if known. */
  pageCount: number | undefined;
  /** How many data pages use the dictionary, if known. They come first. */
  dictionaryPageCount: number | undefined;
  statistics: ThriftStruct | undefined;
  bloomFilter: { offset: number; length: number | undefined } | undefined;
  offsetIndex: ByteRange | undefined;
  columnIndex: ByteRange | undefined;
  /** The two indexes, once loaded. Null if one has failed a check. */
  locations?: PageLocations | null;
  pageStatistics?: PageStatistics | null;
}

/** A chunk's offset index. */
export interface PageLocations {
  offsets: number[];
  sizes: number[];
  /** One more than there are pages: the last is the chunk's row count. */
  firstRows: number[];
}

/** A chunk's column index, with bounds as they are stored. */
export interface PageStatistics {
  isAllNull: boolean[];
  mins: Uint8Array[];
  maxes: Uint8Array[];
  nullCounts: number[] | undefined;
}

const COLUMN_CHUNK = {
  filePath: 1,
  metadata: 3,
  offsetIndexOffset: 4,
  offsetIndexLength: 5,
  columnIndexOffset: 6,
  columnIndexLength: 7,
  cryptoMetadata: 8,
};
const COLUMN_METADATA = {
  type: 1,
  codec: 4,
  valueCount: 5,
  uncompressedBytes: 6,
  compressedBytes: 7,
  dataPageOffset: 9,
  dictionaryPageOffset: 11,
  statistics: 12,
  encodingStats: 13,
  bloomFilterOffset: 14,
  bloomFilterLength: 15,
  sizeStatistics: 16,
};
const ENCODING_STATS = { pageType: 1, encoding: 2, count: 3 };
const SIZE_STATISTICS = { unencodedBytes: 1 };
const MAGIC_BYTES = 4;
/** What most writers aim at. */
const USUAL_PAGE_BYTES = 1024 * 1024;

/** `dataEnd` is where the footer starts in the file. */
export function parseChunk(thrift: ThriftStruct, leaf: Leaf, rowCount: number, dataEnd: number): ColumnChunk {
  if (thrift.struct(COLUMN_CHUNK.cryptoMetadata))
    throw unsupported(`Column ${leaf.path} is encrypted, which is not supported.`);
  if (thrift.bytes(COLUMN_CHUNK.filePath)?.length)
    throw unsupported(`Column ${leaf.path} lies in another file, which is not supported.`);
  const meta = required(thrift.struct(COLUMN_CHUNK.metadata), "column chunk");
  const dataStart = meta.size(COLUMN_METADATA.dataPageOffset, "page offset");
  const dictionaryStart = meta.integer(COLUMN_METADATA.dictionaryPageOffset) ?? 0;
  const start = dictionaryStart >= MAGIC_BYTES && dictionaryStart < dataStart ? dictionaryStart : dataStart;
  const end = start + meta.size(COLUMN_METADATA.compressedBytes, "chunk size");
  const slotCount = meta.size(COLUMN_METADATA.valueCount, "value count");
  const hasValidCount = leaf.nesting.depth === 0 ? slotCount === rowCount : slotCount >= rowCount;
  if (meta.integer(COLUMN_METADATA.type) !== leaf.physical || start < MAGIC_BYTES || end > dataEnd || !hasValidCount) {
    throw corrupt(`The metadata of column ${leaf.path} does not fit the file.`);
  }
  const dataPages =
    meta
      .structs(COLUMN_METADATA.encodingStats)
      ?.filter((stats) => stats.integer(ENCODING_STATS.pageType) !== PageType.Dictionary) ?? [];
  const bloomOffset = meta.integer(COLUMN_METADATA.bloomFilterOffset) ?? 0;
  const pageCount = countPages(dataPages, () => true);
  return {
    leaf,
    rowCount,
    slotCount,
    compression: meta.size(COLUMN_METADATA.codec, "codec"),
    start,
    end,
    decodedBytes: estimateDecodedBytes(meta, leaf, slotCount),
    heldBytes: estimateHeldBytes(meta, (dataStart - start) / (end - start), pageCount),
    pageCount,
    dictionaryPageCount: countPages(dataPages, usesDictionary),
    statistics: meta.struct(COLUMN_METADATA.statistics),
    bloomFilter:
      bloomOffset > 0 ? { offset: bloomOffset, length: meta.integer(COLUMN_METADATA.bloomFilterLength) } : undefined,
    offsetIndex: indexRange(
      thrift.integer(COLUMN_CHUNK.offsetIndexOffset),
      thrift.integer(COLUMN_CHUNK.offsetIndexLength),
    ),
    columnIndex: indexRange(
      thrift.integer(COLUMN_CHUNK.columnIndexOffset),
      thrift.integer(COLUMN_CHUNK.columnIndexLength),
    ),
  };
}

function indexRange(offset = 0, length = 0): ByteRange | undefined {
  return offset > 0 && length > 0 ? { offset, length } : undefined;
}

function countPages(encodingStats: ThriftStruct[], isCounted: (encoding?: Encoding) => boolean): number | undefined {
  if (encodingStats.length === 0) return undefined;
  return encodingStats.reduce(
    (total, stats) =>
      total + (isCounted(stats.integer(ENCODING_STATS.encoding)) ? (stats.integer(ENCODING_STATS.count) ?? 0) : 0),
    0,
  );
}

function estimateHeldBytes(meta: ThriftStruct, dictionaryShare: number, pageCount: number | undefined): number {
  const bytes = Math.max(0, meta.integer(COLUMN_METADATA.uncompressedBytes) ?? 0);
  const dictionaryBytes = dictionaryShare > 0 ? bytes * Math.min(1, dictionaryShare) : 0;
  const dataBytes = bytes - dictionaryBytes;
  return dictionaryBytes + (pageCount ? dataBytes / pageCount : Math.min(dataBytes, USUAL_PAGE_BYTES));
}

function estimateDecodedBytes(meta: ThriftStruct, leaf: Leaf, slotCount: number): number {
  if (leaf.width > 0) return slotCount * (leaf.type.kind === "decimal" ? 16 : leaf.width);
  // A dictionary hides how long its strings are; the bounds are a sample of two.
  const statistics = meta.struct(COLUMN_METADATA.statistics);
  const sampled =
    ((statistics?.bytes(STATISTICS.max)?.length ?? 16) + (statistics?.bytes(STATISTICS.min)?.length ?? 16)) / 2;
  const valueCount = slotCount - (statistics?.integer(STATISTICS.nullCount) ?? 0);
  const guessed = Math.max(
    (meta.integer(COLUMN_METADATA.uncompressedBytes) ?? 0) - 4 * valueCount,
    valueCount * sampled,
  );
  return (
    slotCount * 4 +
    Math.max(0, meta.struct(COLUMN_METADATA.sizeStatistics)?.integer(SIZE_STATISTICS.unencodedBytes) ?? guessed)
  );
}

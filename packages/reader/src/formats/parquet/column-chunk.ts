import { corrupt, unsupported } from "@paimon-scan/base/errors";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { type Compression, PageType, STATISTICS, usesDictionary } from "./format.ts";
import type { Leaf } from "./schema.ts";
import { type Integers, required, sizeIn, type ThriftReader, type ThriftStruct, Wire } from "./thrift.ts";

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

/** What is used of a chunk's stored metadata. */
interface Stated {
  integers: Integers;
  statistics: ThriftStruct | undefined;
  unencodedBytes: number | undefined;
  pageCount: number | undefined;
  dictionaryPageCount: number | undefined;
}

/** `reader` is at the chunk's struct. `dataEnd` is where the footer starts in the file. */
export function parseChunk(reader: ThriftReader, leaf: Leaf, rowCount: number, dataEnd: number): ColumnChunk {
  let found: Stated | undefined;
  const chunk = reader.integers((id) => {
    if (id === COLUMN_CHUNK.cryptoMetadata && reader.type === Wire.Struct)
      throw unsupported(`Column ${leaf.path} is encrypted, which is not supported.`);
    if (id === COLUMN_CHUNK.metadata && reader.type === Wire.Struct) found = readStated(reader);
    else if (id !== COLUMN_CHUNK.filePath || reader.type !== Wire.Binary) return false;
    else if (reader.binary().length > 0)
      throw unsupported(`Column ${leaf.path} lies in another file, which is not supported.`);
    return true;
  });
  const stated = required<Stated>(found, "column chunk");
  const { integers: meta, pageCount } = stated;
  const dataStart = sizeIn(meta[COLUMN_METADATA.dataPageOffset], "page offset");
  const dictionaryStart = meta[COLUMN_METADATA.dictionaryPageOffset] ?? 0;
  const start = dictionaryStart >= MAGIC_BYTES && dictionaryStart < dataStart ? dictionaryStart : dataStart;
  const end = start + sizeIn(meta[COLUMN_METADATA.compressedBytes], "chunk size");
  const slotCount = sizeIn(meta[COLUMN_METADATA.valueCount], "value count");
  const hasValidCount = leaf.nesting.depth === 0 ? slotCount === rowCount : slotCount >= rowCount;
  if (meta[COLUMN_METADATA.type] !== leaf.physical || start < MAGIC_BYTES || end > dataEnd || !hasValidCount) {
    throw corrupt(`The metadata of column ${leaf.path} does not fit the file.`);
  }
  const bloomOffset = meta[COLUMN_METADATA.bloomFilterOffset] ?? 0;
  return {
    leaf,
    rowCount,
    slotCount,
    compression: sizeIn(meta[COLUMN_METADATA.codec], "codec"),
    start,
    end,
    decodedBytes: estimateDecodedBytes(stated, leaf, slotCount),
    heldBytes: estimateHeldBytes(meta, (dataStart - start) / (end - start), pageCount),
    pageCount,
    dictionaryPageCount: stated.dictionaryPageCount,
    statistics: stated.statistics,
    bloomFilter: bloomOffset > 0 ? { offset: bloomOffset, length: meta[COLUMN_METADATA.bloomFilterLength] } : undefined,
    offsetIndex: indexRange(chunk[COLUMN_CHUNK.offsetIndexOffset], chunk[COLUMN_CHUNK.offsetIndexLength]),
    columnIndex: indexRange(chunk[COLUMN_CHUNK.columnIndexOffset], chunk[COLUMN_CHUNK.columnIndexLength]),
  };
}

function readStated(reader: ThriftReader): Stated {
  let statistics: ThriftStruct | undefined;
  let unencodedBytes: number | undefined;
  let pageCount: number | undefined;
  let dictionaryPageCount: number | undefined;
  const integers = reader.integers((id) => {
    if (id === COLUMN_METADATA.statistics && reader.type === Wire.Struct) statistics = reader.struct();
    else if (id === COLUMN_METADATA.sizeStatistics && reader.type === Wire.Struct) {
      unencodedBytes = reader.integers()[SIZE_STATISTICS.unencodedBytes];
    } else if (id === COLUMN_METADATA.encodingStats && reader.isAtStructs) {
      for (let left = reader.structCount(); left > 0; left--) {
        const stats = reader.integers();
        if (stats[ENCODING_STATS.pageType] === PageType.Dictionary) continue;
        const count = stats[ENCODING_STATS.count] ?? 0;
        pageCount = (pageCount ?? 0) + count;
        dictionaryPageCount = (dictionaryPageCount ?? 0) + (usesDictionary(stats[ENCODING_STATS.encoding]) ? count : 0);
      }
    } else return false;
    return true;
  });
  return { integers, statistics, unencodedBytes, pageCount, dictionaryPageCount };
}

function indexRange(offset = 0, length = 0): ByteRange | undefined {
  return offset > 0 && length > 0 ? { offset, length } : undefined;
}

function estimateHeldBytes(meta: Integers, dictionaryShare: number, pageCount: number | undefined): number {
  const bytes = Math.max(0, meta[COLUMN_METADATA.uncompressedBytes] ?? 0);
  const dictionaryBytes = dictionaryShare > 0 ? bytes * Math.min(1, dictionaryShare) : 0;
  const dataBytes = bytes - dictionaryBytes;
  return dictionaryBytes + (pageCount ? dataBytes / pageCount : Math.min(dataBytes, USUAL_PAGE_BYTES));
}

function estimateDecodedBytes({ integers, statistics, unencodedBytes }: Stated, leaf: Leaf, slotCount: number): number {
  if (leaf.width > 0) return slotCount * (leaf.type.kind === "decimal" ? 16 : leaf.width);
  // A dictionary hides how long its strings are; the bounds are a sample of two.
  const sampled =
    ((statistics?.bytes(STATISTICS.max)?.length ?? 16) + (statistics?.bytes(STATISTICS.min)?.length ?? 16)) / 2;
  const valueCount = slotCount - (statistics?.integer(STATISTICS.nullCount) ?? 0);
  const guessed = Math.max((integers[COLUMN_METADATA.uncompressedBytes] ?? 0) - 4 * valueCount, valueCount * sampled);
  return slotCount * 4 + Math.max(0, unencodedBytes ?? guessed);
}

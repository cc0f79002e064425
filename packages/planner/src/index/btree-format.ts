import { corrupt } from "@paimon-scan/base/errors";
import { crc32 } from "@paimon-scan/reader/codec/crc32";
import { readRoaring64 } from "@paimon-scan/reader/selection/roaring";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { forEachPaced, pause } from "../pacing.ts";
import { Block, TRAILER_BYTES, unpackBlock, VarintCursor } from "./block.ts";
import { type IndexFormat, type ParsedRoot, type RowsPage, rowsPage, UNKNOWN_LAYOUT, unionOf } from "./index-format.ts";
import type { ReadRange } from "./page-reader.ts";

// The footer, little-endian: 0 bloom filter, 20 directory, 32 null bitmap, 44 version, 48 magic.
const FOOTER_BYTES = 52;
const MAGIC = 0x50425449;
const POSTING = { single: 0, gaps: 1, bitmap: 2 };
const CRC_BYTES = 4;
/** Sorting so many takes a few milliseconds. */
const ROWS_PER_SORT = 32_768;
/** A block ends with a number and a byte that says whether that is the size of every entry, or their count. */
const BLOCK_END_BYTES = 5;

export const BTREE: IndexFormat = { directoryKey: "last", parseRoot, parseBlock, parseNullBitmap };

async function parseRoot(fileSize: number, read: ReadRange): Promise<ParsedRoot> {
  const footer = await read({ offset: fileSize - FOOTER_BYTES, length: FOOTER_BYTES });
  if (footer.readUInt32LE(48) !== MAGIC) throw corrupt("The file does not end as a BTree index does.");
  const version = footer.readUInt32LE(44);
  if (version !== 1 && version !== 2) return UNKNOWN_LAYOUT;
  const rowsOf = version === 1 ? rowsOfLists : rowsOfPostings;
  const rangeAt = (at: number, extraBytes: number): ByteRange => ({
    offset: Number(footer.readBigInt64LE(at)),
    length: footer.readUInt32LE(at + 8) + extraBytes,
  });
  const directory = await parseBlock(await read(rangeAt(20, TRAILER_BYTES)));
  const nullBitmap = rangeAt(32, CRC_BYTES);
  return {
    directory,
    nullBitmap: nullBitmap.length > CRC_BYTES ? nullBitmap : undefined,
    rowsOf,
    weight: directory.weight,
  };
}

async function parseBlock(stored: Buffer): Promise<Block> {
  const bytes = await unpackBlock(stored);
  const end = bytes.length - BLOCK_END_BYTES;
  if (end < 0) throw corrupt("An index block is cut short.");
  const listedOffsets = bytes.readUInt8(end + 4) === 0 ? 0 : bytes.readUInt32LE(end);
  if (4 * listedOffsets > end) throw corrupt("An index block lists more entries than it can hold.");
  const cursor = new VarintCursor(bytes, 0, end - 4 * listedOffsets);
  const bounds: number[] = [];
  while (!cursor.atEnd) bounds.push(cursor.skipSized(), cursor.position, cursor.skipSized(), cursor.position);
  return new Block(bytes, bounds);
}

function parseNullBitmap(stored: Buffer): RowsPage {
  const bitmap = stored.subarray(0, -CRC_BYTES);
  if (crc32(bitmap) !== stored.readUInt32LE(bitmap.length)) throw corrupt("An index's null bitmap fails its checksum.");
  return rowsPage(readRoaring64(bitmap).rows);
}

/** In version 1, a value is a count and that many rows. */
async function rowsOfLists(values: VarintCursor[]): Promise<RowSelection> {
  const rows: number[] = [];
  await forEachPaced(values, (value) => {
    for (let count = value.next(); count > 0; count--) rows.push(value.next());
  });
  return selectionOf(rows);
}

/** In version 2, a value starts with its kind: one row, a count and the gaps between that many rows, or a bitmap. */
async function rowsOfPostings(values: VarintCursor[]): Promise<RowSelection> {
  const rows: number[] = [];
  const bitmaps: RowSelection[] = [];
  await forEachPaced(values, (value) => {
    const kind = value.next();
    if (kind === POSTING.bitmap) {
      bitmaps.push(readRoaring64(value.rest()).rows);
      return;
    }
    if (kind !== POSTING.single && kind !== POSTING.gaps) throw corrupt(`An index entry has the unknown kind ${kind}.`);
    for (let count = kind === POSTING.single ? 1 : value.next(), row = 0; count > 0; count--) {
      row += value.next();
      rows.push(row);
    }
  });
  return unionOf([await selectionOf(rows), ...bitmaps]);
}

async function selectionOf(rows: readonly number[]): Promise<RowSelection> {
  if (rows.length <= ROWS_PER_SORT) return RowSelection.fromRows(rows);
  const half = rows.length >>> 1;
  const first = await selectionOf(rows.slice(0, half));
  await pause();
  const second = await selectionOf(rows.slice(half));
  await pause();
  return first.union(second);
}

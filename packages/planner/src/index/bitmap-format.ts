import { corrupt } from "@paimon-scan/base/errors";
import { readRoaring64 } from "@paimon-scan/reader/selection/roaring";
import type { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { Block, TRAILER_BYTES, unpackBlock, VarintCursor } from "./block.ts";
import { type IndexFormat, type ParsedRoot, type RowsPage, rowsPage, UNKNOWN_LAYOUT, unionOf } from "./index-format.ts";
import type { PageReader, ReadRange } from "./page-reader.ts";

// The footer, big-endian: 0 null rows, 12 other rows, 24 directory, 36 number of keys, 40 version, 44 magic.
const FOOTER_BYTES = 48;
const MAGIC = 0x42474958;
const VERSION = 1;

export const BITMAP: IndexFormat = {
  directoryKey: "first",
  parseRoot,
  parseBlock,
  parseNullBitmap: parseBitmap,
};

async function parseRoot(fileSize: number, read: ReadRange): Promise<ParsedRoot> {
  // Early releases wrote another layout, with no footer, under the same type name.
  if (fileSize < FOOTER_BYTES) return UNKNOWN_LAYOUT;
  const footer = await read({ offset: fileSize - FOOTER_BYTES, length: FOOTER_BYTES });
  if (footer.readUInt32BE(44) !== MAGIC || footer.readUInt32BE(40) !== VERSION) return UNKNOWN_LAYOUT;
  const rangeAt = (at: number, extraBytes: number): ByteRange => ({
    offset: Number(footer.readBigInt64BE(at)),
    length: footer.readUInt32BE(at + 8) + extraBytes,
  });
  const directory = await parseBlock(await read(rangeAt(24, TRAILER_BYTES)));
  return { directory, nullBitmap: rangeAt(0, 0), rowsOf, weight: directory.weight };
}

async function parseBlock(stored: Buffer): Promise<Block> {
  const bytes = await unpackBlock(stored);
  const cursor = new VarintCursor(bytes);
  const bounds: number[] = [];
  for (let count = cursor.next(); count > 0; count--) {
    bounds.push(cursor.skipSized(), cursor.position, cursor.position);
    cursor.next();
    cursor.next();
    bounds.push(cursor.position);
  }
  return new Block(bytes, bounds);
}

function parseBitmap(stored: Buffer): RowsPage {
  const { rows, byteLength } = readRoaring64(stored);
  if (byteLength !== stored.length) throw corrupt("A bitmap of an index has bytes left over.");
  return rowsPage(rows);
}

async function rowsOf(values: VarintCursor[], pages: PageReader): Promise<RowSelection> {
  const ranges = values.map((value) => ({ offset: value.next(), length: value.next() }));
  return unionOf((await pages.pages(ranges, parseBitmap)).map((page) => page.rows));
}

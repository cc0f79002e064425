import type { Pause } from "@paimon-scan/base/abort";
import { bytesOf } from "@paimon-scan/base/bytes";
import { type Compress, compressedBound, loadZstd } from "@paimon-scan/reader/codec/zstd";
import type { Batch, Column } from "@paimon-scan/reader/column/column";
import { Encoding, PageType, Physical } from "@paimon-scan/reader/formats/parquet/format";
import type { Scratch } from "@paimon-scan/reader/kernels/workspace";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { Conversion, Order } from "../../../assembly/protocol.ts";
import type { Encoded, EncodedChunk, EncodedPage, EncoderContext } from "../encoded.ts";
import { type Arena, type Span, withArena } from "../kernels.ts";
import { boundsOf } from "./bounds.ts";
import { bitsFor, Dictionary } from "./dictionary.ts";
import { cannotHold, type Leaf, schemaOf } from "./schema.ts";
import { Shredder, type Slots } from "./shred.ts";
import { ThriftWriter } from "./thrift.ts";

/** A page is compressed in about two milliseconds, and is small enough to be worth skipping. */
const PAGE = { maxBytes: 256 * 1024, maxRows: 20_000 };
const ZSTD_LEVEL = 1;
/** Fewer rows than this join a row group that others have begun, and so can bring no dictionary. */
const MIN_GROUP_ROWS = 16 * 1024;
/** More than a page's header takes. */
const HEADER_BYTES = 64;

let compressor: Promise<Compress> | undefined;

/** The rows as a chunk of pages for each leaf, in one part. */
export async function encodeRows(
  fields: readonly Field[],
  { rowCount, columns }: Batch,
  { pause, lends = false }: EncoderContext,
): Promise<Encoded> {
  compressor ??= loadZstd().then((zstd) => zstd.compressor(ZSTD_LEVEL));
  const compress = await compressor;
  return withArena(async (arena) => {
    const writer = new ChunkWriter(arena, compress, pause);
    const chunks: EncodedChunk[] = [];
    for (const leaf of schemaOf(fields).leaves) chunks.push(await writer.write(leaf, columns[leaf.column]));
    return { parts: [writer.copyOut(lends)], guardedCells: 0, rows: { rowCount, chunks } };
  });
}

/** A page in the kernels' memory: its encoded levels, then its values in plain form. It lasts until the next. */
interface PlainPage {
  counts: Pick<EncodedPage, "rowCount" | "slotCount" | "nullCount">;
  levels: Span;
  values: Span;
  valueCount: number;
}

/** A page that waits for its chunk's dictionary to be whole. */
interface CodedPage {
  facts: Omit<EncodedPage, "bytes">;
  levels: Uint8Array;
  /** Counted from the chunk's first code. */
  codes: number;
  valueCount: number;
}

/** Works on a page at a time, so that it stays in the processor's cache from its layout to its compression. */
class ChunkWriter {
  private size = 0;
  private uncompressedBytes = 0;
  private readonly header = new ThriftWriter();
  private readonly report: number;
  /** `codes` and `dictionary` last for a chunk and `out` for all; the others, until the next pause. */
  private readonly blocks: Record<"source" | "offsets" | "picks" | "body" | "codes" | "dictionary" | "out", Scratch>;

  constructor(
    private readonly arena: Arena,
    private readonly compress: Compress,
    private readonly pause: Pause | undefined,
  ) {
    this.report = arena.allocate(24);
    const [source, offsets, picks, body, codes, dictionary, out] = Array.from({ length: 7 }, () => arena.scratch());
    this.blocks = { source, offsets, picks, body, codes, dictionary, out };
  }

  async write(leaf: Leaf, column: Column): Promise<EncodedChunk> {
    const shredder = new Shredder(leaf, column);
    this.uncompressedBytes = 0;
    const mayCode = column.length >= MIN_GROUP_ROWS && leaf.physical !== Physical.Boolean;
    const coded = mayCode ? await this.writeCoded(leaf, shredder) : undefined;
    const chunk = coded ?? { dictionaryBytes: 0, pages: await this.writePlainPages(leaf, shredder) };
    return { ...chunk, uncompressedBytes: this.uncompressedBytes };
  }

  copyOut(lends: boolean): Uint8Array {
    return this.arena.copyOut(this.blocks.out.address, this.size, lends);
  }

  private async writePlainPages(leaf: Leaf, shredder: Shredder): Promise<EncodedPage[]> {
    const pages: EncodedPage[] = [];
    for (let row = 0; row < shredder.rowCount; row += pages[pages.length - 1].rowCount) {
      await this.pause?.();
      const { counts, levels, values, valueCount } = this.layOut(leaf, shredder, row);
      const bounds = boundsOf(this.arena, leaf, values, this.report);
      const isPacked = leaf.physical === Physical.Boolean;
      const end = isPacked ? this.arena.kernels.packBooleans(values[0], valueCount, values[0]) : values[1];
      pages.push({ ...counts, ...bounds, bytes: this.dataPage([levels[0], end], counts.slotCount, Encoding.Plain) });
    }
    return pages;
  }

  /** Writes nothing unless values repeat enough for a dictionary to pay. That mostly shows in the first page or two. */
  private async writeCoded(
    leaf: Leaf,
    shredder: Shredder,
  ): Promise<Omit<EncodedChunk, "uncompressedBytes"> | undefined> {
    const { arena, blocks } = this;
    const { heap, kernels } = arena;
    const dictionary = Dictionary.start(heap, blocks.dictionary, shredder.valueCount());
    if (!dictionary) return undefined;
    const coded: CodedPage[] = [];
    for (let row = 0, codes = 0; row < shredder.rowCount; ) {
      await this.pause?.();
      const { counts, levels, values, valueCount } = this.layOut(leaf, shredder, row);
      // Each page's codes are followed by the 16 bytes that `encodeHybrid` clears.
      const next = codes + 2 * valueCount + 16;
      const at = blocks.codes.reserve(next, codes) + codes;
      if (!kernels.addToDictionary(dictionary.state, ...values, leaf.width, at)) return undefined;
      // Comparing strings is slow, so each is taken once.
      const distinct = leaf.order === Order.Bytes ? dictionary.stringsOf(at, valueCount, blocks.source) : values;
      const facts = { ...counts, ...boundsOf(arena, leaf, distinct, this.report) };
      coded.push({ facts, levels: heap.view(levels[0], levels[1] - levels[0]).slice(), codes, valueCount });
      [row, codes] = [row + counts.rowCount, next];
    }
    if (!dictionary.paysFor(coded.reduce((total, page) => total + page.valueCount, 0))) return undefined;
    const dictionaryBytes = this.dictionaryPage(dictionary);
    const bits = bitsFor(dictionary.count - 1);
    const pages: EncodedPage[] = [];
    for (const { facts, levels, codes, valueCount } of coded) {
      await this.pause?.();
      const body = blocks.body.reserve(levels.length + 1 + hybridBound(valueCount));
      heap.write(body, levels);
      heap.bytes[body + levels.length] = bits;
      const end = kernels.encodeHybrid(blocks.codes.address + codes, valueCount, bits, body + levels.length + 1);
      pages.push({ ...facts, bytes: this.dataPage([body, end], facts.slotCount, Encoding.RleDictionary) });
    }
    return { dictionaryBytes, pages };
  }

  private layOut(leaf: Leaf, shredder: Shredder, row: number): PlainPage {
    const endRow = endOfPage(shredder, row, shredder.rowCount);
    const slots = shredder.slotsBetween(row, endRow);
    const { count, valueCount } = slots;
    const body = this.blocks.body.reserve(2 * (4 + hybridBound(count)) + shredder.bytesBetween(row, endRow));
    const at = this.writeLevels(leaf, slots, body);
    const end = valueCount > 0 ? this.writePlain(leaf, shredder.values, slots, at) : at;
    const counts = { rowCount: endRow - row, slotCount: count, nullCount: count - valueCount };
    return { counts, levels: [body, at], values: [at, end], valueCount };
  }

  /** Returns the address after the values. */
  private writePlain(
    leaf: Leaf,
    column: Shredder["values"],
    { first, end, picks, valueCount }: Slots,
    out: number,
  ): number {
    const { arena, blocks } = this;
    const picksAt = picks ? arena.copyIn(picks, blocks.picks) : 0;
    if (column.layout === "bytes") {
      const offsets = arena.copyIn(column.offsets.subarray(first, end + 1), blocks.offsets);
      const data = arena.copyIn(column.data.subarray(column.offsets[first], column.offsets[end]), blocks.source);
      return arena.kernels.plainStrings(offsets, data, picksAt, valueCount, out);
    }
    const source = bytesOf(column.values).subarray(first * column.width, end * column.width);
    const { conversion, width } = leaf;
    if (!picks && conversion === Conversion.Copy) {
      arena.heap.write(out, source);
    } else if (
      !arena.kernels.plainFixed(arena.copyIn(source, blocks.source), picksAt, valueCount, conversion, width, out)
    ) {
      throw cannotHold(leaf.path[0], "a decimal with more digits than its type allows");
    }
    return out + valueCount * width;
  }

  /** Each kind goes after its length. Returns the address after them. */
  private writeLevels(
    { maxRepetition, maxDefinition }: Leaf,
    { count, repetitions, definitions }: Slots,
    out: number,
  ): number {
    const { heap, kernels } = this.arena;
    const source = this.blocks.source.reserve(2 * count);
    let at = out;
    const add = (levels: Uint16Array | undefined, max: number): void => {
      if (max === 0) return;
      if (levels) heap.write(source, bytesOf(levels));
      else new Uint16Array(heap.bytes.buffer, source, count).fill(max);
      const end = kernels.encodeHybrid(source, count, bitsFor(max), at + 4);
      heap.bytes.writeInt32LE(end - at - 4, at);
      at = end;
    };
    add(repetitions, maxRepetition);
    add(definitions, maxDefinition);
    return at;
  }

  /** DictionaryPageHeader, field 7: 1 num_values, 2 encoding. */
  private dictionaryPage({ count, values }: Dictionary): number {
    const { header } = this;
    return this.page(PageType.Dictionary, values, () =>
      header.struct(7, () => header.i32(1, count).i32(2, Encoding.Plain)),
    );
  }

  /** DataPageHeader, field 5: 1 num_values, 2 encoding, 3 and 4 the encodings of the levels. */
  private dataPage(body: Span, slotCount: number, encoding: Encoding): number {
    const { header } = this;
    return this.page(PageType.Data, body, () =>
      header.struct(5, () => header.i32(1, slotCount).i32(2, encoding).i32(3, Encoding.Rle).i32(4, Encoding.Rle)),
    );
  }

  /** PageHeader: 1 type, 2 uncompressed_page_size, 3 compressed_page_size. Returns the size as it is stored. */
  private page(type: PageType, [body, end]: Span, writeDetails: () => void): number {
    const { header, arena } = this;
    const bound = compressedBound(end - body);
    const at = this.blocks.out.reserve(this.size + HEADER_BYTES + bound, this.size) + this.size;
    const writeHeader = (frameBytes: number): number => {
      header.length = 0;
      header.fields(() => {
        header
          .i32(1, type)
          .i32(2, end - body)
          .i32(3, frameBytes);
        writeDetails();
      });
      return header.length;
    };
    // The header's length hardly depends on the frame's, so the frame seldom has to move.
    const frame = at + writeHeader((end - body) >>> 1);
    const frameBytes = this.compress(arena.heap.view(frame, bound), arena.heap.view(body, end - body));
    const place = at + writeHeader(frameBytes);
    if (place !== frame) arena.heap.bytes.copyWithin(place, frame, frame + frameBytes);
    arena.heap.write(at, header.bytes);
    this.uncompressedBytes += header.length + end - body;
    this.size += header.length + frameBytes;
    return header.length + frameBytes;
  }
}

/** As many rows as fit, and at least one. */
function endOfPage(shredder: Shredder, firstRow: number, rowCount: number): number {
  let [fits, tooMany] = [firstRow + 1, Math.min(rowCount, firstRow + PAGE.maxRows) + 1];
  while (tooMany - fits > 1) {
    const middle = (fits + tooMany) >>> 1;
    if (shredder.bytesBetween(firstRow, middle) <= PAGE.maxBytes) fits = middle;
    else tooMany = middle;
  }
  return fits;
}

function hybridBound(count: number): number {
  return 18 * Math.ceil(count / 8);
}

import { corrupt, hasCode, unsupported } from "@paimon-scan/base/errors";
import type { Scratch, Workspace } from "../../kernels/workspace.ts";
import { RowSelection } from "../../selection/row-selection.ts";
import { Encoding, PageType, Physical, usesDictionary } from "./format.ts";
import type { Gathered } from "./gathered.ts";
import { decompressPage, type PageCodec } from "./page-codec.ts";
import { type PageHeader, type StoredPage, verifyChecksum } from "./page-header.ts";
import type { Leaf } from "./schema.ts";
import { checked, damagedValues, lengthPrefixed, type Span, toPlain } from "./transcode.ts";
import type { PlainCursor } from "./values.ts";

/** Smaller pages are always decompressed whole. */
const MIN_PARTIAL_BYTES = 32 * 1024;
/** After a read of more rows than this, the next is likely to start in the same page. */
const MAX_SPARSE_READ_ROWS = 4096;

/** The rows of the read in progress, in the heap, where all its leaves' pages are matched against them. */
export class WantedRows {
  rows: RowSelection = RowSelection.EMPTY;
  at = 0;
  /** Room for what `selectSlots` leaves follows. */
  end = 0;
  private readonly block: Scratch;

  constructor(private readonly workspace: Workspace) {
    this.block = workspace.scratch();
  }

  set(rows: RowSelection): void {
    const { bounds } = rows;
    this.rows = rows;
    this.at = this.block.reserve(bounds.length * 12 + 8);
    this.end = this.at + bounds.length * 8;
    this.workspace.heap.doubles.set(bounds, this.at >>> 3);
  }
}

/** The page that a leaf is being read from. It outlives a read that leaves some of its rows. */
export class DataPage {
  /** Its rows in the file. Without a page index, the first may have begun on the page before. */
  firstRow = 0;
  endRow = 0;
  private isOpen = false;
  private slotCount = 0;
  private hasNulls = false;
  private hasCodes = false;
  private values: PlainCursor = { at: 0, end: 0, index: 0 };
  /** What it takes to finish a page of which only the start is decompressed. A body that is kept lies in `stored`. */
  private partial: { header: PageHeader; body: Uint8Array | undefined; codec: PageCodec } | undefined;
  /** These pass from page to page within a read. */
  private readonly body: Scratch;
  private readonly definitions: Scratch;
  private readonly repetitions: Scratch;
  private readonly plain: Scratch;
  private readonly stored: Scratch;

  constructor(
    private readonly leaf: Leaf,
    private readonly workspace: Workspace,
    private readonly wanted: WantedRows,
    /** No row from this one on will be read. */
    private readonly readEnd: number,
  ) {
    this.body = workspace.scratch();
    this.definitions = workspace.scratch();
    this.repetitions = workspace.scratch();
    this.plain = workspace.scratch();
    this.stored = workspace.scratch();
  }

  /** Decompresses as much as the wanted rows need. `nextRow` is the first row that has not begun before this page. */
  open(page: StoredPage, codec: PageCodec, nextRow: number): void {
    const { header, body } = page;
    this.isOpen = true;
    this.slotCount = header.slotCount;
    this.firstRow = nextRow;
    this.endRow = nextRow + this.slotCount;
    const at = this.body.reserve(header.decompressedBytes);
    let size: number;
    try {
      size = decompressPage(page, codec, this.workspace.heap, at, this.bytesWanted(header, this.wanted.rows));
    } finally {
      // Afterwards, when the bytes are in the processor's cache: the codec is too slow to notice that they were not.
      verifyChecksum(page);
    }
    this.partial = size < header.decompressedBytes ? { header, body, codec } : undefined;
    try {
      this.parse(header, size);
    } catch (error) {
      this.complete(error);
    }
    if (this.leaf.nesting.depth > 0) this.countRows(nextRow);
  }

  /** Adds those of the wanted rows that lie in this page. */
  gather(gathered: Gathered): void {
    if (!this.isOpen) return;
    try {
      this.select(gathered);
    } catch (error) {
      this.complete(error);
      this.select(gathered);
    }
    const { partial } = this;
    if (this.isLeftBy(this.wanted.rows)) {
      this.isOpen = false;
      this.partial = undefined;
    } else if (partial?.body) {
      this.workspace.heap.write(this.stored.reserve(partial.body.length), partial.body);
      partial.body = undefined;
    }
  }

  /** Gives its memory to the next leaf, unless a later read may need this page. */
  endRead(): void {
    if (!this.isOpen) this.close();
  }

  close(): void {
    this.isOpen = false;
    this.partial = undefined;
    this.body.release();
    this.definitions.release();
    this.repetitions.release();
    this.plain.release();
    this.stored.release();
  }

  private isLeftBy(rows: RowSelection): boolean {
    return rows.end >= Math.min(this.endRow, this.readEnd);
  }

  /** PLAIN values lie in row order, so the last selected row tells about where the rest can be left compressed. */
  private bytesWanted({ decompressedBytes, encoding }: PageHeader, rows: RowSelection): number {
    const isInRowOrder = encoding === Encoding.Plain && this.leaf.physical !== Physical.Boolean;
    const isResumed = !this.isLeftBy(rows) && rows.count > MAX_SPARSE_READ_ROWS;
    if (decompressedBytes < MIN_PARTIAL_BYTES || !isInRowOrder || this.leaf.nesting.depth > 0 || isResumed) {
      return decompressedBytes;
    }
    const run = rows.seek(this.endRow);
    const reachesEnd = run < rows.bounds.length && rows.bounds[run] < this.endRow;
    const rowCount = (reachesEnd ? this.endRow : rows.bounds[run - 1]) - this.firstRow;
    // Uneven lengths and nulls make a value stray from its even position by about the square root of their number.
    const share = (rowCount + Math.sqrt(this.slotCount)) / this.slotCount;
    return Math.min(decompressedBytes, Math.ceil(decompressedBytes * share + this.slotCount / 4));
  }

  /** In a partly decompressed page, what looks like damage is as a rule a value beyond that part. */
  private complete(error: unknown): void {
    if (!this.partial || !hasCode(error, "CORRUPT")) throw error;
    const { heap } = this.workspace;
    // A copy, since a codec may grow the heap and so detach a view.
    const { header, codec, body = heap.view(this.stored.address, header.storedBytes).slice() } = this.partial;
    this.partial = undefined;
    this.parse(header, decompressPage({ header, body }, codec, heap, this.body.address, header.decompressedBytes));
  }

  /** Finds the levels and values in the first `size` bytes of the body. */
  private parse(header: PageHeader, size: number): void {
    const { leaf, workspace, slotCount } = this;
    const rest = { at: this.body.address, end: this.body.address + size };
    const { depth, validLevel } = leaf.nesting;
    const isV2 = header.type === PageType.DataV2;
    const repetitions = isV2
      ? cut(rest, header.repetitionBytes)
      : this.cutLevels(rest, header.repetitionEncoding, depth);
    const definitions = isV2
      ? cut(rest, header.definitionBytes)
      : this.cutLevels(rest, header.definitionEncoding, validLevel);
    if (depth > 0) this.decodeLevels(repetitions, header.repetitionEncoding, depth, this.repetitions);
    const count = this.decodeDefinitions(definitions, header.definitionEncoding);
    this.hasNulls = count < slotCount;
    this.hasCodes = usesDictionary(header.encoding);
    const values = this.hasCodes
      ? rest
      : toPlain(header.encoding, { at: rest.at, end: rest.end, leaf, count, workspace, target: this.plain });
    this.values = { at: values.at, end: values.end, index: 0 };
  }

  /** Takes the levels off the front of a v1 page. */
  private cutLevels(rest: Span, encoding: Encoding, maxLevel: number): Span {
    if (maxLevel === 0) return cut(rest, 0);
    if (encoding === Encoding.BitPacked) return cut(rest, Math.ceil((this.slotCount * bitWidthOf(maxLevel)) / 8));
    if (encoding !== Encoding.Rle) throw unsupported(`Parquet level encoding ${encoding} is not supported.`);
    const levels = lengthPrefixed(rest, this.workspace);
    rest.at = levels.end;
    return levels;
  }

  /** Returns the number of values. */
  private decodeDefinitions(levels: Span, encoding: Encoding): number {
    const { slotCount } = this;
    const { validLevel } = this.leaf.nesting;
    if (validLevel === 0) return slotCount;
    if (encoding !== Encoding.Rle) return this.decodeLevels(levels, encoding, validLevel, this.definitions);
    const out = this.definitions.reserve(slotCount);
    return checked(this.workspace.kernels.readDefinitions(levels.at, levels.end, validLevel, slotCount, out));
  }

  /** Returns how many are `maxLevel`. */
  private decodeLevels({ at, end }: Span, encoding: Encoding, maxLevel: number, target: Scratch): number {
    const { kernels, heap } = this.workspace;
    const out = target.reserve(this.slotCount);
    const bitWidth = bitWidthOf(maxLevel);
    if (encoding === Encoding.Rle) checked(kernels.decodeLevels(at, end, bitWidth, this.slotCount, out));
    else unpackHighBitFirst(heap.view(at, end - at), bitWidth, heap.view(out, this.slotCount));
    return checked(kernels.countChecked(out, out + this.slotCount, maxLevel));
  }

  private countRows(nextRow: number): void {
    const { address } = this.repetitions;
    this.endRow = nextRow + this.workspace.kernels.countLevel(address, address + this.slotCount, 0);
    if (this.slotCount > 0 && this.workspace.heap.bytes[address] !== 0) this.firstRow--;
  }

  /** Rows become slots, and slots values. Nothing is added unless all is. */
  private select(gathered: Gathered): void {
    const { wanted, slotCount, workspace } = this;
    const { depth, validLevel } = this.leaf.nesting;
    const most = depth > 0 ? slotCount : Math.min(slotCount, wanted.rows.count);
    const count = workspace.kernels.selectSlots(
      wanted.at,
      wanted.end,
      this.firstRow,
      this.endRow,
      slotCount,
      validLevel,
      this.hasNulls ? this.definitions.address : 0,
      this.repetitions.address,
      gathered.definitionsRoom(most),
      gathered.repetitionsRoom(most),
      wanted.end,
    );
    const { words } = workspace.heap;
    const slots = words[wanted.end >>> 2];
    const values = { at: wanted.end + 8, end: words[(wanted.end >>> 2) + 1], count: checked(count) };
    if (count > 0 && this.hasCodes) gathered.addCodes(this.values, values);
    else if (count > 0) gathered.addPlain(this.values, values);
    gathered.addSlots(slots);
  }
}

export function wrongRowCount(): Error {
  return corrupt("The pages do not hold the rows that the metadata promises.");
}

function cut(rest: Span, size: number): Span {
  if (size > rest.end - rest.at) throw damagedValues();
  rest.at += size;
  return { at: rest.at - size, end: rest.at };
}

function bitWidthOf(maxLevel: number): number {
  return 32 - Math.clz32(maxLevel);
}

/** The BIT_PACKED encoding of the earliest writers. */
function unpackHighBitFirst(packed: Uint8Array, bitWidth: number, levels: Uint8Array): void {
  for (let i = 0, bit = 0; i < levels.length; i++, bit += bitWidth) {
    const byte = Math.floor(bit / 8);
    const pair = (packed[byte] << 8) | (packed[byte + 1] ?? 0);
    levels[i] = (pair >>> (16 - bitWidth - (bit % 8))) & ((1 << bitWidth) - 1);
  }
}

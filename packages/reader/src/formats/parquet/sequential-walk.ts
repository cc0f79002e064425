import { allocateBytes, copyBytes } from "@paimon-scan/base/bytes";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { RowSelection } from "../../selection/row-selection.ts";
import { wrongRowCount } from "./data-page.ts";
import { copyOf } from "./footer.ts";
import { PageType } from "./format.ts";
import { isDataPage, type PageHeader, parsePageHeader, type StoredPage, storedPage } from "./page-header.ts";
import type { ChunkRead, PageWalk, Step } from "./page-walk.ts";
import { TruncatedMetadata } from "./thrift.ts";

const MAX_STEP_BYTES = 4 * 1024 * 1024;
/** How far past the even position of a row its page is taken to end: when reading, and when announcing. */
const MIN_SLACK_BYTES = 128 * 1024;
const ANNOUNCED_SLACK_BYTES = 2 * 1024 * 1024;
/** The earliest Java writers left the dictionary's header out of a chunk's size. */
const MAX_OVERRUN_BYTES = 100;
const NOTHING = new Uint8Array(0);

/** Goes from header to header through a chunk with no offset index, decompressing only the pages that it must. */
export class SequentialWalk implements PageWalk {
  private announcedEnd: number;
  private plannedEnd: number;
  /** Bytes that were fetched but not yet needed, from the start of a page. */
  private pending: Uint8Array = NOTHING;
  private slackBytes = MIN_SLACK_BYTES;
  private nextRow: number;
  private slotsSeen = 0;
  /** The rows for which steps were last planned. */
  private plannedRows: RowSelection | undefined;

  /** `dataEnd` is where the footer starts. */
  constructor(
    private readonly read: ChunkRead,
    private readonly dataEnd: number,
  ) {
    this.announcedEnd = read.chunk.start;
    this.plannedEnd = read.chunk.start;
    this.nextRow = read.firstRow;
  }

  get isDone(): boolean {
    const { reader, chunk, firstRow } = this.read;
    // A list may go on in the next page.
    const isOpenEnded = chunk.leaf.nesting.depth > 0 && this.slotsSeen < chunk.slotCount;
    return this.nextRow >= Math.min(reader.rows.end, firstRow + chunk.rowCount) + Number(isOpenEnded);
  }

  announce(rows: RowSelection): ByteRange[] {
    const offset = Math.max(this.announcedEnd, this.plannedEnd);
    this.announcedEnd = Math.max(offset, this.estimateEnd(rows, ANNOUNCED_SLACK_BYTES));
    return this.announcedEnd > offset ? [{ offset, length: this.announcedEnd - offset }] : [];
  }

  plan(): Step[] {
    const { rows } = this.read.reader;
    if (this.isDone) return [];
    const end = rows === this.plannedRows ? this.extendedEnd() : this.estimateEnd(rows, this.slackBytes);
    this.plannedRows = rows;
    const steps: Step[] = [];
    while (this.plannedEnd < end) {
      const length = Math.min(MAX_STEP_BYTES, end - this.plannedEnd);
      steps.push({ offset: this.plannedEnd, length, consume: (bytes) => this.consume(bytes) });
      this.plannedEnd += length;
    }
    return steps;
  }

  resume(): void {
    this.read.reader.resume();
    for (const _ of this.walkPending(this.pending));
  }

  finish(): void {
    this.pending = NOTHING;
  }

  private estimateEnd(rows: RowSelection, slack: number): number {
    const { chunk, firstRow } = this.read;
    const share = (rows.end - firstRow) / chunk.rowCount;
    return Math.min(chunk.end, chunk.start + Math.ceil((chunk.end - chunk.start) * share) + slack);
  }

  /** Where to read to after an estimate fell short. */
  private extendedEnd(): number {
    const { chunk } = this.read;
    const limit = this.plannedEnd < chunk.end ? chunk.end : Math.min(this.dataEnd, chunk.end + MAX_OVERRUN_BYTES);
    if (this.plannedEnd >= limit) throw wrongRowCount();
    const end = Math.min(limit, this.plannedEnd + Math.max(this.missingBytes() ?? 0, 0) + this.slackBytes);
    this.slackBytes = Math.min(MAX_STEP_BYTES, this.slackBytes * 2);
    return end;
  }

  /** What the first pending page lacks, if its header is whole. */
  private missingBytes(): number | undefined {
    const header = headerAt(this.pending, 0);
    return header && header.headerBytes + header.storedBytes - this.pending.length;
  }

  private *consume(fetched: Uint8Array): Generator<void> {
    let rest = fetched;
    if (this.pending.length > 0) {
      // Only the page that the last fetch cut is copied together.
      const joined = this.isDone ? rest.length : Math.min(rest.length, this.missingBytes() ?? rest.length);
      const bytes = allocateBytes(this.pending.length + joined);
      bytes.set(this.pending);
      copyBytes(rest.subarray(0, joined), bytes, this.pending.length);
      yield* this.walkPending(bytes);
      rest = rest.subarray(joined);
    }
    const walked = yield* this.walk(rest);
    if (walked < rest.length) this.pending = copyOf(rest.subarray(walked));
  }

  private *walkPending(bytes: Uint8Array): Generator<void> {
    this.pending = bytes.subarray(yield* this.walk(bytes));
  }

  /** Hands over whole pages until the reader has its rows. Returns the bytes used. */
  private *walk(bytes: Uint8Array): Generator<void, number> {
    let at = 0;
    while (!this.isDone) {
      const header = headerAt(bytes, at);
      if (!header || at + header.headerBytes + header.storedBytes > bytes.length) break;
      yield;
      this.visit(storedPage(header, bytes, at));
      at += header.headerBytes + header.storedBytes;
    }
    return at;
  }

  private visit(page: StoredPage): void {
    const { reader, codec, chunk, firstRow } = this.read;
    const { type, slotCount } = page.header;
    if (type === PageType.Dictionary) reader.addDictionary(page, codec);
    if (!isDataPage(page.header) || slotCount === 0) return;
    this.slotsSeen += slotCount;
    if (this.slotsSeen > chunk.slotCount) throw wrongRowCount();
    // Only its levels tell which rows a page of lists holds.
    if (chunk.leaf.nesting.depth > 0 || reader.rows.overlaps(this.nextRow, this.nextRow + slotCount)) {
      reader.addPage(page, codec, this.nextRow);
      if (reader.page.firstRow < firstRow) throw wrongRowCount();
      this.nextRow = reader.page.endRow;
    } else {
      reader.skipPages(1);
      this.nextRow += slotCount;
    }
    const rowsLeft = firstRow + chunk.rowCount - this.nextRow;
    if (rowsLeft < 0 || rowsLeft > chunk.slotCount - this.slotsSeen) throw wrongRowCount();
  }
}

/** Returns nothing if the bytes end within the header. */
function headerAt(bytes: Uint8Array, at: number): PageHeader | undefined {
  if (at === bytes.length) return undefined;
  try {
    return parsePageHeader(bytes, at);
  } catch (error) {
    if (error instanceof TruncatedMetadata) return undefined;
    throw error;
  }
}

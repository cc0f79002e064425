import { allocateBytes, copyBytes } from "@paimon-scan/base/bytes";
import { corrupt, hasCode } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { ByteRange, ByteSource, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { RowSelection } from "../../selection/row-selection.ts";
import { type AvroHeader, isAvro, readAvroHeader } from "./container.ts";
import { AvroCursor } from "./cursor.ts";
import { visitItems } from "./skip.ts";

/** How much is read at a time. A file no larger is read once and kept. */
const WINDOW_BYTES = 4 * 1024 * 1024;
/** Two varints of at most ten bytes. */
const BLOCK_HEADER_BYTES = 20;
const MAGIC_BYTES = 4;

export interface Block extends ByteRange {
  startRow: number;
  endRow: number;
}

export interface LoadedBlock extends Block {
  /** Still compressed. */
  data: Uint8Array;
}

/** Finds the blocks of an Avro file. Nothing lists them, so they come to light as the file is read from its start. */
export class AvroBlocks {
  /** What the writer noted in the header, such as Spark's calendar. */
  readonly properties = new Map<string, Uint8Array>();
  private readonly found: Block[] = [];
  /** The blocks of the last window, which spare a reader that follows closely a second fetch. */
  private recent: LoadedBlock[] = [];
  /** Bytes after the last block found. They end at `readEnd`. */
  private rest: Uint8Array;
  private readEnd: number;
  private announcedEnd = 0;
  private scanning: Promise<void> | undefined;

  private constructor(
    private readonly source: ByteSource,
    readonly header: AvroHeader,
    start: Uint8Array,
    private readonly promisedRows: number | undefined,
  ) {
    const cursor = new AvroCursor(start.subarray(MAGIC_BYTES));
    visitItems(cursor, () => this.properties.set(cursor.string(), cursor.sized().slice()));
    this.readEnd = start.length;
    this.rest = start.subarray(header.length);
    this.takeBlocks();
  }

  /** Without `promisedRows`, the whole file is read to count them. */
  static async open(source: ByteSource, promisedRows: number | undefined): Promise<AvroBlocks> {
    const { header, start } = await readStart(source);
    const blocks = new AvroBlocks(source, header, start, promisedRows);
    while (promisedRows === undefined && blocks.readEnd < source.size) await blocks.scan();
    return blocks;
  }

  get rowCount(): number {
    return this.promisedRows ?? this.foundRows;
  }

  /** Stored bytes a row. */
  get density(): number {
    return (this.source.size - this.header.length) / Math.max(1, this.rowCount);
  }

  private get foundRows(): number {
    return this.found.at(-1)?.endRow ?? 0;
  }

  /** Announces the known blocks of `rows` from row `from` on, and a guess at the others. Returns the next `from`. */
  prefetch(rows: RowSelection, from: number, phase: PrefetchPhase): number {
    const known = this.blocksOf(rows, from, Number.POSITIVE_INFINITY);
    const ranges: ByteRange[] = known.filter((block) => !this.isRecent(block)).map(rangeOf);
    const offset = Math.max(this.announcedEnd, this.readEnd);
    const end = Math.min(this.source.size, this.header.length + Math.ceil(rows.end * this.density));
    if (rows.end > this.foundRows && end > offset) {
      ranges.push({ offset, length: end - offset });
      this.announcedEnd = end;
    }
    if (ranges.length > 0) this.source.prefetch(ranges, phase);
    return known.at(-1)?.endRow ?? from;
  }

  /** The block of the selected row `from`, and some later ones that hold any of `rows`. */
  async load(rows: RowSelection, from: number): Promise<LoadedBlock[]> {
    while (from >= this.foundRows || (this.foundRows === this.promisedRows && this.readEnd < this.source.size)) {
      this.scanning ??= this.scan().finally(() => {
        this.scanning = undefined;
      });
      await this.scanning;
    }
    if (this.recent.length > 0 && from >= this.recent[0].startRow) {
      return this.recent.filter((block) => block.endRow > from);
    }
    const blocks = this.blocksOf(rows, from, WINDOW_BYTES).filter((block) => !this.isRecent(block));
    const parts = await readCopies(this.source, blocks.map(rangeOf));
    return blocks.map((block, i) => ({ ...block, data: parts[i] }));
  }

  private isRecent(block: Block): boolean {
    return this.recent.length > 0 && block.startRow >= this.recent[0].startRow;
  }

  private blocksOf(rows: RowSelection, from: number, byteLimit: number): Block[] {
    const blocks: Block[] = [];
    let bytes = 0;
    for (const block of this.found) {
      if (bytes >= byteLimit || block.startRow >= rows.end) break;
      if (block.endRow <= from || !rows.overlaps(block.startRow, block.endRow)) continue;
      blocks.push(block);
      bytes += block.length;
    }
    return blocks;
  }

  private async scan(): Promise<void> {
    const length = Math.min(Math.max(WINDOW_BYTES, this.rest.length), this.source.size - this.readEnd);
    if (length === 0) throw corrupt("The Avro file ends too early.");
    [this.rest] = await readCopies(this.source, [{ offset: this.readEnd, length }], this.rest);
    this.readEnd += length;
    this.takeBlocks();
  }

  /** Moves the whole blocks out of `rest`. */
  private takeBlocks(): void {
    const atEnd = this.readEnd === this.source.size;
    const { sync } = this.header;
    const cursor = new AvroCursor(this.rest);
    this.recent = [];
    while (cursor.remaining > (atEnd ? 0 : BLOCK_HEADER_BYTES)) {
      const start = cursor.position;
      const count = cursor.number();
      const length = cursor.number();
      checkLimit("pageBytes", length, "The size of an Avro block");
      if (!atEnd && length + sync.length > cursor.remaining) {
        cursor.position = start;
        break;
      }
      const offset = this.readEnd - cursor.remaining;
      const data = cursor.fixed(length);
      if (count < 0 || Buffer.compare(cursor.fixed(sync.length), sync) !== 0) {
        throw corrupt("An Avro block does not end with the file's sync marker.");
      }
      if (count === 0) continue;
      const block = { offset, length, startRow: this.foundRows, endRow: this.foundRows + count };
      this.found.push(block);
      this.recent.push({ ...block, data });
    }
    this.rest = this.rest.subarray(cursor.position);
    if (this.foundRows > this.rowCount || (atEnd && this.foundRows < this.rowCount)) {
      throw corrupt(`The Avro file does not hold the ${this.rowCount} rows that its manifest promises.`);
    }
  }
}

async function readStart(source: ByteSource): Promise<{ header: AvroHeader; start: Uint8Array }> {
  for (let size = WINDOW_BYTES; ; size *= 4) {
    checkLimit("footerBytes", size, "The size of the Avro header");
    const [start] = await readCopies(source, [{ offset: 0, length: Math.min(size, source.size) }]);
    try {
      return { header: readAvroHeader(start), start };
    } catch (error) {
      // A header that is longer than the window looks damaged.
      if (size >= source.size || !isAvro(start) || !hasCode(error, "CORRUPT")) throw error;
    }
  }
}

function rangeOf({ offset, length }: ByteRange): ByteRange {
  return { offset, length };
}

/** Each range in memory of its own, after `prefix`. */
async function readCopies(
  source: ByteSource,
  ranges: ByteRange[],
  prefix: Uint8Array = new Uint8Array(0),
): Promise<Uint8Array[]> {
  const lease = await source.read(ranges);
  try {
    return lease.views.map((view) => {
      const copy = allocateBytes(prefix.length + view.length);
      copy.set(prefix);
      copyBytes(view, copy, prefix.length);
      return copy;
    });
  } finally {
    lease.release();
  }
}

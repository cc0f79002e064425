// Blob and vector columns. Their files each cover some of a split's rows, and updates lay newer files over older ones:
//
//     newest   |--------- c ---------|                      A row's value is in the newest file that has no
//              |---- a ----|------- b -------|              placeholder for it. Below all of them is the data file,
//     segments |   c, a    |  c, b   |   b   |   none   |   which as a rule lacks the column, and gives nulls.

import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { batchBytes, type Column, fixedWidth } from "../column/column.ts";
import { concatColumns } from "../column/concat.ts";
import { ReadAllowance } from "../column/sizes.ts";
import { take } from "../column/take.ts";
import { RowSelection } from "../selection/row-selection.ts";
import { type ColumnsReader, type RowSource, wasMisled } from "../source/row-source.ts";
import type { DataType, Field } from "../types/data-type.ts";
import type { TableFile } from "./table-file.ts";

/** How many segments are open ahead of the reads: enough to hide the round trips of a remote store. */
const SEGMENTS_AHEAD = 16;
/** A blob file gives only where each value is. */
const REFERENCE_BYTES = 256;
/** Of an array or a map of blobs: the ends of its record, and a few descriptors. */
const COLLECTION_BYTES = 4096;

/** It is open only while it is in use, as a split may have thousands. `start` and `end` are positions in the split. */
export class SideFile {
  private file: TableFile | undefined;
  private users = 0;

  constructor(
    readonly start: number,
    readonly end: number,
    private readonly create: () => TableFile,
  ) {}

  acquire(): TableFile {
    this.users++;
    this.file ??= this.create();
    return this.file;
  }

  release(): void {
    if (--this.users === 0) this.close();
  }

  close(): void {
    this.file?.close();
    this.file = undefined;
  }
}

type Below = Pick<RowSource, "openColumns">;

/** Rows that the same files cover. */
interface Segment {
  start: number;
  end: number;
  top: Layer;
}

/** `files` hold all the fields, and come newest first. None is opened until one of its rows is announced or read. */
export function openSideColumns(
  files: readonly SideFile[],
  below: Below,
  fields: readonly Field[],
  rows: RowSelection,
): ColumnsReader {
  const cuts = [...new Set([rows.start, rows.end, ...files.flatMap(({ start, end }) => [start, end])])];
  const segments = cuts
    .sort((a, b) => a - b)
    .flatMap((end, i): Segment | [] => {
      const start = cuts[i - 1];
      if (i === 0 || !rows.overlaps(start, end)) return [];
      const own = rows.within(start, end);
      const top = files
        .filter((file) => file.start < end && file.end > start)
        .reduceRight((older, file) => new Layer(file, fields, own, older), new Layer(below, fields, own));
      return { start, end, top };
    });
  return new SideColumnsReader(
    segments,
    fields.reduce((total, { type }) => total + bytesOf(type), 0),
  );
}

function bytesOf(type: DataType): number {
  if (type.kind === "list" && type.dimension) return type.dimension * fixedWidth(type.element);
  return type.kind === "binary" ? REFERENCE_BYTES : COLLECTION_BYTES;
}

class SideColumnsReader implements ColumnsReader {
  /** Those before it have been passed, and closed. */
  private current = 0;
  /** Segments that have had rows announced, and are not closed. */
  private readonly begun = new Set<Segment>();
  /** Announcements that are too far ahead to open files for. */
  private readonly waiting: { segment: Segment; rows: RowSelection; phase: PrefetchPhase }[] = [];

  constructor(
    private readonly segments: readonly Segment[],
    readonly bytesPerRow: number,
  ) {}

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    for (const segment of this.segmentsOf(rows)) {
      this.waiting.push({ segment, rows: rows.within(segment.start, segment.end), phase });
    }
    this.announce();
  }

  async read(rows: RowSelection): Promise<Column[]> {
    const parts: Column[][] = [];
    // Each file has an allowance of its own, but a read may span many.
    const allowance = new ReadAllowance().reset(rows.count);
    for (const segment of this.segmentsOf(rows)) {
      this.passTo(segment.start);
      const columns = await segment.top.read(rows.within(segment.start, segment.end));
      allowance.spend(batchBytes({ rowCount: columns[0].length, columns }));
      parts.push(columns);
    }
    return parts[0].map((_, i) => concatColumns(parts.map((part) => part[i])));
  }

  close(): void {
    this.passTo(Number.POSITIVE_INFINITY);
  }

  private segmentsOf(rows: RowSelection): Segment[] {
    return this.segments.slice(this.current).filter(({ start, end }) => rows.overlaps(start, end));
  }

  private passTo(row: number): void {
    for (; this.segments[this.current]?.end <= row; this.current++) {
      this.segments[this.current].top.close();
      this.begun.delete(this.segments[this.current]);
    }
    while (this.waiting[0]?.segment.end <= row) this.waiting.shift();
    this.announce();
  }

  private announce(): void {
    while (this.waiting.length > 0) {
      const { segment, rows, phase } = this.waiting[0];
      if (!this.begun.has(segment) && this.begun.size >= SEGMENTS_AHEAD) return;
      this.begun.add(segment);
      this.waiting.shift();
      segment.top.prefetch(rows, phase);
    }
  }
}

interface OpenLayer {
  reader: ColumnsReader;
  /** As positions in the split. */
  placeholders: RowSelection;
}

/** One file of a segment, which hands its placeholders' rows to the next. Calls take effect in order, once it is open. */
class Layer {
  private readonly side: SideFile | undefined;
  private readonly start: number;
  private opening: Promise<OpenLayer> | undefined;
  private isClosed = false;

  constructor(
    private readonly source: SideFile | Below,
    private readonly fields: readonly Field[],
    private readonly rows: RowSelection,
    private readonly older?: Layer,
  ) {
    this.side = source instanceof SideFile ? source : undefined;
    this.start = this.side?.start ?? 0;
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    this.whenOpen(({ reader, placeholders }) => {
      if (this.isClosed) return;
      const own = rows.subtract(placeholders);
      if (!own.isEmpty) reader.prefetch(own.shift(-this.start), phase);
      if (own.count < rows.count) this.older?.prefetch(rows.subtract(own), phase);
    });
  }

  async read(rows: RowSelection): Promise<Column[]> {
    this.opening ??= this.open();
    const { reader, placeholders } = await this.opening;
    const own = rows.subtract(placeholders);
    if (own.count === rows.count || !this.older) return this.readOwn(reader, rows);
    const older = await this.older.read(rows.subtract(own));
    if (own.isEmpty) return older;
    const order = interleaving(rows, own);
    return (await this.readOwn(reader, own)).map((column, i) => take(concatColumns([column, older[i]]), order));
  }

  close(): void {
    this.isClosed = true;
    this.older?.close();
    if (!this.opening) return;
    this.whenOpen(({ reader }) => reader.close());
    this.side?.release();
  }

  private async open(): Promise<OpenLayer> {
    const { source, fields, rows, start } = this;
    if (!(source instanceof SideFile)) {
      return { reader: await source.openColumns(fields, rows), placeholders: RowSelection.EMPTY };
    }
    const file = source.acquire();
    const { placeholders = RowSelection.EMPTY } = (await file.open()).format;
    return { reader: await file.openColumns(fields, rows.shift(-start)), placeholders: placeholders.shift(start) };
  }

  private async readOwn(reader: ColumnsReader, rows: RowSelection): Promise<Column[]> {
    try {
      return await reader.read(rows.shift(-this.start));
    } catch (error) {
      // The read starts again, and only the open file knows which index to do without.
      if (wasMisled(error)) this.side?.acquire();
      throw error;
    }
  }

  /** A failure is for a read to report. */
  private whenOpen(use: (layer: OpenLayer) => void): void {
    this.opening ??= this.open();
    this.opening.then(use).catch(() => {});
  }
}

/** Where each of `rows` is, once those of `first` have been put before the others. */
function interleaving(rows: RowSelection, first: RowSelection): Int32Array {
  const firstRows = first.toIndices(rows.start);
  let [nextFirst, nextOther] = [0, first.count];
  return rows.toIndices(rows.start).map((row) => (row === firstRows[nextFirst] ? nextFirst++ : nextOther++));
}

// Blob and vector columns. Their files each cover some of a split's rows, and updates lay newer files over older ones:
//
//     newest   |--------- c ---------|                      A row's value is in the newest file that has no
//              |---- a ----|------- b -------|              placeholder for it. Below all of them is the data file,
//     segments |   c, a    |  c, b   |   b   |   none   |   which as a rule lacks the column, and gives nulls.

import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { type Column, fixedWidth } from "../column/column.ts";
import { concatColumns } from "../column/concat.ts";
import { take } from "../column/take.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, RowSource } from "../source/row-source.ts";
import type { DataType, Field } from "../types/data-type.ts";
import type { TableFile } from "./table-file.ts";

/** How many segments are open ahead of the reads: enough to hide the round trips of a remote store. */
const SEGMENTS_AHEAD = 16;
/** A blob file gives only where each value is. */
const REFERENCE_BYTES = 256;

/** `start` and `end` are positions in the split. */
export interface SideFile {
  start: number;
  end: number;
  /** The caller closes it. */
  open(): Promise<TableFile>;
}

/** Rows that the same files cover. */
interface Segment {
  start: number;
  end: number;
  top: Layer;
}

/** `files` hold all the fields, and come newest first. None is opened until one of its rows is announced or read. */
export function openSideColumns(
  files: readonly SideFile[],
  below: Pick<RowSource, "openColumns">,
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
      const bottom = new Layer(async () => ({ reader: await below.openColumns(fields, own), start: 0 }));
      const top = files
        .filter((file) => file.start < end && file.end > start)
        .reduceRight((older, file) => new Layer(() => openSideFile(file, fields, own), older), bottom);
      return { start, end, top };
    });
  return new SideColumnsReader(
    segments,
    fields.reduce((total, { type }) => total + bytesOf(type), 0),
  );
}

function bytesOf(type: DataType): number {
  return type.kind === "list" && type.dimension ? type.dimension * fixedWidth(type.element) : REFERENCE_BYTES;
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
    for (const segment of this.segmentsOf(rows)) {
      this.passTo(segment.start);
      parts.push(await segment.top.read(rows.within(segment.start, segment.end)));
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
  /** The position in the split of the reader's first row. */
  start: number;
  /** As positions in the split. */
  placeholders?: RowSelection | undefined;
  file?: TableFile;
}

async function openSideFile(
  { start, open }: SideFile,
  fields: readonly Field[],
  rows: RowSelection,
): Promise<OpenLayer> {
  const file = await open();
  try {
    const reader = await file.openColumns(fields, rows.shift(-start));
    return { reader, start, placeholders: (await file.open()).format.placeholders?.shift(start), file };
  } catch (error) {
    file.close();
    throw error;
  }
}

/** One file of a segment, which hands its placeholders' rows to the next. Calls take effect in order, once it is open. */
class Layer {
  private opening: Promise<OpenLayer> | undefined;
  private isClosed = false;

  constructor(
    private readonly open: () => Promise<OpenLayer>,
    private readonly older?: Layer,
  ) {}

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    this.whenOpen(({ reader, start, placeholders = RowSelection.EMPTY }) => {
      if (this.isClosed) return;
      const own = rows.subtract(placeholders);
      if (!own.isEmpty) reader.prefetch(own.shift(-start), phase);
      if (own.count < rows.count) this.older?.prefetch(rows.intersect(placeholders), phase);
    });
  }

  async read(rows: RowSelection): Promise<Column[]> {
    this.opening ??= this.open();
    const { reader, start, placeholders = RowSelection.EMPTY } = await this.opening;
    const own = rows.subtract(placeholders);
    if (own.count === rows.count || !this.older) return reader.read(rows.shift(-start));
    const older = await this.older.read(rows.subtract(own));
    if (own.isEmpty) return older;
    const order = interleaving(rows, own);
    return (await reader.read(own.shift(-start))).map((column, i) => take(concatColumns([column, older[i]]), order));
  }

  close(): void {
    this.isClosed = true;
    this.older?.close();
    if (!this.opening) return;
    this.whenOpen(({ reader, file }) => {
      reader.close();
      file?.close();
    });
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

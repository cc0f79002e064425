import { mapped } from "@paimon-scan/base/arrays";
import { corrupt, ifWellFormed } from "@paimon-scan/base/errors";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { PageLocations } from "./column-chunk.ts";
import { PageType } from "./format.ts";
import { isDataPage, parsePageHeader, storedPage } from "./page-header.ts";
import type { ChunkRead, PageWalk, Step } from "./page-walk.ts";

/** Neighbouring pages are asked for as one range, up to this size. */
const MAX_RANGE_BYTES = 2 * 1024 * 1024;

/** How far announcing or reading has come. */
interface Progress {
  nextPage: number;
  hasDictionary: boolean;
}

/** Pages from `first` up to, not including, `end`. The dictionary is page -1. */
interface PageRange extends ByteRange {
  first: number;
  end: number;
}

/** Goes straight to the pages that the offset index names. */
export class IndexedWalk implements PageWalk {
  readonly isDone = true;
  /** Whether a page was not what the index said. */
  isMisled = false;
  private readonly announced: Progress = { nextPage: 0, hasDictionary: false };
  private readonly planned: Progress = { nextPage: 0, hasDictionary: false };
  private pagesRead = 0;
  /** Whether a read has ended whose rows were numbered on the index's word for the pages before them. */
  hasSkipped = false;

  constructor(
    private readonly read: ChunkRead,
    readonly locations: PageLocations,
  ) {}

  announce(rows: RowSelection): ByteRange[] {
    this.announced.nextPage = Math.max(this.announced.nextPage, this.planned.nextPage);
    this.announced.hasDictionary ||= this.planned.hasDictionary;
    return mapped(this.advance(this.announced, rows), ({ offset, length }) => ({ offset, length }));
  }

  plan(): Step[] {
    this.hasSkipped = this.pagesRead < this.planned.nextPage;
    return mapped(this.advance(this.planned, this.read.reader.rows), (range) => ({
      offset: range.offset,
      length: range.length,
      consume: (bytes) => this.consume(range, bytes),
    }));
  }

  resume(): void {
    this.read.reader.resume();
  }

  finish(): void {
    this.read.reader.skipPages(this.locations.offsets.length - this.pagesRead);
  }

  private advance(progress: Progress, rows: RowSelection): PageRange[] {
    const { offsets, sizes, firstRows } = this.locations;
    const { chunk, firstRow } = this.read;
    const ranges: PageRange[] = [];
    for (let page = progress.nextPage; page < offsets.length && firstRow + firstRows[page] < rows.end; page++) {
      if (!rows.overlaps(firstRow + firstRows[page], firstRow + firstRows[page + 1])) continue;
      if (!progress.hasDictionary && offsets[0] > chunk.start && page < (chunk.dictionaryPageCount ?? Infinity)) {
        ranges.push({ offset: chunk.start, length: offsets[0] - chunk.start, first: -1, end: 0 });
        progress.hasDictionary = true;
      }
      const last = ranges.at(-1);
      const follows = last?.end === page && last.offset + last.length === offsets[page];
      if (follows && last.length + sizes[page] <= MAX_RANGE_BYTES) {
        last.length += sizes[page];
        last.end++;
      } else ranges.push({ offset: offsets[page], length: sizes[page], first: page, end: page + 1 });
      progress.nextPage = page + 1;
    }
    return ranges;
  }

  private *consume(range: PageRange, bytes: Uint8Array): Generator<void> {
    const { reader, codec, firstRow } = this.read;
    const { offsets, sizes, firstRows } = this.locations;
    for (let page = range.first; page < range.end; page++) {
      yield;
      // As an integer: a double here would make every position in Thrift one.
      const at = page < 0 ? 0 : (offsets[page] - range.offset) | 0;
      const stored = ifWellFormed(() => storedPage(parsePageHeader(bytes, at), bytes, at));
      if (page < 0 && stored?.header.type === PageType.Dictionary) {
        reader.addDictionary(stored, codec);
        continue;
      }
      if (page < 0 || !stored || !isDataPage(stored.header)) throw this.misled();
      const { headerBytes, storedBytes, slotCount } = stored.header;
      const [start, end] = [firstRow + firstRows[page], firstRow + firstRows[page + 1]];
      const maxSlots = reader.leaf.nesting.depth === 0 ? end - start : this.read.chunk.slotCount;
      if (headerBytes + storedBytes !== sizes[page] || slotCount > maxSlots) throw this.misled();
      reader.addPage(stored, codec, start);
      if (reader.page.firstRow !== start || reader.page.endRow !== end) throw this.misled();
      this.pagesRead++;
    }
  }

  private misled(): Error {
    this.isMisled = true;
    return corrupt("The pages are not those that the offset index lists.");
  }
}

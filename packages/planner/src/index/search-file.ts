import { corrupt, inFile } from "@paimon-scan/base/errors";
import { filterInSteps, forEachInSteps, type Steps } from "@paimon-scan/base/steps";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { paced, pause } from "../pacing.ts";
import { BITMAP } from "./bitmap-format.ts";
import { type Block, TRAILER_BYTES, type VarintCursor } from "./block.ts";
import { BTREE } from "./btree-format.ts";
import type { IndexFormat, IndexRoot } from "./index-format.ts";
import { type KeyInterval, type KeyQuery, overlaps } from "./key-query.ts";
import { compareKeys, type Key, type KeyDecoder, parseKeySummary } from "./keys.ts";
import { type IndexFileLocation, type PageAccess, PageReader } from "./page-reader.ts";

const FORMATS = { btree: BTREE, bitmap: BITMAP };
/** A range over more of a file's keys than this matches so many rows that reading the data is as quick. */
const MAX_RANGE_SHARE = 0.25;
const ALWAYS_WORTH_BYTES = 512 * 1024;

type Interval = KeyInterval<Key>;

export type SortedIndexType = keyof typeof FORMATS;

export function isSortedIndexType(type: string): type is SortedIndexType {
  return Object.hasOwn(FORMATS, type);
}

export interface SortedIndexFile extends IndexFileLocation {
  type: SortedIndexType;
  /** The manifest's summary of the keys. */
  keyMeta: Uint8Array | undefined;
}

export interface KeySearch {
  query: KeyQuery<Key>;
  decodeKey: KeyDecoder<Key>;
  access: PageAccess;
  /** The most bytes of one file that a range condition may read. */
  maxRangeBytes: Record<SortedIndexType, number>;
}

/** The rows that the file lists under the query's keys; undefined if it cannot tell, or not at a fair price. */
export async function searchFile(file: SortedIndexFile, search: KeySearch): Promise<RowSelection | undefined> {
  try {
    const { query, decodeKey } = search;
    const summary = parseKeySummary(file.keyMeta);
    const [first, last] = summary?.bounds?.map(decodeKey) ?? [];
    const isInFile = (part: Interval): boolean => !summary?.bounds || overlaps(part, first, last);
    const intervals = await paced(filterInSteps(query.intervals, isInFile), search.access.signal);
    const wantsNulls = query.nulls && summary?.hasNulls !== false;
    if (intervals.length === 0 && !wantsNulls) return RowSelection.EMPTY;

    const format = FORMATS[file.type];
    const pages = new PageReader(file, search.access);
    const root = await pages.root((read) => format.parseRoot(file.size, read));
    if (root.directory === undefined) return undefined;
    if (summary?.hasNulls && !root.nullBitmap)
      throw corrupt("The index lacks the null bitmap that its manifest states.");
    const [keyed, nulls] = await Promise.all([
      new BlockSearch(file, format, pages, search).rowsWithin(root, intervals),
      wantsNulls ? readNulls(root, format, pages) : RowSelection.EMPTY,
    ]);
    return nulls.isEmpty ? keyed : keyed?.union(nulls);
  } catch (error) {
    throw inFile(error, file.path);
  }
}

async function readNulls(root: IndexRoot, format: IndexFormat, pages: PageReader): Promise<RowSelection> {
  if (root.nullBitmap === undefined) return RowSelection.EMPTY;
  const [page] = await pages.pages([root.nullBitmap], format.parseNullBitmap);
  return page.rows;
}

class BlockSearch {
  constructor(
    private readonly file: SortedIndexFile,
    private readonly format: IndexFormat,
    private readonly pages: PageReader,
    private readonly search: KeySearch,
  ) {}

  async rowsWithin({ directory, rowsOf }: IndexRoot, intervals: Interval[]): Promise<RowSelection | undefined> {
    const intervalsByBlock = await paced(this.locate(directory, intervals), this.search.access.signal);
    const ranges = [...intervalsByBlock.keys()].map((entry) => directory.pointer(entry, TRAILER_BYTES));
    // The blocks at the two ends may hold only a few of the keys.
    if (!this.isWorthReading((ranges.length - 2) / directory.count)) return undefined;
    const blocks = await this.pages.pages(ranges, this.format.parseBlock);
    const values: VarintCursor[] = [];
    for (const [i, parts] of [...intervalsByBlock.values()].entries()) {
      if (i > 0) await pause();
      this.addMatchingValues(blocks[i], parts, values);
    }
    if (values.length === 0) return RowSelection.EMPTY;
    const keysPerBlock = blocks.reduce((total, block) => total + block.count, 0) / blocks.length;
    if (!this.isWorthReading(values.length / (keysPerBlock * directory.count))) return undefined;
    return rowsOf(values, this.pages);
  }

  private *locate(directory: Block, intervals: Interval[]): Steps<Map<number, Interval[]>> {
    const byLastKey = this.format.directoryKey === "last";
    const blockOf = (key: Key): number =>
      byLastKey ? this.firstAtOrAbove(directory, key) : this.firstAbove(directory, key) - 1;
    const intervalsByBlock = new Map<number, Interval[]>();
    yield* forEachInSteps(intervals, (interval) => {
      const from = interval.low === undefined ? 0 : blockOf(interval.low);
      const isPoint = Object.is(interval.low, interval.high);
      const to = interval.high === undefined ? directory.count : isPoint ? from : blockOf(interval.high);
      for (let entry = Math.max(0, from); entry <= Math.min(to, directory.count - 1); entry++) {
        const parts = intervalsByBlock.get(entry);
        if (parts) parts.push(interval);
        else intervalsByBlock.set(entry, [interval]);
      }
    });
    return intervalsByBlock;
  }

  /** Judged by the share of the keys, since a bitmap index keeps most of its bytes outside the blocks of keys. */
  private isWorthReading(share: number): boolean {
    if (this.search.query.isPoints) return true;
    const bytes = share * this.file.size;
    if (bytes > this.search.maxRangeBytes[this.file.type]) return false;
    return !(bytes > ALWAYS_WORTH_BYTES && share > MAX_RANGE_SHARE);
  }

  private addMatchingValues(block: Block, intervals: Interval[], values: VarintCursor[]): void {
    const { query, decodeKey } = this.search;
    for (const { low, high } of intervals) {
      for (let entry = low === undefined ? 0 : this.firstAtOrAbove(block, low); entry < block.count; entry++) {
        const key = decodeKey(block.key(entry));
        if (high !== undefined && compareKeys(key, high) > 0) break;
        if (query.accepts(key)) values.push(block.value(entry));
      }
    }
  }

  private firstAtOrAbove(block: Block, bound: Key): number {
    return block.findFirst((key) => compareKeys(this.search.decodeKey(key), bound) >= 0);
  }

  private firstAbove(block: Block, bound: Key): number {
    return block.findFirst((key) => compareKeys(this.search.decodeKey(key), bound) > 0);
  }
}

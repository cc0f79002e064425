import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { Block, VarintCursor } from "./block.ts";
import type { Page } from "./page-cache.ts";
import type { PageReader, ReadRange } from "./page-reader.ts";

/** What every search of a file starts from. */
export interface IndexRoot extends Page {
  /** One entry for each block of keys. */
  directory: Block;
  nullBitmap: ByteRange | undefined;
  /** The rows that the values of some entries stand for. Their encoding depends on the file's version. */
  rowsOf(values: VarintCursor[], pages: PageReader): Promise<RowSelection>;
}

/** What stands for the root of a file in a layout or version that is not known. */
export const UNKNOWN_LAYOUT = { directory: undefined, weight: 0 } as const;

export type ParsedRoot = IndexRoot | typeof UNKNOWN_LAYOUT;

export interface RowsPage extends Page {
  rows: RowSelection;
}

/** Where the two kinds of sorted index differ. Both are blocks of keys under one directory block. */
export interface IndexFormat {
  /** Which of its keys a block is listed under. */
  directoryKey: "first" | "last";
  parseRoot(fileSize: number, read: ReadRange): Promise<ParsedRoot>;
  parseBlock(stored: Buffer): Promise<Block>;
  parseNullBitmap(stored: Buffer): RowsPage;
}

export function rowsPage(rows: RowSelection): RowsPage {
  return { rows, weight: rows.bounds.byteLength };
}

/** The rows that a shard of an index covers. */
export function rangeOf({ start, end }: { start: number; end: number }): RowSelection {
  return RowSelection.range(start, end);
}

/** Unites by halves, so that each run is copied a logarithmic number of times. */
export function unionOf(selections: readonly RowSelection[]): RowSelection {
  if (selections.length <= 1) return selections[0] ?? RowSelection.EMPTY;
  const half = selections.length >>> 1;
  return unionOf(selections.slice(0, half)).union(unionOf(selections.slice(half)));
}

import type { Column, DictionaryColumn } from "../column/column.ts";
import { type MergeBudget, mergingBytes } from "../scan/merge-memory.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, RowSource } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";

/** Smaller chunks would cost more in calls than they save. */
const USEFUL_CHUNK_BYTES = 256 * 1024;
/** Time is traded for memory up to here: no page is decompressed more often. */
export const MAX_PAGE_READS = 32;
const MOST_FOR_PAGES = 3 / 4;

/**
 * Opens columns of one file of a run within `shareBytes`, for its pages and for the two chunks that a window may span.
 * If the pages do not fit, it lets go of them after each chunk and decompresses them again for the next.
 */
export async function openWithin(
  shareBytes: number,
  { windowBytes, runCount }: MergeBudget,
  source: RowSource,
  fields: readonly Field[],
  rows: RowSelection,
): Promise<ColumnsReader> {
  const reader = await source.openColumns(fields, rows);
  const { bytesPerRow, heldBytes = 0 } = reader;
  if (heldBytes <= shareBytes * MOST_FOR_PAGES) {
    const even = (windowBytes / runCount / mergingBytes(bytesPerRow)) * bytesPerRow;
    return inBatchesOf(Math.min(Math.max(even, USEFUL_CHUNK_BYTES), (shareBytes - heldBytes) / 2), reader);
  }
  reader.close();
  const readAfresh = async <T>(part: RowSelection, read: (reader: ColumnsReader) => Promise<T>): Promise<T> => {
    const fresh = await source.openColumns(fields, part);
    return read(fresh).finally(() => fresh.close());
  };
  const fitsWhole = rows.count * bytesPerRow <= shareBytes;
  return {
    bytesPerRow,
    batchBytes: fitsWhole ? shareBytes : rereadChunkBytes(shareBytes, heldBytes),
    // Announced bytes are dropped once they are read. The runs' requests overlap with each other's instead.
    prefetch: () => {},
    read: (part) => readAfresh(part, (fresh) => fresh.read(part)),
    close: () => {},
  };
}

function rereadChunkBytes(shareBytes: number, heldBytes: number): number {
  return Math.max(shareBytes / 2, heldBytes / MAX_PAGE_READS);
}

/** About how many bytes `openWithin` decompresses of a run whose records take `bytes`, and its open pages `heldBytes`. */
export function decompressedWithin(shareBytes: number, bytes: number, heldBytes: number): number {
  if (heldBytes <= shareBytes * MOST_FOR_PAGES || bytes <= shareBytes) return bytes;
  return Math.max(bytes, Math.ceil(bytes / rereadChunkBytes(shareBytes, heldBytes)) * heldBytes);
}

export function inBatchesOf(batchBytes: number, reader: ColumnsReader): ColumnsReader {
  return {
    bytesPerRow: reader.bytesPerRow,
    batchBytes,
    prefetch: (rows, phase) => reader.prefetch(rows, phase),
    read: (rows) => reader.read(rows),
    readEncoded: (rows): Promise<(Column | DictionaryColumn)[]> => reader.readEncoded?.(rows) ?? reader.read(rows),
    close: () => reader.close(),
  };
}

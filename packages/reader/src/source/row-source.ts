import type { Pause } from "@paimon-scan/base/abort";
import { PaimonScanError } from "@paimon-scan/base/errors";
import type { Metrics } from "@paimon-scan/base/metrics";
import type { OrRefusal } from "@paimon-scan/base/option-parsers";
import type { ByteSource, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { Column, DictionaryColumn } from "../column/column.ts";
import type { Predicate } from "../predicate/predicate.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import type { DataType, Field } from "../types/data-type.ts";

/**
 * Numbered rows that can be pruned and read by column: a file in any format, a data file seen through the table's
 * schema, or several files stitched together. Two-pass reading and merging know nothing else.
 */
export interface RowSource {
  readonly rowCount: number;
  /** The row at which each row group or stripe ends, ascending. */
  readonly groupEnds: readonly number[];
  /** Those of `rows` that statistics and indexes cannot rule out. It decodes no data. */
  prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection>;
  /** Prepares to read these fields within `rows`, loading what locates their pages. Several readers may be open. */
  openColumns(fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader>;
}

/** The same rows, read in another way. */
export function withColumnsFrom(source: RowSource, openColumns: RowSource["openColumns"]): RowSource {
  return {
    rowCount: source.rowCount,
    get groupEnds(): readonly number[] {
      return source.groupEnds;
    },
    prune: (predicate: Predicate, rows: RowSelection) => source.prune(predicate, rows),
    openColumns,
  };
}

/** A forward cursor: each read asks only for rows after those of the last. It holds no lease between reads. */
export interface ColumnsReader {
  /** An estimate of a decoded row's size, by which batches are cut. */
  readonly bytesPerRow: number;
  /** An estimate of the pages and dictionaries that it keeps between reads. Absent where they are slight. */
  readonly heldBytes?: number | undefined;
  /** The size that batches should have, if not the usual one. */
  readonly batchBytes?: number;
  /** Announces the pages that hold these rows, less those announced before. Calls ascend, and run ahead of the reads. */
  prefetch(rows: RowSelection, phase: PrefetchPhase): void;
  /** Exactly these rows, a column for each field, in memory that the caller owns. */
  read(rows: RowSelection): Promise<Column[]>;
  /** As `read`, but free to leave dictionary-encoded columns encoded. */
  readEncoded?(rows: RowSelection): Promise<(Column | DictionaryColumn)[]>;
  /** Gives back scratch memory. */
  close(): void;
}

/**
 * A file finds the fields of `prune` and `openColumns` by name, at every depth, and returns them in the types asked
 * for. Those may differ from its own in representation only: integer width, time unit, string or binary. Errors name
 * the file.
 */
export interface FormatFile extends RowSource {
  /** The file's own schema; a wide file may work it out on first use. */
  readonly fields: readonly Field[];
  hasField(name: string): boolean;
  /** The type of one of those fields, which leaves the others unparsed. */
  typeOf(name: string): DataType | undefined;
  /** What the writer noted in the footer under this key. */
  property?(key: string): Uint8Array | undefined;
  /** Present if the writer counted some dates or timestamps in the old calendar. They are read as they are stored. */
  readonly calendar?: LegacyCalendar | undefined;
  /** Rows of a blob file that an update left as they were. They read as null, and their values are in an older file. */
  readonly placeholders?: RowSelection | undefined;
  /** Whether `join` can take it: both are in memory, and differ only in their rows. */
  isJoinable?(other: FormatFile): boolean;
  /** One file with this one's rows and then theirs. Its errors name this one, whichever is at fault. */
  join?(others: readonly FormatFile[]): FormatFile;
}

/**
 * Says whether a file counts the values of one of its own types in Java's old calendar, which is Julian before
 * October 1582. If so, `zone` is the time zone in which the days were counted, unless the file does not tell.
 */
export type LegacyCalendar = (type: DataType) => { zone: string | undefined } | undefined;

export interface FormatContext {
  /** Those of the table's that bear on a format. */
  options: { legacyInstants?: OrRefusal<boolean | undefined> };
  metrics: Metrics;
  /** To be called every millisecond or so. Absent where the thread has nothing else to do. */
  pause?: Pause | undefined;
  /** True for a table's file, where Paimon's conventions apply on top of the format's. */
  inTable: boolean;
  /** True if another program seems to have written it, so that those conventions do not apply after all. */
  isForeign?: boolean;
  /** What the manifest promises, for a format that has no footer to ask. */
  rowCount?: number;
  /** The schema that it was written with, and those of its fields that it holds, for a format that names none. */
  schema?: readonly Field[];
  writtenFieldIds?: readonly number[] | undefined;
}

/** The caller closes `source`. */
export type OpenFormatFile = (source: ByteSource, context: FormatContext) => Promise<FormatFile>;

const MISLED = new Error("An index does not describe the data.");

/** Rows were skipped by an index that has since proved wrong and been dropped. A read that starts again does without. */
export function misledByIndex(message: string): PaimonScanError {
  return new PaimonScanError("CORRUPT", message, { cause: MISLED });
}

export function wasMisled(error: unknown): boolean {
  return error instanceof PaimonScanError && error.cause === MISLED;
}

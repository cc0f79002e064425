import type { OrRefusal } from "@paimon-scan/base/option-parsers";
import type { Options } from "@paimon-scan/base/option-table";
import type { Switches } from "@paimon-scan/base/settings";
import { RowSelection } from "../selection/row-selection.ts";
import type { RowSource } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { compareScalars, type Scalar } from "../types/scalar.ts";
import type { MergeRules } from "./merge-rules.ts";

/** Where a deletion vector lies, with `length` as the index manifest gives it. */
export interface DeletionVectorLocation {
  path: string;
  fallbackPath?: string;
  offset: number;
  length: number;
  cardinality?: number;
}

export interface DataFile {
  path: string;
  /** Tried if `path` does not exist: pypaimon spells partition folders its own way. */
  fallbackPath?: string;
  size: number;
  rowCount: number;
  schemaId: number;
  level: number;
  minSequence: bigint;
  maxSequence: bigint;
  /** Rows that retract; absent if the writer did not say. */
  deleteRowCount?: number;
  /** 0 if a writer appended the file, 1 if a compaction made it. */
  source?: number;
  firstRowId?: number;
  /** The IDs of the fields that the file holds; absent if it holds all of its schema. */
  writtenFieldIds?: number[];
  /** The ROW columns of which it gives only some members: a column's ID, and then theirs. */
  members?: number[][];
  /** A blob or vector file, which holds its columns for some of a stitched split's rows. It has no `rows` of its own. */
  isSide?: boolean;
  deletionVector?: DeletionVectorLocation;
  /** The only positions that can match, as the `bounds` of a row selection; from an index or a row ID filter. */
  rows?: number[];
  embeddedIndex?: Uint8Array;
  /** The name of a file index that lies beside the data file. */
  indexFileName?: string;
}

/** Distinct primary keys without their partition columns, ascending: a list of values for each column. */
export type KeyColumns = Scalar[][];

/** A unit of work that needs no other, as plain data. */
export type Split = {
  /** The position of its `TableLayout` in the plan: a fallback branch has its own. */
  layout: number;
  /** Values in the order of the partition keys, and in their fields' types. */
  partition: (Scalar | null)[];
  bucket: number;
  files: DataFile[];
  /** If the filter names whole keys, those that these files can hold. The rows are the same without. */
  keys?: KeyColumns | undefined;
  /** Only this share of its rows. Checkpoints name these, so no release may cut them elsewhere. */
  slice?: Slice | undefined;
  /** For an audit log: a key that ends in a retraction still gives a row. */
  keepsRetractions?: boolean | undefined;
} & (
  | {
      /** Each file is read alone. In a primary-key table, rows that retract are dropped. */
      kind: "plain";
    }
  | {
      /**
       * Files over the same row IDs, newest first, joined by position. `rows` and a vector on any apply to all. Then
       * come the side files, newest first too.
       */
      kind: "stitch";
      /** They are one commit's alone, so a value that they leave as it was is unknown. */
      isCommit?: boolean | undefined;
    }
  | {
      /** Sorted runs whose keys overlap, each a list of positions in `files`, in key order. */
      kind: "merge";
      runs: number[][];
    }
  | {
      /** Delta or changelog files: every row is kept, with its kind. */
      kind: "changes";
      part?: ChangePart | undefined;
    }
  | {
      /** Some keys of a bucket in two states; the rows are what changed between them. */
      kind: "diff";
      before: Split[];
      after: Split[];
      earlierRules?: EarlierRules | undefined;
      /** No file that may hold an older row of a changed key is left out, so a delete is given only for a row. */
      isWhole?: boolean | undefined;
      part?: ChangePart | undefined;
    }
  | {
      /** Plain and stitched splits in two states, whose rows are compared with no regard to a key. */
      kind: "bag";
      before: Split[];
      after: Split[];
      part: ChangePart;
    }
);

export type Diff = Split & { kind: "diff" };

/** Where one split may add what another removes, each is read as these two, and all the removals go first. */
export type ChangePart = "removals" | "additions";

/** How the earlier of two states is merged, where an ALTER between them has changed that. */
export interface EarlierRules {
  merge: MergeRules;
  /** What `merge` was made from, with `ownFields`. A stored split holds these in its place. */
  options: Options;
  /** Columns that it merges by, as they were, where the table has since lost or retyped them. */
  ownFields: Field[];
}

export interface TableShape {
  /** The schema that rows are read as. Where an old state is merged by columns that have changed, those are as they were. */
  fields: Field[];
  partitionKeys: string[];
  /** Empty for an append table. As declared, so partition keys may be among them. */
  primaryKeys: string[];
}

/** What a reader must know of a table to give its files their meaning. No other option reaches it. */
export interface TableLayout extends TableShape {
  switches: Switches;
  orc: { legacyInstants: OrRefusal<boolean | undefined>; positionalEvolution: OrRefusal<boolean> };
  /** Present if the table has a primary key and a split is merged. */
  merge?: MergeRules | undefined;
  /** The schemas that files were written with, by schema ID. Their fields are tied to `fields` by ID. */
  fileSchemas: Record<number, Field[]>;
  /** The table's folder, within which blob descriptors are followed. No split stores it here. */
  location?: string | undefined;
  /** The columns of `blob-descriptor-field`. */
  descriptorColumns?: readonly string[] | undefined;
}

/** The `source` of a file that a write made, and not a compaction. */
export const APPENDED = 0;

/** One of `count` consecutive shares of a file's rows, so that several threads can read a large file. */
export interface Slice {
  index: number;
  count: number;
}

export function rowsOfSlice(source: Pick<RowSource, "rowCount" | "groupEnds">, { index, count }: Slice): RowSelection {
  const share = source.rowCount / count;
  const boundary = (position: number): number => {
    if (position === count) return source.rowCount;
    // A cut at a row group's end spares both sides a page and the dictionaries.
    const even = Math.floor(position * share);
    return [0, ...source.groupEnds].find((end) => Math.abs(end - even) < share / 4) ?? even;
  };
  return RowSelection.range(boundary(index), boundary(index + 1));
}

export function isMerged({ kind }: Split): boolean {
  return kind === "merge" || kind === "diff";
}

/** Splits with the same range hold the same rows at the same positions, though maybe other values or deletions. */
export function rowRangeOf({ files: [{ path, firstRowId, rowCount }] }: Split): string {
  return firstRowId === undefined ? path : `${firstRowId} ${rowCount}`;
}

/** All but the side files, whose rows are the same rows again. */
export function mainFiles({ files }: Pick<Split, "files">): DataFile[] {
  return files.at(-1)?.isSide ? files.filter((file) => !file.isSide) : files;
}

/** The positions that one of its files covers in a stitched split. */
export function placeIn({ files }: Split, { firstRowId = 0, rowCount }: DataFile): { start: number; end: number } {
  const start = firstRowId - (files[0].firstRowId ?? 0);
  return { start, end: start + rowCount };
}

/** A split of one file, or a stitched one, with only these positions. */
export function narrowedSplit(split: Split, rows: RowSelection): Split {
  const bounds = Array.from(rows.bounds);
  const files = split.files.flatMap((file) => {
    if (!file.isSide) return { ...file, rows: bounds };
    const { start, end } = placeIn(split, file);
    // Slices are cut where side files end.
    return split.slice || rows.overlaps(start, end) ? file : [];
  });
  return { ...split, files };
}

/** `rows` are live ones, so the deletion vector is not read again. */
export function withOnlyRows({ deletionVector, ...file }: DataFile, rows: RowSelection): DataFile {
  return { ...file, rows: Array.from(rows.bounds) };
}

export function sequenceRange(files: readonly Pick<DataFile, "minSequence" | "maxSequence">[]): {
  least: bigint;
  greatest: bigint;
} {
  const bounds = files.flatMap((file) => [file.minSequence, file.maxSequence]).sort(compareScalars);
  return { least: bounds[0], greatest: bounds[bounds.length - 1] };
}

/** Up to this size, a file's pages cost less than opening it. */
const SMALL_FILE_BYTES = 64 * 1024;

/** How many such files are worth reading as one. */
export const RUN_FILES = { least: 8, most: 64 };

/** Whether it is small, and nothing but its own footer tells which of its rows to read. */
export function isSmallAndWhole({ size, rows, deletionVector, embeddedIndex, indexFileName }: DataFile): boolean {
  return size <= SMALL_FILE_BYTES && (rows ?? deletionVector ?? embeddedIndex ?? indexFileName) === undefined;
}

/** A writer need not say how many of a file's records retract. */
export function mayRetract({ deleteRowCount }: { deleteRowCount?: number | undefined }): boolean {
  return deleteRowCount !== 0;
}

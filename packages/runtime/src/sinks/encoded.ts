import type { Pause } from "@paimon-scan/base/abort";

// What an encoder is asked for, and what it hands to the calling thread.

export interface TextFormat {
  name: "csv" | "tsv" | "jsonl" | "json";
  /** Cells that a spreadsheet would run get a leading quote mark. */
  guardsFormulas?: boolean;
  /** Cells have their control characters escaped, as JSON always has. */
  onTerminal?: boolean;
}

export type WorkerFormat = (TextFormat | { name: "arrow" | "arrow-file" } | { name: "parquet" }) & {
  gzip?: boolean;
  /** Sets the size of portions. */
  columnCount?: number;
};

export interface Encoded {
  /** Each has a buffer of its own. */
  parts: Uint8Array[];
  guardedCells: number;
  /** Of Arrow: the sizes of the batch's message, before any compression. */
  message?: { headerBytes: number; bodyBytes: number };
  /** Of Parquet: what the one part holds. */
  rows?: EncodedRows;
}

export interface EncoderContext {
  pause?: Pause | undefined;
  /** The parts come back, so they may lie in spare buffers. */
  lends?: boolean | undefined;
}

/** Parquet's chunks lie one after the other, in the order of the leaves. */
export interface EncodedRows {
  rowCount: number;
  chunks: EncodedChunk[];
}

export interface EncodedChunk {
  /** The size of its dictionary page, which comes first. 0 if it has none; else all its pages use it. */
  dictionaryBytes: number;
  /** With the pages' headers. */
  uncompressedBytes: number;
  pages: EncodedPage[];
}

export interface EncodedPage {
  /** As it is stored, with its header. */
  bytes: number;
  rowCount: number;
  /** Values, nulls and empty lists. */
  slotCount: number;
  /** Slots with no value. */
  nullCount: number;
  nanCount: number;
  /** Absent if it has no value, or if no short bound holds for all of them. */
  min?: Bound | undefined;
  max?: Bound | undefined;
}

export interface Bound {
  /** As it is stored, a character for each byte. */
  stored: string;
  /** Sorts as the value does. */
  key: number | bigint | string;
  /** False if it was shortened. */
  isExact: boolean;
}

import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Encoded, EncoderContext, WorkerFormat } from "./encoded.ts";

// The workers' side of `encode`: the part of a document that some rows make. Each encoder is loaded at its first use.

export type { Encoded, WorkerFormat };

export interface PortionSize {
  maxBytes: number;
  maxRows: number;
  /** Smaller portions are joined, even where that only costs time. */
  minBytes?: number;
}

const MIB = 1024 * 1024;
/** Turned into objects in some tens of milliseconds. */
export const SMALL_PORTION: PortionSize = { maxBytes: 256 * 1024, maxRows: 32 * 1024 };
/** A name and a value can be many times a cell's bytes, so the cells of a portion of text are limited too. */
const TEXT_PORTION = { maxBytes: 6 * MIB, maxCells: 512 * 1024 };
/** A cut copies a batch, so text is read in batches that need none. Wide rows are not: each column of a read has a cost. */
const TEXT_BATCH = { bytes: 4 * MIB, maxColumns: 256 };
/** A batch of Arrow, or a row group of Parquet. The readers' usual batches are neither cut nor joined. */
const ARROW_PORTION: PortionSize = { maxBytes: 24 * MIB, maxRows: 1024 * 1024 };
const PARQUET_PORTION: PortionSize = { ...ARROW_PORTION, minBytes: 8 * MIB };

export function encodedPortionSize({ name, columnCount = 0 }: WorkerFormat): PortionSize {
  if (name === "parquet") return PARQUET_PORTION;
  if (name === "arrow" || name === "arrow-file") return ARROW_PORTION;
  return { maxBytes: TEXT_PORTION.maxBytes, maxRows: Math.ceil(TEXT_PORTION.maxCells / Math.max(1, columnCount)) };
}

/** The size of the batches to read, unless it is the usual one. */
export function encodedBatchBytes({ name, columnCount = 0 }: WorkerFormat): number | undefined {
  const isText = name !== "parquet" && name !== "arrow" && name !== "arrow-file";
  return isText && columnCount <= TEXT_BATCH.maxColumns ? TEXT_BATCH.bytes : undefined;
}

export async function encodeBatch(
  format: WorkerFormat,
  fields: readonly Field[],
  batch: Batch,
  context: EncoderContext,
): Promise<Encoded> {
  const encoded = await uncompressed(format, fields, batch, context);
  if (!format.gzip) return encoded;
  const { gzipped } = await import("./gzip.ts");
  return { ...encoded, parts: [await gzipped(encoded.parts, context)] };
}

async function uncompressed(
  format: WorkerFormat,
  fields: readonly Field[],
  batch: Batch,
  context: EncoderContext,
): Promise<Encoded> {
  switch (format.name) {
    case "parquet":
      return (await import("./parquet/chunks.ts")).encodeRows(fields, batch, context);
    case "arrow":
    case "arrow-file":
      // Its parts are the batch's own arrays, so only compression brings it to a worker.
      return (await import("./arrow-ipc.ts")).messageMaker(fields)(batch);
    default:
      return (await import("./text/lines.ts")).linesOf(format, fields, batch, context);
  }
}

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
/** A portion's text is about within a task's credit. Each column of a portion has a cost, so wide rows get more room. */
const TEXT_PORTION = { leastBytes: MIB, mostBytes: 4 * MIB, columnBytes: 8 * 1024, maxRows: 32 * 1024 };
/** A batch of Arrow, or a row group of Parquet. The readers' usual batches are neither cut nor joined. */
const ARROW_PORTION: PortionSize = { maxBytes: 24 * MIB, maxRows: 1024 * 1024 };
const PARQUET_PORTION: PortionSize = { ...ARROW_PORTION, minBytes: 8 * MIB };

export function encodedPortionSize({ name, columnCount = 0 }: WorkerFormat): PortionSize {
  if (name === "parquet") return PARQUET_PORTION;
  if (name === "arrow" || name === "arrow-file") return ARROW_PORTION;
  const { leastBytes, mostBytes, columnBytes, maxRows } = TEXT_PORTION;
  return { maxBytes: Math.min(mostBytes, Math.max(leastBytes, columnCount * columnBytes)), maxRows };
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
      return (await import("./arrow-ipc.ts")).batchMessage(fields, batch);
    default:
      return (await import("./text/lines.ts")).linesOf(format, fields, batch, context);
  }
}

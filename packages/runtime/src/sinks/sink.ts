import type { Pause } from "@paimon-scan/base/abort";
import { spares } from "@paimon-scan/base/spares";
import { packBits } from "@paimon-scan/reader/column/bitmap";
import { type Batch, batchBytes, buffersOf, type Column, type FixedValues } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { type MapCall, mapBatch } from "../map/map-batch.ts";
import {
  type Encoded,
  encodeBatch,
  encodedBatchBytes,
  encodedPortionSize,
  type PortionSize,
  SMALL_PORTION,
  type WorkerFormat,
} from "./encoders.ts";

export type { PortionSize };

// A task ends in a sink: plain data that says what the worker makes of each portion of its rows.
// Limits and row kinds are settled before it, so that the calling thread never has to cut a finished piece.

/**
 * "batches" are the consumer's own, and "loans" are batches whose memory it gives back. "rows" gives loans too: small
 * ones, as a consumer that pauses within one keeps all of it.
 */
export type Sink =
  | { kind: "batches" | "loans" | "rows"; isForArrow?: boolean }
  | { kind: "count" }
  /** With `lends`, each output has a `giveBack`. */
  | { kind: "encoded"; format: WorkerFormat; lends?: boolean }
  | { kind: "map"; call: MapCall };

export type OutputOf<S extends Sink> = {
  batches: Batch;
  loans: Batch;
  rows: Batch;
  count: number;
  encoded: Encoded & { /** Ends the loan of the parts, which are empty afterwards. */ giveBack?(): void };
  map: unknown;
}[S["kind"]];

/** Rows that can be poured into any sink: a scan's, on the workers, or some that are at hand. */
export interface Result {
  fields: readonly Field[];
  into<S extends Sink>(sink: S): AsyncIterable<OutputOf<S>>;
}

/** Readers aim well below this, but learn the size of rows only by decoding them. */
const WHOLE: PortionSize = { maxBytes: 48 * 1024 * 1024, maxRows: Number.POSITIVE_INFINITY };

export function portionSize(sink: Sink): PortionSize {
  if (sink.kind === "encoded") return encodedPortionSize(sink.format);
  return sink.kind === "rows" ? SMALL_PORTION : WHOLE;
}

/**
 * V8 counts a lent batch against the room that the caller's heap has to grow in. In a quiet process that is a tenth of
 * its size, and a batch that fills it starts a full collection.
 */
const LOAN_BYTES = 8 * 1024 * 1024;

export function batchBytesFor(sink: Sink): number | undefined {
  if (sink.kind === "encoded") return encodedBatchBytes(sink.format);
  return sink.kind === "loans" ? LOAN_BYTES : undefined;
}

export function isLent(sink: Sink): boolean {
  return sink.kind === "loans" || sink.kind === "rows" || (sink.kind === "encoded" && sink.lends === true);
}

/** Whether its outputs are the rows themselves. */
export function givesBatches({ kind }: Sink): boolean {
  return kind === "batches" || kind === "loans" || kind === "rows";
}

export interface Poured {
  value: OutputOf<Sink>;
  bytes: number;
  /** What to transfer with the value. */
  buffers: ArrayBuffer[];
}

/** The task that pours, if there is one. */
export interface Pourer {
  pause?: Pause | undefined;
  /** Settles when the task is cancelled. */
  cancellation?: () => Promise<void>;
}

export async function pour(sink: Sink, fields: readonly Field[], batch: Batch, pourer: Pourer = {}): Promise<Poured> {
  if (sink.kind === "count") return { value: batch.rowCount, bytes: 0, buffers: [] };
  if (sink.kind === "map") return mapBatch(sink.call, fields, batch, pourer.cancellation);
  if (sink.kind !== "encoded") {
    const rows = isLent(sink) ? batch : { ...batch, columns: batch.columns.map(toKeep) };
    const value = sink.isForArrow ? withPackedBooleans(fields, rows) : rows;
    return { value, bytes: batchBytes(value), buffers: buffersOf(value) };
  }
  const value = await encodeBatch(sink.format, fields, batch, { pause: pourer.pause, lends: sink.lends });
  const bytes = value.parts.reduce((total, part) => total + part.length, 0);
  return { value, bytes, buffers: buffersOfParts(value) };
}

export function buffersOfParts({ parts }: Encoded): ArrayBuffer[] {
  return parts.map((part) => part.buffer as ArrayBuffer);
}

/** Were the calling thread to make even one buffer amid so many that arrive, V8 would collect its young objects first. */
function withPackedBooleans(fields: readonly Field[], batch: Batch): Batch {
  const flags = batch.columns.flatMap((column, i) =>
    column.layout === "fixed" && fields[i].type.kind === "boolean" ? [column.values as Uint8Array] : [],
  );
  return flags.length === 0 ? batch : { ...batch, packed: new Map(flags.map((values) => [values, packBits(values)])) };
}

/** The sizes of the buffers that a consumer keeps must not depend on what else the worker has been reading. */
function toKeep(column: Column): Column {
  const exact = <T extends FixedValues>(array: T): T => (spares.isOversized(array) ? (array.slice() as T) : array);
  const validity = column.validity && exact(column.validity);
  switch (column.layout) {
    case "fixed":
      return { ...column, validity, values: exact(column.values) };
    case "bytes":
      return { ...column, validity, offsets: exact(column.offsets), data: exact(column.data) };
    case "list":
      return { ...column, validity, offsets: exact(column.offsets), child: toKeep(column.child) };
    case "struct":
      return { ...column, validity, children: column.children.map(toKeep) };
  }
}

export function resultAtHand(fields: readonly Field[], batches: readonly Batch[]): Result {
  return {
    fields,
    async *into<S extends Sink>(sink: S): AsyncGenerator<OutputOf<S>> {
      for (const batch of batches) if (batch.rowCount > 0) yield (await pour(sink, fields, batch)).value as OutputOf<S>;
    },
  };
}

import { spares } from "@paimon-scan/base/spares";
import { type Batch, batchBytes, buffersOf, type Column, type FixedValues } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { type Text, type TextFormat, textOf } from "./text.ts";

// A task ends in a sink: plain data that says what the worker makes of each portion of its rows.

/**
 * "batches" are the consumer's own, and "loans" are batches whose memory it gives back. "rows" gives loans too: small
 * ones, as a consumer that pauses within one keeps all of it.
 */
export type Sink = { kind: "batches" | "loans" | "rows" } | { kind: "count" } | { kind: "text"; format: TextFormat };

export type OutputOf<S extends Sink> = {
  batches: Batch;
  loans: Batch;
  rows: Batch;
  count: number;
  text: Text;
}[S["kind"]];

/** Rows that can be poured into any sink: a scan's, on the workers, or some that are at hand. */
export interface Result {
  fields: readonly Field[];
  into<S extends Sink>(sink: S): AsyncIterable<OutputOf<S>> | Iterable<OutputOf<S>>;
}

export interface PortionSize {
  maxBytes: number;
  maxRows: number;
}

/** Readers aim well below this, but learn the size of rows only by decoding them. */
const WHOLE: PortionSize = { maxBytes: 48 * 1024 * 1024, maxRows: Number.POSITIVE_INFINITY };
/** Turned into text or objects in some tens of milliseconds. */
const SMALL: PortionSize = { maxBytes: 256 * 1024, maxRows: 32 * 1024 };

export function portionSize({ kind }: Sink): PortionSize {
  return kind === "rows" || kind === "text" ? SMALL : WHOLE;
}

/**
 * V8 counts a lent batch against the room that the caller's heap has to grow in. In a quiet process that is a tenth of
 * its size, and a batch that fills it starts a full collection.
 */
const LOAN_BYTES = 8 * 1024 * 1024;

export function batchBytesFor({ kind }: Sink): number | undefined {
  return kind === "loans" ? LOAN_BYTES : undefined;
}

export function isLent({ kind }: Sink): boolean {
  return kind === "loans" || kind === "rows";
}

export interface Poured {
  value: OutputOf<Sink>;
  bytes: number;
  /** What to transfer with the value. */
  buffers: ArrayBuffer[];
}

export function pour(sink: Sink, fields: readonly Field[], batch: Batch): Poured {
  if (sink.kind === "count") return { value: batch.rowCount, bytes: 0, buffers: [] };
  if (sink.kind !== "text") {
    const value = isLent(sink) ? batch : { ...batch, columns: batch.columns.map(toKeep) };
    return { value, bytes: batchBytes(value), buffers: buffersOf(value) };
  }
  const text = textOf(sink.format, fields, batch);
  const bytes = text.parts.reduce((total, part) => total + part.length, 0);
  return { value: text, bytes, buffers: text.parts.map((part) => part.buffer as ArrayBuffer) };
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
    *into<S extends Sink>(sink: S): Generator<OutputOf<S>> {
      for (const batch of batches) if (batch.rowCount > 0) yield pour(sink, fields, batch).value as OutputOf<S>;
    },
  };
}

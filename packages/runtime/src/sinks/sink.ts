import { type Batch, batchBytes, forEachArray } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { type Text, type TextFormat, textOf } from "./text.ts";

// A task ends in a sink: plain data that says what the worker makes of each portion of its rows.

/** "rows" gives batches too: small ones, as a consumer that pauses within one keeps all of it. */
export type Sink = { kind: "batches" | "rows" } | { kind: "count" } | { kind: "text"; format: TextFormat };

export type OutputOf<S extends Sink> = { batches: Batch; rows: Batch; count: number; text: Text }[S["kind"]];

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

export interface Poured {
  value: OutputOf<Sink>;
  bytes: number;
  /** What to transfer with the value. */
  buffers: ArrayBuffer[];
}

export function pour(sink: Sink, fields: readonly Field[], batch: Batch): Poured {
  if (sink.kind === "count") return { value: batch.rowCount, bytes: 0, buffers: [] };
  const buffers = new Set<ArrayBuffer>();
  const add = (array: ArrayBufferView): void => {
    if (array.byteLength > 0) buffers.add(array.buffer as ArrayBuffer);
  };
  if (sink.kind !== "text") {
    for (const column of batch.columns) forEachArray(column, add);
    return { value: batch, bytes: batchBytes(batch), buffers: [...buffers] };
  }
  const text = textOf(sink.format, fields, batch);
  text.parts.forEach(add);
  return { value: text, bytes: text.parts.reduce((total, part) => total + part.length, 0), buffers: [...buffers] };
}

export function resultAtHand(fields: readonly Field[], batches: readonly Batch[]): Result {
  return {
    fields,
    *into<S extends Sink>(sink: S): Generator<OutputOf<S>> {
      for (const batch of batches) if (batch.rowCount > 0) yield pour(sink, fields, batch).value as OutputOf<S>;
    },
  };
}

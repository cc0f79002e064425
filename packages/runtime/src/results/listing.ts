import type { Batch } from "@paimon-scan/reader/column/column";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Value } from "@paimon-scan/reader/types/scalar";
import { type Result, resultAtHand } from "../sinks/sink.ts";

/** Metadata as typed rows, so that it can take every form that a table's rows can. */
export interface Listing {
  fields: readonly Field[];
  rows: readonly Value[][];
}

export function batchOf({ fields, rows }: Listing): Batch {
  const valuesOf = (position: number): Value[] => rows.map((row) => row[position]);
  return { rowCount: rows.length, columns: fields.map((field, i) => columnFromValues(field.type, valuesOf(i))) };
}

export function resultOf(listing: Listing): Result {
  return resultAtHand(listing.fields, [batchOf(listing)]);
}

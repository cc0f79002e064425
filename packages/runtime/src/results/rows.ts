import { setImmediate } from "node:timers/promises";
import { getBit } from "@paimon-scan/reader/column/bitmap";
import type { Batch, BytesColumn, Column, ListColumn, StructColumn } from "@paimon-scan/reader/column/column";
import { valueAt } from "@paimon-scan/reader/column/values";
import {
  type DataType,
  type Field,
  holdsType,
  isBlobDescriptor,
  timestampUnit,
} from "@paimon-scan/reader/types/data-type";
import { formatDate, formatDecimal, formatTime, formatTimestamp } from "@paimon-scan/reader/types/format-value";
import type { BlobHandle, Row, RowValue } from "../api/types.ts";
import { inColumn } from "./string-limit.ts";
import { variantReader } from "./variants.ts";

export type ValueReader = (index: number) => RowValue;
type HandleOf = (descriptor: Uint8Array) => BlobHandle;
/** Buffers that the caller owns. A value that is all of one takes it out of the set, and is not copied. */
type Owned = Set<ArrayBufferLike>;

/** Making objects is slow, so a batch is converted in steps between which other work may run. */
const VALUES_PER_STEP = 16 * 1024;

export function hasHandles(fields: readonly Field[]): boolean {
  return fields.some(({ type }) => holdsType(type, isBlobDescriptor));
}

/** A batch as plain objects with exact values, a few at a time. */
export async function* rowsOf(
  fields: readonly Field[],
  batch: Batch,
  handleOf?: HandleOf,
  owned?: Owned,
): AsyncGenerator<Row[]> {
  // A large value comes in a batch of one row. Later rows would still need a buffer that the consumer may transfer away.
  const read = objectReader(fields, batch.columns, handleOf, batch.rowCount === 1 ? owned : undefined);
  const step = Math.ceil(VALUES_PER_STEP / Math.max(1, fields.length));
  for (let start = 0; start < batch.rowCount; start += step) {
    if (start > 0) await setImmediate();
    yield Array.from({ length: Math.min(step, batch.rowCount - start) }, (_, i) => read(start + i));
  }
}

export function objectReader(
  fields: readonly Field[],
  columns: readonly Column[],
  handleOf?: HandleOf,
  owned?: Owned,
): (index: number) => Row {
  const readers = fields.map((field, i) => valueReader(field.type, columns[i], handleOf, owned));
  // Copying a template gives every row one shape, and makes even "__proto__" a plain key.
  const template: Row = Object.fromEntries(fields.map((field) => [field.name, null]));
  return (index) => {
    const row = { ...template };
    let i = 0;
    try {
      for (; i < readers.length; i++) row[fields[i].name] = readers[i](index);
    } catch (error) {
      throw inColumn(error, fields[i].name);
    }
    return row;
  };
}

export function valueReader(type: DataType, column: Column, handleOf?: HandleOf, owned?: Owned): ValueReader {
  const read = presentValueReader(type, column, handleOf, owned);
  const { validity } = column;
  return validity ? (index) => (getBit(validity, index) ? read(index) : null) : read;
}

function presentValueReader(type: DataType, column: Column, handleOf?: HandleOf, owned?: Owned): ValueReader {
  const scalar = <T>(index: number): T => valueAt(column, type, index) as T;
  switch (type.kind) {
    case "null":
      return () => null;
    case "string": {
      const { data, offsets } = column as BytesColumn;
      const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
      return (index) => bytes.toString("utf8", offsets[index], offsets[index + 1]);
    }
    case "binary":
      if (handleOf && type.blob === "descriptor") return (index) => handleOf(scalar(index));
      return (index) => {
        const value = scalar<Uint8Array>(index);
        const isTaken = value.length === value.buffer.byteLength && owned?.delete(value.buffer);
        // Otherwise a copy, so that one kept value does not hold its whole batch in memory.
        return isTaken ? new Uint8Array(value.buffer) : new Uint8Array(value);
      };
    case "decimal":
      return (index) => formatDecimal(scalar(index), type.scale);
    case "date":
      return (index) => formatDate(scalar(index));
    case "time":
      return (index) => formatTime(scalar(index), type.unit);
    case "timestamp":
      return (index) => formatTimestamp(scalar(index), timestampUnit(type.precision)) + (type.zoned ? "Z" : "");
    case "list":
      return elementsReader(
        column as ListColumn,
        valueReader(type.element, (column as ListColumn).child, handleOf, owned),
      );
    case "map": {
      const [keys, values] = ((column as ListColumn).child as StructColumn).children;
      const [key, value] = [valueReader(type.key, keys), valueReader(type.value, values, handleOf, owned)];
      const entries = elementsReader(column as ListColumn, (at) => [key(at), value(at)] as const);
      return (index) => new Map(entries(index));
    }
    case "struct":
      if (type.variant) return variantReader(column as StructColumn);
      return objectReader(type.fields, (column as StructColumn).children, undefined, owned);
    default:
      return scalar;
  }
}

function elementsReader<T>({ offsets }: ListColumn, read: (at: number) => T): (index: number) => T[] {
  return (index) => Array.from({ length: offsets[index + 1] - offsets[index] }, (_, i) => read(offsets[index] + i));
}

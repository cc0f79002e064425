// Rows that are made from metadata: each column says how to get its value from an item.

import { throwIfAborted } from "@paimon-scan/base/errors";
import { withPauses } from "@paimon-scan/base/steps";
import { type Batch, batchBytes, type Column } from "@paimon-scan/reader/column/column";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import { evaluateAll } from "@paimon-scan/reader/expression/answer";
import { columnsByField, selectRows } from "@paimon-scan/reader/expression/evaluate";
import { fieldsOf } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { type DataType, distinctFields, type Field } from "@paimon-scan/reader/types/data-type";
import { rootOf } from "@paimon-scan/reader/types/field-path";
import type { Value } from "@paimon-scan/reader/types/scalar";
import { POSITION } from "@paimon-scan/reader/types/system-fields";
import { pause as pauseCaller } from "../pacing.ts";

/** The first is small, as it is what tells how long the rows are. */
const BATCH = { firstRows: 64, mostRows: 2048, bytes: 4 * 1024 * 1024 };
/** The statistics of a wide table's file take a millisecond to spell. */
const UNPAUSED_VALUES = 8;

export interface ListColumn<T> {
  name: string;
  type: DataType;
  value(item: T): Value;
}

type MakeColumn<Given> = <T>(name: string, get: (item: T) => Given | undefined) => ListColumn<T>;

export function column<Given>(type: DataType, convert: (given: Given) => Value): MakeColumn<Given> {
  return (name, get) => ({
    name,
    type,
    value: (item) => {
      const given = get(item);
      return given === undefined ? null : convert(given);
    },
  });
}

export const text = column<string>({ kind: "string", nullable: true }, (given) => Buffer.from(given));
export const int = column<number>({ kind: "int32", nullable: true }, Number);
export const long = column<number | bigint>({ kind: "int64", nullable: true }, BigInt);
/** Milliseconds that a clock shows, counted as if it were in UTC. Paimon records a file's creation so. */
export const wallClock = column<number>({ kind: "timestamp", nullable: true, precision: 3, zoned: false }, BigInt);

export function notNull<T>(one: ListColumn<T>): ListColumn<T> {
  return { ...one, type: { ...one.type, nullable: false } };
}

export function fieldsOfColumns<T>(columns: readonly ListColumn<T>[]): Field[] {
  return columns.map(({ name, type }, id) => ({ id, name, type }));
}

/** Rows that are made as they are read, so only a batch of them is held. */
export interface MadeRows {
  rowCount: number;
  /** `bounds` are those of the only positions that are wanted. */
  read(query: Query, signal: AbortSignal, bounds?: number[]): AsyncGenerator<Batch>;
}

export function madeRows<T>(columns: readonly ListColumn<T>[], items: readonly T[]): MadeRows {
  const own = fieldsOfColumns(columns);
  async function* read(query: Query, signal: AbortSignal, bounds = [0, items.length]): AsyncGenerator<Batch> {
    const pause = (): Promise<void> | undefined => {
      throwIfAborted(signal);
      return pauseCaller();
    };
    let rowBytes = BATCH.bytes / BATCH.firstRows;
    const columnsAt = async (named: Field[], rows: Int32Array): Promise<(field: Field) => Column> => {
      const fields = distinctFields(named.map(rootOf)).map(({ id }) => own[id] ?? POSITION);
      const made: Column[] = [];
      for (const { id, type } of fields) {
        const values: Value[] = [];
        for (const row of rows) {
          const turn = values.length % UNPAUSED_VALUES === 0 && pause();
          if (turn) await turn;
          values.push(id === POSITION.id ? BigInt(row) : columns[id].value(items[row]));
        }
        made.push(columnFromValues(type, values));
      }
      rowBytes += batchBytes({ rowCount: rows.length, columns: made }) / rows.length;
      return columnsByField(fields, made);
    };
    const { predicate, outputs } = query;
    const all = RowSelection.fromBounds(bounds).toIndices(0);
    let wanted = query.limit ?? all.length;
    for (let start = 0; start < all.length && wanted > 0; ) {
      const tested = all.subarray(start, start + Math.min(BATCH.mostRows, Math.ceil(BATCH.bytes / rowBytes)));
      start += tested.length;
      rowBytes = 0;
      const passed = await selectRows(predicate, await columnsAt(fieldsOf(predicate), tested), tested.length, pause);
      if (passed.length === 0) continue;
      const rows = passed.subarray(0, wanted).map((at) => tested[at]);
      wanted -= rows.length;
      const batch = { rowCount: rows.length, columns: query.columns.map(await columnsAt(query.columns, rows)) };
      yield outputs ? await withPauses(evaluateAll(outputs, query.columns, batch), pause) : batch;
    }
  }
  return { rowCount: items.length, read };
}

import type { Batch } from "../../src/column/column.ts";
import { columnFromValues, columnValues } from "../../src/column/values.ts";
import { mergeRulesOf } from "../../src/merge/merge-options.ts";
import { readMerged } from "../../src/merge/read-merged.ts";
import type { Predicate } from "../../src/predicate/predicate.ts";
import { readSplit } from "../../src/read-split.ts";
import type { Query, ReadContext } from "../../src/scan/read-context.ts";
import type { DataFile, KeyColumns, Slice, Split, TableLayout } from "../../src/scan/split.ts";
import { RowSelection } from "../../src/selection/row-selection.ts";
import type { ColumnsReader } from "../../src/source/row-source.ts";
import type { DataType, Field } from "../../src/types/data-type.ts";
import type { Value } from "../../src/types/scalar.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../../src/types/system-fields.ts";
import { bindFilter } from "./bind-filter.ts";
import { parseSql } from "./parse-sql.ts";

// A primary-key table in memory. Tests put `MemoryFile` in the place of scan/table-file.ts.

export type Plain = Exclude<Value, Value[]> | string | Plain[];
export type Row = Record<string, Plain>;
export const KINDS = ["+I", "-U", "+U", "-D"] as const;

export interface StoredRecord {
  row: Row;
  kind: (typeof KINDS)[number];
  sequence: number;
  /** By a deletion vector. */
  deleted?: boolean;
}

export interface StoredFile {
  records: StoredRecord[];
  path?: string;
  level?: number;
  source?: number;
}

export interface Table {
  columns: Record<string, string | object>;
  keys?: string[];
  options?: Record<string, string>;
  /** Readers are told that rows are so large that a batch holds about this many. */
  batchRows?: number;
  /** What readers say of themselves in place of that. */
  reader?: Pick<ColumnsReader, "bytesPerRow" | "heldBytes">;
}

export interface Read {
  columns?: string[];
  where?: string;
  limit?: number;
  slice?: Slice;
  mergeBytes?: number;
  /** The keys that planning gave the split, a list for each column. */
  keys?: Plain[][];
}

type StoredDataFile = DataFile & StoredFile & { batchRows: number; reader: Table["reader"] };

export const activity = { openFiles: 0, heldBytes: 0, valuesRead: [] as [column: string, value: Plain][] };

export function liveRowsIn({ records, rows }: StoredDataFile): RowSelection {
  const live = RowSelection.fromRows([...records.keys()].filter((i) => !records[i].deleted));
  return rows ? live.intersect(RowSelection.fromBounds(rows)) : live;
}

export class MemoryFile {
  readonly rowCount: number;
  readonly groupEnds: number[];
  readonly liveRows: RowSelection;
  private isClosed = false;

  constructor(private readonly file: StoredDataFile) {
    this.rowCount = file.rowCount;
    this.groupEnds = [file.rowCount];
    this.liveRows = liveRowsIn(file);
    activity.openFiles++;
  }

  async prune(_: Predicate, rows: RowSelection) {
    return rows;
  }

  async openColumns(fields: readonly Field[]): Promise<ColumnsReader> {
    let [position, heldBytes] = [0, 0];
    const hold = (bytes = 0) => {
      activity.heldBytes += bytes - heldBytes;
      heldBytes = bytes;
    };
    const read = async (rows: RowSelection) => {
      if (this.isClosed || rows.start < position) throw new Error("Read backwards, or after closing");
      position = rows.end;
      hold(this.file.reader?.heldBytes);
      const records = [...rows.toIndices()].map((i) => this.file.records[i]);
      return fields.map((field) =>
        columnFromValues(
          field.type,
          records.map((record) => storedValue(record, field)),
        ),
      );
    };
    return { bytesPerRow: 2 ** 24 / this.file.batchRows, ...this.file.reader, prefetch() {}, read, close: hold };
  }

  close() {
    if (!this.isClosed) activity.openFiles--;
    this.isClosed = true;
  }
}

function storedValue({ row, kind, sequence }: StoredRecord, { id, name }: Field): Value {
  const value =
    id === VALUE_KIND.id ? KINDS.indexOf(kind) : id === SEQUENCE_NUMBER.id ? BigInt(sequence) : (row[name] ?? null);
  activity.valuesRead.push([name, value]);
  return encode(value);
}

function encode(value: Plain): Value {
  if (Array.isArray(value)) return value.map(encode);
  return typeof value === "string" ? Buffer.from(value) : value;
}

function decode(value: Value): Plain {
  if (Array.isArray(value)) return value.map(decode);
  return value instanceof Uint8Array ? Buffer.from(value).toString() : value;
}

export function typeOf(type: string | object): DataType {
  return { nullable: true, ...(typeof type === "string" ? { kind: type } : type) } as DataType;
}

export function fieldsFrom(columns: Table["columns"]): Field[] {
  return Object.entries(columns).map(([name, type], id) => ({ id, name, type: typeOf(type) }));
}

export function layoutOf({ columns, keys = ["k"], options = {} }: Table): TableLayout {
  const shape = { fields: fieldsFrom(columns), partitionKeys: [], primaryKeys: keys };
  // As a worker gets them.
  return structuredClone({ ...shape, fileSchemas: {}, merge: mergeRulesOf(shape, options) }) as TableLayout;
}

export function splitOf(table: Table, runs: StoredFile[][]): Split {
  const files = runs.flat().map(
    (file, i): StoredDataFile => ({
      path: `file-${i}`,
      size: 1,
      rowCount: file.records.length,
      schemaId: 0,
      level: 0,
      minSequence: BigInt(Math.min(...file.records.map((record) => record.sequence))),
      maxSequence: BigInt(Math.max(...file.records.map((record) => record.sequence))),
      deleteRowCount: file.records.filter(({ kind }) => kind.startsWith("-")).length,
      deletionVector: {
        path: file.records.map(({ deleted }) => Number(deleted === true)).join(""),
        offset: 0,
        length: 0,
      },
      batchRows: table.batchRows ?? 1000,
      reader: table.reader,
      ...file,
    }),
  );
  let next = 0;
  return { kind: "merge", layout: 0, partition: [], bucket: 0, files, runs: runs.map((run) => run.map(() => next++)) };
}

function queryOf(table: Table, { columns = Object.keys(table.columns), where = "TRUE", limit }: Read): Query {
  const fields = [...fieldsFrom(table.columns), VALUE_KIND];
  return {
    columns: columns.map((name) => fields.find((field) => field.name === name) as Field),
    predicate: bindFilter(parseSql(where), fields),
    limit,
  };
}

const CONTEXT = { settings: {}, metrics: {} } as ReadContext;

export function mergedBatches(table: Table, runs: StoredFile[][], read: Read = {}, remote = false) {
  const split = { ...splitOf(table, runs), keys: read.keys && (encode(read.keys) as KeyColumns) };
  return readMerged(
    split,
    layoutOf(table),
    queryOf(table, read),
    { ...CONTEXT, remote, mergeBytes: read.mergeBytes },
    read.slice,
  );
}

async function rowsOf(batches: AsyncIterable<Batch>, { columns }: Query): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const batch of batches) {
    const values = columns.map((field, i) => columnValues(batch.columns[i], field.type));
    for (let row = 0; row < batch.rowCount; row++) {
      rows.push(Object.fromEntries(columns.map(({ name }, i) => [name, decode(values[i][row])])));
    }
  }
  return rows;
}

export function mergedRows(table: Table, runs: StoredFile[][], read: Read = {}, remote = false) {
  return rowsOf(mergedBatches(table, runs, read, remote), queryOf(table, read));
}

export function rowsOfSplit(table: Table, split: Split, read: Read) {
  const query = queryOf(table, read);
  return rowsOf(readSplit(split, layoutOf(table), query, { ...CONTEXT, mergeBytes: read.mergeBytes }), query);
}

/** A run for each record, in order of age; the key is 1 unless given. */
export function commits(...records: [StoredRecord["kind"], Row][]): StoredFile[][] {
  return records.map(([kind, row], sequence) => [{ records: [{ kind, sequence, row: { k: 1, ...row } }] }]);
}

export function sorted(rows: Row[]): string[] {
  return rows.map((row) => JSON.stringify(row, (_, value) => (typeof value === "bigint" ? `${value}n` : value))).sort();
}

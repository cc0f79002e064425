import { corrupt, inFile } from "@paimon-scan/base/errors";
import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { castColumn, needsCast } from "../cast/cast-column.ts";
import { isValid } from "../column/bitmap.ts";
import { allocateFixed, type Column, type DictionaryColumn, type FixedColumn } from "../column/column.ts";
import { decodeDictionary } from "../column/take.ts";
import { constantColumn } from "../column/values.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader } from "../source/row-source.ts";
import type { DataType, Field } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";
import { ROW_ID, SEQUENCE_NUMBER, VALUE_KIND } from "../types/system-fields.ts";
import type { DataFile, Split, TableLayout } from "./split.ts";

/** Where a data file's rows get their values for one of the table's fields. */
export type ColumnOrigin =
  | { from: "constant"; value: Scalar | null }
  /** `stored` has the name and type that the file was written with. */
  | { from: "file"; stored: Field }
  /** A row-tracking column: the stored value where there is one, else `first` plus `step` for each row. */
  | { from: "tracking"; stored: Field; first: bigint | undefined; step: bigint };

const NULLABLE_INT64: DataType = { kind: "int64", nullable: true };
const fieldsByIdCache = new WeakMap<readonly Field[], Map<number, Field>>();

function fieldsById(fields: readonly Field[]): Map<number, Field> {
  let byId = fieldsByIdCache.get(fields);
  if (!byId) {
    byId = new Map(fields.map((field) => [field.id, field]));
    fieldsByIdCache.set(fields, byId);
  }
  return byId;
}

/** The split's value for a partition column; `undefined` for any other. */
export function partitionValue(field: Field, split: Split, layout: TableLayout): Scalar | null | undefined {
  const position = layout.partitionKeys.indexOf(field.name);
  return position < 0 ? undefined : split.partition[position];
}

/** The field as the file holds it, if it does. */
export function storedField(field: Field, file: DataFile, layout: TableLayout): Field | undefined {
  if (file.writtenFieldIds && !file.writtenFieldIds.includes(field.id)) return undefined;
  const stored = fieldsById(layout.fileSchemas[file.schemaId]).get(field.id);
  const members = membersIn(file, field);
  if (!members || stored?.type.kind !== "struct") return stored;
  return { ...stored, type: { ...stored.type, fields: stored.type.fields.filter(({ id }) => members.includes(id)) } };
}

/** The IDs of the members that the file gives of a ROW column, unless it gives all or none. */
export function membersIn({ members }: DataFile, column: Field): number[] | undefined {
  return members?.find(([id]) => id === column.id)?.slice(1);
}

export function originOf(field: Field, file: DataFile, split: Split, layout: TableLayout): ColumnOrigin {
  const keyed = layout.primaryKeys.length > 0;
  if (field.id === VALUE_KIND.id) return keyed ? { from: "file", stored: VALUE_KIND } : { from: "constant", value: 0 };
  if (field.id === SEQUENCE_NUMBER.id) {
    if (keyed) return { from: "file", stored: SEQUENCE_NUMBER };
    return {
      from: "tracking",
      stored: { ...SEQUENCE_NUMBER, type: NULLABLE_INT64 },
      first: file.maxSequence,
      step: 0n,
    };
  }
  if (field.id === ROW_ID.id) {
    const first = file.firstRowId === undefined ? undefined : BigInt(file.firstRowId);
    return { from: "tracking", stored: { ...ROW_ID, type: NULLABLE_INT64 }, first, step: 1n };
  }
  const value = partitionValue(field, split, layout);
  if (value !== undefined) return { from: "constant", value };
  const stored = storedField(field, file, layout);
  return stored ? { from: "file", stored } : { from: "constant", value: null };
}

export interface TableColumn {
  field: Field;
  origin: ColumnOrigin;
  /** Its position among the columns read from the file, if it is one of them. */
  position: number | undefined;
}

const COMPUTED_COLUMN_BYTES = 8;

/** Turns a file's columns into the table's: cast, filled with constants, or numbered. */
export class TableColumnsReader implements ColumnsReader {
  readonly bytesPerRow: number;
  readonly heldBytes: number | undefined;

  constructor(
    private readonly columns: readonly TableColumn[],
    private readonly stored: ColumnsReader | undefined,
    private readonly path: string,
  ) {
    const computed = columns.filter((column) => column.position === undefined);
    this.bytesPerRow = (stored?.bytesPerRow ?? 0) + computed.length * COMPUTED_COLUMN_BYTES;
    this.heldBytes = stored?.heldBytes;
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    this.stored?.prefetch(rows, phase);
  }

  async read(rows: RowSelection): Promise<Column[]> {
    return this.convert((await this.stored?.read(rows)) ?? [], rows).map(decodeDictionary);
  }

  async readEncoded(rows: RowSelection): Promise<(Column | DictionaryColumn)[]> {
    return this.stored?.readEncoded ? this.convert(await this.stored.readEncoded(rows), rows) : this.read(rows);
  }

  close(): void {
    this.stored?.close();
  }

  private convert(read: readonly (Column | DictionaryColumn)[], rows: RowSelection): (Column | DictionaryColumn)[] {
    try {
      return this.columns.map(({ field, origin, position }) => {
        const column = position === undefined ? undefined : read[position];
        if (origin.from === "tracking") return trackingColumn(origin, column && decodeDictionary(column), rows);
        if (origin.from === "constant") return constantColumn(field.type, origin.value, rows.count);
        if (!column) return constantColumn(field.type, null, rows.count);
        const { type } = origin.stored;
        return needsCast(type, field.type) ? castColumn(decodeDictionary(column), type, field.type) : column;
      });
    } catch (error) {
      throw inFile(error, this.path);
    }
  }
}

function trackingColumn(
  { stored: field, first, step }: ColumnOrigin & { from: "tracking" },
  stored: Column | undefined,
  rows: RowSelection,
): Column {
  if (stored && stored.validity === null) return stored;
  const column = allocateFixed(field.type, rows.count);
  const positions = rows.toIndices(rows.start);
  for (let i = 0; i < rows.count; i++) {
    if (stored && isValid(stored.validity, i)) column.values[i] = (stored as FixedColumn).values[i];
    else if (first === undefined) throw corrupt(`A row has no ${field.name}, and the manifest gives no first row ID.`);
    else column.values[i] = first + step * BigInt(rows.start + positions[i]);
  }
  return column;
}

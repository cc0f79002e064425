import { inFile } from "@paimon-scan/base/errors";
import type { Column, DictionaryColumn } from "../column/column.ts";
import { decodeDictionary } from "../column/take.ts";
import { testScalar } from "../predicate/meaning.ts";
import { FALSE, type Leaf, literalsOf, mapLeaves, type Predicate, TRUE } from "../predicate/predicate.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, FormatFile, RowSource } from "../source/row-source.ts";
import { type DataType, type Field, isNested, marksOf, type TypeOfKind } from "../types/data-type.ts";
import { rootOf } from "../types/field-path.ts";
import { isInteger } from "../types/integer-range.ts";
import { FieldMatch, type MatchRules } from "./match-fields.ts";
import { askedField, type Reading, type ReadingRules, readingOf } from "./reading.ts";
import { firstUnmoved } from "./rebase.ts";

export interface FileRules extends MatchRules, Pick<ReadingRules, "mayLackMembers"> {
  /** The columns that the file stands for, in order. */
  columns: readonly Field[];
  /** Those that it need not hold, and that take up no position. */
  partitionKeys: readonly string[];
}

interface ColumnReading extends Reading {
  field: Field;
  /** About how much larger a row is after its conversion. */
  addedBytes?: number;
}

/** A map that the file holds as a row. What that means is in the footer, which is looked at when it is read. */
interface MapAsRow {
  name: string;
  row: TypeOfKind<"struct">;
  loading?: Promise<ColumnReading>;
}

/** A file of any format and writer, read by the names, types and calendar of a table. */
export class MatchedFile implements RowSource {
  readonly rowCount: number;
  readonly groupEnds: readonly number[];
  private readonly readingRules: ReadingRules;
  private readonly readings = new Map<Field, ColumnReading | MapAsRow | undefined>();
  private match: FieldMatch | undefined;

  constructor(
    readonly format: FormatFile,
    private readonly rules: FileRules,
    private readonly path: string,
  ) {
    this.rowCount = format.rowCount;
    this.groupEnds = format.groupEnds;
    this.readingRules = { byId: rules.byId === true, calendar: format.calendar, mayLackMembers: rules.mayLackMembers };
  }

  /** False if the file was written without the column. Only those that it holds may be opened. */
  holds(field: Field): boolean {
    return this.readingOf(field) !== undefined;
  }

  async prune(predicate: Predicate, rows: RowSelection): Promise<RowSelection> {
    const onFile = mapLeaves(predicate, (leaf) => this.restate(leaf));
    if (onFile.op === "false") return RowSelection.EMPTY;
    return onFile.op === "true" ? rows : this.format.prune(onFile, rows);
  }

  async openColumns(fields: readonly Field[], rows: RowSelection): Promise<ColumnsReader> {
    const readings: ColumnReading[] = [];
    for (const field of fields) {
      const reading = this.readingOf(field) as ColumnReading | MapAsRow;
      if ("row" in reading) reading.loading ??= this.shreddedReading(field, reading);
      readings.push("row" in reading ? await (reading.loading as Promise<ColumnReading>) : reading);
    }
    const asked = readings.map((reading) => reading.field);
    const reader = await this.format.openColumns(asked, rows);
    return readings.some((reading) => reading.convert) ? converting(reader, readings, this.path) : reader;
  }

  /** The leaf on the column as the file gives it. It passes at least the same rows. */
  private restate(leaf: Leaf): Predicate {
    const root = rootOf(leaf.field);
    const reading = this.readingOf(root);
    if (!reading) return testScalar(leaf, null) ? TRUE : FALSE;
    if ("row" in reading) return TRUE;
    const { field, convert } = reading;
    if (field === root && !convert) return leaf;
    return !leaf.field.path && holdsAsStored(leaf, reading) ? { ...leaf, field } : TRUE;
  }

  private readingOf(field: Field): ColumnReading | MapAsRow | undefined {
    if (this.readings.has(field)) return this.readings.get(field);
    try {
      const held = this.find(field);
      let reading: ColumnReading | MapAsRow | undefined;
      if (held?.type.kind === "struct" && field.type.kind === "map") reading = { name: held.name, row: held.type };
      else if (held) {
        const { asked, convert } = readingOf(held.type, field.type, this.readingRules, field.name);
        reading = { asked, convert, field: askedField(field, held.name, asked) };
      }
      this.readings.set(field, reading);
      return reading;
    } catch (error) {
      throw inFile(error, this.path);
    }
  }

  private async shreddedReading(field: Field, { name, row }: MapAsRow): Promise<ColumnReading> {
    const { shreddedMapReading } = await import("./shredded-map.ts");
    try {
      const reading = await shreddedMapReading(name, row, field.type as TypeOfKind<"map">, this.format);
      return { ...reading, field: askedField(field, name, reading.asked) };
    } catch (error) {
      throw inFile(error, this.path);
    }
  }

  private find(field: Field): { name: string; type: DataType } | undefined {
    const { format, rules } = this;
    // Nearly always the name settles it, and the rest of a wide file's schema stays unparsed.
    const type = rules.byPosition ? undefined : format.typeOf(field.name);
    if (type && (!rules.byId || (marksOf(type).fieldId ?? field.id) === field.id)) return { name: field.name, type };
    const isData = ({ name }: Field): boolean => !rules.partitionKeys.includes(name);
    this.match ??= new FieldMatch(rules.columns.filter(isData), format.fields.filter(isData), rules);
    return this.match.find(field);
  }
}

/** Whether the leaf gives the same verdict on a value before and after its conversion. */
function holdsAsStored(leaf: Leaf, { asked, convert }: Reading): boolean {
  const { type } = leaf.field;
  if (isNested(type) || (asked === type && !convert)) return asked.kind === type.kind;
  const literals = literalsOf(leaf);
  if (asked === type) return literals.every((literal) => (literal as number | bigint) >= firstUnmoved(type));
  // Paimon keeps its narrow integers as Avro's 32-bit ones, as Hive does in Parquet.
  return asked.kind === "int32" && isInteger(type) && type.kind !== "int64";
}

function converting(reader: ColumnsReader, readings: readonly ColumnReading[], path: string): ColumnsReader {
  const convertAll = <T extends Column | DictionaryColumn>(columns: T[]): (T | Column)[] => {
    try {
      return columns.map((column, i) => readings[i].convert?.(decodeDictionary(column)) ?? column);
    } catch (error) {
      throw inFile(error, path);
    }
  };
  const addedBytes = readings.reduce((total, reading) => total + (reading.addedBytes ?? 0), 0);
  return {
    get bytesPerRow(): number {
      return reader.bytesPerRow + addedBytes;
    },
    heldBytes: reader.heldBytes,
    prefetch: (rows, phase) => reader.prefetch(rows, phase),
    read: async (rows) => convertAll(await reader.read(rows)),
    readEncoded: async (rows) => convertAll(await (reader.readEncoded?.(rows) ?? reader.read(rows))),
    close: () => reader.close(),
  };
}

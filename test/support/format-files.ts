import { readFileSync } from "node:fs";
import type { Column } from "@paimon-scan/reader/column/column";
import { columnValues } from "@paimon-scan/reader/column/values";
import { anyOf, type Leaf } from "@paimon-scan/reader/predicate/predicate";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { type DataType, type Field, timestampUnit, UNITS_PER_SECOND } from "@paimon-scan/reader/types/data-type";
import type { Value } from "@paimon-scan/reader/types/scalar";
import fc from "fast-check";
import { expect } from "vitest";
import { parseFields } from "../../packages/planner/src/metadata/type-json.ts";
import type { FormatContext, FormatFile, OpenFormatFile } from "../../packages/reader/src/source/row-source.ts";
import { unsupportedTypeIn } from "../../packages/reader/src/types/data-type.ts";
import * as canonical from "./expected-values.ts";
import { MemorySource } from "./memory-source.ts";
import { checkDamage, mutationsOf } from "./mutate.ts";

// Reading one data file through the format interface, without a table around it.

export function tableFields(table: string): Field[] {
  return parseFields(JSON.parse(readFileSync(`${table}/schema/schema-0`, "utf8")).fields);
}

export async function openBytes(open: OpenFormatFile, bytes: Uint8Array, context: Partial<FormatContext> = {}) {
  const source = new MemorySource(bytes);
  const metrics: Record<string, number> = {};
  return { source, metrics, file: await open(source, { options: {}, metrics, inTable: true, ...context }) };
}

export function rowsOfColumns(columns: Column[], fields: readonly Field[]): Value[][] {
  const values = columns.map((column, i) => columnValues(column, fields[i].type));
  return (values[0] ?? []).map((_, row) => values.map((column) => column[row]));
}

/** Announces the rows, then reads them in batches. */
export async function readRows(
  file: FormatFile,
  fields: readonly Field[],
  rows = RowSelection.range(0, file.rowCount),
  batchRows = 100_000,
): Promise<Value[][]> {
  const reader = await file.openColumns(fields, rows);
  const parts: Value[][][] = [];
  for (const part of rows.chunks(batchRows)) reader.prefetch(part, "late");
  for (const part of rows.chunks(batchRows)) parts.push(rowsOfColumns(await reader.read(part), fields));
  reader.close();
  return parts.flat();
}

export function toCanonicalRows(rows: Value[][], fields: readonly Field[]): canonical.Row[] {
  return rows.map((row) => row.map((value, i) => canonical.sortMaps(toCanonical(value, fields[i].type))));
}

function toCanonical(value: Value, type: DataType): canonical.Value {
  if (value === null) return null;
  const items = value as Value[];
  switch (type.kind) {
    case "list":
      return items.map((item) => toCanonical(item, type.element));
    case "map":
      return { map: (value as Value[][]).map(([k, v]) => [toCanonical(k, type.key), toCanonical(v, type.value)]) };
    case "struct":
      return items.map((item, i) => toCanonical(item, type.fields[i].type));
    case "string":
    case "binary":
      return Buffer.from(value as Uint8Array).toString(type.kind === "string" ? "utf8" : "hex");
    case "decimal":
      return canonical.decimalValue(value as bigint, type.scale);
    case "date":
      return canonical.dateValue(value as number);
    case "time":
      return canonical.timeValue(value as number);
    case "timestamp": {
      const nanosPerUnit = UNITS_PER_SECOND.ns / UNITS_PER_SECOND[timestampUnit(type.precision)];
      return canonical.timestampValue((value as bigint) * nanosPerUnit, type.zoned);
    }
    default:
      if (typeof value === "number") return canonical.floatValue(value);
      return typeof value === "bigint" ? String(value) : (value as boolean);
  }
}

/** Runs of many lengths, with gaps of many lengths. */
export function selectionsOf(rowCount: number): fc.Arbitrary<RowSelection> {
  const length = fc.oneof(
    fc.integer({ min: 1, max: 9 }),
    fc.noBias(fc.integer({ min: 1, max: Math.ceil(rowCount / 3) })),
  );
  return fc.tuple(fc.boolean(), fc.array(length, { minLength: 2, maxLength: 20 })).map(([fromStart, lengths]) => {
    const bounds = fromStart ? [0] : [];
    for (const size of lengths) bounds.push((bounds.at(-1) ?? 0) + size);
    if (bounds.length % 2) bounds.push(rowCount);
    return RowSelection.fromBounds(bounds).within(0, rowCount);
  });
}

/**
 * Damaged copies of a file must give a result or an error that names the file, and leave no lease. They are pruned and
 * read by their own fields, as a single file is, or by the sound file's, as a table's is.
 */
export async function checkMutations(
  open: OpenFormatFile,
  bytes: Uint8Array,
  runs: number,
  damaged = mutationsOf(bytes),
) {
  const { file: sound } = await openBytes(open, bytes);
  // Nanoseconds, which ORC's own schema asks for, do not reach the fixtures' years.
  const fields = sound.fields
    .filter(({ type }) => !unsupportedTypeIn(type))
    .map((field) => (field.type.kind === "timestamp" ? { ...field, type: { ...field.type, precision: 6 } } : field));
  const [row] = await readRows(sound, fields, RowSelection.range(0, 1));
  const leaves = fields.flatMap((field, i): Leaf[] => {
    const value = row[i];
    return value === null || Array.isArray(value) ? [] : [{ field, op: "eq", value }];
  });
  const read = async (source: MemorySource, isSingle: boolean, isSparse: boolean) => {
    const file = await open(source, { options: {}, metrics: {}, inTable: !isSingle });
    const all = RowSelection.range(0, file.rowCount);
    await file.prune(anyOf(leaves), all);
    const late = Math.max(80, sound.rowCount - 20);
    const rows = isSparse ? all.intersect(RowSelection.fromBounds([1, 3, 40, 70, late, late + 9])) : all.first(10_000);
    const reader = await file.openColumns(isSingle ? file.fields : fields, rows);
    try {
      reader.prefetch(rows, "early");
      await reader.read(rows.within(0, 50));
      await (reader.readEncoded ?? reader.read).call(reader, rows.within(50, rows.end));
    } finally {
      reader.close();
    }
  };
  const use = ([copy, isSingle, isSparse]: [Uint8Array, boolean, boolean]) => {
    const source = new MemorySource(copy);
    return read(source, isSingle, isSparse).finally(() => expect(source.openLeases).toBe(0));
  };
  await checkDamage(fc.tuple(damaged, fc.boolean(), fc.boolean()), runs, use, { file: "memory-file" });
}

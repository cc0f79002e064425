// What a manifest entry's list of written columns means. Besides columns it can name members, as `parent.child`.

import { memoized } from "@paimon-scan/reader/predicate/meaning";
import {
  type DataType,
  type Field,
  fitsBlobFile,
  isVariant,
  type TypeOfKind,
} from "@paimon-scan/reader/types/data-type";
import type { TableSchema } from "../metadata/table-schema.ts";

type Names = readonly string[];

const NO_LIST: Names = [];
const heldByList = new WeakMap<TableSchema, WeakMap<Names, { names: Names | undefined }>>();

/** The top-level columns that a file holds, whole or in part, in the order of its statistics. Undefined means all. */
export function heldColumns(schema: TableSchema, written: Names | undefined): Names | undefined {
  if (schema.primaryKeys.length > 0 || !schema.settings.dataEvolution) return written;
  return memoized(
    memoized(heldByList, schema, () => new WeakMap()),
    written ?? NO_LIST,
    () => ({ names: written ? columnsAmong(written, schema) : unlistedColumns(schema) }),
  ).names;
}

function columnsAmong(written: Names, schema: TableSchema): Names {
  return [...new Set(written.map((name) => parentOf(name, schema)?.name ?? name))];
}

/** A writer may be told to list no columns for a file that has all but those in side files. */
function unlistedColumns({ fields, settings }: TableSchema): Names | undefined {
  if (!settings.omitsWrittenColumns) return undefined;
  const inline = [...settings.descriptorColumns, ...settings.viewColumns];
  const isApart = ({ name, type }: Field): boolean =>
    type.kind === "list" && type.dimension !== undefined
      ? settings.vectorFormat !== undefined
      : fitsBlobFile(type) && !inline.includes(name);
  return fields.some(isApart) ? fields.filter((field) => !isApart(field)).map(({ name }) => name) : undefined;
}

/** The ROW column of which the name is a member. A column whose own name has a dot wins. */
function parentOf(name: string, { fields, settings }: TableSchema): Field | undefined {
  const dot = name.indexOf(".");
  if (dot < 0 || !settings.nestedUpdates || fields.some((field) => field.name === name)) return undefined;
  return fields.find((field) => field.name === name.slice(0, dot) && isRow(field.type));
}

export function isRow(type: DataType): type is TypeOfKind<"struct"> {
  return type.kind === "struct" && !isVariant(type);
}

/** What a file's list names below one of its schema's ROW columns. Undefined if the file has the column whole. */
export function writtenMembers(column: Field, schema: TableSchema, written: Names | undefined): Names | undefined {
  if (!written || written.includes(column.name)) return undefined;
  return written.flatMap((name) => (parentOf(name, schema) === column ? name.slice(column.name.length + 1) : []));
}

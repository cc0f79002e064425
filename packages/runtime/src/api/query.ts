import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { suggestNames } from "@paimon-scan/base/near-names";
import { paced } from "@paimon-scan/planner/pacing";
import type { PlanRequest } from "@paimon-scan/planner/plan";
import { bindInSteps } from "@paimon-scan/reader/predicate/bind";
import type { Filter } from "@paimon-scan/reader/predicate/filter";
import { parseSql } from "@paimon-scan/reader/predicate/parse-sql";
import { TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import { typeName } from "@paimon-scan/reader/types/type-name";
import { invalidArgument } from "./arguments.ts";
import type { ColumnInfo, QuerySettings } from "./types.ts";

/** Checks the caller's columns and filter, and returns the step that ties them to a schema. */
export function queryBinder({ columns, where, params }: QuerySettings): PlanRequest["bind"] {
  const names = columnNames(columns);
  const filter = filterOf(where, params);
  return (fields, systemFields, signal) => {
    const known = [...fields, ...systemFields];
    const chosen = names ? resolveColumns(names, known) : [...fields];
    for (const field of chosen) checkReadable(field, field.type);
    return { columns: chosen, predicate: filter ? paced(bindInSteps(filter, known), signal) : TRUE };
  };
}

export function columnNames(columns: QuerySettings["columns"]): string[] | undefined {
  if (columns === undefined) return undefined;
  if (!Array.isArray(columns) || columns.some((name) => typeof name !== "string")) {
    throw invalidArgument("columns must be an array of names.");
  }
  if (new Set(columns).size < columns.length) {
    const repeated = columns.find((name, i) => columns.indexOf(name) !== i);
    throw invalidArgument(`The column ${JSON.stringify(repeated)} is listed twice.`);
  }
  return [...columns];
}

function filterOf(where: QuerySettings["where"], params: QuerySettings["params"]): Filter | undefined {
  if (typeof where === "string") return parseSql(where, params);
  if (params !== undefined) throw invalidArgument("params needs a where that is SQL text.");
  if (where === undefined || (typeof where === "object" && where !== null)) return where;
  throw new PaimonScanError("INVALID_FILTER", "where must be SQL text, or a filter made with col().");
}

function resolveColumns(names: readonly string[], known: readonly Field[]): Field[] {
  const byName = new Map(known.toReversed().map((field) => [field.name, field]));
  return names.map((name) => {
    const field = byName.get(name);
    if (field) return field;
    const message = `There is no column ${JSON.stringify(name)}.${suggestNames(name, byName.keys())}`;
    throw new PaimonScanError("UNKNOWN_COLUMN", message);
  });
}

function checkReadable(column: Field, type: DataType): void {
  if (type.kind === "unsupported") {
    const advice = "Choose the other columns to read the rest.";
    throw unsupported(
      `The column ${JSON.stringify(column.name)} holds ${type.name}, which is not supported. ${advice}`,
    );
  }
  if (type.kind === "list") checkReadable(column, type.element);
  if (type.kind === "map") for (const part of [type.key, type.value]) checkReadable(column, part);
  if (type.kind === "struct") for (const field of type.fields) checkReadable(column, field.type);
}

export function columnInfo({ name, type }: Field): ColumnInfo {
  return { name, type: typeName(type), nullable: type.nullable };
}

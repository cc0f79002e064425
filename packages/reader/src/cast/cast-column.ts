import { unsupported } from "@paimon-scan/base/errors";
import { intersectBitmaps } from "../column/bitmap.ts";
import { allocateFixed, type Column, type FixedColumn } from "../column/column.ts";
import { columnFromValues, columnValues, constantColumn } from "../column/values.ts";
import { wordsOf } from "../predicate/value-set.ts";
import { type DataType, mapEntryType } from "../types/data-type.ts";
import type { Value } from "../types/scalar.ts";
import { typeName } from "../types/type-name.ts";
import { javaText } from "./java-text.ts";
import { type Cast, castBetweenNumbers } from "./number-casts.ts";
import { castFromText, castToText } from "./text-casts.ts";
import { castBetweenTimes } from "./time-casts.ts";
import { keepsValues } from "./type-change.ts";

const SHOWN_CHARACTERS = 60;
const NARROW_INTEGER = /^int(8|16|32)$/;

export function needsCast(from: DataType, to: DataType): boolean {
  return !keepsValues(from, to);
}

/** The column of a file's type as Java Paimon reads it in the table's type. It may share memory with `column`. */
export function castColumn(column: Column, from: DataType, to: DataType): Column {
  if (keepsValues(from, to)) return column;
  if (column.layout === "list" && from.kind === "list" && to.kind === "list") {
    return { ...column, child: castColumn(column.child, from.element, to.element) };
  }
  if (column.layout === "list" && from.kind === "map" && to.kind === "map") {
    return { ...column, child: castColumn(column.child, mapEntryType(from), mapEntryType(to)) };
  }
  if (column.layout === "struct" && from.kind === "struct" && to.kind === "struct") {
    const children = to.fields.map(({ id, type }) => {
      const at = from.fields.findIndex((field) => field.id === id);
      if (at < 0) return constantColumn(type, null, column.length);
      return castColumn(withinParent(column.children[at], column), from.fields[at].type, type);
    });
    return { ...column, children };
  }
  return (column.layout === "fixed" ? castInBulk(column, from, to) : undefined) ?? castEachValue(column, from, to);
}

/** The slots under a null struct hold anything, and must not fail a cast. */
export function withinParent(child: Column, { validity }: Column): Column {
  return validity === null ? child : { ...child, validity: intersectBitmaps(validity, child.validity) };
}

/** The casts that storing in a typed array performs as Java does. */
function castInBulk(column: FixedColumn, from: DataType, to: DataType): Column | undefined {
  const isFromInteger = NARROW_INTEGER.test(from.kind);
  const isToFloat = to.kind === "float32" || to.kind === "float64";
  const applies = isFromInteger
    ? isToFloat || to.kind.startsWith("int")
    : isToFloat && /^float(32|64)$/.test(from.kind);
  if (!applies) return undefined;
  const result = { ...allocateFixed(to, column.length), validity: column.validity };
  const values = column.values as Int32Array;
  if (to.kind !== "int64") {
    (result.values as Float64Array).set(values);
    return result;
  }
  const words = wordsOf(result);
  for (let i = 0; i < values.length; i++) {
    words[2 * i] = values[i];
    words[2 * i + 1] = values[i] >> 31;
  }
  return result;
}

function castEachValue(column: Column, from: DataType, to: DataType): Column {
  const change = (): string => `was written as ${typeName(from)} and has since become ${typeName(to)}`;
  const cast = findCast(from, to);
  if (!cast) throw unsupported(`A column ${change()}. That change of type is not supported.`);
  const values = columnValues(column, from).map((value): Value => {
    const result = value === null ? null : cast(value as never);
    if (result !== undefined) return result;
    const shown = JSON.stringify(javaText(value, from).slice(0, SHOWN_CHARACTERS));
    throw unsupported(`A column ${change()}, to which its value ${shown} cannot be cast.`);
  });
  return columnFromValues(to, values);
}

function findCast(from: DataType, to: DataType): Cast | undefined {
  if (to.kind === "string" || to.kind === "binary") return castToText(from, to);
  if (from.kind === "string") return castFromText(to);
  return castBetweenTimes(from, to) ?? castBetweenNumbers(from, to);
}

import { unsupported } from "@paimon-scan/base/errors";
import { castColumn, withinParent } from "../cast/cast-column.ts";
import { isValid } from "../column/bitmap.ts";
import type { Column, FixedColumn, ListColumn, StructColumn } from "../column/column.ts";
import { constantColumn } from "../column/values.ts";
import type { LegacyCalendar } from "../source/row-source.ts";
import {
  type DataType,
  type Field,
  type IntegerKind,
  isVariant,
  mapEntryType,
  type TypeOfKind,
} from "../types/data-type.ts";
import { integerRange, isInteger } from "../types/integer-range.ts";
import { bareTypeName, typeName } from "../types/type-name.ts";
import { FieldMatch } from "./match-fields.ts";
import { rebaseColumn } from "./rebase.ts";

/** How a column of a file becomes the one that is wanted: what to ask the file for, and what to do to its answer. */
export interface Reading {
  /** The very type that is wanted, if the file gives that as it is. */
  asked: DataType;
  convert?: ((column: Column) => Column) | undefined;
}

export interface ReadingRules {
  byId: boolean;
  calendar: LegacyCalendar | undefined;
  /** Where it writes side files too, Java lists a ROW as whole of which an update has only some members. */
  mayLackMembers?: boolean | undefined;
}

/** `held` is the file's own type. `path` names the column in messages. */
export function readingOf(held: DataType, wanted: DataType, rules: ReadingRules, path: string): Reading {
  // Its layout is the format's affair.
  if (held.kind === "struct" && isVariant(wanted)) return { asked: wanted };
  if (held.kind === "struct" && wanted.kind === "struct") return structReading(held, wanted, rules, path);
  if (held.kind === "list" && wanted.kind === "list") {
    const { asked, convert } = readingOf(held.element, wanted.element, rules, `${path}.element`);
    return { asked: asked === wanted.element ? wanted : { ...wanted, element: asked }, convert: inList(convert) };
  }
  if (held.kind === "map" && wanted.kind === "map") {
    const { asked, convert } = structReading(mapEntryType(held), mapEntryType(wanted), rules, path);
    const [key, value] = (asked as TypeOfKind<"struct">).fields.map((field) => field.type);
    const isSame = key === wanted.key && value === wanted.value;
    return { asked: isSame ? wanted : { ...wanted, key, value }, convert: inList(convert) };
  }
  const legacy = held.kind === wanted.kind && (held.kind === "date" || held.kind === "timestamp");
  const clock = legacy ? rules.calendar?.(held) : undefined;
  if (clock)
    return { asked: wanted, convert: (column) => rebaseColumn(column as FixedColumn, wanted, clock.zone, path) };
  return differsInFormOnly(held, wanted) ? { asked: wanted } : changedReading(held, wanted, path);
}

function inList(convert: Reading["convert"]): Reading["convert"] {
  return convert && ((column) => ({ ...column, child: convert((column as ListColumn).child) }));
}

function structReading(
  held: TypeOfKind<"struct">,
  wanted: TypeOfKind<"struct">,
  rules: ReadingRules,
  path: string,
): Reading {
  const isLacking = ({ name, type }: Field): boolean => type.nullable && held.fields.every((own) => own.name !== name);
  if (rules.mayLackMembers && wanted.fields.every(isLacking)) {
    const convert = (column: Column): Column => ({
      ...(column as StructColumn),
      children: wanted.fields.map(({ type }) => constantColumn(type, null, column.length)),
    });
    // It takes a member to tell where the row is null.
    return { asked: { ...wanted, fields: held.fields.slice(0, 1) }, convert };
  }
  const match = new FieldMatch(wanted.fields, held.fields, rules, `${path}.`);
  const fields: Field[] = [];
  const parts = wanted.fields.map((field) => {
    const found = match.find(field);
    if (!found) return undefined;
    const { asked, convert } = readingOf(found.type, field.type, rules, `${path}.${field.name}`);
    return { at: fields.push(askedField(field, found.name, asked)) - 1, convert };
  });
  const asked = wanted.fields.every((field, i) => field === fields[i]) ? wanted : { ...wanted, fields };
  if (parts.every((part) => part && !part.convert)) return { asked };
  const convert = (column: Column): Column => ({
    ...(column as StructColumn),
    children: parts.map((part, i) => {
      if (!part) return constantColumn(wanted.fields[i].type, null, column.length);
      const child = (column as StructColumn).children[part.at];
      return part.convert ? part.convert(withinParent(child, column)) : child;
    }),
  });
  return { asked, convert };
}

/** The same object where nothing differs, since formats remember what they have worked out for a field. */
export function askedField(field: Field, name: string, type: DataType): Field {
  return name === field.name && type === field.type ? field : { id: field.id, name, type };
}

/** What every format reads directly. A format also refuses an unsupported type itself, in its own words. */
function differsInFormOnly(held: DataType, wanted: DataType): boolean {
  if (held.kind === "decimal" && wanted.kind === "decimal") {
    return held.scale === wanted.scale && held.precision <= wanted.precision;
  }
  if (held.kind === wanted.kind || wanted.kind === "unsupported") return true;
  if (isInteger(held) && isInteger(wanted)) return held.kind !== "uint64" && covers(wanted.kind, held.kind);
  if (wanted.kind === "string" || wanted.kind === "binary") return held.kind === "string" || held.kind === "binary";
  // Avro's maps with other keys than text are lists, and some writers leave out annotations.
  if (wanted.kind === "map") return held.kind === "list" && held.element.kind === "struct";
  return held.kind === "int32" && (wanted.kind === "date" || wanted.kind === "time");
}

function covers(outer: IntegerKind, inner: IntegerKind): boolean {
  const [a, b] = [integerRange(outer), integerRange(inner)];
  return a.min <= b.min && a.max >= b.max;
}

/** The changes of type that Hive allows without rewriting files, and after which its readers agree on the values. */
function changedReading(held: DataType, wanted: DataType, path: string): Reading {
  const holds = `Column ${JSON.stringify(path)} is ${bareTypeName(held)} in the file`;
  const cast = (column: Column): Column => castColumn(column, held, wanted);
  if (held.kind === "null") return { asked: held, convert: ({ length }) => constantColumn(wanted, null, length) };
  if (held.kind === "int64" && wanted.kind === "timestamp") return { asked: held };
  const refuseValue = (): never => {
    throw unsupported(`${holds}, and has a value that does not fit the table's ${typeName(wanted)}.`);
  };
  if (isInteger(held) && isInteger(wanted)) {
    const convert = (column: Column): Column =>
      isWithin(column as FixedColumn, wanted.kind) ? cast(column) : refuseValue();
    return { asked: held, convert };
  }
  const isExact = isInteger(held) || held.kind === "decimal";
  if (isExact && wanted.kind === "decimal") {
    // The cast gives null for a value that is too large, as Paimon does after its own changes of type.
    const convert = (column: Column): Column => {
      const result = cast(column);
      return gainsNulls(column, result) ? refuseValue() : result;
    };
    return { asked: held, convert };
  }
  const widens =
    (wanted.kind === "float64" && (isExact || held.kind === "float32")) ||
    (wanted.kind === "float32" && isExact) ||
    (wanted.kind === "string" && isInteger(held));
  if (widens) return { asked: held, convert: cast };
  throw unsupported(`${holds}, which cannot be read as the table's ${typeName(wanted)}.`);
}

function isWithin({ values, validity, length }: FixedColumn, kind: IntegerKind): boolean {
  const range = integerRange(kind);
  const [min, max] = typeof values[0] === "bigint" ? [range.min, range.max] : [Number(range.min), Number(range.max)];
  for (let i = 0; i < length; i++) if ((values[i] < min || values[i] > max) && isValid(validity, i)) return false;
  return true;
}

function gainsNulls(before: Column, { validity, length }: Column): boolean {
  for (let i = 0; i < length; i++) if (!isValid(validity, i) && isValid(before.validity, i)) return true;
  return false;
}

import { isDate, isUint8Array } from "node:util/types";
import { PaimonScanError } from "@paimon-scan/base/errors";
import {
  type DataType,
  type Field,
  type FloatKind,
  type IntegerKind,
  marksOf,
  type TypeOfKind,
  timestampUnit,
  UUID_BYTES,
} from "../types/data-type.ts";
import { type ExactNumber, floorDivide, parseExactNumber, powerOfTen } from "../types/exact-number.ts";
import { shownName } from "../types/field-path.ts";
import { UNIT_DIGITS } from "../types/format-value.ts";
import { type IntegerRange, integerRange, integerScalar, isInteger } from "../types/integer-range.ts";
import { parseTime, parseTimestamp } from "../types/parse-time.ts";
import type { Scalar } from "../types/scalar.ts";
import { timeZone } from "../types/time-zone.ts";
import { bareTypeName } from "../types/type-name.ts";
import { ABOVE, ACCEPTED_ORDERS, BELOW } from "./meaning.ts";
import { type ComparisonOp, FALSE, type Predicate } from "./predicate.ts";

/** A value to compare with. Text stands for any type, so `"12.30"` is an exact decimal and `"2024-01-02"` a date. */
export type Literal = string | number | bigint | boolean | Date | Uint8Array | null;

/** A literal as SQL spells it, kept as text until its column's type is known. */
export interface SqlLiteral {
  type: "number" | "date" | "time" | "timestamp";
  text: string;
  /** In lower case: what follows a number to give its type, or `ntz` or `ltz` for a timestamp. */
  suffix?: string | undefined;
}

type Operand = NonNullable<Literal> | SqlLiteral;

/** Where a literal lies among the values of a type: at `floor`, or just above it. With no floor, below them all. */
export interface Place {
  floor: Scalar | undefined;
  exact: boolean;
}

const SECONDS_PER_DAY = 86_400n;
const DECIMAL_RANGE: IntegerRange = { min: -(1n << 127n), max: (1n << 127n) - 1n };
const SHOWN_CHARACTERS = 60;

/** `zone` is that of a time with no offset, where the field holds instants. */
export function placeLiteral(literal: Operand, field: Field, zone = "UTC"): Place {
  const place = placeIn(literal, field.type, zone);
  if (place) return place;
  const column = `${describeField(field)} of type ${bareTypeName(field.type)}`;
  const message = `Cannot compare ${column} with ${show(literal)}.${hint(literal, field.type)}`;
  throw new PaimonScanError("INVALID_FILTER", message);
}

/** The literal as a value of the field's type; undefined if that type has no such value. */
export function keyScalar(literal: Literal | SqlLiteral, field: Field, zone?: string): Scalar | null | undefined {
  if (literal === null) return null;
  const { floor, exact } = placeLiteral(literal, field, zone);
  return exact ? floor : undefined;
}

export function comparisonAt(op: ComparisonOp, { floor, exact }: Place, field: Field): Predicate {
  if (exact && floor !== undefined) return { op, field, value: floor };
  // No value equals the literal: those up to its floor are below it, and the rest above.
  const takesBelow = (ACCEPTED_ORDERS[op] & BELOW) !== 0;
  const takesAbove = (ACCEPTED_ORDERS[op] & ABOVE) !== 0;
  if (floor === undefined || takesBelow === takesAbove) return takesAbove ? { op: "isNotNull", field } : FALSE;
  return { op: takesBelow ? "le" : "gt", field, value: floor };
}

/** The ID of the field that stands for a computed value, and has its SQL for a name. */
export const COMPUTED_ID = -(2 ** 31);

export function describeField(field: Field): string {
  return field.id === COMPUTED_ID ? field.name : `column ${JSON.stringify(shownName(field))}`;
}

/** Undefined if the literal cannot be compared with that type. */
export function placeIn(literal: Operand, type: DataType, zone: string): Place | undefined {
  if (isInteger(type)) return placeInteger(numberOf(literal), 0, type.kind);
  switch (type.kind) {
    case "string":
    case "binary":
      if (typeof literal === "string") return placeText(literal, type);
      return isUint8Array(literal) ? exactly(new Uint8Array(literal)) : undefined;
    case "boolean": {
      const text = typeof literal === "object" ? "" : String(literal).toLowerCase();
      return text === "true" || text === "false" ? exactly(text === "true") : undefined;
    }
    case "float16":
    case "float32":
    case "float64":
      return placeFloat(literal, type.kind);
    case "decimal":
      return placeScaled(numberOf(literal), type.scale, DECIMAL_RANGE);
    case "date":
      return placeInteger(readingOf(literal, zone), 0, "int32", SECONDS_PER_DAY);
    case "timestamp":
      return placeInteger(
        type.zoned ? instantOf(literal, zone) : readingOf(literal, zone),
        UNIT_DIGITS[timestampUnit(type.precision)],
        "int64",
      );
    case "time": {
      const seconds = parseTime(textOf(literal, ["time"]));
      return placeInteger(seconds, UNIT_DIGITS[type.unit], type.unit === "ms" ? "int32" : "int64");
    }
    default:
      return undefined;
  }
}

function exactly(value: Scalar): Place {
  return { floor: value, exact: true };
}

/** A table holds a UUID as BINARY(16), and some writers leave out its mark. No such value equals a UUID's text. */
function placeText(text: string, type: TypeOfKind<"string" | "binary">): Place | undefined {
  const uuid = type.kind === "binary" && type.fixed && type.length === UUID_BYTES ? placeUuid(text) : undefined;
  return uuid || marksOf(type).uuid ? uuid : exactly(new TextEncoder().encode(text));
}

/** With or without hyphens, in braces or as a URN. */
function placeUuid(text: string): Place | undefined {
  const bare = text.trim().replace(/^urn:uuid:(.*)$|^\{(.*)\}$/i, "$1$2");
  if (!/^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/i.test(bare)) return undefined;
  return exactly(new Uint8Array(Buffer.from(bare.replaceAll("-", ""), "hex")));
}

/** The text of a string, or of a SQL literal of these types; otherwise empty, which nothing parses. */
function textOf(literal: Operand, types: readonly SqlLiteral["type"][]): string {
  if (typeof literal === "string") return literal.trim();
  return isSqlLiteral(literal) && types.includes(literal.type) ? literal.text.trim() : "";
}

export function isSqlLiteral(literal: unknown): literal is SqlLiteral {
  return (
    typeof literal === "object" &&
    literal !== null &&
    "text" in literal &&
    "type" in literal &&
    typeof literal.text === "string"
  );
}

/** An integer that a `number` cannot hold exactly has probably been rounded already. */
function isRounded(literal: Operand): boolean {
  return typeof literal === "number" && Math.abs(literal) > Number.MAX_SAFE_INTEGER && Math.abs(literal) <= 2 ** 64;
}

function numberOf(literal: Operand): ExactNumber | undefined {
  if (typeof literal === "bigint" || Number.isSafeInteger(literal))
    return { units: BigInt(literal as number), scale: 0 };
  if (typeof literal !== "number") return parseExactNumber(textOf(literal, ["number"]));
  if (isRounded(literal)) return undefined;
  return parseExactNumber(String(Math.max(-Number.MAX_VALUE, Math.min(literal, Number.MAX_VALUE))));
}

function instantOf(literal: Operand, zone: string): ExactNumber | undefined {
  if (isDate(literal))
    return Number.isNaN(literal.getTime()) ? undefined : { units: BigInt(literal.getTime()), scale: 3 };
  const parsed = parseTimestamp(textOf(literal, ["date", "timestamp"]));
  if (!parsed || parsed.offset !== undefined || zone === "UTC") return parsed;
  const perSecond = powerOfTen(parsed.scale);
  const shown = Number(floorDivide(parsed.units, perSecond));
  return { ...parsed, units: parsed.units + BigInt(timeZone(zone).historicalInstant(shown) - shown) * perSecond };
}

/** For a value of no zone. A TIMESTAMP literal with an offset is an instant, and meets it as the clocks show it. */
function readingOf(literal: Operand, zone: string): ExactNumber | undefined {
  const parsed = zone === "UTC" ? undefined : parseTimestamp(isSqlLiteral(literal) ? literal.text.trim() : "");
  if (parsed?.offset === undefined) return instantOf(literal, "UTC");
  const perSecond = powerOfTen(parsed.scale);
  const offset = timeZone(zone).historicalOffset(Number(floorDivide(parsed.units, perSecond)));
  return { ...parsed, units: parsed.units + BigInt(offset) * perSecond };
}

function placeInteger(value: ExactNumber | undefined, scale: number, kind: IntegerKind, step = 1n): Place | undefined {
  const place = placeScaled(value, scale, integerRange(kind), step);
  return place?.floor === undefined ? place : { ...place, floor: integerScalar(kind, place.floor as bigint) };
}

/** Among the integers of `range`, each of which counts `step / 10 ** scale`. */
function placeScaled(value: ExactNumber | undefined, scale: number, range: IntegerRange, step = 1n): Place | undefined {
  if (value === undefined) return undefined;
  if (value.scale === scale && step === 1n && value.units >= range.min && value.units <= range.max)
    return exactly(value.units);
  const dividend = value.units * powerOfTen(Math.max(0, scale - value.scale));
  const divisor = step * powerOfTen(Math.max(0, value.scale - scale));
  const floor = floorDivide(dividend, divisor);
  if (floor < range.min) return { floor: undefined, exact: false };
  return floor > range.max ? { floor: range.max, exact: false } : { floor, exact: floor * divisor === dividend };
}

const FLOATS: Record<FloatKind, { round(value: number): number; largest: number; smallest: number }> = {
  float16: { round: roundToHalf, largest: 65504, smallest: 2 ** -24 },
  float32: { round: Math.fround, largest: (2 - 2 ** -23) * 2 ** 127, smallest: 2 ** -149 },
  float64: { round: (value) => value, largest: Number.MAX_VALUE, smallest: Number.MIN_VALUE },
};

/** The nearest float, so that `0.1` finds what was stored as 0.1; but never zero or infinity for what is neither. */
function placeFloat(literal: Operand, kind: FloatKind): Place | undefined {
  const text =
    typeof literal === "number" || typeof literal === "bigint" ? String(literal) : textOf(literal, ["number"]);
  if (/^(NaN|[+-]?Infinity)$/.test(text)) return exactly(Number(text));
  const written = parseExactNumber(text);
  if (written === undefined) return undefined;
  const { round, largest, smallest } = FLOATS[kind];
  const number = typeof literal === "number" ? literal : Number(text);
  const value = round(isSqlLiteral(literal) && literal.suffix === "f" ? Math.fround(number) : number);
  if (Math.abs(value) > largest) return { floor: value > 0 ? largest : Number.NEGATIVE_INFINITY, exact: false };
  if (value === 0 && written.units !== 0n) return { floor: written.units > 0n ? 0 : -smallest, exact: false };
  return exactly(value);
}

function roundToHalf(value: number): number {
  const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -14) - 10);
  // Adding a number whose last bit is worth one step makes the processor round, with ties to even.
  const shift = step * 2 ** 52;
  return Math.abs(value) > 2 ** 16 ? value : Math.sign(value) * (Math.abs(value) + shift - shift);
}

function show(literal: Operand): string {
  if (typeof literal === "string") return JSON.stringify(literal.slice(0, SHOWN_CHARACTERS));
  if (typeof literal !== "object") return String(literal).slice(0, SHOWN_CHARACTERS);
  if (isDate(literal)) return Number.isNaN(literal.getTime()) ? "an invalid Date" : "a Date";
  if (!isSqlLiteral(literal)) return isUint8Array(literal) ? "bytes" : "an object";
  const text = literal.text.slice(0, SHOWN_CHARACTERS);
  return literal.type === "number" ? text : `${String(literal.type).toUpperCase()} ${JSON.stringify(text)}`;
}

const EXAMPLES: Partial<Record<DataType["kind"], string>> = {
  string: "'text'",
  date: "'2024-01-31'",
  time: "'13:45:00'",
  timestamp: "'2024-01-31 13:45:00'",
};

function hint(literal: Operand, type: DataType): string {
  if (marksOf(type).uuid) return " Expected a UUID such as '123e4567-e89b-12d3-a456-426614174000'.";
  const example = EXAMPLES[type.kind];
  if (example) return ` Expected a value such as ${example}.`;
  return isRounded(literal) ? " A number this large is not exact: pass a bigint or a string." : "";
}

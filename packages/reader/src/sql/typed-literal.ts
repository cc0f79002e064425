// A literal that is compared with a value takes that value's type. These are for everywhere else.
import { isDate, isUint8Array } from "node:util/types";
import {
  BIGINT,
  BOOLEAN,
  BYTES,
  constantText,
  DATE,
  DOUBLE,
  decimalType,
  INT,
  isNumber,
  MAX_PRECISION,
  NULL,
  STRING,
  timestampType,
} from "../expression/signature.ts";
import { isSqlLiteral, keyScalar, type Literal, type SqlLiteral } from "../predicate/literal.ts";
import type { Expression } from "../predicate/predicate.ts";
import type { DataType } from "../types/data-type.ts";
import { isFloat } from "../types/data-type.ts";
import { parseExactNumber } from "../types/exact-number.ts";
import { formatScalar } from "../types/format-value.ts";
import { parseTime, parseTimestamp } from "../types/parse-time.ts";

export type Constant = Expression & { op: "constant" };

const SUFFIXED: Readonly<Record<string, DataType>> = {
  y: { kind: "int8", nullable: true },
  s: { kind: "int16", nullable: true },
  l: BIGINT,
  f: { kind: "float32", nullable: true },
  d: DOUBLE,
};

/** The literal in a type of its own, as Spark chooses it. Undefined if it has none. */
export function typedLiteral(literal: Literal | SqlLiteral, zone: string): Constant | undefined {
  for (const type of typesOf(literal)) {
    const value = keyScalar(literal, { id: 0, name: "", type }, zone);
    if (value !== undefined) return { op: "constant", type, value };
  }
  return undefined;
}

/** Those that may hold it, best first. */
function typesOf(literal: Literal | SqlLiteral): DataType[] {
  if (literal === null) return [NULL];
  if (typeof literal === "string") return [STRING];
  if (typeof literal === "boolean") return [BOOLEAN];
  if (typeof literal === "bigint") return numberTypes(String(literal)).filter((type) => type !== INT);
  if (typeof literal === "number")
    return Math.abs(literal) <= Number.MAX_SAFE_INTEGER ? numberTypes(String(literal)) : [DOUBLE];
  if (isUint8Array(literal)) return [BYTES];
  if (isDate(literal)) return Number.isNaN(literal.getTime()) ? [] : [timestampType(true)];
  if (!isSqlLiteral(literal)) return [];
  const { type, suffix } = literal;
  const text = literal.text.trim();
  if (type === "number") return numberTypes(text, suffix);
  if (type === "time") {
    const isFine = (parseTime(text)?.scale ?? 0) > 3;
    return parseTime(text)
      ? [{ kind: "time", precision: isFine ? 9 : 3, unit: isFine ? "ns" : "ms", nullable: true }]
      : [];
  }
  if (!parseTimestamp(text)) return [];
  return type === "date" ? [DATE] : [6, 9].map((precision) => timestampType(suffix !== "ntz", precision));
}

function numberTypes(text: string, suffix?: string): DataType[] {
  const exact = parseExactNumber(text);
  if (!exact) return [];
  if (suffix !== undefined && suffix !== "bd") return [SUFFIXED[suffix]];
  if (suffix === undefined && /e/i.test(text)) return [DOUBLE];
  const scale = Math.max(0, exact.scale);
  const precision = Math.max(scale, String(exact.units).replace("-", "").length + scale - exact.scale);
  const decimal = precision <= MAX_PRECISION ? [decimalType(precision, scale)] : [];
  return suffix === undefined && !text.includes(".") ? [INT, BIGINT, ...decimal] : decimal;
}

/** Text that stands among numbers, as `--param` gives them, is the number that it spells. */
export function spelledNumber(arg: Expression): Expression {
  const text = constantText(arg);
  return (text !== undefined && typedLiteral({ type: "number", text }, "UTC")) || arg;
}

/** The reverse, for a constant that is to be compared. */
export function literalOf({ value, type }: Constant): Literal | SqlLiteral {
  if (value === null || type.kind === "boolean" || type.kind === "binary") return value;
  if (isFloat(type) && !Number.isFinite(value)) return value;
  const text = formatScalar(value, isFloat(type) ? DOUBLE : type);
  if (type.kind === "string") return text;
  return { type: isNumber(type) ? "number" : (type.kind as SqlLiteral["type"]), text };
}

// Spark's rules, in its ANSI mode, for the type in which values of several types meet.
import type { Expression } from "../predicate/predicate.ts";
import { type DataType, isFloat, isNested, type TypeOfKind } from "../types/data-type.ts";
import { INTEGER_BITS, isInteger } from "../types/integer-range.ts";
import { typeName } from "../types/type-name.ts";
import {
  BIGINT,
  BYTES,
  DOUBLE,
  decimalType,
  INT,
  isDateOrTimestamp,
  isNumber,
  isZoned,
  MAX_PRECISION,
  NULL,
  STRING,
  timestampType,
} from "./signature.ts";

/** What Spark reads the types as that it does not have. */
const WIDENED: Partial<Record<DataType["kind"], DataType>> = {
  uint8: { kind: "int16", nullable: true },
  uint16: INT,
  uint32: BIGINT,
  uint64: decimalType(20, 0),
  float16: { kind: "float32", nullable: true },
  string: STRING,
  binary: BYTES,
};

const INTEGER_DIGITS: Partial<Record<DataType["kind"], number>> = { int8: 3, int16: 5, int32: 10, int64: 20 };

/** The type in which a value is computed with. */
export function computedType(type: DataType): DataType {
  return WIDENED[type.kind] ?? { ...type, nullable: true };
}

/** The decimal that holds every value of an exact type. */
export function decimalFor(type: DataType): TypeOfKind<"decimal"> {
  return type.kind === "decimal" ? type : decimalType(INTEGER_DIGITS[type.kind] ?? 1, 0);
}

/** The decimal that holds an exact number. A constant takes no more digits than it has. */
export function asDecimal(arg: Expression): TypeOfKind<"decimal"> {
  const type = computedType(arg.type);
  if (type.kind === "decimal" || arg.op !== "constant") return decimalFor(type);
  return decimalType(String(arg.value ?? 0).replace("-", "").length, 0);
}

/** Undefined if there is none. Text that is a constant stands for any type. */
export function commonType(args: readonly Expression[]): DataType | undefined {
  const typed = args.filter(({ type }) => type.kind !== "null");
  const others = typed.filter(({ op, type }) => op !== "constant" || type.kind !== "string");
  const [first, ...rest] = (others.length > 0 ? others : typed).map(({ type }) => computedType(type));
  return rest.reduce<DataType | undefined>((common, type) => common && widerType(common, type), first ?? NULL);
}

function widerType(a: DataType, b: DataType): DataType | undefined {
  if (isNumber(a) && isNumber(b)) return widerNumber(a, b);
  if (a.kind === "timestamp" && b.kind === "timestamp") {
    return timestampType(isZoned(a) || isZoned(b), Math.max(a.precision, b.precision));
  }
  if (a.kind === "time" && b.kind === "time") return a.precision >= b.precision ? a : b;
  if (a.kind === b.kind) return !isNested(a) || typeName(a) === typeName(b) ? a : undefined;
  const [time, other] = a.kind === "timestamp" || b.kind === "string" ? [a, b] : [b, a];
  if (isDateOrTimestamp(time) && (other.kind === "date" || other.kind === "string")) return time;
  return [a, b].every(({ kind }) => kind === "string" || kind === "binary") ? BYTES : undefined;
}

function widerNumber(a: DataType, b: DataType): DataType {
  if (isFloat(a) || isFloat(b)) return a.kind === b.kind ? a : DOUBLE;
  if (isInteger(a) && isInteger(b)) return INTEGER_BITS[a.kind] >= INTEGER_BITS[b.kind] ? a : b;
  const [x, y] = [a, b].map(decimalFor);
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  const scale = Math.min(Math.max(x.scale, y.scale), MAX_PRECISION - whole);
  return decimalType(whole + scale, scale);
}

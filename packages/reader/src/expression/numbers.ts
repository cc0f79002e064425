import type { Expression } from "../predicate/predicate.ts";
import type { DataType, TypeOfKind } from "../types/data-type.ts";
import { isFloat } from "../types/data-type.ts";
import { type ExactNumber, floorDivide, powerOfTen, roundToDecimal } from "../types/exact-number.ts";
import { formatDecimal } from "../types/format-value.ts";
import { fitting64, integerRange, integerScalar, isInteger } from "../types/integer-range.ts";
import { exactOf } from "./casts.ts";
import { asDecimal, commonType } from "./common-type.ts";
import {
  BIGINT,
  BOOLEAN,
  type Definition,
  type Definitions,
  DOUBLE,
  decimalType,
  INT,
  isNumber,
  MAX_PRECISION,
  plainFunction,
  Refusal,
  type Signature,
} from "./signature.ts";

type Decimal = TypeOfKind<"decimal">;
type Numeric = number | bigint;

/** Where a result would need over 38 digits, its fraction gives way down to this. */
const LEAST_KEPT_SCALE = 6;

interface Operator {
  /** For two numbers, or two bigints. */
  apply(a: number, b: number): Numeric;
  /** The precision and scale that hold every result. */
  digits(a: Decimal, b: Decimal): [precision: number, scale: number];
  /** The default brings both to one scale, and applies the operator. */
  exact?(a: ExactNumber, b: ExactNumber, scale: number): ExactNumber;
  rises?(args: readonly Expression[]): boolean;
}

function divisor<T extends Numeric>(value: T): T {
  if (value === 0 || value === 0n) throw new Refusal("it divides by zero. NULLIF(x, 0) gives NULL in its place");
  return value;
}

function isPositive(arg: Expression): boolean {
  return arg.op === "constant" && Number(arg.value) > 0 && Number.isFinite(Number(arg.value));
}

function sumDigits(a: Decimal, b: Decimal): [number, number] {
  const scale = Math.max(a.scale, b.scale);
  return [Math.max(a.precision - a.scale, b.precision - b.scale) + scale + 1, scale];
}

function remainderDigits(a: Decimal, b: Decimal): [number, number] {
  const scale = Math.max(a.scale, b.scale);
  return [Math.min(a.precision - a.scale, b.precision - b.scale) + scale, scale];
}

/** Toward zero. One more digit than is kept is all that rounding needs. */
export function quotient(a: ExactNumber, b: ExactNumber, scale: number): ExactNumber {
  const shift = scale + b.scale - a.scale;
  const units = (a.units * powerOfTen(Math.max(shift, 0))) / (divisor(b.units) * powerOfTen(Math.max(-shift, 0)));
  return { units, scale };
}

const OPERATORS: Readonly<Record<string, Operator>> = {
  "+": { apply: (a, b) => a + b, digits: sumDigits, rises: () => true },
  "-": { apply: (a, b) => a - b, digits: sumDigits, rises: ([, b]) => b.op === "constant" },
  "*": {
    apply: (a, b) => a * b,
    digits: (a, b) => [a.precision + b.precision + 1, a.scale + b.scale],
    exact: (a, b) => ({ units: a.units * b.units, scale: a.scale + b.scale }),
    rises: (args) => args.some(isPositive),
  },
  "/": {
    apply: (a, b) => a / divisor(b),
    digits(a, b) {
      const scale = Math.max(LEAST_KEPT_SCALE, a.scale + b.precision + 1);
      return [a.precision - a.scale + b.scale + scale, scale];
    },
    exact: (a, b, scale) => quotient(a, b, scale + 1),
    rises: ([, b]) => isPositive(b),
  },
  "%": { apply: (a, b) => a % divisor(b), digits: remainderDigits },
};

/** The type in which numbers are computed with together. */
function numberType(args: readonly Expression[], count: number): DataType | undefined {
  const type = args.length === count ? commonType(args) : undefined;
  return type?.kind === "null" ? DOUBLE : type && isNumber(type) ? type : undefined;
}

/** The value, if the type holds it. */
function fitter(type: DataType): (value: Numeric) => Numeric | undefined {
  if (!isInteger(type)) return type.kind === "float32" ? (value) => Math.fround(value as number) : (value) => value;
  if (type.kind === "int64") return (value) => fitting64(value as bigint);
  const { min, max } = integerRange(type.kind);
  const [least, most] = [Number(min), Number(max)];
  return (value) => (value < least || value > most ? undefined : Number(value) + 0);
}

function binary(symbol: string): Definition {
  const operator = OPERATORS[symbol];
  return {
    takes: `two numbers${"+-".includes(symbol) ? ", or a date or timestamp and an INTERVAL" : ""}`,
    resolve(args) {
      const common = numberType(args, 2);
      if (!common) return undefined;
      const rises = operator.rises?.(args) ?? false;
      if (common.kind === "decimal") return { ...onDecimals(operator, asDecimal(args[0]), asDecimal(args[1])), rises };
      const type = symbol === "/" ? DOUBLE : common;
      const fit = fitter(type);
      // Infinity less infinity is NaN, which is above all.
      const hasNoInfinity = args.every((arg) => arg.op !== "constant" || Number.isFinite(Number(arg.value)));
      const apply = (a: number, b: number): Numeric | undefined => fit(operator.apply(a, b));
      return { params: [type, type], type, apply, rises: rises && hasNoInfinity };
    },
  };
}

function onDecimals(operator: Operator, a: Decimal, b: Decimal): Signature & { apply: unknown } {
  const [precision, scale] = operator.digits(a, b);
  const kept = Math.max(MAX_PRECISION - (precision - scale), Math.min(scale, LEAST_KEPT_SCALE));
  const type = precision <= MAX_PRECISION ? decimalType(precision, scale) : decimalType(MAX_PRECISION, kept);
  const shared = Math.max(a.scale, b.scale);
  const [toLeft, toRight] = [powerOfTen(shared - a.scale), powerOfTen(shared - b.scale)];
  const exact = (x: bigint, y: bigint): ExactNumber =>
    operator.exact?.({ units: x, scale: a.scale }, { units: y, scale: b.scale }, type.scale) ?? {
      units: operator.apply((x * toLeft) as never, (y * toRight) as never) as bigint,
      scale: shared,
    };
  return { params: [a, b], type, apply: (x: bigint, y: bigint) => roundToDecimal(exact(x, y), type) ?? undefined };
}

const integralDivision: Definition = {
  takes: "two integers or decimals",
  resolve(args) {
    const common = numberType(args, 2);
    if (!common || isFloat(common)) return undefined;
    const params = args.map(asDecimal);
    const fit = fitter(BIGINT);
    const apply = (x: bigint, y: bigint): Numeric | undefined =>
      fit(quotient({ units: x, scale: params[0].scale }, { units: y, scale: params[1].scale }, 0).units);
    return { params, type: BIGINT, apply, rises: isPositive(args[1]) };
  },
};

function unary(change: (value: number) => Numeric): Definition {
  return {
    takes: "a number",
    resolve(args) {
      const type = numberType(args, 1);
      const fit = type && fitter(type);
      return fit && { params: [type], type, apply: (value: number) => fit(change(value)) };
    },
  };
}

/** Toward minus infinity, or with a `sign` of -1 the other way. */
function toWhole(sign: 1 | -1): Definition {
  return {
    takes: "a number",
    resolve(args) {
      const own = numberType(args, 1);
      if (!own) return undefined;
      if (own.kind === "decimal") {
        const type = own.scale === 0 ? own : decimalType(own.precision - own.scale + 1, 0);
        const apply = (units: bigint): bigint =>
          BigInt(sign) * floorDivide(BigInt(sign) * units, powerOfTen(own.scale));
        return { params: [own], type, apply, rises: true };
      }
      if (!isFloat(own)) return { params: [BIGINT], type: BIGINT, apply: (value: bigint) => value, rises: true };
      const fit = fitter(BIGINT);
      const apply = (value: number): Numeric | undefined =>
        Number.isFinite(value) ? fit(BigInt(sign * Math.floor(sign * value))) : undefined;
      return { params: [DOUBLE], type: BIGINT, apply, rises: true };
    },
  };
}

/** No number has digits further from the point. */
const MAX_ROUNDED_DIGITS = 400;

const round: Definition = {
  takes: "a number, and perhaps a constant number of digits",
  resolve([value, places, ...more]) {
    const own = value && more.length === 0 ? numberType([value], 1) : undefined;
    const digits = places ? constantInteger(places) : 0;
    if (!own || !Number.isInteger(digits) || Math.abs(digits) > MAX_ROUNDED_DIGITS) return undefined;
    const rounded = (exact: ExactNumber): bigint =>
      roundToDecimal(exact, { precision: 3 * MAX_ROUNDED_DIGITS, scale: digits }) as bigint;
    const common = { params: places ? [own, INT] : [own], rises: true };
    if (isFloat(own)) {
      const fit = fitter(own);
      const apply = (x: number): Numeric | undefined =>
        Number.isFinite(x) ? fit(Number(formatDecimal(rounded(exactOf(x)), digits))) : x;
      return { ...common, type: own, apply };
    }
    if (isInteger(own)) {
      const fit = fitter(own);
      const apply = (x: Numeric): Numeric | undefined =>
        digits >= 0 ? x : fit(integerScalar(own.kind, rounded({ units: BigInt(x), scale: 0 }) * powerOfTen(-digits)));
      return { ...common, type: own, apply };
    }
    const { precision, scale } = own as Decimal;
    const kept = Math.max(0, Math.min(scale, digits));
    const type = decimalType(Math.min(MAX_PRECISION, Math.max(precision - scale + 1 + kept, 1 - digits)), kept);
    const apply = (units: bigint): bigint | undefined =>
      roundToDecimal({ units: rounded({ units, scale }), scale: digits }, type) ?? undefined;
    return { ...common, type, apply };
  },
};

/** NaN if it is none. */
function constantInteger(arg: Expression): number {
  return arg.op === "constant" && (arg.value === null || isInteger(arg.type)) ? Number(arg.value) : Number.NaN;
}

export const NUMBER_FUNCTIONS: Definitions = {
  ...Object.fromEntries(Object.keys(OPERATORS).map((symbol) => [symbol, binary(symbol)])),
  div: integralDivision,
  negative: unary((value) => -value),
  abs: unary((value) => (value < 0 || Object.is(value, -0) ? -value : value)),
  floor: toWhole(1),
  ceil: toWhole(-1),
  round,
  sqrt: plainFunction("a number", [DOUBLE], { type: DOUBLE, apply: Math.sqrt }),
  power: plainFunction("two numbers", [DOUBLE, DOUBLE], { type: DOUBLE, apply: Math.pow }),
  isnan: plainFunction("a number", [DOUBLE], { type: BOOLEAN, apply: Number.isNaN, takesNulls: true }),
};

// CAST as Spark does it in its ANSI mode. The casts of `cast/` are Java Paimon's, which wrap and cut.
import { hasCode } from "@paimon-scan/base/errors";
import { castColumn, withinParent } from "../cast/cast-column.ts";
import { javaText } from "../cast/java-text.ts";
import { castBetweenNumbers } from "../cast/number-casts.ts";
import { isValid } from "../column/bitmap.ts";
import type { Column, StructColumn } from "../column/column.ts";
import { constantColumn } from "../column/values.ts";
import type { CastMode } from "../predicate/predicate.ts";
import { daysFromCivil } from "../types/calendar.ts";
import { type DataType, isFloat, isNested, type TypeOfKind, timestampUnit } from "../types/data-type.ts";
import { type ExactNumber, floorDivide, parseExactNumber, powerOfTen, roundToDecimal } from "../types/exact-number.ts";
import { formatDecimal, formatTime, formatTimestamp, UNIT_DIGITS } from "../types/format-value.ts";
import { fitting64, integerRange, integerScalar, isInteger } from "../types/integer-range.ts";
import { parseTime, parseTimestamp } from "../types/parse-time.ts";
import type { Scalar } from "../types/scalar.ts";
import type { TimeZone } from "../types/time-zone.ts";
import { typeName } from "../types/type-name.ts";
import { operandReader } from "./operands.ts";
import {
  type Definition,
  isDateOrTimestamp,
  isNumber,
  isZoned,
  type Operand,
  Refusal,
  type Signature,
  STRING,
} from "./signature.ts";
import { checkedDays, WallClock } from "./wall-clock.ts";

type Convert = (value: never) => Operand | null | undefined;
type Timestamp = TypeOfKind<"timestamp">;

/** Undefined if there is no such cast. */
export function castSignature(from: DataType, to: DataType, mode: CastMode, zone: TimeZone): Signature | undefined {
  if (mode === "paimon") return paimonCast(from, to);
  const types = { params: [from], type: to };
  const isBytes = ({ kind }: DataType): boolean => kind === "string" || kind === "binary";
  if (isBytes(from) && isBytes(to)) return { ...types, onColumns: ([column]) => column };
  const convert = from.kind === "null" ? () => undefined : converter(from, to, mode, zone);
  if (!convert) return undefined;
  if (mode === "try") return { ...types, apply: (value: never) => convert(value) ?? null };
  const isOrdered = (type: DataType): boolean => isNumber(type) || isDateOrTimestamp(type);
  const signature = { ...types, apply: convert, rises: isOrdered(from) && isOrdered(to) };
  const advice = isDateOrTimestamp(to) ? " to_date() and to_timestamp() take a pattern." : "";
  const failure = `it is no ${typeName(to)}.${advice} TRY_CAST gives NULL for such text`;
  return from.kind === "string" ? { ...signature, failure } : signature;
}

/** Fails for a misfit of `strictCastType`. Like any function, it sees only the rows that reach it. */
export const CHECKED: Definition = {
  takes: "a cast of a VARIANT",
  resolve([attempt, ...more]) {
    const [result, misfit] = attempt?.type.kind === "struct" ? attempt.type.fields : [];
    if (misfit?.type.kind !== "string" || more.length > 0) return undefined;
    const onColumns = ([attempts]: Column[]): Column => {
      const [results, misfits] = (attempts as StructColumn).children.map((child) => withinParent(child, attempts));
      for (let row = 0; results.validity && row < misfits.length; row++) {
        if (!isValid(misfits.validity, row)) continue;
        const value = operandReader(misfits, STRING)(row);
        throw new Refusal(`${value} is no ${typeName(result.type)}. TRY_CAST and try_variant_get give NULL for it`);
      }
      return results;
    };
    return { params: [attempt.type], type: result.type, onColumns };
  },
};

/** Only where every JVM gives the same: an instant goes by its time zone, and a float's digits by its release. */
function paimonCast(from: DataType, to: DataType): Signature | undefined {
  const takesDigits = isFloat(from) && (to.kind === "string" || to.kind === "decimal");
  if (isNested(from) || isNested(to) || isZoned(from) !== isZoned(to) || takesDigits) return undefined;
  const cast = (column: Column): Column | undefined => {
    try {
      return castColumn(column, from, to);
    } catch (error) {
      if (hasCode(error, "UNSUPPORTED")) return undefined;
      throw error;
    }
  };
  const onColumns = ([column]: Column[]): Column => {
    const result = cast(column);
    if (result) return result;
    throw new Refusal(`a value is no ${typeName(to)}`);
  };
  return cast(constantColumn(from, null, 0)) && { params: [from], type: to, onColumns };
}

function converter(from: DataType, to: DataType, mode: CastMode, zone: TimeZone): Convert | undefined {
  if (isNested(from) || isNested(to)) return undefined;
  if (to.kind === "string") return toText(from, zone);
  if (from.kind === "string") {
    const parse = parserOf(to, mode, zone);
    return parse && ((text: string) => parse(text.replace(/^[\0- ]+|(?<![\0- ])[\0- ]+$/g, "")));
  }
  if (from.kind === "timestamp") return fromTimestamp(from, to, zone);
  if (from.kind === "date" && to.kind === "timestamp") {
    const clock = new WallClock(to, zone);
    return (days: number) => clock.instantOf(BigInt(days) * clock.perDay);
  }
  if (from.kind === "time" && to.kind === "time") {
    return (value: number | bigint) => timeOf({ units: BigInt(value), scale: UNIT_DIGITS[from.unit] }, to);
  }
  return (from.kind === "boolean" && to.kind !== "timestamp") || isNumber(from) ? fromNumber(from, to) : undefined;
}

function toText(from: DataType, zone: TimeZone): Convert {
  if (from.kind === "time") return (value: number) => formatTime(value, from.unit, 0);
  if (from.kind !== "timestamp") return (value: Scalar) => javaText(value, from);
  const clock = new WallClock(from, zone);
  return (value: bigint) => formatTimestamp(clock.shown(value), timestampUnit(from.precision), 0).replace("T", " ");
}

function fromNumber(from: DataType, to: DataType): Convert | undefined {
  if (to.kind === "boolean") return (value: number | bigint) => Number(value) !== 0;
  if (isFloat(to)) {
    const round = to.kind === "float32" ? Math.fround : Number;
    if (from.kind === "decimal") return (units: bigint) => round(Number(formatDecimal(units, from.scale)));
    return isFloat(from) ? round : (castBetweenNumbers(from, to) as Convert);
  }
  const fromExact = exactConverter(to);
  if (!fromExact) return undefined;
  const scale = from.kind === "decimal" ? from.scale : 0;
  if (!isFloat(from)) return (value: bigint) => fromExact({ units: BigInt(value), scale });
  return (value: number) => {
    if (!Number.isFinite(value)) return to.kind === "decimal" ? null : undefined;
    return fromExact(isInteger(to) ? { units: BigInt(Math.trunc(value)), scale } : exactOf(value));
  };
}

/** The shortest decimal that reads back as the number, which must be finite. */
export function exactOf(value: number): ExactNumber {
  return parseExactNumber(String(value)) as ExactNumber;
}

function exactConverter(to: DataType): ((value: ExactNumber) => Scalar | undefined) | undefined {
  if (to.kind === "decimal") return (value) => roundToDecimal(value, to) ?? undefined;
  if (to.kind === "timestamp") return (seconds) => fitting64(unitsOf(seconds, to));
  if (!isInteger(to)) return undefined;
  const { min, max } = integerRange(to.kind);
  return ({ units, scale }) => {
    const whole = scale === 0 ? units : units / powerOfTen(scale);
    return whole < min || whole > max ? undefined : integerScalar(to.kind, whole);
  };
}

function flooredTo({ units, scale }: ExactNumber, digits: number): bigint {
  return scale <= digits ? units * powerOfTen(digits - scale) : floorDivide(units, powerOfTen(scale - digits));
}

/** Seconds in the type's unit, cut to its precision. */
export function unitsOf(seconds: ExactNumber, { precision }: Timestamp): bigint {
  return flooredTo(seconds, precision) * powerOfTen(UNIT_DIGITS[timestampUnit(precision)] - precision);
}

function timeOf(seconds: ExactNumber, { unit }: TypeOfKind<"time">): number | bigint {
  const value = flooredTo(seconds, UNIT_DIGITS[unit]);
  return unit === "ms" ? Number(value) : value;
}

function fromTimestamp(from: Timestamp, to: DataType, zone: TimeZone): Convert | undefined {
  const clock = new WallClock(from, zone);
  const scale = UNIT_DIGITS[timestampUnit(from.precision)];
  if (to.kind === "date") return (value: bigint) => checkedDays(clock.daysOf(value));
  if (to.kind === "timestamp") {
    if (to.zoned === from.zoned) return (units: bigint) => fitting64(unitsOf({ units, scale }, to));
    const target = new WallClock(to, zone);
    return (value: bigint) => target.instantOf(unitsOf({ units: clock.shown(value), scale }, to));
  }
  // Only an instant is a number of seconds.
  if (!from.zoned || !isNumber(to)) return undefined;
  if (isFloat(to)) return fromNumber({ kind: "decimal", precision: 19, scale, nullable: true }, to);
  const fromExact = exactConverter(to);
  return (units: bigint) =>
    fromExact?.(isInteger(to) ? { units: floorDivide(units, clock.perSecond), scale: 0 } : { units, scale });
}

const FLOAT = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)[fd]?$/i;
const DAY = /^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](.*))?)?)?$/s;
const CLOCK = /^(\d\d?)(?::(\d\d?)(?::(\d\d?)(\.\d*)?)?)?\s*(\D.*)?$/s;

function parserOf(to: DataType, mode: CastMode, zone: TimeZone): ((text: string) => Operand | undefined) | undefined {
  // Partitions are often named so. Spark takes it for no date at all.
  const dayOf = (text: string): RegExpExecArray | null =>
    DAY.exec(mode === "implied" ? text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3") : text);
  const parsing = (parse: (text: string) => ExactNumber | undefined, convert = exactConverter(to)) => {
    return (text: string): Scalar | undefined => {
      const value = parse(text);
      return value && convert?.(value);
    };
  };
  if (isInteger(to)) return parsing((text) => (/^[+-]?\d+$/.test(text) ? parseExactNumber(text) : undefined));
  switch (to.kind) {
    case "boolean":
      return (text) => (/^(t|true|y|yes|1)$/i.test(text) ? true : /^(f|false|n|no|0)$/i.test(text) ? false : undefined);
    case "decimal":
      return parsing(parseExactNumber);
    case "float32":
    case "float64":
      return parseFloatText;
    case "time":
      return parsing(parseTime, (seconds) => timeOf(seconds, to));
    case "date":
      return (text) => {
        const [, year, month = 1, day = 1] = dayOf(text) ?? [];
        return year && checkedDays(daysFromCivil({ year: Number(year), month: Number(month), day: Number(day) }));
      };
    case "timestamp": {
      const clock = new WallClock(to, zone);
      return (text) => {
        const [, year, month = 1, day = 1, rest] = dayOf(text) ?? [];
        const [, hours, minutes = "0", seconds = "0", fraction = "", offset = ""] = CLOCK.exec(rest || "0") ?? [];
        const time = `${hours}:${minutes.padStart(2, "0")}:${seconds.padStart(2, "0")}${fraction.slice(0, 10) || "."}0`;
        // A timestamp of no zone takes the clock's reading, and leaves the offset.
        const parsed = parseTimestamp(`${year}-${month}-${day} ${time}${offset}`);
        if (!parsed) return undefined;
        if (to.zoned && offset) return fitting64(unitsOf(parsed, to));
        return clock.instantOf(unitsOf(parsed, to) + BigInt(parsed.offset ?? 0) * clock.perSecond);
      };
    }
    default:
      return undefined;
  }
}

function parseFloatText(text: string): number | undefined {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === "-" ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  const match = text.length > 2000 ? null : FLOAT.exec(text);
  return match ? Number(match[1]) : undefined;
}

import type { Expression } from "../predicate/predicate.ts";
import { civilFromDays, daysFromCivil } from "../types/calendar.ts";
import type { DataType, TypeOfKind } from "../types/data-type.ts";
import { UNITS_PER_SECOND } from "../types/data-type.ts";
import { floorDivide, powerOfTen } from "../types/exact-number.ts";
import { fitting64 } from "../types/integer-range.ts";
import type { TimeZone } from "../types/time-zone.ts";
import { unitsOf } from "./casts.ts";
import {
  BIGINT,
  constantText,
  DATE,
  type Definition,
  type Definitions,
  decimalType,
  INT,
  passesFor,
  plainFunction,
  Refusal,
  type Signature,
  STRING,
  timestampType,
} from "./signature.ts";
import { TimePattern } from "./time-pattern.ts";
import { checkedDays, SECONDS_PER_DAY, WallClock } from "./wall-clock.ts";

type Timestamp = TypeOfKind<"timestamp">;

const NANOS_PER_SECOND = 1_000_000_000n;
const INSTANT = timestampType(true);

function firstOfMonth(year: number, month: number): number {
  const years = Math.floor((month - 1) / 12);
  return daysFromCivil({ year: year + years, month: month - 12 * years, day: 1 }) as number;
}

/** From 0 for Monday. */
function weekday(days: number): number {
  return (((days + 3) % 7) + 7) % 7;
}

function dayOfYear(days: number): number {
  return days - firstOfMonth(civilFromDays(days).year, 1) + 1;
}

/** A day that the month lacks becomes its last. */
function addMonths(days: number, months: number): number {
  if (months === 0) return days;
  const { year, month, day } = civilFromDays(days);
  return Math.min(firstOfMonth(year, month + months) + day, firstOfMonth(year, month + months + 1)) - 1;
}

function startOfMonths(count: number): (days: number) => number {
  return (days) => {
    const { year, month } = civilFromDays(days);
    return firstOfMonth(year, month - ((month - 1) % count));
  };
}

const DAY_UNITS: Readonly<Record<string, (days: number) => number>> = {
  ...Object.fromEntries(["year", "yyyy", "yy"].map((name) => [name, startOfMonths(12)])),
  quarter: startOfMonths(3),
  ...Object.fromEntries(["month", "mm", "mon"].map((name) => [name, startOfMonths(1)])),
  week: (days) => days - weekday(days),
  day: (days) => days,
  dd: (days) => days,
};

const CLOCK_UNIT_NANOS: Readonly<Record<string, bigint>> = {
  hour: 3600n * NANOS_PER_SECOND,
  minute: 60n * NANOS_PER_SECOND,
  second: NANOS_PER_SECOND,
  millisecond: 1_000_000n,
  microsecond: 1000n,
};

function unitIn<T>(units: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(units, name.toLowerCase()) ? units[name.toLowerCase()] : undefined;
}

/** The timestamp that an argument is taken for. Text may name an offset, and so is an instant. */
function timestampParam(arg: Expression | undefined): Timestamp | undefined {
  if (!arg || !passesFor(arg, INSTANT)) return undefined;
  return arg.type.kind === "timestamp" ? { ...arg.type, nullable: true } : timestampType(arg.type.kind === "string");
}

function datePart(part: (days: number) => number, rises = false): Definition {
  return plainFunction("a date or a timestamp", [DATE], { type: INT, apply: part, rises });
}

function clockPart(seconds: number, count: number): Definition {
  return {
    takes: "a timestamp or a time",
    resolve(args, zone) {
      const type = args.length === 1 ? args[0].type : undefined;
      const part = (second: number): number => Math.floor(second / seconds) % count;
      if (type?.kind === "time") {
        const perSecond = Number(UNITS_PER_SECOND[type.unit]);
        return { params: [type], type: INT, apply: (value: number) => part(Math.floor(Number(value) / perSecond)) };
      }
      const param = type && timestampParam(args[0]);
      if (!param) return undefined;
      const clock = new WallClock(param, zone);
      const apply = (value: bigint): number =>
        part(((clock.secondOf(clock.shown(value)) % SECONDS_PER_DAY) + SECONDS_PER_DAY) % SECONDS_PER_DAY);
      return { params: [param], type: INT, apply };
    },
  };
}

const exactSecond: Definition = {
  takes: "a timestamp",
  resolve(args, zone) {
    const param = args.length === 1 ? timestampParam(args[0]) : undefined;
    if (!param) return undefined;
    const clock = new WallClock(param, zone);
    const [perMinute, scale] = [60n * clock.perSecond, param.precision > 6 ? 9 : 6];
    const apply = (value: bigint): bigint =>
      ((((clock.shown(value) % perMinute) + perMinute) % perMinute) * powerOfTen(scale)) / clock.perSecond;
    return { params: [param], type: decimalType(scale + 2, scale), apply };
  },
};

function ofDateAndCount(count: string, apply: (days: number, count: number) => number): Definition {
  const checked = (days: number, amount: number): number | undefined => checkedDays(apply(days, amount));
  const plain = plainFunction(`a date and a number of ${count}`, [DATE, INT], { type: DATE, apply: checked });
  return risingInFirst(plain);
}

function risingInFirst({ takes, resolve }: Definition): Definition {
  return {
    takes,
    resolve(args, zone) {
      const signature = resolve(args, zone);
      return signature && { ...signature, rises: args[1].op === "constant" };
    },
  };
}

const dateTrunc: Definition = {
  takes: "a unit in single quotes, from 'year' to 'microsecond', and a timestamp",
  resolve([unit, value, ...more], zone) {
    const [name, param] = [constantText(unit) ?? "", timestampParam(value)];
    const [ofDays, nanos] = [unitIn(DAY_UNITS, name), unitIn(CLOCK_UNIT_NANOS, name)];
    if (!param || more.length > 0 || !(ofDays || nanos)) return undefined;
    const clock = new WallClock(param, zone);
    const step = ((nanos ?? 0n) * clock.perSecond) / NANOS_PER_SECOND || 1n;
    const apply = (_: string, time: bigint): bigint | undefined =>
      ofDays
        ? clock.instantOf(BigInt(ofDays(clock.daysOf(time))) * clock.perDay)
        : clock.instantOf(floorDivide(clock.shown(time), step) * step, time);
    return { params: [STRING, param], type: param, apply, rises: true };
  },
};

const trunc: Definition = {
  takes: "a date, and 'year', 'quarter', 'month' or 'week'",
  resolve(args) {
    const name = constantText(args[1]) ?? "";
    const ofDays = /^(day|dd)$/i.test(name) ? undefined : unitIn(DAY_UNITS, name);
    if (!ofDays || args.length !== 2 || !passesFor(args[0], DATE)) return undefined;
    return { params: [DATE, STRING], type: DATE, apply: (days: number) => checkedDays(ofDays(days)), rises: true };
  },
};

/** Months and days go by the calendar, and the rest by the time that passes. */
const addInterval: Definition = {
  takes: "a date or a timestamp",
  resolve(args, zone) {
    const [value, ...amounts] = args;
    const [months, days, nanos] = amounts.map((arg) => (arg.op === "constant" ? arg.value : null));
    if (typeof months !== "number" || typeof days !== "number") return undefined;
    const later = (day: number): number => addMonths(day, months) + days;
    if (value.type.kind === "date" && nanos === undefined) {
      return { params: [DATE, INT, INT], type: DATE, apply: (day: number) => checkedDays(later(day)), rises: true };
    }
    const own = timestampParam(value);
    if (!own || nanos === null) return undefined;
    const rest = BigInt((nanos as bigint | undefined) ?? 0);
    const digits = rest % NANOS_PER_SECOND === 0n ? 0 : rest % 1_000_000n === 0n ? 3 : rest % 1000n === 0n ? 6 : 9;
    const type = timestampType(own.zoned, Math.max(own.precision, digits));
    const clock = new WallClock(type, zone);
    const passing = (rest * clock.perSecond) / NANOS_PER_SECOND;
    const apply = (time: bigint): bigint | undefined => {
      const day = clock.daysOf(time);
      const moved = clock.instantOf(clock.shown(time) + BigInt(later(day) - day) * clock.perDay, time);
      return moved === undefined ? moved : fitting64(moved + passing);
    };
    // Two days may become the last of one month, and the clocks may change in between.
    const rises = months === 0 && (days === 0 || !own.zoned || zone.fixedOffset !== undefined);
    return { params: [type, INT, INT, BIGINT].slice(0, args.length), type, apply, rises };
  },
};

/** A function of a value and a constant pattern. */
function withPattern(
  takes: string,
  define: (value: Expression, pattern: TimePattern, zone: TimeZone) => Signature | undefined,
): Definition {
  return {
    takes: `${takes}, and a pattern in single quotes`,
    resolve(args, zone) {
      const text = args.length === 2 ? constantText(args[1]) : undefined;
      const signature = text === undefined ? undefined : define(args[0], new TimePattern(text), zone);
      return signature && { ...signature, params: [...signature.params, STRING] };
    },
  };
}

function parsing(type: DataType, finish: (value: bigint, clock: WallClock) => number | bigint | undefined): Definition {
  return withPattern("text", (value, pattern, zone) => {
    const clock = new WallClock(INSTANT, zone);
    const apply = (text: string): number | bigint | undefined => {
      const seconds = pattern.parse(text);
      if (!seconds) throw new Refusal("it does not match the pattern");
      return finish(unitsOf(seconds, INSTANT), clock);
    };
    return passesFor(value, STRING) ? { params: [STRING], type, apply } : undefined;
  });
}

function sinceEpoch(perSecond: bigint): Definition {
  return {
    takes: "a timestamp",
    resolve(args, zone) {
      const own = args.length === 1 ? timestampParam(args[0]) : undefined;
      if (!own) return undefined;
      const param = timestampType(true, Math.max(own.precision, Math.log10(Number(perSecond))));
      const unit = new WallClock(param, zone).perSecond / perSecond;
      return { params: [param], type: BIGINT, apply: (value: bigint) => floorDivide(value, unit), rises: true };
    },
  };
}

/** As in Spark, and unlike `unix_seconds`: it cuts toward 1970, and takes a timestamp of no zone as in UTC. */
const unixTimestamp: Definition = {
  takes: "a date, a timestamp or text",
  resolve(args, zone) {
    const own = args.length === 1 ? timestampParam(args[0]) : undefined;
    if (!own) return undefined;
    const param = args[0].type.kind === "timestamp" ? own : INSTANT;
    const { perSecond } = new WallClock(param, zone);
    return { params: [param], type: BIGINT, apply: (value: bigint) => value / perSecond, rises: true };
  },
};

function fromEpoch(perSecond: bigint): Definition {
  const apply = (count: bigint): bigint | undefined => fitting64(count * (1_000_000n / perSecond));
  return plainFunction("an integer", [BIGINT], { type: INSTANT, apply, rises: true });
}

export const TIME_FUNCTIONS: Definitions = {
  year: datePart((days) => civilFromDays(days).year, true),
  quarter: datePart((days) => Math.ceil(civilFromDays(days).month / 3)),
  month: datePart((days) => civilFromDays(days).month),
  day: datePart((days) => civilFromDays(days).day),
  dayofweek: datePart((days) => ((weekday(days) + 1) % 7) + 1),
  weekday: datePart(weekday),
  dayofyear: datePart(dayOfYear),
  // A week belongs to the year of its Thursday.
  weekofyear: datePart((days) => Math.ceil(dayOfYear(days - weekday(days) + 3) / 7)),
  hour: clockPart(3600, 24),
  minute: clockPart(60, 60),
  second: clockPart(1, 60),
  exact_second: exactSecond,
  date_trunc: dateTrunc,
  trunc,
  add_interval: addInterval,
  date_add: ofDateAndCount("days", (days, count) => days + count),
  date_sub: ofDateAndCount("days", (days, count) => days - count),
  add_months: ofDateAndCount("months", addMonths),
  datediff: risingInFirst(
    plainFunction("two dates", [DATE, DATE], { type: INT, apply: (a: number, b: number) => checkedDays(a - b) }),
  ),
  last_day: plainFunction("a date", [DATE], {
    type: DATE,
    apply: (days: number) => checkedDays(addMonths(DAY_UNITS.month(days), 1) - 1),
    rises: true,
  }),
  date_format: withPattern("a date or a timestamp", (value, pattern, zone) => {
    const param = timestampParam(value);
    if (!param) return undefined;
    const clock = new WallClock(param, zone);
    const apply = (time: bigint): string => {
      const shown = clock.shown(time);
      const seconds = floorDivide(shown, clock.perSecond);
      const nanos = ((shown - seconds * clock.perSecond) * NANOS_PER_SECOND) / clock.perSecond;
      return pattern.format(Number(seconds), Number(nanos));
    };
    return { params: [param], type: STRING, apply };
  }),
  to_date: parsing(DATE, (shown, clock) => Number(floorDivide(shown, clock.perDay))),
  to_timestamp: parsing(INSTANT, (shown, clock) => clock.instantOf(shown)),
  unix_timestamp: unixTimestamp,
  unix_seconds: sinceEpoch(1n),
  unix_millis: sinceEpoch(1000n),
  unix_micros: sinceEpoch(1_000_000n),
  timestamp_seconds: fromEpoch(1n),
  timestamp_millis: fromEpoch(1000n),
  timestamp_micros: fromEpoch(1_000_000n),
};

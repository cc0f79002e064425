import { MILLIS_PER_DAY } from "../types/calendar.ts";
import { type DataType, type TypeOfKind, timestampUnit } from "../types/data-type.ts";
import { floorDivide, powerOfTen } from "../types/exact-number.ts";
import { UNIT_DIGITS } from "../types/format-value.ts";
import { fitting64 } from "../types/integer-range.ts";
import { toInstant, toWallClock } from "./local-zone.ts";
import { type Cast, wrapInteger } from "./number-casts.ts";

type TimestampType = TypeOfKind<"timestamp">;

const NANOS_PER_MILLI = 1_000_000n;
const NANOS_PER_DAY = BigInt(MILLIS_PER_DAY) * NANOS_PER_MILLI;

export function castBetweenTimes(from: DataType, to: DataType): Cast | undefined {
  if (from.kind === "timestamp") return castTimestamp(from, to);
  if (to.kind !== "timestamp") return undefined;
  switch (from.kind) {
    case "date":
      return (days: number) => timestampOfWallClock(BigInt(days) * NANOS_PER_DAY, to);
    case "time":
      return (millis: number) => timestampOfNanos(BigInt(millis) * NANOS_PER_MILLI, to);
    case "int32":
    case "int64":
      // Java takes the local reading of these seconds for the instant.
      return (seconds: number | bigint) => {
        const nanos = BigInt.asIntN(64, BigInt(seconds) * 1000n) * NANOS_PER_MILLI;
        return timestampOfNanos(to.zoned ? toWallClock(nanos, "ns") : nanos, to);
      };
    default:
      return undefined;
  }
}

function castTimestamp(from: TimestampType, to: DataType): Cast | undefined {
  const nanosOf = (value: bigint): bigint => value * nanosPerUnit(from);
  const wallClockOf = (value: bigint): bigint => (from.zoned ? toWallClock(nanosOf(value), "ns") : nanosOf(value));
  switch (to.kind) {
    case "date":
      return (value: bigint) => Number(floorDivide(wallClockOf(value), NANOS_PER_DAY));
    case "time":
      return (value: bigint) =>
        Number((((wallClockOf(value) % NANOS_PER_DAY) + NANOS_PER_DAY) % NANOS_PER_DAY) / NANOS_PER_MILLI);
    case "int32":
    case "int64":
      return (value: bigint) => wrapInteger(floorDivide(nanosOf(value), powerOfTen(9)), to.kind as "int32" | "int64");
    case "timestamp":
      return (value: bigint) => {
        const nanos =
          from.zoned === to.zoned ? nanosOf(value) : from.zoned ? wallClockOf(value) : toInstant(nanosOf(value), "ns");
        return timestampOfNanos(to.precision < from.precision ? truncate(nanos, to.precision) : nanos, to);
      };
    default:
      return undefined;
  }
}

/** Toward the past, as from Paimon 2.1. Earlier releases move a time before 1970 toward 1970. */
function truncate(nanos: bigint, precision: number): bigint {
  const step = powerOfTen(9 - precision);
  return floorDivide(nanos, step) * step;
}

export function timestampOfWallClock(nanos: bigint, type: TimestampType): bigint | undefined {
  return timestampOfNanos(type.zoned ? toInstant(nanos, "ns") : nanos, type);
}

/** Undefined if 64 bits of the type's unit do not reach that far. */
function timestampOfNanos(nanos: bigint, type: TimestampType): bigint | undefined {
  return fitting64(floorDivide(nanos, nanosPerUnit(type)));
}

function nanosPerUnit({ precision }: TimestampType): bigint {
  return powerOfTen(9 - UNIT_DIGITS[timestampUnit(precision)]);
}

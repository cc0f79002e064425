import { civilFromDays } from "./calendar.ts";
import { type DataType, type TimeUnit, timestampUnit, UNITS_PER_SECOND } from "./data-type.ts";
import { floorDivide } from "./exact-number.ts";
import type { Scalar } from "./scalar.ts";

export const UNIT_DIGITS: Record<TimeUnit, number> = { ms: 3, us: 6, ns: 9 };

/** The value as exact text, which a filter reads back as the same value. Binary is given in hex. */
export function formatScalar(value: Scalar, type: DataType): string {
  if (typeof value === "object") {
    return Buffer.from(value.buffer, value.byteOffset, value.length).toString(type.kind === "binary" ? "hex" : "utf8");
  }
  switch (type.kind) {
    case "decimal":
      return formatDecimal(value as bigint, type.scale);
    case "date":
      return formatDate(value as number);
    case "time":
      return formatTime(value as number | bigint, type.unit, type.precision);
    case "timestamp":
      return formatTimestamp(value as bigint, timestampUnit(type.precision), type.precision) + (type.zoned ? "Z" : "");
    case "float32":
      return formatFloat32(value as number);
    default:
      return Object.is(value, -0) ? "-0" : String(value);
  }
}

export function formatDecimal(unscaled: bigint, scale: number): string {
  if (scale <= 0) return unscaled === 0n ? "0" : `${unscaled}${"0".repeat(-scale)}`;
  const digits = pad(unscaled < 0n ? -unscaled : unscaled, scale + 1);
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** ISO 8601. A year outside 0 to 9999 has a sign and at least six digits, as in `Date`'s own text. */
export function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days);
  const yearText = year >= 0 && year <= 9999 ? pad(year, 4) : (year < 0 ? "-" : "+") + pad(Math.abs(year), 6);
  return `${yearText}-${pad(month, 2)}-${pad(day, 2)}`;
}

/** `HH:MM:SS` and a fraction of `digits` digits, or more if the value has more. */
export function formatTime(value: number | bigint, unit: TimeUnit, digits: number = UNIT_DIGITS[unit]): string {
  if (value < 0) return `-${formatTime(-value, unit, digits)}`;
  const perSecond = 10 ** UNIT_DIGITS[unit];
  const seconds = Math.floor(Number(value) / perSecond);
  const whole = pad(Number(value) % perSecond, UNIT_DIGITS[unit]);
  const fraction = digits === whole.length ? whole : whole.replace(/0+$/, "").padEnd(digits, "0");
  const clock = `${pad(Math.floor(seconds / 3600), 2)}:${pad(Math.floor(seconds / 60) % 60, 2)}:${pad(seconds % 60, 2)}`;
  return fraction === "" ? clock : `${clock}.${fraction}`;
}

/** ISO 8601 with a `T` and no zone. */
export function formatTimestamp(value: bigint, unit: TimeUnit, digits?: number): string {
  const perDay = UNITS_PER_SECOND[unit] * 86_400n;
  const days = floorDivide(value, perDay);
  return `${formatDate(Number(days))}T${formatTime(value - days * perDay, unit, digits)}`;
}

/** The shortest text that reads back as the same 32-bit float. */
export function formatFloat32(value: number): string {
  if (Object.is(value, -0)) return "-0";
  for (let digits = 1; digits <= 9; digits++) {
    const shortened = Number(value.toPrecision(digits));
    if (Math.fround(shortened) === value) return String(shortened);
  }
  return String(value);
}

function pad(value: number | bigint, width: number): string {
  const text = String(value);
  // For the parts of a time, this is several times as fast as `padStart`.
  return text.length >= width ? text : text.length === width - 1 ? `0${text}` : text.padStart(width, "0");
}

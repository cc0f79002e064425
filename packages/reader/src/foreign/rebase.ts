import { unsupported } from "@paimon-scan/base/errors";
import { isValid } from "../column/bitmap.ts";
import type { FixedColumn } from "../column/column.ts";
import { wordsOf } from "../predicate/value-set.ts";
import { daysFromCivil, FIRST_GREGORIAN_DAY } from "../types/calendar.ts";
import { type DataType, timestampUnit, UNITS_PER_SECOND } from "../types/data-type.ts";
import { floorDivide } from "../types/exact-number.ts";
import { timeZone } from "../types/time-zone.ts";

const DAY_SECONDS = 86_400;
/** Before 1900, Java's old time zones have today's offsets and not those of history. */
const FIRST_ZONED_DAY = -25_567;
/** The first of March in the Julian year 0. Counted from a March, a leap day ends its year. */
const JULIAN_ORIGIN_DAY = -719_470;
const FOUR_YEARS = 1461;
/**
 * Spark rebases by a table of offsets that it computed once. For these zones, that of Spark 4.0.1 differs from the
 * time zone database of 2025, by seconds or by hours.
 */
const REVISED_ZONES = new Set(
  Object.entries({
    "Africa/": "Blantyre Bujumbura Casablanca El_Aaiun Gaborone Harare Kigali Lubumbashi Lusaka Maputo",
    "America/":
      "Asuncion Chihuahua Godthab Matamoros Nipigon Nuuk Ojinaga Rainy_River Scoresbysund Thunder_Bay Yellowknife",
    "Antarctica/": "Casey Vostok",
    "Asia/": "Almaty Amman Choibalsan Damascus Manila Qostanay",
    "Europe/": "Uzhgorod Zaporozhye",
    "": "CET CST6CDT EET EST5EDT MET MST7MDT PST8PDT WET",
  }).flatMap(([area, places]) => places.split(" ").map((place) => area + place)),
);

/** No value moves across this one or any later, so comparisons with them are the same before and after rebasing. */
export function firstUnmoved(type: DataType): number | bigint {
  return type.kind === "date"
    ? FIRST_GREGORIAN_DAY
    : BigInt((FIRST_ZONED_DAY + 2) * DAY_SECONDS) * unitsPerSecond(type);
}

/** Gives each date or timestamp of the old calendar the value that is spelled the same in the Gregorian one. */
export function rebaseColumn(column: FixedColumn, type: DataType, zone: string | undefined, path: string): FixedColumn {
  const isDate = type.kind === "date";
  const perSecond = unitsPerSecond(type);
  const limit = isDate ? FIRST_GREGORIAN_DAY : BigInt(FIRST_ZONED_DAY * DAY_SECONDS) * perSecond;
  const [words, step] = [wordsOf(column), column.width / 4];
  let { values } = column;
  for (let i = 0; i < column.length; i++) {
    // The sign settles nearly every value, and needs no bigint.
    if (words[(i + 1) * step - 1] >= 0) continue;
    const value = values[i];
    if (value >= limit || !isValid(column.validity, i)) continue;
    if (values === column.values) values = values.slice();
    values[i] = isDate ? rebaseDay(value as number) : rebaseTimestamp(value as bigint, perSecond, zone, path);
  }
  return { ...column, values };
}

function unitsPerSecond(type: DataType): bigint {
  return type.kind === "timestamp" ? UNITS_PER_SECOND[timestampUnit(type.precision)] : 1n;
}

/** A leap day that only the Julian calendar has becomes the first of March, as in Spark. */
function rebaseDay(day: number): number {
  if (day >= FIRST_GREGORIAN_DAY) return day;
  const elapsed = day - JULIAN_ORIGIN_DAY;
  const year = Math.floor((4 * elapsed + 3) / FOUR_YEARS);
  const sinceMarch = elapsed - Math.floor((FOUR_YEARS * year) / 4);
  return (daysFromCivil({ year, month: 3, day: 1 }) as number) + sinceMarch;
}

function rebaseTimestamp(value: bigint, perSecond: bigint, zoneName: string | undefined, path: string): bigint {
  const refusal = (cause: string): Error =>
    unsupported(`Column ${JSON.stringify(path)} has a timestamp before 1900 in the legacy Julian calendar. ${cause}`);
  if (zoneName === undefined) throw refusal("It depends on the writer's time zone, which the file does not name.");
  if (REVISED_ZONES.has(zoneName)) throw refusal(`It depends on old offsets of ${zoneName}, which have been revised.`);
  const zone = timeZone(zoneName);
  const second = Number(floorDivide(value, perSecond));
  const shown = second + zone.offsetAt(second);
  const day = Math.floor(shown / DAY_SECONDS);
  const instant = zone.historicalInstant(shown + (rebaseDay(day) - day) * DAY_SECONDS);
  const rebased = value + BigInt(instant - second) * perSecond;
  if (BigInt.asIntN(64, rebased) !== rebased) throw refusal("It does not fit 64 bits of its unit.");
  return rebased;
}

import { daysFromCivil } from "./calendar.ts";
import { type ExactNumber, powerOfTen } from "./exact-number.ts";

const TIME = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,30}))?)?$/;
const TIMESTAMP = /^([+-]?\d{4,9})-(\d\d?)-(\d\d?)(?:[T ]([\d:.]+) ?(Z|UTC|([+-])([01]\d)(?::?([0-5]\d))?)?)?$/i;

/** Seconds since midnight, from `HH:MM[:SS[.fraction]]`. */
export function parseTime(text: string): ExactNumber | undefined {
  const match = TIME.exec(text);
  if (!match) return undefined;
  const [, hours, minutes, seconds = "0", fraction = ""] = match;
  const whole = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return { units: BigInt(`${whole}${fraction}`), scale: fraction.length };
}

/** Seconds since 1970, from an ISO date with an optional time and offset. With no offset it is in UTC. */
export function parseTimestamp(text: string): (ExactNumber & { offset: number | undefined }) | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const [, year, month, day, clock = "00:00", zone, sign, hours = "0", minutes = "0"] = match;
  const days = daysFromCivil({ year: Number(year), month: Number(month), day: Number(day) });
  const time = parseTime(clock);
  if (days === undefined || time === undefined) return undefined;
  const offset = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  const midnight = BigInt(days) * 86_400n - BigInt(offset);
  return {
    units: midnight * powerOfTen(time.scale) + time.units,
    scale: time.scale,
    offset: zone === undefined ? undefined : offset,
  };
}

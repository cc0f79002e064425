// Points in a table's history, as milliseconds since 1970.

export const EPOCH_MILLIS_FORM = "milliseconds since 1970, such as 1704164645000";
export const INSTANT_FORMS = `a real date and time such as "2024-01-02", "2024-01-02 03:04:05" (local time) or "2024-01-02T03:04:05Z", or ${EPOCH_MILLIS_FORM}`;

const INSTANT =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,30}))?)?(?: ?(?:(Z|UTC)|([+-][01]\d)(?::?([0-5]\d))?))?)?$/i;
/** Smaller numbers are seconds, or dates such as 20240102. Larger ones, past the year 9999, are finer units. */
const EPOCH_MILLIS = { least: 1e11, most: Date.UTC(10_000, 0, 2) };
/** A date and time that are run together, in any order; or the milliseconds of our time with a digit too many. */
const NOT_EPOCH_MILLIS = /^(?:19|2[01])\d{10}$|^\d{14}$|^0/;

/** With no zone it is local time, as in Java Paimon. */
export function parseInstant(text: string): number | undefined {
  const match = INSTANT.exec(text.trim());
  if (!match) return parseEpochMillis(text);
  const [, year, month, day, hour = "0", minute = "00", second = "00", fraction = "0", utc, hours, minutes] = match;
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  // Date.parse would take 30 February for a day in March. Like ISO 8601, it takes 24:00 for the end of a day.
  if (!new Date(date).toJSON()?.startsWith(date) || (hour === "24" && Number(fraction) > 0)) return undefined;
  const zone = utc ? "Z" : hours ? `${hours}:${minutes ?? "00"}` : "";
  const millis = Date.parse(`${date}T${hour.padStart(2, "0")}:${minute}:${second}.${fraction.slice(0, 3)}${zone}`);
  return Number.isNaN(millis) ? undefined : millis;
}

/** Digits in another unit would name a time before or after every commit, and the latter reads as the latest state. */
export function parseEpochMillis(text: string): number | undefined {
  const millis = /^\s*\+?\d+\s*$/.test(text) ? Number(text) : Number.NaN;
  const isLikely =
    millis >= EPOCH_MILLIS.least && millis <= EPOCH_MILLIS.most && !NOT_EPOCH_MILLIS.test(text.replace(/\D/g, ""));
  return isLikely || millis === 0 ? millis : undefined;
}

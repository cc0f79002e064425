import { unsupported } from "@paimon-scan/base/errors";
import { LRUCache } from "lru-cache";

const secondOf = (year: number, month: number): number => Date.UTC(year, month, 1) / 1000;

/** Java's zone tables start here. It gives earlier times the zone's present standard offset. */
const FIRST_KNOWN = secondOf(1900, 0);
/** From here on the rules are the same every year, and the calendar repeats every 400. */
const REPEATS_FROM = secondOf(2100, 0);
const CYCLE = secondOf(2500, 0) - REPEATS_FROM;
/** About three days: no zone has changed its offset and changed it back within so short a time. */
const SPAN = 2 ** 18;
const BEFORE_ANY_CHANGE = secondOf(1800, 0);
const DAY = 86_400;

/** The offset at `start`, the second at which it ends, and the one after it. */
type Span = Record<"start" | "offset" | "until" | "next", number>;

/** A zone's offsets as `java.util.TimeZone` gives them, since that is what ORC's writer used. All in seconds. */
export class TimeZone {
  /** The offset from `from` up to `until`: the last answer, which most often is the next one too. */
  private offset: number;
  private from = Number.NEGATIVE_INFINITY;
  private until: number;
  private readonly spans = new Map<number, Span>();

  constructor(
    private readonly standardOffset: number,
    private readonly format?: Intl.DateTimeFormat,
  ) {
    this.offset = standardOffset;
    this.until = format ? FIRST_KNOWN : Number.POSITIVE_INFINITY;
  }

  /** The offset, if the zone has only ever had one. */
  get fixedOffset(): number | undefined {
    return this.format ? undefined : this.standardOffset;
  }

  offsetAt(second: number): number {
    return second >= this.from && second < this.until ? this.offset : this.lookUp(second);
  }

  /** The offset as `java.time` has it: before 1900, mostly by local mean time. */
  historicalOffset(second: number): number {
    if (!this.format || second >= FIRST_KNOWN) return this.offsetAt(second);
    const { offset, until, next } = this.spanOf(this.format, Math.max(second, BEFORE_ANY_CHANGE));
    return second < until ? offset : next;
  }

  /** When the zone's clocks really showed a time. One that they skipped or repeated takes the offset from before. */
  historicalInstant(shown: number): number {
    const offsets = [this.historicalOffset(shown - DAY), this.historicalOffset(shown + DAY)];
    return shown - (offsets.find((offset) => this.historicalOffset(shown - offset) === offset) ?? offsets[0]);
  }

  private spanOf(format: Intl.DateTimeFormat, second: number): Span {
    const start = second - ((((second - FIRST_KNOWN) % SPAN) + SPAN) % SPAN);
    const span = this.spans.get(start) ?? measureSpan(format, start);
    this.spans.set(start, span);
    return span;
  }

  private lookUp(second: number): number {
    if (!this.format || second < FIRST_KNOWN) return this.standardOffset;
    if (second >= REPEATS_FROM + CYCLE) return this.offsetAt(REPEATS_FROM + ((second - REPEATS_FROM) % CYCLE));
    const span = this.spanOf(this.format, second);
    const { start } = span;
    const early = second < span.until;
    this.from = early ? start : span.until;
    this.until = early ? span.until : start + SPAN;
    this.offset = early ? span.offset : span.next;
    return this.offset;
  }
}

function measureSpan(format: Intl.DateTimeFormat, start: number): Span {
  const offset = askIntl(format, start);
  const next = askIntl(format, start + SPAN);
  let until = start + SPAN;
  if (next !== offset) {
    for (let step = SPAN / 2; step >= 1; step /= 2) if (askIntl(format, until - step) !== offset) until -= step;
  }
  return { start, offset, until, next };
}

function askIntl(format: Intl.DateTimeFormat, second: number): number {
  return parseOffset(format.format(second * 1000));
}

function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+\u2212-])(\d\d?)(?::(\d\d))?(?::(\d\d))?$/.exec(text) ?? [];
  const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return sign === "+" ? size : 0 - size;
}

const zones = new LRUCache<string, TimeZone>({ max: 8 });

export function timeZone(name: string): TimeZone {
  const zone = zones.get(name) ?? loadZone(name);
  zones.set(name, zone);
  return zone;
}

function loadZone(name: string): TimeZone {
  if (/^((Etc\/)?(UTC|GMT)|Z)$|^(UTC|GMT)?[+-]\d\d?(:\d\d)?$/.test(name)) return new TimeZone(parseOffset(name));
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
    const [winter, summer] = [0, 6].map((month) => askIntl(format, secondOf(2037, month)));
    return new TimeZone(Math.min(winter, summer), format);
  } catch (cause) {
    throw unsupported(`The file was written in the time zone ${JSON.stringify(name)}, which is unknown.`, {
      cause,
    });
  }
}

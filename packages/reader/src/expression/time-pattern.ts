import { civilFromDays, daysFromCivil } from "../types/calendar.ts";
import type { ExactNumber } from "../types/exact-number.ts";
import { Refusal } from "./signature.ts";
import { SECONDS_PER_DAY } from "./wall-clock.ts";

const TOKENS = /'(?:[^']|'')*'|([a-zA-Z])\1*|./gs;
const SUPPORTED = /^(yyyy|MM?|dd?|HH?|mm?|ss?|S{1,9})$/;
const NANO_DIGITS = 9;
const MAX_CHARACTERS = 100;

/** The numeric part of Spark's patterns for dates and times, such as `yyyy-MM-dd HH:mm`. */
export class TimePattern {
  private readonly parts: ({ letter: string; width: number } | string)[];
  private readonly parser: RegExp;

  constructor(pattern: string) {
    if (pattern.length > MAX_CHARACTERS) throw new Refusal(`a pattern has at most ${MAX_CHARACTERS} characters`);
    this.parts = (pattern.match(TOKENS) ?? []).map((token) => {
      if (SUPPORTED.test(token)) return { letter: token[0], width: token.length };
      if (token === "''") return "'";
      if (token.length > 1 && token[0] === "'") return token.slice(1, -1).replaceAll("''", "'");
      if (!/^[a-zA-Z'[\]{}#]/.test(token)) return token;
      throw new Refusal(`a pattern may have yyyy, MM, dd, HH, mm, ss and SSS, but not ${token}`);
    });
    const sources = this.parts.map((part) => {
      if (typeof part === "string") return part.replace(/[^\w\s]/g, "\\$&");
      return part.letter === "S" ? `(\\d{1,${part.width}})` : part.width === 1 ? "(\\d\\d?)" : `(\\d{${part.width}})`;
    });
    this.parser = new RegExp(`^${sources.join("")}$`);
  }

  /** `seconds` are since 1970 on the clock. */
  format(seconds: number, nanos: number): string {
    const days = Math.floor(seconds / SECONDS_PER_DAY);
    const inDay = seconds - days * SECONDS_PER_DAY;
    const { year: y, month: M, day: d } = civilFromDays(days);
    const values: Record<string, number> = {
      y,
      M,
      d,
      H: Math.floor(inDay / 3600),
      m: Math.floor(inDay / 60) % 60,
      s: inDay % 60,
    };
    let text = "";
    for (const part of this.parts) {
      if (typeof part === "string") text += part;
      else if (part.letter === "S") text += String(nanos).padStart(NANO_DIGITS, "0").slice(0, part.width);
      else {
        const value = values[part.letter];
        text += (value < 0 ? "-" : value > 9999 ? "+" : "") + String(Math.abs(value)).padStart(part.width, "0");
      }
    }
    return text;
  }

  /** Seconds since 1970 on the clock. Undefined if the text does not match, or names no time. */
  parse(text: string): ExactNumber | undefined {
    const found = this.parser.exec(text)?.slice(1);
    if (!found) return undefined;
    const values: Record<string, number> = { y: 1970, M: 1, d: 1, H: 0, m: 0, s: 0, S: 0 };
    for (const part of this.parts) {
      if (typeof part === "string") continue;
      const digits = found.shift() as string;
      values[part.letter] = Number(part.letter === "S" ? digits.padEnd(NANO_DIGITS, "0") : digits);
    }
    const { y: year, M: month, d: day, H, m, s, S } = values;
    const days = daysFromCivil({ year, month, day });
    if (days === undefined || H > 23 || m > 59 || s > 59) return undefined;
    const seconds = days * SECONDS_PER_DAY + H * 3600 + m * 60 + s;
    return { units: BigInt(seconds) * 1_000_000_000n + BigInt(S), scale: NANO_DIGITS };
  }
}

import { PaimonScanError } from "@paimon-scan/base/errors";

export interface Token {
  kind: "word" | "name" | "string" | "number" | "parameter" | "symbol" | "end";
  /** Without its quotes, if it had any. */
  text: string;
  start: number;
  end: number;
}

const SPACE = /\s*/y;
const NUMBER = /[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?/y;
const PATTERNS: readonly [Token["kind"], RegExp][] = [
  ["number", NUMBER],
  ["symbol", /<=|>=|<>|!=|==|[=<>(),]/y],
  ["word", /[\p{L}_][\p{L}\p{M}\p{N}_$]{0,999}/uy],
  ["parameter", /\?|:\w+/y],
];
const EXCERPT_CHARACTERS = 30;

/** The items of a long list are first passed over so many at a time, which is far quicker than by their tokens. */
export const RUN_ITEMS = 256;
const TEXT = "(?:(?:date|time|timestamp)\\s*)?(?:'[^']*'){1,16}";
const HEX = "x\\s*'(?:[0-9a-f]{2}){0,256}'";
const RUNS = {
  literals: runOf(`${NUMBER.source}|${TEXT}|${HEX}|null`),
  marks: runOf("\\?"),
};

function runOf(item: string): RegExp {
  return new RegExp(`(?:\\s*(?:${item})\\s*,){${RUN_ITEMS}}`, "iy");
}

/** Where a run of items ends that starts at `from`, if one does. Each of them has a comma after it. */
export function endOfRun(kind: keyof typeof RUNS, sql: string, from: number): number | undefined {
  const pattern = RUNS[kind];
  pattern.lastIndex = from;
  return pattern.test(sql) ? pattern.lastIndex : undefined;
}

/** The first token at or after `from`. */
export function nextToken(sql: string, from: number): Token {
  SPACE.lastIndex = from;
  SPACE.test(sql);
  const start = SPACE.lastIndex;
  if (start === sql.length) return { kind: "end", text: "", start, end: start };
  if ("'\"`".includes(sql[start])) return quotedToken(sql, start);
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = start;
    if (pattern.test(sql)) return { kind, text: sql.slice(start, pattern.lastIndex), start, end: pattern.lastIndex };
  }
  throw syntaxError(sql, start, "this character has no meaning here");
}

function quotedToken(sql: string, start: number): Token {
  const quote = sql[start];
  let close = sql.indexOf(quote, start + 1);
  while (close >= 0 && sql[close + 1] === quote) close = sql.indexOf(quote, close + 2);
  if (close < 0) throw syntaxError(sql, start, "this quote is never closed");
  const text = sql.slice(start + 1, close).replaceAll(quote + quote, quote);
  return { kind: quote === "'" ? "string" : "name", text, start, end: close + 1 };
}

export function syntaxError(sql: string, start: number, problem: string): PaimonScanError {
  const place = start < sql.length ? `near ${JSON.stringify(sql.slice(start, start + EXCERPT_CHARACTERS))}` : "its end";
  return new PaimonScanError("INVALID_FILTER", `Invalid filter at position ${start + 1} (${place}): ${problem}.`);
}

import { PaimonScanError } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";

export interface Token {
  kind: "word" | "name" | "string" | "number" | "parameter" | "symbol" | "end";
  /** Without its quotes, if it had any. */
  text: string;
  /** What a keyword or a symbol is compared with: a word in lower case, and empty for any other kind. */
  key: string;
  start: number;
  end: number;
}

/** What a text is for, as messages name it. */
export type Clause = "filter" | "select" | "groupBy" | "orderBy" | "columns";

const SPACE = /\s*/y;
const NUMBER = /(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?/;
const PATTERNS: readonly [Token["kind"], RegExp][] = [
  ["word", /[\p{L}_][\p{L}\p{M}\p{N}_$]{0,999}/uy],
  ["number", new RegExp(`${NUMBER.source}(?:(?:bd|[lsydf])\\b)?`, "iy")],
  ["symbol", /<=>|<=|>=|<>|!=|==|\|\||::|:(?!\w)|-(?!>)|[=<>(),.[\]+*/%;!]/y],
  ["parameter", /\?|:\w+/y],
];
const PATTERNS_OF_NO_WORD = PATTERNS.slice(1);
const STRAY_CHARACTERS: readonly [RegExp, string][] = [
  [/[‘’“”]/, "write a straight quote, ' or \""],
  [/[≠≤≥]/, "write <>, <= or >="],
  [/[\u2010-\u2015\u2212]/, "write a plain minus sign, -"],
  [/\p{Cf}/u, "delete the invisible character here"],
  [/[{}]/, "put a value in the placeholder's place, or a parameter: ? or :name"],
  [/&/, "write AND"],
  [/\|/, "write OR, or || to join texts"],
  [/\\/, "write a quote within text as two, ''"],
  [/-/, "write a path into a variant as payload:a.b"],
  [/[$@]/, "write a parameter as ? or :name, and an odd member of a variant as payload:['$ref']"],
];
const EXCERPT_CHARACTERS = 30;

/** The items of a long list are first passed over so many at a time, which is far quicker than by their tokens. */
export const RUN_ITEMS = 256;
const TEXT = "(?:(?:date|time|timestamp)\\s*)?(?:'[^']*'){1,16}";
const HEX = "x\\s*'(?:[0-9a-f]{2}){0,256}'";
const RUNS = {
  literals: runOf(`[+-]?${NUMBER.source}l?|${TEXT}|${HEX}|null`),
  marks: runOf("\\?"),
};

function runOf(item: string): RegExp {
  return new RegExp(`(?:\\s*(?:${item})\\s*,){${RUN_ITEMS}}`, "iy");
}

/** A cursor on the tokens of SQL text. */
export class Tokens {
  token: Token;
  /** Where the token before this one ended. */
  lastEnd = 0;

  constructor(
    readonly sql: string,
    readonly clause: Clause,
  ) {
    checkLimit("filterCharacters", sql.length, `The length of ${clauseName(clause)}`);
    this.token = this.after(0);
  }

  /** The first token at or after `from`. */
  after(from: number): Token {
    const { sql } = this;
    const start = this.afterSpace(from);
    if (start === sql.length) return { kind: "end", text: "", key: "", start, end: start };
    // Every other token of a long list.
    if (sql[start] === ",") return { kind: "symbol", text: ",", key: ",", start, end: start + 1 };
    if ("'\"`".includes(sql[start])) return this.quoted(start);
    for (const [kind, pattern] of sql[start] < "A" ? PATTERNS_OF_NO_WORD : PATTERNS) {
      pattern.lastIndex = start;
      if (!pattern.test(sql)) continue;
      const text = sql.slice(start, pattern.lastIndex);
      const key = kind === "word" ? text.toLowerCase() : kind === "symbol" ? text : "";
      return { kind, text, key, start, end: pattern.lastIndex };
    }
    const advice = STRAY_CHARACTERS.find(([pattern]) => pattern.test(sql[start]))?.[1];
    return this.fail(advice ?? "this character has no meaning here", start);
  }

  get next(): Token {
    return this.after(this.token.end);
  }

  /** Where a run of items ends that starts at this token, if one does. Each of them has a comma after it. */
  endOfRun(kind: keyof typeof RUNS): number | undefined {
    const pattern = RUNS[kind];
    pattern.lastIndex = this.token.start;
    return pattern.test(this.sql) ? pattern.lastIndex : undefined;
  }

  advance(to = this.token.end): Token {
    const { token } = this;
    this.lastEnd = to;
    this.token = this.after(to);
    return token;
  }

  at(key: string): boolean {
    return this.token.key === key;
  }

  accept(key: string): boolean {
    const found = this.at(key);
    if (found) this.advance();
    return found;
  }

  expect(key: string): void {
    if (!this.accept(key)) this.fail(`expected "${key.toUpperCase()}"`);
  }

  fail(problem: string, start = this.token.start): never {
    const { sql, clause } = this;
    const place =
      start < sql.length ? `near ${JSON.stringify(sql.slice(start, start + EXCERPT_CHARACTERS))}` : "its end";
    const advice = sql.endsWith("\\'", start)
      ? " A backslash escapes nothing: write a quote within text as two, ''."
      : "";
    throw clauseError(clause, `Invalid ${clause} at position ${start + 1} (${place}): ${problem}.${advice}`);
  }

  private afterSpace(from: number): number {
    const { sql } = this;
    for (let at = from; ; ) {
      SPACE.lastIndex = at;
      SPACE.test(sql);
      at = SPACE.lastIndex;
      if (sql[at] !== "-" && sql[at] !== "/") return at;
      const close = sql.startsWith("--", at) ? "\n" : sql.startsWith("/*", at) ? "*/" : undefined;
      if (close === undefined) return at;
      const end = sql.indexOf(close, at + 2);
      if (end < 0 && close === "*/") this.fail("this comment is never closed", at);
      at = end < 0 ? sql.length : end + close.length;
    }
  }

  private quoted(start: number): Token {
    const { sql } = this;
    const quote = sql[start];
    let close = sql.indexOf(quote, start + 1);
    while (close >= 0 && sql[close + 1] === quote) close = sql.indexOf(quote, close + 2);
    if (close < 0) this.fail(`this quote is never closed. Write a quote within it as two, ${quote}${quote}`, start);
    const text = sql.slice(start + 1, close).replaceAll(quote + quote, quote);
    return { kind: quote === "'" ? "string" : "name", text, key: "", start, end: close + 1 };
  }
}

export function clauseName(clause: Clause): string {
  return clause === "filter" ? "the filter" : clause;
}

export function clauseError(clause: Clause, message: string): PaimonScanError {
  return new PaimonScanError(clause === "filter" ? "INVALID_FILTER" : "INVALID_ARGUMENT", message);
}

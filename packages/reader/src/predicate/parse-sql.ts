import { PaimonScanError } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { and, type Filter, type ListItem, type Literal, LiteralRun, not, type SqlLiteral } from "./filter.ts";
import { escapeLike } from "./like.ts";
import type { ComparisonOp } from "./predicate.ts";
import { endOfRun, nextToken, RUN_ITEMS, syntaxError, type Token } from "./sql-tokens.ts";

type Parameter = Literal | readonly Literal[];

/** Values for `?` in order, or for `:name` by name. An array fills an `IN` list. */
export type SqlParams = readonly Parameter[] | Readonly<Record<string, Parameter>>;

type Operand = Literal | SqlLiteral;
type Subject = { column: string; position: number };

const COMPARISONS: Readonly<Record<string, ComparisonOp>> = {
  "=": "eq",
  "==": "eq",
  "<>": "ne",
  "!=": "ne",
  "<": "lt",
  "<=": "le",
  ">": "gt",
  ">=": "ge",
};
const MIRRORED: Record<ComparisonOp, ComparisonOp> = { eq: "eq", ne: "ne", lt: "gt", le: "ge", gt: "lt", ge: "le" };
const RESERVED = /^(and|or|not|in|is|between|like|null|true|false)$/i;
const LITERAL_PREFIXES = /^(date|time|timestamp|x)$/i;

export function parseSql(sql: string, params: SqlParams = []): Filter {
  checkLimit("filterCharacters", sql.length, "The length of the filter");
  return new Parser(sql, params).parse();
}

class Parser {
  private readonly sql: string;
  private readonly params: SqlParams;
  private token: Token;
  private usedParams = 0;

  constructor(sql: string, params: SqlParams) {
    this.sql = sql;
    this.params = params;
    this.token = nextToken(sql, 0);
  }

  parse(): Filter {
    const filter = this.junction("or", 0);
    if (this.token.kind !== "end") this.fail("expected AND, OR or the end of the filter");
    if (Array.isArray(this.params) && this.usedParams < this.params.length) {
      const message = `The filter has ${this.usedParams} "?" but was given ${this.params.length} parameters.`;
      throw new PaimonScanError("INVALID_FILTER", message);
    }
    return filter;
  }

  private junction(op: "and" | "or", depth: number): Filter {
    const filters: Filter[] = [];
    do filters.push(op === "or" ? this.junction("and", depth) : this.factor(depth));
    while (this.accept(op));
    return filters.length === 1 ? filters[0] : { op, filters };
  }

  private factor(depth: number): Filter {
    checkLimit("filterDepth", depth, "The nesting of the filter");
    if (this.accept("not")) return not(this.factor(depth + 1));
    if (!this.accept("(")) return this.atColumn() ? this.condition(this.subject()) : this.literalFirst();
    const filter = this.junction("or", depth + 1);
    this.expect(")");
    return filter;
  }

  private condition(subject: Subject): Filter {
    const op = this.comparison();
    if (op) return { ...subject, op, value: this.literal() };
    const isTest = this.accept("is");
    const negated = this.accept("not");
    const filter = isTest ? this.test(subject) : this.match(subject);
    if (filter) return negated ? not(filter) : filter;
    if (negated) this.fail("expected IN, BETWEEN or LIKE");
    const standsAlone = this.token.kind === "end" || ["and", "or", ")"].some((text) => this.at(text));
    if (this.at("(")) this.fail("functions are not supported");
    if (!standsAlone) this.fail("expected a comparison, IN, BETWEEN, LIKE or IS NULL");
    return { ...subject, op: "eq", value: true };
  }

  private test(subject: Subject): Filter {
    const isNull: Filter = { ...subject, op: "isNull" };
    if (this.accept("null")) return isNull;
    const value = this.accept("true");
    if (!value && !this.accept("false")) this.fail("expected NULL, TRUE or FALSE");
    return and({ ...subject, op: "eq", value }, not(isNull));
  }

  private match(subject: Subject): Filter | undefined {
    if (this.accept("in")) return { ...subject, op: "in", values: this.list() };
    if (this.accept("like")) return { ...subject, op: "like", pattern: this.pattern() };
    if (!this.accept("between")) return undefined;
    const low = this.literal();
    this.expect("and");
    return and({ ...subject, op: "ge", value: low }, { ...subject, op: "le", value: this.literal() });
  }

  /** `5 < x`, a bare truth value, or the `1 = 1` that generated filters start with. */
  private literalFirst(): Filter {
    const first = this.token;
    const value = this.literal("expected a column's name");
    const op = this.comparison();
    if (op === undefined && (value === null || typeof value === "boolean")) return { op: "constant", value };
    if (op === undefined) this.fail("expected a comparison");
    if (this.atColumn()) return { ...this.subject(), op: MIRRORED[op], value };
    const isTrivial = [first, this.token].every(({ kind, text }) => kind === "number" && text.length === 1);
    if (op !== "eq" || !isTrivial) this.fail("expected a column's name");
    return { op: "constant", value: first.text === this.advance().text };
  }

  /** The literals of a run, without its last comma. */
  literals(): Operand[] {
    const literals: Operand[] = [];
    do literals.push(this.literal());
    while (this.accept(","));
    return literals;
  }

  private list(): ListItem[] {
    const items: ListItem[] = [];
    const add = (item: ListItem | Parameter): void => {
      if (!Array.isArray(item)) items.push(item as ListItem);
      else for (let i = 0; i < item.length; i++) if (i in item) items.push(item[i]);
    };
    if (this.token.kind === "parameter") {
      add(this.parameter());
      return items;
    }
    this.expect("(");
    let count = 0;
    do {
      // Not at every item: a failed try costs up to a run's length.
      if (++count % RUN_ITEMS === 0) for (let run = this.run(); run; run = this.run()) run.forEach(add);
      add(this.listItem());
    } while (this.accept(","));
    this.expect(")");
    return items;
  }

  private listItem(): Operand | Parameter {
    return this.token.kind === "parameter" ? this.parameter() : this.literal();
  }

  /** Takes the next items of a list at once, if they are all literals, or all marks that have their values. */
  private run(): readonly (LiteralRun | Parameter)[] | undefined {
    const { sql, params, usedParams } = this;
    const { start, kind } = this.token;
    const end = endOfRun(kind === "parameter" ? "marks" : "literals", sql, start);
    if (end === undefined) return undefined;
    if (kind !== "parameter") {
      this.token = nextToken(sql, end);
      return [new LiteralRun(() => new Parser(sql.slice(start, end - 1), []).literals())];
    }
    const values = Array.isArray(params) ? params.slice(usedParams, usedParams + RUN_ITEMS) : [];
    if (values.length < RUN_ITEMS || values.includes(undefined)) return undefined;
    this.usedParams += RUN_ITEMS;
    this.token = nextToken(sql, end);
    return values;
  }

  private pattern(): string | null {
    const first = this.token;
    const pattern = this.literal();
    if (pattern !== null && typeof pattern !== "string") this.fail("LIKE needs a pattern in single quotes", first);
    if (!this.accept("escape")) return pattern;
    const { kind, text } = this.token;
    if (kind !== "string" || text.length !== 1) this.fail("ESCAPE needs one character in single quotes");
    this.advance();
    return pattern && withBackslashEscapes(pattern, text);
  }

  private literal(problem = "expected a value (text goes in single quotes)"): Operand {
    const { token } = this;
    if (token.kind === "string") return this.advance().text;
    if (token.kind === "number") return { type: "number", text: this.advance().text };
    if (token.kind === "parameter") {
      const value = this.parameter();
      return Array.isArray(value) ? this.fail("an array can only fill an IN list", token) : (value as Literal);
    }
    if (this.accept("null")) return null;
    if (this.accept("true")) return true;
    if (this.accept("false")) return false;
    return this.atPrefixedLiteral() ? this.prefixedLiteral() : this.fail(problem);
  }

  private prefixedLiteral(): Operand {
    const type = this.advance().text.toLowerCase();
    const { text } = this.token;
    if (type === "x" && (text.length % 2 === 1 || /[^0-9a-f]/i.test(text))) this.fail("expected pairs of hex digits");
    this.advance();
    return type === "x" ? Uint8Array.from(Buffer.from(text, "hex")) : { type: type as SqlLiteral["type"], text };
  }

  private parameter(): Parameter {
    const { text } = this.token;
    const key = text === "?" ? String(this.usedParams++) : text.slice(1);
    const isGiven = Array.isArray(this.params) === (text === "?") && Object.hasOwn(this.params ?? {}, key);
    const value = isGiven ? (this.params as Record<string, Parameter | undefined>)[key] : undefined;
    if (value === undefined) this.fail(`no value was given for the parameter ${text}`);
    this.advance();
    return value;
  }

  private comparison(): ComparisonOp | undefined {
    const op = this.token.kind === "symbol" ? COMPARISONS[this.token.text] : undefined;
    if (op) this.advance();
    return op;
  }

  private subject(): Subject {
    const { text, start } = this.advance();
    return { column: text, position: start + 1 };
  }

  private atColumn(): boolean {
    const { kind, text } = this.token;
    return kind === "name" || (kind === "word" && !RESERVED.test(text) && !this.atPrefixedLiteral());
  }

  private atPrefixedLiteral(): boolean {
    const { kind, text, end } = this.token;
    return kind === "word" && LITERAL_PREFIXES.test(text) && nextToken(this.sql, end).kind === "string";
  }

  private at(text: string): boolean {
    return (this.token.kind === "word" || this.token.kind === "symbol") && this.token.text.toLowerCase() === text;
  }

  private accept(text: string): boolean {
    const found = this.at(text);
    if (found) this.advance();
    return found;
  }

  private expect(text: string): void {
    if (!this.accept(text)) this.fail(`expected "${text.toUpperCase()}"`);
  }

  private advance(): Token {
    const { token } = this;
    this.token = nextToken(this.sql, token.end);
    return token;
  }

  private fail(problem: string, token: Token = this.token): never {
    throw syntaxError(this.sql, token.start, problem);
  }
}

function withBackslashEscapes(pattern: string, escapeCharacter: string): string {
  let result = "";
  for (let i = 0; i < pattern.length; i++) {
    if (pattern[i] === escapeCharacter && i + 1 < pattern.length) result += escapeLike(pattern[++i]);
    else result += pattern[i] === "\\" ? "\\\\" : pattern[i];
  }
  return result;
}

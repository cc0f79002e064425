import { checkLimit } from "@paimon-scan/base/limits";
import type { ComparisonOp } from "../predicate/predicate.ts";
import {
  type Parameter,
  Parameters,
  parseInterval,
  parseLiteral,
  parseType,
  startsInterval,
} from "./parse-constants.ts";
import {
  asFilter,
  comparison,
  type Filter,
  junction,
  type ListItem,
  LiteralRun,
  literal,
  negation,
  sameAs,
  type Term,
} from "./syntax.ts";
import { clauseName, RUN_ITEMS, type Token, Tokens } from "./tokens.ts";

const COMPARISONS = new Map<string, ComparisonOp>([
  ["=", "eq"],
  ["==", "eq"],
  ["<>", "ne"],
  ["!=", "ne"],
  ["<", "lt"],
  ["<=", "le"],
  [">", "gt"],
  [">=", "ge"],
]);
/** By precedence, lowest first. */
const OPERATORS = [new Set(["+", "-", "||"]), new Set(["*", "/", "%", "div"])];
/** Any other keyword is a column's name wherever it can be. */
const RESERVED = new Set(["and", "or", "not", "in", "is", "between", "like"]);
const MATCHES = new Set(["in", "between", "like", "ilike"]);
const TRIMS = new Map([
  ["both", "trim"],
  ["leading", "ltrim"],
  ["trailing", "rtrim"],
]);
export const USE_SQL = "use sql() or the command sql";

/** Whether the word at the cursor is followed by what follows a column, and so is no keyword. */
export function isUsedAsName(tokens: Tokens): boolean {
  const { kind, key, end } = tokens.next;
  if (key === "not") return MATCHES.has(tokens.after(end).key);
  if (kind === "symbol") return !["(", "-", "+", "!"].includes(key);
  const isDirection = tokens.clause === "orderBy" && (key === "asc" || key === "desc");
  return kind === "end" || RESERVED.has(key) || isDirection || /^(ilike|as|then|else)$/.test(key);
}

/** An operand of so few names and values may be repeated freely. */
const SMALL_OPERAND = 8;

/** Parses expressions from the cursor on. It bounds their height and their size, so that whoever walks one need not. */
export class TermParser {
  private depth = 0;
  /** The greatest depth within the operand at hand. An operator after it puts all of that one deeper. */
  private reached = 0;
  /** The names and values so far, each as often as the tree has it, and how many of them are repetitions. */
  private size = 0;
  private repeated = 0;

  constructor(
    private readonly tokens: Tokens,
    private readonly parameters: Parameters,
  ) {}

  term(): Term {
    return this.junction("or");
  }

  private junction(op: "and" | "or"): Term {
    const { tokens } = this;
    const first = op === "or" ? this.junction("and") : this.factor();
    if (!tokens.at(op)) return first;
    const filters = [asFilter(first)];
    while (tokens.accept(op)) filters.push(asFilter(op === "or" ? this.junction("and") : this.factor()));
    return { op, filters };
  }

  private factor(): Term {
    const { tokens } = this;
    if (tokens.accept("not") || tokens.accept("!")) return this.nested(() => negation(asFilter(this.factor())));
    const before = this.size;
    const subject = this.operation(0);
    const how = COMPARISONS.get(tokens.token.key);
    const compared = how && tokens.advance() ? comparison(how, subject, this.operation(0)) : undefined;
    const term = compared ?? (tokens.accept("<=>") ? this.sameAs(subject, before) : subject);
    const matched = this.matched(term, before);
    if (!tokens.accept("is")) return matched;
    return tokens.accept("not") ? negation(this.test(matched, before)) : this.test(matched, before);
  }

  /** The term, with any IN, BETWEEN or LIKE that follows it. */
  private matched(term: Term, before: number): Term {
    const { tokens } = this;
    const negated = tokens.accept("not");
    const filter = this.match(term, this.size - before);
    if (filter) return negated ? negation(filter) : filter;
    if (tokens.at("rlike") || tokens.at("regexp"))
      tokens.fail(`regular expressions are not supported: use LIKE, or ${USE_SQL}`);
    return negated ? tokens.fail("expected IN, BETWEEN, LIKE or ILIKE") : term;
  }

  /** `before` is the size at the start of the left side. */
  private sameAs(left: Term, before: number): Filter {
    const filter = sameAs(left, this.operation(0));
    this.repeat(this.size - before, 2);
    return filter;
  }

  private test(column: Term, before: number): Filter {
    const { tokens } = this;
    const isNull: Filter = { op: "isNull", column };
    if (tokens.accept("null") || tokens.accept("unknown")) return isNull;
    if (tokens.accept("distinct")) {
      tokens.expect("from");
      return negation(this.sameAs(column, before));
    }
    const value = tokens.accept("true");
    if (!value && !tokens.accept("false")) tokens.fail("expected NULL, TRUE, FALSE or DISTINCT FROM");
    this.repeat(this.size - before);
    return junction("and", [{ op: "eq", column, value }, negation(isNull)]);
  }

  private match(column: Term, size: number): Filter | undefined {
    const { tokens } = this;
    if (!MATCHES.has(tokens.token.key)) return undefined;
    const { key } = tokens.advance();
    if (key === "in") return this.membership(column, size);
    const { start } = tokens.token;
    if (/^(any|all|some)$/.test(tokens.token.key) && tokens.next.key === "(") {
      tokens.fail("write a LIKE for each pattern, joined by OR or AND");
    }
    const first = this.operation(0);
    if (key === "between") {
      tokens.expect("and");
      this.repeat(size);
      return junction("and", [comparison("ge", column, first), comparison("le", column, this.operation(0))]);
    }
    const pattern = first.op === "literal" ? first.value : first;
    if (pattern !== first && pattern !== null && typeof pattern !== "string") {
      tokens.fail("LIKE needs a pattern in single quotes", start);
    }
    const like: Filter = { op: "like", column, pattern: pattern as string | Term, ignoresCase: key === "ilike" };
    if (!tokens.accept("escape")) return like;
    const { kind, text } = tokens.token;
    if (kind !== "string" || text.length !== 1) tokens.fail("ESCAPE needs one character in single quotes");
    return { ...like, escape: tokens.advance().text };
  }

  private membership(column: Term, size: number): Filter {
    const { tokens, parameters } = this;
    const values: ListItem[] = [];
    const others: Filter[] = [];
    const add = (item: ListItem | Parameter): void => {
      if (!Array.isArray(item)) values.push(item as ListItem);
      else for (let i = 0; i < item.length; i++) if (i in item) values.push(item[i]);
    };
    const isAtParameter = (): boolean => tokens.token.kind === "parameter";
    if (isAtParameter()) {
      add(parameters.take(tokens));
      return { op: "in", column, values };
    }
    if (!tokens.accept("(") || tokens.at(")")) tokens.fail("expected one or more values in parentheses: IN (1, 2)");
    let count = 0;
    do {
      // Not at every item: a failed try costs up to a run's length.
      if (++count % RUN_ITEMS === 0) for (let run = this.run(); run; run = this.run()) run.forEach(add);
      if (isAtParameter() && /^[,)]$/.test(tokens.next.key)) {
        add(parameters.take(tokens));
        continue;
      }
      const item = this.nested(() => this.operation(0));
      if (item.op === "literal") add(item.value);
      else others.push(comparison("eq", column, item));
    } while (tokens.accept(","));
    tokens.expect(")");
    this.repeat(size, others.length);
    const listed: Filter = { op: "in", column, values };
    return others.length === 0 ? listed : { op: "or", filters: [listed, ...others] };
  }

  /** Takes the next items of a list at once, if they are all literals, or all marks that have their values. */
  private run(): readonly (LiteralRun | Parameter)[] | undefined {
    const { tokens } = this;
    const { start, kind } = tokens.token;
    const end = tokens.endOfRun(kind === "parameter" ? "marks" : "literals");
    if (end === undefined) return undefined;
    const read = (): ReturnType<LiteralRun["read"]> => {
      const text = tokens.sql.slice(start, end);
      // Most long lists are of IDs, which need no tokens.
      if (!/[^\d\s,]/.test(text)) return (text.match(/\d+/g) ?? []).map((digits) => ({ type: "number", text: digits }));
      const own = new Tokens(text, tokens.clause);
      const literals: ReturnType<LiteralRun["read"]> = [];
      for (; own.token.kind !== "end"; own.advance()) literals.push(parseLiteral(own, new Parameters()) ?? null);
      return literals;
    };
    const items = kind === "parameter" ? this.parameters.takeMany(RUN_ITEMS) : [new LiteralRun(read)];
    if (items) tokens.advance(end);
    return items;
  }

  private operation(level: number): Term {
    const { tokens, reached } = this;
    this.reached = this.depth;
    const operand = (): Term => (level + 1 < OPERATORS.length ? this.operation(level + 1) : this.signed());
    let left = operand();
    while (OPERATORS[level].has(tokens.token.key)) {
      const { key, start } = tokens.advance();
      left = { op: "call", name: key === "||" ? "concat" : key, args: [left, operand()], position: start + 1 };
      this.reach(this.reached + 1);
    }
    this.reach(reached);
    return left;
  }

  private signed(): Term {
    const { tokens } = this;
    const { key, start } = tokens.token;
    if ((key !== "-" && key !== "+") || tokens.next.kind === "number") return this.path();
    tokens.advance();
    const term = this.nested(() => this.signed());
    return key === "+" ? term : { op: "call", name: "negative", args: [term], position: start + 1 };
  }

  private path(): Term {
    const { tokens, reached } = this;
    this.reached = this.depth;
    this.size++;
    for (let of = this.primary(); ; this.reach(this.reached + 1)) {
      const position = tokens.token.start + 1;
      // No parameter can follow a value, so `:a` is a member's name here.
      const isColon = tokens.at(":") || (tokens.token.kind === "parameter" && tokens.token.text !== "?");
      if (isColon) tokens.advance(position);
      if (isColon ? !tokens.at("[") : tokens.accept(".")) {
        if (tokens.token.kind !== "word" && tokens.token.kind !== "name") tokens.fail("expected a member's name");
        of = { op: "member", of, name: tokens.advance().text, position: position + 1 };
      } else if (tokens.accept("[")) {
        if (tokens.at("*")) tokens.fail("wildcards are not supported: name an element by its index, from 0");
        of = { op: "index", of, index: this.nested(() => this.term()), position };
        tokens.expect("]");
      } else if (tokens.accept("::")) {
        of = { op: "cast", of, type: parseType(tokens), mode: "strict", position };
      } else {
        this.reach(reached);
        return of;
      }
    }
  }

  private primary(): Term {
    const { tokens } = this;
    const { kind, key, start } = tokens.token;
    const position = start + 1;
    const value = parseLiteral(tokens, this.parameters);
    if (value !== undefined) return { op: "literal", value, position };
    if (key === "select" && !isUsedAsName(tokens)) tokens.fail(`subqueries are not supported: ${USE_SQL}`);
    if (tokens.accept("(")) {
      const term = this.nested(() => this.term());
      if (tokens.at(",")) tokens.fail("rows of values are not supported: compare each column, joined by AND");
      tokens.expect(")");
      return term;
    }
    if (key === "case" && !isUsedAsName(tokens)) return this.nested(() => this.case());
    if (key === "interval" && startsInterval(tokens)) {
      return { op: "interval", ...parseInterval(tokens, this.parameters), position };
    }
    if ((kind !== "word" && kind !== "name") || RESERVED.has(key)) {
      tokens.fail("expected a column's name or a value (text goes in single quotes)");
    }
    const name = tokens.advance();
    if (kind === "word" && tokens.accept("(")) return this.nested(() => this.call(name));
    return { op: "name", name: name.text, position, isDoubleQuoted: tokens.sql[start] === '"' };
  }

  private case(): Term {
    const { tokens } = this;
    const position = tokens.advance().start + 1;
    const before = this.size;
    const subject = tokens.at("when") ? undefined : this.term();
    const size = this.size - before;
    if (!tokens.at("when")) tokens.fail('expected "WHEN". A column of the name CASE goes in backticks');
    const [conditions, results]: [Filter[], Term[]] = [[], []];
    tokens.advance();
    do {
      conditions.push(subject ? comparison("eq", subject, this.term()) : asFilter(this.term()));
      tokens.expect("then");
      results.push(this.term());
    } while (tokens.accept("when"));
    const otherwise = tokens.accept("else") ? this.term() : literal(null);
    tokens.expect("end");
    this.repeat(size, conditions.length - 1);
    return { op: "case", conditions, results, otherwise, position };
  }

  /** From after the opening parenthesis. */
  private call({ key: name, start }: Token): Term {
    const { tokens } = this;
    const position = start + 1;
    let term: Term;
    if (name === "cast" || name === "try_cast") {
      const of = this.term();
      tokens.expect("as");
      term = { op: "cast", of, type: parseType(tokens), mode: name === "cast" ? "strict" : "try", position };
    } else {
      term = { op: "call", position, ...(this.keywordArguments(name) ?? this.arguments(name)) };
    }
    tokens.expect(")");
    if (tokens.at("over") || tokens.at("filter")) {
      if (tokens.next.key === "(") tokens.fail(`${tokens.token.key.toUpperCase()} is not supported: ${USE_SQL}`);
    }
    return term;
  }

  /** `extract(YEAR FROM x)`, `position('x' IN y)` and `trim(LEADING 'x' FROM y)`. */
  private keywordArguments(name: string): { name: string; args: Term[] } | undefined {
    const { tokens } = this;
    if (name === "extract") {
      const field = literal(tokens.advance().text);
      tokens.expect("from");
      return { name: "date_part", args: [field, this.term()] };
    }
    if (name === "position") {
      const args = [this.operation(0)];
      while (tokens.accept("in") || tokens.accept(",")) args.push(this.operation(0));
      return { name, args };
    }
    const trim = name === "trim" && !isUsedAsName(tokens) ? TRIMS.get(tokens.token.key) : undefined;
    if (!trim) return undefined;
    tokens.advance();
    const unwanted = tokens.at("from") ? [] : [this.term()];
    tokens.expect("from");
    return { name: trim, args: [...unwanted, this.term()] };
  }

  private arguments(name: string): { name: string; args: Term[]; isDistinct: boolean } {
    const { tokens } = this;
    const isDistinct = tokens.at("distinct") && !isUsedAsName(tokens) && tokens.accept("distinct");
    const args: Term[] = [];
    if (tokens.at(")") || (name === "count" && !isDistinct && tokens.accept("*"))) return { name, args, isDistinct };
    const takesKeywords = /^(substr|substring|trim)$/.test(name);
    do args.push(this.term());
    while (tokens.accept(",") || (takesKeywords && (tokens.accept("from") || tokens.accept("for"))));
    return { name, args, isDistinct };
  }

  private nested<T>(parse: () => T): T {
    this.reach(++this.depth);
    const parsed = parse();
    this.depth--;
    return parsed;
  }

  private reach(depth: number): void {
    if (depth <= this.reached) return;
    this.reached = depth;
    checkLimit("filterDepth", depth, `The nesting of ${clauseName(this.tokens.clause)}`);
  }

  /** Forms such as BETWEEN hold an operand more than once. */
  private repeat(size: number, times = 1): void {
    this.size += size * times;
    if (size <= SMALL_OPERAND) return;
    this.repeated += size * times;
    checkLimit("computedTerms", this.repeated, "The number of computed values in the query");
  }
}

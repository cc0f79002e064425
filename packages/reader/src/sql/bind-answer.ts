// Binds select, groupBy, orderBy and after: all that is made of the rows that pass the filter.

import { isDeepStrictEqual } from "node:util";
import { hasCode } from "@paimon-scan/base/errors";
import { type Aggregate, type Answer, aggregateType, type Output, type SortKey } from "../expression/answer.ts";
import { computedType } from "../expression/common-type.ts";
import { describeExpression } from "../expression/describe.ts";
import { isSqlLiteral, type Literal } from "../predicate/literal.ts";
import { allOf, anyOf, type Expression, FALSE, type Predicate, TRUE } from "../predicate/predicate.ts";
import { type DataType, type Field, isFloat, isNested, isVariant, marksOf } from "../types/data-type.ts";
import { bareTypeName } from "../types/type-name.ts";
import { compareWith, nullTest, scopeOf } from "./bind-filter.ts";
import { AGGREGATES, bindValue, cast, columnOf } from "./bind-value.ts";
import { findNamed, maskedKey, type Names, refusal, type Scope } from "./scope.ts";
import { mainName } from "./shorthands.ts";
import { isFilter, type OrderItem, partsOf, type SelectList, type Term, type TermOf } from "./syntax.ts";
import { type Clause, clauseError } from "./tokens.ts";

export interface AnswerSyntax {
  /** Absent for all the columns, or for the groups' keys. */
  select: SelectList | undefined;
  /** Whether `select` was made from a list of names. */
  isOfColumns: boolean;
  groupBy: readonly { term: Term; text: string }[] | undefined;
  orderBy: readonly OrderItem[] | undefined;
  /** The last row of the page before. */
  after: Readonly<Record<string, unknown>> | undefined;
}

export interface BoundAnswer {
  outputs: Output[];
  /** Absent if the outputs are computed row by row. */
  answer: Answer | undefined;
  /** What `after` asks of the table's rows. */
  after: Predicate;
}

type Item = { term: Term; name: string };

function isAggregate(term: Term): term is TermOf<"call"> {
  return term.op === "call" && AGGREGATES.includes(mainName(term.name));
}

function hasAggregate(term: Term): boolean {
  return isAggregate(term) || partsOf(term).some(hasAggregate);
}

export function isGrouped({ select, groupBy, orderBy = [] }: AnswerSyntax): boolean {
  const terms = [...(select?.items ?? []), ...orderBy].flatMap(({ term }) => term ?? []);
  return groupBy !== undefined || select?.isDistinct === true || terms.some(hasAggregate);
}

/** `all` are the columns of `*`. Rows that tie are put in the order of `primaryKey`. */
export function bindAnswer(
  syntax: AnswerSyntax,
  names: Names,
  all: readonly Field[],
  primaryKey: readonly Field[],
): BoundAnswer {
  const items = itemsOf(syntax, all);
  const groups = isGrouped(syntax)
    ? new Groups(keysOf(syntax, items, names), names, syntax.select?.isDistinct)
    : undefined;
  const scopeIn = (clause: Clause): Scope => groups?.scopeIn(clause) ?? scopeOf(names, clause);
  const selecting = scopeIn(syntax.isOfColumns ? "columns" : "select");
  const outputs = items.map(({ term, name }) => ({ name, expression: bindValue(term, selecting) }));
  if (!syntax.orderBy)
    return { outputs, answer: groups && { grouping: groups.grouping, order: [], having: TRUE }, after: TRUE };

  const scope = scopeIn("orderBy");
  const asked = syntax.orderBy.map((item) => sortKeyOf(item, outputs, scope));
  const masked = syntax.after && !groups ? primaryKey.find((field) => names.maskOf?.(field)) : undefined;
  if (masked) throw maskedKey(masked, "so after would skip the rows that tie. Page with a where on a unique column.");
  const unique = groups ? groups.keyColumns : primaryKey.map((field) => names.seen(field));
  const tieBreakers = unique
    .filter(
      (expression) => !isNested(expression.type) && !asked.some((key) => isDeepStrictEqual(key.expression, expression)),
    )
    .map((expression) => ({ expression, descending: false, nullsFirst: true }));
  const order = [...asked, ...tieBreakers];
  const after = syntax.after ? afterRow(syntax.after, order, syntax.orderBy, outputs, scope) : TRUE;
  const answer = { grouping: groups?.grouping, order, having: groups ? after : TRUE };
  return { outputs, answer, after: groups ? TRUE : after };
}

function itemsOf({ select, groupBy, isOfColumns }: AnswerSyntax, all: readonly Field[]): Item[] {
  const everything = (): Item[] => all.map(({ name }) => ({ term: { op: "name", name }, name }));
  const items = select
    ? select.items.flatMap(({ term, name }) => (term ? { term, name } : everything()))
    : (groupBy?.map(({ term, text }) => ({ term, name: text })) ?? everything());
  const seen = new Set<string>();
  const repeated = select || groupBy ? items.find(({ name }) => seen.has(name) || !seen.add(name)) : undefined;
  if (!repeated) return items;
  const advice = isOfColumns ? "" : " Give one another name with AS.";
  throw clauseError("select", `The column ${JSON.stringify(repeated.name)} is listed twice.${advice}`);
}

/** The position of the output that a whole number stands for. */
function ordinalOf(term: Term, count: number, scope: Scope): number | undefined {
  if (term.op !== "literal") return undefined;
  const position = isSqlLiteral(term.value) && /^\d+$/.test(term.value.text) ? Number(term.value.text) : 0;
  if (position >= 1 && position <= count) return position - 1;
  const advice =
    typeof term.value === "string"
      ? "A name goes bare or in double quotes, and cannot be a parameter"
      : count === 0
        ? "A position needs a select"
        : `A position is from 1 to ${count}`;
  throw refusal(term, scope, `this is a constant. ${advice}`);
}

/** A column goes before an output of the same name, as in Spark. */
function keysOf({ select, groupBy }: AnswerSyntax, items: readonly Item[], names: Names): Expression[] {
  const scope = scopeOf(names, groupBy ? "groupBy" : "select");
  if (groupBy && select?.isDistinct) throw clauseError("select", "Give either DISTINCT or groupBy.");
  const aliases = new Map(items.map(({ name, term }) => [name, term]));
  const written = groupBy ?? (select?.isDistinct ? items.filter(({ term }) => !hasAggregate(term)) : []);
  if (select?.isDistinct && written.length > 0 && written.length < items.length) {
    throw clauseError("select", "DISTINCT cannot be given with aggregates. Use groupBy.");
  }
  const keys: Expression[] = [];
  for (const { term } of written) {
    const position = groupBy && ordinalOf(term, select ? items.length : 0, scope);
    const isAlias = term.op === "name" && !findNamed(term.name, names.columns);
    const meant = position === undefined ? (isAlias && findNamed(term.name, aliases)) || term : items[position].term;
    const key = flat(bindValue(meant, scope), "grouped by", term, scope);
    if (!keys.some((other) => isDeepStrictEqual(other, key))) keys.push(key);
  }
  return keys;
}

function flat(value: Expression, action: string, term: Term, scope: Scope): Expression {
  const { type } = value;
  if (isVariant(type)) {
    throw refusal(term, scope, `a VARIANT cannot be ${action}. Cast it first, with ::string, ::bigint or the like`);
  }
  if (isNested(type))
    throw refusal(term, scope, `a value of type ${bareTypeName(type)} cannot be ${action}. Name its parts`);
  return type.kind === "float16" ? cast(value, computedType(type), "implied", term, scope) : value;
}

/** The rows of a grouping: a column for each key, and then one for each aggregate. */
class Groups {
  readonly grouping: { keys: Expression[]; aggregates: Aggregate[] };
  readonly keyColumns: Expression[];

  constructor(
    keys: Expression[],
    private readonly names: Names,
    private readonly isDistinct = false,
  ) {
    this.grouping = { keys, aggregates: [] };
    this.keyColumns = keys.map((key, id) => columnOf({ id, name: describeExpression(key), type: key.type }));
  }

  scopeIn(clause: Clause): Scope {
    return { ...scopeOf(this.names, clause), intercept: (term, scope) => this.find(term, scope) };
  }

  private find(term: Term, scope: Scope): Expression | undefined {
    const onRows = { ...scope, intercept: undefined };
    if (isAggregate(term)) return this.aggregate(term, onRows);
    if (term.op === "literal" || term.op === "interval" || hasAggregate(term)) return undefined;
    if (isFilter(term) && !this.grouping.keys.some(({ type }) => type.kind === "boolean")) return undefined;
    const bound = bindValue(term, onRows);
    if (bound.op === "constant") return bound;
    const value = isNested(bound.type) ? bound : flat(bound, "grouped by", term, onRows);
    const position = this.grouping.keys.findIndex((key) => isDeepStrictEqual(key, value));
    if (position >= 0) return this.keyColumns[position];
    if (term.op !== "name" && term.op !== "path") return undefined;
    const fault = this.isDistinct
      ? "must be selected too, as the rows are DISTINCT"
      : "is neither in groupBy nor within an aggregate, such as max()";
    throw refusal(term, scope, `${describeExpression(bound)} ${fault}`);
  }

  private aggregate(term: TermOf<"call">, scope: Scope): Expression {
    const { keys, aggregates } = this.grouping;
    const name = mainName(term.name);
    if (term.isDistinct && /^(sum|avg)$/.test(name))
      throw refusal(term, scope, `${name}() takes DISTINCT only in sql() or the command sql`);
    const isOfRows = name === "count" && term.args.length === 0 && !term.isDistinct;
    if (!isOfRows && term.args.length !== 1) throw refusal(term, scope, `${name}() takes one value`);
    const kind = (name === "count" && term.isDistinct ? "distinct" : name) as Aggregate["kind"];
    const given = isOfRows ? undefined : bindValue(term.args[0], scope);
    let argument = given?.op === "constant" && given.value !== null && kind === "count" ? undefined : given;
    if (argument && kind !== "count") argument = flat(argument, `given to ${name}()`, term, scope);
    if (argument && (kind === "sum" || kind === "avg"))
      argument = cast(argument, computedType(argument.type), "implied", term, scope);
    const type = aggregateType(kind, argument?.type);
    if (!type)
      throw refusal(
        term,
        scope,
        `${name}() takes a number, not ${bareTypeName((argument as Expression).type)}. Use CAST`,
      );
    const aggregate = { kind, argument, type };
    let position = aggregates.findIndex((other) => isDeepStrictEqual(other, aggregate));
    if (position < 0) position = aggregates.push(aggregate) - 1;
    return columnOf({
      id: keys.length + position,
      name: `${name}(${argument ? describeExpression(argument) : "*"})`,
      type,
    });
  }
}

/** An output goes before a column of the same name. */
function sortKeyOf({ term, text, ...direction }: OrderItem, outputs: readonly Output[], scope: Scope): SortKey {
  const aliases = new Map(outputs.map(({ name, expression }) => [name, expression]));
  const aliasOf = (one: Term): Expression | undefined =>
    one.op === "name"
      ? findNamed(one.name, aliases, one.isDoubleQuoted || scope.names.columns.has(one.name))
      : undefined;
  const withAliases: Scope = { ...scope };
  withAliases.intercept = (one, within) => {
    const usesAlias = (part: Term): boolean =>
      !isAggregate(part) && (aliasOf(part) !== undefined || partsOf(part).some(usesAlias));
    return aliasOf(one) ?? (usesAlias(one) ? tryIntercept(scope, one, within) : scope.intercept?.(one, within));
  };
  const position = ordinalOf(term, outputs.length, scope);
  const expression = position === undefined ? bindValue(term, withAliases) : outputs[position].expression;
  return { expression: flat(expression, "sorted by", term, scope), ...direction };
}

/** A term that names an output may still be a group's key, as `date(ts)` is where `ts` is both. */
function tryIntercept({ intercept }: Scope, term: Term, within: Scope): Expression | undefined {
  try {
    return intercept?.(term, within);
  } catch (error) {
    if (hasCode(error, "UNKNOWN_COLUMN") || hasCode(error, "INVALID_ARGUMENT")) return undefined;
    throw error;
  }
}

/** The rows that come after this one. It may lack the keys that only break ties, and then its ties are left out. */
function afterRow(
  row: Readonly<Record<string, unknown>>,
  order: readonly SortKey[],
  asked: readonly OrderItem[],
  outputs: readonly Output[],
  scope: Scope,
): Predicate {
  const values: Literal[] = [];
  for (const [i, { expression }] of order.entries()) {
    const shown = outputs.filter((output) => isDeepStrictEqual(output.expression, expression)).map(({ name }) => name);
    const own = i < asked.length ? asked[i].text : expression.op === "column" ? expression.field.name : "";
    // A row's value under that name may be another output's.
    const spellings = outputs.some(({ name }) => name === own) ? shown : [...shown, own];
    const name = spellings.find((one) => Object.hasOwn(row, one) && row[one] !== undefined);
    if (name !== undefined) values.push(asGiven(row[name] as Literal, expression.type, name));
    else if (i >= asked.length) break;
    else
      throw clauseError(
        "orderBy",
        `after has no ${JSON.stringify(shown[0] ?? own)}. It needs every value of orderBy, so return them all.`,
      );
  }
  try {
    return values.reduceRight<Predicate>((rest, value, i) => {
      const beyond = beyondValue(order[i], value, true, scope);
      return i === values.length - 1
        ? beyond
        : allOf([beyondValue(order[i], value, false, scope), anyOf([beyond, rest])]);
    }, TRUE);
  } catch (error) {
    throw hasCode(error, "INVALID_FILTER")
      ? clauseError("orderBy", `Invalid after: ${(error as Error).message}`)
      : error;
  }
}

/** A row has bytes as text only if it has been through JSON lines, which spell them in hexadecimal. */
function asGiven(value: Literal, type: DataType, name: string): Literal {
  if (type.kind !== "binary" || typeof value !== "string" || marksOf(type).uuid) return value;
  const bytes = Buffer.from(value, "hex");
  if (2 * bytes.length === value.length) return bytes;
  throw clauseError("orderBy", `Invalid after: ${JSON.stringify(name)} must be bytes, or their hexadecimal digits.`);
}

const NOWHERE: Term = { op: "literal", value: null };

/** The rows whose key sorts after the value or, unless `strictly`, with it. */
function beyondValue(
  { expression, descending, nullsFirst }: SortKey,
  value: Literal,
  strictly: boolean,
  scope: Scope,
): Predicate {
  const [isNull, isNotNull] = [nullTest(expression, false, scope), nullTest(expression, true, scope)];
  if (value === null) return nullsFirst ? (strictly ? isNotNull : TRUE) : strictly ? FALSE : isNull;
  const op = descending ? (strictly ? "lt" : "le") : strictly ? "gt" : "ge";
  // The two zeros sort as one.
  const isZero = isFloat(expression.type) && /^-?0(\.0+)?$/.test(String(value));
  const literal = isZero ? (op === "lt" || op === "ge" ? -0 : 0) : value;
  return anyOf([compareWith(op, expression, literal, NOWHERE, scope), nullsFirst ? FALSE : isNull]);
}

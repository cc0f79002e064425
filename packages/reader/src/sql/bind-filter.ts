import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import { checkLimit, LIMITS } from "@paimon-scan/base/limits";
import { atOnce, filterInSteps, forEachInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import { describeExpression } from "../expression/describe.ts";
import { lowered } from "../expression/lower.ts";
import { constantText, DATE, isDateOrTimestamp, isZoned, timestampType } from "../expression/signature.ts";
import { escapeLike, LikePattern } from "../predicate/like.ts";
import {
  COMPUTED_ID,
  comparisonAt,
  describeField,
  isSqlLiteral,
  keyScalar,
  type Literal,
  placeLiteral,
  type SqlLiteral,
} from "../predicate/literal.ts";
import { unpadded } from "../predicate/padding.ts";
import {
  allOf,
  anyOf,
  type ComparisonOp,
  type Expression,
  FALSE,
  hasResidual,
  mapLeaves,
  type Predicate,
  TRUE,
} from "../predicate/predicate.ts";
import { foldRanges } from "../predicate/ranges.ts";
import {
  type Field,
  isFloat,
  isVariant,
  marksOf,
  mayLosePadding,
  type StoredLiteral,
  type VariantTest,
} from "../types/data-type.ts";
import { distinctInSteps, type Scalar } from "../types/scalar.ts";
import { typeName } from "../types/type-name.ts";
import { bindValue, call, cast } from "./bind-value.ts";
import { storedLiteral, variantNullness, variantTest } from "./bind-variant.ts";
import { type Names, refusal, type Scope } from "./scope.ts";
import {
  type ColumnFilter,
  type Filter,
  type ListItem,
  LiteralRun,
  mirrored,
  positionOf,
  type Term,
} from "./syntax.ts";
import { type Clause, clauseError, RUN_ITEMS } from "./tokens.ts";
import { type Constant, literalOf, spelledNumber } from "./typed-literal.ts";

const NEGATED: Record<ComparisonOp, ComparisonOp> = { eq: "ne", ne: "eq", lt: "ge", le: "gt", gt: "le", ge: "lt" };
/** Binding a computed value, and finding the range that it stands for, takes as long as this many plain conditions. */
const COMPUTED_WORK = 64;
const LITERAL_BYTES = 128;

/** The conditions and values that have been bound since the last step. */
interface Progress {
  work: number;
}

export function scopeOf(names: Names, clause: Clause): Scope {
  return { names, clause, depth: 0, condition: bindCondition };
}

/** A condition within a value prunes nothing. Without `implies`, whose IDs are new each time, equal values bind alike. */
function bindCondition(filter: Filter, scope: Scope, negated: boolean): Predicate {
  return mapLeaves(
    atOnce(bindFilter(filter, scope, negated)),
    (leaf) => leaf,
    ({ implies, ...residual }) => residual,
  );
}

/**
 * Ties a filter to fields, converts its literals and pushes NOT into the leaves. The result passes the rows for which
 * the filter is TRUE or, if `negated`, FALSE.
 */
export function bindFilter(filter: Filter, scope: Scope, negated = false): Steps<Predicate> {
  return bind(filter, scope, negated, { work: 0 }, scope.depth);
}

function* bind(filter: Filter, scope: Scope, negated: boolean, progress: Progress, depth: number): Steps<Predicate> {
  checkLimit("filterDepth", depth, "The nesting of the filter");
  if (typeof filter !== "object" || filter === null) throw malformed();
  if (scope.depth > 0 && scope.names.isRepeated(filter)) scope.names.countBytes(bytesOf(filter));
  const known = scope.intercept?.(filter, scope);
  if (known) return compareWith("eq", known, !negated, filter, scope);
  if ("column" in filter) {
    const term = subjectOf(filter);
    if (term.op !== "name" && term.op !== "path") progress.work += COMPUTED_WORK;
    return yield* bindTest(filter, term, scope, negated);
  }
  if (filter.op === "compare") {
    progress.work += COMPUTED_WORK;
    return bindPair(negated ? NEGATED[filter.how] : filter.how, filter, scope);
  }
  if (filter.op === "constant") return filter.value === !negated ? TRUE : FALSE;
  if (filter.op === "not") return yield* bind(filter.filter, scope, !negated, progress, depth + 1);
  if ((filter.op !== "and" && filter.op !== "or") || !Array.isArray(filter.filters)) throw malformed();
  const children: Predicate[] = [];
  for (const child of filter.filters) {
    const bound = yield* bind(child, scope, negated, progress, depth + 1);
    children.push(bound);
    progress.work += "values" in bound ? bound.values.length : 1;
    if (progress.work < STEP_ITEMS) continue;
    progress.work = 0;
    yield;
  }
  const joined = (filter.op === "and") !== negated ? allOf(children) : anyOf(children);
  return leavesFirst(yield* foldRanges(yield* foldLists(joined)));
}

/** About how much a condition holds, apart from the conditions within it. */
function bytesOf(filter: Filter): number {
  const of = (item: unknown): number =>
    item instanceof LiteralRun
      ? RUN_ITEMS * LITERAL_BYTES
      : LITERAL_BYTES + ((isSqlLiteral(item) ? item.text : (item as string | Uint8Array | null))?.length ?? 0);
  if (filter.op === "in") return filter.values.reduce((sum: number, item) => sum + of(item), LITERAL_BYTES);
  return of("value" in filter ? filter.value : "pattern" in filter ? filter.pattern : null);
}

function malformed(): PaimonScanError {
  return new PaimonScanError("INVALID_FILTER", "A filter must be SQL text, or be built with col, and, or and not.");
}

/** Leaves are cheap, and a row that they rule out cannot fail a computation, whether or not it is skipped unread. */
function leavesFirst(predicate: Predicate): Predicate {
  if (!("children" in predicate) || !hasResidual(predicate)) return predicate;
  const { op, children } = predicate;
  return { op, children: [...children.filter((child) => !hasResidual(child)), ...children.filter(hasResidual)] };
}

function subjectOf({ column }: ColumnFilter): Term {
  if (typeof column === "string") return { op: "path", text: column };
  if (typeof column !== "object" || column === null) throw malformed();
  return column;
}

/** The field on which tests of the value are first made. */
function standIn(subject: Expression): Field {
  if (subject.op === "column") return subject.field;
  return { id: COMPUTED_ID, name: describeExpression(subject).slice(0, 200), type: subject.type };
}

function* bindTest(filter: ColumnFilter, term: Term, scope: Scope, negated: boolean): Steps<Predicate> {
  const { zone, newPathId } = scope.names;
  if (filter.op === "isNull") return nullTest(bindValue(term, scope), negated, scope);
  if (filter.op === "like") return bindLike(filter, term, scope, negated);
  if (filter.op !== "in") {
    if (!Object.hasOwn(NEGATED, filter.op)) throw malformed();
    return compareWith(negated ? NEGATED[filter.op] : filter.op, bindValue(term, scope), filter.value, term, scope);
  }
  if (!Array.isArray(filter.values)) throw new PaimonScanError("INVALID_FILTER", "The values of IN must be an array.");
  const value = bindValue(term, scope);
  const subject = asTime(value, value.type.kind === "string" ? timeAmong(filter.values) : null, term, scope);
  if (subject.type.kind === "null") return FALSE;
  if (isVariant(subject.type)) return yield* bindVariantList(filter.values, subject, term, scope, negated);
  try {
    return lowered(subject, yield* bindList(filter.values, standIn(subject), zone, negated), newPathId);
  } catch (error) {
    throw placed(error, term, scope);
  }
}

export function nullTest(value: Expression, negated: boolean, scope: Scope): Predicate {
  const subject = isVariant(value.type) ? variantNullness(value, scope) : value;
  return lowered(subject, { op: negated ? "isNotNull" : "isNull", field: standIn(subject) }, scope.names.newPathId);
}

function onVariant(variant: Expression, test: VariantTest, negated: boolean, term: Term, scope: Scope): Predicate {
  const verdict = variantTest(variant, test, term, scope);
  return lowered(verdict, { op: "eq", field: standIn(verdict), value: !negated }, scope.names.newPathId);
}

function* bindVariantList(
  items: readonly ListItem[],
  variant: Expression,
  term: Term,
  scope: Scope,
  negated: boolean,
): Steps<Predicate> {
  if (items.length === 0) return negated ? TRUE : FALSE;
  const literals: StoredLiteral[] = [];
  let hasNull = false;
  yield* forEachLiteral(items, (literal) => {
    if (literal === null) hasNull = true;
    else literals.push(storedLiteral(literal, variant));
    if (literals.length <= LIMITS.variantListValues) return;
    const problem = `An IN list on a VARIANT may have ${LIMITS.variantListValues} values.`;
    throw new PaimonScanError(
      "LIMIT_EXCEEDED",
      `${problem} For more, cast it: try_cast(${describeExpression(variant)} AS BIGINT).`,
    );
  });
  return negated && hasNull ? FALSE : onVariant(variant, { op: "in", literals }, negated, term, scope);
}

/** A TIMESTAMP at the head of a list, or failing that a DATE. */
function timeAmong(items: readonly ListItem[]): ListItem {
  const head = items.slice(0, RUN_ITEMS).filter(isSqlLiteral);
  return head.find(({ type }) => type === "timestamp") ?? head.find(({ type }) => type === "date") ?? null;
}

/** Text that is compared with a DATE or a TIMESTAMP is read as one. */
function asTime(subject: Expression, literal: ListItem, term: Term, scope: Scope): Expression {
  if (subject.type.kind !== "string" || !isSqlLiteral(literal)) return subject;
  const type = literal.type === "date" ? DATE : literal.type === "timestamp" ? timestampType(true) : undefined;
  return type ? cast(subject, type, "implied", term, scope) : subject;
}

/** Compares a value with a literal, which takes the value's type. */
export function compareWith(
  op: ComparisonOp,
  value: Expression,
  literal: Literal | SqlLiteral,
  term: Term,
  scope: Scope,
): Predicate {
  if (literal === null || value.type.kind === "null") return FALSE;
  if (isVariant(value.type)) {
    const literals = [storedLiteral(literal, value)];
    return onVariant(value, { op: op === "eq" || op === "ne" ? "in" : op, literals }, op === "ne", term, scope);
  }
  const isNumeral = isSqlLiteral(literal) && literal.type === "number";
  const subject = isNumeral ? spelledNumber(value) : asTime(value, literal, term, scope);
  const { zone, newPathId } = scope.names;
  const field = standIn(subject);
  try {
    return lowered(subject, comparisonAt(op, placeLiteral(literal, field, zone), field), newPathId);
  } catch (error) {
    throw placed(error, term, scope);
  }
}

/** Says where a literal was refused. */
function placed(error: unknown, term: Term, { clause }: Scope): unknown {
  const position = positionOf(term);
  if (!hasCode(error, "INVALID_FILTER") || position === undefined) return error;
  return clauseError(clause, `Invalid ${clause} at position ${position}: ${(error as Error).message}`);
}

function bindPair(op: ComparisonOp, filter: Filter & { op: "compare" }, scope: Scope): Predicate {
  const [left, right] = [bindValue(filter.left, scope), bindOther(filter.right, scope)];
  // No exact number can stand for NaN.
  const hasNaN = [left, right].some((one) => one.op === "constant" && Number.isNaN(one.value));
  if ((left.op !== "constant" && right.op !== "constant") || (hasNaN && !(isFloat(left.type) && isFloat(right.type)))) {
    const order = call("compare", [left, right], filter, scope);
    return lowered(order, { op, field: standIn(order), value: 0 }, scope.names.newPathId);
  }
  const [how, subject, other] = right.op === "constant" ? [op, left, right] : [mirrored(op), right, left];
  // An instant meets a date or a timestamp of no zone as the clocks show it.
  const isShown = other.type.kind === "timestamp" && isDateOrTimestamp(subject.type) && !isZoned(subject.type);
  const value = isShown
    ? cast(other, { ...other.type, zoned: false } as Expression["type"], "implied", filter, scope)
    : other;
  return compareWith(how, subject, literalOf((value.op === "constant" ? value : other) as Constant), filter, scope);
}

/** An unknown name on the right is most often text without its quotes. */
function bindOther(term: Term, scope: Scope): Expression {
  try {
    return bindValue(term, scope);
  } catch (error) {
    if (term.op !== "name" || !hasCode(error, "UNKNOWN_COLUMN")) throw error;
    const { message } = error as Error;
    throw clauseError(
      scope.clause,
      message.includes("single quotes") ? message : `${message} Text goes in single quotes.`,
    );
  }
}

function* bindList(literals: readonly ListItem[], field: Field, zone: string, negated: boolean): Steps<Predicate> {
  if (negated && literals.length === 0) return TRUE;
  const values: Scalar[] = [];
  let hasNull = false;
  // Comparisons ignore it anyway, and pruning would strip and sort the list again in one piece.
  const isPadded = mayLosePadding(field.type);
  const add = (literal: Literal | SqlLiteral): void => {
    const value = keyScalar(literal, field, zone);
    if (value === null) hasNull = true;
    else if (value !== undefined) values.push(isPadded ? unpadded(value as Uint8Array) : value);
  };
  yield* forEachLiteral(literals, add);
  return negated && hasNull ? FALSE : membership(yield* distinctInSteps(values), field, negated);
}

function* forEachLiteral(items: readonly ListItem[], visit: (literal: Literal | SqlLiteral) => void): Steps<void> {
  const runs: LiteralRun[] = [];
  yield* forEachInSteps(items, (item) => (item instanceof LiteralRun ? runs.push(item) : visit(item)));
  for (const run of runs) {
    yield;
    run.read().forEach(visit);
  }
}

/** `values` are distinct and ascending. */
function membership(values: Scalar[], field: Field, negated: boolean): Predicate {
  if (values.length === 0) return negated ? { op: "isNotNull", field } : FALSE;
  if (values.length === 1) return { op: negated ? "ne" : "eq", field, value: values[0] };
  return { op: negated ? "notIn" : "in", field, values };
}

function bindLike(filter: Filter & { op: "like" }, term: Term, scope: Scope, negated: boolean): Predicate {
  const value = bindValue(term, scope);
  const written = patternOf(filter.pattern, scope);
  if (written === null || value.type.kind === "null") return FALSE;
  const notText = (cause: string): PaimonScanError =>
    refusal(term, scope, `LIKE needs text, but ${describeField(standIn(value))} ${cause}`);
  if (marksOf(value.type).uuid) throw notText("holds UUIDs as bytes. Compare it with =, IN or BETWEEN");
  const isBytes = value.type.kind === "binary" && !filter.ignoresCase;
  if (value.type.kind !== "string" && !isBytes && !isVariant(value.type))
    throw notText(`has type ${typeName(value.type)}`);
  const escaped = filter.escape === undefined ? written : withBackslashEscapes(written, filter.escape);
  const pattern = filter.ignoresCase ? escaped.toLowerCase() : escaped;
  if (isVariant(value.type))
    return onVariant(value, { op: filter.ignoresCase ? "ilike" : "like", pattern }, negated, term, scope);
  const subject = filter.ignoresCase ? call("lower", [value], term, scope) : value;
  const field = standIn(subject);
  const { isLiteral, prefix } = new LikePattern(pattern);
  const isEquality = isLiteral && !mayLosePadding(field.type);
  const test: Predicate = isEquality
    ? membership([prefix], field, negated)
    : { op: negated ? "notLike" : "like", field, pattern };
  return lowered(subject, test, scope.names.newPathId);
}

function patternOf(pattern: string | null | Term, scope: Scope): string | null {
  if (pattern === null || typeof pattern === "string") return pattern;
  if (typeof pattern !== "object" || !("op" in pattern))
    throw new PaimonScanError("INVALID_FILTER", "The pattern of LIKE must be a string.");
  const value = bindOther(pattern, scope);
  const text = value.op === "constant" && value.value === null ? null : constantText(value);
  if (text !== undefined) return text;
  throw refusal(
    pattern,
    scope,
    "LIKE needs a pattern that is constant text. Use contains(), startswith() or endswith()",
  );
}

function withBackslashEscapes(pattern: string, escapeCharacter: string): string {
  let result = "";
  for (let i = 0; i < pattern.length; i++) {
    if (pattern[i] === escapeCharacter && i + 1 < pattern.length) result += escapeLike(pattern[++i]);
    else result += pattern[i] === "\\" ? "\\\\" : pattern[i];
  }
  return result;
}

/** Gathers each column's equalities under an OR into one IN, and its inequalities under an AND into one NOT IN. */
function* foldLists(predicate: Predicate): Steps<Predicate> {
  if (predicate.op !== "and" && predicate.op !== "or") return predicate;
  const negated = predicate.op === "and";
  const foldable = negated ? ["ne", "notIn"] : ["eq", "in"];
  const lists = new Map<Field, Scalar[]>();
  const children = yield* filterInSteps(predicate.children, (child) => {
    if (!foldable.includes(child.op) || !("value" in child || "values" in child)) return true;
    const values = lists.get(child.field) ?? [];
    for (const value of "value" in child ? [child.value] : child.values) values.push(value);
    lists.set(child.field, values);
    return false;
  });
  if (lists.size === 0) return predicate;
  const folded: Predicate[] = [];
  for (const [field, values] of lists) folded.push(membership(yield* distinctInSteps(values), field, negated));
  return negated ? allOf([...children, ...folded]) : anyOf([...folded, ...children]);
}

import { hasCode, type PaimonScanError } from "@paimon-scan/base/errors";
import { suggestNames } from "@paimon-scan/base/near-names";
import { keepsValues } from "../cast/type-change.ts";
import { commonType, decimalFor } from "../expression/common-type.ts";
import { describeExpression } from "../expression/describe.ts";
import { constantValue } from "../expression/evaluate.ts";
import { type Application, FUNCTIONS, findSignature } from "../expression/functions.ts";
import {
  BIGINT,
  BOOLEAN,
  constantText,
  DATE,
  type Definition,
  INT,
  isDateOrTimestamp,
  isNumber,
  isZoned,
  Refusal,
  timestampType,
} from "../expression/signature.ts";
import { type CastMode, type Expression, inputsOf, type Predicate } from "../predicate/predicate.ts";
import {
  type DataType,
  ELEMENT,
  type Field,
  holdsType,
  isNested,
  isVariant,
  type TypeOfKind,
  type VariantStep,
} from "../types/data-type.ts";
import { onlyAlong, typeAt } from "../types/field-path.ts";
import { isInteger } from "../types/integer-range.ts";
import type { Scalar } from "../types/scalar.ts";
import { timeZone } from "../types/time-zone.ts";
import { bareTypeName, typeName } from "../types/type-name.ts";
import { castVariant, VARIANT_FUNCTIONS, variantCall, variantPart, variantStep } from "./bind-variant.ts";
import { parsePath } from "./parse.ts";
import { USE_SQL } from "./parse-term.ts";
import { deeper, findNamed, placeOf, refusal, type Scope, unknownName } from "./scope.ts";
import { adviceFor, expanded, mainName, SHORTHAND_NAMES } from "./shorthands.ts";
import { isFilter, partsOf, type Term, type TermOf } from "./syntax.ts";
import { clauseError } from "./tokens.ts";
import { type Constant, spelledNumber, typedLiteral } from "./typed-literal.ts";

export const AGGREGATES: readonly string[] = ["count", "sum", "min", "max", "avg"];
const OF_THE_PRESENT = ["current_date", "current_timestamp"];
/** Functions that only other forms, or a catalog's rules, stand for. */
const UNWRITTEN = [
  "compare",
  "member",
  "checked",
  "add_interval",
  "exact_second",
  "trim_start",
  "trim_end",
  "translate",
];
const COMPARE_ARGUMENTS = /^(greatest|least|array_contains|map_contains_key)$/;
const TAKE_ONLY_NUMBERS = /^([-+*/%]|div|negative|abs|floor|ceil|round)$/;

export function columnOf(field: Field): Expression {
  return { op: "column", field, type: field.type };
}

export function constant(value: Scalar | null, type: DataType): Constant {
  return { op: "constant", value, type };
}

/** Ties a term to columns and gives it a type. What names no column is computed here. */
export function bindValue(term: Term, scope: Scope): Expression {
  const value = scope.intercept?.(term, scope) ?? bindTerm(term, scope);
  if (value.op === "constant" && value.value instanceof Uint8Array) scope.names.countBytes(value.value.length);
  return value;
}

function bindTerm(term: Term, outer: Scope): Expression {
  if (term.op === "name") return bindName(term, outer);
  if (term.op === "path") return bindPath(term.text, outer);
  if (term.op === "literal") {
    const typed = typedLiteral(term.value, outer.names.zone);
    if (typed) return typed;
    throw refusal(term, outer, "this value is malformed, or too large for its type");
  }
  const scope = deeper(outer);
  if (term.op === "member" || term.op === "index") return bindAccess(term, scope);
  scope.names.countTerms(term.op === "call" || term.op === "case" ? Math.max(1, partsOf(term).length / 2) : 1);
  if (isFilter(term)) {
    const conditions = [false, true].map((negated) => scope.condition(term, scope, negated));
    return choice(
      conditions,
      [true, false, null].map((value) => constant(value, BOOLEAN)),
      BOOLEAN,
    );
  }
  switch (term.op) {
    case "interval":
      throw refusal(
        term,
        scope,
        "an INTERVAL is added to a date or a timestamp, or taken from one: x - INTERVAL 7 DAYS",
      );
    case "cast":
      return cast(bindValue(term.of, scope), term.type, term.mode, term, scope);
    case "case": {
      const conditions = term.conditions.map((condition) => scope.condition(condition, scope, false));
      const { args, type } = inOneType([...term.results, term.otherwise], "CASE", term, scope);
      return choice(conditions, args, type);
    }
    case "call":
      return bindCall(term, scope);
    default:
      throw clauseError(scope.clause, "A filter must be SQL text, or be built with col, and, or and not.");
  }
}

function bindName(term: TermOf<"name">, scope: Scope): Expression {
  const { name, isDoubleQuoted } = term;
  const { columns } = scope.names;
  const field = findNamed(name, columns, isDoubleQuoted);
  if (field) return scope.names.seen(field);
  if (!isDoubleQuoted && OF_THE_PRESENT.includes(name.toLowerCase())) return present(name.toLowerCase(), term, scope);
  const what = `Unknown column ${JSON.stringify(name)} ${placeOf(term, scope)}`;
  throw unknownName(what, name, columns, isDoubleQuoted ? " Text goes in single quotes." : "");
}

/** A column whose own name has a dot wins over a path. */
function bindPath(text: string, scope: Scope): Expression {
  const { columns } = scope.names;
  const field = findNamed(text, columns);
  if (field) return scope.names.seen(field);
  const path = parsePath(text);
  const root = path && findNamed(path.column, columns);
  if (root && (!path.casts || holdsType(root.type, isVariant))) return bindValue(path.term, scope);
  const name = JSON.stringify(text);
  const what = scope.clause === "columns" ? `There is no column ${name}` : `Unknown column ${name} in the filter`;
  throw unknownName(what, text, columns, text.includes("(") ? " Computed values go in select." : "");
}

/** The members at the start of a path are read as a field of their own, with only the leaves that the rest needs. */
function bindAccess(term: TermOf<"member" | "index">, scope: Scope): Expression {
  const steps = [term];
  let { of } = term;
  for (; (of.op === "member" || of.op === "index") && !scope.intercept?.(of, scope); of = of.of) steps.unshift(of);
  let base = bindStart(of, steps[0], scope);
  let { type } = base;
  const ids: number[] = [];
  const inVariant: VariantStep[] = [];
  const keys = steps.flatMap((step) => {
    const key = step.op === "index" ? bindValue(step.index, scope) : undefined;
    if (isVariant(type)) {
      inVariant.push(step.op === "member" ? step.name : variantStep(key as Expression, step, scope));
      return [];
    }
    const name = step.op === "member" ? step.name : constantText(key);
    const member = type.kind === "struct" && name !== undefined ? memberOf(type, name, step, scope) : undefined;
    const inner =
      member?.type ?? (type.kind === "map" ? type.value : type.kind === "list" && key ? type.element : undefined);
    if (!inner) {
      const advice = type.kind === "list" ? ": take one element first, as in [0]" : "";
      throw refusal(step, scope, `a value of type ${bareTypeName(type)} has no such part${advice}`);
    }
    type = inner;
    ids.push(member?.id ?? ELEMENT);
    return member ? constant(member.id, INT) : (key ?? bindValue({ op: "literal", value: name as string }, scope));
  });
  let taken = 0;
  if (base.op === "column" && scope.names.columns.get(base.field.name) === base.field) {
    taken = ids.includes(ELEMENT) ? ids.indexOf(ELEMENT) : ids.length;
    const path = { root: base.field, ids: ids.slice(0, taken) };
    if (ids.some((id) => id !== ELEMENT)) {
      base = columnOf(scope.names.fieldAt(path, onlyAlong(typeAt(path) as DataType, ids.slice(taken))));
    }
  }
  for (let i = taken; i < ids.length; i++)
    base = call(ids[i] === ELEMENT ? "get" : "member", [base, keys[i]], steps[i], scope);
  return variantPart(base, inVariant, scope);
}

/** A query's `o.country` is pasted with the name of its table. */
function bindStart(start: Term, step: TermOf<"member" | "index">, scope: Scope): Expression {
  try {
    return bindValue(start, scope);
  } catch (error) {
    const isQualifier = start.op === "name" && step.op === "member" && findNamed(step.name, scope.names.columns);
    if (!isQualifier || !hasCode(error, "UNKNOWN_COLUMN")) throw error;
    const what = `Unknown column ${JSON.stringify(start.name)} ${placeOf(start, scope)}`;
    throw unknownName(what, start.name, new Map(), ` Write ${step.name} without a table's name.`);
  }
}

function memberOf(type: TypeOfKind<"struct">, name: string, term: Term, scope: Scope): Field {
  const members = new Map(type.fields.map((field) => [field.name, field]));
  const member = findNamed(name, members);
  if (member) return member;
  throw unknownName(`Unknown member ${JSON.stringify(name)} ${placeOf(term, scope)}`, name, members);
}

function bindCall(written: TermOf<"call">, scope: Scope): Expression {
  if (AGGREGATES.includes(mainName(written.name))) {
    const advice =
      scope.clause === "filter" ? `To filter groups, ${USE_SQL}` : "It belongs in select or orderBy, outside any other";
    throw refusal(written, scope, `${written.name}() is an aggregate. ${advice}`);
  }
  if (written.isDistinct) throw refusal(written, scope, "only count() takes DISTINCT");
  if (UNWRITTEN.includes(written.name)) throw unknownFunction(written.name, written, scope);
  const term = expanded(written);
  if (typeof term === "string") throw refusal(written, scope, term);
  if (term.op !== "call") return bindValue(term, scope);
  const { name } = term;
  if (OF_THE_PRESENT.includes(name) && term.args.length === 0) return present(name, term, scope);
  if (name === "coalesce" && term.args.length > 0) {
    const { args, type } = inOneType(term.args, written.name, term, scope);
    return args.length === 1 ? args[0] : folded({ op: "coalesce", args, type });
  }
  if (VARIANT_FUNCTIONS.has(name))
    return variantCall(
      term,
      term.args.map((arg) => bindValue(arg, scope)),
      scope,
    );
  if (!FUNCTIONS.has(name)) throw unknownFunction(name, written, scope);
  const moved = name === "+" || name === "-" ? bindInterval(term, scope) : undefined;
  if (moved) return moved;
  const args = term.args.map((arg) => bindValue(arg, scope));
  if (COMPARE_ARGUMENTS.test(name) && args.some(holdsExactNumbers))
    return call(name, args.map(spelledNumber), written, scope);
  return (
    timeCall(name, args, written, scope) ??
    call(name, TAKE_ONLY_NUMBERS.test(name) ? asNumbers(args, term, scope) : args, written, scope)
  );
}

/** Text would be rounded if it were cast to such a type. */
function holdsExactNumbers({ type }: Expression): boolean {
  const held = type.kind === "list" ? type.element : type.kind === "map" ? type.key : type;
  return isInteger(held) || held.kind === "decimal";
}

/** The calls that are another one for some types of argument. */
function timeCall(name: string, args: Expression[], term: Term, scope: Scope): Expression | undefined {
  if (args.length === 0) return undefined;
  const [first, second] = name === "+" && isInteger(args[0].type) ? args.toReversed() : args;
  if ((name === "+" || name === "-") && first.type.kind === "date" && isInteger(spelledNumber(second).type)) {
    return call(name === "+" ? "date_add" : "date_sub", [first, second], term, scope);
  }
  // A pattern says nothing about what is a time already.
  const isTime = isDateOrTimestamp(first.type);
  if (isTime && (name === "to_date" || name === "to_timestamp")) {
    return cast(first, name === "to_date" ? DATE : timestampType(true), "implied", term, scope);
  }
  if (name === "unix_timestamp" && second) {
    return call(name, [isTime ? first : call("to_timestamp", args, term, scope)], term, scope);
  }
  const hasFraction = name === "timestamp_seconds" && !second && isNumber(first.type) && !isInteger(first.type);
  return hasFraction ? cast(first, timestampType(true), "strict", term, scope) : undefined;
}

/** Beside a decimal, only an integer that is written as such counts for no more digits than it has. */
function asNumbers(given: Expression[], term: TermOf<"call">, scope: Scope): Expression[] {
  const args = given.map(spelledNumber);
  const decimal = term.name === "round" ? undefined : args.find(({ type }) => type.kind === "decimal");
  return args.map((arg, i) => {
    if (decimal && arg.type.kind === "null") return constant(null, { ...decimal.type, nullable: true });
    if (!decimal || arg.op !== "constant" || !isInteger(arg.type) || term.args[i].op === "literal") return arg;
    return cast(arg, decimalFor(arg.type), "implied", term, scope);
  });
}

function unknownFunction(name: string, term: TermOf<"call">, scope: Scope): PaimonScanError {
  const all = [
    ...FUNCTIONS.keys(),
    ...VARIANT_FUNCTIONS.keys(),
    ...SHORTHAND_NAMES,
    ...AGGREGATES,
    ...OF_THE_PRESENT,
    "coalesce",
  ];
  const known = all.filter((one) => /^\w/.test(one) && !UNWRITTEN.includes(one));
  const help = known.includes(name)
    ? ` with ${term.args.length} arguments.`
    : `.${adviceFor(name) ?? suggestNames(name, known)}`;
  return refusal(term, scope, `there is no function ${name}()${help} For DuckDB's functions, ${USE_SQL}`);
}

function bindInterval(term: TermOf<"call">, scope: Scope): Expression | undefined {
  const [value, interval] = term.name === "+" && term.args[0].op === "interval" ? term.args.toReversed() : term.args;
  if (interval.op !== "interval") return undefined;
  const sign = term.name === "+" ? 1 : -1;
  const amounts = [constant(sign * interval.months + 0, INT), constant(sign * interval.days + 0, INT)];
  if (interval.nanos !== undefined) amounts.push(constant(BigInt(sign) * interval.nanos, BIGINT));
  const time = bindValue(value, scope);
  if (!/^(date|timestamp|string|null)$/.test(time.type.kind)) return bindValue(interval, scope);
  return call("add_interval", [time, ...amounts], term, scope);
}

function present(name: string, term: Term, scope: Scope): Expression {
  const now = constant(BigInt(scope.names.now) * 1000n, timestampType(true));
  return name === "current_date" ? cast(now, DATE, "implied", term, scope) : now;
}

/** Calls one of the functions on bound arguments. `term` is what an error points to. */
export function call(name: string, given: readonly Expression[], term: Term, scope: Scope): Expression {
  const written = term.op === "call" ? term.name : name;
  const definition = FUNCTIONS.get(name) as Definition;
  const { zone } = scope.names;
  try {
    const signature = definition.resolve(given, timeZone(zone));
    if (!signature) throw new Refusal(mismatch(written, definition.takes, given));
    const args = given.map((arg, i) => cast(arg, signature.params[i], "implied", term, scope));
    return folded(inZone({ op: "call", name, args, type: signature.type }, zone));
  } catch (error) {
    throw error instanceof Refusal ? refusal(term, scope, error.message) : error;
  }
}

function mismatch(name: string, takes: string, args: readonly Expression[]): string {
  const types = args.map(({ type }) => bareTypeName(type));
  const variant = args.find(({ type }) => isVariant(type));
  if (variant) return `${describeExpression(variant)} is a VARIANT. Cast it first, with ::string, ::bigint or the like`;
  if (name === "compare")
    return `${args.map((arg, i) => `${describeExpression(arg)} is ${types[i]}`).join(", but ")}. CAST one of them`;
  const areTimes = name === "-" && args.every(({ type }) => isDateOrTimestamp(type));
  const advice = areTimes ? ". Use datediff() or unix_timestamp()" : types.includes("STRING") ? ". Use CAST" : "";
  return `${/^\w/.test(name) ? `${name}()` : name} takes ${takes}, not ${types.join(" and ") || "nothing"}${advice}`;
}

export function cast(value: Expression, type: DataType, mode: CastMode, term: Term, scope: Scope): Expression {
  if (hasValuesOf(value.type, type)) return mode === "implied" ? value : retyped(value, type);
  if (value.op === "constant" && value.value === null) return constant(null, { ...type, nullable: true });
  if (isVariant(value.type) && !isNested(type) && mode !== "paimon")
    return castVariant(value, type, mode === "try", scope);
  const expression = inZone({ op: "cast", mode, args: [value], type }, scope.names.zone);
  if (findSignature(expression)) return folded(expression);
  const [from, to] = [value.type, type].map((one) => bareTypeName(one));
  throw refusal(term, scope, `${from} cannot be cast to ${to}`);
}

/** A function need not know a text's length or padding to read it. */
function hasValuesOf(from: DataType, to: DataType): boolean {
  return keepsValues(from, to) || (from.kind === "string" && to.kind === "string");
}

/** The same values under a wider type's name. */
function retyped(value: Expression, type: DataType): Expression {
  return bareTypeName(value.type) === typeName(type) ? value : folded({ op: "coalesce", args: [value], type });
}

function inZone(expression: Application, zone: string): Application {
  const usesZone = zone !== "UTC" && [expression, ...expression.args].some(({ type }) => isZoned(type));
  return usesZone ? { ...expression, zone } : expression;
}

function inOneType(
  terms: readonly Term[],
  name: string,
  term: Term,
  scope: Scope,
): { args: Expression[]; type: DataType } {
  const bound = terms.map((one) => bindValue(one, scope));
  const given = bound.some(({ type }) => isNumber(type)) ? bound.map(spelledNumber) : bound;
  const type = commonType(given);
  if (!type) throw refusal(term, scope, mismatch(name, "values of like types", given));
  return { args: given.map((arg) => cast(arg, type, "implied", term, scope)), type };
}

function choice(conditions: Predicate[], args: Expression[], type: DataType): Expression {
  return folded({ op: "case", conditions, args, type });
}

/** One that fails is left to fail in the rows that reach it, of which there may be none. */
function folded(expression: Expression): Expression {
  if (isNested(expression.type) || inputsOf(expression).length > 0) return expression;
  try {
    return constant(constantValue(expression), expression.type);
  } catch (error) {
    if (hasCode(error, "EVALUATION_FAILED")) return expression;
    throw error;
  }
}

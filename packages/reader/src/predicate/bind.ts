import { PaimonScanError } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { suggestNames } from "@paimon-scan/base/near-names";
import { filterInSteps, forEachInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import { type Field, marksOf, mayLosePadding } from "../types/data-type.ts";
import { distinctInSteps, type Scalar } from "../types/scalar.ts";
import { typeName } from "../types/type-name.ts";
import { type ColumnFilter, type Filter, type ListItem, type Literal, LiteralRun, type SqlLiteral } from "./filter.ts";
import { LikePattern } from "./like.ts";
import { keyScalar, type Place, placeLiteral } from "./literal.ts";
import { ABOVE, ACCEPTED_ORDERS, BELOW } from "./meaning.ts";
import { unpadded } from "./padding.ts";
import { allOf, anyOf, type ComparisonOp, FALSE, type Predicate, TRUE } from "./predicate.ts";

const NEGATED: Record<ComparisonOp, ComparisonOp> = { eq: "ne", ne: "eq", lt: "ge", le: "gt", gt: "le", ge: "lt" };

interface Binding {
  fields: ReadonlyMap<string, Field>;
  /** The conditions and values that have been bound since the last step. */
  work: number;
}

/** Ties a filter to fields, converts its literals and pushes NOT into the leaves. */
export function bindInSteps(filter: Filter, fields: readonly Field[]): Steps<Predicate> {
  return bind(filter, { fields: new Map(fields.map((field) => [field.name, field])), work: 0 }, false, 0);
}

/** Passes the rows for which the filter is TRUE or, if `negated`, FALSE. */
function* bind(filter: Filter, binding: Binding, negated: boolean, depth: number): Steps<Predicate> {
  checkLimit("filterDepth", depth, "The nesting of the filter");
  if (typeof filter !== "object" || filter === null) throw malformed();
  if ("column" in filter) {
    const field = findField(filter, binding.fields);
    if (filter.op === "isNull") return { op: negated ? "isNotNull" : "isNull", field };
    if (field.type.kind === "null") return FALSE;
    return filter.op === "in" ? yield* bindList(filter.values, field, negated) : bindTest(filter, field, negated);
  }
  if (filter.op === "constant") return filter.value === !negated ? TRUE : FALSE;
  if (filter.op === "not") return yield* bind(filter.filter, binding, !negated, depth + 1);
  if ((filter.op !== "and" && filter.op !== "or") || !Array.isArray(filter.filters)) throw malformed();
  const children: Predicate[] = [];
  for (const child of filter.filters) {
    const bound = yield* bind(child, binding, negated, depth + 1);
    children.push(bound);
    binding.work += "values" in bound ? bound.values.length : 1;
    if (binding.work < STEP_ITEMS) continue;
    binding.work = 0;
    yield;
  }
  return yield* foldLists((filter.op === "and") !== negated ? allOf(children) : anyOf(children));
}

function malformed(): PaimonScanError {
  return new PaimonScanError("INVALID_FILTER", "A filter must be SQL text, or be built with col, and, or and not.");
}

function findField({ column, position }: ColumnFilter, fields: ReadonlyMap<string, Field>): Field {
  if (typeof column !== "string") throw malformed();
  const field = fields.get(column);
  if (field) return field;
  const place = position === undefined ? "in the filter" : `at position ${position} of the filter`;
  const message = `Unknown column ${JSON.stringify(column)} ${place}.${suggestNames(column, fields.keys())}`;
  throw new PaimonScanError("UNKNOWN_COLUMN", message);
}

function bindTest(filter: Exclude<ColumnFilter, { op: "in" | "isNull" }>, field: Field, negated: boolean): Predicate {
  if (filter.op === "like") return filter.pattern === null ? FALSE : bindLike(filter.pattern, field, negated);
  if (!Object.hasOwn(NEGATED, filter.op)) throw malformed();
  if (filter.value === null) return FALSE;
  return bindComparison(negated ? NEGATED[filter.op] : filter.op, placeLiteral(filter.value, field), field);
}

function bindComparison(op: ComparisonOp, { floor, exact }: Place, field: Field): Predicate {
  if (exact && floor !== undefined) return { op, field, value: floor };
  // No value equals the literal: those up to its floor are below it, and the rest above.
  const takesBelow = (ACCEPTED_ORDERS[op] & BELOW) !== 0;
  const takesAbove = (ACCEPTED_ORDERS[op] & ABOVE) !== 0;
  if (floor === undefined || takesBelow === takesAbove) return takesAbove ? { op: "isNotNull", field } : FALSE;
  return { op: takesBelow ? "le" : "gt", field, value: floor };
}

function* bindList(literals: readonly ListItem[], field: Field, negated: boolean): Steps<Predicate> {
  if (!Array.isArray(literals)) throw new PaimonScanError("INVALID_FILTER", "The values of IN must be an array.");
  if (negated && literals.length === 0) return TRUE;
  const values: Scalar[] = [];
  let hasNull = false;
  // Comparisons ignore it anyway, and pruning would strip and sort the list again in one piece.
  const isPadded = mayLosePadding(field.type);
  const add = (literal: Literal | SqlLiteral): void => {
    const value = keyScalar(literal, field);
    if (value === null) hasNull = true;
    else if (value !== undefined) values.push(isPadded ? unpadded(value as Uint8Array) : value);
  };
  const runs: LiteralRun[] = [];
  yield* forEachInSteps(literals, (item) => (item instanceof LiteralRun ? runs.push(item) : add(item)));
  for (const run of runs) {
    yield;
    run.read().forEach(add);
  }
  return negated && hasNull ? FALSE : membership(yield* distinctInSteps(values), field, negated);
}

/** `values` are distinct and ascending. */
function membership(values: Scalar[], field: Field, negated: boolean): Predicate {
  if (values.length === 0) return negated ? { op: "isNotNull", field } : FALSE;
  if (values.length === 1) return { op: negated ? "ne" : "eq", field, value: values[0] };
  return { op: negated ? "notIn" : "in", field, values };
}

function bindLike(pattern: string, field: Field, negated: boolean): Predicate {
  if (typeof pattern !== "string") throw new PaimonScanError("INVALID_FILTER", "The pattern of LIKE must be a string.");
  const notText = (cause: string): PaimonScanError =>
    new PaimonScanError("INVALID_FILTER", `LIKE needs text, but column ${JSON.stringify(field.name)} ${cause}.`);
  if (marksOf(field.type).uuid) throw notText("holds UUIDs as bytes. Compare it with =, IN or BETWEEN");
  if (field.type.kind !== "string" && field.type.kind !== "binary") throw notText(`has type ${typeName(field.type)}`);
  const { isLiteral, prefix } = new LikePattern(pattern);
  if (isLiteral && !mayLosePadding(field.type)) return membership([prefix], field, negated);
  return { op: negated ? "notLike" : "like", field, pattern };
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

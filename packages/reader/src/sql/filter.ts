import { escapeLike } from "../predicate/like.ts";
import type { Literal } from "../predicate/literal.ts";
import type { ComparisonOp } from "../predicate/predicate.ts";
import { type Filter, junction, literal, negation, type Term } from "./syntax.ts";

export type { Filter, Literal };

export interface ColumnRef {
  eq(value: Literal): Filter;
  ne(value: Literal): Filter;
  lt(value: Literal): Filter;
  le(value: Literal): Filter;
  gt(value: Literal): Filter;
  ge(value: Literal): Filter;
  /** Both ends are included. */
  between(low: Literal, high: Literal): Filter;
  in(values: readonly Literal[]): Filter;
  isNull(): Filter;
  isNotNull(): Filter;
  /** `%` matches any text, `_` one character, and a backslash makes the next character literal. */
  like(pattern: string): Filter;
  /** As `like`, in any case. */
  ilike(pattern: string): Filter;
  startsWith(prefix: string): Filter;
  endsWith(suffix: string): Filter;
  contains(text: string): Filter;
  /** A member of a row, the value of a map's key, or the element of an array at an index from 0. */
  at(key: Literal): ColumnRef;
}

/** Starts a condition on a column or a path: `col("total").gt(100)`. Neither names nor values need quoting. */
export function col(column: string): ColumnRef {
  return referenceTo(column);
}

function referenceTo(column: string | Term): ColumnRef {
  const comparison =
    (op: ComparisonOp) =>
    (value: Literal): Filter => ({ op, column, value });
  const like = (pattern: string): Filter => ({ op: "like", column, pattern });
  const of: Term = typeof column === "string" ? { op: "path", text: column } : column;
  return {
    eq: comparison("eq"),
    ne: comparison("ne"),
    lt: comparison("lt"),
    le: comparison("le"),
    gt: comparison("gt"),
    ge: comparison("ge"),
    between: (low, high) => and(comparison("ge")(low), comparison("le")(high)),
    in: (values) => ({ op: "in", column, values }),
    isNull: () => ({ op: "isNull", column }),
    isNotNull: () => not({ op: "isNull", column }),
    like,
    ilike: (pattern) => ({ op: "like", column, pattern, ignoresCase: true }),
    startsWith: (prefix) => like(`${escapeLike(prefix)}%`),
    endsWith: (suffix) => like(`%${escapeLike(suffix)}`),
    contains: (text) => like(`%${escapeLike(text)}%`),
    at: (key) => referenceTo({ op: "index", of, index: literal(key) }),
  };
}

/** True if all the filters are; so with none, true. Text is SQL, and `undefined` is passed over. */
export function and(...filters: (Filter | string | undefined)[]): Filter {
  return junction("and", filters.filter((filter) => filter !== undefined).map(filterOf));
}

/** True if any of the filters is; so with none, false. Text is SQL, and `undefined` is passed over. */
export function or(...filters: (Filter | string | undefined)[]): Filter {
  return junction("or", filters.filter((filter) => filter !== undefined).map(filterOf));
}

export function not(filter: Filter | string): Filter {
  return negation(filterOf(filter));
}

function filterOf(filter: Filter | string): Filter {
  return typeof filter === "string" ? { op: "sql", text: filter } : filter;
}

import { escapeLike } from "./like.ts";
import type { ComparisonOp } from "./predicate.ts";

/** A value to compare with. Text stands for any type, so `"12.30"` is an exact decimal and `"2024-01-02"` a date. */
export type Literal = string | number | bigint | boolean | Date | Uint8Array | null;

/** A literal as SQL spells it, kept as text until its column's type is known. */
export interface SqlLiteral {
  type: "number" | "date" | "time" | "timestamp";
  text: string;
}

/** A part of a long list, as SQL text that is known to be sound. Its literals are read when the filter is bound. */
export class LiteralRun {
  constructor(readonly read: () => (Literal | SqlLiteral)[]) {}
}

export type ListItem = Literal | SqlLiteral | LiteralRun;

export type ColumnFilter = {
  column: string;
  /** Where the column's name starts in SQL text, from 1. */
  position?: number;
} & (
  | { op: ComparisonOp; value: Literal | SqlLiteral }
  | { op: "in"; values: readonly ListItem[] }
  | { op: "isNull" }
  | { op: "like"; pattern: string | null }
);

/**
 * A condition on rows, as plain data that names its columns. It has SQL's three-valued logic.
 * Outside this library, make one with `col`, `and`, `or` and `not`: its properties may change.
 */
export type Filter =
  | ColumnFilter
  | { op: "and" | "or"; filters: readonly Filter[] }
  | { op: "not"; filter: Filter }
  | { op: "constant"; value: boolean | null };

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
  startsWith(prefix: string): Filter;
  endsWith(suffix: string): Filter;
  contains(text: string): Filter;
}

/** Starts a condition on a column: `col("total").gt(100)`. Neither names nor values need quoting. */
export function col(column: string): ColumnRef {
  const comparison =
    (op: ComparisonOp) =>
    (value: Literal): Filter => ({ op, column, value });
  const like = (pattern: string): Filter => ({ op: "like", column, pattern });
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
    startsWith: (prefix) => like(`${escapeLike(prefix)}%`),
    endsWith: (suffix) => like(`%${escapeLike(suffix)}`),
    contains: (text) => like(`%${escapeLike(text)}%`),
  };
}

/** True if all the filters are; so with none, true. */
export function and(...filters: Filter[]): Filter {
  return junction("and", filters);
}

/** True if any of the filters is; so with none, false. */
export function or(...filters: Filter[]): Filter {
  return junction("or", filters);
}

export function not(filter: Filter): Filter {
  return { op: "not", filter };
}

/** Flat, so that a filter built up in a loop does not grow deep. */
function junction(op: "and" | "or", parts: readonly Filter[]): Filter {
  return { op, filters: parts.flatMap((part) => (part?.op === op ? part.filters : [part])) };
}

// SQL and built filters as plain data that names its columns, before it is bound to a schema.
import type { Literal, SqlLiteral } from "../predicate/literal.ts";
import type { ComparisonOp } from "../predicate/predicate.ts";
import type { DataType } from "../types/data-type.ts";

/** A part of a long list, as SQL text that is known to be sound. Its literals are read when the filter is bound. */
export class LiteralRun {
  constructor(readonly read: () => (Literal | SqlLiteral)[]) {}
}

export type ListItem = Literal | SqlLiteral | LiteralRun;

interface Placed {
  /** Where it starts in SQL text, from 1. */
  position?: number | undefined;
}

/** A test of one value against literals. */
export type ColumnFilter = Placed & {
  /** Text is a column's own name, or failing that a path. */
  column: string | Term;
} & (
    | { op: ComparisonOp; value: Literal | SqlLiteral }
    | { op: "in"; values: readonly ListItem[] }
    | { op: "isNull" }
    /** A term must be a constant. */
    | { op: "like"; pattern: string | null | Term; escape?: string | undefined; ignoresCase?: boolean | undefined }
  );

/**
 * A condition on rows, as plain data that names its columns. It has SQL's three-valued logic.
 * Outside this library, make one with `col`, `and`, `or` and `not`: its properties may change.
 */
export type Filter =
  | ColumnFilter
  | (Placed & { op: "compare"; how: ComparisonOp; left: Term; right: Term })
  | { op: "and" | "or"; filters: readonly Filter[] }
  | { op: "not"; filter: Filter }
  | { op: "constant"; value: boolean | null }
  /** A built filter's text, which is parsed once its parameters are known. */
  | { op: "sql"; text: string };

export interface Interval {
  months: number;
  days: number;
  /** Present if a unit below a day was named. */
  nanos: bigint | undefined;
}

export type Term =
  | Filter
  | (Placed &
      (
        | { op: "name"; name: string; isDoubleQuoted?: boolean | undefined }
        /** As the text of a `ColumnFilter`. */
        | { op: "path"; text: string }
        | { op: "member"; of: Term; name: string }
        | { op: "index"; of: Term; index: Term }
        | { op: "literal"; value: Literal | SqlLiteral }
        | ({ op: "interval" } & Interval)
        /** Operators are named by their symbols, and functions in lower case. `count(*)` has no argument. */
        | { op: "call"; name: string; args: Term[]; isDistinct?: boolean | undefined }
        | { op: "cast"; of: Term; type: DataType; mode: "strict" | "try" | "implied" }
        | { op: "case"; conditions: Filter[]; results: Term[]; otherwise: Term }
      ));

export type TermOf<Op extends Term["op"]> = Term & { op: Op };

export interface SelectItem {
  /** Absent for `*`. */
  term: Term | undefined;
  name: string;
}

export interface SelectList {
  items: SelectItem[];
  isDistinct: boolean;
}

export interface OrderItem {
  term: Term;
  /** As it was written, without its direction. */
  text: string;
  descending: boolean;
  nullsFirst: boolean;
}

const MIRRORED: Record<ComparisonOp, ComparisonOp> = { eq: "eq", ne: "ne", lt: "gt", le: "ge", gt: "lt", ge: "le" };

export function mirrored(op: ComparisonOp): ComparisonOp {
  return MIRRORED[op];
}

export function isFilter(term: Term): term is Filter {
  return "column" in term || ["compare", "and", "or", "not", "constant", "sql"].includes(term.op);
}

export function positionOf(term: Term): number | undefined {
  return "position" in term ? term.position : undefined;
}

/** Flat, so that a filter built up in a loop does not grow deep. */
export function junction(op: "and" | "or", parts: readonly Filter[]): Filter {
  return { op, filters: parts.flatMap((part) => (part?.op === op ? part.filters : [part])) };
}

export function negation(filter: Filter): Filter {
  return { op: "not", filter };
}

export function literal(value: Literal | SqlLiteral): Term {
  return { op: "literal", value };
}

export function comparison(how: ComparisonOp, left: Term, right: Term): Filter {
  if (right.op === "literal") return { op: how, column: left, value: right.value };
  if (left.op === "literal") return { op: MIRRORED[how], column: right, value: left.value };
  return { op: "compare", how, left, right, position: positionOf(left) };
}

/** `<=>`, which is never unknown. */
export function sameAs(left: Term, right: Term): Filter {
  const areNull = [left, right].map((column): Filter => ({ op: "isNull", column }));
  const areEqual = junction("and", [comparison("eq", left, right), ...areNull.map(negation)]);
  return junction("or", [areEqual, junction("and", areNull)]);
}

/** A value where a condition is wanted must be a boolean. */
export function asFilter(term: Term): Filter {
  return isFilter(term) ? term : { op: "eq", column: term, value: true };
}

/** The terms directly within a term. */
export function partsOf(term: Term): readonly Term[] {
  if ("column" in term) return typeof term.column === "string" ? [] : [term.column];
  if (term.op === "case") return [...term.conditions, ...term.results, term.otherwise];
  if (term.op === "compare") return [term.left, term.right];
  if (term.op === "index") return [term.of, term.index];
  if ("of" in term) return [term.of];
  return "filters" in term ? term.filters : "args" in term ? term.args : term.op === "not" ? [term.filter] : [];
}

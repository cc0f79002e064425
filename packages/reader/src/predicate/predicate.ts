import type { Field } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";

/**
 * A filter bound to fields, as plain data. A row passes only if the filter is TRUE; as NOT has been pushed into the
 * leaves, UNKNOWN and FALSE need not be told apart. Literals have their field's type, and a null passes only `isNull`.
 */
export type Predicate = { op: "true" } | { op: "false" } | Junction | Leaf;

export interface Junction {
  op: "and" | "or";
  children: Predicate[];
}

export type ComparisonOp = "eq" | "ne" | "lt" | "le" | "gt" | "ge";

export type Leaf = { field: Field } & (
  | { op: ComparisonOp; value: Scalar }
  /** `values` are distinct and ascending. */
  | { op: "in" | "notIn"; values: Scalar[] }
  | { op: "isNull" | "isNotNull" }
  /** `%` matches any text, `_` one character, and a backslash makes the next character literal. */
  | { op: "like" | "notLike"; pattern: string }
);

export const TRUE: Predicate = { op: "true" };
export const FALSE: Predicate = { op: "false" };

/** What is known about one column over some rows. Whatever is absent is unknown; bounds need not be real values. */
export interface ColumnStats {
  rowCount: number;
  nullCount?: number | undefined;
  min?: Scalar | undefined;
  max?: Scalar | undefined;
}

export function isLeaf(predicate: Predicate): predicate is Leaf {
  return "field" in predicate;
}

export function allOf(children: readonly Predicate[]): Predicate {
  return junction("and", children, TRUE, FALSE);
}

export function anyOf(children: readonly Predicate[]): Predicate {
  return junction("or", children, FALSE, TRUE);
}

/** `values` are distinct and ascending. */
export function oneOf(field: Field, values: Scalar[]): Predicate {
  if (values.length > 1) return { op: "in", field, values };
  return values.length === 1 ? { op: "eq", field, value: values[0] } : FALSE;
}

function junction(op: Junction["op"], parts: readonly Predicate[], neutral: Predicate, decisive: Predicate): Predicate {
  if (parts.some((part) => part.op === decisive.op)) return decisive;
  const children = parts.flatMap((part) => (part.op === op ? part.children : part.op === neutral.op ? [] : [part]));
  return children.length > 1 ? { op, children } : (children[0] ?? neutral);
}

export function conjunctsOf(predicate: Predicate): Predicate[] {
  if (predicate.op === "true") return [];
  return predicate.op === "and" ? predicate.children : [predicate];
}

/** Replaces each leaf and simplifies. Replacing a leaf by TRUE can only add rows, so it is always sound for pruning. */
export function mapLeaves(predicate: Predicate, replace: (leaf: Leaf) => Predicate): Predicate {
  if (isLeaf(predicate)) return replace(predicate);
  if (predicate.op === "true" || predicate.op === "false") return predicate;
  const children = predicate.children.map((child) => mapLeaves(child, replace));
  return predicate.op === "and" ? allOf(children) : anyOf(children);
}

/** The fields that the predicate names, each once. */
export function fieldsOf(predicate: Predicate): Field[] {
  const fields = new Map<number, Field>();
  mapLeaves(predicate, (leaf) => {
    fields.set(leaf.field.id, leaf.field);
    return leaf;
  });
  return [...fields.values()];
}

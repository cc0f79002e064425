import { type DataType, distinctFields, type Extraction, type Field } from "../types/data-type.ts";
import { rootOf } from "../types/field-path.ts";
import type { Scalar } from "../types/scalar.ts";

/**
 * A filter bound to fields, as plain data. A row passes only if the filter is TRUE; as NOT has been pushed into the
 * leaves, UNKNOWN and FALSE need not be told apart. Literals have their field's type, and a null passes only `isNull`.
 */
export type Predicate = { op: "true" } | { op: "false" } | Junction | Leaf | Residual;

export interface Junction {
  op: "and" | "or";
  children: Predicate[];
}

export type ComparisonOp = "eq" | "ne" | "lt" | "le" | "gt" | "ge";

export type Leaf = { field: Field } & (
  | { op: ComparisonOp; value: Scalar }
  /** `values` are distinct and ascending. */
  | { op: "in" | "notIn"; values: Scalar[] }
  | ({ op: "within" } & Ranges)
  | { op: "isNull" | "isNotNull" }
  /** `%` matches any text, `_` one character, and a backslash makes the next character literal. */
  | { op: "like" | "notLike"; pattern: string }
);

/** A value is in the set if it `startsInside` and an even number of the ascending `edges` are not above it, or neither. */
export interface Ranges {
  edges: Scalar[];
  startsInside: boolean;
}

/** A test of a computed value. It is only evaluated, and only on the rows that the leaves beside it leave open. */
export interface Residual {
  op: "residual";
  subject: Expression;
  /** Its field stands for the subject. */
  test: Leaf;
  /** What holds in every row that passes: of some element of a list or a map, or of a part of a variant. It only prunes. */
  implies?: Leaf | undefined;
}

/** "try" gives null in place of an error, "implied" is a cast that nobody wrote, and "paimon" is Java Paimon's. */
export type CastMode = "strict" | "try" | "implied" | "paimon";

/** A value of each row, as plain data. `zone` is present where an instant meets a calendar or a clock. */
export type Expression = { type: DataType } & (
  | { op: "column"; field: Field }
  | { op: "constant"; value: Scalar | null }
  /** The arguments have the types that the function takes. */
  | { op: "call"; name: string; args: Expression[]; zone?: string | undefined }
  | { op: "cast"; mode: CastMode; args: Expression[]; zone?: string | undefined }
  /** The argument at the first condition that passes, or else the last. Each is computed only where it is wanted. */
  | { op: "case"; conditions: Predicate[]; args: Expression[] }
  | { op: "coalesce"; args: Expression[] }
  /** Of its one argument, a variant that is no column. */
  | { op: "extract"; extraction: Extraction; args: Expression[] }
  /** Its one argument, which a catalog's row filter or mask computes from values that no error may show. */
  | { op: "rule"; args: Expression[] }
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
export function mapLeaves(
  predicate: Predicate,
  replace: (leaf: Leaf) => Predicate,
  replaceResidual: (residual: Residual) => Predicate = (residual) => residual,
): Predicate {
  if (isLeaf(predicate)) return replace(predicate);
  if (predicate.op === "residual") return replaceResidual(predicate);
  if (predicate.op === "true" || predicate.op === "false") return predicate;
  const children = predicate.children.map((child) => mapLeaves(child, replace, replaceResidual));
  return predicate.op === "and" ? allOf(children) : anyOf(children);
}

export function hasResidual(predicate: Predicate): boolean {
  return predicate.op === "residual" || ("children" in predicate && predicate.children.some(hasResidual));
}

/** What a file's statistics and indexes are asked. It passes at least the same rows. */
export function forPruning(predicate: Predicate): Predicate {
  return hasResidual(predicate)
    ? mapLeaves(
        predicate,
        (leaf) => leaf,
        ({ implies }) => implies ?? TRUE,
      )
    : predicate;
}

export function literalsOf(leaf: Leaf): Scalar[] {
  return "values" in leaf ? leaf.values : "edges" in leaf ? leaf.edges : "value" in leaf ? [leaf.value] : [];
}

/** Every mention of a column or a path. */
export function mentionsIn(...parts: readonly (Predicate | Expression)[]): Field[] {
  const fields: Field[] = [];
  const visit = (part: Predicate | Expression): void => {
    if ("field" in part) fields.push(part.field);
    else if ("children" in part) part.children.forEach(visit);
    else if ("subject" in part) visit(part.subject);
    if ("conditions" in part) part.conditions.forEach(visit);
    if ("args" in part) part.args.forEach(visit);
  };
  parts.forEach(visit);
  return fields;
}

/** The columns and paths whose values these take, each once. */
export function inputsOf(...parts: readonly (Predicate | Expression)[]): Field[] {
  const fields = new Map<number, Field>();
  for (const field of mentionsIn(...parts)) fields.set(field.id, field);
  return [...fields.values()];
}

/** The top-level columns that the predicate names, each once. */
export function fieldsOf(predicate: Predicate): Field[] {
  return distinctFields(inputsOf(predicate).map(rootOf));
}

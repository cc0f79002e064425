// What a query makes of its rows, as plain data.
import type { Steps } from "@paimon-scan/base/steps";
import type { Batch, Column } from "../column/column.ts";
import type { Expression, Predicate } from "../predicate/predicate.ts";
import { type DataType, distinctFields, type Field, isFloat, isNested } from "../types/data-type.ts";
import { isInteger } from "../types/integer-range.ts";
import { columnsByField, evaluate } from "./evaluate.ts";
import { BIGINT, DOUBLE, decimalType, MAX_PRECISION } from "./signature.ts";

export interface Output {
  name: string;
  expression: Expression;
}

export interface SortKey {
  expression: Expression;
  descending: boolean;
  nullsFirst: boolean;
}

export interface Aggregate {
  /** "distinct" counts the distinct values. */
  kind: "count" | "distinct" | "sum" | "avg" | "min" | "max";
  /** Absent for a count of rows. */
  argument: Expression | undefined;
  type: DataType;
}

/** Its rows have the keys and then the aggregates, as fields whose IDs are their positions. */
export interface Grouping {
  keys: Expression[];
  aggregates: Aggregate[];
}

/** An answer that takes all the rows into account. With a grouping, the rest and the outputs are on the groups. */
export interface Answer {
  grouping: Grouping | undefined;
  /** Which groups to keep. */
  having: Predicate;
  order: SortKey[];
  limit?: number | undefined;
  /** Gives the rows `SCORE`, which the order and the outputs name, and leaves out those that have none. */
  search?: Search | undefined;
}

/** In the order of their numbers in an index file and in the kernel. */
export const METRICS = ["l2", "inner_product", "cosine"] as const;
export type Metric = (typeof METRICS)[number];

/** Its ID is below that of any path. */
export const SCORE: Field = { id: -(2 ** 31), name: "_SCORE", type: { ...DOUBLE, nullable: false } };

export interface Search {
  /** A list of floats or doubles. */
  subject: Expression;
  /** In the type of its elements. */
  vector: Float32Array | Float64Array;
  metric: Metric;
  approximate: { probes: number | undefined } | undefined;
}

/** Spark's types. Undefined if the aggregate does not take the argument. */
export function aggregateType(kind: Aggregate["kind"], argument: DataType | undefined): DataType | undefined {
  if (!argument || kind === "count" || kind === "distinct") return { ...BIGINT, nullable: false };
  if (kind === "min" || kind === "max") return { ...argument, nullable: true };
  if (isInteger(argument)) return kind === "sum" ? BIGINT : DOUBLE;
  if (argument.kind !== "decimal") return isFloat(argument) ? DOUBLE : undefined;
  const [digits, places] = kind === "sum" ? [10, 0] : [4, 4];
  return decimalType(
    Math.min(MAX_PRECISION, argument.precision + digits),
    Math.min(MAX_PRECISION, argument.scale + places),
  );
}

/** The columns whose statistics may spare an answer some reading. */
export function summarizedColumns({ grouping, order, search }: Answer): Field[] {
  if (search) return [];
  const values = grouping?.aggregates.map(({ argument }) => argument) ?? order.map(({ expression }) => expression);
  return distinctFields(
    values.flatMap((value) => (value?.op === "column" && !isNested(value.type) ? value.field : [])),
  );
}

export function groupFields({ keys, aggregates }: Grouping): Field[] {
  return [...keys, ...aggregates].map(({ type }, id) => ({ id, name: "", type }));
}

export function outputFields(outputs: readonly Output[]): Field[] {
  return outputs.map(({ name, expression }, id) => ({ id, name, type: expression.type }));
}

/** The values of expressions for a batch that has `fields`. */
export function* evaluateAll(
  expressions: readonly { expression: Expression }[],
  fields: readonly Field[],
  { rowCount, columns }: Batch,
): Steps<Batch> {
  const columnOf = columnsByField(fields, columns);
  const computed: Column[] = [];
  for (const { expression } of expressions) computed.push(yield* evaluate(expression, columnOf, rowCount));
  return { rowCount, columns: computed };
}

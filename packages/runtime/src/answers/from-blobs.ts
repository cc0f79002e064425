// What a sort computes from blobs is computed as the rows are read, so that no ranked row keeps a blob for it.
import { isDeepStrictEqual } from "node:util";
import { type Answer, SCORE } from "@paimon-scan/reader/expression/answer";
import { type Expression, inputsOf } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import { distinctFields, type Field, holdsType, isBlob } from "@paimon-scan/reader/types/data-type";

/** A column of ranked rows that no file has. */
interface ComputedField extends Field {
  expression: Expression;
  inputs: Field[];
}

export function isComputed(field: Field): field is ComputedField {
  return "expression" in field;
}

export function expressionOf(field: Field): Expression {
  return isComputed(field) ? field.expression : { op: "column", type: field.type, field };
}

/** What must be read to make these columns. */
export function inputsOfFields(fields: readonly Field[]): Field[] {
  return distinctFields(fields.flatMap((field) => (isComputed(field) ? field.inputs : field)));
}

/** The same query, with a computed column for each output or sort key that is made from blobs. */
export function withComputedFields(query: Query, answer: Answer): Query & { answer: Answer } {
  const computed: ComputedField[] = [];
  // Only the query's columns tell which blobs stay descriptors.
  const columnsOf = (parts: readonly { expression: Expression }[]): Field[] =>
    inputsOf(...parts.map(({ expression }) => expression)).map(
      (field) => query.columns.find(({ id }) => id === field.id) ?? field,
    );
  const replaced = <T extends { expression: Expression }>(part: T): T => {
    const { expression } = part;
    const { type } = expression;
    const inputs = columnsOf([part]);
    if (expression.op === "column" || !inputs.some((input) => holdsType(input.type, isBlob))) return part;
    const known = computed.find((field) => isDeepStrictEqual(field.expression, expression));
    const field = known ?? { id: SCORE.id + 1 + computed.length, name: "", type, expression, inputs };
    if (!known) computed.push(field);
    // A bare column would be taken for one that files can be pruned by.
    return { ...part, expression: { op: "coalesce", type, args: [{ op: "column", type, field }] } };
  };
  if (answer.grouping || answer.search) return { ...query, answer };
  const [outputs, order] = [(query.outputs ?? []).map(replaced), answer.order.map(replaced)];
  if (computed.length === 0) return { ...query, answer };
  return { ...query, columns: columnsOf([...outputs, ...order]), outputs, answer: { ...answer, order } };
}

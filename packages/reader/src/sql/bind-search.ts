// Binds a search for the nearest vectors, as the first rows in the order of a score.
import { type Answer, type Output, SCORE, type Search, type SortKey } from "../expression/answer.ts";
import { TRUE } from "../predicate/predicate.ts";
import { type Field, isNested } from "../types/data-type.ts";
import { ROW_ID } from "../types/system-fields.ts";
import { bareTypeName } from "../types/type-name.ts";
import { scopeOf } from "./bind-filter.ts";
import { bindValue, columnOf } from "./bind-value.ts";
import type { Names } from "./scope.ts";
import { clauseError } from "./tokens.ts";

export interface SearchSyntax extends Pick<Search, "metric" | "approximate"> {
  column: string;
  vector: Float64Array;
}

/** Adds the score to the outputs. Rows that tie are put in the order of `primaryKey`, or else of their row IDs. */
export function bindSearch(
  syntax: SearchSyntax,
  outputs: readonly Output[],
  names: Names,
  primaryKey: readonly Field[],
): { outputs: Output[]; answer: Answer } {
  if (outputs.some(({ name }) => name === SCORE.name)) {
    throw clauseError("columns", `A search adds ${SCORE.name}, and the table has its own. Choose the other columns.`);
  }
  const unique = primaryKey.length > 0 ? primaryKey : [...names.columns.values()].filter(({ id }) => id === ROW_ID.id);
  const order: SortKey[] = [
    { expression: columnOf(SCORE), descending: true, nullsFirst: false },
    ...unique
      .filter(({ type }) => !isNested(type))
      .map((field) => ({ expression: names.seen(field), descending: false, nullsFirst: true })),
  ];
  return {
    outputs: [...outputs, { name: SCORE.name, expression: columnOf(SCORE) }],
    answer: { grouping: undefined, having: TRUE, order, search: searchOf(syntax, names) },
  };
}

function searchOf({ column, vector: given, metric, approximate }: SearchSyntax, names: Names): Search {
  const subject = bindValue({ op: "path", text: column }, scopeOf(names, "columns"));
  const { type } = subject;
  const what = `The column ${JSON.stringify(column)} is ${bareTypeName(type)}`;
  if (type.kind !== "list" || (type.element.kind !== "float32" && type.element.kind !== "float64")) {
    throw clauseError("columns", `${what}. A search needs a VECTOR or an ARRAY of FLOAT or DOUBLE.`);
  }
  if (type.dimension !== undefined && type.dimension !== given.length) {
    const lengths = `holds vectors of ${type.dimension} numbers, but the vector has ${given.length}`;
    throw clauseError("columns", `The column ${JSON.stringify(column)} ${lengths}.`);
  }
  const vector = type.element.kind === "float32" ? new Float32Array(given) : given;
  const beyond = vector.findIndex((value) => !Number.isFinite(value));
  if (beyond >= 0) throw clauseError("columns", `${what}, and the vector's ${given[beyond]} does not fit a FLOAT.`);
  return { subject, vector, metric, approximate };
}

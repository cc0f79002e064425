// Predicates hold expressions, and CASE holds predicates, so the two are evaluated together.
import type { Pause } from "@paimon-scan/base/abort";
import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import { atOnce, type Steps, withPauses } from "@paimon-scan/base/steps";
import { castColumn, withinParent } from "../cast/cast-column.ts";
import { isValid } from "../column/bitmap.ts";
import type { Column, DictionaryColumn, StructColumn } from "../column/column.ts";
import { concatColumns } from "../column/concat.ts";
import { decodeDictionary, take } from "../column/take.ts";
import { constantColumn, valueAt } from "../column/values.ts";
import { type Expression, inputsOf, isLeaf, type Predicate, type Residual } from "../predicate/predicate.ts";
import { allRows, testRows } from "../predicate/test-rows.ts";
import type { Field, TypeOfKind } from "../types/data-type.ts";
import { isFloat } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";
import { describeExpression } from "./describe.ts";
import { extract } from "./extract.ts";
import { applyTo, takesConstantsOnce } from "./functions.ts";
import { withOneZero } from "./operands.ts";

export type ColumnOf = (field: Field) => Column | DictionaryColumn;

const NO_ROWS = new Int32Array(0);
/** A function gets through so many rows in about a millisecond. */
const BLOCK_ROWS = 4096;

/** Finds a field among these columns, or a path within its root. */
export function columnsByField<C extends Column | DictionaryColumn>(
  fields: readonly Field[],
  columns: readonly C[],
): (field: Field) => C | Column {
  const byId = new Map<number, C | Column>(fields.map(({ id }, i) => [id, columns[i]]));
  return ({ id, path, type: wanted }) => {
    if (path && !byId.has(id)) {
      let { type } = fields.find((field) => field.id === path.root.id) as Field;
      let column = byId.get(path.root.id) as Column;
      // A file gives an extraction as a member of its variant. After a merge there is only the whole.
      for (const step of path.extraction ? [...path.ids, id] : path.ids) {
        const { fields: members } = type as TypeOfKind<"struct">;
        const at = members.findIndex((member) => member.id === step);
        if (at < 0 && path.extraction)
          [type, column] = [wanted, atOnce(extract(column as StructColumn, path.extraction, wanted))];
        else [type, column] = [members[at].type, withinParent((column as StructColumn).children[at], column)];
      }
      byId.set(id, castColumn(column, type, wanted));
    }
    return byId.get(id) as C | Column;
  };
}

/** The ascending positions of the rows that pass, in an array that the caller owns. */
export function* passingRows(predicate: Predicate, columnOf: ColumnOf, rowCount: number): Steps<Int32Array> {
  const kept = yield* narrow(predicate, columnOf, allRows(rowCount));
  return kept.length === rowCount || kept.length === 0 ? kept.slice() : kept;
}

export async function selectRows(
  predicate: Predicate,
  columnOf: ColumnOf,
  rowCount: number,
  pause?: Pause,
): Promise<Int32Array> {
  return withPauses(passingRows(predicate, columnOf, rowCount), pause);
}

/** The expression's value in every row. It may share memory with the columns. */
export function* evaluate(expression: Expression, columnOf: ColumnOf, rowCount: number): Steps<Column> {
  if (expression.op === "column") return decodeDictionary(columnOf(expression.field));
  const rows = allRows(rowCount);
  const parts: Column[] = [];
  for (let start = 0; start === 0 || start < rowCount; start += BLOCK_ROWS) {
    if (start > 0) yield;
    parts.push(yield* compute(expression, columnOf, rows.subarray(start, start + BLOCK_ROWS)));
  }
  return concatColumns(parts);
}

/** The value of an expression of a flat type that names no column. */
export function constantValue(expression: Expression): Scalar | null {
  const column = atOnce(evaluate(expression, columnsByField([], []), 1));
  return valueAt(column, expression.type, 0) as Scalar | null;
}

/** Whether a row with these values passes. Undefined if one is not known, or on a failure, which is a read's to report. */
export function passes(residual: Residual, known: (field: Field) => Scalar | null | undefined): boolean | undefined {
  if (inputsOf(residual).some((field) => known(field) === undefined)) return undefined;
  try {
    const columnOf: ColumnOf = (field) => constantColumn(field.type, known(field) ?? null, 1);
    return atOnce(narrow(residual, columnOf, allRows(1))).length > 0;
  } catch (error) {
    if (hasCode(error, "EVALUATION_FAILED")) return undefined;
    throw error;
  }
}

/** Those of `rows` that pass; `rows` itself is left as it is. */
function* narrow(predicate: Predicate, columnOf: ColumnOf, rows: Int32Array): Steps<Int32Array> {
  if (rows.length === 0 || predicate.op === "true") return rows;
  if (predicate.op === "false") return NO_ROWS;
  if (isLeaf(predicate)) return yield* testRows(predicate, columnOf(predicate.field), rows);
  if (predicate.op === "residual") return yield* narrowByResidual(predicate, columnOf, rows);
  let open = rows;
  for (const child of predicate.children) {
    if (open.length === 0) break;
    yield;
    const passing = yield* narrow(child, columnOf, open);
    open = predicate.op === "and" ? passing : without(open, passing);
  }
  return predicate.op === "and" ? open : without(rows, open);
}

function* narrowByResidual({ subject, test }: Residual, columnOf: ColumnOf, rows: Int32Array): Steps<Int32Array> {
  const kept = new Int32Array(rows.length);
  let count = 0;
  for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
    if (start > 0) yield;
    const block = rows.subarray(start, start + BLOCK_ROWS);
    const column = yield* compute(subject, columnOf, block);
    const passing = yield* testRows(test, isFloat(subject.type) ? withOneZero(column) : column, allRows(block.length));
    for (let i = 0; i < passing.length; i++) kept[count++] = block[passing[i]];
  }
  return kept.slice(0, count);
}

function without(rows: Int32Array, subset: Int32Array): Int32Array {
  if (subset.length === 0) return rows;
  const rest = new Int32Array(rows.length - subset.length);
  for (let i = 0, skipped = 0; i - skipped < rest.length; i++) {
    if (skipped < subset.length && rows[i] === subset[skipped]) skipped++;
    else rest[i - skipped] = rows[i];
  }
  return rest;
}

/** A value for each of the ascending `rows`. */
function* compute(expression: Expression, columnOf: ColumnOf, rows: Int32Array): Steps<Column> {
  switch (expression.op) {
    case "column": {
      const column = columnOf(expression.field);
      if (column.layout !== "dictionary") return take(column, rows);
      return take(
        column.dictionary,
        rows.map((row) => column.codes[row]),
      );
    }
    case "constant":
      return constantColumn(expression.type, expression.value, rows.length);
    case "case":
    case "coalesce":
      return yield* choose(expression, columnOf, rows);
    case "extract": {
      const variants = yield* compute(expression.args[0], columnOf, rows);
      return yield* extract(variants as StructColumn, expression.extraction, expression.type);
    }
    case "rule":
      try {
        return yield* compute(expression.args[0], columnOf, rows);
      } catch (error) {
        if (!hasCode(error, "EVALUATION_FAILED")) throw error;
        const what = `${describeExpression(expression)}, of the catalog's row filter or column mask`;
        throw new PaimonScanError("EVALUATION_FAILED", `Cannot compute ${what}, for a value that is not shown.`);
      }
    default: {
      const columns: Column[] = [];
      const ofConstants = takesConstantsOnce(expression) ? rows.subarray(0, 1) : rows;
      for (const arg of expression.args)
        columns.push(yield* compute(arg, columnOf, arg.op === "constant" ? ofConstants : rows));
      return applyTo(expression, columns, rows.length);
    }
  }
}

/** Computes each argument for the rows that are still open, and puts the values back in order. */
function* choose(
  expression: Expression & { op: "case" | "coalesce" },
  columnOf: ColumnOf,
  rows: Int32Array,
): Steps<Column> {
  const parts: Column[] = [];
  const sources = new Int32Array(rows.length);
  let [open, computed] = [rows, 0];
  for (const [i, arg] of expression.args.entries()) {
    const isLast = i === expression.args.length - 1;
    const asked = expression.op === "case" && !isLast ? yield* narrow(expression.conditions[i], columnOf, open) : open;
    const part = yield* compute(arg, columnOf, asked);
    for (let at = 0, row = 0; at < asked.length; row++) if (rows[row] === asked[at]) sources[row] = computed + at++;
    parts.push(part);
    computed += asked.length;
    open = expression.op === "case" ? without(open, asked) : open.filter((_, at) => !isValid(part.validity, at));
    if (open.length === 0) break;
  }
  return take(concatColumns(parts), sources);
}

import { assert, PaimonScanError } from "@paimon-scan/base/errors";
import { isValid } from "../column/bitmap.ts";
import type { Column, ListColumn, StructColumn } from "../column/column.ts";
import { memoized } from "../predicate/meaning.ts";
import type { Expression } from "../predicate/predicate.ts";
import type { DataType } from "../types/data-type.ts";
import { timeZone } from "../types/time-zone.ts";
import { typeName } from "../types/type-name.ts";
import { CHECKED, castSignature } from "./casts.ts";
import { COLLECTION_FUNCTIONS } from "./collections.ts";
import { COMPARING_FUNCTIONS } from "./comparisons.ts";
import { describeExpression, describeOperand } from "./describe.ts";
import { NUMBER_FUNCTIONS } from "./numbers.ts";
import { ColumnWriter, operandReader } from "./operands.ts";
import { type Definition, type Operand, Refusal, type Signature } from "./signature.ts";
import { TEXT_FUNCTIONS } from "./texts.ts";
import { TIME_FUNCTIONS } from "./times.ts";

export const FUNCTIONS: ReadonlyMap<string, Definition> = new Map(
  [
    NUMBER_FUNCTIONS,
    TEXT_FUNCTIONS,
    TIME_FUNCTIONS,
    COMPARING_FUNCTIONS,
    COLLECTION_FUNCTIONS,
    { checked: CHECKED },
  ].flatMap(Object.entries),
);

export type Application = Expression & { op: "call" | "cast" };

const signatures = new WeakMap<Application, Signature>();

/** Undefined if the expression is not one that binding makes. */
export function findSignature(expression: Application): Signature | undefined {
  const zone = timeZone(expression.zone ?? "UTC");
  const { args, type } = expression;
  if (expression.op === "call") return FUNCTIONS.get(expression.name)?.resolve(args, zone);
  return args.length === 1
    ? (castOfItems(expression) ?? castSignature(args[0].type, type, expression.mode, zone))
    : undefined;
}

export function signatureOf(expression: Application): Signature {
  return memoized(signatures, expression, () => {
    const signature = findSignature(expression);
    assert(signature, "An expression was bound to arguments that its function does not take.");
    return signature;
  });
}

/** A list's elements or a map's keys take the type in which a value is looked for among them. */
function castOfItems(cast: Application & { op: "cast" }): Signature | undefined {
  const itemType = (type: DataType): DataType | undefined =>
    type.kind === "list" ? type.element : type.kind === "map" ? type.key : undefined;
  const [from, to] = [cast.args[0].type, cast.type];
  const [held, wanted] = [itemType(from), itemType(to)];
  if (!held || !wanted || from.kind !== to.kind || cast.mode !== "implied") return undefined;
  const ofItem: Application = { ...cast, type: wanted, args: [{ ...cast.args[0], type: held }] };
  if (!findSignature(ofItem)) return undefined;
  const onColumns = ([lists]: Column[]): Column => {
    const { child } = lists as ListColumn;
    if (from.kind === "list") return { ...(lists as ListColumn), child: applyTo(ofItem, [child]) };
    const [keys, values] = (child as StructColumn).children;
    return {
      ...(lists as ListColumn),
      child: { ...(child as StructColumn), children: [applyTo(ofItem, [keys]), values] },
    };
  };
  return { params: [from], type: to, onColumns };
}

/** Whether a constant argument needs only one row, however long it is and however many rows there are. */
export function takesConstantsOnce(expression: Application): boolean {
  return "apply" in signatureOf(expression);
}

/** The function's value for each row of its arguments' columns. */
export function applyTo(expression: Application, columns: Column[], length = columns[0].length): Column {
  const signature = signatureOf(expression);
  const values: (Operand | null)[] = [];
  try {
    if ("onColumns" in signature) return signature.onColumns(columns);
    const quick = columns[0].length === length ? signature.shortcut?.(columns) : undefined;
    if (quick) return quick;
    const { apply, takesNulls, failure = `the result does not fit ${typeName(expression.type)}` } = signature;
    const steps = columns.map((column) => +(column.length === length));
    const readers = expression.args.map((arg, i) => operandReader(columns[i], arg.type, arg.op === "constant"));
    const writer = new ColumnWriter(expression.type, length);
    for (let row = 0; row < length; row++) {
      let hasNull = false;
      for (let i = 0; i < readers.length; i++) {
        values[i] = isValid(columns[i].validity, row * steps[i]) ? readers[i](row) : null;
        hasNull ||= values[i] === null;
      }
      const value = hasNull && !takesNulls ? null : apply(...(values as never[]));
      if (value === undefined) throw new Refusal(failure);
      writer.add(value);
    }
    return writer.finish();
  } catch (error) {
    throw error instanceof Refusal ? evaluationFailure(expression, values, error.message) : error;
  }
}

function evaluationFailure(expression: Application, values: readonly (Operand | null)[], reason: string): Error {
  const varying = expression.args.flatMap(({ op, type }, i) =>
    op === "constant" || i >= values.length ? [] : describeOperand(values[i], type),
  );
  const where = varying.length === 0 ? "" : ` for ${varying.join(" and ")}`;
  return new PaimonScanError(
    "EVALUATION_FAILED",
    `Cannot compute ${describeExpression(expression)}${where}: ${reason}.`,
  );
}

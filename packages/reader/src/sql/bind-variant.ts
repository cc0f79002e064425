// Paths into variants, and casts and tests of what they lead to. On a column, each is a field that the file works out.
import { isDate, isUint8Array } from "node:util/types";
import { describeExpression } from "../expression/describe.ts";
import { BIGINT, BOOLEAN, constantText, DATE, STRING, strictCastType, timestampType } from "../expression/signature.ts";
import { COMPUTED_ID, isSqlLiteral, type Literal, placeLiteral, type SqlLiteral } from "../predicate/literal.ts";
import type { Expression } from "../predicate/predicate.ts";
import {
  type DataType,
  type Extraction,
  isFloat,
  isVariant,
  type StoredLiteral,
  type VariantStep,
  type VariantTest,
  variantType,
} from "../types/data-type.ts";
import { isInteger } from "../types/integer-range.ts";
import { bareTypeName } from "../types/type-name.ts";
import { parseTypeName } from "./parse.ts";
import { refusal, type Scope } from "./scope.ts";
import type { Term, TermOf } from "./syntax.ts";

const VARIANT = variantType(true);
const LITERAL_TYPES: Partial<Record<StoredLiteral["type"], DataType>> = {
  number: BIGINT,
  date: DATE,
  time: { kind: "time", precision: 6, unit: "us", nullable: true },
  timestamp: timestampType(true),
  instant: timestampType(true),
};
/** A wildcard or an unmatched quote is no step, or it would be taken for a name that no object has. */
const PATH_STEP =
  /\[(\d{1,15})\]|\['([^']*)'\]|\["([^"]*)"\]|\."([^"]*)"|\.`([^`]*)`|\.(?!["'`]|\*(?:[.[]|$))([^.[]+)/y;
const PATH_FORM = `a path is constant text, such as '$.a.b[0]' or '$["a b"]', with no wildcard`;

/** How many arguments each takes. */
export const VARIANT_FUNCTIONS: ReadonlyMap<string, readonly number[]> = new Map([
  ["variant_get", [2, 3]],
  ["try_variant_get", [2, 3]],
  ["is_variant_null", [1]],
  ["to_json", [1]],
]);

/** The steps that have led to a variant, if it is a part of another. */
function stepsTo(variant: Expression): VariantStep[] {
  if (variant.op === "extract") return variant.extraction.steps;
  return (variant.op === "column" && variant.field.path?.extraction?.steps) || [];
}

function extracted(variant: Expression, own: Extraction, type: DataType, { names }: Scope): Expression {
  const extraction = { ...own, steps: [...stepsTo(variant), ...own.steps] };
  if (variant.op !== "column") {
    return { op: "extract", extraction, args: variant.op === "extract" ? variant.args : [variant], type };
  }
  const { root, ids } = variant.field.path ?? { root: variant.field, ids: [] };
  const field = names.fieldAt({ root, ids, extraction }, type);
  return { op: "column", field, type: field.type };
}

export function variantPart(variant: Expression, steps: VariantStep[], scope: Scope): Expression {
  return steps.length === 0 ? variant : extracted(variant, { as: "variant", steps }, VARIANT, scope);
}

/** What is written in brackets. */
export function variantStep(key: Expression, term: Term, scope: Scope): VariantStep {
  const index = key.op === "constant" && isInteger(key.type) ? Number(key.value ?? -1) : -1;
  const step = constantText(key) ?? (index >= 0 && Number.isSafeInteger(index) ? index : undefined);
  if (step !== undefined) return step;
  throw refusal(term, scope, "a part of a VARIANT is named by constant text, or by a constant index from 0");
}

export function castVariant(variant: Expression, type: DataType, isTry: boolean, scope: Scope): Expression {
  const { zone } = scope.names;
  // Any value has a text.
  if (!isTry && type.kind !== "string") {
    const attempt = extracted(variant, { as: "strict", steps: [], zone }, strictCastType(type), scope);
    return { op: "call", name: "checked", args: [attempt], type };
  }
  const value = extracted(variant, { as: "try", steps: [], zone }, type, scope);
  // As a column it would have two zeros.
  return isFloat(type) ? { op: "coalesce", args: [value], type } : value;
}

/** TRUE for JSON's null, and null only where there is no value at all. */
export function variantNullness(variant: Expression, scope: Scope): Expression {
  return stepsTo(variant).length === 0 ? variant : extracted(variant, { as: "isNull", steps: [] }, BOOLEAN, scope);
}

export function variantCall(term: TermOf<"call">, args: readonly Expression[], scope: Scope): Expression {
  const { name } = term;
  const [variant, path, typeName] = args;
  const counts = VARIANT_FUNCTIONS.get(name) as readonly number[];
  if (!counts.includes(args.length)) {
    throw refusal(term, scope, `${name}() takes ${counts.join(" or ")} arguments, not ${args.length}`);
  }
  if (!isVariant(variant.type)) {
    throw refusal(term, scope, `${name}() takes a VARIANT, not ${bareTypeName(variant.type)}`);
  }
  if (name === "to_json") return extracted(variant, { as: "json", steps: [] }, STRING, scope);
  if (name === "is_variant_null") {
    const isNull = extracted(variant, { as: "isNull", steps: [] }, BOOLEAN, scope);
    return { op: "coalesce", args: [isNull, { op: "constant", value: false, type: BOOLEAN }], type: BOOLEAN };
  }
  const steps = parseVariantPath(constantText(path) ?? "");
  if (!steps) throw refusal(term.args[1], scope, PATH_FORM);
  const part = variantPart(variant, steps, scope);
  const written = typeName ? (constantText(typeName) ?? "") : "variant";
  if (/^\s*variant\s*$/i.test(written)) return part;
  const type = parseTypeName(written);
  if (type) return castVariant(part, type, name === "try_variant_get", scope);
  throw refusal(
    term.args[2],
    scope,
    "the type is constant text that names a scalar type, such as 'bigint', or 'variant'",
  );
}

function parseVariantPath(text: string): VariantStep[] | undefined {
  if (!text.startsWith("$")) return undefined;
  const steps: VariantStep[] = [];
  for (PATH_STEP.lastIndex = 1; PATH_STEP.lastIndex < text.length; ) {
    const [match, index, ...names] = PATH_STEP.exec(text) ?? [];
    if (!match) return undefined;
    steps.push(names.find((name) => name !== undefined) ?? Number(index));
  }
  return steps;
}

/** Whether a part passes the test. `term` is what an error points to. */
export function variantTest(variant: Expression, test: VariantTest, term: Term, scope: Scope): Expression {
  if (stepsTo(variant).length > 0) {
    return extracted(variant, { as: "test", test, steps: [], zone: scope.names.zone }, BOOLEAN, scope);
  }
  const name = describeExpression(variant);
  throw refusal(
    term,
    scope,
    `a whole VARIANT cannot be compared. Name a part, as in ${name}:a, or cast it: ${name}::string`,
  );
}

/** The type that a literal meets is known only row by row, so it is kept as it was given. */
export function storedLiteral(literal: NonNullable<Literal> | SqlLiteral, variant: Expression): StoredLiteral {
  if (typeof literal === "string") return { type: "text", text: literal };
  if (typeof literal === "boolean") return { type: "boolean", text: String(literal) };
  if (isUint8Array(literal)) return { type: "bytes", text: Buffer.from(literal).toString("hex") };
  if (typeof literal === "number" && !Number.isFinite(literal)) return { type: "number", text: String(literal) };
  const kind = isSqlLiteral(literal) ? literal.type : isDate(literal) ? "instant" : "number";
  // It throws for one that is malformed, or that has been rounded.
  placeLiteral(literal, { id: COMPUTED_ID, name: describeExpression(variant), type: LITERAL_TYPES[kind] ?? VARIANT });
  if (isSqlLiteral(literal)) return { type: kind, text: literal.text, suffix: literal.suffix };
  return { type: kind, text: isDate(literal) ? literal.toISOString() : String(literal) };
}

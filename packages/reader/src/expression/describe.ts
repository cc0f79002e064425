// Predicates and expressions as SQL, for people to read: long lists and texts are cut short.
import { type Expression, isLeaf, type Leaf, type Predicate, type Residual } from "../predicate/predicate.ts";
import { asComparisons } from "../predicate/ranges.ts";
import {
  childTypes,
  type DataType,
  type Extraction,
  type Field,
  type StoredLiteral,
  type VariantTest,
} from "../types/data-type.ts";
import { namesAlong, stepsText } from "../types/field-path.ts";
import { formatScalar } from "../types/format-value.ts";
import { typeName } from "../types/type-name.ts";
import type { Operand } from "./signature.ts";

const OPERATORS: Record<Exclude<Leaf["op"], "within">, string> = {
  eq: "=",
  ne: "<>",
  lt: "<",
  le: "<=",
  gt: ">",
  ge: ">=",
  in: "IN",
  notIn: "NOT IN",
  isNull: "IS NULL",
  isNotNull: "IS NOT NULL",
  like: "LIKE",
  notLike: "NOT LIKE",
};
const SHOWN_VALUES = 10;
const SHOWN_CHARACTERS = 60;

export function describePredicate(predicate: Predicate, subject?: string): string {
  if (isLeaf(predicate)) {
    const column: Expression = { op: "column", field: predicate.field, type: predicate.field.type };
    return subject === undefined
      ? describeResidual({ op: "residual", subject: column, test: predicate })
      : describeLeaf(predicate, subject);
  }
  if (predicate.op === "residual") return describeResidual(predicate);
  if (!("children" in predicate)) return predicate.op.toUpperCase();
  return predicate.children
    .map((child) => {
      const text = describePredicate(child, subject);
      return "children" in child || child.op === "within" ? `(${text})` : text;
    })
    .join(` ${predicate.op.toUpperCase()} `);
}

function describeResidual({ subject, test }: Residual): string {
  const [variant, extraction] = extractionIn(subject) ?? [];
  if (variant && extraction?.as === "test" && test.op === "eq")
    return describeTest(variant, extraction.test, test.value === true);
  if (variant && extraction?.as === "isNull" && /^is/.test(test.op)) return describeLeaf(test, variant);
  if (subject.op !== "call" || subject.name !== "compare" || !("value" in test)) {
    return describeLeaf(test, describeExpression(subject));
  }
  return subject.args.map(describeExpression).join(` ${OPERATORS[test.op]} `);
}

function describeLeaf(leaf: Leaf, subject: string): string {
  const { type } = leaf.field;
  if (leaf.op === "within") {
    const { edges, startsInside } = leaf;
    const shown = edges.slice(0, 2 * SHOWN_VALUES - +startsInside);
    const hidden = Math.ceil((edges.length - shown.length) / 2);
    const text = describePredicate(asComparisons(leaf.field, { edges: shown, startsInside }), subject);
    return hidden > 0 ? `${text} OR ${hidden} more ranges` : text;
  }
  const head = `${subject} ${OPERATORS[leaf.op]}`;
  if ("value" in leaf) return `${head} ${describeValue(leaf.value, type)}`;
  if ("pattern" in leaf) return `${head} ${quote(leaf.pattern, "'")}`;
  if (!("values" in leaf)) return head;
  const shown = leaf.values.slice(0, SHOWN_VALUES).map((value) => describeValue(value, type));
  return `${head} ${describeList(shown, leaf.values.length)}`;
}

export function describeExpression(expression: Expression): string {
  const { type } = expression;
  const extracted = extractionIn(expression);
  if (extracted) return describeExtraction(...extracted, type);
  if (expression.op === "column") return describeField(expression.field);
  if (expression.op === "constant") return describeValue(expression.value, type);
  const args = expression.args.map(describeExpression);
  if (expression.op === "rule" || expression.op === "extract" || (expression.op === "coalesce" && args.length === 1))
    return args[0];
  if (expression.op === "coalesce") return `coalesce(${args.join(", ")})`;
  if (expression.op === "cast") {
    const isShown = expression.mode !== "implied" || expression.args[0].type.kind === "string";
    return isShown ? `${expression.mode === "try" ? "TRY_" : ""}CAST(${args[0]} AS ${typeName(type)})` : args[0];
  }
  if (expression.op === "case") {
    const branches = expression.conditions.map((when, i) => `WHEN ${describePredicate(when)} THEN ${args[i]}`);
    return `CASE ${branches.join(" ")} ELSE ${args[branches.length]} END`;
  }
  const { name } = expression;
  const [of, key] = expression.args;
  if (name === "checked") return args[0];
  if (name === "get") return `${args[0]}[${args[1]}]`;
  if (name === "member" && of.type.kind === "struct" && key.op === "constant") {
    return `${args[0]}.${describeName(of.type.fields.find(({ id }) => id === key.value)?.name ?? "")}`;
  }
  return /^\w/.test(name) ? `${name}(${args.join(", ")})` : `(${args.join(` ${name} `)})`;
}

/** With the part of a variant that it is made from. */
function extractionIn(expression: Expression): [string, Extraction] | undefined {
  if (expression.op === "extract") {
    return [describeExpression(expression.args[0]) + stepsText(expression.extraction.steps), expression.extraction];
  }
  if (expression.op !== "column") return undefined;
  const extraction = expression.field.path?.extraction;
  return extraction && [describeField(expression.field) + stepsText(extraction.steps), extraction];
}

function describeExtraction(part: string, extraction: Extraction, type: DataType): string {
  const { as } = extraction;
  if (as === "test") return `(${describeTest(part, extraction.test, true)})`;
  if (as === "strict") return `CAST(${part} AS ${typeName(childTypes(type)[0] ?? type)})`;
  if (as === "try") return `${type.kind === "string" ? "" : "TRY_"}CAST(${part} AS ${typeName(type)})`;
  return as === "variant" ? part : `${as === "json" ? "to_json" : "is_variant_null"}(${part})`;
}

function describeTest(part: string, test: VariantTest, holds: boolean): string {
  if ("pattern" in test) return `${part} ${holds ? "" : "NOT "}${test.op.toUpperCase()} ${quote(test.pattern, "'")}`;
  const shown = test.literals.slice(0, SHOWN_VALUES).map(describeLiteral);
  if (test.op !== "in") return `${holds ? "" : "NOT "}${part} ${OPERATORS[test.op]} ${shown[0]}`;
  if (shown.length === 1) return `${part} ${OPERATORS[holds ? "eq" : "ne"]} ${shown[0]}`;
  return `${part} ${OPERATORS[holds ? "in" : "notIn"]} ${describeList(shown, test.literals.length)}`;
}

function describeLiteral({ type, text }: StoredLiteral): string {
  if (type === "number" || type === "boolean") return text;
  const prefix = { text: "", bytes: "X", date: "DATE ", time: "TIME ", timestamp: "TIMESTAMP ", instant: "TIMESTAMP " };
  return prefix[type] + quote(text, "'");
}

function describeList(shown: readonly string[], count: number): string {
  return `(${shown.join(", ")}${count > shown.length ? `, and ${count - shown.length} more` : ""})`;
}

function describeField({ name, path }: Field): string {
  return (path ? [path.root.name, ...namesAlong(path)] : [name]).map((part) => describeName(part ?? "")).join(".");
}

function describeName(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? name : quote(name, '"');
}

/** For a value that a row holds, which may be of any length. */
export function describeOperand(value: Operand | null, type: DataType): string {
  const isLong = typeof value === "string" || value instanceof Uint8Array;
  return describeValue(isLong ? value.slice(0, SHOWN_CHARACTERS) : value, type);
}

function describeValue(value: Operand | null, type: DataType): string {
  if (value === null) return "NULL";
  const text = typeof value === "string" ? value : formatScalar(value, type);
  if (type.kind === "binary") return `X'${text}'`;
  return type.kind !== "string" && /^(-?\d[\d.]*(e[+-]\d+)?|true|false)$/.test(text) ? text : quote(text, "'");
}

function quote(text: string, mark: string): string {
  return mark + text.replaceAll(mark, mark + mark) + mark;
}

import { type DataType, marksOf } from "../types/data-type.ts";
import { formatScalar } from "../types/format-value.ts";
import type { Scalar } from "../types/scalar.ts";
import type { Variant } from "./encoding.ts";

/** How a primitive that is neither null nor a string is written: whole, with its quotes if it needs any. */
export type Spelling = (primitive: Variant) => string;

export function variantJson(variant: Variant, spell: Spelling = jsonOfPrimitive): string {
  if (variant.kind === "primitive") {
    if (variant.isNull) return "null";
    return variant.type.kind === "string" ? JSON.stringify(variant.text()) : spell(variant);
  }
  const isObject = variant.kind === "object";
  let text = "";
  for (const [i, child] of variant.children().entries()) {
    if (i > 0) text += ",";
    if (isObject) text += `${JSON.stringify(variant.keys.name(variant.keyId(i)))}:`;
    text += variantJson(child, spell);
  }
  return isObject ? `{${text}}` : `[${text}]`;
}

/** Numbers are bare, with all their digits. What JSON lacks is quoted, and spelled as in a column of its type. */
export function jsonOfPrimitive(primitive: Variant): string {
  const text = textOfPrimitive(primitive);
  if (text === "-0") return "-0.0";
  return /^(boolean|int|float|decimal)/.test(primitive.type.kind) && !/^(NaN|-?Infinity)$/.test(text)
    ? text
    : `"${text}"`;
}

export function textOfPrimitive(primitive: Variant): string {
  return textOfScalar(primitive.scalar() as Scalar, primitive.type);
}

/** A decimal has no trailing zeros, as shredding may have added them. */
export function textOfScalar(value: Scalar, type: DataType): string {
  const text = formatScalar(value, type);
  if (marksOf(type).uuid) return text.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return type.kind === "decimal" && type.scale > 0 ? text.replace(/\.?0*$/, "") : text;
}

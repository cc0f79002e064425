import { type DataType, marksOf } from "../types/data-type.ts";
import { formatScalar } from "../types/format-value.ts";
import type { Scalar } from "../types/scalar.ts";
import type { Variant } from "./encoding.ts";

export function variantJson(variant: Variant): string {
  if (variant.kind === "primitive") {
    if (variant.isNull) return "null";
    return variant.type.kind === "string" ? JSON.stringify(variant.text()) : jsonOfPrimitive(variant);
  }
  const isObject = variant.kind === "object";
  let text = "";
  for (const [i, child] of variant.children().entries()) {
    if (i > 0) text += ",";
    if (isObject) text += `${JSON.stringify(variant.keys.name(variant.keyId(i)))}:`;
    text += variantJson(child);
  }
  return isObject ? `{${text}}` : `[${text}]`;
}

/** Numbers are bare, with all their digits. What JSON lacks is quoted, and spelled as in a column of its type. */
function jsonOfPrimitive(primitive: Variant): string {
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

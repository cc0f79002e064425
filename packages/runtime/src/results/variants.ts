import { isValid } from "@paimon-scan/reader/column/bitmap";
import type { Column, ListColumn, StructColumn } from "@paimon-scan/reader/column/column";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import { childTypes, type DataType, holdsType, isVariant } from "@paimon-scan/reader/types/data-type";
import { type Variant, variantsOf } from "@paimon-scan/reader/variant/encoding";
import { textOfPrimitive, variantJson } from "@paimon-scan/reader/variant/json";
import type { RowValue } from "../api/types.ts";
import { escapeControls } from "./escapes.ts";

/** A double gives back any decimal of so many digits. */
const SURE_DIGITS = 15;
const TEXT: DataType = { kind: "string", nullable: true };

export function variantReader(column: StructColumn): (index: number) => RowValue {
  const at = variantsOf(column);
  return (index) => plainValue(at(index));
}

function plainValue(variant: Variant): RowValue {
  if (variant.kind === "array") return variant.children().map(plainValue);
  if (variant.kind === "object") {
    return Object.fromEntries(
      variant.children().map((child, i) => [variant.keys.name(variant.keyId(i)), plainValue(child)]),
    );
  }
  const { type } = variant;
  switch (type.kind) {
    case "string":
      return variant.text();
    case "int64":
    case "decimal":
      return exactNumber(textOfPrimitive(variant));
    case "binary":
      return type.fixed ? textOfPrimitive(variant) : (variant.scalar() as Uint8Array).slice();
    case "date":
    case "time":
    case "timestamp":
      return textOfPrimitive(variant);
    default:
      return variant.scalar();
  }
}

/** The value alone decides, since the type that a number is stored in changes with each file's shredding. */
function exactNumber(text: string): number | bigint | string {
  const number = Number(text);
  if (!text.includes(".")) return Number.isSafeInteger(number) ? number : BigInt(text);
  return text.replace(/^-?[0.]*|\./g, "").length <= SURE_DIGITS || String(number) === text ? number : text;
}

/** JSON that a terminal shows and does not act on. */
export function variantTextReader(column: StructColumn): (index: number) => string {
  const at = variantsOf(column);
  return (index) => escapeControls(variantJson(at(index)));
}

/** The column with each VARIANT in it as a column of JSON texts. */
export function withVariantsAsJson(type: DataType, column: Column, isLive = (_row: number): boolean => true): Column {
  if (!holdsType(type, isVariant)) return column;
  // The slots under a null hold anything.
  const isPresent = (row: number): boolean => isLive(row) && isValid(column.validity, row);
  const parts = childTypes(type);
  if (column.layout === "list")
    return { ...column, child: withVariantsAsJson(parts[0], column.child, liveElements(column, isPresent)) };
  const struct = column as StructColumn;
  if (!isVariant(type))
    return { ...struct, children: struct.children.map((child, i) => withVariantsAsJson(parts[i], child, isPresent)) };
  const json = variantTextReader(struct);
  return columnFromValues(
    TEXT,
    Array.from({ length: column.length }, (_, row) => (isPresent(row) ? Buffer.from(json(row)) : null)),
  );
}

function liveElements(
  { length, offsets, child }: ListColumn,
  isPresent: (row: number) => boolean,
): (at: number) => boolean {
  const live = new Uint8Array(child.length);
  for (let row = 0; row < length; row++) if (isPresent(row)) live.fill(1, offsets[row], offsets[row + 1]);
  return (at) => live[at] === 1;
}

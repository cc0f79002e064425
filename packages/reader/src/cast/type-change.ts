import { onWrittenText } from "../predicate/padding.ts";
import { type Leaf, mapLeaves, type Predicate, TRUE } from "../predicate/predicate.ts";
import { withoutRangeSet } from "../predicate/ranges.ts";
import { type DataType, type Field, type IntegerKind, mayLosePadding, timestampUnit } from "../types/data-type.ts";
import { integerRange, integerScalar, isInteger } from "../types/integer-range.ts";
import type { Scalar } from "../types/scalar.ts";

/** True if a column of one type is, unchanged, the right column of the other. */
export function keepsValues(from: DataType, to: DataType): boolean {
  switch (from.kind) {
    case "decimal":
      return to.kind === "decimal" && to.scale === from.scale && to.precision >= from.precision;
    case "string":
    case "binary":
      if (to.kind !== from.kind) return false;
      if (to.fixed) return from.fixed === true && from.length === to.length;
      return to.length === undefined || (from.length !== undefined && from.length <= to.length);
    case "time":
      return to.kind === "time" && to.unit === from.unit;
    case "timestamp":
      if (to.kind !== "timestamp" || to.zoned !== from.zoned) return false;
      return to.precision >= from.precision && timestampUnit(to.precision) === timestampUnit(from.precision);
    case "list":
      return to.kind === "list" && keepsValues(from.element, to.element);
    case "map":
      return to.kind === "map" && keepsValues(from.key, to.key) && keepsValues(from.value, to.value);
    case "struct":
      if (to.kind !== "struct" || to.fields.length !== from.fields.length) return false;
      return from.fields.every(({ id, type }, i) => id === to.fields[i].id && keepsValues(type, to.fields[i].type));
    default:
      return to.kind === from.kind;
  }
}

/**
 * The leaf restated on the field that a file was written with, or TRUE where a change of type forbids that. The result
 * is for pruning: a TRUE from here does not mean that every row passes.
 */
export function leafForFileType(leaf: Leaf, fileField: Field): Predicate {
  const [stored, read] = [fileField.type, leaf.field.type];
  if (keepsValues(stored, read)) {
    return mayLosePadding(stored) ? onWrittenText(leaf, fileField) : { ...leaf, field: fileField };
  }
  if (!isInteger(stored) || !isInteger(read)) return TRUE;
  const [storedRange, readRange] = [integerRange(stored.kind), integerRange(read.kind)];
  if (storedRange.min < readRange.min || storedRange.max > readRange.max) return TRUE;
  if (leaf.op === "within") return mapLeaves(withoutRangeSet(leaf), (one) => leafForFileType(one, fileField));
  if ("values" in leaf) return { ...leaf, field: fileField, values: narrowed(leaf.values, stored.kind) };
  if (!("value" in leaf)) return { ...leaf, field: fileField };
  const [value] = narrowed([leaf.value], stored.kind);
  return value === undefined ? TRUE : { ...leaf, field: fileField, value };
}

/** Those of the integers that fit the kind, as its scalars. */
function narrowed(values: readonly Scalar[], kind: IntegerKind): Scalar[] {
  const { min, max } = integerRange(kind);
  return (values as (number | bigint)[])
    .filter((value) => value >= min && value <= max)
    .map((value) => integerScalar(kind, BigInt(value)));
}

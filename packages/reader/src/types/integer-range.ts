import type { DataType, IntegerKind, TypeOfKind } from "./data-type.ts";
import { powerOfTen } from "./exact-number.ts";

export interface IntegerRange {
  min: bigint;
  max: bigint;
}

export const INTEGER_BITS: Record<IntegerKind, number> = {
  int8: 8,
  int16: 16,
  int32: 32,
  int64: 64,
  uint8: 8,
  uint16: 16,
  uint32: 32,
  uint64: 64,
};

export function isInteger(type: DataType): type is TypeOfKind<IntegerKind> {
  return type.kind in INTEGER_BITS;
}

const ranges: Partial<Record<IntegerKind, IntegerRange>> = {};

export function integerRange(kind: IntegerKind): IntegerRange {
  ranges[kind] ??= computeRange(kind);
  return ranges[kind];
}

function computeRange(kind: IntegerKind): IntegerRange {
  const size = 1n << BigInt(INTEGER_BITS[kind]);
  return kind.startsWith("u") ? { min: 0n, max: size - 1n } : { min: -size / 2n, max: size / 2n - 1n };
}

/** The value, if 64 signed bits hold it. */
export function fitting64(value: bigint): bigint | undefined {
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

/** The integer as a scalar of this kind, which it must fit. */
export function integerScalar(kind: IntegerKind, value: bigint): number | bigint {
  return INTEGER_BITS[kind] === 64 ? value : Number(value);
}

/** The integers that stand for a type's values. Undefined for a type that is not kept as integers. */
export function countedRange(type: DataType): IntegerRange | undefined {
  if (isInteger(type)) return integerRange(type.kind);
  if (type.kind === "decimal") return { min: 1n - powerOfTen(type.precision), max: powerOfTen(type.precision) - 1n };
  if (type.kind === "date" || (type.kind === "time" && type.unit === "ms")) return integerRange("int32");
  return type.kind === "time" || type.kind === "timestamp" ? integerRange("int64") : undefined;
}

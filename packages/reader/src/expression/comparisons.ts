import { intersectBitmaps } from "../column/bitmap.ts";
import { allocateFixed, type BytesColumn, type Column } from "../column/column.ts";
import { rowOrder } from "../predicate/compare-rows.ts";
import { unpaddedColumn } from "../predicate/padding.ts";
import { type DataType, isFloat, isNested, mayLosePadding, timestampUnit } from "../types/data-type.ts";
import { powerOfTen } from "../types/exact-number.ts";
import { UNIT_DIGITS } from "../types/format-value.ts";
import { compareScalars, type Scalar } from "../types/scalar.ts";
import { asDecimal, commonType } from "./common-type.ts";
import { type Definition, type Definitions, type Operand, timestampType } from "./signature.ts";

const ORDER: DataType = { kind: "int8", nullable: true };

/** As `compareScalars`, but the two zeros are equal, as in Spark. */
export function compareOperands(a: Operand, b: Operand): number {
  if (a === b) return 0;
  return typeof a === "string"
    ? Buffer.compare(Buffer.from(a), Buffer.from(b as string))
    : compareScalars(a, b as Scalar);
}

/** -1, 0 or 1. Every comparison of two values that are not constants is a test of this. */
const compare: Definition = {
  takes: "two values of like types",
  resolve(args) {
    const type = args.length === 2 ? commonType(args) : undefined;
    if (!type || isNested(type) || type.kind === "unsupported") return undefined;
    if (isFloat(type)) return { params: [type, type], type: ORDER, apply: compareOperands };
    const scaled = (params: DataType[], [left, right]: number[]) => {
      const [toLeft, toRight] = [right - left, left - right].map((digits) => powerOfTen(Math.max(0, digits)));
      return { params, type: ORDER, apply: (a: bigint, b: bigint): number => compareScalars(a * toLeft, b * toRight) };
    };
    // Each keeps its own scale, as their common type may hold neither exactly.
    if (type.kind === "decimal") {
      const params = args.map(asDecimal);
      return scaled(
        params,
        params.map(({ scale }) => scale),
      );
    }
    if (type.kind === "timestamp") {
      const params = args.map(({ type: own }) =>
        timestampType(type.zoned, own.kind === "timestamp" ? own.precision : own.kind === "date" ? 0 : 6),
      );
      return scaled(
        params,
        params.map(({ precision }) => UNIT_DIGITS[timestampUnit(precision)]),
      );
    }
    const isPadded = args.some((arg) => mayLosePadding(arg.type));
    const onColumns = (columns: Column[]): Column => {
      const [left, right] = isPadded ? (columns as BytesColumn[]).map(unpaddedColumn) : columns;
      const [order, result] = [rowOrder([left], [right]), allocateFixed(ORDER, left.length)];
      for (let i = 0; i < left.length; i++) result.values[i] = Math.sign(order(i, i));
      return { ...result, validity: intersectBitmaps(left.validity, right.validity) };
    };
    return { params: [type, type], type: ORDER, onColumns };
  },
};

function extreme(sign: 1 | -1): Definition {
  const apply = (...values: (Operand | null)[]): Operand | null =>
    values.reduce((best, value) =>
      value !== null && (best === null || sign * compareOperands(value, best) > 0) ? value : best,
    );
  return {
    takes: "two or more values of like types",
    resolve(args) {
      const type = args.length > 1 ? commonType(args) : undefined;
      return type && !isNested(type) ? { params: args.map(() => type), type, apply, takesNulls: true } : undefined;
    },
  };
}

export const COMPARING_FUNCTIONS: Definitions = { compare, greatest: extreme(1), least: extreme(-1) };

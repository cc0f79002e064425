import { PaimonScanError } from "@paimon-scan/base/errors";
import { needed, type OrRefusal } from "@paimon-scan/base/option-parsers";
import { COLUMN, columnOptionName } from "@paimon-scan/base/option-table";
import { wrapInteger } from "../../cast/number-casts.ts";
import { allocateFixed, type Column, type FixedColumn } from "../../column/column.ts";
import { setFixedValue, valueAt } from "../../column/values.ts";
import { wordsOf } from "../../predicate/value-set.ts";
import type { DataType, Field, TypeOfKind } from "../../types/data-type.ts";
import { powerOfTen, roundToDecimal } from "../../types/exact-number.ts";
import { integerRange, isInteger } from "../../types/integer-range.ts";
import { computedStorage, type Rule, type Storage, skippingNulls, valueStorage } from "./aggregator.ts";

/** An integer or unscaled decimal is a `number` while that is exact, which spares making a bigint for each value. */
export type Amount = number | bigint;

type Operation = (a: Amount, b: Amount) => Amount | null;

const WORD = 2 ** 32;
const COMPACT_DECIMAL_DIGITS = 18;

function isFloat({ kind }: DataType): boolean {
  return kind === "float32" || kind === "float64";
}

export function amountStorage(column: Column, type: DataType): Storage<Amount> {
  const fixed = column as FixedColumn;
  if (!(fixed.values instanceof BigInt64Array)) return valueStorage(column, type);
  const words = wordsOf(fixed);
  const size = fixed.width / 4;
  const load = (record: number): Amount => {
    const at = record * size;
    const value = words[at + 1] * WORD + (words[at] >>> 0);
    const sign = words[at + 1] >> 31;
    const fits = Number.isSafeInteger(value) && (size === 2 || (words[at + 2] === sign && words[at + 3] === sign));
    return fits ? value : (valueAt(column, type, record) as bigint);
  };
  return computedStorage(column, load, (amounts) => wideColumn(amounts, type));
}

function wideColumn(amounts: readonly Amount[], type: DataType): Column {
  const column = allocateFixed(type, amounts.length);
  const words = wordsOf(column);
  const size = column.width / 4;
  for (let row = 0; row < amounts.length; row++) {
    const amount = amounts[row];
    if (typeof amount === "bigint") {
      setFixedValue(column, row, amount);
      continue;
    }
    words[row * size] = amount;
    words[row * size + 1] = Math.floor(amount / WORD);
    for (let word = 2; word < size; word++) words[row * size + word] = amount < 0 ? -1 : 0;
  }
  return column;
}

export function sum(field: Field, isStrict: OrRefusal<boolean>): Rule<Amount> {
  const add = adder(field, isStrict);
  return {
    add: skippingNulls(add),
    retract: (current, input) => {
      if (input === null) return current;
      if (current !== null) return add(current, -input);
      return field.type.kind === "decimal" ? fitDecimal(BigInt(-input), field.type) : add(-0, -input);
    },
  };
}

function adder(field: Field, isStrict: OrRefusal<boolean>): Operation {
  const { type } = field;
  if (isFloat(type)) return floatOperation(type, (a, b) => a + b);
  const check = rangeCheck(field, "sum", isStrict);
  return (a, b) => {
    const total = typeof a === "number" && typeof b === "number" ? a + b : Number.NaN;
    return check(Number.isSafeInteger(total) ? total : BigInt(a) + BigInt(b));
  };
}

export function product(field: Field, isStrict: OrRefusal<boolean>): Rule<Amount> {
  const [multiply, divide] = multiplierAndDivider(field, isStrict);
  return {
    add: skippingNulls(multiply),
    retract: (current, input) => (current === null || input === null ? current : divide(current, input)),
  };
}

function multiplierAndDivider(field: Field, isStrict: OrRefusal<boolean>): [Operation, Operation] {
  const { type } = field;
  if (isFloat(type)) return [floatOperation(type, (a, b) => a * b), floatOperation(type, (a, b) => a / b)];
  const divisor = (amount: Amount): bigint => {
    if (Number(amount) === 0)
      throw failure(field, "product", "retracts a zero", columnOptionName(field.name, COLUMN.aggregateFunction));
    return BigInt(amount);
  };
  if (type.kind !== "decimal") {
    const check = rangeCheck(field, "product", isStrict);
    const narrow = (value: bigint): Amount | null => check(Number.isSafeInteger(Number(value)) ? Number(value) : value);
    return [(a, b) => narrow(BigInt(a) * BigInt(b)), (a, b) => narrow(BigInt(a) / divisor(b))];
  }
  // One digit beyond the scale decides the rounding.
  const scale = type.scale + 1;
  return [
    (a, b) => roundToDecimal({ units: BigInt(a) * BigInt(b), scale: 2 * type.scale }, type),
    (a, b) => roundToDecimal({ units: (BigInt(a) * powerOfTen(scale)) / divisor(b), scale }, type),
  ];
}

function floatOperation(type: DataType, operate: (a: number, b: number) => number): Operation {
  return (type.kind === "float32" ? (a: number, b: number) => Math.fround(operate(a, b)) : operate) as Operation;
}

/** An integer that overflows wraps, or fails if asked to. A decimal becomes null; a short one only past 64 bits. */
function rangeCheck(
  field: Field,
  name: "sum" | "product",
  isStrict: OrRefusal<boolean>,
): (amount: Amount) => Amount | null {
  const { type } = field;
  const option = columnOptionName(field.name, COLUMN[`${name}FailsOnOverflow`]);
  const failsOnOverflow = needed(isStrict);
  const kind = isInteger(type) ? type.kind : "int64";
  const { min, max } = integerRange(kind);
  const [least, greatest] = [Number(min), Number(max)];
  return (amount) => {
    const fits = typeof amount === "number" ? amount >= least && amount <= greatest : amount >= min && amount <= max;
    if (type.kind !== "decimal") {
      if (fits) return amount;
      if (failsOnOverflow) throw failure(field, name, `overflows its type, which ${option} forbids`, option);
      return wrapInteger(BigInt(amount), kind);
    }
    const isSafe = fits && (typeof amount === "number" || type.precision <= COMPACT_DECIMAL_DIGITS);
    return isSafe ? amount : fitDecimal(BigInt(amount), type);
  };
}

function fitDecimal(units: bigint, type: TypeOfKind<"decimal">): bigint | null {
  return roundToDecimal({ units, scale: type.scale }, type);
}

function failure({ name }: Field, functionName: string, problem: string, option: string): PaimonScanError {
  return new PaimonScanError("MERGE_FAILED", `The ${functionName} of column "${name}" ${problem}.`, { option });
}

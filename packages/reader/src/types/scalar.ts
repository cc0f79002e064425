import { atOnce, filterInSteps, type Steps, sortInSteps } from "@paimon-scan/base/steps";

/**
 * One non-null value of a flat type, exactly:
 * - `boolean` for BOOLEAN
 * - `number` for integers up to 32 bits, floats, DATE (days) and TIME in milliseconds
 * - `bigint` for 64-bit integers, DECIMAL (unscaled), TIMESTAMP (in its type's unit) and finer TIMEs
 * - `Uint8Array` for strings (UTF-8) and binary
 */
export type Scalar = boolean | number | bigint | Uint8Array;

/** Any value: a list is an array, a struct an array in field order, a map an array of `[key, value]`. */
export type Value = Scalar | null | Value[];

/** Orders two values of one type as Java Paimon does: bytes unsigned, -0.0 below 0.0, NaN above all and equal to itself. */
export function compareScalars(a: Scalar, b: Scalar): number {
  if (typeof a === "object") return compareBytes(a, b as Uint8Array);
  if (a < b) return -1;
  if (a > b) return 1;
  if (typeof a !== "number" || Object.is(a, b)) return 0;
  return Number.isNaN(a) || Object.is(b, -0) ? 1 : -1;
}

export function distinctAscending<T extends Scalar>(values: readonly T[]): T[] {
  return atOnce(distinctInSteps(values));
}

/** Each of the values once, ascending. */
export function* distinctInSteps<T extends Scalar>(values: readonly T[]): Steps<T[]> {
  const sorted = yield* sortInSteps(values, compareScalars);
  return yield* filterInSteps(sorted, (value, i) => i === 0 || compareScalars(sorted[i - 1], value) !== 0);
}

/** A native call costs more than a loop over this many bytes, and most values differ sooner. */
const LOOPED_BYTES = 32;

function compareBytes(a: Uint8Array, b: Uint8Array): number {
  const looped = Math.min(a.length, b.length, LOOPED_BYTES);
  for (let i = 0; i < looped; i++) if (a[i] !== b[i]) return a[i] < b[i] ? -1 : 1;
  return looped < LOOPED_BYTES ? Math.sign(a.length - b.length) : Buffer.compare(a, b);
}

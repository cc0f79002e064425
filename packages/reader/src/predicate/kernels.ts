import type { BytesColumn, Column, FixedColumn } from "../column/column.ts";
import { columnFromValues, widenHalfFloat } from "../column/values.ts";
import { type DataType, isFloat } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";
import { compareColumn } from "./compare-column.ts";
import { rowOrder } from "./compare-rows.ts";
import type { LikePattern } from "./like.ts";
import {
  ABOVE,
  ACCEPTED_ORDERS,
  BELOW,
  EQUAL,
  edgesUpTo,
  memoized,
  orderOf,
  patternOf,
  testScalar,
} from "./meaning.ts";
import { ignoresPadding, unpaddedColumn, unpaddedLeaf } from "./padding.ts";
import type { Leaf, Ranges } from "./predicate.ts";
import { BytesSet, compareBytes, WordSet, wordsOf } from "./value-set.ts";

/**
 * Writes to `kept` those of `rows` whose slot passes, null or not, and returns their number. Loops store every row and
 * advance only past a match, which spares a branch that the processor could not predict.
 */
export type Kernel = (column: Column, rows: Int32Array, kept: Int32Array) => number;

export type ValueLeaf = Exclude<Leaf, { op: "isNull" | "isNotNull" }>;
type ListLeaf = Extract<Leaf, { values: Scalar[] }>;
type ComparisonLeaf = Extract<Leaf, { value: Scalar }>;

export function compileKernel(leaf: ValueLeaf): Kernel {
  if ("pattern" in leaf) {
    const [pattern, wanted] = [patternOf(leaf), leaf.op === "like"];
    return (column, rows, kept) => keepLike(column as BytesColumn, pattern, wanted, rows, kept);
  }
  if (ignoresPadding(leaf)) {
    const exact = compileKernel(unpaddedLeaf(leaf) as ValueLeaf);
    return (column, rows, kept) => exact(unpaddedColumn(column as BytesColumn), rows, kept);
  }
  const { kind } = leaf.field.type;
  if (kind === "boolean") return plainKernel(leaf, (stored) => stored !== 0);
  if (kind === "float16") return plainKernel(leaf, widenHalfFloat);
  if (leaf.op === "within") return rangesKernel(leaf);
  return "values" in leaf ? listKernel(leaf) : comparisonKernel(leaf);
}

function plainKernel(leaf: Leaf, toScalar: (stored: number) => Scalar): Kernel {
  return (column, rows, kept) => {
    const { values } = column as FixedColumn;
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      kept[count] = rows[i];
      count += +testScalar(leaf, toScalar(values[rows[i]] as number));
    }
    return count;
  };
}

function comparisonKernel({ op, value, field }: ComparisonLeaf): Kernel {
  const accepted = ACCEPTED_ORDERS[op];
  if (typeof value === "object") {
    const text = new Uint8Array(value);
    if (op !== "eq") return (column, rows, kept) => keepBytes(column as BytesColumn, text, accepted, rows, kept);
    return (column, rows, kept) => keepEqualBytes(column as BytesColumn, text, rows, kept);
  }
  const number = value as number | bigint;
  // Only at zero and NaN do the operators disagree with the total order.
  if (isFloat(field.type) && (number === 0 || Number.isNaN(number))) {
    return (column, rows, kept) =>
      keepFloats((column as FixedColumn).values as Float64Array, number as number, accepted, rows, kept);
  }
  const keepSome = numbersKernel(field.type, number, accepted);
  return (column, rows, kept) =>
    (rows.length === column.length ? compareColumn(column as FixedColumn, number, accepted, kept) : undefined) ??
    keepSome(column, rows, kept);
}

function numbersKernel(type: DataType, value: number | bigint, accepted: number): Kernel {
  if (typeof value === "number") {
    return (column, rows, kept) =>
      keepNumbers((column as FixedColumn).values as Float64Array, value, accepted, rows, kept);
  }
  const literal = wordsOf(columnFromValues(type, [value]) as FixedColumn);
  if (accepted === EQUAL)
    return (column, rows, kept) => keepEqualWide(wordsOf(column as FixedColumn), literal, rows, kept);
  const topBias = type.kind === "uint64" ? SIGN_BIT : 0;
  return (column, rows, kept) => keepWide(wordsOf(column as FixedColumn), literal, topBias, accepted, rows, kept);
}

const SIGN_BIT = 1 << 31;

function keepNumbers(
  values: Float64Array,
  literal: number,
  accepted: number,
  rows: Int32Array,
  kept: Int32Array,
): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const value = values[rows[i]];
    kept[count] = rows[i];
    count += (accepted >> (2 - +(value < literal) - +(value <= literal))) & 1;
  }
  return count;
}

function keepFloats(
  values: Float64Array,
  literal: number,
  accepted: number,
  rows: Int32Array,
  kept: Int32Array,
): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const value = values[rows[i]];
    const order = value > literal ? ABOVE : value < literal ? BELOW : orderOf(value, literal);
    kept[count] = rows[i];
    count += +((accepted & order) !== 0);
  }
  return count;
}

/** Integers of several words. Flipping its sign bit lets an unsigned word be compared as a signed one. */
function keepWide(
  words: Int32Array,
  literal: Int32Array,
  topBias: number,
  accepted: number,
  rows: Int32Array,
  kept: Int32Array,
): number {
  const size = literal.length;
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const at = rows[i] * size;
    let word = size - 1;
    while (word > 0 && words[at + word] === literal[word]) word--;
    const bias = word === size - 1 ? topBias : SIGN_BIT;
    const value = words[at + word] ^ bias;
    const bound = literal[word] ^ bias;
    kept[count] = rows[i];
    count += (accepted >> (+(value > bound) + +(value >= bound))) & 1;
  }
  return count;
}

/** Starts from the low word, where values of one column differ. */
function keepEqualWide(words: Int32Array, literal: Int32Array, rows: Int32Array, kept: Int32Array): number {
  const size = literal.length;
  const low = literal[0];
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const at = rows[i] * size;
    if (words[at] !== low) continue;
    let same = 1;
    while (same < size && words[at + same] === literal[same]) same++;
    if (same === size) kept[count++] = rows[i];
  }
  return count;
}

function keepBytes(
  { data, offsets }: BytesColumn,
  literal: Uint8Array,
  accepted: number,
  rows: Int32Array,
  kept: Int32Array,
): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const difference = compareBytes(data, offsets[rows[i]], offsets[rows[i] + 1], literal, 0, literal.length);
    kept[count] = rows[i];
    count += +((accepted & (difference < 0 ? BELOW : difference > 0 ? ABOVE : EQUAL)) !== 0);
  }
  return count;
}

/** Compares from the end, where identifiers with a common prefix differ. */
function keepEqualBytes(
  { data, offsets }: BytesColumn,
  literal: Uint8Array,
  rows: Int32Array,
  kept: Int32Array,
): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const start = offsets[rows[i]];
    if (offsets[rows[i] + 1] - start !== literal.length) continue;
    let at = literal.length - 1;
    while (at >= 0 && data[start + at] === literal[at]) at--;
    if (at < 0) kept[count++] = rows[i];
  }
  return count;
}

function rangesKernel(leaf: Leaf & Ranges): Kernel {
  const { edges, startsInside, field } = leaf;
  const parity = startsInside ? 0 : 1;
  if (typeof edges[0] === "number") {
    const numbers = Float64Array.from(edges as number[]);
    return (column, rows, kept) => {
      const values = (column as FixedColumn).values as Float64Array;
      let count = 0;
      for (let i = 0; i < rows.length; i++) {
        const value = values[rows[i]];
        // Only at zero and NaN do the operators disagree with the total order.
        const below = value > 0 || value < 0 ? numbersUpTo(numbers, value) : edgesUpTo(edges, value);
        kept[count] = rows[i];
        count += +((below & 1) === parity);
      }
      return count;
    };
  }
  const members = columnFromValues(field.type, edges);
  const keepExactly: Kernel = (column, rows, kept) => {
    const order = rowOrder([members], [{ ...column, validity: null }]);
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      let below = 0;
      for (let above = edges.length; below < above; ) {
        const middle = (below + above) >>> 1;
        if (order(middle, rows[i]) <= 0) below = middle + 1;
        else above = middle;
      }
      kept[count] = rows[i];
      count += +((below & 1) === parity);
    }
    return count;
  };
  if (typeof edges[0] !== "bigint" || field.type.kind === "uint64") return keepExactly;
  // Rounding moves no edge past an integer that a double holds exactly.
  const rounded = Float64Array.from(edges, Number);
  return (column, rows, kept) => {
    const { width } = column as FixedColumn;
    const words = wordsOf(column as FixedColumn);
    if (!areSmall(words, width / 4, rows)) return keepExactly(column, rows, kept);
    return keepSmallWithin(words, width / 4, rounded, parity, rows, kept);
  };
}

/** Whether each of these signed integers of `size` words has at most 52 bits beside its sign. */
function areSmall(words: Int32Array, size: number, rows: Int32Array): boolean {
  let differences = 0;
  for (let i = 0; i < rows.length; i++) {
    const at = rows[i] * size;
    const sign = words[at + size - 1] >> 31;
    differences |= (words[at + 1] >> 20) ^ sign;
    for (let word = 2; word < size; word++) differences |= words[at + word] ^ sign;
  }
  return differences === 0;
}

function keepSmallWithin(
  words: Int32Array,
  size: number,
  edges: Float64Array,
  parity: number,
  rows: Int32Array,
  kept: Int32Array,
): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const value = words[row * size + 1] * 2 ** 32 + (words[row * size] >>> 0);
    kept[count] = row;
    count += +((numbersUpTo(edges, value) & 1) === parity);
  }
  return count;
}

/** No branch depends on the value. */
function numbersUpTo(edges: Float64Array, value: number): number {
  let first = 0;
  for (let length = edges.length; length > 1; length -= length >>> 1) {
    first += (length >>> 1) & -(edges[first + (length >>> 1) - 1] <= value);
  }
  return first + +(edges[first] <= value);
}

/** Keyed by the list, which a leaf shares with its restatements on each file's field. */
const sets = new WeakMap<Scalar[], WordSet | BytesSet>();

function listKernel(leaf: ListLeaf): Kernel {
  const { type } = leaf.field;
  if (/^(float|u?int(8|16))/.test(type.kind)) return plainKernel(leaf, (stored) => stored);
  const set = memoized(sets, leaf.values, () => {
    const members = columnFromValues(type, leaf.values);
    return members.layout === "bytes" ? new BytesSet(members) : new WordSet(members as FixedColumn);
  });
  const wanted = leaf.op === "in";
  if (set instanceof BytesSet)
    return (column, rows, kept) => keepBytesIn(column as BytesColumn, set, wanted, rows, kept);
  return (column, rows, kept) => set.keep(wordsOf(column as FixedColumn), wanted, rows, kept);
}

function keepBytesIn(
  { data, offsets }: BytesColumn,
  set: BytesSet,
  wanted: boolean,
  rows: Int32Array,
  kept: Int32Array,
): number {
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    if (set.has(data, offsets[rows[i]], offsets[rows[i] + 1]) === wanted) kept[count++] = rows[i];
  }
  return count;
}

function keepLike(
  column: BytesColumn,
  pattern: LikePattern,
  wanted: boolean,
  rows: Int32Array,
  kept: Int32Array,
): number {
  const { data, offsets } = column;
  const { infix } = pattern;
  if (infix && infix.length > 2 && rows.length * 4 > rows[rows.length - 1] - rows[0])
    return keepContaining(column, infix, wanted, rows, kept);
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    if (pattern.matches(data, offsets[rows[i]], offsets[rows[i] + 1]) === wanted) kept[count++] = rows[i];
  }
  return count;
}

/** One native search runs across all the rows up to the next occurrence. */
function keepContaining(
  { data, offsets }: BytesColumn,
  infix: Uint8Array,
  wanted: boolean,
  rows: Int32Array,
  kept: Int32Array,
): number {
  const text = Buffer.from(data.buffer, data.byteOffset, offsets[rows[rows.length - 1] + 1]);
  let found = -1;
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    if (found < offsets[rows[i]]) found = text.indexOf(infix, offsets[rows[i]]);
    if (found < 0) found = text.length;
    if (found + infix.length <= offsets[rows[i] + 1] === wanted) kept[count++] = rows[i];
  }
  return count;
}

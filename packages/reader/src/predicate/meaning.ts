import { compareScalars, type Scalar } from "../types/scalar.ts";
import { LikePattern } from "./like.ts";
import { ignoresPadding, unpadded, unpaddedLeaf } from "./padding.ts";
import type { ComparisonOp, Leaf } from "./predicate.ts";

// What a leaf means for one value. Columns and statistics are both judged by these definitions.

/** How a value stands to a literal, as bits of a set. */
export const BELOW = 1;
export const EQUAL = 2;
export const ABOVE = 4;

export const ACCEPTED_ORDERS: Record<ComparisonOp, number> = {
  eq: EQUAL,
  ne: BELOW | ABOVE,
  lt: BELOW,
  le: BELOW | EQUAL,
  gt: ABOVE,
  ge: EQUAL | ABOVE,
};

export function orderOf(value: Scalar, literal: Scalar): number {
  const difference = compareScalars(value, literal);
  if (difference === 0) return EQUAL;
  return difference < 0 ? BELOW : ABOVE;
}

export function testScalar(leaf: Leaf, value: Scalar | null): boolean {
  if (value === null) return leaf.op === "isNull";
  if (ignoresPadding(leaf)) return testScalar(unpaddedLeaf(leaf), unpadded(value as Uint8Array));
  switch (leaf.op) {
    case "isNull":
      return false;
    case "isNotNull":
      return true;
    case "in":
    case "notIn": {
      const at = lowerBound(leaf.values, value);
      return (at < leaf.values.length && compareScalars(leaf.values[at], value) === 0) === (leaf.op === "in");
    }
    case "within":
      return (edgesUpTo(leaf.edges, value) % 2 === 0) === leaf.startsInside;
    case "like":
    case "notLike": {
      const text = value as Uint8Array;
      return patternOf(leaf).matches(text, 0, text.length) === (leaf.op === "like");
    }
    default:
      return (ACCEPTED_ORDERS[leaf.op] & orderOf(value, leaf.value)) !== 0;
  }
}

/** The position of the first of the ascending `values` that is not below `value`. */
export function lowerBound(values: ArrayLike<Scalar>, value: Scalar): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compareScalars(values[middle], value) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** How many of the ascending and distinct `edges` are not above `value`. */
export function edgesUpTo(edges: readonly Scalar[], value: Scalar): number {
  const at = lowerBound(edges, value);
  return at < edges.length && compareScalars(edges[at], value) === 0 ? at + 1 : at;
}

const patterns = new WeakMap<object, LikePattern>();

export function patternOf(leaf: { pattern: string }): LikePattern {
  return memoized(patterns, leaf, () => new LikePattern(leaf.pattern));
}

export function memoized<K extends object, V>(memo: WeakMap<K, V>, key: K, compute: () => V): V {
  let value = memo.get(key);
  if (value === undefined) {
    value = compute();
    memo.set(key, value);
  }
  return value;
}

import { filterInSteps, mapInSteps, type Steps } from "@paimon-scan/base/steps";
import { patternOf, testScalar } from "@paimon-scan/reader/predicate/meaning";
import type { Leaf } from "@paimon-scan/reader/predicate/predicate";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { compareKeys, type Key } from "./keys.ts";

/** Both ends are included; an absent one is unbounded. */
export interface KeyInterval<K = Scalar> {
  low?: K | undefined;
  high?: K | undefined;
}

/** The keys to look for: those in the intervals that `accepts` lets through, and perhaps null. */
export interface KeyQuery<K = Scalar> {
  nulls: boolean;
  /** Ascending. */
  intervals: KeyInterval<K>[];
  /** True if the intervals are single values, so that their number bounds the work. */
  isPoints: boolean;
  accepts(key: K): boolean;
  /** True if the rows that are wanted are those that the search does not find. */
  isInverted: boolean;
}

/** One search for conditions on one field that must all hold. It finds every row that passes, and may find more. */
export function* toKeyQuery(leaves: readonly Leaf[]): Steps<KeyQuery> {
  if (leaves.some((leaf) => leaf.op === "isNull")) {
    return { nulls: true, intervals: [], isPoints: true, accepts: () => false, isInverted: false };
  }
  const passes = (key: Scalar): boolean => leaves.every((leaf) => testScalar(leaf, key));
  // pypaimon files both zeros of a float under whichever came first.
  const isFloat = leaves[0].field.type.kind.startsWith("float");
  const accepts = (key: Scalar): boolean => passes(key) || (isFloat && key === 0 && passes(-key));
  const points = leaves.map(wantedValues).find((values) => values !== undefined);
  if (points)
    return { ...(yield* pointsOf(yield* filterInSteps(points, accepts))), nulls: false, accepts, isInverted: false };
  const interval = leaves.map(intervalOf).reduce(intersect);
  if (interval.low !== undefined || interval.high !== undefined) {
    return { nulls: false, intervals: [bothZeros(interval)], isPoints: false, accepts, isInverted: false };
  }
  const unwanted = leaves.map(unwantedValues).find((values) => values !== undefined) ?? [];
  return { ...(yield* pointsOf(unwanted)), nulls: true, accepts: (key) => !accepts(key), isInverted: true };
}

export function overlaps(interval: KeyInterval<Key>, first: Key, last: Key): boolean {
  const { low = first, high = last } = interval;
  return compareKeys(low, last) <= 0 && compareKeys(high, first) >= 0;
}

function* pointsOf(values: readonly Scalar[]): Steps<Pick<KeyQuery, "intervals" | "isPoints">> {
  return { intervals: yield* mapInSteps(values, (value) => bothZeros({ low: value, high: value })), isPoints: true };
}

function wantedValues(leaf: Leaf): Scalar[] | undefined {
  if (leaf.op === "eq") return [leaf.value];
  if (leaf.op === "like" && patternOf(leaf).isLiteral) return [patternOf(leaf).prefix];
  return leaf.op === "in" ? leaf.values : undefined;
}

function unwantedValues(leaf: Leaf): Scalar[] | undefined {
  if (leaf.op === "ne") return [leaf.value];
  return leaf.op === "notIn" ? leaf.values : undefined;
}

function intervalOf(leaf: Leaf): KeyInterval {
  if (leaf.op === "lt" || leaf.op === "le") return { high: leaf.value };
  if (leaf.op === "gt" || leaf.op === "ge") return { low: leaf.value };
  if (leaf.op !== "like" || patternOf(leaf).prefix.length === 0) return {};
  const { prefix } = patternOf(leaf);
  // UTF-8 has no byte 0xff, so the last byte can always grow.
  return { low: prefix, high: prefix.map((byte, i) => (i === prefix.length - 1 ? byte + 1 : byte)) };
}

function intersect(a: KeyInterval, b: KeyInterval): KeyInterval {
  return { low: tighter(a.low, b.low, 1), high: tighter(a.high, b.high, -1) };
}

function tighter(a: Scalar | undefined, b: Scalar | undefined, direction: 1 | -1): Scalar | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  return direction * compareScalars(a, b) > 0 ? a : b;
}

/** Harmless for integers: nothing lies between -0 and 0. */
function bothZeros({ low, high }: KeyInterval): KeyInterval {
  return { low: low === 0 ? -0 : low, high: high === 0 ? 0 : high };
}

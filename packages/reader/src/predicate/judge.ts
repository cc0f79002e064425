import { type DataType, type Field, mayLosePadding } from "../types/data-type.ts";
import { compareScalars, type Scalar } from "../types/scalar.ts";
import type { LikePattern } from "./like.ts";
import {
  ABOVE,
  ACCEPTED_ORDERS,
  BELOW,
  EQUAL,
  edgesUpTo,
  lowerBound,
  orderOf,
  patternOf,
  testScalar,
} from "./meaning.ts";
import { unpaddedLeaf, unpaddedStats } from "./padding.ts";
import { type ColumnStats, isLeaf, type Leaf, type Predicate } from "./predicate.ts";

/** How many rows pass. "none" and "all" are certain; "some" is also the answer when nothing is known. */
export type Verdict = "none" | "some" | "all";

type Bounds = Pick<ColumnStats, "min" | "max">;

export function judge(predicate: Predicate, statsOf: (field: Field) => ColumnStats | undefined): Verdict {
  if (isLeaf(predicate)) {
    const stats = statsOf(predicate.field);
    if (stats === undefined) return "some";
    if (!mayLosePadding(predicate.field.type)) return judgeLeaf(predicate, stats);
    return judgeLeaf(unpaddedLeaf(predicate), unpaddedStats(stats));
  }
  if (predicate.op === "residual") return "some";
  if (predicate.op === "true" || predicate.op === "false") return certain(predicate.op === "true");
  const decisive = certain(predicate.op === "or");
  let verdict = opposite(decisive);
  for (const child of predicate.children) {
    const part = judge(child, statsOf);
    if (part === decisive) return decisive;
    if (part === "some") verdict = "some";
  }
  return verdict;
}

function judgeLeaf(leaf: Leaf, stats: ColumnStats): Verdict {
  const { nullCount, rowCount } = stats;
  const ofNulls = certain(testScalar(leaf, null));
  // Bounds beside a count that says "all null" contradict it, and then neither is believed.
  if (nullCount === rowCount) return stats.min === undefined && stats.max === undefined ? ofNulls : "some";
  const ofValues = judgeValues(leaf, stats);
  return nullCount === 0 ? ofValues : together(ofValues, ofNulls);
}

function judgeValues(leaf: Leaf, { min, max }: Bounds): Verdict {
  if (!isFloat(leaf.field.type)) return judgeWithin(leaf, { min, max });
  if (Number.isNaN(min) || Number.isNaN(max)) return judgeWithin(leaf, {});
  // Writers leave NaN out of bounds, and do not tell the two zeros apart.
  const ofNumbers = judgeWithin(leaf, { min: min === 0 ? -0 : min, max: max === 0 ? 0 : max });
  return together(ofNumbers, certain(testScalar(leaf, Number.NaN)));
}

function judgeWithin(leaf: Leaf, given: Bounds): Verdict {
  const isReversed = given.min !== undefined && given.max !== undefined && compareScalars(given.min, given.max) > 0;
  const bounds = isReversed ? {} : given;
  switch (leaf.op) {
    case "isNull":
      return "none";
    case "isNotNull":
      return "all";
    case "in":
      return judgeMembership(leaf.values, bounds);
    case "notIn":
      return opposite(judgeMembership(leaf.values, bounds));
    case "within": {
      const { edges, startsInside } = leaf;
      const below = bounds.min === undefined ? 0 : edgesUpTo(edges, bounds.min);
      const crosses = below < (bounds.max === undefined ? edges.length : edgesUpTo(edges, bounds.max));
      return crosses ? "some" : certain((below % 2 === 0) === startsInside);
    }
    case "like":
      return judgePattern(patternOf(leaf), bounds);
    case "notLike":
      return opposite(judgePattern(patternOf(leaf), bounds));
    default:
      return judgeOrder(ACCEPTED_ORDERS[leaf.op], leaf.value, bounds);
  }
}

function judgeOrder(accepted: number, literal: Scalar, { min, max }: Bounds): Verdict {
  const lowest = min === undefined ? BELOW : orderOf(min, literal);
  const highest = max === undefined ? ABOVE : orderOf(max, literal);
  const possible = lowest | highest | (lowest === highest ? 0 : EQUAL);
  if ((possible & accepted) === 0) return "none";
  return (possible & ~accepted) === 0 ? "all" : "some";
}

function judgeMembership(values: readonly Scalar[], bounds: Bounds): Verdict {
  const nearest = bounds.min === undefined ? 0 : lowerBound(values, bounds.min);
  return nearest === values.length ? "none" : judgeOrder(EQUAL, values[nearest], bounds);
}

/** Cutting texts to the prefix's length keeps their order, so the cut bounds bound the cut values. */
function judgePattern(pattern: LikePattern, { min, max }: Bounds): Verdict {
  const { prefix } = pattern;
  if (pattern.isLiteral) return judgeOrder(EQUAL, prefix, { min, max });
  const cut = (bound: Scalar | undefined): Scalar | undefined => (bound as Uint8Array)?.subarray(0, prefix.length);
  const verdict = judgeOrder(EQUAL, prefix, { min: cut(min), max: cut(max) });
  return verdict === "all" && !pattern.isPrefixOnly ? "some" : verdict;
}

function isFloat({ kind }: DataType): boolean {
  return kind === "float64" || kind === "float32" || kind === "float16";
}

function certain(passes: boolean): Verdict {
  return passes ? "all" : "none";
}

function opposite(verdict: Verdict): Verdict {
  return verdict === "some" ? verdict : certain(verdict === "none");
}

/** The verdict on two sets of rows taken as one. */
function together(a: Verdict, b: Verdict): Verdict {
  return a === b ? a : "some";
}

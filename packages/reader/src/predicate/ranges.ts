// Sets of ranges, as the values at which they begin and end.
import { filterInSteps, forEachInSteps, mapInSteps, type Steps, sortInSteps } from "@paimon-scan/base/steps";
import { type DataType, type Field, mayLosePadding } from "../types/data-type.ts";
import { countedRange } from "../types/integer-range.ts";
import { compareScalars, type Scalar } from "../types/scalar.ts";
import { allOf, anyOf, FALSE, isLeaf, type Junction, type Leaf, type Predicate, type Ranges } from "./predicate.ts";

/** Fewer comparisons than this are tested sooner one by one, and read better in a plan. */
const MIN_FOLDED_TERMS = 8;

/** The least value above this one. Undefined if there is none. */
export function successor(value: Scalar, type: DataType): Scalar | undefined {
  if (typeof value === "object") return new Uint8Array(Buffer.concat([value], value.length + 1));
  const range = countedRange(type);
  if (range) return (value as number) >= range.max ? undefined : typeof value === "bigint" ? value + 1n : +value + 1;
  if (Number.isNaN(value)) return undefined;
  if (value === 0) return Object.is(value, -0) ? 0 : Number.MIN_VALUE;
  const float = Float64Array.of(value as number);
  new BigInt64Array(float.buffer)[0] += (value as number) > 0 ? 1n : -1n;
  return float[0];
}

/** `edges` ascend, but may repeat: two that are equal cancel out. */
export function rangesAt(edges: readonly (Scalar | undefined)[], startsInside: boolean): Ranges {
  const kept: Scalar[] = [];
  for (const edge of edges) {
    if (edge === undefined) break;
    if (kept.length > 0 && compareScalars(kept[kept.length - 1], edge) === 0) kept.pop();
    else kept.push(edge);
  }
  return { edges: kept, startsInside };
}

/**
 * The values that pass a comparison or a list. `firstFrom` gives the first one that is not below a literal or, if
 * `strictly`, is above it.
 */
export function rangesOfLeaf(
  leaf: Leaf,
  firstFrom = (value: Scalar, strictly: boolean): Scalar | undefined =>
    strictly ? successor(value, leaf.field.type) : value,
): Ranges | undefined {
  if (leaf.op === "within")
    return rangesAt(
      leaf.edges.map((edge) => firstFrom(edge, false)),
      leaf.startsInside,
    );
  const around = (value: Scalar): (Scalar | undefined)[] => [firstFrom(value, false), firstFrom(value, true)];
  if ("values" in leaf) return rangesAt(leaf.values.flatMap(around), leaf.op === "notIn");
  if (!("value" in leaf)) return undefined;
  if (leaf.op === "eq" || leaf.op === "ne") return rangesAt(around(leaf.value), leaf.op === "ne");
  return rangesAt([firstFrom(leaf.value, leaf.op === "le" || leaf.op === "gt")], leaf.op === "lt" || leaf.op === "le");
}

/** The values that are in all of the sets, or in any. */
export function* combined(op: Junction["op"], sets: readonly Ranges[]): Steps<Ranges> {
  const changes: { edge: Scalar; change: number }[] = [];
  let depth = 0;
  yield* forEachInSteps(sets, ({ edges, startsInside }) => {
    depth += +startsInside;
    for (const [i, edge] of edges.entries()) changes.push({ edge, change: (i % 2 === 0) === startsInside ? -1 : 1 });
  });
  const needed = op === "and" ? sets.length : 1;
  const startsInside = depth >= needed;
  const edges: Scalar[] = [];
  const sorted = yield* sortInSteps(changes, (a, b) => compareScalars(a.edge, b.edge));
  yield* forEachInSteps(sorted, ({ edge, change }, i) => {
    depth += change;
    if (i + 1 < sorted.length && compareScalars(edge, sorted[i + 1].edge) === 0) return;
    if (depth >= needed !== ((edges.length % 2 === 0) === startsInside)) edges.push(edge);
  });
  return { edges, startsInside };
}

/** The same test, for what knows only comparisons. */
export function asComparisons(field: Field, { edges, startsInside }: Ranges): Predicate {
  if (edges.length === 0) return startsInside ? { op: "isNotNull", field } : FALSE;
  const ranges: Predicate[] = [];
  for (let i = startsInside ? -1 : 0; i < edges.length; i += 2) {
    const [low, high] = [edges[i], edges[i + 1]];
    const next = low === undefined || high === undefined ? undefined : successor(low, field.type);
    if (next !== undefined && compareScalars(next, high) === 0) ranges.push({ op: "eq", field, value: low });
    else if (low === undefined) ranges.push({ op: "lt", field, value: high });
    else if (high === undefined) ranges.push({ op: "ge", field, value: low });
    else
      ranges.push(
        allOf([
          { op: "ge", field, value: low },
          { op: "lt", field, value: high },
        ]),
      );
  }
  return anyOf(ranges);
}

/** The leaf, or its comparisons if it is a set of ranges. */
export function withoutRangeSet(leaf: Leaf): Predicate {
  return leaf.op === "within" ? asComparisons(leaf.field, leaf) : leaf;
}

export function inRanges(field: Field, { edges, startsInside }: Ranges): Predicate {
  const ranges = { edges, startsInside };
  return edges.length < MIN_FOLDED_TERMS ? asComparisons(field, ranges) : { op: "within", field, ...ranges };
}

/** Gathers each column's many ranges under an OR, or its many gaps under an AND, into one sorted set. */
export function* foldRanges(predicate: Predicate): Steps<Predicate> {
  if (!("children" in predicate) || predicate.children.length < MIN_FOLDED_TERMS) return predicate;
  const fields = yield* mapInSteps(predicate.children, comparedField);
  const byField = new Map<Field, Predicate[]>();
  yield* forEachInSteps(fields, (field, i) => {
    if (field && !byField.get(field)?.push(predicate.children[i])) byField.set(field, [predicate.children[i]]);
  });
  const folded: Predicate[] = [];
  for (const [field, parts] of byField) {
    if (parts.length < MIN_FOLDED_TERMS) byField.delete(field);
    else folded.push(inRanges(field, yield* rangesOf({ op: predicate.op, children: parts })));
  }
  const others = yield* filterInSteps(predicate.children, (_, i) => !byField.has(fields[i] as Field));
  return (predicate.op === "and" ? allOf : anyOf)([...folded, ...others]);
}

/** A longer list is searched faster as it is. */
const MAX_FOLDED_VALUES = 1024;

/** The one column that the predicate compares with literals, if that is all that it does. */
function comparedField(predicate: Predicate): Field | undefined {
  if (isLeaf(predicate)) {
    const { field } = predicate;
    if (mayLosePadding(field.type) || field.type.kind === "boolean" || field.type.kind === "float16") return undefined;
    const isShortList = "values" in predicate && predicate.values.length <= MAX_FOLDED_VALUES;
    return isShortList || "value" in predicate || "edges" in predicate ? field : undefined;
  }
  if (!("children" in predicate)) return undefined;
  const field = comparedField(predicate.children[0]);
  return field && predicate.children.every((child, i) => i === 0 || comparedField(child) === field) ? field : undefined;
}

const PARTS_PER_STEP = 128;

function* rangesOf(predicate: Predicate): Steps<Ranges> {
  if (isLeaf(predicate)) return rangesOfLeaf(predicate) as Ranges;
  const { op, children } = predicate as Junction;
  const sets: Ranges[] = [];
  for (const child of children) if (sets.push(yield* rangesOf(child)) % PARTS_PER_STEP === 0) yield;
  return yield* combined(op, sets);
}

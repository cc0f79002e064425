// Files are sorted by the primary key, so that order needs no sort: one task merges all the buckets as it reads them.

import { mapInSteps, type Steps, sortInSteps } from "@paimon-scan/base/steps";
import type { Plan } from "@paimon-scan/planner/plan";
import { resolveLayout } from "@paimon-scan/planner/scan/layout";
import type { Answer, SortKey } from "@paimon-scan/reader/expression/answer";
import { mayShift } from "@paimon-scan/reader/predicate/altered-times";
import { fetchesBlobs } from "@paimon-scan/reader/scan/read-context";
import type { Split } from "@paimon-scan/reader/scan/split";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import { type Field, isFloat, isNested, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { keyOrderedWorkload } from "../engine/cut-tasks.ts";
import type { Capacity, Workload } from "../engine/workload.ts";
import { MAX_KEPT_ROWS } from "./ranker.ts";
import { splitStats } from "./reading.ts";

/** Each chain holds pages of its own, so more would not fit any budget. */
const MAX_CHAINS = 1024;

/** Undefined if the answer is not in the order of the primary key, or too many buckets overlap. */
export function* inKeyOrder(
  plan: Plan,
  { grouping, order, limit }: Answer,
  capacity: Capacity,
): Steps<Workload | undefined> {
  // Every chain would fetch blobs for its first rows, where two rounds fetch only the winners'.
  if (limit !== undefined && limit <= MAX_KEPT_ROWS && fetchesBlobs(plan.query.columns)) return undefined;
  const fields = grouping || !plan.isSortedByKey ? undefined : keyFieldsOf(plan, order);
  const chains = fields && (yield* chainsOf(plan, order, fields));
  if (!chains || chains.length === 0) return undefined;
  const { options, ...layout } = resolveLayout(plan.layouts[0], chains[0]);
  const { answer, ...query } = plan.query;
  return keyOrderedWorkload(chains, order, layout, { ...query, limit }, capacity);
}

/** A partition's columns are constant in a split, and so may stand anywhere in the order. */
function keyFieldsOf({ layouts: [layout], splits }: Plan, order: readonly SortKey[]): Field[] | undefined {
  const sortKey = sortKeyOf(layout);
  const fields: Field[] = [];
  let next = 0;
  for (const { expression, descending, nullsFirst } of order) {
    if (expression.op !== "column") return undefined;
    const { field } = expression;
    fields.push(field);
    if (layout.partitionKeys.includes(field.name)) continue;
    if (field.id !== sortKey[next++]?.id || descending || !nullsFirst) return undefined;
  }
  // Files do not sort these as a query does.
  const isOtherwise = ({ type }: Field): boolean =>
    isFloat(type) ||
    isNested(type) ||
    mayLosePadding(type) ||
    (type.kind === "timestamp" && splits.some(({ files }) => files.some(({ path }) => mayShift(type, path))));
  return next === sortKey.length && ![...fields, ...sortKey].some(isOtherwise) ? fields : undefined;
}

/** Deals the splits into as few chains as their bounds allow. Each is read as a merge, which keeps to its allowance. */
function* chainsOf(plan: Plan, order: readonly SortKey[], fields: readonly Field[]): Steps<Split[][] | undefined> {
  const compare = (a: readonly Scalar[], b: readonly Scalar[]): number => {
    const at = a.findIndex((value, i) => compareScalars(value, b[i]) !== 0);
    return at < 0 ? 0 : (order[at].descending ? -1 : 1) * compareScalars(a[at], b[at]);
  };
  const spans = yield* mapInSteps(plan.splits, (split) => {
    const stats = fields.map((field) => splitStats(split, field, plan));
    const isKnown = stats.every((one) => one?.nullCount === 0 && one.min !== undefined);
    const [first, last] = [true, false].map((isFirst) =>
      stats.map((one, i) => (isFirst === order[i].descending ? one?.max : one?.min) as Scalar),
    );
    const merge: Split =
      split.kind === "merge" ? split : { ...split, kind: "merge", runs: split.files.map((_, i) => [i]) };
    return { merge, first, last, isKnown };
  });
  const chains: { splits: Split[]; last?: Scalar[] }[] = spans
    .filter(({ isKnown }) => !isKnown)
    .map(({ merge }) => ({ splits: [merge] }));
  const known = yield* sortInSteps(
    spans.filter(({ isKnown }) => isKnown),
    (a, b) => compare(a.first, b.first),
  );
  for (const [i, { merge, first, last }] of known.entries()) {
    if (chains.length > MAX_CHAINS) return undefined;
    const chain = chains.find((one) => one.last && compare(one.last, first) < 0);
    chain?.splits.push(merge);
    if (chain) chain.last = last;
    else chains.push({ splits: [merge], last });
    if (i % 64 === 63) yield;
  }
  return chains.map(({ splits }) => splits);
}

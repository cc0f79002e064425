import { filterInSteps, mapInSteps, STEP_ITEMS, type Steps, sortInSteps } from "@paimon-scan/base/steps";
import { namesAlteredTime } from "@paimon-scan/reader/predicate/altered-times";
import { onWrittenText } from "@paimon-scan/reader/predicate/padding";
import { isLeaf, mapLeaves, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { type Field, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { compareKeys } from "./sections.ts";

/** A product of IN lists is given up beyond this many keys. */
const MAX_COMBINATIONS = 20_000;
/** And all products beyond this many together, as a short filter can hold very many. */
const MAX_TOTAL_COMBINATIONS = 500_000;

/** Values for some of the fields; a hole stands for any value. */
type PartialKey = (Scalar | undefined)[];

interface Budget {
  combinations: number;
  /** The conditions and keys that have been gone through since the last step. */
  work: number;
}

/** Distinct and ascending keys, one of which every passing row has; absent if the filter does not pin all of the fields. */
export function* wantedKeys(predicate: Predicate, fields: readonly Field[]): Steps<Scalar[][] | undefined> {
  const asWritten = fields.some(({ type }) => mayLosePadding(type)) ? mapLeaves(predicate, onWrittenText) : predicate;
  const keys = yield* partialKeys(asWritten, fields, { combinations: MAX_TOTAL_COMBINATIONS, work: 0 });
  const isWhole = (key: PartialKey): key is Scalar[] => !key.includes(undefined);
  if (!keys?.every(isWhole)) return undefined;
  const sorted = yield* sortInSteps(keys, compareKeys);
  return yield* filterInSteps(sorted, (key, i) => i === 0 || compareKeys(sorted[i - 1], key) !== 0);
}

function* partialKeys(predicate: Predicate, fields: readonly Field[], budget: Budget): Steps<PartialKey[] | undefined> {
  if (isLeaf(predicate)) {
    const position = fields.findIndex((field) => field.id === predicate.field.id);
    const values = predicate.op === "eq" ? [predicate.value] : predicate.op === "in" ? predicate.values : undefined;
    if (position < 0 || !values || namesAlteredTime(predicate)) return undefined;
    return yield* mapInSteps(values, (value) => fields.map((_, i) => (i === position ? value : undefined)));
  }
  if (!("children" in predicate)) return predicate.op === "false" ? [] : undefined;
  let keys: PartialKey[] | undefined = predicate.op === "or" ? [] : undefined;
  for (const child of predicate.children) {
    const part = yield* partialKeys(child, fields, budget);
    if (predicate.op === "and") keys = keys && part ? yield* combine(keys, part, budget) : (keys ?? part);
    else if (!part) return undefined;
    else for (const key of part) keys?.push(key);
    budget.work += 1 + (part?.length ?? 0);
    if (budget.work < STEP_ITEMS) continue;
    budget.work = 0;
    yield;
  }
  return keys;
}

/** Where both sides pin a field, the left one stands: too many keys only cost time. */
function* combine(left: PartialKey[], right: PartialKey[], budget: Budget): Steps<PartialKey[]> {
  const count = left.length * right.length;
  if (count > budget.combinations || count > Math.max(MAX_COMBINATIONS, left.length, right.length)) return left;
  budget.combinations -= count;
  return yield* mapInSteps(new Array(count), (_, at) => {
    const other = right[at % right.length];
    return left[Math.floor(at / right.length)].map((value, i) => value ?? other[i]);
  });
}

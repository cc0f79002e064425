// Keys in other terms: as filters, and as text.
import type { Key } from "@paimon-scan/planner/keys/sections";
import { paced } from "@paimon-scan/planner/pacing";
import { allOf, anyOf, FALSE, oneOf, type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { distinctInSteps, type Scalar } from "@paimon-scan/reader/types/scalar";
import type { KeyRange } from "./home.ts";

/** Up to this many keys are each tested in full. For more, one IN list a column is faster, though it lets extra rows by. */
export const MAX_EXACT_KEYS = 64;

export async function keysPredicate(fields: readonly Field[], keys: readonly Key[]): Promise<Predicate> {
  const matching = async (group: readonly Key[]): Promise<Predicate> => {
    const tests: Predicate[] = [];
    for (const [i, field] of fields.entries()) {
      const candidates = group.map((key) => key[i]);
      const values = await paced(distinctInSteps(candidates.filter((value) => value !== null)));
      tests.push(anyOf([oneOf(field, values), candidates.includes(null) ? { op: "isNull", field } : FALSE]));
    }
    return allOf(tests);
  };
  if (fields.length === 1 || keys.length > MAX_EXACT_KEYS) return matching(keys);
  return anyOf(await Promise.all(keys.map((key) => matching([key]))));
}

/** For ends that hold no null. */
export function rangePredicate(fields: readonly Field[], { low, high }: KeyRange): Predicate {
  // Each column's bound stands alone first, where pruning can use it.
  const beyond = (end: Key, strict: "gt" | "lt", last: "ge" | "lt", i = 0): Predicate => {
    const [field, value] = [fields[i], end[i] as Scalar];
    if (i === fields.length - 1) return { op: last, field, value };
    const decided = anyOf([{ op: strict, field, value }, beyond(end, strict, last, i + 1)]);
    return allOf([{ op: strict === "gt" ? "ge" : "le", field, value }, decided]);
  };
  return allOf([low ? beyond(low, "gt", "ge") : TRUE, high ? beyond(high, "lt", "lt") : TRUE]);
}

/** Equal for equal keys of the same columns. */
export function identityOf(key: Key): string {
  const textOf = (value: Scalar | null): string => {
    if (value instanceof Uint8Array) return `x${Buffer.from(value).toString("hex")}`;
    return Object.is(value, -0) ? "-0" : String(value);
  };
  return key.map(textOf).join(",");
}

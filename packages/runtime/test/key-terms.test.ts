import { testScalar } from "@paimon-scan/reader/predicate/meaning";
import { FALSE, mapLeaves, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { expect, test } from "vitest";
import { rangePredicate } from "../src/lookup/key-terms.ts";

test("a range of keys of three columns passes exactly the keys from its low end up to its high one", () => {
  const fields: Field[] = [0, 1, 2].map((id) => ({ id, name: `k${id}`, type: { kind: "int32", nullable: false } }));
  const keys = Array.from({ length: 27 }, (_, n) => [...n.toString(3).padStart(3, "0")].map(Number));
  const ends = [undefined, ...keys.keys()];
  for (const [low, high] of ends.flatMap((one) => ends.map((other) => [one, other]))) {
    const predicate = rangePredicate(fields, { low: keys[low ?? -1], high: keys[high ?? -1] });
    const passes = (key: number[]) =>
      mapLeaves(predicate, (leaf) => (testScalar(leaf, key[leaf.field.id]) ? TRUE : FALSE)).op === "true";
    expect(keys.filter(passes)).toEqual(keys.slice(low, high));
  }
});

import { atOnce } from "@paimon-scan/base/steps";
import { expect, test } from "vitest";
import { unpackLists, withPackedLists } from "../src/pool/packed-lists.ts";

const field = { id: 0, name: "k", type: { kind: "int32", nullable: false } };
const listOf = (length, valueAt) => Array.from({ length }, (_, i) => valueAt(i));

function workloadOf(values) {
  const children = [
    { op: "notIn", field, values },
    { op: "in", field, values: values.slice(0, 2) },
  ];
  const query = {
    columns: [field],
    predicate: {
      op: "or",
      children: [
        { op: "isNull", field },
        { op: "and", children },
      ],
    },
  };
  const units = [{ split: { keys: [values, values.toReversed()] } }, { split: {} }, { file: { path: "a" } }];
  return { query, shares: [{ units, bytes: 1 }] };
}

test.each([
  ["integers of 128 bits", (i) => (BigInt(i) << 100n) - 7n],
  ["floats", (i) => [Number.NaN, -0, 0, Number.NEGATIVE_INFINITY][i] ?? i / 3],
  ["bytes", (i) => new TextEncoder().encode("é".repeat(i % 40))],
])("long lists of %s arrive as they were, and do not travel as arrays", (_, valueAt) => {
  const workload = workloadOf(listOf(2500, valueAt));
  const { query, shares } = atOnce(withPackedLists(workload));
  expect(query.predicate.children[1].children[0].values).not.toBeInstanceOf(Array);
  expect(shares[0].units[0].split.keys[1]).not.toBeInstanceOf(Array);
  const original = workloadOf(listOf(2500, valueAt));
  expect(workload).toEqual(original);
  const task = unpackLists(structuredClone({ query, units: shares[0].units }));
  expect(task).toEqual({ query: original.query, units: original.shares[0].units });
});

test("a workload with short lists is left alone", () => {
  const workload = workloadOf([1, 2, 3]);
  expect(withPackedLists(workload).next()).toEqual({ done: true, value: workload });
});

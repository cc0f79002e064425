import { TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { expect, test } from "vitest";
import { keptHomeIfLight } from "../src/answers/light-work.ts";

const fields: Field[] = [0, 1, 2, 3].map((id) => ({ id, name: `c${id}`, type: { kind: "int64", nullable: true } }));
const USUAL = { rowCount: 1e6, size: 30e6, rows: undefined as number[] | undefined, kind: "plain", op: "column" };

/** A grouping by one column of two files, each a task. */
function sharesOf(changes: Partial<typeof USUAL>, pool = { isCommand: true, size: 2 }) {
  const { kind, op, ...file } = { ...USUAL, ...changes };
  const shares = [0, 1].map((origin) => ({ units: [{ split: { kind, layout: 0, files: [file] }, origin }], bytes: 1 }));
  const workload = { shares, query: { columns: [fields[0]], predicate: TRUE } };
  const reduction = { kind: "group", grouping: { keys: [{ op, field: fields[0] }], aggregates: [] } };
  const kept = keptHomeIfLight(
    workload as never,
    reduction as never,
    { layouts: [{ fields }] } as never,
    pool as never,
  );
  expect(kept.shares.flatMap(({ units }) => units)).toEqual(shares.flatMap(({ units }) => units));
  return [kept.shares.length, kept.staysHome];
}

test("the command keeps a light answer on its own thread, as one task", () => {
  expect(sharesOf({})).toEqual([1, true]);
  expect(sharesOf({ rowCount: 1e9, size: 1e10, rows: [5, 6] })).toEqual([1, true]);
});

test.each([
  ["many rows", { rowCount: 1e8 }, undefined],
  ["many bytes", { size: 1e9 }, undefined],
  ["a merge", { kind: "merge" }, undefined],
  ["a computed key", { op: "call" }, undefined],
  ["many cores", {}, { isCommand: true, size: 8 }],
  ["an application", {}, { isCommand: false, size: 2 }],
])("%s leaves it to the threads", (_, changes, pool) => {
  expect(sharesOf(changes, pool)).toEqual([2, undefined]);
});

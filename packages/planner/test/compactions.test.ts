import { mergeRulesOf } from "@paimon-scan/reader/merge/merge-options";
import { expect, test } from "vitest";
import { keepsMergedRows, mayTie } from "../src/changes/compactions.ts";

const fields = ["int32", "int64", "float64"].map((kind, id) => ({ id, name: kind, type: { kind, nullable: true } }));
const file = (minSequence, maxSequence, deleteRowCount = 0) => ({
  minSequence,
  maxSequence,
  deleteRowCount,
  schemaId: 0,
});
const OTHERS = { none: [], older: [file(0n, 9n)], newer: [file(30n, 39n)], between: [file(15n, 24n)] };
const sums = (column) => ({ "merge-engine": "aggregation", [`fields.${column}.aggregate-function`]: "sum" });

function isPassedOver(options, others, deletes = 0, { writtenUnder = options, writerVersion = "java-2.0.0" } = {}) {
  const rules = mergeRulesOf({ fields, primaryKeys: ["int32"], partitionKeys: [] } as never, options);
  const rewrite = { removed: [file(10n, 19n), file(20n, 29n, deletes)], added: [file(10n, 29n)] };
  const [compaction, scan] = [{ schema: { options }, writerVersion }, { schemaOf: () => ({ options: writtenUnder }) }];
  return keepsMergedRows(rewrite as never, OTHERS[others], rules, compaction as never, scan as never);
}

test.each([
  [{}, "older", 1],
  [{}, "between", 0],
  [{ "sequence.field": "int64" }, "none", 1],
  [{ "merge-engine": "first-row" }, "newer", 0],
  [{ "merge-engine": "partial-update" }, "older", 0],
  [sums("int64"), "newer", 0],
  [sums("float64"), "none", 1],
])("under %j, beside %s files and with %d deletes, a compaction keeps every row", (options, others, deletes) => {
  expect(isPassedOver(options, others, deletes)).toBe(true);
});

test.each([
  ["a dropped delete may have hidden a later record", { "sequence.field": "int64" }, "newer", 1],
  ["or one of another writer", {}, "between", 1],
  ["floats are added in another order", sums("float64"), "older", 0],
  ["a record between the merged ones moves", { "merge-engine": "partial-update" }, "between", 0],
  ["a later record may belong between them", { ...sums("int64"), "sequence.field": "float64" }, "newer", 0],
  ["a retraction may be folded into a null", sums("int64"), "older", 1],
  ["a delete is folded away", { ...sums("int64"), "aggregation.remove-record-on-delete": "true" }, "none", 1],
])("a compaction is read where %s", (_, options, others, deletes) => {
  expect(isPassedOver(options, others, deletes)).toBe(false);
});

test("a compaction is read if its writer had other rules", () => {
  expect(isPassedOver(sums("int64"), "none", 0, { writtenUnder: { "merge-engine": "aggregation" } })).toBe(false);
});

test("deletes that remove rows are passed over only in whole histories, compacted by the release that is followed", () => {
  const options = { "merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true" };
  const beside = (others) => isPassedOver(options, others, 1, { writerVersion: "java-2.1.0-3a5ffe7" });
  expect([beside("none"), beside("older")]).toEqual([true, false]);
});

test("records may tie only where both keys and sequence numbers overlap", () => {
  const ties = (min, from) => {
    const ranged = [
      { min: [0], max: [9], entry: file(0n, 9n) },
      { min: [min], max: [min + 9], entry: file(from, from + 9n) },
    ];
    return mayTie({ ranged, unranged: [] } as never);
  };
  expect([ties(9, 9n), ties(10, 9n), ties(9, 10n)]).toEqual([true, false, false]);
});

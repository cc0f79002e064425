import { describe, expect, test } from "vitest";
import type { IndexManifestEntry } from "../src/manifest/entry.ts";
import { type FileSpec, planOf, type TableSpec } from "./support/evolution-scope.ts";
import { type IndexContent, writeBTree, writeKeySummary } from "./support/index-writer.ts";

interface IndexSpec {
  fieldId?: number;
  start?: number;
  builtFrom?: number;
  partitionKey?: string;
  /** The row, of ten, that has the key 7, in each of its parts. */
  row?: number;
  nulls?: number[];
  extraFieldIds?: number[];
}

function index(spec: IndexSpec = {}) {
  const { fieldId = 0, start = 0, builtFrom, partitionKey = "", row = 3, nulls = [], extraFieldIds = [] } = spec;
  const seven = [7, 0, 0, 0];
  const key = extraFieldIds.length === 0 ? seven : [0, 0, ...seven, ...extraFieldIds.flatMap(() => seven)];
  const content: IndexContent = { entries: [[Buffer.from(key), [row]]], nulls, keysPerBlock: 1 };
  const bytes = writeBTree(content);
  const sourceMeta = builtFrom && Buffer.from(`4445495800000001${builtFrom.toString(16).padStart(16, "0")}`, "hex");
  const range = { rowRangeStart: start, rowRangeEnd: start + 9 };
  const globalIndex = { ...range, fieldId, extraFieldIds, indexMeta: writeKeySummary(content), sourceMeta };
  const entry = {
    indexType: "btree",
    fileName: JSON.stringify(spec),
    fileSize: bytes.length,
    partitionKey,
    globalIndex,
  };
  return { entry: entry as unknown as IndexManifestEntry, bytes };
}

const ab = (spec: IndexSpec = {}) => index({ extraFieldIds: [1], ...spec });

const groupsOf = async (table: TableSpec, where = "a = 7", options = {}) =>
  (await planOf(table, where, ["a"], options)).groups;
const base: FileSpec = { fileName: "base", columns: { a: undefined, b: undefined, c: undefined } };
const later: FileSpec = { ...base, fileName: "later", firstRowId: 10, sequence: 3 };
const update: FileSpec = { fileName: "update", sequence: 3, columns: { a: undefined } };

describe("rows that an index does not cover", () => {
  const table = { files: [base, later], indexes: [index({ builtFrom: 1 })] };

  test.each([
    [{}, ["base[3,4]", "later"]],
    [{ "scalar-index.search-mode": "detail" }, ["base[3,4]", "later"]],
    [{ "global-index.search-mode": "FAST" }, ["base[3,4]"]],
    [{ "global-index.search-mode": "fast", "scalar-index.search-mode": "full" }, ["base[3,4]", "later"]],
    [{ "global-index.enabled": "false" }, ["base", "later"]],
  ])("under %o", async (options, groups) => {
    expect(await groupsOf(table, "a = 7", options)).toEqual(groups);
  });

  test.each([
    ["a = 7 AND c = 1", ["base[3,4]", "later"]],
    ["a = 7 OR c = 1", ["base", "later"]],
    ["a = 7 AND b = 7", ["base[3,4]", "later[5,6]"]],
    ["a = 7 OR b = 7", ["base", "later"]],
    ["(a = 8 AND c = 1) OR a = 7", ["base[3,4]", "later"]],
  ])("are found for %s, where a and b cover different rows", async (where, groups) => {
    const indexes = [...table.indexes, index({ fieldId: 1, start: 10, row: 5 })];
    expect(await groupsOf({ ...table, indexes }, where)).toEqual(groups);
  });

  test("include those of another partition that has the same row IDs", async () => {
    const files = ["p", "q", "r"].map((name) => ({ ...base, fileName: name, partitionKey: name }));
    const indexes = [index({ partitionKey: "p" }), index({ partitionKey: "q", row: 6 })];
    expect(await groupsOf({ files, indexes, partitionKeys: ["c"] })).toEqual(["p[3,4]", "q[6,7]", "r"]);
  });
});

describe("an index", () => {
  const IGNORE = { "global-index.column-update-action": "IGNORE" };
  const withoutA = { ...base, columns: { b: undefined } };
  const withoutB = { ...base, columns: { a: undefined } };
  const updateB = { ...update, columns: { b: undefined } };
  const compacted = { ...base, source: 1 };
  const retyped = ["a b c", "a:int64 b c", "a b c"];
  const recent = { ...later, schemaId: 2 };

  test.each<[string, TableSpec, object?]>([
    ["it was built after the update", { files: [base, update], indexes: [index({ builtFrom: 3 })] }, IGNORE],
    ["another column was updated", { files: [base, { ...update, columns: { b: undefined } }], indexes: [index()] }],
    ["the rows were never rewritten", { files: [base], indexes: [index()] }, IGNORE],
    ["the column was filled once, and it has no nulls", { files: [withoutA, update], indexes: [index()] }],
    ["writers check for it, after a compaction", { files: [compacted], indexes: [index()] }],
    ["the column was renamed", { files: [base], indexes: [index()], schemas: ["a b c", "x b c", "a b c"] }],
    ["it is newer than the type", { files: [base, recent], indexes: [index({ builtFrom: 3 })], schemas: retyped }],
  ])("is trusted if %s", async (_, table, options) => {
    const { groups, scope } = await planOf(table, "a = 7", ["a"], options);
    expect([groups[0].slice(-5), scope.indexes]).toEqual(["[3,4]", ["btree(a)"]]);
  });

  test.each<[string, TableSpec, object?]>([
    ["the column was updated after it", { files: [base, update], indexes: [index({ builtFrom: 2 })] }],
    ["its age is unknown and the column was updated", { files: [base, update], indexes: [index()] }],
    ["its nulls may date from before the column", { files: [withoutA, update], indexes: [index({ nulls: [1] })] }],
    ["a compaction may hide an ignored update", { files: [compacted], indexes: [index()] }, IGNORE],
    ["the type changed after it", { files: [base, recent], indexes: [index({ builtFrom: 2 })], schemas: retyped }],
    ["its second column was updated", { files: [base, updateB], indexes: [ab({ builtFrom: 2 })] }],
    ["its second column may have been filled since", { files: [withoutB, updateB], indexes: [ab()] }],
    ["its second column was dropped", { files: [base], indexes: [ab()], schemas: ["a b c", "a - c"] }],
    ["its second column was retyped", { files: [base], indexes: [ab()], schemas: ["a b c", "a b:float32 c"] }],
  ])("is not trusted, even in fast mode, if %s", async (_, table, options) => {
    for (const mode of ["full", "fast"]) {
      const [first] = await groupsOf(table, "a = 7", { ...options, "scalar-index.search-mode": mode });
      expect(first).toMatch(/^(base|update)$/);
    }
  });
});

describe("among indexes that share columns", () => {
  const [a, b, c] = [0, 1, 2].map((fieldId) => index({ fieldId }));
  const cba = index({ fieldId: 2, extraFieldIds: [1, 0] });

  test.each([
    ["a = 7", [a, b, ab()], ["btree(a)"]],
    ["a = 7", [b, ab()], ["btree(a, b)"]],
    ["b = 7", [a, b, ab()], ["btree(b)"]],
    ["a = 7 AND b = 7", [a, b, ab()], ["btree(a, b)"]],
    ["a IN (6, 7) AND b BETWEEN 1 AND 9", [a, b, ab()], ["btree(a, b)"]],
    ["a > 1 AND b = 7", [a, b, ab()], ["btree(a)", "btree(b)"]],
    ["a = 7 AND b = 7 AND c = 7", [c, ab()], ["btree(a, b)", "btree(c)"]],
    ["a = 7 AND b = 7 AND c = 7", [a, c, ab(), cba], ["btree(c, b, a)"]],
    ["(a = 7 AND b = 7) OR c = 7", [a, c, ab()], ["btree(a, b)", "btree(c)"]],
  ])("%s takes the fewest, case %#", async (where, indexes, used) => {
    const { groups, scope } = await planOf({ files: [base], indexes }, where, ["a"]);
    expect([groups, scope.indexes]).toEqual([["base[3,4]"], used]);
  });

  test.each(["full", "fast"])("a spare one serves the rows that the best does not cover, in %s mode", async (mode) => {
    const table = { files: [base, later], indexes: [ab(), a, index({ start: 10, row: 5 })] };
    const groups = await groupsOf(table, "a = 7 AND b = 7", { "scalar-index.search-mode": mode });
    expect(groups).toEqual(["base[3,4]", "later[5,6]"]);
  });

  test("a spare one stands in for one that is stale or damaged", async () => {
    const updated = [base, { ...update, columns: { b: undefined } }];
    const damaged = { ...ab(), bytes: ab().bytes.map((byte, i) => (i === 0 ? ~byte : byte)) };
    for (const table of [
      { files: updated, indexes: [ab({ builtFrom: 2 }), a] },
      { files: [base], indexes: [damaged, a] },
    ]) {
      expect((await groupsOf(table, "a = 7 AND b = 7"))[0]).toMatch(/\[3,4]$/);
    }
  });
});

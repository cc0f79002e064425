import { tableSettings } from "@paimon-scan/base/settings";
import type { DataFile } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { ROW_ID } from "@paimon-scan/reader/types/system-fields";
import { describe, expect, test } from "vitest";
import { bindFilter } from "../../reader/test/support/bind-filter.ts";
import { parseSql } from "../../reader/test/support/parse-sql.ts";
import { ProjectedSchemaCache } from "../src/evolution/projected-schemas.ts";
import { narrowByRowId } from "../src/evolution/row-id-filter.ts";
import type { TableSchema } from "../src/metadata/table-schema.ts";
import { type FileSpec, planOf, type TableSpec } from "./support/evolution-scope.ts";

const groupsOf = async (...request: Parameters<typeof planOf>) => (await planOf(...request)).groups;
const base: FileSpec = { fileName: "base", columns: { a: [1, 5, 0], b: [1, 5, 0] } };
const update: FileSpec = { fileName: "update", sequence: 2, columns: { a: [10, 15, 0] } };

test("a file of another name loses its statistics only if its rows are unnumbered, as migration leaves them", async () => {
  expect(await groupsOf({ files: [base] }, "a = 9")).toEqual([]);
  expect(await groupsOf({ files: [{ ...base, sequence: 0 }] }, "a = 9")).toEqual(["base"]);
});

describe("groups", () => {
  test("are the files that overlap, newest first; ranges that only touch stay apart", async () => {
    const { groups, splits } = await planOf({ files: [{ ...base, fileName: "next", firstRowId: 10 }, base, update] });
    expect(groups).toEqual(["update+base", "next"]);
    expect(splits.map(({ kind }) => kind)).toEqual(["stitch", "plain"]);
  });

  test("do not reach across partitions", async () => {
    expect(await groupsOf({ files: [base, { ...update, partitionKey: "other" }] })).toEqual(["base", "update"]);
  });

  test("are refused if their files cover different rows, and are not judged by the statistics of a part", async () => {
    const planning = planOf({ files: [base, { ...update, firstRowId: 5, rowCount: 5 }] }, "a = 3", ["a"]);
    await expect(planning).rejects.toMatchObject({ code: "CORRUPT", file: "update" });
  });

  test.each([
    [["a"], undefined, "update"],
    [["b"], undefined, "base"],
    [["a"], "b = 2", "update+base"],
    [["c"], undefined, "update"],
    [[], undefined, "update"],
    [["b", "_SEQUENCE_NUMBER"], undefined, "update+base"],
  ])("keep only the files that supply %o and %s", async (select, where, kept) => {
    expect(await groupsOf({ files: [base, update] }, where, select)).toEqual([kept]);
  });

  test("keep the anchor's deletion vector when the anchor is trimmed", async () => {
    const files = [{ ...base, fileName: "z" }, base, update];
    const { splits } = await planOf({ files, vectors: ["base", "z", "update"] }, undefined, ["a"]);
    expect(splits[0].files).toMatchObject([{ path: "update", deletionVector: { path: "vector-of-base" } }]);
  });

  test.each(["x.vector.lance", "x.vector.json"])("refuse %s only if its column is needed", async (fileName) => {
    const files = [base, { fileName, firstRowId: 2, rowCount: 3, columns: { c: undefined } }];
    expect(await groupsOf({ files }, undefined, ["a"])).toEqual(["base"]);
    const refusal = { code: "UNSUPPORTED", file: fileName, message: expect.stringContaining('"c"') };
    await expect(planOf({ files })).rejects.toMatchObject(refusal);
    await expect(planOf({ files }, "c = 1", ["a"])).rejects.toMatchObject(refusal);
  });
});

describe("side files", () => {
  const side = (fileName: string, firstRowId: number, rowCount: number, sequence = 1, names = "c"): FileSpec => {
    const columns = Object.fromEntries([...names].map((name) => [name, undefined]));
    return { fileName, firstRowId, rowCount, sequence, columns };
  };
  const blobs = [base, side("0.blob", 0, 4), side("1.blob", 4, 6), side("2.blob", 2, 8, 2)];
  const vectors = [base, side("0.vector.orc", 0, 4), side("1.vector.orc", 4, 6), side("2.vector.orc", 2, 8, 2)];

  test.each([
    [blobs, undefined, "base+2.blob+0.blob+1.blob"],
    [blobs, "_ROW_ID = 1", "base[1,2]+0.blob"],
    [blobs, "_ROW_ID = 3", "base[3,4]+2.blob+0.blob"],
    [vectors, undefined, "base+2.vector.orc+0.vector.orc"],
    [vectors, "_ROW_ID = 3", "base[3,4]+2.vector.orc"],
    [[base, side("0.blob", 0, 4)], "_ROW_ID = 7", "base[7,8]"],
  ])("are kept, newest first, if they may have a wanted row's value: case %#", async (files, where, kept) => {
    expect(await groupsOf({ files }, where)).toEqual([kept]);
  });

  test("hide older ones only in their own columns", async () => {
    const files = [base, side("0.vector.orc", 0, 10, 1, "cd"), side("1.vector.orc", 0, 10, 2)];
    const table = { files, schemas: ["a b c d"] };
    expect(await groupsOf(table, undefined, ["c"])).toEqual(["base+1.vector.orc"]);
    expect(await groupsOf(table, undefined, ["c", "d"])).toEqual(["base+1.vector.orc+0.vector.orc"]);
  });

  test("keep their column from being taken for null", async () => {
    expect(await groupsOf({ files: blobs }, "c IS NOT NULL AND _ROW_ID = 1")).toEqual(["base[1,2]+0.blob"]);
  });

  test.each([
    ["span two data files", [base, { ...base, fileName: "next", firstRowId: 10 }, side("x.blob", 5, 10)]],
    ["have no data file", [base, side("x.blob", 10, 5)]],
  ])("must not %s", async (_, files) => {
    await expect(planOf({ files })).rejects.toMatchObject({ code: "CORRUPT" });
  });
});

describe("statistics", () => {
  const updated = (change: Partial<FileSpec>): TableSpec => ({ files: [base, { ...update, ...change }] });

  test.each<[string, TableSpec, string]>([
    ["the newest holder's bounds exclude it", updated({}), "a = 3"],
    ["an older file supplies the field", updated({}), "b = 12"],
    ["no file holds the field", updated({}), "c = 1"],
    ["two fields in two files both exclude it", updated({}), "a = 3 OR b = 12"],
    ["the field was renamed", { files: [base], schemas: ["a b c", "b a c"] }, "a = 9"],
    ["the name was dropped and added again", { files: [base], schemas: ["a b c", "- b c a"] }, "a = 3"],
    ["only later columns have slots", updated({ columns: { a: undefined, c: [7, 8, 0] } }), "c = 1"],
  ])("drop a group where %s", async (_, table, where) => {
    expect(await groupsOf(table, where)).toEqual([]);
  });

  test.each<[string, TableSpec, string]>([
    ["only an older file excludes it", updated({}), "a = 12"],
    ["the newest holder has none", updated({ columns: { a: undefined } }), "a = 99"],
    ["an absent field is tested for null", updated({}), "c IS NULL"],
    ["two files tie for newest", updated({ sequence: 1 }), "a = 99"],
    ["the type changed", { files: [base], schemas: ["a b c", "a:int64 b c"] }, "a = 99"],
    ["the null count is too high", updated({ columns: { a: [10, 15, 11] } }), "a = 99"],
    ["a bound is missing", updated({ columns: { a: [null, 15, 0] } }), "a = 99"],
    ["the bounds are reversed", updated({ columns: { a: [15, 10, 0] } }), "a = 99"],
    ["an all-null column has bounds", updated({ columns: { a: [10, 15, 10] } }), "a = 12"],
    ["no file holds the partition column", { files: [base], partitionKeys: ["c"] }, "c = 1"],
    ["the sequence number is tested", updated({}), "_SEQUENCE_NUMBER = 2"],
    ["OR names the row ID", updated({}), "a = 99 OR _ROW_ID = 3"],
  ])("keep a group where %s", async (_, table, where) => {
    expect(await groupsOf(table, where)).toHaveLength(1);
  });
});

describe("the projected-schema cache", () => {
  const fields = ["a", "b", "c"].map((name, id): Field => ({ id, name, type: { kind: "int32", nullable: true } }));
  const [a, b, c] = fields;
  const schemaOf = () => ({ fields, primaryKeys: [], settings: tableSettings({}) }) as TableSchema;

  test("gives each of the filter's fields a state, and tells no list from an empty one", () => {
    const cache = new ProjectedSchemaCache(schemaOf, [a, c]);
    const states = (writtenColumns?: string[], statsColumns?: string[]) => [
      ...cache.of({ schemaId: 0, writtenColumns, statsColumns }).states.values(),
    ];
    const stats = (field: Field, position: number) => ({ kind: "stats", field, position });
    expect(states()).toEqual([stats(a, 0), stats(c, 2)]);
    expect(states(undefined, [])).toEqual([a, c].map((field) => ({ kind: "present", field })));
    expect(states(["c", b.name])).toEqual([{ kind: "absent" }, stats(c, 0)]);
    expect(states(["a", "c"], ["c"])).toEqual([{ kind: "present", field: a }, stats(c, 0)]);
  });

  test("projects once for each layout, and changes no plan", async () => {
    const files = [0, 10, 20, 30].flatMap((firstRowId) => [base, update].map((file) => ({ ...file, firstRowId })));
    const [on, off] = await Promise.all(
      ["true", "false"].map((enabled) => planOf({ files }, "b = 2", ["b"], { "scan.schema-cache.enabled": enabled })),
    );
    expect(on.splits).toEqual(off.splits);
    expect(on.scope.metrics["plan.schema-cache.misses"]).toBe(2);
    expect(off.scope.metrics["plan.schema-cache.misses"]).toBeGreaterThanOrEqual(files.length);
  });
});

describe("conditions on the row ID", () => {
  const files = ["x", "y", "z"].map((fileName, i) => ({ ...base, fileName, firstRowId: 10 * i }));

  test.each([
    ["_ROW_ID = 12", ["y[2,3]"]],
    ["_ROW_ID IN (-1, 9, 20, 9223372036854775807)", ["x[9,10]", "z[0,1]"]],
    ["_ROW_ID > 8 AND _ROW_ID <= 20 AND a = 2", ["x[9,10]", "y", "z[0,1]"]],
    ["_ROW_ID < 1 OR _ROW_ID >= 29", ["x[0,1]", "z[9,10]"]],
    ["_ROW_ID NOT IN (0, 15)", ["x[1,10]", "y[0,5,6,10]", "z"]],
    ["_ROW_ID > -9223372036854775808", ["x", "y", "z"]],
    ["_ROW_ID < -5", []],
    ["_ROW_ID = 1 OR a = 2", ["x", "y", "z"]],
  ])("%s", async (where, groups) => {
    expect(await groupsOf({ files }, where)).toEqual(groups);
  });

  test("leave alone the files that store their row IDs", () => {
    const stored = [{ rowCount: 5 }, { rowCount: 5, firstRowId: 0, writtenFieldIds: [0, ROW_ID.id] }] as DataFile[];
    const counted = { rowCount: 5, firstRowId: 0 } as DataFile;
    expect(narrowByRowId([...stored, counted], bindFilter(parseSql("_ROW_ID = 70"), [ROW_ID]))).toEqual(stored);
  });
});

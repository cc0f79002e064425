import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { jsonLines, runCli } from "./support/cli.ts";
import { expectedRead, fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { type Row, sortedLines } from "./support/expected-values.ts";
import { seeded } from "./support/mutate.ts";
import { rowFilters } from "./support/row-filters.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const KEYED = fixtureNames().filter((name) => /^pk_(?!btree|changelog)|^py_primary_key/.test(name));

/** The flat columns but bytes, which come first in every fixture, of the rows of all its recorded states. */
function everyVersion(name: string) {
  const { reads } = loadExpected(name);
  const fields = reads[0].fields.filter(({ type }) => typeof type === "string" && type !== "BYTES");
  return { fields, rows: reads.flatMap((read) => read.rows) };
}

async function withOptions(name: string, options: Record<string, string>) {
  const table = scratchTable(name);
  const path = join(table, "schema", "schema-0");
  const schema = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify({ ...schema, options: { ...schema.options, ...options } }));
  return runtime.openTable(table);
}

describe("a filter", () => {
  test.each(KEYED)("made of old and new values of %s passes current rows alone", async (name) => {
    const table = await runtime.openTable(fixturePath(name));
    const { rows } = expectedRead(name);
    const matchesJava = fc.asyncProperty(rowFilters(everyVersion(name)), async ({ filter, test }) => {
      const found = await canonicalRows(table.scan({ where: filter }));
      expect(sortedLines(found)).toEqual(sortedLines(rows.filter(test)));
    });
    await fc.assert(matchesJava, seeded(15));
  });

  test.each(["pk_deduplicate", "pk_deduplicate_orc", "pk_thin", "pk_dynamic_bucket", "pk_dv_32", "pk_dv_64"])(
    "finds no replaced or deleted row of %s",
    async (name) => {
      const table = await runtime.openTable(fixturePath(name));
      const codesOf = (rows: Row[]) => rows.flatMap(([, , code]) => (code === null ? [] : [String(code)]));
      const current = codesOf(expectedRead(name).rows);
      const gone = codesOf(everyVersion(name).rows).filter((code) => !current.includes(code));
      expect(gone.length).toBeGreaterThan(30);
      expect(await table.scan({ where: `code IN (${gone})` }).count()).toBe(0);
      expect(await table.scan({ where: `code IN (${current})` }).count()).toBe(current.length);
    },
  );

  test("decodes one page of each other column for one survivor, and none for an old version", async () => {
    const table = await runtime.openTable(fixturePath("pk_thin"));
    const payloadPages = async (where: string) => {
      const scans = [table.scan({ where }), table.scan({ where, columns: ["code"] })];
      await Promise.all(scans.map((scan) => scan.toArrow()));
      return scans[0].metrics()["read.pages"] - scans[1].metrics()["read.pages"];
    };
    const first = expectedRead("pk_thin", { snapshot: 1 }).rows;
    const codeOf = (id: number) => first.find((row) => row[0] === id)?.[2];
    expect(await payloadPages(`code = ${codeOf(10)}`)).toBe(2);
    expect(await payloadPages(`code = ${codeOf(110)}`)).toBe(0);
  });
});

describe("a lookup", () => {
  test.each(KEYED)("of every key that %s ever had gives Java's current rows, in order", async (name) => {
    const table = await runtime.openTable(fixturePath(name));
    const { fields, rows } = expectedRead(name);
    const positions = table.schema.primaryKeys.map((key) => fields.findIndex((field) => field.name === key));
    const keyOf = (row: Row) => positions.map((at) => row[at] as string | number);
    const keys = everyVersion(name).rows.map(keyOf).reverse();
    const plain = [...fields.entries()].filter(([, { type }]) => /^(INT|BIGINT|STRING|BOOLEAN)/.test(String(type)));
    const current = new Map(rows.map((row) => [String(keyOf(row)), plain.map(([at]) => String(row[at]))]));
    for (const asked of [keys, keys.slice(0, 5), keys.slice(-1)]) {
      const found = await table.getMany(asked);
      expect(found.map((row) => row && plain.map(([, field]) => String(row[field.name])))).toEqual(
        asked.map((key) => current.get(String(key))),
      );
    }
  });

  test("takes a key by name, a state and columns", async () => {
    const table = await runtime.openTable(fixturePath("pk_partitioned"));
    const key = { day: "2024-01-01", name: "a", part: 0 };
    expect(await table.get(key, { columns: ["v"] })).toEqual({ v: 100 });
    expect(await table.get(key, { columns: ["v"], snapshot: 1 })).toEqual({ v: 0 });
    expect(await table.getMany([])).toEqual([]);
  });

  test("finds nothing for a key that is postponed, null or outside its type", async () => {
    const table = await runtime.openTable(fixturePath("pk_postpone"));
    expect(await table.getMany([22, null, 2 ** 40, 1.5])).toEqual([undefined, undefined, undefined, undefined]);
  });

  test.each<[string, unknown, RegExp]>([
    ["buckets", 1, /no primary key/],
    ["pk_partitioned", 1, /"part", "name", "day"/],
    ["pk_partitioned", { part: 0, name: "a", date: "2024-01-01" }, /"part", "name", "day"/],
    ["pk_thin", "one", /column "id" of type INT with "one"/],
  ])("in %s refuses the key %j", async (name, key, message) => {
    const table = await runtime.openTable(fixturePath(name));
    await expect(table.get(key as number)).rejects.toThrow(message);
  });

  test.each<[string, string[], object[], number]>([
    // Of six files, the newest of one bucket; then only the one whose key range reaches that low.
    ["pk_deduplicate", ["95"], [{ id: 95 }], 1],
    ["pk_deduplicate", ["7"], [{ id: 7 }], 1],
    ["pk_dynamic_bucket", ["149"], [{ id: 149 }], 1],
    ["pk_postpone", ["9"], [{ id: 9 }], 1],
    ["pk_partitioned", ["name=a", "day=2024-01-01", "part=0"], [{ v: 100 }], 1],
  ])("by the command, in %s, of %j opens only files that can hold it", async (name, key, rows, files) => {
    const { stdout, stderr } = await runCli("get", fixturePath(name), ...key, "--metrics");
    expect(jsonLines(stdout)).toMatchObject(rows);
    expect(jsonLines(stderr)[0]["read.files"]).toBe(files);
  });

  test("by the command, of several keys gives the rows that are found, in the order asked", async () => {
    const { stdout } = await runCli("get", fixturePath("pk_thin"), "100", "3", "99999", "100", "7");
    expect(jsonLines(stdout)).toMatchObject([100, 3, 100, 7].map((id) => ({ id })));
  });
});

describe("a merge that cannot be done", () => {
  const FUNCTION = "fields.min.aggregate-function";

  test.each(["hll_sketch", "theta_sketch", "rbm32", "rbm64", "sum"])("names the function %s", async (name) => {
    const table = await withOptions("pk_aggregation", { [FUNCTION]: name });
    const refusal = { code: "UNSUPPORTED", option: FUNCTION, message: expect.stringContaining(name) };
    await expect(table.scan().toArrow()).rejects.toMatchObject(refusal);
    expect((await table.scan({ columns: ["sum"] }).toArrow()).numRows).toBe(expectedRead("pk_aggregation").rows.length);
  });

  test.each<[string, Record<string, string>, string]>([
    ["pk_thin", { "merge-engine": "newest" }, "merge-engine"],
    ["pk_thin", { "merge-engine": "partial-update" }, "ignore-delete"],
    ["pk_thin", { "sequence.field": "version" }, "sequence.field"],
    ["pk_thin", { "pk-clustering-override": "true" }, "pk-clustering-override"],
    ["pk_postpone", { "postpone.merge-on-read": "true" }, "postpone.merge-on-read"],
    ["pk_aggregation_retract", { "fields.sum.aggregate-function": "max" }, "fields.sum.ignore-retract"],
  ])("of %s with %j names %s", async (name, options, option) => {
    const reading = withOptions(name, options).then((table) => table.scan().toArrow());
    await expect(reading).rejects.toMatchObject({ option, message: expect.stringContaining(option) });
  });
});

test("a record that deletes is no row, and so fails no computation", async () => {
  const [name, at] = ["pk_partial_update", { snapshot: 1 }];
  const { rows } = expectedRead(name, at);
  // Its one file holds a delete of the key 10.
  expect(rows.map(([id]) => id)).not.toContain(10);
  const table = await runtime.openTable(fixturePath(name));
  expect(await table.scan({ ...at, where: "1 / (id - 10) <> 0" }).count()).toBe(rows.length);
});

import { readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Filter } from "@paimon-scan/reader/sql/filter";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import type { ScanImpl } from "../packages/runtime/src/api/scan.ts";
import { filesOf } from "../packages/runtime/src/engine/split-sizes.ts";
import { runCli } from "./support/cli.ts";
import { expectedRead, fixtureFiles, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { seeded } from "./support/mutate.ts";
import { rowFilters } from "./support/row-filters.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";
import { SKIPPING_OFF } from "./support/skipping.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

test.each([
  "global_btree",
  "global_bitmap",
  "global_btree_types",
  "global_btree_columns",
  "py_btree",
  "py_updated",
  "pk_btree_parquet",
  "pk_btree_orc",
  "data_evolution",
  "data_evolution_orc",
  "data_evolution_dv",
  "row_tracking",
])("%s gives its writer's rows for any filter, with indexes, pruning and caches on and off", async (name) => {
  const { reads } = loadExpected(name);
  const expected = reads.find((read) => read.rowTracking) ?? reads[0];
  const table = await runtime.openTable(fixturePath(name));
  const positions = fc.shuffledSubarray([...expected.fields.keys()], { minLength: 1, maxLength: 2 });
  const property = fc.asyncProperty(
    rowFilters(expected),
    positions,
    SKIPPING_OFF,
    async ({ filter, test }, kept, other) => {
      const rows = sortedLines(expected.rows.filter(test).map((row) => kept.map((position) => row[position])));
      const columns = kept.map((position) => expected.fields[position].name);
      for (const options of [{}, other]) {
        expect(sortedLines(await canonicalRows(table.scan({ columns, where: filter, options })))).toEqual(rows);
      }
    },
  );
  await fc.assert(property, seeded(10));
});

/** The number of rows that the plan leaves to be read, and the indexes that it used. */
async function planned(name: string, where: string | Filter, options = {}) {
  const scan = (await runtime.openTable(fixturePath(name))).scan({ where, options });
  const { splits } = (await (scan as ScanImpl).planned()).plan;
  const files = splits.flatMap((split) => filesOf(split).slice(0, split.kind === "stitch" ? 1 : undefined));
  const counts = files.map(
    ({ rowCount, rows }) => rows?.reduce((sum, bound, i) => sum + (i % 2 ? bound : -bound), 0) ?? rowCount,
  );
  return { rows: counts.reduce((a, b) => a + b, 0), indexes: (await scan.explain()).indexes };
}

describe("an index narrows the plan to the matching rows", () => {
  const INDEX_ALONE = { "scan.pruning.enabled": "false", "scalar-index.search-mode": "fast" };

  test.each([
    ["global_btree", "id BETWEEN 390 AND 409", 20, ["btree(id)"]],
    ["global_btree", "city LIKE 'Q%'", 86, ["btree(city)"]],
    ["global_btree", "code IN (-500, -463) OR score IS NULL", 2 + 46, ["btree(code)", "btree(score)"]],
    ["global_bitmap", "city = '東京' AND score < 4", 3, ["bitmap(city)", "bitmap(score)"]],
    ["global_bitmap", "code IS NOT NULL AND id <> 0", 135, ["bitmap(code)", "bitmap(id)"]],
    ["global_btree_columns", "city = 'Oslo' AND score = 4 AND code = -204", 1, ["btree(city, score, code)"]],
    // IDs 18, 109 and 291.
    ["global_btree_columns", "city IS NULL AND score IS NULL AND code < 5000", 3, ["btree(city, score, code)"]],
    // IDs 0, 1, 50, 203 and 253.
    ["global_btree_columns", "city IN ('Lima', 'Oslo') AND score < 2", 5, ["btree(city, score, code)"]],
    ["global_btree_columns", "city = 'Lima'", 43, ["btree(city)"]],
    ["global_btree_columns", "score = 3.5 AND id > 100", 4, ["btree(score, id)"]],
    ["py_updated", "id = 7", 1, ["bitmap(id)"]],
    // The 100 rewritten rows stay, in spite of the index.
    ["py_updated", "name = 'zebra'", 100, ["btree(name)"]],
    ["py_btree", "id IN (7, 499)", 2, ["btree(id)"]],
    // IDs 100, 1100 and 2100, which lie in three files under one index.
    ["pk_btree_parquet", "code IN (3200, 172, 7151)", 3, ["btree(code)"]],
    ["pk_btree_orc", "code IN (3200, 172, 7151)", 3, ["btree(code)"]],
  ])("%s: %s", async (name, where, rows, indexes) => {
    expect(await planned(name, where, INDEX_ALONE)).toEqual({ rows, indexes });
  });

  const { fields, rows } = expectedRead("global_btree_types");

  test.each(fields.map(({ name }, position) => [name, position] as const))(
    "for keys like %s",
    async (column, position) => {
      const values = rows
        .map((row) => row[position])
        .filter((value) => (value !== null && Number(value) !== 0) || value === false);
      for (const value of new Set(values)) {
        const where = { op: "eq", column, value: /^f\d/.test(column) ? Number(value) : value } as Filter;
        const count = values.filter((other) => other === value).length;
        expect(await planned("global_btree_types", where, INDEX_ALONE)).toEqual({
          rows: count,
          indexes: [`btree(${column})`],
        });
      }
    },
  );
});

test("a lookup decodes only the pages of its rows", async () => {
  const table = await runtime.openTable(fixturePath("global_btree"));
  const scan = table.scan({ where: "code = -463", options: { "scalar-index.search-mode": "fast" } });
  expect(await scan.rows()).toHaveLength(1);
  expect(scan.metrics()["read.pages"]).toBe(4);
});

test("a group is probed in one file, and the pages that match are prefetched from the others", async () => {
  const table = await runtime.openTable(fixturePath("data_evolution"));
  const read = async (late: string) => {
    const options = { "scan.pruning.enabled": "false", "read.late-materialization": late };
    const scan = table.scan({ where: "id = 70", options });
    return { rows: await scan.rows(), splits: (await scan.plan()).splits, metrics: scan.metrics() };
  };
  const [early, late] = [await read("false"), await read("true")];
  expect(late.splits.map((split) => split.files.length)).toEqual([3, 2]);
  expect(late.rows).toHaveLength(1);
  expect(late.rows).toEqual(early.rows);
  // Six pages of `id`, then one of each other column. The second group's newer file is never opened.
  expect(late.metrics).toMatchObject({ "read.pages": 6 + 4, "read.files": 4 });
  expect(early.metrics["read.files"]).toBe(5);
  expect(late.metrics["read-ahead-cache.late.reported-bytes"]).toBeGreaterThan(0);
  expect(early.metrics["read-ahead-cache.late.reported-bytes"]).toBe(0);
});

test("explain gives each stage and the index, and with --analyze the cost", async () => {
  const call = ["explain", fixturePath("global_btree"), "--where", "code = -463"];
  const [plain, analyzed] = [await runCli(...call), await runCli(...call, "--analyze")];
  expect(plain.stdout).toMatch(/^manifests +kept 2 of 2 manifests$/m);
  expect(plain.stdout).toMatch(/^global index +kept 2 of 2 groups\nstatistics +kept 1 of 2 groups$/m);
  expect(plain.stdout).toMatch(/^columns +kept 1 of 1 file\nindexes +btree\(code\)$/m);
  expect(plain.stdout).not.toMatch(/^pages/m);
  expect(analyzed.stdout).toMatch(/^time +[\d,.]+ ms planning, [\d,.]+ ms reading$/m);
  expect(analyzed.stdout).toMatch(/^manifest files +5 read, lists included$/m);
  expect(analyzed.stdout).toMatch(/^index pages +0 cache hits, 2 misses, 1 request, [\d,]+ bytes$/m);
  expect(analyzed.stdout).toMatch(/^pages +4 read/m);
  expect(analyzed.stdout).toMatch(/^requests +\d+ sent, [\d,]+ bytes$/m);
});

test("a damaged index is passed over, and explain says so", async () => {
  const folder = scratchTable("py_btree");
  for (const original of fixtureFiles("py_btree", /\.index$/)) {
    const bytes = await readFile(original);
    bytes[3] ^= 1;
    await writeFile(join(folder, "index", basename(original)), bytes);
  }
  const table = await runtime.openTable(folder);
  const scan = table.scan({ where: "id = 0" });
  expect(await scan.count()).toBe(1);
  expect((await scan.explain()).distrusted).toEqual([expect.stringMatching(/^btree\(id\): .*\.index/)]);
  expect(String(await scan.explain({ analyze: true }))).toMatch(/^failed checks +\d+ index(es)? not used/m);
});

import { join } from "node:path";
import type { Literal } from "@paimon-scan/reader/sql/filter";
import { describe, expect, test } from "vitest";
import { jsonLines, runCli } from "../test/support/cli.ts";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { sortedLines, type Value } from "../test/support/expected-values.ts";
import { col, createRuntime } from "../test/support/runtime.ts";
import { Random, times } from "./data/random.ts";
import { edgeValues, nthValue } from "./data/values.ts";
import { create, SMALL_PAGES, write } from "./fixtures/fixture.ts";
import { fields, type Step } from "./java/steps.ts";
import { startJavaAndRuntime } from "./java/test-setup.ts";

const { java, runtime, folder } = await startJavaAndRuntime(2);

let tableCount = 0;

async function written(steps: Step[]) {
  const path = join(folder, `table-${tableCount++}`);
  for (const step of steps) await java.apply(path, step);
  return path;
}

const BY_KEY = { primaryKeys: ["k"] };
const HIVE_TYPES = ["BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "STRING", "BYTES", "DECIMAL(25, 3)", "DATE"];
const OTHER_TYPES = ["CHAR(9)", "DECIMAL(10, 2)", "TIME(3)", "TIMESTAMP(3)", "TIMESTAMP(9) WITH LOCAL TIME ZONE"];

function literalOf(value: Value, type: string): Literal {
  if (type === "BYTES") return Buffer.from(String(value), "hex");
  return /FLOAT|DOUBLE/.test(type) ? Number(value) : (value as Literal);
}

test.each([
  ...[...HIVE_TYPES, ...OTHER_TYPES, "TIMESTAMP(6)", "FLOAT", "DOUBLE"].map((type) => [type, "default"]),
  ...HIVE_TYPES.map((type) => [type, "hive"]),
  ...["INT", "BIGINT"].map((type) => [type, "mod"]),
])("a key of type %s, hashed by %s, is found in one bucket", async (type, hash) => {
  const keys = [...new Set([...edgeValues(type), ...times(8, (n) => nthValue(n, type))])];
  const options = { bucket: "3", "write-only": "true", "bucket-function.type": hash };
  const commits = [0, 100].map((base) => write(keys.map((key, i) => [key, base + i])));
  const table = await runtime.openTable(
    await written([create(fields({ k: type, v: "INT" }), options, BY_KEY), ...commits]),
  );
  const literals = keys.map((key) => literalOf(key, type));
  const newest = keys.map((_, i) => ({ v: 100 + i }));
  expect(await table.getMany(literals, { columns: ["v"] })).toEqual(newest);
  for (const [i, literal] of literals.entries()) {
    expect(await table.get(literal, { columns: ["v"] })).toEqual(newest[i]);
    // No bucket is worked out for floats, whose bits can differ, or for times that an ORC file would move.
    const mayMove = String(literal) < "1583" || /^(1969-12-31.23:59:59|1970-01-01.00:00:00)/.test(String(literal));
    if (/FLOAT|DOUBLE/.test(type) || (type.startsWith("TIMESTAMP") && mayMove)) continue;
    // A short CHAR may have been written with any padding, and each spelling has its bucket.
    if (type.startsWith("CHAR") && String(literal).endsWith(" ")) continue;
    const { splits } = await table.scan({ where: col("k").eq(literal) }).plan();
    expect(splits.map((split) => split.files.length)).toEqual([2]);
  }
});

describe.each(["parquet", "orc"])("one bucket of large %s files", async (format) => {
  const ROWS = 40_000;
  const random = new Random(3);
  const text = () => times(50, () => random.int(0, 2 ** 30).toString(36)).join("");
  const version = (n: number, step: number) =>
    write(times(ROWS / step, (i) => [i * step, n * ROWS + ((i * step * 7919) % ROWS), text()]));
  const options = { ...SMALL_PAGES, bucket: "1", "write-only": "true", "file.format": format };
  const small = { "orc.row.index.stride": "1000", "orc.compress.size": "16384" };
  const columns = fields({ k: "INT", code: "INT", text: "STRING" });
  const path = await written([
    create(columns, { ...options, ...small }, BY_KEY),
    version(0, 1),
    version(1, 2),
    version(2, 3),
  ]);
  const { rows } = await java.read(path);
  const table = await runtime.openTable(path);

  test("is merged as in Java, by two workers, with a cache smaller than any file", async () => {
    const limit = 2 * 1024 * 1024;
    const frugal = await createRuntime({ workers: 2, options: { "read-ahead-cache.memory-limit": String(limit) } });
    const scan = (await frugal.openTable(path)).scan();
    const found = await canonicalRows(scan).finally(() => frugal.close());
    expect(sortedLines(found)).toEqual(sortedLines(rows));
    // Each worker opens the three files, and the longest once more for the key at which they meet.
    expect(scan.metrics()["read.files"]).toBe(8);
  });

  test("has payload registered and fetched for survivors alone", async () => {
    const fetched = async (code: number, expected: number) => {
      const scan = table.scan({ where: col("code").eq(code) });
      expect(await canonicalRows(scan)).toEqual(rows.filter((row) => row[1] === code));
      const metrics = scan.metrics();
      expect(metrics["scan.rows"] ?? 0).toBe(expected);
      expect(metrics["read-ahead-cache.io.bytes"]).toBeLessThan(metrics["scan.planned-bytes"] / 6);
      return metrics["read-ahead-cache.late.registered-bytes"];
    };
    const firstCodeOf = (key: number) => (key * 7919) % ROWS;
    expect(await fetched(firstCodeOf(20_003), 1)).toBeGreaterThan(0);
    expect(await fetched(firstCodeOf(20_004), 0)).toBe(0);
  });

  test("gives one key from a small part of the files", async () => {
    const { stdout, stderr } = await runCli("get", path, "20004", "--metrics");
    expect(jsonLines(stdout).map(Object.values)).toEqual(rows.filter(([key]) => key === 20_004));
    const [metrics] = jsonLines(stderr);
    expect(metrics["read-ahead-cache.io.bytes"]).toBeLessThan(metrics["scan.planned-bytes"] / 10);
    // The newest file has the key: a page of it, and of two more columns.
    if (format === "parquet") expect(metrics["read.pages"]).toBe(3);
  });
});

test.each(["parquet", "orc"])("more %s runs than can keep their pages are folded as in Java", async (format) => {
  const random = new Random(4);
  const text = () => (random.int(0, 2) === 0 ? null : times(20, () => random.int(0, 2 ** 30).toString(36)).join(""));
  const commit = () => write(times(1500, () => [random.int(0, 4000), random.int(0, 99), ...times(5, text)]));
  const columns = fields({ k: "INT", n: "INT", a: "STRING", b: "STRING", c: "STRING", d: "STRING", e: "STRING" });
  const options = { bucket: "1", "write-only": "true", "file.format": format, "merge-engine": "partial-update" };
  const path = await written([create(columns, options, BY_KEY), ...times(20, commit)]);
  const { rows } = await java.read(path);
  await using frugal = await createRuntime({ workers: 1, options: { "memory-limit": "16 mb" } });
  const table = await frugal.openTable(path);
  // Under a limit, whole records are merged, and so each page is read several times.
  const [byColumns, byRecords] = [table.scan(), table.scan({ limit: 5000 })];
  for (const scan of [byColumns, byRecords]) expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(rows));
  expect(byColumns.metrics()["read.pages"]).toBeLessThan(byRecords.metrics()["read.pages"] / 2);
});

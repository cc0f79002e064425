// A table of so many small files that their splits are joined. The tests that take every fixture also filter it, store its
// splits and suspend its scans, and answers.test.ts sorts and groups it.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import type { RuntimeImpl } from "../packages/runtime/src/api/runtime.ts";
import { expectedRead, fixtureFiles, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const NAME = "small_files";
const FILES = fixtureFiles(NAME, /^data-/);
const { rows } = expectedRead(NAME);
const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

test("joined splits give the writer's rows, and count each file once", async () => {
  const read = vi.spyOn((runtime as RuntimeImpl).engine.pool, "read");
  onTestFinished(() => read.mockRestore());
  const scan = (await runtime.openTable(fixturePath(NAME))).scan();
  expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(rows));
  expect(read.mock.calls.flatMap(([task]) => task.units).length).toBeLessThan(FILES.length / 8);
  expect(scan.metrics()).toMatchObject({ "read.files": FILES.length, "read.row-groups": FILES.length });
  expect((await scan.plan()).splits).toHaveLength(FILES.length);
});

test("filters, counts, limits and shards hold", async () => {
  const table = await runtime.openTable(fixturePath(NAME));
  const where = "city = 'Oslo' AND (code IS NULL OR part = 'c')";
  const wanted = rows.filter(([part, , city, code]) => city === "Oslo" && (code === null || part === "c"));
  expect(sortedLines(await canonicalRows(table.scan({ where })))).toEqual(sortedLines(wanted));
  expect(await table.scan({ where }).count()).toBe(wanted.length);
  expect(await table.scan({ where, limit: 50 }).rows()).toHaveLength(50);
  const shards = await Promise.all([0, 1].map((index) => canonicalRows(table.scan({ shard: { index, count: 2 } }))));
  expect(sortedLines(shards.flat())).toEqual(sortedLines(rows));
});

/** The footer stays whole, so the file is joined. */
function damagePages(path: string): void {
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.fill(0xff, 4, bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8)));
}

test.each([
  ["CORRUPT", damagePages],
  ["NOT_FOUND", (path: string) => rmSync(path)],
])("%s names the file at fault", async (code, damage) => {
  const folder = scratchTable(NAME);
  const file = join(folder, relative(fixturePath(NAME), FILES[20]));
  damage(file);
  const table = await runtime.openTable(folder);
  await expect(table.scan().rows()).rejects.toMatchObject({ code, file });
});

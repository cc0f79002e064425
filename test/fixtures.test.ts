import { afterAll, expect, test } from "vitest";
import { Trial } from "../interop/judge/trial.ts";
import { fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { createHomeRuntime, createRuntime } from "./support/runtime.ts";

const QUERIES_ON_LATEST = 4;

const runtime = await createRuntime({ workers: 1 });
const atHome = await createHomeRuntime({ workers: 1 });
afterAll(() => Promise.all([runtime.close(), atHome.close()]));

async function tryFixture(name: string, expected = loadExpected(name), reader = runtime, queries = QUERIES_ON_LATEST) {
  const path = fixturePath(name);
  const { primaryKeys, partitionKeys } = (await reader.openTable(path)).schema;
  const seed = [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
  const subject = { ...expected, seed, path, favoured: [...primaryKeys, ...partitionKeys], unordered: [] };
  const { differences, refusals } = await new Trial(reader, subject, queries).run();
  return [...differences, ...refusals];
}

// Each recorded state whole, then under generated filters, projections and limits, with skipping on and off.
test.each(fixtureNames())("%s gives its writer's rows", async (name) => {
  expect(await tryFixture(name)).toEqual([]);
});

test.each(fixtureNames())("%s gives its writer's latest rows on the calling thread too", async (name) => {
  const expected = loadExpected(name);
  const reads = expected.reads.filter(({ at }) => Object.keys(at).length === 0);
  expect(await tryFixture(name, { ...expected, reads, system: [] }, atHome, 1)).toEqual([]);
});

const selects = fixtureNames().flatMap((name) => loadExpected(name).filtered?.map((read) => ({ name, ...read })) ?? []);

test.each(selects)("$name gives its engine's rows where $where", async ({ name, at, where, rows }) => {
  const table = await runtime.openTable(fixturePath(name));
  expect(sortedLines(await canonicalRows(table.scan({ ...at, where })))).toEqual(sortedLines(rows));
  expect(await table.scan({ ...at, where }).count()).toBe(rows.length);
});

test("one row too many is noticed", async () => {
  const expected = loadExpected("buckets");
  expected.reads[0].rows.pop();
  expect((await tryFixture("buckets", expected)).join()).toContain("1 are ours alone");
});

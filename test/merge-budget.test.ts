import { afterAll, expect, test } from "vitest";
import { Trial } from "../interop/judge/trial.ts";
import { expectedRead, fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

// No option goes low enough for such small tables.
let mergeBytes = 256;
const { pool } = runtime.engine;
const read = pool.read.bind(pool);
pool.read = (task, listener) => read({ ...task, units: task.units.map((unit) => ({ ...unit, mergeBytes })) }, listener);

const MERGED = /^(pk_(dedup|aggr|partial|sequence|first|changelog_lookup)|flink_(aggr|partial)|py14_keys|altered_aggr)/;

async function expectJavasRows(name: string, bytes: number) {
  mergeBytes = bytes;
  const expected = loadExpected(name);
  const subject = { ...expected, reads: expected.reads.slice(0, 2), seed: 1, path: fixturePath(name) };
  const { differences, refusals } = await new Trial(runtime, { ...subject, favoured: [], unordered: [] }, 1).run();
  expect([...differences, ...refusals]).toEqual([]);
}

test.each(fixtureNames().filter((name) => MERGED.test(name)))(
  "merges and diffs that cannot keep their pages give the rows of %s",
  (name) => expectJavasRows(name, 256),
);

// Its rows are wide enough for that to read fewer pages, in a few windows.
test("a merge by columns gives the rows of pk_aggregation", () => expectJavasRows("pk_aggregation", 2048));

test("pages are read again only where they do not fit", async () => {
  const table = await runtime.openTable(fixturePath("pk_partial_update"));
  const pagesWithin = async (bytes: number) => {
    mergeBytes = bytes;
    const scan = table.scan();
    expect(await scan.rows()).toHaveLength(expectedRead("pk_partial_update").rows.length);
    return scan.metrics()["read.pages"];
  };
  const [tight, usual, ample] = [await pagesWithin(256), await pagesWithin(2 ** 22), await pagesWithin(2 ** 30)];
  expect(tight).toBeGreaterThan(usual);
  expect(usual).toBe(ample);
});

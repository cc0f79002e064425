// A state is read by the options that it was committed under, whatever was altered later.
import { afterAll, describe, expect, test } from "vitest";
import { applyDiff } from "../interop/judge/changes.ts";
import { gather } from "./support/changes.ts";
import { alterSchema, storeOptions } from "./support/edit-metadata.ts";
import { expectedRead, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

describe.each(["altered_aggregates", "altered_sequence", "altered_writing"])("%s", (name) => {
  const [latest, ...earlier] = loadExpected(name).reads;
  // Java's rows of each snapshot in today's columns. Here a column keeps its place, and only the last is dropped.
  const states = earlier
    .filter(({ at }) => at.snapshot !== undefined)
    .map((read) => ({ ...read, rows: read.rows.map((row) => row.slice(0, latest.fields.length)) }));

  test("has a diff from each snapshot to each later one", async () => {
    const table = await runtime.openTable(fixturePath(name));
    for (const [i, from] of states.entries()) {
      for (const to of states.slice(i + 1)) {
        const range = `${from.at.snapshot} to ${to.at.snapshot}`;
        expect.soft(sortedLines(await applyDiff(table, from, to)), range).toEqual(sortedLines(to.rows));
      }
    }
  });

  test("has diffs that survive serialization", async () => {
    const diff = (await runtime.openTable(fixturePath(name))).changes({ from: 2, mode: "diff" });
    const stored = JSON.parse(JSON.stringify((await diff.plan()).splits));
    const parts = await Promise.all(stored.map((split) => canonicalRows(runtime.readSplit(split))));
    expect(sortedLines(parts.flat())).toEqual(sortedLines(await canonicalRows(diff)));
  });

  test("is followed from the rows of an old snapshot", async () => {
    const table = await runtime.openTable(fixturePath(name));
    const options = { "scan.snapshot-id": "2", "scan.mode": "from-snapshot-full" };
    const [start] = await gather(table.follow({ options, wait: false }));
    const rows = (await canonicalRows(start)).map(([_kind, ...row]) => row);
    expect(sortedLines(rows)).toEqual(sortedLines(states[1].rows));
  });
});

test("each commit's changes come by the changelog producer of its time", async () => {
  const table = await runtime.openTable(fixturePath("altered_writing"));
  const [{ from, to, rows }] = loadExpected("altered_writing").changes;
  const withoutKinds = (changes) => sortedLines(changes.map(([_kind, ...row]) => row));
  expect(withoutKinds(await canonicalRows(table.changes({ from, to })))).toEqual(sortedLines(rows));
  const commits = (await gather(table.follow({ from, wait: false }))).filter(({ snapshotId }) => snapshotId <= to);
  expect(withoutKinds((await Promise.all(commits.map(canonicalRows))).flat())).toEqual(sortedLines(rows));
});

const linesOf = async (scan) => sortedLines(await canonicalRows(scan));

test.each([
  ["partitions_typed_legacy", {}, { "partition.legacy-name": "false" }],
  ["partitions_typed", {}, { "partition.legacy-name": "true" }],
  ["partitions_awkward", {}, { "partition.default-name": "none" }],
  ["partitions_awkward", { "partition.default-name": "none" }, { "partition.default-name": "__DEFAULT_PARTITION__" }],
])("the folders of %s, stored with %j, are found after an ALTER to %j", async (name, stored, altered) => {
  const path = scratchTable(name);
  storeOptions(path, stored);
  alterSchema(path, ({ options }) => Object.assign(options, altered));
  const table = await runtime.openTable(path);
  for (const settings of [{}, { snapshot: 1 }]) {
    expect(await linesOf(table.scan(settings))).toEqual(sortedLines(expectedRead(name).rows));
  }
});

describe("an old commit's aggregate function", () => {
  test("does not keep its records from being read in a type that it refuses", async () => {
    const path = scratchTable("altered_aggregates");
    const asWritten = await canonicalRows((await runtime.openTable(path)).changes({ from: 0, to: 2 }));
    const expected = sortedLines(asWritten.map(([kind, id, sum, max]) => [kind, id, String(sum), max]));
    alterSchema(path, ({ fields }) => Object.assign(fields[1], { type: "STRING" }));
    const table = await runtime.openTable(path);
    expect(await linesOf(table.changes({ from: 0, to: 2 }))).toEqual(expected);
    const commits = (await gather(table.follow({ from: 0, wait: false }))).filter(({ snapshotId }) => snapshotId <= 2);
    expect(sortedLines((await Promise.all(commits.map(canonicalRows))).flat())).toEqual(expected);
  });

  test("is not the default of a column that was added later", async () => {
    const path = scratchTable("altered_aggregates");
    storeOptions(path, { "fields.default-aggregate-function": "sum" });
    alterSchema(path, ({ fields, options }) => {
      fields.push({ id: 3, name: "note", type: "STRING" });
      options["fields.note.aggregate-function"] = "last_value";
    });
    const { rows } = expectedRead("altered_aggregates", { snapshot: 2 });
    const diff = (await runtime.openTable(path)).changes({ from: 0, to: 2, mode: "diff" });
    expect(await linesOf(diff)).toEqual(sortedLines(rows.map((row) => ["+I", ...row, null])));
  });
});

test.each([
  ["pk_partial_update", "partial-update.remove-record-on-delete", {}],
  ["pk_aggregation_retract", "fields.sum.ignore-retract", { "fields.sum.aggregate-function": "max" }],
])("an old state of %s whose merge fails is repaired by a later %s", async (name, option, stored) => {
  const path = scratchTable(name);
  storeOptions(path, { ...stored, [option]: "false" });
  const table = await runtime.openTable(path);
  await expect(table.scan({ snapshot: 3 }).rows()).rejects.toMatchObject({ code: "MERGE_FAILED" });
  alterSchema(path, ({ options }) => Object.assign(options, { [option]: "true" }));
  expect(await linesOf(table.scan({ snapshot: 3 }))).toEqual(await linesOf(table.scan()));
});

test("a later ignore-retract leaves an old sum as it was", async () => {
  const path = scratchTable("pk_aggregation_retract");
  alterSchema(path, ({ options }) => Object.assign(options, { "fields.sum.ignore-retract": "true" }));
  const scan = (await runtime.openTable(path)).scan({ snapshot: 3 });
  expect(await linesOf(scan)).toEqual(sortedLines(expectedRead("pk_aggregation_retract").rows));
});

describe("an option under its former name", () => {
  const opened = (name, options) => {
    const path = scratchTable(name);
    storeOptions(path, options);
    return runtime.openTable(path);
  };

  test("selects a snapshot, stored or passed", async () => {
    const snapshots = await (await runtime.openTable(fixturePath("altered_sequence"))).snapshots();
    const options = { "log.scan.timestamp-millis": String(new Date(snapshots[0].commit_time).getTime()) };
    const expected = sortedLines(expectedRead("altered_sequence", { snapshot: 1 }).rows);
    expect(sortedLines(await canonicalRows((await opened("altered_sequence", options)).scan()))).toEqual(expected);
    const table = await runtime.openTable(fixturePath("altered_sequence"));
    expect(sortedLines(await canonicalRows(table.scan({ options })))).toEqual(expected);
  });

  test("is refused like the current one, which outranks it", async () => {
    const refused = await opened("buckets", { "log.scan": "compacted-full" });
    await expect(refused.scan().count()).rejects.toMatchObject({ code: "UNSUPPORTED", option: "scan.mode" });
    const outranked = await opened("buckets", { "log.scan": "compacted-full", "scan.mode": "latest-full" });
    expect(await outranked.scan().count()).toBe(expectedRead("buckets").rows.length);
  });
});

test("a stored file-index.read.enabled holds, unless the caller says otherwise", async () => {
  const path = scratchTable("file_index_bitmap");
  storeOptions(path, { "file-index.read.enabled": "false" });
  const table = await runtime.openTable(path);
  const skippedRows = async (options) => {
    const scan = table.scan({ where: "i32 = 1", options });
    await scan.count();
    return scan.metrics()["read.file-index-skipped-rows"];
  };
  expect(await skippedRows({})).toBeUndefined();
  expect(await skippedRows({ "file-index.read.enabled": "true" })).toBeGreaterThan(0);
});

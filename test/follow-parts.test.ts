import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import type { Commit, FollowSettings } from "../packages/runtime/src/index.ts";
import { kindsAndIds, replayedTable } from "./support/changes.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { alterSchema } from "./support/edit-metadata.ts";
import { fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { catchingUp, idsOf, javaLines, KeyedCopy, removeSnapshots, tagSnapshot } from "./support/following.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const catchUp = catchingUp(runtime);

async function linesOf(commits: Commit[]): Promise<string[]> {
  const rows = await Promise.all(commits.map((commit) => canonicalRows(commit)));
  return sortedLines(rows.flat().map((row) => row.slice(1)));
}

describe("a load in parts", () => {
  test.each<[string, number, FollowSettings["mode"]]>([
    ["pages_parquet", 500, "auto"],
    ["stripes_orc", 2000, "diff"],
    ["pk_deduplicate", 40, "auto"],
    ["pk_aggregation", 8, "diff"],
    ["data_evolution", 200, "diff"],
    ["dv_append_32", 60, "auto"],
    ["mixed_formats", 15, "auto"],
    ["altered_aggregates", 3, "auto"],
  ])("gives each row of %s once, wherever it resumes and with whatever size", async (name, partRows, mode) => {
    const parts = await catchUp(fixturePath(name), { mode, partRows });
    expect(parts.length).toBeGreaterThan(2);
    expect(parts.map(({ initial, partial, snapshotId }) => [initial, partial, snapshotId])).toEqual(
      parts.map((_, i) => [true, i < parts.length - 1, parts[0].snapshotId]),
    );
    expect(await linesOf(parts)).toEqual(javaLines(name));
    for (const [done, size] of [
      [1, undefined],
      [2, 2 * partRows],
      [parts.length, partRows],
    ] as const) {
      const rest = await catchUp(fixturePath(name), { mode, checkpoint: parts[done - 1].checkpoint, partRows: size });
      expect(await linesOf([...parts.slice(0, done), ...rest])).toEqual(javaLines(name));
    }
  });

  test("cuts one file into parts of about the size, and ends with a version-1 checkpoint", async () => {
    const parts = await catchUp(fixturePath("pages_parquet"), { partRows: 500 });
    for (const part of parts) expect(Math.abs((await part.count()) - 500)).toBeLessThan(250);
    expect(parts.map(({ checkpoint }) => JSON.parse(checkpoint).version)).toEqual([2, 2, 2, 1]);
  });

  test("is one commit for an empty table, and none after from", async () => {
    expect(await catchUp(fixturePath("empty"), { partRows: 1 })).toMatchObject([{ initial: true, partial: false }]);
    expect(idsOf(await catchUp(fixturePath("history"), { partRows: 1, from: 2 }))).toEqual([3, 4, 5]);
  });

  test.each(["auto", "diff"] as const)(
    "in the mode %s, goes on from a tag after an ALTER and a commit",
    async (mode) => {
      const { path, commit } = replayedTable("pk_deduplicate", 2);
      const [first] = await catchUp(path, { mode, partRows: 40 });
      alterSchema(path, (json) => (json.fields[1].name = "renamed"));
      commit();
      tagSnapshot(path, 2, "kept");
      removeSnapshots(path, 1, 2);
      const [rest, next] = await catchUp(path, { mode, checkpoint: first.checkpoint });
      expect(await linesOf([first, rest])).toEqual(javaLines("pk_deduplicate", 2));
      expect((await new KeyedCopy().apply(first, rest, next)).lines).toEqual(javaLines("pk_deduplicate"));
      expect([rest.tableSchema.id, next.tableSchema.columns[1].name]).toEqual([0, "renamed"]);
    },
  );

  test("keeps the rules that it began with", async () => {
    const { path } = replayedTable("pk_dv_32", 3);
    const [first] = await catchUp(path, { mode: "diff", partRows: 40 });
    alterSchema(path, (json) => Object.assign(json.options, { "deletion-vectors.merge-on-read": "true" }));
    const rest = await catchUp(path, { mode: "diff", checkpoint: first.checkpoint });
    expect(await linesOf([first, ...rest])).toEqual(javaLines("pk_dv_32", 3));
  });

  test("refuses to go on with other splits, in another mode, or once its snapshot has gone", async () => {
    const { path, commit } = replayedTable("history", 3);
    const [{ checkpoint }] = await catchUp(path, { partRows: 5 });
    await expect(catchUp(path, { checkpoint, where: "id >= 5" })).rejects.toThrow("read other files");
    await expect(catchUp(path, { checkpoint, mode: "diff" })).rejects.toThrow("Finish the load");
    commit();
    removeSnapshots(path, 2, 3);
    await expect(catchUp(path, { checkpoint })).rejects.toMatchObject({ code: "SNAPSHOT_EXPIRED" });
  });

  test("is saved and reported part by part by the command", async () => {
    const file = join(scratchFolder(), "checkpoint");
    const flags = ["--part-rows", "500", "--checkpoint", file, "--no-wait", "--metrics", "--format", "arrow"];
    const { stderr } = await runCli("follow", fixturePath("pages_parquet"), ...flags);
    const reports = jsonLines(stderr);
    expect(reports.map(({ partial }) => partial)).toEqual([true, true, true, false]);
    expect(reports.reduce((rows, report) => rows + report["scan.rows"], 0)).toBe(javaLines("pages_parquet").length);
    expect(await catchUp(fixturePath("pages_parquet"), { checkpoint: readFileSync(file, "utf8") })).toEqual([]);
  });
});

test.each<[string, FollowSettings["mode"], string[][]]>([
  ["v1", "diff", [["4", "5", "6", "7"]]],
  ["v2-diff", "diff", [["4", "5", "6", "7"]]],
  ["v2-part", "diff", [["2", "3", "4", "6", "7"]]],
  [
    "v2-file-part",
    "auto",
    [
      ["2", "3", "4", "5"],
      ["4", "5", "6", "7"],
    ],
  ],
])("the stored checkpoint %s goes on in the mode %s", async (name, mode, ids) => {
  const stored = fileURLToPath(new URL("stored", import.meta.url));
  const checkpoint = readFileSync(join(stored, `checkpoint-${name}.json`), "utf8");
  const changes = await Promise.all((await catchUp(join(stored, "table"), { checkpoint, mode })).map(kindsAndIds));
  expect(changes.map((some) => [...new Set(some.map((change) => change.slice(2)))].sort())).toEqual(ids);
});

import { cpSync, rmSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import type { Commit, CommitColumn, FollowSettings } from "../packages/runtime/src/index.ts";
import { gather, replayedTable } from "./support/changes.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { alterSchema, editJson } from "./support/edit-metadata.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import {
  catchingUp,
  commitMillis,
  idsOf,
  javaLines,
  KeyedCopy,
  removeSnapshots,
  snapshotFile,
  tagSnapshot,
} from "./support/following.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const catchUp = catchingUp(runtime);
const diffs = (path: string, settings?: FollowSettings) => catchUp(path, { ...settings, mode: "diff" });

describe("the mode diff", () => {
  test.each([
    ["flink_partial_update", 9],
    ["flink_stream_lookup", 9],
    ["spark_edits_keyed", 6],
    ["spark_moved_keys", 4],
    ["pk_first_row", 5],
    ["pk_changelog_full_compaction", 4],
  ])("keeps a mirror equal to Java's read of each snapshot of %s", async (name, last) => {
    const { path, commit } = replayedTable(name, 1);
    const mirror = new KeyedCopy();
    let checkpoint: string | undefined;
    for (let id = 1; id <= last; id++) {
      if (id > 1) commit();
      const commits = await diffs(path, { checkpoint });
      expect([idsOf(commits), (await mirror.apply(...commits)).lines]).toEqual([[id], javaLines(name, id)]);
      checkpoint = commits[0].checkpoint;
    }
  });

  test("gives the rows that an ALTER between two commits has brought to light", async () => {
    const { path, commit } = replayedTable("pk_dv_32", 1);
    const [first] = await diffs(path);
    alterSchema(path, (json) => Object.assign(json.options, { "deletion-vectors.merge-on-read": "true" }));
    commit();
    const mirror = await new KeyedCopy().apply(first, ...(await diffs(path, { checkpoint: first.checkpoint })));
    expect([await first.count(), mirror.lines]).toEqual([0, javaLines("pk_dv_32", 2)]);
  });

  test("takes no notice of the options for overwrites", async () => {
    const options = { "streaming-read-overwrite": true };
    expect(idsOf(await diffs(fixturePath("pk_changelog_lookup"), { from: 2, options }))).toEqual([3, 4]);
  });

  test("takes a checkpoint of the default mode, which refuses one of its own", async () => {
    const path = fixturePath("pk_deduplicate");
    const [{ checkpoint }] = await catchUp(path, { from: 1 });
    const [third] = await diffs(path, { checkpoint });
    expect([checkpoint, third.checkpoint].map((text) => JSON.parse(text).version)).toEqual([1, 2]);
    await expect(catchUp(path, { checkpoint: third.checkpoint })).rejects.toThrow("made in the mode diff");
  });

  test.each(["pk_changelog_lookup", "pk_changelog_full_compaction", "pk_dv_32"])(
    "first makes up for what the default mode had left to a compaction of %s",
    async (name) => {
      const streamed = (await catchUp(fixturePath(name), { from: 0 })).slice(0, 3);
      const [settling, fourth] = await diffs(fixturePath(name), { checkpoint: streamed[2].checkpoint });
      const mirror = await new KeyedCopy().apply(...streamed, settling);
      expect([settling.snapshotId, mirror.lines]).toEqual([3, javaLines(name, 3)]);
      expect((await mirror.apply(fourth)).lines).toEqual(javaLines(name, 4));
    },
  );

  test("refuses to go on once the filter's column is another, or retyped", async () => {
    const resumeAfter = async (where: string, edit: (fields: Record<string, unknown>[]) => void) => {
      const { path, commit } = replayedTable("pk_changelog_input", 1);
      const [{ checkpoint }] = await diffs(path, { where });
      alterSchema(path, (json) => edit(json.fields));
      commit();
      return diffs(path, { where, checkpoint }).then(idsOf, (error) => error.message);
    };
    const city = (change: object) => (fields: Record<string, unknown>[]) =>
      Object.assign(fields.find(({ name }) => name === "city") ?? {}, change);
    expect(await resumeAfter("city IS NULL", city({ id: 99 }))).toContain('"city" has been replaced');
    expect(await resumeAfter("city IS NULL", city({ type: "VARCHAR(2)" }))).toContain('"city" has been retyped');
    expect(await resumeAfter("id > 1", city({ type: "VARCHAR(2)" }))).toEqual([2]);
  });

  test("fails if a table with no commit is re-created", async () => {
    const { path, commit } = replayedTable("pk_changelog_input", 0);
    const [{ checkpoint }] = await diffs(path);
    editJson(`${path}/schema/schema-0`, (json) => json.timeMillis++);
    commit();
    await expect(diffs(path, { checkpoint })).rejects.toMatchObject({ code: "SNAPSHOT_NOT_FOUND" });
  });

  test("takes no checkpoint of the default mode while its rows are postponed", async () => {
    const [{ checkpoint }] = await catchUp(fixturePath("pk_postpone"));
    await expect(diffs(fixturePath("pk_postpone"), { checkpoint })).rejects.toThrow("still postponed");
  });

  test("refuses a fallback branch, unless the option is blanked", async () => {
    const [path, option] = [fixturePath("fallback_branch"), "scan.fallback-branch"];
    await expect(diffs(path)).rejects.toMatchObject({ code: "UNSUPPORTED", option });
    const [alone] = await diffs(path, { options: { [option]: "" } });
    expect(await alone.count()).toBe(await (await catchUp(path))[0].count());
    expect(await alone.count()).toBeLessThan(expectedRead("fallback_branch").rows.length);
  });

  test.each(["delta", "", null])("is the only other mode: not %j", async (mode) => {
    await expect(catchUp(fixturePath("history"), { mode } as FollowSettings)).rejects.toThrow("auto or diff");
  });
});

describe("a mirror of snapshot 2 of 6", () => {
  const NAME = "spark_edits_keyed";
  /** The commits that it is given, once they are found to lead to the latest state; else the error. */
  async function resumeAfter(change: (path: string) => void, start?: FollowSettings): Promise<unknown> {
    const path = scratchTable(NAME);
    const [first, second] = await diffs(path, { from: 0 });
    const mirror = await new KeyedCopy().apply(first, second);
    change(path);
    const commits = await diffs(path, start ?? { checkpoint: second.checkpoint }).catch((error) => error);
    if (commits instanceof Error) return commits;
    expect((await mirror.apply(...commits)).lines).toEqual(javaLines(NAME));
    return idsOf(commits);
  }
  const tagAndExpire = (path: string) => {
    tagSnapshot(path, 1, "earlier");
    tagSnapshot(path, 2, "kept");
    removeSnapshots(path, 1, 2, 3);
  };

  test.each([undefined, { from: "kept" }, { from: 2 }])(
    "catches up in one step from a tag, given %j",
    async (start) => {
      expect(await resumeAfter(tagAndExpire, start)).toEqual([6]);
    },
  );

  test("catches up over a missing snapshot, even while it runs", async () => {
    const { path, commit } = replayedTable(NAME, 2);
    const commits = (await runtime.openTable(path)).follow({ mode: "diff", wait: false });
    const first = (await commits.next()).value as Commit;
    for (let id = 3; id <= 6; id++) commit();
    removeSnapshots(path, 3);
    const rest = await gather(commits);
    expect([idsOf(rest), (await new KeyedCopy().apply(first, ...rest)).lines]).toEqual([[6], javaLines(NAME)]);
  });

  test("names the tag if it is deleted during the read", async () => {
    const path = scratchTable(NAME);
    tagAndExpire(path);
    const [commit] = await diffs(path, { from: "kept" });
    for (const { files } of (await commit.plan()).splits) for (const file of files) rmSync(file.path);
    rmSync(`${path}/tag/tag-kept`);
    await expect(commit.rows()).rejects.toThrow('Snapshot 2 ("kept") expired');
  });

  test("fails once its snapshot has expired with no tag", async () => {
    const failure = { code: "SNAPSHOT_EXPIRED", message: expect.stringContaining("A tag on it would have kept it") };
    expect(await resumeAfter((path) => removeSnapshots(path, 1, 2))).toMatchObject(failure);
  });

  const replace = (path: string) => editJson(snapshotFile(path, 2), (json) => (json.deltaManifestList = "other"));
  const recreate = (path: string) => {
    rmSync(path, { recursive: true });
    cpSync(fixturePath("pk_dv_32"), path, { recursive: true });
    removeSnapshots(path, 1, 2, 3);
  };
  test.each<[string, ((path: string) => void)[]]>([
    ["a rollback", [(path) => removeSnapshots(path, 6, 5, 4, 3, 2)]],
    ["a rollback and new commits", [replace]],
    ["a rollback whose new commit is tagged and has expired", [replace, tagAndExpire]],
    ["a re-creation", [recreate]],
  ])("fails after %s", async (_, changes) => {
    const failure = await resumeAfter((path) => changes.map((change) => change(path)));
    expect(failure).toMatchObject({ code: "SNAPSHOT_NOT_FOUND" });
  });
});

describe("a commit", () => {
  test("has its snapshot's kind, time and watermark, and the latest ID", async () => {
    const path = scratchTable("history");
    editJson(snapshotFile(path, 4), (json) => (json.watermark = 1234));
    const commits = await catchUp(path, { from: 2 });
    expect(commits.map((one) => [one.commitKind, one.commitTime, one.watermark, one.latestSnapshotId])).toEqual([
      ["APPEND", new Date(commitMillis(path, 3)), null, 5],
      ["COMPACT", new Date(commitMillis(path, 4)), 1234n, 5],
      ["OVERWRITE", new Date(commitMillis(path, 5)), null, 5],
    ]);
    const [none] = await diffs(fixturePath("empty"));
    expect(none).toMatchObject({ commitKind: null, commitTime: null, watermark: null, latestSnapshotId: null });
  });

  test("has the IDs that Java gives the columns and their members", async () => {
    const [{ tableSchema }] = await catchUp(fixturePath("evolution_nested"));
    const ours = (columns: CommitColumn[] = []): unknown[] =>
      columns.flatMap(({ id, name, fields }) => [`${id} ${name}`, ...ours(fields)]);
    // biome-ignore lint/suspicious/noExplicitAny: any part of a type's JSON
    const javas = ({ fields, element, value }: any): unknown[] =>
      element || value
        ? javas(element ?? value)
        : (fields ?? []).flatMap((field: Record<string, unknown>) => [
            `${field.id} ${field.name}`,
            ...javas(field.type),
          ]);
    expect(ours(tableSchema.columns)).toEqual(javas(expectedRead("evolution_nested")));
    expect([tableSchema.id, tableSchema.columns.some(({ fields }) => fields)]).toEqual([1, true]);
  });

  test("is reported by --metrics, a line each", async () => {
    const path = fixturePath("pk_changelog_input");
    const { stderr } = await runCli("follow", path, "--mode", "diff", "--from", "0", "--no-wait", "--metrics");
    const facts = { latestSnapshotId: 2, commitKind: "APPEND", watermark: null, tableSchema: { primaryKeys: ["id"] } };
    expect(jsonLines(stderr)).toMatchObject([
      { ...facts, snapshotId: 1, commitTime: new Date(commitMillis(path, 1)).toJSON(), "scan.rows": 6 },
      { ...facts, snapshotId: 2, "scan.rows": 4 },
    ]);
  });
});

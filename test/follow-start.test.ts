import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import type { FollowSettings, Options } from "../packages/runtime/src/index.ts";
import { gather, kindsAndIds, replayedTable } from "./support/changes.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { alterSchema, editJson, storeOptions } from "./support/edit-metadata.ts";
import { fixturePath } from "./support/expected.ts";
import {
  catchingUp,
  idsOf,
  javaLines,
  KeyedCopy,
  removeSnapshots,
  snapshotFile,
  tagSnapshot,
} from "./support/following.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder, scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const catchUp = catchingUp(runtime);

const NAME = "flink_stream_input";
const day = (n: number) => Date.UTC(2024, 0, n);

/** Snapshot N of four is from day N, and has the watermark 10 N. */
function datedTable(stored: Record<string, string> = {}): string {
  const path = scratchTable(NAME);
  for (const id of [1, 2, 3, 4]) {
    editJson(snapshotFile(path, id), (json) => Object.assign(json, { timeMillis: day(id), watermark: 10 * id }));
  }
  tagSnapshot(path, 2, "second");
  storeOptions(path, stored);
  return path;
}

/** Each commit's ID, after `rows` if it gives a state's rows and `at` if only a place to start. */
async function outline(path: string, settings?: FollowSettings): Promise<string> {
  const named = (await catchUp(path, settings)).map(async (commit) => {
    if (!commit.initial) return commit.snapshotId;
    return `${(await commit.count()) > 0 ? "rows" : "at"} ${commit.snapshotId}`;
  });
  return (await Promise.all(named)).join(", ");
}

describe("since", () => {
  test.each<[FollowSettings["since"], string]>([
    [0, "1, 2, 3, 4"],
    [new Date(day(3)), "3, 4"],
    [day(3) + 1, "4"],
    ["2024-01-01T12:00Z", "2, 3, 4"],
    [day(5), ""],
    [" NOW", "at 4"],
  ])("%j gives %j", async (since, expected) => {
    const path = datedTable();
    for (const mode of ["auto", "diff"] as const) expect(await outline(path, { since, mode })).toBe(expected);
  });

  test("passes over the commits before a time to come", async () => {
    const [path, held] = [datedTable(), scratchFolder()];
    for (const id of [3, 4]) renameSync(snapshotFile(path, id), join(held, String(id)));
    const first = (await runtime.openTable(path)).follow({ since: day(4), pollMillis: 1 }).next();
    for (const id of [3, 4]) {
      expect(await outline(path, { since: day(4) })).toBe("");
      renameSync(join(held, String(id)), snapshotFile(path, id));
    }
    expect((await first).value?.snapshotId).toBe(4);
  });

  test("fails where commits may have expired, unless their changelog is kept", async () => {
    const path = datedTable();
    mkdirSync(join(path, "changelog"));
    removeSnapshots(path, 1);
    renameSync(snapshotFile(path, 2), join(path, "changelog", "changelog-2"));
    await expect(catchUp(path, { since: day(2) - 1 })).rejects.toMatchObject({ code: "SNAPSHOT_EXPIRED" });
    expect([await outline(path, { since: day(2) }), await outline(path, { since: day(2) + 1 })]).toEqual([
      "2, 3, 4",
      "3, 4",
    ]);
  });

  test("is outranked by a checkpoint, excludes from, and must be a time", async () => {
    const path = datedTable();
    const [{ checkpoint }] = await catchUp(path, { from: 1 });
    expect(await outline(path, { since: "now", checkpoint })).toBe("3, 4");
    await expect(catchUp(path, { since: "now", from: 1 })).rejects.toThrow("only one of from and since");
    await expect(catchUp(path, { since: "yesterday" })).rejects.toThrow('since must be "now", or');
  });

  test("now loses nothing on an empty table", async () => {
    const { path, commit } = replayedTable(NAME, 0);
    const [{ checkpoint }] = await catchUp(path, { since: "now" });
    commit();
    const commits = await catchUp(path, { since: "now", checkpoint });
    expect((await new KeyedCopy().apply(...commits)).lines).toEqual(javaLines(NAME, 1));
  });

  test("now loses nothing if the command is restarted before any commit", async () => {
    const { path, commit } = replayedTable("pk_changelog_input", 1);
    const args = ["follow", path, "--since", "now", "--no-wait", "--checkpoint", join(scratchFolder(), "checkpoint")];
    expect(await runCli(...args)).toMatchObject({ code: 0, stdout: "" });
    commit();
    expect(jsonLines((await runCli(...args)).stdout).map(({ id }) => id)).toEqual([4, 5, 6, 7]);
  });
});

describe("Java's streaming options", () => {
  const STARTS: [Record<string, string>, string][] = [
    [{ "scan.snapshot-id": "3" }, "3, 4"],
    [{ "scan.snapshot-id": "0" }, "1, 2, 3, 4"],
    [{ "scan.snapshot-id": "5" }, ""],
    [{ "scan.snapshot-id": "9" }, ""],
    [{ "scan.version": "3" }, "3, 4"],
    [{ "scan.mode": "from-snapshot-full", "scan.snapshot-id": "3" }, "rows 3, 4"],
    [{ "scan.timestamp-millis": String(day(3)) }, "3, 4"],
    [{ "scan.mode": "from-timestamp", "scan.timestamp": "2024-01-03T01:00Z" }, "4"],
    [{ "scan.mode": "latest" }, "rows 4"],
    [{ "scan.mode": "latest-full" }, "rows 4"],
    [{ "scan.tag-name": "second" }, "rows 2, 3, 4"],
    [{ "scan.version": "second" }, "rows 2, 3, 4"],
    [{ "scan.watermark": "25" }, "rows 3, 4"],
  ];
  test.each(STARTS)("%j starts with %j, passed or stored, and yields to a checkpoint", async (options, expected) => {
    const [plain, storing] = [datedTable(), datedTable(options)];
    expect(await outline(plain, { options })).toBe(expected);
    expect(await outline(plain, { options, mode: "diff" })).toBe(expected);
    expect(await outline(storing)).toBe(expected);
    const [{ checkpoint }] = await catchUp(storing, { from: 0 });
    expect(await outline(storing, { checkpoint })).toBe("2, 3, 4");
  });

  test("are inherited from the table's opening", async () => {
    const table = await runtime.openTable(datedTable(), { options: { "scan.snapshot-id": 3 } });
    expect(idsOf(await gather(table.follow({ wait: false })))).toEqual([3, 4]);
  });

  test.each<[string, string, Options, string]>([
    ["scan.snapshot-id", "3", { "scan.mode": "latest-full" }, "3, 4"],
    ["scan.bounded.watermark", "30", { "scan.bounded.watermark": "" }, "rows 4"],
  ])("a stored %s does not leave a mirror without its rows", async (option, value, undoing, streamed) => {
    const path = datedTable({ [option]: value });
    expect(await outline(path)).toBe(streamed);
    await expect(catchUp(path, { mode: "diff" })).rejects.toMatchObject({ code: "UNSUPPORTED", option });
    expect(await outline(path, { mode: "diff", options: undoing })).toBe("rows 4");
  });

  test.each([
    ["scan.mode", "compacted-full", "UNSUPPORTED"],
    ["scan.snapshot-id", "1", "SNAPSHOT_EXPIRED"],
    ["scan.timestamp-millis", "0", "SNAPSHOT_EXPIRED"],
  ])("%s=%s is refused by name", async (option, value, code) => {
    const following = catchUp(fixturePath("history"), { options: { [option]: value } });
    await expect(following).rejects.toMatchObject({ code, option, message: expect.stringContaining(option) });
  });

  test.each(["auto", "diff"] as const)("a watermark ends the mode %s, and a delay holds it back", async (mode) => {
    const path = datedTable();
    const table = await runtime.openTable(path);
    const options = { "scan.bounded.watermark": 30 };
    expect(idsOf(await gather(table.follow({ mode, from: 1, options })))).toEqual([2, 3]);
    expect(idsOf(await gather(table.follow({ mode, options })))).toEqual([4]);
    editJson(snapshotFile(path, 4), (json) => (json.timeMillis = Date.now()));
    storeOptions(path, { "streaming.read.snapshot.delay": "1 h" });
    expect([await outline(path, { mode, from: 1 }), await outline(path, { mode })]).toEqual(["2, 3", "rows 4"]);
  });

  test("a mirror catches up only as far as they allow", async () => {
    const path = datedTable();
    removeSnapshots(path, 1, 2);
    expect(await outline(path, { mode: "diff", from: "second", options: { "scan.bounded.watermark": 30 } })).toBe("3");
  });

  test.each(["incremental-between", "incremental-between-timestamp", "incremental-to-auto-tag"])(
    "a stored %s is refused on a resume and in changes, unless it is blanked",
    async (option) => {
      const [path, options] = [datedTable({ [option]: "1,2" }), { [option]: "" }];
      const [{ checkpoint }] = await catchUp(path, { options });
      await expect(catchUp(path, { checkpoint })).rejects.toMatchObject({ code: "UNSUPPORTED", option });
      const table = await runtime.openTable(path);
      await expect(table.changes({ from: 1, to: 3 }).count()).rejects.toMatchObject({ code: "UNSUPPORTED", option });
      expect(await table.changes({ from: 1, to: 3, options }).count()).toBeGreaterThan(0);
    },
  );

  test("incremental-between gives the end of changes that start where it does", async () => {
    const table = await runtime.openTable(fixturePath("pk_changelog_input"));
    const changes = table.changes({ from: 0, options: { "incremental-between": "0,1" } });
    expect(await kindsAndIds(changes)).toEqual(["+I0", "+I1", "+I2", "+I3", "+I4", "+I5"]);
  });
});

test.each([
  ["pk_deduplicate", "lookup"],
  ["pk_changelog_lookup", "none"],
])("the current rows of %s are all there after its producer has become %s", async (name, producer) => {
  const { path } = replayedTable(name, 3);
  alterSchema(path, (json) => Object.assign(json.options, { "changelog-producer": producer }));
  expect((await new KeyedCopy().apply(...(await catchUp(path)))).lines).toEqual(javaLines(name, 3));
});

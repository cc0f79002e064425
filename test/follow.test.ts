import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { tableFromIPC } from "apache-arrow";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import type { Commit, FollowSettings } from "../packages/runtime/src/index.ts";
import { gather, kindsAndIds, replayedTable } from "./support/changes.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { catchingUp } from "./support/following.ts";
import { CLI, createRuntime } from "./support/runtime.ts";
import { scratchFolder, scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const FIRST_ROWS = ["+I0", "+I1", "+I2", "+I3", "+I4", "+I5"];
const SECOND_COMMIT = ["+U4", "-D5", "+I6", "+I7"];

const catchUp = catchingUp(runtime);

describe("follow()", () => {
  test("gives the current rows, then waits for each commit", async () => {
    const { path, commit } = replayedTable("pk_changelog_input", 1);
    const commits = (await runtime.openTable(path)).follow({ pollMillis: 1 });
    const first = (await commits.next()).value as Commit;
    expect([first.snapshotId, first.initial, await kindsAndIds(first)]).toEqual([1, true, FIRST_ROWS]);
    const waiting = commits.next();
    expect(await catchUp(path, { checkpoint: first.checkpoint })).toEqual([]);
    commit();
    const second = (await waiting).value as Commit;
    expect([second.snapshotId, second.initial, await kindsAndIds(second)]).toEqual([2, false, SECOND_COMMIT]);
  });

  const keyed = ["pk_changelog_input", "pk_changelog_lookup", "pk_changelog_full_compaction", "pk_deduplicate"];
  test.each([...keyed, "pk_dv_32"])("reaches the last state of %s from any start, resuming each time", async (name) => {
    const last = readdirSync(join(fixturePath(name), "snapshot")).filter((file) => file.startsWith("snapshot-")).length;
    for (let start = 0; start <= last; start++) {
      const { path, commit } = replayedTable(name, start);
      const byId = new Map();
      let checkpoint: string | undefined;
      for (let id = start; id <= last; id++) {
        if (id > start) commit();
        const commits = await catchUp(path, { checkpoint });
        expect(commits.map(({ snapshotId }) => snapshotId)).toEqual([id || null]);
        for (const [kind, ...row] of await canonicalRows(commits[0])) {
          if (String(kind).startsWith("-")) byId.delete(row[0]);
          else byId.set(row[0], row);
        }
        checkpoint = commits[0].checkpoint;
      }
      expect(sortedLines([...byId.values()])).toEqual(sortedLines(expectedRead(name).rows));
    }
  });

  test.each(["data_evolution", "dv_append_32", "evolution", "pk_aggregation", "pk_partial_update", "types_orc"])(
    "starts with the rows of %s",
    async (name) => {
      const [first] = await catchUp(fixturePath(name));
      const rows = (await canonicalRows(first)).map((row) => row.slice(1));
      expect(sortedLines(rows)).toEqual(sortedLines(expectedRead(name).rows));
    },
  );

  test("passes compactions and overwrites with no rows, unless asked for overwrites", async () => {
    const counts = async (settings: FollowSettings) =>
      Promise.all((await catchUp(fixturePath("history"), settings)).map((commit) => commit.count()));
    expect(await counts({ from: "v1" })).toEqual([5, 5, 0, 0]);
    expect(await counts({ from: 1, options: { "streaming-read-append-overwrite": true } })).toEqual([5, 5, 0, 4]);
  });

  test("follows a branch, whose checkpoint does not fit the main one", async () => {
    const path = fixturePath("history");
    const [first] = await catchUp(path, { branch: "dev" });
    const { checkpoint } = first;
    const rows = (await canonicalRows(first)).map((row) => row.slice(1));
    expect(sortedLines(rows)).toEqual(sortedLines(expectedRead("history", { branch: "dev" }).rows));
    expect(await catchUp(path, { branch: "dev", checkpoint })).toEqual([]);
    await expect(catchUp(path, { checkpoint })).rejects.toMatchObject({ code: "SNAPSHOT_NOT_FOUND" });
  });

  test("refuses to read overwrites that a changelog would repeat", async () => {
    const reading = catchUp(fixturePath("pk_changelog_lookup"), { options: { "streaming-read-overwrite": true } });
    await expect(reading).rejects.toMatchObject({ code: "INVALID_OPTION", option: "streaming-read-overwrite" });
  });

  test("opens a version-1 checkpoint", async () => {
    const stored = fileURLToPath(new URL("stored", import.meta.url));
    const checkpoint = readFileSync(join(stored, "checkpoint-v1.json"), "utf8");
    const commits = await catchUp(join(stored, "table"), { checkpoint, from: 0 });
    expect(await Promise.all(commits.map(kindsAndIds))).toEqual([SECOND_COMMIT]);
  });

  test("ends its wait on an abort, and when the runtime closes", async () => {
    const own = await createRuntime({ workers: 1 });
    const table = await own.openTable(fixturePath("history"));
    const controller = new AbortController();
    const [aborted, closed] = [controller.signal, undefined].map((signal) =>
      table
        .follow({ from: 5, pollMillis: 3_600_000, signal })
        .next()
        .catch((error) => error.code),
    );
    await gather(table.follow({ from: 4, wait: false }));
    controller.abort();
    expect(await aborted).toBe("ABORTED");
    await own.close();
    expect(await closed).toBe("CLOSED");
  });

  test.each([
    [{ checkpoint: "" }, "INVALID_ARGUMENT"],
    [{ checkpoint: '{"version":1,"snapshotId":-1,"origin":""}' }, "INVALID_ARGUMENT"],
    [{ checkpoint: '{"version":3}' }, "UNSUPPORTED"],
    [{ from: 0 }, "SNAPSHOT_EXPIRED"],
    [{ from: 6 }, "SNAPSHOT_NOT_FOUND"],
    [{ from: 5, columns: ["cty"] }, "UNKNOWN_COLUMN"],
    [{ limit: 1 }, "INVALID_ARGUMENT"],
    [{ pollMillis: 0 }, "INVALID_ARGUMENT"],
  ])("refuses %j", async (settings, code) => {
    await expect(catchUp(fixturePath("history"), settings as FollowSettings)).rejects.toMatchObject({ code });
  });
});

describe("a follower that has read snapshot 2 of 4", () => {
  const NAME = "pk_changelog_lookup";
  async function resumeAfter(change: (snapshot: (id: number) => string, path: string) => void): Promise<unknown> {
    const path = scratchTable(NAME);
    const [{ checkpoint }] = await catchUp(path, { from: 1 });
    change((id) => join(path, "snapshot", `snapshot-${id}`), path);
    return catchUp(path, { checkpoint }).then(
      (commits) => commits.map(({ snapshotId }) => snapshotId),
      (error) => error.code,
    );
  }
  const remove = (...paths: string[]) => {
    for (const path of paths) rmSync(path, { recursive: true });
  };
  const edit = (path: string, key: string, value: unknown) =>
    writeFileSync(
      path,
      JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), commitIdentifier: 1, [key]: value }),
    );

  test("goes on if only what it has read has expired", async () => {
    expect(await resumeAfter((at) => remove(at(1), at(2)))).toEqual([3, 4]);
  });

  test("goes on from a changelog that outlives its snapshot", async () => {
    const expire = (at: (id: number) => string, path: string) => {
      mkdirSync(join(path, "changelog"));
      for (const id of [1, 2, 3]) renameSync(at(id), join(path, "changelog", `changelog-${id}`));
    };
    expect(await resumeAfter(expire)).toEqual([3, 4]);
  });

  test("fails if the next has expired", async () => {
    expect(await resumeAfter((at) => remove(at(1), at(2), at(3)))).toBe("SNAPSHOT_EXPIRED");
  });

  test("fails after a rollback", async () => {
    expect(await resumeAfter((at) => remove(at(4), at(3), at(2)))).toBe("SNAPSHOT_NOT_FOUND");
  });

  test("fails if its ID was given to another commit", async () => {
    expect(await resumeAfter((at) => edit(at(2), "deltaManifestList", "other"))).toBe("SNAPSHOT_NOT_FOUND");
  });

  test("fails if that other commit has expired since", async () => {
    const rewrite = (at: (id: number) => string) => {
      edit(at(3), "totalRecordCount", 1000);
      remove(at(1), at(2));
    };
    expect(await resumeAfter(rewrite)).toBe("SNAPSHOT_NOT_FOUND");
  });

  test("fails on a re-created table with the same counts, whose snapshot 2 has expired", async () => {
    const recreate = (at: (id: number) => string, path: string) => {
      remove(path);
      cpSync(fixturePath("pk_changelog_full_compaction"), path, { recursive: true });
      remove(at(1), at(2));
    };
    expect(await resumeAfter(recreate)).toBe("SNAPSHOT_NOT_FOUND");
  });
});

describe("the follow command", () => {
  const changesIn = (stdout: string) => jsonLines(stdout).map((row) => row._ROW_KIND + row.id);
  const savedId = (file: string) => JSON.parse(readFileSync(file, "utf8")).snapshotId;

  test("misses no commit when it is killed and started again", async () => {
    const { path, commit } = replayedTable("pk_deduplicate", 1);
    const file = join(scratchFolder(), "checkpoint");
    const args = ["follow", path, "--checkpoint", file, "--poll-ms", "1"];
    const child = spawn(process.execPath, [CLI, ...args, "--workers", "1"], { stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    const table = await runtime.openTable(fixturePath("pk_deduplicate"));
    const firstCount = expectedRead("pk_deduplicate", { snapshot: 1 }).rows.length;
    let lines = 0;
    for await (const _ of createInterface({ input: child.stdout })) {
      if (++lines === firstCount) commit();
      if (lines > firstCount) break;
    }
    child.kill("SIGKILL");
    await once(child, "exit");
    commit();
    const from = savedId(file);
    const resumed = await runCli(...args, "--no-wait");
    expect(from === 1 || from === 2).toBe(true);
    expect(changesIn(resumed.stdout)).toEqual(await kindsAndIds(table.changes({ from })));
    expect([resumed.code, savedId(file)]).toEqual([0, 3]);
  });

  test.each(["jsonl", "csv"])("in %s, does not save a commit that it could not read", async (format) => {
    const path = scratchTable("pk_changelog_input");
    const [split] = (await (await runtime.openTable(path)).changes({ from: 1 }).plan()).splits;
    rmSync(split.files[0].path);
    const file = join(scratchFolder(), "checkpoint");
    const { code, stderr } = await runCli("follow", path, "--from", "0", "--checkpoint", file, "--format", format);
    expect([code, stderr, savedId(file)]).toEqual([1, expect.stringContaining(split.files[0].path), 1]);
  });

  test("in csv, stops where the columns change, and goes on from there with the new ones", async () => {
    const { path, commit } = replayedTable("evolution", 1);
    const held = scratchFolder();
    const later = ["schema-1", "schema-2"];
    for (const name of later) renameSync(join(path, "schema", name), join(held, name));
    const file = join(scratchFolder(), "checkpoint");
    const args = ["follow", path, "--checkpoint", file, "--format", "csv", "--poll-ms", "1"];
    const child = spawn(process.execPath, [CLI, ...args, "--workers", "1"]);
    onTestFinished(() => void child.kill("SIGKILL"));
    const [stderr, closed] = [child.stderr.toArray(), once(child, "close")];
    await once(child.stdout, "data");
    for (const name of later) renameSync(join(held, name), join(path, "schema", name));
    commit();
    expect([(await closed)[0], savedId(file)]).toEqual([1, 1]);
    expect((await stderr).join("")).toContain("columns changed");
    const [header, ...rows] = (await runCli(...args, "--no-wait")).stdout.trimEnd().split("\n");
    expect(header).toBe("_ROW_KIND,gone,id,b,a,late");
    expect(rows.map((row) => row.split(",")[2])).toEqual(["5", "6", "7", "8", "9"]);
  });

  test("saves nothing if the pipe is closed", async () => {
    const file = join(scratchFolder(), "checkpoint");
    const child = spawn(process.execPath, [
      CLI,
      "follow",
      fixturePath("history"),
      "--checkpoint",
      file,
      "--workers",
      "1",
    ]);
    child.stdout.destroy();
    expect([(await once(child, "exit"))[0], existsSync(file)]).toEqual([0, false]);
  });

  test("writes one Arrow stream for all commits", async () => {
    const { bytes } = await runCli(
      "follow",
      fixturePath("pk_changelog_input"),
      "--from",
      "0",
      "--no-wait",
      "--format",
      "arrow",
    );
    expect(
      tableFromIPC(bytes)
        .toArray()
        .map((row) => row._ROW_KIND + row.id),
    ).toEqual([...FIRST_ROWS, ...SECOND_COMMIT]);
  });

  test("prints no row if it could not keep a checkpoint", async () => {
    const file = join(scratchFolder(), "missing", "checkpoint");
    const { code, stdout, stderr } = await runCli("follow", fixturePath("history"), "--checkpoint", file);
    expect([code, stdout, stderr]).toEqual([1, "", expect.stringContaining(file)]);
  });
});

import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import type { Commit, FollowSettings, Scan } from "../packages/runtime/src/index.ts";
import { gather } from "../test/support/changes.ts";
import { editJson } from "../test/support/edit-metadata.ts";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { type Row, type RowKind, sortedLines } from "../test/support/expected-values.ts";
import { catchingUp, commitMillis, idsOf, KeyedCopy, snapshotFile } from "../test/support/following.ts";
import { createRuntime } from "../test/support/runtime.ts";
import { scratchFolder } from "../test/support/scratch.ts";
import { Random, times } from "./data/random.ts";
import { JavaDriver, type JavaRows } from "./java/driver.ts";
import { type Create, fields, type Step, type TableOptions, type Write } from "./java/steps.ts";

const java = new JavaDriver();
const runtime = await createRuntime({ workers: 2 });
afterAll(() => Promise.all([java.close(), runtime.close()]));

const COLUMNS = fields({ id: "INT", part: "INT", amount: "BIGINT" });
const KINDS: RowKind[] = ["+I", "+I", "+U", "-U", "-D"];

function keyed(options: TableOptions): Create {
  return {
    op: "create",
    fields: COLUMNS,
    partitionKeys: ["part"],
    primaryKeys: ["id", "part"],
    options: { bucket: "2", ...options },
  };
}

function write(random: Random, kinds: RowKind[] = KINDS): Write {
  const rows = times(12, (): Row => {
    const id = random.int(0, 15);
    return [id, id % 2, String(random.int(0, 1e9))];
  });
  return { op: "write", rows, kinds: rows.map(() => random.pick(kinds)) };
}

async function tableOf(...steps: Step[]): Promise<string> {
  const path = join(scratchFolder(), "table");
  for (const step of steps) await java.apply(path, step);
  return path;
}

const withKinds = ({ rows, kinds }: JavaRows): Row[] => rows.map((row, i) => [kinds[i], ...row]);
/** A stable sort: each key's changes keep their order, which is all that Java promises. */
const byKey = (rows: Row[]): Row[] => rows.toSorted((a, b) => Number(a[1]) - Number(b[1]));
const changesOf = async (scan: Scan) => byKey(await canonicalRows(scan));

const catchUp = catchingUp(runtime);

/** The changes of each commit that has any, by snapshot ID. */
async function javaStream(path: string, from: number): Promise<Map<unknown, Row[]>> {
  const plans = await java.stream(path, {
    with: { "scan.mode": "from-snapshot", "scan.snapshot-id": String(from + 1) },
  });
  return new Map(
    plans.filter(({ rows }) => rows.length > 0).map((plan) => [plan.nextSnapshot - 1, byKey(withKinds(plan))]),
  );
}

const TABLES: Record<string, [Create, RowKind[]]> = {
  append: [
    { op: "create", fields: COLUMNS, partitionKeys: ["part"], options: { "streaming-read-append-overwrite": "true" } },
    ["+I"],
  ],
  none: [keyed({ "streaming-read-overwrite": "true" }), KINDS],
  input: [keyed({ "changelog-producer": "input", "file.format": "orc" }), KINDS],
  lookup: [keyed({ "changelog-producer": "lookup" }), KINDS],
  "full-compaction": [keyed({ "changelog-producer": "full-compaction" }), KINDS],
  "deletion vectors": [keyed({ "deletion-vectors.enabled": "true" }), KINDS],
  "lookup with sums": [
    keyed({ "changelog-producer": "lookup", "merge-engine": "aggregation", "fields.amount.aggregate-function": "sum" }),
    ["+I"],
  ],
};

describe("while Java commits", () => {
  test.each(Object.entries(TABLES))("a follower sees what Java's readers see: %s", async (_, [create, kinds]) => {
    const random = new Random(8);
    const compact: Step = { op: "compact", full: true };
    const path = await tableOf(create, write(random, kinds), compact, write(random, kinds));
    const table = await runtime.openTable(path);
    const commits = table.follow({ pollMillis: 5 });
    const first = (await commits.next()).value as Commit;
    const start = Number(first.snapshotId);
    const [javaFirst] = await java.stream(path);
    // Java calls a current row +I or +U, depending on whether it had to merge its file.
    expect(sortedLines(await canonicalRows(first))).toEqual(sortedLines(javaFirst.rows.map((row) => ["+I", ...row])));

    const seen = new Map<unknown, Row[]>();
    const following = (async () => {
      for await (const commit of commits) {
        seen.set(commit.snapshotId, await changesOf(commit));
        if (seen.get(commit.snapshotId)?.some((row) => row[1] === 99)) return;
      }
    })();
    const overwrite: Step = { ...write(random, ["+I"]), overwrite: {} };
    const last: Step = { op: "write", rows: [[99, 1, "0"]] };
    for (const step of [write(random, kinds), compact, overwrite, write(random, kinds), last, compact])
      await java.apply(path, step);
    await following;

    const end = start + seen.size;
    expect([...seen.keys()]).toEqual(times(seen.size, (i) => start + 1 + i));
    const expected = [...(await javaStream(path, start))].filter(([id]) => Number(id) <= end);
    expect([...seen].filter(([, rows]) => rows.length > 0)).toEqual(expected);

    for (const mode of ["auto", "delta"] as const) {
      const between = { "incremental-between": `1,${end}`, "incremental-between-scan-mode": mode };
      const ours = await canonicalRows(table.changes({ from: 1, to: end, mode }));
      expect(sortedLines(ours)).toEqual(sortedLines(withKinds(await java.read(path, { with: between }))));
    }
  });
});

describe("Java's streaming options", () => {
  let path: string;
  const timeOf = (id: number) => String(commitMillis(path, id));
  beforeEach(async () => {
    const random = new Random(11);
    path = await tableOf(keyed({ "write-only": "true" }), ...times(4, () => write(random, ["+I"])));
    for (const id of [1, 2, 3, 4]) {
      const timeMillis = id === 4 ? Date.now() : Date.UTC(2024, 0, id, 12);
      // JSON.parse rounds the identifier to more than a long holds.
      editJson(snapshotFile(path, id), (json) =>
        Object.assign(json, { timeMillis, watermark: 10 * id, commitIdentifier: id }),
      );
    }
  });

  /** The rows of each commit that has any, by snapshot ID. */
  async function bothStreams(options: TableOptions): Promise<[unknown, Row[]][][]> {
    const commits = await catchUp(path, { options });
    const given = await Promise.all(
      commits.map(async (one) => [one.snapshotId, await changesOf(one)] as [unknown, Row[]]),
    );
    const plans = await java.stream(path, { with: options });
    const expected = plans.map((plan): [unknown, Row[]] => [plan.nextSnapshot - 1, byKey(withKinds(plan))]);
    return [given, expected].map((stream) => stream.filter(([, rows]) => rows.length > 0));
  }

  test.each<[string, () => TableOptions, number[]]>([
    ["a snapshot", () => ({ "scan.snapshot-id": "2" }), [2, 3, 4]],
    ["snapshot 0", () => ({ "scan.snapshot-id": "0" }), [1, 2, 3, 4]],
    ["a version", () => ({ "scan.version": "3" }), [3, 4]],
    ["a whole snapshot", () => ({ "scan.mode": "from-snapshot-full", "scan.snapshot-id": "2" }), [2, 3, 4]],
    ["a commit's time", () => ({ "scan.timestamp-millis": timeOf(2) }), [2, 3, 4]],
    ["a time as text", () => ({ "scan.timestamp": "2023-12-01 00:00:00" }), [1, 2, 3, 4]],
    ["a snapshot to come", () => ({ "scan.snapshot-id": "9" }), []],
    ["a delay", () => ({ "scan.snapshot-id": "2", "streaming.read.snapshot.delay": "1 h" }), [2, 3]],
    ["a watermark that is just reached", () => ({ "scan.snapshot-id": "3", "scan.bounded.watermark": "40" }), [3, 4]],
  ])("give what they give in Java: %s", async (_, options, ids) => {
    const [ours, javas] = await bothStreams(options());
    expect([ours, ours.map(([id]) => id)]).toEqual([javas, ids]);
  });

  test("a watermark that is passed ends both", async () => {
    const options = { "scan.snapshot-id": "3", "scan.bounded.watermark": "39" };
    await expect(java.stream(path, { with: options })).rejects.toThrow("EndOfScanException");
    expect(idsOf(await gather((await runtime.openTable(path)).follow({ options })))).toEqual([3]);
  });
});

describe("a mirror ends with Java's rows", () => {
  const create = (columns: Record<string, string>, options: TableOptions, partitionKeys: string[] = []): Create => ({
    op: "create",
    fields: fields(columns),
    primaryKeys: ["k"],
    partitionKeys,
    options: { bucket: "1", ...options },
  });
  const rows = (written: Row[], kinds?: RowKind[]): Write => ({ op: "write", rows: written, kinds, dynamicBuckets: 2 });
  const sums = { "merge-engine": "aggregation", "fields.v.aggregate-function": "sum" };

  test.each<[string, Step[], FollowSettings]>([
    [
      "where a compaction cuts a decimal sum that has outgrown its type",
      [
        create({ k: "INT", v: "DECIMAL(9, 0)" }, sums),
        ...times(3, () => rows([[1, "999999999"]])),
        { op: "compact", full: true },
      ],
      { mode: "diff" },
    ],
    [
      "where a computed filter would fail on the delete of an absent key",
      [create({ k: "STRING" }, {}), rows([["4"], ["9"]]), rows([["5x"]], ["-D"])],
      { mode: "diff", where: "cast(k AS INT) > 3" },
    ],
    [
      "where keys come back to their partition in another bucket",
      // The driver chooses a bucket by the key's spelling.
      [
        create({ k: "BIGINT", part: "INT" }, { bucket: "-1" }, ["part"]),
        rows([
          ["1", 0],
          ["2", 0],
        ]),
        rows(
          [
            ["1", 0],
            ["2", 0],
            ["+1", 0],
            ["+2", 0],
          ],
          ["-D", "-D", "+I", "+I"],
        ),
      ],
      { where: "part = 0" },
    ],
  ])("%s", async (_, steps, settings) => {
    const path = await tableOf(...steps);
    const mirror = await new KeyedCopy().apply(...(await catchUp(path, { ...settings, from: 0 })));
    expect(mirror.lines).toEqual(sortedLines((await java.read(path)).rows));
  });

  test("where a column that is left out cannot be cast", async () => {
    const retype: Step = { op: "alter", changes: [{ kind: "retype", path: ["s"], type: "INT" }] };
    const columns = { k: "INT", v: "INT", s: "STRING" };
    const path = await tableOf(create(columns, sums), rows([[1, 1, "n/a"]]), retype, rows([[1, 2, 5]]));
    const commits = await catchUp(path, { mode: "diff", from: 1, columns: ["k", "v"] });
    expect((await new KeyedCopy().apply(...commits)).lines).toEqual(["[1,3]"]);
  });
});

test("two tags give Java's diff, and the deletes that lead from one state to the other", async () => {
  const random = new Random(9);
  const tag = (name: string): Step => ({ op: "tag", name });
  const compact: Step = { op: "compact", full: true };
  const path = await tableOf(keyed({}), write(random), tag("a"), write(random), compact, write(random), tag("b"), {
    op: "expire",
    keep: 1,
  });
  const ours = await canonicalRows((await runtime.openTable(path)).changes({ from: "a", to: "b" }));
  const [diff, a, b] = await Promise.all(
    [{ "incremental-between": "a,b" }, { "scan.tag-name": "a" }, { "scan.tag-name": "b" }].map((selector) =>
      java.read(path, { with: selector as TableOptions }),
    ),
  );
  const [added, removed] = ["+", "-"].map((sign) => ours.filter(([kind]) => String(kind).startsWith(sign)));
  expect(sortedLines(added)).toEqual(sortedLines(withKinds(diff)));
  const touched = new Set([...added, ...removed].map((row) => row[1]));
  const applied = [...a.rows.filter(([id]) => !touched.has(id)), ...added.map((row) => row.slice(1))];
  expect(removed).not.toEqual([]);
  expect(sortedLines(applied)).toEqual(sortedLines(b.rows));
});

test("postponed rows reach a follower as they reach Java's", async () => {
  const random = new Random(10);
  const path = await tableOf(keyed({ bucket: "-2" }), { ...write(random, ["+I"]), buckets: 2 }, write(random));
  const [first] = await catchUp(path);
  expect(await changesOf(first)).toEqual(byKey(withKinds((await java.stream(path))[0])));
  await java.apply(path, write(random));
  const [next] = await catchUp(path, { checkpoint: first.checkpoint });
  expect(await changesOf(next)).toEqual((await javaStream(path, 2)).get(3));
});

test("a follower takes up a new column", async () => {
  const path = await tableOf(keyed({}), { op: "write", rows: [[1, 1, "1"]] });
  const commits = (await runtime.openTable(path)).follow();
  await commits.next();
  await java.apply(path, { op: "alter", changes: [{ kind: "add", path: ["note"], type: "STRING" }] });
  await java.apply(path, { op: "write", rows: [[1, 1, "2", "new"]] });
  const next = (await commits.next()).value as Commit;
  expect(await next.rows()).toEqual([{ _ROW_KIND: "+I", id: 1, part: 1, amount: 2n, note: "new" }]);
});

describe("a follower that has read snapshot 2", () => {
  const row: Step = { op: "write", rows: [[1, 1, "1"]] };
  const twoRows: Step = {
    op: "write",
    rows: [
      [1, 1, "1"],
      [2, 0, "2"],
    ],
  };
  const expire = (keep: number): Step => ({ op: "expire", keep });
  const rollback: Step = { op: "rollback", snapshot: 1 };
  const create = keyed({ "write-only": "true" });

  test.each<[string, Step[], unknown]>([
    ["goes on after its own snapshot has expired", [row, expire(1)], [3]],
    ["fails once the next has expired", [row, row, expire(1)], "SNAPSHOT_EXPIRED"],
    ["fails after a rollback", [rollback], "SNAPSHOT_NOT_FOUND"],
    ["fails after a rollback and new commits", [rollback, row, row], "SNAPSHOT_NOT_FOUND"],
    ["fails after those have expired too", [rollback, twoRows, row, expire(1)], "SNAPSHOT_NOT_FOUND"],
    ["fails on a re-created table", [create, row, row, row], "SNAPSHOT_NOT_FOUND"],
    ["fails on one whose snapshot 2 has expired", [create, row, row, row, expire(1)], "SNAPSHOT_NOT_FOUND"],
  ])("%s", async (_, steps, outcome) => {
    const path = await tableOf(create, row, row);
    const table = await runtime.openTable(path);
    const [{ checkpoint }] = await gather(table.follow({ wait: false }));
    if (steps[0] === create) rmSync(path, { recursive: true });
    for (const step of steps) await java.apply(path, step);
    const ids = gather(table.follow({ checkpoint, wait: false })).then((all) =>
      all.map(({ snapshotId }) => snapshotId),
    );
    expect(await ids.catch((error) => error.code)).toEqual(outcome);
  });
});

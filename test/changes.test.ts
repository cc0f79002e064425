import { afterAll, describe, expect, test } from "vitest";
import { kindsAndIds } from "./support/changes.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { expectedRead, fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 2 });
afterAll(() => runtime.close());
const open = (name: string) => runtime.openTable(fixturePath(name));

const recorded = fixtureNames().flatMap((name) => loadExpected(name).changes.map((changes) => ({ name, ...changes })));

describe("changes()", () => {
  test.each(recorded)(
    "gives Java's $mode of $name from $from to $to",
    async ({ name, from, to, mode, rows, kinds }) => {
      const ours = await canonicalRows((await open(name)).changes({ from, to, mode }));
      // Java's plain read of a diff leaves the deletes out.
      const compared = mode === "diff" ? ours.filter(([kind]) => kind !== "-D") : ours;
      expect(sortedLines(compared)).toEqual(sortedLines(rows.map((row, i) => [kinds[i], ...row])));
    },
  );

  const keyed = ["pk_deduplicate", "pk_dv_32", "pk_partial_update", "pk_aggregation", "pk_sequence_field"];
  test.each([...keyed, "pk_first_row", "pk_changelog_lookup"])(
    "a diff of %s leads from any state to any later",
    async (name) => {
      const table = await open(name);
      const states = loadExpected(name).reads.filter(({ at }) => at.snapshot !== undefined);
      expect(states.length).toBeGreaterThan(1);
      for (const [i, later] of states.entries()) {
        for (const earlier of [{ at: { snapshot: 0 }, rows: [] }, ...states.slice(0, i)]) {
          const byId = new Map(earlier.rows.map((row) => [row[0], row]));
          const scan = table.changes({ from: Number(earlier.at.snapshot), to: later.at.snapshot, mode: "diff" });
          for (const [kind, ...row] of await canonicalRows(scan)) {
            if (String(kind).startsWith("-")) byId.delete(row[0]);
            else byId.set(row[0], row);
          }
          expect(sortedLines([...byId.values()])).toEqual(sortedLines(later.rows));
        }
      }
    },
  );

  test.each([
    ["spark_moved_keys", "delta"],
    ["flink_moved_keys", "delta"],
    ["spark_moved_keys", "diff"],
  ] as const)("deletes a key of %s before it enters another partition, in the mode %s", async (name, mode) => {
    const byId = new Map();
    for (const [kind, ...row] of await canonicalRows((await open(name)).changes({ from: 0, to: 1, mode }))) {
      if (kind === "+I") byId.set(row[0], row);
    }
    const scan = (await open(name)).changes({ from: 1, mode });
    const changes = await canonicalRows(scan);
    for (const [kind, ...row] of changes) {
      if (String(kind).startsWith("-")) byId.delete(row[0]);
      else byId.set(row[0], row);
    }
    expect(sortedLines([...byId.values()])).toEqual(sortedLines(expectedRead(name).rows));
    expect(await scan.count()).toBe(changes.length);
  });

  test.each(["spark_edits_rewritten", "spark_edits_vectors", "spark_edits_evolved"])(
    "a diff of %s has only the rows that UPDATE and DELETE changed in the columns asked for",
    async (name) => {
      const table = await open(name);
      const diff = (from: number, columns?: string[]) => table.changes({ from, to: from + 1, mode: "diff", columns });
      const updated = ["+I10", "+I15", "+I20", "+I5", "-D10", "-D15", "-D20", "-D5"];
      expect((await kindsAndIds(diff(1))).sort()).toEqual(updated);
      expect((await kindsAndIds(diff(2, ["id"]))).sort()).toEqual(["-D15", "-D2", "-D7"]);
      expect([await diff(1).count(), await diff(1, ["id", "dt"]).count()]).toEqual([8, 0]);
    },
  );

  test.each([
    ["history", 4],
    ["spark_edits_vectors", 5],
    ["pk_partitioned", 2],
    ["pk_changelog_lookup", 4],
    ["flink_partial_update", 7],
  ])("a diff reads no file of a compaction of %s, unless records may expire", async (name, to) => {
    const table = await open(name);
    const range = { from: to - 1, to, mode: "diff" } as const;
    expect((await table.changes(range).plan()).splits).toEqual([]);
    const read = table.changes({ ...range, options: { "record-level.expire-time": "1 d" } });
    expect((await read.plan()).splits).not.toEqual([]);
    expect(await read.rows()).toEqual([]);
  });

  test("a diff reads older files only where a filter on values needs the old rows", async () => {
    const table = await open("pk_deduplicate");
    const files = async (where: string) =>
      (await table.changes({ from: 2, to: 3, mode: "diff", where }).explain()).fileCount;
    const written = (await table.changes({ from: 2, to: 3, mode: "delta" }).explain()).fileCount;
    expect(await files("id >= 0")).toBe(written);
    expect(await files("city IS NOT NULL")).toBeGreaterThan(written);
  });

  test("keeps the order of commits, and of a changelog's rows", async () => {
    const table = await open("pk_changelog_lookup");
    const inserts = ["+I0", "+I1", "+I2", "+I3", "+I4", "+I5"];
    expect(await kindsAndIds(table.changes({ from: 0 }))).toEqual([...inserts, "-U4", "+U4", "-D5", "+I6", "+I7"]);
  });

  test("takes columns, a filter and a limit, and counts", async () => {
    const table = await open("pk_changelog_lookup");
    const scan = table.changes({ from: 2, columns: ["city"], where: "id = ?", params: [4] });
    expect(await scan.rows()).toEqual([
      { _ROW_KIND: "-U", city: null },
      { _ROW_KIND: "+U", city: "Riga" },
    ]);
    expect(await scan.count()).toBe(2);
    expect(await kindsAndIds(table.changes({ from: 2, limit: 1, columns: ["_ROW_KIND", "id"] }))).toEqual(["-U4"]);
    expect((await table.changes({ from: 4, columns: [] }).toArrow()).schema.names).toEqual(["_ROW_KIND"]);
  });

  test("starts at a tag whose snapshot has expired", async () => {
    const added = await canonicalRows((await open("history")).changes({ from: "v1", to: 2 }));
    const all = [...expectedRead("history", { tag: "v1" }).rows, ...added.map((row) => row.slice(1))];
    expect(sortedLines(all)).toEqual(sortedLines(expectedRead("history", { snapshot: 2 }).rows));
  });

  test.each([
    [{ from: 0 }, "SNAPSHOT_EXPIRED", /Snapshot 1 has expired/],
    [{ from: 2, to: 99 }, "SNAPSHOT_NOT_FOUND", /99/],
    [{ from: "v3" }, "SNAPSHOT_NOT_FOUND", /no tag "v3"/],
    [{ from: 4, to: 3 }, "INVALID_ARGUMENT", /must end/],
    [{ from: 2, mode: "changelog" }, "INVALID_ARGUMENT", /no changelog/],
    [{ from: 2, mode: "dif" }, "INVALID_ARGUMENT", /mode must be/],
    [{ from: -1 }, "INVALID_ARGUMENT", /from/],
    [{}, "INVALID_ARGUMENT", /from/],
  ])("refuses %j", async (settings, code, message) => {
    const table = await open("history");
    const read = async () => table.changes(settings as never).count();
    await expect(read()).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test("refuses a commit that wrote only some columns", async () => {
    const scan = (await open("data_evolution")).changes({ from: 0 });
    await expect(scan.count()).rejects.toMatchObject({ code: "UNSUPPORTED", option: "data-evolution.enabled" });
  });
});

describe("the changes command", () => {
  test("prints kinds and rows", async () => {
    const { stdout, code } = await runCli("changes", fixturePath("pk_changelog_input"), "--from", "1", "--to", "2");
    expect(jsonLines(stdout).map((row) => row._ROW_KIND + row.id)).toEqual(["+U4", "-D5", "+I6", "+I7"]);
    expect(code).toBe(0);
  });

  test("leaves the kinds in CSV unguarded", async () => {
    const flags = ["--from", "1", "--columns", "id", "--format", "csv"];
    const { stdout, stderr } = await runCli("changes", fixturePath("pk_changelog_input"), ...flags);
    expect([stdout, stderr]).toEqual(["_ROW_KIND,id\n+U,4\n-D,5\n+I,6\n+I,7\n", ""]);
  });

  test("needs --from", async () => {
    const { stderr, code } = await runCli("changes", fixturePath("history"));
    expect([code, stderr]).toEqual([2, expect.stringContaining("--from")]);
  });
});

// Columns that lie in several files of a data-evolution table. fixtures.test.ts and mirror.test.ts compare their rows.
import { afterAll, describe, expect, test } from "vitest";
import type { ScanSettings } from "../packages/runtime/src/index.ts";
import { gather } from "./support/changes.ts";
import { expectedRead, FIXTURES, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { type Row, sortedLines } from "./support/expected-values.ts";
import { FakeStore } from "./support/fake-store.ts";
import { createRuntime } from "./support/runtime.ts";

const store = await FakeStore.start(FIXTURES);
const runtime = await createRuntime({ workers: 1, options: store.options });
afterAll(() => Promise.all([runtime.close(), store.close()]));

const open = (name: string) => runtime.openTable(fixturePath(name));
const javaRows = (name: string, snapshot?: number) => expectedRead(name, snapshot ? { snapshot } : {}).rows;
const refusal = { code: "UNSUPPORTED", message: expect.stringContaining("Use the mode diff") };

describe("vector files", () => {
  const rows = javaRows("vector_files");
  const withIds = (...ids: number[]) => rows.filter(([id]) => ids.includes(id as number));
  const last = rows.at(-1) as Row;

  test.each<[ScanSettings, Row[], number]>([
    [{}, rows, 6],
    [{ columns: ["id"] }, rows.map(([id]) => [id]), 0],
    [{ where: "id % 2000 IN (5, 6)" }, withIds(5, 6), 1],
    [{ where: "id % 2000 IN (6, 1005)" }, withIds(6, 1005), 2],
    [{ where: "id % 2000 = 1999" }, [], 0],
    [{ limit: 3 }, rows.slice(0, 3), 1],
    [{ orderBy: "id DESC", limit: 1 }, [last], 2],
  ])("are fetched only for the rows of %j", async (settings, expected, files) => {
    const table = await runtime.openTable(store.path("tables.db/vector_files"));
    store.reset();
    expect(sortedLines(await canonicalRows(table.scan(settings)))).toEqual(sortedLines(expected));
    expect(new Set(store.requests.map(({ key }) => key).filter((key) => key.includes(".vector."))).size).toBe(files);
  });

  test("add no rows to a count, and have their nulls counted", async () => {
    const table = await open("vector_files");
    expect(await table.scan().count()).toBe(rows.length);
    const snapshot = 2;
    const then = javaRows("vector_files", snapshot);
    expect(
      await table.scan({ snapshot, select: "count(*) AS n, count(emb) AS filled, max(id) AS most" }).rows(),
    ).toEqual([{ n: BigInt(then.length), filled: BigInt(then.filter(([, emb]) => emb !== null).length), most: 1049 }]);
  });

  test("give their rows once each, by row ID and from held stretches", async () => {
    const table = await open("vector_files");
    for (const id of [998, 999, 997, 996, 1000, 1029, 1030, 1031, 1032, 1033, 1055, 995]) {
      expect(await canonicalRows(table.scan({ where: `_ROW_ID = ${id}` }))).toEqual(withIds(id));
    }
  });

  test("are cut into the parts of a first load", async () => {
    const commits = await gather((await open("vector_files")).follow({ wait: false, partRows: 300 }));
    const given = await Promise.all(commits.map(canonicalRows));
    expect(commits.length).toBeGreaterThan(2);
    expect(sortedLines(given.flat().map((row) => row.slice(1)))).toEqual(sortedLines(rows));
  });

  test("come with a commit's new rows, and an update of them alone is refused", async () => {
    const table = await open("vector_files");
    const added = table.changes({ from: 0, to: 2, mode: "delta", columns: ["id", "embedding"] });
    const expected = sortedLines(javaRows("vector_files", 2).map(([id, emb]) => ["+I", id, emb]));
    expect(sortedLines(await canonicalRows(added))).toEqual(expected);
    await expect(table.changes({ from: 2, to: 3, mode: "delta" }).rows()).rejects.toMatchObject(refusal);
  });

  test("are not read for the diff of a compaction", async () => {
    const diff = (await open("vector_files")).changes({ from: 6, to: 7, mode: "diff" });
    expect((await diff.explain()).fileCount).toBe(0);
  });

  test("make a split version 2, and must stand where they belong in it", async () => {
    const table = await open("vector_files");
    expect((await table.scan({ columns: ["id"] }).plan()).splits).toMatchObject([{ version: 1 }]);
    const [split] = (await table.scan().plan()).splits;
    expect(split.version).toBe(2);
    for (const changed of [{ kind: "plain" }, { files: split.files.toReversed() }]) {
      expect(() => runtime.readSplit(JSON.stringify({ ...split, ...changed }))).toThrow("isSide");
    }
  });

  test("make an update of all other columns a partial one, though its file lists no columns", async () => {
    const changes = (await open("vector_files_unlisted")).changes({ from: 2, to: 3, mode: "delta" });
    await expect(changes.rows()).rejects.toMatchObject(refusal);
  });
});

describe("a ROW whose members lie in several files", () => {
  type Place = [zip: number | null, city: string | null, at: [number, number] | null] | null;
  const filters: [string, (place: Place) => boolean][] = [
    ["place IS NULL", (place) => place === null],
    ["place IS NOT NULL", (place) => place !== null],
    ["place.zip IS NULL", (place) => (place?.[0] ?? null) === null],
    ["place.zip = 501", (place) => place?.[0] === 501],
    ["place.zip = 7 OR place.city = 'c1'", (place) => place?.[0] === 7 || place?.[1] === "c1"],
    ["place.zip < 100 AND place.at.y < -12", (place) => (place?.[0] ?? 100) < 100 && (place?.[2]?.[1] ?? 0) < -12],
  ];

  test.each([3, 4])("is filtered and taken apart as Java reads it whole, in snapshot %i", async (snapshot) => {
    const table = await open("nested_updates");
    const rows = javaRows("nested_updates", snapshot) as [number, Place][];
    for (const [where, passes] of filters) {
      const expected = rows.filter(([, place]) => passes(place)).map(([id, place]) => [id, place?.[1] ?? null]);
      const scan = table.scan({ snapshot, where, columns: ["id", "place.city"] });
      expect.soft(sortedLines(await canonicalRows(scan)), where).toEqual(sortedLines(expected));
    }
    const [{ n }] = await table.scan({ snapshot, select: "count(place) AS n" }).rows();
    expect(n).toBe(BigInt(rows.filter(([, place]) => place !== null).length));
  });

  test("makes a split version 2, and cannot be read as one commit's rows", async () => {
    const table = await open("nested_updates");
    const versions = async (columns: string[]) =>
      (await table.scan({ snapshot: 3, columns }).plan()).splits.map(({ version }) => version);
    expect([await versions(["n"]), await versions(["place"])]).toEqual([
      [1, 1],
      [2, 2],
    ]);
    await expect(table.changes({ from: 2, to: 3, mode: "delta" }).rows()).rejects.toMatchObject(refusal);
  });
});

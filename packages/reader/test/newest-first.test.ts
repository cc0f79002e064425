import fc from "fast-check";
import { afterEach, expect, it, vi } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import {
  activity,
  commits,
  KINDS,
  MemoryFile,
  mergedRows,
  type Plain,
  type StoredFile,
  sorted,
  type Table,
} from "./support/merge-table.ts";

vi.mock("../src/scan/table-file.ts", () => ({ openTableFile: async (file: never) => new MemoryFile(file) }));

afterEach(() => {
  expect(activity.openFiles).toBe(0);
  activity.valuesRead.length = 0;
});

const TABLE: Table = { columns: { k: "int32", v: "int32" } };
const ONE = { where: "k = 1", keys: [[1]] };
const versions = (count: number) =>
  commits(...Array.from({ length: count }, (_, v): ["+I", { v: number }] => ["+I", { v }]));
const filesProbed = () => activity.valuesRead.filter(([name]) => name === "k").length;

it("reads no file older than the one that settles the key", async () => {
  expect(await mergedRows(TABLE, versions(5), ONE)).toEqual([{ k: 1, v: 4 }]);
  expect(activity.valuesRead).toEqual([
    ["k", 1],
    ["v", 4],
  ]);
});

it("stops at a delete, unless deletes are ignored", async () => {
  const runs = commits(["+I", { v: 0 }], ["+I", { v: 1 }], ["-D", { v: 2 }]);
  expect([await mergedRows(TABLE, runs, ONE), filesProbed()]).toEqual([[], 1]);
  const ignoring = { ...TABLE, options: { "ignore-delete": "true" } };
  expect([await mergedRows(ignoring, runs, ONE), filesProbed()]).toEqual([[{ k: 1, v: 1 }], 1 + 3]);
});

it.each([
  [1, 2],
  [8, 1],
])("for %i keys that the newest file lacks, goes on with %i of the four older ones", async (count, files) => {
  const keys = Array.from({ length: count }, (_, k) => 2 * k + 1);
  const runs = [0, 1, 2, 3, 4].map((v) => {
    const held = v === 4 ? keys.map((k) => k + 1) : keys;
    return [{ records: held.map((k) => ({ kind: "+I" as const, sequence: 100 * v + k, row: { k, v } })) }];
  });
  const rows = await mergedRows(TABLE, runs, { where: `k IN (${keys})`, keys: [keys] });
  expect(sorted(rows)).toEqual(sorted(keys.map((k) => ({ k, v: 3 }))));
  expect(activity.valuesRead.filter(([name, value]) => name === "k" && value === 1)).toHaveLength(files);
});

it("reads all files at once on a remote store", async () => {
  expect([await mergedRows(TABLE, versions(5), ONE, true), filesProbed()]).toEqual([[{ k: 1, v: 4 }], 5]);
});

it("does not go by a range of sequence numbers that is too small for its file", async () => {
  const records = [0, 1].map((k) => ({ kind: "+I" as const, sequence: 20 + k, row: { k, v: 9 } }));
  const runs = [[{ records, minSequence: 0n, maxSequence: 0n }], ...versions(3)];
  expect(await mergedRows(TABLE, runs, ONE)).toEqual([{ k: 1, v: 9 }]);
});

const KEYS: [k: number, j: string][] = [0, 1, 2].flatMap((k) => ["", "a"].map((j): [number, string] => [k, j]));

/** Files in order of writing. Some start their numbers before the last has ended, as concurrent writers do. */
const FILES = fc
  .array(
    fc.record({
      records: fc.uniqueArray(fc.record({ key: fc.nat(5), kind: fc.constantFrom(...KINDS), deletion: fc.nat(9) }), {
        minLength: 1,
        selector: ({ key }) => key,
      }),
      overlap: fc.constantFrom(0, 0, 0, 1, 4),
      level: fc.constantFrom(0, 0, 1, 2),
    }),
    { minLength: 2, maxLength: 9 },
  )
  .map((files) => {
    let next = 100;
    return files.map(({ records, overlap, level }, v): StoredFile[] => {
      next -= overlap;
      // Sequence numbers differ in their last digit, and no two compacted files share a level.
      const numbered = records.map((record) => ({ ...record, sequence: 10 * next++ + v }));
      const stored = numbered
        .sort((a, b) => a.key - b.key)
        .map(({ key, kind, sequence, deletion }) => ({
          kind,
          sequence,
          deleted: deletion === 1,
          row: { k: KEYS[key][0], j: KEYS[key][1], v },
        }));
      return [{ records: stored, level: level === 0 ? 0 : 10 * level + 9 - v }];
    });
  });

it.each<Record<string, string>>([
  {},
  { "ignore-delete": "true" },
  { "changelog-producer": "lookup" },
  { "changelog-producer": "lookup", "ignore-delete": "true" },
  { "sequence.field": "v", "sequence.field.sort-order": "descending" },
  { "merge-engine": "first-row", "ignore-delete": "true" },
])("gives the rows that merging all the files gives, under %o", async (options) => {
  const table = { columns: { k: "int32", j: "string", v: "int32" }, keys: ["k", "j"], options, batchRows: 2 };
  const agrees = fc.asyncProperty(FILES, fc.subarray(KEYS, { minLength: 1 }), fc.nat(3), async (runs, keys, least) => {
    const where = `(${keys.map(([k, j]) => `k = ${k} AND j = '${j}'`).join(" OR ")}) AND v >= ${least}`;
    const columns: Plain[][] = [keys.map(([k]) => k), keys.map(([, j]) => j)];
    const found = await mergedRows(table, runs, { where, keys: columns });
    expect(sorted(found)).toEqual(sorted(await mergedRows(table, runs, { where })));
  });
  await fc.assert(agrees, seeded(80));
});

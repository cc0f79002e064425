import fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import type { ChangePart, Split } from "../src/scan/split.ts";
import {
  activity,
  commits,
  KINDS,
  liveRowsIn,
  MemoryFile,
  type Read,
  type Row,
  rowsOfSplit,
  type StoredFile,
  type StoredRecord,
  sorted,
  splitOf,
  type Table,
} from "./support/merge-table.ts";

vi.mock("../src/scan/table-file.ts", () => ({ openTableFile: async (file: never) => new MemoryFile(file) }));
vi.mock("../src/scan/deletion-vector.ts", () => ({
  VECTORS_AT_ONCE: 2,
  liveRowsOf: async (file: never) => liveRowsIn(file),
}));

afterEach(() => {
  expect(activity.openFiles).toBe(0);
  activity.valuesRead.length = 0;
});

const named = (name: string, runs: StoredFile[][]) =>
  runs.map((run, i) => run.map((file, j) => ({ path: `${name}-${i}-${j}`, ...file })));

async function changesOf(table: Table, split: Split, read: Read = {}): Promise<(Row & { kind: string })[]> {
  const columns = ["_VALUE_KIND", ...(read.columns ?? Object.keys(table.columns))];
  const rows = await rowsOfSplit(table, split, { ...read, columns });
  return rows.map(({ _VALUE_KIND, ...row }) => ({ kind: KINDS[_VALUE_KIND as number], ...row }));
}

function diffOf(table: Table, before: StoredFile[][], after: StoredFile[][], more = {}): Split {
  const sides = { before: [splitOf(table, before)], after: [splitOf(table, after)] };
  return { ...splitOf(table, [...before, ...after]), kind: "diff", ...sides, ...more };
}

describe("a diff by key", () => {
  const table = { columns: { k: "int32", a: "int32" }, batchRows: 1 };
  const before = named("old", commits(...[1, 2, 3, 4, 5].map((k): ["+I", Row] => ["+I", { k, a: k }])));
  const after = named(
    "new",
    commits(
      ["+I", { a: 1 }],
      ["+U", { k: 2, a: 2 }],
      ["+U", { k: 3, a: 0 }],
      ["-U", { k: 4, a: 0 }],
      ["+I", { k: 6, a: 6 }],
      ["-D", { k: 7, a: 7 }],
    ),
  );

  it.each([
    [{ isWhole: true }, "TRUE", ["3 +U 0", "4 -D 4", "5 -D 5", "6 +I 6"]],
    [{ isWhole: true }, "k < 6 AND a > 2", ["3 -D 3", "4 -D 4", "5 -D 5"]],
    [{ isWhole: true, part: "removals" }, "TRUE", ["4 -D 4", "5 -D 5"]],
    [{ isWhole: true, part: "additions" }, "TRUE", ["3 +U 0", "6 +I 6"]],
    [{}, "TRUE", ["3 +U 0", "4 -D 0", "5 -D 5", "6 +I 6", "7 -D 7"]],
  ])("as %j, where %s", async (settings, where, expected) => {
    const rows = await changesOf(table, diffOf(table, before, after, settings), { where });
    expect(rows.map(({ k, kind, a }) => `${k} ${kind} ${a}`).sort()).toEqual(expected);
  });

  const KEYS = Array.from({ length: 400 }, (_, i) => ({ j: `j${Math.floor(i / 50)}`, k: i % 50 }));
  const keyOf = ({ j, k }: Row) => `${j} ${k}`;
  const fileOf = (records: { key: number; kind: StoredRecord["kind"]; a: number }[], age: number): StoredFile => ({
    path: `file-of-${age}`,
    records: records
      .toSorted((x, y) => x.key - y.key)
      .map(({ key, kind, a }) => ({ kind, sequence: age * KEYS.length + key, row: { ...KEYS[key], a } })),
  });
  const BASE = fileOf(
    KEYS.map((_, key) => ({ key, kind: "+I" as const, a: key % 3 })).filter(({ key }) => key % 7 > 0),
    0,
  );
  const RECORDS = fc.uniqueArray(
    fc.record({ key: fc.nat(KEYS.length - 1), kind: fc.constantFrom(...KINDS), a: fc.nat(2) }),
    { selector: ({ key }) => key, minLength: 1, maxLength: 12 },
  );
  const STATE = fc.record({ records: RECORDS, deleted: fc.array(fc.nat(BASE.records.length - 1), { maxLength: 3 }) });

  it.each(["deduplicate", "aggregation"])("of a few keys under %s is exact, and reads few others", async (engine) => {
    const own: Table = {
      columns: { j: "string", k: "int32", a: "int32" },
      keys: ["j", "k"],
      options: { "merge-engine": engine, "fields.a.aggregate-function": "sum" },
      batchRows: 64,
    };
    const rowsOf = (files: StoredFile[], least: number): Map<string, Row> => {
      const histories = new Map<string, StoredRecord[]>();
      for (const record of files.flatMap(({ records }) => records).filter(({ deleted }) => !deleted)) {
        histories.set(keyOf(record.row), [...(histories.get(keyOf(record.row)) ?? []), record]);
      }
      const rows = [...histories.values()].flatMap((history): Row[] => {
        const { kind, row } = history[history.length - 1];
        if (engine === "deduplicate" || history.length === 1) return kind.startsWith("+") ? [row] : [];
        return [{ ...row, a: history.reduce((sum, one) => sum + Number(`${one.kind[0]}${one.row.a}`), 0) }];
      });
      return new Map(rows.filter(({ a }) => (a as number) >= least).map((row) => [keyOf(row), row]));
    };
    const bytes = fc.constantFrom(4096, 2 ** 20);
    const isExact = fc.asyncProperty(STATE, STATE, fc.integer({ min: -9, max: 2 }), bytes, async (...drawn) => {
      const [first, second, least, mergeBytes] = drawn;
      const [older, newer] = [first, second].map(({ records, deleted }, i) => [
        { ...BASE, records: BASE.records.map((record, at) => ({ ...record, deleted: deleted.includes(at) })) },
        fileOf(records, i + 1),
      ]);
      const [old, now] = [rowsOf(older, least), rowsOf(newer, least)];
      const expected = [
        ...[...old].flatMap(([key, row]) => (now.has(key) ? [] : [{ kind: "-", ...row }])),
        ...[...now].flatMap(([key, row]) => (old.get(key)?.a === row.a ? [] : [{ kind: "+", ...row }])),
      ];
      const [runsBefore, runsAfter] = [older, newer].map((files) => files.map((file) => [file]));
      activity.valuesRead.length = 0;
      const split = diffOf(own, runsBefore, runsAfter, { isWhole: true });
      const rows = await changesOf(own, split, { where: `a >= ${least}`, mergeBytes });
      expect(sorted(rows.map((row) => ({ ...row, kind: row.kind[0] })))).toEqual(sorted(expected));
      if (mergeBytes === 4096) expect(activity.valuesRead.filter(([name]) => name === "a").length).toBeLessThan(200);
    });
    await fc.assert(isExact, seeded(25));
  });
});

describe("a diff of two bags", () => {
  const list = (element: object) => ({ kind: "list", element: { nullable: true, ...element } });
  const member = { id: 9, name: "m", type: { kind: "int16", nullable: true } };
  const table: Table = {
    columns: { k: "string", t: "string", l: list(list({ kind: "string" })), r: { kind: "struct", fields: [member] } },
    batchRows: 5,
  };
  // Few values, which differ only in where they end and where they are null.
  const TEXT = fc.constantFrom(null, "", "\0", "a", "aa", "aaaa", "aaaaa");
  const short = <T>(item: fc.Arbitrary<T>) => fc.option(fc.array(item, { maxLength: 2 }));
  const ROW = fc.record({ k: TEXT, t: TEXT, l: short(short(TEXT)), r: fc.constantFrom(null, [null], [0], [256]) });
  const partOf = (rows: Row[], path: string): Split => {
    const records = rows.map((row) => ({ row, kind: "+I" as const, sequence: 0 }));
    return { ...splitOf(table, [[{ path, records }]]), kind: "plain" };
  };
  const without = (rows: Row[], others: Row[]): string[] => {
    const left = sorted(rows);
    for (const row of sorted(others)) if (left.includes(row)) left.splice(left.indexOf(row), 1);
    return left;
  };

  it("has the rows that one has more often than the other, in any number of passes", async () => {
    const PICKS = fc.array(fc.nat(11), { minLength: 1, maxLength: 30, size: "max" });
    const COLUMNS = fc.subarray(Object.keys(table.columns));
    const pool = fc.array(ROW, { minLength: 12, maxLength: 12 });
    const bytes = fc.constantFrom(256, 2 ** 20);
    const isExact = fc.asyncProperty(pool, PICKS, PICKS, COLUMNS, bytes, async (rows, a, b, columns, mergeBytes) => {
      const [old, now] = [a, b].map((picks) => picks.map((pick) => rows[pick] as Row));
      const sides = { before: [partOf(old, "old")], after: [partOf(now, "new")] };
      const shown = (some: Row[], kind: string): Row[] =>
        some.map((row) => ({ kind, ...Object.fromEntries(columns.map((name) => [name, row[name]])) }));
      const read = async (part: ChangePart) =>
        sorted(await changesOf(table, { ...sides.after[0], kind: "bag", ...sides, part }, { columns, mergeBytes }));
      expect(await read("removals")).toEqual(without(shown(old, "-D"), shown(now, "-D")));
      expect(await read("additions")).toEqual(without(shown(now, "+I"), shown(old, "+I")));
    });
    await fc.assert(isExact, seeded(100));
  });
});

it("the removals of a bucket's changes are all those of the keys that end in a retraction", async () => {
  const table = { columns: { k: "int32", a: "int32" } };
  const written = ["+I1", "+I2", "-D1", "-U2", "+U2", "-D3", "+I3", "-U4"];
  const runs = commits(...written.map((one, a): [never, Row] => [one.slice(0, 2) as never, { k: Number(one[2]), a }]));
  const read = async (part: ChangePart, where = "TRUE") =>
    (await changesOf(table, { ...splitOf(table, runs), kind: "changes", part }, { where, columns: ["a"] })).map(
      ({ a }) => written[a as number],
    );
  expect(await read("removals")).toEqual(["+I1", "-D1", "-U4"]);
  expect(await read("additions")).toEqual(["+I2", "-U2", "+U2", "-D3", "+I3"]);
  expect(await read("removals", "a < 2")).toEqual(["+I1"]);
});

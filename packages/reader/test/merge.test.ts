import fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import * as byColumns from "../src/merge/by-columns.ts";
import {
  activity,
  commits,
  KINDS,
  MemoryFile,
  mergedBatches,
  mergedRows,
  type Plain,
  type Row,
  type StoredFile,
  type StoredRecord,
  sorted,
  type Table,
} from "./support/merge-table.ts";

vi.mock("../src/scan/table-file.ts", () => ({ openTableFile: async (file: never) => new MemoryFile(file) }));

afterEach(() => {
  expect(activity.openFiles).toBe(0);
  activity.valuesRead.length = 0;
  vi.restoreAllMocks();
});

const COLUMNS = { k: "int32", at: "int32", a: "int32", total: "int32" };
const adds = ({ kind }: StoredRecord) => kind.startsWith("+");
const lastValue = (history: StoredRecord[], name: string) =>
  history.findLast(({ row }) => row[name] !== null)?.row[name] ?? null;
const sum = (history: StoredRecord[]) => {
  const terms = history.flatMap((record) =>
    record.row.total === null ? [] : [(adds(record) ? 1 : -1) * (record.row.total as number)],
  );
  return terms.length === 0 ? null : terms.reduce((a, b) => a + b);
};
const byTime = (history: StoredRecord[], sign: number) =>
  history.toSorted(
    (x, y) =>
      (x.row.at === null ? -99 : sign * (x.row.at as number)) - (y.row.at === null ? -99 : sign * (y.row.at as number)),
  );
const lastIfAdded = (history: StoredRecord[]) =>
  adds(history[history.length - 1]) ? history[history.length - 1].row : undefined;

/** Each engine as a statement about a key's whole history of two or more records, oldest first. */
const ENGINES: [Record<string, string>, (history: StoredRecord[]) => Row | undefined][] = [
  [{}, lastIfAdded],
  [{ "deduplicate.ignore-delete": "true" }, (history) => history.findLast(adds)?.row],
  [{ "sequence.field": "at" }, (history) => lastIfAdded(byTime(history, 1))],
  [
    { "sequence.field": "at", "sequence.field.sort-order": "descending" },
    (history) => lastIfAdded(byTime(history, -1)),
  ],
  [{ "merge-engine": "first-row", "ignore-delete": "true" }, (history) => history.find(adds)?.row],
  [
    { "merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true" },
    (history) => {
      if (!history.some(adds) || history.findLast(({ kind }) => kind !== "-U")?.kind === "-D") return undefined;
      const start = Math.max(
        0,
        history.findLastIndex(({ kind }) => kind === "-D"),
      );
      const counted = history.slice(start).filter((record, i) => i === 0 || adds(record));
      return Object.fromEntries(Object.keys(history[0].row).map((name) => [name, lastValue(counted, name)]));
    },
  ],
  [
    {
      "merge-engine": "partial-update",
      "fields.at.sequence-group": "a,total",
      "fields.total.aggregate-function": "sum",
    },
    (history) => {
      if (!history.some(adds)) return undefined;
      const timed = history.filter(({ row }) => row.at !== null);
      // A history that opens with a retraction starts from that record's values.
      const start = adds(history[0]) ? [] : [{ ...history[0], kind: "+I" as const }];
      const newest = byTime(timed, 1).at(-1) ?? start[0];
      return {
        ...history[0].row,
        at: newest?.row.at ?? null,
        a: newest && adds(newest) ? newest.row.a : null,
        total: sum([...start, ...timed]),
      };
    },
  ],
  [
    {
      "merge-engine": "aggregation",
      "fields.total.aggregate-function": "sum",
      "fields.at.aggregate-function": "max",
      "fields.at.ignore-retract": "true",
    },
    (history) => {
      const lastWithA = history.findLast(({ row }) => row.a !== null);
      const at = byTime(history.filter(adds), 1).at(-1)?.row.at ?? null;
      return { ...history[0].row, at, a: lastWithA && adds(lastWithA) ? lastWithA.row.a : null, total: sum(history) };
    },
  ],
];

function model(runs: StoredFile[][], keys: string[], engine: (typeof ENGINES)[number][1]): Row[] {
  const histories = new Map<string, StoredRecord[]>();
  const records = runs.flat().flatMap((file) => file.records.filter((record) => !record.deleted));
  for (const record of records.sort((x, y) => x.sequence - y.sequence)) {
    const key = keys.map((name) => `${record.row[name]}`).join("|");
    histories.set(key, [...(histories.get(key) ?? []), record]);
  }
  return [...histories.values()].flatMap(
    (history) => (history.length === 1 ? lastIfAdded(history) : engine(history)) ?? [],
  );
}

/** Key columns and their ascending values. */
const KEYS: [Table["columns"], Plain[][]][] = [
  [{ k: "int32" }, [[-5], [0], [1], [2], [3], [70_000]]],
  [{ k: "int64" }, [[-(2n ** 63n)], [-1n], [0n], [2n ** 31n], [2n ** 32n], [2n ** 62n]]],
  [{ k: "int64" }, [[-2n], [-1n], [0n], [1n], [2n], [5n]]],
  [{ k: "string" }, [[""], ["a"], ["aaaaa"], ["aaaab"], ["\uffff"], ["😀"]]],
  [
    { k: "int8", j: "string" },
    [
      [null, null],
      [null, ""],
      [0, null],
      [0, ""],
      [0, "x"],
      [1, ""],
    ],
  ],
  [
    { k: { kind: "decimal", precision: 30, scale: 0 }, j: "boolean" },
    [
      [-1n, true],
      [0n, false],
      [0n, true],
      [2n ** 63n, true],
      [2n ** 64n, false],
      [2n ** 64n, true],
    ],
  ],
  [
    { k: "int64" },
    [-(2n ** 60n) - 1n, -(2n ** 60n), 2n ** 53n - 1n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n].map((k) => [k]),
  ],
  [{ k: "string" }, ["id-", "id-\0", "id-123456", "id-123456\0", "id-1234560", "id-1234561"].map((k) => [k])],
  [{ k: "float64" }, [-Infinity, -1, 0, 0.5, Infinity, Number.NaN].map((k) => [k])],
  [{ k: "int32", j: "int64" }, [-7, 2 ** 31 - 1].flatMap((k) => [-3n, 0n, 2n ** 40n].map((j) => [k, j]))],
  [{ k: "string", j: "int16" }, ["a", "b"].flatMap((k) => [-3, 0, 1].map((j) => [k, j]))],
];

const small = fc.option(fc.integer({ min: 1, max: 3 }));
const records = fc.record({
  key: fc.nat(5),
  kind: fc.constantFrom("+I", "+I", ...KINDS),
  values: fc.record({ at: small, a: small, total: small }),
  age: fc.nat(9),
  deleted: fc.nat(9).map((n) => n === 9),
});
const scenarios = fc.record({
  key: fc.constantFrom(...KEYS),
  engine: fc.constantFrom(...ENGINES),
  runs: fc.array(fc.record({ records: fc.array(records, { maxLength: 8 }), cut: fc.nat(6) }), { maxLength: 6 }),
  interleaved: fc.boolean(),
  batchRows: fc.constantFrom(1, 2, 3, 1000),
  columns: fc.shuffledSubarray(Object.keys(COLUMNS)),
  filtered: fc.boolean(),
  limit: fc.constantFrom(undefined, 100),
  remote: fc.boolean(),
  reader: fc.constantFrom(undefined, { bytesPerRow: 8 }, { bytesPerRow: 8, heldBytes: 400 }),
  mergeBytes: fc.constantFrom(undefined, 1, 300, 1000),
  sliceCount: fc.constantFrom(2, 3, 7),
});

describe("merging", () => {
  it("agrees with a model for every engine, key type and way of cutting the runs, whole and in slices", async () => {
    await fc.assert(
      fc.asyncProperty(scenarios, async ({ key: [keyColumns, keyValues], engine: [options, engine], ...given }) => {
        const keys = Object.keys(keyColumns);
        const table = {
          columns: { ...COLUMNS, ...keyColumns },
          keys,
          options,
          batchRows: given.batchRows,
          reader: given.reader,
        };
        const runs = given.runs.map(({ records, cut }, run) => {
          const stored = records
            .toSorted((x, y) => x.key - y.key || x.age - y.age)
            .map(({ key, kind, values, age, deleted }, i) => ({
              key,
              kind,
              deleted,
              sequence: (given.interleaved ? age * 100 : 0) + run * 10 + i,
              row: { ...Object.fromEntries(keys.map((name, at) => [name, keyValues[key][at]])), ...values },
            }));
          const files = [stored.filter(({ key }) => key < cut), stored.filter(({ key }) => key >= cut)];
          return files.filter((file) => file.length > 0).map((file) => ({ records: file }));
        });
        const where = given.filtered ? "k IS NOT NULL AND (a > 1 OR total IS NULL)" : "TRUE";
        const expected = model(runs, keys, engine)
          .filter((row) => !given.filtered || (row.k !== null && ((row.a as number) > 1 || row.total === null)))
          .map((row) => Object.fromEntries(given.columns.map((name) => [name, row[name]])));
        const read = { columns: given.columns, where, limit: given.limit, mergeBytes: given.mergeBytes };
        expect(sorted(await mergedRows(table, runs.reverse(), read, given.remote))).toEqual(sorted(expected));
        if (runs.flat().length === 0) return;
        const slices = Array.from({ length: given.sliceCount }, (_, index) => ({ index, count: given.sliceCount }));
        const shares = await Promise.all(slices.map((slice) => mergedRows(table, runs, { ...read, slice })));
        expect(sorted(shares.flat())).toEqual(sorted(expected));
      }),
      seeded(400),
    );
  });

  it.each(ENGINES)("agrees with it on every history of up to four records under %j", async (options, engine) => {
    const choices = [undefined, ...KINDS.flatMap((kind) => [1, 2, null].map((n) => ({ kind, n })))];
    const runs = [0, 1, 2, 3].map((run) => {
      const count = run === 3 ? 3 : choices.length;
      const records = Array.from({ length: choices.length ** 3 * 3 }, (_, k) => k).flatMap((k) => {
        const choice = choices[Math.floor(k / choices.length ** run) % count];
        return choice
          ? [{ kind: choice.kind, sequence: run, row: { k, at: choice.n, a: choice.n && run, total: 1 + run } }]
          : [];
      });
      return [{ records }];
    });
    expect(sorted(await mergedRows({ columns: COLUMNS, options }, runs))).toEqual(sorted(model(runs, ["k"], engine)));
  });

  const table = { columns: COLUMNS };
  const overwritten = commits(
    ["+I", { a: 1, total: 10 }],
    ["+U", { a: 2, total: 20 }],
    ["+I", { k: 2, a: 1, total: 30 }],
  );

  it("tests winners alone, and reads the payload of survivors alone", async () => {
    expect(await mergedRows(table, overwritten, { columns: ["total"], where: "a = 1" })).toEqual([{ total: 30 }]);
    expect(activity.valuesRead.filter(([name]) => name !== "k").sort()).toEqual([
      ["a", 1],
      ["a", 2],
      ["total", 30],
    ]);
  });

  it("decodes a key once", async () => {
    expect(await mergedRows(table, overwritten, { columns: ["k", "a"], where: "k = 1" })).toEqual([{ k: 1, a: 2 }]);
    expect(activity.valuesRead.sort()).toEqual([
      ["a", 2],
      ["k", 1],
      ["k", 1],
      ["k", 2],
    ]);
  });

  it("puts a retraction before an addition of the same sequence number", async () => {
    const runs = commits(["+I", { a: 1 }], ["-D", {}]);
    runs[1][0].records[0].sequence = 0;
    expect(await mergedRows(table, runs, { columns: ["a"] })).toEqual([{ a: 1 }]);
  });

  it("ranks freshly written files by their snapshot under snapshot ordering", async () => {
    const runs = commits(["+I", { a: 1 }], ["+I", { a: 2 }]);
    runs[0][0].records[0].sequence = 50;
    Object.assign(runs[0][0], { source: 0, minSequence: 0n });
    const read = (options = {}) => mergedRows({ ...table, options }, runs, { columns: ["a"] });
    expect([await read(), await read({ "sequence.snapshot-ordering": "true" })]).toEqual([[{ a: 1 }], [{ a: 2 }]]);
  });

  it("counts only level 0 and the lowest other level of a table compacted by lookup", async () => {
    const runs = commits(["+I", { total: 1 }], ["+I", { total: 11 }], ["+I", { total: 100 }]);
    [runs[0][0].level, runs[1][0].level] = [5, 4];
    const options = { "merge-engine": "aggregation", "fields.total.aggregate-function": "sum" };
    const read = (more = {}) =>
      mergedRows({ ...table, options: { ...options, ...more } }, runs, { columns: ["total"] });
    expect([await read(), await read({ "changelog-producer": "lookup" })]).toEqual([
      [{ total: 112 }],
      [{ total: 111 }],
    ]);
  });

  it("removes a row by its sequence group, even if the group is not read", async () => {
    const options = {
      "merge-engine": "partial-update",
      "fields.at.sequence-group": "a",
      "partial-update.remove-record-on-sequence-group": "at",
    };
    const read = (at: number) =>
      mergedRows({ ...table, options }, commits(["+I", { at: 2 }], ["-D", { at }]), { columns: ["k"] });
    expect([await read(1), await read(2)]).toEqual([[{ k: 1 }], []]);
  });

  it("brings a removed row back only by a record that is not late", async () => {
    const options = {
      "merge-engine": "partial-update",
      "fields.at.sequence-group": "a",
      "partial-update.remove-record-on-sequence-group": "at",
    };
    const read = (at: number) =>
      mergedRows({ ...table, options }, commits(["-D", { at: 2 }], ["+I", { at }]), { columns: ["k"] });
    expect([await read(1), await read(2)]).toEqual([[], [{ k: 1 }]]);
  });

  it.each(["first-row", "partial-update"])("refuses a delete under %s", async (engine) => {
    const reading = mergedRows({ ...table, options: { "merge-engine": engine } }, commits(["+I", {}], ["-D", {}]));
    await expect(reading).rejects.toMatchObject({ code: "MERGE_FAILED", option: "ignore-delete" });
  });

  it("refuses a file that is not in key order", async () => {
    const records = [3, 2, 1].map((k) => ({ kind: "+I" as const, sequence: k, row: { k } }));
    await expect(mergedRows(table, [...commits(["+I", {}]), [{ records }]])).rejects.toMatchObject({
      code: "CORRUPT",
      file: "file-1",
    });
  });

  describe.each(["deduplicate", "aggregation"])("40 runs under %s", (engine) => {
    const [RUNS, KEYS, PAGE_BYTES] = [40, 400, 20_000];
    const paged = { ...table, options: { "merge-engine": engine }, reader: { bytesPerRow: 50, heldBytes: PAGE_BYTES } };
    const runs = Array.from({ length: RUNS }, (_, sequence) => [
      { records: Array.from({ length: KEYS }, (_, k) => ({ kind: "+I" as const, sequence, row: { k, a: sequence } })) },
    ]);

    it("hold no more pages and records than their allowance", async () => {
      const mergeBytes = (RUNS * PAGE_BYTES) / 4;
      let [rows, peakBytes] = [0, 0];
      for await (const batch of mergedBatches(paged, runs, { columns: ["k", "a"], limit: KEYS, mergeBytes })) {
        const recordsAhead = activity.valuesRead.filter(([name]) => name === "k").length - RUNS * rows;
        peakBytes = Math.max(peakBytes, activity.heldBytes + recordsAhead * paged.reader.bytesPerRow);
        rows += batch.rowCount;
      }
      expect(rows).toBe(KEYS);
      expect(peakBytes).toBeLessThanOrEqual(mergeBytes);
    });

    it("give their rows in the same order each time", async () => {
      const read = () => mergedRows(paged, runs, { columns: ["k", "a"], mergeBytes: 100_000 }, true);
      const rows = await read();
      expect(sorted(rows)).toEqual(sorted(runs[RUNS - 1][0].records.map(({ row }) => row)));
      expect(await read()).toEqual(rows);
    });
  });

  describe("by columns", () => {
    /** So large a file, with so large a page, that no allowance here holds one for each run. */
    const paged = (options: Table["options"], bytesPerRow: number): Table => ({
      columns: { ...COLUMNS, text: "string" },
      options,
      reader: { bytesPerRow, heldBytes: 2000 },
    });
    const size = 1_000_000;
    const FOLDING = ENGINES.filter(([options]) => /partial|aggregation/.test(options["merge-engine"]));
    const manyRuns = fc.record({
      engine: fc.constantFrom(...FOLDING),
      runs: fc.array(
        fc.record({
          records: fc.array(fc.tuple(fc.nat(40), records), { minLength: 10, maxLength: 40 }),
          cuts: fc.tuple(fc.nat(40), fc.nat(40)),
        }),
        { minLength: 4, maxLength: 9 },
      ),
      interleaved: fc.boolean(),
      columns: fc.shuffledSubarray([...Object.keys(COLUMNS), "text"], { minLength: 3 }),
      // Footers may be far off, either way.
      bytesPerRow: fc.constantFrom(10, 100, 400),
      textLength: fc.constantFrom(0, 30, 600),
      mergeBytes: fc.constantFrom(4000, 10_000, 18_000),
    });

    it("agrees with the model, and gives its rows in one order, however its windows and groups are cut", async () => {
      const plan = vi.spyOn(byColumns, "planByColumns");
      const property = fc.asyncProperty(manyRuns, async ({ engine: [options, engine], ...given }) => {
        const textOf = (k: unknown) => `${k}`.repeat(given.textLength * (1 + ((k as number) % 3)));
        const runs = given.runs.map(({ records, cuts }, run) => {
          const stored = records
            .toSorted(([j, x], [k, y]) => j - k || x.age - y.age)
            .map(([k, { kind, values, age, deleted }], i) => {
              const sequence = (given.interleaved ? age * 1000 : 0) + run * 100 + i;
              return { kind, deleted, sequence, row: { k, ...values, text: textOf(k) } };
            });
          const fileOf = ({ row }: (typeof stored)[number]) => cuts.filter((cut) => row.k >= cut).length;
          const files = [0, 1, 2].map((file) => ({ size, records: stored.filter((one) => fileOf(one) === file) }));
          return files.filter(({ records }) => records.length > 0);
        });
        const expected = model(runs, ["k"], engine)
          .sort((x, y) => (x.k as number) - (y.k as number))
          .map((row) => Object.fromEntries(given.columns.map((name) => [name, row[name]])));
        const table = paged(options, given.bytesPerRow);
        const rows = await mergedRows(table, runs, { columns: given.columns, mergeBytes: given.mergeBytes });
        // The model knows no text. A limit makes the merge read whole records.
        expect(rows.map(({ text, ...others }) => others)).toEqual(expected.map(({ text, ...others }) => others));
        expect(rows).toEqual(await mergedRows(table, runs, { columns: given.columns, limit: 100 }));
      });
      await fc.assert(property, seeded(60));
      expect(plan.mock.settledResults.filter(({ value }) => value).length).toBeGreaterThan(20);
    });

    const runs = Array.from({ length: 30 }, (_, sequence) => {
      const rowOf = (k: number) => ({
        k,
        text: `${sequence}`.padEnd(200),
        more: `${k}`.padEnd(200),
        last: "".padEnd(200),
      });
      return [
        { size, records: Array.from({ length: 50 }, (_, k) => ({ kind: "+I" as const, sequence, row: rowOf(k) })) },
      ];
    });
    const table = {
      columns: { k: "int32", text: "string", more: "string", last: "string" },
      options: { "merge-engine": "partial-update" },
      reader: { bytesPerRow: 612, heldBytes: 40_000 },
    };

    it("reads only as much as fits before it gives rows, and closes its files when left early", async () => {
      const batches = mergedBatches(table, runs, { mergeBytes: 100_000 });
      await batches.next();
      await batches.return(undefined);
      const texts = activity.valuesRead.filter(([name]) => name === "last").length;
      expect(texts).toBeGreaterThan(0);
      expect(2 * texts * 200).toBeLessThan(100_000);
    });

    it("holds only some files of a long run open, however few their keys", async () => {
      const plan = vi.spyOn(byColumns, "planByColumns");
      const rows = Array.from({ length: 1000 }, (_, k) => ({ k, text: "new", more: "new", last: `${k}` }));
      const long = rows.map((row) => ({ size, records: [{ kind: "+I" as const, sequence: 30, row }] }));
      const reader = { bytesPerRow: 612, heldBytes: 1_000_000 };
      const all = [...runs.map(([file]) => [{ ...file, reader }]), long];
      const [narrow, read] = [{ ...table, reader: { bytesPerRow: 20 } }, { mergeBytes: 1_300_000 }];
      let mostOpen = 0;
      for await (const _ of mergedBatches(narrow, all, read)) {
        mostOpen = Math.max(mostOpen, activity.openFiles);
      }
      expect(plan.mock.settledResults[0].value).toBeDefined();
      expect(mostOpen).toBeLessThan(400);
      expect(await mergedRows(narrow, all, read)).toEqual(rows);
    });

    it("opens each page once where the merged rows fit", async () => {
      const open = vi.spyOn(MemoryFile.prototype, "openColumns");
      expect(await mergedRows(table, runs, { mergeBytes: 800_000 })).toEqual(runs[29][0].records.map(({ row }) => row));
      // And once for each run's size, and once for the column's.
      expect(open.mock.calls.filter(([fields]) => fields.some(({ name }) => name === "text"))).toHaveLength(2 * 30 + 1);
    });
  });

  it.each(["deduplicate", "aggregation"])("streams under %s, and closes its files when left early", async (engine) => {
    const run = (sequence: number) => [
      { records: Array.from({ length: 500 }, (_, k) => ({ kind: "+I" as const, sequence, row: { k } })) },
    ];
    const batches = mergedBatches({ ...table, options: { "merge-engine": engine }, batchRows: 10 }, [run(0), run(1)], {
      columns: ["k"],
      limit: 5,
    });
    await batches.next();
    await batches.return(undefined);
    expect(activity.valuesRead.length).toBeLessThanOrEqual(20);
  });
});

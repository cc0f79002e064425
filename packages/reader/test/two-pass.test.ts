import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { columnFromValues, columnValues } from "../src/column/values.ts";
import { allOf, anyOf, type Predicate, TRUE } from "../src/predicate/predicate.ts";
import type { Query } from "../src/scan/read-context.ts";
import { rowsOfSlice } from "../src/scan/split.ts";
import { readRows } from "../src/scan/two-pass.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import type { ColumnsReader, RowSource } from "../src/source/row-source.ts";
import type { Field } from "../src/types/data-type.ts";

type ModelRow = (number | null)[];

const FIELDS: Field[] = ["a", "b", "c"].map((name, id) => ({ id, name, type: { kind: "int32", nullable: true } }));

/** Rows in memory, which log what is asked of them and hold their reader to its contract. */
class ModelSource implements RowSource {
  readonly rowCount: number;
  readonly groupEnds: number[];
  readonly log: { action: string; field: number; row: number }[] = [];
  openReaders = 0;
  failsToAnnounce = false;

  constructor(
    private readonly rows: ModelRow[],
    /** The batch sizes of the first reader that is opened, and of any other. */
    private readonly batchRows: number[],
  ) {
    this.rowCount = rows.length;
    this.groupEnds = [...new Set([rows.length >> 1, rows.length])];
  }

  async prune(_: Predicate, rows: RowSelection) {
    return rows;
  }

  async openColumns(fields: readonly Field[]): Promise<ColumnsReader> {
    let nextRow = 0;
    const note = (action: string, rows: RowSelection) => {
      for (const { id } of fields) for (const row of rows.toIndices()) this.log.push({ action, field: id, row });
    };
    this.openReaders++;
    return {
      bytesPerRow: 2 ** 24 / this.batchRows[this.openReaders === 1 ? 0 : 1],
      prefetch: (rows, phase) => {
        if (phase === "late" && this.failsToAnnounce) throw new Error("no ranges");
        note(phase, rows);
      },
      read: async (rows) => {
        expect(rows.start).toBeGreaterThanOrEqual(nextRow);
        nextRow = rows.end;
        note("read", rows);
        const valuesOf = (id: number) => [...rows.toIndices()].map((row) => this.rows[row][id]);
        return fields.map(({ id, type }) => columnFromValues(type, valuesOf(id)));
      },
      close: () => void this.openReaders--,
    };
  }
}

async function read(source: ModelSource, rows: RowSelection, query: Query, settings = {}, remote = false, workers = 2) {
  const context = { settings, metrics: {}, remote, workers } as never;
  const result: unknown[][] = [];
  for await (const batch of readRows(source, rows, query, context)) {
    expect(batch.rowCount).toBeGreaterThan(0);
    const columns = batch.columns.map((column, i) => columnValues(column, query.columns[i].type));
    for (let row = 0; row < batch.rowCount; row++) result.push(columns.map((column) => column[row]));
  }
  return result;
}

type Condition = { predicate: Predicate; holds(row: ModelRow): boolean };

const { condition } = fc.letrec<{ condition: Condition }>((tie) => ({
  condition: fc.oneof(
    { maxDepth: 2 },
    fc.tuple(fc.constantFrom(...FIELDS), fc.nat(5)).map(
      ([field, value]): Condition => ({
        predicate: { op: "lt", field, value },
        holds: (row) => (row[field.id] ?? value) < value,
      }),
    ),
    fc.constantFrom(...FIELDS).map(
      (field): Condition => ({
        predicate: { op: "isNull", field },
        holds: (row) => row[field.id] === null,
      }),
    ),
    fc.constant({ predicate: TRUE, holds: () => true }),
    fc.tuple(tie("condition"), tie("condition"), fc.boolean()).map(
      ([a, b, both]): Condition => ({
        predicate: (both ? allOf : anyOf)([a.predicate, b.predicate]),
        holds: (row) => (both ? a.holds(row) && b.holds(row) : a.holds(row) || b.holds(row)),
      }),
    ),
  ),
}));

test("two passes give what a plain read and filter gives", async () => {
  const value = fc.option(fc.nat(4));
  const cases = fc.record({
    rows: fc.array(fc.tuple(value, value, value), { maxLength: 60, size: "max" }),
    deleted: fc.array(fc.nat(60)),
    columns: fc.shuffledSubarray(FIELDS),
    condition,
    limit: fc.option(fc.integer({ min: 1, max: 20 }), { nil: undefined, freq: 2 }),
    batchRows: fc.tuple(fc.constantFrom(1, 4, 64), fc.constantFrom(1, 4, 64)),
    late: fc.boolean(),
    remote: fc.boolean(),
  });
  const property = fc.asyncProperty(
    cases,
    async ({ rows, deleted, columns, condition, limit, batchRows, late, remote }) => {
      const source = new ModelSource(rows, batchRows);
      const live = RowSelection.range(0, rows.length).subtract(RowSelection.fromRows(deleted));
      const settings = { lateMaterialization: late };
      const result = await read(source, live, { columns, predicate: condition.predicate, limit }, settings, remote);
      const expected = rows.filter((row, i) => !deleted.includes(i) && condition.holds(row)).slice(0, limit);
      expect(result).toEqual(expected.map((row) => columns.map(({ id }) => row[id])));
      expect(source.openReaders).toBe(0);
    },
  );
  await fc.assert(property, seeded(400));
});

const ROWS = Array.from({ length: 12 }, (_, i) => [i % 5, i, i]);
const QUERY: Query = { columns: [FIELDS[1]], predicate: { op: "eq", field: FIELDS[0], value: 0 } };

test("payload is announced late, before it is read, and only for matches", async () => {
  const source = new ModelSource(ROWS, [4, 4]);
  expect(await read(source, RowSelection.range(0, 12), QUERY)).toEqual([[0], [5], [10]]);
  const payloadLog = source.log.filter(({ field }) => field === 1).map(({ action, row }) => `${action} ${row}`);
  expect(payloadLog).toEqual(["late 0", "late 5", "late 10", "read 0", "read 5", "read 10"]);
});

test("a failure to compute the payload ranges fails the read", async () => {
  const source = new ModelSource(ROWS, [4, 4]);
  source.failsToAnnounce = true;
  await expect(read(source, RowSelection.range(0, 12), QUERY)).rejects.toThrow("no ranges");
  expect(source.openReaders).toBe(0);
});

test("slices cover each row once, wherever the row groups end", () => {
  const property = fc.property(
    fc.nat(200),
    fc.array(fc.nat(200)),
    fc.integer({ min: 1, max: 12 }),
    (rowCount, ends, count) => {
      const groupEnds = [...ends.filter((end) => end < rowCount).sort((a, b) => a - b), rowCount];
      const slices = Array.from({ length: count }, (_, index) =>
        rowsOfSlice({ rowCount, groupEnds }, { index, count }),
      );
      expect(slices.flatMap((slice) => [...slice.toIndices()])).toEqual([...Array(rowCount).keys()]);
    },
  );
  fc.assert(property, seeded(500));
});

test("a local file is announced a batch ahead, further with many workers, and a remote one whole", async () => {
  const announcedBeforeReading = async (remote: boolean, workers?: number) => {
    const source = new ModelSource(Array(200).fill([1, 2, 3]), [10, 10]);
    await read(
      source,
      RowSelection.range(0, 200),
      { columns: FIELDS.slice(0, 1), predicate: TRUE },
      {},
      remote,
      workers,
    );
    expect(source.log.filter(({ action }) => action === "early")).toHaveLength(200);
    return source.log.findIndex(({ action }) => action === "read");
  };
  expect([await announcedBeforeReading(false), await announcedBeforeReading(true)]).toEqual([20, 200]);
  expect(await announcedBeforeReading(false, 8)).toBeGreaterThan(20);
});

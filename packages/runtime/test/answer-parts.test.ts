// What only many splits or runs reach, on rows in memory, against plain sorts and maps.
import { withPauses } from "@paimon-scan/base/steps";
import type { Plan } from "@paimon-scan/planner/plan";
import { type Batch, batchBytes } from "@paimon-scan/reader/column/column";
import { indexRange, takeBatch } from "@paimon-scan/reader/column/take";
import { columnFromValues, columnValues } from "@paimon-scan/reader/column/values";
import { columnsByField, selectRows } from "@paimon-scan/reader/expression/evaluate";
import { TRUE } from "@paimon-scan/reader/predicate/predicate";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { POSITION } from "@paimon-scan/reader/types/system-fields";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readRows } from "../../reader/src/scan/two-pass.ts";
import { misledByIndex } from "../../reader/src/source/row-source.ts";
import { Charge, HeldRuns } from "../src/answers/held-runs.ts";
import { orderedRows } from "../src/answers/ordered-rows.ts";
import type { Reading } from "../src/answers/reading.ts";
import { reduced } from "../src/answers/reduce.ts";
import { distinctShare, inParts } from "../src/answers/runs.ts";
import { ASCENDING, sortKeysOf } from "../src/answers/sort-keys.ts";

const INT = { kind: "int32", nullable: true } as const;
const [KEY, ID, PAYLOAD]: Field[] = ["key", "id", "payload"].map((name, id) => ({ id, name, type: INT }));
const pause = () => undefined;

function budget(bytes: number) {
  const queue = {
    roomToKeep: bytes,
    leastRoom: bytes,
    keep(more: number) {
      queue.roomToKeep -= more;
      queue.leastRoom = Math.min(queue.leastRoom, queue.roomToKeep);
    },
    settle() {},
  };
  return { queue, charge: new Charge(queue, bytes) };
}

/** A table with a split for each list of keys. A row's ID is a hundred times its split, plus its position. */
function readingOf(keysBySplit: (number | null)[][], hasStats: (split: number) => boolean, least = -Infinity) {
  const splits = keysBySplit.map((keys, i) => ({
    kind: "plain",
    layout: 0,
    files: [{ path: `${i}`, rowCount: keys.length }],
  }));
  const statsOf = (keys: (number | null)[]) => {
    const present = keys.filter((key) => key !== null);
    const bounds = present.length > 0 && { min: Math.min(...present), max: Math.max(...present) };
    return new Map([[KEY.id, { rowCount: keys.length, nullCount: keys.length - present.length, ...bounds }]]);
  };
  const plan = {
    query: { columns: [KEY, ID, PAYLOAD], predicate: least > -Infinity ? { op: "ge", field: ID, value: least } : TRUE },
    layouts: [{ fields: [KEY, ID, PAYLOAD], primaryKeys: [], partitionKeys: [] }],
    splits,
    fileStats: new Map(keysBySplit.flatMap((keys, i) => (hasStats(i) ? [[`${i}`, { columns: statsOf(keys) }]] : []))),
  } as Plan;
  const waves: number[] = [];
  const reading: Reading = {
    plan,
    pause,
    charge: budget(2 ** 30).charge,
    async *runs({ columns, predicate }, reduction, subset) {
      waves.push(subset.splits.length);
      for (const [origin, { files }] of subset.splits.entries()) {
        const keys = keysBySplit[Number(files[0].path)];
        const ids = keys.map((_, row) => 100 * Number(files[0].path) + row);
        const values = [keys, ids, ids.map((id) => -id), keys.map((_, row) => BigInt(row))];
        const fields = [KEY, ID, PAYLOAD, POSITION];
        const columnOf = columnsByField(
          fields,
          values.map((list, i) => columnFromValues(fields[i].type, list)),
        );
        const { rows: bounds = [0, keys.length] } = files[0];
        const isWanted = (row: number) => bounds.filter((bound) => bound <= row).length % 2 === 1;
        const rows = (await selectRows(predicate, columnOf, keys.length)).filter(isWanted);
        const batch = takeBatch({ rowCount: keys.length, columns: columns.map(columnOf) }, rows);
        yield* reduced(reduction, columns, () => [{ batch, origin }], { pause });
      }
    },
  };
  return { reading, waves };
}

async function valuesOf(batches: AsyncIterable<Batch>, position: number) {
  const values = [];
  for await (const { columns } of batches) values.push(...columnValues(columns[position], INT));
  return values;
}

const by = (field: Field, direction = ASCENDING) => ({ expression: { op: "column", field, type: INT }, ...direction });

test("the best rows of many splits are those of a plain sort, whatever their bounds tell", async () => {
  const offsets = fc.array(fc.option(fc.nat(12), { freq: 30 }), { minLength: 1, maxLength: 4 });
  const cases = fc.record({
    splits: fc.array(fc.tuple(fc.nat(60), offsets), { minLength: 40, maxLength: 180, size: "max" }),
    direction: fc.record({ descending: fc.boolean(), nullsFirst: fc.boolean() }),
    limit: fc.constantFrom(1, 2, 9, 70),
    unknownEvery: fc.constantFrom(1, 3, 1000),
    least: fc.constantFrom(-Infinity, 3500),
  });
  let mostWaves = 0;
  const property = fc.asyncProperty(cases, async ({ splits, direction, limit, unknownEvery, least }) => {
    const keys = splits.map(([base, list]) => list.map((offset) => (offset === null ? null : base + offset)));
    const { reading, waves } = readingOf(keys, (split) => (split + 1) % unknownEvery > 0, least);
    const place = (key: number | null) =>
      key === null ? (direction.nullsFirst ? -999 : 999) : direction.descending ? -key : key;
    const expected = keys
      .flatMap((list, split) => list.map((key, row) => ({ key, id: 100 * split + row })))
      .filter(({ id }) => id >= least)
      .sort((a, b) => place(a.key) - place(b.key) || a.id - b.id);
    const payloads = await valuesOf(orderedRows(reading, { order: [by(KEY, direction), by(ID)], limit }), 2);
    expect(payloads).toEqual(expected.slice(0, limit).map(({ id }) => 0 - id));
    mostWaves = Math.max(mostWaves, waves.length);
  });
  await fc.assert(property, { seed: 14, numRuns: 20 });
  expect(mostWaves).toBeGreaterThan(2);
});

test("of splits that do not overlap, only those with winners are read", async () => {
  const keys = Array.from({ length: 200 }, (_, split) => [0, 1, 2].map((row) => 3 * ((split * 7) % 200) + row));
  const { reading, waves } = readingOf(keys, () => true);
  const order = [by(KEY, { descending: true, nullsFirst: false })];
  expect(await valuesOf(orderedRows(reading, { order, limit: 4 }), 0)).toEqual([599, 598, 597, 596]);
  expect(waves).toEqual([2, 2]);
});

test("a small answer is not refused while another holds all the room, but a large one is", async () => {
  const { queue, charge } = budget(2 ** 20);
  queue.keep(1.1 * 2 ** 20);
  const sortOf = (rowCount: number) => {
    const { reading } = readingOf([Array.from({ length: rowCount }, (_, row) => -1 - row)], () => true);
    return valuesOf(orderedRows({ ...reading, charge }, { order: [by(KEY)], limit: 5000 }), 0);
  };
  expect(await sortOf(2)).toEqual([-2, -1]);
  await expect(sortOf(2000)).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
});

test("runs that all overlap are not held twice while they are merged", async () => {
  const [runCount, rowCount] = [2, 48 * 1024];
  const { queue, charge } = budget(2 ** 30);
  const held = new HeldRuns({ charge, pause }, "sort");
  let bytes = 0;
  for (let run = 0; run < runCount; run++) {
    const values = columnFromValues(
      INT,
      Array.from({ length: rowCount }, (_, row) => row * runCount + run),
    );
    const padding = Array.from({ length: 4 }, () => ({ ...values, width: 8, values: new Float64Array(rowCount) }));
    const batch = { rowCount, columns: [sortKeysOf([values], [ASCENDING], rowCount), values, ...padding] };
    bytes += batchBytes(batch);
    for await (const part of inParts([batch])) await held.add(part);
  }
  const values = await valuesOf(await held.compact(), 1);
  expect(values.join()).toBe(Array.from({ length: runCount * rowCount }, (_, i) => i).join());
  expect(2 ** 30 - queue.leastRoom).toBeLessThan(1.25 * bytes);
});

test.each([
  { step: 50_000, share: 1 },
  { step: 10_000, share: 0.28 },
  { step: 0, share: 0.1 },
])("ten runs of 50,000 keys that start $step apart have $share of them distinct", async ({ step, share }) => {
  const runs = Array.from({ length: 10 }, (_, run) => {
    const values = {
      layout: "fixed",
      length: 50_000,
      validity: null,
      width: 4,
      values: indexRange(run * step, run * step + 50_000),
    };
    return { rowCount: 50_000, columns: [sortKeysOf([values], [ASCENDING], 50_000)] };
  });
  expect(await withPauses(distinctShare(runs), undefined)).toBeCloseTo(share, 1);
});

test("a read of the ends first starts again if an index proves wrong between them", async () => {
  let prunings = 0;
  const source = {
    rowCount: 10_000,
    async prune() {
      if (prunings++ === 0) throw misledByIndex("The index misplaces rows.");
      return RowSelection.EMPTY;
    },
  };
  const counts: number[] = [];
  const threshold = { rows: 1, now: () => (counts.length === 0 ? TRUE : { op: "lt", field: KEY, value: 0 }) };
  const query = { columns: [], predicate: TRUE, threshold };
  for await (const { rowCount } of readRows(source, RowSelection.range(0, 10_000), query, {
    settings: {},
    metrics: {},
  }))
    counts.push(rowCount);
  expect({ counts, prunings }).toEqual({ counts: [2048], prunings: 2 });
});

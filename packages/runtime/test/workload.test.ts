import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { tableWorkload } from "../src/engine/cut-tasks.ts";
import { isShort, type Share, taskBytes, unitsWithinCharge } from "../src/engine/workload.ts";

const field = { id: 0, name: "a", type: { kind: "int32", nullable: true } } as const;
const layout = { fields: [field], fileSchemas: {}, primaryKeys: [], partitionKeys: [], options: {} };

function workloadOf(sizes: number[], workers: number, filtered: boolean, purpose?: "reduction") {
  const splits = sizes.map((size, i) => ({ kind: "plain", layout: 0, files: [{ path: `/t/${i}.parquet`, size }] }));
  const predicate = filtered ? { op: "isNull", field } : { op: "true" };
  return tableWorkload(
    splits as never,
    [layout as never],
    { columns: [field], predicate } as never,
    {
      size: workers,
      memoryLimit: 2 ** 29,
    },
    purpose,
  );
}

/** For each file, the slices that the shares read of it. */
function slicesByFile(shares: Share[]): Map<string, string[]> {
  const found = new Map<string, string[]>();
  for (const unit of shares.flatMap((share) => share.units)) {
    const { path } = "split" in unit ? unit.split.files[0] : unit.file;
    found.set(path, [...(found.get(path) ?? []), `${unit.slice?.index ?? 0}/${unit.slice?.count ?? 1}`]);
  }
  return found;
}

test("shares cover every file once", () => {
  const size = fc.oneof(fc.integer({ min: 1, max: 1e6 }), fc.integer({ min: 1e6, max: 5e8 }));
  const property = fc.property(
    fc.array(size, { maxLength: 30 }),
    fc.integer({ min: 1, max: 8 }),
    fc.boolean(),
    fc.constantFrom(undefined, "reduction" as const),
    (sizes, workers, filtered, purpose) => {
      const { shares } = workloadOf(sizes, workers, filtered, purpose);
      const found = slicesByFile(shares);
      expect(found.size).toBe(sizes.length);
      for (const slices of found.values()) expect(slices).toEqual(slices.map((_, i) => `${i}/${slices.length}`));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a reduction has a task for each worker, which reads two large files at a time", () => {
  const { shares } = workloadOf([31e6, 33e6, 32e6, 33e6, 31e6, 32e6, 33e6, 31e6], 2, false, "reduction");
  expect(shares.map(({ units }) => [units.length, unitsWithinCharge(units)])).toEqual([
    [4, 2],
    [4, 2],
  ]);
});

test("a count and a remote reduction read up to four large files in a task, if every worker still has several", () => {
  const unitCounts = (files: number, root: string, columns: unknown[], purpose?: "reduction") => {
    const fileOf = (i: number) => ({ path: `${root}/${i}.parquet`, size: 30e6, rowCount: 1e6 });
    const splits = Array.from({ length: files }, (_, i) => ({ kind: "plain", layout: 0, files: [fileOf(i)] }));
    const [query, capacity] = [
      { columns, predicate: { op: "isNull", field } },
      { size: 2, memoryLimit: 2 ** 29 },
    ];
    const { shares } = tableWorkload(splits as never, [layout as never], query as never, capacity, purpose);
    return [...new Set(shares.map(({ units }) => units.length))];
  };
  expect(unitCounts(80, "/t", [])).toEqual([4]);
  expect(unitCounts(80, "s3://b", [field], "reduction")).toEqual([4]);
  expect(unitCounts(16, "s3://b", [])).toEqual([2]);
  expect(unitCounts(80, "s3://b", [field])).toEqual([1]);
});

test("the last of equal files are cut, unless there is a filter", () => {
  const counts = (filtered: boolean) =>
    [...slicesByFile(workloadOf(Array(8).fill(64e6), 2, filtered).shares).values()].map((slices) => slices.length);
  expect(counts(false)).toEqual([1, 1, 1, 1, 1, 1, 2, 4]);
  expect(counts(true)).toEqual([1, 1, 1, 1, 1, 1, 1, 1]);
});

test("a few numbers of wide files make one task for each worker, but texts may be any size", () => {
  const files = (i: number) => [{ path: `/t/${i}.parquet`, size: 1e7 + i, rowCount: 1e4 }];
  const splits = Array.from({ length: 8 }, (_, i) => ({ kind: "plain", layout: 0, files: files(i) }));
  const unitCounts = (kind: string) => {
    const query = { columns: [{ ...field, type: { kind, nullable: true } }], predicate: { op: "true" } };
    const { shares } = tableWorkload(splits as never, [layout as never], query as never, {
      size: 2,
      memoryLimit: 2 ** 29,
    });
    return shares.map(({ units }) => units.length);
  };
  expect(unitCounts("int64")).toEqual([4, 4]);
  expect(unitCounts("string")).toEqual([1, 1, 1, 1, 1, 1, 1, 1]);
});

const MIB = 2 ** 20;

/** Buckets of a partial-update table with 20 columns. */
function mergesOf(buckets: number, runs: number, fileBytes: number, size: number, memoryLimit: number) {
  const files = Array.from({ length: runs }, (_, i) => ({ path: `/t/${i}.parquet`, size: fileBytes, rowCount: 1e5 }));
  const split = { kind: "merge", layout: 0, files, runs: files.map((_, i) => [i]) };
  const merge = { engine: "partial-update", keys: [field], sequenceFields: [] };
  const query = { columns: Array(20).fill(field), predicate: { op: "true" } };
  const splits = Array(buckets).fill(split);
  const workload = tableWorkload(splits, [{ ...layout, merge } as never], query as never, { size, memoryLimit });
  return workload.shares.map((share) => ({ ...share, charge: taskBytes(share, workload) }));
}

test("a merge of more runs is charged more, and is not sliced if the slices could not hold their pages", () => {
  const [few, many] = [mergesOf(1, 2, 40e6, 2, 512 * MIB), mergesOf(1, 300, 40e6, 2, 512 * MIB)];
  expect([few.length, many.length]).toEqual([2, 1]);
  expect(many[0].charge).toBeGreaterThan(2 * few[0].charge);
});

test("a merge is charged all that it may hold, and that fits the budget", () => {
  const between = (min: number, max: number) => fc.integer({ min, max });
  const shape = fc.tuple(between(1, 9), between(2, 400), between(2e6, 2e8), between(1, 16), between(16 * MIB, 2e9));
  const property = fc.property(shape, (given) => {
    for (const { units, charge } of mergesOf(...given)) {
      const allowed = units.reduce((total, unit) => total + ("split" in unit ? (unit.mergeBytes as number) : 0), 0);
      expect(allowed).toBeLessThan(charge);
      expect(charge).toBeLessThanOrEqual((given[4] * 7) / 8);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

describe("a small data file with 10 GB of blobs", () => {
  function blobWorkload(blob: "bytes" | "descriptor", rows?: number[]) {
    const column = { id: 1, name: "b", type: { kind: "binary", nullable: true, blob } };
    const side = Array.from({ length: 40 }, (_, i) => ({
      path: `/t/${i}.blob`,
      size: 250e6,
      firstRowId: 250 * i,
      rowCount: 250,
      isSide: true,
    }));
    const files = [{ path: "/t/a.parquet", size: 50_000, firstRowId: 0, rowCount: 10_000, rows }, ...side];
    const query = { columns: [column], predicate: { op: "isNull", field } };
    const capacity = { size: 2, memoryLimit: 2 ** 29 };
    const workload = tableWorkload(
      [{ kind: "stitch", layout: 0, files }] as never,
      [layout as never],
      query as never,
      capacity,
    );
    return {
      tasks: workload.shares.length,
      isShort: isShort(workload),
      mib: taskBytes(workload.shares[0], workload) >> 20,
    };
  }

  test("is long work in slices, also where many rows are named", () => {
    for (const rows of [undefined, [0, 5000]])
      expect(blobWorkload("bytes", rows)).toEqual({ tasks: 8, isShort: false, mib: 24 });
  });

  test("is one short task for ten named blobs, charged their size", () => {
    expect(blobWorkload("bytes", [0, 5, 9000, 9005])).toEqual({ tasks: 1, isShort: true, mib: 9 });
  });

  test("is short work for descriptors", () => {
    expect(blobWorkload("descriptor")).toMatchObject({ tasks: 1, isShort: true });
  });
});

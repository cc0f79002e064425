import fc from "fast-check";
import { expect, test } from "vitest";
import { columnFromValues, columnValues } from "../src/column/values.ts";
import { openSideColumns, SideFile } from "../src/scan/side-columns.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import { misledByIndex } from "../src/source/row-source.ts";

const field = { id: 0, name: "v", type: { kind: "int32", nullable: true } } as const;
const KEPT = "kept";
type Stored = { start: number; values: (number | null | typeof KEPT)[]; delay?: number; fault?: Error };

const settle = () => new Promise((resolve) => setImmediate(resolve));

/** Files in memory, which note how they are used. */
function lineUp(stored: Stored[]) {
  const use = { opened: new Set<number>(), open: 0, mostOpen: 0, readers: 0, faults: [] as string[] };
  const readerOf = ({ values, fault }: Omit<Stored, "start">) => {
    let [announcedEnd, readEnd] = [0, 0];
    use.readers++;
    return {
      bytesPerRow: 4,
      prefetch(rows: RowSelection) {
        if (rows.start < Math.max(announcedEnd, readEnd)) use.faults.push("announced late");
        announcedEnd = rows.end;
      },
      async read(rows: RowSelection) {
        if (fault) throw fault;
        if (rows.start < readEnd) use.faults.push("read backwards");
        if (rows.end > announcedEnd) use.faults.push("read unannounced");
        readEnd = rows.end;
        return [
          columnFromValues(
            field.type,
            [...rows.toIndices()].map((row) => (values[row] ?? null) as number),
          ),
        ];
      },
      close: () => void use.readers--,
    };
  };
  const files = stored.map((file, i) => {
    const placeholders = RowSelection.fromRows([...file.values.keys()].filter((row) => file.values[row] === KEPT));
    const create = () => {
      use.opened.add(i);
      use.mostOpen = Math.max(use.mostOpen, ++use.open);
      const open = async () => {
        for (let turn = 0; turn < (file.delay ?? 0); turn++) await null;
        return { format: { placeholders } };
      };
      return { open, openColumns: async () => readerOf(file), close: () => void use.open-- };
    };
    return new SideFile(file.start, file.start + file.values.length, create as never);
  });
  const below = { openColumns: async () => readerOf({ values: [] }) };
  return { use, open: (rows: RowSelection) => openSideColumns(files, below, [field], rows) };
}

test("each row has its newest value that is no placeholder, and no other file is opened", async () => {
  const value = fc.oneof(fc.nat(999), fc.constantFrom(null, KEPT, KEPT));
  const file = fc.record({
    start: fc.nat(30),
    values: fc.array(value, { minLength: 1, maxLength: 20 }),
    delay: fc.nat(20),
  });
  const property = fc.asyncProperty(
    fc.array(file, { maxLength: 8 }),
    fc.uniqueArray(fc.nat(49), { minLength: 1, maxLength: 40, size: "max" }),
    fc.integer({ min: 1, max: 20 }),
    async (stored, wanted, partRows) => {
      const rows = RowSelection.fromRows(wanted);
      const needed = new Set<number>();
      const expected = [...rows.toIndices()].map((row) => {
        for (const [i, { start, values }] of stored.entries()) {
          if (values[row - start] !== undefined) needed.add(i);
          if (values[row - start] !== undefined && values[row - start] !== KEPT) return values[row - start];
        }
        return null;
      });
      const { use, open } = lineUp(stored as Stored[]);
      const reader = open(RowSelection.range(0, 50));
      const values = [];
      for (const part of rows.chunks(partRows)) reader.prefetch(part, "late");
      for (const part of rows.chunks(partRows)) values.push(...columnValues((await reader.read(part))[0], field.type));
      reader.close();
      await settle();
      expect(values).toEqual(expected);
      expect(use).toMatchObject({ opened: needed, open: 0, readers: 0, faults: [] });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("few of many files are open at once, and none after an early end", async () => {
  const { use, open } = lineUp(Array.from({ length: 200 }, (_, start) => ({ start, values: [start], delay: 9 })));
  const reader = open(RowSelection.range(0, 200));
  reader.prefetch(RowSelection.range(0, 200), "early");
  expect(columnValues((await reader.read(RowSelection.range(0, 100)))[0], field.type)).toEqual([...Array(100).keys()]);
  reader.close();
  expect(use).toMatchObject({ mostOpen: 16, open: 0 });
  await settle();
  expect([use.opened.size, use.readers]).toEqual([115, 0]);
});

test("a file whose index has misled a read stays open for the next try", async () => {
  const { use, open } = lineUp([{ start: 0, values: [1], fault: misledByIndex("Misplaced rows.") }]);
  const reader = open(RowSelection.range(0, 1));
  await expect(reader.read(RowSelection.range(0, 1))).rejects.toThrow("Misplaced");
  reader.close();
  expect(use.open).toBe(1);
});

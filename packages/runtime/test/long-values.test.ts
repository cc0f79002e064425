import { atOnce } from "@paimon-scan/base/steps";
import { batchBytes, buffersOf } from "@paimon-scan/reader/column/column";
import { columnFromValues, columnValues } from "@paimon-scan/reader/column/values";
import { expect, test } from "vitest";
import { RANK_COLUMNS, Ranker } from "../src/answers/ranker.ts";
import { rowsOf } from "../src/results/rows.ts";

const MIB = 2 ** 20;
const ID = { id: 0, name: "id", type: { kind: "int32", nullable: true } } as const;
const BYTES = { id: 1, name: "b", type: { kind: "binary", nullable: true } } as const;

function bytesColumn(data: Uint8Array) {
  return { layout: "bytes", length: 1, validity: null, offsets: Int32Array.of(0, data.length), data } as const;
}

test.each([3, 12, 400])("a task gives up long rows in short runs, and loses none of the first %i", (limit) => {
  const order = [{ expression: { op: "column", field: ID, type: ID.type }, descending: false, nullsFirst: false }];
  const ranker = new Ranker({ kind: "rank", order, limit }, [ID, BYTES]);
  const long = bytesColumn(new Uint8Array(MIB));
  const ids = Array.from({ length: 40 }, (_, i) => (i * 17 + 5) % 40);
  const runs = ids.flatMap((id) =>
    atOnce(ranker.add({ rowCount: 1, columns: [columnFromValues(ID.type, [id]), long] })),
  );
  runs.push(...atOnce(ranker.finish()));
  expect(Math.max(...runs.map(batchBytes))).toBeLessThan(17 * MIB);
  const first = (all: number[]) => all.toSorted((a, b) => a - b).slice(0, limit);
  expect(first(runs.flatMap(({ columns }) => columnValues(columns[RANK_COLUMNS], ID.type)))).toEqual(first(ids));
});

test("a row takes over a buffer that is all one value, once, and copies any other", async () => {
  const [whole, part] = [Uint8Array.of(1, 2), Uint8Array.of(3, 4).subarray(0, 1)];
  const batch = { rowCount: 1, columns: [whole, whole, part].map(bytesColumn) };
  const fields = ["whole", "again", "part"].map((name) => ({ ...BYTES, name }));
  const owned = new Set(buffersOf(batch));
  const [row] = (await rowsOf(fields, batch, undefined, owned).next()).value;
  expect(row).toEqual({ whole, again: whole, part });
  expect(row.whole.buffer).toBe(whole.buffer);
  expect(row.again.buffer).not.toBe(whole.buffer);
  expect(row.part.buffer).not.toBe(part.buffer);
  expect([owned.has(whole.buffer), owned.has(part.buffer)]).toEqual([false, true]);
});

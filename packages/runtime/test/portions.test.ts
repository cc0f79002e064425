import { expect, test } from "vitest";
import { portionsOf } from "../src/worker/portions.ts";

async function* batches(rowCounts: number[]) {
  let next = 0;
  for (const length of rowCounts) {
    const values = Int32Array.from({ length }, () => next++);
    yield { rowCount: length, columns: [{ layout: "fixed", length, validity: null, width: 4, values }] } as never;
  }
}

async function read(rowCounts: number[], isMerged: boolean, from?) {
  const portions = [];
  for await (const portion of portionsOf(
    batches(rowCounts),
    { unit: 0, from, isMerged },
    { maxBytes: 8, maxRows: 9 },
  )) {
    portions.push({ rows: [...portion.batch.columns[0].values], place: portion.places[0] });
  }
  return portions;
}

test("a unit goes on from any place with the rows that follow it", async () => {
  const whole = await read([5, 0, 1, 4], true);
  expect(whole.map(({ rows }) => rows)).toEqual([[0, 1], [2], [3, 4], [5], [6, 7], [8, 9]]);
  for (const [i, { place }] of whole.entries()) {
    const rest = whole.slice(i + 1).flatMap(({ rows }) => rows);
    expect((await read([5, 0, 1, 4], true, place)).flatMap(({ rows }) => rows)).toEqual(rest);
    expect((await read([3, 7], false, place)).flatMap(({ rows }) => rows)).toEqual(rest);
  }
});

test("a unit that does not repeat itself fails, and gives no row twice", async () => {
  const { place } = (await read([5, 1, 4], true))[4];
  await expect(read([4, 2, 4], true, place)).rejects.toMatchObject({ code: "INTERNAL" });
  await expect(read([5, 1], false, place)).rejects.toMatchObject({ code: "INTERNAL" });
});

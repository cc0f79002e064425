import { valueAt } from "@paimon-scan/reader/column/values";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { expect, test } from "vitest";
import { FoundRows } from "../src/lookup/found-rows.ts";
import { batchOf } from "../src/results/listing.ts";

const CHAR: Field = { id: 0, name: "k", type: { kind: "string", nullable: false, fixed: true } };
const NUMBER: Field = { id: 1, name: "v", type: { kind: "int32", nullable: false } };

type Stored = [key: string, value: number];

async function find(asked: string[], batches: Stored[][]) {
  const found = await FoundRows.for(
    asked.map((key) => [Buffer.from(key)]),
    [CHAR],
  );
  for (const stored of batches) {
    const rows = stored.map(([key, value]) => [Buffer.from(key), value]);
    await found.add(batchOf({ fields: [CHAR, NUMBER], rows }), (row) => [Buffer.from(stored[row][0])]);
  }
  return found.map(
    ({ columns }) =>
      (row) =>
        valueAt(columns[1], NUMBER.type, row),
  );
}

test("gives each key its row, among rows that nobody asked for", async () => {
  const numbered = (keys: string) => [...keys].map((key): Stored => [key, key.charCodeAt(0)]);
  const values = await find([..."dxbdg"], [numbered("abcd"), numbered("e"), numbered("fg")]);
  expect(values).toEqual([100, undefined, 98, 100, 103]);
});

const BARE: Stored = ["k", 1];
const PADDED: Stored = ["k  ", 2];

test.each([[[[BARE, PADDED]]], [[[PADDED, BARE]]], [[[BARE], [PADDED]]], [[[PADDED], [BARE]]]])(
  "gives a CHAR key the row that is spelt as it is, of %j",
  async (batches) => expect(await find(["k", "k  "], batches)).toEqual([1, 2]),
);

test("gives a CHAR key the row with other padding if there is no such row", async () => {
  expect(await find(["k", "k "], [[PADDED]])).toEqual([2, 2]);
});

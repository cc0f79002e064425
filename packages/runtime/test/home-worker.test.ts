import { heldParts } from "@paimon-scan/reader/source/held-parts";
import { expect, test } from "vitest";
import { HomeWorker } from "../src/pool/home-worker.ts";

const MIB = 1024 * 1024;
const USUAL = { size: 128 * MIB, rowCount: 1e6, limit: 10, isLookup: false, type: { kind: "string" } as object };

const homeOf = (isCommand: boolean) => new HomeWorker({ isCommand, setup: { customSchemes: [] } } as never, () => {});

/** A short task of one large file. */
function admits(changes: Partial<typeof USUAL>, isCommand = false): boolean {
  const { limit, isLookup, type, ...file } = { ...USUAL, ...changes };
  const units = [{ split: { files: [{ ...file, path: "a.parquet", rows: isLookup ? [5, 6] : undefined }] } }];
  const task = { isShort: true, isLookup, units, sink: { kind: "batches" }, query: { limit, columns: [{ type }] } };
  return homeOf(isCommand).admit(task as never) !== undefined;
}

test("a few short rows of a large file are read on the calling thread", () => {
  expect([admits({}), admits({ limit: 10_000 }), admits({ isLookup: true, limit: undefined })]).toEqual([
    true,
    true,
    true,
  ]);
});

test.each([
  ["one row of a page of long ones", { rowCount: 100, limit: 1 }],
  ["a lookup among long rows", { rowCount: 100, isLookup: true }],
  ["many wide rows", { rowCount: 20_000, limit: 10_000 }],
  ["a blob", { type: { kind: "binary", blob: "bytes" }, limit: 1 }],
])("%s would hold up an application, but not the command", (_, changes) => {
  expect([admits(changes), admits(changes, true)]).toEqual([false, true]);
});

test("the footers that it has read go when it has closed and its last task has ended", async () => {
  const home = homeOf(false);
  const leave = home.admitFiles(1);
  await home.run({ call: "describe", input: {} } as never);
  heldParts.set("footer", { weight: 1 });
  home.close();
  expect(heldParts.size).toBe(1);
  leave?.();
  expect(heldParts.size).toBe(0);
});

import type { Field } from "@paimon-scan/reader/types/data-type";
import { expect, test } from "vitest";
import type { EncodedChunk } from "../src/sinks/encoded.ts";
import { parquetFile } from "../src/sinks/parquet/file.ts";

test("the event loop runs while a row group of many columns is described", async () => {
  const type = { kind: "int32", nullable: true } as const;
  const fields: Field[] = Array.from({ length: 1000 }, (_, id) => ({ id, name: `c${id}`, type }));
  let turn = 0;
  let next = setImmediate(function count() {
    turn++;
    next = setImmediate(count);
  });
  const described = new Map<number, number>();
  const chunk: EncodedChunk = {
    dictionaryBytes: 0,
    pages: [],
    get uncompressedBytes() {
      described.set(turn, (described.get(turn) ?? 0) + 1);
      return 0;
    },
  };
  async function* read() {
    yield { parts: [new Uint8Array(0)], guardedCells: 0, rows: { rowCount: 0, chunks: fields.map(() => chunk) } };
  }
  for await (const _ of parquetFile(fields, read));
  clearImmediate(next);
  expect([...described.values()].reduce((a, b) => a + b)).toBe(fields.length);
  expect(Math.max(...described.values())).toBeLessThan(200);
});

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type BytesColumn, batchBytes, type FixedColumn } from "@paimon-scan/reader/column/column";
import { openOrcFile } from "@paimon-scan/reader/formats/orc/orc-file";
import { describe, expect, test } from "vitest";
import { openAvroFile } from "../packages/reader/src/formats/avro/avro-file.ts";
import { openParquetFile } from "../packages/reader/src/formats/parquet/parquet-file.ts";
import { openBytes } from "./support/format-files.ts";
import { createRuntime } from "./support/runtime.ts";
import { scanRows } from "./support/scan-file.ts";

// interop/parquet-files/uneven.py writes the files. Four of their 400 thousands of rows are long.
const pathOf = (name: string) => fileURLToPath(new URL(`uneven-files/${name}`, import.meta.url));
const bytesIn = (thousand: number) => (thousand >= 150 && thousand < 154 ? 40_000 : 4);
const FORMATS = { parquet: openParquetFile, orc: openOrcFile, avro: openAvroFile };
const MIB = 2 ** 20;

/** Follows the rows of a scan, which must be those of `thousands` in order. */
class Tally {
  rowCount = 0;
  wrongRows = 0;
  largestBatch = 0;

  constructor(
    private readonly thousands: number[],
    private readonly itemBytes = 1,
  ) {}

  add(rowCount: number, numbers: ArrayLike<unknown>, offsets: ArrayLike<number>, bytes: number) {
    for (let row = 0; row < rowCount; row++) {
      const thousand = this.thousands[Math.floor(this.rowCount++ / 1000)];
      const size = (offsets[row + 1] - offsets[row]) * this.itemBytes;
      if (numbers[row] !== thousand || size !== bytesIn(thousand)) this.wrongRows++;
    }
    this.largestBatch = Math.max(this.largestBatch, bytes);
  }

  check() {
    expect(this).toMatchObject({ rowCount: 1000 * this.thousands.length, wrongRows: 0 });
    expect(this.largestBatch).toBeLessThan(64 * MIB);
  }
}

const ALL = Array.from({ length: 400 }, (_, thousand) => thousand);

describe.each(["plain.parquet", "dictionary.parquet", "lists.parquet", "direct.orc", "dictionary.orc", "blocks.avro"])(
  "the long values of %s are decoded a few at a time",
  (name) => {
    test.each([
      ["with no filter", undefined, ALL],
      ["as the payload", "thousand > 148 AND thousand <> 151", ALL.filter((n) => n > 148 && n !== 151)],
      ["with the filter", "value IS NOT NULL AND thousand <> 151", ALL.filter((n) => n !== 151)],
    ])("%s", async (_, where, thousands) => {
      const { file, source } = await openBytes(FORMATS[name.split(".")[1]], readFileSync(pathOf(name)));
      const tally = new Tally(thousands, name === "lists.parquet" ? 4 : 1);
      for await (const batch of scanRows(file, file.fields, where)) {
        const [numbers, values] = batch.columns as [FixedColumn, BytesColumn];
        tally.add(batch.rowCount, numbers.values, values.offsets, batchBytes(batch));
      }
      tally.check();
      expect(source.openLeases).toBe(0);
    });
  },
);

test("a batch whose size nothing foretold is cut before it leaves the worker", async () => {
  await using runtime = await createRuntime({ workers: 1 });
  const tally = new Tally(ALL);
  for await (const { numRows, data } of (await runtime.openFile(pathOf("unindexed.orc"))).scan()) {
    tally.add(numRows, data.children[0].values, data.children[1].valueOffsets, data.byteLength);
  }
  tally.check();
});

test.each(["plain.parquet", "unindexed.orc"])("the large batches of %s are lent whole and in order", async (name) => {
  await using runtime = await createRuntime({ workers: 1 });
  const tally = new Tally(ALL);
  await (await runtime.openFile(pathOf(name))).scan().forEach(({ numRows, data }) => {
    tally.add(numRows, data.children[0].values, data.children[1].valueOffsets, data.byteLength);
  });
  tally.check();
});

test("lent batches aim at half the size of those that are kept", async () => {
  await using runtime = await createRuntime({ workers: 1 });
  const scan = (await runtime.openFile(pathOf("plain.parquet"))).scan({ limit: 100_000 });
  const lentRows = [];
  await scan.forEach(({ numRows }) => void lentRows.push(numRows));
  expect(lentRows[0] / (await scan.toArrow()).batches[0].numRows).toBeCloseTo(0.5);
});

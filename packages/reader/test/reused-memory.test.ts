import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { spares } from "@paimon-scan/base/spares";
import { afterEach, expect, it, vi } from "vitest";
import { expectedRead, fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { sortedLines } from "../../../test/support/expected-values.ts";
import { openBytes, rowsOfColumns, tableFields, toCanonicalRows } from "../../../test/support/format-files.ts";
import { type Batch, buffersOf } from "../src/column/column.ts";
import { concatBatches } from "../src/column/concat.ts";
import { takeBatch } from "../src/column/take.ts";
import { formatByExtension } from "../src/formats/formats.ts";
import { RowSelection } from "../src/selection/row-selection.ts";

// Here every column is decoded into memory that is dirty and longer than was asked for.

const WRITERS = `${import.meta.dirname}/parquet-writers`;

afterEach(() => void vi.restoreAllMocks());

/** The rows of a file, and a digest of every byte that a consumer of its batches could reach. */
async function readOver(dirt: number, path: string, wanted?: ReturnType<typeof tableFields>) {
  const allocate = vi.spyOn(spares, "allocate");
  allocate.mockImplementation((length) => new Uint8Array(new ArrayBuffer(length + 19), 0, length).fill(dirt));
  const { file } = await openBytes(await formatByExtension(path), readFileSync(path));
  const fields = wanted ?? file.fields;
  const all = RowSelection.range(0, file.rowCount);
  const reader = await file.openColumns(fields, all);
  const parts: Batch[] = [];
  for (const rows of all.chunks(Math.ceil(file.rowCount / 3))) {
    parts.push({ rowCount: rows.count, columns: await reader.read(rows) });
  }
  reader.close();
  const whole = concatBatches(parts);
  // Few rows are taken in loops, and many in the kernels.
  const picks = [21, 1101].map((length) => Int32Array.from({ length }, (_, i) => (i % (file.rowCount + 1)) - 1));
  const taken = picks.map((indices) => takeBatch(whole, indices));
  const rows = toCanonicalRows(rowsOfColumns(whole.columns, fields), fields);
  for (const [i, { columns }] of taken.entries()) {
    const expected = Array.from(picks[i], (row) => rows[row] ?? fields.map(() => null));
    expect(JSON.stringify(toCanonicalRows(rowsOfColumns(columns, fields), fields))).toBe(JSON.stringify(expected));
  }
  const hash = createHash("sha256");
  for (const buffer of [...parts, whole, ...taken].flatMap(buffersOf)) hash.update(new Uint8Array(buffer));
  expect(allocate).toHaveBeenCalled();
  return { rows, digest: hash.digest("hex") };
}

const TABLES = ["types", "nested"]
  .flatMap((kind) => [`${kind}_parquet`, `${kind}_orc`])
  .concat("stripes_orc", "long_payload");

it.each(TABLES)("%s gives its writer's rows, and no byte that was there before", async (name) => {
  const rows = [];
  for (const path of fixtureFiles(name, /^data-.*(parquet|orc)$/)) {
    const fields = tableFields(fixturePath(name));
    const read = await readOver(0xff, path, fields);
    expect(read.digest).toBe((await readOver(0, path, fields)).digest);
    rows.push(...read.rows);
  }
  expect(sortedLines(rows)).toEqual(sortedLines(expectedRead(name).rows));
});

it.each(readdirSync(WRITERS).filter((name) => name.endsWith(".parquet")))(
  "%s shows no byte that was there before",
  async (name) => {
    expect((await readOver(0xff, `${WRITERS}/${name}`)).digest).toBe((await readOver(0, `${WRITERS}/${name}`)).digest);
  },
);

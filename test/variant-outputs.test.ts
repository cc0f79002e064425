import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { expectedRead, FIXTURES, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const table = await runtime.openTable(fixturePath("variant_layouts"));
const { rows } = expectedRead("variant_layouts");

/** Java's rows whose values JSON can spell and a double can hold, and which are neither kind of null. */
const documents = rows
  .filter(([, json]) => json !== null && !/\$|\d{16}|-0e|^null$/.test(json as string))
  .map(([id, json]) => ({ id, payload: JSON.parse(json as string) }))
  .sort((a, b) => (a.id as number) - (b.id as number));
const where = `id IN (${documents.map(({ id }) => id)})`;
const parsed = (found) => found.map(({ id, payload }) => ({ id, payload: JSON.parse(payload) }));

test("rows and JSON lines hold Java's documents", async () => {
  const scan = table.scan({ where, orderBy: "id" });
  expect(documents.length).toBeGreaterThan(15);
  expect(await scan.rows()).toEqual(documents);
  const lines = (await text(scan.encode("jsonl"))).trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual(documents);
});

test("SQL takes a variant as JSON", async () => {
  const sql = (query: string) => runtime.openCatalog(FIXTURES).sql(query).rows();
  const from = `FROM tables.variant_layouts WHERE ${where}`;
  expect(parsed(await sql(`SELECT id, payload ${from} ORDER BY id`))).toEqual(documents);
  const named = documents.filter(({ payload }) => payload.name === "x").map(({ id }) => ({ id }));
  expect(named).not.toEqual([]);
  expect(await sql(`SELECT id ${from} AND (payload->>'name') = 'x' ORDER BY id`)).toEqual(named);
});

test("a Parquet export is a variant to DuckDB, and to openFile", async () => {
  const path = join(scratchFolder(), "events.parquet");
  await writeFile(path, table.scan().encode("parquet"));
  expect(sortedLines(await canonicalRows((await runtime.openFile(path)).scan()))).toEqual(sortedLines(rows));
  const duck = await DuckDBInstance.create();
  const query = `SELECT id, payload::JSON AS payload FROM read_parquet(?) WHERE ${where} ORDER BY id`;
  const found = (await (await duck.connect()).runAndReadAll(query, [path])).getRowObjects();
  duck.closeSync();
  expect(parsed(found)).toEqual(documents);
});

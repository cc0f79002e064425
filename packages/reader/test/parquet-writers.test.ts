import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { Random } from "../../../interop/data/random.ts";
import { describeType } from "../../../interop/data/types.ts";
import { type Filter, toSql, truthOf } from "../../../interop/judge/filter-model.ts";
import { QueryMaker } from "../../../interop/judge/queries.ts";
import type { ExpectedRows } from "../../../test/support/expected.ts";
import { openBytes, readRows, rowsOfColumns, toCanonicalRows } from "../../../test/support/format-files.ts";
import { scanRows } from "../../../test/support/scan-file.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import { bindFilter } from "./support/bind-filter.ts";
import { parseSql } from "./support/parse-sql.ts";

/** interop/parquet-files/awkward.ts writes this folder, and with other seeds any that PARQUET_WRITERS names. */
const FOLDER = process.env.PARQUET_WRITERS ?? `${import.meta.dirname}/parquet-writers`;
const WRITERS = readdirSync(FOLDER).flatMap((name) => name.match(/^(.*)\.parquet$/)?.[1] ?? []);
const GIVEN: ExpectedRows = JSON.parse(gunzipSync(readFileSync(`${FOLDER}/rows.json.gz`)).toString());

/** The file, and the rows that its writer was given: not every writer takes every column. */
async function open(writer: string) {
  const opened = await openBytes(openParquetFile, readFileSync(`${FOLDER}/${writer}.parquet`));
  const positions = opened.file.fields.map(({ name }) => GIVEN.fields.findIndex((field) => field.name === name));
  const given = {
    fields: positions.map((position) => GIVEN.fields[position]),
    rows: GIVEN.rows.map((row) => positions.map((position) => row[position])),
  };
  const all = RowSelection.range(0, given.rows.length);
  const prune = (where: string) => opened.file.prune(bindFilter(parseSql(where), opened.file.fields), all);
  return { ...opened, given, prune };
}

/** Each test of a flat column against each value that it holds. */
function* simpleFilters({ fields, rows }: ExpectedRows): Generator<Filter> {
  for (const [index, { name, type }] of fields.entries()) {
    if (typeof type !== "string" || name === "id") continue;
    const column = { name, index, type: describeType(type) };
    yield { op: "isNull", column };
    yield { op: "not", filter: { op: "isNull", column } };
    for (const value of new Set(rows.flatMap((row) => row[index] ?? []))) {
      for (const sign of ["=", "<", ">"] as const) yield { op: "compare", column, sign, value };
    }
  }
}

describe.each(WRITERS)("a file of %s", (writer) => {
  it("gives the rows that were written", async () => {
    const { file, given } = await open(writer);
    expect(toCanonicalRows(await readRows(file, file.fields), file.fields)).toEqual(given.rows);
  });

  it("gives any one row, though a list may run on into the next page", async () => {
    const { file, given } = await open(writer);
    const fields = file.fields.filter(({ name }) => ["int64", "list"].includes(name));
    for (const [row, values] of given.rows.entries()) {
      const read = toCanonicalRows(await readRows(file, fields, RowSelection.range(row, row + 1)), fields);
      expect(read).toEqual([fields.map((field) => values[file.fields.indexOf(field)])]);
    }
  });

  it("loses no row to its bounds and indexes", async () => {
    const { given, prune } = await open(writer);
    const losing: string[] = [];
    for (const filter of simpleFilters(given)) {
      const kept = await prune(toSql(filter));
      if (given.rows.some((row, i) => !kept.overlaps(i, i + 1) && truthOf(filter, row))) losing.push(toSql(filter));
    }
    expect(losing).toEqual([]);
  });

  it("gives the rows that pass random filters", async () => {
    const { file, given } = await open(writer);
    const queries = new QueryMaker(new Random(WRITERS.indexOf(writer)), given, [given], []);
    for (let run = 0; run < 25; run++) {
      const { filter, columns = [...file.fields.keys()] } = queries.next();
      const fields = columns.map((position) => file.fields[position]);
      const where = filter && toSql(filter);
      const read = [];
      for await (const batch of scanRows(file, fields, where)) read.push(...rowsOfColumns(batch.columns, fields));
      const passing = given.rows.filter((row) => !filter || truthOf(filter, row));
      const expected = passing.map((row) => columns.map((position) => row[position]));
      expect(JSON.stringify(toCanonicalRows(read, fields)), where).toBe(JSON.stringify(expected));
    }
  });
});

it.each([
  ...["pyarrow-27.0.0", "duckdb-2.0.1", "polars-2.2.0", "parquet-go-0.34.0", "arrow-go-18.9.0"],
  ...["hyparquet-writer-0.17.0", "parquet-wasm-0.8.0"],
])("every column of %s is pruned, and passes every check", async (writer) => {
  const { given, prune, metrics } = await open(writer);
  const [filtered, pruned] = [new Set<string>(), new Set<string>()];
  for (const filter of simpleFilters(given)) {
    if (filter.op !== "compare" || filter.sign === "<") continue;
    filtered.add(filter.column.name);
    const kept = await prune(toSql(filter));
    const dropsValue = given.rows.some((row, i) => row[filter.column.index] !== null && !kept.overlaps(i, i + 1));
    if (dropsValue) pruned.add(filter.column.name);
  }
  expect(pruned).toEqual(filtered);
  expect(Object.keys(metrics).filter((name) => name.includes("distrusted"))).toEqual([]);
});

it.each([
  ["hyparquet-writer-0.16.6", "decimal9 < 30", "read.distrusted-bounds"],
  ["polars-1.44.2", "double < 0", "read.distrusted-bounds"],
  ["parquetjs-1.8.8", "id = 20", "read.distrusted-indexes"],
  ["xitongsys-1.6.2", "id = 20", "read.distrusted-indexes"],
])("what %s wrote for %s is counted in %s", async (writer, where, metric) => {
  const { prune, metrics } = await open(writer);
  await prune(where);
  expect(metrics[metric]).toBeGreaterThan(0);
});

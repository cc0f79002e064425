// Generated orderings, pages and groupings against DuckDB.
// ANSWER_ROUNDS=50 asks that many of every fixture, and ANSWER_SEED=7 asks others.
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { AnswerJudge, loadRows, type Subject, seededRandom } from "./support/answer-judge.ts";
import { fixtureFiles, fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { dateValue, decimalValue, floatValue, timestampValue, type Value } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const ROUNDS = Number(process.env.ANSWER_ROUNDS ?? 1);
const SEED = Number(process.env.ANSWER_SEED ?? 0);

/** One table for each way of being read. */
const USUAL_TABLES = `types_parquet types_orc types_avro nested_parquet pages_parquet nan_orc empty partitions_typed
  evolution_casts fallback_branch row_tracking data_evolution_dv global_btree char_indexes dv_append_64 pk_deduplicate
  pk_char_mixed pk_julian_orc pk_dv_32 pk_partitioned pk_first_row pk_sequence_groups pk_aggregation pk_btree_orc
  py13_bounds py13_floats py20_keys rust03_sums spark_migrated_orc spark_moved_keys flink_types small_files`.split(
  /\s+/,
);
const TABLES = process.env.ANSWER_ROUNDS ? fixtureNames() : USUAL_TABLES;

const runtime = await createRuntime({ workers: 1 });
const duckdb = await DuckDBInstance.create(":memory:", { threads: "1", autoinstall_known_extensions: "false" });
const db = await duckdb.connect();
afterAll(async () => {
  await runtime.close();
  db.closeSync();
  duckdb.closeSync();
});

async function faultsOf(name: string, subject: Subject, rounds = ROUNDS) {
  const seed = [...name].reduce((sum, letter) => Math.imul(sum, 31) + letter.charCodeAt(0), SEED);
  const judge = await AnswerJudge.of(db, subject, seed);
  const faults: string[] = [];
  for (let round = 0; round < rounds && faults.length < 3; round++) faults.push(...(await judge.round()));
  return faults;
}

async function tableSubject(name: string, { at, fields, rows } = loadExpected(name).reads[0]) {
  const table = await runtime.openTable(fixturePath(name));
  const { primaryKeys, partitionKeys } = table.schema;
  return { fields, rows, primaryKeys, partitionKeys, scan: (settings) => table.scan({ ...settings, ...at }) };
}

async function fileSubject(path: string, { fields, rows }: Pick<Subject, "fields" | "rows">): Promise<Subject> {
  const file = await runtime.openFile(path);
  return { fields, rows, primaryKeys: [], partitionKeys: [], scan: (settings) => file.scan(settings) };
}

test.each(TABLES)("%s is sorted and grouped as by DuckDB", async (name) => {
  const { reads } = loadExpected(name);
  const tracked = reads.find(({ rowTracking }) => rowTracking);
  const rounds = name.includes("types") ? 3 * ROUNDS : ROUNDS;
  expect(await faultsOf(name, await tableSubject(name, tracked ?? reads[0]), rounds)).toEqual([]);
});

test.each(["pages_parquet", "stripes_orc", "nan_orc"])("so is the one file of %s", async (name) => {
  const [path] = fixtureFiles(name, /^data-.*(parquet|orc)$/);
  expect(await faultsOf(path.slice(-3), await fileSubject(path, loadExpected(name).reads[0]), 2 * ROUNDS)).toEqual([]);
});

test("so is a file of awkward values, with more rows than a run or the greatest quick limit", async () => {
  const random = seededRandom(SEED);
  const upTo = (count: number) => Math.floor(random() * count);
  const oneOf = <T>(...choices: T[]) => choices[upTo(choices.length)];
  const text = () =>
    Array.from({ length: upTo(5) }, () => oneOf("\0", "\u0001", "a", " ", "é", "\uffff", "😀")).join("");
  const columns: [type: string, stored: string, make: (row: number) => Value][] = [
    ["INT", "#", (row) => row + upTo(50)],
    ["BIGINT", "#", () => String(oneOf(2n ** 62n, -(2n ** 62n), 2n ** 32n, 0n) - BigInt(upTo(3)))],
    ["DOUBLE", "#", () => floatValue(oneOf(Number.NaN, -0, 0, -1 / 0, 1 / 0, 5e-324, random() - 0.5, upTo(9)))],
    ["DECIMAL(38, 2)", "#", () => decimalValue(oneOf(10n ** 35n, -(10n ** 35n), 2n ** 64n) - BigInt(upTo(999)), 2)],
    ["STRING", "#", text],
    ["BYTES", "unhex(#)", () => Array.from({ length: upTo(4) }, () => oneOf("00", "01", "80", "ff")).join("")],
    ["DATE", "#::DATE", (row) => dateValue(100 - (row >> 7))],
    ["TIMESTAMP(9)", "#::TIMESTAMP_NS", () => timestampValue(BigInt(upTo(4000) - 2000), false)],
  ];
  const fields = columns.map(([type], i) => ({ name: `c${i}`, type }));
  const rows = Array.from({ length: 17_000 }, (_, row) => columns.map(([, , make]) => (upTo(20) ? make(row) : null)));
  const path = join(scratchFolder(), "awkward.parquet");
  await loadRows(db, fields, rows);
  const stored = columns.map(([, sql], i) => `${sql.replace("#", `c${i}`)} AS c${i}`);
  await db.run(`COPY (SELECT ${stored} FROM t) TO '${path}' (ROW_GROUP_SIZE 4096)`);
  expect(await faultsOf("awkward", await fileSubject(path, { fields, rows }))).toEqual([]);
});

test("the judge notices rows that are not the recorded ones", async () => {
  const subject = await tableSubject("buckets");
  const faults = await faultsOf("buckets", { ...subject, rows: subject.rows.slice(subject.rows.length / 2) }, 10);
  expect(faults.length).toBeGreaterThan(2);
});

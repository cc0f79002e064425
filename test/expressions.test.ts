// Generated filters and values against DuckDB, which is given the rows that each table's writer read back.
// PROPERTY_SEED and PROPERTY_SCALE give other and longer runs.
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { expectedRead, fixtureFiles, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { duckType, duckValue, ExpressionGenerator } from "./support/expression-generator.ts";
import { seeded } from "./support/mutate.ts";
import { createRuntime } from "./support/runtime.ts";

const TABLES = `types_parquet types_orc types_avro nested_parquet nested_orc nested_avro pages_parquet
  partitions_typed evolution evolution_casts evolution_nested evolution_nested_orc data_evolution_dv fallback_branch
  global_btree_types global_bitmap file_index_bitmap file_index_bsi file_index_range_bitmap pk_deduplicate_orc
  pk_partitioned pk_partial_update pk_aggregation pk_dv_32 spark_altered spark_edits_vectors spark_migrated_parquet
  spark_migrated_orc flink_edits`.split(/\s+/);
const FILES = ["nested_parquet", "nested_orc"];
const { seed, numRuns } = seeded(3);

const runtime = await createRuntime({ workers: 1 });
const settings = { threads: "1", autoinstall_known_extensions: "false", autoload_known_extensions: "false" };
const database = await DuckDBInstance.create(":memory:", settings);
const duck = await database.connect();
// Its rewrites are one more thing that could be wrong, and take longer than the rows do.
await duck.run("PRAGMA disable_optimizer");
afterAll(() => {
  duck.closeSync();
  database.closeSync();
  return runtime.close();
});

async function load({ fields, rows }) {
  const columns = fields.map(({ name, type }) => `"${name}" ${duckType(type)}`);
  const values = rows.map((row) => `(${row.map((value, i) => duckValue(value, fields[i].type))})`);
  await duck.run(`CREATE OR REPLACE TABLE t (${columns}); INSERT INTO t VALUES ${values}`);
}

/** One text for a value, whichever side gave it and in whatever width. */
function textOf(value, type) {
  if (value === null) return null;
  if (type === "DOUBLE") return String(Number(value));
  if (type.startsWith("DECIMAL"))
    return String(value)
      .replace(/^(-?)\./, "$10.")
      .replace(/(\.\d*?)0*$/, "$1")
      .replace(/\.$/, "");
  if (typeof value === "object" && "days" in value) return value.days * 86_400_000;
  if (typeof value === "object" && "micros" in value) return String(value.micros);
  if (type === "DATE") return Date.parse(value);
  // DuckDB's client drops a byte order mark.
  if (type !== "TIMESTAMP") return String(value).replace(/^\ufeff+/, "");
  const [whole, fraction] = value.split(".");
  return String(BigInt(Date.parse(`${whole}Z`)) * 1000n + BigInt(fraction.slice(0, 6)));
}

const gathered = async (scans) => (await Promise.all(scans.map(canonicalRows))).flat();

const WAYS = {
  whole: (source, query) => canonicalRows(source.scan(query)),
  unpruned: (source, query) => canonicalRows(source.scan({ ...query, options: { "scan.pruning.enabled": false } })),
  splits: async (source, query) =>
    gathered((await source.scan(query).plan()).splits.map((split) => runtime.readSplit(JSON.stringify(split)))),
  shards: (source, query) => gathered([0, 1].map((index) => source.scan({ ...query, shard: { index, count: 2 } }))),
};

async function judge(name, source, ways) {
  const expected = expectedRead(name);
  await load(expected);
  const start = [...name].reduce(
    (hash, letter) => Math.imul(hash, 31) + letter.charCodeAt(0),
    seed * 7919 + ways.length,
  );
  const generator = new ExpressionGenerator(expected.fields, expected.rows, start);
  let found = 0;
  for (let run = 0; run < numRuns; run++) {
    const where = run === 0 ? { ours: "true", duck: "true" } : generator.filter();
    const values =
      run === 0 ? generator.leaves : [generator.pick(generator.leaves), generator.value(), generator.value()];
    const result = await duck.runAndReadAll(`SELECT ${values.map((one) => one.duck)} FROM t WHERE ${where.duck}`);
    const types = result.columnTypes().map(String);
    const lines = (rows) => rows.map((row) => JSON.stringify(row.map((value, i) => textOf(value, types[i])))).sort();
    const query = { select: values.map(({ ours }, i) => `${ours} AS v${i}`), where: where.ours };
    for (const way of (run === 0 ? [0] : [0, 2]).map((step) => ways[(run + step + name.length) % ways.length])) {
      const label = `${way}: SELECT ${query.select} WHERE ${query.where}`;
      const rows = await WAYS[way](source, query).catch((error) => expect.fail(`${error.message} in ${label}`));
      expect(lines(rows), label).toEqual(lines(result.getRows()));
    }
    found += result.currentRowCount;
  }
  expect(found).toBeGreaterThan(0);
}

test.each(TABLES)("expressions on %s agree with DuckDB", async (name) => {
  await judge(name, await runtime.openTable(fixturePath(name)), ["whole", "splits", "unpruned", "shards"]);
});

test.each(FILES)("expressions on the file of %s agree with DuckDB", async (name) => {
  await judge(name, await runtime.openFile(fixtureFiles(name, /^data-/)[0]), ["whole", "splits", "unpruned"]);
});

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Filter } from "@paimon-scan/reader/sql/filter";
import fc from "fast-check";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { expectedRead, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { type Row, sortedLines } from "./support/expected-values.ts";
import { FakeStore } from "./support/fake-store.ts";
import { seeded } from "./support/mutate.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const DYNAMIC = "pk_dynamic_bucket";

function rowsWithIds(name: string, ids: number[]) {
  return sortedLines(expectedRead(name).rows.filter(([id]) => ids.includes(id as number)));
}

async function read(location: string, ids: number[], options: Record<string, string> = {}) {
  const table = await runtime.openTable(location, { options });
  const scan = () => table.scan({ where: `id IN (${ids})` });
  const { stages, distrusted, metrics = {} } = await scan().explain({ analyze: true });
  const stage = (name: string) => stages.find((one) => one.name === name);
  return { rows: sortedLines(await canonicalRows(scan())), stage, distrusted, metrics };
}

test.each([
  "pk_deduplicate",
  "pk_deduplicate_orc",
  "pk_dv_32",
  DYNAMIC,
  "pk_first_row",
  "pk_partial_update",
  "pk_partitioned",
  "pk_sequence_field",
  "flink_stream_lookup",
  "py_primary_key",
  "spark_edits_keyed_vectors",
  "spark_moved_keys",
])("present and former keys of %s give the rows that its writer read", async (name) => {
  const table = await runtime.openTable(fixturePath(name));
  const { fields, rows } = expectedRead(name);
  const names: string[] = JSON.parse(readFileSync(join(fixturePath(name), "schema/schema-0"), "utf8")).primaryKeys;
  const keyOf = (row: Row) => names.map((key) => row[fields.findIndex((field) => field.name === key)] as string);
  const known = loadExpected(name).reads.flatMap((state) => state.rows.map(keyOf));
  const finds = fc.asyncProperty(
    fc.subarray(known, { minLength: 1, maxLength: Math.min(12, known.length) }),
    async (keys) => {
      const equalTo = (key: string[]): Filter => ({
        op: "and",
        filters: names.map((column, i) => ({ op: "eq", column, value: key[i] })),
      });
      const found = await canonicalRows(table.scan({ where: { op: "or", filters: keys.map(equalTo) } }));
      expect(sortedLines(found)).toEqual(sortedLines(rows.filter((row) => keys.map(String).includes(`${keyOf(row)}`))));
    },
  );
  await fc.assert(finds, seeded(8));
});

describe("a merge", () => {
  // The three commits wrote the IDs from 0 to 119, from 90 to 149 with every fourth deleted, and from 85 to 104.
  test.each([
    [[100], 1],
    [[107], 1],
    [[106], 1],
    [[100, 107], 2],
    [[100, 107, 3], 3],
  ])("for the keys %j opens %i of three files", async (ids, files) => {
    const { rows, metrics } = await read(fixturePath("pk_thin"), ids);
    expect([rows, metrics["read.files"]]).toEqual([rowsWithIds("pk_thin", ids), files]);
  });

  test("is planned without the files that hold only keys of other buckets", async () => {
    const counts = async (ids: number[]) => (await read(fixturePath("pk_deduplicate"), ids)).stage("keys");
    for (const low of [1, 2, 3, 4, 5, 6]) {
      const { before = 0, kept } = (await counts([low, 100])) ?? {};
      expect(kept).toBe(before === 6 ? 4 : 3);
    }
  });

  test("leaves no keys in its stored split", async () => {
    const table = await runtime.openTable(fixturePath("pk_thin"));
    const [split] = (await table.scan({ where: "id = 100" }).plan()).splits;
    expect(JSON.stringify(split)).not.toContain('"keys"');
    expect(sortedLines(await canonicalRows(runtime.readSplit(split)))).toEqual(rowsWithIds("pk_thin", [100]));
  });
});

describe.each(["pk_bloom_embedded", "pk_bloom_files", "pk_bloom_parquet"])("the bloom filters of %s", (name) => {
  const ROWS_IN_PAGE = 50;

  test.each([[[300]], [[30, 331, 542]]])("leave one page to probe for each of the keys %j", async (ids) => {
    const { rows, metrics } = await read(fixturePath(name), ids);
    expect([rows, metrics["read.rows-probed"]]).toEqual([rowsWithIds(name, ids), ids.length * ROWS_IN_PAGE]);
  });

  test("keep the files that lack a key closed, unless they lie within them", async () => {
    const { metrics } = await read(fixturePath(name), [300]);
    expect(metrics["read.files"]).toBe(name === "pk_bloom_parquet" ? 3 : 1);
  });
});

test("an .index file is fetched once", async () => {
  const name = "pk_bloom_files";
  const store = await FakeStore.start(dirname(fixturePath(name)));
  onTestFinished(() => store.close());
  const requests: number[] = [];
  for (const id of [300, 301, 302]) {
    expect((await read(store.path(name), [id], store.options)).rows).toEqual(rowsWithIds(name, [id]));
    requests.push(store.requests.splice(0).filter(({ key }) => key.endsWith(".index")).length);
  }
  // For its size, and for its bytes.
  expect(requests).toEqual([2 * 3, 0, 0]);
});

describe("the hash index", () => {
  const indexFiles = (table: string) => readdirSync(join(table, "index")).map((name) => join(table, "index", name));
  const ALL = Array.from({ length: 150 }, (_, id) => id);

  test("leaves one bucket for each key", async () => {
    const table = await runtime.openTable(fixturePath(DYNAMIC));
    for (const id of [7, 95, 100, 106, 140]) {
      const { rows, stage, distrusted } = await read(fixturePath(DYNAMIC), [id]);
      expect([rows, distrusted]).toEqual([rowsWithIds(DYNAMIC, [id]), []]);
      expect(stage("hash index")?.kept).toBeLessThan(stage("hash index")?.before ?? 0);
      expect((await table.scan({ where: `id = ${id}` }).plan()).splits).toHaveLength(1);
    }
  });

  test("is not used for shards, which must agree whatever each has held", async () => {
    const table = await runtime.openTable(fixturePath(DYNAMIC));
    const { stages } = await table.scan({ where: "id = 100", shard: { index: 0, count: 2 } }).explain();
    expect(stages.map(({ name }) => name)).not.toContain("hash index");
  });

  test.each<[string, (path: string) => void, string]>([
    ["is missing", (path) => rmSync(path), "damaged or missing"],
    ["is cut short", (path) => writeFileSync(path, readFileSync(path).subarray(4)), "damaged or missing"],
    ["is hashed otherwise", (path) => writeFileSync(path, readFileSync(path).swap32()), "lacks keys of data-"],
  ])("is read without if it %s", async (_, spoil, reason) => {
    const table = scratchTable(DYNAMIC);
    for (const path of indexFiles(table)) spoil(path);
    const { rows, distrusted } = await read(table, ALL);
    expect([rows, distrusted]).toEqual([rowsWithIds(DYNAMIC, ALL), [expect.stringContaining(reason)]]);
  });

  test("hides no key that it lacks", async () => {
    const table = scratchTable(DYNAMIC);
    // Java's hash of the INT 2.
    const hash = Buffer.alloc(4);
    hash.writeInt32BE(1340390384);
    const holders = indexFiles(table).filter((path) => readFileSync(path).includes(hash));
    expect(holders).not.toEqual([]);
    for (const path of holders) {
      const bytes = readFileSync(path);
      writeFileSync(path, bytes.fill(0, bytes.indexOf(hash), bytes.indexOf(hash) + 4));
    }
    expect((await read(table, ALL)).rows).toEqual(rowsWithIds(DYNAMIC, ALL));
  });

  test("is fetched from a remote store only once lookups have wasted as much as it costs", async () => {
    const store = await FakeStore.start(dirname(fixturePath(DYNAMIC)));
    onTestFinished(() => store.close());
    const table = await runtime.openTable(store.path(DYNAMIC), { options: store.options });
    const isUsed = async () => (await table.scan({ where: "id = 100" }).explain()).splitCount === 1;
    const requests = () => store.requests.filter(({ key }) => key.includes("index-")).length;
    expect([await isUsed(), requests()]).toEqual([false, 0]);
    for (let lookups = 0; !(await isUsed()); lookups++) expect(lookups).toBeLessThan(200);
    const before = requests();
    expect([await isUsed(), requests()]).toEqual([true, before]);
  });
});

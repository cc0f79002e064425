// What a sort or a grouping reads, holds and refuses. answers.test.ts judges their rows.
import { cpSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { tableFromIPC } from "apache-arrow";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { runCli } from "./support/cli.ts";
import { alterSchema } from "./support/edit-metadata.ts";
import { eventually } from "./support/eventually.ts";
import { expectedRead, FIXTURES, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { FakeStore } from "./support/fake-store.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const ROWS = 140_000;
const folder = mkdtempSync(join(tmpdir(), "paimon-scan-answers-"));
/** Large enough to be cut in two slices, each with more groups than a task keeps. */
const LARGE = join(folder, "large.parquet");
const duckdb = await DuckDBInstance.create(":memory:", { threads: "1", autoinstall_known_extensions: "false" });
const db = await duckdb.connect();
await db.run(`CREATE TABLE large AS SELECT i::INT AS id, (i * 7919 % 100003)::INT AS k, repeat(md5(i::TEXT), 3) AS note
  FROM range(${ROWS}) t(i); COPY large TO '${LARGE}' (COMPRESSION uncompressed, ROW_GROUP_SIZE 10240)`);

const runtime = await createRuntime({ workers: 2 });
const large = await runtime.openFile(LARGE);
const open = (name: string, on = runtime) => on.openTable(fixturePath(name));
const recorded = (name: string) => expectedRead(name).rows;
const byId = (name: string) => recorded(name).sort((a, b) => a[0] - b[0]);
const heldBytes = (of = runtime) => of.stats().work.heldBytes;

afterAll(async () => {
  await runtime.close();
  db.closeSync();
  duckdb.closeSync();
  rmSync(folder, { recursive: true });
});

async function ownRuntime(options) {
  const own = await createRuntime({ workers: 1, options });
  onTestFinished(() => own.close());
  return own;
}

async function all(items) {
  const values = [];
  for await (const item of items) values.push(item);
  return values;
}

test.each([
  { select: "k, count(*), sum(id), count(DISTINCT id % 2)", groupBy: "k" },
  { select: "k % 40000 AS g, max(note) AS m", groupBy: "g", orderBy: "m DESC", limit: 10_001 },
  { select: "id, note", orderBy: "k DESC, id", limit: 300 },
  { select: "id", orderBy: "k, id DESC" },
])("a file of several slices agrees with DuckDB on %j", async (settings) => {
  const { select, groupBy, orderBy = groupBy, limit = ROWS } = settings;
  const clauses = `${groupBy ? `GROUP BY ${groupBy}` : ""} ${orderBy ? `ORDER BY ${orderBy}` : ""} LIMIT ${limit}`;
  const expected = (await db.runAndReadAll(`SELECT ${select} FROM large ${clauses}`)).getColumns();
  const got = await large.scan(settings).toArrow();
  expect(expected.map((values, i) => [...got.getChildAt(i)].join() === values.join())).not.toContain(false);
  expect(heldBytes()).toBe(0);
});

describe("the first rows of an order", () => {
  test.each(["local", "remote"])("take one file's keys and the winners' payload from a %s store", async (store) => {
    const fake = await FakeStore.start(FIXTURES);
    onTestFinished(() => fake.close());
    const path = store === "local" ? fixturePath("long_payload") : fake.path("tables.db/long_payload");
    const table = await runtime.openTable(path, { options: fake.options });
    const scan = table.scan({ orderBy: "id DESC", limit: 2 });
    expect(await canonicalRows(scan)).toEqual(byId("long_payload").reverse().slice(0, 2));
    const metrics = scan.metrics();
    // One of the two files, once in each round. A page of notes has 15,000 bytes, and a file 16 of them.
    expect(metrics["read.files"]).toBe(2);
    expect(metrics["read-ahead-cache.late.registered-bytes"]).toBeGreaterThan(15_000);
    expect(metrics["read-ahead-cache.late.registered-bytes"]).toBeLessThan(30_000);
    expect(metrics["read-ahead-cache.io.bytes"]).toBeLessThan(metrics["scan.planned-bytes"] / 3);
  });

  test.each(["id", "id DESC"])("skip what lies between a file's ends, by %s", async (orderBy) => {
    const [pruned, whole] = ["true", "false"].map((isOn) =>
      large.scan({ columns: ["id"], orderBy, limit: 2, options: { "scan.pruning.enabled": isOn } }),
    );
    const expected = orderBy === "id" ? [[0], [1]] : [[ROWS - 1], [ROWS - 2]];
    for (const scan of [pruned, whole]) expect(await canonicalRows(scan)).toEqual(expected);
    expect(pruned.metrics()["read.rows-pruned"]).toBeGreaterThan(0.75 * ROWS);
    expect(pruned.metrics()["read.pages"]).toBeLessThan(whole.metrics()["read.pages"] / 2);
  });

  test("are found where only the fallback branch has a primary key", async () => {
    const path = scratchTable("pk_partitioned");
    const branch = join(path, "branch/branch-keyed");
    mkdirSync(branch, { recursive: true });
    cpSync(join(path, "schema"), join(branch, "schema"), { recursive: true });
    renameSync(join(path, "snapshot"), join(branch, "snapshot"));
    alterSchema(path, (schema) =>
      Object.assign(schema, { primaryKeys: [], options: { "scan.fallback-branch": "keyed" } }),
    );
    const scan = (await runtime.openTable(path)).scan({ where: "v > 99", orderBy: "v", limit: 5 });
    const expected = byId("pk_partitioned").filter(([v]) => v > 99);
    expect(await canonicalRows(scan)).toEqual(expected.slice(0, 5));
  });
});

describe("after", () => {
  test("prunes as a filter does", async () => {
    const scan = (await open("pages_parquet")).scan({ orderBy: "id", after: { id: 1900 }, limit: 3 });
    expect(await canonicalRows(scan)).toEqual(byId("pages_parquet").slice(1901, 1904));
    expect(scan.metrics()["read.rows-pruned"]).toBeGreaterThan(1800);
  });

  test("is tested only on rows that pass the filter", async () => {
    const settings = { select: "id, 100 / (id % 3) AS r", where: "id % 3 <> 0", orderBy: "r, id", limit: 2 };
    const scan = (await open("pages_parquet")).scan({ ...settings, after: { r: 50, id: 2 } });
    expect((await canonicalRows(scan)).join(" ")).toBe("5,50 8,50");
  });

  test("does not take another value of the same name for the primary key", async () => {
    const table = await open("pk_deduplicate");
    const settings = { select: "-1 AS id, id % 2 AS odd", orderBy: "odd", after: { id: -1, odd: 0 } };
    expect(await table.scan(settings).count()).toBe(recorded("pk_deduplicate").filter(([id]) => id % 2).length);
  });

  test("takes bytes as JSON lines spell them", async () => {
    const table = await open("types_parquet");
    const at = expectedRead("types_parquet").fields.findIndex(({ name }) => name === "bytes");
    const expected = recorded("types_parquet").flatMap((row) => (row[at] !== null && row[at] > "7f" ? row[at] : []));
    const scan = table.scan({ columns: ["bytes"], orderBy: "bytes", after: { bytes: "7f" } });
    expect((await canonicalRows(scan)).flat()).toEqual(expected.sort());
  });
});

describe("the order of the primary key", () => {
  test("needs no room for the rows, as any other does", async () => {
    const own = await ownRuntime({ "memory-limit": "1 kb" });
    const table = await open("pk_partial_update", own);
    expect(await canonicalRows(table.scan({ orderBy: "id" }))).toEqual(byId("pk_partial_update"));
    await expect(table.scan({ orderBy: "id DESC" }).rows()).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  });

  test("goes on where it was suspended", async () => {
    const own = await ownRuntime({ "memory-limit": "64 mb" });
    const { pool } = own.engine;
    const { queue } = pool;
    const [read, pause, ask] = [pool.read.bind(pool), queue.pause.bind(queue), queue.ask.bind(queue)];
    // Pieces are small, no work is short, and each pause seems long to a rival that wants all the memory.
    pool.read = (task, listener) => read({ ...task, portionSize: { ...task.portionSize, maxRows: 25 } }, listener);
    queue.ask = (job, bytes) => ask(Object.assign(job, { isShort: false }), bytes);
    let now = 0;
    queue.now = () => (now += 1e9);
    const rival = { start: (grant) => queue.release(rival, grant), suspend() {} };
    queue.pause = (job, workMillis) => {
      pause(job, workMillis);
      queue.ask(Object.assign(rival, { store: job.store }), 2 ** 30);
    };
    for (const [name, limit] of [["pk_deduplicate"], ["pk_dv_32", 110]]) {
      const scan = (await open(name, own)).scan({ orderBy: "id", limit });
      expect(await canonicalRows(scan)).toEqual(byId(name).slice(0, limit));
      expect(scan.metrics()["scan.suspensions"]).toBeGreaterThan(2);
    }
  });
});

describe("memory", () => {
  const REFUSAL = { code: "LIMIT_EXCEEDED", option: "memory-limit", message: expect.stringContaining("use sql()") };

  test("a sort or a grouping that needs too much is refused before the end, and a small one is not", async () => {
    const own = await ownRuntime({ "memory-limit": "2 mb" });
    const file = await own.openFile(LARGE);
    for (const settings of [{ orderBy: "k" }, { select: "count(DISTINCT note)" }]) {
      const scan = file.scan(settings);
      await expect(scan.toArrow()).rejects.toMatchObject(REFUSAL);
      expect(scan.metrics()["scan.finished-bytes"]).toBe(0);
      expect(heldBytes(own)).toBe(0);
    }
    expect(await file.scan({ orderBy: "k", limit: 50 }).rows()).toHaveLength(50);
    expect(await file.scan({ groupBy: "k % 50" }).rows()).toHaveLength(50);
  });

  test("a sort that the manifest shows to be too large reads nothing", async () => {
    const scan = (await open("pages_parquet", await ownRuntime({ "memory-limit": "8 kb" }))).scan({ orderBy: "score" });
    await expect(scan.rows()).rejects.toMatchObject(REFUSAL);
    expect(scan.metrics()["read.files"]).toBeUndefined();
  });

  describe.each([{ orderBy: "k" }, { groupBy: "k" }])("what %j holds is given back", (settings) => {
    async function halfRead(file = large, of = runtime) {
      const controller = new AbortController();
      const scan = file.scan({ ...settings, columns: ["k"], where: "id < 20000", signal: controller.signal });
      const rows = scan.rows()[Symbol.asyncIterator]();
      await rows.next();
      expect(heldBytes(of)).toBeGreaterThan(200_000);
      return { controller, scan, rows };
    }

    test("when the reader leaves", async () => {
      await (await halfRead()).rows.return();
      expect(heldBytes()).toBe(0);
    });

    test("at an abort", async () => {
      const { controller, rows } = await halfRead();
      controller.abort();
      expect(heldBytes()).toBe(0);
      await expect(all(rows)).rejects.toMatchObject({ code: "ABORTED" });
      expect(heldBytes()).toBe(0);
    });

    test("when the scan is disposed of", async () => {
      const { scan, rows } = await halfRead();
      await scan[Symbol.asyncDispose]();
      expect(heldBytes()).toBe(0);
      await expect(all(rows)).rejects.toMatchObject({ code: "CLOSED" });
    });

    test("when the runtime closes, and others read meanwhile", async () => {
      const own = await ownRuntime({ "memory-limit": "2 mb" });
      const { rows } = await halfRead(await own.openFile(LARGE), own);
      expect(await (await open("pages_parquet", own)).scan().rows()).toHaveLength(2000);
      await own.close();
      expect(heldBytes(own)).toBe(0);
      await expect(all(rows)).rejects.toMatchObject({ code: "CLOSED" });
    });

    test.each([{ where: "1 / (id - 69000) < 2" }, { select: "1 / (k - 9000)", where: "id < 60000" }])(
      "when %j fails",
      async (failing) => {
        const scan = large.scan({ select: "k", ...settings, ...failing, where: `k = 9000 OR ${failing.where}` });
        await expect(scan.toArrow()).rejects.toMatchObject({ code: "EVALUATION_FAILED" });
        await eventually(() => expect(heldBytes()).toBe(0));
      },
    );
  });
});

test.each([
  ["types_parquet", { select: "count(*), count(text), min(i64), max(dec38), min(day), max(ts6)" }, false],
  ["long_payload", { select: "count(*), max(id)" }, false],
  ["partitions_awkward", { select: "`p:k`, count(*), count(`p:k`)", groupBy: "1", where: "`p:k` IS NOT NULL" }, false],
  ["dv_append_32", { select: "count(*)" }, false],
  ["dv_append_32", { select: "max(id)" }, true],
  ["dv_append_32", { select: "count(city)" }, true],
  ["types_parquet", { select: "count(*)", where: "id > 3" }, true],
  ["types_parquet", { select: "max(text)" }, true],
  ["types_parquet", { select: "max(f64)" }, true],
  ["types_parquet", { select: "max(ts9)" }, true],
  ["types_orc", { select: "max(i64)" }, true],
  ["py_btree", { select: "max(id)" }, true],
  ["pk_deduplicate", { select: "count(*)" }, true],
])("whether %s is read for %j: %s", async (name, settings, isRead) => {
  const table = await open(name);
  const scan = table.scan(settings);
  // No manifest can tell that this passes every row.
  const where = `${settings.where ?? "true"} AND (id IS NULL OR id % 2 < 2)`;
  expect(await scan.rows()).toEqual(await table.scan({ ...settings, where }).rows());
  expect(scan.metrics()["scan.planned-bytes"] > 0).toBe(isRead);
});

describe.each([
  ["a sort", { columns: ["id"], orderBy: "-id" }, 2000],
  ["the first rows", { columns: ["id"], orderBy: "id DESC", limit: 7 }, 7],
  ["a grouping", { select: "max(id) AS id", groupBy: "id DIV 1", orderBy: "1 DESC", limit: 1500 }, 1500],
  ["no rows", { columns: ["id"], orderBy: "id", limit: 0 }, 0],
])("%s", (_, settings, count) => {
  const ids = Array.from({ length: count }, (_, i) => 1999 - i);

  test("can be read in every way", async () => {
    const scan = (await open("pages_parquet")).scan(settings);
    const idsIn = (batch) => [...batch.getChild("id")];
    const encoded = async (format) => Buffer.concat(await all(scan.encode(format)));
    const lent = [];
    await scan.forEach((batch) => void lent.push(...idsIn(batch)));
    const module = join(folder, "ids.mjs");
    writeFileSync(module, 'export default (batch) => [...batch.getChild("id")];');
    expect(lent).toEqual(ids);
    expect((await all(scan)).flatMap(idsIn)).toEqual(ids);
    expect(await scan.rows()).toEqual(ids.map((id) => ({ id })));
    expect(idsIn(await scan.toArrow())).toEqual(ids);
    expect((await all(scan.map({ module }))).flat()).toEqual(ids);
    expect(idsIn(tableFromIPC(await encoded("arrow")))).toEqual(ids);
    expect(
      String(await encoded("csv"))
        .trim()
        .split(/\s+/),
    ).toEqual(["id", ...ids.map(String)]);
    writeFileSync(join(folder, "out.parquet"), await encoded("parquet"));
    expect((await db.runAndReadAll(`FROM '${join(folder, "out.parquet")}'`)).getRows().flat()).toEqual(ids);
    expect(await scan.count()).toBe(count);
    expect((await scan.schema()).fields.map(String)).toEqual(["id: Int32"]);
    expect((await scan.explain({ analyze: true })).metrics["scan.rows"]).toBe(count);
    expect(heldBytes()).toBe(0);
  });

  test("is not shared out", async () => {
    const table = await open("pages_parquet");
    expect(() => table.scan({ ...settings, shard: { index: 0, count: 2 } })).toThrow(/orderBy.*shard|shard.*orderBy/);
    await expect(table.scan(settings).plan()).rejects.toThrow(/orderBy.*splits|splits.*orderBy/);
  });
});

test("explain shows the groups and the order as they were understood", async () => {
  const report = String(await large.scan({ select: "k, count(*)", groupBy: "K", orderBy: "k DESC" }).explain());
  expect(report).toMatch(/^groups +k\norder +k DESC NULLS LAST$/m);
});

test("a large answer that the workers encode stays in order", async () => {
  const lines = Buffer.concat(await all(large.scan({ where: "id > 69999", orderBy: "id DESC" }).encode("csv")))
    .toString()
    .trim()
    .split("\n");
  expect(lines.slice(1).findIndex((line, i) => Number.parseInt(line, 10) !== ROWS - 1 - i)).toBe(-1);
  expect(lines).toHaveLength(ROWS / 2 + 1);
});

test("the command takes the same as flags", async () => {
  const flags = [
    "--select",
    "id % ? AS r, count(*) AS n",
    "--param",
    "3",
    "--group-by",
    "r",
    "--order-by",
    "n, r DESC",
  ];
  const { stdout } = await runCli("scan", fixturePath("pages_parquet"), ...flags, "--limit", "2", "--format", "jsonl");
  expect(stdout).toBe('{"r":2,"n":666}\n{"r":1,"n":667}\n');
});

test("aggregates have the manual's types", async () => {
  const select = "count(*), sum(i8), sum(dec9), sum(dec38), sum(f32), avg(i64), avg(dec9), min(i16)";
  const { fields } = await (await open("types_parquet")).scan({ select }).schema();
  const types = "Int64 Int64 Decimal[19e+2] Decimal[38e+10] Float64 Float64 Decimal[13e+6] Int16";
  expect(fields.map(({ type }) => type).join(" ")).toBe(types);
});

test("a sum fails only if its total does not fit", async () => {
  const table = await open("pages_parquet");
  const sumOf = async (value: string) => (await table.scan({ select: `sum(${value}) AS s` }).rows())[0].s;
  const [long, wide] = [2n ** 63n - 1n, "9".repeat(38)];
  expect(await sumOf(`if(id < 1000, ${long}, if(id < 1999, -${long}, 0))`)).toBe(long);
  expect(await sumOf(`if(id < 1000, ${wide}, if(id < 1999, -${wide}, 0))`)).toBe(wide);
  await expect(sumOf(`if(id = 0, ${long}, 1)`)).rejects.toThrow(
    "does not fit BIGINT. CAST the values to DECIMAL(38, 0).",
  );
  await expect(sumOf(`if(id = 0, ${wide}, 1)`)).rejects.toThrow("does not fit DECIMAL(38, 0).");
  // What rounding takes from this sum cannot be computed.
  expect(await sumOf(`if(id = 0, -1.5e0 * power(2, 971), if(id = 1, ${Number.MAX_VALUE}, 0e0))`)).toBeGreaterThan(
    1e308,
  );
});

test.each([
  [{ orderBy: "id DESCENDING" }, "expected ASC, DESC, NULLS FIRST"],
  [{ orderBy: "id LIMIT 5" }, "give the limit apart"],
  [{ orderBy: "?", params: ["id"] }, "cannot be a parameter"],
  [{ orderBy: "3", columns: ["id", "i8"] }, "A position is from 1 to 2"],
  [{ groupBy: "1" }, "A position needs a select"],
  [{ select: "id, count(*)" }, "id is neither in groupBy nor within an aggregate"],
  [{ select: "DISTINCT bool", orderBy: "id" }, "id must be selected too"],
  [{ select: "sum(DISTINCT id)" }, "takes DISTINCT only in sql()"],
  [{ select: "sum(text)" }, "Use CAST"],
  [{ select: "count(*)", where: "count(*) > 1" }, "To filter groups, use sql()"],
  [{ after: { id: 1 } }, "after needs an orderBy"],
  [{ orderBy: "id, i8", after: { id: 1 } }, 'after has no "i8"'],
  [{ orderBy: "f64", after: { f64: "" } }, "Invalid after: Cannot compare"],
  [{ orderBy: "bytes", after: { bytes: "oak" } }, "must be bytes, or their hexadecimal digits"],
])("%j is told: %s", async (settings, message) => {
  const table = await open("types_parquet");
  await expect(async () => table.scan(settings).rows()).rejects.toThrow(message);
});

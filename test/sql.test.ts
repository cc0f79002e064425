import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { CatalogImpl } from "../packages/runtime/src/api/catalog.ts";
import { jsonLines, runCli, runNode } from "./support/cli.ts";
import { expectedRead, FIXTURES, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { FakeStore } from "./support/fake-store.ts";
import { heldStore } from "./support/held-store.ts";
import { CLI, createRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const SAMPLE = join(ROOT, "sample");

const runtime = await createRuntime({ workers: 2 });
afterAll(() => runtime.close());
const catalogAt = (path: string, options = {}, on = runtime) => on.openCatalog(path, { options }) as CatalogImpl;
const shop = catalogAt(SAMPLE);
const fixtures = catalogAt(FIXTURES);

/** The temporary folder of all queries in the current test. */
function ownTemporaryFolder() {
  const folder = scratchFolder();
  vi.stubEnv("TMPDIR", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  return folder;
}

describe("answers", async () => {
  const all = async (name: string) => (await shop.openTable(name)).scan().rows();
  const [orders, customers] = await Promise.all([all("shop.orders"), all("shop.customers")]);
  const cents = (total: unknown) => BigInt(String(total).replace(".", ""));

  test("a join with an exact sum", async () => {
    const sums = new Map();
    for (const { customer_id, total } of orders) {
      const tier = customers.find(({ id }) => id === customer_id)?.tier ?? null;
      sums.set(tier, (sums.get(tier) ?? 0n) + cents(total));
    }
    const rows = await shop
      .sql(
        "SELECT tier, sum(total) AS s FROM shop.orders o LEFT JOIN shop.customers c ON c.id = customer_id GROUP BY 1",
      )
      .rows();
    expect(new Map(rows.map(({ tier, s }) => [tier, cents(s)]))).toEqual(sums);
  });

  test("a window, a subquery, a CTE, parameters, and names in any case", async () => {
    const gold = customers.filter(({ tier }) => tier === "gold");
    const latest = gold.flatMap(({ id }) => {
      const own = orders.filter((order) => order.customer_id === id).map((order) => Number(order.id));
      return Math.max(...own);
    });
    const text = `WITH customers AS (FROM Shop.CUSTOMERS WHERE tier IN $tiers)
      SELECT id::INT AS id FROM "shop".Orders WHERE customer_id IN (SELECT id FROM Customers)
      QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY id DESC) = $rank ORDER BY 1; -- the latest`;
    const rows = await shop.sql(text, { params: { tiers: ["gold", "x' OR 1=1"], rank: 1 } }).rows();
    expect(rows.map(({ id }) => id)).toEqual(latest.sort((a, b) => a - b));
  });

  test("a filter above an outer join, a window or a limit stays there", async () => {
    const [row] = await shop
      .sql(`SELECT count(*) FILTER (c.tier IS NULL) AS a FROM shop.orders o
        LEFT JOIN shop.customers c ON c.id = customer_id WHERE c.tier IS NULL`)
      .rows();
    expect(row.a).toBe(BigInt(orders.filter((order) => !customers.some(({ id }) => id === order.customer_id)).length));
    const counted = shop.sql("FROM (SELECT id, count(*) OVER () AS n FROM shop.customers) WHERE id = 5 LIMIT 1");
    expect(await counted.rows()).toEqual([{ id: 5, n: BigInt(customers.length) }]);
    const swapped = shop.sql("FROM (SELECT id AS quantity, quantity AS id FROM shop.orders) WHERE quantity = 2");
    expect(await swapped.rows()).toEqual([{ quantity: 2n, id: orders.find(({ id }) => id === 2n)?.quantity }]);
  });

  test("an OFFSET that is worked out as the query runs has its rows", async () => {
    const rows = await shop.sql("SELECT id FROM shop.orders LIMIT 3 OFFSET 9 + (random() * 0)::INT").rows();
    expect(rows).toHaveLength(3);
  });

  test("a CTE hides a table only where it is in scope", async () => {
    const warehouse = scratchFolder();
    cpSync(join(SAMPLE, "shop.db/customers"), join(warehouse, "default.db/t"), { recursive: true });
    for (const ctes of [
      "t AS (FROM t WHERE id < 3) SELECT id FROM t",
      "a AS (FROM t WHERE id < 3), t AS (SELECT 7) SELECT id FROM a",
      "RECURSIVE t AS (SELECT id FROM t WHERE id = 1 UNION ALL SELECT 2 FROM t WHERE id = 1) FROM t",
    ]) {
      expect(await catalogAt(warehouse).sql(`WITH ${ctes} ORDER BY id`).rows()).toEqual([{ id: 1 }, { id: 2 }]);
    }
    const counting = `WITH RECURSIVE r(n) USING KEY (n) AS (
      SELECT 1 UNION ALL SELECT 2 FROM r, recurring.r found WHERE r.n = 1), s AS (FROM r) FROM s ORDER BY n`;
    expect(await shop.sql(counting).rows()).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test("every way of reading gives a long result whole and in order", async () => {
    const count = 300_000;
    const rows = shop.sql(`SELECT range::INT AS n, 'a rather long text ' || range AS s FROM range(${count})`);
    const parts: Uint8Array[] = [];
    for await (const part of rows.encode("csv")) parts.push(part);
    const lines = Array.from({ length: count }, (_, n) => `${n},a rather long text ${n}`);
    expect(Buffer.concat(parts).toString().trim().replaceAll("\r", "") === ["n,s", ...lines].join("\n")).toBe(true);
    let seen = 0;
    await rows.forEach((batch) => {
      expect(batch.getChild("n")?.get(0)).toBe(seen);
      seen += batch.numRows;
    });
    expect([seen, (await rows.toArrow()).numRows]).toEqual([count, count]);
  });
});

describe("types", () => {
  test.each(["types_parquet", "nested_parquet", "flink_types", "spark_char_values", "long_payload", "empty"])(
    "%s comes back as its writer read it",
    async (name) => {
      const rows = await canonicalRows(fixtures.sql(`FROM tables.${name}`));
      expect(sortedLines(rows)).toEqual(sortedLines(expectedRead(name).rows));
    },
  );

  // A fault that is undone on the way back would pass the test above.
  test.each(["types_parquet", "nested_parquet"])("DuckDB sees %s as in its own reading of the files", async (name) => {
    const { columns } = (await fixtures.openTable(`tables.${name}`)).schema;
    // Its own reader drops the nanoseconds of INT96, and gives TIME a zone.
    const items = columns
      .filter(({ type }) => !/\(9\)|^TIME\b/.test(type))
      .map((column) => `hex("${column.name}"::VARCHAR)`);
    const judge = await (await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" })).connect();
    onTestFinished(() => judge.closeSync());
    await judge.run("SET TimeZone = 'UTC'");
    const own = await judge.runAndReadAll(`SELECT ${items} FROM read_parquet(?)`, [`${fixturePath(name)}/*/*.parquet`]);
    const ours = await canonicalRows(fixtures.sql(`SELECT ${items} FROM tables.${name}`));
    expect(sortedLines(ours)).toEqual(sortedLines(own.getRowsJS() as never));
  });

  test("what a query makes is exact, or text", async () => {
    const [row] = await shop
      .sql(`SELECT sum(9223372036854775807) AS huge, -1.5::DECIMAL(4, 1) AS small, NULL AS nothing,
        TIMESTAMP_NS '2024-01-02 03:04:05.123456789' AS nanos, TIMESTAMP_S '2024-01-02 03:04:05' AS seconds,
        [1, NULL]::INT[2] AS pair, MAP {'k': [{'a': 1}, NULL]} AS nested, (1, 'x') AS tuple, [INTERVAL 3 DAY] AS spans,
        UUID '123e4567-e89b-12d3-a456-426614174000' AS uuid, 'b'::ENUM('a', 'b') AS choice,
        1 AS id, 2 AS id, 3 AS id_1 FROM range(3)`)
      .rows();
    expect(row).toEqual({
      huge: "27670116110564327421",
      small: "-1.5",
      nothing: null,
      nanos: "2024-01-02T03:04:05.123456789",
      seconds: "2024-01-02T03:04:05.000",
      pair: [1, null],
      nested: new Map([["k", [{ a: 1 }, null]]]),
      tuple: { v1: 1, v2: "x" },
      spans: ["3 days"],
      uuid: "123e4567-e89b-12d3-a456-426614174000",
      choice: "b",
      id: 1,
      id_2: 2,
      id_1: 3,
    });
  });

  test.each(["union_value(a := 1)", "DATE 'infinity'", "170141183460469231731687303715884105727"])(
    "%s is refused by name",
    async (value) => {
      const message = expect.stringMatching(/"odd".*VARCHAR/);
      await expect(shop.sql(`SELECT ${value} AS odd`).rows()).rejects.toMatchObject({ code: "UNSUPPORTED", message });
    },
  );
});

describe("pushdown", () => {
  test.each([
    ["types_parquet", true, "i64 > 0 AND dec9 <= 0.5 OR day = '2024-02-29' OR i8 IN (-128, 5) OR clock > '23:00:00'"],
    ["types_parquet", true, "ts3 > '1970-01-01 00:00:00.0005' AND ltz6 < '9999-01-01 00:00:00+02' AND NOT bool"],
    ["types_parquet", true, "ts9 BETWEEN '1970-01-01' AND '2262-04-11 23:47:16' AND i32 NOT IN (0, 1)"],
    ["types_parquet", true, "text LIKE '1%' OR text LIKE '%\\_%' ESCAPE '\\' AND text = '' OR text IS NULL"],
    ["types_parquet", true, "f64 > 1 OR f64 < -0.0::DOUBLE"],
    ["types_parquet", false, "f64 = 0"],
    ["types_parquet", false, "f64 >= 0"],
    ["types_parquet", false, "i32 NOT BETWEEN 0 AND 5 OR length(text) = 7"],
    ["spark_char_values", true, "code = 'DE  '"],
    ["spark_char_values", false, "code <> 'DE' AND code > 'DE' AND code NOT IN ('DE', 'x') AND code LIKE '% '"],
    ["spark_char_values", false, "label COLLATE NOCASE = 'de'"],
  ])("on %s it is %s for %s, and changes no row", async (name, isPushed, condition) => {
    const judged = await fixtures.sql(`SELECT id, (${condition}) AS kept FROM tables.${name} ORDER BY id`).rows();
    const filtered = fixtures.sql(`SELECT id, true AS kept FROM tables.${name} WHERE ${condition} ORDER BY id`);
    const rows = await filtered.rows();
    expect(rows).toEqual(judged.filter(({ kept }) => kept));
    expect([rows.length > 0, filtered.metrics()["scan.rows"] < judged.length]).toEqual([true, isPushed]);
  });

  const metricsOf = async (text: string, params: string[] = []) => {
    const rows = shop.sql(text, { params });
    await rows.toArrow();
    return rows.metrics();
  };

  test("reads only the columns and rows that are needed", async () => {
    const [whole, narrow] = [await metricsOf("FROM shop.orders"), await metricsOf("SELECT quantity FROM shop.orders")];
    expect(narrow["read.pages"]).toBeLessThan(whole["read.pages"] / 4);
    expect((await metricsOf("SELECT id + 1 FROM shop.orders LIMIT 5 OFFSET 2"))["scan.rows"]).toBe(7);
    expect((await metricsOf("SELECT count(*) FROM shop.orders"))["scan.rows"]).toBe(0);
    const joined = await metricsOf("FROM shop.orders JOIN shop.customers c ON c.id = customer_id WHERE c.id = ?", [
      "7",
    ]);
    const orders = await shop.openTable("shop.orders");
    expect(joined["scan.rows"]).toBe(1 + (await orders.scan({ where: "customer_id = 7" }).count()));
  });
});

test("a table is read at one snapshot, though a commit comes between its scans", async () => {
  const warehouse = scratchFolder();
  const snapshots = join(warehouse, "db.db/t/snapshot");
  cpSync(fixturePath("history"), dirname(snapshots), { recursive: true });
  renameSync(join(snapshots, "snapshot-5"), join(warehouse, "next"));
  writeFileSync(join(snapshots, "LATEST"), "4");
  const store = await FakeStore.start(warehouse);
  onTestFinished(() => store.close());
  store.intercept = ({ key }) => {
    if (key.includes("/data-")) cpSync(join(warehouse, "next"), join(snapshots, "snapshot-5"));
    return undefined;
  };
  // The second scan starts only when the first has ended.
  const rows = catalogAt(store.path(""), store.options).sql(`WITH RECURSIVE r(step, n) AS (
    SELECT 1, count(id) FROM db.t UNION ALL SELECT 2, (SELECT count(id + n) FROM DB.T) FROM r WHERE step = 1) FROM r`);
  const counts = async () => (await rows.rows()).map(({ n }) => Number(n));
  const [before, after] = [4, 5].map((snapshot) => expectedRead("history", { snapshot }).rows.length);
  expect([await counts(), await counts()]).toEqual([
    [before, before],
    [after, after],
  ]);
});

test("two tables that DuckDB would take for one are refused", async () => {
  const warehouse = scratchFolder();
  for (const name of ["temp", "default"])
    cpSync(fixturePath("empty"), join(warehouse, `${name}.db/t`), { recursive: true });
  await expect(catalogAt(warehouse).sql("FROM t a, temp.t b").rows()).rejects.toThrow(/cannot name both/);
});

test.each(["+5:30", "Asia/Kolkata"])(
  "the time zone %s reaches DuckDB, and the filter that a scan takes over",
  async (zone) => {
    const text =
      "SELECT DISTINCT ltz6, minute(ltz6) AS minute FROM tables.types_parquet WHERE ltz6 = '1970-01-01 05:30:00'";
    const rows = fixtures.sql(text, { options: { "time-zone": zone } });
    expect(await rows.rows()).toEqual([{ ltz6: "1970-01-01T00:00:00.000000Z", minute: 30n }]);
    expect(rows.metrics()["scan.rows"]).toBeLessThan(expectedRead("types_parquet").rows.length);
  },
);

test("options choose an older state", async () => {
  const rows = await canonicalRows(fixtures.sql("FROM tables.history", { options: { "scan.tag-name": "v1" } }));
  expect(sortedLines(rows)).toEqual(sortedLines(expectedRead("history", { tag: "v1" }).rows));
});

test("a mistake that only a parameter's value brings out is shown in the query's own text", async () => {
  const rows = shop.sql("SELECT id FROM shop.customers\nWHERE id IN ?", { params: ["1,2"] }).rows();
  await expect(rows).rejects.toThrow(/^[^\t]*\nLINE 2: WHERE id IN \?\n {20}\^$/);
  const oneLine = shop.sql("FROM shop.customers WHERE id IN ?", { params: ["1,2"] }).rows();
  await expect(oneLine).rejects.toThrow("LINE 1: FROM shop.customers");
});

test.each([
  ["SELEC 1", /syntax error.*LINE 1: SELEC/s],
  ["SELECT totl FROM shop.orders", /"total".*LINE 1: SELECT totl/s],
  ["FROM shop.ordrs", /Did you mean "orders"/],
  ["SELECT ?", /No value was given/],
  ["SELECT 1; SELECT 2", /one SQL statement/],
  ["COPY (SELECT 1) TO 'x.csv'", /Only a query that reads/],
  ["WITH c AS (COPY (SELECT 1) TO 'x.csv') FROM c", /Only a query that reads/],
  ["WITH c AS (DELETE FROM shop.orders RETURNING id) FROM c", /Only a query that reads/],
  ["INSTALL httpfs", /Only a query that reads/],
  ["FROM read_text('package.json')", /read_text is not allowed/],
  ["FROM 'sample/shop.db/orders'", /Only the command takes a path/],
  [`WITH "package.json" AS (FROM 'package.json') FROM "package.json"`, /There is no table package.json/],
  ["SELECT if(range = 2000000, error('late'), true) FROM range(2000001)", /late/],
])("%s is refused", async (text, message) => {
  const expected = { code: "INVALID_ARGUMENT", message: expect.stringMatching(message) };
  await expect(shop.sql(text).toArrow()).rejects.toMatchObject(expected);
});

describe("ending", () => {
  test("a scan's failure is the query's", async () => {
    const warehouse = scratchFolder();
    cpSync(fixturePath("types_parquet"), join(warehouse, "db.db/t"), { recursive: true });
    rmSync(join(warehouse, "db.db/t/bucket-0"), { recursive: true });
    await expect(catalogAt(warehouse).sql("FROM db.t").rows()).rejects.toMatchObject({ code: "NOT_FOUND" });
  });

  test("an abort ends a query that waits for its store", async () => {
    const folder = ownTemporaryFolder();
    const { options, asked, path } = await heldStore();
    const controller = new AbortController();
    const catalog = catalogAt(path("").replace(/tables\.db\/$/, ""), options);
    const rows = catalog.sql("FROM tables.history", { signal: controller.signal }).rows();
    void asked.then(() => controller.abort());
    await expect(rows).rejects.toMatchObject({ code: "ABORTED" });
    expect(readdirSync(folder)).toEqual([]);
  });

  test("closing the runtime ends a query that computes, and one that is half read", async () => {
    const folder = ownTemporaryFolder();
    const own = await createRuntime({ workers: 2 });
    const catalog = catalogAt(SAMPLE, {}, own);
    const endless = catalog.sql("SELECT sum(hash(range)) FROM range(1000000000000000)").toArrow();
    const failure = expect(endless).rejects.toMatchObject({ code: "CLOSED" });
    const paused = catalog.sql("FROM shop.orders a, shop.orders b")[Symbol.asyncIterator]();
    await paused.next();
    await own.close();
    await failure;
    await expect(paused.next()).rejects.toMatchObject({ code: "CLOSED" });
    expect(readdirSync(folder)).toEqual([]);
  });

  test("a program may exit in the middle of a query", async () => {
    const folder = ownTemporaryFolder();
    const program = `const { createRuntime } = await import(${JSON.stringify(new URL("../dist/index.js", import.meta.url))});
      const catalog = (await createRuntime({ workers: 2 })).openCatalog(${JSON.stringify(SAMPLE)});
      for await (const _ of catalog.sql("FROM shop.orders a, shop.orders b")) process.exit(7);`;
    const { code, stderr } = await runNode(["--input-type=module", "-e", program]);
    expect([code, stderr, readdirSync(folder)]).toEqual([7, "", []]);
  });

  test("more queries at once than libuv has threads all end", async () => {
    const ids = [1, 2, 3, 4, 5, 6];
    const one = (id: number) => shop.sql("SELECT id FROM shop.customers WHERE id = ?", { params: [id] }).rows();
    expect(await Promise.all(ids.map(one))).toEqual(ids.map((id) => [{ id }]));
  });
});

describe("the command", () => {
  test("reads a table and a file by their paths", async () => {
    const file = readdirSync(join(fixturePath("types_parquet"), "bucket-0"))[0];
    const text = `SELECT count(*) AS n FROM '${join(SAMPLE, "shop.db/customers")}' c
      JOIN '${join(fixturePath("types_parquet"), "bucket-0", file)}' USING (id) WHERE id <= ?`;
    const { stdout, stderr } = await runCli("sql", text, "--param", "3", "--metrics");
    expect([jsonLines(stdout), JSON.parse(stderr)["scan.rows"]]).toEqual([[{ n: 3 }], 7]);
  });

  test("takes a query that starts with a comment, and stops an endless one at --limit", async () => {
    const text = "-- n = any\nSELECT range AS n FROM range(1000000000000000)";
    const { stdout } = await runCli("sql", text, "--limit", "2");
    expect(jsonLines(stdout)).toEqual([{ n: 0 }, { n: 1 }]);
  });

  test("exits with 2 and DuckDB's message", async () => {
    const { code, stderr } = await runCli("sql", "SELECT totl FROM shop.orders", "--warehouse", SAMPLE);
    expect([code, stderr]).toEqual([2, expect.stringContaining('Binder Error: Referenced column "totl"')]);
  });

  test("says what to install if DuckDB is missing", async () => {
    const project = scratchFolder();
    cpSync(dirname(CLI), join(project, "dist"), { recursive: true });
    for (const name of Object.keys(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).dependencies)) {
      mkdirSync(dirname(join(project, "node_modules", name)), { recursive: true });
      symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name));
    }
    vi.stubEnv("NODE_PATH", "");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { code, stderr } = await runNode([join(project, "dist/cli.cjs"), "sql", "SELECT 1", "--workers", "1"]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/not installed.*npm install @duckdb\/node-api/)]);
  });
});

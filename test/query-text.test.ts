// Texts as people type and paste them, and as nobody should.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { jsonLines, runCli } from "./support/cli.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { and, col, createRuntime, not, or } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
// Its rows are those of COLUMNS in interop/spark-expressions/record.py.
const file = await runtime.openFile(new URL("spark-expressions/values.parquet", import.meta.url));

const idsOf = async (where, settings = {}) =>
  (await file.scan({ columns: ["id"], where, ...settings }).rows()).map(({ id }) => id);

describe("a filter", () => {
  test.each([
    "WHERE i = 7",
    "where\n\ti = 7;;\r\n",
    "\ufeffi\u00a0=\u00a07",
    "-- why\ni /* it's */ = 7 -- so",
    "i = 7L",
    "I == 7.0",
    "`I` = '7'",
    "1=1 and (i=7)",
    "7 = i",
    "i IN (7)",
    "i = 7 IS TRUE",
    "i IN (7) IS TRUE",
    "i NOT BETWEEN 7 AND 7 IS FALSE",
    "i = 7 AND i IN (8, NULL) IS NULL AND s LIKE '%' IS NOT FALSE",
    "!(i != 7)",
    "i::string = '7'",
    "dt = date'2024-01-31'",
    "dt + interval '1' day = DATE '2024-02-01'",
    "dt - INTERVAL '7 days' = '2024-01-24'",
    "CAST(ntz AS TIMESTAMP(3) WITH LOCAL TIME ZONE) = '2024-03-10 02:30:00'",
    "CAST(ts AS timestamp without time zone) = '2018-11-04 03:30:00'",
    "array_contains(ints, '9.0') AND NOT array_contains(ints, '9.4')",
    "greatest(m, '7.004') = 7.004 AND m > 5",
    "POSITION(',' IN s) = 2",
    "EXTRACT(day FROM dt) = 31 AND YEAR(dt) = 2024",
    "id = 5 AND dt < CURRENT_DATE - 7 AND ts < NOW() - INTERVAL 1 HOUR",
  ])("may be written %j", async (where) => {
    expect(await idsOf(where)).toEqual([5]);
  });

  test("reads text as a date if a list has one", async () => {
    expect(await idsOf("id < 3 AND ds IN (NULL, '2024-01-02', DATE '2024-03-01')")).toEqual([0, 1]);
  });

  test.each([
    ["s = “a”", 5, "straight quote"],
    ['s = "abc"', 5, "single quotes"],
    ["s = abc", 5, "single quotes"],
    ["s = 'it\\'s'", 10, "as two"],
    ["i ≥ 1", 3, ">="],
    ["i = −1", 5, "plain minus"],
    ["i\u200b = 1", 2, "invisible"],
    ["i = 1 && b", 7, "AND"],
    ["i = 1 | b", 7, "OR"],
    ["i = $1", 5, ":name"],
    ["i = {id}", 5, ":name"],
    ["i === 1", 5, "expected a column's name or a value"],
    ["i IN [1, 2]", 6, "IN (1, 2)"],
    ["i IN ()", 7, "IN (1, 2)"],
    ["i = ANY(ints)", 5, "array_contains"],
    ["s LIKE ANY ('a%', 'b%')", 8, "joined by OR"],
    ["s RLIKE 'a'", 3, "use LIKE"],
    ["s LIKE t", 8, "contains()"],
    ["bin ILIKE 'a%'", 1, "needs text"],
    ["o.i = 1", 1, "without a table's name"],
    ["r.oss = 'a'", 3, '"os"'],
    ["ints.x = 1", 6, "[0]"],
    ["(i, n) IN ((1, 2))", 3, "each column"],
    ["i IN (SELECT 1)", 7, "sql"],
    ["i = 1 ORDER BY i", 7, "orderBy"],
    ["i = 1 LIMIT 5", 7, "--limit"],
    ["count(*) > 1", 1, "aggregate"],
    ["lenght(s) > 1", 1, '"length"'],
    ["compare(i, n) = 0", 1, "no function"],
    ["member() = 0", 1, "no function"],
    ["dt = 2024-01-02", 1, "'2024-01-31'"],
    ["dt > TIMESTAMPADD(DAY, -1, ts)", 6, "INTERVAL 7 DAYS"],
    ["dt > DATEADD(day, -1, ts)", 6, "INTERVAL 7 DAYS"],
    ["dt > DATE_SUB(dt, INTERVAL 7 DAY)", 19, "x - INTERVAL 7 DAYS"],
    ["dt > dt - INTERVAL '1-2' YEAR TO MONTH", 11, "INTERVAL 7 DAYS"],
    ["ts - ntz > 1", 4, "datediff()"],
    ["date_format(ts, 'YYYY') = '2024'", 1, "yyyy"],
    ["date_format(ts, '%Y-%m') = '2024'", 1, "yyyy"],
    ["CAST(i AS NUMBER) = 1", 11, "DECIMAL"],
    ["round(m, '') = 1", 1, "number of digits"],
    ["s = i", 1, "CAST"],
    ["i + 1", 3, "true"],
    ["case - 1 > 0", 13, "backticks"],
  ])("%j is refused at %i, with %j", async (where, position, advice) => {
    const error = await idsOf(where).catch((error) => error);
    expect(error.code).toMatch(/^(INVALID_FILTER|UNKNOWN_COLUMN)$/);
    expect(error.message).toMatch(new RegExp(`position ${position}\\b`));
    expect(error.message).toContain(advice);
  });
});

test.each(["1_000", "0x10", "2nd"])("select does not take %s for a number with an alias", (select) => {
  expect(() => file.scan({ select })).toThrow(/position 2.*plain digits/);
});

/** A copy of a table whose columns have other names, as after a rename. */
async function renamed(name, names) {
  const path = scratchTable(name);
  const schema = JSON.parse(readFileSync(join(path, "schema", "schema-0"), "utf8"));
  const fields = schema.fields.map((field) => ({ ...field, name: names[field.name] ?? field.name }));
  writeFileSync(join(path, "schema", "schema-1"), JSON.stringify({ ...schema, id: 1, fields }));
  return runtime.openTable(path);
}

const KEYWORDS = "case where interval select date desc end div distinct limit current_date";

test.each(KEYWORDS.split(" "))("a column may be named %s without quotes", async (name) => {
  const { rows } = expectedRead("types_avro");
  const numbers = await renamed("types_avro", { id: name });
  for (const form of [
    "$ = 3",
    "3 = $",
    "WHERE $ IN (3)",
    "($ BETWEEN 3 AND 3)",
    "NOT $ <> 3 AND $ NOT IN (1) AND $ IS NOT NULL",
  ]) {
    const scan = numbers.scan({ select: `SELECT ${name}, abs(${name}) AS a`, where: form.replaceAll("$", name) });
    expect(await canonicalRows(scan), form).toEqual([[3, 3]]);
  }
  const flags = await renamed("types_avro", { bool: name });
  for (const form of ["$", "($) OR $ AND $", "NOT NOT $"]) {
    expect(await flags.scan({ where: form.replaceAll("$", name) }).count(), form).toBe(
      rows.filter((row) => row[1]).length,
    );
  }
});

// Counted from COLUMNS, whose last row is all null.
test.each([
  ["ints[0] = 1", "ints[0] = 1", [null, 4, false, 5, true, 2]],
  ["if(array_contains(ints, 2), 'a', 'b')", "1", ["a", 3, "b", 8]],
  ["CASE WHEN props['x'] = 5 THEN 1 END", "k", [null, 5, 1, 6]],
  ["CASE WHEN i8 > 0 THEN 'up' WHEN NOT i8 > 0 THEN 'down' END", "i8 > 0", [null, 1, "down", 4, "up", 6]],
  ["i8 > 0 AND count(*) > 5", "i8 > 0", [false, 1, false, 4, true, 6]],
])("%s is selected from the groups of %s", async (value, groupBy, expected) => {
  const rows = await file.scan({ select: `${value} AS k, count(*) AS n`, groupBy }).rows();
  expect(rows.flatMap(({ k, n }) => [k, Number(n)])).toEqual(expected);
});

describe("the builder", () => {
  test.each([
    [col("r.v.major").eq(17), [0]],
    [col("r").at("v").at("major").gt(1), [0]],
    [col("props").at("k").eq(1), [1]],
    [col("props[' ']").isNotNull(), [1]],
    [col("codes").at(0n).startsWith("ze"), [0]],
    [col("ints").at(2).in([2, 3]), [2, 5]],
    [col("s").ilike("STRA_E%"), [4]],
    [and(undefined, "i > 0 -- text", or("n = 3", undefined, col("n").eq(0))), [1, 5]],
    [not("id > 0 OR false"), [0]],
    [or(undefined), []],
    [and("id = 1 OR id = 2", "id = 2 OR id = 3"), [2]],
  ])("finds the rows of filter %#", async (where, ids) => {
    expect(await idsOf(where)).toEqual(ids);
  });

  test("deals out parameters to its texts in order", async () => {
    expect(await idsOf(and("id > ?", col("b").eq(true), "id < ?"), { params: [0, 6] })).toEqual([2, 5]);
  });

  test("takes a key as it is", async () => {
    expect(await idsOf(col("props").at("k'] IS NULL OR props['k").isNotNull())).toEqual([]);
  });
});

describe("paths in columns", () => {
  const columns = ["id", "home.zip", "HOME.street"];
  const expected = expectedRead("flink_edits").rows.map(([, id, , , home]) => [id, home[0], home[1]]);

  test("are read by scan, changes and follow, under the names that were written", async () => {
    const table = await runtime.openTable(fixturePath("flink_edits"));
    const scan = table.scan({ columns });
    expect((await scan.schema()).fields.map(({ name }) => name)).toEqual(columns);
    expect((await canonicalRows(scan)).sort()).toEqual([...expected].sort());
    const { value: commit } = await table.follow({ columns, where: "home.zip < 10", wait: false }).next();
    const small = expected.filter(([, zip]) => Number(zip) < 10).map((row) => ["+I", ...row]);
    expect((await canonicalRows(commit as never)).sort()).toEqual(small.sort());
    const changes = await canonicalRows(
      table.changes({ from: 0, mode: "delta", columns, where: "home.zip + 1 = 151" }),
    );
    expect(changes).toContainEqual(["+I", 1, "150", null]);
    expect(changes.every(([, , zip]) => zip === "150")).toBe(true);
  });

  test("are read by get, also from what it has kept", async () => {
    const table = await runtime.openTable(fixturePath("flink_edits"));
    for (let round = 0; round < 3; round++) {
      expect(await table.get(["d2", 6], { columns })).toEqual({ id: 6, "home.zip": 7n, "HOME.street": "Sol" });
      expect(await table.get(["d1", 2], { columns: ["home.zip", "home"] })).toEqual({
        "home.zip": 15001n,
        home: { zip: 15001n, street: null },
      });
    }
    const lists = await runtime.openTable(fixturePath("pk_aggregation"));
    await expect(lists.get(0, { columns: ["collect[0]"] })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  });

  test("give way to a column whose name has a dot", async () => {
    const table = await renamed("nested_avro", { id: "point.x" });
    const settings = { columns: ["point.x"], where: col("point.x").eq(3) };
    expect(await table.scan(settings).rows()).toEqual([{ "point.x": 3 }]);
  });

  test("are taken by the command, as is *", async () => {
    const flags = ["--columns", "*,home.zip", "--where", "WHERE Home.Street = 'Sol';"];
    const [row] = jsonLines((await runCli("scan", fixturePath("flink_edits"), ...flags)).stdout);
    expect(Object.keys(row)).toEqual(["dt", "id", "name", "qty", "home", "home.zip"]);
    expect(row.id).toBe(6);
  });

  test("may have a comma in a key", async () => {
    const path = fileURLToPath(new URL("spark-expressions/values.parquet", import.meta.url));
    const { stdout } = await runCli("scan", path, "--columns", "props['a,b'],props['k']", "--where", "id = 1");
    expect(jsonLines(stdout)).toEqual([{ "props['a,b']": null, "props['k']": 1 }]);
  });
});

describe("time-zone", () => {
  test.each([
    ["Asia/Tokyo", "2024-11-03 14:30:00"],
    ["+05:30", "2024-11-03 11:00:00"],
    ["GMT-8", "2024-11-02 21:30:00"],
  ])("%s places a time with no offset, and leaves one with an offset", async (zone, shown) => {
    const options = { "time-zone": zone };
    for (const time of [shown, "2024-11-03T05:30:00Z", new Date("2024-11-03T05:30:00Z")]) {
      expect(await idsOf(col("ts").eq(time), { options })).toEqual([3]);
    }
    expect(await idsOf(`string(ts) = '${shown}'`, { options })).toEqual([3]);
    expect(await idsOf("ntz = '2024-11-03 01:30:00'", { options })).toEqual([6]);
  });

  test("that is unknown is refused by name", async () => {
    await expect(idsOf("true", { options: { "time-zone": "Mars/Olympus" } })).rejects.toThrow(
      /time-zone.*Mars\/Olympus/,
    );
  });
});

test.each([
  ["1 / 0 > 1", "divides by zero"],
  ["i + 1 > 0", "2147483647"],
  ["CAST(num AS INT) > 0", "'-1.5'"],
])("%s fails the read, and names the cause", async (where, cause) => {
  await expect(idsOf(where)).rejects.toMatchObject({
    code: "EVALUATION_FAILED",
    message: expect.stringContaining(cause),
  });
});

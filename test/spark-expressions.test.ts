// Spark 4.0.1's own answers, which interop/spark-expressions/record.py recorded.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { canonicalRows } from "./support/expected-arrow.ts";
import { dateValue, timestampValue } from "./support/expected-values.ts";
import { createRuntime } from "./support/runtime.ts";

const FOLDER = new URL("spark-expressions/", import.meta.url);
const recording = JSON.parse(gunzipSync(readFileSync(new URL("recording.json.gz", FOLDER))).toString());
const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const file = await runtime.openFile(new URL("values.parquet", FOLDER));

const FAILS = {};
const fails = (value) => JSON.stringify(value) === "{}";

function sparkType(type) {
  const { precision, scale, bitWidth, timezone, children } = type;
  const name = type.toString();
  if (name.startsWith("Int")) return { 8: "tinyint", 16: "smallint", 32: "int", 64: "bigint" }[bitWidth];
  if (name.startsWith("Decimal")) return `decimal(${precision},${scale})`;
  if (name.startsWith("Timestamp")) return timezone ? "timestamp" : "timestamp_ntz";
  if (name.startsWith("List")) return `array<${sparkType(children[0].type)}>`;
  if (name.startsWith("Struct")) return `struct<${children.map((child) => `${child.name}:${sparkType(child.type)}`)}>`;
  const names = {
    Bool: "boolean",
    Float32: "float",
    Float64: "double",
    Utf8: "string",
    Binary: "binary",
    Null: "void",
  };
  return name.startsWith("Date") ? "date" : names[name];
}

/** A JavaScript `Date` reaches no further. */
const isFar = (type, value) =>
  /^(date|timestamp)/.test(type) && Math.abs(Number(value)) > (type === "date" ? 1e8 : 8.64e18);

function canonical(type, value) {
  if (value === null || fails(value) || !/^(date|timestamp)/.test(type)) return value;
  return type === "date" ? dateValue(value) : timestampValue(BigInt(value) * 1000n, type === "timestamp");
}

const scanOf = (select, zone, ids) =>
  file.scan({ select, where: "id IN ?", params: [ids], options: { "time-zone": zone } });

/** The type and the values of each expression. */
async function answers(sqls, zone, ids) {
  const scan = scanOf(
    sqls.map((sql, i) => `${sql} AS v${i}`),
    zone,
    ids,
  );
  const rows = await canonicalRows(scan);
  const { fields } = await scan.schema();
  return fields.map(({ type }, i) => ({ sql: sqls[i], type: sparkType(type), values: rows.map((row) => row[i]) }));
}

async function expectRefusal(sql) {
  await expect(async () => file.scan({ select: sql }).schema(), sql).rejects.toMatchObject({
    code: expect.stringMatching(/^(INVALID_ARGUMENT|UNKNOWN_COLUMN)$/),
    message: expect.stringMatching(/at position \d+/),
  });
}

const expectFailure = (sql, zone, id) =>
  expect(scanOf(sql, zone, [id]).toArrow(), `${sql} in row ${id}`).rejects.toMatchObject({ code: "EVALUATION_FAILED" });

/** The rows of the manual's "Differences from Spark", in order: a row's ID, the type and the value, or a refusal. */
const DIFFERENCES = {
  '"s"': [2, "string", "abcabc"],
  "'a\\tb'": [0, "string", "a\\tb"],

  "d < 0.0": [0, "boolean", true],

  "f = 0.1": [2, "boolean", true],

  "dt = '2024-02-29 10:00:00'": [2, "boolean", false],
  "l = 9007199254740992D": [6, "boolean", false],
  "TRY_CAST(d AS TIMESTAMP)": [8, "timestamp", "1970-01-01T00:00:01.005000000Z"],
  "abs(w)": [4, "decimal(38,10)", `${"9".repeat(28)}.${"9".repeat(10)}`],

  "w DIV m": [3, "bigint", FAILS],
  "floor(d)": [4, "bigint", FAILS],
  "floor(f)": [3, "bigint", FAILS],
  "ceil(d)": [5, "bigint", FAILS],
  "CAST(9223372036854775807D AS BIGINT)": [0, "bigint", FAILS],

  "ints[1]": [1, "int", null],
  "element_at(ints, 2)": [1, "int", null],

  "num = 12": "refused",
  "num + 1": "refused",
  "n + '1'": [0, "int", 3],
  "n * '1.5'": [5, "decimal(13,1)", "4.5"],
  "coalesce(n, '5')": [8, "int", 5],

  "date_trunc('day', ntz)": [2, "timestamp_ntz", "2024-02-29T00:00:00.000000000"],
  "date_trunc('month', dt)": [2, "timestamp_ntz", "2024-02-01T00:00:00.000000000"],
  "dt + INTERVAL 1 HOUR": [2, "timestamp_ntz", "2024-02-29T01:00:00.000000000"],
  "'2024-03-09 02:30:00' + INTERVAL 1 DAY": [0, "timestamp", "2024-03-10T02:30:00.000000000Z"],

  "date('20240102')": [0, "date", "2024-01-02"],
  "unix_timestamp('2024-01-02')": [0, "bigint", "1704153600"],
  "dt + INTERVAL '1 month 1 day'": [5, "date", "2024-03-01"],
  "ts + INTERVAL '1 month 1 day 1 hour'": [0, "timestamp", "1970-02-02T01:00:00.000000000Z"],

  "substring(bin, 1, 1)": "refused",
  "DATE '2024-01-02 10:00:00'": "refused",
  "CAST('2024-01-02 03:04:05 Asia/Tokyo' AS TIMESTAMP)": [0, "timestamp", FAILS],
};

const idsWhere = ({ values }, holds) => [...values.keys()].filter((id) => holds(values[id]));
const soundIds = (entry) => idsWhere(entry, (value) => !fails(value) && !isFar(entry.type, value));

describe.each([...new Set(recording.map(({ zone }) => zone))])("in %s, as in Spark,", (zone) => {
  const alike = recording.filter((entry) => entry.zone === zone && !(entry.sql in DIFFERENCES));
  const entries = alike.filter(({ type }) => type);

  test("expressions have their types and values", async () => {
    for (const key of new Set(entries.map((entry) => soundIds(entry).join()))) {
      const group = entries.filter((entry) => soundIds(entry).join() === key);
      const ids = soundIds(group[0]);
      const expected = group.map(({ sql, type, values }) => ({
        sql,
        type,
        values: ids.map((id) => canonical(type, values[id])),
      }));
      expect(
        await answers(
          group.map(({ sql }) => sql),
          zone,
          ids,
        ),
      ).toEqual(expected);
    }
  });

  test("conditions keep their rows", async () => {
    for (const [i, entry] of entries.filter(({ type }) => type === "boolean").entries()) {
      const truth = i % 2 === 0;
      const where = `id IN ? AND ${truth ? "" : "NOT"} (${entry.sql})`;
      const rows = await file
        .scan({ columns: ["id"], where, params: [soundIds(entry)], options: { "time-zone": zone } })
        .rows();
      expect(
        rows.map(({ id }) => id),
        where,
      ).toEqual(idsWhere(entry, (value) => value === truth));
    }
  });

  test.runIf(zone === "UTC")("the same rows fail, and the same texts are refused", async () => {
    for (const entry of entries) for (const id of idsWhere(entry, fails)) await expectFailure(entry.sql, zone, id);
    for (const { sql, type } of alike) if (!type) await expectRefusal(sql);
  });
});

test("an overflow fails a filter that was turned into a range", async () => {
  for (const where of [
    "id = 8 AND CAST(ts AS INT) > 0",
    "id = 9 AND CAST(ts AS INT) < 0",
    "datediff(dt, '2024-01-01') * 10000 > 0",
    "i + 1 < 0",
  ]) {
    await expect(file.scan({ where }).count(), where).rejects.toMatchObject({ code: "EVALUATION_FAILED" });
  }
});

test.each(Object.entries(DIFFERENCES))("unlike in Spark, %s gives %j", async (sql, ours) => {
  const spark = recording.find((one) => one.sql === sql && one.zone === "UTC");
  if (ours === "refused") {
    expect(spark.type).toBeDefined();
    return expectRefusal(sql);
  }
  const [id, type, value] = ours;
  expect([spark.type, spark.type && canonical(spark.type, spark.values[id])]).not.toEqual([type, value]);
  if (value === FAILS) await expectFailure(sql, "UTC", id);
  else expect(await answers([sql], "UTC", [id])).toEqual([{ sql, type, values: [value] }]);
});

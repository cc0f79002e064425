import { PaimonScanError } from "@paimon-scan/base/errors";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { LIMITS } from "../../base/src/limits.ts";
import { columnFromValues } from "../src/column/values.ts";
import { describePredicate } from "../src/expression/describe.ts";
import { selectRows } from "../src/expression/evaluate.ts";
import { and, col, type Filter, not, or } from "../src/sql/filter.ts";
import type { SqlParams } from "../src/sql/parse.ts";
import type { DataType, Field } from "../src/types/data-type.ts";
import { formatDate, formatDecimal, formatFloat32, formatTime, formatTimestamp } from "../src/types/format-value.ts";
import { bindFilter } from "./support/bind-filter.ts";
import { parseSql } from "./support/parse-sql.ts";

const FIELDS: Field[] = Object.entries({
  a: { kind: "int8" },
  b: { kind: "int8" },
  big: { kind: "int64" },
  price: { kind: "decimal", precision: 10, scale: 2 },
  half: { kind: "float16" },
  ratio: { kind: "float32" },
  name: { kind: "string" },
  bytes: { kind: "binary" },
  sixteen: { kind: "binary", length: 16, fixed: true },
  flag: { kind: "boolean" },
  date: { kind: "date" },
  clock: { kind: "time", precision: 3, unit: "ms" },
  at: { kind: "timestamp", precision: 6, zoned: true },
  'odd "name"': { kind: "int32" },
  tags: { kind: "list", element: { kind: "string", nullable: true } },
}).map(([name, type], id) => ({ id, name, type: { nullable: true, ...type } as DataType }));

const bound = (filter: Filter) => describePredicate(bindFilter(filter, FIELDS));
const boundSql = (sql: string, params?: SqlParams) => bound(parseSql(sql, params));

describe("SQL filters", () => {
  it.each([
    ["a = 1 or b == 2 AND not a <> 3", "a = 1 OR (b = 2 AND a = 3)"],
    ["NOT (a < 1 OR b IS NULL)", "a >= 1 AND b IS NOT NULL"],
    ["a not between 1 and 5", "a < 1 OR a > 5"],
    ["5 < a AND 1=1", "a > 5"],
    ["a = 3 OR a = 1 OR a IN (2, 3)", "a IN (1, 2, 3)"],
    ["a != 3 AND a <> 1", "a NOT IN (1, 3)"],
    ["a IN (1, NULL, 1.5, 999)", "a = 1"],
    ["a NOT IN (1, NULL)", "FALSE"],
    ["a NOT IN (999)", "a IS NOT NULL"],
    ["NOT a = NULL", "FALSE"],
    ["a < -1.5", "a <= -2"],
    ["a >= 1.5", "a > 1"],
    ["a > -129", "a IS NOT NULL"],
    ["a < 1e999999999", "a <= 127"],
    ["a > 1e-999999999", "a > 0"],
    ["big = 9007199254740993", "big = 9007199254740993"],
    ["price = '12.3' OR price > 1e2", "price = 12.30 OR price > 100.00"],
    ["price < 0.005", "price <= 0.00"],
    ["ratio = 0.1", "ratio = 0.1"],
    ["ratio >= 1e40", "ratio > 3.4028235e+38"],
    ["ratio = 'NaN'", "ratio = 'NaN'"],
    ["half = 0.1", "half = 0.0999755859375"],
    ["name = 'it''s'", "name = 'it''s'"],
    ["name LIKE 'a\\%b'", "name = 'a%b'"],
    ["name NOT LIKE '!_\\%' ESCAPE '!'", "name NOT LIKE '\\_\\\\%'"],
    ["bytes = x'00Ff'", "bytes = X'00ff'"],
    ["flag AND NOT flag", "flag = true AND flag <> true"],
    ["flag IS NOT TRUE", "flag <> true OR flag IS NULL"],
    ["date = '2024-01-02' OR date = DATE '0001-02-28'", "date IN ('0001-02-28', '2024-01-02')"],
    ["date >= TIMESTAMP '1969-12-31 00:00:01'", "date > '1969-12-31'"],
    ["clock < TIME '01:02:03.0045'", "clock <= '01:02:03.004'"],
    ["at = '2024-01-02T03:04:05.000006+01:30'", "at = '2024-01-02T01:34:05.000006Z'"],
    ["at > TIMESTAMP '1969-12-31 23:59:59.9999995'", "at > '1969-12-31T23:59:59.999999Z'"],
    ['"odd ""name""" = 1 AND `a` = 2 AND tags IS NULL', '"odd ""name""" = 1 AND a = 2 AND tags IS NULL'],
  ])("binds %s", (sql, expected) => {
    expect(boundSql(sql)).toBe(expected);
  });

  it("takes parameters as values, never as SQL", () => {
    expect(boundSql("name = ? AND a IN (?, 9) AND b IN ?", ["' OR 1=1", [2, 1], [4]])).toBe(
      "name = ''' OR 1=1' AND a IN (1, 2, 9) AND b = 4",
    );
    expect(boundSql("at < :now OR a IN (:none)", { now: new Date(1), none: [] })).toBe(
      "at < '1970-01-01T00:00:00.001000Z'",
    );
  });

  it.each<[string, RegExp, SqlParams?]>([
    ["", /position 1 \(its end\)/],
    ["a = 1 b", /position 7 \(near "b"\): expected AND, OR/],
    ["(a = 1", /position 7.*expected "\)"/],
    ["name = 'x", /position 8.*never closed/],
    ["name = Bob", /position 8.*single quotes/],
    ["lowr(name) = 'x'", /position 1: there is no function lowr\(\). Did you mean "lower"/],
    ["a = 1 AND nmae = 'x'", /Unknown column "nmae" at position 11.*Did you mean "name"/],
    ["constructor = 1", /Unknown column/],
    ["a = 'x'", /column "a" of type TINYINT with "x"/],
    ["name = 5", /column "name" of type STRING with 5/],
    ["date = '2023-02-29'", /column "date" of type DATE/],
    ["tags = 'x'", /ARRAY<STRING>/],
    ["a LIKE '1%'", /LIKE needs text/],
    ["a = ?", /no value was given/],
    ["a = :toString", /no value was given/, {}],
    ["a = ?", /given 2 parameters/, [1, 2]],
    ["a = ?", /only fill an IN list/, [[1]]],
    ["big = ?", /pass a bigint/, [2 ** 60]],
  ])("refuses %j", (sql, message, params) => {
    expect(() => boundSql(sql, params)).toThrow(message);
  });

  it("refuses filters past the limits, and takes long flat ones", () => {
    for (const sql of ["(".repeat(100_000), "NOT ".repeat(100_000), " ".repeat(LIMITS.filterCharacters + 1)]) {
      expect(() => parseSql(sql)).toThrow(expect.objectContaining({ code: "LIMIT_EXCEEDED" }));
    }
    expect(boundSql(Array.from({ length: 10_000 }, (_, i) => `big = ${i}`).join(" OR "))).toMatch(
      /^big IN \(0, .* and 9990 more\)$/,
    );
  });

  it("gives a filter or its own error for damaged text", () => {
    const sql =
      "NOT (a IN (1, -2.5e3, NULL) OR `name` LIKE 'x''%' ESCAPE '!') AND at BETWEEN DATE '2024-01-02' AND :t OR bytes = x'0f'";
    fc.assert(
      fc.property(mutationsOf(Buffer.from(sql)), (bytes) => {
        try {
          boundSql(Buffer.from(bytes).toString(), { t: new Date(0) });
        } catch (error) {
          expect(error).toBeInstanceOf(PaimonScanError);
        }
      }),
      seeded(2000),
    );
  });
});

describe("built filters", () => {
  it("need no quoting", () => {
    expect(bound(and(col("name").startsWith("5%_"), col("price").between(0.1, 20n), not(col("a").in([1, 2]))))).toBe(
      "name LIKE '5\\%\\_%' AND price >= 0.10 AND price <= 20.00 AND a NOT IN (1, 2)",
    );
  });

  it("take a UUID for sixteen bytes, as a table holds it, and other text as before", () => {
    const uuid = "123e4567-e89b-12d3-a456-426614174000";
    const asBytes = (name: string, text: string, encoding?: "hex") => bound(col(name).eq(Buffer.from(text, encoding)));
    expect(bound(col("sixteen").eq(uuid))).toBe(asBytes("sixteen", uuid.replaceAll("-", ""), "hex"));
    expect(bound(col("sixteen").eq("sixteen letters!"))).toBe(asBytes("sixteen", "sixteen letters!"));
    expect(bound(col("bytes").eq(uuid))).toBe(asBytes("bytes", uuid));
  });

  it("stay flat when built in a loop", () => {
    let filter = or();
    for (let i = 0; i < 500; i++) filter = or(filter, col("a").eq(i % 2));
    expect(bound(filter)).toBe("a IN (0, 1)");
  });

  it.each([
    undefined,
    {},
    { op: "and" },
    { op: "xor", column: "a" },
    col("a").eq(undefined as never),
    col("at").eq(new Date(Number.NaN)),
  ])("are refused if malformed: %j", (filter) =>
    expect(() => bound(filter as Filter)).toThrow(expect.objectContaining({ code: "INVALID_FILTER" })),
  );

  type Row = Record<string, number | null>;
  /** Three-valued logic: FALSE is 0, UNKNOWN a half and TRUE 1. */
  function truth(filter: Filter, row: Row): number {
    if (filter.op === "not") return 1 - truth(filter.filter, row);
    if (filter.op === "constant") return filter.value === null ? 0.5 : +filter.value;
    if ("filters" in filter) {
      const parts = filter.filters.map((part) => truth(part, row));
      return filter.op === "and" ? Math.min(1, ...parts) : Math.max(0, ...parts);
    }
    const x = row[filter.column];
    if (filter.op === "isNull") return +(x === null);
    if (filter.op === "in")
      return truth(or(...filter.values.map((value) => col(filter.column).eq(value as number))), row);
    if (filter.op === "like" || x === null || filter.value === null) return 0.5;
    const y = filter.value as number;
    return +{ eq: x === y, ne: x !== y, lt: x < y, le: x <= y, gt: x > y, ge: x >= y }[filter.op];
  }

  it("follow three-valued logic, whatever the literals", async () => {
    const column = fc.constantFrom("a", "b");
    const value = fc.constantFrom(null, -Infinity, -129, -128, -0.5, 0, 1, 1.5, 127, 127.5, 1e30);
    const { filters } = fc.letrec<{ filters: Filter }>((tie) => ({
      filters: fc.oneof(
        { maxDepth: 4 },
        fc.record({ column, op: fc.constantFrom("eq", "ne", "lt", "le", "gt", "ge"), value }),
        fc.record({ column, op: fc.constant("in" as const), values: fc.array(value, { maxLength: 3 }) }),
        column.map((name) => col(name).isNull()),
        tie("filters").map(not),
        fc.record({ op: fc.constantFrom("and", "or"), filters: fc.array(tie("filters"), { maxLength: 3 }) }),
      ),
    }));
    const stored = [null, -128, -1, 0, 1, 2, 127];
    const rows = stored.flatMap((a) => stored.map((b): Row => ({ a, b })));
    const columnOf = ({ name, type }: Field) =>
      columnFromValues(
        type,
        rows.map((row) => row[name]),
      );
    await fc.assert(
      fc.asyncProperty(filters, async (filter) => {
        const expected = [...rows.keys()].filter((i) => truth(filter, rows[i]) === 1);
        expect([...(await selectRows(bindFilter(filter, FIELDS), columnOf, rows.length))]).toEqual(expected);
      }),
      seeded(1500),
    );
  });
});

describe("values as text", () => {
  it("are exact", () => {
    expect([formatDecimal(-5n, 3), formatDecimal(10n ** 30n + 1n, 2), formatDecimal(7n, 0)]).toEqual([
      "-0.005",
      `1${"0".repeat(28)}.01`,
      "7",
    ]);
    expect([formatDate(2 ** 31 - 1), formatDate(-(2 ** 31))]).toEqual(["+5881580-07-11", "-5877641-06-23"]);
    expect([formatTime(3_723_004, "ms"), formatTime(1000, "ms", 0), formatTime(1500, "ms", 0)]).toEqual([
      "01:02:03.004",
      "00:00:01",
      "00:00:01.5",
    ]);
    expect(formatTimestamp(-1n, "ns")).toBe("1969-12-31T23:59:59.999999999");
    expect(formatFloat32(Math.fround(0.1))).toBe("0.1");
  });

  it("agree with Date wherever it reaches", () => {
    fc.assert(
      fc.property(fc.date({ noInvalidDate: true }), (date) => {
        expect(`${formatTimestamp(BigInt(date.getTime()), "ms")}Z`).toBe(date.toISOString());
      }),
      seeded(300),
    );
  });
});

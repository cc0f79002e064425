// Paths into variants, on tables that Java wrote. Whole values are judged in fixtures.test.ts.
import { readFileSync, writeFileSync } from "node:fs";
import { atOnce } from "@paimon-scan/base/steps";
import type { BytesColumn } from "@paimon-scan/reader/column/column";
import { columnFromValues, columnValues } from "@paimon-scan/reader/column/values";
import { type DataType, type Field, variantType } from "@paimon-scan/reader/types/data-type";
import fc from "fast-check";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { openParquetFile } from "../packages/reader/src/formats/parquet/parquet-file.ts";
import { readRows } from "../packages/reader/src/scan/two-pass.ts";
import { RowSelection } from "../packages/reader/src/selection/row-selection.ts";
import { assemble } from "../packages/reader/src/variant/shredding.ts";
import { bindFilter } from "../packages/reader/test/support/bind-filter.ts";
import { parseSql } from "../packages/reader/test/support/parse-sql.ts";
import { guarded, leaf, NULL, ref } from "./support/access-rules.ts";
import { expectedRead, FIXTURES, fixtureFiles, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { variantText } from "./support/expected-variant.ts";
import { FakeCatalog } from "./support/fake-catalog.ts";
import { MemorySource } from "./support/memory-source.ts";
import { checkDamage, jsonMutationsOf, mutationsOf, seeded } from "./support/mutate.ts";
import { col, createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";
import { asInteger, canonicalText, orderTo, type Part, parseVariant, partAt } from "./support/variant-model.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const open = (name: string) => runtime.openTable(fixturePath(name));
const paged = await open("variant_paged");

const PATHS = [
  ...["n", "n", "price", "price", "name", "ok", "day", "user", "items", "a b", "😀", "value", "none"].map((key) => [
    key,
  ]),
  ...[["user", "id"], ["user", "city"], ["user", "city", "id"], ["name", "id"], ["n", 1], [0], [1]],
  ...[
    ["items", 0],
    ["items", 1, "sku"],
    ["items", 0, "count"],
    ["items", "id"],
  ],
];
const LITERALS = ["0", "1", "5", "-3", "1.5", "0.25", "5.001", "9007199254740992", "3000000000", "true"];
LITERALS.push("'x'", "'5'", "'Oslo'", "'a'", "'2024-01-02'", "DATE '2024-01-02'");
const ORDERS = { "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };
const SWITCHES = [{}, {}, { "scan.pruning.enabled": "false" }, { "read.late-materialization": "false" }];

/** SQL, and its value for a row's variant. */
type Modelled<T> = { sql: string; of(whole: Part | undefined): T };

function parts(root: string): fc.Arbitrary<Modelled<Part | undefined>> {
  return fc.tuple(fc.constantFrom(...PATHS), fc.nat(2)).map(([steps, style]) => {
    const text = steps
      .map((step) => (typeof step === "number" ? `[${step}]` : /^\w+$/.test(step) ? `.${step}` : `['${step}']`))
      .join("");
    const forms = [
      `${root}:${text.replace(/^\./, "")}`,
      root + text,
      `variant_get(${root}, '$${text.replaceAll("'", '"')}')`,
    ];
    return { sql: forms[style], of: (whole) => partAt(whole, steps) };
  });
}

function conditions(root: string): fc.Arbitrary<Modelled<boolean | null>> {
  const literal = fc.constantFrom(...LITERALS);
  const tests = fc.oneof(
    fc.tuple(fc.constantFrom("<", "<=", ">", ">="), literal).map(([op, value]) => ({
      sql: `@ ${op} ${value}`,
      of: (part) => (part && orderTo(part, value) !== undefined ? ORDERS[op].includes(orderTo(part, value)) : null),
    })),
    fc.tuple(fc.array(literal, { minLength: 1, maxLength: 3 }), fc.boolean()).map(([values, holds]) => ({
      sql: values.length === 1 ? `@ ${holds ? "=" : "<>"} ${values}` : `@ ${holds ? "" : "NOT "}IN (${values})`,
      of: (part) => (part ? values.some((value) => orderTo(part, value) === 0) === holds : null),
    })),
    fc
      .tuple(fc.constantFrom("<", ">="), fc.constantFrom(8, 32, 64), fc.integer({ min: -4, max: 9 }))
      .map(([op, bits, value]) => ({
        sql: `TRY_CAST(@ AS ${{ 8: "TINYINT", 32: "INT", 64: "BIGINT" }[bits]}) ${op} ${value}`,
        of: (part) =>
          ((whole) => (whole === null ? null : whole < value === (op === "<")))(asInteger(part, bits) ?? null),
      })),
    fc.constantFrom(
      { sql: "@ IS NULL", of: (part) => !part },
      { sql: "is_variant_null(@)", of: (part) => part?.kind === "null" },
      { sql: "@ LIKE 'O%'", of: (part) => (part?.kind === "string" ? part.value.startsWith("O") : null) },
      { sql: "@ ILIKE 'O%'", of: (part) => (part?.kind === "string" ? /^o/i.test(part.value) : null) },
      { sql: "@::string = 'x'", of: (part) => (!part || part.kind === "null" ? null : part.text === '"x"') },
      { sql: "@ IS NOT TRUE", of: (part) => part?.text !== "true" },
    ),
  );
  const one = fc.tuple(parts(root), tests, fc.boolean()).map(([part, { sql, of }, holds]) => ({
    sql: `${holds ? "" : "NOT "}(${sql.replace("@", () => part.sql)})`,
    of: (whole) => ((value) => (value === null ? null : value === holds))(of(part.of(whole))),
  }));
  const two = fc.tuple(one, one, fc.boolean()).map(([a, b, decisive]) => ({
    sql: `${a.sql} ${decisive ? "OR" : "AND"} ${b.sql}`,
    of: (whole) => [decisive, null, !decisive].find((value) => a.of(whole) === value || b.of(whole) === value) ?? null,
  }));
  return fc.oneof(one, one, two);
}

test.each([
  ["variant_layouts", 4, "payload", (row) => row[1], 40],
  ["variant_keyed", 4, "payload", (row) => row[1], 10],
  ["variant_partial", undefined, "payload", (row) => row[1], 8],
  ["variant_evolved", undefined, "payload", (row) => row[1], 8],
  ["variant_nested", undefined, "one.body", (row) => row[1]?.[1], 8],
  ["variant_nested", undefined, "list[0]", (row) => row[2]?.[0], 5],
  ["variant_nested", undefined, "payload", (row) => row[4], 5],
])("paths in %s at %s, from %s, give what the model does", async (name, snapshot, root, variantOf, runs) => {
  const table = await open(name);
  const rows = expectedRead(name, { snapshot }).rows.map((row) => ({
    id: row[0],
    whole: variantOf(row) ? parseVariant(variantOf(row)) : undefined,
  }));
  let matched = 0;
  const drawn = fc.tuple(
    conditions(root),
    conditions(root),
    parts(root),
    parts(root),
    fc.constantFrom(...SWITCHES),
    fc.nat(3),
  );
  const property = fc.asyncProperty(fc.noBias(drawn), async ([where, condition, part, cast, options, way]) => {
    const select = `id, ${condition.sql} AS a, ${part.sql} AS b, TRY_CAST(${cast.sql} AS BIGINT) AS c`;
    const scan = table.scan({
      snapshot,
      select: way === 1 ? `${select}, ${root} AS d` : select,
      where: where.sql,
      options,
    });
    const scans =
      way === 0 ? (await scan.plan()).splits.map((split) => runtime.readSplit(JSON.stringify(split))) : [scan];
    const textOf = (own: Part | undefined) => (own ? canonicalText(own) : null);
    const expected = rows
      .filter(({ whole }) => where.of(whole))
      .map(({ id, whole }) => [
        ...[id, condition.of(whole), textOf(part.of(whole)), asInteger(cast.of(whole), 64)?.toString() ?? null],
        ...(way === 1 ? [textOf(whole)] : []),
      ]);
    const found = (await Promise.all(scans.map(canonicalRows))).flat();
    expect(sortedLines(found), `${select} WHERE ${where.sql}`).toEqual(sortedLines(expected));
    matched += +(expected.length > 0);
  });
  await fc.assert(property, { ...seeded(runs), endOnFailure: true });
  expect(matched).toBeGreaterThan(0);
});

async function idsWhere(where, settings = {}) {
  const scan = paged.scan({ columns: ["id"], where, ...settings });
  return { ids: (await scan.rows()).map(({ id }) => id), pruned: scan.metrics()["read.rows-pruned"] ?? 0 };
}

describe("a shredded file", () => {
  // In variant_paged, n is the ID but in the rows 120 (450.5), 320 ("450") and 599 (3000000000). A page has 50 rows.
  test.each([
    ["payload:n = 450", [450], 450],
    ["payload:n = '450'", [320, 450], 450],
    ["payload:n > 450 AND payload:n < 451", [120], 450],
    ["payload:n IN (7, 450.5)", [7, 120], 450],
    ["payload:n::bigint = 450", [120, 320, 450], 450],
    ["try_variant_get(payload, '$.n', 'int') > 597", [598], 450],
    ["payload:price = 100.5", [201], 550],
    ["payload:price = 100", [200], 550],
    ["payload.name LIKE 'user-59_' AND payload:name::string < 'user-591'", [590], 550],
    ["payload:name = 5 OR payload:name.first IS NOT NULL", [], 600],
  ])("is pruned by %s", async (where, ids, pruned) => {
    expect(await idsWhere(where)).toEqual({ ids, pruned });
    expect(await idsWhere(where, { options: { "scan.pruning.enabled": "false" } })).toEqual({ ids, pruned: 0 });
  });

  test("has only a path's own leaves read", async () => {
    const costOf = async (column) => {
      const scan = paged.scan({ columns: [column] });
      await scan.toArrow();
      return { leaves: scan.metrics()["read.pages"] / 12, bytes: scan.metrics()["read-ahead-cache.io.bytes"] };
    };
    // The first read brings the footer too.
    await costOf("id");
    const [whole, price, rest] = await Promise.all(["payload", "payload:price::double", "payload:rest"].map(costOf));
    expect([whole.leaves, price.leaves, rest.leaves]).toEqual([10, 2, 2]);
    expect(price.bytes).toBeLessThan(whole.bytes / 10);
    expect(rest.bytes).toBeLessThan(whole.bytes / 2);
  });

  test("is read right where a footer says that all of a value leaf is null", async () => {
    const table = scratchTable("variant_paged");
    const path = fixtureFiles("variant_paged", /^data-.*parquet$/)[0].replace(fixturePath("variant_paged"), table);
    const bytes = readFileSync(path);
    // The null count of n's value, as a zigzag varint, from 598 to 600.
    const at = bytes.lastIndexOf(Buffer.of(0x36, 0xac, 0x09));
    expect(at).toBeGreaterThan(0);
    writeFileSync(path, bytes.fill(0xb0, at + 1, at + 2));
    const scan = (await runtime.openTable(table)).scan({ select: "payload:n AS n", where: "id IN (120, 121, 320)" });
    expect(await scan.rows()).toEqual([{ n: 450.5 }, { n: 121 }, { n: "450" }]);
  });

  test("fails a cast only in the rows that reach it, whether or not it is pruned", async () => {
    const failure = {
      code: "EVALUATION_FAILED",
      message: expect.stringMatching(/CAST\(payload:n AS INT\): 3000000000 is no INT/),
    };
    await expect(idsWhere("payload:n::int = 7")).rejects.toMatchObject(failure);
    expect((await idsWhere("id < 599 AND payload:n::int = 7")).ids).toEqual([7]);
  });

  test("is sorted, grouped and paged by paths", async () => {
    const best = { columns: ["id", "payload:name::string"], orderBy: "payload:name::string DESC", limit: 2 };
    const page = await paged.scan(best).rows();
    const rows = [...page, ...(await paged.scan({ ...best, after: page[1] }).rows())];
    expect(rows.map(Object.values)).toEqual([599, 598, 597, 596].map((id) => [id, `user-${id}`]));
    const select =
      "payload:price::int DIV 200 AS band, count(payload:n) AS n, sum(payload:price::decimal(9, 1)) AS total";
    expect((await paged.scan({ select, groupBy: "band" }).rows()).map(Object.values)).toEqual([
      [0n, 400n, "39900.0"],
      [1n, 200n, "49950.0"],
    ]);
    const totals = await paged.scan({ select: "count(payload:none) AS n, max(payload:name::string) AS last" }).rows();
    expect(totals).toEqual([{ n: 0n, last: "user-599" }]);
  });
});

test("parameters, built filters and lookups take paths", async () => {
  expect(
    (
      await idsWhere("payload:n=:n OR payload[:key] IN (:names)", {
        params: { n: 3, key: "name", names: ["user-004"] },
      })
    ).ids,
  ).toEqual([3, 4]);
  expect((await idsWhere(col("payload").at("price").lt(1))).ids).toEqual([0, 1]);
  const [id, text] = expectedRead("variant_keyed").rows.find((row) => /"name":"Oslo"/.test(row[1] as string));
  const found = await (await open("variant_keyed")).get(id, { columns: ["payload:name"] });
  expect(found, text).toEqual({ "payload:name": "Oslo" });
});

test.each(['$."n"', "$.`n`", '$["n"]'])("the name in the path %s is without its quotes", async (path) => {
  expect((await idsWhere(`variant_get(payload, '${path}') = 3`)).ids).toEqual([3]);
});

test("a list that is too long without a cast is refused, and works with one", async () => {
  const params = [Array.from({ length: 10_001 }, (_, i) => 3 - 1000 * i)];
  const refusal = { code: "LIMIT_EXCEEDED", message: expect.stringContaining("try_cast(payload:n AS BIGINT)") };
  await expect(idsWhere("payload:n IN (?)", { params })).rejects.toMatchObject(refusal);
  expect((await idsWhere("try_cast(payload:n AS BIGINT) IN (?)", { params })).ids).toEqual([3]);
});

test("casts to text give JSON, and numbers without the zeros that shredding adds", async () => {
  const select =
    "payload:price::string, to_json(payload:name), CAST(payload AS STRING), variant_get(payload, '$.price', 'decimal(5, 3)')";
  const [price, name, whole, decimal] = Object.values((await paged.scan({ select, where: "id = 3" }).rows())[0]);
  expect([price, name, whole, decimal]).toEqual([
    "1.5",
    '"user-003"',
    expectedRead("variant_paged").rows[3][1],
    "1.500",
  ]);
});

test("a whole variant is null only where SQL's null was written", async () => {
  const nulls = expectedRead("variant_layouts", { snapshot: 4 }).rows.filter((row) => row[1] === null);
  const scan = (await open("variant_layouts")).scan({ snapshot: 4, where: "payload IS NULL" });
  expect(nulls.length).toBeGreaterThan(0);
  expect(sortedLines(await canonicalRows(scan))).toEqual(sortedLines(nulls));
});

test("a catalog's mask and row filter hold for paths", async () => {
  const server = await FakeCatalog.start(FIXTURES);
  onTestFinished(() => server.close());
  const catalog = runtime.openCatalog("w", { options: server.options });
  const read = async (rules, settings) => {
    server.entries["tables.variant_paged"] = guarded(rules);
    return (await catalog.openTable("tables.variant_paged")).scan(settings).rows();
  };
  const masked = { masks: { payload: NULL } };
  expect(await read(masked, { select: "DISTINCT payload:name::string AS a, to_json(payload) AS b" })).toEqual([
    { a: null, b: null },
  ]);
  expect(await read(masked, { columns: ["id"], where: "payload:n = 5 OR payload:name IS NOT NULL" })).toEqual([]);
  // The hidden row 599 would fail the cast.
  const filtered = { filters: [leaf(ref("id", "INT NOT NULL"), "LESS_THAN", 3)] };
  expect(await read(filtered, { columns: ["id"], where: "payload:n::int > 1" })).toEqual([{ id: 2 }]);
});

test("explain shows paths as they are written", async () => {
  const where = "payload:a.b[0] NOT IN (1, 'x') AND payload['a b'] IS NULL AND payload:n > 1.5 AND payload:n::int = 2";
  expect((await paged.scan({ where }).explain()).filter).toBe(
    "payload:a.b[0] NOT IN (1, 'x') AND payload:['a b'] IS NULL AND payload:n > 1.5 AND CAST(payload:n AS INT) = 2",
  );
});

test.each([
  [{ where: "payload = '{}'" }, /a whole VARIANT cannot be compared/],
  [{ where: "payload:a = payload:b" }, /payload:a is a VARIANT. Cast it/],
  [{ where: "lower(payload:a) = 'x'" }, /payload:a is a VARIANT. Cast it/],
  [{ where: "payload:a = ?", params: [2 ** 60] }, /not exact/],
  [{ where: "payload:a = DATE 'soon'" }, /soon/],
  [{ where: "payload:a[id] = 1" }, /constant index/],
  [{ where: "payload:a[-1] = 1" }, /index from 0/],
  [{ where: "payload: = 1" }, /a member's name/],
  [{ where: "id:a = 1" }, /INT has no such part/],
  [{ select: "variant_get(payload, 'a.b')" }, /a path is constant text, such as/],
  [{ select: "variant_get(payload, '$.*')" }, /a path is constant text, such as/],
  [{ select: `variant_get(payload, '$."a')` }, /a path is constant text, such as/],
  [{ where: "payload:items[*].price = 1" }, /wildcards are not supported/],
  [{ where: "payload->>'a' = 'x'" }, /as payload:a.b/],
  [{ where: "payload:$ref = 'x'" }, /payload:\['\$ref'\]/],
  [{ select: "variant_get(payload, '$.a', 'array<int>')" }, /names a scalar type/],
  [{ select: "to_json(id)" }, /takes a VARIANT, not INT/],
  [{ orderBy: "payload:a" }, /VARIANT cannot be sorted by/],
  [{ groupBy: "payload" }, /VARIANT cannot be grouped by/],
  [{ select: "max(payload:a)" }, /VARIANT cannot be given to max/],
  [{ columns: ["id::string"] }, /no column "id::string"/],
])("%j is refused", async (settings, message) => {
  await expect((async () => paged.scan(settings).rows())()).rejects.toThrow(message);
});

test("shredded members need not be in their row's metadata", () => {
  const row = (members): DataType => ({
    kind: "struct",
    nullable: true,
    fields: Object.entries<DataType>(members).map(([name, type], id) => ({ id, name, type })),
  });
  const [bytes, int] = [
    { kind: "binary", nullable: true },
    { kind: "int32", nullable: true },
  ] as const;
  const type = row({ value: bytes, typed_value: row({ z: row({ typed_value: int }), a: row({ typed_value: int }) }) });
  // The metadata names "m" alone, and the value is {"m":true}.
  const metadata = columnFromValues(bytes, [Uint8Array.of(1, 1, 0, 1, 0x6d)]) as BytesColumn;
  const column = columnFromValues(type, [[Uint8Array.of(2, 1, 0, 0, 1, 4), [[1], [2]]]]);
  const [[names, value]] = columnValues(
    atOnce(assemble({ type, column }, metadata)),
    variantType(true),
  ) as Uint8Array[][];
  expect(variantText(Buffer.from(names), Buffer.from(value))).toBe('{"a":2,"m":true,"z":1}');
});

test("a single file's group with no annotation is a row", async () => {
  const file = await runtime.openFile(fixtureFiles("variant_paged", /^data-.*parquet$/)[0]);
  expect(file.schema.columns[1].type).toMatch(/^ROW<metadata BYTES/);
});

describe("damage", () => {
  test("to a stored split is refused", async () => {
    const select = "one.body:a, list[0]:b::int, to_json(payload)";
    const scan = (await open("variant_nested")).scan({
      select,
      where: "payload:n IN (1, DATE '2024-01-02') OR payload:n::int > 1 OR list[0]:n LIKE 'x'",
    });
    const split = JSON.parse(JSON.stringify((await scan.plan()).splits[0]));
    expect(split.version).toBe(2);
    const read = (query) =>
      runtime.readSplit({ ...split, scan: { ...split.scan, query: JSON.parse(query) } }).toArrow();
    const code = expect.stringMatching(/^(INVALID_ARGUMENT|UNSUPPORTED|EVALUATION_FAILED)$/);
    const outcomes = await checkDamage(jsonMutationsOf(JSON.stringify(split.scan.query)), 100, read, { code });
    expect(outcomes.refused).toBeGreaterThan(30);
  });

  test("to a file is read or refused", async () => {
    const columns: Field[] = [{ id: 1, name: "payload", type: variantType(true) }];
    const predicate = bindFilter(
      parseSql("payload:n <> 1 OR payload:items[0].sku = 'a' OR payload:none::string = ''"),
      columns,
    );
    const read = async (bytes) => {
      const file = await openParquetFile(new MemorySource(bytes), { options: {}, metrics: {}, inTable: true });
      const context = { settings: {}, metrics: {} } as never;
      for await (const _ of readRows(file, RowSelection.range(0, file.rowCount), { columns, predicate }, context));
    };
    const files = fixtureFiles("variant_partial", /^data-.*parquet$/).map((path) => mutationsOf(readFileSync(path)));
    const outcomes = await checkDamage(fc.oneof(...files), 120, read, { file: "memory-file" });
    expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(10);
  });
});

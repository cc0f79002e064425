// Tables that the judge does not draw.
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { gather } from "../test/support/changes.ts";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { type Row, sortedLines } from "../test/support/expected-values.ts";
import { createRuntime } from "../test/support/runtime.ts";
import { scratchFolder } from "../test/support/scratch.ts";
import { Random, times } from "./data/random.ts";
import { create, write } from "./fixtures/fixture.ts";
import { JavaDriver } from "./java/driver.ts";
import { recordRead } from "./java/record.ts";
import { arrayOf, fields, mapOf, rowOf, type Step, UNCHANGED } from "./java/steps.ts";
import { applyDiff } from "./judge/changes.ts";

const java = new JavaDriver();
const westernJava = new JavaDriver("2.1.0", "America/Los_Angeles");
const runtime = await createRuntime({ workers: 1 });
afterAll(() => Promise.all([java.close(), westernJava.close(), runtime.close()]));

async function written(...steps: Step[]) {
  const path = join(scratchFolder(), "table");
  for (const step of steps) await java.apply(path, step);
  const table = await runtime.openTable(path);
  const linesOf = async (settings = {}) => sortedLines(await canonicalRows(table.scan(settings)));
  return { path, table, linesOf };
}

const refusal = (text: string) => ({ code: "UNSUPPORTED", message: expect.stringContaining(text) });

test.each([
  ["statistics", {}, {}],
  ["a file index", { "metadata.stats-mode": "none", "file-index.bitmap.columns": "t" }, {}],
  ["a key", { bucket: "7" }, { primaryKeys: ["t"] }],
])("an ORC time from the last second of 1969 is found as it is read, despite %s", async (_, options, keys) => {
  const { path, linesOf } = await written(
    create(fields({ t: "TIMESTAMP(3) NOT NULL", v: "INT" }), { "file.format": "orc", ...options }, keys),
    write([["1969-12-31T23:59:59.500", 1]]),
  );
  const { rows } = await java.read(path);
  expect(rows).toEqual([["1970-01-01T00:00:00.500000000", 1]]);
  for (const test of ["= '1970-01-01 00:00:00.5'", ">= '1970-01-01'", "<> '1969-12-31 23:59:59.5'"]) {
    expect.soft(await linesOf({ where: `t ${test}` }), test).toEqual(sortedLines(rows));
  }
});

test.each([
  ["statistics", {}, {}],
  ["group statistics", { "row-tracking.enabled": "true", "data-evolution.enabled": "true" }, {}],
  ["a file index", { "metadata.stats-mode": "none", "file-index.bloom-filter.columns": "t" }, {}],
  ["a key", { bucket: "7" }, { primaryKeys: ["t"] }],
])("an ORC instant from another zone is found as it is read, despite %s", async (_, options, keys) => {
  const path = join(scratchFolder(), "table");
  const columns = fields({ t: "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL", v: "INT" });
  await westernJava.apply(path, create(columns, { "file.format": "orc", ...options }, keys));
  await westernJava.apply(path, write([["2024-01-02T03:04:05.000", 1]]));
  const { rows } = await java.read(path);
  expect(rows).toEqual([["2024-01-02T11:04:05.000000000Z", 1]]);
  const table = await runtime.openTable(path);
  for (const where of ["t = '2024-01-02 11:04:05Z'", "t > '2024-01-02 10:00:00Z'"]) {
    expect(await canonicalRows(table.scan({ where })), where).toEqual(rows);
  }
});

test.each([
  ["statistics", {}, {}],
  ["group statistics", { "row-tracking.enabled": "true", "data-evolution.enabled": "true" }, {}],
  ["a bloom filter", { "metadata.stats-mode": "none", "file-index.bloom-filter.columns": "t" }, {}],
  ["a bitmap", { "metadata.stats-mode": "none", "file-index.bitmap.columns": "t" }, {}],
  ["a key", { bucket: "7" }, { primaryKeys: ["t"] }],
])(
  "ORC times around a change of the writer's clocks are found as they are read, despite %s",
  async (_, options, keys) => {
    const path = join(scratchFolder(), "table");
    const columns = fields({ t: "TIMESTAMP(3) NOT NULL", v: "INT" });
    await westernJava.apply(path, create(columns, { "file.format": "orc", "write-only": "true", ...options }, keys));
    const written = ["03-10T01:45", "03-10T02:30", "03-10T03:15", "11-03T00:50", "11-03T01:30", "11-03T02:10"];
    for (const [i, time] of written.entries()) await westernJava.apply(path, write([[`2024-${time}:00.000`, i]]));
    const { rows } = await westernJava.read(path);
    expect(rows).toContainEqual(["2024-03-10T03:30:00.000000000", 1]);
    const table = await runtime.openTable(path);
    for (const [time] of rows) {
      const equal = await canonicalRows(table.scan({ where: `t = '${time}'` }));
      expect.soft(equal, String(time)).toEqual(rows.filter(([t]) => t === time));
      const later = await canonicalRows(table.scan({ where: `t >= '${time}'` }));
      expect.soft(sortedLines(later), String(time)).toEqual(sortedLines(rows.filter(([t]) => t >= time)));
    }
  },
);

test.each(times(12, Number))("sequence groups that share ordering fields merge as in Java, seed %d", async (seed) => {
  const random = new Random(seed);
  const names = random.sample(["a", "b", "c", "s", "t", "u"], 6);
  const orderings = random.sample(["s", "t", "s,t", "t,s", "s,u", "u,t,s"], 3);
  const groups = orderings.map((ordering, i) => [`fields.${ordering}.sequence-group`, "abc"[i]]);
  const options = {
    ...{ bucket: "1", "write-only": "true", "merge-engine": "partial-update", ...Object.fromEntries(groups) },
    // The number of options decides the order in which Java meets them.
    ...Object.fromEntries(times([0, 5, 20, 4][seed % 4], (i) => [`note.${i}`, ""])),
    ...(seed % 2 === 0 && { "fields.b.aggregate-function": "sum" }),
    ...(seed % 3 === 0 && { "partial-update.remove-record-on-sequence-group": orderings[0] }),
  };
  const commit = () =>
    write(
      times(40, (id) => [id, ...names.map(() => random.pick([null, 1, 2, 3]))]),
      { kinds: times(40, () => random.pick(["+I", "+I", "+I", "+U", "-U", "-D"])) },
    );
  const columns = fields(Object.fromEntries(["id", ...names].map((name) => [name, "INT"])));
  const { path, linesOf } = await written(create(columns, options, { primaryKeys: ["id"] }), ...times(4, commit));
  const { rows } = await java.read(path);
  expect(await linesOf()).toEqual(sortedLines(rows));
  const at = names.indexOf("c") + 1;
  expect(await linesOf({ columns: ["id", "c"] })).toEqual(sortedLines(rows.map((row) => [row[0], row[at]])));
});

test.each([
  [{ "partial-update.remove-record-on-delete": "true" }],
  [{ "fields.s.sequence-group": "v", "partial-update.remove-record-on-sequence-group": "s" }],
])("a row that a delete removed stays away after a retraction or a late record, under %o", async (options) => {
  const records = ["+I", "-U", "-D"].flatMap((kind) => [null, 1, 3].map((s) => ({ kind, s })));
  const last = write(
    records.map(({ s }, id) => [id, s, 30]),
    { kinds: records.map(({ kind }) => kind) },
  );
  const { path, linesOf } = await written(
    create(
      fields({ id: "INT", s: "INT", v: "INT" }),
      { bucket: "1", "write-only": "true", "merge-engine": "partial-update", ...options },
      { primaryKeys: ["id"] },
    ),
    write(records.map((_, id) => [id, 1, 10])),
    write(
      records.map((_, id) => [id, 2, 20]),
      { kinds: records.map(() => "-D") },
    ),
    last,
  );
  expect(await linesOf()).toEqual(sortedLines((await java.read(path)).rows));
});

test.each([
  ["orders records", { "sequence.field": "v" }, []],
  ["is summed", { "merge-engine": "aggregation", "fields.v.aggregate-function": "sum" }, ["max"]],
])("a number that %s and has since become text is merged as a number in old states", async (_, options, functions) => {
  const { path, table } = await written(
    create(fields({ id: "INT", v: "INT" }), { bucket: "1", "write-only": "true", ...options }, { primaryKeys: ["id"] }),
    write([[1, 10]]),
    write([[1, 9]]),
    ...functions.map((value) => ({
      op: "alter",
      changes: [{ kind: "setOption", key: "fields.v.aggregate-function", value }],
    })),
    { op: "alter", changes: [{ kind: "retype", path: ["v"], type: "STRING" }] },
    write([[2, "7"]]),
  );
  const states = [];
  for (const snapshot of [1, 2, 3]) {
    const read = await recordRead(java, path, { snapshot });
    states.push({ ...read, rows: read.rows.map(([id, v]) => [id, String(v)]) });
  }
  for (const [from, to] of [
    [0, 1],
    [1, 2],
    [0, 2],
  ]) {
    expect(sortedLines(await applyDiff(table, states[from], states[to]))).toEqual(sortedLines(states[to].rows));
  }
  const [start] = await gather(
    table.follow({
      options: { "scan.snapshot-id": "2", "scan.mode": "from-snapshot-full" },
      where: "v LIKE '1%'",
      wait: false,
    }),
  );
  expect(await canonicalRows(start)).toEqual([["+I", ...states[1].rows[0]]]);
});

test("a table that ignore-delete has repaired is readable at its earlier snapshots too", async () => {
  const { path, linesOf } = await written(
    create(
      fields({ id: "INT", v: "INT" }),
      { bucket: "1", "write-only": "true", "merge-engine": "partial-update" },
      { primaryKeys: ["id"] },
    ),
    write([[1, 1]]),
    write([[1, 2]], { kinds: ["-D"] }),
    { op: "alter", changes: [{ kind: "setOption", key: "ignore-delete", value: "true" }] },
  );
  expect(await linesOf({ snapshot: 2 })).toEqual(sortedLines((await java.read(path)).rows));
});

test("rows stay in the bucket of their key's old type, even once a compaction has rewritten them", async () => {
  const rows = times(12, (i) => [-1 - i, i]);
  const { path, linesOf } = await written(
    create(fields({ k: "INT", v: "INT" }), { bucket: "3", "bucket-key": "k" }),
    ...times(3, () => write(rows)),
    { op: "alter", changes: [{ kind: "retype", path: ["k"], type: "BIGINT" }] },
    { op: "compact", full: true },
  );
  const all = (await java.read(path)).rows;
  expect(all).toHaveLength(36);
  for (const [key] of rows) {
    expect(await linesOf({ where: `k = ${key}` })).toEqual(sortedLines(all.filter(([k]) => k === String(key))));
  }
});

test("a partition column that a retraction nulled in its file still passes a filter on the partition", async () => {
  const { linesOf } = await written(
    create(
      fields({ k: "INT NOT NULL", p: "INT", v: "INT" }),
      { bucket: "2", "merge-engine": "aggregation", "fields.v.aggregate-function": "sum" },
      { primaryKeys: ["k"], partitionKeys: ["p"] },
    ),
    write([[1, 7, 10]]),
    write([[1, 7, 3]], { kinds: ["-U"] }),
    { op: "compact", full: true },
  );
  expect(await linesOf()).toEqual(["[1,7,7]"]);
  expect(await linesOf({ where: "p = 7" })).toEqual(["[1,7,7]"]);
});

test.each(["parquet", "orc", "avro"])(
  "a ROW whose written fields are all dropped is still there in %s",
  async (format) => {
    const row = rowOf({ old: "INT" });
    const replaced = (...path: string[]): Step[] => [
      { op: "alter", changes: [{ kind: "add", path: [...path, "new"], type: "STRING" }] },
      { op: "alter", changes: [{ kind: "drop", path: [...path, "old"] }] },
    ];
    const { path, linesOf } = await written(
      create(fields({ id: "INT", r: row, list: arrayOf(row), map: mapOf("STRING", row) }), { "file.format": format }),
      write([
        [1, [7], [[8], null], { map: [["k", [9]]] }],
        [2, null, [], null],
      ]),
      ...replaced("r"),
      ...replaced("list", "element"),
      ...replaced("map", "value"),
    );
    expect((await java.read(path)).rows).toEqual([1, 2].map((id) => [id, null, null, null]));
    expect(await linesOf()).toEqual(
      sortedLines([
        [1, [null], [[null], null], { map: [["k", [null]]] }],
        [2, null, [], null],
      ]),
    );
  },
);

test.each(["parquet", "orc"])("null keys are equal to each other in %s", async (format) => {
  const keys = [null, -1, 0, 2].flatMap((a) => [null, "", "b"].map((b) => [a, b]));
  const version = (v: number, every: number): Row[] => keys.filter((_, i) => i % every === 0).map((key) => [...key, v]);
  const { path, table, linesOf } = await written(
    create(
      fields({ a: "INT", b: "STRING", v: "INT" }),
      { bucket: "2", "primary-key.nullable": "true", "file.format": format, "write-only": "true" },
      { primaryKeys: ["a", "b"] },
    ),
    write(version(1, 1)),
    write(version(2, 2)),
    write([[null, "", 0]], { kinds: ["-D"] }),
    write(version(3, 3)),
  );
  const { rows } = await java.read(path);
  expect(rows).toHaveLength(keys.length - 1);
  const filters: [string, (row: Row) => boolean][] = [
    ["TRUE", () => true],
    ["a IS NULL", ([a]) => a === null],
    ["b IS NULL AND v > 1", ([, b]) => b === null],
    ["a < 1", ([a]) => a === -1 || a === 0],
    ["a = 0 AND b = ''", ([a, b]) => a === 0 && b === ""],
  ];
  for (const [where, passes] of filters)
    expect(await linesOf({ where }), where).toEqual(sortedLines(rows.filter(passes)));
  expect(await table.get({ a: null, b: null })).toEqual({ a: null, b: null, v: 3 });
});

const VECTOR = "VECTOR<FLOAT, 2>";
const VECTORS = [
  [1, [0.5, -2]],
  [2, null],
  [3, [4, 8]],
];
const EVOLVING = { "row-tracking.enabled": "true", "data-evolution.enabled": "true" };

test.each(["parquet", "avro"])("a VECTOR in %s is read as a list", async (format) => {
  const { linesOf } = await written(
    create(fields({ id: "INT", v: VECTOR }), { "file.format": format }),
    write(VECTORS),
  );
  expect(await linesOf()).toEqual(sortedLines(VECTORS));
});

test("a column in vector files of another format is refused, and the others are read", async () => {
  const { table, linesOf } = await written(
    create(fields({ id: "INT", v: VECTOR }), { ...EVOLVING, "vector.file.format": "json", "file.compression": "none" }),
    write(VECTORS),
  );
  await expect(linesOf()).rejects.toMatchObject(refusal('"json"'));
  await expect(linesOf({ columns: ["id"], where: "v IS NULL" })).rejects.toMatchObject(refusal('"v"'));
  expect(await linesOf({ columns: ["id"], where: "id > 1" })).toEqual(["[2]", "[3]"]);
  expect(await table.scan({ columns: ["id"] }).count()).toBe(3);
});

test("a global index leads to the one vector file that has its row", async () => {
  const rows = times(3000, (id) => [id, [id, 0.5]]);
  const { table } = await written(
    create(fields({ id: "INT", v: VECTOR }), {
      ...EVOLVING,
      "vector.file.format": "parquet",
      "vector.target-file-size": "1 b",
    }),
    write(rows),
    { op: "buildIndex", type: "btree", column: "id" },
  );
  expect((await table.scan().explain()).fileCount).toBe(4);
  // The later ones are answered from held rows.
  for (const id of [1500, 1501, 1502, 1503, 999, 1000, 2999, 1504]) {
    const scan = table.scan({ where: `id = ${id}` });
    expect([await canonicalRows(scan), (await scan.explain()).fileCount]).toEqual([[rows[id]], 2]);
  }
});

test("a diff shows the vectors that a compaction loses once the table keeps them apart", async () => {
  const { path, table } = await written(
    create(fields({ id: "INT", v: VECTOR }), { ...EVOLVING, "compaction.min.file-num": "2" }),
    write([VECTORS[0]]),
    write([VECTORS[1]]),
    { op: "alter", changes: [{ kind: "setOption", key: "vector.file.format", value: "parquet" }] },
    { op: "compact" },
  );
  expect((await java.read(path)).rows).toEqual([
    [1, null],
    [2, null],
  ]);
  expect(await canonicalRows(table.changes({ from: 2, mode: "diff" }))).toEqual([
    ["-D", ...VECTORS[0]],
    ["+I", 1, null],
  ]);
});

test("an update of whole rows is read as changed rows, unless it leaves a blob as it was", async () => {
  const update = (blob: string): Step => ({
    op: "updateColumns",
    columns: ["id", "b"],
    rows: [
      [3, blob],
      [4, "04"],
    ],
  });
  const { table } = await written(
    create(fields({ id: "INT", b: "BLOB" }), EVOLVING),
    write([
      [1, "01"],
      [2, "02"],
    ]),
    update("03"),
    update(UNCHANGED),
  );
  expect(await canonicalRows(table.changes({ from: 0, to: 2, mode: "delta" }))).toEqual([
    ["+I", 3, "03"],
    ["+I", 4, "04"],
  ]);
  await expect(table.changes({ from: 2, mode: "delta" }).rows()).rejects.toMatchObject(refusal('values of "b"'));
  expect(await table.changes({ from: 2, mode: "diff" }).rows()).toEqual([]);
});

test("a ROW that Java lists as whole, having written one member beside a blob, has nulls for the others", async () => {
  const { path, linesOf } = await written(
    create(fields({ b: "BLOB", p: rowOf({ a: "INT", c: "INT" }) }), {
      ...EVOLVING,
      "data-evolution.nested-field.enabled": "true",
    }),
    write([
      ["01", [1, 2]],
      ["02", [3, 4]],
    ]),
    {
      op: "updateColumns",
      columns: ["b", "p.a"],
      rows: [
        ["09", [9]],
        ["08", null],
      ],
    },
    { op: "updateColumns", columns: ["p.a"], rows: [[null]] },
  );
  expect(await linesOf()).toEqual(sortedLines((await java.read(path)).rows));
  expect(await linesOf({ columns: ["p.c"], where: "p.c IS NULL" })).toEqual(["[null]", "[null]"]);
});

test("the statistics of columns after a ROW's members are found in their own places", async () => {
  const { linesOf } = await written(
    create(fields({ p: rowOf({ a: "INT", b: "INT", c: "INT" }), x: "INT", y: "INT" }), {
      ...EVOLVING,
      "data-evolution.nested-field.enabled": "true",
      "metadata.stats-dense-store": "false",
    }),
    write([[[1, 2, 3], 4, 5]]),
    { op: "updateColumns", columns: ["p.a", "p.b", "x", "y"], rows: [[null, 40, 50]] },
  );
  for (const where of ["x = 40", "y = 50", "p IS NOT NULL", "p.a IS NULL AND p.c = 3"]) {
    expect.soft(await linesOf({ where }), where).toEqual(["[[null,null,3],40,50]"]);
  }
});

test("a file of another format is refused only by a scan that needs it", async () => {
  const { linesOf } = await written(
    create(fields({ p: "INT", v: "INT" }), {}, { partitionKeys: ["p"] }),
    write([[1, 10]]),
    { ...write([[2, 20]]), with: { "file.format": "csv", "file.compression": "none" } },
  );
  await expect(linesOf()).rejects.toMatchObject(refusal('"csv"'));
  expect(await linesOf({ where: "p = 1" })).toEqual(["[1,10]"]);
});

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import type { Scan, ScanSplit } from "../packages/runtime/src/index.ts";
import { scalar } from "../packages/runtime/src/splits/query-codec.ts";
import { shardOf } from "../packages/runtime/src/splits/shard.ts";
import { kindsAndIds, replayedTable } from "./support/changes.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { expectedRead, fixtureFiles, fixtureNames, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { type Row, sortedLines } from "./support/expected-values.ts";
import { checkDamage, jsonMutationsOf } from "./support/mutate.ts";
import { col, createRuntime, or } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const [planning, reading] = await Promise.all([createRuntime({ workers: 1 }), createRuntime({ workers: 1 })]);
afterAll(() => Promise.all([planning.close(), reading.close()]));
const open = (name: string) => planning.openTable(fixturePath(name));

async function readElsewhere(scan: Scan): Promise<Row[]> {
  const texts = (await scan.plan()).splits.map((split) => JSON.stringify(split));
  return (await Promise.all(texts.map((text) => canonicalRows(reading.readSplit(text))))).flat();
}

describe("splits sent as JSON", () => {
  test.each(fixtureNames())("give the rows of %s", async (name) => {
    expect(sortedLines(await readElsewhere((await open(name)).scan()))).toEqual(sortedLines(expectedRead(name).rows));
  });

  test.each([
    ["global_btree", "id IN (3, 77, 610) OR city LIKE 'Li%'"],
    ["file_index_bitmap", undefined],
    ["pk_btree_parquet", "code BETWEEN 0 AND 500 AND city IS NOT NULL"],
    ["history", or(col("score").eq(Number.NaN), col("code").lt(2n ** 63n - 1n))],
  ])("keep the filter and index results of a scan of %s", async (name, where) => {
    const scan = (await open(name)).scan({ where });
    const rows = await canonicalRows(scan);
    expect(rows).not.toEqual([]);
    expect(sortedLines(await readElsewhere(scan))).toEqual(sortedLines(rows));
  });

  test("give a single file's rows", async () => {
    const file = await planning.openFile(fixtureFiles("pages_parquet", /^data-.*parquet$/)[0]);
    expect(await readElsewhere(file.scan())).toEqual(expectedRead("pages_parquet").rows);
  });

  test("hold every value exactly", () => {
    const values = fc.oneof(
      fc.boolean(),
      fc.double(),
      fc.constantFrom(-0, Number.NaN, 1 / 0, -1 / 0),
      fc.bigInt(),
      fc.uint8Array(),
    );
    const survives = fc.property(values, (value) => {
      expect(scalar.read(JSON.parse(JSON.stringify(scalar.write(value))), "value")).toStrictEqual(value);
    });
    fc.assert(survives, { seed: 1, numRuns: 500 });
  });

  test("hold no secret, not even one among the table's options, and need no metadata", async () => {
    const path = scratchTable("pk_deduplicate");
    const schemaFile = join(path, "schema", "schema-0");
    const schema = JSON.parse(readFileSync(schemaFile, "utf8"));
    Object.assign(schema.options, { "fs.oss.accessKeySecret": "hunter2", "my.password": "hunter2" });
    writeFileSync(schemaFile, JSON.stringify(schema));
    const options = { "s3.access-key": "hunter2", "s3.secret-key": "hunter2" };
    const scan = (await planning.openTable(path, { options })).scan();
    expect(JSON.stringify(await scan.plan())).not.toContain("hunter2");
    for (const folder of ["schema", "snapshot", "manifest"]) rmSync(join(path, folder), { recursive: true });
    expect(sortedLines(await readElsewhere(scan))).toEqual(sortedLines(expectedRead("pk_deduplicate").rows));
  });
});

describe("version-1 splits", () => {
  const folder = fileURLToPath(new URL("stored", import.meta.url));
  const text = readFileSync(join(folder, "splits-v1.json"), "utf8");
  const stored = () => JSON.parse(text.replaceAll('"/table', JSON.stringify(join(folder, "table")).slice(0, -1)));

  test("still open", async () => {
    const { scan, changes, diff } = stored();
    const cities = [
      [0, "Lima"],
      [4, "Riga"],
      [6, "Lima"],
    ];
    expect(await canonicalRows(reading.readSplit(scan[0]))).toEqual(cities);
    expect(await kindsAndIds(reading.readSplit(changes[0]))).toEqual(["+U4", "-D5", "+I6", "+I7"]);
    expect((await kindsAndIds(reading.readSplit(diff[0]))).sort()).toEqual(["+I6", "+I7", "+U4", "-D5"]);
  });

  test.each([
    ["files.0.size", "12"],
    ["files.0.minSequence", 1],
    ["files.0.schemaId", 7],
    ["files.0.rows", [4, 2]],
    ["files.0.embeddedIndex", "!"],
    ["files.0.hidden", true],
    ["files", []],
    ["runs", [[0]]],
    ["kind", "constructor"],
    ["partition", [1]],
    ["scan.query.predicate", undefined],
    ["scan.query.predicate.children.1.value", { int: "1.5" }],
    ["table.fields.0.type.kind", "int"],
    ["version", undefined],
  ])("are refused, by place, with %s set to %j", (path, value) => {
    const [split] = stored().scan;
    const keys = path.split(".");
    keys.slice(0, -1).reduce((part, key) => part[key], split)[keys[keys.length - 1]] = value;
    const refusal = { code: "INVALID_ARGUMENT", message: expect.stringContaining(`split.${path} `) };
    expect(() => reading.readSplit(split)).toThrow(expect.objectContaining(refusal));
  });

  test("are refused if they compare states with no primary key", async () => {
    const [split] = stored().diff;
    split.table.primaryKeys = [];
    await expect(reading.readSplit(split).toArrow()).rejects.toMatchObject({ code: "UNSUPPORTED" });
  });

  test("are refused if nested without end, cut short, or of a later version", () => {
    const [split] = stored().scan;
    const refusedAs = (code: string) => expect.objectContaining({ code });
    expect(() => reading.readSplit(JSON.stringify(split).slice(0, -1))).toThrow(refusedAs("INVALID_ARGUMENT"));
    expect(() => reading.readSplit({ ...split, version: 3 })).toThrow(refusedAs("UNSUPPORTED"));
    split.scan.query.predicate.children.push(split.scan.query.predicate);
    expect(() => reading.readSplit(split)).toThrow(refusedAs("INVALID_ARGUMENT"));
  });
});

describe("version-2 splits", () => {
  const folder = fileURLToPath(new URL("stored", import.meta.url));
  const text = readFileSync(join(folder, "splits-v2.json"), "utf8");
  const stored = () => JSON.parse(text.replace(/"\/(?=table|values)/g, JSON.stringify(join(folder, "/")).slice(0, -1)));

  test("still open", async () => {
    const { table, file } = stored();
    expect(await canonicalRows(reading.readSplit(table[0]))).toEqual([
      [0, "LIMA", "0.0"],
      [4, "RIGA", "6.0"],
      [6, "LIMA", null],
    ]);
    expect(await canonicalRows(reading.readSplit(file[0]))).toEqual([[5, "web", "2018-11-03", 2, "8.05"]]);
  });

  test("that hold part of a commit's changes still open", async () => {
    const parts = readFileSync(join(folder, "splits-v2-changes.json"), "utf8");
    const { diff, changes, bag } = JSON.parse(
      parts.replaceAll('"/table', JSON.stringify(join(folder, "table")).slice(0, -1)),
    );
    expect(await kindsAndIds(reading.readSplit(diff))).toEqual(["-D4"]);
    expect(await kindsAndIds(reading.readSplit(changes))).toEqual(["-D5"]);
    expect(await kindsAndIds(reading.readSplit(bag))).toEqual(["-D0", "-D1", "-D2", "-D3", "-D4", "-D5"]);
  });

  test("that hold side files, parts of a ROW and paths into a variant still open", async () => {
    const json = readFileSync(join(folder, "splits-v2-side-files.json"), "utf8");
    const [split] = JSON.parse(json.replaceAll('"/table', JSON.stringify(join(folder, "table")).slice(0, -1)));
    expect(await reading.readSplit(split).rows()).toEqual([
      { id: 2, picture: Uint8Array.of(2, 2), embedding: [3, 4], home: { a: 8, b: 4 }, "event:n": 2.5 },
    ]);
  });

  test.each([
    ["variant_keyed", ["payload"]],
    ["blobs_keyed", undefined],
  ])("are what %s gives, since version 1 has no such types", async (name, columns) => {
    const { splits } = await (await open(name)).scan({ columns }).plan();
    expect(new Set(splits.map(({ version }) => version))).toEqual(new Set([2]));
  });

  test.each([
    ["spark_edits_evolved", "diff"],
    ["spark_edits_vectors", "diff"],
    ["spark_moved_keys", "diff"],
    ["spark_moved_keys", "delta"],
  ] as const)("give the changes of %s in the mode %s, in order", async (name, mode) => {
    const scan = (await open(name)).changes({ from: 1, to: 3, mode });
    const rows = await canonicalRows(scan);
    expect(rows.map(([kind]) => kind)).toContain("-D");
    expect(await readElsewhere(scan)).toEqual(rows);
  });

  test("give the changes of paths", async () => {
    const settings = { from: 0, mode: "delta" as const, columns: ["id", "home.zip"], where: "home.zip + 1 = 151" };
    const scan = (await open("flink_edits")).changes(settings);
    expect(await readElsewhere(scan)).toContainEqual(["+I", 1, "150"]);
  });

  test.each(["table", "file"])("of a %s are read or refused when their query is damaged", async (kind) => {
    const [split] = stored()[kind];
    const read = (query) =>
      reading.readSplit({ ...split, scan: { ...split.scan, query: JSON.parse(query) } }).toArrow();
    // Only the file can tell that it has no such column.
    const code = expect.stringMatching(
      `^(INVALID_ARGUMENT|EVALUATION_FAILED${kind === "file" ? "|CORRUPT|UNSUPPORTED" : ""})$`,
    );
    const { refused } = await checkDamage(jsonMutationsOf(JSON.stringify(split.scan.query)), 200, read, { code });
    expect(refused).toBeGreaterThan(100);
  });
});

describe("shards", () => {
  const paths = (splits: ScanSplit[]) => splits.flatMap(({ files }) => files.map(({ path }) => path));

  test.each(["manifest_blocks", "pk_partitioned", "data_evolution", "empty"])("cover %s exactly once", async (name) => {
    for (const count of [1, 3, 20]) {
      const rows: Row[] = [];
      for (let index = 0; index < count; index++) {
        const table = await [planning, reading][index % 2].openTable(fixturePath(name));
        rows.push(...(await canonicalRows(table.scan({ shard: { index, count } }))));
      }
      expect(sortedLines(rows)).toEqual(sortedLines(expectedRead(name).rows));
    }
  });

  const sizesOf = (sizes: number[], count: number) => {
    const plan = { stages: [], splits: sizes.map((size) => ({ kind: "plain", files: [{ size }] })) };
    return Array.from({ length: count }, (_, index) =>
      shardOf(plan as never, { index, count }).splits.map(({ files }) => files[0].size),
    );
  };

  test("follow a fixed rule", () => {
    expect(sizesOf([2, 9, 4, 4, 3, 1], 3)).toEqual([[9], [4, 3], [2, 4, 1]]);
  });

  test("differ in size by no more than the largest split", () => {
    const balanced = fc.property(
      fc.array(fc.integer({ min: 1, max: 1e9 })),
      fc.integer({ min: 1, max: 6 }),
      (sizes, count) => {
        const loads = sizesOf(sizes, count).map((own) => own.reduce((a, b) => a + b, 0));
        expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(Math.max(0, ...sizes));
      },
    );
    fc.assert(balanced, { seed: 1 });
  });

  test("of a named snapshot do not move when commits land", async () => {
    const { path, commit } = replayedTable("history", 3);
    const table = await planning.openTable(path);
    const shard = async (index: number) =>
      paths((await table.scan({ snapshot: 3, shard: { index, count: 2 } }).plan()).splits);
    const early = await shard(0);
    commit();
    expect([...early, ...(await shard(1))].sort()).toEqual(
      paths((await table.scan({ snapshot: 3 }).plan()).splits).sort(),
    );
  });

  test("each get their own limit", async () => {
    const table = await open("manifest_blocks");
    const scans = [0, 1, 2].map((index) => table.scan({ limit: 1, shard: { index, count: 3 } }));
    expect(await Promise.all(scans.map(async (scan) => (await scan.rows()).length))).toEqual([1, 1, 1]);
  });

  test("of the command warn unless the snapshot is named", async () => {
    const scan = (...flags: string[]) => runCli("scan", fixturePath("history"), "--shard", ...flags);
    const [first, second] = [await scan("0/2", "--snapshot", "3"), await scan("1/2", "--snapshot", "3")];
    const ids = jsonLines(first.stdout + second.stdout).map(({ id }) => id);
    expect(ids.sort()).toEqual(
      expectedRead("history", { snapshot: 3 })
        .rows.map(([id]) => id)
        .sort(),
    );
    expect([first.stderr, (await scan("0/2")).stderr]).toEqual(["", expect.stringContaining("reads snapshot 5")]);
    expect([(await scan("2/2")).code, (await scan("2")).code]).toEqual([2, 2]);
  });
});

// Vector search against a model in 64-bit floats, which works on the rows that the tables' writers read back.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import type { Scan, SearchSettings } from "../packages/runtime/src/index.ts";
import { guarded, leaf, NULL, of, ref } from "./support/access-rules.ts";
import { jsonLines, runCli } from "./support/cli.ts";
import { type ExpectedRead, expectedRead, FIXTURES, fixturePath, loadExpected } from "./support/expected.ts";
import { FakeCatalog } from "./support/fake-catalog.ts";
import { FakeStore } from "./support/fake-store.ts";
import { mutationsOf, seeded } from "./support/mutate.ts";
import { CLI, createRuntime } from "./support/runtime.ts";
import { scratchFolder, scratchTable } from "./support/scratch.ts";
import { METRICS, modelScore } from "./support/vector-model.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const open = (name: string) => runtime.openTable(fixturePath(name));
const failure = (code: string, text: string) => ({ code, message: expect.stringContaining(text) });
const QUERY = [0.5, -1, 0.25, 1.5];
const ALL_LISTS = { probes: 1000 };

type Found = Record<string, unknown> & { id: number; _SCORE: number };

async function rowsOf(scan: Scan): Promise<Found[]> {
  const rows: Found[] = [];
  for await (const row of scan.rows()) rows.push(row as Found);
  return rows;
}

const idsOf = async (scan: Scan) => (await rowsOf(scan)).map(({ id }) => id);

/** Every row that has a score, best first. */
function ranked(
  name: string,
  { column, vector, metric = "l2", snapshot }: Omit<SearchSettings, "k">,
  keeps = (_: Found) => true,
): Found[] {
  const { fields, rows } = expectedRead(name, snapshot ? { snapshot } : {});
  return rows
    .map((row) => Object.fromEntries(fields.map((field, i) => [field.name, row[i]])) as Found)
    .filter((row) => row[column] !== null && keeps(row))
    .map((row) => ({ ...row, _SCORE: modelScore(metric, vector, row[column] as number[]) }))
    .sort((a, b) => b._SCORE - a._SCORE);
}

/** Each row is one of the model's, once, with its own score, and best first. */
function expectSound(found: Found[], all: Found[], k: number) {
  expect(new Set(found.map(({ id }) => id)).size).toBe(Math.min(k, all.length));
  const own = found.map(({ id }) => all.find((row) => row.id === id) ?? ({ _SCORE: Number.NaN } as Found));
  expect(found).toEqual(own.map(({ id, tag, _SCORE }) => ({ id, tag, _SCORE: expect.closeTo(_SCORE, 5) })));
  expect(found).toEqual(found.toSorted((a, b) => b._SCORE - a._SCORE));
}

function expectNearest(found: Found[], all: Found[], k: number) {
  expectSound(found, all, k);
  expect(found.map(({ _SCORE }) => _SCORE)).toEqual(all.slice(0, k).map(({ _SCORE }) => expect.closeTo(_SCORE, 5)));
}

const FILTERS = fc.constantFrom<{ where?: string; params?: string[]; keeps(row: Found): boolean }>(
  { keeps: () => true },
  { where: "tag = ?", params: ["t1"], keeps: ({ tag }) => tag === "t1" },
  { where: "id % 19 = 2", keeps: ({ id }) => id % 19 === 2 },
  { where: "id > 5000", keeps: () => false },
);

describe.each([
  ["ivf_flat", "near", 4],
  ["ivf_flat", "angle", 4],
  ["ivf_flat", "dot", 4],
  ["ivf_flat_side_files", "near", 4],
  ["vectors_keyed", "near", 4],
  ["vectors_keyed", "wide", 4],
  ["vector_files", "embedding", 3],
])("%s, by %s", (name, column, length) => {
  const searches = fc.record({
    vector: fc.array(
      fc.integer({ min: -128, max: 128 }).map((n) => n / 64),
      { minLength: length, maxLength: length },
    ),
    metric: fc.constantFrom(...METRICS),
    k: fc.constantFrom(1, 3, 10, 70, 20_000),
    filter: FILTERS,
  });

  test("gives the nearest rows that pass, with an index that is read whole too, and sound ones with part of it", async () => {
    const table = await open(name);
    const property = fc.asyncProperty(fc.noBias(searches), async ({ filter: { keeps, ...filter }, ...drawn }) => {
      const settings = { ...drawn, ...filter, column, columns: ["id", "tag"] };
      const all = ranked(name, settings, keeps);
      expectNearest(await rowsOf(table.search(settings)), all, drawn.k);
      if (!name.startsWith("ivf")) return;
      expectNearest(await rowsOf(table.search({ ...settings, approximate: ALL_LISTS })), all, drawn.k);
      expectSound(await rowsOf(table.search({ ...settings, approximate: { probes: 1 } })), all, drawn.k);
    });
    await fc.assert(property, seeded(7));
  });
});

describe("an exact search", () => {
  const odd = { column: "near", vector: [1, 0], k: 10, columns: ["id"], where: "id < 8" };

  test("gives every column and then the score, and scores each vector once", async () => {
    const settings = { column: "angle", vector: new Float32Array(QUERY), k: 2, snapshot: 5 };
    const scan = (await open("ivf_flat")).search(settings);
    const rows = await rowsOf(scan);
    expect(Object.keys(rows[0])).toEqual(["id", "tag", "near", "angle", "dot", "_SCORE"]);
    const model = ranked("ivf_flat", settings).slice(0, 2);
    expect(rows.map(({ id, angle }) => [id, [...(angle as number[])]])).toEqual(
      model.map(({ id, angle }) => [id, angle]),
    );
    expect(scan.metrics()["search.rows-scored"]).toBe(220);
  });

  test.each([
    ["l2", [1, 1, 1 / 2, 1 / 10, 0]],
    ["cosine", [1, 1, 0, -1]],
    ["inner_product", [Number.POSITIVE_INFINITY, 1, 1, 0, -2]],
  ] as const)("by %s leaves out nulls and NaN, in its count too", async (metric, scores) => {
    const scan = (await open("vectors_odd")).search({ ...odd, metric });
    expect((await rowsOf(scan)).map(({ _SCORE }) => _SCORE)).toEqual(scores);
    expect(await scan.count()).toBe(scores.length);
  });

  test("gives the winners' blobs, as bytes or as handles", async () => {
    const table = await open("ivf_flat_side_files");
    const settings = { column: "near", vector: QUERY, k: 3, columns: ["image"] };
    const images = ranked("ivf_flat_side_files", settings)
      .slice(0, 3)
      .map(({ id }) => `image ${id}`);
    const rows = await rowsOf(table.search(settings));
    expect(rows.map(({ image }) => Buffer.from(image as Uint8Array).toString())).toEqual(images);
    const handles = await rowsOf(table.search({ ...settings, options: { "blob-as-descriptor": "true" } }));
    expect(handles).toMatchObject(images.map(({ length }) => ({ image: { size: length } })));
  });

  test("breaks ties by key or row ID", async () => {
    const zero = { column: "near", vector: [0, 0, 0, 0], k: 4, metric: "cosine" } as const;
    expect(await idsOf((await open("vectors_keyed")).search(zero))).toEqual([0, 1, 2, 3]);
    expect(await idsOf((await open("ivf_flat")).search(zero))).toEqual([1, 2, 3, 5]);
  });

  test("takes a path, a k of 0, and _SCORE among the columns", async () => {
    const table = await open("vectors_odd");
    expect(await idsOf(table.search({ ...odd, column: "doc.near", vector: [4.5, 1], k: 3 }))).toEqual([5, 3, 7]);
    expect(await rowsOf(table.search({ ...odd, k: 0 }))).toEqual([]);
    const scan = (await open("ivf_flat")).search({ column: "near", vector: QUERY, k: 1, columns: ["_SCORE", "id"] });
    expect(Object.keys((await rowsOf(scan))[0])).toEqual(["id", "_SCORE"]);
  });

  test.each([
    [{ where: undefined }, "EVALUATION_FAILED", "has 2 numbers, but a row's near has 3"],
    [{ columns: undefined }, "INVALID_ARGUMENT", "the table has its own"],
    [{ column: "id" }, "INVALID_ARGUMENT", "is INT. A search needs"],
    [{ column: "nera" }, "UNKNOWN_COLUMN", '"near"'],
    [{ vector: [1e60, 0] }, "INVALID_ARGUMENT", "does not fit a FLOAT"],
    [{ vector: [1, Number.NaN] }, "INVALID_ARGUMENT", "NaN at index 1"],
    [{ vector: [1, null] }, "INVALID_ARGUMENT", "null at index 1"],
    [{ vector: [[1, 0]] }, "INVALID_ARGUMENT", "an array or an object at index 0"],
    [{ vector: "[1, 0]" }, "INVALID_ARGUMENT", "array of numbers"],
    [{ vector: Buffer.alloc(8) }, "INVALID_ARGUMENT", "array of numbers"],
    [{ vector: [] }, "INVALID_ARGUMENT", "not empty"],
    [{ vector: new Float32Array(70_000) }, "LIMIT_EXCEEDED", "length of the vector"],
    [{ k: undefined }, "INVALID_ARGUMENT", "needs k"],
    [{ k: 1.5 }, "INVALID_ARGUMENT", "k must be"],
    [{ limit: 3 }, "INVALID_ARGUMENT", 'no setting "limit"'],
    [{ metric: "dot" }, "INVALID_ARGUMENT", "inner_product"],
    [{ approximate: "yes" }, "INVALID_ARGUMENT", "approximate must be"],
    [{ approximate: { probes: 0 } }, "INVALID_ARGUMENT", "probes must be"],
  ])("refuses case %#, saying $2", async (wrong, code, text) => {
    const table = await open("vectors_odd");
    const search = async () => rowsOf(table.search({ ...odd, ...wrong } as SearchSettings));
    await expect(search()).rejects.toMatchObject(failure(code, text));
  });

  test("follows its advice on uneven vectors, and knows a VECTOR's length", async () => {
    const even = (await open("vectors_odd")).search({ ...odd, vector: [0, 0, 0], where: "size(near) = 3" });
    expect(await idsOf(even)).toEqual([8]);
    const short = (await open("ivf_flat")).search({ column: "near", vector: [1], k: 1 });
    await expect(short.explain()).rejects.toMatchObject(
      failure("INVALID_ARGUMENT", "of 4 numbers, but the vector has 1"),
    );
  });
});

describe("an approximate search", () => {
  const near = { column: "near", vector: QUERY, k: 5, columns: ["id", "tag"], approximate: ALL_LISTS };
  const { at, searches } = loadExpected("ivf_flat").reads[1] as ExpectedRead & {
    searches: {
      column: string;
      metric: SearchSettings["metric"];
      vector: number[];
      probes: number;
      found: number[][];
    }[];
  };

  test("finds what pypaimon finds in as many lists, misses included, and reads only the winners' vectors", async () => {
    const table = await open("ivf_flat");
    let misses = 0;
    for (const { probes, found, ...search } of searches) {
      // pypaimon picks lists by distance under any metric.
      if (search.metric === "inner_product" && probes < 4) continue;
      const scan = table.search({ ...search, ...at, k: 5, columns: ["id"], approximate: { probes } });
      const rows = await rowsOf(scan);
      expect(rows).toEqual(found.map(([id, score]: number[]) => ({ id, _SCORE: expect.closeTo(score, 5) })));
      expect(scan.metrics()).toMatchObject({ "index.vector-lists": 2 * probes, "search.rows-scored": 5 });
      misses += Number(ranked("ivf_flat", { ...search, ...at }).some(({ id }, i) => i < 5 && id !== rows[i].id));
    }
    expect(misses).toBeGreaterThan(0);
  });

  test("finds a vector that was rewritten since the index was built", async () => {
    const scan = (await open("ivf_flat")).search({ ...near, vector: [9, 9, 9, 9], k: 1, approximate: { probes: 1 } });
    expect(await rowsOf(scan)).toEqual([{ id: 170, tag: "t2", _SCORE: 1 }]);
    expect(await scan.explain()).toMatchObject({
      indexes: ["ivf-flat(near)"],
      stages: expect.arrayContaining([{ name: "vector index", unit: "rows", before: 160, kept: expect.any(Number) }]),
      passedOver: [expect.stringContaining("may have been updated")],
    });
  });

  test("reads an index on an object store", async () => {
    const store = await FakeStore.start(FIXTURES);
    onTestFinished(() => store.close());
    const table = await runtime.openTable(store.path("tables.db/ivf_flat_side_files"), { options: store.options });
    const scan = table.search(near);
    expectNearest(await rowsOf(scan), ranked("ivf_flat_side_files", near), near.k);
    expect(scan.metrics()["index.vector-lists"]).toBe(6);
  });

  test("keeps the centroids, and opens the index of no other partition", async () => {
    const table = await open("ivf_flat_side_files");
    await table.search(near).explain();
    const scan = table.search({ ...near, where: "tag = 't0'" });
    await scan.explain();
    expect(scan.metrics()).toMatchObject({ "index.page-hits": 2, "index.page-misses": 0, "index.vector-lists": 2 });
  });

  test.each([
    ["ivf_flat", { metric: "cosine" }, "ivf-flat(near): it was built for l2, and the search is by cosine"],
    ["ivf_flat", { approximate: false }, "ivf-flat(near): the search is not approximate"],
    ["ivf_flat", { k: 10_001 }, "ivf-flat(near): k is above 10000"],
    ["ivf_flat", { options: { "global-index.enabled": "false" } }, "ivf-flat(near): global-index.enabled is false"],
    ["other_indexes", { column: "sq" }, "ivf-sq(sq): this type of index is not read"],
    ["other_indexes", { column: "rq" }, "ivf-rq(rq): this type of index is not read"],
  ])("on %s with %j says why it is exact", async (name, more, reason) => {
    const settings = { ...near, ...more } as SearchSettings;
    const scan = (await open(name)).search(settings);
    expect(await scan.explain()).toMatchObject({ indexes: [], passedOver: [reason] });
    expectNearest(await rowsOf(scan), ranked(name, settings), settings.k);
  });

  test("a scan names the full-text index of its filter's column", async () => {
    const table = await open("other_indexes");
    expect(String(await table.scan({ where: "tag = 't1'" }).explain())).toMatch(/passed over +full-text\(tag\)/);
    expect(await table.scan({ where: "id = 1" }).explain()).not.toHaveProperty("passedOver");
  });

  test("gives k sound rows whatever is damaged in the index", async () => {
    const path = scratchTable("ivf_flat_side_files");
    const file = join(path, "index", readdirSync(join(path, "index"))[0]);
    const table = await runtime.openTable(path, { options: { "btree-index.cache-size": "0" } });
    const all = ranked("ivf_flat_side_files", near);
    let distrusted = 0;
    const property = fc.asyncProperty(mutationsOf(readFileSync(file)), async (bytes) => {
      writeFileSync(file, bytes);
      const scan = table.search(near);
      const isDistrusted = (await scan.explain()).distrusted.length > 0;
      (isDistrusted ? expectNearest : expectSound)(await rowsOf(scan), all, near.k);
      distrusted += Number(isDistrusted);
    });
    await fc.assert(property, { ...seeded(25), endOnFailure: true });
    expect(distrusted).toBeGreaterThan(2);
  });
});

test.each([false, ALL_LISTS])("a catalog's row filter and masks hold, with approximate %j", async (approximate) => {
  const server = await FakeCatalog.start(FIXTURES);
  onTestFinished(() => server.close());
  const settings = { column: "near", vector: QUERY, k: 7, columns: ["id", "tag"], approximate };
  const search = async (rules: object) => {
    server.entries["tables.ivf_flat"] = guarded(rules);
    return (await runtime.openCatalog("w", { options: server.options }).openTable("tables.ivf_flat")).search(settings);
  };
  const hidden = await search({
    filters: [leaf(ref("tag", "STRING"), "EQUAL", "t2")],
    masks: { tag: of("CONCAT", "***") },
  });
  const seen = ranked("ivf_flat", settings, ({ tag }) => tag === "t2").map((row) => ({ ...row, tag: "***" }));
  expectNearest(await rowsOf(hidden), seen, 7);
  expect((await hidden.explain()).stages).toEqual([]);
  expect(await rowsOf(await search({ masks: { near: NULL } }))).toEqual([]);
});

describe("the command", () => {
  const words = ["search", fixturePath("ivf_flat"), "--column", "near", "--k", "3", "--columns", "id,tag"];
  const all = ranked("ivf_flat", { column: "near", vector: QUERY });

  test("reads the vector from stdin, and explains a search for one in a file", async () => {
    const printed = execFileSync(process.execPath, [CLI, ...words, "--vector", "-", "--workers", "1"], {
      input: JSON.stringify(QUERY),
    });
    expectNearest(jsonLines(String(printed)), all, 3);
    const file = join(scratchFolder(), "query.json");
    writeFileSync(file, JSON.stringify(QUERY));
    const { stdout } = await runCli(...words, "--vector", file, "--probes", "1", "--explain");
    expect(stdout).toMatch(/the 3 nearest in near, by l2.*indexes +ivf-flat\(near\)/s);
  });

  test("names the flag that is missing", async () => {
    expect(await runCli(...words)).toMatchObject({ code: 2, stderr: "paimon-scan: search needs --vector.\n" });
  });
});

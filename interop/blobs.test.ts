// Blobs that are too large for a fixture, or that name files by where they were written.
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, renameSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { expect, onTestFinished, test } from "vitest";
import type { BlobHandle } from "../packages/runtime/src/index.ts";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { type Row, sortedLines } from "../test/support/expected-values.ts";
import { FakeStore } from "../test/support/fake-store.ts";
import { createRuntime } from "../test/support/runtime.ts";
import { times } from "./data/random.ts";
import { create, write } from "./fixtures/fixture.ts";
import { arrayOf, blobAt, fields, mapOf, type Step, vectorOf } from "./java/steps.ts";
import { startJavaAndRuntime } from "./java/test-setup.ts";

const { java, runtime, folder } = await startJavaAndRuntime(1);

const ALLOWED = "external-paths.allowed";
const AS_DESCRIPTORS = { "blob-as-descriptor": "true" };
const EVOLVING = { "row-tracking.enabled": "true", "data-evolution.enabled": "true" };
const ONE_BLOB = fields({ id: "INT NOT NULL", b: "BLOB" });
const KINDS = {
  append: (columns = ONE_BLOB, options = {}) => create(columns, { ...EVOLVING, ...options }),
  keyed: (columns = ONE_BLOB, options = {}) => create(columns, { bucket: "1", ...options }, { primaryKeys: ["id"] }),
};

const noise = (seed: number, outputLength: number) =>
  createHash("shake128", { outputLength }).update(`${seed}`).digest();
const digest = (bytes: unknown) =>
  createHash("sha1")
    .update(bytes as Uint8Array)
    .digest("hex");

async function written(name: string, steps: Step[]) {
  const path = join(folder, "db.db", name);
  for (const step of steps) await java.apply(path, step);
  return path;
}

async function linesOf(path: string, options = {}) {
  return sortedLines(await canonicalRows((await runtime.openTable(path, { options })).scan()));
}

test.each(["append", "keyed"] as const)("%s: large blobs, and few of many from a remote store", async (kind) => {
  const blobs = times(60, (id) => noise(id, id === 59 ? 4_500_000 : 64_000));
  const rows = blobs.map((bytes, id): Row => [id, bytes.toString("hex")]);
  await written(`large_${kind}`, [
    KINDS[kind](ONE_BLOB, { "blob-field": "b", "blob.target-file-size": "1 mb" }),
    write(rows),
  ]);
  const store = await FakeStore.start(folder);
  onTestFinished(() => store.close());
  const table = await runtime.openTable(store.path(`db.db/large_${kind}`), {
    options: { ...store.options, "store.stall-timeout": "1 min" },
  });
  const digestsOf = async (query: object) => (await table.scan(query).rows()).map(({ b }) => digest(b)).sort();
  const bytesMoved = () => store.requests.splice(0).reduce((total, { range }) => total + (range?.length ?? 0), 0);

  expect(await digestsOf({ where: "id % 2 = 0 AND id < 20" })).toEqual(times(10, (i) => digest(blobs[2 * i])).sort());
  expect(bytesMoved() / (10 * 64_000)).toBeLessThan(1.05);
  expect(await digestsOf({ where: "id > 3", limit: 2 })).toHaveLength(2);
  expect(bytesMoved() / (2 * 64_000)).toBeLessThan(1.1);
  expect(await digestsOf({})).toEqual(blobs.map(digest).sort());

  const [{ b }] = await table.scan({ where: "id = 59", options: AS_DESCRIPTORS }).rows();
  const server = createServer((request, response) => {
    void pipeline((b as BlobHandle).stream({ start: Number(request.url?.slice(1)) }), response);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  for (const start of [0, 2_000_001]) {
    const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}/${start}`);
    expect(digest(Buffer.from(await response.arrayBuffer()))).toBe(digest(blobs[59].subarray(start)));
  }
});

test.each([
  ["append", "parquet"],
  ["keyed", "orc"],
  ["keyed", "avro"],
] as const)("%s, %s: descriptors of the user's files", async (kind, format) => {
  const media = join(folder, `media ${kind} ${format}`);
  const [photo, film] = ["photo é%41.bin", "film"].map((name) => join(media, name));
  mkdirSync(media);
  writeFileSync(photo, noise(1, 100));
  const values = [blobAt(photo), blobAt(`file:${photo}`, 10, 20), blobAt(photo, 40), blobAt(photo, 100, 0), null];
  const path = await written(`described_${kind}_${format}`, [
    KINDS[kind](ONE_BLOB, { "blob-descriptor-field": "b", "file.format": format }),
    write(values.map((value, id) => [id, value])),
  ]);
  const options = { [ALLOWED]: media };
  expect(await linesOf(path, options)).toEqual(sortedLines((await java.read(path)).rows));
  await expect(linesOf(path)).rejects.toMatchObject({ code: "FORBIDDEN", option: ALLOWED });
  await expect(linesOf(path, { [ALLOWED]: media.slice(0, -1) })).rejects.toMatchObject({ code: "FORBIDDEN" });

  const table = await runtime.openTable(path, { options: AS_DESCRIPTORS });
  const sizesOf = async (given = {}) =>
    (await table.scan({ orderBy: "id", options: given }).rows()).map(({ b }) => (b as BlobHandle | null)?.size);
  expect(await sizesOf(options)).toEqual([100, 20, 60, 0, undefined]);
  expect(await sizesOf()).toEqual([null, 20, null, 0, undefined]);

  writeFileSync(film, "");
  truncateSync(film, 3 * 2 ** 30);
  await java.apply(path, write([[9, blobAt(film)]]));
  const advice = { code: "LIMIT_EXCEEDED", option: "blob-as-descriptor", file: film };
  await expect(linesOf(path, options)).rejects.toMatchObject(advice);
  const [{ b }] = await table.scan({ where: "id = 9", options }).rows();
  await expect((b as BlobHandle).bytes()).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  expect(await (b as BlobHandle).bytes({ start: 3 * 2 ** 30 - 2 })).toEqual(new Uint8Array(2));
});

test("a pack that was written for a postponed bucket is found in a moved table, or where it was if that is allowed", async () => {
  const path = await written("postponed", [
    KINDS.keyed(ONE_BLOB, { "blob-field": "b", bucket: "-2" }),
    write(times(5, (id) => [id, noise(id, 9).toString("hex")])),
    { op: "placePostponed", buckets: 2 },
  ]);
  const lines = sortedLines((await java.read(path)).rows);
  const [moved, bare] = [`${path}_moved`, `${path}_bare`];
  cpSync(path, bare, { recursive: true, filter: (file) => !file.endsWith(".blob") });
  await expect(linesOf(bare)).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(await linesOf(bare, { [ALLOWED]: path })).toEqual(lines);
  const [{ b }] = await (await runtime.openTable(bare))
    .scan({ where: "id = 3", options: { ...AS_DESCRIPTORS, [ALLOWED]: path } })
    .rows();
  expect(Buffer.from(await (b as BlobHandle).bytes())).toEqual(noise(3, 9));
  renameSync(path, moved);
  expect(await linesOf(moved)).toEqual(lines);
});

test("the first rows of an order fetch only their own blobs, whatever the key", async () => {
  const columns = fields({
    p: "INT NOT NULL",
    x: "INT NOT NULL",
    y: "INT NOT NULL",
    b: "BLOB",
    v: vectorOf("FLOAT", 1),
  });
  const hex = (i: number) => noise(i, 4).toString("hex");
  // The ranks are a shuffle of the rows.
  const rankOf = (i: number) => (i * 37) % 400;
  const path = await written("grid", [
    create(columns, { bucket: "1", "blob-field": "b" }, { primaryKeys: ["p", "x", "y"], partitionKeys: ["p"] }),
    write(times(400, (i) => [i % 2, (i >> 1) % 20, Math.floor(i / 40), hex(rankOf(i)), [rankOf(i)]])),
  ]);
  const table = await runtime.openTable(path);
  for (const k of [30, 100]) {
    for (const scan of [table.search({ column: "v", vector: [0], k }), table.scan({ orderBy: "v[0]", limit: k })]) {
      expect((await scan.rows()).map(({ b }) => Buffer.from(b as Uint8Array).toString("hex"))).toEqual(times(k, hex));
      expect(scan.metrics()["read.blobs"]).toBe(k);
    }
  }
});

test("a sort holds the blobs that it returns, and stops fetching once they do not fit", async () => {
  const media = join(folder, "sparse");
  writeFileSync(media, "");
  truncateSync(media, 2 ** 21);
  const path = await written("sorted", [
    KINDS.append(ONE_BLOB, { "blob-descriptor-field": "b" }),
    write(times(200, (id) => [id, blobAt(media, 0, 2 ** 20 + id)])),
  ]);
  await using small = await createRuntime({ workers: 1, options: { "memory-limit": "32 mb", [ALLOWED]: folder } });
  const table = await small.openTable(path);
  const whole = table.scan({ orderBy: "id DESC", limit: 199 });
  await expect(whole.rows()).rejects.toMatchObject({ code: "LIMIT_EXCEEDED", option: "memory-limit" });
  expect(whole.metrics()["read.blobs"] ?? 0).toBeLessThan(100);
  const lengths = await table.scan({ select: "id, length(b) AS n", orderBy: "n DESC", limit: 199 }).rows();
  expect(lengths).toEqual(times(199, (i) => ({ id: 199 - i, n: 2 ** 20 + 199 - i })));
});

test.each(["append", "keyed"] as const)("%s: arrays of more blobs than are fetched at once", async (kind) => {
  const rows = [3000, 1000, 3000, 5000, 0, 2].map(
    (count, id): Row => [id, times(count, (i) => (i % 9 ? `0${id}` : null))],
  );
  const columns = [ONE_BLOB[0], { name: "b", type: arrayOf("BLOB") }];
  const path = await written(`arrays_${kind}`, [KINDS[kind](columns, { "blob-field": "b" }), write(rows)]);
  expect(await linesOf(path)).toEqual(sortedLines(rows));
});

test("maps of blobs with every type of key", async () => {
  const keys = {
    BOOLEAN: [true, false],
    TINYINT: [-128, 7],
    SMALLINT: [-300, 7],
    INT: [-70_000, 7],
    BIGINT: ["-9007199254740993", "7"],
    "DECIMAL(5, 2)": ["-1.25", "300.00"],
    "DECIMAL(30, 2)": ["-1234567890123456789012345.25", "1.28"],
    DATE: ["1969-12-31", "2022-01-08"],
    "TIME(3)": ["00:00:00.000", "23:59:59.999"],
    BYTES: ["", "00ff"],
  };
  const maps = Object.keys(keys).map((key, i) => ({ name: `m${i}`, type: mapOf(key, "BLOB") }));
  const values = Object.values(keys).map(([a, b]) => ({
    map: [
      [a, "01"],
      [b, null],
    ],
  }));
  const path = await written("keys", [KINDS.append([ONE_BLOB[0], ...maps]), write([[1, ...values] as Row])]);
  expect(await linesOf(path)).toEqual(sortedLines((await java.read(path)).rows));
});

test("a web server's redirect does not take a descriptor past the allowed paths", async () => {
  const asked: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    asked.push(url);
    if (url === "/media/moved") response.writeHead(302, { location: "/private" });
    response.end("abc");
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const media = `http://127.0.0.1:${(server.address() as AddressInfo).port}/media`;
  const path = await written("redirected", [
    KINDS.append(ONE_BLOB, { "blob-descriptor-field": "b" }),
    write(["here", "moved"].map((name, id) => [id, blobAt(`${media}/${name}`, 0, 3)])),
  ]);
  const options = { [ALLOWED]: media };
  const table = await runtime.openTable(path, { options });
  expect(await table.scan({ where: "id = 0" }).rows()).toEqual([{ id: 0, b: Uint8Array.of(97, 98, 99) }]);

  const refusal = { code: "FORBIDDEN", message: expect.stringContaining("redirects") };
  const moved = table.scan({ where: "id = 1" });
  await expect(moved.rows()).rejects.toMatchObject(refusal);
  await expect(runtime.readSplit((await moved.plan()).splits[0], { options }).rows()).rejects.toMatchObject(refusal);
  const [{ b }] = await table.scan({ where: "id = 1", options: AS_DESCRIPTORS }).rows();
  await expect((b as BlobHandle).bytes()).rejects.toMatchObject(refusal);
  expect(asked).not.toContain("/private");
});

import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { inspect } from "node:util";
import fc from "fast-check";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { guarded, leaf, NULL, ref } from "./support/access-rules.ts";
import { storeOptions } from "./support/edit-metadata.ts";
import { expectedRead, FIXTURES, fixtureFiles, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { type Row, sortedLines } from "./support/expected-values.ts";
import { FakeCatalog } from "./support/fake-catalog.ts";
import { FakeStore } from "./support/fake-store.ts";
import { Mirror } from "./support/mirror.ts";
import { checkDamage, mutationsOf } from "./support/mutate.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const [APPEND, KEYED] = ["blobs_append", "blobs_keyed"];
const AS_DESCRIPTORS = { "blob-as-descriptor": "true" };
const ALLOWED = "external-paths.allowed";

const store = await FakeStore.start(dirname(fixturePath(KEYED)));
const runtime = await createRuntime({ workers: 1, options: store.options });
afterAll(() => Promise.all([runtime.close(), store.close()]));

// biome-ignore lint/suspicious/noExplicitAny: a row's values are bytes or handles, at any depth
type Any = any;
const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");
const blobRequests = () => store.requests.filter(({ key }) => key.endsWith(".blob"));

/** A row of bytes or of handles, as Java's rows are recorded. */
async function recorded(value: Any): Promise<Any> {
  if (value === null || typeof value !== "object") return value;
  if (value instanceof Uint8Array) return hex(value);
  if ("stream" in value) return hex(await value.bytes());
  if (value instanceof Map) return { map: await recorded([...value]) };
  return Promise.all(Object.values(value).map(recorded));
}

describe.each([APPEND, KEYED])("%s", (name) => {
  const { rows } = expectedRead(name);
  const open = (options = {}) => runtime.openTable(store.path(name), { options });
  const [id, , image] = rows.find((row) => (row[2] as string | null)?.length) as [number, string, string];

  test("handles give the bytes: whole, in ranges and as streams", async () => {
    const table = await open(AS_DESCRIPTORS);
    store.reset();
    const [{ image: handle }]: Any[] = await table.scan({ columns: ["image"], where: `id = ${id}` }).rows();
    const bytes = Buffer.from(image, "hex");
    expect(JSON.parse(JSON.stringify(handle))).toEqual({ uri: handle.uri, offset: handle.offset, size: bytes.length });
    expect(inspect(handle, { showHidden: true, depth: 9 })).not.toContain("secret");
    expect(blobRequests().every(({ range }) => range && range.offset > handle.offset)).toBe(true);
    for (const [start, end] of [[0], [3, 7], [5, 5], [7, 3], [2, 1e6], [1e6], [0, 1 / 0], [1 / 0]]) {
      expect(hex(await handle.bytes({ start, end }))).toBe(hex(bytes.subarray(start, end)));
      const chunks: Uint8Array[] = [];
      for await (const chunk of handle.stream({ start, end })) chunks.push(chunk);
      expect(hex(Buffer.concat(chunks))).toBe(hex(bytes.subarray(start, end)));
    }
    await expect(handle.bytes({ start: -1 })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await expect(handle.bytes({ length: 1 })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await expect(handle.bytes({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "ABORTED" });
    const local = await runtime.openTable(fixturePath(name));
    expect(sortedLines(await recorded(await local.scan({ options: AS_DESCRIPTORS }).rows()))).toEqual(
      sortedLines(rows),
    );
  });

  test("in Arrow a descriptor is Java's, and names the bytes", async () => {
    const table = await runtime.openTable(fixturePath(name), { options: AS_DESCRIPTORS });
    const [[text]] = await canonicalRows(table.scan({ columns: ["image"], where: `id = ${id}` }));
    const value = Buffer.from(text as string, "hex");
    expect(value.toString("latin1", 0, 9)).toBe("\x02CSEDBOLB");
    expect(value.length).toBe(29 + value.readInt32LE(9));
    const [offset, length] = [16, 8].map((back) => Number(value.readBigInt64LE(value.length - back)));
    expect(hex(readFileSync(value.subarray(13, -16)).subarray(offset, offset + length))).toBe(image);
  });

  test("only the blobs that are returned are fetched", async () => {
    const table = await open();
    const [{ image: handle }]: Any[] = await table.scan({ where: `id = ${id}`, options: AS_DESCRIPTORS }).rows();
    const record = { offset: handle.offset - 4, length: image.length / 2 + 16 };
    const columns = ["id", "image"];
    const reads = [
      () => table.scan({ columns, where: `id = ${id}` }).rows(),
      () => table.scan({ columns, orderBy: `abs(id - ${id})`, limit: 1 }).rows(),
    ];
    for (const read of reads) {
      store.reset();
      expect(await recorded(await read())).toEqual([[id, image]]);
      // The worker holds the indexes that it has read, but an update may have left another.
      const ofRecords = blobRequests().filter(({ key, range }) => {
        const { length } = readFileSync(join(dirname(fixturePath(name)), key));
        return range && range.offset + range.length < length;
      });
      expect(ofRecords.map(({ range }) => range)).toEqual([record]);
    }
    const present = rows.filter((row) => row[2] !== null).length;
    const counting = table.scan({ select: "count(image) AS n" });
    const testing = table.scan({ select: "image IS NULL AS absent" });
    const limited = table.scan({ columns: ["image"], where: "image IS NOT NULL", limit: 1 });
    expect(await counting.rows()).toEqual([{ n: BigInt(present) }]);
    expect((await testing.rows()).filter(({ absent }) => !absent)).toHaveLength(present);
    expect(await limited.count()).toBe(1);
    expect([counting, testing, limited].map((scan) => scan.metrics()["read.blobs"] ?? 0)).toEqual([0, 0, 0]);
  });

  test("a value is computed from the bytes, or refused", async () => {
    const table = await runtime.openTable(fixturePath(name));
    const select = "id, length(image) AS n, pages[0] AS first, size(pages) AS pages";
    const computed = rows.map(([id, , image, pages]: Any) => [
      id,
      image === null ? null : image.length / 2,
      pages?.[0] ?? null,
      pages?.length ?? null,
    ]);
    expect(sortedLines(await canonicalRows(table.scan({ select })))).toEqual(sortedLines(computed));
    const [longest] = await table.scan({ select: "length(image) AS n", orderBy: "n DESC", limit: 1 }).rows();
    expect(longest.n).toBe(Math.max(...computed.map(([, n]) => n)));
    const lengths = computed.map(([id, n]) => [id, n]).sort((a, b) => (b[1] ?? -1) - (a[1] ?? -1) || a[0] - b[0]);
    for (const limit of [3, undefined]) {
      const ranked = table.scan({ select: "id, length(image) AS n", orderBy: "n DESC, id", limit });
      expect(await canonicalRows(ranked)).toEqual(lengths.slice(0, limit));
    }
    for (const options of [{}, AS_DESCRIPTORS]) {
      const most = table.scan({ select: "id, size(pages) AS n", orderBy: "n DESC", limit: 1, options });
      expect((await most.rows())[0].n).toBe(Math.max(...computed.map(([, , , n]) => n)));
      expect(most.metrics()["read.blobs"] ?? 0).toBe(0);
    }
    const picked = await table.scan({ select: "id, pages[0] AS first", options: AS_DESCRIPTORS }).rows();
    expect(sortedLines(await recorded(picked))).toEqual(sortedLines(computed.map(([id, , first]) => [id, first])));
    const withKey = await table.scan({ where: "sizes['key 1'] IS NOT NULL AND size(sizes) > 2" }).count();
    expect(withKey).toBe(
      rows.filter(([, , , , sizes]: Any) => sizes?.map.length > 2 && new Map(sizes.map).get("key 1") !== null).length,
    );

    const refused = [
      { where: "image = x'00'" },
      { where: "id = 1 OR length(image) > 3" },
      { where: "pages[0] = x'00'" },
      { where: "array_contains(pages, x'00')" },
      { orderBy: "image", limit: 1 },
      { select: "image, count(*)", groupBy: "image" },
      { select: "max(image)" },
      { select: "count(DISTINCT image)" },
      { select: "length(image)", options: AS_DESCRIPTORS },
      { select: "coalesce(image, x'00')", options: AS_DESCRIPTORS },
    ];
    for (const query of refused) {
      const message = expect.stringMatching(/^Column "(image|pages)"/);
      await expect(table.scan(query).rows(), JSON.stringify(query)).rejects.toMatchObject({
        code: "UNSUPPORTED",
        message,
      });
    }
  });

  test("stored splits and diffs give the bytes", async () => {
    const table = await runtime.openTable(fixturePath(name));
    const read: Row[] = [];
    for (const split of (await table.scan().plan()).splits) {
      read.push(...(await canonicalRows(runtime.readSplit(JSON.stringify(split)))));
    }
    expect(sortedLines(read)).toEqual(sortedLines(rows));
    const states = loadExpected(name).reads.slice(1);
    for (const [before, after] of states.slice(1).map((later, i) => [states[Math.max(0, i - 1)], later])) {
      const mirror = new Mirror({ key: name === KEYED ? [0, 1] : [] }, before.rows);
      const range = { from: before.at.snapshot as number, to: after.at.snapshot, mode: "diff" } as const;
      // A blob that a compaction has moved is no change.
      expect(mirror.apply(await canonicalRows(table.changes(range)))).toBe(0);
      expect(sortedLines(mirror.rows())).toEqual(sortedLines(after.rows));
    }
  });

  test("a flipped bit in any blob fails a scan and a whole read of its handle", async () => {
    const copy = scratchTable(name);
    const table = await runtime.openTable(copy);
    const described: Any[] = await table.scan({ options: AS_DESCRIPTORS }).rows();
    const handles = {
      image: described.map(({ image }) => image),
      pages: described.flatMap(({ pages }) => pages ?? []),
      sizes: described.flatMap(({ sizes }) => [...(sizes?.values() ?? [])]),
    };
    for (const [column, all] of Object.entries(handles)) {
      const handle = all.find((one) => one?.size > 0);
      const bytes = readFileSync(handle.uri);
      bytes[handle.offset] ^= 1;
      writeFileSync(handle.uri, bytes);
      const failure = { code: "CORRUPT", file: handle.uri };
      await expect(table.scan({ columns: [column] }).toArrow()).rejects.toMatchObject(failure);
      // In a blob file, an element has no checksum of its own.
      if (column !== "image" && name === APPEND) continue;
      await expect(handle.bytes()).rejects.toMatchObject(failure);
      await expect(handle.stream()[Symbol.asyncIterator]().next()).rejects.toMatchObject(failure);
    }
  });
});

test("a lookup fetches its own blob and no neighbour's, however often it is made", async () => {
  const table = await runtime.openTable(store.path(KEYED));
  const { rows } = expectedRead(KEYED);
  const [id, shelf, image] = rows.find((row) => row[0] === 8) as [number, string, string];
  store.reset();
  for (let i = 0; i < 5; i++)
    expect(await recorded(await table.get({ id, shelf }, { columns: ["image"] }))).toEqual([image]);
  expect(blobRequests().map(({ range }) => range?.length)).toEqual(Array(5).fill(image.length / 2 + 16));
  const keys = rows.map(([id, shelf]) => ({ id: id as number, shelf: shelf as string }));
  const absent = Array.from({ length: 70 }, (_, i) => ({ id: 100 + i, shelf: "c" }));
  for (const options of [{}, AS_DESCRIPTORS]) {
    const found = await table.getMany([...absent, ...keys], { options });
    expect(sortedLines(await recorded(found.slice(absent.length)))).toEqual(sortedLines(rows));
  }
});

test("a descriptor of the user's is not followed out of the table's folder", async () => {
  // Its values then name files in the folder where the table was written.
  const copy = scratchTable(KEYED);
  storeOptions(copy, { "blob-descriptor-field": "image" });
  const table = await runtime.openTable(copy);
  const refusal = { code: "FORBIDDEN", option: ALLOWED, message: expect.stringContaining(ALLOWED) };
  const query = { columns: ["image"], where: "id = 8" };
  await expect(table.scan(query).rows()).rejects.toMatchObject(refusal);
  const [{ image }]: Any[] = await table.scan({ ...query, options: AS_DESCRIPTORS }).rows();
  await expect(image.bytes()).rejects.toMatchObject(refusal);

  const allowing = { options: { [ALLOWED]: "/tmp/paimon-fixtures" } };
  const [split] = (await table.scan({ ...query, ...allowing }).plan()).splits;
  await expect(runtime.readSplit(split).rows()).rejects.toMatchObject(refusal);
  await expect(runtime.readSplit(split, allowing).rows()).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test.each(["blob-view-field", "video-frame-field"])("a column of %s is refused only if it is named", async (option) => {
  const copy = scratchTable(KEYED);
  storeOptions(copy, { [option]: "image" });
  const table = await runtime.openTable(copy);
  await expect(table.scan().rows()).rejects.toMatchObject({ code: "UNSUPPORTED", option });
  expect(await table.scan({ columns: ["id", "pages"] }).rows()).toHaveLength(expectedRead(KEYED).rows.length);
});

test("a catalog's row filter and mask hold for bytes and for handles", async () => {
  const server = await FakeCatalog.start(FIXTURES);
  onTestFinished(() => server.close());
  const filters = [leaf(ref("id", "INT NOT NULL"), "LESS_THAN", 9)];
  server.entries[`tables.${KEYED}`] = guarded({ filters, masks: { image: NULL } });
  const table = await runtime.openCatalog("w", { options: server.options }).openTable(`tables.${KEYED}`);
  const seen = expectedRead(KEYED).rows.flatMap((row) => ((row[0] as number) < 9 ? [row.with(2, null)] : []));
  for (const options of [{}, AS_DESCRIPTORS]) {
    expect(sortedLines(await recorded(await table.scan({ options }).rows()))).toEqual(sortedLines(seen));
    const keys = [7, 9].map((id) => ({ id, shelf: "c" }));
    const [shown, hidden] = await table.getMany(keys, { options });
    expect(sortedLines([await recorded(shown)])).toEqual(sortedLines(seen.filter(([id]) => id === 7)));
    expect(hidden).toBeUndefined();
  }
});

test("a stored blob-as-descriptor counts, and handles end with their runtime", async () => {
  const copy = scratchTable(KEYED);
  storeOptions(copy, AS_DESCRIPTORS);
  const own = await createRuntime({ workers: 1 });
  const table = await own.openTable(copy);
  const key = { id: 8, shelf: "a/b" };
  const [described, plain]: Any[] = [
    await table.get(key),
    await table.get(key, { options: { "blob-as-descriptor": "false" } }),
  ];
  expect(await described.image.bytes()).toEqual(plain.image);
  await own.close();
  await expect(described.image.bytes()).rejects.toMatchObject({ code: "CLOSED" });
});

test("damaged blob files give Java's rows or are refused", async () => {
  const original = fixturePath(APPEND);
  const [table, live] = [await runtime.openTable(original), expectedRead(APPEND, { snapshot: 1 }).rows];
  const [split] = (await table.scan({ snapshot: 1 }).plan()).splits;
  const files = fixtureFiles(APPEND, /\.blob$/).filter((file) => JSON.stringify(split).includes(basename(file)));
  expect(files).toHaveLength(3);
  const damaged = fc.oneof(...files.map((file) => fc.tuple(fc.constant(file), mutationsOf(readFileSync(file)))));
  const { refused } = await checkDamage(damaged, 8, async ([file, bytes]) => {
    const copy = scratchTable(APPEND);
    writeFileSync(join(copy, relative(original, file)), bytes);
    const rows = await canonicalRows((await runtime.openTable(copy)).scan({ snapshot: 1 }));
    expect(sortedLines(rows)).toEqual(sortedLines(live));
  });
  expect(refused).toBeGreaterThan(0);
});

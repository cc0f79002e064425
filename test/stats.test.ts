import { expect, onTestFinished, test } from "vitest";
import { eventually } from "./support/eventually.ts";
import { FIXTURES, fixturePath } from "./support/expected.ts";
import { FakeStore } from "./support/fake-store.ts";
import { createRuntime } from "./support/runtime.ts";

const MIB = 2 ** 20;

async function start(options = {}) {
  const runtime = await createRuntime({ workers: 1, options });
  onTestFinished(() => runtime.close());
  return runtime;
}

test("a new runtime holds nothing, and gives its limits as plain data", async () => {
  const runtime = await start({
    "memory-limit": "100mb",
    "lookup.cache-max-memory-size": "10mb",
    "cache.manifest.max-memory": "20mb",
    "read-ahead-cache.memory-limit": "30mb",
  });
  const empty = (mebibytes) => ({ heldBytes: 0, limitBytes: mebibytes * MIB, hits: 0, misses: 0 });
  const stats = runtime.stats();
  expect(stats.work).toEqual({ heldBytes: 0, limitBytes: 100 * MIB, tasks: 0, waiting: 0 });
  expect(stats.caches).toEqual({ lookups: empty(10), metadata: empty(20), readAhead: empty(30), indexPages: empty(0) });
  expect(JSON.parse(JSON.stringify(stats))).toEqual(stats);
});

test("hits and misses are the sums of the scans' own", async () => {
  const runtime = await start();
  const table = await runtime.openTable(fixturePath("global_btree"));
  const scans = [table.scan({ where: "id = 7" }), table.scan({ where: "id = 8" })];
  for (const scan of scans) await scan.toArrow();
  const sum = (name) => scans.reduce((total, scan) => total + (scan.metrics()[name] ?? 0), 0);
  const expectSums = (cache, prefix) => {
    expect(cache).toMatchObject({ hits: sum(`${prefix}hits`), misses: sum(`${prefix}misses`) });
    expect(cache.hits).toBeGreaterThan(0);
  };
  const { caches } = runtime.stats();
  expectSums(caches.metadata, "plan.cache-");
  expectSums(caches.indexPages, "index.page-");
  // A lookup does not wait for the actor to close its session.
  await eventually(() => expectSums(runtime.stats().caches.readAhead, "read-ahead-cache.read."));
  expect(caches.metadata.heldBytes).toBeGreaterThan(0);
  expect(caches.indexPages.heldBytes).toBeGreaterThan(0);
  expect(caches.indexPages.limitBytes).toBe(128 * MIB);
  await eventually(() => expect(runtime.stats().workers).toBe(1));
});

test("work that waits for a store shows until it ends, and so does what waits behind it", async () => {
  const fake = await FakeStore.start(FIXTURES);
  onTestFinished(() => fake.close());
  const runtime = await start({ "memory-limit": "1kb" });
  const table = await runtime.openTable(fake.path("tables.db/codecs_parquet"), {
    options: { ...fake.options, "store.stall-timeout": "5 min" },
  });
  const stop = new AbortController();
  const scans = Array.from({ length: 5 }, () => table.scan({ signal: stop.signal }));
  for (const scan of scans) await scan.plan();
  fake.intercept = () => new Promise(() => {});
  const reads = Promise.allSettled(scans.map((scan) => scan.toArrow()));
  await eventually(() => {
    const { work, caches } = runtime.stats();
    expect(work.tasks).toBeGreaterThan(0);
    expect(work.waiting).toBeGreaterThanOrEqual(scans.length - work.tasks);
    expect(work.tasks).toBeLessThan(scans.length);
    expect(work.heldBytes).toBeGreaterThan(0);
    expect(caches.readAhead.heldBytes).toBeGreaterThan(0);
  });
  stop.abort();
  await reads;
  const idle = { work: { heldBytes: 0, tasks: 0, waiting: 0 }, caches: { readAhead: { heldBytes: 0 } } };
  await eventually(() => expect(runtime.stats()).toMatchObject(idle));
  await runtime.close();
  expect(runtime.stats()).toMatchObject({ ...idle, workers: 0 });
});

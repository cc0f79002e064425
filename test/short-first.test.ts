import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventually } from "./support/eventually.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { NUMBERS, numberedFile } from "./support/numbered-file.ts";
import { ReplayedTable, replayStore } from "./support/replayed-table.ts";
import { createRuntime } from "./support/runtime.ts";

const TABLE = "codecs_parquet";

async function oneWorker() {
  const runtime = await createRuntime({ workers: 1 });
  onTestFinished(() => runtime.close());
  return { runtime, pool: runtime.engine.pool, table: await runtime.openTable(fixturePath(TABLE)) };
}

test("a small scan overtakes a filter of many terms on the only worker, and an abort frees that worker", async () => {
  const { runtime, pool, table } = await oneWorker();
  // Each term is computed for every row of the file's one page.
  const where = Array.from({ length: 4000 }, (_, i) => `v % ${i + 2} = -1`).join(" OR ");
  const controller = new AbortController();
  const heavy = (await runtime.openFile(numberedFile())).scan({ where, signal: controller.signal });
  const aborted = expect(heavy.count()).rejects.toMatchObject({ code: "ABORTED" });
  await eventually(async () => expect((await runtime.engine.actor.stats()).rounds).toBe(1));
  for (let i = 0; i < 5; i++) expect(await table.scan().rows()).toHaveLength(expectedRead(TABLE).rows.length);
  controller.abort();
  await aborted;
  await eventually(() => expect(pool.queue.stats().tasks).toBe(0));
  expect(heavy.metrics()["read.rows-probed"] ?? 0).toBeLessThan(NUMBERS.length);
});

test("an abort rejects though the worker does not answer, and its task stays charged until it does", async () => {
  const { runtime, pool } = await oneWorker();
  const file = await runtime.openFile(numberedFile());
  const read = pool.read.bind(pool);
  const withheld = new Promise<() => void>((resolve) => {
    pool.read = (task, listener) => read(task, { ...listener, end: (...end) => resolve(() => listener.end(...end)) });
  });
  const controller = new AbortController();
  const reading = file.scan({ signal: controller.signal }).toArrow();
  const aborted = expect(reading).rejects.toMatchObject({ code: "ABORTED" });
  const answer = await withheld;
  controller.abort();
  await aborted;
  expect(pool.queue.stats().tasks).toBe(1);
  answer();
  expect(pool.queue.stats()).toMatchObject({ tasks: 0, heldBytes: 0 });
});

test("plans that waited for the same manifests go on one at a time", async () => {
  const replayed = Object.assign(new ReplayedTable("pk_deduplicate"), { history: [1] });
  await using runtime = await createRuntime({
    workers: 1,
    stores: { replay: replayStore(new Map([["t", replayed]])) },
  });
  const table = await runtime.openTable("replay://t");
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  replayed.intercept = (path) => /manifest-(?!list)/.test(path) && released;
  const scans = Array.from({ length: 20 }, () => table.scan());
  let planned = 0;
  for (const scan of scans) void scan.schema().then(() => planned++);
  // Two lists and the set of live files each, and the manifests once.
  await eventually(() => expect(runtime.stats().caches.metadata.hits).toBe(3 * (scans.length - 1)));
  // With the clock stopped no slice ends, so nothing else keeps them apart.
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
  onTestFinished(() => clock.mockRestore());
  release();
  let mostInATurn = 0;
  for (let before = 0; before < scans.length; before = planned) {
    await setImmediate();
    mostInATurn = Math.max(mostInATurn, planned - before);
  }
  expect(mostInATurn).toBe(1);
});

test("a held lookup is answered ahead of the plans that wait for the calling thread", async () => {
  const { runtime } = await oneWorker();
  const table = await runtime.openTable(fixturePath("pk_deduplicate"));
  const [[id]] = expectedRead("pk_deduplicate").rows;
  const row = await table.get(id);
  expect(row).toBeDefined();
  // With a clock that leaps, every plan uses up a slice.
  let now = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 4.5));
  onTestFinished(() => clock.mockRestore());
  const plans = Array.from({ length: 100 }, () => table.scan().plan());
  let isAnswered = false;
  const answer = table.get(id).finally(() => (isAnswered = true));
  let turns = 0;
  for (; !isAnswered; turns++) await setImmediate();
  expect(await answer).toEqual(row);
  expect(turns).toBeLessThan(plans.length / 2);
  await Promise.all(plans);
});

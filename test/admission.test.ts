import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { Trial } from "../interop/judge/trial.ts";
import { runNode } from "./support/cli.ts";
import { expectedRead, fixtureNames, fixturePath, loadExpected } from "./support/expected.ts";
import { heldStore } from "./support/held-store.ts";
import { NUMBERS, numberedFile } from "./support/numbered-file.ts";
import { createRuntime } from "./support/runtime.ts";

const TABLE = "codecs_parquet";
const NOTHING_HELD = { jobs: 0, stores: 0, waiting: 0, tasks: 0, heldBytes: 0 };

const poolOf = (runtime) => runtime.engine.pool;

async function tightRuntime(options = {}) {
  const runtime = await createRuntime({ workers: 2, options: { "memory-limit": "1 kb", ...options } });
  onTestFinished(() => runtime.close());
  return runtime;
}

describe("a scan that is suspended after every piece", async () => {
  const runtime = await createRuntime({ workers: 2, options: { "memory-limit": "64 mb" } });
  afterAll(() => runtime.close());
  const pool = poolOf(runtime);
  const { queue } = pool;
  const [read, pause] = [pool.read.bind(pool), queue.pause.bind(queue)];
  let [maxRows, resumedTasks, now] = [1, 0, 0];

  // Small tables give one piece a task, so pieces are made smaller; and every pause seems long.
  pool.read = (task, listener) => {
    if (task.from.length > 0) resumedTasks++;
    return read({ ...task, portionSize: { ...task.portionSize, maxRows } }, listener);
  };
  // As short work, they would run beside the rival.
  const ask = queue.ask.bind(queue);
  queue.ask = (job, bytes) => ask(Object.assign(job, { isShort: false }), bytes);
  queue.now = () => (now += 1e9);
  const rival = { isShort: false, store: "", start: (grant) => queue.release(rival, grant), suspend() {} };
  queue.pause = (job, workMillis) => {
    pause(job, workMillis);
    Object.assign(rival, { store: job.store });
    queue.ask(rival, 2 ** 30);
  };

  test.each(fixtureNames())("gives the rows of %s", async (name) => {
    const expected = loadExpected(name);
    const subject = { ...expected, reads: expected.reads.slice(0, 2), seed: 1, path: fixturePath(name) };
    maxRows = Math.ceil(Math.max(2, ...expected.reads.map(({ rows }) => rows.length)) / 3);
    const { differences, refusals } = await new Trial(runtime, { ...subject, favoured: [], unordered: [] }, 1).run();
    expect([...differences, ...refusals]).toEqual([]);
  });

  test("keeps the order of changes, with and without a limit", async () => {
    maxRows = 1;
    const before = resumedTasks;
    const table = await runtime.openTable(fixturePath("pk_changelog_lookup"));
    const all = ["+I0", "+I1", "+I2", "+I3", "+I4", "+I5", "-U4", "+U4", "-D5", "+I6", "+I7"];
    for (const limit of [undefined, 8]) {
      const rows = await table.changes({ from: 0, limit }).rows();
      expect(rows.map((row) => `${row._ROW_KIND}${row.id}`)).toEqual(all.slice(0, limit));
    }
    expect(resumedTasks).toBeGreaterThan(before + 5);
  });
});

test("paused scans give way to others under a budget below one task, and then go on", async () => {
  const runtime = await tightRuntime();
  const file = await runtime.openFile(numberedFile());
  const scans = [file.scan(), file.scan()];
  const paused = scans.map((scan) => scan.rows()[Symbol.asyncIterator]());
  const firsts = await Promise.all(paused.map((rows) => rows.next()));
  expect((await file.scan().toArrow()).numRows).toBe(NUMBERS.length);
  expect(scans.map((scan) => scan.metrics()["scan.suspensions"])).toEqual([1, 1]);
  for (const [i, rest] of paused.entries()) {
    const values = [firsts[i].value.v];
    for await (const row of rest) values.push(row.v);
    expect(values.join()).toBe(NUMBERS.join());
  }
  expect(poolOf(runtime).queue.stats()).toEqual(NOTHING_HELD);
});

test("a scan that waits for its turn can be aborted, and the runtime closed", async () => {
  const { options, path, asked } = await heldStore();
  const runtime = await tightRuntime(options);
  const table = await runtime.openTable(path(TABLE));
  const controller = new AbortController();
  const holder = expect(table.scan().toArrow()).rejects.toMatchObject({ code: "CLOSED" });
  await asked;
  const [doomed, left] = [table.scan({ signal: controller.signal }), table.scan()];
  await Promise.all([doomed.plan(), left.plan()]);
  const aborted = expect(doomed.rows()).rejects.toMatchObject({ code: "ABORTED" });
  const closed = expect(left.rows()).rejects.toMatchObject({ code: "CLOSED" });
  await expect.poll(() => poolOf(runtime).queue.stats().jobs).toBe(3);
  expect(poolOf(runtime).queue.stats().tasks).toBe(1);
  controller.abort();
  await aborted;
  await Promise.all([runtime.close(), holder, closed]);
  expect(poolOf(runtime).queue.stats()).toEqual(NOTHING_HELD);
});

test("scans that fill the budget and wait for a silent store hold up no scan of another", async () => {
  const { options, path, asked, release } = await heldStore();
  const runtime = await tightRuntime(options);
  const stuck = (await runtime.openTable(path(TABLE))).scan().toArrow();
  await asked;
  const { length } = expectedRead(TABLE).rows;
  expect((await (await runtime.openTable(fixturePath(TABLE))).scan().toArrow()).numRows).toBe(length);
  release();
  expect((await stuck).numRows).toBe(length);
});

test("a paused scan does not keep the batch that it gave last", async () => {
  const program = `
    import { setImmediate } from "node:timers/promises";
    import { createRuntime } from "paimon-scan";
    const table = await (await createRuntime({ workers: 1 })).openTable(process.argv[1]);
    const batches = table.scan()[Symbol.asyncIterator]();
    const memory = await batches.next().then(({ value }) => new WeakRef(value.data.children[0].values.buffer));
    await setImmediate();
    gc();
    console.log(memory.deref() === undefined, (await batches.next()).done);`;
  const result = await runNode(["--expose-gc", "--input-type=module", "--eval", program, fixturePath(TABLE)]);
  expect(result).toMatchObject({ stdout: "true false\n", stderr: "" });
});

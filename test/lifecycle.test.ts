import type { Worker } from "node:worker_threads";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { runNode } from "./support/cli.ts";
import { eventually } from "./support/eventually.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { heldStore } from "./support/held-store.ts";
import { createHomeRuntime, createRuntime } from "./support/runtime.ts";

const TABLE = "codecs_parquet";
const ROWS = expectedRead(TABLE).rows;

async function expectWholeTable(table) {
  expect(sortedLines(await canonicalRows(table.scan()))).toEqual(sortedLines(ROWS));
}

async function expectNothingHeld(runtime) {
  expect(await runtime.engine.actor.stats()).toMatchObject({ sessions: 0, rounds: 0, leases: 0, parkedReads: 0 });
  await eventually(() => expect(runtime.stats().work).toMatchObject({ heldBytes: 0, tasks: 0 }));
}

describe.each([
  ["workers", createRuntime],
  ["the calling thread", createHomeRuntime],
])("a scan on %s that ends early", async (_, create) => {
  const runtime = await create({ workers: 2 });
  const table = await runtime.openTable(fixturePath(TABLE));
  afterAll(() => runtime.close());

  test.each([0, 1, 199, 200, 201, 1200, 5000])("gives %i rows of the table at most, and frees all", async (limit) => {
    const rows = sortedLines(await canonicalRows(table.scan({ limit })));
    expect(new Set(rows).size).toBe(Math.min(limit, ROWS.length));
    expect(rows.length).toBe(Math.min(limit, ROWS.length));
    expect(sortedLines(ROWS)).toEqual(expect.arrayContaining(rows));
    expect(await table.scan({ limit }).count()).toBe(rows.length);
    await expectNothingHeld(runtime);
  });

  test("frees all after a break", async () => {
    for await (const _ of table.scan()) break;
    await expectNothingHeld(runtime);
    for await (const _ of table.scan().rows()) break;
    await expectNothingHeld(runtime);
  });

  test("rejects when aborted before it starts, with the reason as its cause", async () => {
    const reason = new Error("enough");
    const scan = table.scan({ signal: AbortSignal.abort(reason) });
    await expect(scan.toArrow()).rejects.toMatchObject({ code: "ABORTED", cause: reason });
  });

  test("rejects when aborted while it waits for bytes, and frees all", async () => {
    const { options, path, asked } = await heldStore();
    const controller = new AbortController();
    const remote = await runtime.openTable(path(TABLE), { options });
    const reading = remote.scan({ signal: controller.signal }).toArrow();
    await asked;
    controller.abort();
    await expect(reading).rejects.toMatchObject({ code: "ABORTED" });
    await eventually(() => expectNothingHeld(runtime));
  });

  test("does not pass for complete when it is disposed of mid-way", async () => {
    const scan = table.scan();
    const batches = scan[Symbol.asyncIterator]();
    await batches.next();
    await scan[Symbol.asyncDispose]();
    await expect(batches.next()).rejects.toMatchObject({ code: "CLOSED" });
    await expectNothingHeld(runtime);
  });

  test("holds up no other scan while its store is silent", async () => {
    const { options, path, asked, release } = await heldStore();
    const waiting = expectWholeTable(await runtime.openTable(path(TABLE), { options }));
    await asked;
    await expectWholeTable(table);
    release();
    await waiting;
  });
});

test("closing rejects what is pending and what comes later", async () => {
  const { options, path, asked } = await heldStore();
  const runtime = await createRuntime({ workers: 1, options });
  const table = await runtime.openTable(path(TABLE));
  const pending = expect(table.scan().toArrow()).rejects.toMatchObject({ code: "CLOSED" });
  await asked;
  await Promise.all([runtime.close(), runtime.close(), pending]);
  await expect(table.scan().count()).rejects.toMatchObject({ code: "CLOSED" });
  await expect(runtime.openTable(path(TABLE))).rejects.toMatchObject({ code: "CLOSED" });
});

test("closing does not wait for a store that never answers a worker", async () => {
  const { options, path, asked } = await heldStore();
  let askedOwn = () => {};
  const silence = () => new Promise<never>(() => askedOwn());
  const own = { read: silence, readInto: silence, size: silence, list: silence };
  const runtime = await createRuntime({ workers: 1, options, stores: { own } });
  const pending = [path(`${TABLE}/bucket-0/data-0.parquet`), "own://files/a.parquet"].map((file) =>
    expect(runtime.openFile(file)).rejects.toMatchObject({ code: "CLOSED" }),
  );
  await Promise.all([asked, new Promise<void>((resolve) => (askedOwn = resolve))]);
  await Promise.all([runtime.close(), ...pending]);
});

test.each(["workers", "workers and actor"])("the death of the %s fails a scan, and the next works", async (victims) => {
  const threads: Worker[] = [];
  const note = (thread: Worker) => threads.push(thread);
  process.on("worker", note);
  onTestFinished(() => void process.off("worker", note));
  const { options, path, asked, release } = await heldStore();
  const runtime = await createRuntime({ workers: 2, options });
  onTestFinished(() => runtime.close());
  const table = await runtime.openTable(path(TABLE));
  const pending = expect(table.scan().toArrow()).rejects.toMatchObject({ code: "WORKER_FAILED" });
  await asked;
  expect(threads).toHaveLength(3);
  const doomed = victims === "workers" ? (runtime as never as Internals).engine.pool.piscina.threads : threads;
  await Promise.all([...doomed].map((thread) => thread.terminate()));
  await pending;
  release();
  await expectWholeTable(table);
  await expectNothingHeld(runtime);
});

interface Internals {
  engine: { pool: { piscina: { threads: Worker[] } } };
}

test.each([
  ["an unused runtime", ""],
  ["a finished scan", "await table.scan().toArrow();"],
  ["a forgotten iterator", "await table.scan()[Symbol.asyncIterator]().next();"],
])("%s lets the process exit", async (_, use) => {
  const program = `
    import { createRuntime } from "paimon-scan";
    const table = await (await createRuntime({ workers: 1 })).openTable(process.argv[1]);
    ${use}
    console.log("done");`;
  const result = await runNode(["--input-type=module", "--eval", program, fixturePath(TABLE)]);
  expect(result).toMatchObject({ code: 0, stdout: "done\n", stderr: "" });
});

// Until its threads are up, a runtime makes small reads on the calling thread.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { jsonLines, runNode } from "./support/cli.ts";
import { eventually } from "./support/eventually.ts";
import { expectedRead, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { heldStore } from "./support/held-store.ts";
import { copyOfBuild } from "./support/installed.ts";
import { CLI, createUsualRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const TABLE = "codecs_parquet";

async function expectWholeTable(runtime, name: string) {
  const table = await runtime.openTable(fixturePath(name));
  expect(sortedLines(await canonicalRows(table.scan()))).toEqual(sortedLines(expectedRead(name).rows));
}

describe("while no worker has started", () => {
  async function start() {
    const folder = copyOfBuild();
    writeFileSync(join(folder, "worker.cjs"), "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);");
    const runtime = await (await import(pathToFileURL(join(folder, "index.js")).href)).createRuntime({ workers: 2 });
    onTestFinished(() => runtime.close());
    return runtime;
  }

  test("small tables are read, and nothing stays held", async () => {
    const runtime = await start();
    for (const name of [TABLE, "pk_deduplicate", "global_btree"]) await expectWholeTable(runtime, name);
    const table = await runtime.openTable(fixturePath(TABLE));
    for await (const _ of table.scan()) break;
    let lent = 0;
    await table.scan({ limit: 7 }).forEach((batch) => {
      lent += batch.numRows;
    });
    expect(lent).toBe(7);
    const indexed = await runtime.openTable(fixturePath("global_btree"));
    expect(await indexed.scan({ columns: ["id"], where: "id = 7" }).rows()).toEqual([{ id: 7 }]);
    await eventually(() =>
      expect(runtime.stats()).toMatchObject({ work: { heldBytes: 0 }, caches: { readAhead: { heldBytes: 0 } } }),
    );
  });

  test("a remote lookup is read, and one that waits for the store can be aborted", async () => {
    const [runtime, { options, asked, release, path }] = await Promise.all([start(), heldStore()]);
    const table = await runtime.openTable(path("global_btree"), { options });
    const lookUp = async (signal?: AbortSignal) => table.scan({ columns: ["id"], where: "id = 7", signal }).rows();
    const controller = new AbortController();
    void asked.then(() => controller.abort());
    await expect(lookUp(controller.signal)).rejects.toMatchObject({ code: "ABORTED" });
    await eventually(() => expect(runtime.stats().work.heldBytes).toBe(0));
    release();
    expect(await lookUp()).toEqual([{ id: 7 }]);
  });
});

test("workers start by themselves, and then take over", async () => {
  const runtime = await createUsualRuntime({ workers: 1 });
  onTestFinished(() => runtime.close());
  await expectWholeTable(runtime, TABLE);
  await eventually(() => expect(runtime.stats().workers).toBe(1));
  await eventually(async () => {
    await expectWholeTable(runtime, TABLE);
    expect(runtime.engine.pool.start().completed).toBeGreaterThan(0);
  });
});

test("the command starts no thread for a few rows of a table or a file", async () => {
  const preload = join(scratchFolder(), "preload.cjs");
  writeFileSync(preload, 'process.on("worker", () => console.error("a thread"));');
  const bucket = fixturePath("global_btree/bucket-0");
  for (const target of [fixturePath("global_btree"), join(bucket, readdirSync(bucket)[0])]) {
    const { stdout, stderr } = await runNode(["--require", preload, CLI, "scan", target, "--limit", "1"]);
    expect([jsonLines(stdout).length, stderr]).toEqual([1, ""]);
  }
});

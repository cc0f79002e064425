import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Queue } from "bullmq";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import type * as Entry from "../packages/runtime/src/bullmq.ts";
import type { Scan } from "../packages/runtime/src/index.ts";
import { createRuntime } from "../test/support/runtime.ts";
import { scratchFolder } from "../test/support/scratch.ts";
import { JavaDriver } from "./java/driver.ts";
import { startRedisServer } from "./storage/redis-server.ts";
import { startS3Server } from "./storage/s3-server.ts";
import { freePort } from "./storage/servers.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const ORDERS = join(ROOT, "sample/shop.db/orders");
const { mapSplits, serveSplits }: typeof Entry = await import(new URL("../dist/bullmq.js", import.meta.url).href);

const redis = await startRedisServer();
const runtime = await createRuntime({ workers: 1 });
afterAll(() => Promise.all([runtime.close(), redis.stop()]));

async function revenueByJava(): Promise<string> {
  const java = new JavaDriver();
  const { fields, rows } = await java.read(ORDERS).finally(() => java.close());
  const [country, total, status] = ["country", "total", "status"].map((name) =>
    fields.findIndex((field) => field.name === name),
  );
  const cents = new Map<unknown, number>();
  for (const row of rows.filter((row) => row[status] !== "cancelled")) {
    cents.set(row[country], (cents.get(row[country]) ?? 0) + Math.round(Number(row[total]) * 100));
  }
  return [...cents]
    .map(([name, sum]) => `${name} ${sum} cents\n`)
    .sort()
    .join("");
}

test("the example gets the right total from S3, with one of three workers killed in mid-split", async () => {
  const s3 = await startS3Server();
  onTestFinished(() => s3.stop());
  const [table, expected] = await Promise.all([s3.upload(ORDERS, "s3://lake/shop.db/orders"), revenueByJava()]);
  const start = (script: string, endpoint: string, ...args: string[]) => {
    const env = {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: s3.options["s3.access-key"],
      AWS_SECRET_ACCESS_KEY: s3.options["s3.secret-key"],
      AWS_REGION: s3.options["s3.region"],
      AWS_ENDPOINT_URL: endpoint,
      REDIS_URL: redis.url,
      LOCK_MILLIS: "3000",
    };
    const path = join(ROOT, "examples/distributed-aggregation", script);
    const child = spawn(process.execPath, [path, ...args], { env, stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  };
  const exitOf = async (child: ChildProcess) => (await once(child, "exit"))[0];

  // The doomed worker's store never answers, so its request shows that it is inside a split, and it stays there.
  const silent = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void silent.close().closeAllConnections());
  await once(silent, "listening");
  const doomed = start("worker.mjs", `http://127.0.0.1:${(silent.address() as AddressInfo).port}`);
  const coordinator = start("coordinator.mjs", s3.endpoint, table);
  const outcome = Promise.all([text(coordinator.stdout), exitOf(coordinator)]);
  const [request] = await once(silent, "request");
  expect(request.url).toMatch(/\.parquet$/);
  const others = [start("worker.mjs", s3.endpoint), start("worker.mjs", s3.endpoint)];
  await Promise.all(others.map((worker) => once(worker.stdout, "data")));
  doomed.kill("SIGKILL");

  expect(await outcome).toEqual([expected, 0]);
  for (const worker of others) worker.kill("SIGTERM");
  expect(await Promise.all(others.map(exitOf))).toEqual([0, 0]);
});

describe("mapSplits()", () => {
  const connection = { url: redis.url };
  let queues = 0;

  async function setUp(work?: ((scan: Scan, input: never) => unknown) | { module: string }) {
    const settings = { queue: `test-${++queues}`, connection };
    const queue = new Queue(settings.queue, { connection });
    const worker = work && serveSplits(runtime, work, settings);
    onTestFinished(() => Promise.all([queue.close(), worker?.close()]).then(() => {}));
    const jobsLeft = () => queue.getJobCountByTypes("waiting", "delayed", "completed", "failed");
    return { settings, queue, jobsLeft, table: await runtime.openTable(ORDERS) };
  }

  test("keeps runs on one queue apart, in plan order, with exact values, and leaves no job", async () => {
    const { settings, table, jobsLeft } = await setUp(async (scan, input) => [
      (await scan.plan()).splits[0].files[0].path,
      input,
    ]);
    const scan = table.scan();
    const paths = (await scan.plan()).splits.map(({ files }) => files[0].path);
    const inputs = [2n ** 70n, new Map([[Number.NaN, -0]])];
    const results = await Promise.all(inputs.map((input) => mapSplits(scan, { ...settings, input })));
    expect(results).toEqual(inputs.map((input) => paths.map((path) => [path, input])));
    expect(await mapSplits(table.scan({ where: "id < 0" }), settings)).toEqual([]);
    expect(await jobsLeft()).toBe(0);
  });

  test("tries a split again if its function throws", async () => {
    let calls = 0;
    const { settings, table } = await setUp(() => (++calls === 1 ? Promise.reject(new Error("once")) : "done"));
    expect(await mapSplits(table.scan(), settings)).toEqual(["done", "done", "done"]);
    expect(calls).toBe(4);
  });

  test("fails with the cause and the file when the attempts run out", async () => {
    const { settings, table } = await setUp(() => Promise.reject(new Error("out of luck")));
    await expect(mapSplits(table.scan(), { ...settings, attempts: 1 })).rejects.toMatchObject({
      code: "WORKER_FAILED",
      message: expect.stringMatching(/out of luck.*\.parquet/),
      stack: expect.stringContaining("distributed.test.ts"),
    });
  });

  test("runs a module on each batch with the input, and tells of its faults", async () => {
    const module = join(scratchFolder(), "scale.cjs");
    const code = "module.exports = function scale(batch, by) { return by === 0 ? batch : BigInt(batch.numRows) * by; }";
    writeFileSync(module, code);
    const { settings, table } = await setUp({ module });
    const scan = table.scan();
    const results = await mapSplits<bigint[]>(scan, { ...settings, input: 2n ** 70n });
    const expected = (await scan.plan()).splits.map(({ files }) => BigInt(files[0].rowCount) * 2n ** 70n);
    expect(results.map((batches) => batches.reduce((a, b) => a + b))).toEqual(expected);

    await expect(mapSplits(scan, { ...settings, input: 1, attempts: 1 })).rejects.toMatchObject({
      code: "WORKER_FAILED",
      message: expect.stringContaining("Cannot mix BigInt"),
      stack: expect.stringMatching(/at scale .*scale\.cjs:1/),
    });
    // Tried again, it would take days to fail.
    await expect(mapSplits(scan, { ...settings, input: 0, attempts: 20 })).rejects.toThrow(/Arrow RecordBatch/);
    expect(() => serveSplits(runtime, { module: `${module}.lost` }, settings)).toThrow(/no module at/);
  });

  test("takes its jobs back on an abort", async () => {
    const { settings, table, queue, jobsLeft } = await setUp();
    const controller = new AbortController();
    const outcome = mapSplits(table.scan(), { ...settings, signal: controller.signal }).catch((error) => error.code);
    await expect.poll(() => queue.getWaitingCount(), { timeout: 60_000 }).toBe(3);
    controller.abort();
    expect([await outcome, await jobsLeft()]).toEqual(["ABORTED", 0]);
  });

  test("fails if Redis loses a job", async () => {
    const { settings, table, queue } = await setUp();
    const outcome = mapSplits(table.scan(), settings).catch((error) => error.code);
    await expect.poll(() => queue.getWaitingCount(), { timeout: 60_000 }).toBe(3);
    await queue.drain();
    expect(await outcome).toBe("WORKER_FAILED");
  });

  test("fails if Redis cannot be reached", async () => {
    const { settings, table } = await setUp();
    const nowhere = { host: "127.0.0.1", port: await freePort() };
    await expect(mapSplits(table.scan(), { ...settings, connection: nowhere })).rejects.toMatchObject({
      code: "UNAVAILABLE",
      message: expect.stringContaining("ECONNREFUSED"),
    });
  });
});

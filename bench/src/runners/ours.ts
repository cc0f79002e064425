import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { Job } from "../protocol.ts";
import { checksumBatches, hashValue, hundredths, weigh } from "./checksum.ts";
import { nextCommit } from "./follow.ts";
import { holdObjects, streamInService } from "./in-service.ts";
import { lookUp } from "./lookups.ts";
import { io, openTable, type Product, type Runtime, type Scan, scanRequest, type Table } from "./product.ts";
import { type Held, serve } from "./serve.ts";
import { soak } from "./soak.ts";
import { packageVersion } from "./version.ts";

const STALL_MS = 2_000;

const product: Product = await import(pathToFileURL(join(process.argv[2], "index.js")).href);
let runtime: Runtime | undefined;
let opened: { warehouse: string; name: string; table: Table } | undefined;
/** Kept from the collector until the runtime closes. */
const paused: AsyncIterator<unknown>[] = [];

async function runtimeFor({ workers, options, s3 }: Job): Promise<Runtime> {
  const storage = s3 && {
    "s3.endpoint": s3.endpoint,
    "s3.region": s3.region,
    "s3.access-key": s3.accessKey,
    "s3.secret-key": s3.secretKey,
    "s3.path.style.access": "true",
  };
  runtime ??= await product.createRuntime({ workers, options: { ...storage, ...options } });
  return runtime;
}

async function run(job: Job): Promise<Held> {
  if (job.kind === "soak") return soak(await runtimeFor(job), job);
  if (opened?.warehouse !== job.warehouse || opened.name !== job.table) {
    opened = {
      warehouse: job.warehouse,
      name: job.table,
      table: await openTable(await runtimeFor(job), job, job.table),
    };
  }
  if (job.lookups)
    return lookUp(opened.table, job.lookups, async (name) => openTable(await runtimeFor(job), job, name));
  if (job.kind === "get") return get(opened.table, job);
  if (job.kind === "follow") return nextCommit(opened.table, job);
  if (job.pausedScans || job.sumsInClock) return streamBesidePaused(opened.table, job, job.pausedScans ?? 0);
  const scan = opened.table.scan(scanRequest(job));
  if (job.kind === "plan") return plan(scan);
  const held = await read(scan, job);
  return { ...held, extras: () => io(scan) };
}

async function read(scan: Scan, job: Job): Promise<Held> {
  if (job.service) return streamInService(scan, job.service);
  if (job.kind === "scan") {
    const table = await scan.toArrow();
    return { rows: () => table.numRows, checksum: () => checksumBatches(table.batches) };
  }
  const rows = job.kind === "count" ? Number(await scan.count()) : await drain(scan, job.rowsPerSecond);
  return { rows: () => rows };
}

async function drain(scan: Scan, rowsPerSecond?: number): Promise<number> {
  const start = performance.now();
  let rows = 0;
  for await (const batch of scan) {
    rows += batch.numRows;
    if (rowsPerSecond) await sleep(Math.max(0, start + STALL_MS + (rows / rowsPerSecond) * 1000 - performance.now()));
  }
  return rows;
}

/** Sums the checksum as it goes: holding the result would hide what the paused scans hold. */
async function streamBesidePaused(table: Table, job: Job, pausedScans: number): Promise<Held> {
  for (let i = 0; i < pausedScans; i++) {
    const batches = table.scan(scanRequest(job))[Symbol.asyncIterator]();
    paused.push(batches);
    if ((await batches.next()).done) throw new Error("A scan ended before its first batch");
  }
  let [rows, checksum] = [0, 0];
  for await (const batch of table.scan(scanRequest(job))) {
    rows += batch.numRows;
    checksum = (checksum + checksumBatches([batch])) >>> 0;
  }
  return { rows: () => rows, checksum: () => checksum };
}

async function plan(scan: Scan): Promise<Held> {
  const { splits } = await scan.plan();
  const groups = (): number[] => {
    const names = JSON.stringify(splits.map((split) => split.files)).matchAll(/data-group(\d+)/g);
    return [...new Set([...names].map((match) => Number(match[1])))];
  };
  return { rows: () => groups().length, checksum: () => groups().reduce((sum, group) => sum + group, 0) };
}

async function get(table: Table, { filter }: Job): Promise<Held> {
  const row = await table.get(filter ? { [filter.column]: filter.values[0] } : {});
  return { rows: () => (row ? 1 : 0), checksum: () => (row ? checksumUpsert(row) : 0) };
}

/** A row of `upserts`, whose timestamp comes as text with no zone. */
function checksumUpsert({ id, ts, kind, quantity, amount, note }: Record<string, unknown>): number {
  const millis = Date.parse(`${String(ts).replace(" ", "T")}Z`);
  const hashes = [id, millis, kind, quantity, hundredths(Number(amount)), note].map(hashValue);
  return hashes.reduce((sum, hash, position) => sum + weigh(Number(id), position, hash), 0) >>> 0;
}

await serve({
  version: packageVersion("../.."),
  async prepare(job) {
    if (job.service) holdObjects(job.service.liveObjects);
    if (!job.cold) await runtimeFor(job);
  },
  run,
  close: async () => runtime?.close(),
});

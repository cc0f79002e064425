/** Usage: event-loop DIST CASE TABLE. Does one piece of long work, and prints how long it held the event loop. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { type Blocks, LONG_CASES, type LongProduct } from "../workloads/event-loop-cases.ts";

const [dist, label, location] = process.argv.slice(2);

function threadCpuMs(): number {
  return Number.parseInt(readFileSync(`/proc/self/task/${process.pid}/schedstat`, "utf8"), 10) / 1e6;
}

/** A timer is due every millisecond, so the longest time between two is the longest turn of the loop. */
async function watched<T>(work: () => Promise<T>): Promise<[T, Omit<Blocks, "rows" | "isRight">]> {
  const longest = { wallMs: 0, cpuMs: 0 };
  let last = { wallMs: performance.now(), cpuMs: threadCpuMs() };
  const start = last.wallMs;
  const timer = setInterval(() => {
    const now = { wallMs: performance.now(), cpuMs: threadCpuMs() };
    longest.wallMs = Math.max(longest.wallMs, now.wallMs - last.wallMs);
    longest.cpuMs = Math.max(longest.cpuMs, now.cpuMs - last.cpuMs);
    last = now;
  }, 1);
  const result = await work();
  const totalMs = performance.now() - start;
  await setTimeout(5);
  clearInterval(timer);
  return [result, { ...longest, totalMs }];
}

const product: LongProduct = await import(pathToFileURL(join(dist, "index.js")).href);
const runtime = await product.createRuntime({ workers: 2 });
const table = await runtime.openTable(location);
// Loads the threads and apache-arrow, as any service has long done. It reads no manifest.
await table.scan({ limit: 0 }).toArrow();
const { run, expected } = LONG_CASES[label].prepare(table, product);
globalThis.gc?.();
const [idsFound, blocks] = await watched(run);
const found = idsFound();
const isRight = found.length === expected.length && found.every((id, i) => id === expected[i]);
console.log(JSON.stringify({ ...blocks, rows: found.length, isRight } satisfies Blocks));
await runtime.close();

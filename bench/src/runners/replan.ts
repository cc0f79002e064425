/** Usage: replan DIST TABLE FILTER. Plans the table's last snapshot but one twice, and then its last. */
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { pathToFileURL } from "node:url";
import type { Product, Table } from "./product.ts";

export interface Planned {
  wallMs: number;
  cpuMs: number;
  blockMs: number;
  /** The numbers in the names of the planned files, ascending. */
  files: number[];
}

const [dist, source, where] = process.argv.slice(2);

async function plan(table: Table): Promise<Planned> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  const { splits } = await table.scan({ where }).plan();
  const [wallMs, { user, system }] = [performance.now() - start, process.cpuUsage(cpu)];
  // The timer must come round once more to see the last turn.
  await new Promise((resolve) => setTimeout(resolve, 5));
  delays.disable();
  const names = JSON.stringify(splits.map((split) => split.files)).matchAll(/data-group(\d+)/g);
  const files = [...new Set([...names].map((match) => Number(match[1])))].sort((a, b) => a - b);
  return { wallMs, cpuMs: (user + system) / 1000, blockMs: delays.max / 1e6, files };
}

// A commit is the arrival of its snapshot file, so a copy of the table without the last one can be committed to.
const folder = mkdtempSync(join(tmpdir(), "paimon-bench-"));
const commit = (id: number): void =>
  copyFileSync(join(source, `snapshot/snapshot-${id}`), join(folder, `snapshot/snapshot-${id}`));
const lastId = readdirSync(join(source, "snapshot")).filter((name) => name.startsWith("snapshot-")).length;
const product: Product = await import(pathToFileURL(join(dist, "index.js")).href);
const runtime = await product.createRuntime({ workers: 2, options: {} });
try {
  for (const name of ["manifest", "schema"]) symlinkSync(join(source, name), join(folder, name));
  mkdirSync(join(folder, "snapshot"));
  for (let id = 1; id < lastId; id++) commit(id);
  const table = await runtime.openTable(folder);
  // Starts the threads, which the cold plan should not pay for. It reads no manifest.
  await table.scan({ limit: 0 }).toArrow();
  const plans = [await plan(table), await plan(table)];
  commit(lastId);
  console.log(JSON.stringify([...plans, await plan(table)]));
} finally {
  await runtime.close();
  rmSync(folder, { recursive: true });
}

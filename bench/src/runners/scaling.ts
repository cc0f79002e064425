// Usage: scaling.js PRODUCT JSON. Runs a `Series` on one runtime, and prints each task's samples as one line of JSON.

import { pathToFileURL } from "node:url";
import type * as Api from "../../../packages/runtime/src/index.ts";
import { seededRandom } from "../random.ts";
import type { Measurement } from "../results.ts";
import { startThreadTimes, watchForActor } from "./thread-times.ts";
import { packageVersion } from "./version.ts";

export type WorkName = keyof typeof WORKS;

export interface Task {
  work: WorkName;
  table: string;
  /** It is run once on this table first, outside the clock. */
  warmUpOn: string;
  /** How many of the table's keys `lookups` draws from, and how many lookups it keeps in flight. */
  lookups?: { keys: number; inFlight: number };
}

export interface Series {
  workers: number;
  options: Record<string, string>;
  /** The folder or URL that holds the tables. */
  database: string;
  tasks: Task[];
  /** A task takes no further sample once it has this many, or once they have taken this long. */
  samples: number;
  enoughMs: number;
}

const LOOKUP_MS = 2_000;

async function sum<T>(items: AsyncIterable<T>, amountOf: (item: T) => number): Promise<number> {
  let total = 0;
  for await (const item of items) total += amountOf(item);
  return total;
}

async function encode(table: Api.Table, format: Api.EncodeFormat): Promise<number> {
  const scan = table.scan();
  await sum(scan.encode(format), (bytes) => bytes.length);
  return scan.metrics()["scan.rows"];
}

/** Each gives a number of rows to check: those of its answer, or for `group` those that it has counted. */
const WORKS = {
  toArrow: async (table) => (await table.scan().toArrow()).numRows,
  "for await": (table) => sum(table.scan(), (batch) => batch.numRows),
  async forEach(table) {
    let rows = 0;
    await table.scan().forEach((batch) => {
      rows += batch.numRows;
    });
    return rows;
  },
  // True of every row, though no statistic shows it.
  count: async (table) => Number(await table.scan({ where: "amount <> 500.5" }).count()),
  csv: (table) => encode(table, "csv"),
  jsonl: (table) => encode(table, "jsonl"),
  arrow: (table) => encode(table, "arrow"),
  parquet: (table) => encode(table, "parquet"),
  top: (table) =>
    sum(table.scan({ columns: ["id", "amount", "message"], orderBy: "amount DESC", limit: 20 }).rows(), () => 1),
  group(table) {
    const select = "country, kind, count(*) AS n, sum(quantity) AS total, max(amount) AS most";
    return sum(table.scan({ select, groupBy: "country, kind" }).rows(), ({ n }) => Number(n));
  },
  search(table) {
    const vector = Array.from({ length: 384 }, seededRandom(1));
    const asked = { column: "embedding", columns: ["id", "title"], vector, k: 10, metric: "cosine" } as const;
    return sum(table.search(asked).rows(), () => 1);
  },
  map: (table) =>
    sum(
      table.scan().map<number>({ module: new URL("../src/runners/count-rows.mjs", import.meta.url) }),
      (rows) => rows,
    ),
  rows: (table) => sum(table.scan().rows(), () => 1),
  async lookups(table, { lookups: { keys, inFlight } = { keys: 1, inFlight: 1 } }) {
    const [random, end] = [seededRandom(1), performance.now() + LOOKUP_MS];
    let found = 0;
    const ask = async (): Promise<void> => {
      for (; performance.now() < end; found++) {
        const key = Math.floor(random() * keys);
        if (Number((await table.get(key))?.id) !== key) throw new Error(`The row of the key ${key} is wrong`);
      }
    };
    await Promise.all(Array.from({ length: inFlight }, ask));
    return found;
  },
} satisfies Record<string, (table: Api.Table, task: Task) => Promise<number>>;

async function sample(table: Api.Table, task: Task): Promise<Measurement> {
  globalThis.gc?.();
  const threadTimes = startThreadTimes();
  const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
  const rows = await WORKS[task.work](table, task);
  const [wallMs, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
  return { extras: threadTimes(), version, samples: 1, rows, wallMs, cpuMs: (user + system) / 1000 };
}

watchForActor();
const version = packageVersion("../..");
const { createRuntime }: typeof Api = await import(pathToFileURL(process.argv[2]).href);
const series: Series = JSON.parse(process.argv[3]);
const runtime = await createRuntime({ workers: series.workers, options: series.options });
for (const task of series.tasks) {
  await WORKS[task.work](await runtime.openTable(`${series.database}/${task.warmUpOn}`), task);
  const table = await runtime.openTable(`${series.database}/${task.table}`);
  // Its manifests are read once, however long the scan.
  await table.scan().plan();
  const samples: Measurement[] = [];
  const end = performance.now() + series.enoughMs;
  do samples.push(await sample(table, task));
  while (samples.length < series.samples && performance.now() < end);
  console.log(JSON.stringify(samples));
}
await runtime.close();

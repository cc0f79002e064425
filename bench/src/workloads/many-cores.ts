// The two parts of `scaling` that have no peer: throughput by the number of workers, and the load on serial threads.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { loopbackCertificate } from "../../../interop/storage/certificate.ts";
import { BUCKET, DATABASE, WAREHOUSE } from "../paths.ts";
import { combine, type Settings } from "../race/race.ts";
import { REPLY_TIMEOUT_MS } from "../race/runner-process.ts";
import { Store } from "../race/store.ts";
import { type Figure, type Measurement, median, type Outcome } from "../results.ts";
import type { Series, Task, WorkName } from "../runners/scaling.ts";
import { ensureTable, tablePath } from "../setup/tables.ts";
import { nodeRunner } from "../setup/toolchains.ts";
import { divide, type Measurements } from "./workload.ts";

const CORES = Math.max(2, availableParallelism());
/** Powers of two, and then every core. */
const WORKER_COUNTS = [...Array.from({ length: Math.ceil(Math.log2(CORES)) }, (_, i) => 2 ** i), CORES];
/** Up to here the small tables give every worker several tasks, and the default budgets admit them. */
const FEW_WORKERS = 8;
/** Fewer workers would have no fetch threads. */
const SATURATION_WORKERS = Math.max(4, CORES);
const TARGET_CORES = 32;

const [EVENTS, UPSERTS] = CORES > FEW_WORKERS ? ["events_10x", "upserts_10x"] : ["events", "upserts"];
const ROWS: Record<string, number> = {
  events_1m: 1e6,
  events: 4e6,
  events_10x: 40e6,
  upserts: 2e6,
  upserts_10x: 20e6,
};

interface Case extends Task {
  label: string;
  /** Absent if the runner checks each answer. */
  rows: number | undefined;
}

const SWEEPS = {
  scan: { work: "forEach", table: EVENTS, warmUpOn: "events_1m" },
  merge: { work: "forEach", table: UPSERTS, warmUpOn: "upserts" },
  export: { work: "csv", table: EVENTS, warmUpOn: "events_1m" },
  lookups: { work: "lookups", table: "upserts", warmUpOn: "upserts", lookups: { keys: 2e6, inFlight: 4 * CORES } },
} satisfies Record<string, Task>;

export type Sweep = keyof typeof SWEEPS;

export const SWEEP_WORDS: Record<Sweep, { work: string; unit: string; per: number }> = {
  scan: { work: "every row by forEach", unit: "million rows a second", per: 1e6 },
  merge: { work: "merge by key", unit: "million keys a second", per: 1e6 },
  export: { work: "encode as CSV", unit: "million rows a second", per: 1e6 },
  lookups: { work: "get, with no cache", unit: "lookups a second", per: 1 },
};

type Sink = Pick<Task, "table"> & Partial<Pick<Case, "rows" | "warmUpOn">>;

/** Those that decode little of a row read the larger table, so that the cost of starting a query is not what shows. */
const SINKS = {
  // The first also opens the connections, and touches the cache's memory.
  forEach: { table: EVENTS, warmUpOn: EVENTS },
  toArrow: { table: EVENTS },
  "for await": { table: EVENTS },
  map: { table: EVENTS },
  arrow: { table: EVENTS },
  csv: { table: EVENTS },
  jsonl: { table: EVENTS },
  parquet: { table: EVENTS },
  count: { table: "events_10x" },
  group: { table: "events_10x" },
  top: { table: "events_10x", rows: 20 },
  search: { table: "vectors", warmUpOn: "vectors", rows: 10 },
  rows: { table: "events_1m", warmUpOn: "hundred_rows" },
} satisfies Partial<Record<WorkName, Sink>>;

export const SINK_NAMES = Object.keys(SINKS) as (keyof typeof SINKS)[];
export const PLACES = ["local", "remote"] as const;
type Place = (typeof PLACES)[number];

/** How many threads read for the actor on `TARGET_CORES`: libuv's pool, or a fetch thread for two workers. */
const READERS = { local: 4, remote: TARGET_CORES / 2 };
const THREADS = { "calling thread": "callerCpuMs", actor: "actorCpuMs", readers: "readersCpuMs" };
export const THREAD_NAMES = Object.keys(THREADS) as (keyof typeof THREADS)[];

const sweepLabel = (sweep: string, workers: number): string => `ours, ${sweep}, workers: ${workers}`;
const sinkLabel = (sink: string, place: Place): string => `ours, ${sink}, ${place}`;

/** As docs/service.md advises. */
function budgetsFor(workers: number): Record<string, string> {
  if (workers <= FEW_WORKERS) return {};
  return { "memory-limit": `${64 * workers} mb`, "read-ahead-cache.memory-limit": `${32 * workers} mb` };
}

type Setting = Pick<Series, "workers" | "options" | "database" | "enoughMs"> & { env?: Record<string, string> };

/** Runs the cases in one new process, and adds them to the outcome. */
async function runCases(cases: Case[], setting: Setting, settings: Settings, outcome: Outcome): Promise<void> {
  const { env, workers, options, ...rest } = setting;
  const { dist, nodeFlags } = settings.product;
  // Many workers would not all get a task of the smaller table.
  const tasks = cases.map((task) => (workers >= FEW_WORKERS ? { ...task, warmUpOn: task.table } : task));
  for (const { table, warmUpOn } of tasks) for (const name of [table, warmUpOn]) ensureTable(name);
  const series: Series = {
    ...rest,
    workers,
    options: { ...budgetsFor(workers), ...options },
    tasks,
    samples: settings.runs,
  };
  const args = ["--expose-gc", ...nodeFlags, nodeRunner("scaling"), join(dist, "index.js"), JSON.stringify(series)];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: "true", ...env },
    timeout: REPLY_TIMEOUT_MS,
  }).catch((failure: { stdout: string; stderr: string }) => {
    console.error(failure.stderr);
    outcome.problems.push(`the series that begins with ${cases[0].label} failed`);
    return failure;
  });
  for (const [i, line] of stdout.split("\n").slice(0, -1).entries()) {
    const { label, rows } = cases[i];
    const samples: Measurement[] = JSON.parse(line);
    outcome.measurements[label] = combine(samples, median);
    const wrong = samples.find((sample) => rows !== undefined && sample.rows !== rows);
    if (wrong) outcome.problems.push(`answers differ: ${label} gave ${wrong.rows} rows, not ${rows}`);
  }
}

export async function runSweeps(settings: Settings, outcome: Outcome): Promise<void> {
  for (const workers of WORKER_COUNTS) {
    const cases = Object.entries(SWEEPS).map(([sweep, task]) => ({
      ...task,
      label: sweepLabel(sweep, workers),
      rows: task.work === "lookups" ? undefined : ROWS[task.table],
    }));
    // A cached row is found on the calling thread, whatever the number of workers.
    const options = { "lookup.cache-max-memory-size": "0" };
    await runCases(
      cases,
      { workers, options, database: join(WAREHOUSE, DATABASE), enoughMs: 1_500 },
      settings,
      outcome,
    );
  }
}

export async function runSinks(place: Place, settings: Settings, outcome: Outcome): Promise<void> {
  const cases = Object.entries<Sink>(SINKS).map(([work, { table, rows = ROWS[table], warmUpOn = "events_1m" }]) => ({
    work: work as WorkName,
    table,
    warmUpOn,
    label: sinkLabel(work, place),
    rows,
  }));
  const local = { workers: SATURATION_WORKERS, enoughMs: 3_000, options: {}, database: join(WAREHOUSE, DATABASE) };
  if (place === "local") return runCases(cases, local, settings, outcome);
  const folder = mkdtempSync(join(tmpdir(), "paimon-bench-"));
  const tls = loopbackCertificate(folder);
  const store = new Store(WAREHOUSE, tls);
  try {
    for (const { table } of cases) {
      ensureTable(table);
      store.preload(tablePath(table));
    }
    const options = { "s3.endpoint": await store.listen(), "s3.access-key": "bench", "s3.secret-key": "bench-secret" };
    const remote = { options, database: `s3://${BUCKET}/turn-0/${DATABASE}`, env: { NODE_EXTRA_CA_CERTS: tls.cert } };
    await runCases(cases, { ...local, ...remote }, settings, outcome);
  } finally {
    store.close();
    rmSync(folder, { recursive: true });
  }
}

/** By the number of workers, on whichever machine the measurements were taken. */
export function throughputs(all: Measurements, sweep: Sweep): { workers: number; rate: number }[] {
  return Object.entries(all).flatMap(([label, run]) => {
    const workers = Number(label.split(" ").at(-1));
    if (!run || label !== sweepLabel(sweep, workers)) return [];
    return { workers, rate: (1000 * run.rows) / run.wallMs / SWEEP_WORDS[sweep].per };
  });
}

/**
 * A thread that does 1/n of all the work is busy all the time once n cores share that work. So this is worked out, not
 * observed.
 */
export function saturation(all: Measurements, sink: string, place: Place, thread: keyof typeof THREADS) {
  const run = all[sinkLabel(sink, place)];
  return divide(run?.cpuMs, divide(run?.extras[THREADS[thread]], thread === "readers" ? READERS[place] : 1));
}

/** A scan saturates with the first of its threads. `rows()` makes its objects on the calling thread, so it has no target. */
export function saturationFigures(all: Measurements): Figure[] {
  return PLACES.flatMap((place) =>
    SINK_NAMES.map((sink) => {
      const cores = THREAD_NAMES.flatMap((thread) => saturation(all, sink, place, thread) ?? []);
      // The actor always works, so it has no time only if its thread was not found.
      const value = saturation(all, sink, place, "actor") && Math.min(...cores);
      return {
        label: `cores that ${place} ${sink} can use`,
        value,
        atLeast: sink === "rows" ? undefined : TARGET_CORES,
      };
    }),
  );
}

export function sweepFigures(all: Measurements): Figure[] {
  return (Object.keys(SWEEPS) as Sweep[]).flatMap((sweep) =>
    throughputs(all, sweep).map(({ workers, rate }) => ({
      label: `${sweep}, workers: ${workers}, ${SWEEP_WORDS[sweep].unit}`,
      value: rate,
    })),
  );
}

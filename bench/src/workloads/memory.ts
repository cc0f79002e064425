import type { Query, Tuning } from "../protocol.ts";
import { combineRounds, type Entrant, runRace, type Settings } from "../race/race.ts";
import { type Contestant, runRounds } from "../race/rounds.ts";
import { printedBy } from "../race/runner-process.ts";
import type { Figure, Measurement, Outcome } from "../results.ts";
import type { Planned } from "../runners/replan.ts";
import { ensureTable, tablePath } from "../setup/tables.ts";
import { nodeRunner } from "../setup/toolchains.ts";
import { beside, besideFastestPeer, type Measurements, once, ratio, type Workload } from "./workload.ts";

const SMALL_LIMIT = "ours, 2 workers, `memory-limit` of 64 MiB";
const WORKER_COUNTS = [1, 2, 8, 16];

const withWorkers = (workers: number): string => `ours, ${workers} worker${workers === 1 ? "" : "s"}`;

function streaming(label: string, workers: number, options: Record<string, string> = {}): Entrant {
  // Only the headline's time counts, so the others are spared a second read for the checksum.
  const reading: Tuning =
    label === withWorkers(2) ? { service: { liveObjects: 0, by: "for await" } } : { sumsInClock: true };
  return { ...once("ours"), label, tuning: { workers, options, ...reading } };
}

function runManyRuns(settings: Settings): Promise<Outcome> {
  const query = (): Query => ({ kind: "scan", table: "many_runs" });
  const entrants = [
    ...WORKER_COUNTS.map((workers) => streaming(withWorkers(workers), workers)),
    streaming(SMALL_LIMIT, 2, { "memory-limit": "64 mb" }),
    { ...once("pypaimon-rust"), tuning: { dropBatches: true } },
    once("java"),
  ];
  return runRace({ query, entrants }, settings);
}

export const MANY_RUNS: Workload = {
  name: "many-runs",
  description: "Merge 300 uncompacted `partial-update` commits",
  headline: (all) => besideFastestPeer(all, withWorkers(2)),
  run: runManyRuns,
  figures: (all) =>
    [...WORKER_COUNTS.map(withWorkers), SMALL_LIMIT].map((label) => ({
      label: `${label}: peak RSS, MB`,
      value: all[label]?.peakRssMb,
      atMost: 800,
    })),
};

const FILES = 300_000;
const TABLES = { append: "many_files", "primary key": "many_keyed_files" };
const STEPS = ["cold", "repeated", "after a commit"];
const MAX_SAMPLES = 3;

/** The band of a file's quantities, by the same formula as in java/bench/ManyFiles.java. */
const bandOf = (file: number): number => (file * 7_919) % 1_000;
/** The file of the last commit matches, so a plan that misses the commit is wrong. */
const WANTED_BAND = bandOf(FILES);

function measurementsOf(kind: string, samples: Planned[][]): Record<string, Measurement> {
  const measure = (step: number): Measurement => {
    const turns = samples.map((plans, round): [number, Measurement] => {
      const { files, wallMs, cpuMs, blockMs } = plans[step];
      return [round, { version: "", samples: 1, rows: files.length, wallMs, cpuMs, extras: { blockMs } }];
    });
    return combineRounds(new Map(turns));
  };
  return Object.fromEntries(STEPS.map((step, i) => [`${kind}, ${step}`, measure(i)]));
}

async function runLargeMetadata({ runs, heats, product }: Settings): Promise<Outcome> {
  const command = [...product.nodeFlags, nodeRunner("replan"), product.dist];
  const where = `quantity = ${WANTED_BAND * 100 + 50}`;
  const before = [...Array(FILES).keys()].filter((file) => bandOf(file) === WANTED_BAND);
  const expected = [before, before, [...before, FILES]];
  const outcome: Outcome = { measurements: {}, problems: [] };
  for (const [kind, table] of Object.entries(TABLES)) {
    ensureTable(table);
    const samples: Planned[][] = [];
    const sample = (): Planned[] => printedBy([...command, tablePath(table), where]);
    const plan: Contestant = {
      label: `${kind}, ${STEPS[0]}`,
      planned: Math.min(runs, MAX_SAMPLES),
      takeTurn: async () => void samples.push(sample()),
    };
    const figures = (): Figure[] => (samples.length > 0 ? replanFigures(measurementsOf(kind, samples), kind) : []);
    await runRounds([plan], figures, { runs, heats });
    Object.assign(outcome.measurements, measurementsOf(kind, samples));
    for (const [i, step] of STEPS.entries()) {
      if (samples.some((plans) => plans[i].files.join() !== expected[i].join())) {
        outcome.problems.push(`answers differ from the table's: ${kind}, ${step}`);
      }
    }
  }
  return outcome;
}

function replanFigures(all: Measurements, kind: string): Figure[] {
  const plans = STEPS.map((step) => all[`${kind}, ${step}`]);
  const blocks = plans.flatMap((plan) => plan?.extras.blockMs ?? []);
  return [
    ...[1, 2].map((i) => ({
      label: `${kind}, ${STEPS[i]}: time ÷ cold`,
      ...ratio(all, `${kind}, ${STEPS[i]}`, `${kind}, ${STEPS[0]}`),
      atMost: 0.1,
    })),
    { label: `${kind}: longest block, ms`, value: blocks.length > 0 ? Math.max(...blocks) : undefined, atMost: 50 },
  ];
}

/**
 * A new process plans an equality that statistics narrow to one file in a thousand, plans it again, and plans a third
 * time after a commit of one file.
 */
export const LARGE_METADATA: Workload = {
  name: "large-metadata",
  description: "Plan 300,000 files again after a commit",
  headline: (all) => beside(all, "primary key, after a commit", "primary key, cold", "cold"),
  run: runLargeMetadata,
  figures: (all) => Object.keys(TABLES).flatMap((kind) => replanFigures(all, kind)),
};

import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { CACHE } from "./paths.ts";
import type { Settings } from "./race/race.ts";
import { detail } from "./report/detail.ts";
import { writeReport } from "./report/pages.ts";
import { describeMachine, describeRun, loadResults, type Outcome, type Result, saveResult } from "./results.ts";
import { RUNNERS, type RunnerName } from "./setup/runners.ts";
import { buildProduct, installZstdNapi } from "./setup/toolchains.ts";
import { zstdOf } from "./setup/zstd.ts";
import { GROUPS, WORKLOADS } from "./workloads/all.ts";
import type { Workload } from "./workloads/workload.ts";

const PROFILES = join(CACHE, "profiles");
const USAGE = `Usage: npm run bench -- [workload or group]... [options]

  --peers a,b   race only these, and save nothing; "ours" alone needs no peer
  --runs N      samples after a warm-up, which make a heat (default 5)
  --heats N     the most heats for a ratio near its bound (default 6, or 1 with --peers)
  --dist DIR    use this build of the product instead of building it
  --profile     write CPU profiles of our runner to ${PROFILES}, and save nothing
  --report      run nothing: print the saved results in full, and rewrite the pages that quote them

Peers: ${Object.keys(RUNNERS).join(", ")}
${Object.entries(GROUPS)
  .map(([group, workloads]) => `${group}: ${workloads.map(({ name }) => name).join(", ")}`)
  .join("\n")}`;

function refuse(message: string): never {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

function pickWorkloads(name: string): Workload[] {
  if (Object.hasOwn(GROUPS, name)) return GROUPS[name];
  return [WORKLOADS.find((workload) => workload.name === name) ?? refuse(`No such workload: ${name}`)];
}

function pickPeer(name: string): RunnerName {
  return Object.hasOwn(RUNNERS, name) ? (name as RunnerName) : refuse(`No such peer: ${name}`);
}

function pickCount(flag: string, value: string): number {
  return /^[1-9]\d*$/.test(value) ? Number(value) : refuse(`${flag} takes a positive whole number, not ${value}`);
}

type Occasion = Pick<Result, "date" | "machine" | "zstd" | "run">;

async function measure(workload: Workload, settings: Settings, occasion: Occasion): Promise<Result> {
  const { name, description } = workload;
  const start = performance.now();
  let outcome: Outcome;
  try {
    outcome = await workload.run(settings);
  } catch (error) {
    outcome = { measurements: {}, problems: [`failed: ${(error as Error).message}`] };
  }
  const figures = workload.figures(outcome.measurements);
  const seconds = Math.round((performance.now() - start) / 1000);
  return { format: 1, name, description, ...occasion, seconds, figures, ...outcome };
}

function report(workloads: Workload[]): void {
  writeReport();
  const saved = loadResults();
  for (const { name } of workloads) {
    const result = saved.find((each) => each.name === name);
    console.log(`${result ? detail(result) : `${name}: no result is saved`}\n`);
  }
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      peers: { type: "string" },
      runs: { type: "string", default: "5" },
      heats: { type: "string" },
      dist: { type: "string" },
      profile: { type: "boolean" },
      report: { type: "boolean" },
      help: { type: "boolean" },
    },
  });
  if (values.help) return console.log(USAGE);
  const runs = pickCount("--runs", values.runs);
  const heats = pickCount("--heats", values.heats ?? (values.peers || values.profile ? "1" : "6"));
  const workloads = positionals.length > 0 ? positionals.flatMap(pickWorkloads) : WORKLOADS;
  if (values.report) return report(workloads);
  installZstdNapi();
  const settings: Settings = {
    runs,
    heats,
    peers: values.peers?.split(",").map(pickPeer),
    product: {
      dist: values.dist ? resolve(values.dist) : buildProduct(),
      nodeFlags: values.profile ? ["--cpu-prof", `--cpu-prof-dir=${PROFILES}`] : [],
    },
  };
  const run = describeRun();
  // Nothing says what another build was made from.
  if (values.dist) run.dirty = true;
  const occasion = {
    date: run.started.slice(0, 10),
    machine: describeMachine(),
    zstd: zstdOf(settings.product.dist),
    run,
  };
  const isSaved = !settings.peers && !values.profile;
  for (const workload of workloads) {
    const result = await measure(workload, settings, occasion);
    if (isSaved) saveResult(result);
    console.log(`${detail(result)}\n`);
    if (result.problems.length > 0) process.exitCode = 1;
  }
  if (isSaved) writeReport();
}

await main();

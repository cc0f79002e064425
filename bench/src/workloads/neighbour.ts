import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import type { Query } from "../protocol.ts";
import { type Entrant, runRace, type Settings } from "../race/race.ts";
import type { Figure, Outcome } from "../results.ts";
import { beside, type Measurements, ratio, once as slowPeer, type Workload } from "./workload.ts";

const BESIDE = "ours, beside busy processes";
/** It spins until it is ended, or finds that the harness has died. */
const SPIN = `
  const parent = process.ppid;
  require("node:fs").writeSync(1, "busy");
  while (process.ppid === parent) for (const end = Date.now() + 100; Date.now() < end; );`;

const query = (): Query => ({ kind: "scan", table: "upserts" });

async function besideBusyProcesses<T>(work: () => Promise<T>): Promise<T> {
  const start = (): ChildProcess => spawn(process.execPath, ["--eval", SPIN], { stdio: ["ignore", "pipe", "inherit"] });
  const busy = Array.from({ length: availableParallelism() }, start);
  const exits = busy.map((child) => once(child, "exit"));
  try {
    await Promise.all(busy.map((child) => child.stdout && once(child.stdout, "data")));
    return await work();
  } finally {
    for (const child of busy) child.kill();
    await Promise.all(exits);
  }
}

function figures(all: Measurements): Figure[] {
  return [{ label: "time beside them ÷ alone", ...ratio(all, BESIDE, "ours"), atMost: 3, aim: 2 }];
}

async function run(settings: Settings): Promise<Outcome> {
  // DuckDB is no rival here: it leaves the right checksum with the referee.
  const witness = await runRace({ query, entrants: [slowPeer("duckdb")] }, settings);
  const entrants: Entrant[] = [{ runner: "ours" }, { runner: "ours", label: BESIDE, around: besideBusyProcesses }];
  const { measurements, problems } = await runRace({ query, entrants, figures }, settings);
  return { measurements, problems: [...witness.problems, ...problems] };
}

/** All run at the same priority, and the scan has the default number of workers. */
export const NEIGHBOUR: Workload = {
  name: "neighbour",
  description: "`merge` beside one busy process a core",
  headline: (all) => beside(all, BESIDE, "ours", "alone"),
  run,
  figures,
};

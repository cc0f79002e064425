import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { join } from "node:path";
import { BENCH, ROOT } from "./paths.ts";

/** Turns of the same round were taken one after the other. */
export interface Turn {
  round: number;
  wallMs: number;
  cpuMs?: number;
}

/** Medians over `samples` turns. */
export interface Measurement {
  version: string;
  samples: number;
  rows: number;
  wallMs: number;
  cpuMs?: number;
  peakRssMb?: number;
  requests?: number;
  bytes?: number;
  extras: Record<string, number>;
  turns?: Turn[];
}

/** One figure of a workload, with the bound that it must keep, if any. No value means that it was not measured. */
export interface Figure {
  label: string;
  value?: number;
  atMost?: number;
  atLeast?: number;
  aim?: number;
  /** For a ratio: the labels of the measurements in it, and the number of rounds in which they all took a turn. */
  between?: string[];
  pairs?: number;
  spread?: [low: number, high: number];
}

export interface Outcome {
  measurements: Record<string, Measurement>;
  /** Runners that failed, and answers that differ. */
  problems: string[];
}

/** One invocation of the benchmark. */
export interface Run {
  /** In ISO 8601. It tells one run from another. */
  started: string;
  commit: string;
  /** What ran was not that commit alone. */
  dirty: boolean;
}

export interface Result extends Outcome {
  format: 1;
  name: string;
  description: string;
  date: string;
  machine: string;
  run?: Run;
  /** How long the workload took to race. */
  seconds?: number;
  /** Which zstd the product used, as its `--version` names it. */
  zstd?: string;
  figures: Figure[];
}

const FOLDER = join(BENCH, "results");

export function describeMachine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${availableParallelism()} cores of ${cpus()[0].model}, ${memory}, ${process.platform}, Node ${process.version}`;
}

/** The results and the pages do not count as changes, since a run rewrites them. */
export function describeRun(): Run {
  const git = (...args: string[]): string => execFileSync("git", args, { cwd: ROOT, encoding: "utf8" }).trim();
  const started = `${new Date().toISOString().slice(0, 19)}Z`;
  if (!existsSync(join(ROOT, ".git"))) return { started, commit: "unknown", dirty: true };
  const changes = git("status", "--porcelain", "--", ".", ":!bench/results", ":!*.md", ":!*.svg");
  return { started, commit: git("rev-parse", "HEAD"), dirty: changes !== "" };
}

export function saveResult(result: Result): void {
  mkdirSync(FOLDER, { recursive: true });
  const rounded = (_: string, value: unknown): unknown =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  const text = JSON.stringify(result, rounded, 2).replace(/\{\s+"round":[^}]+\}/g, (turn) => turn.replace(/\s+/g, " "));
  writeFileSync(join(FOLDER, `${result.name}.json`), `${text}\n`);
}

export function loadResults(): Result[] {
  mkdirSync(FOLDER, { recursive: true });
  return readdirSync(FOLDER)
    .filter((name) => name.endsWith(".json"))
    .map((name) => JSON.parse(readFileSync(join(FOLDER, name), "utf8")));
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

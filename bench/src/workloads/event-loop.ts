import type { Settings } from "../race/race.ts";
import { printedBy } from "../race/runner-process.ts";
import { median, type Outcome } from "../results.ts";
import { ensureTable, tablePath } from "../setup/tables.ts";
import { nodeRunner } from "../setup/toolchains.ts";
import { type Blocks, LONG_CASES } from "./event-loop-cases.ts";
import type { Workload } from "./workload.ts";

const MAX_SAMPLES = 3;

/** Every sample has a new process, since code that is not yet compiled holds the loop longest. */
async function run({ runs, product }: Settings): Promise<Outcome> {
  const command = ["--expose-gc", ...product.nodeFlags, nodeRunner("event-loop"), product.dist];
  const outcome: Outcome = { measurements: {}, problems: [] };
  for (const [label, { table }] of Object.entries(LONG_CASES)) {
    ensureTable(table);
    const sample = (): Blocks => printedBy([...command, label, tablePath(table)]);
    const samples = Array.from({ length: Math.min(runs, MAX_SAMPLES) }, sample);
    if (!samples.every(({ isRight }) => isRight)) outcome.problems.push(`answers differ from the table's: ${label}`);
    const middle = (name: "wallMs" | "cpuMs" | "totalMs"): number => median(samples.map((blocks) => blocks[name]));
    outcome.measurements[label] = {
      version: "",
      samples: samples.length,
      rows: samples[0].rows,
      wallMs: middle("totalMs"),
      extras: { blockMs: middle("wallMs"), blockCpuMs: middle("cpuMs") },
    };
  }
  return outcome;
}

export const EVENT_LOOP: Workload = {
  name: "event-loop",
  description: "Longest block: 100,000 keys, or 12,000 overlapping files",
  headline(all) {
    const blocks = Object.values(all).flatMap((each) => each?.extras.blockMs ?? []);
    return { unit: "ms", ours: blocks.length > 0 ? Math.max(...blocks) : undefined };
  },
  run,
  figures: (all) =>
    Object.keys(LONG_CASES).map((label) => ({
      label: `${label}: longest block, ms`,
      value: all[label]?.extras.blockMs,
      atMost: 50,
      aim: 20,
    })),
};

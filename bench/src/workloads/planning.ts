import { equality } from "./scans.ts";
import { divide, few, once, race, timeOver, type Workload } from "./workload.ts";

const UNCACHED = "ours, no schema cache";
const QUARTER = "ours, a quarter of the files";

export const PLANNING: Workload[] = [
  race({
    name: "plan-files",
    description: "The first plan of `large-metadata`'s 300,000 files",
    query: () => ({ ...equality("many_files", "quantity", 50), kind: "plan" }),
    entrants: [few("ours", 2), few("pypaimon-rust", 1), few("java", 1)],
    figures: () => [],
    overRival: timeOver,
  }),
  race({
    name: "plan",
    description: "Plan 1,027 columns and 19,856 files",
    query: () => ({ ...equality("evolved", "f500", 4_250), kind: "plan" }),
    entrants: [
      "ours",
      { ...few("ours"), label: UNCACHED, tuning: { options: { "scan.schema-cache.enabled": "false" } } },
      { runner: "ours", label: QUARTER, table: "evolved_quarter" },
      once("pypaimon"),
      once("pypaimon-rust"),
      few("java", 1),
    ],
    figures: (all) => [
      timeOver(all, "pypaimon", 0.01, 0.004),
      { label: "peak RSS, MB", value: all.ours?.peakRssMb, atMost: 512 },
      { label: "gain from the schema cache, times", value: divide(all[UNCACHED]?.wallMs, all.ours?.wallMs) },
      // Linear growth, with 20% for noise.
      { ...timeOver(all, QUARTER, 4.8), label: "time at four times the files, times" },
    ],
  }),
];

import type { Query } from "../protocol.ts";
import type { Entrant } from "../race/race.ts";
import type { Figure } from "../results.ts";
import { MAIN, type Rules, racesOn, type ScanName, where } from "./table-sets.ts";
import { beside, divide, few, type Measurements, once, race, timeOver, type Workload } from "./workload.ts";

export function equality(table: string, column: string, value: number | string): Query {
  return { kind: "scan", table, ...where(column, value) };
}

export const clustered = (table: string): Query => equality(table, "probe", 500);

const NO_PREFETCH = "ours, prefetch off";
const PAIMON_READERS = [few("pypaimon", 1), few("pypaimon-rust"), few("java")];

/** The targets are set against polars holding the result, as in `full`. Java never keeps a row. */
export const STREAMING_PEERS: Entrant[] = [
  { runner: "polars" },
  { ...few("polars"), label: "polars, streaming", tuning: { dropBatches: true } },
  { ...few("pypaimon-rust"), tuning: { dropBatches: true } },
  few("java"),
];

function bytesOverFloor(all: Measurements): Figure {
  return { label: "bytes ÷ floor", value: divide(all.ours?.bytes, all.floor?.bytes), atMost: 1.25 };
}

/** The scans that run on every set of tables. */
export const SCAN_RULES: Record<ScanName, Rules> = {
  full: {
    entrants: [
      ...(["ours", "polars", "pyarrow", few("duckdb", 1), ...PAIMON_READERS] as const),
      ...([once("duckdb-node"), once("parquet-wasm"), once("hyparquet"), few("floor")] as const),
    ],
    figures: (all) => [timeOver(all, "polars", 0.85, 0.7), timeOver(all, "floor")],
  },
  stream: {
    entrants: [{ runner: "ours", tuning: { service: { liveObjects: 0, by: "for await" } } }, ...STREAMING_PEERS],
    figures: (all) => [timeOver(all, "polars", 1.1, 0.7), timeOver(all, "polars, streaming")],
  },
  filter: {
    entrants: ["ours", "polars", few("pyarrow"), few("duckdb"), ...PAIMON_READERS, few("duckdb-node", 1), few("floor")],
    figures: (all) => [timeOver(all, "polars", 0.95, 0.8)],
  },
  "late-local": {
    entrants: [
      ...(["ours", "polars", few("pyarrow", 1), few("duckdb"), ...PAIMON_READERS] as const),
      ...([few("duckdb-node", 1), once("hyparquet"), few("floor")] as const),
    ],
    figures: (all) => [timeOver(all, "pypaimon-rust", 0.85, 0.7), timeOver(all, "polars", 1), bytesOverFloor(all)],
  },
  scattered: {
    entrants: ["ours", "polars", few("duckdb"), ...PAIMON_READERS, few("floor")],
    figures: (all) => [timeOver(all, "polars", 1, 0.8)],
  },
  merge: {
    // pypaimon takes 45 s, some 70 times as long as the others.
    entrants: ["ours", few("duckdb"), few("pypaimon-rust"), few("java")],
    figures: (all) => [timeOver(all, "duckdb", 0.7, 0.3)],
  },
};

export const SCANS: Workload[] = [
  ...racesOn(MAIN, SCAN_RULES),
  race({
    name: "late-remote",
    description: "0.1% of `wide`, in 24 clusters, remote",
    query: () => clustered("wide"),
    remote: true,
    entrants: [
      ...(["ours", "polars", few("pyarrow", 1), once("pypaimon")] as const),
      ...[few("pypaimon-rust"), few("java", 1), few("floor", 1)],
    ],
    figures: (all) => [timeOver(all, "polars", 0.4, 0.28), bytesOverFloor(all)],
  }),
  race({
    name: "prefetch",
    description: "`late-remote`, with late prefetch",
    headline: (all) => beside(all, "ours", NO_PREFETCH, "without"),
    query: () => clustered("wide"),
    remote: true,
    entrants: ["ours", { runner: "ours", label: NO_PREFETCH, tuning: { options: { "read.late-prefetch": "false" } } }],
    figures: (all) => [timeOver(all, NO_PREFETCH, 0.5, 0.25)],
  }),
  race({
    name: "orc-full",
    description: "All of `events` as ORC",
    query: () => ({ kind: "scan", table: "events_orc" }),
    entrants: ["ours", "pyarrow", few("pypaimon-rust", 1), few("java", 1)],
    figures: (all) => [timeOver(all, "pyarrow", 1.25)],
  }),
  race({
    name: "orc-late-remote",
    description: "`late-remote` as ORC",
    query: () => clustered("wide_orc"),
    remote: true,
    entrants: ["ours", once("pypaimon"), once("pypaimon-rust"), few("java", 1)],
    figures: (all) => [timeOver(all, "pypaimon", 0.4)],
  }),
];

import type { Query } from "../protocol.ts";
import type { Figure } from "../results.ts";
import { divide, few, type Measurements, once, race, timeOver, type Workload } from "./workload.ts";

export function equality(table: string, column: string, value: number | string): Query {
  return { kind: "scan", table, filter: { column, op: "=", values: [value] } };
}

export const clustered = (table: string): Query => equality(table, "probe", 500);

const NO_PREFETCH = "ours, prefetch off";
const PAIMON_READERS = [few("pypaimon", 1), few("pypaimon-rust"), few("java")];

function bytesOverFloor(all: Measurements): Figure {
  return { label: "bytes ÷ floor", value: divide(all.ours?.bytes, all.floor?.bytes), atMost: 1.25 };
}

export const SCANS: Workload[] = [
  race({
    name: "full",
    description: "All of `events`",
    query: () => ({ kind: "scan", table: "events" }),
    entrants: [
      ...(["ours", "polars", "pyarrow", few("duckdb", 1), ...PAIMON_READERS] as const),
      ...([once("duckdb-node"), once("parquet-wasm"), once("hyparquet"), "floor"] as const),
    ],
    figures: (all) => [timeOver(all, "polars", 0.85, 0.7), timeOver(all, "floor")],
  }),
  race({
    name: "stream",
    description: "`full` by `for await`, dropping batches",
    query: () => ({ kind: "scan", table: "events" }),
    entrants: [{ runner: "ours", tuning: { service: { liveObjects: 0, by: "for await" } } }, "polars"],
    figures: (all) => [timeOver(all, "polars", 1.1, 0.7)],
  }),
  race({
    name: "filter",
    description: "1% of `events`, spread evenly",
    query: () => equality("events", "shard", 42),
    entrants: ["ours", "polars", few("pyarrow"), few("duckdb"), ...PAIMON_READERS, few("duckdb-node", 1), "floor"],
    figures: (all) => [timeOver(all, "polars", 0.95, 0.8)],
  }),
  race({
    name: "late-local",
    description: "0.1% of `wide`, in 24 clusters",
    query: () => clustered("wide"),
    entrants: [
      ...(["ours", "polars", few("pyarrow", 1), few("duckdb"), ...PAIMON_READERS] as const),
      ...([few("duckdb-node", 1), once("hyparquet"), "floor"] as const),
    ],
    figures: (all) => [timeOver(all, "pypaimon-rust", 0.85, 0.7), timeOver(all, "polars", 1), bytesOverFloor(all)],
  }),
  race({
    name: "scattered",
    description: "0.1% of `wide`, in every page",
    query: () => equality("wide", "probe", 501),
    entrants: ["ours", "polars", few("duckdb"), ...PAIMON_READERS, few("floor")],
    figures: (all) => [timeOver(all, "polars", 1, 0.8)],
  }),
  race({
    name: "late-remote",
    description: "0.1% of `wide`, in 24 clusters, remote",
    query: () => clustered("wide"),
    remote: true,
    entrants: ["ours", "polars", few("pyarrow", 1), once("pypaimon"), few("pypaimon-rust", 1), "floor"],
    figures: (all) => [timeOver(all, "polars", 0.4, 0.28), bytesOverFloor(all)],
  }),
  race({
    name: "prefetch",
    description: "`late-remote`, with late prefetch",
    headline: (all) => ({ unit: "ms", ours: all.ours?.wallMs, against: ["without", all[NO_PREFETCH]?.wallMs] }),
    query: () => clustered("wide"),
    remote: true,
    entrants: ["ours", { runner: "ours", label: NO_PREFETCH, tuning: { options: { "read.late-prefetch": "false" } } }],
    figures: (all) => [timeOver(all, NO_PREFETCH, 0.5, 0.25)],
  }),
  race({
    name: "merge",
    description: "All of `upserts`, merged by key",
    query: () => ({ kind: "scan", table: "upserts" }),
    entrants: ["ours", "duckdb", once("pypaimon"), few("pypaimon-rust"), few("java")],
    figures: (all) => [timeOver(all, "duckdb", 0.7, 0.3)],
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
    entrants: ["ours", once("pypaimon"), once("pypaimon-rust")],
    figures: (all) => [timeOver(all, "pypaimon", 0.4)],
  }),
];

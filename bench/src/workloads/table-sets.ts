import type { Query } from "../protocol.ts";
import type { RunnerName } from "../setup/runners.ts";
import { type RaceWorkload, race, type Workload } from "./workload.ts";

/** What a scan workload asks of one set of tables. Its bounds are the same on every set. */
export interface Case extends Omit<Query, "kind"> {
  description: string;
}

export type ScanName = "full" | "stream" | "filter" | "late-local" | "scattered" | "merge";
export type CliffName = "tiny-files" | "many-columns" | "mostly-null" | "dictionaries" | "snappy" | "in-list";

export type TableSet = Record<ScanName | CliffName, Case> & { prefix: string; without: RunnerName[] };

export function where(column: string, value: number | string): Pick<Query, "filter"> {
  return { filter: { column, op: "=", values: [value] } };
}

/** Distinct values below `range`, in no order. */
function amongMany(column: string, count: number, range: number): Pick<Query, "filter"> {
  return { filter: { column, op: "in", values: Array.from({ length: count }, (_, i) => (i * 7_919) % range) } };
}

export const MAIN: TableSet = {
  prefix: "",
  without: [],
  full: { description: "All of `events`, by `toArrow()`", table: "events" },
  stream: { description: "`full` by `for await`, dropping batches", table: "events" },
  filter: { description: "1% of `events`, spread evenly", table: "events", ...where("shard", 42) },
  "late-local": { description: "0.1% of `wide`, in 24 clusters", table: "wide", ...where("probe", 500) },
  scattered: { description: "0.1% of `wide`, in every page", table: "wide", ...where("probe", 501) },
  merge: { description: "All of `upserts`, merged by key", table: "upserts" },
  "tiny-files": { description: "5,000 files of 100 rows", table: "tiny_files" },
  "many-columns": { description: "3 columns of 1,000", table: "many_columns", columns: ["id", "f500", "f999"] },
  "mostly-null": { description: "2M rows, ten columns, 98% null", table: "mostly_null" },
  dictionaries: { description: "2M rows, three 40,000-value dictionaries", table: "dictionaries" },
  snappy: { description: "1M rows of `events` in snappy", table: "snappy" },
  "in-list": {
    description: "`events` with 10,000 values in `IN`",
    table: "events",
    ...amongMany("user_id", 10_000, 1_000_000),
  },
};

/** The tables of java/bench/HeldOut.java. They show whether a gain is general, so never profile or tune on them. */
export const HELD_OUT: TableSet = {
  prefix: "held-out-",
  // They would add over a minute. None is in a target of these workloads, or the fastest on the main tables.
  without: ["pypaimon", "duckdb-node", "parquet-wasm", "hyparquet"],
  full: { description: "3M orders of 16 columns, by `toArrow()`", table: "held_out_orders" },
  stream: { description: "The same by `for await`", table: "held_out_orders" },
  filter: { description: "2% of the orders, spread evenly", table: "held_out_orders", ...where("region", 17) },
  "late-local": {
    description: "0.3% of 600,000 articles, in 15 clusters",
    table: "held_out_articles",
    ...where("probe", 2_000),
  },
  scattered: { description: "0.2% of the articles, at random", table: "held_out_articles", ...where("probe", 2_001) },
  merge: { description: "1.2M keys in 8 commits, merged", table: "held_out_accounts" },
  "tiny-files": { description: "3,000 files of 250 rows", table: "held_out_readings" },
  "many-columns": {
    description: "5 mixed columns of 600",
    table: "held_out_features",
    columns: ["id", "f41", "f250", "f403", "f588"],
  },
  "mostly-null": { description: "3M rows, eight columns, 90 to 99.5% null", table: "held_out_sparse" },
  dictionaries: { description: "2.4M rows, four dictionaries of 12 to 120,000 values", table: "held_out_categories" },
  snappy: { description: "1M orders in snappy", table: "held_out_snappy" },
  "in-list": {
    description: "The orders with 4,000 values in `IN`",
    table: "held_out_orders",
    ...amongMany("account", 4_000, 600_000),
  },
};

export type Rules = Omit<RaceWorkload, "name" | "description" | "query">;

export function scanRace(name: string, { description, ...query }: Case, rules: Rules): Workload {
  return race({ name, description, query: () => ({ kind: "scan", ...query }), ...rules });
}

/** A workload on `set` for each entry of `rules`. */
export function racesOn(set: TableSet, rules: Partial<Record<ScanName | CliffName, Rules>>): Workload[] {
  return Object.entries(rules).map(([name, each]) => {
    const entrants = each.entrants.filter((one) => !set.without.includes(typeof one === "string" ? one : one.runner));
    return scanRace(set.prefix + name, set[name as keyof typeof rules], { ...each, entrants });
  });
}

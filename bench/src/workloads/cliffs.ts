import type { Query } from "../protocol.ts";
import { seededRandom } from "../random.ts";
import type { RunnerName } from "../setup/runners.ts";
import { clustered } from "./scans.ts";
import { divide, few, race, timeOver, timeOverFastest, type Workload } from "./workload.ts";

const ENGINES: RunnerName[] = ["polars", "pyarrow", "duckdb"];

/** A target and an aim, over the fastest peer. */
type Bounds = [atMost: number, aim?: number];
const LEVEL: Bounds = [1.15, 0.9];
const NO_CLIFF: Bounds = [1.5];

function cliff(name: string, description: string, query: Omit<Query, "kind">, bounds = NO_CLIFF): Workload {
  return race({
    name,
    description,
    query: () => ({ kind: "scan", ...query }),
    entrants: ["ours", ...ENGINES.map((engine) => few(engine))],
    figures: (all) => [timeOverFastest(all, ...bounds)],
  });
}

/** One range of 100 values in each thousand, in no order. No two touch, so none can be joined to another. */
function scatteredRanges(count: number): number[] {
  const random = seededRandom(1);
  return Array.from({ length: count }, (_, i) => {
    const low = ((i * 7_919) % count) * 1_000 + Math.floor(random() * 900);
    return [low, low + 99];
  }).flat();
}

export const CLIFFS: Workload[] = [
  cliff("one-file", "2M rows of `events` in one file", { table: "one_file" }),
  cliff("tiny-files", "5,000 files of 100 rows", { table: "tiny_files" }, LEVEL),
  cliff("many-columns", "3 columns of 1,000", { table: "many_columns", columns: ["id", "f500", "f999"] }, LEVEL),
  cliff("nested", "1M rows of lists and maps", { table: "nested" }),
  cliff("mostly-null", "2M rows, ten columns, 98% null", { table: "mostly_null" }, LEVEL),
  cliff("dictionaries", "2M rows, three 40,000-value dictionaries", { table: "dictionaries" }, LEVEL),
  cliff("snappy", "1M rows of `events` in snappy", { table: "snappy" }, LEVEL),
  cliff("no-page-index", "Half of `late-local`, without page indexes", clustered("no_page_index")),
  cliff("filter-90", "90% of `events`", { table: "events", filter: { column: "shard", op: "<", values: [90] } }),
  cliff(
    "in-list",
    "`events` with 10,000 values in `IN`",
    {
      table: "events",
      filter: {
        column: "user_id",
        op: "in",
        values: Array.from({ length: 10_000 }, (_, i) => (i * 7_919) % 1_000_000),
      },
    },
    LEVEL,
  ),
  race({
    name: "many-ranges",
    description: "1,000 `BETWEEN` terms on 1M rows",
    // Both parse the same SQL text inside the clock. `user_id` is random, so statistics prune nothing; 10% match.
    query: () => ({
      kind: "scan",
      table: "events_1m",
      columns: ["id", "user_id"],
      filter: { column: "user_id", op: "between", values: scatteredRanges(1_000) },
    }),
    entrants: ["ours", "duckdb"],
    figures: (all) => [
      timeOver(all, "duckdb", 1),
      { label: "CPU time ÷ duckdb", value: divide(all.ours?.cpuMs, all.duckdb?.cpuMs), atMost: 1, aim: 0.3 },
    ],
  }),
  cliff("limit", "`LIMIT 10` on ten times `events`", { table: "events_10x", limit: 10 }),
  race({
    name: "count",
    description: "Count ten times `events`, remote",
    query: () => ({ kind: "count", table: "events_10x" }),
    remote: true,
    entrants: ["ours", few("polars")],
    figures: (all) => [
      { label: "requests for data files", value: all.ours?.extras.dataRequests, atMost: 0 },
      timeOverFastest(all),
    ],
  }),
];

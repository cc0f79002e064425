import type { Entrant } from "../race/race.ts";
import { seededRandom } from "../random.ts";
import { clustered } from "./scans.ts";
import { type Case, type CliffName, MAIN, type Rules, racesOn, scanRace } from "./table-sets.ts";
import { few, once, race, ratio, timeOver, timeOverFastest, type Workload } from "./workload.ts";

const NATIVE_PEERS = [few("polars"), few("pyarrow"), few("duckdb"), few("pypaimon-rust")];
/** Java tries every term of a long condition on every row, which takes it tens of seconds. */
const SLOW_JAVA: Entrant = { ...once("java"), tuning: { sumsInClock: true } };

/** The bound is on the fastest peer, so it covers the rivals too. */
function nearFastest(atMost: number, aim?: number, java = few("java", 2)): Rules {
  return {
    entrants: ["ours", ...NATIVE_PEERS, java],
    figures: (all) => [timeOverFastest(all, atMost, aim)],
    overRival: timeOver,
  };
}

const LEVEL = nearFastest(1.15, 0.9);

/** The cliffs that run on every set of tables. */
export const CLIFF_RULES: Record<CliffName, Rules> = {
  "tiny-files": LEVEL,
  "many-columns": LEVEL,
  "mostly-null": LEVEL,
  dictionaries: LEVEL,
  snappy: LEVEL,
  "in-list": nearFastest(1.15, 0.9, SLOW_JAVA),
};

function cliff(name: string, asked: Case): Workload {
  return scanRace(name, asked, nearFastest(1.5));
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
  ...racesOn(MAIN, CLIFF_RULES),
  cliff("one-file", { description: "2M rows of `events` in one file", table: "one_file" }),
  cliff("nested", { description: "1M rows of lists and maps", table: "nested" }),
  cliff("no-page-index", { description: "Half of `late-local`, without page indexes", ...clustered("no_page_index") }),
  cliff("filter-90", {
    description: "90% of `events`",
    table: "events",
    filter: { column: "shard", op: "<", values: [90] },
  }),
  race({
    name: "many-ranges",
    description: "1,000 `BETWEEN` terms on 1M rows",
    // We and DuckDB parse the same SQL text inside the clock. `user_id` is random, so statistics prune nothing; 10% match.
    query: () => ({
      kind: "scan",
      table: "events_1m",
      columns: ["id", "user_id"],
      filter: { column: "user_id", op: "between", values: scatteredRanges(1_000) },
    }),
    entrants: ["ours", few("duckdb"), few("pypaimon-rust", 1), SLOW_JAVA],
    figures: (all) => [
      { label: "CPU time ÷ duckdb", ...ratio(all, "ours", "duckdb", "cpuMs"), atMost: 1, aim: 0.3 },
      timeOver(all, "duckdb", 1),
    ],
  }),
  cliff("limit", { description: "`LIMIT 10` on ten times `events`", table: "events_10x", limit: 10 }),
  race({
    name: "count",
    description: "Count ten times `events`, remote",
    query: () => ({ kind: "count", table: "events_10x" }),
    remote: true,
    entrants: ["ours", few("polars"), few("pypaimon-rust"), few("java")],
    figures: (all) => [
      { label: "requests for data files", value: all.ours?.extras.dataRequests, atMost: 0 },
      timeOverFastest(all),
    ],
  }),
];

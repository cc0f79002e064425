import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type * as Api from "../../../packages/runtime/src/index.ts";
import type { Query } from "../protocol.ts";
import type { Settings } from "../race/race.ts";
import { type Measurement, median } from "../results.ts";
import { commandRunner } from "../setup/runners.ts";
import { ensureTable, tablePath } from "../setup/tables.ts";
import { ONE_ROW, overRivalCommand, timeOverPeer } from "./answers.ts";
import { few, race, type Workload } from "./workload.ts";

const TABLE = "embeddings";
const K = 10;
const ASKED = { column: "embedding", columns: ["id", "title"] };
/** Each of the index's files has 256 lists. */
const PROBES = { "by default": undefined, "with 64 probes": 64 };
const WARM_UP_QUERIES = 20;

/** What was recorded when the table was written. */
function recorded(name: "queries" | "nearest"): number[][] {
  ensureTable(TABLE);
  return JSON.parse(readFileSync(join(tablePath(TABLE), `${name}.json`), "utf8"));
}

function firstQuery(approximate: boolean): Query {
  const nearest = { column: ASKED.column, vector: recorded("queries")[0], approximate };
  return { kind: "top", table: TABLE, columns: ASKED.columns, nearest, highest: "_SCORE", limit: K };
}

const commands = race({
  name: "search",
  description: "Command: exact 10 nearest of 500,000 vectors",
  query: () => firstQuery(false),
  entrants: [
    { runner: "ours", command: commandRunner },
    {
      runner: "ours",
      command: commandRunner,
      label: ONE_ROW,
      query: { kind: "scan", table: TABLE, columns: ["id"], limit: 1 },
      rows: 1,
    },
    {
      runner: "ours",
      command: commandRunner,
      label: "ours, approximate",
      get query() {
        return firstQuery(true);
      },
      rows: K,
    },
    few("duckdb"),
    few("pypaimon-rust", 1),
  ],
  overRival: overRivalCommand,
  figures: (all) => [
    timeOverPeer(all, "duckdb", 1, 0.5),
    ...Object.keys(PROBES).map((way) => ({ label: `recall at 10, ${way}`, value: all[inService(way)]?.extras.recall })),
  ],
});

function inService(way: string): string {
  return `ours, approximate in a service, ${way}`;
}

/**
 * Every recorded query in turn, on an open table. Recall is the share of the true nearest that it finds. It depends on
 * the data, and these vectors are synthetic.
 */
async function approximateSearches({ product }: Settings, probes: number | undefined): Promise<Measurement> {
  const { createRuntime }: typeof Api = await import(pathToFileURL(join(product.dist, "index.js")).href);
  const [queries, nearest] = [recorded("queries"), recorded("nearest")];
  await using runtime = await createRuntime();
  const table = await runtime.openTable(tablePath(TABLE));
  const times: number[] = [];
  let found = 0;
  for (const [i, vector] of queries.entries()) {
    const start = performance.now();
    for await (const { id } of table
      .search({ ...ASKED, vector, k: K, metric: "cosine", approximate: { probes } })
      .rows()) {
      found += Number(nearest[i].includes(Number(id)));
    }
    if (i >= WARM_UP_QUERIES) times.push(performance.now() - start);
  }
  const recall = found / (K * queries.length);
  return { version: "", samples: times.length, rows: K, wallMs: median(times), extras: { recall } };
}

export const SEARCH: Workload = {
  ...commands,
  async run(settings) {
    const outcome = await commands.run(settings);
    for (const [way, probes] of Object.entries(PROBES)) {
      outcome.measurements[inService(way)] = await approximateSearches(settings, probes);
    }
    return outcome;
  },
};

import type { Query } from "../protocol.ts";
import type { Entrant } from "../race/race.ts";
import type { Figure } from "../results.ts";
import { commandRunner } from "../setup/runners.ts";
import { divide, fastestOf, few, type Measurements, once, race, ratio, type Workload } from "./workload.ts";

const TABLE = "events";
const PEERS = ["polars", "duckdb"] as const;
export const ONE_ROW = "ours, one row";
/** An export takes seconds, which a warm-up hardly changes. */
const EXPORTS = { maxSamples: 3, skipWarmUp: true };

interface CommandWorkload {
  name: string;
  description: string;
  query: Omit<Query, "table">;
  atMost: number;
  aim: number;
}

/** Times the whole command, in a new process each turn. python/answers.py checks what it wrote or printed. */
function command({ name, description, query, atMost, aim }: CommandWorkload): Workload {
  const pace = query.format ? EXPORTS : {};
  const ours: Entrant = { runner: "ours", command: commandRunner };
  return race({
    name,
    description,
    query: () => ({ ...query, table: TABLE }),
    entrants: [
      { ...ours, ...pace },
      { ...ours, label: ONE_ROW, query: { kind: "scan", table: TABLE, limit: 1 }, rows: 1 },
      ...PEERS.map((runner) => ({ runner, ...pace })),
      query.format ? once("pypaimon-rust") : few("pypaimon-rust"),
    ],
    figures: (all) => [timeOverPeer(all, fastestOf(all, PEERS), atMost, aim), ...fileSizes(all)],
    overRival: overRivalCommand,
  });
}

/** A peer's clock starts in a running process, so it is charged what our command takes to start and stop. */
export function timeOverPeer(all: Measurements, peer: string, atMost: number, aim?: number): Figure {
  return { label: `time ÷ (${peer} + one row)`, ...ratio(all, "ours", [peer, ONE_ROW]), atMost, aim };
}

export function overRivalCommand(all: Measurements, rival: string): Figure {
  return timeOverPeer(all, rival, 1);
}

function fileSizes(all: Measurements): Figure[] {
  return Object.entries(all).flatMap(([label, measurement]) => {
    const value = divide(measurement?.extras.fileBytes, 1e6);
    return value === undefined ? [] : [{ label: `${label}: file, MB`, value }];
  });
}

export const ANSWERS: Workload[] = [
  command({
    name: "csv",
    description: "Command: `events` to CSV",
    query: { kind: "export", format: "csv" },
    atMost: 1.25,
    aim: 0.8,
  }),
  command({
    name: "jsonl",
    description: "Command: `events` to JSON lines",
    query: { kind: "export", format: "jsonl" },
    atMost: 1.25,
    aim: 0.8,
  }),
  command({
    name: "parquet",
    description: "Command: `events` to Parquet",
    query: { kind: "export", format: "parquet" },
    atMost: 1.5,
    aim: 1,
  }),
  command({
    name: "top",
    description: "Command: top 20 of `events`",
    // No two of the highest amounts tie, so the order must agree too.
    query: { kind: "top", columns: ["id", "amount", "message"], highest: "amount", limit: 20 },
    atMost: 1,
    aim: 0.5,
  }),
  command({
    name: "group",
    description: "Command: three aggregates of `events`, 1,800 groups",
    // `kind` and `quantity` have nulls: 200 of the groups have a null `kind`.
    query: {
      kind: "group",
      groups: {
        by: ["country", "kind"],
        aggregates: [
          { name: "n", call: "count", column: "*" },
          { name: "total", call: "sum", column: "quantity" },
          { name: "most", call: "max", column: "amount" },
        ],
      },
    },
    atMost: 1.25,
    aim: 0.8,
  }),
];

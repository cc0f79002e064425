import type { Service } from "../protocol.ts";
import type { Entrant } from "../race/race.ts";
import { STREAMING_PEERS } from "./scans.ts";
import { race, ratio, timeOver, type Workload } from "./workload.ts";

const LIVE_OBJECTS = 3_000_000;
const ITERATED = "ours, for await";

function ours(label: string, by: Service["by"]): Entrant {
  return { runner: "ours", label, tuning: { service: { liveObjects: LIVE_OBJECTS, by } } };
}

export const IN_SERVICE: Workload = race({
  name: "in-service",
  description: "`full` by `forEach`, beside 3M live objects",
  query: () => ({ kind: "scan", table: "events" }),
  entrants: [ours("ours", "forEach"), { ...ours(ITERATED, "for await"), maxSamples: 3 }, ...STREAMING_PEERS],
  figures: (all) => [
    timeOver(all, "polars", 0.85, 0.6),
    { label: "time by `for await` ÷ polars", ...ratio(all, ITERATED, "polars") },
  ],
});

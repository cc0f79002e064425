import { ANSWERS } from "./answers.ts";
import { BLOBS } from "./blobs.ts";
import { BURST } from "./burst.ts";
import { CLIFF_RULES, CLIFFS } from "./cliffs.ts";
import { EVENT_LOOP } from "./event-loop.ts";
import { FOLLOW } from "./follow.ts";
import { GETS, GETS_LARGE } from "./gets.ts";
import { GETS_BESIDE_SCANS } from "./gets-beside-scans.ts";
import { IN_SERVICE } from "./in-service.ts";
import { LOOKUP_SERVICE } from "./lookup-service.ts";
import { LOOKUPS } from "./lookups.ts";
import { LARGE_METADATA, MANY_RUNS } from "./memory.ts";
import { NEIGHBOUR } from "./neighbour.ts";
import { PLANNING } from "./planning.ts";
import { SCALING } from "./scaling.ts";
import { SCAN_RULES, SCANS } from "./scans.ts";
import { SEARCH } from "./search.ts";
import { SOAK } from "./soak.ts";
import { STALLED } from "./stalled.ts";
import { START_UP } from "./start-up.ts";
import { HELD_OUT, racesOn } from "./table-sets.ts";
import type { Workload } from "./workload.ts";
import { ZSTD } from "./zstd.ts";

/** In running order. `plan` is last because its slowest peer takes minutes. */
export const GROUPS: Record<string, Workload[]> = {
  scans: SCANS,
  answers: [...ANSWERS, SEARCH],
  lookups: LOOKUPS,
  serving: [
    GETS,
    GETS_LARGE,
    GETS_BESIDE_SCANS,
    BURST,
    LOOKUP_SERVICE,
    STALLED,
    NEIGHBOUR,
    EVENT_LOOP,
    MANY_RUNS,
    LARGE_METADATA,
    IN_SERVICE,
    BLOBS,
  ],
  following: [FOLLOW],
  resources: [START_UP, ...SCALING, ZSTD, SOAK],
  cliffs: CLIFFS,
  "held-out": racesOn(HELD_OUT, { ...SCAN_RULES, ...CLIFF_RULES }),
  planning: PLANNING,
};

export const WORKLOADS: Workload[] = Object.values(GROUPS).flat();

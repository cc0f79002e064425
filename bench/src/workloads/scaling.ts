import { PLACES, runSinks, runSweeps, saturationFigures, sweepFigures } from "./many-cores.ts";
import { beside, few, once, race, ratio, type Workload } from "./workload.ts";

const [ONE, TWO] = ["ours, 1 worker", "ours, 2 workers"];

const twoWorkers = race({
  name: "scaling",
  description: "`full` on 2 workers",
  headline: (all) => beside(all, TWO, ONE, "1 worker"),
  query: () => ({ kind: "scan", table: "events" }),
  entrants: [ONE, TWO].map((label, i) => ({ runner: "ours", label, tuning: { workers: i + 1 } })),
  figures: (all) => [{ label: "time with 2 workers ÷ 1", ...ratio(all, TWO, ONE), atMost: 0.62, aim: 0.53 }],
});

const LARGE = "ours, 10×";
const SIZES = [
  { label: "ours", table: "events", rows: 4_000_000 },
  { label: LARGE, table: "events_10x", rows: 40_000_000 },
];

export const SCALING: Workload[] = [
  {
    ...twoWorkers,
    async run(settings) {
      const outcome = await twoWorkers.run(settings);
      await runSweeps(settings, outcome);
      for (const place of PLACES) await runSinks(place, settings, outcome);
      return outcome;
    },
    figures: (all) => [...twoWorkers.figures(all), ...sweepFigures(all), ...saturationFigures(all)],
  },
  race({
    name: "growth",
    description: "Stream ten times `events`",
    headline: (all) => beside(all, LARGE, "ours", "`events`"),
    query: () => ({ kind: "stream", table: "events" }),
    entrants: SIZES.map((size) => ({ ...few("ours", 2), ...size })),
    figures: (all) => [
      // Linear growth, with 20% for noise.
      { label: "time at ten times the rows, times", ...ratio(all, LARGE, "ours"), atMost: 12 },
    ],
  }),
  race({
    name: "memory",
    description: "Peak RSS, `growth` to a slow consumer",
    headline: (all) => ({ unit: "MB", ours: all[LARGE]?.peakRssMb, against: ["`events`", all.ours?.peakRssMb] }),
    query: () => ({ kind: "stream", table: "events" }),
    // The consumer stalls for 2 s before it takes rows at this rate.
    entrants: SIZES.map((size) => ({ ...once("ours"), ...size, tuning: { workers: 2, rowsPerSecond: 2_000_000 } })),
    figures: (all) => [
      { label: "peak RSS on `events`, MB", value: all.ours?.peakRssMb, atMost: 512 },
      { label: "peak RSS on ten times `events`, MB", value: all[LARGE]?.peakRssMb, atMost: 512 },
    ],
  }),
];

import { type Asker, LookupSession } from "../race/lookup-session.ts";
import type { Settings } from "../race/race.ts";
import { type Contestant, runRounds } from "../race/rounds.ts";
import { type Figure, type Measurement, median, type Outcome } from "../results.ts";
import { RUNNERS } from "../setup/runners.ts";
import { divide, fastestPeer, type Headline, type Measurements, PER_SECOND, ratio, type Workload } from "./workload.ts";

export const IN_FLIGHT = 64;
export const WARM_UP_MS = 8_000;
const TURN_MS = 1_000;
/** Times are scaled to this many lookups. */
const LOOKUPS = 100_000;
const TUNED = "java, tuned";
const SMALL = "ours, gets";

/** Room for every block of the local files, which the default of 256 MB has not. */
const JAVA_TUNING = { "lookup.cache-max-memory-size": "600 mb" };

export function turnLengths(runs: number): number[] {
  return [WARM_UP_MS, ...Array<number>(runs).fill(TURN_MS)];
}

/** The median turn after the warm-up, with the memory and the wrong answers of all. */
export function combineTurns([warmUp, ...turns]: Measurement[], rounds = [...turns.keys()]): Measurement {
  const last = turns[turns.length - 1];
  const scaled = turns.map(({ wallMs, cpuMs = 0, rows }, i) => ({
    round: rounds[i],
    wallMs: (wallMs * LOOKUPS) / rows,
    cpuMs: (cpuMs * LOOKUPS) / rows,
  }));
  return {
    ...last,
    samples: turns.length,
    rows: LOOKUPS,
    wallMs: median(scaled.map(({ wallMs }) => wallMs)),
    cpuMs: median(scaled.map(({ cpuMs }) => cpuMs)),
    turns: scaled,
    extras: { ...last.extras, warmUpRate: (1000 * warmUp.rows) / warmUp.wallMs },
  };
}

/** A rate means nothing beside wrong answers. */
export function checkedOutcome(measurements: Record<string, Measurement>): Outcome {
  const problems = Object.entries(measurements)
    .filter(([, { extras }]) => extras.wrong > 0)
    .map(([label, { extras }]) => `answers differ: ${label} gave ${extras.wrong} that Java's batch read does not`);
  return { measurements, problems };
}

/**
 * Each warms up alone; then they take short turns, so that a slow spell of the machine falls on all alike. The rate is
 * that of a warm service, so the processes stay from one heat to the next.
 */
async function raceGets(
  askers: Record<string, Asker>,
  settings: Settings,
  figures: Workload["figures"],
): Promise<Outcome> {
  const turns = new Map(Object.keys(askers).map((label) => [label, new Map<number, Measurement>()]));
  const sessions: LookupSession[] = [];
  const contestants: Contestant[] = [];
  const failures = new Map<string, string>();
  const measurements = (): Record<string, Measurement> =>
    Object.fromEntries(
      [...turns]
        .filter(([label, taken]) => taken.size > 1 && !failures.has(label))
        .map(([label, taken]) => [label, combineTurns([...taken.values()], [...taken.keys()].slice(1))]),
    );
  try {
    // Ours warms up last and goes first, so that it gains no time to load rows in the background.
    for (const [label, taken] of [...turns].reverse()) {
      const session = await LookupSession.start(askers[label]);
      sessions.push(session);
      const take = (round: number, ms: number): Promise<void> =>
        session.lookUp({ pace: "steady", inFlight: IN_FLIGHT, ms }).then(
          (turn) => void taken.set(round, turn),
          (error: Error) => void failures.set(label, `${label} failed: ${error.message}`),
        );
      await take(-1, WARM_UP_MS);
      contestants.unshift({
        label,
        planned: settings.runs,
        get isOut() {
          return failures.has(label);
        },
        takeTurn: (round) => take(round, TURN_MS),
      });
    }
    await runRounds(contestants, () => figures(measurements()), settings);
  } finally {
    for (const session of sessions) await session.stop();
  }
  const outcome = checkedOutcome(measurements());
  return { ...outcome, problems: [...failures.values(), ...outcome.problems] };
}

function runGets(settings: Settings): Promise<Outcome> {
  const table = "upserts";
  const askers: Record<string, Asker> = { ours: { command: RUNNERS.ours(settings.product), table } };
  if (settings.peers?.includes("java") ?? true) {
    askers.java = { command: RUNNERS.java(), table };
    askers[TUNED] = { ...askers.java, options: JAVA_TUNING };
  }
  return raceGets(askers, settings, GETS.figures);
}

function runLarge(settings: Settings): Promise<Outcome> {
  const command = RUNNERS.ours(settings.product);
  const ours = { command, table: "upserts_10x", hot: { lookups: 0.9, keys: 0.05 } };
  const askers: Record<string, Asker> = { ours, [SMALL]: { command, table: "upserts" } };
  if (settings.peers?.includes("java") ?? true) askers.java = { ...ours, command: RUNNERS.java() };
  return raceGets(askers, settings, GETS_LARGE.figures);
}

export function rateOf(measurement: Measurement | undefined): number | undefined {
  return divide(1000 * LOOKUPS, measurement?.wallMs);
}

export function wrongAnswers(all: Measurements): Figure {
  const counts = Object.values(all).map((measurement) => measurement?.extras.wrong ?? 0);
  return { label: "wrong answers", value: counts.length > 0 ? counts.reduce((a, b) => a + b) : undefined, atMost: 0 };
}

function rateOver(all: Measurements, label: string, atLeast?: number, aim?: number): Figure {
  return { label: `rate ÷ ${label}`, ...ratio(all, label, "ours"), atLeast, aim };
}

function commonFigures(all: Measurements): Figure[] {
  return [
    { label: "peak RSS, MB", value: all.ours?.peakRssMb, atMost: 1_000 },
    wrongAnswers(all),
    ...Object.entries(all).map(([label, each]) => ({ label: `${label}: lookups a second`, value: rateOf(each) })),
    { label: "ours: lookups a second during the warm-up", value: all.ours?.extras.warmUpRate },
    { label: "java: ms to build its local files, before the warm-up", value: all.java?.extras.buildMs },
  ];
}

/**
 * Each client asks for a uniformly random key of `upserts` as soon as its last is answered. Like every target, this one
 * is set against the peer's default options.
 */
export const GETS: Workload = {
  name: "gets",
  description: "100,000 warm `get`s, 64 in flight",
  headline(all) {
    const fastest = fastestPeer(all);
    const [against, also] = [fastest, fastest === "java" ? TUNED : "java"].map((peer): Headline["against"] => [
      peer,
      rateOf(all[peer]),
    ]);
    return { unit: PER_SECOND, ours: rateOf(all.ours), against, also, ratio: ratio(all, "ours", fastest) };
  },
  run: runGets,
  figures: (all) => [rateOver(all, "java", 1, 3), rateOver(all, TUNED), ...commonFigures(all)],
};

export const GETS_LARGE: Workload = {
  name: "gets-large",
  description: "Ten times the keys, 90% of lookups on the newest 5%",
  headline(all) {
    const small: Headline["against"] = ["`gets`", rateOf(all[SMALL])];
    const rate = { unit: PER_SECOND, ours: rateOf(all.ours) };
    if (!all.java) return { ...rate, against: small, ratio: ratio(all, "ours", SMALL) };
    return { ...rate, against: ["java", rateOf(all.java)], also: small, ratio: ratio(all, "ours", "java") };
  },
  run: runLarge,
  figures: (all) => [rateOver(all, SMALL, 0.25, 0.5), rateOver(all, "java"), ...commonFigures(all)],
};

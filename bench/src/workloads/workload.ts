import { type Entrant, type Race, runRace, type Settings } from "../race/race.ts";
import type { Figure, Measurement, Outcome } from "../results.ts";
import { RUNNERS, type RunnerName } from "../setup/runners.ts";

export type Measurements = Record<string, Measurement | undefined>;

/** The unit of a rate, where more is better. Every other unit is a cost. */
export const PER_SECOND = "a second";

/** A workload's row in the report: our figure, and the one to hold it against. */
export interface Headline {
  unit: string;
  ours?: number;
  against?: [name: string, value: number | undefined];
  /** Shown after `against`, with no ratio. */
  also?: Headline["against"];
}

export interface Workload {
  name: string;
  /** A few words, for its row in the report. */
  description: string;
  run(settings: Settings): Promise<Outcome>;
  figures(measurements: Measurements): Figure[];
  /** `besideFastestPeer` unless given. */
  headline?(measurements: Measurements): Headline;
}

interface RaceWorkload extends Omit<Race, "entrants">, Omit<Workload, "run"> {
  entrants: (RunnerName | Entrant)[];
}

/** The other native Paimon readers, which we must beat wherever they run. */
const RIVALS: RunnerName[] = ["pypaimon-rust", "java"];

export function race({ name, description, figures, headline, ...rest }: RaceWorkload): Workload {
  const entrants = rest.entrants.map((entrant) => (typeof entrant === "string" ? { runner: entrant } : entrant));
  const rivals = RIVALS.filter((rival) => entrants.some(({ runner }) => runner === rival));
  return {
    name,
    description,
    headline,
    run: (settings) => runRace({ ...rest, entrants }, settings),
    figures(all) {
      const own = figures(all);
      const isUnstated = ({ label }: Figure): boolean => !own.some((figure) => figure.label === label);
      return [...own, ...rivals.map((rival) => timeOver(all, rival, 1)).filter(isUnstated)];
    },
  };
}

/** A slow peer: one sample and no warm-up. */
export function once(runner: RunnerName): Entrant {
  return { runner, maxSamples: 1, skipWarmUp: true };
}

/** A peer that is slow but gains from a warm-up. */
export function few(runner: RunnerName, maxSamples = 3): Entrant {
  return { runner, maxSamples };
}

export function divide(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || !b ? undefined : a / b;
}

export function timeOver(all: Measurements, peer: string, atMost?: number, aim?: number): Figure {
  return { label: `time ÷ ${peer}`, value: divide(all.ours?.wallMs, all[peer]?.wallMs), atMost, aim };
}

export function fastestOf(all: Measurements, labels: readonly string[]): string {
  const wallMs = (label: string): number => all[label]?.wallMs ?? Number.POSITIVE_INFINITY;
  return labels.toSorted((a, b) => wallMs(a) - wallMs(b))[0] ?? "none";
}

/** A label is a runner's name, and then what sets this entrant apart, as in "java, tuned". */
export function runnerOf(label: string): string {
  return label.split(",")[0];
}

export function isPeer(label: string): boolean {
  const runner = runnerOf(label);
  return Object.hasOwn(RUNNERS, runner) && runner !== "ours" && runner !== "floor";
}

export function fastestPeer(all: Measurements): string {
  return fastestOf(all, Object.keys(all).filter(isPeer));
}

export function besideFastestPeer(all: Measurements, ours = "ours"): Headline {
  const peer = fastestPeer(all);
  return { unit: "ms", ours: all[ours]?.wallMs, against: [peer, all[peer]?.wallMs] };
}

export function timeOverFastest(all: Measurements, atMost?: number, aim?: number): Figure {
  const fastest = fastestPeer(all);
  return { ...timeOver(all, fastest, atMost, aim), label: `time ÷ fastest peer (${fastest})` };
}

import { type Entrant, type Race, runRace, type Settings } from "../race/race.ts";
import { pairedRatio, type Ratio } from "../race/ratio.ts";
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
  /** From paired turns. Otherwise the ratio is that of the two figures. */
  ratio?: Ratio;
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

export interface RaceWorkload extends Omit<Race, "entrants" | "figures">, Omit<Workload, "run"> {
  entrants: (RunnerName | Entrant)[];
  /** The figure against each rival that `figures` leaves out. By default we must be the faster. */
  overRival?(measurements: Measurements, rival: RunnerName): Figure;
}

/** The other native Paimon readers, which we must beat wherever they run. */
const RIVALS: RunnerName[] = ["pypaimon-rust", "java"];

export function race(workload: RaceWorkload): Workload {
  const { name, description, headline, overRival = (all, rival) => timeOver(all, rival, 1), ...rest } = workload;
  const entrants = rest.entrants.map((entrant) => (typeof entrant === "string" ? { runner: entrant } : entrant));
  const rivals = RIVALS.filter((rival) => entrants.some(({ runner }) => runner === rival));
  const figures = (all: Measurements): Figure[] => {
    const own = rest.figures(all);
    const isUnstated = ({ label }: Figure): boolean => !own.some((figure) => figure.label === label);
    return [...own, ...rivals.map((rival) => overRival(all, rival)).filter(isUnstated)];
  };
  return { name, description, headline, figures, run: (settings) => runRace({ ...rest, entrants, figures }, settings) };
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

/** For a figure: the cost of the measurement `over`, divided by that of `under`, or by their sum. */
export function ratio(
  all: Measurements,
  over: string,
  under: string | string[],
  cost: "wallMs" | "cpuMs" = "wallMs",
): Omit<Figure, "label"> {
  const between = [over, under].flat();
  const [first, ...others] = between.map((label) => all[label]);
  return first && others.every((other) => other !== undefined) ? { ...pairedRatio(first, others, cost), between } : {};
}

export function timeOver(all: Measurements, peer: string, atMost?: number, aim?: number): Figure {
  return { label: `time ÷ ${peer}`, ...ratio(all, "ours", peer), atMost, aim };
}

/** They may have run in different rounds, so each is judged beside our own turns, where there are any. */
export function fastestOf(all: Measurements, labels: readonly string[]): string {
  const time = (label: string): number => (all.ours ? ratio(all, label, "ours").value : all[label]?.wallMs) ?? Infinity;
  return labels.toSorted((a, b) => time(a) - time(b))[0] ?? "none";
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
  return beside(all, ours, peer, peer);
}

/** The time of the measurement `ours` against that of `other`, which the report calls `name`. */
export function beside(all: Measurements, ours: string, other: string, name: string): Headline {
  return { unit: "ms", ours: all[ours]?.wallMs, against: [name, all[other]?.wallMs], ratio: ratio(all, ours, other) };
}

export function timeOverFastest(all: Measurements, atMost?: number, aim?: number): Figure {
  const fastest = fastestPeer(all);
  return { ...timeOver(all, fastest, atMost, aim), label: `time ÷ fastest peer (${fastest})` };
}

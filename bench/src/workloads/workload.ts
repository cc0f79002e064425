import { type Entrant, type Race, runRace, type Settings } from "../race/race.ts";
import type { Figure, Measurement, Outcome } from "../results.ts";
import type { RunnerName } from "../setup/runners.ts";

export type Measurements = Record<string, Measurement | undefined>;

export interface Workload {
  name: string;
  description: string;
  run(settings: Settings): Promise<Outcome>;
  figures(measurements: Measurements): Figure[];
}

interface RaceWorkload extends Omit<Race, "entrants">, Omit<Workload, "run"> {
  entrants: (RunnerName | Entrant)[];
}

/** The other native Paimon readers, which we must beat wherever they run. */
const RIVALS: RunnerName[] = ["pypaimon-rust", "java"];

export function race({ name, description, figures, ...rest }: RaceWorkload): Workload {
  const entrants = rest.entrants.map((entrant) => (typeof entrant === "string" ? { runner: entrant } : entrant));
  const rivals = RIVALS.filter((rival) => entrants.some(({ runner }) => runner === rival));
  return {
    name,
    description,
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

export function timeOverFastest(all: Measurements, atMost?: number): Figure {
  const peers = Object.keys(all).filter((label) => label !== "ours");
  const fastest = fastestOf(all, peers);
  return { ...timeOver(all, fastest, atMost), label: `time ÷ fastest peer (${fastest})` };
}

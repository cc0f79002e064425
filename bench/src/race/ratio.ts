/** Ratios from paired turns, and whether they lie on one side of their bounds. */
import { type Figure, type Measurement, median } from "../results.ts";

/** The chance that a spread misses the true median on a given side. */
const TAIL = 0.025;
/** With fewer pairs, all fall on one side of the true median too often: with five, once in 16 times. */
const LEAST_PAIRS = 5;
/** A ratio this many times above or below its bound is far beyond noise, and needs no more pairs. */
const FAR = 1.5;

export type Ratio = Pick<Figure, "value" | "spread" | "pairs">;

/**
 * The cost of `over`, divided by the sum of those of `under`. It is the median over the rounds in which all took a turn,
 * since a slow spell of the machine cancels within a round. Without two such rounds it is the ratio of the medians.
 */
export function pairedRatio(over: Measurement, under: Measurement[], cost: "wallMs" | "cpuMs" = "wallMs"): Ratio {
  const sum = (parts: (Pick<Measurement, typeof cost> | undefined)[]): number =>
    parts.reduce((total, part) => total + (part?.[cost] ?? Number.NaN), 0);
  const ratios = (over.turns ?? [])
    .map((turn) => sum([turn]) / sum(under.map(({ turns }) => turns?.find(({ round }) => round === turn.round))))
    .filter(Number.isFinite);
  if (ratios.length > 1) return { value: median(ratios), spread: medianInterval(ratios), pairs: ratios.length };
  const value = sum([over]) / sum(under);
  return Number.isFinite(value) ? { value, pairs: over.turns && ratios.length } : {};
}

/**
 * The sign test's 95% interval for the median, which assumes nothing of the noise's shape. Under six values have no such
 * interval, and give their range.
 */
export function medianInterval(values: number[]): [low: number, high: number] {
  const sorted = values.toSorted((a, b) => a - b);
  const count = sorted.length;
  // The number of values below the true median is binomial.
  let chance = 0.5 ** count;
  let tail = chance;
  let dropped = 0;
  for (; ; dropped++) {
    chance *= (count - dropped) / (dropped + 1);
    tail += chance;
    if (tail > TAIL) return [sorted[dropped], sorted[count - 1 - dropped]];
  }
}

/** Whether more turns could put a ratio on the other side of its bound. Other figures are taken as they are. */
export function isUndecided({ value, spread, pairs, atMost, atLeast }: Figure): boolean {
  const bound = atMost ?? atLeast;
  if (value === undefined || pairs === undefined || bound === undefined) return false;
  if (value * FAR <= bound || value >= bound * FAR) return false;
  return !spread || pairs < LEAST_PAIRS || (spread[0] <= bound && bound <= spread[1]);
}

import type { Figure } from "../results.ts";
import { isUndecided } from "./ratio.ts";

/** No heat begins once those after the first have taken this long. */
const EXTRA_HEATS_MS = 15_000;

export interface Schedule {
  /** The rounds of a heat. */
  runs: number;
  /** The most heats. */
  heats: number;
}

export interface Contestant {
  readonly label: string;
  /** It takes part in this many rounds whatever the figures say. */
  readonly planned: number;
  /** It has failed, or is too slow for another turn. */
  readonly isOut?: boolean;
  /** Starts and warms up, unless it is already running. */
  getReady?(): Promise<void>;
  takeTurn(round: number): Promise<void>;
  /** Ends its process, if it has one. */
  rest?(): Promise<void>;
}

/**
 * In a round each contestant takes a turn, in the opposite order to the round before. Beyond their planned turns only
 * those of an undecided ratio go on. They rest between heats: in one long-lived process, more samples would mean warmer
 * code and caches, and so another result.
 */
export async function runRounds(
  contestants: Contestant[],
  figures: () => Figure[],
  { runs, heats }: Schedule,
  now = (): number => performance.now(),
): Promise<void> {
  const contested = (): string[] =>
    figures()
      .filter(isUndecided)
      .map(({ between = [] }) => between)
      .filter((labels) => !contestants.some(({ label, isOut }) => isOut && labels.includes(label)))
      .flat();

  async function heat(first: number, takesPart: (round: number) => Contestant[]): Promise<void> {
    try {
      for (let round = first; round < first + runs; round++) {
        const takers = takesPart(round).filter(({ isOut }) => !isOut);
        for (const other of contestants) if (!takers.includes(other)) await other.rest?.();
        for (const taker of takers) await taker.getReady?.();
        for (const taker of round % 2 === 0 ? takers : takers.toReversed()) await taker.takeTurn(round);
      }
    } finally {
      for (const contestant of contestants) await contestant.rest?.();
    }
  }

  await heat(0, (round) => {
    const labels = contested();
    return contestants.filter(({ label, planned }) => round < planned || labels.includes(label));
  });
  const deadline = now() + EXTRA_HEATS_MS;
  for (let done = 1; done < heats && now() < deadline; done++) {
    // A heat runs to its end, since each look at the figures is another chance to be misled by noise.
    const labels = contested();
    if (labels.length === 0) return;
    await heat(done * runs, () => contestants.filter(({ label }) => labels.includes(label)));
  }
}

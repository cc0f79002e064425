import { describe, expect, test } from "vitest";
import { isUndecided, medianInterval, pairedRatio } from "../bench/src/race/ratio.ts";
import { type Contestant, runRounds } from "../bench/src/race/rounds.ts";
import { seededRandom } from "../bench/src/random.ts";
import { type Measurement, median, type Turn } from "../bench/src/results.ts";

function measured(turns: Turn[]): Measurement {
  const wallMs = median(turns.map((turn) => turn.wallMs));
  return { version: "", samples: turns.length, rows: 1, wallMs, extras: {}, turns };
}

const inRounds = (times: Record<number, number>): Measurement =>
  measured(Object.entries(times).map(([round, wallMs]) => ({ round: Number(round), wallMs, cpuMs: wallMs + 100 })));

describe("the interval of a median", () => {
  // Ranks from the binomial distribution: for 10, P(X ≤ 1) = 11/1024 is within 2.5%, and P(X ≤ 2) = 56/1024 is not.
  test.each([
    [2, 1, 2],
    [5, 1, 5],
    [8, 1, 8],
    [9, 2, 8],
    [10, 2, 9],
    [20, 6, 15],
    [30, 10, 21],
    [100, 40, 61],
  ])("of %i values runs from rank %i to %i", (count, low, high) => {
    expect(medianInterval(Array.from({ length: count }, (_, i) => count - i))).toEqual([low, high]);
  });

  test.each([6, 15, 30])("of %i skewed values holds the true median 95 times in 100 or a little more", (count) => {
    const random = seededRandom(count);
    const intervals = Array.from({ length: 2_000 }, () =>
      medianInterval(Array.from({ length: count }, () => -Math.log(random()))),
    );
    const share = intervals.filter(([low, high]) => low <= Math.LN2 && Math.LN2 <= high).length / intervals.length;
    expect(share).toBeGreaterThan(0.945);
    expect(share).toBeLessThan(0.985);
  });
});

describe("a paired ratio", () => {
  test("takes only the rounds that both were in, so a slow spell cancels", () => {
    const ours = inRounds({ 0: 50, 1: 60, 2: 700, 3: 900, 4: 900 });
    const peer = inRounds({ 0: 100, 1: 100, 2: 1_000, 7: 1 });
    expect(pairedRatio(ours, [peer])).toEqual({ value: 0.6, spread: [0.5, 0.7], pairs: 3 });
  });

  test("can be over a sum, or of CPU time", () => {
    const [ours, peer] = [inRounds({ 0: 100, 1: 100 }), inRounds({ 0: 300, 1: 300 })];
    expect(pairedRatio(ours, [peer, ours]).value).toBe(0.25);
    expect(pairedRatio(ours, [peer], "cpuMs").value).toBe(0.5);
  });

  test("is that of the medians, with no spread, beside a single turn", () => {
    expect(pairedRatio(inRounds({ 0: 90, 1: 10, 2: 20 }), [inRounds({ 0: 100 })])).toEqual({ value: 0.2, pairs: 1 });
  });
});

test.each([
  ["a spread below the bound", { value: 0.9, spread: [0.8, 0.99], pairs: 5, atMost: 1 }, false],
  ["a spread above the bound", { value: 1.1, spread: [1.01, 1.2], pairs: 5, atMost: 1 }, false],
  ["a spread across the bound", { value: 0.9, spread: [0.8, 1.01], pairs: 30, atMost: 1 }, true],
  ["a spread across a lower bound", { value: 1.1, spread: [0.9, 1.2], pairs: 5, atLeast: 1 }, true],
  ["too few pairs", { value: 0.9, spread: [0.8, 0.99], pairs: 4, atMost: 1 }, true],
  ["one pair, near", { value: 1.4, pairs: 1, atMost: 1 }, true],
  ["one pair, far above", { value: 1.6, pairs: 1, atMost: 1 }, false],
  ["one pair, far below", { value: 0.6, pairs: 1, atMost: 1 }, false],
  ["no bound", { value: 1, spread: [0.5, 2], pairs: 5 }, false],
  ["no ratio", { value: 499, atMost: 500 }, false],
])("undecided, with %s", (_, figure, expected) => {
  expect(isUndecided({ label: "", ...figure })).toBe(expected);
});

interface Trial {
  /** Our time over the peer's in a round. The bound is 1. */
  ratioIn(round: number): number;
  peerTurns?: number;
  /** The peer is out after this many turns. */
  peerLasts?: number;
  turnMs?: number;
}

/** Races ours, a peer and a bystander on a clock that only turns move. */
async function trial({ ratioIn, peerTurns = 5, peerLasts = Infinity, turnMs = 0 }: Trial) {
  const turns: Record<string, Turn[]> = { ours: [], peer: [], bystander: [] };
  const log: string[] = [];
  const running = new Set<string>();
  let clock = 0;
  const contestant = (label: string, planned: number): Contestant => ({
    label,
    planned,
    get isOut() {
      return label === "peer" && turns.peer.length >= peerLasts;
    },
    async getReady() {
      if (!running.has(label)) log.push(`start ${label}`);
      running.add(label);
    },
    async takeTurn(round) {
      log.push(running.has(label) ? label : `${label}, not ready`);
      clock += turnMs;
      turns[label].push({ round, wallMs: label === "ours" ? ratioIn(round) : 1 });
    },
    rest: async () => void running.delete(label),
  });
  const figure = () => ({
    label: "",
    ...pairedRatio(measured(turns.ours), [measured(turns.peer)]),
    between: ["ours", "peer"],
    atMost: 1,
  });
  const contestants = [contestant("ours", 5), contestant("peer", peerTurns), contestant("bystander", 2)];
  await runRounds(
    contestants,
    () => [figure()],
    { runs: 5, heats: 6 },
    () => clock,
  );
  expect(running.size).toBe(0);
  return { log, counts: Object.values(turns).map(({ length }) => length), figure: figure() };
}

const onTheBound = (round: number): number => (round % 2 === 0 ? 0.9 : 1.1);

describe("rounds", () => {
  test("reverse their order, once all have warmed up", async () => {
    const { log } = await trial({ ratioIn: () => 0.9 });
    expect(log.join("; ")).toBe(
      "start ours; start peer; start bystander; ours; peer; bystander; bystander; peer; ours; ours; peer; peer; ours; ours; peer",
    );
  });

  test("give a slow peer more turns only near the bound", async () => {
    expect((await trial({ ratioIn: () => 0.3, peerTurns: 1 })).counts).toEqual([5, 1, 2]);
    expect((await trial({ ratioIn: () => 0.9, peerTurns: 1 })).counts).toEqual([5, 5, 2]);
  });

  test("go on by whole heats, in new processes, until the ratio is decided", async () => {
    const { log, counts, figure } = await trial({ ratioIn: (round) => (round === 2 ? 1.3 : 0.9) });
    expect(counts).toEqual([10, 10, 2]);
    expect(log.filter((line) => line === "start peer")).toHaveLength(2);
    expect(isUndecided(figure)).toBe(false);
  });

  test("end undecided at the last heat, when time is up, or when the peer is out", async () => {
    const ends = [await trial({ ratioIn: onTheBound }), await trial({ ratioIn: onTheBound, turnMs: 1_000 })];
    ends.push(await trial({ ratioIn: onTheBound, peerLasts: 1 }));
    expect(ends.map(({ counts }) => counts)).toEqual([
      [30, 30, 2],
      [15, 15, 2],
      [5, 1, 2],
    ]);
    expect(ends.map(({ figure }) => isUndecided(figure))).toEqual([true, true, true]);
  });

  test.each([
    [0.85, { met: [0.95, 1], missed: [0, 0.002] }],
    [1, { met: [0, 0.1], missed: [0, 0.1] }],
    [1.15, { met: [0, 0.002], missed: [0.95, 1] }],
  ])("seldom judge a true ratio of %f wrongly, under noise of a quarter either way", async (truth, shares) => {
    const random = seededRandom(11);
    const noise = (): number => 1.25 ** (2 * random() - 1);
    const trials = 500;
    const verdicts = { met: 0, missed: 0 };
    for (let i = 0; i < trials; i++) {
      const { figure } = await trial({ ratioIn: () => truth * noise() });
      if (!isUndecided(figure)) verdicts[Number(figure.value) <= 1 ? "met" : "missed"]++;
    }
    for (const word of ["met", "missed"] as const) {
      expect(verdicts[word] / trials).toBeGreaterThanOrEqual(shares[word][0]);
      expect(verdicts[word] / trials).toBeLessThanOrEqual(shares[word][1]);
    }
  });
});

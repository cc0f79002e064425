import { expect, it } from "vitest";
import { ReadAheadCache } from "../src/cache/read-ahead-cache.ts";
import { MAX_OVERTAKES } from "../src/cache/scheduler.ts";

const RANGE_BYTES = 10;
const SHAPE = { holeBytes: 0, holeShare: undefined, joinBytes: RANGE_BYTES, cutBytes: RANGE_BYTES };
const TUNING = { early: SHAPE, late: SHAPE, windowBytes: 10_000, followers: 0, blockBytes: 0 };
const [SCAN, LOOKUP] = [1, 2];

/** A scan and a lookup on one server. Each step gives the sessions of the fetches that it starts. */
function twoSessions(limitBytes: number, laneLimit: number) {
  const cache = new ReadAheadCache({ limitBytes, arenaBytes: 1000, now: () => 0 });
  const file = { path: "file", fallbackPath: undefined, size: 100_000, lane: "server", laneLimit };
  const tell = (session: number, request) => cache.handle(1, { session, source: 1, round: session, ...request });
  for (const session of [SCAN, LOOKUP]) {
    tell(session, { kind: "Open", isShort: session === LOOKUP, local: TUNING, remote: TUNING });
    tell(session, { kind: "Init", file, remote: true, ranges: [] });
  }
  const inFlight: number[] = [];
  const started = () =>
    cache.takeCommands().flatMap((command) => {
      if (command.kind !== "Fetch") return [];
      inFlight.push(command.fetch);
      return command.session;
    });
  let next = 0;
  const ranges = (count: number) =>
    Array.from({ length: count }, () => ({ offset: 2 * RANGE_BYTES * next++, length: RANGE_BYTES }));
  return {
    read(session: number, count: number) {
      for (const range of ranges(count)) tell(session, { kind: "Read", read: range.offset, ranges: [range] });
      return started();
    },
    announce(session: number, count: number) {
      tell(session, { kind: "AddRanges", remote: true, phase: "early", ranges: ranges(count) });
      tell(session, { kind: "Warmup", fromOffset: 0 });
      return started();
    },
    finishOne() {
      cache.fetchSettled(inFlight.shift() as number);
      return started();
    },
  };
}

it("keeps a request for a lookup, however many reads a scan has waiting", () => {
  const { read } = twoSessions(1_000_000, 16);
  expect(read(SCAN, 40)).toHaveLength(15);
  expect(read(LOOKUP, 2)).toEqual([LOOKUP]);
});

it("starts a lookup's reads, then its prefetch, before a scan's older reads", () => {
  const { read, announce, finishOne } = twoSessions(1_000_000, 1);
  expect([read(SCAN, 3), announce(LOOKUP, 1), read(LOOKUP, 1)]).toEqual([[SCAN], [], []]);
  expect([finishOne(), finishOne(), finishOne()]).toEqual([[LOOKUP], [LOOKUP], [SCAN]]);
});

it("keeps memory for a lookup that a scan can neither read nor prefetch into", () => {
  const reading = twoSessions(16 * RANGE_BYTES, 64);
  expect(reading.read(SCAN, 40)).toHaveLength(14);
  expect(reading.read(LOOKUP, 3)).toEqual([LOOKUP, LOOKUP]);
  const prefetching = twoSessions(16 * RANGE_BYTES, 64);
  expect(prefetching.announce(SCAN, 40)).toHaveLength(8);
  expect(prefetching.announce(LOOKUP, 3)).toEqual([LOOKUP, LOOKUP]);
});

it.each(["read", "announce"] as const)("lets a scan read though lookups never cease to %s", (ask) => {
  const world = twoSessions(1_000_000, 1);
  world[ask](LOOKUP, 2);
  world.read(SCAN, 10);
  const started = Array.from({ length: 4 * MAX_OVERTAKES }, () => [...world[ask](LOOKUP, 1), ...world.finishOne()]);
  expect(started.flat().filter((session) => session === SCAN)).toHaveLength(3);
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { FILE_BYTES } from "./support/cache-model.ts";
import { CacheSimulation, MAX_REQUEST_BYTES, type Setup, type Step } from "./support/cache-simulation.ts";

const range = fc
  .tuple(fc.noBias(fc.nat(FILE_BYTES)), fc.oneof(fc.nat(12), fc.nat(80)))
  .map(([offset, length]) => ({ offset, length: Math.min(length, FILE_BYTES - offset) }));
const ranges = fc.array(range, { maxLength: 4 });

const shape = fc
  .record({
    holeBytes: fc.constantFrom(0, 0, 4, 30),
    holeShare: fc.constantFrom(undefined, 0.125),
    joinBytes: fc.constantFrom(8, 24, MAX_REQUEST_BYTES),
    cutBytes: fc.constantFrom(8, 24, MAX_REQUEST_BYTES),
  })
  .map((shape) => ({ ...shape, joinBytes: Math.min(shape.joinBytes, shape.cutBytes) }));

const setupWith = (limitBytes: fc.Arbitrary<number>): fc.Arbitrary<Setup> =>
  fc.record({
    limitBytes,
    laneLimit: fc.constantFrom(1, 3, 16, 16),
    shortSession: fc.constantFrom(undefined, 0, 1, 2),
    tuning: fc.record({
      early: shape,
      late: shape,
      windowBytes: fc.constantFrom(16, 1000),
      followers: fc.nat(3),
      blockBytes: fc.constantFrom(0, 40),
    }),
  });

// Most messages go to one source, so that they meet.
const target = {
  session: fc.constantFrom(0, 0, 0, 0, 1, 2),
  source: fc.constantFrom(0, 0, 0, 1),
  stale: fc.constantFrom(false, false, false, false, true),
};
const weighted = (weight: number, kind: string, fields: Record<string, fc.Arbitrary<unknown>>) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) as fc.Arbitrary<Step>,
});
const step = fc.oneof(
  weighted(4, "Init", { ...target, ranges }),
  weighted(16, "AddRanges", { ...target, ranges, phase: fc.constantFrom("late", "late", "early") }),
  weighted(12, "Warmup", { ...target, fromOffset: fc.oneof(fc.constant(0), fc.nat(FILE_BYTES)) }),
  weighted(16, "Read", { ...target, ranges }),
  weighted(2, "Reset", target),
  weighted(1, "Close", target),
  weighted(1, "Disconnect", target),
  weighted(50, "Complete", { pick: fc.nat(15) }),
  weighted(4, "Fail", { pick: fc.nat(15) }),
  weighted(14, "Release", { pick: fc.nat(7) }),
  weighted(3, "Wait", { pick: fc.constant(0) }),
);

/** Returns the metrics, summed over all runs. */
function check(limitBytes: fc.Arbitrary<number>): (name: string) => number {
  const runs: Record<string, number>[] = [];
  const property = fc.property(
    setupWith(limitBytes),
    fc.array(step, { maxLength: 150, size: "max" }),
    (setup, steps) => {
      const simulation = new CacheSimulation(setup);
      for (const step of steps) simulation.play(step);
      simulation.finish();
      runs.push(simulation.totals);
    },
  );
  fc.assert(property, seeded(200));
  return (name) => runs.reduce((sum, totals) => sum + totals[`read-ahead-cache.${name}`], 0);
}

it("keeps every invariant under any order of messages, and evicts nothing from an ample budget", () => {
  const total = check(fc.constant(1_000_000));
  expect(total("memory.evicted-bytes")).toBe(0);
  for (const name of ["read.hits", "read.misses", "block.hits", "late.stale-bytes", "outlooks"]) {
    expect(total(name), name).toBeGreaterThan(0);
  }
  expect(total("late.dropped-bytes")).toBeGreaterThan(total("late.stale-bytes"));
});

it("keeps every invariant under a tight budget, even one below a single request", () => {
  expect(check(fc.constantFrom(1, 40, 100, 300))("memory.evicted-bytes")).toBeGreaterThan(0);
});

import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Ballast } from "../src/ballast.ts";

const MIB = 1024 * 1024;
const ofSize = (byteLength: number) => [{ byteLength } as ArrayBuffer];

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("once buffers have left, their total with the ballast stays within a block of its peak", () => {
  const steps = fc.array(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 20 * MIB })), { maxLength: 40 });
  fc.assert(
    fc.property(steps, (moves) => {
      const ballast = new Ballast();
      let [held, peak] = [0, 0];
      for (const [comes, size] of moves) {
        const bytes = Math.min(size, comes ? 90 * MIB - held : held);
        held += comes ? bytes : -bytes;
        if (comes) expect(ballast.makeWay(bytes)).toBe(held <= peak);
        else ballast.standIn(ofSize(bytes));
        peak = Math.max(peak, held);
        expect(held + ballast.heldBytes).toBeLessThanOrEqual(peak);
        expect(held + ballast.heldBytes).toBeGreaterThan(peak - 4 * MIB);
      }
      ballast.clear();
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("V8 counts it, also when a large block is broken up, and not once it is idle", () => {
  const before = process.memoryUsage().external;
  const counted = () => Math.floor((process.memoryUsage().external - before) / MIB / 50 + 0.5) * 50;
  const ballast = new Ballast();
  ballast.refill(500 * MIB);
  expect(counted()).toBe(500);
  ballast.makeWay(100 * MIB);
  expect([ballast.heldBytes / MIB, counted()]).toEqual([400, 400]);
  vi.runAllTimers();
  expect([ballast.heldBytes, counted()]).toEqual([0, 0]);
});

test("it stands in for only so much", () => {
  const ballast = new Ballast();
  for (let i = 0; i < 20; i++) ballast.standIn(ofSize(16 * MIB));
  expect(ballast.heldBytes).toBe(96 * MIB);
  ballast.clear();
});

test("it makes do with what the system grants", async () => {
  let granted = 2;
  vi.stubGlobal(
    "ArrayBuffer",
    new Proxy(ArrayBuffer, {
      construct(target, [size, options]) {
        if (options && granted-- <= 0) throw new RangeError("Array buffer allocation failed");
        return new target(size, options);
      },
    }),
  );
  vi.resetModules();
  const { ballast } = await import("../src/ballast.ts").finally(vi.unstubAllGlobals);
  ballast.refill(500 * MIB);
  expect(ballast.heldBytes).toBe(64 * MIB);
  expect([ballast.makeWay(32 * MIB), ballast.heldBytes]).toEqual([true, 32 * MIB]);
  ballast.clear();
});

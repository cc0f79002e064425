import fc from "fast-check";
import { expect, test } from "vitest";
import { LookupCache, Slot } from "../src/lookup/cache.ts";

const LIMIT = 320_000;
const { signal } = new AbortController();

/** One lookup. Gives whether it loaded the block. */
async function lookUp(cache: LookupCache, slot: Slot<string>, bytes = cache.blockBytes): Promise<boolean> {
  if (cache.use(slot)) return false;
  const loading = cache.miss(slot, 1, signal, async () => ({ value: "block", bytes }));
  await loading;
  return loading !== undefined;
}

const slots = (count: number) => Array.from({ length: count }, () => new Slot<string>());

test("loads a block at its third miss, and once for concurrent misses", async () => {
  const [cache, slot] = [new LookupCache(LIMIT), new Slot<string>()];
  let loads = 0;
  const miss = () => cache.miss(slot, 1, signal, async () => ({ value: `load ${++loads}`, bytes: 1 }));
  const waits = [miss(), miss(), miss(), miss()];
  expect(waits.map((wait) => wait !== undefined)).toEqual([false, false, true, true]);
  await Promise.all(waits);
  expect(cache.use(slot)).toBe("load 1");
});

test("waits for more misses after each load that fails", async () => {
  const [cache, slot] = [new LookupCache(LIMIT), new Slot<string>()];
  const tried: number[] = [];
  for (let miss = 1; miss <= 100; miss++) {
    await cache.miss(slot, 1, signal, () => Promise.reject(new Error("no")))?.catch(() => tried.push(miss));
  }
  expect(tried).toEqual([3, 15, 63]);
});

test("keeps its hot blocks through sweeps over cold ones, and lets them go when others have become hot", async () => {
  const cache = new LookupCache(LIMIT);
  const [hot, cold, later] = [slots(24), slots(500), slots(24)];
  for (let i = 0; i < 100_000; i++) await lookUp(cache, i % 10 === 0 ? cold[(i / 10) % 500] : hot[(i * 7) % 24]);
  expect(hot.filter((slot) => !slot.block)).toEqual([]);
  for (let i = 0; i < 200_000; i++) await lookUp(cache, later[i % 24]);
  expect(later.filter((slot) => !slot.block)).toEqual([]);
});

test("does not churn when more blocks are equally hot than it can hold", async () => {
  const [cache, all] = [new LookupCache(LIMIT), slots(100)];
  let loads = 0;
  for (const at of fc.sample(fc.noBias(fc.nat(99)), { seed: 1, numRuns: 50_000 }))
    loads += Number(await lookUp(cache, all[at]));
  expect(loads).toBeLessThan(2 * 32);
});

test("stays within its limit, and counts what it holds", async () => {
  const step = fc.record({ at: fc.nat(40), bytes: fc.integer({ min: 1, max: 100_000 }), isSmall: fc.boolean() });
  const property = fc.asyncProperty(fc.array(step, { minLength: 200 }), async (steps) => {
    const [cache, all] = [new LookupCache(LIMIT), slots(41)];
    for (const { at, bytes, isSmall } of steps) {
      if (isSmall) cache.set(String(at), bytes, bytes);
      else for (let i = 0; i < 5; i++) await lookUp(cache, all[at], bytes);
      const held = all.reduce(
        (total, slot, i) => total + (slot.block?.bytes ?? 0) + (cache.get<number>(String(i)) ?? 0),
        0,
      );
      expect(cache.stats().bytes).toBeGreaterThanOrEqual(held);
      expect(cache.stats().bytes).toBeLessThanOrEqual(Math.min(LIMIT, held + 41 * 200));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

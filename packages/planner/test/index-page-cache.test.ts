import { tableSettings } from "@paimon-scan/base/settings";
import { expect, test } from "vitest";
import { type Page, PageCache, type Priority, pageCacheFor } from "../src/index/page-cache.ts";

const KIB = 1024;

/** Loads that the test completes by hand. */
function manualLoads() {
  const loads: { keys: string[]; signal: AbortSignal; finish(): void; fail(error: Error): void }[] = [];
  const load = (missing: { key: string }[], signal: AbortSignal) =>
    new Promise<(Page & { key: string })[]>((resolve, fail) => {
      const keys = missing.map(({ key }) => key);
      loads.push({ keys, signal, fail, finish: () => resolve(keys.map((key) => ({ key, weight: 1 }))) });
    });
  const cache = new PageCache(100 * KIB, 0.1);
  const get = async (keys: string[], signal?: AbortSignal) => {
    const requests = keys.map((key) => ({ key }));
    return (await cache.getAll(requests, "low", load, { metrics: {}, signal })).map(({ key }) => key);
  };
  return { loads, get };
}

async function isHit(cache: PageCache, key: string, weight = KIB, priority: Priority = "low") {
  const metrics: Record<string, number> = {};
  await cache.getAll([{ key }], priority, async () => [{ weight }], { metrics });
  return metrics["index.page-hits"] === 1;
}

test("concurrent misses on one page make one load, and a hit makes none", async () => {
  const { loads, get } = manualLoads();
  const results = Promise.all([get(["a", "b"]), get(["c", "b"])]);
  for (const load of loads.toReversed()) load.finish();
  expect(await results).toEqual([
    ["a", "b"],
    ["c", "b"],
  ]);
  expect(await get(["c", "a"])).toEqual(["c", "a"]);
  expect(loads.map(({ keys }) => keys)).toEqual([["a", "b"], ["c"]]);
});

test("one caller's abort leaves the load to the others", async () => {
  const { loads, get } = manualLoads();
  const leaver = new AbortController();
  const [first, second] = [get(["a"], leaver.signal), get(["a"])];
  leaver.abort();
  await expect(first).rejects.toMatchObject({ code: "ABORTED" });
  expect(loads[0].signal.aborted).toBe(false);
  loads[0].finish();
  expect(await second).toEqual(["a"]);
});

test("a load that everyone has left is cancelled, and the next caller starts anew", async () => {
  const { loads, get } = manualLoads();
  const leaver = new AbortController();
  const first = get(["a"], leaver.signal);
  leaver.abort();
  const second = get(["a"]);
  expect(loads.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  loads[0].fail(new Error("cancelled"));
  await expect(first).rejects.toMatchObject({ code: "ABORTED" });
  loads[1].finish();
  expect(await second).toEqual(["a"]);
});

test("a failure is not kept", async () => {
  const { loads, get } = manualLoads();
  const first = get(["a"]);
  loads[0].fail(new Error("reset"));
  await expect(first).rejects.toThrow("reset");
  const second = get(["a"]);
  loads[1].finish();
  expect(await second).toEqual(["a"]);
});

test("the least recently used data page goes first, and never takes a high-priority one along", async () => {
  const cache = new PageCache(100 * KIB, 0.1);
  await isHit(cache, "root", KIB, "high");
  for (const key of ["a", "b", "a", "c"]) await isHit(cache, key, 40 * KIB);
  expect([await isHit(cache, "a"), await isHit(cache, "c"), await isHit(cache, "b")]).toEqual([true, true, false]);
  expect(await isHit(cache, "root", KIB, "high")).toBe(true);
});

test.each([0, 10 * KIB])("a page too large for a cache of %i bytes is returned but not kept", async (capacity) => {
  const cache = new PageCache(capacity, 0);
  expect([await isHit(cache, "a", 20 * KIB), await isHit(cache, "a", 20 * KIB)]).toEqual([false, false]);
});

test("four configurations are retained, and a displaced one still serves its holder", async () => {
  const configured = (megabytes: number) =>
    pageCacheFor(tableSettings({ "btree-index.cache-size": `${megabytes} mb` }));
  const [first, second] = [1, 2, 3, 4].map(configured);
  await isHit(second, "a");
  expect(configured(1)).toBe(first);
  configured(5);
  expect(configured(1)).toBe(first);
  expect(await isHit(configured(2), "a")).toBe(false);
  expect(await isHit(second, "a")).toBe(true);
});

test.each(["1", "-0.1", "much"])("the pool ratio %s is refused", (ratio) => {
  const option = "btree-index.high-priority-pool-ratio";
  expect(() => pageCacheFor(tableSettings({ [option]: ratio }))).toThrow(
    expect.objectContaining({ code: "INVALID_OPTION", option }),
  );
});

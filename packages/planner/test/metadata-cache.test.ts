import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { writeRow } from "../src/binary-row/write.ts";
import { type Entry, MetadataCache, type Sized } from "../src/cache/metadata-cache.ts";
import { type ManifestEntry, partitionKeyOf } from "../src/manifest/entry.ts";
import { groupFiles } from "../src/manifest/live-files.ts";

const MB = 1e6;
const put = (cache: MetadataCache, key: string, sized: Omit<Sized<string>, "value">) =>
  cache.get(key, { metrics: {} }, async () => ({ value: key, ...sized }));
/** An entry's own overhead is far below this. */
const heldMb = (cache: MetadataCache) => Math.round(cache.stats().heldBytes / MB);

describe("the metadata cache", () => {
  test("charges a part once, however many entries have it", async () => {
    const cache = new MetadataCache(100 * MB);
    const parts = [await put(cache, "manifest", { bytes: 90 * MB })];
    for (const key of ["a", "b", "c"]) await put(cache, key, { bytes: MB, parts });
    await put(cache, "a", { bytes: MB, parts });
    expect(["manifest", "a", "b", "c"].filter((key) => !cache.has(key))).toEqual([]);
    expect(heldMb(cache)).toBe(93);
    expect(cache.stats()).toMatchObject({ limitBytes: 100 * MB, hits: 1, misses: 4 });
  });

  test("keeps only the newest of a line, and an older one that is asked for again", async () => {
    const cache = new MetadataCache(100 * MB);
    for (const rank of [1, 2, 3, 1]) await put(cache, `set ${rank}`, { bytes: MB, version: { line: "t", rank } });
    expect([1, 2, 3].map((rank) => cache.has(`set ${rank}`))).toEqual([true, false, true]);
    expect(cache.newestIn("t")).toBe("set 3");
  });

  test("drops what was used least recently, and nothing for an entry that cannot fit", async () => {
    const cache = new MetadataCache(25 * MB);
    for (const key of ["a", "b", "a", "c"]) await put(cache, key, { bytes: 10 * MB });
    expect((await put(cache, "huge", { bytes: 30 * MB })).value).toBe("huge");
    expect(["a", "b", "c", "huge"].filter((key) => cache.has(key))).toEqual(["a", "c"]);
  });

  test("is charged exactly what its entries keep alive, and never more than its limit", async () => {
    const step = fc.record({ set: fc.nat(5), manifests: fc.uniqueArray(fc.nat(7), { maxLength: 4 }) });
    const property = fc.asyncProperty(fc.nat(30), fc.array(step, { maxLength: 20 }), async (limit, steps) => {
      const cache = new MetadataCache(limit * MB);
      const given = new Map<string, Entry<string>>();
      for (const { set, manifests } of steps) {
        const parts: Entry<string>[] = [];
        for (const n of manifests) parts.push(await put(cache, `manifest ${n}`, { bytes: (1 + n) * MB }));
        const entry = await put(cache, `set ${set}`, { bytes: MB, parts, version: { line: `${set % 2}`, rank: set } });
        for (const one of [...parts, entry]) given.set(one.key, one);
        const held = [...given.values()].filter(({ key }) => cache.has(key));
        const alive = new Set(held.flatMap((one) => [one, ...(one.parts ?? [])]));
        expect(heldMb(cache)).toBe([...alive].reduce((sum, { bytes }) => sum + bytes, 0) / MB);
        expect(cache.stats().heldBytes).toBeLessThanOrEqual(limit * MB);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

test("a bucket whose files are unchanged is the same array in the next set", async () => {
  const file = (bucket: number) => ({ bucket, schemaId: 0, partition: new Uint8Array(12), partitionKey: "" }) as never;
  const [kept, added, replaced] = [file(0), file(1), file(2)];
  const before = await groupFiles([kept, added, replaced], []);
  const after = await groupFiles([kept, added, file(1), file(2)], [], before);
  const [old, next] = [before, after].map(({ partitions }) => [...[...partitions.values()][0].buckets.values()]);
  expect(next.map((files, i) => files === old[i])).toEqual([true, false, false]);
  expect(next.map((files) => files.length)).toEqual([1, 2, 1]);
});

test("files that are added to an earlier set are grouped as they are afresh, and leave that set as it was", async () => {
  const field = { id: 0, name: "p", type: { kind: "int32", nullable: true } } as const;
  const files = fc.array(fc.tuple(fc.nat(2), fc.nat(2), fc.nat(2)));
  const property = fc.asyncProperty(files, fc.nat(10), fc.nat(1), async (all, count, removed) => {
    const entries = all.map(([value, bucket, schemaId], i) => {
      const partition = writeRow([field.type], [value]);
      return {
        fileName: `${i}`,
        bucket,
        schemaId,
        partition,
        partitionKey: partitionKeyOf(partition),
      } as ManifestEntry;
    });
    const earlier = await groupFiles(entries.slice(0, count), [field]);
    const live = entries.slice(removed);
    expect(await groupFiles(live, [field], earlier)).toEqual(await groupFiles(live, [field]));
    expect(earlier).toEqual(await groupFiles(entries.slice(0, count), [field]));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

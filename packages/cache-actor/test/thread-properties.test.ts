import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { FakeStore } from "../../../test/support/fake-store.ts";
import { seeded } from "../../../test/support/mutate.ts";
import { contentOf, scratchFolder } from "../../storage/test/support/test-files.ts";
import { bundle, bundleActor, hostOf, NOTHING_LEFT } from "./support/actor-thread.ts";
import type { Report, Script } from "./support/reader-thread.ts";

const SIZE = 40_000;
const entry = bundleActor();
const readerEntry = bundle(new URL("./support/reader-thread.ts", import.meta.url));
const folder = scratchFolder();
for (const file of [0, 1]) writeFileSync(join(folder, `${file}`), contentOf(file, 0, SIZE));

const range = fc
  .tuple(fc.noBias(fc.nat(SIZE)), fc.noBias(fc.nat(9000)))
  .map(([offset, length]) => ({ offset, length: Math.min(length, SIZE - offset) }));
const step = fc.record({
  kind: fc.constantFrom("early", "late", "late", "read", "read", "read", "hold", "close", "reopen", "settle", "settle"),
  file: fc.nat(1),
  ranges: fc.array(range, { minLength: 1, maxLength: 3 }),
});
const steps = fc.array(step, { maxLength: 25, size: "max" });

it("gives two threads the right bytes or a typed error, from a small budget and a failing store", async () => {
  const fake = await FakeStore.start(folder);
  onTestFinished(() => fake.close());
  const budget = { "read-ahead-cache.memory-limit": "32 kb" };
  const options = { ...fake.options, ...budget, "store.max-attempts": "1", "store.stall-timeout": "1 min" };
  const host = hostOf(entry, options);
  onTestFinished(() => host.close());
  const readers = [host.connect(), host.connect()].map((port) => {
    const reader = new Worker(readerEntry, { workerData: port, transferList: [port] });
    onTestFinished(async () => void (await reader.terminate()));
    return reader;
  });
  const files = [join(folder, "0"), fake.path("1")].map((path) => ({ path, size: SIZE, immutable: true }));
  const seen = new Set<string>();

  const property = fc.asyncProperty(fc.noShrink(fc.integer()), fc.tuple(steps, steps), async (seed, scripts) => {
    fake.reset({ seed, faultRate: 0.1, maxDelayMillis: 2, faults: ["reset", "cut-body", "server-error"] });
    const reports = readers.map(async (reader, i): Promise<Report> => {
      reader.postMessage({ options, files, steps: scripts[i] } satisfies Script);
      return (await once(reader, "message"))[0];
    });
    for (const { reads, metrics } of await Promise.all(reports)) {
      for (const { file, ranges, outcome } of reads) {
        seen.add(typeof outcome === "string" ? `${outcome} from ${file}` : "bytes");
        if (typeof outcome === "string") continue;
        const expected = ranges.map(({ offset, length }) => contentOf(file, offset, length));
        expect(outcome.map((bytes, i) => Buffer.compare(bytes, expected[i]))).toEqual(ranges.map(() => 0));
      }
      const count = (name: string) => metrics[`read-ahead-cache.late.${name}-bytes`] ?? 0;
      expect(count("registered") + count("dropped")).toBe(count("reported"));
      if (count("stale") > 0) seen.add("stale");
    }
    const left = async () => ({ ...(await host.stats()), requests: fake.openRequests });
    const settled = async () => expect(await left()).toMatchObject({ ...NOTHING_LEFT, requests: 0 });
    await vi.waitFor(settled, { timeout: 30_000, interval: 2 });
  });
  await fc.assert(property, seeded(25));
  expect([...seen].sort()).toEqual(["CLOSED from 0", "CLOSED from 1", "UNAVAILABLE from 1", "bytes", "stale"]);
});

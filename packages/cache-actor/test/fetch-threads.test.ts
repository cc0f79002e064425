import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setEnvironmentData } from "node:worker_threads";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { eventually } from "../../../test/support/eventually.ts";
import { FakeStore } from "../../../test/support/fake-store.ts";
import { seeded } from "../../../test/support/mutate.ts";
import type { Metrics } from "../../base/src/metrics.ts";
import type { ByteRange } from "../../storage/src/byte-source.ts";
import { settingsOf } from "../../storage/test/support/backends.ts";
import { contentOf, scratchFolder } from "../../storage/test/support/test-files.ts";
import { ActorClient } from "../src/actor/actor-client.ts";
import { bundle, hostOf, NOTHING_LEFT } from "./support/actor-thread.ts";
import { FAULT, STAGE } from "./support/faults.ts";

const SIZE = 1_000_000;
const entry = bundle(new URL("./support/faulty-actor.ts", import.meta.url));
const folder = scratchFolder();
const contents = [0, 1].map((file) => contentOf(file, 0, SIZE));
for (const [file, content] of contents.entries()) writeFileSync(join(folder, `${file}`), content);

/** Each is a request of its own, and at once they are traffic enough to start a thread. */
const MANY = Array.from({ length: 200 }, (_, i) => ({ offset: i * 5000, length: 1000 }));

async function start(optionsOf = (fake: FakeStore) => fake.options) {
  const stage = new Int32Array(new SharedArrayBuffer(8));
  setEnvironmentData(STAGE, stage);
  const fake = await FakeStore.start(folder);
  onTestFinished(() => fake.close());
  const tuning = {
    "store.stall-timeout": "1 min",
    "store.max-connections": "256",
    "read-ahead-cache.hole-size-limit": "0",
  };
  const options: Record<string, string> = { ...optionsOf(fake), ...tuning };
  const host = hostOf(entry, options, {}, 4);
  const resume = (): void => {
    Atomics.store(stage, 0, FAULT.none);
    Atomics.notify(stage, 0);
  };
  onTestFinished(() => host.close());
  onTestFinished(resume);
  const client = new ActorClient(() => host.connect());
  const open = (file: number, isShort = false) => {
    const metrics: Metrics = {};
    const session = client.openSession(settingsOf(options), metrics, { isShort });
    const source = session.open({ path: fake.path(`${file}`), size: SIZE, immutable: true });
    /** Gives a function for the number of ranges that are wrong by then. */
    const read = async (ranges: ByteRange[]): Promise<() => number> => {
      const { views } = await source.read(ranges);
      const isWrong = ({ offset, length }: ByteRange, i: number): boolean =>
        Buffer.compare(views[i], contents[file].subarray(offset, offset + length)) !== 0;
      return () => ranges.filter(isWrong).length;
    };
    return { read, metrics, close: session.close };
  };
  /** Resolves to the number of bytes that fetch threads wrote. */
  const readMany = async (isShort = false): Promise<number> => {
    const [before, { read, close, metrics }] = [Atomics.load(stage, 1), open(0, isShort)];
    expect((await read(MANY))()).toBe(0);
    await close();
    expect(metrics["read-ahead-cache.io.count"]).toBe(MANY.length);
    return Atomics.load(stage, 1) - before;
  };
  await eventually(async () => expect(await readMany()).toBeGreaterThan(0));
  const settled = () =>
    eventually(async () =>
      expect({ ...(await host.stats()), open: fake.openRequests }).toMatchObject({ ...NOTHING_LEFT, open: 0 }),
    );
  return { fake, host, options, stage, resume, open, readMany, settled };
}

it("uses the calling thread's credentials and proxy, and keeps a short session off the threads", async () => {
  vi.stubEnv("AWS_ACCESS_KEY_ID", "of-the-environment");
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "dummy");
  onTestFinished(() => void vi.unstubAllEnvs());
  // The store is its own proxy.
  const { fake, readMany } = await start(({ endpoint }) => ({
    "s3.endpoint": endpoint,
    "s3.proxy.host": endpoint.replace("//", "//me:hush@"),
  }));
  expect(await readMany(true)).toBe(0);
  for (const { headers } of fake.requests) {
    expect(headers.authorization).toContain("of-the-environment");
    expect(headers["proxy-authorization"]).toBe(`Basic ${btoa("me:hush")}`);
  }
});

it("lends nobody the slabs of a stuck thread's cancelled fetches", async () => {
  const { host, stage, resume, open, settled } = await start();
  Atomics.store(stage, 0, FAULT.stick);
  const abandoned = open(0);
  const refused = expect(abandoned.read(MANY)).rejects.toMatchObject({ code: "CLOSED" });
  await eventually(() => expect(Atomics.load(stage, 0)).toBe(FAULT.stuck));
  await Promise.all([abandoned.close(), refused]);
  // It asks for the lowest free addresses, which would be those of the first read.
  const next = open(1, true);
  const wrongRanges = await next.read(MANY);
  const { fetches: heldBack } = await host.stats();
  resume();
  await eventually(async () => expect((await host.stats()).fetches).toBe(0));
  expect(wrongRanges()).toBe(0);
  expect(heldBack).toBeGreaterThan(0);
  await next.close();
  await settled();
});

it("fetches again what a dead thread left half written, and replaces the thread", async () => {
  const { stage, readMany, settled } = await start();
  for (let deaths = 0; deaths < 3; deaths++) {
    Atomics.store(stage, 0, FAULT.die);
    await eventually(async () => {
      await readMany();
      expect(Atomics.load(stage, 0)).toBe(FAULT.none);
    });
  }
  await settled();
});

it("keeps to the connection limit over all threads, reports a refusal, and drops its connections at the end", async () => {
  const { fake, host, options, open, readMany } = await start();
  options["store.max-connections"] = "40";
  let most = 0;
  fake.reset({ maxDelayMillis: 2 });
  fake.intercept = () => {
    most = Math.max(most, fake.openRequests);
    return undefined;
  };
  expect(await readMany()).toBeGreaterThan(0);
  expect(most).toBeLessThanOrEqual(40);
  fake.intercept = ({ headers }) => (headers.range?.startsWith("bytes=995000") ? "forbid" : undefined);
  await expect(open(0).read(MANY)).rejects.toMatchObject({ code: "FORBIDDEN", file: fake.path("0") });
  fake.intercept = () => "stall";
  const stopped = expect(open(1).read(MANY)).rejects.toMatchObject({ code: "WORKER_FAILED" });
  await eventually(() => expect(fake.openRequests).toBeGreaterThan(30));
  await Promise.all([host.close(), stopped]);
  await eventually(() => expect(fake.openRequests).toBe(0));
});

it("gives right bytes while other sessions are cancelled and the store fails", async () => {
  const { fake, stage, open, settled } = await start();
  const before = Atomics.load(stage, 1);
  const session = fc.record({ file: fc.nat(1), first: fc.nat(170), closesAfter: fc.option(fc.nat(60), { freq: 2 }) });
  const sessions = fc.array(session, { minLength: 3, maxLength: 5 });
  const property = fc.asyncProperty(fc.noShrink(fc.integer()), sessions, async (seed, plans) => {
    fake.reset({ seed, faultRate: 0.03, maxDelayMillis: 2, faults: ["reset", "cut-body", "wrong-range"] });
    const opened = plans.map(({ file }) => open(file));
    fake.intercept = () => {
      for (const [i, { closesAfter }] of plans.entries())
        if (closesAfter === fake.requests.length) void opened[i].close();
      return undefined;
    };
    const checks = plans.map(async ({ first, closesAfter }, i) => {
      const reading = async () => [
        await opened[i].read(MANY.slice(first, first + 15)),
        await opened[i].read(MANY.slice(first + 15, first + 30)),
      ];
      if (closesAfter === null) return reading();
      await reading().catch((error) => expect(error.code).toBe("CLOSED"));
      return [];
    });
    for (const wrongRanges of (await Promise.all(checks)).flat()) expect(wrongRanges()).toBe(0);
    await Promise.all(opened.map(({ close }) => close()));
  });
  await fc.assert(property, seeded(8));
  expect(Atomics.load(stage, 1)).toBeGreaterThan(before);
  await settled();
});

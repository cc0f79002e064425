import { statSync } from "node:fs";
import { relative } from "node:path";
import { MessageChannel } from "node:worker_threads";
import { afterAll, afterEach, expect, it, onTestFinished, vi } from "vitest";
import type { Runtime, Scan } from "../packages/runtime/src/api/types.ts";
import { FIXTURES, fixtureFiles } from "./support/expected.ts";
import { FakeStore } from "./support/fake-store.ts";
import { actorOf, expectNothingLeft } from "./support/leftovers.ts";
import { createRuntime } from "./support/runtime.ts";

const fake = await FakeStore.start(FIXTURES);
const options = { ...fake.options, "store.stall-timeout": "1 min" };
const runtime = await createRuntime({ workers: 1, options });
afterEach(() => fake.reset());
afterAll(async () => {
  await runtime.close();
  await fake.close();
});

const [localFile] = fixtureFiles("long_payload", /^data-.*parquet$/);
const file = { path: fake.path(relative(FIXTURES, localFile)), size: statSync(localFile).size };
/** Two pages of 50 notes of 300 bytes, less the two rows a page that defeat the statistics. */
const [WHERE, MATCHES, PAGE_BYTES] = ["lot = 3", 96, 15_000];
const late = (metrics: Record<string, number>, name: string) => metrics[`read-ahead-cache.late.${name}-bytes`];

it("announces only the payload pages that hold a match", async () => {
  const scan = (await runtime.openFile(file.path)).scan({ where: WHERE });
  expect(await scan.rows()).toHaveLength(MATCHES);
  expect(late(scan.metrics(), "registered")).toBeGreaterThanOrEqual(PAGE_BYTES);
  expect(late(scan.metrics(), "registered")).toBeLessThan(3 * PAGE_BYTES);
  expect(late(scan.metrics(), "stale")).toBe(0);
});

/** Passes a worker's messages on to the actor, but holds them back from the first that reports late ranges. */
function holdLateRanges(own: Runtime): Promise<() => void> {
  const actor = actorOf(own);
  const accept = actor.accept.bind(actor);
  return new Promise((onHeld) => {
    actor.accept = (worker) => {
      const { port1: relay, port2 } = new MessageChannel();
      let passed = Promise.resolve();
      worker.on("message", (call) => {
        const isLate = call.argumentList?.[0].value.some(({ phase }) => phase === "late");
        if (isLate) passed = new Promise((release) => onHeld(release));
        void passed.then(() => relay.postMessage(call));
      });
      relay.on("message", (reply) => worker.postMessage(reply));
      accept(port2);
    };
  });
}

it("drops the late ranges that an abort's Reset overtakes, and fetches none of them", async () => {
  const whole = (await runtime.openFile(file.path)).scan({ where: WHERE });
  await whole.rows();
  const own = await createRuntime({ workers: 1, options });
  onTestFinished(() => own.close());
  const holding = holdLateRanges(own);
  const controller = new AbortController();
  const scan = (await own.openFile(file.path)).scan({ where: WHERE, signal: controller.signal });
  const aborted = expect(scan.rows()).rejects.toMatchObject({ code: "ABORTED" });
  const release = await holding;
  // With the clock stopped, the abort waits for the worker's metrics.
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  controller.abort();
  // This goes the same way as the Reset, and so arrives after it.
  await actorOf(own).stats();
  release();
  await aborted;
  vi.useRealTimers();
  const reported = late(whole.metrics(), "reported");
  expect(reported).toBeGreaterThanOrEqual(PAGE_BYTES);
  const counts = ["reported", "dropped", "stale", "registered"].map((name) => late(scan.metrics(), name));
  expect(counts).toEqual([reported, reported, reported, 0]);
  const fetched = (one: Scan) => one.metrics()["read-ahead-cache.io.bytes"];
  expect(fetched(whole) - fetched(scan)).toBe(late(whole.metrics(), "registered"));
  await expectNothingLeft(own, fake);
});

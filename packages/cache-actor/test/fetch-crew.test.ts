import fc from "fast-check";
import { expect, it } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { errorToWire } from "../../base/src/error-wire.ts";
import { PaimonScanError } from "../../base/src/errors.ts";
import type { StoreRouter } from "../../storage/src/router.ts";
import { settingsOf } from "../../storage/test/support/backends.ts";
import { FetchCrew, type FetchOrder, type FetchThreadListener } from "../src/actor/fetch-crew.ts";
import { Fetcher } from "../src/actor/fetcher.ts";

const MIB = 2 ** 20;
const ARENA = new SharedArrayBuffer(64 * MIB);
const [LONG, SHORT] = [1, 2];
const REFUSED = errorToWire(new PaimonScanError("FORBIDDEN", "Refused."));

/** It does nothing until it is told to, so it is stuck for as long as a test likes. */
interface ModelThread {
  listener: FetchThreadListener;
  isReady: boolean;
  isStopped: boolean;
  hasEnded: boolean;
  /** What it may still write for: the fetch's number, by the order's ID. */
  writing: Map<number, number>;
  cancelled: Set<number>;
}

/** A `Fetcher` with a crew of model threads. A fetch's offset is its number. */
function model(maxThreads: number, canStart = true) {
  const threads: ModelThread[] = [];
  const state = { now: 0, starts: 0, lastFetch: 0 };
  const outcomes = new Map<number, string>();
  const [onActor, filled, settledTooSoon] = [new Set<number>(), new Set<number>(), new Set<number>()];
  const isWritten = (fetch: number): boolean => threads.some(({ writing }) => [...writing.values()].includes(fetch));
  const start = (listener: FetchThreadListener) => {
    state.starts++;
    if (!canStart) throw new Error("No more threads");
    const flags = { isReady: false, isStopped: false, hasEnded: false };
    const thread: ModelThread = { listener, ...flags, writing: new Map(), cancelled: new Set() };
    threads.push(thread);
    const send = (order: FetchOrder): void => {
      if (order.kind === "Cancel") return void thread.cancelled.add(order.id);
      expect(thread).toMatchObject({ isReady: true, isStopped: false, hasEnded: false });
      thread.writing.set(order.id, order.offset);
    };
    const stop = (): void => {
      expect(thread.writing.size).toBe(0);
      thread.isStopped = true;
    };
    return { send, stop };
  };
  const crew = new FetchCrew({ maxThreads, customSchemes: ["own"], start, now: () => state.now });
  const readInto = async (_path: string, fetch: number, _target: unknown, signal?: AbortSignal): Promise<void> => {
    signal?.throwIfAborted();
    if (isWritten(fetch)) settledTooSoon.add(fetch);
    onActor.add(fetch);
    filled.add(fetch);
  };
  const fetcher = new Fetcher({ backend: () => ({ readInto }) } as unknown as StoreRouter, crew);
  for (const session of [LONG, SHORT]) fetcher.openSession(1, session, settingsOf().backend, session === SHORT);

  function fetch(length: number, session = LONG, path = "s3://bucket/file"): number {
    const id = ++state.lastFetch;
    const file = { path, fallbackPath: undefined, size: 2 ** 30, lane: "", laneLimit: 1 };
    const slab = { arena: 0, offset: 0, length };
    const settle = (outcome: string): void => {
      if (isWritten(id)) settledTooSoon.add(id);
      outcomes.set(id, outcome);
    };
    fetcher
      .fetch({ kind: "Fetch", fetch: id, client: 1, session, file, offset: id, slab }, new Uint8Array(ARENA, 0, length))
      .then(
        () => settle("filled"),
        (error) => settle(error.code),
      );
    return id;
  }
  function ready(thread: ModelThread): void {
    thread.isReady = true;
    thread.listener.hear([]);
  }
  function report(thread: ModelThread, pick: number, fails: boolean): void {
    const [id, number] = [...thread.writing][pick % thread.writing.size] ?? [];
    if (!thread.writing.delete(id)) return;
    if (!fails) filled.add(number);
    thread.listener.hear([fails ? { id, error: REFUSED } : { id }]);
  }
  function end(thread: ModelThread): void {
    thread.hasEnded = true;
    thread.writing.clear();
    thread.listener.end();
  }
  return { crew, fetcher, threads, state, outcomes, onActor, filled, settledTooSoon, fetch, ready, report, end };
}

const promisesRun = (): Promise<void> => new Promise(process.nextTick);

const KINDS = ["fetch", "fetch", "fetch", "fetch", "short", "ready", "report", "report", "fail", "cancel", "cancel"];
const step = fc.record({ kind: fc.constantFrom(...KINDS, "die", "wait"), pick: fc.nat(99) });

it("settles a fetch only once no thread may write for it, and as filled only if it was", async () => {
  const seen = new Set<string>();
  const steps = fc.array(step, { maxLength: 120, size: "max" });
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 3 }), steps, async (maxThreads, script) => {
    const { crew, fetcher, threads, state, outcomes, onActor, filled, settledTooSoon, ...act } = model(maxThreads);
    for (const { kind, pick } of script) {
      const living = threads.filter(({ hasEnded }) => !hasEnded);
      const thread = living[pick % living.length];
      if (kind === "fetch") act.fetch([1000, 4 * MIB, 64 * MIB][pick % 3]);
      else if (kind === "short") act.fetch(4 * MIB, SHORT);
      else if (kind === "cancel") fetcher.cancel(state.lastFetch - (pick % 4));
      else if (kind === "wait") {
        state.now += 10 * pick;
        crew.stopIdle();
      } else if (!thread) continue;
      else if (kind === "ready") act.ready(thread);
      else if (kind === "die") {
        if (thread.writing.size > 0) seen.add("death in a fetch");
        act.end(thread);
      } else act.report(thread, pick, kind === "fail");
      await promisesRun();
      for (const { writing, cancelled, isStopped } of threads) {
        if ([...cancelled].some((id) => writing.has(id))) seen.add("cancelled, and still writing");
        if (isStopped) seen.add("stopped");
      }
      expect(threads.filter((each) => !each.hasEnded && !each.isStopped).length).toBeLessThanOrEqual(maxThreads);
    }
    for (const thread of threads) if (!thread.hasEnded) act.end(thread);
    await promisesRun();
    expect([...settledTooSoon]).toEqual([]);
    expect([outcomes.size, crew.fetches]).toEqual([state.lastFetch, 0]);
    for (const [fetch, outcome] of outcomes) {
      expect(outcome === "filled").toBe(filled.has(fetch));
      seen.add(outcome === "filled" && !onActor.has(fetch) ? "filled by a thread" : outcome);
    }
  });
  await fc.assert(property, seeded(150));
  const cases = ["cancelled, and still writing", "death in a fetch", "filled", "filled by a thread", "stopped"];
  expect([...seen].sort()).toEqual(["ABORTED", "FORBIDDEN", ...cases]);
});

it("starts threads as the traffic grows, and none for a slow flow or for what stays on the actor", () => {
  const { threads, state, fetch } = model(4);
  for (let i = 0; i < 200; i++, state.now += 50) fetch(4 * MIB);
  for (let i = 0; i < 50; i++) {
    fetch(4 * MIB, SHORT);
    fetch(4 * MIB, LONG, "own://bucket/file");
    fetch(4 * MIB, LONG, "/local/file");
  }
  expect(threads).toHaveLength(0);
  for (let i = 0; i < 200; i++, state.now += 8) fetch(4 * MIB);
  expect(threads).toHaveLength(2);
  for (let i = 0; i < 200; i++, state.now += 1) fetch(4 * MIB);
  expect(threads).toHaveLength(4);
});

it("leaves to the actor what comes before a thread is ready, a short session's fetches and light traffic", async () => {
  const { threads, state, onActor, fetch, ready } = model(1);
  const first = fetch(64 * MIB);
  ready(threads[0]);
  const [heavy, short] = [fetch(MIB), fetch(4 * MIB, SHORT)];
  state.now += 5000;
  const light = fetch(MIB / 2);
  await promisesRun();
  expect(onActor).toEqual(new Set([first, short, light]));
  expect([...threads[0].writing.values()]).toEqual([heavy]);
});

it("gives up on threads that cannot start", async () => {
  const [refused, broken] = [model(1, false), model(1)];
  for (const { threads, state, outcomes, fetch, end } of [refused, broken]) {
    fetch(64 * MIB);
    threads.forEach(end);
    fetch(64 * MIB);
    await promisesRun();
    expect([state.starts, ...outcomes.values()]).toEqual([1, "filled", "filled"]);
  }
});

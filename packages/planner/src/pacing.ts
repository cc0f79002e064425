import { throwIfAborted } from "@paimon-scan/base/errors";
import type { Steps } from "@paimon-scan/base/steps";
import pMap from "p-map";

const SLICE_MILLIS = 4;
/** Enough to fill a remote store's latency, few enough to bound sockets and memory. */
const MAX_CONCURRENT_READS = 64;

let sliceEnd = 0;
const waiting: { resume: () => void; isSecondSlice: boolean }[] = [];
/** Short work that a slice's end cuts off gets one more. Behind a whole burst, it would be answered last. */
let mayGoOn = false;

/** Nothing while the current slice of time lasts; after that, a wait for a turn of the event loop. */
export function pause(): Promise<void> | undefined {
  return performance.now() < sliceEnd ? undefined : takeTurn();
}

/** A wait for a slice of one's own. It is for work that was woken with many others, which would all pass one `pause`. */
export function takeTurn(): Promise<void> {
  return new Promise((resume) => {
    const waiter = { resume, isSecondSlice: mayGoOn };
    mayGoOn = false;
    if (waiting[waiter.isSecondSlice ? "unshift" : "push"](waiter) === 1) setImmediate(resumeOne);
  });
}

// One waiter a turn: resumed together, many plans would add their slices up.
function resumeOne(): void {
  sliceEnd = performance.now() + SLICE_MILLIS;
  const waiter = waiting.shift();
  mayGoOn = waiter?.isSecondSlice === false;
  waiter?.resume();
  if (waiting.length > 0) setImmediate(resumeOne);
}

/** Runs the steps, and lets the event loop run in between. Work that never yields costs no promise. */
export function paced<T>(steps: Steps<T>, signal?: AbortSignal): T | Promise<T> {
  const first = steps.next();
  return first.done ? first.value : pacedRest(steps, signal);
}

async function pacedRest<T>(steps: Steps<T>, signal: AbortSignal | undefined): Promise<T> {
  for (;;) {
    await pause();
    throwIfAborted(signal);
    const step = steps.next();
    if (step.done) return step.value;
  }
}

type Visit<T> = (item: T, position: number) => void;

/** Calls `visit` on each item of each list, and lets the event loop run in between. */
export async function forEachIn<T>(lists: readonly (readonly T[])[], visit: Visit<T>): Promise<void> {
  let visited = 0;
  for (const items of lists) {
    for (let i = 0; i < items.length; i++) {
      visit(items[i], i);
      if (++visited % 128 === 0 && performance.now() >= sliceEnd) await pause();
    }
  }
}

export function forEachPaced<T>(items: readonly T[], visit: Visit<T>): Promise<void> {
  return forEachIn([items], visit);
}

/** As `Promise.all` over `items.map(load)`, with a bound on the loads in flight. A failure starts no more. */
export function loadAll<T, R>(
  items: readonly T[],
  load: (item: T) => Promise<R>,
  maxInFlight = MAX_CONCURRENT_READS,
): Promise<R[]> {
  return pMap(items, (item) => load(item), { concurrency: Math.min(maxInFlight, MAX_CONCURRENT_READS) });
}

/** Starts work whose result may go unused. Whoever does await it still sees its failure. */
export function inBackground<T>(work: Promise<T>): Promise<T> {
  work.catch(() => undefined);
  return work;
}

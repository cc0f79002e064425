// Both ends of a fetch thread. The actor starts it from its own script, and it ends with the actor. Its messages are
// plain lists, not comlink's calls, since every one is at the cost of the actor.
import { type MessagePort, Worker } from "node:worker_threads";
import { errorToWire } from "@paimon-scan/base/error-wire";
import { threadOptions } from "@paimon-scan/base/thread-options";
import { HostLink } from "@paimon-scan/storage/host/host-link";
import {
  FetchCrew,
  type FetchOrder,
  type FetchReport,
  type FetchThread,
  type FetchThreadListener,
} from "./fetch-crew.ts";
import { CANCELLED } from "./fetcher.ts";
import type { ActorData, FetchThreadData } from "./protocol.ts";

/** The actor keeps up with fewer by itself. */
const MIN_WORKERS = 4;
/** Over TLS, receiving a file takes up to half as long as decoding it. */
const WORKERS_PER_THREAD = 2;
/** A thread with nothing to do stops after one or two of these. */
const IDLE_MILLIS = 30_000;

export function fetchCrewOf({ entry, workers, host }: ActorData, link: HostLink): FetchCrew | undefined {
  if (workers < MIN_WORKERS) return undefined;
  const crew = new FetchCrew({
    maxThreads: Math.floor(workers / WORKERS_PER_THREAD),
    customSchemes: host.schemes,
    start: (listener) => startFetchThread(entry, link, listener),
    now: () => performance.now(),
  });
  setInterval(() => crew.stopIdle(), IDLE_MILLIS);
  return crew;
}

function startFetchThread(entry: string, link: HostLink, listener: FetchThreadListener): FetchThread {
  const workerData: FetchThreadData = { hostPort: link.another() };
  const worker = new Worker(new URL(entry), { workerData, transferList: [workerData.hostPort], ...threadOptions() });
  worker.on("message", listener.hear);
  // The actor fetches again what the thread leaves undone, and so meets any error that was not the thread's own.
  worker.on("error", () => {});
  worker.once("exit", listener.end);
  const send = inBatches<FetchOrder>(process.nextTick, (orders) => worker.postMessage(orders));
  return { send, stop: () => void worker.terminate() };
}

export async function serveFetches({ hostPort }: FetchThreadData, actor: MessagePort): Promise<void> {
  const { router } = new HostLink(hostPort, []);
  const running = new Map<number, AbortController>();
  const report = inBatches<FetchReport>(setImmediate, (reports) => actor.postMessage(reports));

  async function fetch(order: FetchOrder & { kind: "Fetch" }): Promise<void> {
    const { id, backend, path, offset, arena, start, length } = order;
    const controller = new AbortController();
    running.set(id, controller);
    try {
      await router.backend(backend).readInto(path, offset, new Uint8Array(arena, start, length), controller.signal);
      report({ id });
    } catch (error) {
      report({ id, error: errorToWire(error) });
    }
    running.delete(id);
  }

  actor.on("message", (orders: FetchOrder[]) => {
    for (const order of orders) {
      if (order.kind === "Fetch") void fetch(order);
      else running.get(order.id)?.abort(CANCELLED);
    }
  });
  hostPort.once("close", () => actor.close());
  await router.httpClient();
  actor.postMessage([]);
}

function inBatches<T>(schedule: (flush: () => void) => unknown, post: (items: T[]) => void): (item: T) => void {
  const items: T[] = [];
  return (item) => {
    if (items.push(item) === 1) schedule(() => post(items.splice(0)));
  };
}

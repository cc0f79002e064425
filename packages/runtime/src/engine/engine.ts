import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { MessagePort } from "node:worker_threads";
import { onAbort, untilAborted } from "@paimon-scan/base/abort";
import { PaimonScanError, throwIfAborted, toPaimonScanError } from "@paimon-scan/base/errors";
import { bytesOption, type Options } from "@paimon-scan/base/options";
import { ActorHost } from "@paimon-scan/cache-actor/actor/actor-host";
import type { ExternalCache } from "@paimon-scan/planner/cache/external-cache";
import { createPlannerContext, type PlannerContext } from "@paimon-scan/planner/context";
import { serveStores } from "@paimon-scan/storage/custom/store-proxy";
import type { CustomStores, StoreRouter } from "@paimon-scan/storage/router";
import { storeOptionsOf } from "@paimon-scan/storage/store-options";
import { LRUCache } from "lru-cache";
import { entryFile } from "../pool/entry-files.ts";
import { WorkerPool } from "../pool/worker-pool.ts";
import { PacedRouter } from "./paced-router.ts";

const MAX_STORE_CONFIGURATIONS = 16;
const LONGEST_TIMER_MILLIS = 2 ** 31 - 1;

export interface EngineSettings {
  workers: number;
  /** For a process that may need only one worker. */
  startsSmall: boolean;
  options: Options;
  stores: CustomStores;
  cache: ExternalCache | undefined;
}

export type Signals = readonly (AbortSignal | undefined)[];

/** Work in progress, which the caller's signal or the runtime's closing aborts. */
export interface Operation {
  signal: AbortSignal;
  end(): void;
}

/** The threads, stores and caches behind a runtime. */
export class Engine {
  readonly options: Options;
  readonly pool: WorkerPool;
  readonly actor: ActorHost;
  // An evicted context lives on for the tables that hold it; its idle sockets time out by themselves.
  private readonly contexts = new LRUCache<string, PlannerContext>({ max: MAX_STORE_CONFIGURATIONS });
  private readonly operations = new Set<AbortController>();
  private readonly storePorts = new Set<MessagePort>();
  private readonly keepAlive = setInterval(() => {}, LONGEST_TIMER_MILLIS).unref();
  private waiters = 0;
  private closing: Promise<void> | undefined;

  constructor(private readonly settings: EngineSettings) {
    const { workers, options, stores } = settings;
    const entry = entryFile("actor.cjs");
    this.options = options;
    this.actor = new ActorHost({ entry, options, stores });
    this.pool = new WorkerPool({
      size: workers,
      memoryLimit: bytesOption(options, "memory-limit", 512 * 1024 * 1024),
      startedAtOnce: settings.startsSmall ? 1 : workers,
      setup: { customSchemes: Object.keys(stores) },
      connect: ({ connect, port }) => (connect === "actor" ? this.actor.accept(port) : this.serveStoresOn(port)),
    });
    // A turn later, so that the first table's requests are already under way. A failure recurs in the first task.
    const turn = settings.startsSmall ? Promise.resolve() : setImmediate();
    turn.then(() => this.pool.start()).catch(() => {});
  }

  /** Tables opened with the same store options share one store, and so its caches. */
  plannerContext(options: Options): PlannerContext {
    const storeOptions = storeOptionsOf(options);
    const key = JSON.stringify(storeOptions);
    let context = this.contexts.get(key);
    if (!context) {
      context = createPlannerContext({
        store: new PacedRouter(storeOptions, this.settings.stores),
        offload: (job) => this.pool.call("plan", { job, options: storeOptions }),
        cache: this.settings.cache,
      });
      this.contexts.set(key, context);
    }
    return context;
  }

  begin(signals: Signals): Operation {
    if (this.closing) throw closedError();
    for (const signal of signals) throwIfAborted(signal);
    const controller = new AbortController();
    const listeners = signals.map((signal) => onAbort(signal, (error) => controller.abort(error)));
    this.operations.add(controller);
    setMaxListeners(0, controller.signal);
    const end = (): void => {
      for (const listener of listeners) listener?.[Symbol.dispose]();
      this.operations.delete(controller);
    };
    return { signal: controller.signal, end };
  }

  /** Runs one step of work. It rejects as soon as it is aborted, and only ever with a PaimonScanError. */
  async run<T>(signals: Signals, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal, end } = this.begin(signals);
    try {
      return await this.waitFor(untilAborted(work(signal), signal));
    } catch (error) {
      throw toPaimonScanError(error);
    } finally {
      end();
    }
  }

  /** No port of ours keeps the process alive; a caller who awaits something does. */
  async waitFor<T>(promise: Promise<T>): Promise<T> {
    if (this.waiters++ === 0) this.keepAlive.ref();
    try {
      return await promise;
    } finally {
      if (--this.waiters === 0) this.keepAlive.unref();
    }
  }

  close(): Promise<void> {
    this.closing ??= this.waitFor(this.shutDown()).finally(() => clearInterval(this.keepAlive));
    return this.closing;
  }

  private serveStoresOn(port: MessagePort): void {
    serveStores(this.settings.stores, port);
    this.storePorts.add(port);
    port.once("close", () => this.storePorts.delete(port));
    if (this.closing) port.close();
  }

  private async shutDown(): Promise<void> {
    for (const controller of this.operations) controller.abort(closedError());
    for (const { store } of this.contexts.values()) (store as StoreRouter).close();
    // The pool waits for its calls, and a store may never answer them.
    for (const port of this.storePorts) port.close();
    await this.pool.close();
    await this.actor.close();
  }
}

function closedError(): PaimonScanError {
  return new PaimonScanError("CLOSED", "The runtime is closed.");
}

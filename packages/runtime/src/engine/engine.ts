import { setImmediate } from "node:timers/promises";
import { onAbort, sharedController, untilAborted } from "@paimon-scan/base/abort";
import { PaimonScanError, throwIfAborted, toPaimonScanError } from "@paimon-scan/base/errors";
import type { MemorySettings } from "@paimon-scan/base/settings";
import { ActorHost } from "@paimon-scan/cache-actor/actor/actor-host";
import type { ExternalCache } from "@paimon-scan/planner/cache/external-cache";
import { MetadataCache } from "@paimon-scan/planner/cache/metadata-cache";
import { Catalogs } from "@paimon-scan/planner/catalog/catalogs";
import { type Offload, type PlannerCaches, PlannerContext } from "@paimon-scan/planner/context";
import type { BackendDescriptor } from "@paimon-scan/storage/backend";
import { StoreHost } from "@paimon-scan/storage/host/store-host";
import type { CustomStores } from "@paimon-scan/storage/router";
import { LookupCache } from "../lookup/cache.ts";
import { entryFile } from "../pool/entry-files.ts";
import { WorkerPool } from "../pool/worker-pool.ts";

const LONGEST_TIMER_MILLIS = 2 ** 31 - 1;
/** Longer than the gaps between the steps of a program that opens a table and reads from it. */
const IDLE_MILLIS = 5;

export interface EngineSettings {
  workers: number;
  /** The process is ours, and may need few threads or none. */
  isCommand: boolean;
  memory: MemorySettings;
  stores: CustomStores;
  cache: ExternalCache | undefined;
}

export type Signals = readonly (AbortSignal | undefined)[];

/** Work in progress, which the caller's signal or the runtime's closing aborts. */
export interface Operation {
  signal: AbortSignal;
  end(): void;
  /** Stops whatever is left of it. */
  abort(reason: PaimonScanError): void;
}

/** The threads, stores and caches behind a runtime. */
export class Engine {
  readonly stores: StoreHost;
  readonly catalogs: Catalogs;
  readonly pool: WorkerPool;
  readonly actor: ActorHost;
  readonly lookupCache: LookupCache;
  readonly caches: PlannerCaches;
  private readonly operations = new Set<AbortController>();
  private readonly keepAlive = setInterval(() => {}, LONGEST_TIMER_MILLIS).unref();
  /** Starting threads would slow a first small read, so they start when there is nothing else to do, or are needed. */
  private idleTimer: NodeJS.Timeout | undefined;
  private isReadyForRemote = false;
  private waiters = 0;
  private closing: Promise<void> | undefined;

  constructor(settings: EngineSettings) {
    const { workers, memory, isCommand } = settings;
    const entry = entryFile("actor.cjs");
    this.stores = new StoreHost(settings.stores, (...asked) => this.catalogs.findToken(...asked));
    this.catalogs = new Catalogs(this.stores.router);
    this.caches = { metadata: new MetadataCache(memory.metadataBytes), external: settings.cache };
    this.lookupCache = new LookupCache(memory.lookupBytes);
    this.actor = new ActorHost({ entry, limitBytes: memory.cacheBytes, workers, stores: this.stores });
    this.pool = new WorkerPool({
      size: workers,
      memoryLimit: memory.workBytes,
      isCommand,
      setup: { customSchemes: this.stores.schemes },
      router: this.stores.router,
      connect: ({ connect, port }, isAtHome) => {
        if (connect === "stores") this.stores.serve(port);
        else if (isAtHome) this.actor.acceptHere(port);
        else this.actor.accept(port);
      },
      onStart: () => {
        this.stopIdleTimer();
        this.actor.start();
      },
    });
    if (!isCommand) this.idleTimer = setTimeout(() => this.operations.size || this.startThreads(), IDLE_MILLIS).unref();
  }

  /** For work that the threads will have to do. They get ready while it is planned. */
  startThreads(): void {
    // A turn later, so that the first requests are already under way. A failure recurs in the first task.
    setImmediate()
      .then(() => this.pool.start())
      .catch(() => {});
  }

  /**
   * For use while remote metadata is on its way. The calling thread reads a first lookup itself: threads that were
   * starting would take the cores from it between one round trip and the next.
   */
  getReadyFor(work: "scan" | "lookup"): void {
    const { home } = this.pool;
    if (work === "lookup" && home.readsRemote) {
      setTimeout(() => home.prepare(), IDLE_MILLIS).unref();
    } else if (!this.isReadyForRemote) {
      this.isReadyForRemote = true;
      this.actor.start();
      this.actor.expectRemote();
      this.startThreads();
    }
  }

  /** For one opened table. Tables whose backends have one ID share what is cached. */
  plannerContext(backend: BackendDescriptor): PlannerContext {
    const offload: Offload = (job, signal) =>
      this.stores.lend(signal, (ticket) => this.pool.call("plan", { job, backend, ticket }));
    return new PlannerContext(
      this.stores.router.backend(backend),
      this.caches,
      offload,
      this.catalogs.managedTable(backend),
    );
  }

  begin(signals: Signals): Operation {
    if (this.closing) throw closedError();
    for (const signal of signals) throwIfAborted(signal);
    this.stores.noticeEnvironment();
    const controller = sharedController();
    const listeners = signals.map((signal) => onAbort(signal, (error) => controller.abort(error)));
    this.operations.add(controller);
    const end = (): void => {
      for (const listener of listeners) listener?.[Symbol.dispose]();
      this.operations.delete(controller);
      this.idleTimer?.refresh();
    };
    return { signal: controller.signal, end, abort: (reason) => controller.abort(reason) };
  }

  /** Runs one step of work. It rejects as soon as it is aborted, and only ever with a PaimonScanError. */
  async run<T>(signals: Signals, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal, end, abort } = this.begin(signals);
    try {
      return await this.waitFor(untilAborted(work(signal), signal));
    } catch (error) {
      const failure = toPaimonScanError(error);
      // Its other branches must not go on waiting for shared loads, and so keep them alive.
      abort(failure);
      throw failure;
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

  private stopIdleTimer(): void {
    clearTimeout(this.idleTimer);
    this.idleTimer = undefined;
  }

  private async shutDown(): Promise<void> {
    this.stopIdleTimer();
    for (const controller of this.operations) controller.abort(closedError());
    // The pool waits for its calls, and a store may never answer them.
    this.stores.close();
    await this.pool.close();
    await this.actor.close();
    this.lookupCache.clear();
  }
}

function closedError(): PaimonScanError {
  return new PaimonScanError("CLOSED", "The runtime is closed.");
}

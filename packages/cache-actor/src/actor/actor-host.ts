import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { threadOptions } from "@paimon-scan/base/thread-options";
import { endpointOf, PortCalls } from "@paimon-scan/base/threads";
import type { StoreHost } from "@paimon-scan/storage/host/store-host";
import { type Remote, transfer, wrap } from "comlink";
import { CacheActor } from "./cache-actor.ts";
import { type ActorControl, type ActorData, type ActorStats, USAGE } from "./protocol.ts";
import { largestRequest } from "./tuning.ts";

export type { ActorStats } from "./protocol.ts";

/** Of the limit, for the few small reads that are made before the thread is up. */
const SHARE_HERE = 1 / 8;
/** An arena of the usual size would have V8 collect the application's whole heap. */
const MIN_ARENA_BYTES_HERE = 16 * 1024 * 1024;

export interface ActorHostSettings {
  /** The built form of actor-entry.ts. */
  entry: URL;
  limitBytes: number;
  /** How many decode what it fetches. */
  workers: number;
  stores: StoreHost;
}

interface Thread {
  worker: Worker;
  control: Remote<ActorControl>;
  calls: PortCalls;
}

/** Owns the actor's thread. It starts a new one on demand after a death, and never keeps an idle process alive. */
export class ActorHost {
  private thread: Thread | undefined;
  private closed = false;
  /** It outlives a thread, so that counts go on. */
  private readonly shared = new Float64Array(new SharedArrayBuffer(8 * Object.keys(USAGE).length));
  private readonly usageHere = new Float64Array(this.shared.length);

  constructor(private readonly settings: ActorHostSettings) {
    const { entry } = settings;
    if (entry.protocol === "file:" && !existsSync(entry)) {
      const message =
        "The cache actor's script is missing. If the application is bundled, mark paimon-scan as external.";
      throw new PaimonScanError("WORKER_FAILED", message, { file: fileURLToPath(entry) });
    }
  }

  /** The first client does this too. */
  start(): void {
    if (!this.closed) this.running();
  }

  /** A port for a new `ActorClient`. */
  connect(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.accept(port2);
    return port1;
  }

  /** Serves the client on the other end of `port`. If that cannot be done, the port closes. */
  accept(port: MessagePort): void {
    if (this.closed) {
      port.close();
      return;
    }
    const { control, calls } = this.running();
    calls.run(() => control.accept(transfer(port, [port as never]))).catch(() => port.close());
  }

  /** Serves a client of this thread from a cache on this thread, which lasts until the port closes. */
  acceptHere(port: MessagePort): void {
    const { limitBytes, stores } = this.settings;
    const arenaBytes = Math.max(MIN_ARENA_BYTES_HERE, largestRequest(limitBytes));
    const actor = new CacheActor(limitBytes * SHARE_HERE, this.usageHere, stores.router, undefined, arenaBytes);
    // The client fails its reads and drops this cache, and the application lives on.
    actor.onFault = (error) => actor.reportCrash(error);
    actor.accept(port);
    port.unref();
  }

  reset(task: number): void {
    this.thread?.control.reset(task).catch(() => {});
  }

  expectRemote(): void {
    this.thread?.control.expectRemote().catch(() => {});
  }

  /** As the actor last left it. A session's hits and misses count once it has closed. */
  usage(): { heldBytes: number; limitBytes: number; hits: number; misses: number } {
    const { shared, usageHere, thread, settings } = this;
    const heldBytes = (thread ? shared[USAGE.heldBytes] : 0) + usageHere[USAGE.heldBytes];
    const [hits, misses] = [USAGE.hits, USAGE.misses].map((count) => shared[count] + usageHere[count]);
    return { heldBytes, limitBytes: settings.limitBytes, hits, misses };
  }

  async stats(): Promise<ActorStats> {
    if (this.closed) throw new PaimonScanError("CLOSED", "The runtime is closed.");
    const { control, calls } = this.running();
    return calls.run(() => control.stats());
  }

  /** Ends the thread, as a crash would. */
  async terminate(): Promise<void> {
    const worker = this.thread?.worker;
    this.thread = undefined;
    await worker?.terminate();
  }

  close(): Promise<void> {
    this.closed = true;
    return this.terminate();
  }

  private running(): Thread {
    this.thread ??= this.spawn();
    return this.thread;
  }

  private spawn(): Thread {
    const { port1: control, port2 } = new MessageChannel();
    const { entry, limitBytes, workers, stores } = this.settings;
    const link = new MessageChannel();
    stores.serve(link.port1);
    const host = { port: link.port2, schemes: stores.schemes };
    const workerData: ActorData = { control: port2, entry: entry.href, limitBytes, workers, usage: this.shared, host };
    const worker = new Worker(entry, { workerData, transferList: [port2, link.port2], ...threadOptions() });
    let cause: unknown;
    const forget = (): void => {
      if (this.thread?.worker === worker) this.thread = undefined;
    };
    worker.on("error", (error) => {
      cause = error;
      forget();
    });
    worker.once("exit", forget);
    control.once("close", forget);
    worker.unref();
    const remote = wrap<ActorControl>(endpointOf(control));
    const stopped = (): PaimonScanError => new PaimonScanError("WORKER_FAILED", "The cache actor stopped.", { cause });
    return { worker, control: remote, calls: new PortCalls(control, stopped) };
  }
}

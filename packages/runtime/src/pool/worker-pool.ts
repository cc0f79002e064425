import { createRequire } from "node:module";
import type { MessagePort } from "node:worker_threads";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import type { Piscina } from "piscina";
import { entryFile } from "./entry-files.ts";
import type { CallReply, CallRequest, Calls, ConnectRequest, WorkerSetup } from "./protocol.ts";
import type { ReadRequest, ReadTask } from "./read-task.ts";
import { type StreamListener, TaskStream, workerFailure } from "./task-stream.ts";

type WorkerRequest = CallRequest | ReadRequest;

/** Each scan bounds its own tasks. A bound here would let tasks that await a slow consumer block other scans. */
const TASKS_PER_WORKER = 1_000_000;

/** Node 20 aborts the process if a thread is ended while it requires an ES module, as lru-cache would have it do. */
const NO_REQUIRED_ESM = ["--no-experimental-require-module"].filter((flag) =>
  process.allowedNodeEnvironmentFlags.has(flag),
);

/** `null` has piscina start another worker. */
function leastBusy<W extends { currentUsage: number }>(workers: W[], size: number): W | null {
  if (workers.length === 0) return null;
  const worker = workers.reduce((best, next) => (next.currentUsage < best.currentUsage ? next : best));
  return worker.currentUsage > 0 && workers.length < size ? null : worker;
}

export interface PoolSettings {
  size: number;
  /** The budget of all work in progress, in bytes. */
  memoryLimit: number;
  /** The other workers start when a task finds none idle. */
  startedAtOnce: number;
  setup: WorkerSetup;
  connect(request: ConnectRequest): void;
}

export class WorkerPool {
  readonly size: number;
  private readonly entry = entryFile("worker.cjs");
  private piscina: Piscina<WorkerRequest, unknown> | undefined;
  private readonly streams = new Set<TaskStream>();
  private readonly calls = new Set<Promise<unknown>>();
  private readonly rejecters = new Set<(cause: unknown) => void>();
  private closed = false;

  constructor(private readonly settings: PoolSettings) {
    this.size = settings.size;
  }

  /** The first task does this too. */
  start(): Piscina<WorkerRequest, unknown> {
    if (this.piscina) return this.piscina;
    if (this.closed) throw new Error("The pool is closed.");
    const { size, startedAtOnce, setup, connect } = this.settings;
    // Required, not imported: bundled by mistake, piscina would fail before entryFile could say what to do.
    const library: typeof import("piscina") = createRequire(this.entry)("piscina");
    const piscina = new library.Piscina<WorkerRequest, unknown>({
      filename: this.entry.href,
      minThreads: startedAtOnce,
      maxThreads: size,
      idleTimeout: Number.POSITIVE_INFINITY,
      concurrentTasksPerWorker: TASKS_PER_WORKER,
      loadBalancer: (_task, workers) => leastBusy(workers, size),
      // A worker that blocks between tasks would be deaf to the actor and to its streams.
      atomics: "disabled",
      recordTiming: false,
      execArgv: NO_REQUIRED_ESM,
      workerData: setup,
    });
    piscina.on("message", connect);
    // An idle worker that dies is replaced. One that cannot start is not, and piscina would keep its queue for ever.
    piscina.on("error", (cause) => {
      if (piscina.threads.length === 0) for (const reject of this.rejecters) reject(cause);
    });
    this.piscina = piscina;
    return piscina;
  }

  async call<Name extends keyof Calls>(call: Name, input: Calls[Name]["input"]): Promise<Calls[Name]["output"]> {
    const running = this.run({ call, input } as WorkerRequest) as Promise<CallReply<Calls[Name]["output"]>>;
    this.calls.add(running);
    const reply = await running
      .catch((cause) => Promise.reject(workerFailure(cause)))
      .finally(() => this.calls.delete(running));
    if ("error" in reply) throw errorFromWire(reply.error);
    return reply.output;
  }

  read(input: ReadTask, listener: StreamListener): TaskStream {
    const start = (port: MessagePort): Promise<unknown> =>
      this.run({ call: "read", input, port }, input.shelf ? [port, input.shelf] : [port]);
    const stream = new TaskStream(start, listener);
    this.streams.add(stream);
    void stream.finished.then(() => this.streams.delete(stream));
    return stream;
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const stream of this.streams) stream.cancel();
    await Promise.allSettled([...this.calls, ...[...this.streams].map((stream) => stream.finished)]);
    await this.piscina?.destroy();
  }

  private run(request: WorkerRequest, ports: MessagePort[] = []): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const piscina = this.start();
      this.rejecters.add(reject);
      void piscina
        .run(request, { transferList: ports as never })
        .then(resolve, reject)
        .finally(() => this.rejecters.delete(reject));
    });
  }
}

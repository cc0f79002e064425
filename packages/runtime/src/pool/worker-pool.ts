// Workers keep the process's scheduling priority: a lower one starves scans beside a busy process, and libuv's shared
// pool can inherit it.

import { createRequire } from "node:module";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { adopted } from "@paimon-scan/base/realm";
import { spares } from "@paimon-scan/base/spares";
import { optionsWithCompilers, threadOptions } from "@paimon-scan/base/thread-options";
import { withEvents } from "@paimon-scan/base/threads";
import { laneOf } from "@paimon-scan/storage/backend";
import { isRemote } from "@paimon-scan/storage/paths";
import type { StoreRouter } from "@paimon-scan/storage/router";
import type { Piscina } from "piscina";
import { AdmissionQueue } from "../admission/queue.ts";
import { entryFile } from "./entry-files.ts";
import { HomeWorker } from "./home-worker.ts";
import { Lenders, spareBytes } from "./lenders.ts";
import { Placement, type Seat } from "./placement.ts";
import type {
  CallReply,
  CallRequest,
  Calls,
  ConnectRequest,
  Notice,
  TaskPortNotice,
  WorkerSetup,
  ZstdNotice,
} from "./protocol.ts";
import { MIN_TASK_BYTES, type ReadTask, type TaskMessage, type WorkerRequest } from "./read-task.ts";
import { TaskChannel, type TaskListener, type TaskRemote, workerFailure } from "./task-channel.ts";

/** A call holds one manifest or footer, as a rule of a few megabytes. */
const CALL_BYTES = 4 * 1024 * 1024;

/** Small reads that go on beyond these will repay the start of the threads. */
const MAX_TASKS_AT_HOME = 16;

function laneOfCall(input: CallRequest["input"]): string {
  return "job" in input ? laneOf(input.backend, input.job.path) : laneOf(input.settings.backend, input.path);
}

export interface PoolSettings {
  size: number;
  /** The budget of all work in progress, in bytes. */
  memoryLimit: number;
  /** No application runs on the calling thread. Workers start only when a task finds none idle. */
  isCommand: boolean;
  setup: Omit<WorkerSetup, "spareBytes" | "functionOptions">;
  /** The calling thread's. */
  router: StoreRouter;
  connect(request: ConnectRequest, isAtHome: boolean): void;
  /** Called just before the first threads start. */
  onStart(): void;
}

export class WorkerPool {
  readonly size: number;
  /** Every task passes through it. */
  readonly queue: AdmissionQueue;
  readonly lenders = new Lenders();
  zstd: ZstdNotice["zstd"] | null = null;
  private readonly entry: URL;
  private piscina: Piscina<WorkerRequest, unknown> | undefined;
  private readonly unfinished = new Set<Promise<unknown>>();
  private readonly channels = new Map<number, TaskChannel>();
  private readonly rejecters = new Set<(cause: unknown) => void>();
  private readonly placement: Placement;
  readonly home: HomeWorker;
  private tasksAtHome = 0;
  /** The key under which piscina shows its load balancer a part of a task. */
  private seatKey: symbol | undefined;
  private closed = false;

  constructor(readonly settings: PoolSettings) {
    this.size = settings.size;
    this.entry = entryFile(settings.isCommand ? "cli-worker.cjs" : "worker.cjs");
    if (settings.isCommand) spares.limitBytes = spareBytes(settings.memoryLimit, settings.size);
    this.placement = new Placement(settings.size);
    this.home = new HomeWorker(settings, (notice) => this.hear(notice, true));
    this.queue = new AdmissionQueue(settings.memoryLimit);
  }

  get threadCount(): number {
    return this.piscina?.threads.length ?? 0;
  }

  /** The first task that is too large for the calling thread does this too. */
  start(): Piscina<WorkerRequest, unknown> {
    if (this.piscina) return this.piscina;
    if (this.closed) throw new Error("The pool is closed.");
    const { size, memoryLimit, isCommand, setup, onStart } = this.settings;
    onStart();
    // Required, not imported: bundled by mistake, piscina would fail before entryFile could say what to do.
    const library: typeof import("piscina") = createRequire(this.entry)("piscina");
    const seatKey = library.queueOptionsSymbol;
    this.seatKey = seatKey;
    const piscina = new library.Piscina<WorkerRequest, unknown>({
      filename: this.entry.href,
      minThreads: isCommand ? 1 : size,
      maxThreads: size,
      idleTimeout: Number.POSITIVE_INFINITY,
      // As many as can be admitted, so that none waits in a second queue.
      concurrentTasksPerWorker: 2 + Math.ceil(memoryLimit / MIN_TASK_BYTES),
      loadBalancer: (task, workers) => this.placement.choose(Reflect.get(task, seatKey), workers),
      // A worker that blocks between tasks would be deaf to the actor and to its streams.
      atomics: "disabled",
      recordTiming: false,
      ...threadOptions(),
      workerData: {
        ...setup,
        spareBytes: spareBytes(memoryLimit, size),
        functionOptions: optionsWithCompilers(),
      } satisfies WorkerSetup,
    });
    piscina.on("message", (notice: Notice) => {
      this.home.close();
      if ("port" in notice) notice.port = withEvents(notice.port);
      this.hear(notice, false);
    });
    // An idle worker that dies is replaced. One that cannot start is not, and piscina would keep its queue for ever.
    piscina.on("error", (cause) => {
      this.home.close();
      if (piscina.threads.length === 0) for (const reject of this.rejecters) reject(cause);
    });
    this.piscina = piscina;
    return piscina;
  }

  async call<Name extends keyof Calls>(call: Name, input: Calls[Name]["input"]): Promise<Calls[Name]["output"]> {
    const request = { call, input } as WorkerRequest;
    const start = (): Promise<unknown> => {
      // A footer is parsed in one step, and may be of any size.
      const isSmall = this.settings.isCommand && "path" in input && !isRemote(input.path);
      const leaveHome = isSmall && this.home.admitFiles(1);
      const reply = leaveHome ? this.runAtHome(request).finally(leaveHome) : this.run(request, { isShort: false });
      return reply.catch((cause) => Promise.reject(workerFailure(cause)));
    };
    const reply = (await this.track(this.queue.run(laneOfCall(input), CALL_BYTES, start))) as CallReply<
      Calls[Name]["output"]
    >;
    if ("error" in reply) throw errorFromWire(reply.error);
    return reply.output;
  }

  /** Starts a task that has been admitted. */
  read(input: ReadTask, listener: TaskListener): TaskRemote {
    const seat: Seat = { isShort: input.isShort };
    const request = { call: "read", input } as const;
    const leaveHome = this.home.admit(input);
    const result = leaveHome ? this.runAtHome(request) : this.run(request, seat);
    const channel = new TaskChannel(result as Promise<TaskMessage[]>, {
      receive: (message) => listener.receive(message),
      end: (error, metrics) => {
        leaveHome?.();
        this.placement.leave(seat);
        listener.end(error, metrics);
      },
    });
    this.channels.set(input.id, channel);
    void channel.ended.then(() => this.channels.delete(input.id));
    return channel.send;
  }

  /** Waits for the tasks, which their scans have been told to stop. */
  async close(): Promise<void> {
    this.closed = true;
    this.home.close();
    await Promise.allSettled([...this.unfinished, ...[...this.channels.values()].map(({ ended }) => ended)]);
    await this.piscina?.destroy();
  }

  private hear(notice: Notice, isAtHome: boolean): void {
    if ("lender" in notice) this.lenders.accept(notice);
    else if ("zstd" in notice) this.zstd = notice.zstd;
    else if ("task" in notice) this.attach(notice);
    else this.settings.connect(notice, isAtHome);
  }

  private attach({ task, port }: TaskPortNotice): void {
    const channel = this.channels.get(task);
    if (channel) channel.attach(port);
    else port.close();
  }

  private track<T>(work: Promise<T>): Promise<T> {
    this.unfinished.add(work);
    return work.finally(() => this.unfinished.delete(work));
  }

  private async runAtHome(request: WorkerRequest): Promise<unknown> {
    if (++this.tasksAtHome > MAX_TASKS_AT_HOME) this.start();
    return this.home.run(request);
  }

  private run(request: WorkerRequest, seat: Seat): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const piscina = this.start();
      this.rejecters.add(reject);
      const running = piscina.run({ ...request, [this.seatKey as symbol]: seat });
      const leave = (): void => {
        // A task that runs a user's function leaves the pool as it starts.
        if (request.call === "read" && request.input.sink.kind === "map") this.placement.detach(seat);
        else this.placement.leave(seat);
        this.rejecters.delete(reject);
      };
      running.then(leave, leave);
      running.then((result) => resolve(adopted(result)), reject);
    });
  }
}

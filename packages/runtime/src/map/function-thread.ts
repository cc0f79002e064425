import { fileURLToPath } from "node:url";
import { MessageChannel, type MessagePort, Worker, workerData } from "node:worker_threads";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { PaimonScanError } from "@paimon-scan/base/errors";
import { threadOptions } from "@paimon-scan/base/thread-options";
import { onMessage } from "@paimon-scan/base/threads";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { entryFile } from "../pool/entry-files.ts";
import type { WorkerSetup } from "../pool/protocol.ts";
import { functionFailure } from "./failure.ts";
import type { FunctionReply, FunctionRequest, ThreadSetup } from "./protocol.ts";

/** How long calls that nobody waits for may go on. Nothing tells a slow function from one that never returns. */
const GRACE_MILLIS = 2000;

/** One batch on its way through a user's function. */
export interface Job {
  readonly read: number;
  readonly args: unknown;
  readonly fields: readonly Field[];
  readonly batch: Batch;
  resolve(packed: Uint8Array): void;
  reject(error: unknown): void;
}

export interface ThreadListener {
  /** It has no call left. */
  idle(): void;
  /** It takes no more calls. There is a failure unless it was ended on purpose. */
  ended(failure: PaimonScanError | undefined): void;
}

/** A worker's end of a thread that runs one module's function, for one read at a time. */
export class FunctionThread {
  /** The read that it serves, or served last. */
  read: number | undefined;
  private readonly thread: Worker;
  private readonly port: MessagePort;
  /** The calls in progress. An abandoned one has no job. */
  private readonly calls = new Map<number, Job | undefined>();
  private lastCall = 0;
  private grace: NodeJS.Timeout | undefined;
  private hasEnded = false;

  constructor(
    readonly url: string,
    private readonly listener: ThreadListener,
  ) {
    const { port1, port2 } = new MessageChannel();
    const setup: ThreadSetup = { functionModule: url, port: port2 };
    const path = fileURLToPath(url);
    const options = threadOptions((workerData as WorkerSetup).functionOptions);
    this.thread = new Worker(entryFile("worker.cjs"), { workerData: setup, transferList: [port2], ...options });
    this.thread.on("error", (error) => this.end(functionFailure(error, { prefix: `Uncaught in ${path}: ` })));
    this.thread.on("exit", (code) => {
      this.end(new PaimonScanError("WORKER_FAILED", `The module ${path} ended its thread, with exit code ${code}.`));
    });
    this.port = port1;
    onMessage(port1, (reply: FunctionReply) => this.receive(reply));
  }

  get isIdle(): boolean {
    return this.calls.size === 0;
  }

  run(job: Job): void {
    const { read, fields, args, batch } = job;
    const id = ++this.lastCall;
    const request: FunctionRequest = { id, batch, read: read === this.read ? undefined : { fields, args } };
    this.port.postMessage(request, buffersOf(batch));
    this.read = read;
    this.calls.set(id, job);
    this.watch();
  }

  abandon(job: Job): void {
    for (const [id, running] of this.calls) if (running === job) this.calls.set(id, undefined);
    this.watch();
  }

  end(failure?: PaimonScanError): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    clearTimeout(this.grace);
    this.port.close();
    void this.thread.terminate();
    for (const job of this.calls.values()) job?.reject(failure);
    this.calls.clear();
    this.listener.ended(failure);
  }

  private receive(reply: FunctionReply): void {
    // A thread remembers a failed import, so the next read gets a new one.
    if ("unusable" in reply) this.end(errorFromWire(reply.unusable));
    if ("unusable" in reply || this.hasEnded) return;
    const job = this.calls.get(reply.id);
    this.calls.delete(reply.id);
    if ("error" in reply) job?.reject(errorFromWire(reply.error));
    else job?.resolve(reply.packed);
    this.watch();
    if (this.isIdle) this.listener.idle();
  }

  /** The thread is ended only if none of its calls is wanted. A suspended scan abandons some, and may come back. */
  private watch(): void {
    if (!this.isIdle && [...this.calls.values()].every((job) => job === undefined)) {
      this.grace ??= setTimeout(() => this.end(), GRACE_MILLIS);
    } else {
      clearTimeout(this.grace);
      this.grace = undefined;
    }
  }
}

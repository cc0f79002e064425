import { MessageChannel, type MessagePort } from "node:worker_threads";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import { type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { StreamControl, StreamMessage } from "./read-task.ts";

export function workerFailure(cause?: unknown): PaimonScanError {
  const reason = cause === undefined ? "" : `: ${messageOf(cause)}`;
  return new PaimonScanError("WORKER_FAILED", `A worker thread stopped${reason}`, { cause });
}

export interface StreamListener {
  metrics: Metrics;
  onChange(): void;
}

/** The calling thread's end of one read task: the batches that have arrived, and how the task ended. */
export class TaskStream {
  /** Resolves, and never rejects, once the worker has let go of everything. */
  readonly finished: Promise<void>;
  error: PaimonScanError | undefined;
  private ended = false;
  private cancelled = false;
  private readonly queue: { batch: Batch; bytes: number }[] = [];
  private readonly port: MessagePort;
  private readonly running: Promise<unknown>;
  private markFinished!: () => void;

  /** `start` hands the other end to a worker, and rejects if that worker dies. */
  constructor(
    start: (port: MessagePort) => Promise<unknown>,
    private readonly listener: StreamListener,
  ) {
    const { port1, port2 } = new MessageChannel();
    this.port = port1;
    this.finished = new Promise((resolve) => {
      this.markFinished = resolve;
    });
    this.running = start(port2).catch((cause) => this.end(workerFailure(cause)));
    port1.on("message", (message: StreamMessage) => this.receive(message));
    port1.on("messageerror", (cause) => this.end(workerFailure(cause)));
    // The pool knows why a worker died, so its report goes first.
    port1.on("close", () => void this.running.then(() => this.ended || this.end(workerFailure())));
    port1.unref();
  }

  get isDrained(): boolean {
    return this.ended && this.queue.length === 0;
  }

  /** The next batch, if one has arrived. Taking it lets the worker go on. */
  take(): Batch | undefined {
    const next = this.queue.shift();
    if (next) this.send(next.bytes);
    return next?.batch;
  }

  /** Workers are asked, not terminated: ending one inside native code can abort the process. */
  cancel(): void {
    this.cancelled = true;
    this.queue.length = 0;
    this.send("cancel");
  }

  private send(control: StreamControl): void {
    if (!this.ended) this.port.postMessage(control);
  }

  private receive(message: StreamMessage): void {
    if ("batch" in message) {
      if (!this.cancelled) this.queue.push(message);
      this.listener.onChange();
      return;
    }
    mergeMetrics(this.listener.metrics, message.metrics);
    // Until the pool has heard too, it counts the worker as busy and would give the next task to another.
    void this.running.then(() => this.end(message.error && errorFromWire(message.error)));
  }

  private end(error: PaimonScanError | undefined): void {
    if (this.ended) return;
    this.ended = true;
    this.error = error;
    this.port.close();
    this.markFinished();
    this.listener.onChange();
  }
}

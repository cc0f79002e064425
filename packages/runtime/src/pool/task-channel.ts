import type { MessagePort } from "node:worker_threads";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import type { Metrics } from "@paimon-scan/base/metrics";
import { adopted } from "@paimon-scan/base/realm";
import { onMessage } from "@paimon-scan/base/threads";
import type { Claim, Piece, TaskControl, TaskMessage } from "./read-task.ts";

export function workerFailure(cause?: unknown): PaimonScanError {
  const reason = cause === undefined ? "" : `: ${messageOf(cause)}`;
  return new PaimonScanError("WORKER_FAILED", `A worker thread stopped${reason}`, { cause });
}

export interface TaskListener {
  receive(message: Piece | Claim): void;
  /** Called once, when the worker has let go of everything. */
  end(error: PaimonScanError | undefined, metrics: Metrics): void;
}

export type TaskRemote = (control: TaskControl) => void;

/** The calling thread's end of one read task. Its messages come as the pool's result, or on a port that it opens. */
export class TaskChannel {
  readonly ended: Promise<void>;
  private readonly running: Promise<void>;
  private port: MessagePort | undefined;
  private readonly unsent: TaskControl[] = [];
  private hasEnded = false;
  private onEnded!: () => void;

  /** `result` rejects if the worker dies. */
  constructor(
    result: Promise<TaskMessage[]>,
    private readonly listener: TaskListener,
  ) {
    this.ended = new Promise((resolve) => (this.onEnded = resolve));
    this.running = result.then(
      (messages) => {
        for (const message of messages) this.receive(message);
      },
      (cause) => this.end(workerFailure(cause)),
    );
  }

  readonly send: TaskRemote = (control) => {
    if (this.port) this.port.postMessage(control);
    else this.unsent.push(control);
  };

  attach(port: MessagePort): void {
    this.port = port;
    onMessage(port, (copy: TaskMessage) => {
      const message = adopted(copy);
      // Until the pool has heard too, it counts the worker as busy and would give the next task to another.
      if (message.kind === "end") void this.running.then(() => this.receive(message));
      else this.receive(message);
    });
    port.on("messageerror", (cause) => this.end(workerFailure(cause)));
    // The pool knows why a worker died, so its report goes first.
    port.on("close", () => void this.running.then(() => this.hasEnded || this.end(workerFailure())));
    port.unref();
    for (const control of this.unsent.splice(0)) port.postMessage(control);
  }

  private receive(message: TaskMessage): void {
    if (message.kind === "end") this.end(message.error && errorFromWire(message.error), message.metrics);
    else if (!this.hasEnded) this.listener.receive(message);
  }

  private end(error: PaimonScanError | undefined, metrics: Metrics = {}): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.port?.close();
    this.listener.end(error, metrics);
    void this.running.then(this.onEnded);
  }
}

import { once } from "node:events";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { errorFromWire } from "@paimon-scan/base/error-wire";
import { messageOf, PaimonScanError } from "@paimon-scan/base/errors";
import type { Metrics } from "@paimon-scan/base/metrics";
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

/** The calling thread's end of one read task. `start` hands the other end to a worker, and rejects if that worker dies. */
export function openTaskChannel(
  start: (port: MessagePort) => Promise<unknown>,
  listener: TaskListener,
): { send: TaskRemote; ended: Promise<unknown> } {
  const { port1: port, port2 } = new MessageChannel();
  let hasEnded = false;
  const end = (error: PaimonScanError | undefined, metrics: Metrics = {}): void => {
    if (hasEnded) return;
    hasEnded = true;
    port.close();
    listener.end(error, metrics);
  };
  const running = start(port2).catch((cause) => end(workerFailure(cause)));
  port.on("message", (message: TaskMessage) => {
    if (hasEnded) return;
    if (message.kind !== "end") return listener.receive(message);
    // Until the pool has heard too, it counts the worker as busy and would give the next task to another.
    void running.then(() => end(message.error && errorFromWire(message.error), message.metrics));
  });
  port.on("messageerror", (cause) => end(workerFailure(cause)));
  // The pool knows why a worker died, so its report goes first.
  port.on("close", () => void running.then(() => hasEnded || end(workerFailure())));
  port.unref();
  return { send: (control) => port.postMessage(control), ended: once(port, "close").then(() => running) };
}

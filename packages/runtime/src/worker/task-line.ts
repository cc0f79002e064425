import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { TaskPortNotice } from "../pool/protocol.ts";
import type { ReadTask, TaskControl, TaskMessage } from "../pool/read-task.ts";

/** A task with no port cannot hear that it is cancelled. */
const MAX_DEAF_MILLIS = 10;
/** The pool copies a result, where a port would transfer it. */
const MAX_RESULT_BYTES = 256 * 1024;

/**
 * A task's way to the calling thread. A port costs about as much as a lookup's own work, so a lookup opens one only
 * if it turns out to need it. Otherwise its rows and its end are the one reply to the pool's call.
 */
export class TaskLine {
  private port: MessagePort | undefined;
  private readonly held: { message: TaskMessage; buffers: ArrayBuffer[] }[] = [];
  private heldBytes = 0;
  private readonly timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly task: Pick<ReadTask, "id" | "isLookup">,
    private readonly onControl: (control: TaskControl) => void,
    private readonly notify: (notice: TaskPortNotice) => void,
  ) {
    if (task.isLookup) this.timer = setTimeout(() => this.open(), MAX_DEAF_MILLIS);
    else this.open();
  }

  post(message: TaskMessage, buffers: ArrayBuffer[] = []): void {
    if (this.port) {
      this.port.postMessage(message, buffers);
      return;
    }
    this.held.push({ message, buffers });
    for (const { byteLength } of buffers) this.heldBytes += byteLength;
    if (message.kind === "end") clearTimeout(this.timer);
    else if (this.heldBytes > MAX_RESULT_BYTES) this.open();
  }

  /** For a task that must wait for an answer. */
  open(): void {
    if (this.port) return;
    clearTimeout(this.timer);
    const { port1: port, port2 } = new MessageChannel();
    this.port = port;
    port.on("message", this.onControl);
    port.on("close", () => this.onControl({ kind: "cancel" }));
    // On the calling thread, a forgotten scan would keep the process alive.
    port.unref();
    for (const { message, buffers } of this.held.splice(0)) port.postMessage(message, buffers);
    this.notify({ task: this.task.id, port: port2 });
  }

  /** The messages that no port has carried. */
  result(): TaskMessage[] {
    return this.held.map(({ message }) => message);
  }
}

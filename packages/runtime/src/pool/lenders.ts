import type { MessagePort } from "node:worker_threads";
import { detach } from "@paimon-scan/base/bytes";
import { MIN_SPARE_BYTES } from "@paimon-scan/base/spares";
import type { LenderNotice } from "./protocol.ts";

/** Four batches: two tasks' worth, in the sizes of whole batches and of those that end a row group. */
const MAX_SPARE_BYTES = 64 * 1024 * 1024;

/** How much each worker may keep of what it is given back. */
export function spareBytes(memoryLimit: number, workers: number): number {
  return Math.min(MAX_SPARE_BYTES, Math.floor(memoryLimit / 2 / workers));
}

/**
 * The way back to the workers for the memory of lent batches. It is apart from the tasks, as a task's last batch
 * outlives it. V8 collects a thread's whole heap for every 64 MB of buffers that come and do not leave again.
 */
export class Lenders {
  private readonly ports = new Map<number | undefined, MessagePort>();

  accept({ lender, port }: LenderNotice): void {
    this.ports.set(lender, port);
    port.once("close", () => this.ports.delete(lender));
    port.unref();
  }

  /** Detaches the buffers, whether or not their worker still lives. */
  giveBack(lender: number | undefined, buffers: readonly ArrayBuffer[]): void {
    // The consumer may have transferred some away.
    const attached = buffers.filter((buffer) => buffer.byteLength > 0);
    const port = this.ports.get(lender);
    if (port && attached.some((buffer) => buffer.byteLength >= MIN_SPARE_BYTES)) port.postMessage(attached, attached);
    else detach(attached);
  }
}

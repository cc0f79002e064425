import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";

/** The `workerData` of a thread that runs a user's function. */
export interface ThreadSetup {
  functionModule: string;
  /** Not `parentPort`, which the module may use too. */
  port: MessagePort;
}

export interface FunctionRequest {
  id: number;
  batch: Batch;
  /** Comes with the first batch of a read, and holds for those that follow. */
  read?: { fields: readonly Field[]; args: unknown } | undefined;
}

export type FunctionReply =
  | { id: number; packed: Uint8Array }
  | { id: number; error: WireError }
  /** The module has no function to call. */
  | { unusable: WireError };

/** A thread's output waits for its parent, and would be lost if the runtime were closed right after the last result. */
export async function outputSent(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((resolve) => stream.write("", resolve));
  }
}

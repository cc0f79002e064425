import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { Metrics } from "@paimon-scan/base/metrics";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { SingleFile } from "@paimon-scan/reader/scan/single-file";
import type { Slice, Split, TableLayout } from "@paimon-scan/reader/scan/split";
import type { ReadSettings } from "./protocol.ts";

export type ReadUnit = { split: Split; slice?: Slice } | { file: SingleFile; slice: Slice };

/** A share of a scan for one worker. */
export interface ReadTask {
  units: ReadUnit[];
  layouts: TableLayout[];
  query: Query;
  options: ReadSettings;
  remote: boolean;
  /** How many bytes of batches may await the consumer before the worker pauses. */
  creditBytes: number;
  /** If set, batches go here and not to the task's own port. */
  shelf?: MessagePort | undefined;
}

/** A read ends on its own port, as the pool may report a task done before its last batch has arrived. */
export type StreamMessage = { batch: Batch; bytes: number } | { metrics: Metrics; error: WireError | undefined };

/** To the worker: the bytes of a batch that the consumer took, or the end of its interest. */
export type StreamControl = number | "cancel";

export type ReadRequest = { call: "read"; input: ReadTask; port: MessagePort };

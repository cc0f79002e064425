import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { Metrics } from "@paimon-scan/base/metrics";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { SingleFile } from "@paimon-scan/reader/scan/single-file";
import type { Slice, Split, TableLayout } from "@paimon-scan/reader/scan/split";
import type { KeyOrderedUnit, Reduction } from "../answers/reduce.ts";
import type { RowKinds } from "../changes/row-kinds.ts";
import type { PortionSize, Sink } from "../sinks/sink.ts";
import type { CallRequest, ReadSettings } from "./protocol.ts";

export type ReadUnit =
  | { split: Split; slice?: Slice; mergeBytes?: number /** For a reduction to keep with its rows. */; origin?: number }
  | KeyOrderedUnit
  | { file: SingleFile; slice: Slice }
  /** Rows that the calling thread has made. */
  | { batch: Batch };

/** The least that a task is charged. */
export const MIN_TASK_BYTES = 256 * 1024;

/** How far a unit has been delivered. A task that was suspended reads it again, and drops that many rows. */
export interface Place {
  /** The unit's position in its task. */
  unit: number;
  rows: number;
  /** A hash of the sizes of the batches that held those rows. */
  trail: number;
}

/** A share of a scan for one worker. */
export interface ReadTask {
  id: number;
  units: ReadUnit[];
  /** By unit. */
  from: readonly (Place | undefined)[];
  layouts: TableLayout[];
  query: Query;
  reduction?: Reduction | undefined;
  rowKinds: RowKinds | undefined;
  sink: Sink;
  portionSize: PortionSize;
  settings: ReadSettings;
  remote: boolean;
  /** The size of the pool. */
  workers: number;
  /** It goes before other tasks, on its worker and in the cache actor. */
  isShort: boolean;
  /** It decodes so little that messages are much of its cost. */
  isLookup: boolean;
  /** It is long, but no thread would repay its start. */
  staysHome?: boolean | undefined;
  /** How many bytes of pieces may await the consumer before the worker pauses. */
  creditBytes: number;
}

export type WorkerRequest = CallRequest | { call: "read"; input: ReadTask };

/** What a sink made of some rows. */
export interface Piece<T = unknown> {
  kind: "piece";
  value: T;
  rowCount: number;
  bytes: number;
  /** Where the units that gave the rows stand after them. */
  places: Place[];
  /** How long the task has been at work, less its pauses. */
  workMillis: number;
  /** The worker that made it, if it is a loan. */
  lender?: number | undefined;
  /** Holds the value instead, while the piece awaits its consumer. Closing it frees the value. */
  parked?: MessagePort | undefined;
}

/** Under a limit, a task claims its rows before they reach the sink. */
export interface Claim {
  kind: "claim";
  rowCount: number;
}

/** A read that has a port ends on it, as the pool may report a task done before its last piece has arrived. */
export type TaskMessage = Piece | Claim | { kind: "end"; metrics: Metrics; error: WireError | undefined };

/** To the worker: the bytes of a piece that the consumer took, the answer to a claim, or the end of all interest. */
export type TaskControl = { kind: "credit"; bytes: number } | { kind: "allow"; rowCount: number } | { kind: "cancel" };

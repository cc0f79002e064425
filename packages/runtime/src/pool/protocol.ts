import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { Settings } from "@paimon-scan/base/settings";
import type { PlanJob, PlanJobResult } from "@paimon-scan/planner/jobs";
import type { ZstdName } from "@paimon-scan/reader/codec/zstd";
import type { FileSummary, SingleFile } from "@paimon-scan/reader/scan/single-file";
import type { BackendDescriptor } from "@paimon-scan/storage/backend";

/** What a read needs to know of the caller's options. */
export interface ReadSettings extends Pick<Settings, "memory" | "reading"> {
  readonly backend: BackendDescriptor;
}

/** Calls that have one answer, by name. Each ends early if the signal that its `ticket` stands for aborts. */
export interface Calls {
  plan: { input: { job: PlanJob; backend: BackendDescriptor; ticket: number }; output: PlanJobResult };
  describe: {
    input: { path: string; settings: ReadSettings; ticket: number };
    output: { file: SingleFile; summary: FileSummary };
  };
}

export type CallRequest = { [Name in keyof Calls]: { call: Name; input: Calls[Name]["input"] } }[keyof Calls];
export type CallReply<T> = { output: T } | { error: WireError };

/** A worker asks the calling thread to connect a port to the actor, or to its `StoreHost`. */
export interface ConnectRequest {
  connect: "actor" | "stores";
  port: MessagePort;
}

/** A worker names the port on which it takes back the memory of the batches that it lends. */
export interface LenderNotice {
  lender: number;
  port: MessagePort;
}

/** A read task has opened a port for its messages. */
export interface TaskPortNotice {
  task: number;
  port: MessagePort;
}

/** A worker says which zstd it has loaded. */
export interface ZstdNotice {
  zstd: ZstdName;
}

export type Notice = ConnectRequest | LenderNotice | TaskPortNotice | ZstdNotice;

export interface WorkerSetup {
  /** The most that it may keep in spare buffers. */
  spareBytes: number;
  customSchemes: readonly string[];
  /** NODE_OPTIONS for the threads that it starts for users' functions. */
  functionOptions: string;
}

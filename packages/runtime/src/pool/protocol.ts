import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { Options } from "@paimon-scan/base/options";
import type { PlanJob, PlanJobResult } from "@paimon-scan/planner/jobs";
import type { FileSummary, SingleFile } from "@paimon-scan/reader/scan/single-file";

/** What a read needs to know of the caller's options. */
export type ReadSettings = Options;

/** Calls that have one answer, by name. */
export interface Calls {
  plan: { input: { job: PlanJob; options: Options }; output: PlanJobResult };
  describe: { input: { path: string; options: Options }; output: { file: SingleFile; summary: FileSummary } };
}

export type CallRequest = { [Name in keyof Calls]: { call: Name; input: Calls[Name]["input"] } }[keyof Calls];
export type CallReply<T> = { output: T } | { error: WireError };

/** A worker asks the calling thread to connect a port to the actor, or to the caller's stores. */
export interface ConnectRequest {
  connect: "actor" | "stores";
  port: MessagePort;
}

export interface WorkerSetup {
  customSchemes: string[];
}

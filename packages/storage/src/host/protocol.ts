import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { Grant, GrantRequest } from "../grants.ts";
import type { StoreEntry } from "../store.ts";

export type StoreRequest = { scheme: string; path: string } & (
  | { method: "read" | "size" | "list" }
  | { method: "readInto"; offset: number; length: number }
);

/** What a thread asks of the calling thread. `watch` is answered once nobody waits for the ticket's work. */
export type HostRequest = StoreRequest | { method: "grant"; grant: GrantRequest } | { method: "watch"; ticket: number };
export type HostResult = Uint8Array<ArrayBuffer> | number | StoreEntry[] | Grant | undefined;
export type HostOutcome = { result: HostResult } | { error: WireError };

/** Called through comlink. */
export interface HostService {
  call(id: number, request: HostRequest): Promise<HostOutcome>;
  abort(id: number): void;
  /** Answers on one more port. */
  serve(port: MessagePort): void;
}

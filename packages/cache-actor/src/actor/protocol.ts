import type { MessagePort } from "node:worker_threads";
import type { WireError } from "@paimon-scan/base/error-wire";
import type { BackendDescriptor } from "@paimon-scan/storage/backend";
import type { CacheStats, Reply, Request, RequestOf } from "../cache/messages.ts";

export type ClientMessage = Exclude<Request, { kind: "Open" }> | (RequestOf<"Open"> & { backend: BackendDescriptor });

/** An arena is sent before the first reply that refers to it. */
export type ActorMessage = Reply | { kind: "Arena"; memory: SharedArrayBuffer } | { kind: "Crashed"; error: WireError };

/** What a client calls through comlink. */
export interface Mailbox {
  /**
   * Delivers a batch of messages. The call then stands until the actor has replies, to these messages or to earlier ones,
   * so a parked read costs no call of its own. A client that awaits a reply must keep a call standing.
   */
  exchange(messages: ClientMessage[]): Promise<ActorMessage[]>;
}

export interface ActorStats extends CacheStats {
  /** Connections that are in use, at most; idle ones that are kept alive do not count. */
  sockets: number;
  /** Those that are ready. */
  fetchThreads: number;
}

/** What the host calls through comlink. */
export interface ActorControl {
  accept(port: MessagePort): void;
  /** Ends the rounds of the session that was opened for this task. */
  reset(task: number): void;
  /** Loads the code of the remote stores ahead of their first fetch. */
  expectRemote(): Promise<void>;
  stats(): ActorStats;
}

/** Positions in the shared array that the actor writes, and that the host reads with no message. */
export const USAGE = { heldBytes: 0, hits: 1, misses: 2 } as const;

export interface ActorData {
  control: MessagePort;
  /** The URL of its own script. */
  entry: string;
  limitBytes: number;
  workers: number;
  usage: Float64Array;
  /** For a `HostLink`. */
  host: { port: MessagePort; schemes: readonly string[] };
}

export interface FetchThreadData {
  /** For a `HostLink`. */
  hostPort: MessagePort;
}

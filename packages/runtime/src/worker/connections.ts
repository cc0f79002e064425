import { MessageChannel, type MessagePort, parentPort, threadId, workerData } from "node:worker_threads";
import { sharedController } from "@paimon-scan/base/abort";
import type { Metrics } from "@paimon-scan/base/metrics";
import { spares } from "@paimon-scan/base/spares";
import { ActorClient, type SessionTask } from "@paimon-scan/cache-actor/actor/actor-client";
import type { ReadContext } from "@paimon-scan/reader/scan/read-context";
import { HostLink } from "@paimon-scan/storage/host/host-link";
import type { ConnectRequest, LenderNotice, ReadSettings, WorkerSetup } from "../pool/protocol.ts";

let actor: ActorClient | undefined;
let link: HostLink | undefined;
let isLender = false;

spares.limitBytes = (workerData as WorkerSetup).spareBytes;

function connect(target: ConnectRequest["connect"]): MessagePort {
  const { port1, port2 } = new MessageChannel();
  parentPort?.postMessage({ connect: target, port: port2 } satisfies ConnectRequest, [port2]);
  return port1;
}

/** For metadata. Data files are fetched by the actor alone. */
export function hostLink(): HostLink {
  link ??= new HostLink(connect("stores"), (workerData as WorkerSetup).customSchemes);
  return link;
}

export function actorClient(): ActorClient {
  actor ??= new ActorClient(() => connect("actor"));
  return actor;
}

/** The name under which the memory of this worker's loans comes back to it. */
export function lenderId(): number {
  if (!isLender) {
    const { port1, port2 } = new MessageChannel();
    port1.on("message", (buffers: ArrayBuffer[]) => spares.takeBack(buffers)).unref();
    parentPort?.postMessage({ lender: threadId, port: port2 } satisfies LenderNotice, [port2]);
    isLender = true;
  }
  return threadId;
}

export interface ReadSession {
  context: ReadContext;
  /** Ends every round of the session, and completes `context.metrics`. */
  close(): Promise<void>;
}

export function openReadSession(settings: ReadSettings, remote: boolean, task?: SessionTask): ReadSession {
  const { backend, reading } = settings;
  const metrics: Metrics = {};
  const session = actorClient().openSession(settings, metrics, task ?? { isShort: true });
  let sizing: AbortController | undefined;
  const sizeOf = (path: string): Promise<number> => {
    sizing ??= sharedController();
    return hostLink().router.backend(backend).size(path, sizing.signal);
  };
  const close = (): Promise<void> => {
    sizing?.abort();
    return session.close();
  };
  return { context: { open: session.open, sizeOf, settings: reading, switches: undefined, metrics, remote }, close };
}

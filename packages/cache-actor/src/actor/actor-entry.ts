import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { endpointOf } from "@paimon-scan/base/threads";
import { HostLink } from "@paimon-scan/storage/host/host-link";
import { expose } from "comlink";
import { CacheActor } from "./cache-actor.ts";
import { fetchCrewOf, serveFetches } from "./fetch-thread.ts";
import type { ActorData, FetchThreadData } from "./protocol.ts";

function serveCache(data: ActorData): void {
  const link = new HostLink(data.host.port, data.host.schemes);
  const actor = new CacheActor(data.limitBytes, data.usage, link.router, fetchCrewOf(data, link));
  process.on("uncaughtException", (error) => {
    actor.reportCrash(error);
    // The report leaves through promises, so the thread must live for one more turn, whatever else fails in it.
    setImmediate(() => {
      process.removeAllListeners("uncaughtException");
      throw error;
    });
  });
  expose(actor, endpointOf(data.control));
}

const data: ActorData | FetchThreadData = workerData;
if ("control" in data) serveCache(data);
else void serveFetches(data, parentPort as MessagePort);

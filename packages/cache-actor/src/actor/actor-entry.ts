import { workerData } from "node:worker_threads";
import { endpointOf } from "@paimon-scan/base/threads";
import { HostLink } from "@paimon-scan/storage/host/host-link";
import { expose } from "comlink";
import { CacheActor } from "./cache-actor.ts";
import type { ActorData } from "./protocol.ts";

const { control, limitBytes, usage, host } = workerData as ActorData;
const actor = new CacheActor(limitBytes, usage, new HostLink(host.port, host.schemes).router);

process.on("uncaughtException", (error) => {
  actor.reportCrash(error);
  // The report leaves through promises, so the thread must live for one more turn, whatever else fails in it.
  setImmediate(() => {
    process.removeAllListeners("uncaughtException");
    throw error;
  });
});
expose(actor, endpointOf(control));

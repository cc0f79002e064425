import { parentPort, workerData } from "node:worker_threads";
import { spares } from "@paimon-scan/base/spares";
import { preloadZstd } from "@paimon-scan/reader/codec/zstd";
import { formatByExtension } from "@paimon-scan/reader/formats/formats";
import { HostLink } from "@paimon-scan/storage/host/host-link";
import type { ThreadSetup } from "../map/protocol.ts";
import { serveFunction } from "../map/serve-function.ts";
import type { WorkerSetup } from "../pool/protocol.ts";
import type { WorkerRequest } from "../pool/read-task.ts";
import { Connections } from "./connections.ts";
import { serve } from "./serve.ts";

const setup: WorkerSetup | ThreadSetup = workerData;
let connections: Connections;

// A worker starts the threads for users' functions from its own script.
if ("functionModule" in setup) {
  void serveFunction(setup);
} else {
  spares.limitBytes = setup.spareBytes;
  connections = new Connections(
    (notice) => parentPort?.postMessage(notice, "port" in notice ? [notice.port] : []),
    (connect) => new HostLink(connect(), setup.customSchemes),
  );
  // What nearly every table needs, loaded while the calling thread plans. A failure recurs in the read that needs it.
  void Promise.allSettled([formatByExtension(".parquet"), preloadZstd((zstd) => connections.notify({ zstd }))]);
}

export default async function handle(request: WorkerRequest): Promise<unknown> {
  const { reply, buffers } = await serve(request, connections);
  if (!buffers) return reply;
  const { move, transferableSymbol, valueSymbol } = await import("piscina");
  return move({ [transferableSymbol]: buffers, [valueSymbol]: reply } as never);
}

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { PaimonScanError } from "../../packages/base/src/errors.ts";
import type { Metrics } from "../../packages/base/src/metrics.ts";
import { ActorClient } from "../../packages/cache-actor/src/actor/actor-client.ts";
import type { Query } from "../../packages/reader/src/scan/read-context.ts";
import { readFile, type SingleFile } from "../../packages/reader/src/scan/single-file.ts";
import type { ByteSource } from "../../packages/storage/src/byte-source.ts";
import { settingsOf } from "../../packages/storage/test/support/backends.ts";

export interface LateRead {
  file: SingleFile;
  query: Query;
  options: Record<string, string>;
  /** Ends the round between the probe and its first report, a moment that no caller can aim at. */
  endsRound: boolean;
}

const client = new ActorClient(workerData as MessagePort);

function endingBeforeLateRanges(source: ByteSource): ByteSource {
  const prefetch = source.prefetch.bind(source);
  source.prefetch = (ranges, phase) => {
    if (phase === "late") source.close();
    prefetch(ranges, phase);
  };
  return source;
}

parentPort?.on("message", async ({ file, query, options, endsRound }: LateRead) => {
  const metrics: Metrics = {};
  const session = client.openSession(settingsOf(options), metrics);
  const open: typeof session.open = (at) => (endsRound ? endingBeforeLateRanges(session.open(at)) : session.open(at));
  const context = { open, sizeOf: async () => file.size, settings: settingsOf(options).reading, metrics, remote: true };
  let rows = 0;
  let code: string | undefined;
  try {
    for await (const batch of readFile(file, { index: 0, count: 1 }, query, context)) rows += batch.rowCount;
  } catch (error) {
    code = (error as PaimonScanError).code;
  }
  await session.close();
  parentPort?.postMessage({ rows, code, metrics });
});

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { PaimonScanError } from "../../../base/src/errors.ts";
import type { Metrics } from "../../../base/src/metrics.ts";
import type { ByteRange, ByteSource, FileLocation } from "../../../storage/src/byte-source.ts";
import { settingsOf } from "../../../storage/test/support/backends.ts";
import { ActorClient } from "../../src/actor/actor-client.ts";

export interface Script {
  options: Record<string, string>;
  files: FileLocation[];
  /** Each step starts without waiting for the earlier ones, but for `settle`. */
  steps: {
    kind: "early" | "late" | "read" | "hold" | "close" | "reopen" | "settle";
    file: number;
    ranges: ByteRange[];
  }[];
}

export interface Report {
  /** For each read: its bytes as they were at the end of the lease, or its error's code. */
  reads: { file: number; ranges: ByteRange[]; outcome: Uint8Array[] | string }[];
  metrics: Metrics;
}

const client = new ActorClient(workerData as MessagePort);

async function run({ options, files, steps }: Script): Promise<Report> {
  const report: Report = { reads: [], metrics: {} };
  const session = client.openSession(settingsOf(options), report.metrics);
  const sources = files.map((file) => session.open(file));
  const held = new Map<ByteSource, (() => void)[]>(sources.map((source) => [source, []]));
  const pending: Promise<unknown>[] = [];
  const close = (source: ByteSource): void => {
    for (const finish of held.get(source) ?? []) finish();
    held.delete(source);
    source.close();
  };
  for (const { kind, file, ranges } of steps) {
    const source = sources[file];
    if (kind === "early" || kind === "late") {
      source.prefetch(ranges, kind);
    } else if (kind === "settle") {
      await Promise.all(pending);
    } else if (kind === "close" || kind === "reopen") {
      close(source);
      if (kind === "reopen") sources[file] = session.open(files[file]);
      if (kind === "reopen") held.set(sources[file], []);
    } else {
      const reading = source.read(ranges).then(
        (lease) => {
          const finish = (): void => {
            report.reads.push({ file, ranges, outcome: lease.views.map((view) => view.slice()) });
            lease.release();
          };
          if (kind === "hold") held.get(source)?.push(finish);
          else finish();
        },
        (error: PaimonScanError) => report.reads.push({ file, ranges, outcome: error.code }),
      );
      pending.push(reading);
    }
  }
  await Promise.all(pending);
  sources.forEach(close);
  await session.close();
  return report;
}

parentPort?.on("message", async (script: Script) => parentPort?.postMessage(await run(script)));

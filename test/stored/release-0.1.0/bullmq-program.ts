// Uses every name and setting of `paimon-scan/bullmq` 0.1.0. It must compile; running it would need Redis.

import type { ConnectionOptions, Worker, WorkerOptions } from "bullmq";
import type { Runtime, Scan } from "paimon-scan";
import { type MapSettings, mapSplits, type ServeSettings, serveSplits } from "paimon-scan/bullmq";
import { given, gives, optional } from "./program.js";

export async function map(scan: Scan, queue: string, connection: ConnectionOptions, input: unknown): Promise<void> {
  const [prefix, attempts, signal] = [optional<string>(), optional<number>(), optional<AbortSignal>()];
  given<MapSettings>({ queue, connection, prefix, input, attempts, signal });
  gives<unknown[]>()(await mapSplits(scan, { queue, connection }));
  gives<number[]>()(await mapSplits<number>(scan, { queue, connection, prefix, input, attempts, signal }));
}

export function serve(runtime: Runtime, queue: string, settings: WorkerOptions): void {
  const { connection } = settings;
  given<ServeSettings>({ ...settings, queue });
  gives<Worker>()(serveSplits(runtime, (scan: Scan): unknown => scan.count(), { ...settings, queue }));
  serveSplits<string>(runtime, (_: Scan, input: string): unknown => input, { queue, connection, concurrency: 2 });
}

import type { Metrics } from "@paimon-scan/base/metrics";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import { totalLength } from "./ranges.ts";

const NAMES = [
  "read.count",
  "read.bytes",
  "read.hits",
  "read.hit-bytes",
  "read.misses",
  "read.miss-bytes",
  "read.wait-ms",
  "block.hits",
  "block.hit-bytes",
  "block.fetches",
  "block.fetch-bytes",
  "io.count",
  "io.bytes",
  "io.unread-bytes",
  "late.reported-bytes",
  "late.registered",
  "late.registered-bytes",
  "late.dropped",
  "late.dropped-bytes",
  "late.stale-bytes",
  "memory.evicted-bytes",
  "memory.peak-bytes",
] as const;

export type Counters = Record<(typeof NAMES)[number], number>;

const ZEROES = Object.fromEntries(NAMES.map((name) => [name, 0])) as Counters;
const METRIC_NAMES = NAMES.map((name) => `read-ahead-cache.${name}`);

export function newCounters(): Counters {
  return { ...ZEROES };
}

/** The counters under their public names. */
export function toMetrics(counters: Counters): Metrics {
  const metrics: Metrics = {};
  NAMES.forEach((name, i) => {
    metrics[METRIC_NAMES[i]] = counters[name];
  });
  return metrics;
}

/** As `toMetrics`, less the zeroes. */
export function toSparseMetrics(counters: Counters): Metrics {
  const metrics: Metrics = {};
  NAMES.forEach((name, i) => {
    if (counters[name] !== 0) metrics[METRIC_NAMES[i]] = counters[name];
  });
  return metrics;
}

export function countStale(counters: Counters, pieces: readonly ByteRange[]): void {
  const bytes = totalLength(pieces);
  counters["late.reported-bytes"] += bytes;
  counters["late.dropped"] += pieces.length;
  counters["late.dropped-bytes"] += bytes;
  counters["late.stale-bytes"] += bytes;
}

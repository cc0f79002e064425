import type { Pause } from "@paimon-scan/base/abort";
import type { Metrics } from "@paimon-scan/base/metrics";
import { SWITCHES } from "@paimon-scan/base/option-table";
import type { ReadingSettings, Switches } from "@paimon-scan/base/settings";
import type { ByteSource, FileLocation, Lease, OpenByteSource } from "@paimon-scan/storage/byte-source";
import type { Predicate } from "../predicate/predicate.ts";
import type { Field } from "../types/data-type.ts";

/** What to return of a split's rows. */
export interface Query {
  /** May be empty, for a count, and may hold system fields. */
  columns: Field[];
  predicate: Predicate;
  /** No more rows than this are wanted. A reader may use it to do less; the caller cuts the result. */
  limit?: number | undefined;
}

export interface ReadContext {
  open: OpenByteSource;
  /** The size of a file that no manifest describes. */
  sizeOf(path: string): Promise<number>;
  settings: ReadingSettings;
  /** The table's, which the caller's settings outrank. */
  switches: Switches | undefined;
  metrics: Metrics;
  /** To be called every millisecond or so. Absent where the thread has nothing else to do. */
  pause?: Pause | undefined;
  /** True where requests are slow, so that they should be few and made far ahead. */
  remote?: boolean;
  /** The memory that a merge may hold, if not the usual amount. */
  mergeBytes?: number | undefined;
  /** The size of batch to aim at, if less than the usual one. */
  batchBytes?: number | undefined;
}

/** Whether to skip work in this way. */
export function isOn({ settings, switches }: ReadContext, name: keyof Switches): boolean {
  return settings[name] ?? switches?.[name] ?? SWITCHES[name].default;
}

export function openSource(file: FileLocation, context: ReadContext): ByteSource {
  const source = context.open(file);
  return isOn(context, "latePrefetch") ? source : withoutLatePrefetch(source);
}

/** Late ranges go unannounced, and are read on demand, one after another. */
function withoutLatePrefetch(source: ByteSource): ByteSource {
  const { path, size, cacheKey, remote } = source;
  return {
    path,
    size,
    cacheKey,
    remote,
    prefetch(ranges, phase): void {
      if (phase === "early") source.prefetch(ranges, phase);
    },
    async read(ranges): Promise<Lease> {
      const leases: Lease[] = [];
      for (const range of ranges) leases.push(await source.read([range]));
      return {
        views: leases.map((lease) => lease.views[0]),
        release(): void {
          for (const lease of leases) lease.release();
        },
      };
    },
    close: () => source.close(),
  };
}

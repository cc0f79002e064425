import type { Metrics } from "@paimon-scan/base/metrics";
import { booleanOption, type Options } from "@paimon-scan/base/options";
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
  /** The caller's options. */
  options: Options;
  metrics: Metrics;
  /** True where requests are slow, so that they should be few and made far ahead. */
  remote?: boolean;
}

/** Ways of skipping work, which a table may store as the default for its readers. */
export const READ_SWITCHES: readonly string[] = [
  "scan.pruning.enabled",
  "file-index.read.enabled",
  "read.late-materialization",
  "read.late-prefetch",
];

export function withStoredSwitches(context: ReadContext, stored: Options): ReadContext {
  const unset = READ_SWITCHES.filter((key) => key in stored && !(key in context.options));
  if (unset.length === 0) return context;
  return { ...context, options: { ...context.options, ...Object.fromEntries(unset.map((key) => [key, stored[key]])) } };
}

export function pruningEnabled(context: ReadContext): boolean {
  return booleanOption(context.options, "scan.pruning.enabled", true);
}

export function openSource(file: FileLocation, context: ReadContext): ByteSource {
  const source = context.open(file);
  return booleanOption(context.options, "read.late-prefetch", true) ? source : withoutLatePrefetch(source);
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

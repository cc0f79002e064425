import type { Pause } from "@paimon-scan/base/abort";
import type { Metrics } from "@paimon-scan/base/metrics";
import { SWITCHES } from "@paimon-scan/base/option-table";
import type { ReadingSettings, Switches } from "@paimon-scan/base/settings";
import type { Slots } from "@paimon-scan/base/slots";
import type { ByteSource, FileLocation, Lease, OpenByteSource } from "@paimon-scan/storage/byte-source";
import type { Answer, Output } from "../expression/answer.ts";
import { fieldsOf, type Predicate } from "../predicate/predicate.ts";
import { distinctFields, type Field, holdsType } from "../types/data-type.ts";
import { rootOf } from "../types/field-path.ts";

/** What to return of a split's rows. */
export interface Query {
  /** May be empty, for a count, and may hold system fields. */
  columns: Field[];
  predicate: Predicate;
  /** No more rows than this are wanted. A reader may use it to do less; the caller cuts the result. */
  limit?: number | undefined;
  /** What is computed from `columns` and returned in their place. Readers leave that to their caller. */
  outputs?: Output[] | undefined;
  /** For the caller too, who reads by other queries to work it out. */
  answer?: Answer | undefined;
}

/** A query, and how its caller would have it read. */
export interface ReadQuery extends Query {
  /** The rows of a merge must come in the order of their keys. */
  inKeyOrder?: boolean;
  /** The rows have been probed already, so their pages are a payload, to be prefetched late. */
  isPayload?: boolean;
  /** Only the first so many `rows` in some order are wanted. `now` is what a row must pass to be among them, so far. */
  threshold?: { rows: number; now(): Predicate };
  /** Its batches may hold a `DictionaryColumn` in place of a flat column. */
  takesCodes?: boolean;
  /** The first so many rows have been delivered before, and will be dropped. Their blobs need not be fetched. */
  droppedRows?: number | undefined;
}

/** The top-level columns that a query reads, each once. */
export function columnsNamedBy({ columns, predicate }: Query): Field[] {
  return distinctFields([...columns.map(rootOf), ...fieldsOf(predicate)]);
}

/** Whether a read of these columns fetches the bytes of blobs. */
export function fetchesBlobs(columns: readonly Field[]): boolean {
  return columns.some(({ type }) => holdsType(type, (part) => part.kind === "binary" && part.blob === "bytes"));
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
  /** How many threads read through the same cache. */
  workers?: number | undefined;
  blobs?: {
    /** The most that one row may have. */
    rowBytes: number;
    /** Shared by splits that are read side by side, and whose batches are taken in any order. */
    turns?: Slots | undefined;
  };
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

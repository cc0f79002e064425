import { corrupt } from "@paimon-scan/base/errors";

export interface ByteRange {
  offset: number;
  length: number;
}

export function endOf(range: ByteRange): number {
  return range.offset + range.length;
}

/** Bytes on loan, often in shared memory: never write to them, and copy what must outlive `release`. */
export interface Lease {
  /** One contiguous view for each range asked for. */
  readonly views: readonly Uint8Array[];
  release(): void;
}

/** `early` ranges are known before any row is decoded; `late` ones are fixed by a probe. */
export type PrefetchPhase = "early" | "late";

/**
 * One open file, for the length of one registration round. The cache frees announced bytes once they have been read
 * and released, so a reader should read each of them once.
 */
export interface ByteSource {
  readonly path: string;
  readonly size: number;
  /** Set if the file never changes: what is parsed from it may be cached under this key, which names the backend too. */
  readonly cacheKey: string | undefined;
  /** True where a request costs far more than its bytes, so that reading too much beats asking twice. */
  readonly remote: boolean;
  /** True if any read brings the whole file, into ordinary memory that outlasts the lease and the source. */
  readonly comesWhole?: boolean;
  /** The pre-buffer sink: announces ranges that will be read soon. It may be called repeatedly, amid reads. */
  prefetch(ranges: readonly ByteRange[], phase: PrefetchPhase): void;
  /** Reads any ranges, announced or not, in one round trip. */
  read(ranges: readonly ByteRange[]): Promise<Lease>;
  /** Ends the round: rejects pending reads, cancels fetches and frees every lease. */
  close(): void;
}

export interface FileLocation {
  path: string;
  /** Where the file lies if `path` does not exist: writers spell partition folders differently. */
  fallbackPath?: string | undefined;
  size: number;
  /** True for files that are never rewritten under their name, as a table's are. */
  immutable: boolean;
}

/** Starts no I/O. */
export type OpenByteSource = (file: FileLocation) => ByteSource;

/** The bytes from `start` on, as a file of their own. */
export function startingAt(source: ByteSource, start: number): ByteSource {
  if (start === 0) return source;
  const size = source.size - start;
  const shifted = ({ offset, length }: ByteRange): ByteRange => {
    // The source would take the bytes before `start` for the file's own.
    if (offset >= 0 && offset + length <= size) return { offset: start + offset, length };
    throw corrupt(`${length} bytes at offset ${offset} lie outside the ${size} bytes from ${start} on.`, source.path);
  };
  return {
    path: source.path,
    size,
    cacheKey: source.cacheKey && `${source.cacheKey}\0from ${start}`,
    remote: source.remote,
    prefetch: (ranges, phase) => source.prefetch(ranges.map(shifted), phase),
    read: async (ranges) => source.read(ranges.map(shifted)),
    close: () => source.close(),
  };
}

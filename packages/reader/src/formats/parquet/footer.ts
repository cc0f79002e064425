import type { Pause } from "@paimon-scan/base/abort";
import { allocateBytes, copyBytes } from "@paimon-scan/base/bytes";
import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import type { ByteRange, ByteSource, Lease } from "@paimon-scan/storage/byte-source";
import { type HeldPart, heldParts } from "../../source/held-parts.ts";
import type { ColumnChunk } from "./column-chunk.ts";
import { FileMetadata, parseFooter } from "./metadata.ts";

const KIB = 1024;
/** The footer's length and the magic. */
const TRAILER_BYTES = 8;
const MAGIC = { plain: wordAt(Buffer.from("PAR1"), 0), encrypted: wordAt(Buffer.from("PARE"), 0) };
const MIN_FILE_BYTES = 12;
/** So much of a local file's end is kept with a smaller footer. */
const LOCAL_TAIL_BYTES = 32 * KIB;
const MANY_FOOTERS = 256;
/** Roughly how much larger metadata is as objects than as Thrift. */
const PARSED_GROWTH = 6;

interface Footer extends HeldPart {
  metadata: FileMetadata;
  /** The end of the file, which often holds the page indexes too. */
  tail: Uint8Array;
}

/** An open file and its parsed footer. */
export class FileHandle {
  readonly metadata: FileMetadata;
  /** Whether the whole file has just come with its footer. */
  readonly isInMemory: boolean;
  /** The starts of the row groups that have been read from. */
  readonly visitedGroups = new Set<number>();
  /** The chunks by whose page index rows have been ruled out. */
  readonly prunedChunks = new Set<ColumnChunk>();
  private readonly distrusted = new Set<string>();

  private constructor(
    readonly source: ByteSource,
    readonly metrics: Metrics,
    readonly pause: Pause | undefined,
    private footer: Footer,
    isFresh: boolean,
  ) {
    this.metadata = footer.metadata;
    this.isInMemory = isFresh && footer.tail.length === source.size;
  }

  static async open(source: ByteSource, metrics: Metrics, pause?: Pause): Promise<FileHandle> {
    const cached = source.cacheKey === undefined ? undefined : (heldParts.get(source.cacheKey) as Footer | undefined);
    addMetric(metrics, cached ? "read.footer-cache.hits" : "read.footer-cache.misses");
    const file = new FileHandle(source, metrics, pause, cached ?? (await readFooter(source)), !cached);
    if (!cached) file.remember(0);
    return file;
  }

  /** One file with the row groups of them all. They must be in memory and alike. */
  static joined(files: readonly FileHandle[]): FileHandle {
    const { source, metrics, pause } = files[0];
    const tail = allocateBytes(files.reduce((total, file) => total + file.source.size, 0));
    let end = 0;
    const starts = files.map(({ footer }) => {
      tail.set(footer.tail, end);
      end += footer.tail.length;
      return end - footer.tail.length;
    });
    const metadata = FileMetadata.joined(
      files.map((file) => file.metadata),
      starts,
    );
    return new FileHandle(heldSource(source.path, tail), metrics, pause, { metadata, tail, weight: 0 }, true);
  }

  /** Counts a part of a chunk's metadata that is read without, once however many passes come upon it. */
  distrust(chunk: ColumnChunk, part: "bounds" | "column index" | "offset index" | "bloom filter"): void {
    const key = `${part} ${chunk.start}`;
    if (this.distrusted.has(key)) return;
    this.distrusted.add(key);
    addMetric(this.metrics, part === "bounds" ? "read.distrusted-bounds" : "read.distrusted-indexes");
  }

  /** Whether these bytes came with the footer. */
  holds({ offset }: Pick<ByteRange, "offset">): boolean {
    return offset >= this.source.size - this.footer.tail.length;
  }

  /** Copies of index bytes, in at most one round trip. */
  async readIndexes(ranges: readonly ByteRange[]): Promise<Uint8Array[]> {
    const missing = ranges.filter((range) => !this.holds(range));
    const fetched = missing.length > 0 ? await readCopies(this.source, missing) : [];
    let next = 0;
    return ranges.map((range) => (this.holds(range) ? this.held(range) : fetched[next++]));
  }

  /** Keeps the footer, with so many more bytes of indexes parsed into it, for later readers of the file. */
  remember(indexBytes: number): void {
    const { cacheKey } = this.source;
    // A small file takes one request with its footer or without, and thousands of them would only burden the collector.
    if (cacheKey === undefined || (this.isInMemory && heldParts.size >= MANY_FOOTERS)) return;
    const held = heldParts.peek(cacheKey) as Footer | undefined;
    const { weight } = held?.metadata === this.metadata ? held : this.footer;
    // The cache weighs an entry only when it is a new object.
    this.footer = { ...this.footer, weight: weight + indexBytes * PARSED_GROWTH };
    heldParts.set(cacheKey, this.footer);
  }

  /** Bytes that came with the footer. */
  held({ offset, length }: ByteRange): Uint8Array {
    const { tail } = this.footer;
    const start = offset - (this.source.size - tail.length);
    return tail.subarray(start, start + length);
  }
}

function heldSource(path: string, bytes: Uint8Array): ByteSource {
  const viewOf = ({ offset, length }: ByteRange): Uint8Array => bytes.subarray(offset, offset + length);
  const read = async (ranges: readonly ByteRange[]): Promise<Lease> => ({ views: ranges.map(viewOf), release() {} });
  return { path, size: bytes.length, cacheKey: undefined, remote: false, prefetch() {}, read, close() {} };
}

export function copyOf(view: Uint8Array): Uint8Array {
  const copy = allocateBytes(view.length);
  copyBytes(view, copy, 0);
  return copy;
}

async function readCopies(source: ByteSource, ranges: readonly ByteRange[]): Promise<Uint8Array[]> {
  const lease = await source.read(ranges);
  try {
    return lease.views.map(copyOf);
  } finally {
    lease.release();
  }
}

/** Footer and page indexes come to about a thousandth of a file, and to a hundredth of a wide one. */
function firstReadBytes({ size, remote, comesWhole }: ByteSource): number {
  if (comesWhole) return size;
  if (remote) return Math.min(KIB * KIB, Math.max(128 * KIB, Math.ceil(size / 512)));
  return Math.min(128 * KIB, Math.max(LOCAL_TAIL_BYTES, Math.ceil(size / 64)));
}

async function readTail(source: ByteSource, wanted: number): Promise<Uint8Array> {
  const length = Math.min(source.size, wanted);
  const lease = await source.read([{ offset: source.size - length, length }]);
  try {
    const [view] = lease.views;
    if (source.comesWhole) return view;
    if (source.remote) return copyOf(view);
    return copyOf(view.subarray(-Math.max(LOCAL_TAIL_BYTES, footerLength(view, source.size) + TRAILER_BYTES)));
  } finally {
    lease.release();
  }
}

async function readFooter(source: ByteSource): Promise<Footer> {
  if (source.size < MIN_FILE_BYTES) throw corrupt(`A file of ${source.size} bytes is too short to be Parquet.`);
  let tail = await readTail(source, firstReadBytes(source));
  const footerBytes = footerLength(tail, source.size);
  const needed = footerBytes + TRAILER_BYTES;
  if (needed > tail.length) tail = await readTail(source, source.remote ? 2 * needed : needed);
  const metadata = parseFooter(tail.subarray(-needed, -TRAILER_BYTES), source.size - needed);
  // Of a large footer, few columns are parsed as a rule.
  const parsedBytes = footerBytes + Math.min(footerBytes, 32 * KIB) * PARSED_GROWTH;
  return { metadata, tail, weight: tail.length + parsedBytes };
}

function wordAt(bytes: Uint8Array, at: number): number {
  return (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> 0;
}

function footerLength(tail: Uint8Array, fileSize: number): number {
  const magic = wordAt(tail, tail.length - 4);
  if (magic === MAGIC.encrypted) throw unsupported("Encrypted Parquet files are not supported.");
  if (magic !== MAGIC.plain)
    throw corrupt("The file does not end as Parquet does: it is cut short, or in another format.");
  const length = wordAt(tail, tail.length - TRAILER_BYTES);
  if (length > fileSize - MIN_FILE_BYTES)
    throw corrupt(`The Parquet footer claims ${length} bytes, more than the file.`);
  checkLimit("footerBytes", length, "The size of the Parquet footer");
  return length;
}

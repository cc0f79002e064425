import { copyBytes } from "@paimon-scan/base/bytes";
import { addMetric } from "@paimon-scan/base/metrics";
import type { ByteRange, ByteSource } from "@paimon-scan/storage/byte-source";
import { RecordCheck } from "../formats/blob/records.ts";
import type { BlobPlace } from "./blob-places.ts";
import { openSource, type ReadContext } from "./read-context.ts";

/** No more than this is held in the cache for one read, however large a blob is. */
const READ_BYTES = 4 * 1024 * 1024;

export interface Wanted {
  place: BlobPlace;
  /** Set before it is read. */
  target?: Uint8Array;
}

/** A record, or a blob that has none. The blobs of an array or a map share theirs. */
interface Span extends ByteRange {
  check: RecordCheck | undefined;
  blobs: Wanted[];
}

interface Piece extends ByteRange {
  span: Span;
}

/** One batch's blobs, which are announced at once and read later. */
export class BlobFetch {
  private readonly files: { source: ByteSource; reads: Piece[][] }[] = [];

  constructor(
    private readonly wanted: readonly Wanted[],
    private readonly context: ReadContext,
  ) {
    const byFile = new Map<string, Map<string, Span>>();
    for (const blob of wanted) {
      const { path, record } = blob.place;
      const { offset, length } = record ?? blob.place;
      const spans = byFile.get(path) ?? new Map<string, Span>();
      const id = `${offset} ${length} ${record === undefined}`;
      const span = spans.get(id) ?? { offset, length, check: record && new RecordCheck(record, path), blobs: [] };
      span.blobs.push(blob);
      byFile.set(path, spans.set(id, span));
    }
    for (const [path, byId] of byFile) {
      const spans = [...byId.values()].sort((a, b) => a.offset - b.offset);
      // Nothing tells the size of a pack. If the file ends sooner, the store says so.
      const size = spans.reduce((end, { offset, length }) => Math.max(end, offset + length), 0);
      const { fallbackPath } = spans[0].blobs[0].place;
      const source = openSource({ path, fallbackPath, size, immutable: false }, context);
      const reads = readsOf(spans);
      this.files.push({ source, reads });
      source.prefetch(reads.flat(), "late");
    }
  }

  /** Fills every target, and closes the files. */
  async read(): Promise<void> {
    for (const { source, reads } of this.files) {
      for (const pieces of reads) {
        const lease = await source.read(pieces);
        for (const [i, piece] of pieces.entries()) deliver(piece, lease.views[i]);
        lease.release();
        await this.context.pause?.();
      }
      source.close();
    }
    addMetric(this.context.metrics, "read.blobs", this.wanted.length);
  }

  close(): void {
    for (const { source } of this.files) source.close();
  }
}

function readsOf(spans: readonly Span[]): Piece[][] {
  const reads: Piece[][] = [];
  let room = 0;
  for (const span of spans) {
    for (let done = 0; done < span.length; done += READ_BYTES) {
      const length = Math.min(READ_BYTES, span.length - done);
      if (length > room) {
        reads.push([]);
        room = READ_BYTES;
      }
      reads[reads.length - 1].push({ offset: span.offset + done, length, span });
      room -= length;
    }
  }
  return reads;
}

function deliver({ offset, span }: Piece, bytes: Uint8Array): void {
  span.check?.add(bytes);
  for (const { place, target } of span.blobs) {
    const [start, end] = [Math.max(offset, place.offset), Math.min(offset + bytes.length, place.offset + place.length)];
    if (start < end)
      copyBytes(bytes.subarray(start - offset, end - offset), target as Uint8Array, start - place.offset);
  }
}

import { copyBytes } from "@paimon-scan/base/bytes";
import { addMetric } from "@paimon-scan/base/metrics";
import { type ByteRange, type ByteSource, endOf } from "@paimon-scan/storage/byte-source";
import { RecordCheck } from "../formats/blob/records.ts";
import type { BlobPlace } from "./blob-places.ts";
import { openSource, type ReadContext } from "./read-context.ts";

/** No more than this is held in the cache for one read, however large a blob is. */
const READ_BYTES = 4 * 1024 * 1024;

export interface Wanted {
  place: BlobPlace;
  /** Where its bytes go. Both are set before it is read. */
  target: Uint8Array | undefined;
  at: number;
}

/** A record, or a blob that has none. The blobs of an array or a map share theirs. */
interface Span extends ByteRange {
  check: RecordCheck | undefined;
  blobs: Wanted[];
}

/** A part of a long span, or short ones that touch: the cache's work grows with the number of ranges. */
interface Stretch extends ByteRange {
  spans: Span[];
}

/** One batch's blobs, which are announced at once and read later. */
export class BlobFetch {
  private readonly files: { source: ByteSource; reads: Stretch[][] }[] = [];

  constructor(
    private readonly wanted: readonly Wanted[],
    private readonly context: ReadContext,
  ) {
    const byFile = new Map<string, Wanted[]>();
    for (const blob of wanted) byFile.get(blob.place.path)?.push(blob) ?? byFile.set(blob.place.path, [blob]);
    for (const [path, blobs] of byFile) {
      const spans = spansOf(blobs, path);
      // Nothing tells the size of a pack. If the file ends sooner, the store says so.
      const size = spans.reduce((end, span) => Math.max(end, endOf(span)), 0);
      const source = openSource({ path, fallbackPath: blobs[0].place.fallbackPath, size, immutable: false }, context);
      const reads = readsOf(spans);
      this.files.push({ source, reads });
      source.prefetch(reads.flat(), "late");
    }
  }

  /** Fills every target, and closes the files. */
  async read(): Promise<void> {
    for (const { source, reads } of this.files) {
      for (const stretches of reads) {
        const lease = await source.read(stretches);
        for (const [i, stretch] of stretches.entries()) deliver(stretch, lease.views[i]);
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

function spansOf(blobs: Wanted[], path: string): Span[] {
  const rangeOf = ({ place }: Wanted): ByteRange => place.record ?? place;
  const spans: Span[] = [];
  for (const blob of blobs.sort((a, b) => rangeOf(a).offset - rangeOf(b).offset)) {
    const [{ record }, { offset, length }, last] = [blob.place, rangeOf(blob), spans.at(-1)];
    if (record && last?.check && last.offset === offset && last.length === length) last.blobs.push(blob);
    else spans.push({ offset, length, check: record && new RecordCheck(record, path), blobs: [blob] });
  }
  return spans;
}

function readsOf(spans: readonly Span[]): Stretch[][] {
  const reads: Stretch[][] = [];
  let room = 0;
  for (const span of spans) {
    for (let done = 0; done < span.length; done += READ_BYTES) {
      const [offset, length] = [span.offset + done, Math.min(READ_BYTES, span.length - done)];
      if (length > room) {
        reads.push([]);
        room = READ_BYTES;
      }
      room -= length;
      const stretches = reads[reads.length - 1];
      const last = stretches.at(-1);
      if (last && endOf(last) === offset) {
        last.length += length;
        last.spans.push(span);
      } else stretches.push({ offset, length, spans: [span] });
    }
  }
  return reads;
}

function deliver(stretch: Stretch, bytes: Uint8Array): void {
  const partOf = (range: ByteRange): Uint8Array =>
    bytes.subarray(Math.max(0, range.offset - stretch.offset), Math.max(0, endOf(range) - stretch.offset));
  for (const span of stretch.spans) {
    span.check?.add(partOf(span));
    for (const { place, target, at } of span.blobs) {
      copyBytes(partOf(place), target as Uint8Array, at + Math.max(0, stretch.offset - place.offset));
    }
  }
}

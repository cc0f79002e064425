import { corrupt } from "@paimon-scan/base/errors";
import type { ByteRange, ByteSource, Lease, PrefetchPhase } from "@paimon-scan/storage/byte-source";

/** A file of which some parts were read on a guess and kept, so that asking for them costs no round trip. */
export class FileBytes {
  private readonly kept: { offset: number; bytes: Uint8Array }[] = [];

  constructor(readonly source: ByteSource) {}

  async keep(ranges: readonly ByteRange[]): Promise<void> {
    await this.use(ranges, (views) => {
      for (const [i, view] of views.entries())
        this.kept.push({ offset: ranges[i].offset, bytes: new Uint8Array(view) });
    });
  }

  prefetch(ranges: readonly ByteRange[], phase: PrefetchPhase): void {
    const missing = ranges.filter((range) => !this.find(range));
    if (missing.length > 0) this.source.prefetch(missing, phase);
  }

  /** Lends the bytes of these ranges for the length of a call. */
  async use<T>(ranges: readonly ByteRange[], consume: (views: Uint8Array[]) => T | Promise<T>): Promise<T> {
    if (ranges.some(({ offset, length }) => offset < 0 || offset + length > this.source.size)) {
      throw corrupt("The ORC metadata points outside the file.");
    }
    const found = ranges.map((range) => this.find(range));
    const missing = ranges.filter((_, i) => !found[i]);
    const lease: Lease = missing.length > 0 ? await this.source.read(missing) : { views: [], release: () => {} };
    try {
      let next = 0;
      return await consume(found.map((view) => view ?? lease.views[next++]));
    } finally {
      lease.release();
    }
  }

  private find({ offset, length }: ByteRange): Uint8Array | undefined {
    if (length === 0) return new Uint8Array(0);
    const part = this.kept.find((part) => offset >= part.offset && offset + length <= part.offset + part.bytes.length);
    return part?.bytes.subarray(offset - part.offset, offset - part.offset + length);
  }
}

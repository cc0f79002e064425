import { allocateBytes, copyBytes } from "@paimon-scan/base/bytes";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { CHUNK_HEADER_BYTES, type Chunk, type Compression, chunkLength, isCompressed } from "../compression.ts";
import { StoredBytes } from "./stored-bytes.ts";
import { RUN_SLACK_BYTES, type StreamMap } from "./stream-map.ts";

/** A file without compression is taken in pieces of this size. */
const PIECE_BYTES = 64 * 1024;
/** Below this size a loop beats the cost of making a view. */
const SHORT_COPY_BYTES = 32;
const NO_BYTES = new Uint8Array(0);

/** A forward cursor over the decompressed bytes of one stream. Decoders read `buffer` from `at` up to `end`. */
export class PlainStream {
  buffer: Uint8Array = NO_BYTES;
  at = 0;
  end = 0;
  readonly stored: StoredBytes;
  private readonly spent: ArrayBuffer[] = [];
  /** The stored offset of the next chunk. */
  private next = 0;
  /** The place of `buffer[0]` among the plain bytes, which a compressed stream counts from its last jump. */
  private base = 0;
  /** The chunks that end within `buffer`. A row group can start in the run that was decoded last. */
  private recent: { offset: number; plainStart: number; plainEnd: number }[] = [];

  constructor(
    readonly map: StreamMap,
    private readonly compression: Compression | undefined,
    private readonly metrics: Metrics,
  ) {
    this.stored = new StoredBytes(map.location.length, this.spent);
  }

  /** Moves to the start of a row group, and returns what must be skipped of the run there. */
  seek(group: number): readonly number[] {
    const { offset, inChunk, inRun } = this.map.positions[group];
    const start = this.compression ? this.recent.find((chunk) => chunk.offset === offset)?.plainStart : offset;
    const target = start === undefined ? -1 : start + inChunk - this.base;
    if (target >= 0 && target <= this.end) {
      this.at = target;
    } else {
      this.next = offset;
      this.base = offset;
      this.at = this.end = 0;
      this.recent = [];
      this.skip(inChunk);
    }
    return inRun;
  }

  /** Ends the loan of stored bytes. Returns the buffers that it has done with: all, after its `last` read. */
  settle(last: boolean): ArrayBuffer[] {
    if (last) {
      this.stored.clear();
      this.replaceBuffer(NO_BYTES);
      this.at = this.end = 0;
    } else {
      this.stored.retainFrom(this.next);
    }
    return this.spent.splice(0);
  }

  byte(): number {
    if (this.at === this.end) this.require(1);
    return this.buffer[this.at++];
  }

  /** Makes `count` bytes contiguous from `at`. */
  require(count: number): void {
    while (this.end - this.at < count) this.append(this.nextChunk());
  }

  skip(count: number): void {
    let missing = count;
    while (missing > this.end - this.at) {
      missing -= this.end - this.at;
      this.at = this.end;
      const chunk = this.nextChunk();
      const size = this.sizeOf(chunk);
      // A run that ends here may be sought again, so the last bytes that are skipped stay in the buffer.
      if (size === undefined || size + RUN_SLACK_BYTES > missing) this.append(chunk);
      else missing -= this.bypass(chunk, size);
    }
    this.at += missing;
  }

  /** Whole chunks are decompressed straight into `target`. */
  copyTo(target: Uint8Array, start: number, count: number): void {
    const stop = start + count;
    for (let filled = start; ; ) {
      const available = Math.min(stop - filled, this.end - this.at);
      const { buffer, at } = this;
      if (available > SHORT_COPY_BYTES) target.set(buffer.subarray(at, at + available), filled);
      else for (let i = 0; i < available; i++) target[filled + i] = buffer[at + i];
      this.at += available;
      filled += available;
      if (filled === stop) return;
      const chunk = this.nextChunk();
      const size = this.sizeOf(chunk);
      if (size === undefined || size > stop - filled) {
        this.append(chunk);
      } else {
        this.expand(chunk, target.subarray(filled, filled + size));
        filled += this.bypass(chunk, size);
      }
    }
  }

  private nextChunk(): Chunk {
    if (!this.compression) return { body: this.stored.some(this.next, PIECE_BYTES), compressed: false };
    const header = this.stored.exactly(this.next, CHUNK_HEADER_BYTES);
    const body = this.stored.exactly(this.next + CHUNK_HEADER_BYTES, chunkLength(header));
    return { body, compressed: isCompressed(header) };
  }

  private sizeOf(chunk: Chunk): number | undefined {
    return this.compression ? this.compression.plainSize(chunk) : chunk.body.length;
  }

  private expand(chunk: Chunk, output: Uint8Array): void {
    addMetric(this.metrics, "read.pages");
    if (this.compression) this.compression.expandInto(chunk, output);
    else copyBytes(chunk.body, output, 0);
  }

  private append(chunk: Chunk): void {
    const size = this.sizeOf(chunk);
    const plain = size === undefined && this.compression ? this.compression.expand(chunk) : undefined;
    const length = plain?.length ?? size ?? 0;
    this.makeRoom(length);
    this.expand(plain ? { body: plain, compressed: false } : chunk, this.buffer.subarray(this.end, this.end + length));
    this.advance(chunk, length);
    this.end += length;
  }

  /** Moves past a chunk whose bytes do not go into the buffer. */
  private bypass(chunk: Chunk, size: number): number {
    this.recent = [];
    this.advance(chunk, size);
    this.base += this.end + size;
    this.at = this.end = 0;
    return size;
  }

  private advance(chunk: Chunk, size: number): void {
    const plainStart = this.base + this.end;
    this.recent.push({ offset: this.next, plainStart, plainEnd: plainStart + size });
    this.next += chunk.body.length + (this.compression ? CHUNK_HEADER_BYTES : 0);
  }

  private replaceBuffer(buffer: Uint8Array): void {
    if (this.buffer !== NO_BYTES) this.spent.push(this.buffer.buffer as ArrayBuffer);
    this.buffer = buffer;
  }

  private makeRoom(count: number): void {
    if (this.end + count <= this.buffer.length) return;
    const dropped = Math.max(0, this.at - RUN_SLACK_BYTES);
    const kept = this.buffer.subarray(dropped, this.end);
    if (kept.length + count > this.buffer.length) {
      const spare = kept.length > 0 || count >= PIECE_BYTES ? 2 * RUN_SLACK_BYTES : 0;
      this.replaceBuffer(allocateBytes(kept.length + count + spare));
    }
    this.buffer.set(kept);
    this.base += dropped;
    this.at -= dropped;
    this.end -= dropped;
    this.recent = this.recent.filter((chunk) => chunk.plainEnd >= this.base);
  }
}

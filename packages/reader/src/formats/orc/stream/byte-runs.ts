import { ONES_IN_BYTE } from "../../../column/bitmap.ts";
import type { PlainStream } from "./plain-stream.ts";

const LONGEST_RUN = 130;

/** Run-length encoded bytes. */
export class ByteRuns {
  private readonly run = new Uint8Array(LONGEST_RUN);
  private at = 0;
  private count = 0;

  constructor(private readonly stream: PlainStream) {}

  seek(group: number): readonly number[] {
    const inRun = this.stream.seek(group);
    this.at = this.count = 0;
    this.skip(inRun[0]);
    return inRun;
  }

  skip(count: number): void {
    let missing = count;
    while (missing > this.count - this.at) {
      missing -= this.count - this.at;
      this.decodeRun();
    }
    this.at += missing;
  }

  next(): number {
    if (this.at === this.count) this.decodeRun();
    return this.run[this.at++];
  }

  /** The next one to `limit` bytes, valid until the next call. */
  some(limit: number): Uint8Array {
    if (this.at === this.count) this.decodeRun();
    const start = this.at;
    this.at = Math.min(this.count, start + limit);
    return this.run.subarray(start, this.at);
  }

  private decodeRun(): void {
    const { stream } = this;
    const header = stream.byte();
    this.at = 0;
    this.count = header < 128 ? header + 3 : 256 - header;
    if (header < 128) {
      this.run.fill(stream.byte(), 0, this.count);
      return;
    }
    stream.require(this.count);
    stream.copyTo(this.run, 0, this.count);
  }
}

/** For each byte, high bit first: a byte for each bit, as the eight of a double. */
const FLAGS_OF_BYTE = new DataView(Uint8Array.from({ length: 8 * 256 }, (_, i) => (i >>> (10 - (i & 7))) & 1).buffer);

/** Returns how many are set. */
function expandBits(bytes: Uint8Array, flags: DataView, at: number): number {
  let ones = 0;
  for (let i = 0, count = bytes.length; i < count; i++) {
    const byte = bytes[i];
    flags.setFloat64(at + 8 * i, FLAGS_OF_BYTE.getFloat64(8 * byte, true), true);
    ones += ONES_IN_BYTE[byte];
  }
  return ones;
}

/** Booleans, packed high bit first into run-length encoded bytes. `skip` and `read` return how many were true. */
export class BitRuns {
  private readonly bytes: ByteRuns;
  private current = 0;
  private bitsLeft = 0;

  constructor(stream: PlainStream) {
    this.bytes = new ByteRuns(stream);
  }

  seek(group: number): void {
    this.bitsLeft = 0;
    this.skip(this.bytes.seek(group)[1]);
  }

  skip(count: number): number {
    let ones = 0;
    let missing = count;
    for (; missing > 0 && this.bitsLeft > 0; missing--) ones += this.next();
    for (; missing >= 8; missing -= 8) ones += ONES_IN_BYTE[this.bytes.next()];
    for (; missing > 0; missing--) ones += this.next();
    return ones;
  }

  /** Writes a byte, 0 or 1, for each. */
  read(flags: DataView, start: number, count: number): number {
    const end = start + count;
    let ones = 0;
    for (let at = start; at < end; ) {
      if (this.bitsLeft === 0 && at + 8 <= end) {
        const bytes = this.bytes.some((end - at) >>> 3);
        ones += expandBits(bytes, flags, at);
        at += 8 * bytes.length;
      } else {
        const bit = this.next();
        flags.setUint8(at++, bit);
        ones += bit;
      }
    }
    return ones;
  }

  private next(): number {
    if (this.bitsLeft === 0) {
      this.current = this.bytes.next();
      this.bitsLeft = 8;
    }
    return (this.current >>> --this.bitsLeft) & 1;
  }
}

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

/** For each group of four bits, high bit first: a byte for each bit, and how many are set. */
const FLAGS_OF_NIBBLE = Int32Array.from({ length: 16 }, (_, bits) => (Math.imul(bits, 0x08040201) >>> 3) & 0x01010101);
const ONES_IN_NIBBLE = Uint8Array.of(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);

/** Returns how many are set. */
function expandBits(bytes: Uint8Array, flags: DataView, at: number): number {
  let ones = 0;
  for (let i = 0; i < bytes.length; i++) {
    const high = bytes[i] >>> 4;
    const low = bytes[i] & 15;
    flags.setInt32(at + 8 * i, FLAGS_OF_NIBBLE[high], true);
    flags.setInt32(at + 8 * i + 4, FLAGS_OF_NIBBLE[low], true);
    ones += ONES_IN_NIBBLE[high] + ONES_IN_NIBBLE[low];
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
    for (; missing >= 8; missing -= 8) {
      const byte = this.bytes.next();
      ones += ONES_IN_NIBBLE[byte >>> 4] + ONES_IN_NIBBLE[byte & 15];
    }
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

import { corrupt } from "@paimon-scan/base/errors";
import { withScratch } from "../../../kernels/calls.ts";
import type { Heap } from "../../../kernels/heap.ts";
import type { PlainStream } from "./plain-stream.ts";

/** What decoding may overwrite after the values that are read. */
export const OVERRUN_BYTES = 8 * 1024;
/** How many values are decoded at a time to be skipped: few enough to stay in the processor's cache. */
const STEP_VALUES = 2048;
/** Above the longest run: 512 values of 64 bits, and its patches. */
const RUN_BYTES = 4608;
const INPUT_BYTES = 32 * 1024;
/** Below this count a loop beats the cost of making a view. */
const SHORT_COPY_WORDS = 64;
const NO_WORDS = new Int32Array(0);

export interface IntegerFormat {
  version: 1 | 2;
  signed: boolean;
  /** Whether values need 64 bits. They are then read as two words each, low word first. */
  wide: boolean;
}

/** Run-length encoded integers, in either version of the encoding. It decodes no run before a value of it is wanted. */
export class IntegerRuns {
  /** The bytes of a decoded value. */
  readonly width: 4 | 8;
  /** The rest of the run that was decoded last: the words from `at` up to `end`. */
  private words = NO_WORDS;
  private at = 0;
  private end = 0;

  constructor(
    private readonly stream: PlainStream,
    private readonly format: IntegerFormat,
  ) {
    this.width = format.wide ? 8 : 4;
  }

  seek(group: number): void {
    this.at = this.end = 0;
    this.skip(this.stream.seek(group)[0]);
  }

  skip(count: number): void {
    const held = this.heldOf(count);
    this.at += (held * this.width) >>> 2;
    if (held < count) this.inSteps(count - held, () => {});
  }

  /** Skips values that are not wide, and returns their sum. */
  sum(count: number): number {
    const held = this.heldOf(count);
    let sum = 0;
    for (const stop = this.at + held; this.at < stop; this.at++) sum += this.words[this.at] >>> 0;
    if (held === count) return sum;
    this.inSteps(count - held, (heap, values, step) => {
      sum += heap.kernels.sumLengths(values, step);
    });
    return sum;
  }

  /** Writes to the heap, which must have `OVERRUN_BYTES` of room after the values. */
  read(heap: Heap, address: number, count: number): void {
    const held = this.heldOf(count);
    const wordCount = (held * this.width) >>> 2;
    copyWords(this.words, this.at, wordCount, heap.words, address >>> 2);
    this.at += wordCount;
    if (held < count) this.decode(address + 4 * wordCount, count - held);
  }

  private heldOf(wanted: number): number {
    return Math.min(wanted, (this.end - this.at) >>> (this.width >>> 3));
  }

  private inSteps(count: number, use: (heap: Heap, values: number, count: number) => void): void {
    withScratch(8 * STEP_VALUES + OVERRUN_BYTES, (heap, values) => {
      for (let missing = count; missing > 0; missing -= STEP_VALUES) {
        const step = Math.min(missing, STEP_VALUES);
        this.read(heap, values, step);
        use(heap, values, step);
      }
    });
  }

  private decode(address: number, count: number): void {
    const { stream, width } = this;
    withScratch(INPUT_BYTES, (heap, input) => {
      let done = 0;
      while (done < count) {
        const out = address + done * width;
        const missing = count - done;
        let decoded = this.decodeRuns(heap, input, Math.min(INPUT_BYTES, 64 + 4 * missing), missing, out);
        while (decoded === 0) {
          const size = stream.end - stream.at;
          decoded = this.decodeRuns(heap, input, RUN_BYTES, missing, out);
          if (decoded === 0 && size >= RUN_BYTES) throw damagedRun();
          if (decoded === 0) stream.require(size + 1);
        }
        done += decoded;
      }
      this.at = 0;
      this.end = ((done - count) * width) >>> 2;
      if (this.end > this.words.length) this.words = new Int32Array(2 * this.end);
      copyWords(heap.words, (address + count * width) >>> 2, this.end, this.words, 0);
    });
  }

  /** Decodes the whole runs in at most `byteLimit` of the bytes at hand. Returns the number of values. */
  private decodeRuns(heap: Heap, input: number, byteLimit: number, wanted: number, out: number): number {
    const { stream } = this;
    const { version, signed, wide } = this.format;
    const size = Math.min(byteLimit, stream.end - stream.at);
    heap.bytes.set(stream.buffer.subarray(stream.at, stream.at + size), input);
    const count = heap.kernels.decodeIntegerRuns(input, input + size, version, signed, wide, wanted, out);
    if (count < 0) throw damagedRun();
    stream.at += heap.kernels.endOfIntegerRuns() - input;
    return count;
  }
}

function copyWords(source: Int32Array, from: number, count: number, target: Int32Array, to: number): void {
  if (count > SHORT_COPY_WORDS) target.set(source.subarray(from, from + count), to);
  else for (let i = 0; i < count; i++) target[to + i] = source[from + i];
}

function damagedRun(): Error {
  return corrupt("A run of ORC integers is malformed.");
}

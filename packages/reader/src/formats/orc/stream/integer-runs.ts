import { corrupt } from "@paimon-scan/base/errors";
import { withScratch } from "../../../kernels/calls.ts";
import type { Heap } from "../../../kernels/heap.ts";
import type { PlainStream } from "./plain-stream.ts";

/** How many values are decoded at a time: few enough to stay in the processor's cache. */
const STEP_VALUES = 2048;
const OUTPUT_BYTES = 8 * (STEP_VALUES + 1024);
/** Above the longest run: 512 values of 64 bits, and its patches. */
const RUN_BYTES = 4608;
const INPUT_BYTES = 8 * STEP_VALUES;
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
  private readonly wordsPerValue: number;
  /** Decoded values, of which those from `at` up to `count` are unread. */
  private words = NO_WORDS;
  private at = 0;
  private count = 0;

  constructor(
    private readonly stream: PlainStream,
    private readonly format: IntegerFormat,
  ) {
    this.wordsPerValue = format.wide ? 2 : 1;
  }

  seek(group: number): void {
    this.at = this.count = 0;
    this.skip(this.stream.seek(group)[0]);
  }

  skip(count: number): void {
    for (let missing = count; missing > 0; ) {
      const available = this.available(missing);
      this.at += available;
      missing -= available;
    }
  }

  /** Skips values that are not wide, and returns their sum. */
  sum(count: number): number {
    let sum = 0;
    for (let missing = count; missing > 0; ) {
      const available = this.available(missing);
      const { words, at } = this;
      for (let i = at; i < at + available; i++) sum += words[i] >>> 0;
      this.at += available;
      missing -= available;
    }
    return sum;
  }

  read(target: Int32Array, start: number, count: number): void {
    const { wordsPerValue } = this;
    for (let filled = start, end = start + count; filled < end; ) {
      const available = this.available(end - filled);
      copyWords(this.words, this.at * wordsPerValue, available * wordsPerValue, target, filled * wordsPerValue);
      this.at += available;
      filled += available;
    }
  }

  /** How many of `wanted` values lie decoded from `at`: at least one. */
  private available(wanted: number): number {
    if (this.at === this.count) this.refill(Math.min(wanted, STEP_VALUES));
    return Math.min(wanted, this.count - this.at);
  }

  private refill(wanted: number): void {
    const { stream } = this;
    withScratch(OUTPUT_BYTES + INPUT_BYTES, (heap, out) => {
      if (this.decode(heap, out, wanted, Math.min(INPUT_BYTES, 64 + 4 * wanted))) return;
      while (!this.decode(heap, out, wanted, RUN_BYTES)) {
        if (stream.end - stream.at >= RUN_BYTES) throw damagedRun();
        stream.require(stream.end - stream.at + 1);
      }
    });
  }

  /** Decodes from at most `byteLimit` of the bytes at hand. False if they hold no whole run. */
  private decode(heap: Heap, out: number, wanted: number, byteLimit: number): boolean {
    const { stream, format } = this;
    const input = out + OUTPUT_BYTES;
    const size = Math.min(byteLimit, stream.end - stream.at);
    heap.bytes.set(stream.buffer.subarray(stream.at, stream.at + size), input);
    const { version, signed, wide } = format;
    const count = heap.kernels.decodeIntegerRuns(input, input + size, version, signed, wide, wanted, out);
    if (count < 0) throw damagedRun();
    stream.at += heap.kernels.endOfIntegerRuns() - input;
    const wordCount = count * this.wordsPerValue;
    if (wordCount > this.words.length) this.words = new Int32Array(2 * wordCount);
    copyWords(heap.words, out >>> 2, wordCount, this.words, 0);
    this.at = 0;
    this.count = count;
    return count > 0;
  }
}

function copyWords(source: Int32Array, from: number, count: number, target: Int32Array, to: number): void {
  if (count > SHORT_COPY_WORDS) target.set(source.subarray(from, from + count), to);
  else for (let i = 0; i < count; i++) target[to + i] = source[from + i];
}

function damagedRun(): Error {
  return corrupt("A run of ORC integers is malformed.");
}

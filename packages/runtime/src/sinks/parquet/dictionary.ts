import type { Heap } from "@paimon-scan/reader/kernels/heap";
import type { Scratch } from "@paimon-scan/reader/kernels/workspace";
import type { EncodingKernels, Span } from "../kernels.ts";

/** A dictionary is given up beyond these. Its codes have 16 bits. */
const LIMITS = { maxCount: 2 ** 15, maxBytes: 512 * 1024, minUsesOfEach: 4 };

/** The distinct values of a chunk, which the kernel `addToDictionary` gathers. */
export class Dictionary {
  private constructor(
    private readonly heap: Heap<EncodingKernels>,
    /** The address of the words of `Dictionary` in assembly/dictionary.ts. */
    readonly state: number,
    private readonly firstValue: number,
  ) {}

  /** Nothing if a chunk of so few values can have none. */
  static start(heap: Heap<EncodingKernels>, block: Scratch, valueCount: number): Dictionary | undefined {
    const maxCount = Math.min(LIMITS.maxCount, Math.floor(valueCount / LIMITS.minUsesOfEach));
    if (maxCount === 0) return undefined;
    const bits = bitsFor(maxCount - 1) + 1;
    const state = block.reserve(32 + (2 << bits) + 4 * maxCount + LIMITS.maxBytes);
    const slots = state + 32;
    const addresses = slots + (2 << bits);
    const values = addresses + 4 * maxCount;
    heap.bytes.fill(0, slots, addresses);
    heap.words.set([0, maxCount, values, values + LIMITS.maxBytes, slots, bits, addresses], state >>> 2);
    return new Dictionary(heap, state, values);
  }

  get count(): number {
    return this.heap.words[this.state >>> 2];
  }

  paysFor(valueCount: number): boolean {
    return valueCount > 0 && this.count * LIMITS.minUsesOfEach <= valueCount;
  }

  /** In plain form. */
  get values(): Span {
    return [this.firstValue, this.heap.words[(this.state >>> 2) + 2]];
  }

  /** Writes the strings that some codes stand for to `block`, once each and in plain form. */
  stringsOf(codes: number, codeCount: number, block: Scratch): Span {
    const { count, values } = this;
    const marks = block.reserve(count + values[1] - values[0]);
    return [marks + count, this.heap.kernels.stringsOfCodes(this.state, codes, codeCount, marks, marks + count)];
  }
}

export function bitsFor(max: number): number {
  return 32 - Math.clz32(max | 1);
}

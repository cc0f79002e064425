import { corrupt } from "@paimon-scan/base/errors";
import { withScratch } from "../../../kernels/calls.ts";
import type { Heap } from "../../../kernels/heap.ts";
import type { Projection } from "../projection.ts";
import type { PlainStream } from "../stream/plain-stream.ts";
import { follow, takenCount } from "../stream/steps.ts";
import type { StripeStreams } from "../stream/stripe-streams.ts";
import { StreamKind } from "../stripe.ts";
import { type ColumnDecoder, columnSize, copyToSlots, fixedColumn, withIntegers } from "./slots.ts";

/** Beyond any value of 38 digits, and any difference of two scales. */
const LONGEST_VARINT = 24;
const LARGEST_RESCALE = 76;
/** Up to this count a loop over bytes beats the cost of making a view. */
const FEW_VARINTS = 32;

/** Each value is a varint of any length with a scale of its own, since Java's writer strips trailing zeros. */
export function decimalDecoder({ column, type }: Projection, streams: StripeStreams, scale: number): ColumnDecoder {
  const data = streams.raw(column.id, StreamKind.data);
  const scales = streams.integers(column.id, StreamKind.secondary, { signed: true, wide: false });
  const values = {
    seek: (group: number) => data.seek(group),
    skip: (count: number) => {
      for (let missing = count; missing > 0; ) missing -= passVarints(data, missing);
    },
  };
  return (steps, slots) => {
    const count = takenCount(steps);
    return withIntegers(scales, steps, (heap, storedScales) =>
      withScratch(columnSize(count, 16) + count * LONGEST_VARINT, (_, out) => {
        const varints = out + count * 16;
        const limit = varints + count * LONGEST_VARINT;
        let end = varints;
        follow(steps, values, (_, taken) => {
          end = copyVarints(data, taken, heap, end, limit);
        });
        decodeVarints(heap, varints, storedScales, count, scale, out);
        return fixedColumn(type, copyToSlots(heap, out, 16, slots), slots);
      }),
    );
  };
}

/** Moves through the bytes at hand, past at most `count` varints. Returns how many ended. */
function passVarints(data: PlainStream, count: number): number {
  data.require(1);
  const { buffer, end } = data;
  let { at } = data;
  let ended = 0;
  if (count > FEW_VARINTS) {
    const words = new DataView(buffer.buffer, buffer.byteOffset, end);
    for (; at + 8 <= end && ended + 8 < count; at += 8) {
      const ends =
        ((~words.getInt32(at, true) >>> 7) & 0x01010101) + ((~words.getInt32(at + 4, true) >>> 7) & 0x01010101);
      // The multiplication adds up the four bytes in the top one.
      ended += Math.imul(ends, 0x01010101) >>> 24;
    }
  }
  while (at < end && ended < count) ended += 1 - (buffer[at++] >>> 7);
  data.at = at;
  return ended;
}

/** Returns the address after the copy. */
function copyVarints(data: PlainStream, count: number, heap: Heap, start: number, limit: number): number {
  let filled = start;
  for (let missing = count; missing > 0; ) {
    // Decompressing may grow the heap, so it comes before the heap's view is taken.
    data.require(1);
    const from = data.at;
    missing -= passVarints(data, missing);
    const size = data.at - from;
    if (filled + size > limit) throw tooLong();
    data.at = from;
    data.copyTo(heap.bytes, filled, size);
    filled += size;
  }
  return filled;
}

/** The kernel leaves the rare values that need rounding or nearly all 128 bits to BigInt. */
function decodeVarints(heap: Heap, varints: number, scales: number, count: number, scale: number, out: number): void {
  const { kernels, bytes, words } = heap;
  for (let at = varints, done = 0; ; done++) {
    done += kernels.decodeDecimals(at, scales + 4 * done, count - done, scale, out + 16 * done);
    if (done === count) return;
    at = kernels.endOfDecimals();
    let zigzag = 0n;
    for (let size = 0, byte = 0x80; byte >= 0x80; size++) {
      if (size === LONGEST_VARINT) throw tooLong();
      byte = bytes[at++];
      zigzag |= BigInt(byte & 0x7f) << BigInt(7 * size);
    }
    const value = rescale((zigzag >> 1n) ^ -(zigzag & 1n), scale - words[(scales >>> 2) + done]);
    if (BigInt.asIntN(128, value) !== value) throw tooLong();
    bytes.writeBigUInt64LE(BigInt.asUintN(64, value), out + 16 * done);
    bytes.writeBigInt64LE(value >> 64n, out + 16 * done + 8);
  }
}

/** Appends zeros, or drops digits and rounds half up as Java does. */
export function rescale(value: bigint, zeros: number): bigint {
  if (zeros === 0) return value;
  if (Math.abs(zeros) > LARGEST_RESCALE) throw tooLong();
  const factor = 10n ** BigInt(Math.abs(zeros));
  return zeros > 0 ? value * factor : (value + (value < 0n ? -factor : factor) / 2n) / factor;
}

function tooLong(): Error {
  return corrupt("An ORC decimal has more than 38 digits.");
}

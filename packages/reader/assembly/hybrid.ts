// Parquet's mix of run-length and bit-packed groups, which holds levels, booleans and dictionary codes.

import { DAMAGED } from "./copy";
import { afterVarint, readVarint } from "./varint";

/** Whether the first group repeats `level` at least `count` times. */
export function isOneLevel(at: usize, end: usize, count: usize, level: u32): bool {
  const header = readVarint(at);
  return afterVarint < end && (header & 1) === 0 && header >> 1 >= <u64>count && load<u8>(afterVarint) === level;
}

/** Unpacks values of 1 to 8 bits into bytes, eight at a time. */
export function unpackBytes(at: usize, bitWidth: u32, count: usize, out: usize): void {
  const width = <u64>bitWidth;
  const one = ((<u64>1) << width) - 1;
  const fours = ((<u64>1) << (4 * width)) - 1;
  const twos = (((<u64>1) << (2 * width)) - 1) * 0x100000001;
  const ones = one * 0x1000100010001;
  for (const end = out + count; out < end; out += 8) {
    // Halve three times, moving each upper half to its own lane.
    let word = load<u64>(at);
    word = (word & fours) | (((word >> (4 * width)) & fours) << 32);
    word = (word & twos) | (((word >> (2 * width)) & twos) << 16);
    store<u64>(out, (word & ones) | (((word >> width) & ones) << 8));
    at += bitWidth;
  }
}

/** Decodes `count` values of 1 to 8 bits into bytes. */
export function decodeLevels(at: usize, end: usize, bitWidth: u32, count: usize, out: usize): i32 {
  for (const outEnd = out + count; out < outEnd; ) {
    const header = <u32>inline.always(readVarint(at));
    at = afterVarint;
    if (at > end) return DAMAGED;
    const isPacked = (header & 1) === 1;
    const size = <usize>min<u64>((<u64>(header >> 1)) << (isPacked ? 3 : 0), outEnd - out);
    const bytes = isPacked ? <usize>((<u64>size * bitWidth + 7) >> 3) : 1;
    if (bytes > end - at) return DAMAGED;
    if (isPacked) inline.always(unpackBytes(at, bitWidth, size, out));
    else {
      const level = v128.load8_splat(at);
      for (let done: usize = 0; done < size; done += 64) {
        v128.store(out + done, level);
        v128.store(out + done, level, 16);
        v128.store(out + done, level, 32);
        v128.store(out + done, level, 48);
      }
    }
    at += bytes;
    out += size;
  }
  return 0;
}

/** A code and its offset within a byte must fit a 32-bit lane. */
const MAX_VECTOR_BITS: u32 = 25;

/** For four codes from `firstBit`: the four bytes that hold each. */
function laneBytes(firstBit: u32, bitWidth: u32): v128 {
  const bits = i32x4.add(i32x4.splat(firstBit), i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(bitWidth)));
  return i32x4.add(i32x4.mul(i32x4.shr_u(bits, 3), i32x4.splat(0x01010101)), i32x4.splat(0x03020100));
}

/** For four codes from `firstBit`: the factor that lifts each to the top of its lane, as lanes cannot shift apart. */
function laneFactors(firstBit: u32, bitWidth: u32): v128 {
  const top: u32 = 1 << (32 - bitWidth);
  return i32x4(
    top >> (firstBit & 7),
    top >> ((firstBit + bitWidth) & 7),
    top >> ((firstBit + 2 * bitWidth) & 7),
    top >> ((firstBit + 3 * bitWidth) & 7),
  );
}

function codeAt(group: usize, index: usize, bitWidth: u32): u32 {
  const bit = <u64>index * bitWidth;
  return <u32>((load<u64>(group + <usize>(bit >> 3)) >> (bit & 7)) & (((<u64>1) << bitWidth) - 1));
}

/** Decodes the codes at the positions in `runs`, passing over the rest. Each must be below `limit`. */
export function decodeCodes(at: usize, end: usize, runs: usize, runsEnd: usize, out: usize, limit: u32): i32 {
  const bitWidth = <u32>load<u8>(at++);
  if (bitWidth > 32) return DAMAGED;
  const hasVectors = bitWidth - 1 < MAX_VECTOR_BITS;
  const lowBytes = laneBytes(0, bitWidth);
  const lowFactors = laneFactors(0, bitWidth);
  const highBytes = laneBytes((4 * bitWidth) & 7, bitWidth);
  const highFactors = laneFactors((4 * bitWidth) & 7, bitWidth);
  const first = out;
  let isPacked = false;
  let group: usize = 0;
  let groupStart: usize = 0;
  let groupEnd: usize = 0;
  for (; runs < runsEnd; runs += 8) {
    const runEnd = <usize>load<u32>(runs, 4);
    for (let next = <usize>load<u32>(runs); next < runEnd; ) {
      while (groupEnd <= next) {
        const header = <u32>inline.always(readVarint(at));
        group = afterVarint;
        if (group > end) return DAMAGED;
        isPacked = (header & 1) === 1;
        let size = (<u64>(header >> 1)) << (isPacked ? 3 : 0);
        const bytes = isPacked ? <u64>(header >> 1) * bitWidth : <u64>((bitWidth + 7) >> 3);
        // Some writers leave out the padding of the last group.
        if (bytes > <u64>(end - group)) size = isPacked ? (<u64>(end - group) * 8) / bitWidth : 0;
        at = group + <usize>min<u64>(bytes, end - group);
        groupStart = groupEnd;
        groupEnd += <usize>min<u64>(size, i32.MAX_VALUE);
      }
      let index = next - groupStart;
      next = min(runEnd, groupEnd);
      const stop = next - groupStart;
      const outEnd = out + (stop - index) * 4;
      if (!isPacked) {
        const code = i32x4.splat(<u32>(<u64>load<u32>(group) & (((<u64>1) << ((bitWidth + 7) & ~7)) - 1)));
        for (; out < outEnd; out += 16) v128.store(out, code);
      } else if (hasVectors && stop - index >= 16) {
        for (; (index & 7) !== 0; out += 4) store<u32>(out, inline.always(codeAt(group, index++, bitWidth)));
        for (let from = group + (index >> 3) * bitWidth; out < outEnd; out += 32) {
          const low = i32x4.mul(i8x16.swizzle(v128.load(from), lowBytes), lowFactors);
          const high = i32x4.mul(i8x16.swizzle(v128.load(from + (bitWidth >> 1)), highBytes), highFactors);
          v128.store(out, i32x4.shr_u(low, 32 - bitWidth));
          v128.store(out, i32x4.shr_u(high, 32 - bitWidth), 16);
          from += bitWidth;
        }
      } else {
        for (; out < outEnd; out += 4) store<u32>(out, inline.always(codeAt(group, index++, bitWidth)));
      }
      out = outEnd;
    }
  }
  return out === first || allBelow(first, out, limit) ? 0 : DAMAGED;
}

function allBelow(at: usize, end: usize, limit: u32): bool {
  v128.store(end, i32x4.splat(0));
  let largest = i32x4.splat(0);
  for (; at < end; at += 16) largest = i32x4.max_u(largest, v128.load(at));
  return i32x4.all_true(i32x4.lt_u(largest, i32x4.splat(limit)));
}

// ORC's run-length encoded integers. Each kind of run is decoded to `out` and returns the number of its values, which
// have 64 bits unless it is told otherwise.

import { DAMAGED } from "./copy";
import { afterVarint, readVarint, readZigzag } from "./varint";

/** The run goes on past the end of the input. */
const INCOMPLETE: i32 = 0;
const LONGEST_RUN: usize = 512;

let afterRun: usize = 0;

/** The address after the last run that `decodeIntegerRuns` decoded. */
export function endOfIntegerRuns(): usize {
  return afterRun;
}

/**
 * Decodes runs until there are `wanted` values or no whole run is left, and returns the number of values. They take 8
 * bytes each if `isWide`, else 4. `out` has room for `wanted` values and 8 KiB more.
 */
export function decodeIntegerRuns(
  at: usize,
  end: usize,
  version: i32,
  isSigned: bool,
  isWide: bool,
  wanted: i32,
  out: usize,
): i32 {
  let total = 0;
  while (total < wanted && at < end) {
    const count =
      version === 1
        ? narrow(version1Run(at, end, isSigned, out), isWide, out)
        : inline.always(version2Run(at, end, isSigned, isWide, out));
    if (count === DAMAGED) return DAMAGED;
    if (count === INCOMPLETE) break;
    total += count;
    out += (<usize>count) << (isWide ? 3 : 2);
    at = afterRun;
  }
  afterRun = at;
  return total;
}

/** Cuts a run's values to 32 bits, unless they are to be wide. Passes its result on. */
function narrow(count: i32, isWide: bool, out: usize): i32 {
  for (let i = 0; i < count && !isWide; i += 4) {
    const from = out + <usize>i * 8;
    v128.store(out + <usize>i * 4, v128.shuffle<u32>(v128.load(from), v128.load(from, 16), 0, 2, 4, 6));
  }
  return count;
}

function version1Run(at: usize, end: usize, isSigned: bool, out: usize): i32 {
  const header = <usize>load<u8>(at++);
  if (header < 128) {
    progression(readValue(at + 1, isSigned), <u64>(<i64>load<i8>(at)), header + 3, out);
    return finish(afterVarint, end, header + 3);
  }
  for (let i: usize = 0; i < 256 - header && at <= end; i++) {
    store<u64>(out + i * 8, readValue(at, isSigned));
    at = afterVarint;
  }
  return finish(at, end, 256 - header);
}

function version2Run(at: usize, end: usize, isSigned: bool, isWide: bool, out: usize): i32 {
  const header = <usize>load<u8>(at);
  const encoding = header >> 6;
  if (encoding === 0) {
    const size = ((header >> 3) & 7) + 1;
    const stored = inline.always(readBigEndian(at + 1, size));
    const value = isSigned ? (stored >> 1) ^ (0 - (stored & 1)) : stored;
    // Writing the most that such a run can have, ten, is faster than a loop whose end cannot be predicted.
    const values = i64x2.splat(isWide ? value : (value << 32) | (value & 0xffffffff));
    v128.store(out, values);
    v128.store(out, values, 16);
    v128.store(out, values, 32);
    v128.store(out, values, 48);
    v128.store(out, values, 64);
    return inline.always(finish(at + 1 + size, end, (header & 7) + 3));
  }
  const widthCode = (header >> 1) & 31;
  const width = inline.always(widthOf(widthCode));
  const count = (((header & 1) << 8) | <usize>load<u8>(at, 1)) + 1;
  if (encoding === 1 && width <= 32 && width !== 30) return wordRun(at + 2, end, width, count, isSigned, isWide, out);
  if (encoding === 1) return narrow(directRun(at + 2, end, width, count, isSigned, out), isWide, out);
  if (encoding === 2) return narrow(patchedRun(at + 2, end, width, count, out), isWide, out);
  return narrow(deltaRun(at + 2, end, widthCode === 0 ? 0 : width, count, isSigned, out), isWide, out);
}

/** For each width of `wordRun` and each half of eight values: a shuffle that gives a value's word, then a factor. */
const WORD_PLANS = memory.data(33 * 64, 16);

/** The factor moves a value's first bit to the top of its word. */
function planWords(): void {
  for (let width: u32 = 1; width <= 32; width++) {
    for (let value: u32 = 0; value < 8; value++) {
      const bit = (value & 3) * width + (((value & 4) * width) & 7);
      const lane = WORD_PLANS + width * 64 + (value & 4) * 8 + (value & 3) * 4;
      store<u32>(lane, (bit >> 3) * 0x01010101 + 0x00010203);
      store<u32>(lane, 1 << (bit & 7), 16);
    }
  }
}

planWords();

/** A direct run in which no value spans more than four bytes. */
function wordRun(at: usize, end: usize, width: usize, count: usize, isSigned: bool, isWide: bool, out: usize): i32 {
  const next = at + inline.always(packedSize(width, count));
  if (next > end) return INCOMPLETE;
  const signBit = i32x4.splat(<i32>isSigned);
  for (let first: usize = 0; first < count; first += 4) {
    const plan = (width << 6) + ((first & 4) << 3);
    const words = i8x16.swizzle(v128.load(at + ((first * width) >> 3)), v128.load(plan, WORD_PLANS));
    const stored = i32x4.shr_u(i32x4.mul(words, v128.load(plan, WORD_PLANS + 16)), 32 - <i32>width);
    const signs = i32x4.neg(v128.and(stored, signBit));
    const values = v128.xor(i32x4.shr_u(stored, <i32>isSigned), signs);
    if (isWide) {
      v128.store(out + first * 8, v128.shuffle<u32>(values, signs, 0, 4, 1, 5));
      v128.store(out + first * 8, v128.shuffle<u32>(values, signs, 2, 6, 3, 7), 16);
    } else {
      v128.store(out + first * 4, values);
    }
  }
  return inline.always(finish(next, end, count));
}

function directRun(at: usize, end: usize, width: usize, count: usize, isSigned: bool, out: usize): i32 {
  const next = at + packedSize(width, count);
  if (next > end) return INCOMPLETE;
  unpack(at, width, count, out);
  for (const stop = out + count * 8; isSigned && out < stop; out += 16) {
    const pair = v128.load(out);
    v128.store(out, v128.xor(i64x2.shr_u(pair, 1), i64x2.neg(v128.and(pair, i64x2.splat(1)))));
  }
  return finish(next, end, count);
}

function deltaRun(at: usize, end: usize, width: usize, count: usize, isSigned: bool, out: usize): i32 {
  let value = readValue(at, isSigned);
  const step = readZigzag(afterVarint);
  at = afterVarint;
  if (at > end) return INCOMPLETE;
  if (width === 0) {
    progression(value, step, count, out);
    return finish(at, end, count);
  }
  if (count < 2) return DAMAGED;
  const next = at + packedSize(width, count - 2);
  if (next > end) return INCOMPLETE;
  unpack(at, width, count - 2, out + 16);
  store<u64>(out, value);
  value += step;
  store<u64>(out, value, 8);
  // The later differences are magnitudes, in the direction of the first.
  const direction = <u64>((<i64>step >> 63) | 1);
  for (let i: usize = 2; i < count; i++) {
    value += load<u64>(out + i * 8) * direction;
    store<u64>(out + i * 8, value);
  }
  return finish(next, end, count);
}

function patchedRun(at: usize, end: usize, width: usize, count: usize, out: usize): i32 {
  if (at + 2 > end) return INCOMPLETE;
  const sizes = <usize>load<u8>(at);
  const gaps = <usize>load<u8>(at, 1);
  const baseSize = (sizes >> 5) + 1;
  const patchWidth = widthOf(sizes & 31);
  const patchCount = gaps & 31;
  const entryWidth = storedWidth(patchWidth + (gaps >> 5) + 1);
  if (entryWidth > 64) return DAMAGED;
  const entriesAt = at + 2 + baseSize + packedSize(width, count);
  const next = entriesAt + packedSize(entryWidth, patchCount);
  if (next > end) return INCOMPLETE;
  const entries = out + (LONGEST_RUN + 2) * 8;
  unpack(at + 2 + baseSize, width, count, out);
  unpack(entriesAt, entryWidth, patchCount, entries);
  for (let i: usize = 0, index: u64 = 0; i < patchCount; i++) {
    // An entry is the distance from the last patched value, then the bits that go above this one's `width`.
    const entry = load<u64>(entries + i * 8);
    const gap = entry >> <u64>patchWidth;
    index += gap;
    if (index >= <u64>count) return DAMAGED;
    const slot = out + <usize>index * 8;
    if (width < 64) store<u64>(slot, load<u64>(slot) | ((entry ^ (gap << (<u64>patchWidth))) << (<u64>width)));
  }
  // The base's top bit is its sign.
  const stored = readBigEndian(at + 2, baseSize);
  const signBit = (<u64>1) << (<u64>(baseSize * 8 - 1));
  const base = i64x2.splat(stored & signBit ? signBit - stored : stored);
  for (const stop = out + count * 8; out < stop; out += 16) v128.store(out, i64x2.add(v128.load(out), base));
  return finish(next, end, count);
}

/** Reads values of `width` bits, high bit first. Widths above 32 are whole bytes. */
function unpack(at: usize, width: usize, count: usize, out: usize): void {
  const stop = out + count * 8;
  if ((width & 7) !== 0) {
    for (let bit: usize = 0; out < stop; out += 8, bit += width) {
      store<u64>(out, (bswap<u64>(load<u64>(at + (bit >> 3))) << (<u64>(bit & 7))) >> <u64>(64 - width));
    }
    return;
  }
  // One shuffle reverses and widens two values: a negative lane number gives a zero.
  const size = width >> 3;
  const reversed = i8x16.sub(i8x16.splat(<i8>(size - 1)), i8x16(0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7));
  const second = i64x2.replace_lane(i8x16.splat(<i8>size), 0, 0);
  const lanes = v128.or(i8x16.add(reversed, second), i8x16.shr_s(reversed, 7));
  for (; out < stop; out += 16, at += 2 * size) v128.store(out, i8x16.swizzle(v128.load(at), lanes));
}

function progression(first: u64, step: u64, count: usize, out: usize): void {
  const stride = i64x2.splat(2 * step);
  let pair = i64x2.replace_lane(i64x2.splat(first), 1, first + step);
  for (const stop = out + count * 8; out < stop; out += 16) {
    v128.store(out, pair);
    pair = i64x2.add(pair, stride);
  }
}

function finish(next: usize, end: usize, count: usize): i32 {
  afterRun = next;
  return next > end ? INCOMPLETE : <i32>count;
}

function readValue(at: usize, isSigned: bool): u64 {
  return isSigned ? readZigzag(at) : readVarint(at);
}

function readBigEndian(at: usize, size: usize): u64 {
  return bswap<u64>(load<u64>(at)) >> <u64>(64 - 8 * size);
}

function packedSize(width: usize, count: usize): usize {
  return (width * count + 7) >> 3;
}

/** The five-bit codes stand for 1 to 24, then 26, 28, 30, 32, 40, 48, 56 and 64 bits. */
function widthOf(code: usize): usize {
  if (code < 24) return code + 1;
  return code < 28 ? 2 * code - 22 : 8 * code - 184;
}

function storedWidth(bits: usize): usize {
  if (bits <= 24) return bits;
  return bits <= 32 ? (bits + 1) & ~1 : (bits + 7) & ~7;
}

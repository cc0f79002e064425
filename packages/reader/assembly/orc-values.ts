// Turns what ORC stores of timestamps, decimals, lengths and dictionary codes into what Arrow holds.

// biome-ignore-all lint/correctness/noPrecisionLoss: AssemblyScript keeps all 64 bits of a literal.

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const TOO_MANY_NANOS: i32 = -1;
const OUT_OF_RANGE: i32 = -2;

const POWERS_OF_TEN = memory.data<u32>([
  1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000,
]);

/** Up to the ninth. */
function powerOfTen(exponent: u32): u64 {
  return load<u32>((<usize>exponent) << 2, POWERS_OF_TEN);
}

/** Replaces stored seconds by seconds since 1970, and stored fractions by nanoseconds. */
export function restoreInstants(seconds: usize, fractions: usize, count: usize, epoch: f64): i32 {
  const epochSecond = <i64>epoch;
  for (let at: usize = 0; at < count * 8; at += 8) {
    const stored = load<i64>(fractions + at);
    // The low three bits say how many trailing zeros were removed. Arrow's writer makes the rest negative before 1970.
    const zeros = <u32>stored & 7;
    const nanos = <i64>(<i32>(stored >> 3)) * <i64>inline.always(powerOfTen(zeros + <u32>(zeros !== 0)));
    if (abs(nanos) >= NANOS_PER_SECOND) return TOO_MANY_NANOS;
    const sinceEpoch = load<i64>(seconds + at);
    if (sinceEpoch >> 56 !== sinceEpoch >> 63) return OUT_OF_RANGE;
    const second = sinceEpoch + epochSecond;
    // Java's writer divides milliseconds by 1,000 toward zero.
    store<i64>(seconds + at, second + ((second & (999_999 - nanos)) >> 63));
    store<i64>(fractions + at, nanos);
  }
  return 0;
}

/** Replaces seconds, moved by `offset`, by timestamps of `perSecond` units. */
export function joinInstants(seconds: usize, nanos: usize, count: usize, offset: i32, perSecond: i32): i32 {
  // By constants, the divisions become multiplications.
  if (perSecond === 1000) return inline.always(joinAs(seconds, nanos, count, offset, 1000));
  if (perSecond === 1_000_000) return inline.always(joinAs(seconds, nanos, count, offset, 1_000_000));
  if (perSecond === 1_000_000_000) return inline.always(joinAs(seconds, nanos, count, offset, 1_000_000_000));
  return joinAs(seconds, nanos, count, offset, perSecond);
}

function joinAs(seconds: usize, nanos: usize, count: usize, offset: i32, perSecond: i32): i32 {
  const nanosPerUnit = <u32>NANOS_PER_SECOND / <u32>perSecond;
  const safeSeconds = I64.MAX_VALUE / <i64>perSecond - 1;
  for (let at: usize = 0; at < count * 8; at += 8) {
    const second = load<i64>(seconds + at) + <i64>offset;
    // A second is borrowed, so that the division rounds a negative fraction down too.
    const fraction = (load<u32>(nanos + at) + <u32>NANOS_PER_SECOND) / nanosPerUnit;
    const value = (second - 1) * <i64>perSecond + <i64>fraction;
    if (<u64>(second + safeSeconds) > <u64>(2 * safeSeconds)) {
      // A value that has wrapped around lies far from its estimate.
      if (abs(<f64>second * <f64>perSecond - <f64>value) > 1e18) return OUT_OF_RANGE;
    }
    store<i64>(seconds + at, value);
  }
  return 0;
}

let afterDecimals: usize = 0;

/** The address of the first varint that `decodeDecimals` did not decode. */
export function endOfDecimals(): usize {
  return afterDecimals;
}

/**
 * Decodes whole zigzag varints to 128 bits, each moved from its own scale up to `scale`. Stops at a value that needs
 * rounding or comes near 128 bits, and returns how many it decoded.
 */
export function decodeDecimals(at: usize, scales: usize, count: usize, scale: i32, out: usize): usize {
  let done: usize = 0;
  for (; done < count; done++, out += 16) {
    let zeros = <u32>(scale - load<i32>(scales + done * 4));
    const word = load<u64>(at);
    const lastBytes = ~word & 0x8080808080808080;
    const size = (ctz(lastBytes) >> 3) + 1;
    let low = inline.always(joinGroups(word & (lastBytes ^ (lastBytes - 1))));
    // Each zero adds fewer than four bits, so this is the usual value that needs only 64.
    if (zeros <= 9 && size <= 8 && low >> (63 - 4 * <u64>zeros) === 0) {
      const value = <i64>(((low >> 1) ^ (0 - (low & 1))) * inline.always(powerOfTen(zeros)));
      store<i64>(out, value);
      store<i64>(out, value >> 63, 8);
      at += <usize>size;
      continue;
    }
    afterDecimals = at;
    if (zeros > 38) return done;
    let high: u64 = 0;
    at += <usize>min(size, 8);
    for (let shift: u64 = 56, more = size > 8; more; shift += 7) {
      if (shift > 119) return done;
      const byte = <u64>load<u8>(at++);
      const bits = byte & 0x7f;
      if (shift < 64) low |= bits << shift;
      high |= shift < 64 ? bits >> (64 - shift) : bits << (shift - 64);
      more = byte >= 0x80;
    }
    const sign = 0 - (low & 1);
    low = ((low >> 1) | (high << 63)) ^ sign;
    high = (high >> 1) ^ sign;
    while (true) {
      // Up to nine digits at a time, so that the factor has 30 bits.
      const digits = min(zeros, 9);
      const factor = inline.always(powerOfTen(digits));
      if (high !== sign && <f64>(<i64>(high ^ sign) + 1) * <f64>(<i64>factor) > 9e18) return done;
      const carry = ((low >> 32) * factor + (((low & 0xffffffff) * factor) >> 32)) >> 32;
      high = high * factor + carry;
      low *= factor;
      zeros -= digits;
      if (zeros === 0) break;
    }
    store<u64>(out, low);
    store<u64>(out, high, 8);
  }
  afterDecimals = at;
  return done;
}

/** Replaces lengths by the offsets of their ends, going on from the offset before them. Returns their sum. */
export function accumulateLengths(at: usize, count: usize): f64 {
  const first = <u64>load<u32>(at - 4);
  let offset = first;
  for (const end = at + count * 4; at < end; at += 4) {
    offset += load<u32>(at);
    store<u32>(at, <u32>offset);
  }
  return <f64>(offset - first);
}

export function areCodesBelow(at: usize, count: usize, limit: f64): bool {
  const end = at + count * 4;
  v128.store(end, i32x4.splat(0));
  let most = i32x4.splat(0);
  for (; at < end; at += 16) most = i32x4.max_u(most, v128.load(at));
  most = i32x4.max_u(most, v128.shuffle<u32>(most, most, 2, 3, 0, 1));
  return count === 0 || <f64>max(<u32>i32x4.extract_lane(most, 0), <u32>i32x4.extract_lane(most, 1)) < limit;
}

/** Joins the low seven bits of each byte. */
function joinGroups(bytes: u64): u64 {
  const pairs = (bytes & 0x007f007f007f007f) | ((bytes & 0x7f007f007f007f00) >> 1);
  const quads = (pairs & 0x00003fff00003fff) | ((pairs & 0x3fff00003fff0000) >> 2);
  return (quads & 0x0fffffff) | ((quads >> 32) << 28);
}

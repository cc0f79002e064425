// From stored values to Arrow's. Here a negative result means that a value does not fit.

const OUT_OF_RANGE: i32 = -1;
const JULIAN_DAY_OF_1970: i64 = 2440588;
const NANOS_PER_DAY: i64 = 86400000000000;

function widenToDecimals(at: usize, count: usize, width: usize, out: usize): void {
  for (const end = at + count * width; at < end; at += 2 * width) {
    const values = width === 8 ? v128.load(at) : v128.load32x2_s(at);
    const signs = i32x4.shr_s(values, 31);
    v128.store(out, v128.shuffle<u32>(values, signs, 0, 1, 5, 5));
    v128.store(out, v128.shuffle<u32>(values, signs, 2, 3, 7, 7), 16);
    out += 32;
  }
}

/** Converts integers of 4 or 8 bytes to ones of 1 to 16. */
export function resizeIntegers(
  at: usize,
  count: usize,
  width: usize,
  isSigned: bool,
  outWidth: usize,
  isOutSigned: bool,
  out: usize,
): i32 {
  if (outWidth === 16 && (width === 8 || isSigned)) {
    widenToDecimals(at, count, width, out);
    return 0;
  }
  const spareBits = <i64>(outWidth >= 8 ? 0 : 64 - 8 * outWidth);
  let lost: i64 = 0;
  for (const end = at + count * width; at < end; at += width) {
    const value = width === 8 ? load<i64>(at) : isSigned ? <i64>load<i32>(at) : <i64>load<u32>(at);
    // The next value overwrites what is stored in excess.
    store<i64>(out, value);
    if (outWidth === 16) store<i64>(out, value >> 63, 8);
    else lost |= value ^ (isOutSigned ? (value << spareBits) >> spareBits : (value << spareBits) >>> spareBits);
    out += outWidth;
  }
  return lost === 0 ? 0 : OUT_OF_RANGE;
}

function floorDivide(value: i64, divisor: i64): i64 {
  return divisor === 1 ? value : value / divisor - <i64>(value % divisor < 0);
}

/** A result that wrapped lies a multiple of 2^64 from its estimate. */
function hasWrapped(result: i64, estimate: f64): bool {
  return abs(<f64>result - estimate) > 1e18;
}

/** Changes the unit of 64-bit times, rounding down. `out` may be `at`. */
export function rescaleTimes(at: usize, count: usize, factor: i32, divisor: i32, out: usize): i32 {
  for (let i: usize = 0; i < count; i++) {
    const value = floorDivide(load<i64>(at + i * 8), divisor);
    if (hasWrapped(value * factor, <f64>value * factor)) return OUT_OF_RANGE;
    store<i64>(out + i * 8, value * factor);
  }
  return 0;
}

/** Converts INT96 timestamps: nanoseconds within the day, which Paimon lets go negative, then the Julian day. */
export function convertInt96(at: usize, count: usize, nanosPerUnit: i32, out: usize): i32 {
  const unitsPerDay = NANOS_PER_DAY / nanosPerUnit;
  for (let i: usize = 0; i < count; i++) {
    const withinDay = floorDivide(load<i64>(at + i * 12), nanosPerUnit);
    const days = <i64>load<i32>(at + i * 12, 8) - JULIAN_DAY_OF_1970;
    const value = days * unitsPerDay + withinDay;
    if (hasWrapped(value, <f64>days * <f64>unitsPerDay + <f64>withinDay)) return OUT_OF_RANGE;
    store<i64>(out + i * 8, value);
  }
  return 0;
}

/** Converts big-endian integers to 128 bits. They are `width` bytes wide, or else delimited by `offsets`. */
export function convertDecimals(data: usize, offsets: usize, width: usize, count: usize, out: usize): i32 {
  const lanes = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  for (let i: usize = 0; i < count; i++) {
    let size = width > 0 ? width : <usize>(load<u32>(offsets + i * 4, 4) - load<u32>(offsets + i * 4));
    const sign = size === 0 ? <i8>0 : load<i8>(data) >> 7;
    for (; size > 16; size--) {
      if (load<i8>(data) !== sign || load<i8>(data, 1) >> 7 !== sign) return OUT_OF_RANGE;
      data++;
    }
    const sources = i8x16.sub(i8x16.splat(<i8>(size - 1)), lanes);
    const extension = v128.and(i8x16.lt_s(sources, i8x16.splat(0)), i8x16.splat(sign));
    v128.store(out + i * 16, v128.or(i8x16.swizzle(v128.load(data), sources), extension));
    data += size;
  }
  return 0;
}

// Floats in the fewest digits that read back as the same value, laid out as JavaScript does it.
//
// The method is Giulietti's Schubfach. A value and the two ends of the interval that rounds to it are multiplied by the
// power of ten that makes the interval 1 to 10 wide. It then holds a whole number, and at most one multiple of ten.
// All three are kept in quarters, with the lowest bit set if anything was dropped, which keeps comparisons exact.

import { E8, eightDigits, MINUS, PLUS, POINT, placePoint, put, writeUnsigned, writeZeros, ZERO, ZEROS } from "./digits";

const LEAST_POWER = -292;
const GREATEST_POWER = 324;
/** The first 128 bits of each power of ten, rounded up: low word, then high word. */
const POWERS = memory.data((GREATEST_POWER - LEAST_POWER + 1) * 16, 16);
const LIMB_COUNT = 40;
/** A long number in 32-bit limbs, low one first. */
const LIMBS = memory.data(LIMB_COUNT * 4 + 16, 16);
const HIDDEN_BIT: u64 = (<u64>1) << 52;
/** Up to here a power of ten has no bit beyond its first 128. */
const LAST_EXACT_POWER = 55;

/** From any of the first sixteen on, a shuffle that drops so many bytes. */
const LANES = memory.data<u8>([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

let hasPowers = false;

function computePowers(): void {
  hasPowers = true;
  store<u32>(LIMBS + 16, 1);
  for (let power = 0; power <= GREATEST_POWER; power++) {
    keepPower(power, power > LAST_EXACT_POWER);
    let carry: u64 = 0;
    for (let at = LIMBS; at < LIMBS + LIMB_COUNT * 4; at += 4) {
      carry += <u64>load<u32>(at) * 10;
      store<u32>(at, <u32>carry);
      carry >>= 32;
    }
  }
  memory.fill(LIMBS, 0, LIMB_COUNT * 4);
  store<u32>(LIMBS + LIMB_COUNT * 4 - 4, 1);
  for (let power = -1; power >= LEAST_POWER; power--) {
    let rest: u64 = 0;
    for (let limb = LIMB_COUNT - 1; limb >= 0; limb--) {
      rest = (rest << 32) | <u64>load<u32>(LIMBS + limb * 4);
      store<u32>(LIMBS + limb * 4, <u32>(rest / 10));
      rest %= 10;
    }
    keepPower(power, true);
  }
}

function keepPower(power: i32, roundsUp: bool): void {
  let top = LIMBS + LIMB_COUNT * 4 - 4;
  while (load<u32>(top) === 0) top -= 4;
  const shift = <u64>clz(load<u32>(top));
  const high = (load<u64>(top - 4) << shift) | (<u64>load<u32>(top - 8) >> (32 - shift));
  const low = (load<u64>(top - 12) << shift) | (<u64>load<u32>(top - 16) >> (32 - shift));
  const at = POWERS + (power - LEAST_POWER) * 16;
  store<u64>(at, low + <u64>roundsUp);
  store<u64>(at, high, 8);
}

function highProduct(a: u64, b: u64): u64 {
  const aLow = <u64>(<u32>a);
  const bLow = <u64>(<u32>b);
  const first = (a >> 32) * bLow + ((aLow * bLow) >> 32);
  const second = aLow * (b >> 32) + <u64>(<u32>first);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

/** `quarters × 2^binary ÷ 10^decimal`. */
function scaled(quarters: u64, binary: i32, decimal: i32): u64 {
  const power = POWERS + (-decimal - LEAST_POWER) * 16;
  const factor = quarters << (<u64>(binary + ((-decimal * 1_741_647) >> 19) + 1));
  const carried = inline.always(highProduct(load<u64>(power), factor));
  const middle = load<u64>(power, 8) * factor + carried;
  return (inline.always(highProduct(load<u64>(power, 8), factor)) + <u64>(middle < carried)) | <u64>(middle > 1);
}

/** The logarithm to base ten, rounded down, of the interval's width: `2^binary`, or three quarters of that. */
function decimalExponent(binary: i32, isLopsided: bool): i32 {
  return (binary * 1_262_611 - (isLopsided ? 524_031 : 0)) >> 22;
}

/** `digits × 10^exponent`. */
function layOut(out: usize, digits: u64, exponent: i32): usize {
  let end = writeUnsigned(out, digits);
  const point = <i32>(end - out) + exponent;
  while (load<u8>(end - 1) === ZERO) end--;
  const count = <i32>(end - out);
  if (point > -6 && point <= 21) {
    return point >= count ? writeZeros(end, point - count) : placePoint(out, end, count - point);
  }
  if (count > 1) end = placePoint(out, end, count - 1);
  return writeUnsigned(put(put(end, 0x65), point > 0 ? PLUS : MINUS), abs(point - 1));
}

/** As `layOut`, for the 16 or 17 digits that a normal double has before its zeros go. No branch depends on them. */
function layOutLong(out: usize, digits: u64, exponent: i32): usize {
  const isShort = digits < E8 * E8;
  const point = 17 + exponent - <i32>isShort;
  if (point < -5 || point > 16) return layOut(out, digits, exponent);
  digits *= 1 + 9 * <u64>isShort;
  const upper = <u32>(digits / E8);
  const first = upper / <u32>E8;
  const middle = inline.always(eightDigits(upper - first * <u32>E8));
  const last = inline.always(eightDigits(<u32>(digits - <u64>upper * E8)));
  const count = 17 - <i32>((clz(last ^ ZEROS) + select<u64>(clz(middle ^ ZEROS), 0, last === ZEROS)) >> 3);
  const rest = i64x2.replace_lane(i64x2.splat(middle), 1, last);
  if (point <= 0) {
    store<u64>(out, ZEROS);
    put(out + 1, POINT);
    v128.store(put(out + 2 - point, ZERO + first), rest);
    return out + 2 - point + count;
  }
  v128.store(put(out, ZERO + first), rest);
  v128.store(put(out + point, POINT), i8x16.swizzle(rest, v128.load(point - 1, LANES)));
  return out + select<i32>(count + 1, point, count > point);
}

/** A zero, an infinity or NaN. */
function writeSpecial(out: usize, value: f64): usize {
  if (F64.isNaN(value)) return put(put(put(out, 0x4e), 0x61), 0x4e);
  const isNegative = reinterpret<i64>(value) < 0;
  if (isNegative) out = put(out, MINUS);
  if (value === 0) return isNegative ? put(put(put(out, ZERO), POINT), ZERO) : put(out, ZERO);
  store<u32>(out, 0x69666e49); // "Infi"
  store<u32>(out, 0x7974696e, 4); // "nity"
  return out + 8;
}

export function writeDouble(out: usize, value: f64): usize {
  if (value === 0 || !F64.isFinite(value)) return writeSpecial(out, value);
  if (!hasPowers) computePowers();
  put(out, MINUS);
  out += <usize>(value < 0);
  const bits = reinterpret<u64>(abs(value));
  const biased = <i32>(bits >> 52);
  const significand = biased === 0 ? bits : (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
  const binary = max(biased, 1) - 1075;
  const isLopsided = significand === HIDDEN_BIT && biased > 1;
  const decimal = decimalExponent(binary, isLopsided);
  // The ends round to the value only if it is even.
  const lower = inline.always(scaled(4 * significand - 2 + <u64>isLopsided, binary, decimal)) + (significand & 1);
  const upper = inline.always(scaled(4 * significand + 2, binary, decimal)) - (significand & 1);
  const exact = inline.always(scaled(4 * significand, binary, decimal));
  const tens = upper / 40;
  // A half goes to the even neighbour.
  const nearest = (exact + 1 + ((exact >> 2) & 1)) >> 2;
  const digits = select<u64>(tens * 10, nearest + <u64>(4 * nearest < lower), tens * 40 >= lower);
  return biased === 0 ? layOut(out, digits, decimal) : layOutLong(out, digits, decimal);
}

/**
 * The first of the value's roundings to 1, 2, 3… digits that gives it back when it is parsed as a double and then made
 * a float, as `formatFloat32` has it. Going by way of a double moves each end of the interval by half a double's step.
 */
export function writeFloat(out: usize, value: f32): usize {
  if (value === 0 || !F64.isFinite(value)) return writeSpecial(out, value);
  if (!hasPowers) computePowers();
  put(out, MINUS);
  out += <usize>(value < 0);
  const floatBits = reinterpret<u32>(abs(value));
  const floatBiased = <i32>(floatBits >> 23);
  const bits = reinterpret<u64>(<f64>abs(value));
  const significand = (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
  const binary = <i32>(bits >> 52) - 1075;
  const decimal = decimalExponent(binary, false);
  const halfStep = (<u64>2) << (<u64>(max(floatBiased, 1) - 150 - binary));
  const isPowerOfTwo = significand === HIDDEN_BIT;
  const isOdd = <u64>(floatBits & 1);
  const outward: i64 = isOdd ? -1 : 1;
  const below = (isPowerOfTwo && floatBiased > 1 ? halfStep >> 1 : halfStep) + outward * (isPowerOfTwo ? 1 : 2);
  const lower = scaled(4 * significand - below, binary, decimal) + isOdd;
  const upper = scaled(4 * significand + halfStep + 2 * outward, binary, decimal) - isOdd;
  const whole = scaled(4 * significand, binary, decimal) >> 2;
  // `whole` has 16 or 17 digits. Six are always kept by a normal float, so fewer differ from six only in zeros.
  let dropped = (whole >= <u64>1e16 ? 17 : 16) - (floatBiased > 0 ? 6 : 1);
  let unit: u64 = 1_000_000_000;
  for (let i = 9; i < dropped; i++) unit *= 10;
  let digits = (whole + (unit >> 1)) / unit;
  while (4 * digits * unit < lower || 4 * digits * unit > upper) {
    unit /= 10;
    dropped--;
    digits = (whole + (unit >> 1)) / unit;
  }
  return layOut(out, digits, decimal + dropped);
}

export function widenHalf(bits: u32): f64 {
  const rest = bits & 0x7fff;
  // Read as the high bits of a float, a half is 2^112 times too small.
  const finite = <f64>reinterpret<f32>(rest << 13) * reinterpret<f64>((<u64>(1023 + 112)) << 52);
  const size = rest >= 0x7c00 ? <f64>reinterpret<f32>(0x7f800000 | (rest << 13)) : finite;
  return bits & 0x8000 ? -size : size;
}

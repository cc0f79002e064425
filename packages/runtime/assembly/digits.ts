// Whole numbers, decimals, dates and times as text. Each function returns the address after what it wrote.

export const ZEROS: u64 = ((<u64>0x30303030) << 32) | 0x30303030;
export const E8: u64 = 100_000_000;
export const ZERO: u32 = 0x30;
export const PLUS: u32 = 0x2b;
export const MINUS: u32 = 0x2d;
export const POINT: u32 = 0x2e;
/** Two colons and a point, with room for two digits between them. */
const CLOCK_MARKS: u64 = ((<u64>0x2e0000) << 32) | 0x3a00003a;
const DAYS_TO_JANUARY: u32 = 306;
const ERA_DAYS: i64 = 146_097;
/** From 0000-03-01 to 1970-01-01. Years that start in March have their leap day last. */
const EPOCH_DAYS: i64 = 719_468;

export function put(out: usize, byte: u32): usize {
  store<u8>(out, <u8>byte);
  return out + 1;
}

/** The four digits of each number below 10,000. */
const QUADS = memory.data(4 * 10_000, 4);
/** The two digits of the month and the two of the day, for each day of a year that starts in March. */
const MONTH_DAYS = memory.data(4 * 366, 4);
fillTables();

function fillTables(): void {
  for (let i: u32 = 0; i < 10_000; i++) {
    store<u32>(
      QUADS + i * 4,
      0x30303030 | (i / 1000) | (((i / 100) % 10) << 8) | (((i / 10) % 10) << 16) | ((i % 10) << 24),
    );
  }
  for (let day: u32 = 0; day < 366; day++) {
    const fromMarch = (day * 5 + 2) / 153;
    writeTwo(writeTwo(MONTH_DAYS + day * 4, ((fromMarch + 2) % 12) + 1), day - (fromMarch * 153 + 2) / 5 + 1);
  }
}

export function eightDigits(value: u32): u64 {
  const high = value / 10_000;
  return <u64>load<u32>(QUADS + high * 4) | ((<u64>load<u32>(QUADS + (value - high * 10_000) * 4)) << 32);
}

/** Exactly `width` digits, of at most eight. */
function writePadded(out: usize, value: u32, width: u32): usize {
  store<u64>(out, inline.always(eightDigits(value)) >> (64 - 8 * width));
  return out + width;
}

function writeTwo(out: usize, value: u32): usize {
  store<u16>(out, load<u16>(QUADS + 2 + value * 4));
  return out + 2;
}

/** Of at most eight digits. */
function writeShort(out: usize, value: u32): usize {
  const digits = inline.always(eightDigits(value));
  const leadingZeros = ctz((digits ^ ZEROS) | ((<u64>1) << 56)) >> 3;
  store<u64>(out, digits >> (leadingZeros << 3));
  return out + 8 - <usize>leadingZeros;
}

function writeLong(out: usize, value: u64): usize {
  const high = value / E8;
  out = high < E8 ? inline.always(writeShort(out, <u32>high)) : writeLong(out, high);
  return inline.always(writePadded(out, <u32>(value - high * E8), 8));
}

export function writeUnsigned(out: usize, value: u64): usize {
  return value < E8 ? inline.always(writeShort(out, <u32>value)) : writeLong(out, value);
}

export function writeSigned(out: usize, value: i64): usize {
  store<u8>(out, <u8>MINUS);
  return inline.always(writeUnsigned(out + <usize>(value < 0), <u64>abs(value)));
}

function writeWide(out: usize, high: u64, low: u64): usize {
  if (high === 0) return writeUnsigned(out, low);
  const upper = ((high % E8) << 32) | (low >> 32);
  const lower = ((upper % E8) << 32) | <u64>(<u32>low);
  return writePadded(writeWide(out, high / E8, ((upper / E8) << 32) | (lower / E8)), <u32>(lower % E8), 8);
}

export function writeZeros(out: usize, count: i32): usize {
  for (let done = 0; done < count; done += 8) store<u64>(out + done, ZEROS);
  return out + count;
}

/** Moves at most 48 bytes. */
function move(target: usize, source: usize): void {
  const first = v128.load(source);
  const second = v128.load(source, 16);
  v128.store(target, v128.load(source, 32), 32);
  v128.store(target, second, 16);
  v128.store(target, first);
}

/** Makes a fraction of the last `scale` digits, with zeros before them if there are too few. */
export function placePoint(start: usize, end: usize, scale: i32): usize {
  const missing = scale - <i32>(end - start);
  if (missing < 0) {
    inline.always(move(end - scale + 1, end - scale));
    store<u8>(end - scale, <u8>POINT);
    return end + 1;
  }
  move(start + 2 + missing, start);
  put(put(start, ZERO), POINT);
  for (let i = 0; i < missing; i++) put(start + 2 + i, ZERO);
  return end + 2 + missing;
}

export function writeDecimal(out: usize, value: usize, scale: i32): usize {
  let low = load<u64>(value);
  let high = load<u64>(value, 8);
  if (<i64>high < 0) {
    out = put(out, MINUS);
    high = ~high + <u64>(low === 0);
    low = 0 - low;
  }
  const end = high === 0 ? inline.always(writeUnsigned(out, low)) : writeWide(out, high, low);
  if (scale > 0) return placePoint(out, end, scale);
  return (low | high) === 0 ? end : writeZeros(end, -scale);
}

/** ISO 8601. A year outside 0 to 9999 has a sign and at least six digits. */
export function writeDate(out: usize, days: i64): usize {
  const shifted = days + EPOCH_DAYS;
  // The 32-bit arithmetic below reaches to the year 2,900,000, so only other dates need a long division.
  const era: i64 = shifted >> 30 === 0 ? 0 : (shifted < 0 ? shifted - ERA_DAYS + 1 : shifted) / ERA_DAYS;
  // In quarters of a day, centuries and years are of one length.
  const ofEra: u32 = 4 * <u32>(shifted - era * ERA_DAYS) + 3;
  const ofCentury = (ofEra % 146_097) | 3;
  const ofYear = (ofCentury % 1461) >> 2;
  const isNextYear = <u32>(ofYear >= DAYS_TO_JANUARY);
  const year = era * 400 + <i64>(100 * (ofEra / 146_097) + ofCentury / 1461 + isNextYear);
  if (<u64>year <= 9999) {
    store<u32>(out, load<u32>(QUADS + <u32>year * 4));
    out += 4;
  } else {
    out = put(out, year < 0 ? MINUS : PLUS);
    out = abs(year) < 1_000_000 ? writePadded(out, <u32>abs(year), 6) : writeUnsigned(out, abs(year));
  }
  const monthDay = <u64>load<u32>(MONTH_DAYS + ofYear * 4);
  store<u64>(out, ((monthDay & 0xffff) << 8) | 0x2d00002d | ((monthDay >> 16) << 32)); // "-MM-DD"
  return out + 6;
}

/** By constants, which the compiler turns into multiplications. `digits` is 3, 6 or 9. */
function wholeSeconds(value: u64, digits: i32): u64 {
  if (digits === 3) return value / 1000;
  return digits === 6 ? value / 1_000_000 : value / 1_000_000_000;
}

function perSecond(digits: i32): i64 {
  if (digits === 3) return 1000;
  return digits === 6 ? 1_000_000 : 1_000_000_000;
}

/** What follows the hours: ":MM:SS." and the fraction. */
function writeWithinHour(out: usize, seconds: u32, fraction: u32, digits: i32): usize {
  const minutes = seconds / 60;
  const pairs = <u64>load<u32>(QUADS + (minutes * 100 + seconds - minutes * 60) * 4);
  store<u64>(out, CLOCK_MARKS | ((pairs & 0xffff) << 8) | ((pairs >> 16) << 32));
  if (digits === 3) store<u32>(out, load<u32>(QUADS + fraction * 4) >> 8, 7);
  else if (digits === 6) writePadded(out + 7, fraction, 6);
  else writePadded(put(out + 7, ZERO + fraction / <u32>E8), fraction % <u32>E8, 8);
  return out + 7 + digits;
}

export function writeTime(out: usize, value: i64, digits: i32): usize {
  if (value < 0) out = put(out, MINUS);
  const seconds = inline.always(wholeSeconds(abs(value), digits));
  const fraction = <u32>(abs(value) - seconds * perSecond(digits));
  const hours = seconds / 3600;
  out = hours < 100 ? inline.always(writeTwo(out, <u32>hours)) : writeUnsigned(out, hours);
  return writeWithinHour(out, <u32>(seconds - hours * 3600), fraction, digits);
}

export function writeTimestamp(out: usize, value: i64, digits: i32): usize {
  // Complementing before and after rounds a negative quotient down.
  const sign = value >> 63;
  const wholes = inline.always(wholeSeconds(value ^ sign, digits));
  const seconds = <i64>wholes ^ sign;
  const days = <i64>(wholes / 86_400) ^ sign;
  const ofDay = <u32>(seconds - days * 86_400);
  const hours = ofDay / 3600;
  const fraction = <u32>(value - seconds * inline.always(perSecond(digits)));
  out = inline.always(writeTwo(put(inline.always(writeDate(out, days)), 0x54), hours));
  return inline.always(writeWithinHour(out, ofDay - hours * 3600, fraction, digits));
}

// Text as JSON and CSV have it. A function that is given a `limit` returns 0 if it would write much beyond that.

import { MINUS, PLUS, POINT, put, ZERO } from "./digits";

export const QUOTE: u32 = 0x22;
export const COMMA: u32 = 0x2c;
const BACKSLASH: u32 = 0x5c;
const SPACE: u32 = 0x20;
const REPLACEMENT: u32 = 0xfffd;

export enum Escapes {
  None,
  /** What a terminal would act on, as in `escapeControls`. */
  Controls,
  /** Those, and what JSON requires. */
  Json,
}

/** The address after the character last read. */
let afterChar: usize = 0;

/** Where the bytes are not UTF-8, each longest start of a character reads as U+FFFD, as it does in JavaScript. */
function readChar(at: usize, end: usize): u32 {
  const first = <u32>load<u8>(at++);
  afterChar = at;
  if (first < 0x80) return first;
  if (first < 0xc2 || first > 0xf4) return REPLACEMENT;
  let left: u32 = 1 + <u32>(first >= 0xe0) + <u32>(first >= 0xf0);
  let char = first & (0x3f >> left);
  // The second byte rules out overlong forms, surrogates and anything beyond U+10FFFF.
  let least: u32 = first === 0xe0 ? 0xa0 : first === 0xf0 ? 0x90 : 0x80;
  let most: u32 = first === 0xed ? 0x9f : first === 0xf4 ? 0x8f : 0xbf;
  for (; left > 0 && at < end; left--) {
    const byte = <u32>load<u8>(at);
    if (byte < least || byte > most) break;
    char = (char << 6) | (byte & 0x3f);
    least = 0x80;
    most = 0xbf;
    at++;
  }
  afterChar = at;
  return left === 0 ? char : REPLACEMENT;
}

function isUnsafe(char: u32): bool {
  if (char < 0xa0) return char < SPACE || char >= 0x7f;
  return char === 0x61c || char - 0x200e < 2 || char - 0x2028 < 7 || char - 0x2066 < 4;
}

/** JavaScript's `\s`. */
function isSpace(char: u32): bool {
  if (char < 0xa0) return char === SPACE || char - 9 < 5;
  if (char === 0xa0 || char === 0x1680 || char - 0x2000 < 11 || char - 0x2028 < 2) return true;
  return char === 0x202f || char === 0x205f || char === 0x3000 || char === 0xfeff;
}

/** The letter after the backslash, or 0 if the character has none. */
function escapeLetter(char: u32, escapes: Escapes): u32 {
  if (char === 9) return 0x74;
  if (char === 10) return 0x6e;
  if (char === 13) return 0x72;
  if (escapes !== Escapes.Json) return 0;
  if (char === 8) return 0x62;
  if (char === 12) return 0x66;
  return char === QUOTE || char === BACKSLASH ? char : 0;
}

function hexDigit(value: u32): u32 {
  return value + (value < 10 ? ZERO : 0x57);
}

function writeHexByte(out: usize, byte: u32): usize {
  return put(put(out, hexDigit(byte >> 4)), hexDigit(byte & 15));
}

export function writeHex(out: usize, limit: usize, at: usize, end: usize): usize {
  if (end - at > (limit - out) >> 1) return 0;
  for (; at < end; at++) out = inline.always(writeHexByte(out, load<u8>(at)));
  return out;
}

/** Writes the character at `at`, and moves `afterChar`. */
function writeChar(out: usize, at: usize, end: usize, escapes: Escapes): usize {
  const char = inline.always(readChar(at, end));
  if (escapes !== Escapes.None) {
    const letter = char <= BACKSLASH ? escapeLetter(char, escapes) : 0;
    if (letter !== 0) return put(put(out, BACKSLASH), letter);
    if (inline.always(isUnsafe(char)))
      return writeHexByte(writeHexByte(put(put(out, BACKSLASH), 0x75), char >> 8), char & 0xff);
  }
  store<u32>(out, char === REPLACEMENT ? 0xbdbfef : load<u32>(at));
  return out + (char === REPLACEMENT ? 3 : afterChar - at);
}

function equalTo(bytes: v128, byte: u32): v128 {
  return i8x16.eq(bytes, i8x16.splat(<i8>byte));
}

/** Copies sixteen bytes at a time, up to any that is not plain ASCII. */
export function writeText(out: usize, limit: usize, at: usize, end: usize, escapes: Escapes): usize {
  while (at < end) {
    if (out > limit) return 0;
    const bytes = v128.load(at);
    v128.store(out, bytes);
    let marked = bytes;
    if (escapes !== Escapes.None) {
      const controls = v128.or(i8x16.lt_s(bytes, i8x16.splat(<i8>SPACE)), equalTo(bytes, 0x7f));
      marked = v128.or(controls, v128.or(equalTo(bytes, QUOTE), equalTo(bytes, BACKSLASH)));
    }
    const marks = i8x16.bitmask(marked);
    if (marks === 0 && end - at > 16) {
      at += 16;
      out += 16;
      continue;
    }
    const plain = <usize>ctz(marks);
    if (plain >= end - at) return out + (end - at);
    at += plain;
    out += plain;
    do {
      out = writeChar(out, at, end, escapes);
      at = afterChar;
    } while (at < end && load<i8>(at) < 0 && out <= limit);
  }
  return out;
}

/** Sixteen bytes of ones, then zeros. */
const MASKS = memory.data<i64>([-1, -1, 0, 0], 16);

/** Ones in the first `size` of sixteen bytes. */
export function leadingMask(size: usize): v128 {
  return v128.load(16 - size, MASKS);
}

/** Marks quotes, controls and all that is not ASCII. */
function needsCare(bytes: v128): v128 {
  // As signed bytes, all that is not ASCII is below a space, and adding one takes DEL there too.
  const controls = i8x16.lt_s(i8x16.add(bytes, i8x16.splat(1)), i8x16.splat(<i8>SPACE + 1));
  return v128.or(controls, inline.always(equalTo(bytes, QUOTE)));
}

enum Found {
  Nothing,
  /** The byte that was asked about, and nothing that needs care. */
  Byte,
  Other,
}

/** Copies one or more bytes, and looks at them on the way. */
function copyLooking(out: usize, at: usize, size: usize, byte: u32): Found {
  const sought = i8x16.splat(<i8>byte);
  const last = (size - 1) & ~15;
  const tail = v128.load(at + last);
  const within = inline.always(leadingMask(size - last));
  let others = v128.and(inline.always(needsCare(tail)), within);
  let matches = v128.and(i8x16.eq(tail, sought), within);
  v128.store(out + last, tail);
  for (let done: usize = 0; done < last; done += 16) {
    const bytes = v128.load(at + done);
    v128.store(out + done, bytes);
    others = v128.or(others, inline.always(needsCare(bytes)));
    matches = v128.or(matches, i8x16.eq(bytes, sought));
  }
  if (v128.any_true(others)) return Found.Other;
  return v128.any_true(matches) ? Found.Byte : Found.Nothing;
}

/** The inside of a JSON string. Most need no escape. */
export function writeJsonText(out: usize, limit: usize, at: usize, end: usize): usize {
  const size = end - at;
  if (size !== 0 && out + size <= limit && inline.always(copyLooking(out, at, size, BACKSLASH)) === Found.Nothing)
    return out + size;
  return writeText(out, limit, at, end, Escapes.Json);
}

/** Most cells are ASCII that needs at most quotes around it. Returns 0 for any other, and for some of those. */
export function copyPlainCell(out: usize, limit: usize, at: usize, end: usize, delimiter: u32): usize {
  const size = end - at;
  const first = <u32>load<u8>(at);
  const mayStart = first > 0x40 || first - ZERO < 10;
  if (size === 0 || size > limit - out || !mayStart) return 0;
  const found = inline.always(copyLooking(out, at, size, delimiter));
  if (found === Found.Other) return 0;
  if (found === Found.Nothing && load<u8>(end - 1) !== SPACE) return out + size;
  for (let done: usize = 0; done < size; done += 16) v128.store(out + done, v128.load(at + done), 1);
  put(out, QUOTE);
  return put(out + 1 + size, QUOTE);
}

/** Signed numbers, telephone numbers and row kinds, which can call nothing. */
function isHarmless(at: usize, end: usize): bool {
  const sign = <u32>load<u8>(at++);
  if (sign !== PLUS && sign !== MINUS) return false;
  const letter = load<u8>(at);
  if (end - at === 1 && (letter === 0x49 || letter === 0x55 || letter === 0x44)) return true;
  for (; at < end; at++) {
    const byte = <u32>load<u8>(at);
    const isMark = byte === SPACE || byte === POINT || byte === COMMA || byte === MINUS || byte - 0x28 < 2;
    if (!isMark && byte - ZERO > 9) return false;
  }
  return true;
}

/** A tab or a return, or else `=`, `+`, `-` or `@` after any spaces. */
export function startsLikeFormula(start: usize, end: usize): bool {
  for (let at = start; at < end; at = afterChar) {
    const char = inline.always(readChar(at, end));
    if (at === start && (char === 9 || char === 13)) return true;
    if (inline.always(isSpace(char))) continue;
    return (char === 0x3d || char === PLUS || char === MINUS || char === 0x40) && !isHarmless(start, end);
  }
  return false;
}

function hasSpaceAtAnEnd(start: usize, end: usize): bool {
  if (<i32>load<i8>(start) > <i32>SPACE && <i32>load<i8>(end - 1) > <i32>SPACE) return false;
  let last = end - 1;
  while ((load<u8>(last) & 0xc0) === 0x80) last--;
  return isSpace(readChar(start, end)) || isSpace(readChar(last, end));
}

/** Puts a cell, which is valid UTF-8, in quotes if it needs them, where it lies. */
export function quoteCell(start: usize, end: usize, limit: usize, delimiter: u32): usize {
  let quotes: usize = 0;
  let marks = 0;
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    const within = (1 << min(<i32>(end - at), 16)) - 1;
    const breaks = v128.or(equalTo(bytes, 10), equalTo(bytes, 13));
    marks |= i8x16.bitmask(v128.or(breaks, equalTo(bytes, delimiter))) & within;
    quotes += popcnt(i8x16.bitmask(equalTo(bytes, QUOTE)) & within);
  }
  if (marks === 0 && quotes === 0 && start < end && !inline.always(hasSpaceAtAnEnd(start, end))) return end;
  const last = end + quotes + 1;
  if (last > limit) return 0;
  let at = end;
  for (let out = last; quotes > 0; ) {
    const byte = load<u8>(--at);
    store<u8>(--out, byte);
    if (byte !== QUOTE) continue;
    store<u8>(--out, byte);
    quotes--;
  }
  memory.copy(start + 1, start, at - start);
  put(start, QUOTE);
  return put(last, QUOTE);
}

// Passes over values in Thrift's compact protocol. It gives up at whatever Parquet's writers do not use.
import { afterVarint, readVarint } from "./varint";

const FALSE: u32 = 2;
const BYTE: u32 = 3;
const I16: u32 = 4;
const I64: u32 = 6;
const DOUBLE: u32 = 7;
const BINARY: u32 = 8;
const LIST: u32 = 9;
const STRUCT: u32 = 12;
const MAX_DEPTH = 16;
/** Beyond every end. */
const GIVEN_UP: usize = 0x7fffffff;

/** Writes where each of `count` structs starts, counted from `base`. Returns where the last one ends. */
export function locateStructs(base: usize, at: usize, end: usize, count: i32, out: usize): i32 {
  for (let i = 0; i < count; i++) {
    store<u32>(out + ((<usize>i) << 2), at - base);
    at = skipStruct(at, end, 0);
    if (at > end) return -1;
  }
  return <i32>(at - base);
}

function skipStruct(at: usize, end: usize, depth: i32): usize {
  while (at < end) {
    const header = <u32>load<u8>(at++);
    if (header === 0) return at;
    const type = header & 15;
    if (header < 16 || type === 0) break;
    // Most fields are integers, and a flag lies in its header.
    if (type - I16 <= I64 - I16) while (at <= end && load<i8>(at++) < 0);
    else if (type > FALSE) at = skipValue(at, end, type, depth);
  }
  return GIVEN_UP;
}

function skipValue(at: usize, end: usize, type: u32, depth: i32): usize {
  if (depth > MAX_DEPTH) return GIVEN_UP;
  if (type === STRUCT) return skipStruct(at, end, depth + 1);
  if (type === LIST) return skipList(at, end, depth + 1);
  if (type === BYTE) return at + 1;
  if (type === DOUBLE) return at + 8;
  if (type < I16 || type > BINARY) return GIVEN_UP;
  const value = readVarint(at);
  if (afterVarint - at > 9) return GIVEN_UP;
  if (type !== BINARY) return afterVarint;
  return value > <u64>(end - at) ? GIVEN_UP : afterVarint + <usize>value;
}

function skipList(at: usize, end: usize, depth: i32): usize {
  const header = <u32>load<u8>(at++);
  let count = <u64>(header >> 4);
  if (count === 15) {
    count = readVarint(at);
    if (afterVarint - at > 9) return GIVEN_UP;
    at = afterVarint;
  }
  for (; count > 0 && at < end; count--) at = skipValue(at, end, header & 15, depth);
  return count > 0 ? GIVEN_UP : at;
}

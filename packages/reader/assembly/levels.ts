// Definition and repetition levels take a byte for each slot: a value, a null or an empty list.

import { DAMAGED } from "./copy";

/** A bit for each of the 16 levels at `at` that equals those of `wanted`. */
function matchesAt(at: usize, wanted: v128): u32 {
  return i8x16.bitmask(i8x16.eq(v128.load(at), wanted));
}

export function countLevel(at: usize, end: usize, level: u32): i32 {
  const wanted = i8x16.splat(<i8>level);
  let count: u32 = 0;
  for (; at + 16 <= end; at += 16) count += popcnt(matchesAt(at, wanted));
  return count + popcnt(matchesAt(at, wanted) & ((1 << (<u32>(end - at))) - 1));
}

/** Counts the levels that are `maxLevel`. One above it is damage. */
export function countChecked(at: usize, end: usize, maxLevel: u32): i32 {
  v128.store(end, i8x16.splat(0));
  const wanted = i8x16.splat(<i8>maxLevel);
  let largest = i8x16.splat(0);
  let count: u32 = 0;
  for (; at < end; at += 16) {
    largest = i8x16.max_u(largest, v128.load(at));
    count += popcnt(matchesAt(at, wanted));
  }
  return i8x16.all_true(i8x16.le_u(largest, wanted)) ? count : DAMAGED;
}

/** Turns runs of rows into runs of slots, in place. Row 0 starts at slot 0. Returns the slots selected. */
export function rowsToSlots(repetitions: usize, slotCount: usize, runs: usize, runsEnd: usize): i32 {
  const zero = i8x16.splat(0);
  v128.store(repetitions + slotCount, zero);
  let block: usize = 0;
  let starts = matchesAt(repetitions, zero) | 1;
  let row: u32 = 0;
  for (let bound = runs; bound < runsEnd; bound += 4) {
    const wanted = load<u32>(bound);
    while (row + popcnt(starts) <= wanted) {
      row += popcnt(starts);
      block += 16;
      if (block > slotCount) return DAMAGED;
      starts = matchesAt(repetitions + block, zero);
    }
    for (; row < wanted; row++) starts &= starts - 1;
    store<u32>(bound, <u32>block + ctz(starts));
  }
  return sumOfRuns(runs, runsEnd);
}

/** Turns runs of slots into runs of the values that they hold, in place. Returns the values selected. */
export function slotsToValues(definitions: usize, maxLevel: u32, runs: usize, runsEnd: usize): i32 {
  let slot: usize = 0;
  let values = 0;
  for (let bound = runs; bound < runsEnd; bound += 4) {
    const next = <usize>load<u32>(bound);
    values += inline.always(countLevel(definitions + slot, definitions + next, maxLevel));
    slot = next;
    store<i32>(bound, values);
  }
  return sumOfRuns(runs, runsEnd);
}

export function sumOfRuns(runs: usize, runsEnd: usize): i32 {
  let total = 0;
  for (; runs < runsEnd; runs += 8) total += load<i32>(runs, 4) - load<i32>(runs);
  return total;
}

/** A bit for each of up to 64 slots from `slot` that starts an entry: see `entryLevels`. */
function entriesAt(definitions: usize, repetitions: usize, slot: usize, slotCount: usize, depth: u32, level: u32): u64 {
  let bits: u64 = 0;
  for (let part: usize = 0; part < 64; part += 16) {
    const starts = i8x16.le_u(v128.load(repetitions + slot + part), i8x16.splat(<i8>depth));
    const exists = i8x16.ge_u(v128.load(definitions + slot + part), i8x16.splat(<i8>level));
    bits |= (<u64>i8x16.bitmask(v128.and(starts, exists))) << (<u64>part);
  }
  return slotCount - slot >= 64 ? bits : bits & (((<u64>1) << (<u64>(slotCount - slot))) - 1);
}

/**
 * Keeps the definition level of each slot that starts an entry of a column `depth` lists deep, which takes a definition
 * level of `entryLevel`. Returns the number of entries.
 */
export function entryLevels(
  definitions: usize,
  repetitions: usize,
  slotCount: usize,
  depth: u32,
  entryLevel: u32,
  out: usize,
): i32 {
  const first = out;
  for (let slot: usize = 0; slot < slotCount; slot += 64) {
    let entries = inline.always(entriesAt(definitions, repetitions, slot, slotCount, depth, entryLevel));
    for (; entries !== 0; entries &= entries - 1) store<u8>(out++, load<u8>(definitions + slot + <usize>ctz(entries)));
  }
  return <i32>(out - first);
}

/** Writes the offsets of lists, whose entries are as in `entryLevels` and whose elements take `elementLevel`. */
export function listOffsets(
  definitions: usize,
  repetitions: usize,
  slotCount: usize,
  depth: u32,
  entryLevel: u32,
  elementLevel: u32,
  out: usize,
): i32 {
  const first = out;
  let offset: u64 = 0;
  for (let slot: usize = 0; slot < slotCount; slot += 64) {
    let entries = inline.always(entriesAt(definitions, repetitions, slot, slotCount, depth, entryLevel));
    const elements = inline.always(entriesAt(definitions, repetitions, slot, slotCount, depth + 1, elementLevel));
    for (; entries !== 0; entries &= entries - 1) {
      store<u32>(out, <u32>(offset + popcnt(elements & (entries - 1) & ~entries)));
      out += 4;
    }
    offset += popcnt(elements);
  }
  store<u32>(out, <u32>offset);
  return <i32>((out - first) >> 2);
}

/** Sets a bit for each level of at least `validLevel`, which is above 0, and clears 64 more. Returns the bits set. */
export function packValidity(levels: usize, count: usize, validLevel: u32, out: usize): i32 {
  v128.store(levels + count, i8x16.splat(0));
  const wanted = i8x16.splat(<i8>validLevel);
  let valid: u32 = 0;
  for (const end = levels + count; levels < end; levels += 16) {
    const bits = <u32>i8x16.bitmask(i8x16.ge_u(v128.load(levels), wanted));
    store<u16>(out, bits);
    valid += popcnt(bits);
    out += 2;
  }
  store<u64>(out, 0);
  return valid;
}

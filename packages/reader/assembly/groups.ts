// Passes of an aggregation. `ids` holds each row's group, and a `validity` of 0 stands for a column with no null.

/** Packs one more key into each row's number. The key's ID for code -1, which is null, comes first in `ids`. */
export function packKey(packed: usize, count: usize, size: i32, codes: usize, ids: usize): void {
  for (let at: usize = 0; at < count * 4; at += 4) {
    store<i32>(packed + at, load<i32>(packed + at) * size + load<i32>(ids + 4 + load<usize>(codes + at) * 4));
  }
}

/** Replaces packed keys by their groups, from `row` on. Returns the first row whose group is still -1, or `count`. */
export function findGroups(packed: usize, row: usize, count: usize, groups: usize): usize {
  for (; row < count; row++) {
    const group = load<i32>(groups + load<usize>(packed + row * 4) * 4);
    if (group < 0) break;
    store<i32>(packed + row * 4, group);
  }
  return row;
}

export function countByGroup(ids: usize, count: usize, validity: usize, counts: usize): void {
  for (let row: usize = 0; row < count; row++) addTo(laneOf(counts, ids, row), <f64>bitOf(validity, row));
}

/** Adds one 32-bit word of each value. The words lie `stride` bytes apart. */
export function sumWordsByGroup(
  ids: usize,
  count: usize,
  validity: usize,
  words: usize,
  stride: usize,
  isSigned: bool,
  sums: usize,
): void {
  for (let row: usize = 0; row < count; row++) {
    const word = load<i32>(words + row * stride) & -bitOf(validity, row);
    addTo(laneOf(sums, ids, row), isSigned ? <f64>word : <f64>(<u32>word));
  }
}

/** What rounding takes from a sum is added up in `lost`. */
export function sumFloatsByGroup(
  ids: usize,
  count: usize,
  validity: usize,
  values: usize,
  sums: usize,
  lost: usize,
): void {
  for (let row: usize = 0; row < count; row++) {
    if (!bitOf(validity, row)) continue;
    const value = load<f64>(values + row * 8);
    const before = load<f64>(laneOf(sums, ids, row));
    const sum = before + value;
    const added = sum - before;
    addTo(laneOf(lost, ids, row), before - (sum - added) + (value - added));
    store<f64>(laneOf(sums, ids, row), sum);
  }
}

/** Finds each group's row with the greatest or least of these doubles or 64-bit integers. `rows` starts as all -1. */
export function bestByGroup(
  ids: usize,
  count: usize,
  validity: usize,
  values: usize,
  areFloats: bool,
  isGreatest: bool,
  ranks: usize,
  rows: usize,
): void {
  const flip: i64 = isGreatest ? 0 : -1;
  for (let row: usize = 0; row < count; row++) {
    const bits = load<i64>(values + row * 8);
    const rank = (areFloats ? rankOfFloat(bits) : bits) ^ flip;
    const best = laneOf(ranks, ids, row);
    const bestRow = rows + load<usize>(ids + row * 4) * 4;
    if ((rank <= load<i64>(best) && load<i32>(bestRow) >= 0) || !bitOf(validity, row)) continue;
    store<i64>(best, rank);
    store<i32>(bestRow, <i32>row);
  }
}

/** -0 is below 0, and every NaN is above all else. */
function rankOfFloat(bits: i64): i64 {
  return (bits & i64.MAX_VALUE) > (<i64>0x7ff) << 52 ? i64.MAX_VALUE : bits ^ ((bits >> 63) >>> 1);
}

export function bitOf(validity: usize, row: usize): i32 {
  return validity === 0 ? 1 : (<i32>load<u8>(validity + (row >> 3)) >> (<i32>row & 7)) & 1;
}

function laneOf(lane: usize, ids: usize, row: usize): usize {
  return lane + load<usize>(ids + row * 4) * 8;
}

function addTo(at: usize, value: f64): void {
  store<f64>(at, load<f64>(at) + value);
}

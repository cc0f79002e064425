// Passes of an aggregation. `ids` holds each row's group, and a `validity` of 0 stands for a column with no null.
// Unless `codes` is 0, the values are a dictionary, and a code of -1 is a null: what is read for it is not used.

/** Packs one more key into each row's number. The key's ID for code -1, which is null, comes first in `ids`. */
export function packKey(packed: usize, count: usize, size: i32, codes: usize, ids: usize): void {
  for (let at: usize = 0; at < count * 4; at += 4) {
    store<i32>(packed + at, load<i32>(packed + at) * size + load<i32>(ids + 4 + load<usize>(codes + at) * 4));
  }
}

/**
 * Packs the last two keys likewise, and looks up the rows' groups, from `row` on. With `firstIds` 0, the first key is
 * packed already. Returns `count`, or the first row whose group is still -1, which is given its place in `groups`.
 */
export function findGroups(
  ids: usize,
  row: usize,
  count: usize,
  groups: usize,
  firstCodes: usize,
  firstIds: usize,
  size: usize,
  lastCodes: usize,
  lastIds: usize,
): usize {
  for (; row < count; row++) {
    let first = load<usize>(firstCodes + row * 4);
    if (firstIds) first = load<usize>(firstIds + 4 + first * 4);
    const place = first * size + load<usize>(lastIds + 4 + load<usize>(lastCodes + row * 4) * 4);
    const group = load<i32>(groups + place * 4);
    if (group < 0) {
      store<usize>(ids + row * 4, place);
      break;
    }
    store<i32>(ids + row * 4, group);
  }
  return row;
}

export function countByGroup(ids: usize, count: usize, validity: usize, codes: usize, counts: usize): void {
  if (validity | codes) {
    for (let row: usize = 0; row < count; row++) {
      addTo(laneOf(counts, ids, row), <f64>(codes ? <i32>(load<i32>(codes + row * 4) >= 0) : bitOf(validity, row)));
    }
  } else {
    for (let row: usize = 0; row < count; row++) addTo(laneOf(counts, ids, row), 1);
  }
}

/** Adds one 32-bit word of each value. The words lie `stride` bytes apart. The highest word is signed, and its pass alone is given `counts`. */
export function sumWordsByGroup(
  ids: usize,
  count: usize,
  validity: usize,
  codes: usize,
  words: usize,
  stride: usize,
  sums: usize,
  counts: usize,
): void {
  for (let row: usize = 0; row < count; row++) {
    const index = indexOf(codes, row);
    const isPresent = codes ? <i32>(index >= 0) : bitOf(validity, row);
    const word = load<i32>(words + <usize>index * stride) & -isPresent;
    const lane = laneOf(0, ids, row);
    if (counts) {
      addTo(sums + lane, <f64>word);
      addTo(counts + lane, <f64>isPresent);
    } else {
      addTo(sums + lane, <f64>(<u32>word));
    }
  }
}

/** What rounding takes from a sum is added up in `lost`. */
export function sumFloatsByGroup(
  ids: usize,
  count: usize,
  validity: usize,
  codes: usize,
  values: usize,
  sums: usize,
  lost: usize,
): void {
  for (let row: usize = 0; row < count; row++) {
    const index = indexOf(codes, row);
    if (index < 0 || !bitOf(validity, row)) continue;
    const value = load<f64>(values + <usize>index * 8);
    const before = load<f64>(laneOf(sums, ids, row));
    const sum = before + value;
    const added = sum - before;
    addTo(laneOf(lost, ids, row), before - (sum - added) + (value - added));
    store<f64>(laneOf(sums, ids, row), sum);
  }
}

/**
 * Keeps each group's greatest or least of these doubles or 64-bit integers, and marks the group in the bitmap `seen`.
 * It is kept as a rank, which is unsigned and greater for a better value, so `ranks` starts as zeros.
 */
export function bestByGroup(
  ids: usize,
  count: usize,
  validity: usize,
  codes: usize,
  values: usize,
  areFloats: bool,
  isGreatest: bool,
  ranks: usize,
  seen: usize,
): void {
  const flip = flipOf(isGreatest);
  for (let row: usize = 0; row < count; row++) {
    const index = indexOf(codes, row);
    const bits = load<i64>(values + <usize>index * 8);
    const rank = <u64>((areFloats ? rankOfFloat(bits) : bits) ^ flip);
    const group = load<usize>(ids + row * 4);
    if (rank < load<u64>(ranks + group * 8) || index < 0 || !bitOf(validity, row)) continue;
    store<u64>(ranks + group * 8, rank);
    store<u8>(seen + (group >> 3), load<u8>(seen + (group >> 3)) | ((<u8>1) << (<u8>group & 7)));
  }
}

/** Turns ranks back into doubles or 64-bit integers. */
export function valuesOfRanks(ranks: usize, count: usize, areFloats: bool, isGreatest: bool): void {
  for (let at = ranks; at < ranks + count * 8; at += 8) {
    const rank = load<i64>(at) ^ flipOf(isGreatest);
    store<i64>(at, areFloats ? rank ^ ((rank >> 63) >>> 1) : rank);
  }
}

function flipOf(isGreatest: bool): i64 {
  return isGreatest ? i64.MIN_VALUE : i64.MAX_VALUE;
}

function indexOf(codes: usize, row: usize): i32 {
  return codes ? load<i32>(codes + row * 4) : <i32>row;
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

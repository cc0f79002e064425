// A rank is a signed 64-bit number for each row that never falls as its key rises, so that a merge compares numbers.
// Ranks are exact if rows of one rank have one key. Each function that makes them returns whether they are.

const RANKED_BYTES: u32 = 7;

/** Signed integers of 1 to 16 bytes. Those beyond 64 bits share the ranks at the two ends. */
export function rankIntegers(values: usize, width: usize, count: usize, ranks: usize): bool {
  const unused = 64 - 8 * <i64>min<usize>(width, 8);
  let isExact = true;
  for (const end = ranks + count * 8; ranks < end; ranks += 8) {
    let rank = (load<i64>(values) << unused) >> unused;
    if (width === 16) {
      const high = load<i64>(values, 8);
      if (high !== rank >> 63) {
        rank = (high >> 63) ^ i64.MAX_VALUE;
        isExact = false;
      }
    }
    store<i64>(ranks, rank);
    values += width;
  }
  return isExact;
}

/** By the first bytes after those that all the rows share, then by length, which tells a text from it with zeros added. */
export function rankBytes(data: usize, offsets: usize, count: usize, ranks: usize): bool {
  const shared = sharedPrefixLength(data, offsets, count);
  let longest: u32 = 0;
  for (const end = ranks + count * 8; ranks < end; ranks += 8) {
    const start = load<u32>(offsets) + shared;
    const length = load<u32>(offsets, 4) - start;
    const leading = bswap<u64>(load<u64>(data + start)) & ~(u64.MAX_VALUE >> (8 * <u64>min(length, RANKED_BYTES)));
    store<i64>(ranks, <i64>(leading | <u64>min(length, RANKED_BYTES + 1)) ^ i64.MIN_VALUE);
    longest = max(longest, length);
    offsets += 4;
  }
  return longest <= RANKED_BYTES;
}

function sharedPrefixLength(data: usize, offsets: usize, count: usize): u32 {
  let shared = load<u32>(offsets, 4);
  for (const end = offsets + count * 4; offsets < end && shared > 0; offsets += 4) {
    const start = load<u32>(offsets);
    let same: u32 = 0;
    for (let step: u32 = 8; step === 8 && same < shared; same += step) {
      step = <u32>ctz(load<u64>(data + same) ^ load<u64>(data + start + same)) >> 3;
    }
    shared = min(min(shared, same), load<u32>(offsets, 4) - start);
  }
  return shared;
}

/** Puts the bits in which `minor` ranks differ below those of exact `major` ones, as far as there is room. */
export function appendRanks(major: usize, minor: usize, count: usize): bool {
  const size = count * 8;
  const room = <u64>clz(rebase(major, size) | 1);
  const wanted = 64 - <u64>clz(rebase(minor, size) | 1);
  const kept = min(room, wanted);
  for (let at: usize = 0; at < size; at += 8) {
    const digits = kept === 0 ? 0 : load<u64>(minor + at) >> (wanted - kept);
    store<i64>(major + at, <i64>((load<u64>(major + at) << kept) | digits) ^ i64.MIN_VALUE);
  }
  return wanted <= room;
}

/** Makes the ranks unsigned distances from the least, less the low bits that none has. Returns all their bits. */
function rebase(ranks: usize, size: usize): u64 {
  let least = i64.MAX_VALUE;
  let bits: u64 = 0;
  for (let at = ranks; at < ranks + size; at += 8) least = min(least, load<i64>(at));
  for (let at = ranks; at < ranks + size; at += 8) bits |= <u64>(load<i64>(at) - least);
  const zeros = ctz(bits) & 63;
  for (let at = ranks; at < ranks + size; at += 8) store<u64>(at, <u64>(load<i64>(at) - least) >> zeros);
  return bits >> zeros;
}

export function numberRecords(records: usize, count: u32): void {
  for (let record: u32 = 0; record < count; record++) store<u32>(records + record * 4, record);
}

/**
 * Merges the sorted stretches before and after `middle` in place, moving each record with its rank; the first wins
 * ties. `spare` has 12 bytes for each record of the first. No branch depends on which side is next.
 */
export function mergeRanks(ranks: usize, records: usize, middle: usize, count: usize, spare: usize): void {
  const spareRecords = spare + middle * 8;
  memory.copy(spare, ranks, middle * 8);
  memory.copy(spareRecords, records, middle * 4);
  let left: usize = 0;
  let right = middle;
  let next: usize = 0;
  for (; left < middle && right < count; next++) {
    const a = load<i64>(spare + left * 8);
    const b = load<i64>(ranks + right * 8);
    const takesRight = <usize>(b < a);
    const record = load<u32>(spareRecords + left * 4);
    store<u32>(records + next * 4, record ^ ((record ^ load<u32>(records + right * 4)) & (0 - <u32>takesRight)));
    store<i64>(ranks + next * 8, a ^ ((a ^ b) & (0 - <i64>takesRight)));
    right += takesRight;
    left += takesRight ^ 1;
  }
  memory.copy(ranks + next * 8, spare + left * 8, (middle - left) * 8);
  memory.copy(records + next * 4, spareRecords + left * 4, (middle - left) * 4);
}

/** Writes where each rank starts, and then `count`. Returns the number of ranks, or -1 if one falls. */
export function findRankStarts(ranks: usize, count: u32, starts: usize): i32 {
  let found: u32 = min<u32>(count, 1);
  store<u32>(starts, 0);
  for (let at: u32 = 1; at < count; at++) {
    const before = load<i64>(ranks + at * 8 - 8);
    const rank = load<i64>(ranks + at * 8);
    if (rank < before) return -1;
    store<u32>(starts + found * 4, at);
    found += <u32>(rank > before);
  }
  store<u32>(starts + found * 4, count);
  return found;
}

/** Writes a byte for each record: 1 if it is the last of its rank, else 0. False if a rank falls. */
export function flagLastOfRanks(ranks: usize, records: usize, count: u32, flags: usize): bool {
  if (count === 0) return true;
  for (let at: u32 = 1; at < count; at++) {
    const before = load<i64>(ranks + at * 8 - 8);
    const rank = load<i64>(ranks + at * 8);
    if (rank < before) return false;
    store<u8>(flags + load<u32>(records + at * 4 - 4), <u8>(rank > before));
  }
  store<u8>(flags + load<u32>(records + count * 4 - 4), 1);
  return true;
}

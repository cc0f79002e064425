import { leadingMask } from "./strings";

const MULTIPLIER: u64 = ((<u64>0x9e3779b9) << 32) | 0x7f4a7c15;
/** A dictionary whose values collide more than this is given up, so that no input makes the work quadratic. */
const MAX_PROBES = 128;

/** `sinks/parquet/dictionary.ts` lays this out. */
@unmanaged
class Dictionary {
  count: u32;
  maxCount: u32;
  /** The end of the distinct values, which are in plain form, and how far they may go. */
  end: usize;
  limit: usize;
  /** A hash table of `2^bits` 16-bit slots: 0, or a code plus 1. */
  slots: usize;
  bits: u32;
  /** For each code, the address of its value. */
  addresses: usize;
}

/** The first `size` of sixteen bytes. */
function leading(bytes: v128, size: usize): v128 {
  return v128.and(bytes, inline.always(leadingMask(size)));
}

function mix(hash: u64, bytes: v128): u64 {
  hash = rotl<u64>((hash ^ <u64>i64x2.extract_lane(bytes, 1)) * MULTIPLIER, 29);
  return (hash ^ <u64>i64x2.extract_lane(bytes, 0)) * MULTIPLIER;
}

/** `word` is 4 or 8 for values of that width, and else 0. Other values of up to sixteen bytes take no branch either. */
function hashOf(at: usize, size: usize, word: usize): u64 {
  let hash: u64 = 0;
  if (word !== 0) {
    hash = (word === 4 ? <u64>load<u32>(at) : load<u64>(at)) * MULTIPLIER;
  } else {
    for (; size > 16; size -= 16, at += 16) hash = rotl<u64>(inline.always(mix(hash, v128.load(at))), 29);
    hash = inline.always(mix(hash, inline.always(leading(v128.load(at), size))));
  }
  return (hash ^ (hash >> 32)) * MULTIPLIER;
}

/** Strings start with their lengths, so one of another size differs in its first word. */
function isSame(a: usize, b: usize, size: usize, word: usize): bool {
  if (word !== 0) return word === 4 ? load<u32>(a) === load<u32>(b) : load<u64>(a) === load<u64>(b);
  for (; size > 16; size -= 16, a += 16, b += 16) if (v128.any_true(v128.xor(v128.load(a), v128.load(b)))) return false;
  return !v128.any_true(inline.always(leading(v128.xor(v128.load(a), v128.load(b)), size)));
}

/** Finds or adds a value that is not in the first slot that it may have. Returns its code plus 1, or 0 if it cannot. */
function probe(dictionary: Dictionary, slot: u32, at: usize, size: usize): u32 {
  const mask = ((<u32>1) << dictionary.bits) - 1;
  for (let probes = 0; probes < MAX_PROBES; probes++, slot = (slot + 1) & mask) {
    const entry = <u32>load<u16>(dictionary.slots + slot * 2);
    if (entry !== 0) {
      const known = <usize>load<u32>(dictionary.addresses + entry * 4 - 4);
      if (inline.always(isSame(at, known, size, 0))) return entry;
      continue;
    }
    if (dictionary.count === dictionary.maxCount || size > dictionary.limit - dictionary.end) return 0;
    store<u32>(dictionary.addresses + dictionary.count * 4, dictionary.end);
    store<u16>(dictionary.slots + slot * 2, <u16>++dictionary.count);
    dictionary.end = append(dictionary.end, at, size);
    return dictionary.count;
  }
  return 0;
}

function append(out: usize, at: usize, size: usize): usize {
  for (let done: usize = 0; done < size; done += 16) v128.store(out + done, v128.load(at + done));
  return out + size;
}

function addAll(state: usize, at: usize, end: usize, width: usize, word: usize, codes: usize): bool {
  const dictionary = changetype<Dictionary>(state);
  const slots = dictionary.slots;
  const beforeAddresses = dictionary.addresses - 4;
  const shift = <u64>(64 - dictionary.bits);
  for (; at < end; codes += 2) {
    const size: usize = width === 0 ? 4 + <usize>load<u32>(at) : width;
    const slot = <u32>(inline.always(hashOf(at, size, word)) >> shift);
    let entry = <u32>load<u16>(slots + slot * 2);
    if (entry === 0 || !inline.always(isSame(at, load<u32>(beforeAddresses + entry * 4), size, word))) {
      entry = probe(dictionary, slot, at, size);
      if (entry === 0) return false;
    }
    store<u16>(codes, <u16>(entry - 1));
    at += size;
  }
  return true;
}

/** Writes the 16-bit code of each plain value, whose `width` is 0 for strings. Returns false if there are too many. */
export function addToDictionary(state: usize, at: usize, end: usize, width: usize, codes: usize): bool {
  if (width === 4) return inline.always(addAll(state, at, end, 4, 4, codes));
  if (width === 8) return inline.always(addAll(state, at, end, 8, 8, codes));
  return inline.always(addAll(state, at, end, width, 0, codes));
}

/**
 * Writes each string that has one of the codes, once and in plain form. Returns the address after them. `marks` is room
 * for a byte for each of the dictionary's strings.
 */
export function stringsOfCodes(state: usize, codes: usize, count: usize, marks: usize, out: usize): usize {
  const dictionary = changetype<Dictionary>(state);
  memory.fill(marks, 0, dictionary.count);
  for (const end = codes + count * 2; codes < end; codes += 2) store<u8>(marks + <usize>load<u16>(codes), 1);
  for (let code: u32 = 0; code < dictionary.count; code++) {
    if (load<u8>(marks + code) === 0) continue;
    const at = <usize>load<u32>(dictionary.addresses + code * 4);
    out = inline.always(append(out, at, 4 + <usize>load<u32>(at)));
  }
  return out;
}

const MULTIPLIER: u64 = ((<u64>0x9e3779b9) << 32) | 0x7f4a7c15;
/** A dictionary whose values collide more than this is given up, so that no input makes the work quadratic. */
const MAX_PROBES = 128;

/** `sinks/parquet/chunks.ts` lays this out. */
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

/** The last one to eight of a value's bytes. */
function tail(at: usize, size: usize): u64 {
  return load<u64>(at) << (<u64>(64 - 8 * size));
}

function hashOf(at: usize, size: usize): u64 {
  let hash: u64 = 0;
  for (; size > 8; size -= 8) {
    hash = rotl<u64>((hash ^ load<u64>(at)) * MULTIPLIER, 29);
    at += 8;
  }
  hash = (hash ^ tail(at, size)) * MULTIPLIER;
  return (hash ^ (hash >> 32)) * MULTIPLIER;
}

/** Strings start with their lengths, so one of another size differs in its first word. */
function isSame(a: usize, b: usize, size: usize): bool {
  for (; size > 8; size -= 8) {
    if (load<u64>(a) !== load<u64>(b)) return false;
    a += 8;
    b += 8;
  }
  return tail(a, size) === tail(b, size);
}

/** Writes the 16-bit code of each plain value, whose `width` is 0 for strings. Returns false if there are too many. */
export function addToDictionary(state: usize, at: usize, end: usize, width: usize, codes: usize): bool {
  const dictionary = changetype<Dictionary>(state);
  const slots = dictionary.slots;
  const addresses = dictionary.addresses;
  const shift = <u64>(64 - dictionary.bits);
  const mask = ((<u32>1) << dictionary.bits) - 1;
  for (; at < end; codes += 2) {
    const size: usize = width === 0 ? 4 + <usize>load<u32>(at) : width;
    let slot = <u32>(inline.always(hashOf(at, size)) >> shift);
    let entry = <u32>load<u16>(slots + slot * 2);
    for (
      let probes = 0;
      entry !== 0 && !inline.always(isSame(at, load<u32>(addresses + entry * 4 - 4), size));
      probes++
    ) {
      if (probes === MAX_PROBES) return false;
      slot = (slot + 1) & mask;
      entry = load<u16>(slots + slot * 2);
    }
    if (entry === 0) {
      if (dictionary.count === dictionary.maxCount || size > dictionary.limit - dictionary.end) return false;
      entry = ++dictionary.count;
      store<u16>(slots + slot * 2, <u16>entry);
      store<u32>(addresses + entry * 4 - 4, dictionary.end);
      if (size > 16) memory.copy(dictionary.end, at, size);
      else v128.store(dictionary.end, v128.load(at));
      dictionary.end += size;
    }
    store<u16>(codes, <u16>(entry - 1));
    at += size;
  }
  return true;
}

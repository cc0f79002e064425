// Parquet's bit packing, and its mix of that with runs. Each function returns the address after what it wrote.

function writeVarint(out: usize, value: usize): usize {
  for (; value >= 0x80; value >>= 7) store<u8>(out++, <u8>(value | 0x80));
  store<u8>(out, <u8>value);
  return out + 1;
}

function startsRun(at: usize, end: usize): bool {
  return at + 16 <= end && i16x8.all_true(i16x8.eq(v128.load(at), v128.load16_splat(at)));
}

function packFour(at: usize, bits: u64): u64 {
  const low = <u64>load<u16>(at) | ((<u64>load<u16>(at, 2)) << bits);
  return low | ((<u64>load<u16>(at, 4) | ((<u64>load<u16>(at, 6)) << bits)) << (2 * bits));
}

/** Encodes 16-bit values of 1 to 16 `bits`, in at most `bits + 2` bytes for every eight. It clears the 16 bytes after them. */
export function encodeHybrid(at: usize, count: usize, bits: u32, out: usize): usize {
  const end = at + count * 2;
  v128.store(end, i16x8.splat(0));
  while (at < end) {
    let next = at + 16;
    if (startsRun(at, end)) {
      const value = load<u16>(at);
      while (startsRun(next, end) && load<u16>(next) === value) next += 16;
      while (next < end && load<u16>(next) === value) next += 2;
      out = writeVarint(out, next - at);
      store<u16>(out, value);
      out += (bits + 7) >> 3;
      at = next;
      continue;
    }
    while (next < end && !inline.always(startsRun(next, end))) next += 16;
    out = writeVarint(out, ((next - at) >> 3) | 1);
    for (; at < next; at += 16) {
      // The second four may start in the middle of a byte.
      const first = inline.always(packFour(at, bits));
      const second = inline.always(packFour(at + 8, bits));
      const middle = out + (bits >> 1);
      store<u64>(out, first);
      store<u64>(middle, bits & 1 ? (second << 4) | (first >> <u64>(4 * bits - 4)) : second);
      out += bits;
    }
  }
  return out;
}

/** From a byte a value. `out` may be `at`. */
export function packBooleans(at: usize, count: usize, out: usize): usize {
  for (let done: usize = 0; done < count; done += 16) {
    store<u16>(out + (done >> 3), <u16>i8x16.bitmask(i8x16.ne(v128.load(at + done), i8x16.splat(0))));
  }
  const last = out + (count >> 3);
  store<u8>(last, <u8>(<usize>load<u8>(last) & (((<usize>1) << (count & 7)) - 1)));
  return out + ((count + 7) >> 3);
}

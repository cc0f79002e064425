// Moves values that lie back to back to the rows whose validity bit is set. The bits after the last row's are clear.

/** For each four bits, a shuffle that takes four words to their rows: first with zeros in between, then with repeats. */
const SHUFFLES = memory.data(2 * 16 * 16, 16);
const REPEATING: usize = 16 * 16;
/** The same with zeros, for each two bits and values of eight bytes. */
const WIDE_SHUFFLES = memory.data(4 * 16, 16);

function planShuffles(): void {
  for (let bits: u32 = 0; bits < 16; bits++) {
    for (let row: u32 = 0; row < 4; row++) {
      const word = popcnt(bits & ((1 << row) - 1)) * 0x04040404 + 0x03020100;
      store<u32>(SHUFFLES + bits * 16 + row * 4, (bits >> row) & 1 ? word : u32.MAX_VALUE);
      store<u32>(SHUFFLES + bits * 16 + row * 4, word, REPEATING);
      // The same lanes as halves of two values.
      const half = (((bits & (row >> 1)) << 1) + (row & 1)) * 0x04040404 + 0x03020100;
      if (bits < 4) store<u32>(WIDE_SHUFFLES + bits * 16 + row * 4, (bits >> (row >> 1)) & 1 ? half : u32.MAX_VALUE);
    }
  }
}

planShuffles();

function scatter<T>(values: usize, validity: usize, count: usize, out: usize): void {
  for (let row: usize = 0; row < count; row += 64) {
    const base = out + row * sizeof<T>();
    for (let bits = load<u64>(validity + (row >> 3)); bits !== 0; bits &= bits - 1) {
      store<T>(base + <usize>ctz(bits) * sizeof<T>(), load<T>(values));
      values += sizeof<T>();
    }
  }
}

function shuffle<T>(values: usize, validity: usize, count: usize, filler: v128, out: usize): void {
  const lanes = 16 / sizeof<T>();
  for (const end = validity + ((count + 7) >> 3); validity < end; validity++) {
    let bits = <usize>load<u8>(validity);
    for (let row: usize = 0; row < 8; row += lanes) {
      const part = bits & ((1 << lanes) - 1);
      const order = v128.load((lanes === 4 ? SHUFFLES : WIDE_SHUFFLES) + (part << 4));
      const gaps = v128.and(i8x16.lt_s(order, i8x16.splat(0)), filler);
      v128.store(out, v128.or(i8x16.swizzle(v128.load(values), order), gaps));
      values += popcnt(part) * sizeof<T>();
      bits >>= lanes;
      out += 16;
    }
  }
}

function isDense(validity: usize, count: usize): bool {
  let set: u64 = 0;
  for (let row: usize = 0; row < count; row += 64) set += popcnt(load<u64>(validity + (row >> 3)));
  return set * 3 > <u64>count;
}

/** For values of 1, 2, 4, 8 or 16 bytes. The other rows get `filler` bytes. */
export function spreadFixed(values: usize, width: usize, validity: usize, count: usize, filler: u32, out: usize): void {
  if ((width === 4 || width === 8) && isDense(validity, count)) {
    if (width === 4) shuffle<u32>(values, validity, count, i8x16.splat(<i8>filler), out);
    else shuffle<u64>(values, validity, count, i8x16.splat(<i8>filler), out);
    return;
  }
  memory.fill(out, <u8>filler, count * width);
  if (width === 1) scatter<u8>(values, validity, count, out);
  else if (width === 2) scatter<u16>(values, validity, count, out);
  else if (width === 4) scatter<u32>(values, validity, count, out);
  else if (width === 8) scatter<u64>(values, validity, count, out);
  else scatter<v128>(values, validity, count, out);
}

/** Gives each of `count` rows an offset, and one more to end the last. A row whose bit is clear is empty. */
export function spreadOffsets(offsets: usize, validity: usize, count: usize, out: usize): void {
  for (const end = validity + ((count + 7) >> 3); validity < end; validity++) {
    const low = <usize>load<u8>(validity) & 15;
    const high = <usize>load<u8>(validity) >> 4;
    v128.store(out, i8x16.swizzle(v128.load(offsets), v128.load(low << 4, SHUFFLES + REPEATING)));
    offsets += popcnt(low) << 2;
    v128.store(out, i8x16.swizzle(v128.load(offsets), v128.load(high << 4, SHUFFLES + REPEATING)), 16);
    offsets += popcnt(high) << 2;
    out += 32;
  }
  store<u32>(out, load<u32>(offsets));
}

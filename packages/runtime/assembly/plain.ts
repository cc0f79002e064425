// Values in Parquet's PLAIN encoding, but booleans a byte each. The other Parquet kernels work on this form.
// `picks` holds the 32-bit positions of the values, or is 0 for the first `count` in order.

import { Conversion } from "./protocol";

function pickAt(picks: usize, i: usize): usize {
  return picks === 0 ? i : <usize>load<u32>(picks + i * 4);
}

/** Returns false if a decimal does not fit the width. */
export function plainFixed(
  values: usize,
  picks: usize,
  count: usize,
  conversion: Conversion,
  width: usize,
  out: usize,
): bool {
  for (let i: usize = 0; i < count; i++) {
    const index = inline.always(pickAt(picks, i));
    switch (conversion) {
      case Conversion.Copy:
        store<u64>(out, load<u64>(values + index * width));
        break;
      case Conversion.FromInt8:
        store<i32>(out, load<i8>(values + index));
        break;
      case Conversion.FromInt16:
        store<i32>(out, load<i16>(values + index * 2));
        break;
      case Conversion.FromUint8:
        store<u32>(out, load<u8>(values + index));
        break;
      case Conversion.FromUint16:
        store<u32>(out, load<u16>(values + index * 2));
        break;
      case Conversion.Narrow: {
        const low = load<i64>(values + index * 16);
        if (load<i64>(values + index * 16, 8) !== low >> 63 || (width === 4 && low !== <i64>(<i32>low))) return false;
        store<i64>(out, low);
        break;
      }
      default:
        store<u64>(out, bswap(load<u64>(values + index * 16, 8)));
        store<u64>(out, bswap(load<u64>(values + index * 16)), 8);
    }
    out += width;
  }
  return true;
}

/** `data` is where the byte at the first of the `offsets` lies. Returns the address after the values. */
export function plainStrings(offsets: usize, data: usize, picks: usize, count: usize, out: usize): usize {
  data -= load<u32>(offsets);
  for (let i: usize = 0; i < count; i++) {
    const at = offsets + inline.always(pickAt(picks, i)) * 4;
    const source = data + load<u32>(at);
    const size = load<u32>(at, 4) - load<u32>(at);
    store<u32>(out, size);
    out += 4;
    for (let done: u32 = 0; done < size; done += 32) {
      v128.store(out + done, v128.load(source + done));
      v128.store(out + done, v128.load(source + done, 16), 16);
    }
    out += size;
  }
  return out;
}

import { Order } from "./protocol";

const SIGN: u64 = (<u64>1) << 63;

function floatKey(bits: u64): u64 {
  return bits ^ (<u64>(<i64>bits >> 63) | SIGN);
}

/** An unsigned number that sorts as the value does. Only wide decimals and strings can differ where theirs are equal. */
function keyAt(at: usize, order: Order): u64 {
  switch (order) {
    case Order.Int32:
      return <u64>(<i64>load<i32>(at)) ^ SIGN;
    case Order.Int64:
      return load<u64>(at) ^ SIGN;
    case Order.Uint8:
      return load<u8>(at);
    case Order.Uint32:
      return load<u32>(at);
    case Order.Uint64:
      return load<u64>(at);
    case Order.Float16:
      return floatKey((<u64>load<u16>(at)) << 48);
    case Order.Float32:
      return floatKey((<u64>load<u32>(at)) << 32);
    case Order.Float64:
      return floatKey(load<u64>(at));
    case Order.Decimal:
      return bswap(load<u64>(at)) ^ SIGN;
    default:
      return inline.always(wordOf(at + 4, load<u32>(at)));
  }
}

/** The first eight of `size` bytes, high byte first, filled up with zeros. */
function wordOf(at: usize, size: u32): u64 {
  const word = bswap(load<u64>(at));
  return size >= 8 ? word : word & ~(<u64>-1 >> <u64>(size * 8));
}

/** For values whose keys are equal. */
function isBefore(a: usize, b: usize, order: Order): bool {
  if (order === Order.Decimal) return bswap(load<u64>(a, 8)) < bswap(load<u64>(b, 8));
  const shared = min(load<u32>(a), load<u32>(b));
  for (let done: u32 = 8; done < shared; done += 8) {
    const first = inline.always(wordOf(a + 4 + done, shared - done));
    const second = inline.always(wordOf(b + 4 + done, shared - done));
    if (first !== second) return first < second;
  }
  return load<u32>(a) < load<u32>(b);
}

function isNanAt(at: usize, order: Order): bool {
  if (order === Order.Float16) return (load<u16>(at) & 0x7fff) > 0x7c00;
  return order === Order.Float32 ? F32.isNaN(load<f32>(at)) : F64.isNaN(load<f64>(at));
}

function scan(at: usize, end: usize, width: usize, order: Order, report: usize): i32 {
  let least = at;
  let greatest = at;
  let leastKey = keyAt(at, order);
  let greatestKey = leastKey;
  let nans = 0;
  const mayTie = order >= Order.Decimal;
  for (; at < end; at += order === Order.Bytes ? 4 + <usize>load<u32>(at) : width) {
    if (order >= Order.Float16 && order <= Order.Float64) nans += <i32>inline.always(isNanAt(at, order));
    const key = inline.always(keyAt(at, order));
    if (key < leastKey || (mayTie && key === leastKey && isBefore(at, least, order))) {
      least = at;
      leastKey = key;
    }
    if (key > greatestKey || (mayTie && key === greatestKey && isBefore(greatest, at, order))) {
      greatest = at;
      greatestKey = key;
    }
  }
  store<u32>(report, least);
  store<u32>(report, greatest, 4);
  return nans;
}

/** Reports the addresses of the least and the greatest of one or more plain values. Returns how many are NaN. */
export function findBounds(at: usize, end: usize, width: usize, order: Order, report: usize): i32 {
  // The usual orders get loops of their own, with no choice left in them.
  if (order === Order.Int32) return inline.always(scan(at, end, 4, Order.Int32, report));
  if (order === Order.Int64) return inline.always(scan(at, end, 8, Order.Int64, report));
  if (order === Order.Bytes) return inline.always(scan(at, end, 0, Order.Bytes, report));
  return scan(at, end, width, order, report);
}

import { Order } from "./protocol";

const SIGN: u64 = (<u64>1) << 63;

function floatKey(bits: u64): u64 {
  return bits ^ (<u64>(<i64>bits >> 63) | SIGN);
}

function floatOfKey(key: u64): u64 {
  return key ^ (<u64>(<i64>~key >> 63) | SIGN);
}

/** An unsigned number that sorts as the value does. Only wide decimals and strings can differ where theirs are equal. */
function keyAt(at: usize, order: Order): u64 {
  switch (order) {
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
  return order === Order.Float16 ? (load<u16>(at) & 0x7fff) > 0x7c00 : F32.isNaN(load<f32>(at));
}

function scan(at: usize, end: usize, width: usize, order: Order, report: usize): i32 {
  let least = at;
  let greatest = at;
  let leastKey = keyAt(at, order);
  let greatestKey = leastKey;
  let nans = 0;
  const mayTie = order >= Order.Decimal;
  for (; at < end; at += order === Order.Bytes ? 4 + <usize>load<u32>(at) : width) {
    if (order === Order.Float16 || order === Order.Float32) nans += <i32>inline.always(isNanAt(at, order));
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

/** The bounds go after their addresses. */
function reportValues<T>(least: T, greatest: T, report: usize): void {
  store<u32>(report, report + 8);
  store<u32>(report, report + 16, 4);
  store<T>(report, least, 8);
  store<T>(report, greatest, 16);
}

/** For values whose own comparison is their order, which needs no branch. */
function scanIntegers<T>(at: usize, end: usize, report: usize): i32 {
  let least = load<T>(at);
  let greatest = least;
  for (; at < end; at += sizeof<T>()) {
    const value = load<T>(at);
    least = min<T>(least, value);
    greatest = max<T>(greatest, value);
  }
  reportValues<T>(least, greatest, report);
  return 0;
}

function scanDoubles(at: usize, end: usize, report: usize): i32 {
  let least = u64.MAX_VALUE;
  let greatest: u64 = 0;
  let nans = 0;
  for (; at < end; at += 8) {
    const bits = load<u64>(at);
    const key = inline.always(floatKey(bits));
    nans += <i32>((bits & ~SIGN) > reinterpret<u64>(Infinity));
    least = min(least, key);
    greatest = max(greatest, key);
  }
  reportValues<u64>(floatOfKey(least), floatOfKey(greatest), report);
  return nans;
}

/**
 * Reports the addresses of the least and the greatest of one or more plain values. Returns how many are NaN. `report`
 * has 24 bytes.
 */
export function findBounds(at: usize, end: usize, width: usize, order: Order, report: usize): i32 {
  // The usual orders get loops of their own, with no choice left in them.
  if (order === Order.Int32) return scanIntegers<i32>(at, end, report);
  if (order === Order.Int64) return scanIntegers<i64>(at, end, report);
  if (order === Order.Float64) return scanDoubles(at, end, report);
  if (order === Order.Bytes) return inline.always(scan(at, end, 0, Order.Bytes, report));
  return scan(at, end, width, order, report);
}

import { copyLoosely, DAMAGED } from "./copy";

const OVERFLOW: i32 = -2;

/** Repeats the `distance` bytes before `out`. */
function copyMatch(out: usize, distance: usize, size: usize): void {
  const from = out - distance;
  const end = out + size;
  // Each step doubles the pattern, until whole vectors of it can be copied.
  while (out - from < 16) {
    v128.store(out, v128.load(from));
    out += out - from;
    if (out >= end) return;
  }
  inline.always(copyLoosely(out, from, end - out));
}

/** What `copyShort` moves. */
const SHORT_BYTES: usize = 32;

/** Loads before it stores, so the source only has to end where the target starts. */
function copyShort(target: usize, source: usize): void {
  const second = v128.load(source, 16);
  v128.store(target, v128.load(source));
  v128.store(target, second, 16);
}

/** For each Snappy tag: a mask and an addend that give the distance from the two bytes after it, then the size. */
const SHORT_ELEMENTS = memory.data(256 * 8, 8);

/** A literal gets a distance that passes the checks of a match, and an element that is not short one that fails. */
function describeShortElements(): void {
  for (let tag: u32 = 0; tag < 256; tag++) {
    const kind = tag & 3;
    const size = kind === 1 ? ((tag >> 2) & 7) + 4 : (tag >> 2) + 1;
    const entry = SHORT_ELEMENTS + tag * 8;
    store<u32>(entry, size, 4);
    if (size > <u32>SHORT_BYTES || kind === 3) continue;
    store<u16>(entry, kind === 0 ? 0 : kind === 1 ? 0xff : 0xffff);
    store<u16>(entry, kind === 0 ? size : kind === 1 ? (tag & 0xe0) << 3 : 0, 2);
  }
}

describeShortElements();

const WINDOW_BYTES: usize = 1024;
/** A copy of some of Snappy's input, and of the short literal that may start at its end. */
const WINDOW = memory.data(<i32>(WINDOW_BYTES + 2 * SHORT_BYTES), 16);
/** For each byte of the window: how far the next element is, if a short one starts here. */
const STEPS = memory.data(<i32>(WINDOW_BYTES + 2 * SHORT_BYTES), 16);

/** An element can be found only from the one before. This makes that a single load, however the kinds alternate. */
function fillWindow(at: usize, size: usize): void {
  const kindBits = i8x16.splat(3);
  const sizeBits = i8x16(63, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  const leastSteps = i8x16(2, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  for (let i: usize = 0; i < size + SHORT_BYTES; i += 16) {
    const tags = v128.load(at + i);
    const kinds = v128.and(tags, kindBits);
    const literalSizes = v128.and(i16x8.shr_u(tags, 2), i8x16.swizzle(sizeBits, kinds));
    v128.store(i, tags, WINDOW);
    v128.store(i, i8x16.add(i8x16.swizzle(leastSteps, kinds), literalSizes), STEPS);
  }
}

/** Where `decodeShortElements` stopped in the window. */
let windowPosition: usize = 0;

/** Decodes until the window's end, or an element that is long, overlaps itself or is damaged. Returns the new `out`. */
function decodeShortElements(position: usize, windowSize: usize, target: usize, out: usize): usize {
  // Literals and matches alternate unpredictably, so they share one path with no branch between them.
  do {
    const tag = <usize>load<u8>(position, WINDOW);
    const entry = tag << 3;
    const size = <usize>load<u32>(entry, SHORT_ELEMENTS + 4);
    const masked = <usize>load<u16>(position, WINDOW + 1) & load<u16>(entry, SHORT_ELEMENTS);
    const distance = masked + load<u16>(entry, SHORT_ELEMENTS + 2);
    if (distance < size) break;
    // The heap starts at 64 KiB, so this cannot wrap.
    const from = out - distance;
    if (from < target) break;
    inline.always(copyShort(out, select<usize>(from, position + (WINDOW + 1), tag & 3)));
    out += size;
    position += <usize>load<u8>(position, STEPS);
  } while (position < windowSize);
  windowPosition = position;
  return out;
}

/** Decodes the elements that follow Snappy's length prefix, stopping once more than `enough` bytes are out. */
export function decompressSnappy(at: usize, end: usize, target: usize, capacity: usize, enough: usize): i32 {
  const outEnd = target + capacity;
  const stop = target + enough;
  let out = target;
  let windowStart = at;
  let windowEnd = at;
  while (at < end && out <= stop) {
    if (at >= windowEnd) {
      windowStart = at;
      windowEnd = at + min(WINDOW_BYTES, max(end - at, 2 * SHORT_BYTES) - 2 * SHORT_BYTES);
      if (windowEnd > at) fillWindow(at, windowEnd - at);
    }
    // Short elements give fewer than 16 bytes for each of theirs, so those that start this near cannot overflow.
    const reach = min(windowEnd - at, (max(min(stop, outEnd) - out, SHORT_BYTES) - SHORT_BYTES) >> 4);
    if (reach > 0) {
      const position = at - windowStart;
      out = decodeShortElements(position, position + reach, target, out);
      at = windowStart + windowPosition;
      if (windowPosition >= position + reach) continue;
    }
    const tag = <usize>load<u8>(at);
    const kind = tag & 3;
    const next = <usize>load<u32>(at, 1);
    let size = (tag >> 2) + 1;
    if (kind === 0) {
      at++;
      if (size > 60) {
        const sizeBytes = size - 60;
        size = (next & (<usize>0xffffffff >> (32 - 8 * sizeBytes))) + 1;
        at += sizeBytes;
        if (at > end || size === 0) return DAMAGED;
      }
      if (size > end - at) return DAMAGED;
      if (size > outEnd - out) return OVERFLOW;
      inline.always(copyLoosely(out, at, size));
      at += size;
    } else {
      let distance = select<usize>(((tag & 0xe0) << 3) | (next & 0xff), next & 0xffff, kind === 1);
      size = select<usize>(((tag >> 2) & 7) + 4, size, kind === 1);
      at += kind + 1;
      if (kind === 3) {
        distance = next;
        at++;
      }
      if (distance - 1 >= out - target) return DAMAGED;
      if (size > outEnd - out) return OVERFLOW;
      if (distance >= 16) inline.always(copyLoosely(out, out - distance, size));
      else copyMatch(out, distance, size);
    }
    out += size;
  }
  return at > end ? DAMAGED : <i32>(out - target);
}

/** Decodes one raw LZ4 block, stopping once more than `enough` bytes are out. */
export function decompressLz4(at: usize, end: usize, target: usize, capacity: usize, enough: usize): i32 {
  const outEnd = target + capacity;
  const shortEnd = end - SHORT_BYTES;
  const shortStop = min(target + enough, outEnd - 2 * SHORT_BYTES);
  let out = target;
  while (at < end) {
    // Most sequences have both sizes in their token.
    while (at < shortEnd) {
      if (out >= shortStop) break;
      const token = <usize>load<u8>(at);
      const literalSize = token >> 4;
      if (literalSize === 15) break;
      const matchSize = (token & 15) + 4;
      if (matchSize === 19) break;
      const distance = <usize>load<u16>(at + literalSize, 1);
      if (distance < matchSize) break;
      const match = out + literalSize;
      if (match - distance < target) break;
      v128.store(out, v128.load(at, 1));
      inline.always(copyShort(match, match - distance));
      out = match + matchSize;
      at += literalSize + 3;
    }
    const token = <usize>load<u8>(at++);
    let size = token >> 4;
    for (let more = size === 15; more; at++) {
      if (at >= end || size > end) return DAMAGED;
      size += load<u8>(at);
      more = load<u8>(at) === 255;
    }
    if (size > end - at) return DAMAGED;
    if (size > outEnd - out) return OVERFLOW;
    inline.always(copyLoosely(out, at, size));
    at += size;
    out += size;
    if (at === end || out - target > enough) return <i32>(out - target);

    const distance = <usize>load<u16>(at);
    at += 2;
    size = (token & 15) + 4;
    for (let more = size === 19; more; at++) {
      if (at >= end) return DAMAGED;
      if (size > capacity) return OVERFLOW;
      size += load<u8>(at);
      more = load<u8>(at) === 255;
    }
    if (distance - 1 >= out - target) return DAMAGED;
    if (size > outEnd - out) return OVERFLOW;
    if (distance >= 16) inline.always(copyLoosely(out, out - distance, size));
    else copyMatch(out, distance, size);
    out += size;
  }
  // A block ends in literals.
  return DAMAGED;
}

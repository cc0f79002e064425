export function allocateBitmap(bitCount: number): Uint8Array {
  return new Uint8Array((bitCount + 7) >>> 3);
}

export function getBit(bitmap: Uint8Array, index: number): number {
  return (bitmap[index >>> 3] >>> (index & 7)) & 1;
}

export function setBit(bitmap: Uint8Array, index: number): void {
  bitmap[index >>> 3] |= 1 << (index & 7);
}

export function isValid(validity: Uint8Array | null, index: number): boolean {
  return validity === null || getBit(validity, index) === 1;
}

/** How many bits of each byte are set. */
export const ONES_IN_BYTE: Uint8Array = new Uint8Array(256);
for (let byte = 1; byte < 256; byte++) ONES_IN_BYTE[byte] = ONES_IN_BYTE[byte >>> 1] + (byte & 1);

/** How many of the first `length` bits are set. */
export function countBits(bitmap: Uint8Array, length: number): number {
  let count = 0;
  for (let i = 0; i < length >>> 3; i++) count += ONES_IN_BYTE[bitmap[i]];
  for (let i = length & ~7; i < length; i++) count += getBit(bitmap, i);
  return count;
}

/** Sets the bits from `start` up to, not including, `end`. */
export function setBits(bitmap: Uint8Array, start: number, end: number): void {
  let index = start;
  for (; index < end && (index & 7) !== 0; index++) setBit(bitmap, index);
  const wholeEnd = end & ~7;
  if (index < wholeEnd) {
    bitmap.fill(0xff, index >>> 3, wholeEnd >>> 3);
    index = wholeEnd;
  }
  for (; index < end; index++) setBit(bitmap, index);
}

/** Copies bits into a stretch of `target` that is still clear. */
export function copyBits(source: Uint8Array, start: number, count: number, target: Uint8Array, at: number): void {
  let done = 0;
  for (; done < count && ((at + done) & 7) !== 0; done++) if (getBit(source, start + done)) setBit(target, at + done);
  const shift = (start + done) & 7;
  for (; done + 8 <= count; done += 8) {
    const from = (start + done) >>> 3;
    target[(at + done) >>> 3] =
      shift === 0 ? source[from] : (source[from] >>> shift) | (source[from + 1] << (8 - shift));
  }
  for (; done < count; done++) if (getBit(source, start + done)) setBit(target, at + done);
}

/** Packs flags of 0 or 1 into bits. */
export function packBits(flags: Uint8Array): Uint8Array {
  const bitmap = allocateBitmap(flags.length);
  const words = new DataView(flags.buffer, flags.byteOffset, flags.length);
  const wholeBytes = flags.length >>> 3;
  for (let i = 0; i < wholeBytes; i++) {
    // The multiplication gathers one bit from each of four bytes into the top byte.
    const eight = words.getInt32(i * 8, true) | (words.getInt32(i * 8 + 4, true) << 4);
    bitmap[i] = Math.imul(eight, 0x01020408) >>> 24;
  }
  for (let i = wholeBytes * 8; i < flags.length; i++) if (flags[i]) setBit(bitmap, i);
  return bitmap;
}

/** The bits that are set in both, where `null` has all set. */
export function intersectBitmaps(a: Uint8Array | null, b: Uint8Array | null): Uint8Array | null {
  return a && b ? a.map((bits, i) => bits & b[i]) : (a ?? b);
}

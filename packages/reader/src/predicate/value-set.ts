import type { BytesColumn, FixedColumn } from "../column/column.ts";

const EMPTY = -1;

/** The 32-bit words of a column that is at least four bytes wide, low word first. */
export function wordsOf({ values }: FixedColumn): Int32Array {
  return values instanceof Int32Array
    ? values
    : new Int32Array(values.buffer, values.byteOffset, values.byteLength / 4);
}

/** An open-addressing table of positions in a column of distinct values. */
abstract class HashSlots {
  protected readonly slots: Int32Array;
  protected readonly shift: number;

  constructor(count: number) {
    // A sparse table lets most misses end at their first slot.
    this.shift = Math.clz32(Math.max(count, 32) * 4);
    this.slots = new Int32Array(2 ** (32 - this.shift)).fill(EMPTY);
  }

  protected insert(hash: number, position: number): void {
    let slot = hash >>> this.shift;
    while (this.slots[slot] !== EMPTY) slot = this.after(slot);
    this.slots[slot] = position;
  }

  protected after(slot: number): number {
    return (slot + 1) & (this.slots.length - 1);
  }
}

/** A set of fixed-width values that are equal when their bits are. */
export class WordSet extends HashSlots {
  private readonly members: Int32Array;
  private readonly size: number;
  /** 1 at the top bits of the hash of each member's low word. So few are set that one look turns most other values away. */
  private readonly marks: Uint8Array;

  constructor(members: FixedColumn) {
    super(members.length);
    this.members = wordsOf(members);
    this.size = members.width / 4;
    this.marks = new Uint8Array(this.slots.length * 4);
    const markShift = this.shift - 2;
    for (let i = 0; i < members.length; i++) {
      this.insert(this.hash(this.members, i), i);
      this.marks[mixHash(0, this.members[i * this.size]) >>> markShift] = 1;
    }
  }

  /** Writes to `kept` those of `rows` that are members or, if not `wanted`, are not. Returns their number. */
  keep(words: Int32Array, wanted: boolean, rows: Int32Array, kept: Int32Array): number {
    const { marks, size } = this;
    const markShift = this.shift - 2;
    let count = 0;
    if (wanted && rows.length * size === words.length) {
      // Every row is tested, as in a page that is searched for a few keys.
      for (let at = nextMarked(words, 0, size, marks, markShift); at < words.length; ) {
        if (this.has(words, at / size)) kept[count++] = at / size;
        at = nextMarked(words, at + size, size, marks, markShift);
      }
      return count;
    }
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const isMember = marks[mixHash(0, words[row * size]) >>> markShift] === 1 && this.has(words, row);
      if (isMember === wanted) kept[count++] = row;
    }
    return count;
  }

  private has(words: Int32Array, row: number): boolean {
    const { slots, members, size } = this;
    for (let slot = this.hash(words, row) >>> this.shift; slots[slot] !== EMPTY; slot = this.after(slot)) {
      let same = 0;
      while (same < size && members[slots[slot] * size + same] === words[row * size + same]) same++;
      if (same === size) return true;
    }
    return false;
  }

  private hash(words: Int32Array, row: number): number {
    let hash = 0;
    for (let i = 0; i < this.size; i++) hash = mixHash(hash, words[row * this.size + i]);
    return hash;
  }
}

/** The first of every `size`th word from `from` on whose mark is set, or else the end. */
function nextMarked(words: Int32Array, from: number, size: number, marks: Uint8Array, shift: number): number {
  const end = words.length;
  let at = from;
  while (at < end && marks[mixHash(0, words[at]) >>> shift] === 0) at += size;
  return at;
}

export class BytesSet extends HashSlots {
  private readonly members: BytesColumn;

  constructor(members: BytesColumn) {
    super(members.length);
    this.members = members;
    const { data, offsets } = members;
    for (let i = 0; i < members.length; i++) this.insert(hashBytes(data, offsets[i], offsets[i + 1]), i);
  }

  has(text: Uint8Array, start: number, end: number): boolean {
    const { slots } = this;
    const { data, offsets } = this.members;
    for (let slot = hashBytes(text, start, end) >>> this.shift; slots[slot] !== EMPTY; slot = this.after(slot)) {
      if (compareBytes(text, start, end, data, offsets[slots[slot]], offsets[slots[slot] + 1]) === 0) return true;
    }
    return false;
  }
}

/** Orders two stretches of bytes, without the cost of making views or of a native call. */
export function compareBytes(
  a: Uint8Array,
  aStart: number,
  aEnd: number,
  b: Uint8Array,
  bStart: number,
  bEnd: number,
): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart);
  for (let i = 0; i < shared; i++) {
    const difference = a[aStart + i] - b[bStart + i];
    if (difference !== 0) return difference;
  }
  return aEnd - aStart - (bEnd - bStart);
}

export function hashBytes(data: Uint8Array, start: number, end: number): number {
  let hash = end - start;
  let at = start;
  for (; at + 4 <= end; at += 4)
    hash = mixHash(hash, data[at] | (data[at + 1] << 8) | (data[at + 2] << 16) | (data[at + 3] << 24));
  for (; at < end; at++) hash = mixHash(hash, data[at]);
  return hash;
}

export function mixHash(hash: number, word: number): number {
  return Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
}

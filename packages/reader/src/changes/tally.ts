// Counts rows without holding them. A row is known by 96 bits of a hash whose seeds no writer of rows can know.
import { getRandomValues } from "node:crypto";
import { bytesOf } from "@paimon-scan/base/bytes";
import type { Steps } from "@paimon-scan/base/steps";
import { isValid } from "../column/bitmap.ts";
import type { Batch, Column } from "../column/column.ts";

/**
 * Four words for each row. The first is the same in every process, so it may decide where a row goes. The others tell
 * rows apart.
 */
export type Fingerprints = Int32Array;

const WORDS = 4;
const seedOf = (fixed: number): Fingerprints => getRandomValues(new Int32Array(WORDS)).with(0, fixed);
const NULL = seedOf(-1);
/** By depth. With one seed, a child's hash could equal its parent's so far, and the two would cancel out. */
const starts: Fingerprints[] = [];
const FIRST_SLOTS = 1024;
const MAX_LOAD = 3 / 4;

export function* fingerprintsOf({ rowCount, columns }: Batch, depth = 0): Steps<Fingerprints> {
  starts[depth] ??= seedOf(depth);
  const prints = new Int32Array(WORDS * rowCount);
  for (let at = 0; at < prints.length; at++) prints[at] = starts[depth][at % WORDS];
  for (const column of columns) {
    const children = column.layout === "list" ? [column.child] : column.layout === "struct" ? column.children : [];
    const childRows = column.layout === "struct" ? rowCount : (children[0]?.length ?? 0);
    absorb(column, prints, yield* fingerprintsOf({ rowCount: childRows, columns: children }, depth + 1));
    yield;
  }
  return prints;
}

/** Which of `count` groups a row is in. */
export function groupOf(prints: Fingerprints, row: number, count: number): number {
  return (prints[WORDS * row] >>> 0) % count;
}

function absorb(column: Column, prints: Fingerprints, ofChildren: Fingerprints): void {
  const bytes =
    column.layout === "fixed" ? bytesOf(column.values) : column.layout === "bytes" ? column.data : undefined;
  const view = bytes && new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let row = 0, at = 0; row < column.length; row++, at += WORDS) {
    if (!isValid(column.validity, row)) mixPrint(prints, at, NULL, 0);
    else if (column.layout === "struct") mixPrint(prints, at, ofChildren, at);
    else if (column.layout === "fixed") mixBytes(prints, at, view as DataView, row * column.width, column.width);
    else {
      const start = column.offsets[row];
      const length = column.offsets[row + 1] - start;
      mix(prints, at, length, length, length, length);
      if (view) mixBytes(prints, at, view, start, length);
      else for (let i = start; i < start + length; i++) mixPrint(prints, at, ofChildren, WORDS * i);
    }
  }
}

function mixBytes(prints: Fingerprints, at: number, view: DataView, start: number, length: number): void {
  const end = start + length;
  let from = start;
  for (; from + 4 <= end; from += 4) {
    const word = view.getInt32(from, true);
    mix(prints, at, word, word, word, word);
  }
  if (from === end) return;
  let rest = 0;
  for (; from < end; from++) rest = (rest << 8) | view.getUint8(from);
  mix(prints, at, rest, rest, rest, rest);
}

function mixPrint(prints: Fingerprints, at: number, other: Fingerprints, from: number): void {
  mix(prints, at, other[from], other[from + 1], other[from + 2], other[from + 3]);
}

function mix(prints: Fingerprints, at: number, a: number, b: number, c: number, d: number): void {
  prints[at] = scramble(prints[at] ^ a, 0x9e3779b1);
  prints[at + 1] = scramble(prints[at + 1] ^ b, 0x85ebca6b);
  prints[at + 2] = scramble(prints[at + 2] ^ c, 0xc2b2ae35);
  prints[at + 3] = scramble(prints[at + 3] ^ d, 0x27d4eb2f);
}

/** One to one. With a single product, a change of the top bit would come out the same whatever the seed. */
function scramble(word: number, factor: number): number {
  const once = Math.imul(word ^ (word >>> 16), factor);
  const twice = Math.imul(once ^ (once >>> 15), 0x7feb352d);
  return twice ^ (twice >>> 16);
}

/** A bag of rows. */
export class Tally {
  /** A slot has a fingerprint whose first word is the count plus one, or 0 if the slot is free. */
  private slots = new Int32Array(WORDS * FIRST_SLOTS);
  private used = 0;

  has(prints: Fingerprints, row: number): boolean {
    return this.slots[this.slotOf(prints, WORDS * row)] > 1;
  }

  add(prints: Fingerprints, row: number): void {
    const slot = this.slotOf(prints, WORDS * row);
    if (this.slots[slot] > 0) {
      this.slots[slot]++;
      return;
    }
    this.store(slot, 2, prints, WORDS * row);
    if (++this.used * WORDS > MAX_LOAD * this.slots.length) this.grow();
  }

  /** Takes one such row out. False if there is none. */
  take(prints: Fingerprints, row: number): boolean {
    const slot = this.slotOf(prints, WORDS * row);
    if (this.slots[slot] <= 1) return false;
    this.slots[slot]--;
    return true;
  }

  private slotOf(prints: Fingerprints, at: number): number {
    const { slots } = this;
    const mask = slots.length - WORDS;
    for (let slot = prints[at + 1] & mask; ; slot = (slot + WORDS) & mask) {
      if (slots[slot] === 0) return slot;
      if (slots[slot + 1] !== prints[at + 1]) continue;
      if (slots[slot + 2] === prints[at + 2] && slots[slot + 3] === prints[at + 3]) return slot;
    }
  }

  private store(slot: number, first: number, prints: Fingerprints, at: number): void {
    this.slots[slot] = first;
    for (let word = 1; word < WORDS; word++) this.slots[slot + word] = prints[at + word];
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(2 * old.length);
    for (let at = 0; at < old.length; at += WORDS) if (old[at] > 0) this.store(this.slotOf(old, at), old[at], old, at);
  }
}

// Counts rows without holding them. A row is known by 96 bits of a hash whose seeds no writer of rows can know.

import { getRandomValues } from "node:crypto";
import type { Steps } from "@paimon-scan/base/steps";
import type { Batch, Column } from "../column/column.ts";
import { withCopies } from "../kernels/calls.ts";
import type { Slice } from "../scan/split.ts";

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
  prints.set(starts[depth].subarray(0, prints.length));
  for (let filled = WORDS; filled < prints.length; filled *= 2) prints.copyWithin(filled, 0, filled);
  for (const column of columns) {
    const children = column.layout === "list" ? [column.child] : column.layout === "struct" ? column.children : [];
    const childRows = column.layout === "struct" ? rowCount : (children[0]?.length ?? 0);
    absorb(column, prints, yield* fingerprintsOf({ rowCount: childRows, columns: children }, depth + 1));
    yield;
  }
  return prints;
}

function absorb(column: Column, prints: Fingerprints, ofChildren: Fingerprints): void {
  const isFlat = column.layout === "fixed" || column.layout === "bytes";
  const items = column.layout === "fixed" ? column.values : column.layout === "bytes" ? column.data : ofChildren;
  const width = column.layout === "fixed" ? column.width : isFlat ? 1 : WORDS * 4;
  const inputs = [column.validity, NULL, "offsets" in column ? column.offsets : null, items];
  withCopies(inputs, [prints], ({ kernels }, [validity, nullPrint, offsets, itemsAt], [printsAt]) =>
    kernels.absorbColumn(printsAt, column.length, validity, nullPrint, offsets, itemsAt, width, +!isFlat),
  );
}

/** A bag of rows. */
export class Tally {
  /** A slot has a fingerprint whose first word is the count plus one, or 0 if the slot is free. */
  private slots: Int32Array;
  private used = 0;

  /** `addAll` and `takeAll` pass over the rows outside `share`. */
  constructor(
    expectedRows = 0,
    private readonly share: Slice = { index: 0, count: 1 },
  ) {
    this.slots = new Int32Array(WORDS * 2 ** Math.ceil(Math.log2(Math.max(FIRST_SLOTS, expectedRows / MAX_LOAD))));
  }

  addAll(prints: Fingerprints): void {
    for (let row = 0; row < prints.length / WORDS; row++) if (this.covers(prints, row)) this.add(prints, row);
  }

  /** Takes out what it has of these rows. Returns the positions of those that it had, or of those that it had not. */
  takeAll(prints: Fingerprints, had: boolean): Int32Array {
    const positions = new Int32Array(prints.length / WORDS);
    let count = 0;
    for (let row = 0; row < positions.length; row++) {
      if (this.covers(prints, row) && this.take(prints, row) === had) positions[count++] = row;
    }
    return positions.subarray(0, count);
  }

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

  private covers(prints: Fingerprints, row: number): boolean {
    return (prints[WORDS * row] >>> 2) % this.share.count === this.share.index;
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

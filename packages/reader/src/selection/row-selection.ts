import { assert } from "@paimon-scan/base/errors";

/**
 * A set of row numbers: where statistics, indexes, deletion vectors and the probe meet. It is immutable, and holds
 * ascending runs that neither touch nor overlap.
 */
export class RowSelection {
  static readonly EMPTY: RowSelection = new RowSelection(new Float64Array(0), 0);

  /** `start, end` of each run in turn, the end not included. Doubles hold a table's row IDs beyond 32 bits. */
  readonly bounds: Float64Array;
  readonly count: number;

  /** Use `RowSelectionBuilder`, which keeps the invariants. */
  constructor(bounds: Float64Array, count: number) {
    this.bounds = bounds;
    this.count = count;
  }

  static range(start: number, end: number): RowSelection {
    return end > start ? new RowSelection(Float64Array.of(start, end), end - start) : RowSelection.EMPTY;
  }

  /** From the `bounds` of another selection, as a split carries them. */
  static fromBounds(bounds: ArrayLike<number>): RowSelection {
    const builder = new RowSelectionBuilder();
    for (let i = 0; i < bounds.length; i += 2) builder.addRange(bounds[i], bounds[i + 1]);
    return builder.build();
  }

  /** From row numbers in any order. */
  static fromRows(rows: ArrayLike<number>): RowSelection {
    const builder = new RowSelectionBuilder();
    const sorted = new Float64Array(rows).sort();
    for (let i = 0; i < sorted.length; i++) builder.addRange(sorted[i], sorted[i] + 1);
    return builder.build();
  }

  /** Joins selections of which each lies after the one before. */
  static concat(parts: readonly RowSelection[]): RowSelection {
    if (parts.length === 1) return parts[0];
    const bounds = new Float64Array(parts.reduce((total, part) => total + part.bounds.length, 0));
    let used = 0;
    let count = 0;
    for (const part of parts) {
      const touches = Number(used > 0 && bounds[used - 1] === part.bounds[0]);
      bounds.set(part.bounds.subarray(touches), used - touches);
      used += part.bounds.length - 2 * touches;
      count += part.count;
    }
    return new RowSelection(bounds.subarray(0, used), count);
  }

  get isEmpty(): boolean {
    return this.count === 0;
  }

  get start(): number {
    return this.isEmpty ? 0 : this.bounds[0];
  }

  /** One past the last row. */
  get end(): number {
    return this.isEmpty ? 0 : this.bounds[this.bounds.length - 1];
  }

  /** The position in `bounds` of the first run that ends after `row`. */
  seek(row: number): number {
    let low = 0;
    let high = this.bounds.length >>> 1;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.bounds[2 * middle + 1] <= row) low = middle + 1;
      else high = middle;
    }
    return 2 * low;
  }

  overlaps(start: number, end: number): boolean {
    const at = this.seek(start);
    return start < end && at < this.bounds.length && this.bounds[at] < end;
  }

  /** The rows from `start` up to, not including, `end`. */
  within(start: number, end: number): RowSelection {
    if (start <= this.start && end >= this.end) return this;
    if (!this.overlaps(start, end)) return RowSelection.EMPTY;
    const last = this.seek(end);
    const bounds = this.bounds.slice(this.seek(start), this.bounds[last] < end ? last + 2 : last);
    bounds[0] = Math.max(bounds[0], start);
    bounds[bounds.length - 1] = Math.min(bounds[bounds.length - 1], end);
    return new RowSelection(bounds, countIn(bounds));
  }

  /** The first `count` rows at or after `from`. */
  first(count: number, from = 0): RowSelection {
    if (count >= this.count && from <= this.start) return this;
    return this.within(from, this.endOfFirst(count, from));
  }

  /** One past the last of the first `count` rows at or after `from`, or of all rows if there are fewer. */
  endOfFirst(count: number, from: number): number {
    const { bounds } = this;
    let missing = count;
    for (let at = this.seek(from); at < bounds.length; at += 2) {
      const start = Math.max(from, bounds[at]);
      if (start + missing <= bounds[at + 1]) return start + missing;
      missing -= bounds[at + 1] - start;
    }
    return this.end;
  }

  /** Consecutive parts of at most `size` rows. */
  *chunks(size: number): Generator<RowSelection> {
    for (let part = this.first(size); !part.isEmpty; part = this.first(size, part.end)) yield part;
  }

  shift(delta: number): RowSelection {
    const bounds = this.bounds.map((bound) => bound + delta);
    return new RowSelection(bounds, this.count);
  }

  intersect(other: RowSelection): RowSelection {
    const [few, many] = this.bounds.length <= other.bounds.length ? [this, other] : [other, this];
    if (few.bounds.length === 2) return many.within(few.start, few.end);
    const builder = new RowSelectionBuilder();
    for (let at = 0; at < few.bounds.length; at += 2) many.copyWithin(few.bounds[at], few.bounds[at + 1], builder);
    return builder.build();
  }

  union(other: RowSelection): RowSelection {
    const builder = new RowSelectionBuilder();
    const [a, b] = [this.bounds, other.bounds];
    for (let i = 0, j = 0; i < a.length || j < b.length; ) {
      if (j >= b.length || (i < a.length && a[i] <= b[j])) builder.addRange(a[i++], a[i++]);
      else builder.addRange(b[j++], b[j++]);
    }
    return builder.build();
  }

  subtract(other: RowSelection): RowSelection {
    if (!other.overlaps(this.start, this.end)) return this;
    const builder = new RowSelectionBuilder();
    let gapStart = this.start;
    for (let at = other.seek(this.start); at < other.bounds.length && gapStart < this.end; at += 2) {
      this.copyWithin(gapStart, other.bounds[at], builder);
      gapStart = other.bounds[at + 1];
    }
    this.copyWithin(gapStart, this.end, builder);
    return builder.build();
  }

  /** The rows at these ascending positions among the selected ones: picking 0 and 2 of {5, 8, 9} gives {5, 9}. */
  pick(positions: Int32Array): RowSelection {
    if (positions.length === this.count) return this;
    if (this.bounds.length === 2) return new RowSelection(runsAt(positions, this.start), positions.length);
    const builder = new RowSelectionBuilder();
    let at = 0;
    let rowsBefore = 0;
    for (let i = 0; i < positions.length; i++) {
      while (positions[i] - rowsBefore >= this.bounds[at + 1] - this.bounds[at]) {
        rowsBefore += this.bounds[at + 1] - this.bounds[at];
        at += 2;
      }
      const row = this.bounds[at] + positions[i] - rowsBefore;
      builder.addRange(row, row + 1);
    }
    return builder.build();
  }

  /** Every row, counted from `base`. */
  toIndices(base = 0): Int32Array {
    const indices = new Int32Array(this.count);
    let next = 0;
    for (let at = 0; at < this.bounds.length; at += 2) {
      const end = this.bounds[at + 1] - base;
      for (let row = this.bounds[at] - base; row < end; row++) indices[next++] = row;
    }
    return indices;
  }

  private copyWithin(start: number, end: number, builder: RowSelectionBuilder): void {
    for (let at = this.seek(start); at < this.bounds.length && this.bounds[at] < end; at += 2) {
      builder.addRange(Math.max(start, this.bounds[at]), Math.min(end, this.bounds[at + 1]));
    }
  }
}

/** The number of rows in a selection's `bounds`. */
export function countIn(bounds: ArrayLike<number>): number {
  let count = 0;
  for (let at = 0; at < bounds.length; at += 2) count += bounds[at + 1] - bounds[at];
  return count;
}

/** Reused, since room for the worst case each time would have the thread's heap collected. */
let runBounds = new Int32Array(0);

/** The bounds of the runs of consecutive positions, counted from `base`. */
function runsAt(positions: Int32Array, base: number): Float64Array {
  if (runBounds.length < 2 * positions.length + 2) runBounds = new Int32Array(2 * positions.length + 2);
  const bounds = new Float64Array(runBounds.subarray(0, findRuns(positions, runBounds)));
  if (base !== 0) for (let at = 0; at < bounds.length; at++) bounds[at] += base;
  return bounds;
}

/** Returns the number of bounds. No branch depends on where a run ends. */
function findRuns(positions: Int32Array, bounds: Int32Array): number {
  let used = 0;
  for (let i = 0, end = -1, count = positions.length; i < count; i++) {
    const position = positions[i];
    bounds[used] = position;
    used += 2 * +(position !== end);
    end = position + 1;
    bounds[used - 1] = end;
  }
  return used;
}

export class RowSelectionBuilder {
  private bounds = new Float64Array(8);
  private used = 0;
  private count = 0;

  /** Starts must not descend; ranges may be empty, touch or overlap. */
  addRange(start: number, end: number): void {
    if (end <= start) return;
    if (this.used > 0 && start <= this.bounds[this.used - 1]) {
      assert(start >= this.bounds[this.used - 2], "Row numbers are out of order.");
      const growth = Math.max(0, end - this.bounds[this.used - 1]);
      this.bounds[this.used - 1] += growth;
      this.count += growth;
      return;
    }
    if (this.used === this.bounds.length) {
      const larger = new Float64Array(this.used * 4);
      larger.set(this.bounds);
      this.bounds = larger;
    }
    this.bounds[this.used++] = start;
    this.bounds[this.used++] = end;
    this.count += end - start;
  }

  build(): RowSelection {
    return this.used === 0 ? RowSelection.EMPTY : new RowSelection(this.bounds.slice(0, this.used), this.count);
  }
}

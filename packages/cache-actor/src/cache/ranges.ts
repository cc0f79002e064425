import { mapped } from "@paimon-scan/base/arrays";
import { type ByteRange, endOf } from "@paimon-scan/storage/byte-source";

export function between(start: number, end: number): ByteRange {
  return { offset: start, length: end - start };
}

export function totalLength(ranges: readonly ByteRange[]): number {
  return ranges.reduce((sum, range) => sum + range.length, 0);
}

/** From the start of the first range to the end of the last. */
export function spanOf(sorted: readonly ByteRange[]): ByteRange {
  return between(sorted[0].offset, endOf(sorted[sorted.length - 1]));
}

/** In a sorted, disjoint list, the index of the first range that ends after `offset`. */
export function firstEndingAfter(sorted: readonly ByteRange[], offset: number): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (endOf(sorted[middle]) <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The members of a sorted, disjoint list that share a byte with `range`. */
export function overlapping<T extends ByteRange>(sorted: readonly T[], range: ByteRange): T[] {
  if (range.length === 0) return [];
  const first = firstEndingAfter(sorted, range.offset);
  let last = first;
  while (last < sorted.length && sorted[last].offset < endOf(range)) last++;
  return sorted.slice(first, last);
}

export function intersection(a: ByteRange, b: ByteRange): ByteRange {
  return between(Math.max(a.offset, b.offset), Math.min(endOf(a), endOf(b)));
}

/** The parts of a sorted, disjoint list that lie inside `range`. */
export function within(sorted: readonly ByteRange[], range: ByteRange): ByteRange[] {
  return mapped(overlapping(sorted, range), (member) => intersection(member, range));
}

/** The parts of `range` that a sorted, disjoint list does not cover. */
export function uncovered(sorted: readonly ByteRange[], range: ByteRange): ByteRange[] {
  const gaps: ByteRange[] = [];
  let position = range.offset;
  for (const member of overlapping(sorted, range)) {
    if (member.offset > position) gaps.push(between(position, member.offset));
    position = endOf(member);
  }
  if (position < endOf(range)) gaps.push(between(position, endOf(range)));
  return gaps;
}

/** Takes the bytes of `range` out of a sorted, disjoint list. */
export function removeFrom(sorted: ByteRange[], range: ByteRange): void {
  const hit = overlapping(sorted, range);
  if (hit.length === 0) return;
  sorted.splice(firstEndingAfter(sorted, range.offset), hit.length, ...uncovered([range], spanOf(hit)));
}

/** Puts the bytes of `range` into a sorted, disjoint list. */
export function addTo(sorted: ByteRange[], range: ByteRange): void {
  removeFrom(sorted, range);
  sorted.splice(firstEndingAfter(sorted, range.offset), 0, range);
}

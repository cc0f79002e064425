// Most files of a large table fail a filter on an integer or a date. That shows in the bytes of their bounds, at a tenth
// of the cost of decoding and judging them. A file that it does not show for is judged as usual.
import { conjunctsOf, isLeaf, type Leaf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import type { DataType } from "@paimon-scan/reader/types/data-type";
import { COUNT_BYTES, headerBytes, int32At, MAX_COMPACT_DECIMAL } from "../binary-row/read.ts";
import type { StatsInPlace } from "../manifest/stats.ts";

/** No row passes unless the column at `position` of the statistics has a value from `least` to `greatest`. */
export interface IntegerSpan {
  position: number;
  isLong: boolean;
  /** Rounded, which keeps their order with any safe integer. */
  least: number;
  greatest: number;
}

/** `predicate` is in the file's types. `positionOf` is absent for a field that is not judged by its statistics. */
export function integerSpansOf(predicate: Predicate, positionOf: (leaf: Leaf) => number | undefined): IntegerSpan[] {
  return conjunctsOf(predicate).flatMap((leaf) => {
    if (!isLeaf(leaf)) return [];
    const [position, width] = [positionOf(leaf), slotWidth(leaf.field.type)];
    const ends = position !== undefined && width !== undefined && endsOf(leaf);
    return ends ? { position, isLong: width === 8, least: Number(ends[0]), greatest: Number(ends[1]) } : [];
  });
}

function slotWidth(type: DataType): number | undefined {
  if (type.kind === "int32" || type.kind === "date") return 4;
  return type.kind === "int64" || (type.kind === "decimal" && type.precision <= MAX_COMPACT_DECIMAL) ? 8 : undefined;
}

function endsOf(leaf: Leaf): [least: unknown, greatest: unknown] | undefined {
  switch (leaf.op) {
    case "eq":
      return [leaf.value, leaf.value];
    case "lt":
    case "le":
      return [-Infinity, leaf.value];
    case "gt":
    case "ge":
      return [leaf.value, Infinity];
    case "in":
      return [leaf.values[0], leaf.values.at(-1)];
    case "within": {
      const { edges, startsInside } = leaf;
      const endsInside = (edges.length % 2 === 0) === startsInside;
      return [startsInside ? -Infinity : edges[0], endsInside ? Infinity : edges.at(-1)];
    }
    default:
      return undefined;
  }
}

/** True only of statistics that `readStats` would believe. */
export function liesOutside(stats: StatsInPlace, span: IntegerSpan, rowCount: number): boolean {
  const nullCount = stats.nullCount(span.position) ?? Number.NaN;
  if (nullCount < 0 || nullCount >= rowCount) return false;
  const { blobs } = stats.arrays;
  const min = integerIn(blobs, stats.minStart, stats.maxStart, span);
  const max = integerIn(blobs, stats.maxStart, stats.maxEnd, span);
  return min <= max && (max < span.least || min > span.greatest);
}

/** NaN if it is null, is not there, or is no safe integer. */
function integerIn(row: Uint8Array, start: number, end: number, { position, isLong }: IntegerSpan): number {
  if (end - start < COUNT_BYTES || (row[start] | row[start + 1]) !== 0) return Number.NaN;
  const count = (row[start + 2] << 8) | row[start + 3];
  const slots = start + COUNT_BYTES + headerBytes(count);
  if (position >= count || slots + 8 * count > end) return Number.NaN;
  if ((row[start + COUNT_BYTES + 1 + (position >>> 3)] >>> (position & 7)) & 1) return Number.NaN;
  const low = int32At(row, slots + 8 * position);
  if (!isLong) return low;
  const value = int32At(row, slots + 8 * position + 4) * 2 ** 32 + (low >>> 0);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : Number.NaN;
}

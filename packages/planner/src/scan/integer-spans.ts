// Most files of a large table fail a filter on an integer, a date or a time. That shows in the bytes of their bounds, at a
// tenth of the cost of decoding and judging them. A file that it does not show for is judged as usual.
import { LARGEST_SHIFT_SECONDS } from "@paimon-scan/reader/predicate/altered-times";
import { conjunctsOf, isLeaf, type Leaf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { type DataType, timestampUnit, UNITS_PER_SECOND } from "@paimon-scan/reader/types/data-type";
import { COUNT_BYTES, headerBytes, int32At, MAX_COMPACT_DECIMAL, MAX_COMPACT_TIMESTAMP } from "../binary-row/read.ts";
import type { StatsInPlace } from "../manifest/stats.ts";

/** What lies in a bound's slot. A fine time's has its nanoseconds, and points at its milliseconds. */
type Slot = "int" | "long" | "fine time";

/** An ORC file's times may lie so far beyond its bounds. A second more covers all rounding. */
const MARGIN_MILLIS = 1000 * (Number(LARGEST_SHIFT_SECONDS) + 1);

/** No row passes unless the column at `position` of the statistics has a value from `least` to `greatest`. */
export interface IntegerSpan {
  position: number;
  slot: Slot;
  /** Rounded, which keeps their order with any safe integer. A timestamp's are in milliseconds. */
  least: number;
  greatest: number;
}

/** `predicate` is in the file's types. `positionOf` is absent for a field that is not judged by its statistics. */
export function integerSpansOf(predicate: Predicate, positionOf: (leaf: Leaf) => number | undefined): IntegerSpan[] {
  return conjunctsOf(predicate).flatMap((leaf) => {
    if (!isLeaf(leaf)) return [];
    const { type } = leaf.field;
    const [position, slot, ends] = [positionOf(leaf), slotOf(type), endsOf(leaf)];
    if (position === undefined || !slot || !ends) return [];
    const [least, greatest] = ends.map(Number);
    if (type.kind !== "timestamp") return { position, slot, least, greatest };
    const perMilli = Number(UNITS_PER_SECOND[timestampUnit(type.precision)]) / 1000;
    return { position, slot, least: least / perMilli - MARGIN_MILLIS, greatest: greatest / perMilli + MARGIN_MILLIS };
  });
}

function slotOf(type: DataType): Slot | undefined {
  if (type.kind === "int32" || type.kind === "date") return "int";
  if (type.kind === "timestamp") return type.precision <= MAX_COMPACT_TIMESTAMP ? "long" : "fine time";
  const isLong = type.kind === "int64" || (type.kind === "decimal" && type.precision <= MAX_COMPACT_DECIMAL);
  return isLong ? "long" : undefined;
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
  const isInOrder = min < max || (min === max && span.slot !== "fine time");
  return isInOrder && (max < span.least || min > span.greatest);
}

/** NaN if it is null, is not there, or is no safe integer. */
function integerIn(row: Uint8Array, start: number, end: number, { position, slot }: IntegerSpan): number {
  if (end - start < COUNT_BYTES || (row[start] | row[start + 1]) !== 0) return Number.NaN;
  const count = (row[start + 2] << 8) | row[start + 3];
  const slots = start + COUNT_BYTES + headerBytes(count);
  if (position >= count || slots + 8 * count > end) return Number.NaN;
  if ((row[start + COUNT_BYTES + 1 + (position >>> 3)] >>> (position & 7)) & 1) return Number.NaN;
  const at = slots + 8 * position;
  if (slot !== "fine time") return slot === "int" ? int32At(row, at) : longAt(row, at);
  const millis = start + COUNT_BYTES + int32At(row, at + 4);
  return int32At(row, at) >>> 0 < 1_000_000 && millis >= at + 8 && millis + 8 <= end ? longAt(row, millis) : Number.NaN;
}

function longAt(row: Uint8Array, at: number): number {
  const value = int32At(row, at + 4) * 2 ** 32 + (int32At(row, at) >>> 0);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : Number.NaN;
}

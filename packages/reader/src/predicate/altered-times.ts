import { type DataType, isFloat, mayLosePadding, timestampUnit, UNITS_PER_SECOND } from "../types/data-type.ts";
import { lowerBound } from "./meaning.ts";
import { unpaddedStats } from "./padding.ts";
import { type ColumnStats, type Leaf, literalsOf, mapLeaves, type Predicate, TRUE } from "./predicate.ts";

const SECONDS_AT_1583 = BigInt(Date.UTC(1583, 0, 1) / 1000);
/** No two time zones are further apart, and no clocks have skipped more. */
export const LARGEST_SHIFT_SECONDS = 36n * 3600n;
/** Also a part of a compacted changelog. */
const ORC_NAME = /\.(cc-)?orc$/;

/**
 * Java's ORC writer takes a timestamp from before the Gregorian calendar for a Julian one, and so moves it by some
 * days. It also moves the last second of 1969 into the first of 1970. Manifests, indexes and bucket hashes may keep the
 * unmoved value, and cannot answer for such a time.
 */
export function namesAlteredTime(leaf: Leaf): boolean {
  const { type } = leaf.field;
  if (type.kind !== "timestamp") return false;
  const second = UNITS_PER_SECOND[timestampUnit(type.precision)];
  const times = literalsOf(leaf) as bigint[];
  return times[0] < SECONDS_AT_1583 * second || times[lowerBound(times, 1n - second)] < second;
}

export function withoutAlteredTimes(predicate: Predicate): Predicate {
  return mapLeaves(predicate, (leaf) => (namesAlteredTime(leaf) ? TRUE : leaf));
}

/**
 * Whether a file may give other times than keys, hashes and statistics were made from. ORC stores a timestamp by way of
 * the writer's zone, which moves one that its clocks skipped, and gives a local-zone timestamp in the reader's zone.
 */
export function mayShift(type: DataType, fileName: string): boolean {
  return type.kind === "timestamp" && ORC_NAME.test(fileName);
}

/** A manifest's statistics, widened to hold the values as they are read. */
export function statsAsRead(stats: ColumnStats, type: DataType, fileName: string): ColumnStats {
  const { min, max } = stats;
  if (min === undefined || max === undefined) return stats;
  if (mayLosePadding(type)) return unpaddedStats(stats);
  // They are copied from the ORC file, without the sum that tells whether a NaN has spoilt them.
  if (isFloat(type) && ORC_NAME.test(fileName)) return { ...stats, min: undefined, max: undefined };
  if (type.kind !== "timestamp" || !mayShift(type, fileName)) return stats;
  const shift = LARGEST_SHIFT_SECONDS * UNITS_PER_SECOND[timestampUnit(type.precision)];
  return { ...stats, min: (min as bigint) - shift, max: (max as bigint) + shift };
}

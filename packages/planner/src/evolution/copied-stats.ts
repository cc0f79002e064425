import { provenanceOf } from "@paimon-scan/reader/foreign/provenance";
import { FIRST_GREGORIAN_DAY } from "@paimon-scan/reader/types/calendar";
import { type DataType, timestampUnit, UNITS_PER_SECOND } from "@paimon-scan/reader/types/data-type";
import type { ManifestEntry } from "../manifest/entry.ts";
import { readStats } from "../manifest/stats.ts";

// When Paimon takes over another program's file, it copies the footer's bounds into the manifest by column name, with
// no regard for field IDs, scales, units or calendars. The reader prunes by the footer itself, and does regard them.

/** Milliseconds that were taken for microseconds end before this, and nanoseconds lie beyond it. */
const LIKELY_SECONDS = { min: BigInt(Date.UTC(1980, 0) / 1000), max: BigInt(Date.UTC(10_000, 0) / 1000) };

export type StatsHolder = Pick<
  ManifestEntry,
  "fileName" | "minSequence" | "maxSequence" | "valueStats" | "rowCount" | "isOrdinary"
>;

/** Whether the statistics of these columns may be a bad copy. */
export function mayBeMiscopied(entry: StatsHolder, columns: readonly { type: DataType; position: number }[]): boolean {
  const { minSequence, maxSequence } = entry;
  if (minSequence !== maxSequence) return false;
  const provenance = provenanceOf({ path: entry.fileName, maxSequence });
  if (provenance === "paimon") return false;
  // Migration numbers no rows, though row tracking may then give them the snapshot's number.
  if (provenance === "foreign" && maxSequence === 0n) return true;
  return columns.some(({ type, position }) => {
    if (type.kind !== "date" && type.kind !== "timestamp") return type.kind === "decimal";
    const { min, max } = readStats(entry.valueStats, position, type, entry.rowCount);
    if (min === undefined || max === undefined) return false;
    if (type.kind !== "timestamp") return (min as number) < FIRST_GREGORIAN_DAY;
    const second = UNITS_PER_SECOND[timestampUnit(type.precision)];
    return (min as bigint) < LIKELY_SECONDS.min * second || (max as bigint) > LIKELY_SECONDS.max * second;
  });
}

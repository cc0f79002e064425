import { hasCode } from "@paimon-scan/base/errors";
import { beforePadding } from "@paimon-scan/reader/predicate/padding";
import type { ColumnStats } from "@paimon-scan/reader/predicate/predicate";
import { type DataType, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { isRowScalar, readRowField } from "../binary-row/read.ts";
import type { MetadataRecord } from "../metadata/record.ts";

/** The statistics of several columns, with bounds left as binary rows. */
export interface EncodedStats {
  minValues: Uint8Array;
  maxValues: Uint8Array;
  /** NaN, or past the end, where unknown. */
  nullCounts: ArrayLike<number>;
}

/** Statistics that lie in a manifest's arrays. To make views of them would cost several times as much as to read one. */
export class StatsInPlace implements EncodedStats {
  constructor(
    readonly arrays: { blobs: Uint8Array; nullCounts: Float64Array },
    readonly minStart: number,
    readonly maxStart: number,
    readonly maxEnd: number,
    private readonly countsStart: number,
    private readonly countsEnd: number,
  ) {}

  get minValues(): Uint8Array {
    return this.arrays.blobs.subarray(this.minStart, this.maxStart);
  }

  get maxValues(): Uint8Array {
    return this.arrays.blobs.subarray(this.maxStart, this.maxEnd);
  }

  get nullCounts(): Float64Array {
    return this.arrays.nullCounts.subarray(this.countsStart, this.countsEnd);
  }

  min(position: number, type: DataType): Scalar | null {
    return readRowField(this.arrays.blobs, position, type, this.minStart, this.maxStart);
  }

  max(position: number, type: DataType): Scalar | null {
    return readRowField(this.arrays.blobs, position, type, this.maxStart, this.maxEnd);
  }

  nullCount(position: number): number | undefined {
    const at = this.countsStart + position;
    return at < this.countsEnd ? this.arrays.nullCounts[at] : undefined;
  }
}

/**
 * One column's statistics; `type` is the one the file was written with. Whatever contradicts itself or cannot be
 * decoded yields nothing but the row count.
 */
export function readStats(stats: EncodedStats, position: number, type: DataType, rowCount: number): ColumnStats {
  const isInPlace = stats instanceof StatsInPlace;
  const counted = (isInPlace ? stats.nullCount(position) : stats.nullCounts[position]) ?? Number.NaN;
  if (counted < 0 || counted > rowCount) return { rowCount };
  const nullCount = Number.isNaN(counted) ? undefined : counted;
  if (!isRowScalar(type)) return { rowCount, nullCount };
  try {
    const min = isInPlace ? stats.min(position, type) : readRowField(stats.minValues, position, type);
    const max = isInPlace ? stats.max(position, type) : readRowField(stats.maxValues, position, type);
    if (min === null && max === null) return { rowCount, nullCount };
    if (min === null || max === null || nullCount === rowCount || compareScalars(min, max) > 0) return { rowCount };
    return { rowCount, nullCount, min: mayLosePadding(type) ? beforePadding(min as Uint8Array) : min, max };
  } catch (error) {
    if (hasCode(error, "CORRUPT")) return { rowCount };
    throw error;
  }
}

/** The result shares the record's bytes. */
export function statsOfRecord(record: MetadataRecord): EncodedStats {
  const counts = record.raw("_NULL_COUNTS");
  return {
    minValues: record.bytes("_MIN_VALUES"),
    maxValues: record.bytes("_MAX_VALUES"),
    nullCounts: counts instanceof Float64Array ? counts : record.numbers("_NULL_COUNTS"),
  };
}

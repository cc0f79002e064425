import type { Store } from "@paimon-scan/storage/store";
import { checkVersion } from "./decode-manifest.ts";
import { forEachRecord, type MetadataFile } from "./records.ts";
import { type EncodedStats, statsOfRecord } from "./stats.ts";
import { isByPython } from "./writers.ts";

/** Inclusive at both ends, and infinite where unknown. */
export interface Bounds {
  min: number;
  max: number;
}

/** What a manifest list says of one manifest. */
export interface ManifestMeta {
  name: string;
  size: number;
  added: number;
  deleted: number;
  partitionStats: EncodedStats;
  schemaId: number;
  buckets: Bounds;
  levels: Bounds;
  rowIds: Bounds;
  /** Whether pypaimon wrote the list. */
  byPython: boolean;
}

export async function readManifestList(store: Store, file: MetadataFile): Promise<ManifestMeta[]> {
  const manifests: ManifestMeta[] = [];
  await forEachRecord(store, file, (record, header): undefined => {
    checkVersion(record);
    const bounds = (name: string): Bounds => ({
      min: record.optionalNumber(`_MIN_${name}`) ?? Number.NEGATIVE_INFINITY,
      max: record.optionalNumber(`_MAX_${name}`) ?? Number.POSITIVE_INFINITY,
    });
    const { minValues, maxValues, nullCounts } = statsOfRecord(record.record("_PARTITION_STATS"));
    const byPython = header !== undefined && isByPython(header);
    manifests.push({
      name: record.string("_FILE_NAME"),
      size: record.number("_FILE_SIZE"),
      added: record.number("_NUM_ADDED_FILES"),
      deleted: record.number("_NUM_DELETED_FILES"),
      // pypaimon 1.3 counts no null partition, and later releases copy its counts.
      partitionStats: {
        minValues: minValues.slice(),
        maxValues: maxValues.slice(),
        nullCounts: byPython ? [] : nullCounts,
      },
      schemaId: record.number("_SCHEMA_ID"),
      buckets: bounds("BUCKET"),
      levels: bounds("LEVEL"),
      rowIds: bounds("ROW_ID"),
      byPython,
    });
  });
  return manifests;
}

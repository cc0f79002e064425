import type { EncodedStats } from "./stats.ts";
import type { Writer } from "./writers.ts";

/** What locates a data or index file. */
export interface BucketedFile {
  /** A binary row of the partition keys' values. */
  readonly partition: Uint8Array;
  /** Equal for equal partitions; for use as a map key. */
  readonly partitionKey: string;
  readonly bucket: number;
  readonly fileName: string;
  readonly fileSize: number;
  readonly rowCount: number;
  readonly externalPath: string | undefined;
  /** Absent unless the file's manifest is by a writer that is known to differ from Java. */
  readonly writer?: Writer | undefined;
}

/** One data file, added or deleted. Entries are shared between queries. Binary fields are made on each access. */
export interface ManifestEntry extends BucketedFile {
  readonly deleted: boolean;
  /** `partitionKey` before any correction, which is how other entries refer to this one. */
  readonly statedPartitionKey: string;
  /** A quick sign that it is no side file, and that Paimon numbered its rows. False says nothing. */
  readonly isOrdinary?: boolean;
  readonly totalBuckets: number;
  readonly schemaId: number;
  readonly level: number;
  readonly minSequence: bigint;
  readonly maxSequence: bigint;
  /** Binary rows of the sort key. */
  readonly minKey: Uint8Array;
  readonly maxKey: Uint8Array;
  readonly keyStats: EncodedStats;
  readonly valueStats: EncodedStats;
  /**
   * The columns of `valueStats`, by their names in the file's schema; absent means all written ones. In a wide table,
   * both are cut down to the filter's columns while decoding. Within a manifest, equal lists are one array.
   */
  readonly statsColumns: readonly string[] | undefined;
  /** Absent means all of the file's schema. Within a manifest, equal lists are one array. */
  readonly writtenColumns: readonly string[] | undefined;
  readonly extraFiles: readonly string[];
  readonly embeddedIndex: Uint8Array | undefined;
  readonly creationTime: number | undefined;
  readonly deleteRowCount: number | undefined;
  /** 0 if a writer appended the file, 1 if a compaction made it. */
  readonly source: number | undefined;
  readonly firstRowId: number | undefined;
}

export interface DeletionVectorRange {
  dataFileName: string;
  offset: number;
  length: number;
  cardinality: number | undefined;
}

export interface GlobalIndexMeta {
  rowRangeStart: number;
  /** Inclusive. */
  rowRangeEnd: number;
  fieldId: number;
  extraFieldIds: number[];
  indexMeta: Uint8Array | undefined;
  sourceMeta: Uint8Array | undefined;
}

/** One live index file. */
export interface IndexManifestEntry extends BucketedFile {
  /** Such as `DELETION_VECTORS`, `HASH`, `btree` or `bitmap`. */
  readonly indexType: string;
  readonly deletionVectors: readonly DeletionVectorRange[];
  readonly globalIndex: GlobalIndexMeta | undefined;
}

export function partitionKeyOf(partition: Uint8Array): string {
  return Buffer.from(partition.buffer, partition.byteOffset, partition.length).toString("latin1");
}

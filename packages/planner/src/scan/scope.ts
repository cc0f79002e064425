import type { Metrics } from "@paimon-scan/base/metrics";
import type { TableSettings } from "@paimon-scan/base/settings";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { DataFile, Split } from "@paimon-scan/reader/scan/split";
import type { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { PlannerContext } from "../context.ts";
import type { BucketedFile, IndexManifestEntry, ManifestEntry } from "../manifest/entry.ts";
import type { Snapshot } from "../metadata/snapshot.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import type { PlanStage } from "../plan.ts";

export interface FileLocation {
  path: string;
  /** Tried if `path` does not exist. */
  fallbackPath?: string;
}

/** One scan of one snapshot of one branch: what the planning of every kind of table works from. */
export interface ScanScope {
  readonly context: PlannerContext;
  readonly snapshot: Snapshot;
  /** The schema that rows are read as. */
  readonly schema: TableSchema;
  /** The caller's, over the table's. */
  readonly settings: TableSettings;
  readonly query: Query;
  /** False if statistics must not be used. */
  readonly pruning: boolean;
  readonly metrics: Metrics;
  readonly signal: AbortSignal | undefined;
  /** Steps append to these two. */
  readonly stages: PlanStage[];
  readonly indexes: string[];

  /**
   * The live files of the partitions that can match, in commit order; given `rowIds`, files and manifests that hold
   * none of them may be left out. Where nothing is left out, a cached snapshot gives the same array each time.
   */
  liveEntries(rowIds?: RowSelection): Promise<readonly ManifestEntry[]>;
  /** The snapshot's index files, in all partitions. A cached snapshot gives the same array each time. */
  indexEntries(): Promise<readonly IndexManifestEntry[]>;
  /** Any schema of the branch. */
  loadSchema(schemaId: number): Promise<TableSchema>;
  /** Lets the event loop run if planning has held it for long. Long loops call it every few hundred files. */
  pause(): Promise<void> | undefined;

  // The rest serve entries once `liveEntries` has resolved.

  schemaOf(schemaId: number): TableSchema;
  /** With its path, written fields and deletion vector. A new object each time. */
  dataFile(entry: ManifestEntry): DataFile;
  /** What the splits of this file's bucket have in common. */
  splitBase(file: BucketedFile): Pick<Split, "layout" | "partition" | "bucket">;
  /** Where an index file lies. It needs no `liveEntries`. */
  indexLocation(entry: IndexManifestEntry): FileLocation;
}

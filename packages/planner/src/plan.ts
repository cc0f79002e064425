import type { Metrics } from "@paimon-scan/base/metrics";
import type { Options } from "@paimon-scan/base/option-table";
import type { ReadingSettings } from "@paimon-scan/base/settings";
import type { ColumnStats, Expression, Predicate } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Split, TableLayout } from "@paimon-scan/reader/scan/split";
import type { MaskOf } from "@paimon-scan/reader/sql/scope";
import type { Field } from "@paimon-scan/reader/types/data-type";

/** Which state of a table to read. At most one of `snapshot`, `tag` and `asOf` is set. */
export interface StateSelector {
  snapshot?: number | undefined;
  tag?: string | undefined;
  /** Milliseconds since the epoch. */
  asOf?: number | undefined;
  branch?: string | undefined;
}

/** What a catalog lets one query see of one state of a table. */
export interface Permit {
  /** Those that the catalog was asked about. It need not tell the masks of others. */
  columns: Field[];
  /** On raw values. */
  filter: Predicate;
  hidesRows: boolean;
  /** By field ID. Each is computed from raw values. */
  masks: ReadonlyMap<number, Expression>;
  /** Names the rules that bear on `columns`, and is absent if none does. Checkpoints hold it, so its recipe is fixed. */
  digest: string | undefined;
}

export interface PlanRequest extends StateSelector {
  /**
   * Resolves the caller's names once the schema is known. `systemFields` may be named too, but are not in `*`. A long
   * filter takes several turns of the event loop.
   */
  bind(
    fields: readonly Field[],
    systemFields: readonly Field[],
    signal?: AbortSignal,
    primaryKeys?: readonly string[],
    maskOf?: MaskOf,
  ): Omit<Query, "predicate" | "limit"> & { predicate: Predicate | Promise<Predicate> };
  limit?: number | undefined;
  /** What the catalog has just answered, for a request whose `bind` has its masks already. */
  permit?: Permit | undefined;
  /** Other processes plan the same scan, and must get the same splits whatever their release and caches. */
  isSharded?: boolean;
  /** Gets a plan of the last state seen, if it is ready before the check that this is still the latest. */
  onGuess?: ((plan: Plan) => void) | undefined;
  settings: ReadingSettings;
  metrics: Metrics;
  signal?: AbortSignal | undefined;
}

/** One step of pruning, for `explain`. */
export interface PlanStage {
  name: string;
  unit: "manifests" | "files" | "groups" | "rows";
  before: number;
  kept: number;
  /** Why the step was left out: what it would have relied on failed a check. */
  distrust?: string;
  /** Why the index of this name is not used, though nothing is wrong with it. */
  passedOver?: string;
}

/** A row that a vector index takes to be near, with the score that it claims. */
export interface Candidate {
  position: number;
  score: number;
}

export interface IndexedRows {
  /** The positions that the index answers for, as the `bounds` of a row selection. */
  rows: number[];
  candidates: Candidate[];
}

/** For an approximate search, a split says which of its rows to try first. */
export type PlannedSplit = Split & { indexed?: IndexedRows };

export interface PlannedLayout extends TableLayout {
  /** What its settings and rules were made from. A stored split holds these in their place. */
  options: Options;
}

/** A scan of one snapshot, as plain data. */
export interface Plan {
  /** `null` if the table has no snapshot yet. */
  snapshotId: number | null;
  query: Query;
  layouts: PlannedLayout[];
  /** In an order that depends on the snapshot and the request alone. Unless sharded, a held index may leave some out. */
  splits: PlannedSplit[];
  stages: PlanStage[];
  /** The indexes that narrowed the scan, such as `btree(name)`. */
  indexes: string[];
  /** For an answer: by a file's path, what its manifest says of the columns that are sorted by or aggregated. */
  fileStats?: ReadonlyMap<string, FileStats> | undefined;
  /** For an answer: whether each file's rows are in the order of the primary key. */
  isSortedByKey?: boolean;
  /** Its query holds a catalog's row filter or masks. */
  isRestricted?: boolean;
}

export interface FileStats {
  /** By field ID. */
  columns: ReadonlyMap<number, ColumnStats>;
  /** Java Paimon wrote the file, so its counts are right and the bounds of its exact numbers are values in it. */
  isExact: boolean;
}

import type { Pause } from "@paimon-scan/base/abort";
import type { Plan } from "@paimon-scan/planner/plan";
import type { Batch } from "@paimon-scan/reader/column/column";
import type { ColumnStats } from "@paimon-scan/reader/predicate/predicate";
import { hasIdOf, picksWholeRows } from "@paimon-scan/reader/scan/merge-rules";
import type { ReadQuery } from "@paimon-scan/reader/scan/read-context";
import type { Split } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import type { Charge } from "./held-runs.ts";
import type { Reduction } from "./reduce.ts";

/** Which part of a plan to read: some splits, or some rows of a single file. Absent for all of it. */
export type Subset = { splits: Split[] } | { rows: number[] } | undefined;

/** One read of an answer, on the calling thread. */
export interface Reading {
  plan: Plan;
  /** The runs that the workers make. A row's origin is the position of its split among those that were read. */
  runs(query: ReadQuery, reduction: Reduction, subset?: Subset): AsyncIterable<Batch>;
  charge: Charge;
  /** Throws once the read has been aborted. */
  pause: Pause;
}

/** Bounds of a column in a split's rows, if the manifest gives them for all its files. */
export function splitStats(split: Split, field: Field, { fileStats, layouts }: Plan): ColumnStats | undefined {
  const { merge, partitionKeys } = layouts[split.layout];
  // Such an engine makes values that no file holds.
  const isFolded = split.kind === "merge" && merge && !picksWholeRows(merge.engine);
  if (isFolded && !merge.keys.some(hasIdOf(field)) && !partitionKeys.includes(field.name)) return undefined;
  const whole: ColumnStats = { rowCount: 0, nullCount: 0 };
  for (const { path } of split.files) {
    const stats = fileStats?.get(path)?.columns.get(field.id);
    const { rowCount = 0, nullCount, min, max } = stats ?? {};
    if (!stats || (nullCount !== rowCount && (min === undefined || max === undefined))) return undefined;
    whole.rowCount += rowCount;
    whole.nullCount =
      nullCount === undefined || whole.nullCount === undefined ? undefined : whole.nullCount + nullCount;
    whole.min = outer(whole.min, min, -1);
    whole.max = outer(whole.max, max, 1);
  }
  return whole;
}

function outer(a: Scalar | undefined, b: Scalar | undefined, sign: 1 | -1): Scalar | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  // A NaN is no bound, and must not be lost among those that are.
  return Number.isNaN(b) || (!Number.isNaN(a) && sign * compareScalars(b, a) > 0) ? b : a;
}

import { fieldsOf, hasResidual } from "@paimon-scan/reader/predicate/predicate";
import { type DataFile, mainFiles, mayRetract, type Split } from "@paimon-scan/reader/scan/split";
import type { Plan } from "./plan.ts";

/** The number of rows that the plan gives, up to its limit, if metadata alone can tell. */
export function exactRowCount(plan: Plan): number | undefined {
  const { query, layouts, splits } = plan;
  const isSettled = settledLayouts(plan);
  let total = 0;
  for (const split of splits) {
    const rows = knownRowCount(split, layouts[split.layout].primaryKeys.length > 0);
    if (rows === undefined || !isSettled[split.layout]) return undefined;
    total += rows;
  }
  return Math.min(total, query.limit ?? total);
}

/** By layout: planning tests partitions exactly, so a filter on partition keys alone passes every row that is left. */
export function settledLayouts({ query: { predicate }, layouts }: Plan): boolean[] {
  const filterIds = fieldsOf(predicate).map((field) => field.id);
  // Planning keeps a partition for which a value cannot be computed.
  const isPlain = !hasResidual(predicate);
  return layouts.map(
    ({ fields, partitionKeys }) =>
      isPlain && filterIds.every((id) => fields.some((field) => field.id === id && partitionKeys.includes(field.name))),
  );
}

/** A split's rows before any filter, if metadata alone can tell. */
export function knownRowCount(split: Split, hasPrimaryKey: boolean): number | undefined {
  const { kind, files, slice } = split;
  if (slice || files.some((file) => file.rows !== undefined)) return undefined;
  if (kind === "merge" || kind === "diff" || "part" in split) return undefined;
  if (kind === "changes") return files.reduce((sum, file) => sum + file.rowCount, 0);
  if (hasPrimaryKey && files.some(mayRetract)) return undefined;
  const counted = kind === "stitch" ? [stitchedAsOne(files)] : files;
  let total = 0;
  for (const { rowCount, deletionVector } of counted) {
    if (deletionVector && deletionVector.cardinality === undefined) return undefined;
    total += rowCount - (deletionVector?.cardinality ?? 0);
  }
  return total;
}

function stitchedAsOne(files: readonly DataFile[]): DataFile {
  return { ...files[0], deletionVector: files.find((file) => file.deletionVector)?.deletionVector };
}

/** The rows in the splits' files, before any merge, deletion or filter. */
export function storedRowCount(splits: readonly Split[]): number {
  return splits.reduce((total, split) => mainFiles(split).reduce((sum, { rowCount }) => sum + rowCount, total), 0);
}

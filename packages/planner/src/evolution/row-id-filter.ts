import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { isLeaf, type Leaf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { withoutRangeSet } from "@paimon-scan/reader/predicate/ranges";
import type { DataFile } from "@paimon-scan/reader/scan/split";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { ROW_ID } from "@paimon-scan/reader/types/system-fields";
import { unionOf } from "../index/index-format.ts";

export const ALL_ROW_IDS: RowSelection = RowSelection.range(0, Number.MAX_SAFE_INTEGER);

/** Every file is narrowed by the same list. */
const rowIdsOfLists = new WeakMap<Leaf, RowSelection>();

/** The row IDs that can pass; undefined if the filter does not narrow them. */
export function rowIdsOf(predicate: Predicate): RowSelection | undefined {
  if (isLeaf(predicate)) return predicate.field.id === ROW_ID.id ? rowIdsOfLeaf(predicate) : undefined;
  if (predicate.op === "true" || predicate.op === "residual") return undefined;
  if (predicate.op === "false") return RowSelection.EMPTY;
  const parts = predicate.children.map(rowIdsOf).filter((part) => part !== undefined);
  if (predicate.op === "or") return parts.length === predicate.children.length ? unionOf(parts) : undefined;
  return parts.length === 0 ? undefined : parts.reduce((a, b) => a.intersect(b));
}

function rowIdsOfLeaf(leaf: Leaf): RowSelection | undefined {
  if (leaf.op === "within") return memoized(rowIdsOfLists, leaf, () => rowIdsOf(withoutRangeSet(leaf)) ?? ALL_ROW_IDS);
  if ("values" in leaf || leaf.op === "eq" || leaf.op === "ne") {
    return memoized(rowIdsOfLists, leaf, () => {
      const values = "values" in leaf ? leaf.values : [leaf.value];
      const listed = ALL_ROW_IDS.intersect(RowSelection.fromRows(values.map(Number)));
      return leaf.op === "in" || leaf.op === "eq" ? listed : ALL_ROW_IDS.subtract(listed);
    });
  }
  if (!("value" in leaf)) return undefined;
  const cut = Number(leaf.value) + (leaf.op === "le" || leaf.op === "gt" ? 1 : 0);
  return leaf.op === "lt" || leaf.op === "le" ? ALL_ROW_IDS.within(0, cut) : ALL_ROW_IDS.within(cut, ALL_ROW_IDS.end);
}

/** Applies the conditions on `_ROW_ID` to the files whose row IDs follow from their positions. */
export function narrowByRowId(files: DataFile[], predicate: Predicate): DataFile[] {
  const rowIds = rowIdsOf(predicate);
  if (rowIds === undefined) return files;
  return files.flatMap((file) => {
    if (file.firstRowId === undefined || file.writtenFieldIds?.includes(ROW_ID.id)) return file;
    return narrowFile(file, rowIds, file.firstRowId) ?? [];
  });
}

/** The file with only these rows, among which its first has the number `firstRow`; undefined if none is left. */
export function narrowFile(file: DataFile, rows: RowSelection, firstRow: number): DataFile | undefined {
  let positions = rows.within(firstRow, firstRow + file.rowCount).shift(-firstRow);
  if (file.rows) positions = positions.intersect(RowSelection.fromBounds(file.rows));
  if (positions.isEmpty) return undefined;
  return positions.count === file.rowCount ? file : { ...file, rows: Array.from(positions.bounds) };
}

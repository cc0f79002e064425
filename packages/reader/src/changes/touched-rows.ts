import pMap from "p-map";
import { rowOrder } from "../predicate/compare-rows.ts";
import { TRUE } from "../predicate/predicate.ts";
import { liveRowsOf, VECTORS_AT_ONCE } from "../scan/deletion-vector.ts";
import { probe } from "../scan/probe-pass.ts";
import { columnsNamedBy, type Query, type ReadContext } from "../scan/read-context.ts";
import { mainFiles, narrowedSplit, rowRangeOf, type Split, type TableLayout } from "../scan/split.ts";
import { openStitchedFiles, suppliersIn } from "../scan/stitched-files.ts";
import { storedField } from "../scan/table-columns.ts";
import { readRows } from "../scan/two-pass.ts";
import { type RowSelection, RowSelectionBuilder } from "../selection/row-selection.ts";
import type { Field } from "../types/data-type.ts";
import { ROW_ID, SEQUENCE_NUMBER } from "../types/system-fields.ts";

interface Side {
  splits: Split[];
  /** Before the filter. */
  rowCount: number;
}

/** The two sides of a bag, less the rows that both have unchanged at the same position. */
export async function touchedRows(
  { before, after }: Split & { kind: "bag" },
  layout: TableLayout,
  query: Query,
  context: ReadContext,
): Promise<Side[]> {
  const live = new Map<Split, RowSelection>();
  const load = async (split: Split): Promise<unknown> => {
    const ofFiles = await Promise.all(mainFiles(split).map((file) => liveRowsOf(file, context)));
    return live.set(
      split,
      ofFiles.reduce((a, b) => a.intersect(b)),
    );
  };
  await pMap([...before, ...after], load, { concurrency: VECTORS_AT_ONCE });
  const rowsOf = (split: Split): RowSelection => live.get(split) as RowSelection;
  const later = new Map(after.map((split) => [rowRangeOf(split), split]));
  for (const old of before) {
    const now = later.get(rowRangeOf(old));
    if (!now) continue;
    const rewritten = columnsNamedBy(query).filter(
      (field) => originOf(field, old, layout) !== originOf(field, now, layout),
    );
    const same = await equalRows([old, now], rowsOf(old).intersect(rowsOf(now)), rewritten, layout, context);
    for (const split of [old, now]) live.set(split, rowsOf(split).subtract(same));
  }
  return [before, after].map((splits) => ({
    splits: splits
      .filter((split) => !rowsOf(split).isEmpty)
      .map((split) => {
        // The rows are live ones, so no deletion vector is read again.
        const files = split.files.map(({ deletionVector, ...file }) => file);
        return narrowedSplit({ ...split, files }, rowsOf(split));
      }),
    rowCount: splits.reduce((total, split) => total + rowsOf(split).count, 0),
  }));
}

/** Equal if two splits over the same rows have the same values in the field. */
function originOf(field: Field, split: Split, layout: TableLayout): string {
  const { main, side } = suppliersIn(split, field, layout);
  if (field.id === SEQUENCE_NUMBER.id) return `${main[0].maxSequence} ${main[0].path}`;
  const holders = [...main, ...side].filter((file) => field.id === ROW_ID.id || storedField(field, file, layout));
  return JSON.stringify(holders.map(({ path, firstRowId }) => [path, firstRowId]));
}

/** Those of `rows` in which two splits agree on the columns. */
async function equalRows(
  splits: readonly Split[],
  rows: RowSelection,
  columns: Field[],
  layout: TableLayout,
  context: ReadContext,
): Promise<RowSelection> {
  if (columns.length === 0 || rows.isEmpty) return rows;
  const query = { columns, predicate: TRUE };
  const differing = new RowSelectionBuilder();
  const [old, now] = await Promise.all(splits.map((split) => openStitchedFiles(split, layout, context)));
  try {
    for await (const part of probe(old, rows, query, context)) {
      const positions = part.rows.toIndices();
      let at = 0;
      for await (const batch of readRows(now, part.rows, query, context)) {
        const order = rowOrder(part.batch.columns, batch.columns);
        for (let row = 0; row < batch.rowCount; row++, at++) {
          if (order(at, row) !== 0) differing.addRange(positions[at], positions[at] + 1);
        }
        await context.pause?.();
      }
    }
  } finally {
    old.close();
    now.close();
  }
  return rows.subtract(differing.build());
}

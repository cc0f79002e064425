import { type Batch, batchBytes, type Column } from "../column/column.ts";
import { concatBatches } from "../column/concat.ts";
import { take } from "../column/take.ts";
import { hasIdOf } from "../scan/merge-rules.ts";
import type { Query, ReadContext } from "../scan/read-context.ts";
import type { TableFile } from "../scan/table-file.ts";
import { readRows } from "../scan/two-pass.ts";
import { RowSelection } from "../selection/row-selection.ts";
import { type ColumnsReader, withColumnsFrom } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { copyOfRows } from "./records.ts";
import { inBatchesOf } from "./run-reader.ts";
import type { LocatedChunk } from "./sorted-runs.ts";

/** At worst, a run of a selection. */
const BYTES_PER_WINNER = 16;

/** The rows of one file that won their keys and are yet to be read, with the values that the merge already has. */
export class Winners {
  bytes = 0;
  private readonly rowParts: RowSelection[] = [];
  private readonly heldParts: Batch[] = [];

  constructor(
    readonly source: TableFile,
    private readonly heldFields: readonly Field[],
  ) {}

  add(chunk: LocatedChunk, positions: Int32Array): void {
    if (positions.length > 0) this.rowParts.push(chunk.rows.pick(positions));
    const columns = this.heldFields.map(({ id }) => take(chunk.columns.get(id) as Column, positions));
    const held = { rowCount: positions.length, columns };
    this.heldParts.push(held);
    this.bytes += batchBytes(held) + positions.length * BYTES_PER_WINNER;
  }

  /** Only winners meet the filter, and only those that pass it have their other columns fetched. */
  async *read(query: Query, context: ReadContext, maxBytes: number): AsyncGenerator<Batch> {
    const all = RowSelection.concat(this.rowParts);
    const held = concatBatches(this.heldParts);
    const source = withColumnsFrom(this.source, async (fields, rows) =>
      inBatchesOf(maxBytes, await this.openColumns(fields, rows, all, held)),
    );
    yield* readRows(source, all, query, context);
  }

  private async openColumns(
    fields: readonly Field[],
    rows: RowSelection,
    all: RowSelection,
    held: Batch,
  ): Promise<ColumnsReader> {
    const heldAt = fields.map((field) => this.heldFields.findIndex(hasIdOf(field)));
    const storedFields = fields.filter((_, i) => heldAt[i] < 0);
    const stored = await this.source.openColumns(storedFields, rows);
    if (storedFields.length === fields.length) return stored;
    const finder = new PositionFinder(all);
    return {
      bytesPerRow: stored.bytesPerRow + batchBytes(held) / held.rowCount,
      prefetch: (part, phase) => stored.prefetch(part, phase),
      read: async (part) => {
        const read = await stored.read(part);
        const cut = finder.cutterOf(part);
        let next = 0;
        return heldAt.map((at) => (at < 0 ? read[next++] : cut(held.columns[at])));
      },
      close: () => stored.close(),
    };
  }
}

/** Finds where ascending parts of a selection lie within it. */
class PositionFinder {
  private at = 0;
  private rowsBefore = 0;

  constructor(private readonly all: RowSelection) {}

  /** Gives the part's values from a column that has one for each row of the selection. */
  cutterOf(part: RowSelection): (column: Column) => Column {
    const first = this.positionOf(part.start);
    const { at, rowsBefore } = this;
    if (this.positionOf(part.end - 1) - first === part.count - 1) {
      return (column) => copyOfRows(column, first, first + part.count);
    }
    [this.at, this.rowsBefore] = [at, rowsBefore];
    const positions = part.toIndices().map((row) => this.positionOf(row));
    return (column) => take(column, positions);
  }

  private positionOf(row: number): number {
    const { bounds } = this.all;
    let { at, rowsBefore } = this;
    for (; bounds[at + 1] <= row; at += 2) rowsBefore += bounds[at + 1] - bounds[at];
    this.at = at;
    this.rowsBefore = rowsBefore;
    return row - bounds[at] + rowsBefore;
  }
}

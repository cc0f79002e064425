import type { Pause } from "@paimon-scan/base/abort";
import { assert, corrupt, inFile } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { Column, StructColumn } from "../../column/column.ts";
import { concatColumns } from "../../column/concat.ts";
import { bytesBetween, ReadAllowance } from "../../column/sizes.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { ColumnsReader } from "../../source/row-source.ts";
import type { Field } from "../../types/data-type.ts";
import type { AvroBlocks, LoadedBlock } from "./blocks.ts";
import { type ColumnBuilder, columnBuilder } from "./builders.ts";
import type { DecompressBlock } from "./container.ts";
import { AvroCursor } from "./cursor.ts";
import { skipperOf, type Visit } from "./skip.ts";

/** A guess at how much larger rows are in memory than compressed in the file. */
const EXPANSION = 4;
const BYTES_PER_COLUMN = 8;
/** After records of this size, a read looks at how much of them it has kept. */
const PIECE_BYTES = 32 * 1024 * 1024;

export interface AvroContext {
  path: string;
  blocks: AvroBlocks;
  decompress: DecompressBlock;
  metrics: Metrics;
  pause: Pause | undefined;
}

export class AvroColumnsReader implements ColumnsReader {
  readonly bytesPerRow: number;
  private readonly builder: ColumnBuilder;
  private readonly skipRow: Visit;
  private waiting: LoadedBlock[] = [];
  /** Stands at `row`, in a block that ends before `blockEnd`. */
  private cursor = new AvroCursor(new Uint8Array(0));
  private row = 0;
  private blockEnd = 0;
  private announcedRow = 0;

  constructor(
    private readonly context: AvroContext,
    fields: readonly Field[],
  ) {
    const { header, density } = context.blocks;
    this.builder = columnBuilder(header.schema, { kind: "struct", nullable: false, fields: [...fields] }, "");
    this.skipRow = skipperOf(header.schema);
    this.bytesPerRow = density * EXPANSION + fields.length * BYTES_PER_COLUMN;
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    this.announcedRow = this.context.blocks.prefetch(rows, Math.max(this.announcedRow, this.blockEnd), phase);
  }

  async read(rows: RowSelection): Promise<Column[]> {
    const { bounds } = rows;
    const allowance = new ReadAllowance().reset(rows.count);
    const pieces: Column[] = [];
    let [pieceRows, pieceBytes] = [0, 0];
    try {
      assert(rows.isEmpty || rows.start >= this.row, "Rows must be read in ascending order.");
      for (let at = 0; at < bounds.length; at += 2) {
        for (let start = bounds[at]; start < bounds[at + 1]; start = this.row) {
          if (pieceBytes > PIECE_BYTES) {
            pieces.push(this.builder.finish(pieceRows));
            allowance.spend(bytesBetween(pieces[pieces.length - 1], 0, pieceRows));
            [pieceRows, pieceBytes] = [0, 0];
          }
          if (start >= this.blockEnd) await this.enterBlockOf(start, rows);
          pieceBytes += this.readRows(start, Math.min(bounds[at + 1], this.blockEnd));
          pieceRows += this.row - start;
        }
      }
      return (concatColumns([...pieces, this.builder.finish(pieceRows)]) as StructColumn).children;
    } catch (error) {
      throw inFile(error, this.context.path);
    }
  }

  close(): void {
    this.waiting = [];
  }

  private async enterBlockOf(row: number, rows: RowSelection): Promise<void> {
    const { blocks, decompress, metrics, pause } = this.context;
    await pause?.();
    while (this.waiting.length > 0 && this.waiting[0].endRow <= row) this.waiting.shift();
    if (this.waiting.length === 0) this.waiting = await blocks.load(rows, row);
    const { data, startRow, endRow } = this.waiting[0];
    this.cursor = new AvroCursor(await decompress(data));
    if (endRow - startRow > this.cursor.remaining) throw corrupt("An Avro block claims more rows than its bytes hold.");
    this.row = startRow;
    this.blockEnd = endRow;
    addMetric(metrics, "read.pages");
  }

  /** Returns the size of their records. */
  private readRows(start: number, end: number): number {
    const { cursor, builder, skipRow } = this;
    for (let row = this.row; row < start; row++) skipRow(cursor);
    const { position } = cursor;
    for (let row = start; row < end; row++) builder.read(cursor);
    this.row = end;
    if (end === this.blockEnd && cursor.remaining > 0) throw corrupt("An Avro block has bytes after its last row.");
    return cursor.position - position;
  }
}

import { type Batch, batchBytes, type Column } from "../column/column.ts";
import { concatBatches } from "../column/concat.ts";
import { sliceBatch } from "../column/take.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { RowSource } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { PartReader } from "./part-reader.ts";
import type { Match } from "./probe-pass.ts";

// How far the probe may run ahead. The further it does, the more payload pages are in flight while others decode.
const MAX_WAITING_BATCHES = 1 / 4;
const MAX_WAITING_SPAN_ROWS = 4 * 1024 * 1024;

interface Waiting extends Match {
  /** How many of the match's rows have been read. */
  taken: number;
  /** The first row that has not. */
  nextRow: number;
  bytes: number;
}

/** Announces the payload pages of each match at once, reads them later, and joins them with the probe's values. */
export class PayloadPass {
  private readonly waiting: Waiting[] = [];
  private readonly payloadFields: Field[];
  private reader: PartReader | undefined;

  constructor(
    private readonly source: RowSource,
    private readonly candidates: RowSelection,
    private readonly columns: readonly Field[],
    private readonly probed: readonly Field[],
    private readonly batchBytes: number | undefined,
  ) {
    this.payloadFields = columns.filter((field) => !probed.includes(field));
  }

  get isDone(): boolean {
    return this.waiting.length === 0;
  }

  get isFarBehind(): boolean {
    if (this.isDone) return false;
    const span = this.waiting[this.waiting.length - 1].rows.end - this.waiting[0].nextRow;
    const bytes = this.waiting.slice(1).reduce((total, match) => total + match.bytes, 0);
    return span > MAX_WAITING_SPAN_ROWS || bytes > (this.reader as PartReader).batchBytes * MAX_WAITING_BATCHES;
  }

  async add(match: Match): Promise<void> {
    // Opened on the first match, so that a file without one costs no payload metadata.
    this.reader ??= await PartReader.open(this.source, this.payloadFields, this.candidates, this.batchBytes);
    this.reader.prefetch(match.rows, "late");
    const bytes = batchBytes(match.batch) + match.rows.bounds.byteLength + match.rows.count;
    this.waiting.push({ ...match, taken: 0, nextRow: match.rows.start, bytes });
  }

  /** Reads about a batch of the waiting rows. */
  async *next(): AsyncGenerator<Batch> {
    const reader = this.reader as PartReader;
    const match = this.takeWaiting(reader.partRows);
    let done = 0;
    for await (const { rows, batch } of reader.read(match.rows)) {
      const isWhole = rows.count === match.rows.count;
      yield this.joined(isWhole ? match.batch : sliceBatch(match.batch, done, done + rows.count), batch);
      done += rows.count;
    }
  }

  close(): void {
    this.reader?.close();
  }

  private joined(probed: Batch, payload: Batch): Batch {
    let nextProbed = 0;
    let nextPayload = 0;
    const columnOf = (field: Field): Column =>
      field === this.probed[nextProbed] ? probed.columns[nextProbed++] : payload.columns[nextPayload++];
    return { rowCount: payload.rowCount, columns: this.columns.map(columnOf) };
  }

  /** Joins small matches and cuts large ones, to about a batch. */
  private takeWaiting(batchRows: number): Match {
    const batches: Batch[] = [];
    const parts: RowSelection[] = [];
    let count = 0;
    while (!this.isDone) {
      const match = this.waiting[0];
      const left = match.rows.count - match.taken;
      if (count > 0 && count + left > batchRows) break;
      const part = match.rows.first(batchRows, match.nextRow);
      const whole = part.count === match.rows.count;
      batches.push(whole ? match.batch : sliceBatch(match.batch, match.taken, match.taken + part.count));
      parts.push(part);
      count += part.count;
      match.taken += part.count;
      match.nextRow = part.end;
      if (part.count === left) this.waiting.shift();
    }
    return { rows: RowSelection.concat(parts), batch: concatBatches(batches) };
  }
}

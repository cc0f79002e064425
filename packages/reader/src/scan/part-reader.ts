import { hasCode } from "@paimon-scan/base/errors";
import type { PrefetchPhase } from "@paimon-scan/storage/byte-source";
import { type Batch, batchBytes, type Column } from "../column/column.ts";
import { lookUpBytes, ReadAllowance } from "../column/sizes.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader, RowSource } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import type { ReadContext } from "./read-context.ts";

const BATCH_BYTES = 16 * 1024 * 1024;
const MAX_BATCH_ROWS = 128 * 1024;
/**
 * How much of a local file is announced at once, as decoded. More would only wait in the cache, for every column. It
 * grows with each worker beyond two, as one thread makes the requests of them all.
 */
const LOCAL_STRIDE_BYTES = 16 * 1024 * 1024;
/** By how much a part is cut that proved too large to read, and how fast parts grow back. */
const CUT = 8;
const GROWTH = 2;

export interface RowsRead {
  rows: RowSelection;
  batch: Batch;
}

/** Reads some rows. Returns those of them that it keeps, and the size of all. */
export type Decode = (reader: ColumnsReader, rows: RowSelection) => Promise<RowsRead & { bytes: number }>;

/**
 * Reads a pass in parts of about one size in bytes. A file tells only the average size of its rows, so parts shrink
 * where rows turn out longer, and a read that a decoder gives up as too large is tried again in pieces.
 */
export class PartReader {
  /** How many rows the next part should have. */
  partRows: number;
  readonly batchBytes: number;
  private readonly usualRows: number;

  private constructor(
    private reader: ColumnsReader,
    private readonly openFrom: (row: number) => Promise<ColumnsReader>,
    maxRows: number,
    maxBytes: number,
  ) {
    this.batchBytes = Math.min(maxBytes, reader.batchBytes ?? maxBytes);
    this.usualRows = Math.min(maxRows, this.rowsInBatch(reader.bytesPerRow));
    this.partRows = this.usualRows;
  }

  static async open(
    source: RowSource,
    fields: readonly Field[],
    rows: RowSelection,
    maxBytes = BATCH_BYTES,
    maxRows = MAX_BATCH_ROWS,
  ): Promise<PartReader> {
    const openFrom = (row: number): Promise<ColumnsReader> => source.openColumns(fields, rows.within(row, rows.end));
    return new PartReader(await source.openColumns(fields, rows), openFrom, maxRows, maxBytes);
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    this.reader.prefetch(rows, phase);
  }

  rowsIn(bytes: number): number {
    return Math.ceil(bytes / Math.max(1, this.reader.bytesPerRow));
  }

  /** Reads a part: as a rule in one piece. */
  async *read(part: RowSelection, decode: Decode = decodeAll): AsyncGenerator<RowsRead> {
    for (let rows = part; !rows.isEmpty; ) {
      const read = await this.tryRead(rows, decode);
      if (read) yield read;
      if (read && rows.end === part.end) return;
      rows = part.first(this.partRows, read ? rows.end : rows.start);
    }
  }

  close(): void {
    this.reader.close();
  }

  private async tryRead(rows: RowSelection, decode: Decode): Promise<RowsRead | undefined> {
    try {
      const read = await decode(this.reader, rows);
      this.adapt(rows.count, read.bytes);
      return read;
    } catch (error) {
      if (rows.count === 1 || !hasCode(error, "LIMIT_EXCEEDED")) throw error;
      // A reader cannot go back.
      this.reader.close();
      this.reader = await this.openFrom(rows.start);
      this.partRows = Math.ceil(rows.count / CUT);
      return undefined;
    }
  }

  private adapt(rowCount: number, bytes: number): void {
    if (this.partRows === this.usualRows && bytes <= 2 * this.batchBytes) return;
    this.partRows = Math.min(this.usualRows, this.partRows * GROWTH, this.rowsInBatch(bytes / rowCount));
  }

  private rowsInBatch(bytesPerRow: number): number {
    return Math.max(1, Math.floor(this.batchBytes / Math.max(1, bytesPerRow)));
  }
}

const decodeAll: Decode = async (reader, rows) => {
  const batch = { rowCount: rows.count, columns: await reader.read(rows) };
  return { rows, batch, bytes: batchBytes(batch) };
};

/** For a query that `takesCodes`. */
export const decodeToCodes: Decode = async (reader, rows) => {
  const columns = await (reader.readEncoded?.(rows) ?? reader.read(rows));
  const lookedUp = columns.reduce((total, column) => total + lookUpBytes(column), 0);
  new ReadAllowance().reset(rows.count).check(lookedUp);
  const plain = { rowCount: rows.count, columns: columns.filter((column) => column.layout !== "dictionary") };
  return { rows, batch: { ...plain, columns: columns as Column[] }, bytes: batchBytes(plain) + lookedUp };
};

export interface Pass {
  source: RowSource;
  reader: PartReader;
  rows: RowSelection;
  /** A limit may end the pass soon, so it fetches no further than the next batch. */
  mayStopEarly: boolean;
  isPayload?: boolean | undefined;
}

/** Cuts a pass into batches, and announces the pages of each before it is needed. */
export function* announcedParts(pass: Pass, context: ReadContext): Generator<RowSelection> {
  const { source, reader, rows } = pass;
  let announcedEnd = 0;
  for (let part = nextPart(pass, 0); !part.isEmpty; ) {
    const { partRows } = reader;
    const next = nextPart(pass, part.end);
    let horizon = Math.max(part.end, next.end);
    // Whole row groups make for few, large requests; the cache's budget decides how soon they leave.
    if (!pass.mayStopEarly && context.remote) horizon = source.rowCount;
    else if (!pass.mayStopEarly && announcedEnd < horizon) {
      const strideBytes = LOCAL_STRIDE_BYTES * Math.max(1, (context.workers ?? 1) - 1);
      const strideEnd = rows.endOfFirst(reader.rowsIn(strideBytes), announcedEnd);
      horizon = Math.max(horizon, Math.min(strideEnd, groupEndAfter(source, horizon - 1)));
    }
    while (announcedEnd < horizon) {
      const end = context.remote ? Math.min(horizon, groupEndAfter(source, announcedEnd)) : horizon;
      reader.prefetch(rows.within(announcedEnd, end), pass.isPayload ? "late" : "early");
      announcedEnd = end;
    }
    yield part;
    part = reader.partRows === partRows ? next : nextPart(pass, part.end);
  }
}

/** A large batch ends with its row group, so that decoders need not join the columns of two. */
function nextPart({ source, reader, rows }: Pass, from: number): RowSelection {
  const part = rows.first(reader.partRows, from);
  if (part.isEmpty) return part;
  const inGroup = part.within(0, groupEndAfter(source, part.start));
  return inGroup.count * 16 >= reader.partRows ? inGroup : part;
}

function groupEndAfter(source: RowSource, row: number): number {
  return source.groupEnds.find((end) => end > row) ?? source.rowCount;
}

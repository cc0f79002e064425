// A merge of more runs than can keep a page of every column open. It merges the keys of a large window first, and then
// reads and folds a few columns at a time. So it holds merged rows, not every version, and comes back to a page only
// for the next window.
import { assert } from "@paimon-scan/base/errors";
import { type Metrics, mergeMetrics } from "@paimon-scan/base/metrics";
import { type Batch, batchBytes, type Column } from "../column/column.ts";
import { concatColumns } from "../column/concat.ts";
import { sliceBatch } from "../column/take.ts";
import { TRUE } from "../predicate/predicate.ts";
import { MergeBudget, mergingBytes, USUAL_MERGE_BYTES } from "../scan/merge-memory.ts";
import { asMerged, hasIdOf, picksWholeRows } from "../scan/merge-rules.ts";
import type { DataFile } from "../scan/split.ts";
import { openTableFile, type TableFile } from "../scan/table-file.ts";
import { readRows } from "../scan/two-pass.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ColumnsReader } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { SEQUENCE_NUMBER } from "../types/system-fields.ts";
import { Folding, groupsFor } from "./fold-rows.ts";
import { historiesOf } from "./histories.ts";
import { rowCountOf } from "./key-slice.ts";
import { asWanted, type MergeGoal } from "./merge-window.ts";
import { freeColumns, Records } from "./records.ts";
import { decompressedWithin, MAX_PAGE_READS } from "./run-reader.ts";
import { type LocatedChunk, locateRun, type RunRequest, recordFields } from "./sorted-runs.ts";
import { bytesToMerge, halvesOf, inLanes, lengthOf, type Piece, windowsOf } from "./windows.ts";

/** Of the allowance: for the runs' keys. A window's keys may take as much again. */
const KEYS_SHARE = 1 / 4;
const USUAL_KEY_BYTES = 16;
/** A batch is made from records of about this size, or of this share of the allowance. */
const BATCH = { bytes: 16 * 1024 * 1024, share: 1 / 8 };
/** A read that waits holds only compressed pages, and those that wait together share a message. */
const READS_AT_ONCE = { local: 16, remote: 64 };
/** Footers only estimate, so a group of columns is given more room than they suggest. */
const GROUP_MARGIN = 1.1;
/** Well below what one column can hold. */
const MAX_GROUP_BYTES = 2 ** 29;
/** A window's files stay open until it is done, each with its footer, however few keys they have. */
const WINDOW_FILES = { perRun: 3, more: 256 };

type Window = Piece<LocatedChunk>[];

/** Of a run's values, by the footer of its largest file. */
interface RunSize {
  rowCount: number;
  bytesPerRow: number;
  heldBytes: number;
}

/** A column that is read only once the keys are merged. */
interface Value {
  field: Field;
  /** Of the bytes of all such. */
  share: number;
}

/** Absent unless it would decompress less than a merge of whole records within `budget`. */
export async function planByColumns(
  runs: readonly DataFile[][],
  request: RunRequest,
  goal: MergeGoal,
  budget: MergeBudget,
): Promise<MergeByColumns | undefined> {
  const { rules, fields, inAgeOrder } = goal;
  if (picksWholeRows(rules.engine) || budget.holdsAllRuns) return undefined;
  const orderings = groupsFor(rules, fields).flatMap((group) => group.ordering);
  const deciding = recordFields(rules, inAgeOrder, [...orderings, SEQUENCE_NUMBER]);
  const values = request.fields.filter((field) => !deciding.some(hasIdOf(field)));
  if (values.length < 2) return undefined;
  const sizes: RunSize[] = [];
  await inLanes(runs, readsAtOnce(request), async (run, i) => {
    sizes[i] = await sizeOf(run, values, request);
  });
  const byRows = sum(sizes, ({ rowCount, bytesPerRow, heldBytes }, i) =>
    decompressedWithin(budget.shareOf(runs[i]), rowCount * bytesPerRow, heldBytes),
  );
  const leastBytes = sum(sizes, ({ heldBytes }) => heldBytes) / MAX_PAGE_READS;
  const allowance = Math.max(request.context.mergeBytes ?? USUAL_MERGE_BYTES, leastBytes);
  if (mostDecompressed(sizes, allowance) >= byRows) return undefined;
  return new MergeByColumns(runs, sizes, await largestFirst(runs.flat(), values, request), allowance, request, goal);
}

function readsAtOnce({ context }: RunRequest): number {
  return context.remote ? READS_AT_ONCE.remote : READS_AT_ONCE.local;
}

/** If no two records share a key. Each cut between windows goes through a page of every column of every run. */
function mostDecompressed(sizes: readonly RunSize[], allowance: number): number {
  const bytes = sum(sizes, ({ rowCount, bytesPerRow }) => rowCount * bytesPerRow);
  const keysBytes = sum(sizes, ({ rowCount }) => rowCount) * mergingBytes(USUAL_KEY_BYTES);
  const windows = Math.ceil(Math.max(bytes / (allowance * (1 - KEYS_SHARE)), keysBytes / (allowance * KEYS_SHARE)));
  return bytes + (windows - 1) * sum(sizes, ({ heldBytes }) => heldBytes);
}

function sizeOf(run: readonly DataFile[], fields: readonly Field[], request: RunRequest): Promise<RunSize> {
  return withLargest(run, request, async (source) => {
    const { bytesPerRow, heldBytes = 0 } = await closedReader(source, fields);
    return { rowCount: rowCountOf(run), bytesPerRow, heldBytes };
  });
}

/** The largest are then read while the merged rows take least. */
function largestFirst(files: readonly DataFile[], fields: readonly Field[], request: RunRequest): Promise<Value[]> {
  return withLargest(files, request, async (source) => {
    const sizes: number[] = [];
    for (const field of fields) sizes.push(Math.max(1, (await closedReader(source, [field])).bytesPerRow));
    const total = sum(sizes, (size) => size);
    return fields.map((field, i) => ({ field, share: sizes[i] / total })).sort((a, b) => b.share - a.share);
  });
}

async function withLargest<T>(
  files: readonly DataFile[],
  { split, layout, context }: RunRequest,
  use: (source: TableFile) => Promise<T>,
): Promise<T> {
  const { deletionVector, ...largest } = files.reduce((best, file) => (file.size > best.size ? file : best));
  const metrics: Metrics = {};
  const source = await openTableFile(largest, split, layout, { ...context, metrics });
  try {
    return await use(source);
  } finally {
    source.close();
    // The file counts once its rows are read.
    mergeMetrics(context.metrics, { ...metrics, "read.files": 0 });
  }
}

async function closedReader(source: TableFile, fields: readonly Field[]): Promise<ColumnsReader> {
  const reader = await source.openColumns(fields, RowSelection.range(0, source.rowCount));
  reader.close();
  return reader;
}

class MergeByColumns {
  /** What the last window took for each of its records, or would have. */
  private bytesPerRecord = 0;

  constructor(
    private readonly runs: readonly DataFile[][],
    private readonly sizes: readonly RunSize[],
    private readonly values: readonly Value[],
    private readonly allowance: number,
    private readonly request: RunRequest,
    private readonly goal: MergeGoal,
  ) {}

  /** The merged rows, in key order. */
  async *read(): AsyncGenerator<Batch> {
    const { runs, values, request } = this;
    const mergeBytes = this.allowance * KEYS_SHARE;
    const fields = request.fields.filter((field) => !values.some((value) => value.field === field));
    const width = { columnCount: fields.length, picksRows: true };
    const budget = new MergeBudget(runs, width, { ...request.context, mergeBytes });
    const open = new Set<TableFile>();
    const currentFiles: TableFile[] = [];
    const chunks = runs.map((files) => locateRun(files, { ...request, fields }, budget, open));
    const maxFiles = WINDOW_FILES.perRun * runs.length + WINDOW_FILES.more;
    try {
      for await (const window of joined(windowsOf(chunks, budget), mergeBytes, maxFiles)) {
        yield* this.readWindow(window);
        for (const { run, chunk } of window) {
          if (currentFiles[run] !== chunk.source && open.delete(currentFiles[run])) currentFiles[run].close();
          currentFiles[run] = chunk.source;
        }
      }
    } finally {
      for (const source of open) source.close();
    }
  }

  private async *readWindow(window: Window): AsyncGenerator<Batch> {
    const halves = halvesOf(window);
    const room = halves ? this.allowance - bytesToMerge(window) : Number.POSITIVE_INFINITY;
    const batches = sum(window, lengthOf) * this.bytesPerRecord > room ? undefined : await this.fold(window, room);
    if (!batches) for (const half of halves ?? []) yield* this.readWindow(half);
    // Each is let go of as it is delivered.
    else for (let batch = batches.shift(); batch; batch = batches.shift()) yield batch;
  }

  /** Absent once it shows that the merged rows, with the records of a column, will not fit in `room`. */
  private async fold(window: Window, room: number): Promise<Batch[] | undefined> {
    const { values } = this;
    const expected = sum(window, (piece) => lengthOf(piece) * this.sizes[piece.run].bytesPerRow);
    const batchCount = Math.ceil(expected / Math.min(BATCH.bytes, this.allowance * BATCH.share));
    const rows = new MergedRows(window, this.goal, batchCount);
    const stretches = stretchesOf(window);
    let readBytes = 0;
    // The first column goes alone, to tell at little cost how large the rows will be.
    for (let done = 0, most = 1; done < values.length; ) {
      const left = Number.isFinite(room) ? Math.min(MAX_GROUP_BYTES, room - rows.bytes) : room;
      const group = groupWithin(values.slice(done, done + most), left / (GROUP_MARGIN * expected));
      const fields = group.map(({ field }) => field);
      const parts = await this.readColumns(stretches, fields, (left * shareOf(group)) / shareHeld(group));
      if (!parts) {
        if (group.length === 1) return undefined;
        most = group.length >>> 1;
        continue;
      }
      for (const [i, field] of fields.entries()) {
        await this.request.context.pause?.();
        const stored = concatColumns(parts.map(({ columns }) => columns[i]));
        rows.add(field, stored);
        if (parts.length > 1) freeColumns([stored]);
      }
      readBytes += sum(parts, batchBytes);
      freeColumns(parts.flatMap(({ columns }) => columns));
      if (done === 0) most = values.length;
      done += group.length;
      const projected = (rows.bytes + readBytes * shareHeld(values.slice(-1))) / shareOf(values.slice(0, done));
      this.bytesPerRecord = projected / rows.recordCount;
      if (done < values.length && projected > room) return undefined;
    }
    return rows.finish();
  }

  /** The window's records, in its order. Absent if they take more than `maxBytes`. */
  private async readColumns(stretches: Stretch[], columns: Field[], maxBytes: number): Promise<Batch[] | undefined> {
    const parts = stretches.map((): Batch[] => []);
    let bytes = 0;
    await inLanes(stretches, readsAtOnce(this.request), async ({ source, rows }, i) => {
      if (bytes > maxBytes) return;
      for await (const batch of readRows(source, rows, { columns, predicate: TRUE }, this.request.context)) {
        parts[i].push(batch);
        bytes += batchBytes(batch);
        if (bytes > maxBytes) return;
      }
    });
    return bytes > maxBytes ? undefined : parts.flat();
  }
}

/** The batches of one window, which gain a column at a time. */
class MergedRows {
  /** Of the columns that have been added. */
  bytes = 0;
  readonly recordCount: number;
  private readonly records: Records;
  private readonly folding: Folding;
  private readonly batches: { start: number; end: number }[] = [];
  /** By field ID, then by batch. */
  private readonly added = new Map<number, Column[]>();

  constructor(
    window: Window,
    private readonly goal: MergeGoal,
    batchCount: number,
  ) {
    const { rules, fields, inAgeOrder, keepRetractions } = goal;
    this.records = new Records(window);
    this.recordCount = this.records.count;
    const histories = historiesOf(this.records, rules, inAgeOrder);
    const own = fields.map((field) => asMerged(field, rules));
    this.folding = new Folding(this.records, histories, rules, own, keepRetractions);
    const { rowCount } = this.folding;
    const step = Math.ceil(rowCount / Math.max(1, batchCount));
    for (let start = 0; start < rowCount; start += step)
      this.batches.push({ start, end: Math.min(rowCount, start + step) });
  }

  add(field: Field, stored: Column): void {
    const whole = { rowCount: this.folding.rowCount, columns: [this.folding.column(field, stored)] };
    const columns = this.batches.map(({ start, end }) => sliceBatch(whole, start, end).columns[0]);
    freeColumns(whole.columns);
    this.added.set(field.id, columns);
    this.bytes += batchBytes({ rowCount: 0, columns });
  }

  finish(): Batch[] {
    const { rules, fields } = this.goal;
    for (const field of fields) {
      if (!this.added.has(field.id)) this.add(asMerged(field, rules), this.records.column(field));
    }
    return this.batches.map(({ start, end }, i) => ({
      rowCount: end - start,
      columns: fields.map((field) => asWanted((this.added.get(field.id) as Column[])[i], field, rules)),
    }));
  }
}

/** Joins neighbouring windows, as far as merging their keys takes no more than `maxBytes`, in about `maxFiles`. */
async function* joined(windows: AsyncIterable<Window>, maxBytes: number, maxFiles: number): AsyncGenerator<Window> {
  let held: Window[] = [];
  let bytes = 0;
  const files = new Set<TableFile>();
  const takeHeld = (): Window => {
    const pieces: Window = [];
    for (const piece of held.flat().sort((a, b) => a.run - b.run)) {
      const last = pieces.at(-1);
      if (last?.chunk === piece.chunk) last.end = piece.end;
      else pieces.push({ ...piece });
    }
    [held, bytes] = [[], 0];
    files.clear();
    return pieces;
  };
  for await (const window of windows) {
    if (held.length > 0 && (bytes + bytesToMerge(window) > maxBytes || files.size >= maxFiles)) yield takeHeld();
    held.push(window);
    for (const { chunk } of window) files.add(chunk.source);
    bytes += bytesToMerge(window);
  }
  if (held.length > 0) yield takeHeld();
}

/** A window's records in one file. */
interface Stretch {
  source: TableFile;
  rows: RowSelection;
}

function stretchesOf(window: Window): Stretch[] {
  const spans = new Map<TableFile, { from: number; to: number }>();
  for (const { chunk, start, end } of window) {
    const from = spans.get(chunk.source)?.from ?? chunk.rows.first(start + 1).end - 1;
    spans.set(chunk.source, { from, to: chunk.rows.first(end).end });
  }
  const stretches = [...spans].map(([source, { from, to }]) => ({ source, rows: source.liveRows.within(from, to) }));
  assert(sum(stretches, ({ rows }) => rows.count) === sum(window, lengthOf), "A merge by columns has left out keys.");
  return stretches;
}

/** As many of the first as can be held within this share of the records, and at least one. */
function groupWithin(values: readonly Value[], share: number): Value[] {
  let held = values[0].share;
  return values.filter((value, i) => {
    held += value.share;
    return i === 0 || held <= share;
  });
}

function shareOf(values: readonly Value[]): number {
  return sum(values, ({ share }) => share);
}

/** One column at a time is held twice, while its parts are joined. */
function shareHeld(group: readonly Value[]): number {
  return shareOf(group) + group[0].share;
}

function sum<T>(items: readonly T[], amount: (item: T, position: number) => number): number {
  return items.reduce((total, item, i) => total + amount(item, i), 0);
}

// A run is batches of rows in order. The first column of each holds the rows' sort keys.
import type { Pause } from "@paimon-scan/base/abort";
import { freeBuffers } from "@paimon-scan/base/spares";
import type { Steps } from "@paimon-scan/base/steps";
import { type Batch, type BytesColumn, batchBytes, buffersOf } from "@paimon-scan/reader/column/column";
import { gather } from "@paimon-scan/reader/column/gather";
import { sliceBatch, takeBatch } from "@paimon-scan/reader/column/take";
import { compareKeys, sortedRows } from "./sort-keys.ts";

/** No batch is empty. */
export type Run = AsyncIterable<Batch>;

/** Merged in a millisecond or two. */
const WINDOW = { rows: 4096, bytes: 4 * 1024 * 1024 };

/** A merge lets go of a batch only at its end, and so would hold a run of one batch twice over. */
const PARTS = { most: 8, leastBytes: 256 * 1024 };

export function keysOf({ columns }: Batch): BytesColumn {
  return columns[0] as BytesColumn;
}

export function* sorted(batch: Batch, limit = Number.POSITIVE_INFINITY): Steps<Batch> {
  return takeBatch(batch, (yield* sortedRows(keysOf(batch))).subarray(0, limit));
}

/** Cuts each large batch into several, and frees it. */
export async function* inParts(batches: Run): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    const { rowCount } = batch;
    const count = Math.min(PARTS.most, rowCount, Math.floor(batchBytes(batch) / PARTS.leastBytes));
    if (count < 2) {
      yield batch;
      continue;
    }
    const endOf = (parts: number): number => Math.floor((rowCount * parts) / count);
    for (let i = 0; i < count; i++) yield { ...batch, ...sliceBatch(batch, endOf(i), endOf(i + 1)) };
    freeBuffers(buffersOf(batch));
  }
}

export async function* firstRows(batches: Run, limit = Number.POSITIVE_INFINITY): AsyncGenerator<Batch> {
  let left = limit;
  if (left === 0) return;
  for await (const batch of batches) {
    yield batch.rowCount > left ? sliceBatch(batch, 0, left) : batch;
    left -= batch.rowCount;
    if (left <= 0) return;
  }
}

const SAMPLED_KEYS = 128;
/** Its multiples spread evenly, and fall in step with no length of a run. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** About what share of the batches' rows would be left with one for each key. Repeats within a batch are not seen. */
export function* distinctShare(batches: readonly Batch[]): Steps<number> {
  const all = batches.map(keysOf);
  const rowCount = all.reduce((total, { length }) => total + length, 0);
  let share = 0;
  for (let i = 1; i <= SAMPLED_KEYS; i++) {
    let row = Math.floor(((i * GOLDEN_RATIO) % 1) * rowCount);
    let at = 0;
    while (row >= all[at].length) row -= all[at++].length;
    share += 1 / SAMPLED_KEYS / all.filter((keys) => hasKey(keys, all[at], row)).length;
    yield;
  }
  return share;
}

function hasKey(keys: BytesColumn, wanted: BytesColumn, row: number): boolean {
  for (let low = 0, high = keys.length; low < high; ) {
    const middle = (low + high) >>> 1;
    const order = compareKeys(keys, middle, wanted, row);
    if (order === 0) return true;
    if (order < 0) low = middle + 1;
    else high = middle;
  }
  return false;
}

/** Whether merging a run of this batch alone would only copy it. */
export function fitsWindow(batch: Batch): boolean {
  return batch.rowCount <= WINDOW.rows && batchBytes(batch) <= WINDOW.bytes;
}

class Cursor {
  batch!: Batch;
  keys!: BytesColumn;
  row = 0;
  rowBytes = 0;
  /** The position of its batch among those of the window, if it has a row there. */
  source: number | undefined;

  constructor(readonly batches: AsyncIterator<Batch>) {}

  /** False at the run's end. */
  async load(): Promise<boolean> {
    const { done, value } = await this.batches.next();
    if (done) return false;
    Object.assign(this, { batch: value, keys: keysOf(value), row: 0, source: undefined });
    this.rowBytes = batchBytes(value) / value.rowCount;
    return true;
  }
}

/** One run of the rows of all. */
export async function* merged(runs: readonly Run[], pause: Pause | undefined): AsyncGenerator<Batch> {
  const cursors = runs.map((run) => new Cursor(run[Symbol.asyncIterator]()));
  try {
    // All are waited for even if one fails, so that none is still opening a file when the caller cleans up.
    const loads = cursors.map((cursor) => cursor.load());
    await Promise.allSettled(loads);
    const hasRows = await Promise.all(loads);
    const heap = cursors.filter((_, i) => hasRows[i]).sort((a, b) => compareKeys(a.keys, 0, b.keys, 0));
    while (heap.length > 0) {
      await pause?.();
      const window = new Window();
      while (heap.length > 0 && !window.isFull) {
        if (window.fill(heap) && !(await heap[0].load())) {
          heap[0] = heap[heap.length - 1];
          heap.pop();
        }
        sink(heap);
      }
      for (const cursor of heap) cursor.source = undefined;
      yield window.toBatch();
    }
  } finally {
    await Promise.allSettled(cursors.map(({ batches }) => batches.return?.()));
  }
}

class Window {
  private readonly batches: Batch[] = [];
  private readonly sources = new Int32Array(WINDOW.rows);
  private readonly rows = new Int32Array(WINDOW.rows);
  private count = 0;
  private bytes = 0;

  get isFull(): boolean {
    return this.count === WINDOW.rows || this.bytes >= WINDOW.bytes;
  }

  /** Takes the least rows. True if it stopped because the first cursor has come to the end of its batch. */
  fill(heap: Cursor[]): boolean {
    for (; !this.isFull; sink(heap)) {
      const least = heap[0];
      least.source ??= this.batches.push(least.batch) - 1;
      this.sources[this.count] = least.source;
      this.rows[this.count++] = least.row++;
      this.bytes += least.rowBytes;
      if (least.row === least.batch.rowCount) return true;
    }
    return false;
  }

  toBatch(): Batch {
    const { batches, count } = this;
    const [sources, rows] = [this.sources.subarray(0, count), this.rows.subarray(0, count)];
    const columnAt = (position: number): Batch["columns"] => batches.map(({ columns }) => columns[position]);
    return { rowCount: count, columns: batches[0].columns.map((_, i) => gather(columnAt(i), sources, rows)) };
  }
}

/** Moves the first cursor of a heap down to its place. */
function sink(heap: Cursor[]): void {
  if (heap.length < 2) return;
  const moved = heap[0];
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
    if (!isBefore(heap[child], moved)) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = moved;
}

function isBefore(a: Cursor, b: Cursor): boolean {
  return compareKeys(a.keys, a.row, b.keys, b.row) < 0;
}

import { corrupt } from "@paimon-scan/base/errors";
import type { Column } from "../column/column.ts";
import { indexRange } from "../column/take.ts";
import { rowOrder } from "../predicate/compare-rows.ts";
import { type MergeBudget, mergingBytes } from "../scan/merge-memory.ts";
import type { DataFile } from "../scan/split.ts";

/** Records that follow each other in one file, in key order. */
export interface Chunk {
  file: DataFile;
  rowCount: number;
  bytes: number;
  keys: Column[];
}

/** The records of a chunk from `start` up to, not including, `end`. */
export interface Piece<C extends Chunk> {
  chunk: C;
  /** The position of its run. */
  run: number;
  start: number;
  end: number;
}

/**
 * Cuts sorted runs into windows of neighbouring keys, so that all the records of a key meet in one. A window's pieces
 * come run by run, each run's in order.
 *
 *     run 0   1 2 4 5 | 7 (more to read)
 *     run 1   2 6     | 7 9 12 (more to read)      the window ends before 7, the least of the last keys in hand
 *     run 2   1       | 30
 */
export async function* windowsOf<C extends Chunk>(
  runs: readonly AsyncGenerator<C>[],
  { windowBytes, readsAtOnce }: MergeBudget,
): AsyncGenerator<Piece<C>[]> {
  const cursors = runs.map((chunks, run) => new RunCursor(chunks, run));
  try {
    for (let bound: C | undefined, isLast = false; !isLast; ) {
      await inLanes(cursors, readsAtOnce, (cursor) => cursor.refill(bound));
      bound = leastLastKey(cursors.flatMap((cursor) => (cursor.isDone ? [] : (cursor.latest ?? []))));
      isLast = bound === undefined;
      const pieces = cursors.flatMap((cursor) => cursor.takeBefore(bound));
      if (pieces.length > 0) yield* halved(pieces, windowBytes);
    }
  } finally {
    await Promise.allSettled(runs.map((run) => run.return(undefined)));
  }
}

/** Waits for all even if one fails, so that nothing is still opening a file when the caller cleans up. */
export async function inLanes<T>(
  items: readonly T[],
  atOnce: number,
  visit: (item: T, position: number) => Promise<void>,
): Promise<void> {
  let next = 0;
  const visitSome = async (): Promise<void> => {
    while (next < items.length) await visit(items[next], next++);
  };
  const lanes = Array.from({ length: Math.min(atOnce, items.length) }, () =>
    visitSome().catch((error) => {
      next = items.length;
      throw error;
    }),
  );
  for (const result of await Promise.allSettled(lanes)) if (result.status === "rejected") throw result.reason;
}

/** Cuts a window until merging each part takes no more than `maxBytes`. */
function* halved<C extends Chunk>(pieces: Piece<C>[], maxBytes: number): Generator<Piece<C>[]> {
  const halves = bytesToMerge(pieces) > maxBytes ? halvesOf(pieces) : undefined;
  if (!halves) return yield pieces;
  for (const half of halves) yield* halved(half, maxBytes);
}

export function bytesToMerge(pieces: readonly Piece<Chunk>[]): number {
  const bytesOf = (piece: Piece<Chunk>): number =>
    lengthOf(piece) * mergingBytes(piece.chunk.bytes / piece.chunk.rowCount);
  return pieces.reduce((total, piece) => total + bytesOf(piece), 0);
}

/** Cuts a window at the middle key of its longest piece. Absent if no key lies before that. */
export function halvesOf<C extends Chunk>(pieces: readonly Piece<C>[]): Piece<C>[][] | undefined {
  const longest = pieces.reduce((best, piece) => (lengthOf(piece) > lengthOf(best) ? piece : best));
  const cuts = pieces.map((piece) => firstNotBelow(piece, longest.chunk, (longest.start + longest.end) >>> 1));
  const halves = [
    pieces.map((piece, i) => ({ ...piece, end: cuts[i] })).filter(lengthOf),
    pieces.map((piece, i) => ({ ...piece, start: cuts[i] })).filter(lengthOf),
  ];
  return halves.some((half) => half.length === 0) ? undefined : halves;
}

export function lengthOf({ start, end }: Piece<Chunk>): number {
  return end - start;
}

function compareLastKeys(a: Chunk, b: Chunk): number {
  return rowOrder(a.keys, b.keys)(a.rowCount - 1, b.rowCount - 1);
}

function leastLastKey<C extends Chunk>(chunks: readonly C[]): C | undefined {
  return chunks.reduce<C | undefined>(
    (least, next) => (least && compareLastKeys(least, next) <= 0 ? least : next),
    undefined,
  );
}

class RunCursor<C extends Chunk> {
  isDone = false;
  latest: C | undefined;
  private readonly held: Piece<C>[] = [];

  constructor(
    private readonly chunks: AsyncGenerator<C>,
    private readonly run: number,
  ) {}

  /** Reads on if this run set the last bound, or holds so little that it would make the next window small. */
  async refill(bound: C | undefined): Promise<void> {
    while (!this.isDone && this.needsMore(bound)) {
      const next = await this.chunks.next();
      if (next.done) this.isDone = true;
      else this.hold(next.value);
    }
  }

  /** The records held whose keys are below the bound's last key; with no bound, all. */
  takeBefore(bound: C | undefined): Piece<C>[] {
    const taken: Piece<C>[] = [];
    while (this.held.length > 0) {
      const piece = this.held[0];
      const end = bound ? firstNotBelow(piece, bound, bound.rowCount - 1) : piece.end;
      if (end > piece.start) taken.push({ ...piece, end });
      piece.start = end;
      if (end < piece.end) break;
      this.held.shift();
    }
    return taken;
  }

  private needsMore(bound: C | undefined): boolean {
    if (this.latest === undefined || (bound && compareLastKeys(this.latest, bound) <= 0)) return true;
    return this.held.reduce((total, { start, end }) => total + end - start, 0) * 2 < this.latest.rowCount;
  }

  private hold(chunk: C): void {
    const { latest } = this;
    if (latest && rowOrder(latest.keys, chunk.keys)(latest.rowCount - 1, 0) > 0) throw notSorted(chunk);
    this.latest = chunk;
    this.held.push({ chunk, run: this.run, start: 0, end: chunk.rowCount });
  }
}

function firstNotBelow({ chunk, start, end }: Piece<Chunk>, bound: Chunk, boundRow: number): number {
  const order = rowOrder(chunk.keys, bound.keys);
  let [low, high] = [start, end];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (order(middle, boundRow) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** For a window that could not be merged: fails with the name of the file at fault. */
export function refuseUnsorted(pieces: readonly Piece<Chunk>[]): never {
  const isUnsorted = ({ chunk: { keys, rowCount } }: Piece<Chunk>): boolean => {
    const order = rowOrder(keys);
    return indexRange(1, rowCount).some((row) => order(row - 1, row) > 0);
  };
  throw notSorted((pieces.find(isUnsorted) ?? pieces[0]).chunk);
}

function notSorted({ file }: Chunk): Error {
  const cause = file.path.endsWith(".orc") ? " ORC moves a TIMESTAMP key that its writer's clocks skipped." : "";
  return corrupt(`The file is not sorted by its primary key, so it cannot be merged.${cause}`, file.path);
}

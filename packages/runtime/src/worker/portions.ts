import { assert } from "@paimon-scan/base/errors";
import { spares } from "@paimon-scan/base/spares";
import { type Batch, batchBytes, buffersOf } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { bytesBetween } from "@paimon-scan/reader/column/sizes";
import { sliceBatch } from "@paimon-scan/reader/column/take";
import type { Place } from "../pool/read-task.ts";
import type { PortionSize } from "../sinks/sink.ts";

/** A piece costs the calling thread the same whatever its size; below this, copying it here is cheaper. */
const SMALL_BYTES = 128 * 1024;
const JOINED_BYTES = 1024 * 1024;
const FNV_PRIME = 0x01000193;

/** The rows for one call of a sink, and where their units stand after them. */
export interface Portion {
  batch: Batch;
  places: Place[];
}

export interface UnitReading {
  unit: number;
  from: Place | undefined;
  /** The order of a merge's rows follows from where its batches end. Any other unit's is that of its files. */
  isMerged: boolean;
}

/** A unit's rows from a place on, with large batches cut up. */
export async function* portionsOf(
  batches: AsyncIterable<Batch>,
  { unit, from, isMerged }: UnitReading,
  size: PortionSize,
): AsyncGenerator<Portion> {
  const delivered = from?.rows ?? 0;
  let rows = 0;
  let trail = 0;
  for await (const batch of batches) {
    const first = rows;
    const { rowCount } = batch;
    rows += rowCount;
    trail = Math.imul(trail ^ rowCount, FNV_PRIME);
    if (isMerged && first < delivered && delivered <= rows) assert(trail === from?.trail, NOT_REPEATED);
    const fresh = Math.max(0, delivered - first);
    if (fresh >= rowCount) continue;
    const ranges = halved(batch, fresh, rowCount, size);
    const isWhole = fresh === 0 && ranges.length === 1;
    for (const { start, end } of ranges) {
      const places = [{ unit, rows: first + end, trail }];
      yield { batch: isWhole ? batch : sliceBatch(batch, start, end), places };
    }
    if (!isWhole) spares.reclaim(buffersOf(batch));
  }
  assert(rows >= delivered, NOT_REPEATED);
}

const NOT_REPEATED = "A scan that was suspended did not find its rows again as they were.";

/** The rows from `start` up to, not including, `end`, halved until each range is small enough or a single row. */
function halved(batch: Batch, start: number, end: number, size: PortionSize): { start: number; end: number }[] {
  const bytes = batch.columns.reduce((total, column) => total + bytesBetween(column, start, end), 0);
  if ((bytes <= size.maxBytes && end - start <= size.maxRows) || end - start === 1) return [{ start, end }];
  const middle = Math.floor((start + end) / 2);
  return [...halved(batch, start, middle, size), ...halved(batch, middle, end, size)];
}

/** Joins runs of small portions, in order. It holds nothing back once `limit` rows are at hand. */
export async function* joinSmall(
  portions: AsyncIterable<Portion>,
  { maxBytes, maxRows, minBytes }: PortionSize,
  limit: number,
): AsyncGenerator<Portion> {
  const [smallBytes, joinedBytes] = [minBytes ?? SMALL_BYTES, minBytes ?? Math.min(JOINED_BYTES, maxBytes)];
  let held: Portion[] = [];
  let [heldBytes, heldRows, rowCount] = [0, 0, 0];
  const release = (): Portion => {
    const batch = concatBatches(held.map((portion) => portion.batch));
    const places = held.flatMap((portion) => portion.places);
    [held, heldBytes, heldRows] = [[], 0, 0];
    return { batch, places };
  };
  for await (const portion of portions) {
    const bytes = batchBytes(portion.batch);
    rowCount += portion.batch.rowCount;
    if (bytes >= smallBytes) {
      if (held.length > 0) yield release();
      yield portion;
      continue;
    }
    held.push(portion);
    heldBytes += bytes;
    heldRows += portion.batch.rowCount;
    if (heldBytes >= joinedBytes || heldRows >= maxRows || rowCount >= limit) yield release();
  }
  if (held.length > 0) yield release();
}

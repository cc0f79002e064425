import type { Pause } from "@paimon-scan/base/abort";
import type { ByteRange, ByteSource, Lease } from "@paimon-scan/storage/byte-source";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { ColumnChunk } from "./column-chunk.ts";
import type { LeafReader } from "./leaf-reader.ts";
import type { PageCodec } from "./page-codec.ts";

/** One column chunk on its way through a leaf's reader. */
export interface ChunkRead {
  chunk: ColumnChunk;
  /** The row of the file at which the chunk starts. */
  firstRow: number;
  codec: PageCodec;
  reader: LeafReader;
}

/** Bytes to fetch, and what to do with them while they are on loan. */
export interface Step extends ByteRange {
  /** Yields before each page, where the work may pause. */
  consume(bytes: Uint8Array): Iterable<void>;
}

/** Finds the pages of a chunk that hold given rows. It does no I/O. All calls move forwards. */
export interface PageWalk {
  /** The bytes that these rows will need, less those returned before. */
  announce(rows: RowSelection): ByteRange[];
  /** What to fetch next for the reader's rows. */
  plan(): Step[];
  /** Hands over what earlier reads left of the reader's rows. It comes before the first step is consumed. */
  resume(): void;
  /** Whether the reader has all its rows, given that every planned step has been consumed. */
  readonly isDone: boolean;
  /** Counts the pages that were never reached. */
  finish(): void;
}

const LEASE_BYTES = 8 * 1024 * 1024;

/** Consumes the steps in order, a few megabytes to a round trip, with the next trip under way meanwhile. */
export async function runSteps(steps: readonly Step[], source: ByteSource, pause: Pause | undefined): Promise<void> {
  const trips = groupIntoTrips(steps);
  const start = (trip: Step[] | undefined): Promise<Lease> | undefined =>
    trip && source.read(trip.map(({ offset, length }) => ({ offset, length })));
  let next = start(trips[0]);
  try {
    for (let i = 0; next; i++) {
      const lease: Lease = await next;
      try {
        next = undefined;
        next = start(trips[i + 1]);
        await consumeAll(trips[i], lease.views, pause);
      } finally {
        lease.release();
      }
    }
  } catch (error) {
    next?.then(
      (lease) => lease.release(),
      () => {},
    );
    throw error;
  }
}

export async function consumeAll(
  steps: readonly Step[],
  views: readonly Uint8Array[],
  pause: Pause | undefined,
): Promise<void> {
  for (const [position, step] of steps.entries()) {
    for (const _ of step.consume(views[position])) {
      // Awaiting nothing would let other reads in, page by page, and they would share the CPU's cache.
      const turn = pause?.();
      if (turn) await turn;
    }
  }
}

function groupIntoTrips(steps: readonly Step[]): Step[][] {
  const trips: Step[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const step of steps) {
    if (bytes + step.length > LEASE_BYTES) {
      trips.push([]);
      bytes = 0;
    }
    trips[trips.length - 1].push(step);
    bytes += step.length;
  }
  return trips;
}

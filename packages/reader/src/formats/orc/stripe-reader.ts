import type { Pause } from "@paimon-scan/base/abort";
import { detach } from "@paimon-scan/base/bytes";
import { assert } from "@paimon-scan/base/errors";
import { addMetric, type Metrics } from "@paimon-scan/base/metrics";
import { MIN_SPARE_BYTES } from "@paimon-scan/base/spares";
import type { ByteRange, PrefetchPhase } from "@paimon-scan/storage/byte-source";
import type { Column, DictionaryColumn } from "../../column/column.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import { type RowsDecoder, rowsDecoder } from "./column/decoder.ts";
import type { FileBytes } from "./file-bytes.ts";
import type { Projection } from "./projection.ts";
import type { PlainStream } from "./stream/plain-stream.ts";
import { STAY, type Steps } from "./stream/steps.ts";
import type { GroupSpan } from "./stream/stream-map.ts";
import { StripeStreams } from "./stream/stripe-streams.ts";
import { groupCount, type Stripe } from "./stripe.ts";
import type { Tail } from "./tail.ts";

/** One read borrows about this much at most, unless a single row group is larger. */
const LEASE_BYTES = 12 * 1024 * 1024;

/** An open ORC file and the settings of its scan. */
export interface OrcContext {
  file: FileBytes;
  tail: Tail;
  metrics: Metrics;
  pause: Pause | undefined;
  legacyInstants: boolean;
  /** The first rows of the row groups read so far, so that each counts once however many passes read it. */
  visitedGroups: Set<number>;
}

/** A forward cursor over some columns of one stripe. Rows are numbered as in the file. */
export class StripeReader {
  private readonly streams: PlainStream[];
  private readonly decode: RowsDecoder;
  /** Rows between two places that can be sought: all of the stripe if it has no usable index. */
  private readonly stride: number;
  /** The next row, counted from the stripe's start. */
  private position = 0;

  constructor(
    private readonly context: OrcContext,
    private readonly stripe: Stripe,
    root: Projection,
    useIndex: boolean,
  ) {
    const { tail, metrics, legacyInstants } = context;
    const streams = new StripeStreams(stripe, tail.compression, metrics);
    this.decode = rowsDecoder(root, { streams, legacyInstants });
    this.streams = streams.opened.sort((a, b) => a.map.location.offset - b.map.location.offset);
    const seekable = useIndex && groupCount(stripe, tail.stride) > 1 && streams.attachRowIndexes();
    this.stride = seekable ? tail.stride : stripe.endRow - stripe.startRow;
  }

  prefetch(rows: RowSelection, phase: PrefetchPhase): void {
    const spans = this.spansOf(rows);
    const ranges = this.streams.flatMap((stream) => stream.map.claim(spans, "announce"));
    this.context.file.prefetch(ranges, phase);
  }

  /** Cuts rows into parts whose stored bytes can be borrowed at once. */
  *parts(rows: RowSelection): Generator<RowSelection> {
    let start = rows.start;
    let bytes = 0;
    for (const { first, end } of this.spansOf(rows)) {
      for (let group = first; group < end; group++) {
        const size = this.streams.reduce((sum, stream) => sum + stream.map.sizeOf(group), 0);
        if (bytes > 0 && bytes + size > LEASE_BYTES) {
          const cut = this.stripe.startRow + group * this.stride;
          yield rows.within(start, cut);
          start = cut;
          bytes = 0;
        }
        bytes += size;
      }
    }
    yield rows.within(start, rows.end);
  }

  /** `last` says that no read follows, so that nothing need be kept for one. */
  read(rows: RowSelection, last: boolean): Promise<(Column | DictionaryColumn)[]> {
    const spans = this.spansOf(rows);
    this.countGroups(spans);
    const claims: ByteRange[][] = this.streams.map((stream) => stream.map.claim(spans, "load"));
    return this.context.file.use(claims.flat(), async (views) => {
      let next = 0;
      for (const [i, { stored, map }] of this.streams.entries()) {
        for (const { offset } of claims[i]) stored.lend(offset - map.location.offset, views[next++]);
      }
      const columns: (Column | DictionaryColumn)[] = [];
      for (const decodeColumn of this.decode(this.stepsTo(rows), { length: rows.count, filled: null })) {
        const turn = this.context.pause?.();
        if (turn) await turn;
        columns.push(decodeColumn());
      }
      // Left to the collector, these would start a full collection every few batches.
      detach(
        this.streams.flatMap((stream) => stream.settle(last)).filter(({ byteLength }) => byteLength >= MIN_SPARE_BYTES),
      );
      return columns;
    });
  }

  private countGroups(spans: readonly GroupSpan[]): void {
    const { visitedGroups, metrics } = this.context;
    const before = visitedGroups.size;
    for (const { first, end } of spans) {
      for (let group = first; group < end; group++) visitedGroups.add(this.stripe.startRow + group * this.stride);
    }
    addMetric(metrics, "read.row-groups", visitedGroups.size - before);
  }

  private spansOf(rows: RowSelection): GroupSpan[] {
    const { bounds } = rows;
    const { startRow } = this.stripe;
    const spans: GroupSpan[] = [];
    for (let at = 0; at < bounds.length; at += 2) {
      const first = Math.floor((bounds[at] - startRow) / this.stride);
      const end = Math.ceil((bounds[at + 1] - startRow) / this.stride);
      const previous = spans.at(-1);
      if (previous && first <= previous.end) previous.end = end;
      else spans.push({ first, end });
    }
    return spans;
  }

  private stepsTo({ bounds }: RowSelection): Steps {
    const steps: number[] = [];
    for (let at = 0; at < bounds.length; at += 2) {
      const start = bounds[at] - this.stripe.startRow;
      assert(start >= this.position, "Rows must be read in ascending order.");
      const group = Math.floor(start / this.stride);
      const jump = group * this.stride > this.position;
      const count = bounds[at + 1] - bounds[at];
      steps.push(jump ? group : STAY, start - (jump ? group * this.stride : this.position), count);
      this.position = start + count;
    }
    return steps;
  }
}

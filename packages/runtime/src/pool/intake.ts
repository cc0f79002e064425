// How pieces enter the calling thread's heap without having it collected for each.

import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { Ballast, ballast } from "@paimon-scan/base/ballast";
import { sizeOf } from "@paimon-scan/base/bytes";
import { adopted } from "@paimon-scan/base/realm";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import type { Encoded } from "../sinks/encoders.ts";
import { buffersOfParts } from "../sinks/sink.ts";
import type { Piece } from "./read-task.ts";

const MIB = 1024 * 1024;
/** Fewer bytes would start no collection in a large heap, and there one costs most. */
const MIN_EXPECTED_BYTES = 48 * MIB;
const MAX_KEPT_BYTES = 1024 * MIB;
/** Dropped batches wait for the next collection, so the ballast is what a scan delivers in this time. */
const MILLIS_BETWEEN_COLLECTIONS = 400;
/** A scan that delivers less in that time is left to V8, which collects seldom enough for it. */
const MIN_PACED_BYTES = 32 * MIB;
/** What may wait, as shares of the memory limit. That is raised for many workers, whose speed collections would bound. */
const GARBAGE_SHARE = { slowConsumer: 3 / 32, fastConsumer: 3 / 8 };

/** Receives the batches or the encoded bytes of one scan, which become the consumer's own. */
export class Intake {
  readonly ballast: Ballast;
  private bytes = 0;
  private rows = 0;
  /** From where its pace is measured. */
  private mark: { bytes: number; at: number } | undefined;

  /** `expectedRows` is 0 if unknown. */
  constructor(
    private readonly keepsAll: boolean,
    private readonly expectedRows: number,
    private readonly memoryLimit: number,
  ) {
    // Scans whose batches may be dropped share one, so that their garbage has one bound.
    this.ballast = keepsAll ? new Ballast() : ballast;
  }

  /** `isAwaited` if the consumer has taken all that came before. */
  receive(piece: Pick<Piece, "value" | "rowCount">, isAwaited: boolean): void {
    const { rowCount } = piece;
    // V8 counts whole buffers, which are often longer than the rows in them.
    const bytes = sizeOf(buffersIn(piece));
    this.bytes += bytes;
    this.rows += rowCount;
    if (this.ballast.makeWay(bytes)) return;
    // With no count to go by, as much again as has come.
    const toCome = this.expectedRows > 0 ? this.bytes * (this.expectedRows / this.rows - 1) : this.bytes;
    if (toCome < MIN_EXPECTED_BYTES) return;
    const wanted = this.keepsAll ? Math.min(2 * toCome, MAX_KEPT_BYTES) : this.nextGarbageBytes(isAwaited);
    if (wanted === 0) return;
    // From half the heap's limit on, V8 stops the thread to collect.
    const heapLimit = process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit;
    this.ballast.refill(Math.floor(Math.min(wanted, heapLimit / 4)));
  }

  close(): void {
    if (this.keepsAll) this.ballast.clear();
  }

  /** Returns 0 if the scan is not known to be fast. */
  private nextGarbageBytes(isAwaited: boolean): number {
    const { bytes, memoryLimit } = this;
    const at = performance.now();
    this.mark ??= { bytes: 0, at };
    const { mark } = this;
    if (bytes - mark.bytes < MIN_PACED_BYTES) return 0;
    this.mark = { bytes, at };
    const atThisPace = ((bytes - mark.bytes) / (at - mark.at)) * MILLIS_BETWEEN_COLLECTIONS;
    if (atThisPace < MIN_PACED_BYTES) return 0;
    // Workers that wait for their consumer leave the collector time enough.
    return Math.min(atThisPace, memoryLimit * (isAwaited ? GARBAGE_SHARE.fastConsumer : GARBAGE_SHARE.slowConsumer));
  }
}

function buffersIn(piece: Pick<Piece, "value">): ArrayBuffer[] {
  const value = piece.value as Batch | Encoded;
  return "parts" in value ? buffersOfParts(value) : buffersOf(value);
}

/** Smaller pieces seldom add up to a collection: a task stops when a few megabytes of them wait. */
const MIN_PARKED_BYTES = 1024 * 1024;

/** Moves a loan that must wait out of the heap again. A batch from each of a scan's tasks would start a collection. */
export function parked(piece: Piece): Piece {
  if (piece.lender === undefined || piece.bytes < MIN_PARKED_BYTES) return piece;
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(piece.value, buffersIn(piece));
  return { ...piece, value: undefined, parked: port1 };
}

export function unparked(piece: Piece): Piece {
  if (!piece.parked) return piece;
  const value = adopted(receiveMessageOnPort(piece.parked)?.message);
  piece.parked.close();
  return { ...piece, value, parked: undefined };
}

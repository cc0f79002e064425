// How pieces enter the calling thread's heap without having it collected for each.

import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { Ballast, ballast } from "@paimon-scan/base/ballast";
import { adopted } from "@paimon-scan/base/realm";
import { type Batch, buffersOf } from "@paimon-scan/reader/column/column";
import type { Encoded } from "../sinks/encoders.ts";
import { buffersOfParts } from "../sinks/sink.ts";
import type { Piece } from "./read-task.ts";

const MIB = 1024 * 1024;
/** Fewer bytes would start no collection in a large heap, and there one costs most. */
const MIN_EXPECTED_BYTES = 48 * MIB;
/**
 * How much comes between two collections. Batches that the consumer has dropped wait as long to be freed. That grows
 * with the memory limit, which is raised for many workers: the collections are serial, and would bound their speed.
 */
const BETWEEN_COLLECTIONS = { droppedShare: 3 / 16, kept: 1024 * MIB };

/** Receives the batches or the encoded bytes of one scan, which become the consumer's own. */
export class Intake {
  readonly ballast: Ballast;
  private bytes = 0;
  private rows = 0;

  /** `expectedRows` is 0 if unknown. */
  constructor(
    private readonly keepsAll: boolean,
    private readonly expectedRows: number,
    private readonly memoryLimit: number,
  ) {
    // Scans whose batches may be dropped share one, so that their garbage has one bound.
    this.ballast = keepsAll ? new Ballast() : ballast;
  }

  receive({ bytes, rowCount }: Pick<Piece, "bytes" | "rowCount">): void {
    this.bytes += bytes;
    this.rows += rowCount;
    if (this.ballast.makeWay(bytes)) return;
    // With no count to go by, as much again as has come.
    const toCome = this.expectedRows > 0 ? this.bytes * (this.expectedRows / this.rows - 1) : this.bytes;
    if (toCome < MIN_EXPECTED_BYTES) return;
    const { droppedShare, kept } = BETWEEN_COLLECTIONS;
    const wanted = this.keepsAll ? Math.min(2 * toCome, kept) : droppedShare * this.memoryLimit;
    // From half the heap's limit on, V8 stops the thread to collect.
    const heapLimit = process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit;
    this.ballast.refill(Math.floor(Math.min(wanted, heapLimit / 4)));
  }

  close(): void {
    if (this.keepsAll) this.ballast.clear();
  }
}

/** Smaller pieces seldom add up to a collection: a task stops when a few megabytes of them wait. */
const MIN_PARKED_BYTES = 1024 * 1024;

/** Moves a loan that must wait out of the heap again. A batch from each of a scan's tasks would start a collection. */
export function parked(piece: Piece): Piece {
  if (piece.lender === undefined || piece.bytes < MIN_PARKED_BYTES) return piece;
  const value = piece.value as Batch | Encoded;
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(value, "parts" in value ? buffersOfParts(value) : buffersOf(value));
  return { ...piece, value: undefined, parked: port1 };
}

export function unparked(piece: Piece): Piece {
  if (!piece.parked) return piece;
  const value = adopted(receiveMessageOnPort(piece.parked)?.message);
  piece.parked.close();
  return { ...piece, value, parked: undefined };
}

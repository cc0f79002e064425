// V8 collects a thread's whole heap whenever its buffers exceed their lowest total since the last collection by 10 to
// 64 MB. Left alone, it does so for nearly every batch, which takes as long as decoding them.

import { detach, sizeOf } from "./bytes.ts";

const MIB = 1024 * 1024;
/** Smaller changes wait until they add up. */
const BLOCK_BYTES = 4 * MIB;
/** For growing by much: each block that is made during a collection must spend some milliseconds on it. */
const LARGE_BLOCK_BYTES = 32 * MIB;
/** What a worker holds of batches and spare buffers. */
const MAX_STAND_IN_BYTES = 96 * MIB;
const IDLE_MILLIS = 1000;
const IS_V8 = !process.versions.bun;

/** A resizable buffer is mapped apart from the allocator's memory, so one that is never written takes none. */
const Mapped = ArrayBuffer as new (size: number, options: { maxByteLength: number }) => ArrayBuffer;

/** Address space that keeps the total level: it makes way for buffers that come, and stands in for those that leave. */
export class Ballast {
  heldBytes = 0;
  private readonly blocks: ArrayBuffer[] = [];
  private wantedBytes = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  /** Call it before the buffers are transferred or freed. */
  standIn(buffers: readonly ArrayBuffer[]): void {
    const bytes = Math.min(this.wantedBytes + sizeOf(buffers), MAX_STAND_IN_BYTES);
    if (bytes > this.wantedBytes) this.resize(bytes);
  }

  /** Call it once the buffers have been allocated or received. Returns whether there was enough. */
  makeWay(bytes: number): boolean {
    const hasEnough = bytes <= this.wantedBytes;
    this.resize(hasEnough ? this.wantedBytes - bytes : 0);
    return hasEnough;
  }

  /** Starts one collection, in place of all that so many bytes would start as they come. */
  refill(bytes: number): void {
    this.clear();
    this.resize(bytes, LARGE_BLOCK_BYTES);
  }

  clear(): void {
    this.resize(0);
  }

  private resize(bytes: number, blockBytes = BLOCK_BYTES): void {
    if (!IS_V8) return;
    this.wantedBytes = bytes;
    if (bytes >= this.heldBytes && bytes < this.heldBytes + BLOCK_BYTES) return;
    const dropped: ArrayBuffer[] = [];
    while (this.heldBytes > bytes) {
      const block = this.blocks.pop() as ArrayBuffer;
      this.heldBytes -= block.byteLength;
      dropped.push(block);
    }
    this.addBlocks(blockBytes);
    this.addBlocks(BLOCK_BYTES);
    // Last, so that the total does not dip.
    detach(dropped);
    this.idleTimer ??= setTimeout(() => this.clear(), IDLE_MILLIS).unref();
    if (this.heldBytes > 0) this.idleTimer.refresh();
  }

  private addBlocks(size: number): void {
    try {
      for (; this.heldBytes + size <= this.wantedBytes; this.heldBytes += size) {
        this.blocks.push(new Mapped(size, { maxByteLength: size }));
      }
    } catch {
      // Some systems count untouched memory against a limit. A scan only collects more often without it.
      this.wantedBytes = this.heldBytes;
    }
  }
}

/** This thread's. */
export const ballast: Ballast = new Ballast();

import { ballast } from "./ballast.ts";
import { allocateBytes, detach, sizeOf } from "./bytes.ts";

/** The allocator keeps smaller blocks mapped, so nothing is gained by keeping them here. */
export const MIN_SPARE_BYTES = 32 * 1024;
/** How much larger than asked for a reused buffer may be. */
const MAX_OVERSIZE = 1.25;
const IDLE_MILLIS = 10_000;

/** The buffers of batches that are no longer needed, kept to decode into: fresh memory costs a fault for each page. */
export class Spares {
  /** Nothing is kept until this is raised. */
  limitBytes = 0;
  /** Oldest first. */
  private readonly buffers: ArrayBuffer[] = [];
  private readonly reused = new WeakSet<ArrayBufferLike>();
  private bytes = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  get heldBytes(): number {
    return this.bytes;
  }

  /**
   * Memory for a column, which the caller must overwrite in full. It starts its buffer, and the buffer may go on beyond
   * it with zeros, so a view of another type must be given its length.
   */
  allocate(length: number): Uint8Array {
    const fits = ({ byteLength }: ArrayBuffer): boolean => byteLength >= length && byteLength <= length * MAX_OVERSIZE;
    const index = length < MIN_SPARE_BYTES ? -1 : this.buffers.findLastIndex(fits);
    if (index < 0) {
      const bytes = allocateBytes(length);
      ballast.makeWay(length);
      return bytes;
    }
    const [buffer] = this.buffers.splice(index, 1);
    this.bytes -= buffer.byteLength;
    this.reused.add(buffer);
    new Uint8Array(buffer).fill(0, length);
    return new Uint8Array(buffer, 0, length);
  }

  /** Whether the array was allocated in a reused buffer that is longer than it. */
  isOversized({ buffer, byteLength }: ArrayBufferView): boolean {
    return byteLength < buffer.byteLength && this.reused.has(buffer);
  }

  /** Takes over buffers of which no view is left. The oldest make room, and all go once none has come for a while. */
  keep(buffers: readonly ArrayBuffer[]): void {
    for (const buffer of buffers) {
      if (!this.wants(buffer)) continue;
      this.buffers.push(buffer);
      this.bytes += buffer.byteLength;
      this.idleTimer ??= setTimeout(() => this.shrinkTo(0), IDLE_MILLIS).unref();
      this.idleTimer.refresh();
    }
    this.shrinkTo(this.limitBytes);
  }

  /** Takes over buffers that have just come from another thread. */
  takeBack(buffers: readonly ArrayBuffer[]): void {
    ballast.makeWay(sizeOf(buffers));
    this.keep(buffers);
  }

  /** Takes over buffers that this thread has used. They are detached, so a forgotten view cannot show the next rows. */
  reclaim(buffers: readonly ArrayBuffer[]): void {
    const wanted = buffers.filter((buffer) => this.wants(buffer));
    if (wanted.length === 0) return;
    // To V8 they leave and come back.
    ballast.standIn(wanted);
    this.takeBack(structuredClone(wanted, { transfer: wanted }));
  }

  private wants({ byteLength }: ArrayBuffer): boolean {
    return byteLength >= MIN_SPARE_BYTES && byteLength <= this.limitBytes;
  }

  private shrinkTo(bytes: number): void {
    let count = 0;
    while (this.bytes > bytes) this.bytes -= this.buffers[count++].byteLength;
    freeBuffers(this.buffers.splice(0, count));
  }
}

/** This thread's. */
export const spares: Spares = new Spares();

/** Detaches buffers and frees them now. A thread that has fallen idle would not collect them. */
export function freeBuffers(buffers: readonly ArrayBuffer[]): void {
  ballast.standIn(buffers);
  detach(buffers);
}

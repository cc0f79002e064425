import { getHeap } from "@paimon-scan/reader/kernels/heap";

/** Each row's group. It lies in the kernels' memory, where one kernel writes it and one for each aggregate reads it. */
export class Membership implements Disposable {
  address = 0;
  rowCount = 0;
  private heap = getHeap();
  private capacity = 0;

  /** Valid until the next allocation in that memory. */
  get ids(): Int32Array {
    return this.heap.words.subarray(this.address >>> 2, (this.address >>> 2) + this.rowCount);
  }

  /** What it held is lost. */
  resize(rowCount: number): void {
    if (this.address === 0 || rowCount > this.capacity) {
      this[Symbol.dispose]();
      // An idle heap may have been replaced.
      this.heap = getHeap();
      this.address = this.heap.allocate(4 * rowCount);
      this.capacity = rowCount;
    }
    this.rowCount = rowCount;
  }

  [Symbol.dispose](): void {
    if (this.address !== 0) this.heap.free(this.address, 4 * this.capacity);
    this.address = 0;
  }
}

export function withMembership<T>(ids: Int32Array, use: (rows: Membership) => T): T {
  using rows = new Membership();
  rows.resize(ids.length);
  rows.ids.set(ids);
  return use(rows);
}

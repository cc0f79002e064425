import { pause } from "@paimon-scan/planner/pacing";
import type { Batch, Column } from "@paimon-scan/reader/column/column";
import { valueAt } from "@paimon-scan/reader/column/values";
import { hasIdOf } from "@paimon-scan/reader/scan/merge-rules";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { weightOf } from "./cache.ts";

const SLOTS_PER_ROW = 1.5;
const ROWS_PER_STEP = 8192;
const GOLDEN_RATIO = 0x9e3779b1;
const FNV_PRIME = 0x01000193;

const long = new BigInt64Array(1);
const halves = new Int32Array(long.buffer);

/** A batch whose rows can be found by key. Keys are of types that `isExactKey` accepts. */
export class KeyedRows {
  /** The memory that it keeps alive. */
  readonly bytes: number;
  /** A hash table with linear probing. A slot holds a row's number plus one. */
  private readonly slots: Int32Array;
  private readonly types: DataType[];

  private constructor(
    readonly batch: Batch,
    private readonly keyColumns: readonly Column[],
    keyFields: readonly Field[],
  ) {
    this.types = keyFields.map(({ type }) => type);
    this.slots = new Int32Array(Math.ceil(batch.rowCount * SLOTS_PER_ROW) + 1);
    this.bytes = weightOf(batch) + this.slots.byteLength;
  }

  static async of(batch: Batch, fields: readonly Field[], keyFields: readonly Field[]): Promise<KeyedRows> {
    const rows = new KeyedRows(batch, keyColumnsOf(batch, fields, keyFields), keyFields);
    for (let start = 0; start < batch.rowCount; start += ROWS_PER_STEP) {
      rows.insert(start, Math.min(batch.rowCount, start + ROWS_PER_STEP));
      await pause();
    }
    return rows;
  }

  /** The row's number, or -1. */
  find(key: readonly Scalar[]): number {
    return this.slots[this.slotOf(key)] - 1;
  }

  private insert(start: number, end: number): void {
    const { keyColumns, types, slots } = this;
    const key: (Scalar | null)[] = types.map(() => null);
    for (let row = start; row < end; row++) {
      for (let i = 0; i < types.length; i++) key[i] = valueAt(keyColumns[i], types[i], row) as Scalar | null;
      if (!key.includes(null)) slots[this.slotOf(key as Scalar[])] = row + 1;
    }
  }

  /** The slot that has the key, or the empty one that would. */
  private slotOf(key: readonly Scalar[]): number {
    const { slots } = this;
    let slot = Math.floor(((hashOf(key) >>> 0) / 2 ** 32) * slots.length);
    while (slots[slot] !== 0 && !this.isAt(slots[slot] - 1, key)) slot = slot + 1 === slots.length ? 0 : slot + 1;
    return slot;
  }

  private isAt(row: number, key: readonly Scalar[]): boolean {
    const { keyColumns, types } = this;
    for (let i = 0; i < types.length; i++) {
      if (compareScalars(valueAt(keyColumns[i], types[i], row) as Scalar, key[i]) !== 0) return false;
    }
    return true;
  }
}

/** `fields` are the batch's. */
export function keyColumnsOf({ columns }: Batch, fields: readonly Field[], keyFields: readonly Field[]): Column[] {
  return keyFields.map((key) => columns[fields.findIndex(hasIdOf(key))]);
}

function hashOf(key: readonly Scalar[]): number {
  let hash = 0;
  for (const value of key) {
    if (typeof value === "object") {
      for (let i = 0; i < value.length; i++) hash = Math.imul(hash ^ value[i], FNV_PRIME);
    } else if (typeof value === "bigint") {
      long[0] = value;
      hash = mixed(hash ^ halves[0]) ^ halves[1];
    } else {
      hash ^= Number(value);
    }
    hash = mixed(hash);
  }
  return hash;
}

function mixed(bits: number): number {
  const product = Math.imul(bits ^ (bits >>> 16), GOLDEN_RATIO);
  return product ^ (product >>> 15);
}

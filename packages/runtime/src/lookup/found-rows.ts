import type { Key } from "@paimon-scan/planner/keys/sections";
import { forEachPaced, pause } from "@paimon-scan/planner/pacing";
import type { Batch } from "@paimon-scan/reader/column/column";
import { takeBatch } from "@paimon-scan/reader/column/take";
import { unpadded } from "@paimon-scan/reader/predicate/padding";
import { type Field, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import { identityOf } from "./key-terms.ts";

const ROWS_PER_STEP = 256;
const NONE = -1;

/**
 * Matches the rows of a read with the keys that it was asked for. They stay in batches until it ends: objects that are
 * made while the workers keep the cores busy make the collector's pauses three times as long.
 */
export class FoundRows {
  private readonly batches: Batch[] = [];
  /** These three are by the position of a key. */
  private readonly batchNumbers: Int32Array;
  private readonly rowNumbers: Int32Array;
  /** The position before it of a key that is loosely the same. */
  private readonly earlier: Int32Array;
  private readonly lastPositions = new Map<string, number>();
  private readonly foundExactly = new Set<number>();

  private constructor(
    private readonly keys: readonly Key[],
    /** By column. Absent if none is. */
    private readonly isPadded: boolean[] | undefined,
  ) {
    this.batchNumbers = new Int32Array(keys.length).fill(NONE);
    this.rowNumbers = new Int32Array(keys.length);
    this.earlier = new Int32Array(keys.length);
  }

  static async for(keys: readonly Key[], fields: readonly Field[]): Promise<FoundRows> {
    const isPadded = fields.map(({ type }) => mayLosePadding(type));
    const found = new FoundRows(keys, isPadded.includes(true) ? isPadded : undefined);
    await forEachPaced(keys, (key, position) => {
      const identity = found.loosely(key);
      found.earlier[position] = found.lastPositions.get(identity) ?? NONE;
      found.lastPositions.set(identity, position);
    });
    return found;
  }

  /** Keeps only the rows that were asked for. A filter on several columns may let many others by. */
  async add(batch: Batch, keyAt: (row: number) => Key): Promise<void> {
    const kept: number[] = [];
    for (let row = 0; row < batch.rowCount; row++) {
      if (this.claim(keyAt(row), kept.length)) kept.push(row);
      if ((row + 1) % ROWS_PER_STEP === 0) await pause();
    }
    this.batches.push(kept.length === batch.rowCount ? batch : takeBatch(batch, Int32Array.from(kept)));
  }

  /** What `readerOf` makes of each key's row. It is called once for each batch. */
  async map<T>(readerOf: (batch: Batch) => (row: number) => T): Promise<(T | undefined)[]> {
    const readers: ((row: number) => T)[] = [];
    const values = new Array<T | undefined>(this.keys.length);
    await forEachPaced(this.keys, (_, position) => {
      const number = this.batchNumbers[position];
      if (number === NONE) return;
      readers[number] ??= readerOf(this.batches[number]);
      values[position] = readers[number](this.rowNumbers[position]);
    });
    return values;
  }

  /** Gives a row of the next batch to the keys that it answers. False if there is none. */
  private claim(key: Key, row: number): boolean {
    let isClaimed = false;
    for (let at = this.lastPositions.get(this.loosely(key)) ?? NONE; at !== NONE; at = this.earlier[at]) {
      // To Paimon a padded CHAR and a bare one are two keys. The one that was asked for comes first, then either.
      if (this.isPadded && identityOf(key) === identityOf(this.keys[at])) this.foundExactly.add(at);
      else if (this.foundExactly.has(at)) continue;
      this.batchNumbers[at] = this.batches.length;
      this.rowNumbers[at] = row;
      isClaimed = true;
    }
    return isClaimed;
  }

  private loosely(key: Key): string {
    const { isPadded } = this;
    if (!isPadded) return identityOf(key);
    return identityOf(key.map((value, i) => (value !== null && isPadded[i] ? unpadded(value as Uint8Array) : value)));
  }
}

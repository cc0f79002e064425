import { corrupt } from "@paimon-scan/base/errors";
import { readRoaringBits } from "../selection/roaring.ts";
import { type RowSelection, RowSelectionBuilder } from "../selection/row-selection.ts";
import type { IndexCursor } from "./cursor.ts";

/** A bit for each row of a file. Bit slices are too irregular for a selection's runs. Operations work in place. */
export class RowBits {
  private readonly words: Int32Array;

  constructor(readonly rowCount: number) {
    this.words = new Int32Array(Math.ceil(rowCount / 32));
  }

  add(row: number): this {
    if (row >= this.rowCount) throw unknownRow();
    this.words[row >>> 5] |= 1 << (row & 31);
    return this;
  }

  /** Adds the Roaring bitmap at the cursor, and moves past it. */
  addBitmap(cursor: IndexCursor): this {
    const { words, rowCount } = this;
    cursor.skip(readRoaringBits(cursor.bytes, cursor.position, words));
    if (rowCount % 32 !== 0 && words[words.length - 1] >>> (rowCount % 32) !== 0) throw unknownRow();
    return this;
  }

  and({ words }: RowBits): this {
    for (let i = 0; i < words.length; i++) this.words[i] &= words[i];
    return this;
  }

  or({ words }: RowBits): this {
    for (let i = 0; i < words.length; i++) this.words[i] |= words[i];
    return this;
  }

  invert(): this {
    for (let i = 0; i < this.words.length; i++) this.words[i] = ~this.words[i];
    return this;
  }

  toSelection(): RowSelection {
    const builder = new RowSelectionBuilder();
    for (let i = 0; i < this.words.length; i++) {
      let word = this.words[i];
      if (word === -1) builder.addRange(32 * i, 32 * i + 32);
      else {
        for (; word !== 0; word &= word - 1) {
          const row = 32 * i + 31 - Math.clz32(word & -word);
          builder.addRange(row, row + 1);
        }
      }
    }
    return builder.build().within(0, this.rowCount);
  }
}

function unknownRow(): Error {
  return corrupt("A file index names a row that the file does not have.");
}

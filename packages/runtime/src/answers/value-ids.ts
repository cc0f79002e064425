// Hash tables that number distinct values from 0, in the order in which they are first seen.

import { bytesOf } from "@paimon-scan/base/bytes";
import { allocateBitmap, isValid, setBit } from "@paimon-scan/reader/column/bitmap";
import {
  allocateFixed,
  type BytesColumn,
  type Column,
  type DictionaryColumn,
  type FixedColumn,
  fixedWidth,
} from "@paimon-scan/reader/column/column";
import { indexRange, take } from "@paimon-scan/reader/column/take";
import { withCopies } from "@paimon-scan/reader/kernels/calls";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { compareBytes, hashBytes, mixHash, wordsOf } from "@paimon-scan/reader/predicate/value-set";
import type { DataType } from "@paimon-scan/reader/types/data-type";
import type { Membership } from "./membership.ts";
import { canonical } from "./sort-keys.ts";

const NONE = -1;
const FIRST_SLOTS = 64;

/** The array, or a longer copy of it that has room for `length` items. */
export function withRoom<T extends Int32Array | Uint8Array | Float64Array>(array: T, length: number): T {
  if (length <= array.length) return array;
  const grown = new (array.constructor as new (length: number) => T)(Math.max(length, 2 * array.length));
  grown.set(array);
  return grown;
}

abstract class Table {
  count = 0;
  protected slots = new Int32Array(FIRST_SLOTS).fill(NONE);
  protected shift = Math.clz32(FIRST_SLOTS) + 1;
  protected hashes = new Int32Array(0);
  private nullId = NONE;

  get bytes(): number {
    return this.slots.byteLength + this.hashes.byteLength;
  }

  /** Null takes an ID, but no slot. */
  idOfNull(): number {
    if (this.nullId === NONE) {
      this.hashes = withRoom(this.hashes, this.count + 1);
      this.storeNull();
      this.nullId = this.count++;
    }
    return this.nullId;
  }

  validity(): Uint8Array | null {
    if (this.nullId === NONE) return null;
    const validity = allocateBitmap(this.count);
    for (let id = 0; id < this.count; id++) if (id !== this.nullId) setBit(validity, id);
    return validity;
  }

  protected abstract storeNull(): void;

  /** Gives the next ID to a value that has just been stored. */
  protected occupy(slot: number, hash: number): number {
    const id = this.count++;
    this.slots[slot] = id;
    this.hashes = withRoom(this.hashes, this.count);
    this.hashes[id] = hash;
    if (2 * this.count > this.slots.length) this.grow();
    return id;
  }

  private grow(): void {
    const slots = new Int32Array(4 * this.slots.length).fill(NONE);
    this.shift -= 2;
    for (let id = 0; id < this.count; id++) {
      if (id === this.nullId) continue;
      let slot = this.hashes[id] >>> this.shift;
      while (slots[slot] !== NONE) slot = (slot + 1) & (slots.length - 1);
      slots[slot] = id;
    }
    this.slots = slots;
  }
}

/** For values of `size` words each. */
class WordTable extends Table {
  words = new Int32Array(0);

  constructor(readonly size: number) {
    super();
  }

  override get bytes(): number {
    return super.bytes + this.words.byteLength;
  }

  idOf(source: Int32Array, at: number): number {
    const { slots, words, size } = this;
    let hash = 0;
    for (let i = 0; i < size; i++) hash = mixHash(hash, source[at + i]);
    let slot = hash >>> this.shift;
    for (; slots[slot] !== NONE; slot = (slot + 1) & (slots.length - 1)) {
      let same = 0;
      while (same < size && words[slots[slot] * size + same] === source[at + same]) same++;
      if (same === size) return slots[slot];
    }
    this.storeNull();
    for (let i = 0; i < size; i++) this.words[this.count * size + i] = source[at + i];
    return this.occupy(slot, hash);
  }

  protected storeNull(): void {
    this.words = withRoom(this.words, (this.count + 1) * this.size);
  }
}

class BytesTable extends Table {
  data = new Uint8Array(0);
  offsets = new Int32Array(1);

  override get bytes(): number {
    return super.bytes + this.data.length + this.offsets.byteLength;
  }

  idOf(source: Uint8Array, start: number, end: number): number {
    const { slots, hashes, data, offsets } = this;
    const hash = hashBytes(source, start, end);
    let slot = hash >>> this.shift;
    for (; slots[slot] !== NONE; slot = (slot + 1) & (slots.length - 1)) {
      const id = slots[slot];
      if (hashes[id] === hash && compareBytes(source, start, end, data, offsets[id], offsets[id + 1]) === 0) return id;
    }
    const at = offsets[this.count];
    this.storeNull();
    this.data = withRoom(data, at + end - start);
    for (let i = start; i < end; i++) this.data[at + i - start] = source[i];
    this.offsets[this.count + 1] = at + end - start;
    return this.occupy(slot, hash);
  }

  protected storeNull(): void {
    this.offsets = withRoom(this.offsets, this.count + 2);
    this.offsets[this.count + 1] = this.offsets[this.count];
  }
}

/** The distinct values of one flat column. */
class ValueIds {
  readonly table: WordTable | BytesTable;
  private readonly ofDictionaries = new WeakMap<Column, Int32Array>();

  constructor(private readonly type: DataType) {
    const isBytes = type.kind === "string" || type.kind === "binary";
    this.table = isBytes ? new BytesTable() : new WordTable(Math.ceil(fixedWidth(type) / 4));
  }

  /** The ID of each of a dictionary's codes, at the code plus one, so that null comes first. */
  idsOfCodes(dictionary: Column): Int32Array {
    return memoized(this.ofDictionaries, dictionary, () => {
      const ids = new Int32Array(dictionary.length + 1).fill(this.table.idOfNull());
      ids.set(this.idsOf(dictionary), 1);
      return ids;
    });
  }

  idsOf(column: Column): Int32Array {
    const { table } = this;
    const values = canonical(column, this.type);
    const { length, validity } = values;
    const ids = new Int32Array(length);
    if (table instanceof BytesTable) {
      const { data, offsets } = values as BytesColumn;
      for (let row = 0; row < length; row++) {
        ids[row] = isValid(validity, row) ? table.idOf(data, offsets[row], offsets[row + 1]) : table.idOfNull();
      }
      return ids;
    }
    const fixed = values as FixedColumn;
    const words = fixed.width < 4 ? new Int32Array(fixed.values as Int8Array) : wordsOf(fixed);
    for (let row = 0; row < length; row++)
      ids[row] = isValid(validity, row) ? table.idOf(words, row * table.size) : table.idOfNull();
    return ids;
  }

  /** A row for each ID. */
  toColumn(): Column {
    const { table } = this;
    const { count: length } = table;
    const validity = table.validity();
    if (table instanceof BytesTable) {
      const offsets = table.offsets.slice(0, length + 1);
      return { layout: "bytes", length, validity, offsets, data: table.data.slice(0, offsets[length]) };
    }
    const column = allocateFixed(this.type, length);
    const words = table.words.subarray(0, length * table.size);
    if (column.width < 4) (column.values as Int8Array).set(words);
    else bytesOf(column.values).set(bytesOf(words));
    return { ...column, validity };
  }
}

/** Each row's ID in one key is `ids[codes[row] + 1]`. */
interface Coded {
  codes: Int32Array;
  ids: Int32Array;
}

/** While there can be no more groups than this, they are found in an array. */
const MAX_DIRECT_GROUPS = 256 * 1024;

/** The distinct rows of some columns. With no column, there is one. */
export class GroupIds {
  private readonly keys: ValueIds[];
  /** A key's values include those of its dictionaries that no row has. */
  private readonly tuples: WordTable;
  private direct = { sizes: "", groups: new Int32Array(0) };
  /** The IDs of a key that has no dictionary are their own codes. */
  private ownIds: Int32Array = new Int32Array(0);

  constructor(types: readonly DataType[]) {
    this.keys = types.map((type) => new ValueIds(type));
    this.tuples = new WordTable(types.length);
  }

  get count(): number {
    return this.keys.length === 0 ? 1 : this.tuples.count;
  }

  get bytes(): number {
    return this.keys.reduce((total, { table }) => total + table.bytes, this.tuples.bytes);
  }

  /** Writes each row's group to `rows`. */
  assign(columns: readonly (Column | DictionaryColumn)[], rows: Membership): void {
    if (columns.length === 0) {
      rows.ids.fill(0);
      return;
    }
    const parts = columns.map((column, i) => this.coded(this.keys[i], column));
    const tuple = new Int32Array(parts.length);
    const find = (row: number): number => {
      for (let i = 0; i < parts.length; i++) tuple[i] = parts[i].ids[parts[i].codes[row] + 1];
      return this.tuples.idOf(tuple, 0);
    };
    // Powers of two, so that the array lasts while the keys gain values.
    const sizes = this.keys.map(({ table }) => 2 ** (32 - Math.clz32(table.count - 1)));
    const size = sizes.reduce((a, b) => a * b);
    if (size > MAX_DIRECT_GROUPS) {
      for (let row = 0, { ids } = rows; row < ids.length; row++) ids[row] = find(row);
      return;
    }
    if (this.direct.sizes !== sizes.join())
      this.direct = { sizes: sizes.join(), groups: new Int32Array(size).fill(NONE) };
    findDirectly(parts, sizes, this.direct.groups, rows, find);
  }

  /** A row for each group. */
  toColumns(): Column[] {
    const { keys, tuples } = this;
    const idsIn = (key: number): Int32Array =>
      new Int32Array(tuples.count).map((_, id) => tuples.words[id * keys.length + key]);
    return keys.map((key, i) => take(key.toColumn(), idsIn(i)));
  }

  private coded(key: ValueIds, column: Column | DictionaryColumn): Coded {
    if (column.layout === "dictionary") return { codes: column.codes, ids: key.idsOfCodes(column.dictionary) };
    const codes = key.idsOf(column);
    if (this.ownIds.length <= key.table.count) this.ownIds = indexRange(-1, 2 * key.table.count);
    return { codes, ids: this.ownIds };
  }
}

/** `groups` has a place for each combination of IDs, which `find` fills. */
function findDirectly(
  parts: readonly Coded[],
  sizes: readonly number[],
  groups: Int32Array,
  { address, rowCount }: Membership,
  find: (row: number) => number,
): void {
  const inputs = parts.flatMap(({ codes, ids }) => [codes, ids]);
  withCopies(inputs, [groups], ({ kernels, words }, keys, [places]) => {
    const last = parts.length - 1;
    const [lastCodes, lastIds] = keys.slice(-2);
    const [firstCodes, firstIds] = last > 1 ? [address, 0] : keys;
    for (let i = 0; last > 1 && i < last; i++)
      kernels.packKey(address, rowCount, i && sizes[i], keys[2 * i], keys[2 * i + 1]);
    const size = last && sizes[last];
    for (let row = 0; ; row++) {
      row = kernels.findGroups(address, row, rowCount, places, firstCodes, firstIds, size, lastCodes, lastIds);
      if (row === rowCount) return;
      const [at, group] = [(address >>> 2) + row, find(row)];
      words[(places >>> 2) + words[at]] = group;
      words[at] = group;
    }
  });
}

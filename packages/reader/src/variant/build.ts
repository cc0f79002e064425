// Writes values in Parquet's Variant encoding, a row after another, beside the metadata that each row came with.
import { checkLimit } from "@paimon-scan/base/limits";
import type { BytesColumn, StructColumn } from "../column/column.ts";
import { Basic, Keys, MAX_HELD_KEYS, Primitive, VERSION } from "./encoding.ts";

const SHORT_STRING_BYTES = 63;
/** Below this size a loop beats the cost of making a view. */
const SHORT_COPY_BYTES = 48;

/** A member of the object that is being written. `start` is where its value is. */
export interface Member {
  id: number;
  start: number;
}

function widthOf(largest: number): number {
  return largest < 2 ** 8 ? 1 : largest < 2 ** 16 ? 2 : largest < 2 ** 24 ? 3 : 4;
}

class Bytes {
  data: Buffer = Buffer.alloc(0);
  length = 0;

  /** Adds so many bytes, and says where they start. */
  grow(count: number): number {
    const start = this.length;
    this.length += count;
    if (this.length > this.data.length) {
      checkLimit("columnBytes", this.length, "The size of one column in a batch");
      const larger = Buffer.alloc(this.length + Math.min(this.length + 1024, 2 ** 26));
      larger.set(this.data);
      this.data = larger;
    }
    return start;
  }

  append(source: Uint8Array, start: number, end: number): void {
    const at = this.grow(end - start);
    const { data } = this;
    if (end - start > SHORT_COPY_BYTES) data.set(source.subarray(start, end), at);
    else for (let i = start; i < end; i++) data[at + i - start] = source[i];
  }

  /** Returns where it ends. */
  put(at: number, value: number, width: number): number {
    for (let i = 0; i < width; i++) this.data[at + i] = value >>> (8 * i);
    return at + width;
  }

  toColumn(offsets: Int32Array): BytesColumn {
    const data = new Uint8Array(this.data.subarray(0, this.length));
    return { layout: "bytes", length: offsets.length - 1, validity: null, offsets, data };
  }
}

/** A row's metadata. Names are their bytes as Latin-1, which compare in the encoding's order. */
class Dictionary {
  readonly keys: Keys;
  readonly names: string[] = [];
  /** The ID of each of the builder's own names, or -1. */
  readonly ids: number[];
  private completed: Dictionary | undefined;

  constructor(
    metadata: Uint8Array,
    private readonly wanted: readonly string[],
  ) {
    const keys = new Keys(metadata);
    const byName = new Map<string, number>();
    for (let id = 0; id < keys.count; id++) {
      this.names.push(keys.bytes.toString("latin1", ...keys.span(id)));
      byName.set(this.names[id], id);
    }
    this.keys = keys;
    this.ids = wanted.map((name) => byName.get(name) ?? -1);
  }

  /** With the names that it lacks at its end, so that every ID keeps its meaning. */
  complete(): Dictionary {
    const { names, wanted, ids } = this;
    this.completed ??= new Dictionary(metadataOf([...names, ...wanted.filter((_, i) => ids[i] < 0)]), wanted);
    return this.completed;
  }
}

function metadataOf(names: readonly string[]): Uint8Array {
  const text = Buffer.from(names.join(""), "latin1");
  const width = widthOf(Math.max(names.length, text.length));
  const out = new Bytes();
  out.grow(1 + (names.length + 2) * width);
  let at = out.put(out.put(out.put(0, VERSION | ((width - 1) << 6), 1), names.length, width), 0, width);
  let end = 0;
  for (const name of names) {
    end += name.length;
    at = out.put(at, end, width);
  }
  out.append(text, 0, text.length);
  return out.data.subarray(0, out.length);
}

export class VariantBuilder {
  private readonly metadata = new Bytes();
  private readonly values = new Bytes();
  private readonly metadataOffsets: Int32Array;
  private readonly valueOffsets: Int32Array;
  private readonly slots = new Map<string, number>();
  private readonly dictionaries = new Map<string, Dictionary>();
  private dictionary!: Dictionary;
  private rowCount = 0;

  constructor(private readonly length: number) {
    this.metadataOffsets = new Int32Array(length + 1);
    this.valueOffsets = new Int32Array(length + 1);
  }

  /** Announces a member's name, before the first row. `idOf` takes the result. */
  slotOf(name: string): number {
    const key = Buffer.from(name).toString("latin1");
    if (!this.slots.has(key)) this.slots.set(key, this.slots.size);
    return this.slots.get(key) as number;
  }

  startRow(metadata: Buffer, start: number, end: number): void {
    const text = metadata.toString("latin1", start, end);
    const known = this.dictionaries.get(text);
    this.dictionary = known ?? new Dictionary(metadata.subarray(start, end), [...this.slots.keys()]);
    if (known) return;
    if (this.dictionaries.size === MAX_HELD_KEYS) this.dictionaries.clear();
    this.dictionaries.set(text, this.dictionary);
  }

  /** A null row is only ended. */
  endRow(): void {
    const row = this.rowCount++;
    if (this.position > this.valueOffsets[row]) this.metadata.append(this.keys.bytes, 0, this.keys.bytes.length);
    this.metadataOffsets[row + 1] = this.metadata.length;
    this.valueOffsets[row + 1] = this.position;
  }

  finish(validity: Uint8Array | null): StructColumn {
    const children = [this.metadata.toColumn(this.metadataOffsets), this.values.toColumn(this.valueOffsets)];
    return { layout: "struct", length: this.length, validity, children };
  }

  get keys(): Keys {
    return this.dictionary.keys;
  }

  get position(): number {
    return this.values.length;
  }

  /** A row's metadata ought to have the names of its shredded members too, but need not for them to be known. */
  idOf(slot: number): number {
    if (this.dictionary.ids[slot] < 0) this.dictionary = this.dictionary.complete();
    return this.dictionary.ids[slot];
  }

  append(source: Uint8Array, start: number, end: number): void {
    this.values.append(source, start, end);
  }

  /** The first byte of a primitive, and perhaps a number of `width` bytes. Its other bytes are appended. */
  primitive(type: Primitive, number = 0, width = 0): void {
    const { values } = this;
    values.put(values.put(values.grow(1 + width), type << 2, 1), number, width);
  }

  /** As `primitive`. */
  string(size: number): void {
    if (size > SHORT_STRING_BYTES) this.primitive(Primitive.String, size, 4);
    else this.values.put(this.values.grow(1), (size << 2) | Basic.ShortString, 1);
  }

  /** Makes an array of the values that were written at these positions. */
  endArray(start: number, elements: readonly number[]): void {
    const { values } = this;
    const size = values.length - start;
    const [isLarge, width] = [elements.length > 255, widthOf(size)];
    this.makeRoom(start, (isLarge ? 5 : 2) + (elements.length + 1) * width);
    let at = values.put(start, (+isLarge << 4) | ((width - 1) << 2) | Basic.Array, 1);
    at = values.put(at, elements.length, isLarge ? 4 : 1);
    for (const element of elements) at = values.put(at, element - start, width);
    values.put(at, size, width);
  }

  /** Makes an object of the values that were written from `start` on. */
  endObject(start: number, members: Member[], isSorted: boolean): void {
    const { values } = this;
    const { names } = this.dictionary;
    if (!isSorted) members.sort((a, b) => (names[a.id] < names[b.id] ? -1 : 1));
    const size = values.length - start;
    const [isLarge, width, idWidth] = [members.length > 255, widthOf(size), widthOf(this.keys.count)];
    this.makeRoom(start, (isLarge ? 5 : 2) + members.length * (idWidth + width) + width);
    let at = values.put(start, (+isLarge << 6) | ((idWidth - 1) << 4) | ((width - 1) << 2) | Basic.Object, 1);
    at = values.put(at, members.length, isLarge ? 4 : 1);
    for (const { id } of members) at = values.put(at, id, idWidth);
    for (const member of members) at = values.put(at, member.start - start, width);
    values.put(at, size, width);
  }

  /** A header's size is known only once its children are written. */
  private makeRoom(start: number, size: number): void {
    const end = this.values.grow(size);
    this.values.data.copyWithin(start + size, start, end);
  }
}

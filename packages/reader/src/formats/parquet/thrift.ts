import { corrupt, PaimonScanError } from "@paimon-scan/base/errors";

/** The type codes of Thrift's compact protocol. */
export enum Wire {
  Stop,
  True,
  False,
  Byte,
  I16,
  I32,
  I64,
  Double,
  Binary,
  List,
  Set,
  Map,
  Struct,
  Uuid,
}

const MAX_DEPTH = 32;

type ThriftValue = boolean | number | Uint8Array | ThriftStruct | ThriftValue[] | undefined;

export class TruncatedMetadata extends PaimonScanError {
  constructor() {
    super("CORRUPT", "Parquet metadata ends too soon.");
  }
}

function malformed(): PaimonScanError {
  return corrupt("Parquet metadata is malformed.");
}

export function required<T>(value: T | undefined, name: string): T {
  if (value === undefined) throw corrupt(`Parquet metadata lacks a valid ${name}.`);
  return value;
}

/** A struct's integer fields, by ID. */
export type Integers = readonly (number | undefined)[];

/** An integer that must be present and not negative. */
export function sizeIn(value: number | undefined, name: string): number {
  return required(value !== undefined && value >= 0 ? value : undefined, name);
}

/** Fields by ID. One of another type than expected counts as absent, as in Thrift's own readers. */
export class ThriftStruct {
  constructor(private readonly fields: readonly ThriftValue[]) {}

  /** The field that is set, in a union. */
  get choice(): number {
    return this.fields.findIndex((value) => value !== undefined);
  }

  integer(id: number): number | undefined {
    const value = this.fields[id];
    return typeof value === "number" ? value : undefined;
  }

  size(id: number, name: string): number {
    return sizeIn(this.integer(id), name);
  }

  flag(id: number): boolean | undefined {
    const value = this.fields[id];
    return typeof value === "boolean" ? value : undefined;
  }

  /** A view of the input. */
  bytes(id: number): Uint8Array | undefined {
    const value = this.fields[id];
    return value instanceof Uint8Array ? value : undefined;
  }

  struct(id: number): ThriftStruct | undefined {
    const value = this.fields[id];
    return value instanceof ThriftStruct ? value : undefined;
  }

  structs(id: number): ThriftStruct[] | undefined {
    return this.list(id, (first) => first instanceof ThriftStruct);
  }

  integers(id: number): number[] | undefined {
    return this.list(id, (first) => typeof first === "number");
  }

  flags(id: number): boolean[] | undefined {
    return this.list(id, (first) => typeof first === "boolean");
  }

  binaries(id: number): Uint8Array[] | undefined {
    return this.list(id, (first) => first instanceof Uint8Array);
  }

  private list<T>(id: number, isExpected: (first: ThriftValue) => boolean): T[] | undefined {
    const value = this.fields[id];
    return Array.isArray(value) && (value.length === 0 || isExpected(value[0])) ? (value as T[]) : undefined;
  }
}

/** No struct of Parquet's has this many fields. */
const MAX_FIELD_ID = 63;
const USUAL_FIELD_IDS = 10;
const MAX_INTEGER_ID = 15;

export class ThriftReader {
  /** The type of the field or the list elements last announced. */
  type: Wire = Wire.Stop;

  constructor(
    private readonly input: Uint8Array,
    public position = 0,
  ) {}

  /** Moves to the field after `previousId` and returns its ID, or 0 at the end of the struct. */
  nextField(previousId: number): number {
    const header = this.byte();
    if (header === 0) return 0;
    this.type = header & 15;
    const id = header >>> 4 === 0 ? this.integer() : previousId + (header >>> 4);
    if (id <= 0) throw malformed();
    return id;
  }

  /** Whether the field just announced is a list of structs. */
  get isAtStructs(): boolean {
    return this.type === Wire.List && (this.input[this.position] & 15) === Wire.Struct;
  }

  /** Enters a list of structs and returns their number. */
  structCount(): number {
    if (this.type !== Wire.List) throw malformed();
    const count = this.listSize();
    if (count > 0 && (this.type as Wire) !== Wire.Struct) throw malformed();
    return count;
  }

  /**
   * Reads a struct's integers into an array by ID, for metadata that is read so often that its objects would count.
   * `readOther` is offered each other field, and returns false to have it passed over.
   */
  integers(readOther?: (id: number) => boolean): Integers {
    const fields = new Array<number | undefined>(MAX_INTEGER_ID + 1);
    for (let id = this.nextField(0); id !== 0; id = this.nextField(id)) {
      const { type } = this;
      if (type >= Wire.Byte && type <= Wire.I64 && id <= MAX_INTEGER_ID) {
        fields[id] = type === Wire.Byte ? (this.byte() << 24) >> 24 : this.integer();
      } else if (!readOther?.(id)) this.skip(type);
    }
    return fields;
  }

  /** Exact within 2^53, which every size and offset is. */
  integer(): number {
    const zigzag = this.varint();
    return zigzag <= 0x7fffffff ? (zigzag >>> 1) ^ -(zigzag & 1) : zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  binary(): Uint8Array {
    const size = this.varint();
    this.advance(size);
    return this.input.subarray(this.position - size, this.position);
  }

  struct(depth = 0): ThriftStruct {
    const fields = new Array<ThriftValue>(USUAL_FIELD_IDS);
    for (let id = this.nextField(0); id !== 0; id = this.nextField(id)) {
      if (id > MAX_FIELD_ID) this.skip(this.type, depth);
      else fields[id] = this.value(this.type, depth);
    }
    return new ThriftStruct(fields);
  }

  /** Passes over a field's value. */
  skip(type: Wire, depth = 0): void {
    if (type <= Wire.False && type !== Wire.Stop) return;
    if (type >= Wire.I16 && type <= Wire.I64) while (this.byte() >= 0x80);
    else if (type === Wire.Binary) this.advance(this.varint());
    else if (depth > MAX_DEPTH) throw malformed();
    else if (type === Wire.Struct) {
      for (let header = this.byte(); header !== 0; header = this.byte()) {
        if (header < 16) this.varint();
        this.skip(header & 15, depth + 1);
      }
    } else if (type === Wire.List || type === Wire.Set) {
      const count = this.listSize();
      const elementType = this.type;
      for (let i = 0; i < count; i++) this.skipElement(elementType, depth);
    } else if (type === Wire.Map) this.skipMap(depth);
    else if (type === Wire.Byte) this.advance(1);
    else if (type === Wire.Double) this.advance(8);
    else if (type === Wire.Uuid) this.advance(16);
    else throw malformed();
  }

  private skipElement(type: Wire, depth: number): void {
    this.skip(type <= Wire.False ? Wire.Byte : type, depth + 1);
  }

  private skipMap(depth: number): void {
    const count = this.varint();
    const types = count > 0 ? this.byte() : 0;
    for (let i = 0; i < count; i++) {
      this.skipElement(types >>> 4, depth);
      this.skipElement(types & 15, depth);
    }
  }

  private value(type: Wire, depth: number): ThriftValue {
    if (type >= Wire.I16 && type <= Wire.I64) return this.integer();
    if (type === Wire.True || type === Wire.False) return type === Wire.True;
    if (type === Wire.Binary) return this.binary();
    if (type === Wire.Byte) return (this.byte() << 24) >> 24;
    if (depth > MAX_DEPTH) throw malformed();
    if (type === Wire.Struct) return this.struct(depth + 1);
    if (type === Wire.List) return this.list(depth + 1);
    this.skip(type, depth);
    return undefined;
  }

  private list(depth: number): ThriftValue[] {
    const count = this.listSize();
    const type = this.type;
    const values: ThriftValue[] = [];
    for (let i = 0; i < count; i++) values.push(type <= Wire.False ? this.byte() === 1 : this.value(type, depth));
    return values;
  }

  private listSize(): number {
    const header = this.byte();
    const count = header >>> 4 === 15 ? this.varint() : header >>> 4;
    if (count > this.input.length - this.position) throw new TruncatedMetadata();
    this.type = header & 15;
    return count;
  }

  private varint(): number {
    const { input } = this;
    let value = 0;
    for (let at = this.position, shift = 0; shift < 70; shift += 7) {
      if (at >= input.length) throw new TruncatedMetadata();
      const byte = input[at++];
      value += shift < 24 ? (byte & 0x7f) << shift : (byte & 0x7f) * 2 ** shift;
      if (byte >= 0x80) continue;
      this.position = at;
      return value;
    }
    throw malformed();
  }

  private byte(): number {
    if (this.position >= this.input.length) throw new TruncatedMetadata();
    return this.input[this.position++];
  }

  private advance(size: number): void {
    if (size > this.input.length - this.position) throw new TruncatedMetadata();
    this.position += size;
  }
}

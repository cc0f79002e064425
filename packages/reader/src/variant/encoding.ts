// Parquet's Variant encoding, version 1. Each part is checked when it is reached, so a path costs only its own steps.
import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { BytesColumn, StructColumn } from "../column/column.ts";
import { type DataType, UUID_BYTES, withMarks } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";

export const VERSION = 1;
/** The metadata of a value with no object in it. */
export const NO_NAMES: Buffer = Buffer.from([VERSION, 0, 0]);

/** The low two bits of a value's first byte. */
export enum Basic {
  Primitive,
  ShortString,
  Object,
  Array,
}

/** Its other bits, in a primitive. */
export enum Primitive {
  Null,
  True,
  False,
  Int8,
  Int16,
  Int32,
  Int64,
  Double,
  Decimal4,
  Decimal8,
  Decimal16,
  Date,
  Instant,
  Timestamp,
  Float,
  Binary,
  String,
  Time,
  InstantNanos,
  TimestampNanos,
  Uuid,
}

const MAX_SCALE = 38;
/** Documents with optional members have many different metadata. */
export const MAX_HELD_KEYS = 1024;
/** A length of four bytes comes first. */
const PREFIXED = -1;
const nullable = true;

/** By `Primitive`: the bytes after the first, and the type. A decimal's scale is in its bytes. */
const PRIMITIVES: readonly (readonly [number, DataType])[] = [
  [0, { kind: "null", nullable }],
  [0, { kind: "boolean", nullable }],
  [0, { kind: "boolean", nullable }],
  [1, { kind: "int8", nullable }],
  [2, { kind: "int16", nullable }],
  [4, { kind: "int32", nullable }],
  [8, { kind: "int64", nullable }],
  [8, { kind: "float64", nullable }],
  [5, { kind: "decimal", nullable, precision: 9, scale: 0 }],
  [9, { kind: "decimal", nullable, precision: 18, scale: 0 }],
  [17, { kind: "decimal", nullable, precision: 38, scale: 0 }],
  [4, { kind: "date", nullable }],
  [8, { kind: "timestamp", nullable, precision: 6, zoned: true }],
  [8, { kind: "timestamp", nullable, precision: 6, zoned: false }],
  [4, { kind: "float32", nullable }],
  [PREFIXED, { kind: "binary", nullable }],
  [PREFIXED, { kind: "string", nullable }],
  [8, { kind: "time", nullable, precision: 6, unit: "us" }],
  [8, { kind: "timestamp", nullable, precision: 9, zoned: true }],
  [8, { kind: "timestamp", nullable, precision: 9, zoned: false }],
  [UUID_BYTES, withMarks({ kind: "binary", nullable, length: UUID_BYTES, fixed: true }, { uuid: true })],
];

export function damagedVariant(problem: string): Error {
  return corrupt(`A VARIANT value is damaged: ${problem}.`);
}

function unsignedAt(bytes: Buffer, at: number, width: number, limit: number): number {
  if (at + width > limit) throw damagedVariant("it is cut short");
  return width === 1 ? bytes[at] : bytes.readUIntLE(at, width);
}

export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}

/** A value's metadata: the names of all its objects' members, by ID. */
export class Keys {
  readonly count: number;
  readonly bytes: Buffer;
  private readonly width: number;
  private readonly namesStart: number;
  private readonly names: string[] = [];

  constructor(metadata: Uint8Array) {
    const bytes = asBuffer(metadata);
    const header = unsignedAt(bytes, 0, 1, bytes.length);
    if ((header & 15) !== VERSION)
      throw unsupported(`Version ${header & 15} of the VARIANT encoding is not supported.`);
    this.bytes = bytes;
    this.width = (header >> 6) + 1;
    this.count = unsignedAt(bytes, 1, this.width, bytes.length);
    this.namesStart = 1 + (this.count + 2) * this.width;
  }

  name(id: number): string {
    this.names[id] ??= this.bytes.toString("utf8", ...this.span(id));
    return this.names[id];
  }

  /** Where a name starts and ends in `bytes`. */
  span(id: number): [number, number] {
    const { bytes, width, namesStart } = this;
    if (id >= this.count) throw damagedVariant("a member's name is not in its metadata");
    const start = namesStart + unsignedAt(bytes, 1 + (id + 1) * width, width, bytes.length);
    const end = namesStart + unsignedAt(bytes, 1 + (id + 2) * width, width, bytes.length);
    if (start > end || end > bytes.length) throw damagedVariant("a name lies outside its metadata");
    return [start, end];
  }
}

/** One value, which is `bytes` from `start` to `end`. */
export class Variant {
  readonly kind: "primitive" | "object" | "array";
  /** The members of an object, or the elements of an array. */
  readonly count: number = 0;
  readonly end: number;
  /** A short string is a `String`. */
  private readonly primitive: Primitive = Primitive.Null;
  /** Where a primitive's own bytes start, or the values of the children. */
  private readonly data: number;
  private readonly idWidth: number = 0;
  private readonly offsetWidth: number = 0;

  constructor(
    readonly keys: Keys,
    readonly bytes: Buffer,
    readonly start: number,
    limit: number,
    private readonly depth: number = 0,
  ) {
    const first = unsignedAt(bytes, start, 1, limit);
    const [basic, header] = [first & 3, first >> 2];
    if (basic === Basic.Object || basic === Basic.Array) {
      checkLimit("variantDepth", depth + 1, "The nesting of a VARIANT value");
      const isObject = basic === Basic.Object;
      const countWidth = header & (isObject ? 16 : 4) ? 4 : 1;
      this.kind = isObject ? "object" : "array";
      this.count = unsignedAt(bytes, start + 1, countWidth, limit);
      this.idWidth = isObject ? ((header >> 2) & 3) + 1 : 0;
      this.offsetWidth = (header & 3) + 1;
      this.data = start + 1 + countWidth + this.count * this.idWidth + (this.count + 1) * this.offsetWidth;
      this.end = this.data + unsignedAt(bytes, this.data - this.offsetWidth, this.offsetWidth, limit);
    } else {
      if (basic === Basic.Primitive && header >= PRIMITIVES.length) {
        throw unsupported(`The type ${header} of a VARIANT value is not supported.`);
      }
      const size = basic === Basic.ShortString ? header : PRIMITIVES[header][0];
      this.kind = "primitive";
      this.primitive = basic === Basic.ShortString ? Primitive.String : header;
      this.data = start + (size === PREFIXED ? 5 : 1);
      this.end = this.data + (size === PREFIXED ? unsignedAt(bytes, start + 1, 4, limit) : size);
    }
    if (this.end > limit) throw damagedVariant("it is cut short");
  }

  /** JSON's null. */
  get isNull(): boolean {
    return this.kind === "primitive" && this.primitive === Primitive.Null;
  }

  /** Of a primitive. */
  get type(): DataType {
    const type = PRIMITIVES[this.primitive][1];
    if (type.kind !== "decimal") return type;
    const scale = this.bytes[this.data];
    if (scale > MAX_SCALE) throw damagedVariant(`a decimal has the scale ${scale}`);
    return { ...type, precision: Math.max(type.precision, scale), scale };
  }

  /** A primitive's value, as a scalar of its `type`. Bytes are a view. */
  scalar(): Scalar | null {
    const { bytes, data } = this;
    switch (this.primitive) {
      case Primitive.Null:
        return null;
      case Primitive.True:
      case Primitive.False:
        return this.primitive === Primitive.True;
      case Primitive.Int8:
      case Primitive.Int16:
      case Primitive.Int32:
      case Primitive.Date:
        return bytes.readIntLE(data, this.end - data);
      case Primitive.Float:
        return bytes.readFloatLE(data);
      case Primitive.Double:
        return bytes.readDoubleLE(data);
      case Primitive.Decimal4:
        return BigInt(bytes.readInt32LE(data + 1));
      case Primitive.Decimal8:
        return bytes.readBigInt64LE(data + 1);
      case Primitive.Decimal16:
        return (bytes.readBigInt64LE(data + 9) << 64n) | bytes.readBigUInt64LE(data + 1);
      case Primitive.Binary:
      case Primitive.String:
      case Primitive.Uuid:
        return new Uint8Array(bytes.buffer, bytes.byteOffset + data, this.end - data);
      default:
        return bytes.readBigInt64LE(data);
    }
  }

  /** Of a string. */
  text(): string {
    return this.bytes.toString("utf8", this.data, this.end);
  }

  /** The ID in `keys` of an object's member. */
  keyId(index: number): number {
    const ids = this.data - (this.count + 1) * this.offsetWidth - this.count * this.idWidth;
    return unsignedAt(this.bytes, ids + index * this.idWidth, this.idWidth, this.data);
  }

  /** For an `index` below `count`. */
  child(index: number): Variant {
    const { bytes, data, offsetWidth } = this;
    const offset = unsignedAt(bytes, data - (this.count + 1 - index) * offsetWidth, offsetWidth, data);
    return new Variant(this.keys, bytes, data + offset, this.end, this.depth + 1);
  }

  /** Children that shared their bytes would let a small value stand for a vast one. */
  children(): Variant[] {
    const children: Variant[] = [];
    let room = this.end - this.data;
    for (let i = 0; i < this.count; i++) {
      const child = this.child(i);
      room -= child.end - child.start;
      if (room < 0) throw damagedVariant("its parts overlap");
      children.push(child);
    }
    return children;
  }

  /** Every member is tried, since writers have not agreed on their order. */
  member(name: string): Variant | undefined {
    if (this.kind !== "object") return undefined;
    for (let i = 0; i < this.count; i++) if (this.keys.name(this.keyId(i)) === name) return this.child(i);
    return undefined;
  }
}

/** The values of a VARIANT column, for rows that are not null. Rows with the same metadata share its names. */
export function variantsOf({ children }: StructColumn): (row: number) => Variant {
  const [metadata, values] = children as BytesColumn[];
  const [names, bytes] = [asBuffer(metadata.data), asBuffer(values.data)];
  const known = new Map<string, Keys>();
  return (row) => {
    const [start, end] = [metadata.offsets[row], metadata.offsets[row + 1]];
    const text = names.toString("latin1", start, end);
    let keys = known.get(text);
    if (!keys) {
      if (known.size === MAX_HELD_KEYS) known.clear();
      keys = new Keys(names.subarray(start, end));
      known.set(text, keys);
    }
    return new Variant(keys, bytes, values.offsets[row], values.offsets[row + 1]);
  };
}

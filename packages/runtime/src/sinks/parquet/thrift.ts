import { Wire } from "@paimon-scan/reader/formats/parquet/thrift";

/** Writes Thrift's compact protocol. Fields must come in the order of their IDs, and an undefined one is left out. */
export class ThriftWriter {
  length = 0;
  private buffer = Buffer.allocUnsafeSlow(256);
  private lastId = 0;

  /** Valid until the next write. */
  get bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }

  /** Gives up what has been written. A struct that is open stays open. */
  take(): Uint8Array {
    const taken = new Uint8Array(this.bytes);
    this.length = 0;
    return taken;
  }

  flag(id: number, value: boolean | undefined): this {
    return value === undefined ? this : this.field(id, value ? Wire.True : Wire.False);
  }

  i8(id: number, value: number): this {
    return this.field(id, Wire.Byte).byte(value);
  }

  i32(id: number, value: number | undefined): this {
    return value === undefined ? this : this.field(id, Wire.I32).integer(value);
  }

  i64(id: number, value: number | undefined): this {
    return value === undefined ? this : this.field(id, Wire.I64).integer(value);
  }

  binary(id: number, value: string | undefined, encoding: BufferEncoding = "utf8"): this {
    return value === undefined ? this : this.field(id, Wire.Binary).string(value, encoding);
  }

  struct(id: number, writeFields: () => void = () => {}): this {
    return this.field(id, Wire.Struct).fields(writeFields);
  }

  list<T>(id: number, type: Wire, items: readonly T[], writeItem: (item: T, position: number) => void): this {
    this.listHeader(id, type, items.length);
    for (const [i, item] of items.entries()) {
      if (type === Wire.Struct) this.fields(() => writeItem(item, i));
      else writeItem(item, i);
    }
    return this;
  }

  listHeader(id: number, type: Wire, count: number): this {
    this.field(id, Wire.List).byte((Math.min(count, 15) << 4) | type);
    return count < 15 ? this : this.varint(count);
  }

  // Values with no field header: a list's items, or a struct that stands alone.

  fields(writeFields: () => void): this {
    const outerId = this.lastId;
    this.lastId = 0;
    writeFields();
    this.lastId = outerId;
    return this.byte(Wire.Stop);
  }

  /** Parquet's metadata has no negative number. */
  integer(value: number): this {
    return this.varint(2 * value);
  }

  string(value: string, encoding: BufferEncoding = "utf8"): this {
    const size = Buffer.byteLength(value, encoding);
    this.varint(size).reserve(size);
    this.length += this.buffer.write(value, this.length, encoding);
    return this;
  }

  byte(value: number): this {
    this.reserve(1);
    this.buffer[this.length++] = value;
    return this;
  }

  /** A field whose struct has been written before. */
  encodedStruct(id: number, bytes: Uint8Array): this {
    this.field(id, Wire.Struct).reserve(bytes.length);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
    return this;
  }

  private field(id: number, type: Wire): this {
    const step = id - this.lastId;
    if (step <= 15) this.byte((step << 4) | type);
    else this.byte(type).integer(id);
    this.lastId = id;
    return this;
  }

  private varint(value: number): this {
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) this.byte((rest % 0x80) | 0x80);
    return this.byte(rest);
  }

  private reserve(size: number): void {
    if (this.length + size <= this.buffer.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.length + size));
    larger.set(this.bytes);
    this.buffer = larger;
  }
}

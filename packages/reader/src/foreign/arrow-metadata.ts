import { corrupt } from "@paimon-scan/base/errors";

// An Arrow schema message is a FlatBuffer: https://arrow.apache.org/docs/format/Columnar.html#schema-message
// Only its fields' notes are needed, which is no reason to load apache-arrow.
const CONTINUATION = -1;
/** The continuation and the message's length. */
const PREFIX_BYTES = 8;
const MESSAGE = { header: 2 };
const SCHEMA = { fields: 1 };
const FIELD = { name: 0, metadata: 6 };
const KEY_VALUE = { key: 0, value: 1 };

/** The notes on one top-level field, as UTF-8, from a footer's `ARROW:schema`, which is in base64. */
export function fieldMetadata(encoded: Uint8Array, name: string): (key: string) => Buffer | undefined {
  const bytes = Buffer.from(Buffer.from(encoded).toString("latin1"), "base64");
  const message = new FlatBuffer(bytes);
  const root = message.follow(message.int(0) === CONTINUATION ? PREFIX_BYTES : 0);
  const fields = message.tables(message.member(message.member(root, MESSAGE.header), SCHEMA.fields));
  const find = (tables: number[], member: number, text: string): number | undefined => {
    const wanted = Buffer.from(text);
    return tables.find((table) => message.text(message.member(table, member))?.equals(wanted));
  };
  const notes = message.tables(message.member(find(fields, FIELD.name, name), FIELD.metadata));
  return (key) => message.text(message.member(find(notes, KEY_VALUE.key, key), KEY_VALUE.value));
}

/** Tables, vectors and texts are known by their positions, and an absent one is undefined. */
class FlatBuffer {
  constructor(private readonly bytes: Buffer) {}

  int(at: number, width = 4): number {
    return this.bytes.readIntLE(this.checked(at, width), width);
  }

  follow(pointer: number): number {
    return pointer + this.int(pointer);
  }

  /** A table begins with the way back to its layout: two sizes, and then where each member lies, or 0. */
  member(table: number | undefined, id: number): number | undefined {
    if (table === undefined) return undefined;
    const layout = table - this.int(table);
    const entry = 4 + 2 * id;
    const offset = entry < this.int(layout, 2) ? this.int(layout + entry, 2) : 0;
    return offset === 0 ? undefined : this.follow(table + offset);
  }

  tables(vector: number | undefined): number[] {
    if (vector === undefined) return [];
    const length = this.int(vector);
    const start = this.checked(vector + 4, 4 * length);
    return Array.from({ length }, (_, i) => this.follow(start + 4 * i));
  }

  text(at: number | undefined): Buffer | undefined {
    if (at === undefined) return undefined;
    const length = this.int(at);
    const start = this.checked(at + 4, length);
    return this.bytes.subarray(start, start + length);
  }

  private checked(at: number, length: number): number {
    if (at >= 0 && length >= 0 && at + length <= this.bytes.length) return at;
    throw corrupt("The Arrow schema in the footer is malformed.");
  }
}

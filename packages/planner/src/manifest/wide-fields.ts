import type { AvroCursor } from "@paimon-scan/reader/formats/avro/cursor";
import type { AvroField, AvroSchema } from "@paimon-scan/reader/formats/avro/schema";
import { type ReadValue, valueReader } from "@paimon-scan/reader/formats/avro/values";

const REMEMBERED_LISTS = 16;

/** Quick readers for the fields of an entry that grow with the table's width, and are most of a wide manifest. */
export function wideFieldReader({ name, schema }: AvroField): ReadValue | undefined {
  if (name === "_VALUE_STATS_COLS" || name === "_WRITE_COLS") return rememberingReader(valueReader(schema));
  return name === "_NULL_COUNTS" ? nullCountsReader(schema) : undefined;
}

/** Returns the very same value for bytes seen lately. No encoding is a prefix of another, so a match is exact. */
export function rememberingReader(read: ReadValue): ReadValue {
  const recent: { encoded: Buffer; value: unknown }[] = [];
  return (cursor) => {
    const { bytes, position } = cursor;
    for (const { encoded, value } of recent) {
      const { length } = encoded;
      if (length > cursor.remaining || encoded[0] !== bytes[position]) continue;
      if (length > 1 && encoded.compare(bytes, position, position + length) !== 0) continue;
      cursor.position += length;
      return value;
    }
    const value = read(cursor);
    const encoded = Buffer.from(bytes.subarray(position, cursor.position));
    if (recent.unshift({ encoded, value }) > REMEMBERED_LISTS) recent.pop();
    return value;
  };
}

/** Reads an array of nullable longs into a scratch `Float64Array`, with NaN for null. Other shapes get no reader. */
function nullCountsReader(schema: AvroSchema): ReadValue | undefined {
  const optional = nullableBranch(schema);
  const array = optional ?? schema;
  if (array.type !== "array" || nullableBranch(array.items)?.type !== "long") return undefined;
  let scratch = new Float64Array(0);
  return (cursor) => {
    if (optional && cursor.choice(2) === 0) return null;
    const view = new DataView(cursor.bytes.buffer, cursor.bytes.byteOffset, cursor.bytes.length);
    let used = 0;
    for (let count = cursor.itemCount(); count > 0; count = cursor.itemCount()) {
      if (used + count > scratch.length) {
        const larger = new Float64Array(2 * (used + count));
        larger.set(scratch);
        scratch = larger;
      }
      readCounts(cursor, view, scratch, used, used + count);
      used += count;
    }
    return scratch.subarray(0, used);
  };
}

/** `view` is of the cursor's bytes. */
export function readCounts(cursor: AvroCursor, view: DataView, counts: Float64Array, start: number, end: number): void {
  for (let i = start; i < end; ) {
    let at = cursor.position;
    // Nearly always: the union's second branch, then a count below 64 in one byte. Two of those make a word.
    for (const last = Math.min(end, i + (cursor.remaining >>> 1)) - 1; i < last; i += 2, at += 4) {
      const pair = view.getInt32(at, true);
      if ((pair & 0x81ff81ff) !== 0x00020002) break;
      counts[i] = (pair >> 9) & 0x3f;
      counts[i + 1] = pair >> 25;
    }
    cursor.position = at;
    if (i < end) counts[i++] = cursor.choice(2) === 0 ? Number.NaN : Number(cursor.integer());
  }
}

/** The `T` of `["null", T]`. */
function nullableBranch(schema: AvroSchema): AvroSchema | undefined {
  const isNullable = schema.type === "union" && schema.branches.length === 2 && schema.branches[0].type === "null";
  return isNullable ? schema.branches[1] : undefined;
}

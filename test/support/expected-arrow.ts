import { type Data, DataType, type Field, type RecordBatch } from "apache-arrow";
import {
  dateValue,
  decimalValue,
  floatValue,
  type Row,
  timestampValue,
  timeValue,
  type Value,
} from "./expected-values.ts";
import { variantText } from "./expected-variant.ts";

const NANOS_PER_UNIT = [1_000_000_000n, 1_000_000n, 1_000n, 1n];

/** Reads a scan, or any source of batches, into canonical rows. */
export async function canonicalRows(batches: AsyncIterable<RecordBatch> | Iterable<RecordBatch>): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const batch of batches) {
    for (let i = 0; i < batch.numRows; i++) rows.push(rowAt(batch.data, batch.schema.fields, i));
  }
  return rows;
}

function rowAt({ children }: Data, fields: Field[], i: number): Row {
  return children.map((child, index) => fieldValue(child, fields[index], i));
}

function fieldValue(data: Data, field: Field, i: number): Value {
  if (field.metadata.get("ARROW:extension:name") !== "arrow.parquet.variant" || !data.getValid(i))
    return valueAt(data, i);
  const names = data.type.children.map(({ name }: Field) => name);
  const [metadata, value] = ["metadata", "value"].map((name) => bytesAt(data.children[names.indexOf(name)], i));
  return variantText(metadata, value);
}

// Reads the buffers directly, because apache-arrow's getters round timestamps to a double.
function valueAt(data: Data, i: number): Value {
  const type: DataType = data.type;
  if (DataType.isNull(type) || !data.getValid(i)) return null;
  if (DataType.isStruct(type)) return rowAt(data, type.children, i);
  if (DataType.isList(type)) return itemsAt(data, i);
  if (DataType.isMap(type)) return { map: itemsAt(data, i) as [Value, Value][] };
  if (DataType.isDictionary(type)) return dictionaryValue(data, Number(data.values[i]));
  return scalarAt(data, i);
}

function scalarAt(data: Data, i: number): Value {
  const { values, offset } = data;
  const type: DataType = data.type;
  if (DataType.isBool(type)) return ((values[(offset + i) >> 3] >> ((offset + i) & 7)) & 1) === 1;
  if (DataType.isInt(type)) return type.bitWidth === 64 ? String(values[i]) : values[i];
  if (DataType.isFloat(type)) return floatValue(values[i]);
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type)) return bytesAt(data, i).toString("utf8");
  if (DataType.isBinary(type) || DataType.isLargeBinary(type)) return bytesAt(data, i).toString("hex");
  if (DataType.isDecimal(type)) return decimalValue(unscaledAt(data, i), type.scale);
  if (DataType.isDate(type)) return dateValue(values[i]);
  if (DataType.isTime(type)) return timeValue(Number((BigInt(values[i]) * NANOS_PER_UNIT[type.unit]) / 1_000_000n));
  if (DataType.isTimestamp(type)) return timestampValue(values[i] * NANOS_PER_UNIT[type.unit], Boolean(type.timezone));
  throw new Error(`No canonical form for Arrow type ${type}`);
}

function bytesAt({ values, valueOffsets }: Data, i: number): Buffer {
  return Buffer.from(values.subarray(Number(valueOffsets[i]), Number(valueOffsets[i + 1])));
}

function itemsAt({ type, children, valueOffsets }: Data, i: number): Value[] {
  const items: Value[] = [];
  for (let at = valueOffsets[i]; at < valueOffsets[i + 1]; at++)
    items.push(fieldValue(children[0], type.children[0], at));
  return items;
}

function unscaledAt({ values, stride }: Data, i: number): bigint {
  let bits = 0n;
  for (let word = stride - 1; word >= 0; word--) bits = (bits << 32n) | BigInt(values[i * stride + word]);
  return BigInt.asIntN(stride * 32, bits);
}

function dictionaryValue(data: Data, key: number): Value {
  let at = key;
  for (const chunk of data.dictionary?.data ?? []) {
    if (at < chunk.length) return valueAt(chunk, at);
    at -= chunk.length;
  }
  throw new Error(`Dictionary key ${key} is out of range`);
}

import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { packBits } from "@paimon-scan/reader/column/bitmap";
import { type Batch, buffersOf, type Column } from "@paimon-scan/reader/column/column";
import { type DataType, type Field, isVariant, mapEntryType, timestampUnit } from "@paimon-scan/reader/types/data-type";
import * as arrow from "apache-arrow";

// apache-arrow is slow to load, so this module is imported only where Arrow is asked for.

const TIME_UNITS = { ms: arrow.TimeUnit.MILLISECOND, us: arrow.TimeUnit.MICROSECOND, ns: arrow.TimeUnit.NANOSECOND };

const PLAIN_TYPES = {
  null: arrow.Null,
  boolean: arrow.Bool,
  int8: arrow.Int8,
  int16: arrow.Int16,
  int32: arrow.Int32,
  int64: arrow.Int64,
  uint8: arrow.Uint8,
  uint16: arrow.Uint16,
  uint32: arrow.Uint32,
  uint64: arrow.Uint64,
  float16: arrow.Float16,
  float32: arrow.Float32,
  float64: arrow.Float64,
  date: arrow.DateDay,
  string: arrow.Utf8,
  binary: arrow.Binary,
};

const VARIANT_EXTENSION = [
  ["ARROW:extension:name", "arrow.parquet.variant"],
  ["ARROW:extension:metadata", ""],
] as const;

export function arrowSchema(fields: readonly Field[]): arrow.Schema {
  return new arrow.Schema(fields.map((field) => arrowField(field.name, field.type)));
}

function arrowField(name: string, type: DataType): arrow.Field {
  return new arrow.Field(name, arrowType(type), type.nullable, isVariant(type) ? new Map(VARIANT_EXTENSION) : null);
}

function arrowType(type: DataType): arrow.DataType {
  switch (type.kind) {
    case "decimal":
      return new arrow.Decimal(type.scale, type.precision, 128);
    case "time":
      return new arrow.Time(TIME_UNITS[type.unit], type.unit === "ms" ? 32 : 64);
    case "timestamp":
      return new arrow.Timestamp(TIME_UNITS[timestampUnit(type.precision)], type.zoned ? "UTC" : null);
    case "list":
      return new arrow.List(arrowField("element", type.element));
    case "map":
      return new arrow.Map_(arrowField("entries", mapEntryType({ ...type, key: { ...type.key, nullable: false } })));
    case "struct":
      return new arrow.Struct(type.fields.map((field) => arrowField(field.name, field.type)));
    case "unsupported":
      throw unsupported(`The type ${type.name} is not supported.`);
    default:
      return new PLAIN_TYPES[type.kind]();
  }
}

const NO_COLUMNS = new arrow.RecordBatch({});

/** Wraps the batch's arrays; only booleans that no worker has packed are copied. */
export function arrowBatch(schema: arrow.Schema, batch: Batch, loan?: Loan): arrow.RecordBatch {
  const children = batch.columns.map((column, i) => arrowData(schema.fields[i].type, column, loan, batch.packed));
  const data = new arrow.Data(new arrow.Struct(schema.fields), 0, batch.rowCount, 0, undefined, children);
  // The constructor would copy the schema and the data, to pad columns that are too short. That doubles the cost.
  return Object.assign(new arrow.RecordBatch(NO_COLUMNS.schema, NO_COLUMNS.data), { schema, data });
}

const UNKNOWN_NULL_COUNT = -1;

function arrowData(type: arrow.DataType, column: Column, loan: Loan | undefined, packed?: Batch["packed"]): arrow.Data {
  const { length } = column;
  if (arrow.DataType.isNull(type)) return arrow.makeData({ type, length });
  const nullCount = column.validity ? UNKNOWN_NULL_COUNT : 0;
  const validity = column.validity ?? new Uint8Array(0);
  const make = (offsets?: Int32Array, values?: ArrayBufferView, children?: Column[]): arrow.Data => {
    const childData = children?.map((child, i) => arrowData(type.children[i].type, child, loan));
    const buffers = [offsets, values, validity] as never;
    if (loan) return new LentData(loan, type, 0, length, nullCount, buffers, childData);
    return new arrow.Data(type, 0, length, nullCount, buffers, childData);
  };
  switch (column.layout) {
    case "fixed": {
      const { values } = column;
      if (arrow.DataType.isBool(type)) {
        const known = packed?.get(values);
        const bits = known ?? packBits(values as Uint8Array);
        if (!known) loan?.buffers.push(bits.buffer as ArrayBuffer);
        return make(undefined, bits);
      }
      if (!arrow.DataType.isDecimal(type)) return make(undefined, values);
      return make(undefined, new Uint32Array(values.buffer, values.byteOffset, length * 4));
    }
    case "bytes":
      return make(column.offsets, column.data);
    case "list":
      return make(column.offsets, undefined, [column.child]);
    case "struct":
      return make(undefined, undefined, column.children);
  }
}

/** A batch that can be read only until its memory is taken back. */
export class Loan {
  readonly batch: arrow.RecordBatch;
  readonly buffers: ArrayBuffer[];
  private hasEnded = false;

  constructor(schema: arrow.Schema, batch: Batch) {
    this.buffers = buffersOf(batch);
    this.batch = arrowBatch(schema, batch, this);
  }

  /** Returns the buffers, for the caller to detach. */
  end(): ArrayBuffer[] {
    this.hasEnded = true;
    return this.buffers;
  }

  check(): void {
    if (!this.hasEnded) return;
    const message =
      "A batch of forEach() was used after its callback had settled. Copy what you keep, or iterate the scan.";
    throw new PaimonScanError("CLOSED", message);
  }
}

/**
 * From detached arrays, apache-arrow reads `false`, `null` and `NaN`, which pass for values. Its every read asks first
 * whether the row is null or how many are, and its every slice is a clone.
 */
class LentData<T extends arrow.DataType = arrow.DataType> extends arrow.Data<T> {
  readonly #loan: Loan;

  constructor(loan: Loan, ...parts: ConstructorParameters<typeof arrow.Data<T>>) {
    super(...parts);
    this.#loan = loan;
  }

  override get nullCount(): number {
    this.#loan.check();
    return super.nullCount;
  }

  override getValid(index: number): boolean {
    this.#loan.check();
    return super.getValid(index);
  }

  override clone<R extends arrow.DataType = T>(
    type: R = this.type as never,
    offset = this.offset,
    length = this.length,
    nullCount = this._nullCount,
    buffers: arrow.Data<R>["buffers"] = this as never,
    children = this.children,
  ): arrow.Data<R> {
    this.#loan.check();
    return new LentData(this.#loan, type, offset, length, nullCount, buffers, children);
  }
}

export function arrowTable(schema: arrow.Schema, batches: arrow.RecordBatch[]): arrow.Table {
  return new arrow.Table(schema, batches);
}

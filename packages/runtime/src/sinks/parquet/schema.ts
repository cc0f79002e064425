import { unsupported } from "@paimon-scan/base/errors";
import { Converted, Logical, Physical, Repetition, SCHEMA_ELEMENT } from "@paimon-scan/reader/formats/parquet/format";
import {
  type DataType,
  type Field,
  isVariant,
  type TimeUnit,
  timestampUnit,
} from "@paimon-scan/reader/types/data-type";
import { Conversion, Order } from "../../../assembly/protocol.ts";
import type { ThriftWriter } from "./thrift.ts";

/** How a flat type is stored. */
export interface Storage {
  physical: Physical;
  /** Bytes a plain value: 1 for a boolean, 0 for a byte array. */
  width: number;
  conversion: Conversion;
  order: Order;
}

/** A node of the file's schema. */
export interface Element {
  name: string;
  type: DataType | undefined;
  repetition: Repetition;
  childCount?: number;
  storage?: Storage;
}

/** One step from a top-level column down to a leaf. */
export type Step =
  | { kind: "optional" | "list" }
  /** `rule` says why there may be no null. */
  | { kind: "required"; rule: string }
  | { kind: "field"; position: number };

export interface Leaf extends Storage {
  path: string[];
  type: DataType;
  /** The position of its top-level column. */
  column: number;
  steps: Step[];
  maxDefinition: number;
  maxRepetition: number;
}

export interface FileSchema {
  /** Depth first, from the root. */
  elements: Element[];
  leaves: Leaf[];
}

const NOT_NULL = "its type is NOT NULL";
const MAP_KEY = "Parquet allows none as a map's key";

/** Lists and maps take the standard three levels. */
export function schemaOf(fields: readonly Field[]): FileSchema {
  if (fields.length === 0) throw unsupported("A Parquet file needs at least one column.");
  const elements: Element[] = [
    { name: "schema", type: undefined, repetition: Repetition.Required, childCount: fields.length },
  ];
  const leaves: Leaf[] = [];
  const add = (column: number, path: string[], above: Step[], type: DataType, isKey = false): void => {
    const isOptional = type.kind === "null" || (type.nullable && !isKey);
    const own: Step = isOptional ? { kind: "optional" } : { kind: "required", rule: isKey ? MAP_KEY : NOT_NULL };
    const steps = [...above, own];
    const element = {
      name: path[path.length - 1],
      type,
      repetition: isOptional ? Repetition.Optional : Repetition.Required,
    };
    const repeat = (name: string, childCount: number): void => {
      elements.push(
        { ...element, childCount: 1 },
        { name, type: undefined, repetition: Repetition.Repeated, childCount },
      );
      steps.push({ kind: "list" });
    };
    const field = (position: number): Step[] => [...steps, { kind: "field", position }];
    if (type.kind === "list") {
      repeat("list", 1);
      add(column, [...path, "list", "element"], steps, type.element);
    } else if (type.kind === "map") {
      repeat("key_value", 2);
      add(column, [...path, "key_value", "key"], field(0), type.key, true);
      add(column, [...path, "key_value", "value"], field(1), type.value);
    } else if (type.kind === "struct") {
      if (type.fields.length === 0) throw cannotHold(path[0], "a ROW with no fields");
      elements.push({ ...element, childCount: type.fields.length });
      for (const [i, { name, type: inner }] of type.fields.entries()) add(column, [...path, name], field(i), inner);
    } else {
      const storage = storageOf(type, path[0]);
      const count = (kind: Step["kind"]): number => steps.filter((step) => step.kind === kind).length;
      const levels = { maxDefinition: count("optional") + count("list"), maxRepetition: count("list") };
      elements.push({ ...element, storage });
      leaves.push({ ...storage, path, type, column, steps, ...levels });
    }
  };
  for (const [column, { name, type }] of fields.entries()) add(column, [name], [], type);
  return { elements, leaves };
}

export function cannotHold(column: string, what: string): Error {
  const advice = "Export it in another format, or leave the column out.";
  return unsupported(`Column ${JSON.stringify(column)} cannot be written as Parquet: it has ${what}. ${advice}`);
}

function stored(physical: Physical, width: number, order: Order, conversion = Conversion.Copy): Storage {
  return { physical, width, order, conversion };
}

const INT32 = stored(Physical.Int32, 4, Order.Int32);
const INT64 = stored(Physical.Int64, 8, Order.Int64);
const BYTES = stored(Physical.ByteArray, 0, Order.Bytes);
const STORAGES: Partial<Record<DataType["kind"], Storage>> = {
  null: INT32,
  boolean: stored(Physical.Boolean, 1, Order.Uint8),
  int8: { ...INT32, conversion: Conversion.FromInt8 },
  int16: { ...INT32, conversion: Conversion.FromInt16 },
  int32: INT32,
  int64: INT64,
  uint8: { ...INT32, conversion: Conversion.FromUint8 },
  uint16: { ...INT32, conversion: Conversion.FromUint16 },
  uint32: { ...INT32, order: Order.Uint32 },
  uint64: { ...INT64, order: Order.Uint64 },
  float16: stored(Physical.FixedLenByteArray, 2, Order.Float16),
  float32: stored(Physical.Float, 4, Order.Float32),
  float64: stored(Physical.Double, 8, Order.Float64),
  date: INT32,
  timestamp: INT64,
  string: BYTES,
  binary: BYTES,
};

function storageOf(type: DataType, column: string): Storage {
  if (type.kind === "time") return type.unit === "ms" ? INT32 : INT64;
  if (type.kind === "decimal") {
    if (type.precision > 18) return stored(Physical.FixedLenByteArray, 16, Order.Decimal, Conversion.BigEndian);
    return { ...(type.precision > 9 ? INT64 : INT32), conversion: Conversion.Narrow };
  }
  const storage = STORAGES[type.kind];
  if (storage) return storage;
  throw cannotHold(column, `the type ${type.kind === "unsupported" ? type.name : type.kind}`);
}

export function writeElement(out: ThriftWriter, { name, type, repetition, childCount, storage }: Element): void {
  const annotation = type && annotationOf(type);
  const decimal = type?.kind === "decimal" ? type : undefined;
  out
    .i32(SCHEMA_ELEMENT.type, storage?.physical)
    .i32(SCHEMA_ELEMENT.typeLength, storage?.physical === Physical.FixedLenByteArray ? storage.width : undefined)
    .i32(SCHEMA_ELEMENT.repetition, repetition)
    .binary(SCHEMA_ELEMENT.name, name)
    .i32(SCHEMA_ELEMENT.childCount, childCount)
    .i32(SCHEMA_ELEMENT.convertedType, annotation?.converted)
    .i32(SCHEMA_ELEMENT.scale, decimal?.scale)
    .i32(SCHEMA_ELEMENT.precision, decimal?.precision);
  if (!annotation) return;
  out.struct(SCHEMA_ELEMENT.logicalType, () => out.struct(annotation.logical, () => annotation.details?.(out)));
}

interface Annotation {
  logical: Logical;
  /** For older readers. Its times and timestamps are in UTC, so local ones have none. */
  converted?: Converted | undefined;
  details?(out: ThriftWriter): void;
}

const UNIT_IDS: Record<TimeUnit, number> = { ms: 1, us: 2, ns: 3 };
const INSTANTS = { ms: Converted.TimestampMillis, us: Converted.TimestampMicros, ns: undefined };
const PLAIN_ANNOTATIONS: Partial<Record<DataType["kind"], Annotation>> = {
  null: { logical: Logical.Null },
  int8: integer(8, true, Converted.Int8),
  int16: integer(16, true, Converted.Int16),
  uint8: integer(8, false, Converted.Uint8),
  uint16: integer(16, false, Converted.Uint16),
  uint32: integer(32, false, Converted.Uint32),
  uint64: integer(64, false, Converted.Uint64),
  float16: { logical: Logical.Float16 },
  date: { logical: Logical.Date, converted: Converted.Date },
  string: { logical: Logical.String, converted: Converted.Utf8 },
  list: { logical: Logical.List, converted: Converted.List },
  map: { logical: Logical.Map, converted: Converted.Map },
};

/** IntType: 1 bitWidth, 2 isSigned. */
function integer(bits: number, isSigned: boolean, converted: Converted): Annotation {
  return { logical: Logical.Integer, converted, details: (out) => out.i8(1, bits).flag(2, isSigned) };
}

/** TimeType and TimestampType: 1 isAdjustedToUTC, 2 unit. */
function temporal(logical: Logical, unit: TimeUnit, isUtc: boolean): Annotation {
  const details = (out: ThriftWriter): unknown => out.flag(1, isUtc).struct(2, () => out.struct(UNIT_IDS[unit]));
  return { logical, converted: isUtc ? INSTANTS[unit] : undefined, details };
}

function annotationOf(type: DataType): Annotation | undefined {
  // VariantType: 1 specification_version.
  if (isVariant(type)) return { logical: Logical.Variant, details: (out) => out.i8(1, 1) };
  if (type.kind === "time") return temporal(Logical.Time, type.unit, false);
  if (type.kind === "timestamp") return temporal(Logical.Timestamp, timestampUnit(type.precision), type.zoned);
  if (type.kind !== "decimal") return PLAIN_ANNOTATIONS[type.kind];
  // DecimalType: 1 scale, 2 precision.
  const details = (out: ThriftWriter): unknown => out.i32(1, type.scale).i32(2, type.precision);
  return { logical: Logical.Decimal, converted: Converted.Decimal, details };
}

import { corrupt } from "@paimon-scan/base/errors";
import { type DataType, type IntegerKind, type TimeUnit, UUID_BYTES, withMarks } from "../../types/data-type.ts";
import { Converted, Logical, Physical, SCHEMA_ELEMENT } from "./format.ts";
import type { ThriftStruct } from "./thrift.ts";

/** How the values of one stored column are held, and what they mean. */
export interface LeafType {
  physical: Physical;
  /** Bytes a decoded value: 1 for a boolean, 0 for a byte array. */
  width: number;
  type: DataType;
  /** False if the annotation is one whose sort order we do not know. */
  isOrdered: boolean;
}

const DECIMAL_TYPE = { scale: 1, precision: 2 };
/** Of both times and timestamps. */
const TIME_TYPE = { isAdjustedToUtc: 1, unit: 2 };
const INTEGER_TYPE = { bitWidth: 1, isSigned: 2 };

const WIDTHS = [1, 4, 8, 12, 4, 8, 0];
const PLAIN_KINDS = ["boolean", "int32", "int64", undefined, "float32", "float64", "binary"] as const;
const UNITS: readonly (TimeUnit | undefined)[] = [undefined, "ms", "us", "ns"];
export const UNIT_DIGITS: Record<TimeUnit, number> = { ms: 3, us: 6, ns: 9 };
const MAX_DECIMAL_PRECISION = 38;

export function leafTypeOf(element: ThriftStruct, nullable: boolean): LeafType {
  const physical: Physical = element.size(SCHEMA_ELEMENT.type, "column type");
  const width =
    physical === Physical.FixedLenByteArray ? element.size(SCHEMA_ELEMENT.typeLength, "type length") : WIDTHS[physical];
  if (width === undefined || (width === 0 && physical !== Physical.ByteArray)) {
    throw corrupt("A Parquet column has an invalid physical type.");
  }
  const logical = element.struct(SCHEMA_ELEMENT.logicalType);
  const converted = element.integer(SCHEMA_ELEMENT.convertedType);
  const annotated = (logical && fromLogical(logical)) ?? fromConverted(converted, element);
  if (annotated && canHold(physical, width, annotated)) {
    return { physical, width, type: { ...annotated, nullable }, isOrdered: true };
  }
  const isUuid = logical?.choice === Logical.Uuid && width === UUID_BYTES;
  const isPlain = logical ? isUuid : converted === undefined;
  const type = withMarks({ ...plainType(physical, width), nullable }, isUuid ? { uuid: true } : {});
  return { physical, width, type, isOrdered: isPlain && physical !== Physical.Int96 };
}

function plainType(physical: Physical, width: number): DataType {
  if (physical === Physical.Int96) return withMarks(timestamp("ns", false), { unitless: true });
  const kind = PLAIN_KINDS[physical as number];
  return kind ? { kind, nullable: true } : { kind: "binary", length: width, fixed: true, nullable: true };
}

function fromLogical(logical: ThriftStruct): DataType | undefined {
  const details = logical.struct(logical.choice);
  const unit = UNITS[details?.struct(TIME_TYPE.unit)?.choice ?? 0];
  switch (logical.choice) {
    case Logical.String:
    case Logical.Enum:
    case Logical.Json:
      return { kind: "string", nullable: true };
    case Logical.Decimal:
      return decimal(details?.integer(DECIMAL_TYPE.precision), details?.integer(DECIMAL_TYPE.scale));
    case Logical.Date:
      return { kind: "date", nullable: true };
    case Logical.Time:
      return unit && time(unit);
    case Logical.Timestamp:
      return unit && timestamp(unit, details?.flag(TIME_TYPE.isAdjustedToUtc) === true);
    case Logical.Integer:
      return integer(details?.integer(INTEGER_TYPE.bitWidth), details?.flag(INTEGER_TYPE.isSigned) !== false);
    case Logical.Null:
      return { kind: "null", nullable: true };
    case Logical.Float16:
      return { kind: "float16", nullable: true };
    default:
      return undefined;
  }
}

function fromConverted(converted: Converted | undefined, element: ThriftStruct): DataType | undefined {
  switch (converted) {
    case Converted.Utf8:
    case Converted.Enum:
    case Converted.Json:
      return { kind: "string", nullable: true };
    case Converted.Decimal:
      return decimal(element.integer(SCHEMA_ELEMENT.precision), element.integer(SCHEMA_ELEMENT.scale));
    case Converted.Date:
      return { kind: "date", nullable: true };
    case Converted.TimeMillis:
    case Converted.TimeMicros:
      return time(converted === Converted.TimeMillis ? "ms" : "us");
    case Converted.TimestampMillis:
    case Converted.TimestampMicros:
      return timestamp(converted === Converted.TimestampMillis ? "ms" : "us", true);
    default:
      if (converted === undefined || converted < Converted.Uint8 || converted > Converted.Int64) return undefined;
      return integer(8 << ((converted - Converted.Uint8) % 4), converted >= Converted.Int8);
  }
}

function integer(bits: number | undefined, isSigned: boolean): DataType | undefined {
  if (bits !== 8 && bits !== 16 && bits !== 32 && bits !== 64) return undefined;
  const kind: IntegerKind = isSigned ? `int${bits}` : `uint${bits}`;
  return { kind, nullable: true };
}

function decimal(precision = 0, scale = 0): DataType {
  const isValid = precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale >= 0 && scale <= precision;
  if (isValid) return { kind: "decimal", precision, scale, nullable: true };
  return { kind: "unsupported", name: `DECIMAL(${precision}, ${scale})`, nullable: true };
}

function time(unit: TimeUnit): DataType {
  return { kind: "time", precision: UNIT_DIGITS[unit], unit, nullable: true };
}

function timestamp(unit: TimeUnit, zoned: boolean): DataType {
  return { kind: "timestamp", precision: UNIT_DIGITS[unit], zoned, nullable: true };
}

function canHold(physical: Physical, width: number, type: DataType): boolean {
  switch (type.kind) {
    case "null":
    case "unsupported":
      return true;
    case "string":
      return physical >= Physical.ByteArray;
    case "decimal":
      return physical === Physical.Int32 || physical === Physical.Int64 || physical >= Physical.ByteArray;
    case "float16":
      return physical === Physical.FixedLenByteArray && width === 2;
    case "time":
      return physical === (type.unit === "ms" ? Physical.Int32 : Physical.Int64);
    case "timestamp":
    case "int64":
    case "uint64":
      return physical === Physical.Int64;
    default:
      return physical === Physical.Int32;
  }
}

import { addMetric } from "@paimon-scan/base/metrics";
import type { ColumnStats } from "../../predicate/predicate.ts";
import { type DataType, type Field, isNested, timestampUnit, UNITS_PER_SECOND } from "../../types/data-type.ts";
import type { Scalar } from "../../types/scalar.ts";
import { rescale } from "./column/decimals.ts";
import { ProtoReader } from "./protobuf.ts";
import { canRead, type OrcColumn } from "./schema.ts";
import type { OrcContext } from "./stripe-reader.ts";

/** The fields of a column's statistics. */
const FIELD = { values: 1, integer: 2, double: 3, string: 4, boolean: 5, decimal: 6, date: 7, binary: 8, timestamp: 9 };
const HAS_NULL = 10;
/** The fields of those for one type. Each least value is followed by the greatest. */
const TYPED = { min: 1, trueCounts: 1, binaryBytes: 1, stringBytes: 3, doubleSum: 3, utcMin: 3, cutMin: 4 };

/** Writer versions that mended statistics. Writers other than Java's start at 6. */
const SOUND_BOUNDS_VERSION = 1;
const UTC_TIMESTAMPS_VERSION = 6;
const BROKEN_DECIMALS_VERSION = 6;

const LARGEST_OFFSET_MILLIS = 18n * 3_600_000n;

/** A cursor on the first field with this number. */
function find(message: Uint8Array | undefined, field: number): ProtoReader | undefined {
  if (!message) return undefined;
  for (const reader = new ProtoReader(message); reader.next(); ) if (reader.field === field) return reader;
  return undefined;
}

export function sizesOf(message: Uint8Array | undefined): { valueCount?: number; byteCount?: number } {
  const total =
    find(find(message, FIELD.string)?.bytes(), TYPED.stringBytes) ??
    find(find(message, FIELD.binary)?.bytes(), TYPED.binaryBytes);
  const byteCount = total && Math.max(0, Number(total.zigzag()));
  return { valueCount: find(message, FIELD.values)?.unsigned(), byteCount };
}

/** What a column's statistics prove about its values, as they are read for a field. */
export function columnStats(
  message: Uint8Array | undefined,
  rowCount: number,
  column: OrcColumn,
  { type, path }: Field,
  context: OrcContext,
): ColumnStats | undefined {
  const valueCount = find(message, FIELD.values)?.unsigned();
  if (!message || valueCount === undefined || (valueCount > rowCount && !path)) return undefined;
  if (isNested(type) || !canRead(column, type)) return undefined;
  // Some writers leave the count at zero when they gather no statistics.
  if (valueCount < rowCount && !path && !find(message, HAS_NULL)?.unsigned()) return undefined;
  const trusted = valueCount > 0 && context.tail.writerVersion >= SOUND_BOUNDS_VERSION;
  const bounds = trusted ? boundsOf(message, valueCount, column, type, context) : [];
  if (!bounds) addMetric(context.metrics, "read.distrusted-bounds");
  // Within a nested column the values are not one for each row.
  return { rowCount, nullCount: path ? undefined : rowCount - valueCount, min: bounds?.[0], max: bounds?.[1] };
}

/** Absent if they fail a check. */
type Bounds = (Scalar | undefined)[] | undefined;

function boundsOf(
  message: Uint8Array,
  valueCount: number,
  column: OrcColumn,
  type: DataType,
  context: OrcContext,
): Bounds {
  const { writerVersion, writtenByJava } = context.tail;
  const pair = (field: number, first = TYPED.min): (ProtoReader | undefined)[] => {
    const typed = find(message, field)?.bytes();
    return [find(typed, first), find(typed, first + 1)];
  };
  switch (type.kind) {
    case "boolean": {
      const trueCounts: number[] = [];
      pair(FIELD.boolean, TYPED.trueCounts)[0]?.appendTo(trueCounts);
      return trueCounts.length === 0 ? [] : [trueCounts[0] === valueCount, trueCounts[0] > 0];
    }
    case "float32":
    case "float64": {
      // A group that starts with a NaN gets no bounds, and its stripe and file then leave all its values out of theirs.
      const [sum] = pair(FIELD.double, TYPED.doubleSum);
      return !sum || Number.isNaN(sum.double()) ? undefined : pair(FIELD.double).map((bound) => bound?.double());
    }
    case "string":
    case "binary": {
      // Long strings have only bounds that are cut short.
      const cut = pair(FIELD.string, TYPED.cutMin);
      const [min, max] = pair(FIELD.string).map((bound, i) => textBound(bound ?? cut[i]));
      // The C++ writer compares texts only up to a NUL.
      if (!writtenByJava && (min?.includes(0) || max?.includes(0))) return undefined;
      // A CHAR's bounds are padded and its values are not.
      return column.kind === "char" ? [] : [min, max];
    }
    case "decimal":
      if (writtenByJava && writerVersion === BROKEN_DECIMALS_VERSION) return undefined;
      return pair(FIELD.decimal).map((bound) => bound && decimalBound(bound.text(), type.scale));
    case "timestamp": {
      const [min, max] = pair(FIELD.timestamp, TYPED.utcMin).map((bound) => bound?.zigzag());
      if (writerVersion < UTC_TIMESTAMPS_VERSION || min === undefined || max === undefined) return [];
      // Bounds are in milliseconds, and writers disagree on how to round those before 1970.
      const shift = column.kind === "instant" && context.legacyInstants ? LARGEST_OFFSET_MILLIS : 0n;
      const perMilli = UNITS_PER_SECOND[timestampUnit(type.precision)] / 1000n;
      const slack = (millis: bigint): bigint => shift + (millis < 1000n ? 1000n : 0n);
      return [(min - slack(min)) * perMilli, (max + slack(max) + 1n) * perMilli - 1n];
    }
    default: {
      const bounds = pair(column.kind === "date" ? FIELD.date : FIELD.integer).map((bound) => bound?.zigzag());
      return type.kind === "int64" ? bounds : bounds.map((bound) => (bound === undefined ? bound : Number(bound)));
    }
  }
}

/** Java passes bounds through a string, which turns bytes that are not UTF-8 into U+FFFD. */
function textBound(bound: ProtoReader | undefined): Uint8Array | undefined {
  return bound && !bound.text().includes("\ufffd") ? bound.bytes() : undefined;
}

function decimalBound(text: string, scale: number): bigint | undefined {
  const [, whole, fraction = ""] = /^(-?\d{1,38})(?:\.(\d{1,38}))?$/.exec(text) ?? [];
  return whole === undefined ? undefined : rescale(BigInt(whole + fraction), scale - fraction.length);
}

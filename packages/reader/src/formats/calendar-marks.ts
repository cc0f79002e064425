import type { LegacyCalendar } from "../source/row-source.ts";
import { type DataType, marksOf } from "../types/data-type.ts";

type Properties = ReadonlyMap<string, Uint8Array | undefined>;

/** For dates, and for timestamps that are readings of a clock. */
export const WITHOUT_ZONE = { zone: "UTC" };

const SPARK_VERSION = "org.apache.spark.version";
const HIVE_ZONE = "writer.time.zone";
/** Spark states its version from 2.4 on. Earlier releases wrote with these. */
const EARLY_PARQUET_WRITER = /^parquet-mr( version 1\.[0-8]\.| \(|$)/;

export function parquetCalendar(properties: Properties, createdBy: string): LegacyCalendar | undefined {
  const hasSparkSchema = properties.has("org.apache.spark.sql.parquet.row.metadata");
  if (properties.has(SPARK_VERSION) || (hasSparkSchema && EARLY_PARQUET_WRITER.test(createdBy))) {
    return sparkCalendar(properties, (type) => type.kind === "timestamp" && type.zoned);
  }
  const dates = textOf(properties, "writer.date.proleptic") === "false";
  // Hive's INT96 is Julian whatever it says of dates.
  return hiveCalendar(properties, dates, (type) => properties.has(HIVE_ZONE) && marksOf(type).unitless === true);
}

export function avroCalendar(properties: Properties): LegacyCalendar | undefined {
  // Avro's instants are the types that Paimon calls unzoned.
  const isInstant = (type: DataType): boolean => type.kind === "timestamp" && !type.zoned;
  if (properties.has(SPARK_VERSION)) return sparkCalendar(properties, isInstant);
  return textOf(properties, "writer.proleptic") === "false" ? hiveCalendar(properties, true, isInstant) : undefined;
}

/** Spark changed its calendar in 3.0, and that of INT96 in 3.1. Its timestamps without a zone came later. */
function sparkCalendar(properties: Properties, isInstant: (type: DataType) => boolean): LegacyCalendar | undefined {
  const version = textOf(properties, SPARK_VERSION) ?? "2.3";
  const isLegacy = /^[0-2]\./.test(version) || properties.has("org.apache.spark.legacyDateTime");
  const isInt96Legacy = /^([0-2]|3\.0)\./.test(version) || properties.has("org.apache.spark.legacyINT96");
  if (!isLegacy && !isInt96Legacy) return undefined;
  const zone = textOf(properties, "org.apache.spark.timeZone");
  return (type) => {
    if (type.kind === "date") return isLegacy ? WITHOUT_ZONE : undefined;
    return (marksOf(type).unitless ? isInt96Legacy : isLegacy && isInstant(type)) ? { zone } : undefined;
  };
}

function hiveCalendar(
  properties: Properties,
  hasLegacyDates: boolean,
  isLegacyTimestamp: (type: DataType) => boolean,
): LegacyCalendar | undefined {
  if (!hasLegacyDates && !properties.has(HIVE_ZONE)) return undefined;
  const usedOldZones = textOf(properties, "writer.zone.conversion.legacy") === "true";
  const clock = usedOldZones ? { zone: textOf(properties, HIVE_ZONE) } : WITHOUT_ZONE;
  return (type) => {
    if (type.kind === "date") return hasLegacyDates ? WITHOUT_ZONE : undefined;
    return isLegacyTimestamp(type) ? clock : undefined;
  };
}

function textOf(properties: Properties, key: string): string | undefined {
  const value = properties.get(key);
  return value && Buffer.from(value).toString();
}

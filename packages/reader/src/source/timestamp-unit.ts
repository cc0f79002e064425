import { PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { TUNING } from "@paimon-scan/base/option-table";
import { type DataType, type Field, marksOf, type TimeUnit } from "../types/data-type.ts";
import { UNIT_DIGITS } from "../types/format-value.ts";

// INT96 and ORC timestamps have both more range and more digits than any one unit of 64 bits. A table's column says
// which to keep. For a single file, the caller does.

const [TIMESTAMP_UNIT] = TUNING.timestampUnit.names;

const OVERFLOW = new RangeError("The timestamp is beyond the range of its unit.");
const REACH: Record<TimeUnit, string> = {
  ms: "milliseconds",
  us: "microseconds",
  ns: "nanoseconds, which reach from 1677 to 2262",
};

/** A file's own fields, with the caller's unit where the file has none. */
export function inChosenUnit(fields: readonly Field[], unit: TimeUnit): Field[] {
  const precision = UNIT_DIGITS[unit];
  const inUnit = (type: DataType): DataType => {
    if (type.kind === "list") return { ...type, element: inUnit(type.element) };
    if (type.kind === "map") return { ...type, key: inUnit(type.key), value: inUnit(type.value) };
    if (type.kind === "struct") return { ...type, fields: inChosenUnit(type.fields, unit) };
    return type.kind === "timestamp" && marksOf(type).unitless ? { ...type, precision } : type;
  };
  return fields.map((field) => ({ ...field, type: inUnit(field.type) }));
}

export function timestampOverflow(subject: string, unit: TimeUnit): PaimonScanError {
  return unsupported(`${subject} does not fit 64 bits of ${REACH[unit]}.`, { cause: OVERFLOW });
}

/** Adds the remedy to such an error from a single file. Any other is returned as it is. */
export function namingUnitOption(error: unknown): unknown {
  if (!(error instanceof PaimonScanError) || error.cause !== OVERFLOW) return error;
  const message = `The file needs a coarser ${TIMESTAMP_UNIT}, us or ms. ${error.message}`;
  return unsupported(message, { file: error.file, option: TIMESTAMP_UNIT });
}

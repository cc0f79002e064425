import type { TableSettings } from "@paimon-scan/base/settings";
import { javaText } from "@paimon-scan/reader/cast/java-text";
import { type DataType, type Field, timestampUnit } from "@paimon-scan/reader/types/data-type";
import { formatDecimal, formatScalar, formatTime, formatTimestamp } from "@paimon-scan/reader/types/format-value";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import type { Writer } from "../manifest/writers.ts";
import { textOf } from "../metadata/record.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are among what Paimon escapes
const ESCAPED = /[\x00-\x1f\x7f"#%'*/:=?\\{}[\]^]/g;
/** Java's `Character.isWhitespace`, which leaves out the spaces that do not break. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Java counts these separators as white space
const BLANK = /^[\t-\r\x1c-\x20\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]*$/;

/** Python's `isspace`, and Rust's `is_whitespace`, which leaves out the four separators below the space. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts these separators as white space
const PYTHON_BLANK = /^[\p{White_Space}\x1c-\x1f]*$/u;
const RUST_BLANK = /^\p{White_Space}*$/u;

export const POSTPONED_BUCKET = -2;

export function bucketFolder(bucket: number): string {
  return `bucket-${bucket === POSTPONED_BUCKET ? "postpone" : bucket}`;
}

/** The folder of a partition, such as `day=19724/city=Oslo`, in a writer's spelling or else in Java's. */
export function partitionFolder(
  fields: readonly Field[],
  values: readonly (Scalar | null)[],
  settings: TableSettings,
  spelling?: Writer["folders"],
): string {
  const isLegacy = settings.legacyPartitionNames;
  const parts = fields.map(({ name, type }, i) => {
    const value = values[i];
    if (spelling === "python-1.3") return `${name}=${value === null ? "None" : pythonText(value, type)}`;
    const text = value === null ? "" : textIn(spelling, value, type, isLegacy);
    const isBlank = (spelling === "rust" ? RUST_BLANK : spelling ? PYTHON_BLANK : BLANK).test(text);
    const named = isBlank ? settings.defaultPartitionName : text;
    return spelling === "python" ? `${name}=${named}` : `${percentEncoded(name)}=${percentEncoded(named)}`;
  });
  return parts.join("/");
}

function textIn(spelling: Writer["folders"] | undefined, value: Scalar, type: DataType, isLegacy: boolean): string {
  if (spelling === "python" || (spelling === "python-2.1" && type.kind === "binary")) return pythonText(value, type);
  const text = (isLegacy ? legacyText : javaText)(value, type);
  return spelling === "rust" ? rustText(text, type, isLegacy) : text;
}

function percentEncoded(text: string): string {
  return text.replace(ESCAPED, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`);
}

/** From Java's text. Up to 0.3, a legacy name has no zeros at the end of its fraction, and no name a fraction of 0. */
function rustText(text: string, { kind }: DataType, isLegacy: boolean): string {
  if (kind !== "timestamp" && kind !== "time") return text;
  return isLegacy ? text.replace(/(\.\d*?)0+$/, "$1") : text.replace(/\.0+$/, "");
}

/** The `toString` of Java's internal value. */
export function legacyText(value: Scalar, type: DataType): string {
  if (type.kind === "date" || type.kind === "time") return String(value);
  if (type.kind !== "timestamp") return javaText(value, type);
  return formatTimestamp(value as bigint, timestampUnit(type.precision), 9)
    .replace(/^([+-])0{1,2}(?=\d{4})/, "$1")
    .replace(/(\.(?:\d{3})*?)(?:000)+$/, "$1")
    .replace(/(:00)?\.$/, "");
}

/** Python's `str()`. */
function pythonText(value: Scalar, type: DataType): string {
  const withoutZeroFraction = (text: string): string => text.replace(/\.0{6}$/, "");
  switch (type.kind) {
    case "boolean":
      return value ? "True" : "False";
    case "string":
      return textOf(value as Uint8Array);
    case "binary":
      return pythonBytesText(value as Uint8Array);
    case "decimal":
      return pythonDecimalText(value as bigint, type.scale);
    case "float32":
    case "float64":
      return pythonFloatText(value as number);
    case "time":
      return withoutZeroFraction(formatTime(value as number, "ms", 6));
    case "timestamp":
      return withoutZeroFraction(
        formatTimestamp(value as bigint, timestampUnit(type.precision), 9).replace(/000$/, ""),
      ).replace("T", " ");
    default:
      return formatScalar(value, type);
  }
}

function pythonBytesText(bytes: Uint8Array): string {
  const text = Buffer.from(bytes).toString("latin1");
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const named: Record<string, string> = { "\t": "t", "\n": "n", "\r": "r", "\\": "\\", [quote]: quote };
  const escaped = (char: string): string => `\\${named[char] ?? `x${Buffer.from(char, "latin1").toString("hex")}`}`;
  return `b${quote}${text.replace(new RegExp(`[^ -~]|[\\\\${quote}]`, "g"), escaped)}${quote}`;
}

/** With an exponent below 0.000001. */
function pythonDecimalText(unscaled: bigint, scale: number): string {
  const digits = String(unscaled < 0n ? -unscaled : unscaled).length;
  const exponent = digits - 1 - scale;
  return exponent < -6 ? `${formatDecimal(unscaled, digits - 1)}E${exponent}` : formatDecimal(unscaled, scale);
}

function pythonFloatText(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf").toLowerCase();
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  if (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e16) return value.toExponential().replace(/([+-])(\d)$/, "$10$2");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

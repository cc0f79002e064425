import { dateValue, decimalValue, timestampValue } from "./expected-values.ts";

/**
 * A variant's canonical form is JSON text with no spaces, which the Java driver also writes variants from.
 *
 *   object             keys in JavaScript's order of strings
 *   integer, decimal   12, 12.5: exact, with no trailing zeros, whatever the width
 *   double             1.25e+1, always with an exponent; {"$double":"NaN"} and the infinities
 *   float              {"$float":"1.25e+1"}, widened
 *   others             {"$date":…}, {"$timestamp":…} and {"$binary":…} as their SQL types are; {"$uuid":…};
 *                      {"$time":"microseconds"}, which Java lacks
 *
 * This decoder shares no code with the product's.
 */
export function variantText(metadata: Buffer, value: Buffer): string {
  const width = (metadata[0] >> 6) + 1;
  const word = (index: number): number => metadata.readUIntLE(1 + index * width, width);
  const start = 1 + (word(0) + 2) * width;
  const keys = Array.from({ length: word(0) }, (_, id) =>
    metadata.toString("utf8", start + word(id + 1), start + word(id + 2)),
  );
  return textOf(value, keys);
}

function textOf(value: Buffer, keys: string[]): string {
  const [kind, header] = [value[0] & 3, value[0] >> 2];
  if (kind === 0) return primitiveText(header, value.subarray(1));
  if (kind === 1) return JSON.stringify(value.toString("utf8", 1, 1 + header));
  const isObject = kind === 2;
  const countWidth = header & (isObject ? 16 : 4) ? 4 : 1;
  const count = value.readUIntLE(1, countWidth);
  const [offsetWidth, idWidth] = [(header & 3) + 1, isObject ? ((header >> 2) & 3) + 1 : 0];
  const offsets = 1 + countWidth + count * idWidth;
  const items = value.subarray(offsets + (count + 1) * offsetWidth);
  const texts = Array.from({ length: count }, (_, i) =>
    textOf(items.subarray(value.readUIntLE(offsets + i * offsetWidth, offsetWidth)), keys),
  );
  if (!isObject) return `[${texts.join(",")}]`;
  return objectText(texts.map((text, i) => [keys[value.readUIntLE(1 + countWidth + i * idWidth, idWidth)], text]));
}

/** From keys and the canonical texts of their values. */
export function objectText(members: [string, string][]): string {
  const sorted = members.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return `{${sorted.map(([key, text]) => `${JSON.stringify(key)}:${text}`).join(",")}}`;
}

function primitiveText(id: number, bytes: Buffer): string {
  if (id <= 2) return ["null", "true", "false"][id];
  if (id <= 6) return String(signed(bytes, 2 ** (id - 3)));
  if (id === 7) {
    const double = bytes.readDoubleLE();
    return Number.isFinite(double) ? exponential(double) : tagged("double", String(double));
  }
  if (id <= 10)
    return decimalValue(signed(bytes.subarray(1), 2 ** (id - 6)), bytes[0]).replace(/\.0*$|(\.\d*?)0+$/, "$1");
  if (id === 11) return tagged("date", dateValue(bytes.readInt32LE()));
  if (id <= 13) return tagged("timestamp", timestampValue(signed(bytes, 8) * 1000n, id === 12));
  if (id === 14) return tagged("float", exponential(bytes.readFloatLE()));
  if (id === 15) return tagged("binary", bytes.toString("hex", 4, 4 + bytes.readUInt32LE()));
  if (id === 16) return JSON.stringify(bytes.toString("utf8", 4, 4 + bytes.readUInt32LE()));
  if (id === 17) return tagged("time", String(signed(bytes, 8)));
  if (id <= 19) return tagged("timestamp", timestampValue(signed(bytes, 8), id === 18));
  if (id === 20)
    return tagged("uuid", bytes.toString("hex", 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
  throw new Error(`No canonical form for the variant type ${id}`);
}

function signed(bytes: Buffer, length: number): bigint {
  return BigInt.asIntN(length * 8, BigInt(`0x${Buffer.from(bytes.subarray(0, length)).reverse().toString("hex")}`));
}

/** The fewest digits that round to the value. */
function exponential(value: number): string {
  if (Object.is(value, -0)) return "-0e+0";
  if (!Number.isFinite(value)) return String(value);
  let digits = 0;
  while (Number(value.toExponential(digits)) !== value) digits++;
  return value.toExponential(digits);
}

function tagged(tag: string, text: string): string {
  return `{"$${tag}":"${text}"}`;
}

import {
  dateValue,
  decimalValue,
  type FieldJson,
  floatValue,
  type Row,
  type TypeJson,
  timestampValue,
  timeValue,
  type Value,
} from "../../test/support/expected-values.ts";
import { type Random, times } from "./random.ts";
import { describeType, INTEGER_BITS, notNull, type TypeInfo } from "./types.ts";
import { randomDocument } from "./variants.ts";

/** `small` values come from a dozen or so and collide; `wide` ones span the type; `edge` ones are its corner cases. */
export type Spread = "small" | "wide" | "edge";

const WORDS = ["a", "ab", "abc", "b", "apple", "apricot", "banana", "cherry", "kiwi", "mango", "zebra", "日本"];
const LETTERS = [..."abcxyz019 _%'éß日\uffee😀"];
// Among these: the inline limit of a binary row (7 bytes), the cut of truncated statistics (16 characters), and a
// pair that UTF-8 and UTF-16 order differently.
const EDGE_STRINGS = [
  ...[
    "",
    " ",
    "1234567",
    "12345678",
    "sixteen-letters-a",
    "sixteen-letters-b",
    "\uffee",
    "😀",
    "\u{10ffff}".repeat(17),
  ],
  ...["it's", "100%", "a_b", 'q"\\\n\t', "nul\0", "\ufeffbom", "null", "long ".repeat(30)],
];
const EDGE_BYTES = ["", "00", "ff", "7f", "80", "01020304050607", "0102030405060708", "ff".repeat(17), "c328"];
const EDGE_DAYS = [0, -1, 19_782, -719_162, 2_932_896, -141_428, -25_567];
const SECOND = 1_000_000_000n;
const YEAR_1 = -62_135_596_800n * SECOND;
const YEAR_10000 = 253_402_300_800n * SECOND;
// Arrow holds nanoseconds in 64 bits.
const NANOSECOND_REACH = 9_223_372_036n * SECOND;

export function randomRow(random: Random, fields: readonly FieldJson[], spread?: Spread): Row {
  return fields.map(({ type }) => randomValue(random, type, spread));
}

export function randomValue(random: Random, type: TypeJson, spread?: Spread): Value {
  const info = describeType(type);
  if (info.nullable && random.chance(0.15)) return null;
  if (info.root === "VARIANT") return randomDocument(random, spread === "small", child);
  if (info.root === "BLOB") return randomBlob(random);
  if (typeof type === "string") return scalar(random, info, spread ?? random.pick(["small", "wide", "edge"]));
  if ("fields" in type) return randomRow(random, type.fields, spread);
  if ("length" in type) return times(Number(type.length), () => vectorElement(random, type.element, spread));
  const size = random.int(0, 3);
  if ("key" in type) return randomMap(size, () => [notNull(type.key), type.value].map(child));
  if (info.root === "MULTISET") return randomMap(size, () => [child(notNull(type.element)), random.int(1, 4)]);
  return times(size, () => child(type.element));

  function child(childType: TypeJson): Value {
    return randomValue(random, childType, spread);
  }
}

function randomBlob(random: Random): string {
  const size = random.chance(0.02) ? 5000 : random.pick([0, 1, 7, 16, 40, 130]);
  return Buffer.alloc(size, Uint8Array.from(times(5, () => random.int(0, 255)))).toString("hex");
}

/** Floats are finite and near each other, so that distances are defined. */
function vectorElement(random: Random, type: TypeJson, spread?: Spread): Value {
  if (type !== "FLOAT" || spread === "small") return randomValue(random, notNull(type), spread);
  return Math.fround(random.next() * 4 - 2);
}

function randomMap(size: number, entry: () => Value[]): Value {
  return { map: [...new Map(times(size, entry).map(([key, value]) => [key, value]))] };
}

/** Every edge value of a scalar type. */
export function edgeValues(type: TypeJson): Value[] {
  return edges(describeType(type));
}

function edges(info: TypeInfo): Value[] {
  if (info.root === "BOOLEAN") return [false, true];
  if (info.root === "VARCHAR") return EDGE_STRINGS.map((text) => fitText(text, info));
  if (info.root === "VARBINARY") return EDGE_BYTES.map((hex) => fitBytes(hex, info));
  if (info.root === "DATE") return EDGE_DAYS.map(dateValue);
  if (info.root === "FLOAT") return floatEdges([2 ** -149, Math.fround(0.1), Math.fround(3.4028234e38)]);
  if (info.root === "DOUBLE") return floatEdges([Number.MIN_VALUE, 0.1, Number.MAX_VALUE]);
  const [min, max] = bounds(info);
  return [min, max, 0n, 1n, -1n, 127n, 128n, -129n, -1_500_000_000n, 2n ** 53n + 1n]
    .filter((count) => count >= min && count <= max)
    .map((count) => counted(count, info));
}

function floatEdges(own: number[]): Value[] {
  return [0, -0, Number.NaN, Infinity, -Infinity, 1e7, -1.5, ...own].map(floatValue);
}

function scalar(random: Random, info: TypeInfo, spread: Spread): Value {
  if (spread === "edge" || info.root === "BOOLEAN") return random.pick(edges(info));
  if (spread === "small") return nthScalar(random.int(-2, 9), info);
  if (info.root === "VARCHAR") return fitText(times(random.int(0, 20), () => random.pick(LETTERS)).join(""), info);
  if (info.root === "VARBINARY") {
    return fitBytes(Buffer.from(times(random.int(0, 20), () => random.int(0, 255))).toString("hex"), info);
  }
  if (info.root === "FLOAT" || info.root === "DOUBLE") {
    const value = (random.next() - 0.5) * 10 ** random.int(-4, 12);
    return floatValue(info.root === "FLOAT" ? Math.fround(value) : value);
  }
  const [min, max] = bounds(info);
  // Dividing spreads values over magnitudes, which variable-width encodings treat differently.
  return counted(random.bigint(min, max) / 2n ** BigInt(random.pick([0, 0, 3, 11, 27])), info);
}

/** A plain value for each n, mostly distinct and mostly rising with n. */
export function nthValue(n: number, type: TypeJson): Value {
  return nthScalar(n, describeType(type));
}

function nthScalar(n: number, info: TypeInfo): Value {
  if (info.root === "BOOLEAN") return n % 2 === 0;
  if (info.root === "VARCHAR") return fitText(WORDS[n + 2] ?? `k${String(n).padStart(5, "0")}`, info);
  if (info.root === "VARBINARY") return fitBytes(((n + 2) * 5).toString(16).padStart(6, "0").slice(-6), info);
  if (info.root === "FLOAT" || info.root === "DOUBLE") return n / 4;
  if (info.root === "DATE") return dateValue(19_723 + n);
  if (info.root === "TIME") return counted((BigInt(n + 2) * 60_250n) % 86_400_000n, info);
  if (info.root === "TIMESTAMP") return counted(1_704_067_200n * SECOND + BigInt(n) * 3_630_123_456_789n, info);
  return counted(BigInt(n) % (bounds(info)[1] + 1n), info);
}

/** The range of a type that counts something: units, days, milliseconds or nanoseconds. */
function bounds({ root, size }: TypeInfo): [bigint, bigint] {
  if (root === "DECIMAL") return [1n - 10n ** BigInt(size), 10n ** BigInt(size) - 1n];
  if (root === "DATE") return [-719_162n, 2_932_896n];
  if (root === "TIME") return [0n, 86_399_999n];
  if (root === "TIMESTAMP") return size > 6 ? [-NANOSECOND_REACH, NANOSECOND_REACH] : [YEAR_1, YEAR_10000 - 1n];
  const half = 2n ** BigInt((INTEGER_BITS[root] ?? 0) - 1);
  return [-half, half - 1n];
}

function counted(count: bigint, { root, size, scale, zoned }: TypeInfo): Value {
  if (root === "DECIMAL") return decimalValue(count, scale);
  if (root === "DATE") return dateValue(Number(count));
  if (root === "TIME") return timeValue(Number(floorTo(count, Math.max(0, 3 - size))));
  if (root === "TIMESTAMP") return timestampValue(floorTo(count, 9 - size), zoned);
  return root === "BIGINT" ? String(count) : Number(count);
}

function floorTo(count: bigint, zeros: number): bigint {
  const step = 10n ** BigInt(zeros);
  return count - (((count % step) + step) % step);
}

function fitText(text: string, { size, fixed }: TypeInfo): string {
  const letters = [...text].slice(0, size);
  return letters.join("") + (fixed ? " ".repeat(size - letters.length) : "");
}

function fitBytes(hex: string, { size, fixed }: TypeInfo): string {
  const cut = hex.slice(Math.max(0, hex.length - size * 2));
  return fixed ? cut.padEnd(size * 2, "0") : cut;
}

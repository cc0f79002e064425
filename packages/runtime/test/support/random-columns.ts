import { fixedWidth, valuesConstructor } from "@paimon-scan/reader/column/column";

/** Whole numbers below `bound`, from a seed. */
export function seeded(seed: number) {
  let state = seed;
  return (bound = 2 ** 32) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((again ^ (again >>> 15)) >>> 0) % bound;
  };
}

const type = (kind: string, more = {}) => ({ kind, nullable: true, ...more });
export const fieldsOf = (types) => types.map((type, id) => ({ id, name: `c${id}`, type }));

export const FLAT_TYPES = [
  ...["null", "boolean", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"].map((kind) =>
    type(kind),
  ),
  ...["float16", "float32", "float64", "date", "string", "binary"].map((kind) => type(kind)),
  ...[
    [9, 0],
    [9, 9],
    [18, 2],
    [38, 0],
    [38, 10],
    [38, 38],
  ].map(([precision, scale]) => type("decimal", { precision, scale })),
  ...["ms", "us", "ns"].map((unit, i) => type("time", { unit, precision: 3 * i + 3 })),
  ...[3, 6, 9].flatMap((precision) => [false, true].map((zoned) => type("timestamp", { precision, zoned }))),
  type("int32", { nullable: false }),
];

const [text, key] = [type("string"), type("string", { nullable: false })];
export const NESTED_TYPES = [
  type("list", { element: type("float64") }),
  type("list", { element: type("list", { element: text }) }),
  type("list", { nullable: false, element: type("int64", { nullable: false }) }),
  type("map", { key, value: type("list", { element: type("boolean") }) }),
  type("map", { key: type("date", { nullable: false }), value: type("binary") }),
  type("struct", { fields: fieldsOf(FLAT_TYPES) }),
  type("list", { element: type("struct", { fields: fieldsOf([key, type("map", { key, value: text })]) }) }),
];

/** What quoting, escaping, the formula guard or UTF-8 treat specially, and what lies next to that. */
const FRAGMENTS = [
  ...[
    ..."=+-@\"',\\\t\r\n\b\f\v\0\x1f\x7f  1.()IUDa\u0080\u0085\u009f\u00a0\u00a1é\u061c\u1680\u2000\u200a\u200b\u200e\u200f",
  ],
  ...[..."\u2010\u2027\u2028\u2029\u202e\u202f\u205f\u2065\u2066\u2069\u206a\u3000\ufeff\ufffd界😀\u{10ffff}"],
  "a plain run of text",
  "555",
].map((fragment) => Buffer.from(fragment));
const NOT_UTF8 = [
  "80",
  "bf",
  "c0",
  "c2",
  "e0",
  "e09f",
  "e0a0",
  "eda0",
  "e2",
  "e280",
  "f08f",
  "f09f",
  "f09f98",
  "f490",
  "f5",
  "ff",
];
const BROKEN_FRAGMENTS = [...FRAGMENTS, ...NOT_UTF8.map((hex) => Buffer.from(hex, "hex"))];

/** A number of any size that fits the type. */
function fixedBytes(type, random): Uint8Array {
  const words = Uint32Array.from({ length: 4 }, () => random());
  if (type.kind.startsWith("float")) return new Uint8Array(words.buffer);
  const wide = new BigInt64Array(words.buffer);
  let value = ((wide[1] << 64n) + wide[0]) >> BigInt(128 - 1 - random(8 * fixedWidth(type)));
  if (type.kind === "decimal") value %= 10n ** BigInt(type.precision);
  if (type.kind === "time") value %= 200n * 3600n * 10n ** BigInt(type.precision);
  if (type.kind === "boolean") value &= 1n;
  return new Uint8Array(BigInt64Array.of(value, value >> 64n).buffer);
}

/** Null slots hold values too. With `distinct`, flat values are drawn from so many. */
export function randomColumn(type, length: number, random, { isBroken = false, distinct = 0 } = {}) {
  const hasNulls = type.kind === "null" || (type.nullable && random(4) > 0);
  const bits = () => (type.kind === "null" ? 0 : random(256) | random(256));
  const validity = hasNulls ? Uint8Array.from({ length: Math.ceil(length / 8) }, bits) : null;
  const child = (type, length: number) => randomColumn(type, length, random, { isBroken, distinct });
  const drawn = (draw: () => Uint8Array) => {
    const pool = Array.from({ length: distinct }, draw);
    return Array.from({ length }, () => (distinct > 0 ? pool[random(distinct)] : draw()));
  };
  const offsetsOf = (sizes: number[]) => {
    const offsets = new Int32Array(length + 1);
    for (const [i, size] of sizes.entries()) offsets[i + 1] = offsets[i] + size;
    return offsets;
  };
  if (type.kind === "struct") {
    return { layout: "struct", length, validity, children: type.fields.map((field) => child(field.type, length)) };
  }
  if (type.kind === "list" || type.kind === "map") {
    const offsets = offsetsOf(Array.from({ length }, () => random(4)));
    const element = type.element ?? { kind: "struct", nullable: false, fields: fieldsOf([type.key, type.value]) };
    return { layout: "list", length, validity, offsets, child: child(element, offsets[length]) };
  }
  if (type.kind === "string" || type.kind === "binary") {
    const from = isBroken || type.kind === "binary" ? BROKEN_FRAGMENTS : FRAGMENTS;
    const values = drawn(() =>
      Buffer.concat(Array.from({ length: random(random(9) ? 5 : 60) }, () => from[random(from.length)])),
    );
    const offsets = offsetsOf(values.map((value) => value.length));
    return { layout: "bytes", length, validity, offsets, data: new Uint8Array(Buffer.concat(values)) };
  }
  const width = fixedWidth(type);
  const bytes = new Uint8Array(Buffer.concat(drawn(() => fixedBytes(type, random).subarray(0, width))));
  return { layout: "fixed", length, validity, width, values: new (valuesConstructor(type))(bytes.buffer) };
}

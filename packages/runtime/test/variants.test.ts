import { columnFromValues } from "@paimon-scan/reader/column/values";
import { type DataType, variantType } from "@paimon-scan/reader/types/data-type";
import { tableFromIPC } from "apache-arrow";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { valueReader } from "../src/results/rows.ts";
import { cellReader } from "../src/sinks/cells.ts";
import { encode } from "../src/sinks/encode.ts";
import { resultAtHand } from "../src/sinks/sink.ts";

const TYPE = variantType(true);

function littleEndian(value: bigint | number, width: number): Buffer {
  return Buffer.from(Array.from({ length: width }, (_, i) => Number((BigInt(value) >> BigInt(8 * i)) & 255n)));
}

/** Written from Parquet's specification. A bigint is an int64, and a Buffer is a value that is encoded already. */
function encoded(document: unknown, width = 2): [Buffer, Buffer] {
  const names: string[] = [];
  const offsets = (parts: Buffer[]) =>
    [...parts, null].map((_, i) => littleEndian(Buffer.concat(parts.slice(0, i)).length, width));
  const join = (first: number, ...parts: Buffer[]) => Buffer.concat([Buffer.of(first), ...parts]);
  const write = (value): Buffer => {
    if (Buffer.isBuffer(value)) return value;
    if (value === null || typeof value === "boolean") return join([null, true, false].indexOf(value) << 2);
    if (typeof value === "bigint") return join(6 << 2, littleEndian(value, 8));
    if (typeof value === "number") return join(7 << 2, Buffer.from(Float64Array.of(value).buffer));
    if (typeof value === "string") {
      const text = Buffer.from(value);
      return text.length < 64 ? join((text.length << 2) | 1, text) : join(16 << 2, littleEndian(text.length, 4), text);
    }
    const parts = Object.values(value).map(write);
    const count = littleEndian(parts.length, width === 4 ? 4 : 1);
    const large = Number(width === 4);
    if (Array.isArray(value)) return join((large << 4) | ((width - 1) << 2) | 3, count, ...offsets(parts), ...parts);
    const ids = Object.keys(value).map((name) => littleEndian(names.push(name) - 1, width));
    return join((large << 6) | ((width - 1) * 20) | 2, count, ...ids, ...offsets(parts), ...parts);
  };
  const value = write(document);
  const texts = names.map((name) => Buffer.from(name));
  return [join(((width - 1) << 6) | 1, littleEndian(names.length, width), ...offsets(texts), ...texts), value];
}

const decimal = (unscaled: bigint, scale: number) =>
  Buffer.concat([Buffer.of(10 << 2, scale), littleEndian(unscaled, 16)]);
const plain = (parts: Uint8Array[]) => valueReader(TYPE, columnFromValues(TYPE, [parts]))(0);
const json = (parts: Uint8Array[]) => cellReader(TYPE, columnFromValues(TYPE, [parts]))(0) as string;

async function exported(type: DataType, values: unknown[], name: string): Promise<Buffer> {
  const batch = { rowCount: values.length, columns: [columnFromValues(type, values)] };
  const pieces: Uint8Array[] = [];
  for await (const piece of encode(resultAtHand([{ id: 0, name: "v", type }], [batch]), { name })) pieces.push(piece);
  return Buffer.concat(pieces);
}

test("any document comes back as a value and as JSON", () => {
  const documents = fc.jsonValue({ maxDepth: 3, stringUnit: "grapheme" });
  const property = fc.property(documents, fc.constantFrom(2, 3, 4), (document, width) => {
    expect(plain(encoded(document, width))).toEqual(document);
    expect(JSON.parse(json(encoded(document, width)))).toEqual(document);
  });
  fc.assert(property, seeded(200));
});

test.each([
  [9007199254740991n, 9007199254740991, "9007199254740991"],
  [-9007199254740993n, -9007199254740993n, "-9007199254740993"],
  [decimal(199900n, 4), 19.99, "19.99"],
  [decimal(10000n, 2), 100, "100"],
  [decimal(0n, 2), 0, "0"],
  [decimal(-1n, 9), -1e-9, "-0.000000001"],
  [decimal(30000000000000004n, 17), 0.1 + 0.2, "0.30000000000000004"],
  [decimal(30000000000000005n, 17), "0.30000000000000005", "0.30000000000000005"],
  [decimal(-(10n ** 37n), 0), -(10n ** 37n), `-1${"0".repeat(37)}`],
  [-0, -0, "-0.0"],
  [Number.NaN, Number.NaN, '"NaN"'],
])("a number stays exact: %#", (number, value, text) => {
  expect([plain(encoded(number)), json(encoded(number))]).toEqual([value, text]);
});

test("a member called __proto__ is a member", () => {
  const value = plain(encoded(JSON.parse('{"__proto__": {"admin": true}}')));
  expect([Object.keys(value), value.admin]).toEqual([["__proto__"], undefined]);
});

test("text holds JSON, at any depth, that a terminal does not act on", async () => {
  const values = [encoded({ "a,b": [1n, "\u001b\u202e"] }), null, encoded(null), encoded("=1")];
  const object = '{"a,b":[1,"\\u001b\\u202e"]}';
  expect(String(await exported(TYPE, values, "jsonl"))).toBe(`{"v":${object}}\n{"v":null}\n{"v":null}\n{"v":"=1"}\n`);
  expect(String(await exported(TYPE, values, "csv"))).toBe(`v\n"${object.replaceAll('"', '""')}"\n\nnull\n"""=1"""\n`);
  const row: DataType = { kind: "struct", nullable: true, fields: [{ id: 1, name: "in", type: variantType(false) }] };
  const list: DataType = { kind: "list", nullable: true, element: row };
  const lines = String(await exported(list, [[[values[0]], null], null], "jsonl"));
  expect(lines).toBe(`{"v":[{"in":${object}},null]}\n{"v":null}\n`);
});

test("Arrow holds the two parts, under the canonical extension name", async () => {
  const [metadata, value] = encoded({ a: 1n });
  const table = tableFromIPC(await exported(TYPE, [[metadata, value]], "arrow"));
  expect(table.schema.fields[0].metadata.get("ARROW:extension:name")).toBe("arrow.parquet.variant");
  expect(table.get(0).v.toJSON()).toEqual({ metadata: new Uint8Array(metadata), value: new Uint8Array(value) });
});

test("nesting is read as deep as Java writes it, and refused beyond", () => {
  const nested = (depth: number) => encoded(JSON.parse("[".repeat(depth) + "]".repeat(depth)));
  expect(json(nested(1000))).toHaveLength(2000);
  expect(plain(nested(1000))).toHaveLength(1);
  expect(() => plain(nested(1001))).toThrow("above the limit of 1000");
});

test("elements that share their bytes are damage", () => {
  const twice = Buffer.of(3, 2, 0, 0, 1, 0);
  expect(() => json(encoded(twice))).toThrow("its parts overlap");
});

test("a damaged value is read or refused", async () => {
  const document = { id: 7n, tags: ["a", "b".repeat(70), null], price: decimal(1999n, 2), at: { x: 0.5, ok: true } };
  const [metadata, value] = encoded(document);
  const damaged = fc.oneof(
    mutationsOf(metadata).map((bytes) => [bytes, value]),
    mutationsOf(value).map((bytes) => [metadata, bytes]),
  );
  const { read, refused } = await checkDamage(damaged, 1500, (parts) => [plain(parts), JSON.parse(json(parts))]);
  expect(Math.min(read, refused)).toBeGreaterThan(100);
});

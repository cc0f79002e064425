import { gunzipSync } from "node:zlib";
import { formatFloat32 } from "@paimon-scan/reader/types/format-value";
import { expect, test } from "vitest";
import { useStrictHeaps } from "../../../test/support/strict-heap.ts";
import { escapeControls } from "../src/results/escapes.ts";
import { cellReader } from "../src/sinks/cells.ts";
import { encode } from "../src/sinks/encode.ts";
import { resultAtHand } from "../src/sinks/sink.ts";
import { FLAT_TYPES, fieldsOf, NESTED_TYPES, randomColumn, seeded } from "./support/random-columns.ts";

// The kernels against JavaScript's own numbers, strings and regular expressions, by way of the table format's cells.

useStrictHeaps();

async function encoded(fields, batches, format) {
  const pieces: Uint8Array[] = [];
  let guarded = 0;
  for await (const piece of encode(resultAtHand(fields, batches), format, (cells) => (guarded += cells)))
    pieces.push(piece);
  return { bytes: Buffer.concat(pieces), guarded };
}

function expectLines(bytes: Buffer, expected: string) {
  const [actual, wanted] = [bytes, Buffer.from(expected)].map((text) => text.toString("latin1").split("\n"));
  const first = wanted.findIndex((line, i) => line !== actual[i]);
  expect([actual[first], actual.length]).toEqual([wanted[first], wanted.length]);
}

function modelOfCells(fields, { rowCount, columns }, { name, guardsFormulas, onTerminal }) {
  const delimiter = name === "csv" ? "," : "\t";
  let guarded = 0;
  const cell = (value: string | null, isText: boolean) => {
    if (value === null) return "";
    let text = onTerminal ? escapeControls(value) : value;
    if (isText && guardsFormulas && /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+-]([\d .,()-]*|[IUD])$/.test(text)) {
      guarded++;
      text = `'${text}`;
    }
    return /^$|["\r\n]|^\s|\s$/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const readers = fields.map(({ type }, i) => cellReader(type, columns[i]));
  const rowAt = (row: number) => readers.map((read, i) => cell(read(row), fields[i].type.kind === "string"));
  const rows = [
    fields.map(({ name }) => cell(name, true)),
    ...Array.from({ length: rowCount }, (_, row) => rowAt(row)),
  ];
  return { text: rows.map((row) => `${row.join(delimiter)}\n`).join(""), guarded };
}

function modelOfObjects(fields, { rowCount, columns }) {
  const read = cellReader(
    { kind: "struct", nullable: false, fields },
    { layout: "struct", length: rowCount, validity: null, children: columns },
  );
  return Array.from({ length: rowCount }, (_, row) => read(row));
}

const TEXT = { kind: "string", nullable: true };
const ODD_TYPES = [
  { kind: "map", nullable: true, key: TEXT, value: TEXT },
  { kind: "struct", nullable: true, fields: [] },
];
const random = seeded(1);
const sampleOf = (types, rowCount: number) => ({
  fields: fieldsOf(types).map((field, i) => (i === 0 ? { ...field, name: '=a name, "long"\tand\u202e odd' } : field)),
  batch: { rowCount, columns: types.map((type) => randomColumn(type, rowCount, random, { isBroken: true })) },
});
const SAMPLES = [
  ["every type", sampleOf([...FLAT_TYPES, ...NESTED_TYPES, ...ODD_TYPES], 500)],
  ["awkward text", sampleOf([TEXT], 20_000)],
  ["no column", sampleOf([], 3)],
] as const;

test.each(SAMPLES)("cells of %s are the model's", async (_, { fields, batch }) => {
  for (const format of [
    { name: "csv", guardsFormulas: true, onTerminal: false },
    { name: "csv", guardsFormulas: true, onTerminal: true },
    { name: "tsv", guardsFormulas: true, onTerminal: false },
    { name: "tsv", guardsFormulas: false, onTerminal: false },
  ]) {
    const [{ bytes, guarded }, model] = [await encoded(fields, [batch], format), modelOfCells(fields, batch, format)];
    expectLines(bytes, model.text);
    expect(guarded).toBe(model.guarded);
  }
});

test.each(SAMPLES)("JSON of %s is the model's", async (_, { fields, batch }) => {
  const objects = modelOfObjects(fields, batch);
  expectLines((await encoded(fields, [batch], { name: "jsonl" })).bytes, `${objects.join("\n")}\n`);
  const array = gunzipSync((await encoded(fields, [batch, batch], { name: "json", gzip: true })).bytes);
  expectLines(array, `[\n${[...objects, ...objects].join(",\n")}\n]\n`);
  expect(JSON.parse(array.toString())).toHaveLength(2 * batch.rowCount);
});

test("a line of any length is whole, and its guarded cells count once", async () => {
  const values = [1, 30_000, 2, 700_000, 3].map((count) => Buffer.from(`=${'"é\n'.repeat(count)}`));
  const offsets = Int32Array.from({ length: 6 }, (_, i) => Buffer.concat(values.slice(0, i)).length);
  const column = { layout: "bytes", length: 5, validity: null, offsets, data: Buffer.concat(values) };
  const [fields, batch] = [fieldsOf([TEXT, { kind: "binary" }]), { rowCount: 5, columns: [column, column] }];
  const format = { name: "csv", guardsFormulas: true, onTerminal: false };
  const { bytes, guarded } = await encoded(fields, [batch], format);
  expect([bytes.toString() === modelOfCells(fields, batch, format).text, guarded]).toEqual([true, 5]);
  expectLines(
    (await encoded(fields, [batch], { name: "jsonl" })).bytes,
    `${modelOfObjects(fields, batch).join("\n")}\n`,
  );
});

async function expectValues(type, values, textOf?) {
  const length = values.length;
  const column = { layout: "fixed", length, validity: null, width: values.BYTES_PER_ELEMENT, values } as const;
  const { bytes } = await encoded(fieldsOf([type]), [{ rowCount: length, columns: [column] }], { name: "csv" });
  const read = cellReader(type, column);
  expectLines(bytes, `c0\n${Array.from(values, (value, i) => `${textOf ? textOf(value) : read(i)}\n`).join("")}`);
}

const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => from + i);
const withMinusZero = (format) => (value: number) => (Object.is(value, -0) ? "-0.0" : format(value));
/** Set it for a longer search. */
const DRAWS = Number(process.env.FLOAT_DRAWS ?? 30_000);
/** Round numbers of any size, and those that lie halfway between two short ones. */
const drawn = (exponents: number, digits: number) =>
  range(1, DRAWS).flatMap(() => [
    Number(`${random(10 ** (1 + random(9)))}e${random(2 * exponents) - exponents}`),
    (random() * 2 ** 21 + random(2 ** 21)) / 2 ** (53 - digits + random(12)),
  ]);

test("doubles are as JavaScript prints them", async () => {
  const edges = Float64Array.from([
    ...range(-1074, 1024).map((n) => 2 ** n),
    ...range(-324, 309).map((n) => Number(`1e${n}`)),
  ]);
  const bits = [...new BigUint64Array(edges.buffer)].flatMap((bits) => [
    bits - 1n,
    bits,
    bits + 1n,
    bits | (1n << 63n),
  ]);
  const anyBits = Uint32Array.from({ length: 2 * DRAWS }, () => random());
  const subnormals = range(1, 2000).map((n) => n * Number.MIN_VALUE);
  for (const { buffer } of [
    BigUint64Array.from(bits),
    anyBits,
    Float64Array.from([...drawn(320, 53), ...drawn(22, 53)]),
    Float64Array.from(subnormals),
  ]) {
    await expectValues({ kind: "float64" }, new Float64Array(buffer), withMinusZero(String));
  }
});

test("floats take the fewest digits that JavaScript reads back", async () => {
  const edges = Float32Array.from([
    ...range(-149, 128).map((n) => 2 ** n),
    ...range(-46, 39).map((n) => Number(`1e${n}`)),
  ]);
  const bits = [...new Uint32Array(edges.buffer)].flatMap((bits) => [bits - 1, bits, bits + 1, bits | (1 << 31)]);
  // Parsed as a double, 7.038531e-26 lands just between these two.
  const known = Uint32Array.from([...bits, ...range(1, 2000), 0x15ae43fd, 0x15ae43fe]);
  for (const { buffer } of [
    known,
    Uint32Array.from({ length: DRAWS }, () => random()),
    Float32Array.from(drawn(45, 24)),
  ]) {
    await expectValues({ kind: "float32" }, new Float32Array(buffer), withMinusZero(formatFloat32));
  }
  await expectValues({ kind: "float16" }, Uint16Array.from(range(0, 0xffff)));
});

test("whole numbers, dates and instants are right at their edges", async () => {
  const powers = range(0, 19).flatMap((n) => [-1n, 0n, 1n].map((step) => 10n ** BigInt(n) + step));
  const edges = [...powers, ...powers.map((value) => -value), 2n ** 63n, 2n ** 63n - 1n];
  await expectValues({ kind: "int64" }, BigInt64Array.from(edges), String);
  await expectValues({ kind: "uint64" }, BigUint64Array.from(edges), String);
  for (const precision of [3, 6, 9]) await expectValues({ kind: "timestamp", precision }, BigInt64Array.from(edges));
  // The years 0, 1900, 2000 and 10,000.
  const days = [-719_500, -25_600, 11_000, 2_932_897].flatMap((day) => range(day - 1500, day + 1500));
  const isoDate = (day: number) => new Date(day * 86_400_000).toISOString().split("T")[0];
  await expectValues({ kind: "date" }, Int32Array.from(days), isoDate);
  await expectValues(
    { kind: "date" },
    Int32Array.of(-(2 ** 31), 2 ** 31 - 1, ...range(2 ** 30 - 719_470, 2 ** 30 - 719_466)),
  );
});

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { openBytes, readRows, tableFields } from "../../../test/support/format-files.ts";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { selectByFileIndex } from "../src/file-index/file-index.ts";
import { leafOnKeys } from "../src/file-index/keys.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { testScalar } from "../src/predicate/meaning.ts";
import type { Leaf, Predicate } from "../src/predicate/predicate.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import type { Field } from "../src/types/data-type.ts";
import { compareScalars, type Scalar } from "../src/types/scalar.ts";

const COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"] as const;

async function indexedFile(name: string) {
  const [path] = fixtureFiles(name, /\.index$/);
  const fields = tableFields(fixturePath(name));
  const { options } = JSON.parse(readFileSync(`${fixturePath(name)}/schema/schema-0`, "utf8"));
  const indexed = String(Object.entries(options).find(([key]) => key.endsWith(".columns"))?.[1]).split(",");
  const { file } = await openBytes(openParquetFile, readFileSync(path.replace(/\.index$/, "")));
  const rows = (await readRows(file, fields)) as (Scalar | null)[][];
  const index = readFileSync(path);
  const all = RowSelection.range(0, rows.length);
  return {
    index,
    fields: fields.filter((field) => indexed.includes(field.name)),
    unindexed: fields.find((field) => !indexed.includes(field.name)) as Field,
    valuesOf: (field: Field) => rows.map((row) => row[fields.indexOf(field)]),
    select: async (predicate: Predicate, bytes: Uint8Array = index) => [
      ...(await selectByFileIndex(bytes, predicate, all, rows.length)).toIndices(),
    ],
  };
}

/** A value that the column probably lacks. */
function neighbour(value: Scalar, { type }: Field): Scalar {
  if (typeof value === "object") return Buffer.concat([value, Buffer.from("~")]);
  if (typeof value === "bigint") return value ^ 1n;
  if (typeof value === "boolean") return !value;
  return type.kind === "float32" || type.kind === "float64" ? -value : value ^ 1;
}

function leavesOf(field: Field, column: (Scalar | null)[]): Leaf[] {
  const literals = column.flatMap((value) => (value === null ? [] : [value, neighbour(value, field)]));
  const sorted = literals
    .toSorted(compareScalars)
    .filter((v, i, all) => i === 0 || compareScalars(all[i - 1], v) !== 0);
  const values = sorted.filter((_, i) => i % 3 === 0);
  return [
    ...sorted.flatMap((value) => COMPARISONS.map((op) => ({ field, op, value }))),
    ...(["in", "notIn"] as const).map((op) => ({ field, op, values })),
    ...(["isNull", "isNotNull"] as const).map((op) => ({ field, op })),
    ...(field.type.kind === "string" ? ["a%", "%a%"].map((pattern) => ({ field, op: "like" as const, pattern })) : []),
  ];
}

function matches(leaf: Leaf, column: (Scalar | null)[]): number[] {
  return [...column.keys()].filter((row) => testScalar(leaf, column[row]));
}

describe.each(["bitmap", "bitmap_v1", "bsi", "range_bitmap"])("a %s index written by Java", (kind) => {
  it("selects exactly the matching rows", async () => {
    const { fields, valuesOf, select } = await indexedFile(`file_index_${kind}`);
    expect(fields.length).toBeGreaterThan(8);
    for (const field of fields) {
      const column = valuesOf(field);
      const leaves = leavesOf(field, column);
      const selected = await Promise.all(leaves.map((leaf) => select(leaf)));
      expect(leaves.filter((leaf, i) => String(selected[i]) !== String(matches(leaf, column)))).toEqual([]);
    }
  });

  it("combines leaves, and lets an unindexed one pass everything", async () => {
    const { fields, unindexed, valuesOf, select } = await indexedFile(`file_index_${kind}`);
    const [a, b]: Leaf[] = fields.slice(0, 2).map((field) => ({ field, op: "isNotNull" }));
    const [ofA, ofB] = [a, b].map((leaf) => matches(leaf, valuesOf(leaf.field)));
    const other: Leaf = { field: unindexed, op: "isNull" };
    expect(await select({ op: "and", children: [a, other, b] })).toEqual(ofA.filter((row) => ofB.includes(row)));
    expect(new Set(await select({ op: "or", children: [a, b] }))).toEqual(new Set([...ofA, ...ofB]));
    expect(await select({ op: "or", children: [a, other] })).toHaveLength(60);
  });
});

it("keeps a file whose bloom filter holds the value, and drops most others", async () => {
  const { fields, valuesOf, select } = await indexedFile("file_index_bloom");
  for (const field of fields) {
    const column = valuesOf(field);
    const leaves = leavesOf(field, column);
    const kept = new Map<Leaf, number>();
    for (const leaf of leaves) kept.set(leaf, (await select(leaf)).length);
    expect(leaves.filter((leaf) => matches(leaf, column).length > 0 && kept.get(leaf) !== 60)).toEqual([]);
    const absent = leaves.filter((leaf) => leaf.op === "eq" && matches(leaf, column).length === 0);
    expect(absent.filter((leaf) => kept.get(leaf) === 0).length).toBeGreaterThan(absent.length / 2);
  }
});

it("passes over kinds that it does not know, and refuses another file's index", async () => {
  const { index, fields, select } = await indexedFile("file_index_bsi");
  const leaf: Leaf = { field: fields[0], op: "isNull" };
  expect(await select(leaf, Buffer.from(index.toString("latin1").replaceAll("bsi", "new"), "latin1"))).toHaveLength(60);
  await expect(selectByFileIndex(index, leaf, RowSelection.range(0, 61), 61)).rejects.toThrow(/covers 60 rows/);
});

it("allows for keys that are coarser than the values, or padded", () => {
  const nanos: Field = { id: 0, name: "t", type: { kind: "timestamp", precision: 9, zoned: false, nullable: true } };
  const instants = fc.bigInt(-3000n, 3000n);
  const property = fc.property(fc.constantFrom(...COMPARISONS), instants, fc.bigInt(-3n, 3n), (op, value, distance) => {
    const leaf: Leaf = { field: nanos, op, value };
    const micros = BigInt(Math.floor(Number(value + distance) / 1000));
    return !testScalar(leaf, value + distance) || testScalar(leafOnKeys(leaf), micros);
  });
  fc.assert(property, seeded(500));
  const char: Field = { id: 0, name: "c", type: { kind: "string", length: 4, fixed: true, nullable: true } };
  const onKeys = leafOnKeys({ field: char, op: "eq", value: Buffer.from("ab") });
  expect(["ab", "ab  ", "abc"].map((key) => testScalar(onKeys, Buffer.from(key)))).toEqual([true, true, false]);
});

it.each(["bloom", "bitmap", "bitmap_v1", "bsi", "range_bitmap"])("survives mutations of a %s index", async (kind) => {
  const { index, fields, valuesOf, select } = await indexedFile(`file_index_${kind}`);
  const children = fields.flatMap((field) => leavesOf(field, valuesOf(field)).filter((_, i) => i < 2 || i % 97 === 3));
  await checkDamage(mutationsOf(index), 150, (bytes) => select({ op: "and", children }, bytes), { code: "CORRUPT" });
});

it("allocates nothing for a row count that no index can have", async () => {
  const { index, fields, valuesOf } = await indexedFile("file_index_bloom");
  const children = leavesOf(fields[0], valuesOf(fields[0]));
  const rows = RowSelection.range(0, 2 ** 50);
  expect(await selectByFileIndex(index, { op: "and", children }, rows, rows.count)).toBe(rows);
});

it("calls a range bitmap corrupt whose chunks of keys are numbered out of order", async () => {
  const { index, fields, select } = await indexedFile("file_index_range_bitmap");
  const children = fields.map((field): Leaf => ({ field, op: "isNotNull" }));
  // Wherever a chunk's first code lies, one of these makes it negative.
  const everyPlace = fc.constantFrom(...index.keys()).map((at) => Buffer.from(index).fill(0x80, at, at + 1));
  await checkDamage(fc.noBias(everyPlace), 1000, (bytes) => select({ op: "and", children }, bytes), {
    code: "CORRUPT",
  });
});

import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { corrupt } from "@paimon-scan/base/errors";
import { isAvro, readAvroHeader } from "@paimon-scan/reader/formats/avro/container";
import { AvroCursor } from "@paimon-scan/reader/formats/avro/cursor";
import { type AvroSchema, parseAvroSchema } from "@paimon-scan/reader/formats/avro/schema";
import { valueReader } from "@paimon-scan/reader/formats/avro/values";
import type { Store } from "@paimon-scan/storage/store";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { avroLong, avroMutationsOf } from "../../../test/support/damaged-avro.ts";
import { fixtureFiles, fixtureNames, fixturePath } from "../../../test/support/expected.ts";
import { checkDamage, jsonMutationsOf, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { scratchFolder } from "../../../test/support/scratch.ts";
import { varint, zigzag } from "../../reader/test/support/varint.ts";
import { LocalStore } from "../../storage/src/local/local-store.ts";
import { isRowScalar, readPythonRow, readRow } from "../src/binary-row/read.ts";
import { writeRow } from "../src/binary-row/write.ts";
import { decodeManifest, packRecords } from "../src/manifest/decode-manifest.ts";
import { packDirectly } from "../src/manifest/direct-packer.ts";
import { readIndexManifest } from "../src/manifest/index-manifest.ts";
import { readManifestList } from "../src/manifest/manifest-list.ts";
import { unpackEntries } from "../src/manifest/packed-manifest.ts";
import { readStats } from "../src/manifest/stats.ts";
import { wideFieldReader } from "../src/manifest/wide-fields.ts";
import { writerOf } from "../src/manifest/writers.ts";
import { MetadataRecord } from "../src/metadata/record.ts";
import { parseSnapshot } from "../src/metadata/snapshot.ts";
import { parseTableSchema } from "../src/metadata/table-schema.ts";
import { parseFields } from "../src/metadata/type-json.ts";
import { parseFile } from "../src/table/metadata-files.ts";
import { readSchema } from "../src/table/schema-history.ts";

const local = new LocalStore();
const holding = (bytes: Uint8Array) => ({ read: async () => bytes }) as unknown as Store;

/** Some copies must be read and some refused, or the damage does not reach the parser. */
async function expectReadOrRefusedByName(path: string, read: (bytes: Uint8Array) => Promise<unknown>) {
  const file = readFileSync(path);
  const outcomes = await checkDamage(isAvro(file) ? await avroMutationsOf(file) : mutationsOf(file), 200, read, {
    file: path,
  });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(0);
}

async function firstManifest(table: string) {
  const lists = fixtureFiles(table, /^manifest-list/).map((path) => readManifestList(local, { path, size: undefined }));
  const [meta] = (await Promise.all(lists)).flat();
  const path = `${fixturePath(table)}/manifest/${meta.name}`;
  const schema = await readSchema(local, fixturePath(table), meta.schemaId);
  const decode = async (bytes: Uint8Array, statsFieldIds?: number[]) => {
    const request = { ...meta, path, size: bytes.length, statsFieldIds };
    return unpackEntries(await decodeManifest(request, holding(bytes), async () => schema));
  };
  return { path, meta, schema, decode };
}

test.each([
  ["pk_partitioned", undefined],
  ["data_evolution", undefined],
  ["manifests_orc", undefined],
  ["types_parquet", [0, 3, 7, 9, 12]],
])("a damaged manifest of %s is read or refused by name", async (table, statsFieldIds) => {
  const { path, decode } = await firstManifest(table);
  await expectReadOrRefusedByName(path, (bytes) => decode(bytes, statsFieldIds));
});

test("a damaged manifest list is read or refused by name", async () => {
  const { path: manifest } = await firstManifest("pk_partitioned");
  for (const path of fixtureFiles("pk_partitioned", /^manifest-list/)) {
    const [first] = await readManifestList(local, { path, size: undefined });
    if (first?.name !== basename(manifest)) continue;
    return expectReadOrRefusedByName(path, (bytes) => readManifestList(holding(bytes), { path, size: undefined }));
  }
  expect.unreachable();
});

test("a damaged index manifest is read or refused by name", async () => {
  const [path] = fixtureFiles("pk_btree_parquet", /^index-manifest/);
  await expectReadOrRefusedByName(path, (bytes) => readIndexManifest(holding(bytes), path));
});

test("a damaged binary row gives values or a typed error, and as statistics never an error", async () => {
  const { path, schema, decode } = await firstManifest("types_parquet");
  const [{ valueStats, rowCount }] = await decode(readFileSync(path));
  expect(schema.fields.every((field) => isRowScalar(field.type))).toBe(true);
  expect(readRow(valueStats.maxValues, schema.fields)).toHaveLength(schema.fields.length);
  const damaged = mutationsOf(valueStats.maxValues);
  const asStatistics = (maxValues: Uint8Array) =>
    schema.fields.map(({ type }, position) =>
      readStats(
        { minValues: valueStats.minValues, maxValues, nullCounts: valueStats.nullCounts },
        position,
        type,
        rowCount,
      ),
    );
  expect(await checkDamage(damaged, 500, asStatistics)).toMatchObject({ refused: 0 });
  const types = schema.fields.map(({ type }) => type);
  for (const read of [readRow, readPythonRow]) {
    await checkDamage(damaged, 500, (row) => writeRow(types, read(row, schema.fields)), { code: "CORRUPT" });
  }
});

test.each([
  ["schema", "types_parquet", parseTableSchema],
  ["schema", "nested_parquet", parseTableSchema],
  ["snapshot", "pk_changelog_input", parseSnapshot],
])("a damaged %s of %s is read or refused by name", async (kind, table, parse) => {
  const [file] = fixtureFiles(table, new RegExp(`^${kind}-`));
  const bytes = readFileSync(file);
  const damaged = fc.oneof(
    mutationsOf(bytes),
    jsonMutationsOf(String(bytes)).map((text) => Buffer.from(text)),
  );
  await checkDamage(damaged, 500, (copy) => parseFile<unknown>(file, copy, parse), { file });
});

test("a schema with two columns of one name is corrupt", () => {
  const fields = [0, 1].map((id) => ({ id, name: "x", type: "INT" }));
  expect(() => parseFields(fields)).toThrow(expect.objectContaining({ code: "CORRUPT" }));
});

test("a bug in decoding a manifest or a snapshot is INTERNAL, and names the file", async () => {
  const { path, decode } = await firstManifest("pk_partitioned");
  const [snapshot] = fixtureFiles("pk_partitioned", /^snapshot-/);
  const spy = vi.spyOn(MetadataRecord.prototype, "number").mockImplementation(() => {
    throw new TypeError("A bug");
  });
  onTestFinished(() => spy.mockRestore());
  await expect(decode(readFileSync(path))).rejects.toMatchObject({ code: "INTERNAL", file: path });
  const parse = () => parseFile(snapshot, readFileSync(snapshot), parseSnapshot);
  expect(parse).toThrow(expect.objectContaining({ code: "INTERNAL", file: snapshot }));
});

test("the quick reader of null counts agrees with the plain one", () => {
  const schema = parseAvroSchema('["null", {"type": "array", "items": ["null", "long"]}]');
  const [quick, plain] = [wideFieldReader({ name: "_NULL_COUNTS", schema }), valueReader(schema)];
  const count = fc.option(fc.oneof({ weight: 5, arbitrary: fc.nat(65) }, { weight: 1, arbitrary: fc.nat(2 ** 29) }));
  const property = fc.property(fc.array(count, { minLength: 1, maxLength: 40 }), (counts) => {
    const items = counts.flatMap((value) => (value === null ? [0] : [1, value]));
    const bytes = Buffer.concat([1, counts.length, ...items, 0].map(avroLong));
    const cursor = new AvroCursor(bytes);
    expect(plain(new AvroCursor(bytes))).toEqual(counts);
    expect(quick?.(cursor)).toEqual(Float64Array.from(counts, (value) => value ?? Number.NaN));
    expect(cursor.remaining).toBe(0);
  });
  fc.assert(property, seeded(200));
});

test("large manifests whose buffers are reused give their own entries, and a short one fails by name", async () => {
  const grown = async (table: string, copies: number) => {
    const { path, meta, schema, decode } = await firstManifest(table);
    const file = readFileSync(path);
    const blocks = file.subarray(readAvroHeader(file).length);
    const bytes = Buffer.concat([file, ...Array(copies - 1).fill(blocks)]);
    const copy = join(scratchFolder(), "manifest");
    writeFileSync(copy, bytes);
    const request = { ...meta, path: copy, size: bytes.length, added: copies * meta.added, statsFieldIds: undefined };
    const read = async () => unpackEntries(await decodeManifest(request, local, async () => schema));
    expect(bytes.length).toBeGreaterThan(2 ** 20);
    return { copy, read, last: (await decode(file)).at(-1) };
  };
  const manifests = [await grown("types_parquet", 3000), await grown("types_orc", 3000)];
  for (let round = 0; round < 2; round++) {
    const entries = await Promise.all(manifests.map(({ read }) => read()));
    const plain = ({ fileName, valueStats: stats }) => [fileName, stats.minValues, stats.maxValues, stats.nullCounts];
    expect(entries.map((all) => plain(all.at(-1)))).toEqual(manifests.map(({ last }) => plain(last)));
    expect(entries.map((all) => all[0].fileName)).toEqual(manifests.map(({ last }) => last?.fileName));
  }
  truncateSync(manifests[0].copy, 2 ** 20);
  await expect(manifests[0].read()).rejects.toMatchObject({ code: "CORRUPT", file: manifests[0].copy });
});

async function bothWays(table: string, path: string, bytes: Uint8Array, counts: { added: number; deleted: number }) {
  const request = { ...counts, path, size: bytes.length, statsFieldIds: undefined };
  const direct = await packDirectly(bytes, readAvroHeader(bytes), request);
  const plain = () => packRecords(bytes, request, local, (id) => readSchema(local, fixturePath(table), id));
  return { direct, plain };
}

test("every fixture's manifests that are packed directly are as the general way packs them", async () => {
  let compared = 0;
  for (const table of fixtureNames()) {
    const lists = fixtureFiles(table, /^manifest-list/).map((path) =>
      readManifestList(local, { path, size: undefined }),
    );
    for (const meta of new Map((await Promise.all(lists)).flat().map((one) => [one.name, one])).values()) {
      const path = `${fixturePath(table)}/manifest/${meta.name}`;
      const bytes = readFileSync(path);
      if (!isAvro(bytes) || writerOf(readAvroHeader(bytes))) continue;
      const { direct, plain } = await bothWays(table, path, bytes, meta);
      if (!direct) continue;
      expect(direct, path).toEqual(await plain());
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(100);
});

test("random entries are packed directly as the general way packs them", async () => {
  const { path } = await firstManifest("data_evolution");
  const file = readFileSync(path);
  const { schema, sync, length } = readAvroHeader(file);
  const long = (value: bigint) => Buffer.from(varint(zigzag(value)));
  const sized = (bytes: Uint8Array) => Buffer.concat([avroLong(bytes.length), bytes]);
  const encoded = (type: AvroSchema, name = ""): fc.Arbitrary<Buffer> => {
    if (name === "_VERSION" || name === "_KIND") return fc.constant(avroLong(name === "_KIND" ? 0 : 2));
    if (name.endsWith("_SEQUENCE_NUMBER"))
      return fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-(2n ** 40n), 2n ** 40n)).map(long);
    if (type.type === "null") return fc.constant(Buffer.alloc(0));
    if (type.type === "int") return fc.integer().map(avroLong);
    if (type.type === "long") return fc.oneof(fc.nat(70), fc.maxSafeNat()).map(avroLong);
    if (type.type === "string") return fc.string({ maxLength: 2 }).map((text) => sized(Buffer.from(text)));
    if (type.type === "union")
      return fc.oneof(
        ...type.branches.map((one, i) => encoded(one).map((bytes) => Buffer.concat([avroLong(i), bytes]))),
      );
    if (type.type === "record")
      return fc
        .tuple(...type.fields.map((field) => encoded(field.schema, field.name)))
        .map((all) => Buffer.concat(all));
    if (type.type === "array") {
      const block = fc.array(encoded(type.items), { minLength: 1, maxLength: 4 });
      const toBytes = (blocks: Buffer[][]) => blocks.flatMap((items) => [avroLong(items.length), ...items]);
      return fc.array(block, { maxLength: 2 }).map((blocks) => Buffer.concat([...toBytes(blocks), avroLong(0)]));
    }
    return fc
      .oneof(
        fc.uint8Array({ maxLength: 9 }),
        fc.nat(300).map((n) => Uint8Array.from(Array(n).keys())),
      )
      .map(sized);
  };
  const blocks = fc.array(
    fc.tuple(fc.array(encoded(schema), { minLength: 1, maxLength: 4 }), fc.constantFrom(1, 100)),
    {
      minLength: 1,
      maxLength: 4,
    },
  );
  const plainHeader = Buffer.from(
    file.subarray(0, length).toString("latin1").replace("\x12zstandard", "\x08null"),
    "latin1",
  );
  const property = fc.asyncProperty(blocks, async (all) => {
    const grown = all.map(([entries, copies]): Buffer[] => Array(copies).fill(entries).flat());
    const body = grown.flatMap((entries) => [avroLong(entries.length), sized(Buffer.concat(entries)), sync]);
    const counts = { added: grown.flat().length, deleted: 0 };
    const { direct, plain } = await bothWays("data_evolution", path, Buffer.concat([plainHeader, ...body]), counts);
    expect(isDeepStrictEqual(direct, await plain())).toBe(true);
  });
  await fc.assert(property, seeded(40));
});

test("a damaged manifest is packed directly only if the general way reads the same", async () => {
  const { path, meta } = await firstManifest("data_evolution");
  const outcomes = await checkDamage(await avroMutationsOf(readFileSync(path)), 400, async (bytes) => {
    const { direct, plain } = await bothWays("data_evolution", path, bytes, meta);
    if (!direct) throw corrupt("Left to the general way.");
    expect(direct).toEqual(await plain().catch(String));
  });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(0);
});

test("statistics that are cut down to some columns say what the whole ones do", async () => {
  const { path, schema, decode } = await firstManifest("types_parquet");
  const [whole] = await decode(readFileSync(path));
  for (const [position, { id, name, type }] of schema.fields.entries()) {
    const [cut] = await decode(readFileSync(path), [id]);
    expect(cut.statsColumns).toEqual([name]);
    expect(readStats(cut.valueStats, 0, type, cut.rowCount)).toEqual(
      readStats(whole.valueStats, position, type, whole.rowCount),
    );
  }
});

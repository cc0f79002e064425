import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isAvro, readAvroHeader } from "@paimon-scan/reader/formats/avro/container";
import { AvroCursor } from "@paimon-scan/reader/formats/avro/cursor";
import { parseAvroSchema } from "@paimon-scan/reader/formats/avro/schema";
import { valueReader } from "@paimon-scan/reader/formats/avro/values";
import type { Store } from "@paimon-scan/storage/store";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { avroLong, avroMutationsOf } from "../../../test/support/damaged-avro.ts";
import { fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { checkDamage, jsonMutationsOf, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { scratchFolder } from "../../../test/support/scratch.ts";
import { LocalStore } from "../../storage/src/local/local-store.ts";
import { isRowScalar, readPythonRow, readRow } from "../src/binary-row/read.ts";
import { writeRow } from "../src/binary-row/write.ts";
import { decodeManifest } from "../src/manifest/decode-manifest.ts";
import { readIndexManifest } from "../src/manifest/index-manifest.ts";
import { readManifestList } from "../src/manifest/manifest-list.ts";
import { unpackEntries } from "../src/manifest/packed-manifest.ts";
import { readStats } from "../src/manifest/stats.ts";
import { wideFieldReader } from "../src/manifest/wide-fields.ts";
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

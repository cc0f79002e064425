import { readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isAvro } from "@paimon-scan/reader/formats/avro/container";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { avroMutationsOf } from "./support/damaged-avro.ts";
import { alterSchema } from "./support/edit-metadata.ts";
import { expectedRead, fixtureFiles, fixturePath } from "./support/expected.ts";
import { checkDamage, jsonMutationsOf, mutationsOf } from "./support/mutate.ts";
import { col, createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const SYNC_MARKER_BYTES = 16;

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

/** Damages the largest matching file in a copy of the table, and expects a scan to fail with its name. */
async function expectFailure(name: string, pattern: RegExp, code: string, damage: (file: string) => void) {
  const [original] = fixtureFiles(name, pattern).sort((a, b) => statSync(b).size - statSync(a).size);
  const copy = scratchTable(name);
  const file = join(copy, relative(fixturePath(name), original));
  damage(file);
  const reading = runtime.openTable(copy).then((table) => table.scan().toArrow());
  await expect(reading).rejects.toMatchObject({
    name: "PaimonScanError",
    code,
    file,
    message: expect.stringContaining(basename(file)),
  });
}

const DATA = /^data-/;
const MANIFEST = /^manifest-(?!list)/;

test.each(["pages_parquet", "stripes_orc", "types_avro"])("a truncated data file of %s", async (name) => {
  for (const kept of [0, 0.5, 0.999]) {
    await expectFailure(name, DATA, "CORRUPT", (file) => truncateSync(file, Math.floor(statSync(file).size * kept)));
  }
});

test.each(["pages_parquet", "pages_parquet_v2"])("a flipped bit in a page of %s", async (name) => {
  await expectFailure(name, DATA, "CORRUPT", (file) => {
    const bytes = readFileSync(file);
    // Past the first page's header, and inside its values.
    bytes[60] ^= 0x04;
    writeFileSync(file, bytes);
  });
});

test("neither a ROW that repeats a name nor an option that is no text is damage", async () => {
  const copy = scratchTable("pages_parquet");
  alterSchema(copy, (schema) => {
    const fields = [101, 102].map((id) => ({ id, name: "x", type: "INT" }));
    schema.fields.push({ id: 100, name: "twins", type: { type: "ROW", fields } });
    schema.options.odd = { toString: 0 };
  });
  const { numRows } = await (await runtime.openTable(copy)).scan({ columns: ["id"] }).toArrow();
  expect(numRows).toBe(expectedRead("pages_parquet").rows.length);
});

test("a missing data file", () => expectFailure("pages_parquet", DATA, "NOT_FOUND", rmSync));

test("a missing manifest", () => expectFailure("pages_parquet", MANIFEST, "NOT_FOUND", rmSync));

test("a missing manifest list", () => expectFailure("pages_parquet", /^manifest-list/, "NOT_FOUND", rmSync));

test.each([
  ["manifest", MANIFEST, 0],
  ["manifest", MANIFEST, 1],
  ["manifest list", /^manifest-list/, 0],
])("a %s cut at a block boundary (%s, %i blocks kept)", (_, pattern, blocks) =>
  expectFailure("manifest_blocks", pattern, "CORRUPT", (file) => {
    const bytes = readFileSync(file);
    const marker = bytes.subarray(-SYNC_MARKER_BYTES);
    let end = 0;
    for (let i = 0; i <= blocks; i++) end = bytes.indexOf(marker, end) + SYNC_MARKER_BYTES;
    expect(end).toBeLessThan(bytes.length);
    truncateSync(file, end);
  }),
);

test.each(["bitmap", "bloom", "bsi", "range_bitmap"])(
  "a %s file index that is cut short is passed over",
  async (kind) => {
    const name = `file_index_${kind}`;
    const copy = scratchTable(name);
    const [index] = fixtureFiles(name, /\.index$/);
    truncateSync(join(copy, relative(fixturePath(name), index)), statSync(index).size >>> 1);
    const where = await equalsFirstValue(copy);
    const [damaged, sound] = await Promise.all([copy, fixturePath(name)].map((path) => runtime.openTable(path)));
    const scan = damaged.scan({ where });
    const sortedRows = async (one: typeof scan) => (await one.toArrow()).toArray().map(String).sort();
    expect(await sortedRows(scan)).toEqual(await sortedRows(sound.scan({ where })));
    expect(scan.metrics()["read.distrusted-indexes"]).toBe(1);
  },
);

async function mutationsOfFile(bytes: Buffer): Promise<fc.Arbitrary<Uint8Array>> {
  if (isAvro(bytes)) return avroMutationsOf(bytes);
  if (!bytes.toString("latin1").startsWith("{")) return mutationsOf(bytes);
  return jsonMutationsOf(String(bytes)).map((text) => Buffer.from(text));
}

async function equalsFirstValue(folder: string) {
  for await (const row of (await runtime.openTable(folder)).scan({ limit: 1 }).rows()) {
    const [name, value] = Object.entries(row).find(([, value]) => value !== null) as [string, never];
    return col(name).eq(value);
  }
  return undefined;
}

const TABLES = [
  "data_evolution_dv",
  "evolution_casts",
  "file_index_range_bitmap",
  "global_bitmap",
  "global_btree",
  "partitions_typed",
  "pk_dv_64",
  "pk_partitioned",
  "py14_partitions",
  "spark_migrated_avro",
];

// What one decoder lets pass, such as a row count, is input to the planner and to other decoders.
test.each(TABLES)("no damage to a file of %s is taken for a bug", async (name) => {
  let folder = scratchTable(name);
  let copies = 0;
  const filter = await equalsFirstValue(folder);
  const files = fixtureFiles(name, /^(?!LATEST|EARLIEST|_SUCCESS|\.)/).map(async (path) => {
    const sound = readFileSync(path);
    const file = relative(fixturePath(name), path);
    return (await mutationsOfFile(sound)).map((bytes) => ({ file, sound, bytes }));
  });
  const read = async ({ file, sound, bytes }: { file: string; sound: Buffer; bytes: Uint8Array }) => {
    // Caches take files never to change, so each copy gets a new path.
    const old = folder;
    folder = join(dirname(old), `${name}-${copies++}`);
    renameSync(old, folder);
    writeFileSync(join(folder, file), bytes);
    try {
      const table = await runtime.openTable(folder);
      await table.scan({ where: filter }).toArrow();
      await table.scan().toArrow();
    } finally {
      writeFileSync(join(folder, file), sound);
    }
  };
  const code = expect.not.stringMatching("INTERNAL");
  const outcomes = await checkDamage(fc.noBias(fc.oneof(...(await Promise.all(files)))), 40, read, { code });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(0);
});

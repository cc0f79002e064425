import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { avroMutationsOf } from "../../../test/support/damaged-avro.ts";
import { expectedRead, fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { sortedLines, sortMaps } from "../../../test/support/expected-values.ts";
import {
  checkMutations,
  openBytes,
  readRows,
  rowsOfColumns,
  selectionsOf,
  tableFields,
  toCanonicalRows,
} from "../../../test/support/format-files.ts";
import { seeded } from "../../../test/support/mutate.ts";
import { openAvroFile } from "../src/formats/avro/avro-file.ts";
import { parseAvroSchema } from "../src/formats/avro/schema.ts";
import { fieldsOfRecord } from "../src/formats/avro/types.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import { varint, zigzag } from "./support/varint.ts";

const filesOf = (name: string) => fixtureFiles(name, /^data-.*avro$/).map((path) => readFileSync(path));

describe("files written by Java Paimon", () => {
  it("reads every codec by the file's own schema", async () => {
    const read = [];
    for (const bytes of filesOf("codecs_avro")) {
      const { file } = await openBytes(openAvroFile, bytes);
      read.push(...toCanonicalRows(await readRows(file, file.fields), file.fields));
    }
    expect(sortedLines(read)).toEqual(sortedLines(expectedRead("codecs_avro").rows));
  });

  it.each(["types_avro", "nested_avro"])("reads any rows and columns of %s", async (name) => {
    const fields = tableFields(fixturePath(name));
    const { rows } = expectedRead(name);
    const { file } = await openBytes(openAvroFile, filesOf(name)[0]);
    const projections = fc.shuffledSubarray(fields, { minLength: 1 });
    const property = fc.asyncProperty(selectionsOf(rows.length), projections, async (picked, asked) => {
      const expected = Array.from(picked.toIndices(), (row) =>
        asked.map((f) => sortMaps(rows[row][fields.indexOf(f)])),
      );
      expect(toCanonicalRows(await readRows(file, asked, picked, 7), asked)).toEqual(expected);
    });
    await fc.assert(property, { ...seeded(30), examples: [[RowSelection.range(0, rows.length), fields]] });
  });

  it.each(["types_avro", "nested_avro", "codecs_avro", "py21_bzip2", "py21_xz"])(
    "survives mutations of %s",
    async (name) => {
      for (const bytes of filesOf(name)) {
        await checkMutations(openAvroFile, bytes, 100, await avroMutationsOf(bytes));
      }
    },
  );
});

describe("a schema with odd parts", () => {
  const typeOf = (type: unknown) =>
    fieldsOfRecord([{ name: "x", schema: parseAvroSchema(JSON.stringify(type)) }])[0].type;

  it.each([1e9, -1, 1.5])("has no decimal of scale %d", (scale) => {
    expect(typeOf({ type: "bytes", logicalType: "decimal", precision: 9, scale }).kind).toBe("unsupported");
  });

  it("has no symbol that is not text", () => {
    const type = { type: "enum", name: "e", symbols: [{ toString: 0 }] };
    expect(() => typeOf(type)).toThrow(expect.objectContaining({ code: "CORRUPT" }));
  });
});

describe("a file of many blocks", () => {
  const long = (value: number) => Buffer.from(varint(zigzag(BigInt(value))));
  const sized = (bytes: Buffer) => Buffer.concat([long(bytes.length), bytes]);
  const sync = Buffer.alloc(16, 7);
  const schema = {
    type: "record",
    name: "r",
    fields: [
      { name: "id", type: "int" },
      { name: "pad", type: "bytes" },
    ],
  };
  const metadata = ["avro.schema", JSON.stringify(schema)].map((text) => sized(Buffer.from(text)));
  const header = Buffer.concat([Buffer.from("Obj\x01"), long(1), ...metadata, long(0), sync]);
  const pad = sized(Buffer.alloc(10_000));
  const blocks = Array.from({ length: 110 }, (_, block) => {
    const records = Array.from({ length: 10 }, (_, i) => [long(block * 10 + i), pad]).flat();
    return Buffer.concat([long(10), sized(Buffer.concat(records)), sync]);
  });
  const bytes = Buffer.concat([header, ...blocks]);

  it.each([1100, undefined])("serves two readers a window at a time (promised rows: %s)", async (rowCount) => {
    const { file, source } = await openBytes(openAvroFile, bytes, { rowCount });
    const ids = file.fields.slice(0, 1);
    const all = RowSelection.range(0, 1100);
    const [probe, payload] = [await file.openColumns(ids, all), await file.openColumns(ids, all)];
    expect(rowsOfColumns(await probe.read(all), ids).flat()).toEqual([...all.toIndices()]);
    expect(source.reads.every(({ length }) => length < bytes.length / 2)).toBe(true);
    const earlierReads = source.reads.length;
    const matches = RowSelection.fromRows([5, 500, 509, 1099]);
    payload.prefetch(matches, "late");
    expect(rowsOfColumns(await payload.read(matches), ids).flat()).toEqual([5, 500, 509, 1099]);
    expect(source.announced).toHaveLength(2);
    expect(source.reads.slice(earlierReads).map((range) => ({ ...range, phase: "late" }))).toEqual(source.announced);
    expect(source.openLeases).toBe(0);
  });

  it.each([1090, 1110])("fails when the manifest promises %i rows", async (rowCount) => {
    const { file } = await openBytes(openAvroFile, bytes, { rowCount });
    await expect(readRows(file, file.fields.slice(0, 1))).rejects.toMatchObject({
      code: "CORRUPT",
      file: "memory-file",
    });
  });
});

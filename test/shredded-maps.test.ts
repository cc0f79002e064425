import { readFileSync } from "node:fs";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { Field, Schema, Table, tableToIPC, Utf8 } from "apache-arrow";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { MatchedFile } from "../packages/reader/src/foreign/matched-file.ts";
import { openOrcFile } from "../packages/reader/src/formats/orc/orc-file.ts";
import { openParquetFile } from "../packages/reader/src/formats/parquet/parquet-file.ts";
import type { FormatFile } from "../packages/reader/src/source/row-source.ts";
import { expectedRead, fixtureFiles, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import type { Row, Value } from "./support/expected-values.ts";
import { openBytes, rowsOfColumns, tableFields } from "./support/format-files.ts";
import { checkDamage, jsonMutationsOf, mutationsOf } from "./support/mutate.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());

const byId = (rows: Row[]) => rows.toSorted(([a], [b]) => Number(a) - Number(b));

test.each(["shredded_maps", "pk_shredded_maps"])("%s gives each map's entries in Java's order", async (name) => {
  const table = await runtime.openTable(fixturePath(name));
  expect(byId(await canonicalRows(table.scan()))).toEqual(byId(expectedRead(name).rows));
});

describe("a filter or a path", () => {
  const { rows } = expectedRead("shredded_maps");
  const at = (map: Value, key: string) =>
    (map as { map: [Value, Value][] } | null)?.map.find(([k]) => k === key)?.[1] ?? null;
  const nameAt = (row: Row, key: string) => (at(row[2], key) as Value[] | null)?.[0] ?? null;

  test.each<[string, (row: Row) => boolean]>([
    ["totals['a'] >= 5", (row) => Number(at(row[1], "a")) >= 5],
    ["totals['東京'] IS NOT NULL", (row) => at(row[1], "東京") !== null],
    ["totals['__proto__'] IS NULL", (row) => at(row[1], "__proto__") === null],
    ["totals IS NULL", (row) => row[1] === null],
    ["items IS NOT NULL", (row) => row[2] !== null],
    ["items['b'].name > 'n2'", (row) => String(nameAt(row, "b") ?? "") > "n2"],
  ])("finds the rows where %s", async (where, passes) => {
    const table = await runtime.openTable(fixturePath("shredded_maps"));
    const found = await canonicalRows(table.scan({ where, columns: ["id", "items['c'].name"] }));
    expect(found.length).toBeGreaterThan(2);
    expect(byId(found)).toEqual(byId(rows.filter(passes).map((row) => [row[0], nameAt(row, "c")])));
  });
});

describe("a file's own account of a map", async () => {
  const columns = tableFields(fixturePath("shredded_maps"));
  const stored = fixtureFiles("shredded_maps", /^data-/).map((path) => ({
    bytes: readFileSync(path),
    open: path.endsWith("orc") ? openOrcFile : openParquetFile,
  }));
  const opened = await Promise.all(stored.map(async (one) => ({ ...one, ...(await openBytes(one.open, one.bytes)) })));
  const shredded = opened.filter(({ file }) => file.typeOf("counts")?.kind === "struct");
  const { file: sound } = shredded.filter(({ open }) => open === openParquetFile)[0];

  async function read(file: FormatFile) {
    const matched = new MatchedFile(file, { columns, partitionKeys: [] }, "memory-file");
    const rows = RowSelection.range(0, file.rowCount);
    const maps = columns.slice(1, 2);
    const reader = await matched.openColumns(maps, rows);
    return rowsOfColumns(await reader.read(rows).finally(() => reader.close()), maps);
  }

  const withSchema = (file: FormatFile, schema: Uint8Array | undefined): FormatFile =>
    Object.create(file, { property: { value: () => schema && Buffer.from(Buffer.from(schema).toString("base64")) } });

  const DICTIONARY = JSON.stringify(Object.fromEntries([..."klmnopqrst"].map((key, id) => [key, id])));

  /** The notes, as apache-arrow writes them. */
  function withNotes(changes: Record<string, string | undefined>, layout = "shared-shredding") {
    const dictionary = changes["field-dict"] ?? DICTIONARY;
    const usual = { version: "1", "num-columns": "3", "field-dict-compression": "none", "field-dict": dictionary };
    const notes = Object.entries({ ...usual, "field-dict-original-size": String(dictionary.length), ...changes });
    const metadata = new Map([["paimon.map.storage-layout", layout]]);
    for (const [name, value] of notes)
      if (value !== undefined) metadata.set(`paimon.map.shared-shredding.${name}`, value);
    return withSchema(sound, tableToIPC(new Table(new Schema([new Field("counts", new Utf8(), true, metadata)]))));
  }

  test("names its keys", async () => {
    const keys = (await read(withNotes({}))).flatMap(([map]) => ((map ?? []) as Uint8Array[][]).map(([key]) => key));
    expect(Buffer.concat(keys).toString()).toMatch(/^[k-t]{10,}$/);
  });

  test.each<[string, FormatFile, RegExp]>([
    ["UNSUPPORTED", withNotes({}, "columnar"), /"counts" has the layout "columnar"/],
    ["UNSUPPORTED", withNotes({ version: "2" }), /version "2"/],
    ["UNSUPPORTED", withNotes({ "field-dict-compression": "brotli" }), /"brotli"/],
    ["UNSUPPORTED", withSchema(sound, undefined), /"counts" is ROW.* in the file/],
    ["LIMIT_EXCEEDED", withNotes({ "field-dict-original-size": String(2 ** 30) }), /keys of the map "counts"/],
    ["CORRUPT", withNotes({ "field-dict-original-size": "5" }), /stated size/],
    ["CORRUPT", withNotes({ "field-dict-original-size": undefined }), /lacks the field-dict-original-size/],
    ["CORRUPT", withNotes({ "num-columns": "2" }), /slots/],
    ["CORRUPT", withNotes({ "field-dict": '{"k":0}' }), /a key that the footer does not list/],
    ["CORRUPT", withNotes({ "field-dict": DICTIONARY.replace("}", ',"u":0}') }), /malformed/],
  ])("is refused as %s, case %#", async (code, file, message) => {
    await expect(read(file)).rejects.toMatchObject({
      code,
      file: "memory-file",
      message: expect.stringMatching(message),
    });
  });

  test("when damaged gives maps or an error with the file's name", async () => {
    const schemas = shredded.map(({ file }) => {
      const schema = Buffer.from(Buffer.from(file.property?.("ARROW:schema") ?? []).toString(), "base64");
      return mutationsOf(schema).map((copy) => async () => withSchema(file, copy));
    });
    const keys = jsonMutationsOf(DICTIONARY).map((text) => async () => withNotes({ "field-dict": text }));
    const files = shredded.map(({ open, bytes }) =>
      mutationsOf(bytes).map((copy) => async () => (await openBytes(open, copy)).file),
    );
    const use = async (open: () => Promise<FormatFile>) => {
      const file = await open();
      if (file.hasField("counts") && file.rowCount === sound.rowCount) await read(file);
    };
    const outcomes = await checkDamage(fc.oneof(...schemas, keys, ...files), 400, use, { file: "memory-file" });
    expect([shredded.length, outcomes.read > 50, outcomes.refused > 50]).toEqual([3, true, true]);
  });
});

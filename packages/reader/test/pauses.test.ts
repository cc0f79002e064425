import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { openBytes, readRows, tableFields } from "../../../test/support/format-files.ts";
import { UNWANTED } from "../../base/src/abort.ts";
import { columnFromValues } from "../src/column/values.ts";
import { selectRows } from "../src/expression/evaluate.ts";
import { openAvroFile } from "../src/formats/avro/avro-file.ts";
import { openOrcFile } from "../src/formats/orc/orc-file.ts";
import { openParquetFile } from "../src/formats/parquet/parquet-file.ts";
import { anyOf } from "../src/predicate/predicate.ts";
import { RowSelection } from "../src/selection/row-selection.ts";

/** Every pause lets other work in. Once there have been `limit` of them, the work is unwanted. */
function pauses(limit = Number.POSITIVE_INFINITY) {
  const counter = {
    count: 0,
    pause: () => (++counter.count > limit ? Promise.reject(UNWANTED) : new Promise<void>(setImmediate)),
  };
  return counter;
}

describe.each([
  ["pages_parquet", openParquetFile],
  ["nested_parquet", openParquetFile],
  ["stripes_orc", openOrcFile],
  ["types_avro", openAvroFile],
])("a read of %s", (table, open) => {
  const bytes = readFileSync(fixtureFiles(table, /^data-/)[0]);
  const fields = tableFields(fixturePath(table));
  const read = async (pause?) => {
    const { file, metrics } = await openBytes(open, bytes, { pause });
    return { rows: await readRows(file, fields), pages: metrics["read.pages"] };
  };

  it("pauses at each page or column, and gives the same rows while another runs in its pauses", async () => {
    const [plain, counter] = [await read(), pauses()];
    expect(await Promise.all([read(counter.pause), read(pauses().pause)])).toEqual([plain, plain]);
    expect(counter.count).toBeGreaterThanOrEqual(open === openOrcFile ? fields.length : plain.pages);
  });

  it("ends at the pause that finds it unwanted", async () => {
    const counter = pauses(0);
    await expect(read(counter.pause)).rejects.toMatchObject({ code: "ABORTED" });
    expect(counter.count).toBe(1);
  });
});

it("pauses at each term that it tries on a page index", async () => {
  const counter = pauses();
  const { file } = await openBytes(openParquetFile, readFileSync(fixtureFiles("pages_parquet", /^data-/)[0]), counter);
  const field = file.fields.find(({ type }) => type.kind === "int32" || type.kind === "int64");
  const value = (await readRows(file, [field])).flat().findLast((value) => value !== null);
  const terms = Array.from({ length: 500 }, () => ({ op: "eq", field, value }));
  counter.count = 0;
  await file.prune(anyOf(terms), RowSelection.range(0, file.rowCount));
  expect(counter.count).toBeGreaterThanOrEqual(terms.length);
});

describe("a filter", () => {
  const field = { id: 0, name: "text", type: { kind: "string", nullable: true } };
  const texts = Array.from({ length: 30_000 }, (_, i) => (i % 7 === 0 ? null : `${"-".repeat(90)}${i}`));
  const column = columnFromValues(
    field.type,
    texts.map((text) => text && Buffer.from(text)),
  );
  const select = async (predicate, pause) => [...(await selectRows(predicate, () => column, texts.length, pause))];
  const matching = (pattern: RegExp) => [...texts.keys()].filter((i) => texts[i] !== null && pattern.test(texts[i]));

  it("pauses within a long column of text, and is not disturbed by another", async () => {
    const counter = pauses();
    const selected = await Promise.all([
      select({ op: "like", field, pattern: "%1%2%" }, counter.pause),
      select({ op: "like", field, pattern: "%-29%" }, pauses().pause),
      select({ op: "notLike", field, pattern: "%999%" }, pauses().pause),
    ]);
    expect(selected).toEqual([/1.*2/, /-29/, /^(?!.*999)/].map(matching));
    expect(counter.count).toBeGreaterThan(8);
  });

  it("ends at the term before which it became unwanted", async () => {
    const counter = pauses(100);
    const terms = Array.from({ length: 2000 }, () => ({ op: "isNull", field }));
    await expect(select(anyOf(terms), counter.pause)).rejects.toBe(UNWANTED);
    expect(counter.count).toBe(101);
  });
});

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { expectedRead, fixtureFiles, fixturePath } from "../../../test/support/expected.ts";
import { sortedLines, sortMaps } from "../../../test/support/expected-values.ts";
import {
  checkMutations,
  openBytes,
  readRows,
  selectionsOf,
  tableFields,
  toCanonicalRows,
} from "../../../test/support/format-files.ts";
import { seeded } from "../../../test/support/mutate.ts";
import { openOrcFile } from "../src/formats/orc/orc-file.ts";
import { testScalar } from "../src/predicate/meaning.ts";
import type { Leaf } from "../src/predicate/predicate.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import type { Scalar } from "../src/types/scalar.ts";

function fixture(name: string) {
  const files = fixtureFiles(name, /^data-.*orc$/).map((path) => readFileSync(path));
  return { files, fields: tableFields(fixturePath(name)), rows: expectedRead(name).rows };
}

describe("files written by Java Paimon", () => {
  it("reads every codec", async () => {
    const { files, fields, rows } = fixture("codecs_orc");
    const read = [];
    for (const bytes of files) read.push(...(await readRows((await openBytes(openOrcFile, bytes)).file, fields)));
    expect(files).toHaveLength(6);
    expect(sortedLines(toCanonicalRows(read, fields))).toEqual(sortedLines(rows));
  });

  it.each(["types_orc", "nested_orc", "stripes_orc"])("reads any rows of %s", async (name) => {
    const { files, fields, rows } = fixture(name);
    const property = fc.asyncProperty(
      selectionsOf(rows.length),
      fc.constantFrom(7, 700, 7000),
      async (picked, size) => {
        const { file } = await openBytes(openOrcFile, files[0]);
        const expected = Array.from(picked.toIndices(), (row) => rows[row].map(sortMaps));
        expect(JSON.stringify(toCanonicalRows(await readRows(file, fields, picked, size), fields))).toBe(
          JSON.stringify(expected),
        );
      },
    );
    await fc.assert(property, { ...seeded(25), examples: [[RowSelection.range(0, rows.length), 7000]] });
  });

  it("finds fields by name at every depth, in the width asked for", async () => {
    const { files, fields, rows } = fixture("nested_orc");
    const point = fields.find((field) => field.name === "point");
    if (point?.type.kind !== "struct") throw new Error("The fixture has changed.");
    const asked = [
      { ...point, type: { ...point.type, fields: [point.type.fields[2], point.type.fields[0]] } },
      { ...fields[0], type: { kind: "int64" as const, nullable: false } },
    ];
    const { file } = await openBytes(openOrcFile, files[0]);
    const expected = rows.map((row) => {
      const value = row[fields.indexOf(point)];
      return [Array.isArray(value) ? [value[2], value[0]] : null, String(row[0])];
    });
    expect(toCanonicalRows(await readRows(file, asked), asked)).toEqual(expected);
    await expect(readRows(file, [{ ...fields[0], type: point.type }])).rejects.toThrow(/"id" holds an ORC int/);
  });

  it("leaves strings in their dictionary on request, the same object from batch to batch", async () => {
    const { files, fields } = fixture("stripes_orc");
    const { file } = await openBytes(openOrcFile, files[0]);
    const reader = await file.openColumns([fields[1]], RowSelection.range(0, 20));
    const [first] = (await reader.readEncoded?.(RowSelection.range(0, 10))) ?? [];
    const [second] = (await reader.readEncoded?.(RowSelection.range(10, 20))) ?? [];
    if (first.layout !== "dictionary" || second.layout !== "dictionary") throw new Error("The strings were looked up.");
    expect([first.dictionary.length, first.codes[4]]).toEqual([6, -1]);
    expect(second.dictionary).toBe(first.dictionary);
  });
});

describe("pruning", () => {
  it("keeps only the row group that can match", async () => {
    const { files, fields } = fixture("stripes_orc");
    const { file, metrics } = await openBytes(openOrcFile, files[0]);
    const kept = (value: number) => file.prune({ field: fields[0], op: "eq", value }, RowSelection.range(0, 5500));
    expect(file.groupEnds).toEqual([2048, 4096, 5500]);
    expect([...(await kept(3100)).bounds]).toEqual([3048, 4048]);
    expect(metrics["read.row-groups-skipped"]).toBe(7);
    expect((await kept(5500)).isEmpty).toBe(true);
  });

  it.each(["types_orc", "stripes_orc"])("never drops a matching row of %s", async (name) => {
    const { files, fields } = fixture(name);
    const { file } = await openBytes(openOrcFile, files[0]);
    const rows = (await readRows(file, fields)) as (Scalar | null)[][];
    const prunable = new Set<string>();
    for (const [i, field] of fields.entries()) {
      const values = rows.filter((_, row) => row < 40 || row % 500 === 0).flatMap((row) => row[i] ?? []);
      const ops = ["eq", "ne", "lt", "le", "gt", "ge"] as const;
      const leaves: Leaf[] = values.flatMap((value) => ops.map((op) => ({ field, op, value })));
      for (const leaf of [...leaves, { field, op: "isNull" } as const, { field, op: "isNotNull" } as const]) {
        const dropped = RowSelection.range(0, rows.length).subtract(
          await file.prune(leaf, RowSelection.range(0, rows.length)),
        );
        expect(dropped.toIndices().some((row) => testScalar(leaf, rows[row][i]))).toBe(false);
        if (!dropped.isEmpty && "value" in leaf) prunable.add(field.type.kind);
      }
    }
    expect([...prunable]).toEqual(expect.arrayContaining(["int32", "int64", "string"]));
  });
});

describe("damage", () => {
  it("names a file that is cut short", async () => {
    const [bytes] = fixture("types_orc").files;
    for (const length of [0, 3, 100, bytes.length - 1]) {
      const opening = openBytes(openOrcFile, bytes.subarray(0, length));
      await expect(opening).rejects.toMatchObject({ code: "CORRUPT", file: "memory-file" });
    }
  });

  it.each(["types_orc", "nested_orc", "stripes_orc", "codecs_orc"])("survives mutations of %s", async (name) => {
    for (const bytes of fixture(name).files) await checkMutations(openOrcFile, bytes, 100);
  });
});

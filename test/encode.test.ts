import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { RecordBatchReader, tableFromIPC } from "apache-arrow";
import { afterAll, expect, test } from "vitest";
import { onePageFile } from "../packages/reader/test/support/parquet-writer.ts";
import { runCli } from "./support/cli.ts";
import { expectedRead, fixtureFiles, fixturePath } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { sortedLines } from "./support/expected-values.ts";
import { NUMBERS, numberedFile } from "./support/numbered-file.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchFolder } from "./support/scratch.ts";

const runtime = await createRuntime({ workers: 2 });
afterAll(() => runtime.close());

async function bytesOf(pieces: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const all: Uint8Array[] = [];
  for await (const piece of pieces) all.push(piece);
  return Buffer.concat(all);
}

const textOf = async (pieces: AsyncIterable<Uint8Array>) => (await bytesOf(pieces)).toString();

test.each(["csv", "jsonl", "arrow", "parquet"] as const)("%s is what the command writes", async (format) => {
  const [path] = fixtureFiles("codecs_parquet", /^data-.*parquet$/);
  const { bytes } = await runCli("scan", path, "--format", format);
  expect(bytes.length).toBeGreaterThan(1000);
  expect((await bytesOf((await runtime.openFile(path)).scan().encode(format))).equals(bytes)).toBe(true);
});

test("an Arrow stream holds the writer's rows, each time it is read", async () => {
  const stream = (await runtime.openTable(fixturePath("pk_deduplicate"))).scan().encode("arrow");
  for (const _ of [1, 2]) {
    const rows = await canonicalRows(tableFromIPC(await bytesOf(stream)).batches);
    expect(sortedLines(rows)).toEqual(sortedLines(expectedRead("pk_deduplicate").rows));
  }
});

test.each(["types_parquet", "nested_parquet", "pk_deduplicate", "empty"])(
  "files of %s hold the writer's rows",
  async (name) => {
    const scan = (await runtime.openTable(fixturePath(name))).scan();
    const expected = sortedLines(expectedRead(name).rows);
    const path = join(scratchFolder(), "out.parquet");
    writeFileSync(path, await bytesOf(scan.encode("parquet")));
    expect(sortedLines(await canonicalRows((await runtime.openFile(path)).scan()))).toEqual(expected);
    for (const bytes of [
      await bytesOf(scan.encode("arrow-file")),
      gunzipSync(await bytesOf(scan.encode("arrow-file", { gzip: true }))),
    ]) {
      expect(RecordBatchReader.from(bytes).isFile()).toBe(true);
      // Between its magic words a file is a stream.
      for (const document of [bytes, bytes.subarray(8)]) {
        expect(sortedLines(await canonicalRows(tableFromIPC(document).batches))).toEqual(expected);
      }
    }
  },
);

test.each(["csv", "tsv", "jsonl", "json", "arrow"] as const)(
  "gzip of %s holds the same bytes, for no row too",
  async (format) => {
    const file = await runtime.openFile(numberedFile());
    for (const scan of [file.scan(), file.scan({ limit: 0 })]) {
      const [plain, compressed] = [
        await bytesOf(scan.encode(format)),
        await bytesOf(scan.encode(format, { gzip: true })),
      ];
      expect([compressed.readUInt16BE(), gunzipSync(compressed).equals(plain)]).toEqual([0x1f8b, true]);
    }
  },
);

test.each([undefined, 0, 1, 70_001])("text of many pieces keeps a file's order, up to a limit of %s", async (limit) => {
  const scan = (await runtime.openFile(numberedFile())).scan({ limit });
  const kept = NUMBERS.slice(0, limit);
  expect(await textOf(scan.encode("csv"))).toBe(`${["v", ...kept].join("\n")}\n`);
  expect(await textOf(scan.encode("jsonl"))).toBe(kept.map((id) => `{"v":${id}}\n`).join(""));
  expect(await textOf(scan.encode("tsv", { bom: true }))).toBe(`\ufeff${["v", ...kept].join("\n")}\n`);
  expect(await textOf(scan.encode("json"))).toBe(
    limit === 0 ? "[]\n" : `[\n${kept.map((id) => `{"v":${id}}`).join(",\n")}\n]\n`,
  );
});

test("a limit holds across tasks, and changes keep their kinds", async () => {
  const table = await runtime.openTable(fixturePath("codecs_parquet"));
  const lines = (await textOf(table.scan({ columns: ["id"], where: "id >= 0", limit: 333 }).encode("jsonl"))).split(
    "\n",
  );
  expect([lines.length, new Set(lines).size]).toEqual([334, 334]);
  const changes = (await runtime.openTable(fixturePath("pk_changelog_lookup"))).changes({
    from: 2,
    columns: ["id"],
    limit: 3,
  });
  expect(await textOf(changes.encode("csv"))).toBe("_ROW_KIND,id\n-U,4\n+U,4\n-D,5\n");
});

test("CSV disarms formulas and counts them, unless it is asked not to", async () => {
  const path = join(scratchFolder(), "text.parquet");
  const body = [...Buffer.from("\x02\0\0\0=1\x01\0\0\0a")];
  writeFileSync(path, onePageFile({ schema: [{ 1: 6, 3: 0, 4: "v", 6: 0 }], chunk: { 1: 6 }, rowCount: 2, body }));
  const scan = (await runtime.openFile(path)).scan();
  expect(await textOf(scan.encode("csv", { rawCsv: true }))).toBe("v\n=1\na\n");
  expect(await textOf(scan.encode("csv"))).toBe("v\n'=1\na\n");
  expect(scan.metrics()["encode.guarded-cells"]).toBe(1);
});

test("a wrong format or setting is refused at the call", async () => {
  const scan = (await runtime.openTable(fixturePath("codecs_parquet"))).scan();
  expect(() => scan.encode("CSV" as never)).toThrow('Did you mean "csv"');
  expect(() => scan.encode("csv", { raw: true } as never)).toThrow('has no setting "raw"');
  expect(() => scan.encode("csv", { rawCsv: "yes" } as never)).toThrow("rawCsv must be true or false");
  expect(() => scan.encode("json", { bom: true })).toThrow("bom is for csv and tsv");
  expect(() => scan.encode("parquet", { gzip: true })).toThrow("compressed within");
});

test.each(["table", "file"])("each analysis of a %s reports its own run, and metrics() the sum", async (kind) => {
  const [path] = fixtureFiles("codecs_parquet", /^data-.*parquet$/);
  const scan = (
    await (kind === "file" ? runtime.openFile(path) : runtime.openTable(fixturePath("codecs_parquet")))
  ).scan();
  const rows = kind === "file" ? 200 : expectedRead("codecs_parquet").rows.length;
  const [first, second] = [await scan.explain({ analyze: true }), await scan.explain({ analyze: true })];
  expect([first, second].map(({ metrics }) => metrics?.["scan.rows"])).toEqual([rows, rows]);
  expect(second.metrics?.["scan.planned-bytes"]).toBe(first.fileBytes);
  expect(scan.metrics()["scan.rows"]).toBe(2 * rows);
});

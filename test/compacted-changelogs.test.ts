import { mkdirSync, readFileSync, renameSync, truncateSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { statsAsRead } from "../packages/reader/src/predicate/altered-times.ts";
import type { Scan } from "../packages/runtime/src/index.ts";
import { gather } from "./support/changes.ts";
import { FIXTURES, fixtureFiles, fixturePath, loadExpected } from "./support/expected.ts";
import { canonicalRows } from "./support/expected-arrow.ts";
import { type Row, sortedLines } from "./support/expected-values.ts";
import { FakeStore } from "./support/fake-store.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { createRuntime } from "./support/runtime.ts";
import { scratchTable } from "./support/scratch.ts";

const NAME = "flink_compacted_changelog";
const fake = await FakeStore.start(FIXTURES);
const runtime = await createRuntime({ workers: 2, options: fake.options });
afterAll(async () => {
  await runtime.close();
  await fake.close();
});

/** Flink's batch read of a changelog is not in the order of commits. */
const sorted = (rows: Row[]): Row[] => sortedLines(rows).map((line) => JSON.parse(line));
const [recorded] = loadExpected(NAME).changes;
const FLINKS = sorted(recorded.rows.map((row, i) => [recorded.kinds[i], ...row]));

async function rowsOf(scans: Scan[]): Promise<Row[]> {
  return sorted((await Promise.all(scans.map((scan) => canonicalRows(scan)))).flat());
}

async function storedSplits(table: string): Promise<string[]> {
  const { splits } = await (await runtime.openTable(table)).changes({ from: 0 }).plan();
  return splits.map((split) => JSON.stringify(split));
}

describe.each([
  ["a disk", fixturePath(NAME)],
  ["a remote store", fake.path(`tables.db/${NAME}`)],
])("on %s", (_, location) => {
  test("follow and changes give Flink's changelog, with footers held or not", async () => {
    const table = await runtime.openTable(location);
    expect(await rowsOf(await gather(table.follow({ from: 0, wait: false })))).toEqual(FLINKS);
    expect(await rowsOf([table.changes({ from: 0 })])).toEqual(FLINKS);
    await expectNothingLeft(runtime, fake);
  });

  test("so do stored splits, all open at once", async () => {
    expect(await rowsOf((await storedSplits(location)).map((split) => runtime.readSplit(split)))).toEqual(FLINKS);
  });

  test.each<[string, (row: Row) => boolean]>([
    ["id IN (2, 9)", ([, , id]) => id === 2 || id === 9],
    ["part = 'a' AND id = 3", ([, , id]) => id === 3],
    ["score < 7", ([, , , score]) => Number(score) < 7],
    ["score > 20", ([, , , score]) => score === "NaN" || Number(score) > 20],
    ["seen BETWEEN '1970-01-01 00:00:00' AND '1971-01-01 00:00:00'", (row) => String(row[4]).startsWith("1970")],
  ])("the filter %s keeps its rows", async (where, keeps) => {
    const wanted = FLINKS.filter(keeps);
    expect(wanted).not.toEqual([]);
    expect(await rowsOf([(await runtime.openTable(location)).changes({ from: 0, where })])).toEqual(wanted);
  });
});

describe.each(["parquet", "orc", "avro"])("a compacted changelog of %s", (format) => {
  /** In a copy of the table: the real file, and the split of a later part, which lies in another bucket. */
  async function laterPart() {
    const table = scratchTable(NAME);
    const real = fixtureFiles(NAME, new RegExp(`\\.cc-${format}$`))[0].replace(fixturePath(NAME), table);
    const stem = basename(real, `.cc-${format}`);
    const split = (await storedSplits(table)).find((text) => text.includes(`${stem}-`)) as string;
    const named = /"path":"([^"]+)"/.exec(split)?.[1] as string;
    expect(dirname(named)).not.toBe(dirname(real));
    const [offset, length] = basename(named, `.cc-${format}`).split("-").slice(-2).map(Number);
    const read = (path = named) => canonicalRows(runtime.readSplit(split.replace(named, () => path)));
    const withRange = (range: string) => join(dirname(named), `${stem}${range}.cc-${format}`);
    return { real, named, offset, length, read, withRange };
  }

  test("is named by its real file when it is cut short", async () => {
    const { real, offset, length, read } = await laterPart();
    truncateSync(real, offset + length - 1);
    await expect(read()).rejects.toMatchObject({ code: "CORRUPT", file: real });
  });

  test("gives no row under a damaged name", async () => {
    const { real, offset, length, read, withRange } = await laterPart();
    const starts = [0, 1, offset - 1, offset + 1, readFileSync(real).length, 2 ** 53, "9".repeat(400)];
    for (const range of [...starts.map((start) => `-${start}-${length}`), `-${offset}-${length - 1}`]) {
      await expect(read(withRange(range)), range).rejects.toMatchObject({ code: "CORRUPT", file: real });
    }
    for (const range of [`-${offset}`, `--${offset}-${length}`, `-${offset}-${length}-0`, `-0x1-${length}`]) {
      await expect(read(withRange(range)), range).rejects.toMatchObject({ code: "CORRUPT", file: withRange(range) });
    }
  });

  test("lies beside an external path whose folder is not a bucket's", async () => {
    const { real, named, read } = await laterPart();
    const rows = await read();
    const folder = join(dirname(real), "0110/1001/0011/10100101");
    mkdirSync(folder, { recursive: true });
    renameSync(real, join(folder, basename(real)));
    expect(await read(join(folder, basename(named)))).toEqual(rows);
  });

  test("is refused as a single file", async () => {
    const [real] = fixtureFiles(NAME, new RegExp(`\\.cc-${format}$`));
    const read = async () => (await runtime.openFile(real)).scan().rows();
    await expect(read()).rejects.toMatchObject({ code: "UNSUPPORTED", file: real });
  });
});

test.each([
  [{ kind: "timestamp", precision: 3 }, 0n],
  [{ kind: "float64" }, 0],
])("the bounds of %j are trusted no more in a compacted changelog than in any ORC file", (type, bound) => {
  const stats = { rowCount: 1, min: bound, max: bound };
  expect(statsAsRead(stats, type as never, "a.cc-orc")).toEqual(statsAsRead(stats, type as never, "a.orc"));
  expect(statsAsRead(stats, type as never, "a.cc-orc")).not.toEqual(stats);
});

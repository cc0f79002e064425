import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkMutations, openBytes, readRows, selectionsOf } from "../../../test/support/format-files.ts";
import { MemorySource } from "../../../test/support/memory-source.ts";
import { seeded } from "../../../test/support/mutate.ts";
import { openOrcFile } from "../src/formats/orc/orc-file.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import type { Pick } from "./support/orc-runs-writer.ts";
import {
  DECIMAL_SCALE,
  type Layout,
  type ModelType,
  nested,
  type Stored,
  seededPick,
  writeOrc,
} from "./support/orc-writer.ts";

const PLAIN: Layout = { stride: 1000, blockSize: 0, version: 2 };
const times = <T>(count: number, make: (i: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const text = (value: unknown) =>
  JSON.stringify(value, (_, item) => (typeof item === "bigint" || typeof item === "number" ? String(item) : item));

function randomBits(bits: number, pick: Pick): bigint {
  return BigInt.asIntN(bits, (BigInt(pick(2 ** 32)) << 32n) | BigInt(pick(2 ** 32)));
}

/** Values with the shape that one of the encodings suits: random, repeated, monotonic, or small with outliers. */
function integerSource(maxBits: number, pick: Pick): () => bigint {
  const [shape, bits, smallBits] = [pick(5), 1 + pick(maxBits), 1 + pick(maxBits)];
  const step = randomBits(Math.max(1, bits - 10), pick);
  let last = randomBits(bits, pick);
  const shapes = [
    () => randomBits(bits, pick),
    () => (pick(20) ? last : randomBits(bits, pick)),
    () => last + step,
    () => last + (step * BigInt(pick(100))) / 7n,
    () => step + BigInt.asUintN(pick(20) ? Math.min(smallBits, bits) : bits, randomBits(64, pick)),
  ];
  return () => {
    last = BigInt.asIntN(maxBits, shapes[shape]());
    return last;
  };
}

function valueSource({ kind, children = [] }: ModelType, pick: Pick): () => Stored {
  const nullPercent = [0, 10, 98][pick(3)];
  const parts = children.map((child) => valueSource(child, pick));
  const sources: Record<string, () => Stored> = {
    int: integerSource(32, pick),
    long: integerSource(64, pick),
    binary: () => Uint8Array.from(times(pick(pick(8) ? 5 : 90), () => pick(4))),
    list: () => times(pick(4), parts[0]),
    struct: () => parts.map((part) => part()),
  };
  return () => (pick(100) < nullPercent ? null : sources[kind]());
}

const NESTED: ModelType[] = [
  { kind: "long" },
  { kind: "binary" },
  { kind: "list", children: [{ kind: "struct", children: [{ kind: "int" }, { kind: "binary" }] }] },
];

function randomFile(columns: ModelType[], rowCount: number, layout: Layout, seed: number) {
  const pick = seededPick(seed);
  const sources = columns.map((column) => valueSource(column, pick));
  const rows = times(rowCount, () => sources.map((source) => source()));
  return { rows, bytes: writeOrc(columns, rows, layout, pick) };
}

async function readAll(bytes: Uint8Array, context = {}) {
  const { file } = await openBytes(openOrcFile, bytes, context);
  return readRows(file, file.fields);
}

describe("integers", () => {
  it.each([1, 2] as const)("decodes every kind of run and width of version %i", async (version) => {
    const property = fc.asyncProperty(fc.noBias(fc.integer()), async (seed) => {
      const columns: ModelType[] = [{ kind: "int" }, { kind: "long" }, { kind: "long" }];
      const { rows, bytes } = randomFile(columns, 300, { ...PLAIN, version }, seed);
      expect(text(await readAll(bytes))).toBe(text(rows));
    });
    await fc.assert(property, seeded(version === 1 ? 30 : 200));
  });
});

describe("seeking", () => {
  it("reads any rows of nested columns, however the streams are cut into chunks", async () => {
    const layouts = fc.record({
      stride: fc.constantFrom(7, 100, 333),
      version: fc.constantFrom(1 as const, 2 as const),
      sizes: fc.constantFrom([0, 0], [16, 16], [500, 500], [30_000, 30_000], [30_000, 20]),
    });
    const reads = fc.array(fc.tuple(selectionsOf(1000), fc.constantFrom(3, 100, 1000)), { minLength: 3, maxLength: 3 });
    const property = fc.asyncProperty(layouts, fc.noBias(fc.integer()), reads, async (layout, seed, selections) => {
      const [blockSize, chunkSize] = layout.sizes;
      const { rows, bytes } = randomFile(NESTED, 1000, { ...layout, blockSize, chunkSize }, seed);
      for (const [selection, batchRows] of selections) {
        const { file, source } = await openBytes(openOrcFile, bytes);
        const expected = Array.from(selection.toIndices(), (row) => rows[row]);
        expect(text(await readRows(file, file.fields, selection, batchRows))).toBe(text(expected));
        expect(source.openLeases).toBe(0);
      }
    });
    await fc.assert(property, { ...seeded(50), endOnFailure: true });
  });

  const pick = seededPick(7);
  const rows = times(20_000, (i) => [BigInt(i * i), Uint8Array.from(times(40, () => pick(16)))]);
  const large = writeOrc([{ kind: "long" }, { kind: "binary" }], rows, { stride: 1000, blockSize: 16_384, version: 2 });
  const total = (ranges: { length: number }[]) => ranges.reduce((sum, range) => sum + range.length, 0);

  it("announces and reads only the chunks of the selected row groups", async () => {
    const { file, source, metrics } = await openBytes(openOrcFile, large);
    const selection = RowSelection.fromRows([2500, 9000]);
    const reader = await file.openColumns(file.fields, selection);
    const metadataReads = source.reads.length;
    reader.prefetch(selection, "late");
    await reader.read(selection);
    expect(source.reads.slice(metadataReads).map((range) => ({ ...range, phase: "late" }))).toEqual(source.announced);
    expect(total(source.announced)).toBeLessThan(large.length / 3);
    expect(metrics["read.row-groups"]).toBe(2);
  });

  it("fetches no byte and decompresses no chunk twice, whatever the batches", async () => {
    const work = async (batchRows: number) => {
      const { file, source, metrics } = await openBytes(openOrcFile, large);
      const read = await readRows(file, file.fields, undefined, batchRows);
      expect(read.at(-1)).toEqual(rows.at(-1));
      return { read: total(source.reads), announced: total(source.announced), pages: metrics["read.pages"] };
    };
    const [small, whole] = [await work(777), await work(20_000)];
    expect(small.pages).toBe(whole.pages);
    // Only a range that lies wholly in the bytes kept from the file's end is not fetched.
    expect(small.read).toBeLessThanOrEqual(whole.read);
    expect(small.announced).toBeLessThan(large.length);
  });

  it("opens a remote file in one round trip, and a cached one in none", async () => {
    const padded = writeOrc(
      [{ kind: "binary" }],
      times(2000, () => [new Uint8Array(600)]),
      PLAIN,
    );
    const roundTrips = async () => {
      const source = Object.assign(new MemorySource(padded), { remote: true, cacheKey: "remote-orc-file" });
      const read = source.read.bind(source);
      let count = 0;
      source.read = (ranges) => {
        count++;
        return read(ranges);
      };
      const file = await openOrcFile(source, { options: {}, metrics: {}, inTable: true });
      await file.openColumns(file.fields, RowSelection.range(5, 6));
      return count;
    };
    expect([await roundTrips(), await roundTrips()]).toEqual([1, 0]);
  });

  it("survives damage to nested columns with a row index", async () => {
    const { bytes } = randomFile(NESTED, 60, { stride: 20, blockSize: 64, version: 2 }, 11);
    await checkMutations(openOrcFile, bytes, 600);
  });
});

describe("decimals", () => {
  it("brings each value to the column's scale", async () => {
    const stored = fc.tuple(
      fc.integer({ min: 1, max: 100 }).chain((bits) => fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits))),
      fc.bigInt(0n, BigInt(DECIMAL_SCALE)),
    );
    const values = fc.sample(stored, seeded(2000));
    const read = await readAll(
      writeOrc(
        [{ kind: "decimal" }],
        values.map((value) => [value]),
        PLAIN,
      ),
    );
    expect(read.flat()).toEqual(values.map(([digits, scale]) => digits * 10n ** (BigInt(DECIMAL_SCALE) - scale)));
  });

  it("decodes values of up to 38 digits, however many zeros were stripped", async () => {
    const values = Array.from({ length: 39 }, (_, zeros) =>
      [0n, 1n, 10n ** BigInt(38 - zeros) - 1n, 2n ** 64n / 10n ** BigInt(zeros)].flatMap((digits) => [
        [digits, BigInt(zeros)],
        [-digits, BigInt(zeros)],
      ]),
    ).flat();
    const rows = values.map(([digits, zeros]) => [[digits, BigInt(DECIMAL_SCALE) - zeros]]);
    const read = await readAll(writeOrc([{ kind: "decimal" }], rows, PLAIN));
    expect(read.flat()).toEqual(values.map(([digits, zeros]) => digits * 10n ** zeros));
  });

  it("rounds surplus digits half up, and refuses more than 128 bits", async () => {
    const read = (...values: bigint[][]) =>
      readAll(
        writeOrc(
          [{ kind: "decimal" }],
          values.map((v) => [v]),
          PLAIN,
        ),
      );
    expect((await read([15n, 7n], [-15n, 7n], [14n, 7n])).flat()).toEqual([2n, -2n, 1n]);
    await expect(read([2n ** 126n, 0n])).rejects.toMatchObject({ code: "CORRUPT" });
  });
});

describe("timestamps", () => {
  const nanosOf = (iso: string) => BigInt(Date.parse(iso)) * 1_000_000n;
  const secondsBetween = (from: string, to: string) => BigInt((Date.parse(to) - Date.parse(from)) / 1000);
  const read = async (kind: "timestamp" | "instant", stored: bigint[], zone: string, context = {}) =>
    (await readAll(writeOrc([{ kind }], [[stored]], { ...PLAIN, zone }), context))[0][0];

  // The offsets are those of java.util.TimeZone, which knows no local mean time before 1900.
  it.each([
    ["Asia/Shanghai", "+08:00", "1899-01-01T00:59:20", "+08:00"],
    ["Asia/Shanghai", "+08:00", "1988-07-01T12:00:00", "+09:00"],
    ["America/Los_Angeles", "-08:00", "2024-03-10T01:59:59", "-08:00"],
    ["America/Los_Angeles", "-08:00", "2024-03-10T03:00:00", "-07:00"],
    ["Australia/Sydney", "+11:00", "1880-01-01T00:00:00", "+10:00"],
    ["GMT+05:30", "+05:30", "2001-02-03T04:05:06", "+05:30"],
  ])("gives the writer's wall clock in %s (%s) at %s", async (zone, epochOffset, wall, offset) => {
    const seconds = secondsBetween(`2015-01-01T00:00:00${epochOffset}`, wall + offset);
    expect(await read("timestamp", [seconds, 0n], zone)).toBe(nanosOf(`${wall}Z`));
  });

  it("restores removed zeros, and the second that Java's writer adds before 1970", async () => {
    const seconds = secondsBetween("2015-01-01T00:00:00Z", "1960-01-01T00:00:01Z");
    expect(await read("timestamp", [seconds, (25n << 3n) | 6n], "UTC")).toBe(nanosOf("1960-01-01T00:00:00.250Z"));
    expect(await read("timestamp", [seconds, 999_999n << 3n], "UTC")).toBe(nanosOf("1960-01-01T00:00:01Z") + 999_999n);
  });

  it("shifts local-zone timestamps only in a table's legacy mode", async () => {
    const instant = (context: object) => read("instant", [0n, 0n], "Asia/Shanghai", context);
    expect(await instant({})).toBe(nanosOf("2015-01-01T08:00:00Z"));
    expect(await instant({ options: { legacyInstants: false } })).toBe(nanosOf("2015-01-01T00:00Z"));
    expect(await instant({ inTable: false })).toBe(nanosOf("2015-01-01T00:00:00Z"));
  });

  it("refuses nanoseconds beyond 64 bits, and zones that it does not know", async () => {
    const last = secondsBetween("2015-01-01T00:00:00Z", "2262-04-11T23:47:16Z");
    expect(await read("timestamp", [last, 854_775_807n << 3n], "UTC")).toBe(2n ** 63n - 1n);
    await expect(read("timestamp", [last, 854_775_808n << 3n], "UTC")).rejects.toThrow(/"f0" does not fit 64 bits/);
    await expect(read("timestamp", [0n, 0n], "Mars/Olympus")).rejects.toThrow(/Mars\/Olympus/);
  });
});

describe("refusals", () => {
  it("refuses a union only when it is read", async () => {
    const { file } = await openBytes(openOrcFile, writeOrc([{ kind: "long" }, { kind: "union" }], [[1n, 1n]], PLAIN));
    expect(await readRows(file, file.fields.slice(0, 1))).toEqual([[1n]]);
    await expect(readRows(file, file.fields)).rejects.toThrow(/"f1" holds the type ORC UNION/);
  });

  it("refuses encryption", async () => {
    const bytes = writeOrc([{ kind: "long" }], [[1n]], { ...PLAIN, footer: nested(10, nested(2, [])) });
    await expect(readAll(bytes)).rejects.toMatchObject({ code: "UNSUPPORTED", message: /encryption/ });
  });
});

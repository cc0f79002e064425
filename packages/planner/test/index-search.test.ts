import { randomUUID } from "node:crypto";
import { corrupt } from "@paimon-scan/base/errors";
import { tableSettings } from "@paimon-scan/base/settings";
import { testScalar } from "@paimon-scan/reader/predicate/meaning";
import { allOf, fieldsOf, type Leaf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { compareScalars } from "@paimon-scan/reader/types/scalar";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { Store } from "@paimon-scan/storage/store";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fixturePath } from "../../../test/support/expected.ts";
import { tableFields } from "../../../test/support/format-files.ts";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { groupBy } from "../src/group-by.ts";
import { BITMAP } from "../src/index/bitmap-format.ts";
import { unpackBlock, VarintCursor } from "../src/index/block.ts";
import { BTREE } from "../src/index/btree-format.ts";
import { CandidateFinder } from "../src/index/candidates.ts";
import { compositeDecoder } from "../src/index/composite-keys.ts";
import { keyDecoder, parseKeySummary } from "../src/index/keys.ts";
import type { SortedIndexType } from "../src/index/search-file.ts";
import { parseBuildSnapshot, parseSourceFiles } from "../src/index/source-meta.ts";
import {
  type IndexContent,
  varints,
  withTrailer,
  writeBitmapIndex,
  writeBTree,
  writeKeySummary,
} from "./support/index-writer.ts";

const INT: Field = { id: 0, name: "n", type: { kind: "int32", nullable: true } };
const TEXT: Field = { id: 0, name: "s", type: { kind: "string", nullable: true } };
const DOUBLE: Field = { id: 0, name: "x", type: { kind: "float64", nullable: true } };
const WRITERS = { btree: writeBTree, bitmap: writeBitmapIndex };

const intKey = (value: number) => Buffer.from(Int32Array.of(value).buffer);

function contentOf(column: (number | null)[], keysPerBlock: number): IndexContent {
  const rowsByValue = groupBy(column.keys(), (row) => column[row]);
  const values = [...rowsByValue.keys()].filter((value) => value !== null).sort((a, b) => a - b);
  const entries = values.map((value): [Buffer, number[]] => [intKey(value), rowsByValue.get(value) ?? []]);
  return { entries, nulls: rowsByValue.get(null) ?? [], keysPerBlock };
}

/** One index file over `rowCount` rows, on a store of its own that logs its reads. */
function indexOf(type: SortedIndexType, content: IndexContent, rowCount: number, stored?: Uint8Array, keys?: Field[]) {
  const bytes = stored ?? WRITERS[type](content);
  const reads: ByteRange[] = [];
  const store = {
    processWideId: randomUUID(),
    async readInto(path: string, offset: number, target: Uint8Array) {
      if (offset + target.length > bytes.length) throw corrupt("Read past the end", path);
      reads.push({ offset, length: target.length });
      target.set(bytes.subarray(offset, offset + target.length));
    },
  } as Store;
  const files = [{ type, path: "/t/index/i", size: bytes.length, keyMeta: writeKeySummary(content) }];
  const index = { shards: [{ start: 0, end: rowCount, files }], unanswered: async () => RowSelection.EMPTY };
  const find = async (predicate: Predicate, options = {}) => {
    const rows = await new CandidateFinder(store, tableSettings(options), { metrics: {} }).find(predicate, [
      { ...index, fields: keys ?? fieldsOf(predicate) },
    ]);
    return rows && [...rows.toIndices()];
  };
  return { bytes, reads, find, file: files[0] };
}

const value = fc.integer({ min: -20, max: 20 });
const leaves = fc.oneof(
  fc.record({ op: fc.constantFrom("eq", "ne", "lt", "le", "gt", "ge"), value }),
  fc.record({
    op: fc.constantFrom("in", "notIn"),
    values: fc.uniqueArray(value, { minLength: 1 }).map((values) => values.sort((a, b) => a - b)),
  }),
  fc.record({ op: fc.constantFrom("isNull", "isNotNull") }),
);
const leaf = leaves.map((part) => ({ ...part, field: INT }) as Leaf);
const equals = (value: number): Leaf => ({ op: "eq", field: INT, value });

describe.each(["btree", "bitmap"] as const)("a %s index", (type) => {
  test("gives exactly the rows of one condition, and at least those of several", async () => {
    const column = fc.array(fc.option(value), { minLength: 1, maxLength: 60, size: "max" });
    const conditions = fc.array(leaf, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(column, fc.integer({ min: 1, max: 8 }), conditions, async (values, n, all) => {
      const found = await indexOf(type, contentOf(values, n), values.length).find(allOf(all));
      const passing = [...values.keys()].filter((row) => all.every((part) => testScalar(part, values[row])));
      expect(found).toEqual(all.length === 1 ? passing : expect.arrayContaining(passing));
    });
    await fc.assert(property, seeded(500));
  });

  test("finds prefixes, the empty string and bytes above 127", async () => {
    const keys = ["", "a", "a%", "ab", "abc", "b", "é", "éa"];
    const entries = keys.map((key, row): [Buffer, number[]] => [Buffer.from(key), [row]]);
    const { find } = indexOf(type, { entries, nulls: [8], keysPerBlock: 2 }, 9);
    const like = (pattern: string) => find({ op: "like", field: TEXT, pattern });
    expect(await Promise.all(["a%", "a_", "a\\%", "é%", "", "%c"].map(like))).toEqual([
      [1, 2, 3, 4],
      [2, 3],
      [2],
      [6, 7],
      [0],
      [0, 1, 2, 3, 4, 5, 6, 7],
    ]);
  });

  test.each([0, -0])("finds both zeros where they are filed under %o", async (zero) => {
    const key = (x: number) => Buffer.from(Float64Array.of(x).buffer);
    const entries: IndexContent["entries"] = [-1, zero, 1].map((x, i) => [key(x), i === 1 ? [1, 3] : [i]]);
    const { find } = indexOf(type, { entries, nulls: [], keysPerBlock: 1 }, 4);
    expect(await find({ op: "eq", field: DOUBLE, value: -zero })).toEqual([1, 3]);
    expect(await find({ op: "ne", field: DOUBLE, value: zero })).toEqual([0, 1, 2, 3]);
    expect(await find({ op: "gt", field: DOUBLE, value: -0 })).toEqual([1, 2, 3]);
  });

  test("is read in one request if small, and not at all for a key outside its range", async () => {
    const { find, reads, bytes } = indexOf(type, contentOf([5, 6, 7, null], 1), 4);
    expect([await find(equals(4)), reads]).toEqual([[], []]);
    expect([await find(equals(5)), await find(equals(7))]).toEqual([[0], [2]]);
    expect(reads).toEqual([{ offset: 0, length: bytes.length }]);
  });

  test("rules nothing out if it lists a row outside its range", async () => {
    expect(await indexOf(type, contentOf([1, 2, 3], 2), 2).find(equals(3))).toEqual([0, 1]);
  });

  const content = contentOf([3, 1, null, 2, 3, 9, 9, 4, null, 5], 2);
  const everything: Predicate = {
    op: "or",
    children: [
      { op: "ge", field: INT, value: 2 },
      { op: "isNull", field: INT },
    ],
  };
  const outcomeOf = (bytes: Uint8Array) =>
    indexOf(type, content, 10, bytes)
      .find(everything)
      .catch((error: unknown) => {
        // An index that is corrupt is passed over, and gives no error at all.
        expect(error).toMatchObject({ code: expect.stringMatching(/UNSUPPORTED|LIMIT_EXCEEDED/), file: "/t/index/i" });
      });

  test("when damaged gives rows or an error with its name; a BTree never loses a row", async () => {
    const property = fc.asyncProperty(mutationsOf(WRITERS[type](content)), async (bytes) => {
      const rows = await outcomeOf(bytes);
      if (rows && type === "btree") expect(rows).toEqual(expect.arrayContaining([0, 2, 3, 4, 5, 6, 7, 8, 9]));
    });
    await fc.assert(property, seeded(500));
  });

  test("survives damage to its directory that has a matching checksum", async () => {
    const original = WRITERS[type](content);
    const footerStart = original.length - (type === "btree" ? 52 : 48);
    const start = type === "btree" ? original.readUInt32LE(footerStart + 20) : original.readUInt32BE(footerStart + 28);
    const directory = original.subarray(start, footerStart - 5);
    const damaged = mutationsOf(directory).filter((copy) => copy.length === directory.length);
    const property = fc.asyncProperty(damaged, fc.constantFrom(0, 0, 0, 1, 2, 3, 4), async (copy, codec) => {
      await outcomeOf(
        Buffer.concat([original.subarray(0, start), withTrailer(copy, codec), original.subarray(footerStart)]),
      );
    });
    await fc.assert(property, seeded(300));
  });

  test("is not passed over where the fault is ours", async () => {
    const spy = vi.spyOn(VarintCursor.prototype, "next").mockImplementation(() => {
      throw new TypeError("A bug");
    });
    onTestFinished(() => spy.mockRestore());
    await expect(indexOf(type, content, 10).find(everything)).rejects.toMatchObject({
      code: "INTERNAL",
      file: "/t/index/i",
    });
  });

  test("takes any bytes for a block of keys, or calls them corrupt", async () => {
    const { parseBlock } = { btree: BTREE, bitmap: BITMAP }[type];
    const blocks = fc.uint8Array({ max: 6, maxLength: 20 }).map((bytes) => withTrailer(bytes));
    await checkDamage(blocks, 300, parseBlock, { code: "CORRUPT" });
  });
});

test("a key of any bytes is decoded or called corrupt, whatever its type", async () => {
  const decoders = tableFields(fixturePath("types_parquet")).flatMap(({ type }) => keyDecoder(type) ?? []);
  const keys = fc.tuple(fc.noBias(fc.constantFrom(...decoders)), fc.uint8Array());
  await checkDamage(keys, 1000, ([decode, key]) => decode(Buffer.from(key)), { code: "CORRUPT" });
});

describe("a BTree of several columns", () => {
  const KEYS = [INT, { ...TEXT, id: 1 }, { ...DOUBLE, id: 2 }, { ...INT, id: 3, name: "m" }];
  /** Each column's values in ascending order. A row holds positions in these, so the model compares no keys. */
  const VALUES = [
    [null, -300, -1, 0, 2, 256],
    [null, "", "a", "a".repeat(200), "b", "é"].map((text) => (text === null ? null : Buffer.from(text))),
    [null, -1.5, -0, 0, 7, Number.NaN],
    [null, -2, 0, 1, 5, 9],
  ];

  function keyOf(row: number[]): Buffer {
    const parts = row.map((position, column) => {
      const part = VALUES[column][position];
      if (part === null) return Buffer.alloc(0);
      if (typeof part !== "number") return Buffer.concat([varints(part.length), part]);
      return column === 2 ? Buffer.from(Float64Array.of(part).buffer) : intKey(part);
    });
    const nullBits = row.reduce((bits, position, column) => bits | (Number(position === 0) << column), 0);
    return Buffer.concat([Buffer.of(0, nullBits), ...parts]);
  }

  function indexOfRows(rows: number[][], keysPerBlock: number) {
    const byKey = [...groupBy(rows.keys(), (row) => rows[row].join())].sort(([a], [b]) => (a < b ? -1 : 1));
    const entries = byKey.map(([, same]): [Buffer, number[]] => [keyOf(rows[same[0]]), same]);
    return indexOf(
      "btree",
      { entries, nulls: [], keysPerBlock },
      rows.length,
      undefined,
      KEYS.slice(0, rows[0].length),
    );
  }

  const position = fc.integer({ min: 1, max: 5 });
  const condition = fc.record({
    op: fc.constantFrom("eq", "eq", "in", "in", "isNull", "lt", "le", "gt", "ge", "ne", "notIn", "isNotNull"),
    at: fc.uniqueArray(position, { minLength: 1 }).map((all) => all.sort()),
  });
  type Condition = typeof condition extends fc.Arbitrary<infer T> ? T : never;

  function passes({ op, at }: Condition, held: number): boolean {
    if (op === "isNull" || held === 0) return op === "isNull" && held === 0;
    const [bound] = at;
    const lists = { in: at.includes(held), notIn: !at.includes(held), isNotNull: true };
    return {
      ...lists,
      eq: held === bound,
      ne: held !== bound,
      lt: held < bound,
      le: held <= bound,
      gt: held > bound,
      ge: held >= bound,
    }[op];
  }

  function leafOf({ op, at }: Condition, column: number): Leaf {
    const values = at.map((i) => VALUES[column][i]);
    return { op, field: KEYS[column], value: values[0], values } as Leaf;
  }

  test("gives the rows of conditions on its first column and any others", async () => {
    const row = fc.noBias(fc.nat(6 ** 4 - 1)).map((n) => [...n.toString(6).padStart(4, "0")].map(Number));
    const rows = fc.array(row, { minLength: 1, maxLength: 200, size: "max" });
    const later = fc.array(fc.array(condition, { maxLength: 2 }), { minLength: 1, maxLength: 3 });
    let narrowed = 0;
    const property = fc.asyncProperty(
      rows,
      fc.integer({ min: 1, max: 9 }),
      condition,
      later,
      async (wide, n, first, others) => {
        const conditions = [[first], ...others];
        const table = wide.map((row) => row.slice(0, conditions.length));
        const leaves = conditions.flatMap((all, column) => all.map((one) => leafOf(one, column)));
        const found = await indexOfRows(table, n).find(allOf(leaves));
        if (/^(ne|notIn|isNotNull)$/.test(first.op)) return found === undefined;
        const passing = [...table.keys()].filter((row) =>
          conditions.every((all, column) => all.every((one) => passes(one, table[row][column]))),
        );
        // Either zero of a float stands for both, and IS NULL for whatever is beside it.
        const isExact =
          !conditions[2]?.length && conditions.every((all) => all.length < 2 || all.every(({ op }) => op !== "isNull"));
        expect(found).toEqual(isExact ? passing : expect.arrayContaining(passing));
        if (passing.length > 0 && isExact) narrowed++;
      },
    );
    await fc.assert(property, seeded(250));
    expect(narrowed).toBeGreaterThan(30);
  });

  describe("that is large", () => {
    const pad = (n: number) => Buffer.from(String(n).padStart(3, "0").padEnd(1000));
    const entries = Array.from({ length: 4000 }, (_, row): [Buffer, number[]] => [
      Buffer.concat([Buffer.of(0, 0), intKey(Math.floor(row / 400)), varints(1000), pad(row % 400)]),
      [row],
    ]);
    const content = { entries, nulls: [], keysPerBlock: 100 };
    const stored = writeBTree(content);
    const second = (op: "eq" | "ge", n: number): Leaf => ({ op, field: KEYS[1], value: pad(n) });

    test.each<[string, Leaf[], number, number]>([
      ["a whole key", [equals(3), second("eq", 150)], 1, 1],
      ["a range after a value", [equals(3), second("ge", 250)], 150, 3],
      ["a prefix", [equals(3)], 400, 5],
    ])("reads only the blocks of %s", async (_, leaves, rows, blocks) => {
      const { find, reads } = indexOf("btree", content, 4000, stored, KEYS.slice(0, 2));
      expect(await find(allOf(leaves))).toHaveLength(rows);
      expect(reads.slice(1).map(({ length }) => Math.round((40 * length) / stored.length))).toEqual([blocks]);
      await find(allOf(leaves));
      expect(reads).toHaveLength(2);
    });

    test("tests a second long list key by key", async () => {
      const lists: Leaf[] = [
        { op: "in", field: INT, values: Array.from({ length: 3000 }, (_, i) => i + 9) },
        { op: "in", field: KEYS[1], values: [1, 2, 3, 399, 400].map(pad) },
      ];
      const { find } = indexOf("btree", content, 4000, stored, KEYS.slice(0, 2));
      expect(await find(allOf(lists))).toEqual([3601, 3602, 3603, 3999]);
    });
  });

  test("rules nothing out if its keys are of other columns", async () => {
    expect(await indexOf("btree", contentOf([1, 2, 3], 2), 3, undefined, [INT, KEYS[3]]).find(equals(3))).toEqual([
      0, 1, 2,
    ]);
  });

  test("decodes any bytes as a key, or calls them corrupt", async () => {
    const types = tableFields(fixturePath("types_parquet"))
      .map(({ type }) => type)
      .filter(keyDecoder);
    const keys = fc.oneof(
      fc.tuple(
        fc.shuffledSubarray(types, { minLength: 2, maxLength: 10 }),
        fc.uint8Array({ max: 3, maxLength: 40, size: "max" }),
      ),
      fc.tuple(fc.constant(KEYS.map(({ type }) => type)), mutationsOf(keyOf([1, 2, 0, 3]))),
    );
    const decode = ([parts, key]: [typeof types, Uint8Array]) => compositeDecoder(parts)?.(Buffer.from(key));
    expect((await checkDamage(keys, 500, decode, { code: "CORRUPT" })).read).toBeGreaterThan(20);
  });
});

test("a compressed block that is shorter than it states is corrupt", async () => {
  // Its size, the two lengths that precede LZ4, and an LZ4 block of two literals.
  const block = (size: number) => withTrailer(Buffer.of(size, ...Array(8).fill(0), 0x20, 7, 9), 2);
  expect([...(await unpackBlock(block(2)))]).toEqual([7, 9]);
  await expect(unpackBlock(block(3))).rejects.toMatchObject({ code: "CORRUPT" });
});

describe("a large BTree", () => {
  const ROWS = 4000;
  const keyOf = (row: number) => Buffer.from(String(row).padStart(4, "0").padEnd(1000));
  const entries = Array.from({ length: ROWS }, (_, row): [Buffer, number[]] => [keyOf(row), [row]]);
  const content = { entries, nulls: [], keysPerBlock: 100 };
  const stored = writeBTree(content);
  const is = (op: "eq" | "ge" | "le", row: number): Leaf => ({ op, field: TEXT, value: keyOf(row) });

  test("takes two requests cold, one for a new block, and none for a known one", async () => {
    const { find, reads } = indexOf("btree", content, ROWS, stored);
    const requests = async (row: number) => [await find(is("eq", row)), reads.splice(0).length];
    expect([await requests(150), await requests(2500), await requests(151)]).toEqual([
      [[150], 2],
      [[2500], 1],
      [[151], 0],
    ]);
  });

  test.each([
    ["whole after two misses", {}, [2, 2, 0, 0]],
    ["by blocks if it would fill much of the cache", { "btree-index.cache-size": "8 mb" }, [2, 1, 1, 1]],
  ])("if remote, is fetched %s", async (_, options, counts) => {
    const { find, reads, file } = indexOf("btree", content, ROWS, stored);
    file.path = "s3://bucket/index/i";
    for (const [i, row] of [150, 2500, 1000, 3999].entries()) {
      expect([await find(is("eq", row), options), reads.splice(0).length]).toEqual([[row], counts[i]]);
    }
  });

  test("reads the blocks between two bounds in one request", async () => {
    const { find, reads } = indexOf("btree", content, ROWS, stored);
    expect(await find(allOf([is("ge", 1990), is("le", 2210)]))).toHaveLength(221);
    expect(reads).toHaveLength(2);
    expect(reads[1].length).toBeLessThan(stored.length / 8);
  });

  test("leaves a wide range, or any if told so, to the data", async () => {
    const { find, reads } = indexOf("btree", content, ROWS, stored);
    expect([(await find(is("ge", 1000)))?.length, reads.length]).toEqual([ROWS, 1]);
    expect(await find(is("ge", 3990), { "btree-index.fallback-scan-max-size": "0" })).toHaveLength(ROWS);
  });

  test("shares no page with an equal path on another store", async () => {
    const reversed = { ...content, entries: entries.map(([key, [row]]): [Buffer, number[]] => [key, [row ^ 1]]) };
    const [one, other] = [indexOf("btree", content, ROWS, stored), indexOf("btree", reversed, ROWS)];
    expect(other.bytes.length).toBe(one.bytes.length);
    expect([await one.find(is("eq", 10)), await other.find(is("eq", 10))]).toEqual([[10], [11]]);
  });
});

test("string keys compare as Buffer.compare has it, however long their common start", () => {
  const tail = fc.uint8Array({ maxLength: 3 });
  const property = fc.property(fc.nat(40), tail, tail, (common, ...tails) => {
    const [a, b] = tails.map((bytes) => Buffer.concat([Buffer.alloc(common, 200), bytes]));
    expect(compareScalars(a, b)).toBe(Buffer.compare(a, b));
  });
  fc.assert(property, seeded(500));
});

test("a bitmap index in an unknown layout rules nothing out", async () => {
  for (const size of [20, 120]) {
    expect(await indexOf("bitmap", contentOf([1, 2], 2), 2, Buffer.alloc(size, 1)).find(equals(1))).toEqual([0, 1]);
  }
});

test("damaged manifest metadata is understood or passed over", () => {
  const sources = Buffer.from(
    "00000001 00000005 00000002 0001 61 0000000000000007 0002 6262 0000000000000009".replaceAll(" ", ""),
    "hex",
  );
  const snapshot = Buffer.from("44454958000000010000000000000003", "hex");
  expect(parseSourceFiles(sources)).toEqual([
    { name: "a", rowCount: 7 },
    { name: "bb", rowCount: 9 },
  ]);
  expect([parseBuildSnapshot(snapshot), parseSourceFiles(snapshot), parseBuildSnapshot(sources)]).toEqual([
    3,
    undefined,
    undefined,
  ]);
  const originals = [sources, snapshot, writeKeySummary(contentOf([1, null], 1))];
  const property = fc.property(fc.oneof(...originals.map(mutationsOf)), (bytes) => {
    for (const parse of [parseSourceFiles, parseBuildSnapshot, parseKeySummary])
      expect(() => parse(bytes)).not.toThrow();
  });
  fc.assert(property, seeded(500));
});

import { needed } from "@paimon-scan/base/option-parsers";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { checkDamage, mutationsOf, seeded } from "../../../test/support/mutate.ts";
import { writeRoaring32 } from "../../../test/support/roaring-writer.ts";
import { columnFromValues } from "../src/column/values.ts";
import { aggregatorOf } from "../src/merge/aggregate/functions.ts";
import { readRoaring32 } from "../src/selection/roaring.ts";
import { RowSelection } from "../src/selection/row-selection.ts";
import {
  commits,
  fieldsFrom,
  layoutOf,
  MemoryFile,
  mergedRows,
  type Plain,
  type Row,
  typeOf,
} from "./support/merge-table.ts";

vi.mock("../src/scan/table-file.ts", () => ({ openTableFile: async (file: never) => new MemoryFile(file) }));

const decimal = (precision: number, scale: number) => ({ kind: "decimal", precision, scale });
const ROW = typeOf({ kind: "struct", fields: fieldsFrom({ id: "int32", n: "int32", time: "string" }) });
const INTS = { kind: "list", element: typeOf("int32") };
const ROWS = { kind: "list", element: ROW };
const mapTo = (value: object) => ({ kind: "map", key: typeOf("string"), value });
const minus = (retracted: Plain) => ({ retracted });

type Input = Plain | { retracted: Plain };

/** `spec` is the function's name and then its options, as in `collect distinct=true`. */
async function aggregate(spec: string, type: string | object, inputs: Input[]) {
  const settings = `aggregate-function=${spec}`.split(" ").map((setting) => `fields.v.${setting}`.split("="));
  const options = { "merge-engine": "aggregation", ...Object.fromEntries(settings) };
  const records = inputs.map((v): ["+I" | "-U", Row] =>
    v && typeof v === "object" && "retracted" in v ? ["-U", { v: v.retracted }] : ["+I", { v }],
  );
  const [row] = await mergedRows({ columns: { k: "int32", v: type }, options }, commits(...records));
  return row.v;
}

// biome-ignore format: one case a line
const CASES: [string, string | object, Input[], Plain][] = [
  ["sum", "int8", [100, null, 27, minus(7)], 120],
  ["sum", "int64", [minus(5n), -(2n ** 40n)], -(2n ** 40n) - 5n],
  ["sum", "int64", [2n ** 53n - 1n, 2n, 2n ** 62n], 2n ** 62n + 2n ** 53n + 1n],
  ["sum", "int64", [-(2n ** 53n) - 1n, 2n], -(2n ** 53n) + 1n],
  ["sum", "int8", [127, 1], -128],
  ["sum", "int64", [2n ** 63n - 1n, 2n], 1n - 2n ** 63n],
  ["product", "int32", [2 ** 31 - 1, 2 ** 31 - 1], 1],
  ["sum", "float32", [2 ** 24, 1, 1], 2 ** 24],
  ["sum", "float64", [null, minus(0)], -0],
  ["sum", decimal(38, 2), [2n ** 64n, -3n, minus(2n ** 64n)], -3n],
  ["sum", decimal(20, 0), [10n ** 20n - 1n, 1n], null],
  ["sum", decimal(9, 2), [-150n, 25n], -125n],
  ["product", "int32", [6, -7, minus(4)], -10],
  ["product", decimal(9, 2), [105n, 150n], 158n],
  ["product", decimal(9, 2), [100n, minus(800n)], 13n],
  ["min", "string", ["😀", null, "\uffff"], "\uffff"],
  ["max", "float64", [1, Number.NaN, 2], Number.NaN],
  ["bool_and", "boolean", [true, null, false], false],
  ["bool_or", "boolean", [false, true, null], true],
  ["first_value", "int32", [null, 1], null],
  ["first_not_null_value", "int32", [null, 1, 2], 1],
  ["last_value", "int32", [1, null], null],
  ["last_non_null_value", "int32", [1, null, minus(null)], 1],
  ["last_non_null_value", "int32", [1, minus(2)], null],
  ["listagg", "string", ["a", " ", null, "b"], "a,b"],
  ["listagg distinct=true list-agg-delimiter=;", "string", ["a;b", "b;;c;c"], "a;b;c"],
  ["collect", INTS, [[1, 2], null, [1, 1], minus([1, 1])], [2, 1]],
  ["collect distinct=true", INTS, [[1, 1, null], [null, 2]], [1, null, 2]],
  ["merge_map", mapTo(typeOf("int32")), [[["a", 1], ["b", 2]], [["a", 3], ["c", 4]], minus([["b", 0]])], [["a", 3], ["c", 4]]],
  ["merge_map_with_keytime", mapTo(ROW), [[["a", [1, 1, "5"]], ["b", [2, 2, "5"]]], [["a", [3, 3, "4"]], ["b", null]]], [["a", [1, 1, "5"]]]],
  ["nested_update count-limit=2", ROWS, [[[1, 1, "x"], null], [[1, 1, "x"], [2, 2, "y"]]], [[1, 1, "x"], [1, 1, "x"]]],
  ["nested_update nested-key=id", ROWS, [[[1, 1, "x"], [2, 2, "y"]], [[1, 9, null]], minus([[2, 0, ""]])], [[1, 9, null]]],
  ["nested_update nested-key=id nested-sequence-field=n", ROWS, [[[1, 5, "x"]], [[1, 4, "y"]]], [[1, 5, "x"]]],
  ["nested_update nested-key=id nested-key-null-strategy=ignore", ROWS, [[[null, 1, "x"]], []], []],
  ["nested_partial_update nested-key=id", ROWS, [[[1, 1, "x"]], [[1, null, "y"]]], [[1, 1, "y"]]],
];

it.each(CASES)("aggregates by %s, case %#", async (spec, type, inputs, expected) => {
  expect(await aggregate(spec, type, inputs)).toEqual(expected);
});

it.each<[string, string, Input[], RegExp]>([
  ["sum sum.fail-on-overflow=true", "int8", [127, 1], /sum of column "v" overflows/],
  ["product product.fail-on-overflow=true", "int64", [2n ** 62n, 2n], /fields.v.product.fail-on-overflow/],
  ["product", "int32", [1, minus(0)], /retracts a zero/],
  ["max", "int32", [1, minus(1)], /fields.v.ignore-retract/],
])("fails where Java's %s does, case %#", async (spec, type, inputs, message) => {
  await expect(aggregate(spec, type, inputs)).rejects.toThrow(message);
});

describe("rbm32", () => {
  const { add, retract } = aggregatorOf(
    { name: "rbm32", ignoresRetractions: false },
    { id: 0, name: "v", type: typeOf("binary") },
    columnFromValues(typeOf("binary"), []),
  );
  const stretch = fc
    .tuple(
      fc.constantFrom(0, 60_000, 2 ** 18, 2 ** 32 - 2 ** 16),
      fc.nat(9),
      fc.constantFrom(1, 3, 4096, 5000),
      fc.constantFrom(1, 2),
    )
    .map(([base, start, length, step]) => Array.from({ length }, (_, i) => base + start + i * step));
  const distinct = (lists: number[][]) => [...new Set(lists.flat())].sort((a, b) => a - b);
  const values = fc.array(stretch, { maxLength: 3 }).map(distinct);

  it("gives the union", () => {
    const property = fc.property(values, values, fc.boolean(), (a, b, useRuns) => {
      const united = add(writeRoaring32(a, useRuns), writeRoaring32(b, false)) as Uint8Array;
      const { rows, byteLength } = readRoaring32(united);
      expect([rows.bounds.join(), byteLength]).toEqual([
        RowSelection.fromRows([...a, ...b]).bounds.join(),
        united.length,
      ]);
    });
    fc.assert(property, seeded(25));
  });

  it("passes a lone input through unread, and cannot retract", () => {
    const other = Buffer.from("no bitmap");
    expect([add(null, other), add(other, null)]).toEqual([other, other]);
    expect(() => add(other, other)).toThrow(/"v" has a value that rbm32 cannot merge/);
    expect(() => retract(other, other, false)).toThrow(/fields.v.ignore-retract/);
  });

  it("merges a damaged bitmap into a sound one, or fails the merge", async () => {
    const sound = writeRoaring32([1, 2, 3, 900, 70_000, 70_005, 140_000, 200_000, 300_000], true);
    const merge = (bytes: Uint8Array) => {
      const united = add(bytes, sound) as Uint8Array;
      expect(readRoaring32(united).byteLength).toBe(united.length);
    };
    expect((await checkDamage(mutationsOf(sound), 300, merge, { code: "MERGE_FAILED" })).read).toBeGreaterThan(20);
  });
});

it("feeds a late record to its group's function with the arguments swapped", async () => {
  const options = {
    "merge-engine": "partial-update",
    "fields.at.sequence-group": "v",
    "fields.v.aggregate-function": "listagg",
  };
  const runs = commits(["+I", { at: 2, v: "b" }], ["+I", { at: 1, v: "a" }], ["+I", { at: 3, v: "c" }]);
  expect(await mergedRows({ columns: { k: "int32", at: "int32", v: "string" }, options }, runs)).toEqual([
    { k: 1, at: 3, v: "a,b,c" },
  ]);
});

it.each<[Record<string, string>, string]>([
  [{ "merge-engine": "newest" }, "merge-engine"],
  [{ "sequence.field": "gone" }, "sequence.field"],
  [{ "merge-engine": "aggregation", "fields.v.aggregate-function": "hll_sketch" }, "fields.v.aggregate-function"],
  [
    { "merge-engine": "aggregation", "fields.default-aggregate-function": "rbm64" },
    "fields.default-aggregate-function",
  ],
  [{ "merge-engine": "partial-update", "fields.v.sequence-group": "k" }, "fields.v.sequence-group"],
])("refuses %j by the option's name", (options, option) => {
  const table = { columns: { k: "int32", v: "binary" }, options };
  expect(() => needed(layoutOf(table).merge?.functions[1])).toThrow(expect.objectContaining({ option }));
});

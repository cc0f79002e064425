import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { canonicalRows } from "../test/support/expected-arrow.ts";
import { type Row, type RowKind, sortedLines, type TypeJson, type Value } from "../test/support/expected-values.ts";
import { createRuntime } from "../test/support/runtime.ts";
import { scratchFolder } from "../test/support/scratch.ts";
import { Random, times } from "./data/random.ts";
import { notNull } from "./data/types.ts";
import { randomValue, type Spread } from "./data/values.ts";
import { create, write } from "./fixtures/fixture.ts";
import { randomBitmap } from "./fixtures/rare-layouts.ts";
import { JavaDriver, JavaError } from "./java/driver.ts";
import { arrayOf, fields, mapOf, rowOf } from "./java/steps.ts";
import { withSortedArrays } from "./judge/compare.ts";

// The functions, options and values that the judge does not draw.

const java = new JavaDriver();
const runtime = await createRuntime({ workers: 1 });
afterAll(() => Promise.all([java.close(), runtime.close()]));

interface Case {
  spread?: Spread;
  /** Values to draw from, in the place of a spread. */
  values?: Value[];
  retracts?: boolean;
  /** Java gives the elements in the order of a hash table. */
  unordered?: boolean;
  /** No record is late: which rows would then make the limit depends on that order too. */
  inOrder?: boolean;
  fails?: boolean;
}

const FAILED = "failed";
const ITEMS = arrayOf(rowOf({ k: "TINYINT", at: "INT", v: "STRING" }));
const TIMED = mapOf("BOOLEAN", rowOf({ at: "STRING", v: "INT", last: "STRING" }));
const HASHED = { unordered: true };
const KEYED = { unordered: true, retracts: true };

const bitmaps = (count: number, lengths?: number[]) => times(count, (seed) => randomBitmap(new Random(seed), lengths));

const CASES: [spec: string, type: TypeJson, Case][] = [
  ["sum", "DECIMAL(18, 2)", { spread: "edge", retracts: true }],
  ["sum", "DECIMAL(38, 2)", { spread: "edge", retracts: true }],
  ["sum", "DECIMAL(3, 1)", { spread: "wide", retracts: true }],
  ["sum", "FLOAT", { spread: "edge", retracts: true }],
  ["sum", "BIGINT", { values: ["9007199254740991", "-9007199254740993", "2", "-1"], retracts: true }],
  ["sum", "TINYINT", { spread: "edge", retracts: true }],
  ["sum", "BIGINT", { spread: "edge", retracts: true }],
  ["sum sum.fail-on-overflow=true", "INT", { spread: "edge", fails: true }],
  ["product", "INT", { values: [-7, -1, 2, 3, 30], retracts: true }],
  ["product", "DOUBLE", { spread: "edge", retracts: true }],
  ["product", "DECIMAL(6, 2)", { values: ["0.50", "-1.25", "8.00", "640.00", "0.01"], retracts: true }],
  ["product", "BIGINT", { spread: "wide" }],
  ["product product.fail-on-overflow=true", "SMALLINT", { spread: "edge", fails: true }],
  ...["DOUBLE", "BYTES", "BOOLEAN", "CHAR(3)"].map((type): (typeof CASES)[0] => ["max", type, { spread: "edge" }]),
  ["min", "FLOAT", { spread: "edge" }],
  ["listagg", "STRING", { values: ["", " ", "\u00a0", "\u2003", "\u001f", "a", "a,b"] }],
  ["listagg distinct=true", "STRING", { values: ["", ",", "a,,b", "b, ,a", "a,a", "c,"] }],
  ["listagg distinct=true list-agg-delimiter=", "STRING", { values: ["a b", "b  c", "ab", " a"] }],
  ["collect", arrayOf("DOUBLE"), { spread: "edge", retracts: true }],
  ["collect distinct=true", arrayOf("DOUBLE"), { spread: "edge", ...KEYED }],
  ["collect distinct=true", arrayOf("BYTES"), KEYED],
  ["collect distinct=true", arrayOf(notNull(rowOf({ a: "BOOLEAN", b: "BOOLEAN" }))), KEYED],
  ["collect", arrayOf("BYTES"), { retracts: true }],
  ["rbm32", "BYTES", { values: bitmaps(300) }],
  ["rbm32 ignore-retract=true", "BYTES", { values: bitmaps(20, [3, 2047, 2048, 4095, 4097]), retracts: true }],
  ["rbm32", "BYTES", { values: bitmaps(3), retracts: true, fails: true }],
  ["rbm32", "BYTES", { values: ["00", "ff0102"], fails: true }],
  ["merge_map", mapOf("BYTES", "INT"), { retracts: true }],
  ["merge_map_with_keytime", TIMED, {}],
  ["merge_map_with_keytime ts-field=at", TIMED, { spread: "edge" }],
  ["nested_update count-limit=3", ITEMS, { retracts: true }],
  ["nested_update nested-key=k count-limit=3", ITEMS, { ...KEYED, inOrder: true }],
  ["nested_update nested-key=k nested-sequence-field=at", ITEMS, KEYED],
  ["nested_update nested-key=k,at nested-key-null-strategy=ignore", ITEMS, KEYED],
  ["nested_update nested-key=k nested-key-null-strategy=error", ITEMS, { fails: true }],
  ["nested_partial_update nested-key=k", ITEMS, HASHED],
  ["nested_partial_update nested-key=k nested-key-null-strategy=ignore", ITEMS, HASHED],
];

const ENGINES = {
  aggregation: { "merge-engine": "aggregation" },
  "a sequence group": { "merge-engine": "partial-update", "fields.at.sequence-group": "v" },
};

test.each(CASES)("%s of %j", async (spec, type, { spread = "small", values, retracts, unordered, inOrder, fails }) => {
  const settings = `aggregate-function=${spec}`.split(" ").map((setting) => `fields.v.${setting}`.split("="));
  const kinds: RowKind[] = retracts ? ["+I", "+I", "+U", "-U", "-D"] : ["+I"];
  for (const [engine, engineOptions] of Object.entries(ENGINES)) {
    const random = new Random(5);
    const path = join(scratchFolder(), "table");
    const options = { bucket: "1", "write-only": "true", ...engineOptions, ...Object.fromEntries(settings) };
    await java.apply(path, create(fields({ k: "INT", at: "INT", v: type }), options, { primaryKeys: ["k"] }));
    for (let commit = 0; commit < 3; commit++) {
      const keys = times(100, Number).filter(() => random.chance(0.8));
      const value = () => (values ? random.pick([null, ...values]) : randomValue(random, type, spread));
      const rows = keys.map((key) => [key, inOrder ? commit : random.int(0, 3), value()]);
      await java.apply(path, write(rows, { kinds: keys.map(() => random.pick(kinds)) }));
    }
    const lines = (rows: Row[]) => sortedLines(withSortedArrays(rows, unordered ? [2] : []));
    const theirs = await java.read(path).then(
      ({ rows }) => lines(rows),
      (error) => (error instanceof JavaError && fails ? FAILED : Promise.reject(error)),
    );
    const ours = await canonicalRows((await runtime.openTable(path)).scan()).then(lines, (error) =>
      error.code === "MERGE_FAILED" ? FAILED : Promise.reject(error),
    );
    expect.soft(theirs === FAILED).toBe(fails ?? false);
    expect.soft(ours, engine).toEqual(theirs);
  }
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { columnFromValues } from "../src/column/values.ts";
import { flagLastOfKeys, groupByKey } from "../src/merge/group-by-key.ts";
import { compareScalars, type Scalar } from "../src/types/scalar.ts";
import { typeOf } from "./support/merge-table.ts";

type Key = (Scalar | null)[];

/** Values on both sides of each place where a rank runs out of bits. */
const around = (bits: number[]) =>
  fc
    .tuple(fc.constantFrom(...bits), fc.constantFrom(1n, -1n), fc.bigInt(-2n, 1n))
    .map(([bit, sign, step]) => sign * 2n ** BigInt(bit) + step);
const texts = fc
  .tuple(fc.constantFrom(0, 6, 7, 8, 17), fc.array(fc.constantFrom(0, 1, 255), { maxLength: 3 }))
  .map(([length, tail]) => Uint8Array.from([...Buffer.alloc(length, "k"), ...tail]));

const COLUMNS: [string | object, fc.Arbitrary<Scalar | null>][] = [
  ["boolean", fc.boolean()],
  ["int8", fc.integer({ min: -128, max: 127 })],
  ["int16", fc.constantFrom(-256, 0, 512)],
  ["int32", around([0, 8, 30]).map(Number)],
  ["int32", fc.constantFrom(null, 0, 1)],
  ["int64", around([0, 31, 32])],
  ["int64", around([53, 63]).map((value) => BigInt.asIntN(64, value))],
  [{ kind: "decimal", precision: 38, scale: 0 }, around([0, 63, 64, 100])],
  ["float64", fc.constantFrom(-1, -0, 0, Infinity, Number.NaN)],
  ["binary", texts],
  ["binary", texts.map((text) => Uint8Array.from([...Buffer.from("a long prefix"), ...text.subarray(-3)]))],
];

function compare(a: Key, b: Key): number {
  const differences = a.map((x, i) => {
    const y = b[i];
    return x === null || y === null ? +(y === null) - +(x === null) : compareScalars(x, y);
  });
  return differences.find((difference) => difference !== 0) ?? 0;
}

const scenarios = fc.array(fc.constantFrom(...COLUMNS), { minLength: 1, maxLength: 3 }).chain((columns) => {
  const run = fc.array(fc.tuple(...columns.map(([, values]) => values)), { maxLength: 12, size: "max" });
  return fc.record({
    types: fc.constant(columns.map(([type]) => typeOf(type))),
    runs: fc.array(run, { minLength: 1, maxLength: 6 }),
    unsortedRun: fc.nat(20),
  });
});

it("groups as a plain stable sort does, and notices any run that is out of order", () => {
  let flagged = 0;
  const agrees = fc.property(scenarios, ({ types, runs: drawn, unsortedRun }) => {
    const runs = drawn.map((run, i) => (i === unsortedRun ? run : run.toSorted(compare)));
    const keys = runs.flat();
    const columns = types.map((type, i) =>
      columnFromValues(
        type,
        keys.map((key) => key[i]),
      ),
    );
    const runEnds = runs.map((_, i) => runs.slice(0, i + 1).flat().length);
    const [groups, flags] = [groupByKey(columns, runEnds), flagLastOfKeys(columns, runEnds)];
    if (runs.some((run) => run.some((key, i) => i > 0 && compare(run[i - 1], key) > 0))) {
      return void expect([groups, flags]).toEqual([undefined, undefined]);
    }
    const records = [...keys.keys()].sort((a, b) => compare(keys[a], keys[b]));
    const starts = [...keys.keys()].filter((at) => at === 0 || compare(keys[records[at - 1]], keys[records[at]]) < 0);
    expect(groups && [[...groups.records], [...groups.starts.subarray(0, groups.keyCount + 1)]]).toEqual([
      records,
      [...starts, keys.length],
    ]);
    if (!flags) return;
    expect([...flags]).toEqual(keys.map((key, i) => +(keys.findLastIndex((other) => compare(key, other) === 0) === i)));
    flagged++;
  });
  fc.assert(agrees, seeded(1000));
  expect(flagged).toBeGreaterThan(100);
});

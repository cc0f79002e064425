import { statsAsRead } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import type { Leaf } from "@paimon-scan/reader/predicate/predicate";
import type { DataType } from "@paimon-scan/reader/types/data-type";
import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { writeRow } from "../src/binary-row/write.ts";
import { readStats, StatsInPlace } from "../src/manifest/stats.ts";
import { integerSpansOf, liesOutside } from "../src/scan/integer-spans.ts";

const ROWS = 5;
const near = (centres: bigint[]) =>
  fc.tuple(fc.constantFrom(...centres), fc.bigInt(-2n, 2n)).map(([centre, by]) => centre + by);
const ints = near([0n, 300n, 2n ** 31n - 3n, 3n - 2n ** 31n]).map(Number);
const longs = near([0n, 2n ** 31n, -(2n ** 32n), 2n ** 53n, -(2n ** 53n), 2n ** 59n]);
/** Around the edges of the 36 hours by which an ORC file's times may have moved. */
const times = (perSecond: bigint) =>
  near([0n, 1n, 129_600n, 129_601n, 129_602n, -129_600n, -(10n ** 9n)].map((n) => n * perSecond));
const TYPES: [object, fc.Arbitrary<number | bigint>][] = [
  [{ kind: "int32" }, ints],
  [{ kind: "date" }, ints],
  [{ kind: "int64" }, longs],
  [{ kind: "decimal", precision: 18, scale: 2 }, longs],
  [{ kind: "decimal", precision: 19, scale: 2 }, longs],
  [{ kind: "float64" }, ints],
  [{ kind: "timestamp", precision: 3 }, times(1000n)],
  [{ kind: "timestamp", precision: 6 }, times(10n ** 6n)],
  [{ kind: "timestamp", precision: 9 }, times(10n ** 9n)],
];

const cases = fc.constantFrom(...TYPES).chain(([type, value]) => {
  const ascending = fc.uniqueArray(value, { maxLength: 4 }).map((all) => all.sort((a, b) => (a < b ? -1 : 1)));
  const bound = fc.record({
    value: fc.option(value, { freq: 12 }),
    damage: fc.option(fc.tuple(fc.nat(27), fc.nat(255)), { freq: 2 }),
    cut: fc.constantFrom(0, 0, 0, 0, 0, 0, 1, 1000),
  });
  return fc.record({
    type: fc.constant({ nullable: true, ...type } as DataType),
    position: fc.constantFrom(0, 1, 9, 60),
    bounds: fc.tuple(bound, bound),
    nullCount: fc.constantFrom(0, 0, 1, Number.NaN, undefined, -1, ROWS, ROWS + 1),
    test: fc.oneof(
      fc.record({ op: fc.constantFrom("eq", "ne", "lt", "le", "gt", "ge"), value }),
      fc.record({ op: fc.constantFrom("in", "notIn"), values: ascending }),
      fc.record({ op: fc.constant("within"), edges: ascending, startsInside: fc.boolean() }),
    ),
  });
});

test("bounds that lie outside a filter's span are of files that judging them rules out", () => {
  const ruledOut = new Map<string, number>();
  const property = fc.property(cases, ({ type, position, bounds, nullCount, test }) => {
    const [min, max] = bounds.map(({ value, damage, cut }) => {
      const row = writeRow(Array(position + 1).fill(type), [...Array(position).fill(null), value]);
      if (damage) row[damage[0]] = damage[1];
      return row.subarray(0, Math.max(0, row.length - cut));
    });
    const nullCounts = new Float64Array(position + 2).fill(nullCount ?? 0, position + 1);
    const arrays = { blobs: Buffer.concat([Buffer.of(7), min, max, Buffer.alloc(16)]), nullCounts };
    const countsEnd = nullCounts.length - (nullCount === undefined ? 1 : 0);
    const stats = new StatsInPlace(arrays, 1, 1 + min.length, 1 + min.length + max.length, 1, countsEnd);
    const leaf = { ...test, field: { id: 0, name: "x", type } } as Leaf;
    if (!integerSpansOf(leaf, () => position).some((span) => liesOutside(stats, span, ROWS))) return;
    const name = type.kind === "timestamp" ? `timestamp ${type.precision}` : type.kind;
    ruledOut.set(name, (ruledOut.get(name) ?? 0) + 1);
    expect(judge(leaf, () => statsAsRead(readStats(stats, position, type, ROWS), type, "data.orc"))).toBe("none");
  });
  fc.assert(property, seeded(25_000));
  expect(ruledOut.size).toBe(7);
  expect(Math.min(...ruledOut.values())).toBeGreaterThan(5);
});

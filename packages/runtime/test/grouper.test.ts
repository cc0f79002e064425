// The kernels of a grouping, on plain and dictionary columns, against a map of lists.
import { withPauses } from "@paimon-scan/base/steps";
import type { Column } from "@paimon-scan/reader/column/column";
import { columnFromValues, columnValues } from "@paimon-scan/reader/column/values";
import type { Aggregate } from "@paimon-scan/reader/expression/answer";
import { getHeap } from "@paimon-scan/reader/kernels/heap";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import fc from "fast-check";
import { expect, test } from "vitest";
import { useStrictHeaps } from "../../../test/support/strict-heap.ts";
import { resultsOf } from "../src/answers/accumulators.ts";
import { Grouper } from "../src/answers/grouper.ts";

useStrictHeaps();

type Value = number | bigint | null;

const typeOf = (kind: string) => ({ kind, nullable: true }) as DataType;
const SUMS: Record<string, DataType> = {
  int8: typeOf("int64"),
  int32: typeOf("int64"),
  float64: typeOf("float64"),
};
const VALUES: Record<string, fc.Arbitrary<Value>> = {
  int8: fc.integer({ min: -128, max: 127 }),
  int32: fc.integer(),
  int64: fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.constantFrom(-(2n ** 63n), 2n ** 63n - 1n)),
  float32: fc.float(),
  // Quarters, whose sums are exact.
  float64: fc.oneof(
    fc.integer().map((n) => n / 4),
    fc.constantFrom(Number.NaN, Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY),
  ),
};

function columnOf(type: DataType, values: Value[], isCoded: boolean): Column {
  if (!isCoded) return columnFromValues(type, values);
  const distinct = values.filter((value, i) => value !== null && values.findIndex((v) => Object.is(v, value)) === i);
  const codes = Int32Array.from(values, (value) => distinct.findIndex((v) => Object.is(v, value)));
  return { layout: "dictionary", length: values.length, codes, dictionary: columnFromValues(type, distinct) } as never;
}

/** NaN is greatest, and -0 is below 0. */
function compare(a, b): number {
  if (Number.isNaN(a) || Number.isNaN(b)) return +Number.isNaN(a) - +Number.isNaN(b);
  return a === b ? +Object.is(b, -0) - +Object.is(a, -0) : a < b ? -1 : 1;
}

test.each(Object.keys(VALUES))("aggregates of %s by up to four keys are those of each group's values", async (kind) => {
  const key = fc.option(fc.integer({ min: 0, max: 2 }));
  const row = fc.tuple(fc.option(VALUES[kind], { freq: 3 }), key, key, key, key);
  const batch = fc.tuple(fc.array(row, { minLength: 1, maxLength: 40 }), fc.nat(31));
  const property = fc.asyncProperty(fc.nat(4), fc.array(batch, { minLength: 1 }), async (keyCount, batches) => {
    const fields: Field[] = [0, 1, 2, 3, 4].map((id) => ({ id, name: `c${id}`, type: typeOf(id ? "int32" : kind) }));
    const [argument, ...keys] = fields.map((field) => ({ op: "column", field, type: field.type }) as const);
    const aggregates: Aggregate[] = [
      { kind: "count", argument: undefined, type: typeOf("int64") },
      { kind: "count", argument, type: typeOf("int64") },
      { kind: "min", argument, type: argument.type },
      { kind: "max", argument, type: argument.type },
      ...(SUMS[kind] ? [{ kind: "sum", argument, type: SUMS[kind] } as const] : []),
    ];
    const grouper = new Grouper({ kind: "group", grouping: { keys: keys.slice(0, keyCount), aggregates } }, fields);
    for (const [rows, codedBits] of batches) {
      const valuesAt = (i: number) => rows.map((values) => values[i]);
      const columns = fields.map(({ type }, i) => columnOf(type, valuesAt(i), (codedBits >> i) % 2 === 1));
      await withPauses(grouper.add({ rowCount: rows.length, columns }), undefined);
    }
    const [{ rowCount, columns }] = await withPauses(grouper.finish(), undefined);
    grouper[Symbol.dispose]();
    expect(getHeap().isIdle).toBe(true);

    const keyValues = columns.slice(1, 1 + keyCount).map((column) => columnValues(column, typeOf("int32")));
    const results = aggregates.map((one, i) => columnValues(resultsOf(one, columns[1 + keyCount + i]), one.type));
    const found = Array.from({ length: rowCount }, (_, group): [string, unknown[]] => [
      keyValues.map((values) => values[group]).join(),
      results.map((values) => values[group]),
    ]);
    const lists = new Map<string, Value[]>();
    for (const [value, ...rest] of batches.flatMap(([rows]) => rows)) {
      const name = rest.slice(0, keyCount).join();
      lists.set(name, [...(lists.get(name) ?? []), value]);
    }
    const expected = [...lists].map(([name, all]): [string, unknown[]] => {
      const values = all.filter((value) => value !== null).sort(compare);
      const total = values.reduce((sum: number, value) => sum + Number(value), 0);
      const sum = values.length === 0 ? null : kind === "float64" ? total : SUMS[kind] && BigInt(total);
      const answers = [BigInt(all.length), BigInt(values.length), values[0] ?? null, values.at(-1) ?? null, sum];
      return [name, answers.slice(0, aggregates.length)];
    });
    expect([rowCount, new Map(found)]).toEqual([lists.size, new Map(expected)]);
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
});

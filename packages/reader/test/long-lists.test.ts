import { STEP_ITEMS } from "@paimon-scan/base/steps";
import fc from "fast-check";
import { expect, test } from "vitest";
import { col, or } from "../src/sql/filter.ts";
import { RUN_ITEMS } from "../src/sql/tokens.ts";
import { bindFilter, bindInSteps } from "./support/bind-filter.ts";
import { parseSql } from "./support/parse-sql.ts";

const FIELDS = [
  { id: 0, name: "n", type: { kind: "int64", nullable: true } },
  { id: 1, name: "s", type: { kind: "string", nullable: true } },
  { id: 2, name: "d", type: { kind: "date", nullable: true } },
];
const range = (length) => Array.from({ length }, (_, i) => i);
const day = (i) => new Date(i * 86_400_000).toISOString().slice(0, 10);
const bytes = (text) => [...Buffer.from(text)].join();

/** Each gives an item's SQL, the value that it stands for, and its parameter if it is a mark. */
const SPELLINGS = {
  n: [
    (i) => [`${i}`, BigInt(i)],
    (i) => [`-${i}.0`, BigInt(-i)],
    (i) => [`+${i}E1`, BigInt(i * 10)],
    (i) => [`'${i}'`, BigInt(i)],
    (i) => ["?", BigInt(i), i],
    () => ["NULL"],
  ],
  s: [
    (i) => [`'é, ${i})'`, bytes(`é, ${i})`)],
    (i) => [`'${i}'','''`, bytes(`${i}','`)],
    (i) => [`'${"''".repeat(20)}${i}'`, bytes(`${"'".repeat(20)}${i}`)],
    (i) => [`X'${Buffer.from(`${i}`).toString("hex")}'`, bytes(`${i}`)],
    (i) => ["?", bytes(`?${i}`), [`?${i}`]],
  ],
  d: [(i) => [`DATE '${day(i)}'`, i], (i) => [`date'${day(i)}'`, i], (i) => [`'${day(i)}'`, i]],
};

test("a long list holds exactly its items, however they are spelled", () => {
  const lengths = fc.constantFrom(1, 2, RUN_ITEMS - 1, RUN_ITEMS, RUN_ITEMS + 1, 3 * RUN_ITEMS);
  const stretches = fc.array(fc.tuple(fc.nat(), lengths), { minLength: 1, maxLength: 5 });
  const check = (column, stretches, comma) => {
    let next = 0;
    const spellings = SPELLINGS[column];
    const items = stretches.flatMap(([way, length]) =>
      range(length).map(() => spellings[way % spellings.length](next++)),
    );
    const params = items.filter(([sql]) => sql === "?").map(([, , param]) => param);
    const bound = bindFilter(parseSql(`${column} IN (${items.map(([sql]) => sql).join(comma)})`, params), FIELDS);
    const values = bound.values ?? ("value" in bound ? [bound.value] : []);
    const expected = new Set(items.flatMap(([, value]) => value ?? []));
    expect(values.map(String).sort()).toEqual([...expected].map(String).sort());
  };
  const commas = fc.constantFrom(",", ", ", " ,\n\t");
  fc.assert(fc.property(fc.constantFrom("n", "s", "d"), stretches, commas, check), { seed: 1, numRuns: 150 });
});

test.each(["1 2", "", "not", "'open", "x'abc'", "x'zz'", "1e", "?"])(
  "the item `%s` of a long list fails at once",
  (item) => {
    const [before, after] = [range(700).join(), range(700).join()];
    const failure = (sql) => {
      try {
        parseSql(sql);
      } catch ({ message }) {
        const [, position, rest] = /position (\d+) (.*)/.exec(message);
        return [Number(position) - sql.lastIndexOf(`,${item},0,`), rest];
      }
      throw new Error("It was accepted.");
    };
    expect(failure(`n IN (${before},${item},${after})`)).toEqual(failure(`n IN (5,${item},${after})`));
  },
);

test("each mark of a long list needs its value, and each value its mark", () => {
  const sql = `n IN (${range(1000).fill("?")})`;
  expect(() => parseSql(sql, range(600))).toThrow(`position ${7 + 2 * 600} `);
  expect(() => parseSql(sql, range(1000).with(400, undefined))).toThrow(`position ${7 + 2 * 400} `);
  expect(() => parseSql(sql, range(1001))).toThrow('1000 "?" but was given 1001');
});

test.each([
  ["a list", (values) => col("n").in(values)],
  ["a list in SQL", (values) => parseSql(`n IN (${values})`)],
  ["many alternatives", (values) => or(...values.map((value) => col("n").gt(value)))],
])("%s is bound in steps if it is long, and in one if it is short", (_, filterOf) => {
  const pausesFor = (count) => [...bindInSteps(filterOf(range(count)), FIELDS)].length;
  expect(pausesFor(100)).toBe(0);
  expect(pausesFor(10 * STEP_ITEMS)).toBeGreaterThanOrEqual(9);
});

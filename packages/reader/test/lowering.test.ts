// Sets of ranges, and the tests of columns that computed values are turned into, against trying every value.
import { atOnce } from "@paimon-scan/base/steps";
import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { columnFromValues, valueAt } from "../src/column/values.ts";
import { evaluate, selectRows } from "../src/expression/evaluate.ts";
import { judge } from "../src/predicate/judge.ts";
import { testScalar } from "../src/predicate/meaning.ts";
import { asComparisons, combined } from "../src/predicate/ranges.ts";
import { scopeOf } from "../src/sql/bind-filter.ts";
import { bindValue } from "../src/sql/bind-value.ts";
import { Parameters, parseSelect } from "../src/sql/parse.ts";
import { Names } from "../src/sql/scope.ts";
import { formatScalar } from "../src/types/format-value.ts";
import { bindFilter } from "./support/bind-filter.ts";
import { parseSql } from "./support/parse-sql.ts";

const fieldOf = (type) => ({ id: 1, name: "x", type: { ...type, nullable: true } });
const upTo = (count, from = 0) => Array.from({ length: count }, (_, i) => from + i);
const OPERATORS = {
  "=": (a, b) => a === b,
  "<>": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};
const operator = fc.constantFrom(...Object.keys(OPERATORS));

async function passing(predicate, field, values) {
  const column = columnFromValues(field.type, values);
  return [...(await selectRows(predicate, () => column, values.length))];
}

test("combined sets hold the values that all of them hold, or any", async () => {
  const field = fieldOf({ kind: "int8" });
  const values = upTo(24, -2);
  const edges = fc.uniqueArray(fc.nat(19), { maxLength: 6 }).map((own) => own.sort((a, b) => a - b));
  const sets = fc.array(fc.record({ edges, startsInside: fc.boolean() }), { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(fc.constantFrom("and" as const, "or" as const), sets, async (op, given) => {
    const holds = (value) => (set) => set.edges.reduce((inside, edge) => inside !== edge <= value, set.startsInside);
    const expected = values.flatMap((value, i) => (given[op === "and" ? "every" : "some"](holds(value)) ? i : []));
    const set = atOnce(combined(op, given));
    expect(await passing(asComparisons(field, set), field, values)).toEqual(expected);
    expect(values.flatMap((value, i) => (testScalar({ op: "within", field, ...set }, value) ? i : []))).toEqual(
      expected,
    );
  });
  await fc.assert(property, seeded(300));
});

/** Each type's values in ascending order, with neighbours and both ends, as SQL and as they are held. */
const LADDERS = [
  [{ kind: "int8" }, [-128, -127, -1, 0, 1, 2, 3, 126, 127]],
  [{ kind: "int64" }, [-(2n ** 63n), -(2n ** 32n), -1n, 0n, 1n, 2n ** 31n, 2n ** 32n, 2n ** 53n + 1n, 2n ** 63n - 1n]],
  [{ kind: "uint64" }, [0n, 1n, 2n ** 63n - 1n, 2n ** 63n, 2n ** 64n - 1n]],
  [
    { kind: "decimal", precision: 30, scale: 2 },
    [1n - 10n ** 30n, -(2n ** 64n), -1n, 0n, 1n, 2n ** 64n, 10n ** 30n - 1n],
  ],
  [{ kind: "float64" }, [-Infinity, -Number.MAX_VALUE, -1, -5e-324, -0, 0, 5e-324, 1, Number.MAX_VALUE, Infinity, NaN]],
  [{ kind: "float32" }, [-Infinity, -1, -0, 0, 2 ** -149, 1, 1 + 2 ** -23, Infinity, NaN]],
  [
    { kind: "string" },
    ["", "\0", "a", "a\0", "a\0\0", "ab", "\uffff", "😀"].map((text) => new TextEncoder().encode(text)),
  ],
] as const;

test.each(LADDERS)("many ranges of %j pass the values within them, and statistics lose none", async (type, ladder) => {
  const field = fieldOf(type);
  const rung = fc.nat(ladder.length - 1);
  const term = fc.array(fc.tuple(operator, rung), { minLength: 2, maxLength: 3 });
  const terms = fc.array(term, { minLength: 8, maxLength: 12 });
  const property = fc.asyncProperty(terms, fc.boolean(), rung, rung, async (given, negated, low, high) => {
    // One equality in each term keeps the union from being everything.
    const parts = given.map(([[, at], ...rest], i) =>
      i % 4 === 0 ? rest.concat([["<", at]]) : rest.concat([["=", at]]),
    );
    const sql = `${negated ? "NOT" : ""} (${parts.map((part) => part.map(([op]) => `x ${op} ?`).join(" AND ")).join(" OR ")})`;
    const params = parts
      .flat()
      .map(([, at]) => (Object.is(ladder[at], -0) ? "-0" : formatScalar(ladder[at], field.type)));
    const predicate = bindFilter(parseSql(sql, params), [field]);
    const holds = (i) => parts.some((part) => part.every(([op, at]) => OPERATORS[op](i, at))) !== negated;
    expect(await passing(predicate, field, [...ladder, null])).toEqual(upTo(ladder.length).filter(holds));
    const within = upTo(ladder.length).filter((i) => i >= low && i <= high);
    const verdict = judge(predicate, () => ({ rowCount: 9, nullCount: 0, min: ladder[low], max: ladder[high] }));
    if (verdict !== "some") expect(within.filter(holds)).toEqual(verdict === "all" ? within : []);
  });
  await fc.assert(property, seeded(40));
});

const NUMBER_FORMS = [
  ...["$ + 100Y", "$ - 3", "3 - $", "$ * 2Y", "$ * -2", "$ * 0", "$ * 0.7", "$ / 3", "$ % 5", "-($)", "abs($)"],
  ...["round($, -1)", "round($, 1)", "floor($)", "ceil($)", "coalesce($, 5)", "CAST($ AS TINYINT)", "CAST($ AS FLOAT)"],
  ...["CAST($ AS DECIMAL(3, 1))", "TRY_CAST($ AS DECIMAL(2, 1))"],
].map((form) => `(${form})`);
const TIME_FORMS = [
  ...["date($)", "date_trunc('hour', $)", "date_trunc('day', $)", "date_trunc('month', $)", "trunc($, 'week')"],
  ...["($ + INTERVAL 1 DAY)", "($ - INTERVAL 90 MINUTES)", "($ + INTERVAL 1 MONTH)", "add_months($, 1)", "last_day($)"],
  ...["CAST($ AS TIMESTAMP_NTZ)", "CAST($ AS TIMESTAMP)", "CAST($ AS TIMESTAMP(0))"],
];
const TIME_ENDS = ["$", "$", "$", "year($)", "unix_timestamp($)", "datediff($, '2000-01-01')", "hour($)"];
/** Every 20 minutes around a change of the clocks, and the instant before each. */
const around = (time) =>
  upTo(150, -75).flatMap((i) => [0, -1].map((less) => BigInt(Date.parse(time) + i * 1_200_000 + less)));
const nested = (forms, ends = ["$"]) =>
  fc
    .tuple(fc.array(fc.constantFrom(...forms), { minLength: 1, maxLength: 3 }), fc.constantFrom(...ends))
    .map(([chain, end]) => [...chain, end].reduce((inner, form) => form.replace("$", inner), "x"));
const INSTANT = { kind: "timestamp", precision: 3, zoned: true };

test.each([
  [{ kind: "int8" }, "UTC", upTo(256, -128), nested(NUMBER_FORMS)],
  [{ kind: "decimal", precision: 3, scale: 2 }, "UTC", upTo(400, -200).map(BigInt), nested(NUMBER_FORMS)],
  [{ kind: "date" }, "America/Sao_Paulo", upTo(100, 17_800), nested(TIME_FORMS, TIME_ENDS)],
  [{ ...INSTANT, zoned: false }, "America/New_York", around("2024-03-10T02:00Z"), nested(TIME_FORMS, TIME_ENDS)],
  [INSTANT, "UTC", around("1970-01-01T00:00Z"), nested(TIME_FORMS, TIME_ENDS)],
  [INSTANT, "America/New_York", around("2024-11-03T06:00Z"), nested(TIME_FORMS, TIME_ENDS)],
  // The clocks went back across midnight, and so did the date.
  [INSTANT, "America/St_Johns", around("2006-10-29T02:31Z"), nested(TIME_FORMS, TIME_ENDS)],
  [INSTANT, "Pacific/Apia", around("2011-12-30T10:00Z"), nested(TIME_FORMS, TIME_ENDS)],
])("a test of a function of %j in %s passes the rows whose values pass it", async (type, zone, values, subjects) => {
  const field = fieldOf(type);
  const row = fc.noBias(fc.nat(values.length - 1));
  const property = fc.asyncProperty(
    subjects,
    fc.oneof(operator, fc.constant("IN")),
    row,
    row,
    async (sql, op, ...rows) => {
      const { term } = parseSelect(sql, new Parameters()).items[0];
      const subject = bindValue(term, scopeOf(new Names([field], zone), "select"));
      const computed = (own) => {
        const column = atOnce(evaluate(subject, () => columnFromValues(field.type, own), own.length));
        return own.map((_, i) => valueAt(column, subject.type, i));
      };
      const attempt = (own) => {
        try {
          return computed(own);
        } catch (error) {
          if (error.code !== "EVALUATION_FAILED") throw error;
          return own.length === 1 ? [undefined] : own.flatMap((value) => attempt([value]));
        }
      };
      const inputs = [...values, null];
      const results = attempt(inputs);
      const [a, b] = rows.map((at) => results[at]);
      fc.pre(a != null && b != null);
      const params = (op === "IN" ? [a, b] : [a]).map((value) => formatScalar(value, subject.type));
      const predicate = bindFilter(parseSql(`${sql} ${op} ${op === "IN" ? "(?, ?)" : "?"}`, params), [field], zone);
      const holds = (value) => value !== null && (op === "IN" ? value === a || value === b : OPERATORS[op](value, a));
      const [sound, expected] = [
        inputs.filter((_, i) => results[i] !== undefined),
        results.filter((one) => one !== undefined),
      ];
      expect(await passing(predicate, field, sound)).toEqual(expected.flatMap((value, i) => (holds(value) ? i : [])));
      for (const failing of [results.indexOf(undefined), results.lastIndexOf(undefined)].filter((at) => at >= 0)) {
        await expect(passing(predicate, field, [inputs[failing]])).rejects.toMatchObject({ code: "EVALUATION_FAILED" });
      }
    },
  );
  await fc.assert(property, seeded(25));
});

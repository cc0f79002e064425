// Whatever the text of a query, it gives rows or one of our own refusals.
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { checkDamage, mutationsOf } from "./support/mutate.ts";
import { createRuntime } from "./support/runtime.ts";

const runtime = await createRuntime({ workers: 1 });
afterAll(() => runtime.close());
const file = await runtime.openFile(new URL("spark-expressions/values.parquet", import.meta.url));

const REFUSAL = {
  code: expect.stringMatching(/^(INVALID_FILTER|INVALID_ARGUMENT|UNKNOWN_COLUMN|EVALUATION_FAILED|LIMIT_EXCEEDED)$/),
};
const SOUND = readFileSync(new URL("../interop/spark-expressions/expressions.txt", import.meta.url), "utf8")
  .split("\n")
  .filter((line) => /^[^#]/.test(line));
const tokensOf = (text) => text.match(/'[^']*'|[\w.]+|[<>=|:]+|\S/g);
const COLUMNS = file.schema.columns.map(({ name }) => name);
const OPERANDS = [
  ...COLUMNS,
  "NULL",
  "''",
  "'x'",
  "0",
  "-1",
  "1e308",
  "2147483647",
  "0.5",
  "r.v",
  "X''",
  "TIME '01:02'",
];

const sound = fc.constantFrom(...SOUND);
const token = fc.oneof(fc.constantFrom(...new Set(SOUND.flatMap(tokensOf)), "*", ";", "?", "count", "DISTINCT"), sound);
const edited = fc.tuple(sound, fc.nat(), fc.nat(2), fc.array(token, { maxLength: 1 })).map(([text, at, cut, added]) => {
  const tokens = tokensOf(text);
  return tokens.toSpliced(at % tokens.length, cut, ...added).join(" ");
});
/** It still parses, and so reaches binding with other types. */
const retyped = fc
  .tuple(sound, fc.array(fc.option(fc.oneof(fc.constantFrom(...OPERANDS), sound), { freq: 3 }), { minLength: 6 }))
  .map(([text, others]) => {
    const other = (own) => ((COLUMNS.includes(own) || /^[\d']/.test(own)) && others.pop()) || undefined;
    return tokensOf(text)
      .map((own) => other(own)?.replace(/.+/, "($&)") ?? own)
      .join(" ");
  });
const calls = fc
  .tuple(
    fc.constantFrom(...new Set(SOUND.join().match(/\w+(?=\()/g))),
    fc.array(fc.constantFrom(...OPERANDS), { maxLength: 3 }),
  )
  .map(([name, args]) => `${name}(${args})`);
const flipped = sound.chain((text) => mutationsOf(Buffer.from(text))).map((bytes) => Buffer.from(bytes).toString());
const texts = fc.noBias(fc.oneof(edited, retyped, retyped, calls, flipped));

test.each([
  ["where", (text) => ({ columns: ["id"], where: `${text} IS NOT NULL` })],
  ["select", (select) => ({ select })],
  ["groupBy", (text) => ({ select: `${text}, count(*)`, groupBy: text })],
  ["orderBy", (text) => ({ columns: ["id"], orderBy: `${text} DESC`, limit: 3 })],
])("damaged text in %s is read or refused", async (_, settingsOf) => {
  const read = (text) => file.scan({ ...settingsOf(text), options: { "time-zone": "America/Sao_Paulo" } }).toArrow();
  const outcomes = await checkDamage(texts, 70, read, REFUSAL);
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(5);
});

test("a damaged path is read or refused", async () => {
  const part = fc.constantFrom(
    ".v",
    ".major",
    ".xs",
    ".`os`",
    "[0]",
    "[-1]",
    "['k']",
    "[NULL]",
    "[1e9]",
    "[",
    ".",
    "[?]",
  );
  const paths = fc.tuple(fc.constantFrom("r", "ints", "props", "codes", "s"), fc.array(part, { maxLength: 3 }));
  const read = ([root, parts]) => file.scan({ columns: [root + parts.join("")] }).toArrow();
  const outcomes = await checkDamage(paths, 70, read, REFUSAL);
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(5);
});

const nest = (count, form, seed) => Array.from({ length: count }).reduce((text) => form.replace("$", () => text), seed);
const many = (count, item) => Array(count).fill(item).join();
const LIST = Array.from({ length: 50_000 }, (_, i) => i).join();

test.each([
  ["parentheses", () => `${"(".repeat(1e5)}b`],
  ["signs", () => `${"- ".repeat(1e5)}i`],
  ["NOT", () => `${"NOT ".repeat(1e5)}b`],
  ["a sum", () => `i${" + 1".repeat(1e5)}`],
  ["members", () => `r${".v".repeat(1e5)}`],
  ["casts", () => `i${"::int".repeat(1e5)}`],
  ["CASE", () => "CASE WHEN ".repeat(1e4)],
  ["sums within sums", () => nest(100, `($${" + 1".repeat(90)})`, "i")],
  ["arguments", () => `concat(${many(1.5e5, "s")})`],
  ["values", () => many(2e5, "i")],
  ["doubled operands", () => nest(60, "nullif($, 1)", "i")],
  ["doubled conditions", () => nest(60, "($ <=> b)", "b")],
  ["a doubled list", () => nest(12, "($) = b", `i IN (${LIST})`)],
  ["a doubled text", () => nest(12, "($) = b", `s = '${"x".repeat(1e5)}'`)],
  ["a growing constant", () => nest(8, "replace($, 'a', lpad('', 9999, 'a'))", "'a'")],
  ["a growing value", () => nest(8, "replace($, 'a', lpad('', 9999, 'a'))", "s")],
  ["a growing separator", () => nest(8, `concat_ws($, ${many(500, "'a'")})`, "s")],
  ["an interval", () => `dt + INTERVAL '${"1 day ".repeat(3e5)}'`],
  ["a pattern", () => `date_format(ts, '${"y-".repeat(1e6)}')`],
])("%s without end is refused", async (_, text) => {
  await expect(async () => file.scan({ select: text() }).toArrow()).rejects.toMatchObject(REFUSAL);
});

test("a long constant is not repeated for each row, which no column could hold", async () => {
  const events = await runtime.openFile(new URL("event-files/events.parquet", import.meta.url));
  expect(await events.scan({ where: "startswith(?, device.os)", params: ["os1".padEnd(1e6)] }).count()).toBe(990);
});

test("what nests as deeply as is allowed is read, also as a split", async () => {
  for (const select of [nest(190, "abs($)", "n"), nest(95, "CASE WHEN $ > 0 THEN 1 END", "n")]) {
    const { splits } = await file.scan({ select, where: "id = 5" }).plan();
    expect((await runtime.readSplit(JSON.stringify(splits[0])).rows()).flatMap(Object.values)).toEqual([
      select[0] === "a" ? 3 : 1,
    ]);
  }
});

import { atOnce } from "@paimon-scan/base/steps";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { expect, it } from "vitest";
import { bindFilter } from "../../reader/test/support/bind-filter.ts";
import { parseSql } from "../../reader/test/support/parse-sql.ts";
import { wantedKeys } from "../src/keys/wanted-keys.ts";

const FIELDS = ["a", "b", "v"].map((name, id): Field => ({ id, name, type: { kind: "int32", nullable: true } }));
const keysOf = (sql: string) => atOnce(wantedKeys(bindFilter(parseSql(sql), FIELDS), FIELDS.slice(0, 2)));

it.each([
  ["a IN (1, 2) AND b = 3 AND v > 0", "1,3 2,3"],
  ["(a = 1 AND b = 2) OR (b = 4 AND a = 3)", "1,2 3,4"],
  ["a = 1", undefined],
  ["(a = 1 AND b = 2) OR v = 3", undefined],
  ["NOT (a = 1 AND b = 2)", undefined],
])("%s wants the keys %s", (sql, keys) => {
  expect(keysOf(sql)?.join(" ")).toBe(keys);
});

it("wants a CHAR with every padding that fits its length in characters", () => {
  const fields: Field[] = [{ id: 0, name: "c", type: { kind: "string", length: 2, fixed: true, nullable: false } }];
  const wanted = (sql: string) =>
    atOnce(wantedKeys(bindFilter(parseSql(sql), fields), fields))?.map(([key]) => Buffer.from(key).toString());
  expect(["c = 'é😀'", "c = 'a    '", "c = 'é'", "c IN ('ab', '')"].map(wanted)).toEqual([
    ["é😀"],
    ["a", "a "],
    ["é", "é "],
    ["", " ", "  ", "ab"],
  ]);
});

it("gives up on a short filter that spells out millions of keys", () => {
  const list = Array.from({ length: 140 }, (_, i) => i);
  const product = `(a IN (${list}) AND b IN (${list}))`;
  expect(keysOf(product)?.length).toBe(140 * 140);
  expect(keysOf(Array(200).fill(product).join(" OR "))).toBeUndefined();
});

import type { Filter } from "@paimon-scan/reader/sql/filter";
import fc from "fast-check";
import type { ExpectedRows } from "./expected.ts";
import type { Row, Value } from "./expected-values.ts";

/** A filter, and its meaning on canonical rows written apart from the library's. Null is UNKNOWN. */
export interface RowFilter {
  filter: Filter;
  test(row: Row): boolean | null;
}

type Flat = Exclude<Value, null | object>;

const ORDERS = { eq: [0], ne: [-1, 1], lt: [-1], le: [-1, 0], gt: [1], ge: [0, 1] };

function compare(a: Flat, b: Flat, type: string): number {
  const sign = <T>(x: T, y: T) => Number(x > y) - Number(x < y);
  if (/^(BIGINT|DECIMAL)/.test(type)) return sign(BigInt(`${a}`.replace(".", "")), BigInt(`${b}`.replace(".", "")));
  const bytes = (text: Flat) => Buffer.from(type.startsWith("CHAR") ? `${text}`.replace(/ +$/, "") : `${text}`);
  if (typeof a === "string" && !/^(FLOAT|DOUBLE)/.test(type)) return Buffer.compare(bytes(a), bytes(b));
  const [x, y] = [Number(a), Number(b)];
  if (Number.isNaN(x) || Number.isNaN(y)) return sign(Number.isNaN(x), Number.isNaN(y));
  return sign(x, y) || sign(Object.is(x, 0), Object.is(y, 0));
}

function leavesOn(column: string, type: string, position: number, rows: Row[]): fc.Arbitrary<RowFilter> {
  const leaf = (filter: Filter, passes: (value: Flat) => boolean): RowFilter => ({
    filter,
    test: (row) => (row[position] === null ? null : passes(row[position] as Flat)),
  });
  const isNull = fc.constant<RowFilter>({ filter: { op: "isNull", column }, test: (row) => row[position] === null });
  const present = [...new Set(rows.map((row) => row[position] as Flat | null))].filter((value) => value !== null);
  if (present.length === 0) return isNull;
  const value = fc.noBias(fc.nat(present.length - 1)).map((i) => present[i]);
  const literal = (flat: Flat) => (/^(FLOAT|DOUBLE)/.test(type) ? Number(flat) : flat);
  const op = fc.constantFrom<(keyof typeof ORDERS)[]>("eq", "eq", "ne", "lt", "le", "gt", "ge");
  const comparison = fc
    .tuple(op, value)
    .map(([op, bound]) =>
      leaf({ op, column, value: literal(bound) }, (x) => ORDERS[op].includes(compare(x, bound, type))),
    );
  const list = fc
    .array(value, { minLength: 1, maxLength: 5 })
    .map((all) =>
      leaf({ op: "in", column, values: all.map(literal) }, (x) => all.some((y) => compare(x, y, type) === 0)),
    );
  const prefix = fc.tuple(value, fc.nat(6)).map(([text, length]) => {
    const start = [...String(text)].slice(0, length).join("");
    const pattern = `${start.replace(/[%_\\]/g, "\\$&")}%`;
    return leaf({ op: "like", column, pattern }, (x) => String(x).startsWith(start));
  });
  return fc.oneof(comparison, comparison, comparison, list, isNull, ...(type.startsWith("STRING") ? [prefix] : []));
}

function junction(op: "and" | "or", parts: RowFilter[]): RowFilter {
  const decisive = op === "or";
  return {
    filter: { op, filters: parts.map(({ filter }) => filter) },
    test(row) {
      const results = parts.map((part) => part.test(row));
      if (results.includes(decisive)) return decisive;
      return results.includes(null) ? null : !decisive;
    },
  };
}

function negation({ filter, test }: RowFilter): RowFilter {
  return { filter: { op: "not", filter }, test: (row) => (test(row) === null ? null : !test(row)) };
}

/** Filters on a table of flat columns, whose literals are values that it holds. */
export function rowFilters({ fields, rows }: ExpectedRows): fc.Arbitrary<RowFilter> {
  const leaf = fc.oneof(...fields.map(({ name, type }, position) => leavesOn(name, String(type), position, rows)));
  const combined = (part: fc.Arbitrary<RowFilter>) =>
    fc.oneof(
      part,
      part.map(negation),
      fc.tuple(fc.constantFrom("and", "or"), part, part).map(([op, ...parts]) => junction(op, parts)),
    );
  return fc.noBias(combined(combined(leaf)));
}

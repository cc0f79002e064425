import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { seeded } from "../../../test/support/mutate.ts";
import { leafForFileType } from "../src/cast/type-change.ts";
import type { DictionaryColumn } from "../src/column/column.ts";
import { columnFromValues } from "../src/column/values.ts";
import { selectRows } from "../src/expression/evaluate.ts";
import { judge } from "../src/predicate/judge.ts";
import { testScalar } from "../src/predicate/meaning.ts";
import { type ColumnStats, isLeaf, type Leaf, type Predicate, TRUE } from "../src/predicate/predicate.ts";
import type { DataType, Field } from "../src/types/data-type.ts";
import type { Scalar } from "../src/types/scalar.ts";

const text = (value: string) => new TextEncoder().encode(value);
const fieldOf = (type: object, id = 0): Field => ({
  id,
  name: `c${id}`,
  type: { nullable: true, ...type } as DataType,
});

/** Values of each type, ascending: their positions are the model of their order. */
const DOMAINS: [object, Scalar[]][] = [
  [{ kind: "boolean" }, [false, true]],
  [{ kind: "int8" }, [-128, -1, 0, 1, 127]],
  [{ kind: "uint16" }, [0, 1, 65535]],
  [{ kind: "int32" }, [-(2 ** 31), -1, 0, 7, 2 ** 31 - 1]],
  [{ kind: "uint32" }, [0, 7, 2 ** 31, 2 ** 32 - 1]],
  [{ kind: "int64" }, [-(2n ** 63n), -(2n ** 32n), -(2n ** 31n) - 1n, -1n, 0n, 2n ** 31n, 2n ** 32n, 2n ** 63n - 1n]],
  [{ kind: "uint64" }, [0n, 2n ** 31n, 2n ** 63n, 2n ** 64n - 1n]],
  [
    { kind: "decimal", precision: 38, scale: 2 },
    [-(10n ** 37n), -(2n ** 64n), -1n, 0n, 2n ** 63n, 2n ** 64n, 2n ** 95n],
  ],
  [{ kind: "float32" }, [-Infinity, -1.5, -0, 0, 1.5, Infinity, Number.NaN]],
  [{ kind: "float64" }, [-Infinity, -0.1, -0, 0, 0.1, Infinity, Number.NaN]],
  [{ kind: "string" }, ["", "%", "a", "a\n", "ab", "abab", "aba€", "aé", "b", "baba", "\uffff", "😀"].map(text)],
];
const FIELDS = DOMAINS.map(([type], id) => fieldOf(type, id));
const domainOf = (field: Field) => DOMAINS[field.id][1];
const rank = (field: Field, value: Scalar) => domainOf(field).findIndex((known) => Object.is(known, value));

function likeModel(pattern: string, value: Scalar) {
  const source = pattern.replace(/\\(.)|%|_/g, (all, escaped) => escaped ?? (all === "%" ? ".*" : "."));
  return new RegExp(`^${source}$`, "su").test(new TextDecoder().decode(value as Uint8Array));
}

function model(predicate: Predicate, valueIn: (field: Field) => Scalar | null): boolean {
  if (predicate.op === "and") return predicate.children.every((child) => model(child, valueIn));
  if (predicate.op === "or") return predicate.children.some((child) => model(child, valueIn));
  if (!isLeaf(predicate)) return predicate.op === "true";
  const { op, field } = predicate;
  const value = valueIn(field);
  if (value === null) return op === "isNull";
  if ("pattern" in predicate) return likeModel(predicate.pattern, value) === (op === "like");
  if ("values" in predicate) return predicate.values.some((one) => Object.is(one, value)) === (op === "in");
  if (!("value" in predicate)) return op === "isNotNull";
  const d = rank(field, value) - rank(field, predicate.value);
  return { eq: d === 0, ne: d !== 0, lt: d < 0, le: d <= 0, gt: d > 0, ge: d >= 0 }[predicate.op];
}

function leavesOf(field: Field): fc.Arbitrary<Leaf> {
  const fields = fc.constant(field);
  const piece = fc.constantFrom("a", "b", "ab", "aba", "é", "%", "%", "_", "\\%");
  const pattern = fc.oneof(
    fc.array(piece, { maxLength: 4 }).map((parts) => parts.join("")),
    fc.constant("%aba%"),
  );
  const like = fc.record({ field: fields, op: fc.constantFrom("like", "notLike"), pattern });
  return fc.oneof(
    fc.record({
      field: fields,
      op: fc.constantFrom("eq", "ne", "lt", "le", "gt", "ge"),
      value: fc.constantFrom(...domainOf(field)),
    }),
    fc.record({ field: fields, op: fc.constantFrom("in", "notIn"), values: fc.subarray(domainOf(field)) }),
    fc.record({ field: fields, op: fc.constantFrom("isNull", "isNotNull") }),
    ...(field.type.kind === "string" ? [like, like, like] : []),
  );
}

const { predicates } = fc.letrec<{ predicates: Predicate }>((tie) => ({
  predicates: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(...FIELDS.map(leavesOf), leavesOf(FIELDS[10]), leavesOf(FIELDS[10])),
    fc.record({
      op: fc.constantFrom("and", "or"),
      children: fc.array(tie("predicates"), { minLength: 2, maxLength: 3 }),
    }),
  ),
}));
const rowsOf = (maxLength: number) =>
  fc.array(fc.tuple(...FIELDS.map((field) => fc.option(fc.constantFrom(...domainOf(field))))), {
    minLength: 1,
    maxLength,
  });

describe("selecting rows", () => {
  it("agrees with a model, on plain and on dictionary columns", async () => {
    const dictionaries = FIELDS.map((field) => columnFromValues(field.type, domainOf(field)));
    await fc.assert(
      fc.asyncProperty(predicates, rowsOf(20), async (predicate, rows) => {
        const expected = [...rows.keys()].filter((i) => model(predicate, ({ id }) => rows[i][id]));
        const plain = ({ id, type }: Field) =>
          columnFromValues(
            type,
            rows.map((row) => row[id]),
          );
        const encoded = (field: Field): DictionaryColumn => ({
          layout: "dictionary",
          length: rows.length,
          codes: Int32Array.from(rows, (row) => rank(field, row[field.id] as Scalar)),
          dictionary: dictionaries[field.id],
        });
        expect([...(await selectRows(predicate, plain, rows.length))]).toEqual(expected);
        expect([...(await selectRows(predicate, encoded, rows.length))]).toEqual(expected);
        if (isLeaf(predicate)) {
          expect([...rows.keys()].filter((i) => testScalar(predicate, rows[i][predicate.field.id]))).toEqual(expected);
        }
      }),
      seeded(1500),
    );
  });

  it.each(FIELDS.slice(1, -1))("agrees with the model on a long column of $type.kind", async (field) => {
    const random = fc.sample(fc.option(fc.constantFrom(...domainOf(field))), { seed: field.id, numRuns: 8300 });
    // Around the sizes of the kernel's steps and pieces.
    const lengths = [256, 257, 287, 4095, 4096, 4097, 8300];
    for (const op of ["eq", "ne", "lt", "le", "gt", "ge"] as const) {
      for (const value of domainOf(field)) {
        lengths.push(lengths.shift() as number);
        const values = random.slice(-lengths[0]);
        const column = columnFromValues(field.type, values);
        const expected = [...values.keys()].filter((i) => model({ op, field, value }, () => values[i]));
        expect((await selectRows({ op, field, value }, () => column, values.length)).join()).toBe(expected.join());
      }
    }
  });

  it("does not round a literal that lies between two floats", async () => {
    const field = fieldOf({ kind: "float32" });
    const column = columnFromValues(field.type, Array(300).fill(0.1));
    expect(await selectRows({ op: "gt", field, value: 0.1 }, () => column, 300)).toHaveLength(300);
  });

  it.each([
    ["int32", (n: number) => n],
    ["int64", (n: number) => BigInt(n) << 32n],
    ["string", (n: number) => text(`key-${String(n).padStart(6, "0")}`)],
  ])("finds the members of a list of 10,000 %s values", async (kind, make) => {
    const field = fieldOf({ kind });
    const values = Array.from({ length: 10_000 }, (_, i) => make(i * 3));
    const column = columnFromValues(
      field.type,
      Array.from({ length: 40_000 }, (_, i) => make(i)),
    );
    expect(await selectRows({ op: "in", field, values }, () => column, 40_000)).toEqual(
      Int32Array.from(values, (_, i) => i * 3),
    );
  });

  it.each([
    [{ kind: "int64" }, [0, 31, 32, 52, 53, 62]],
    [{ kind: "decimal", precision: 38, scale: 0 }, [0, 31, 52, 53, 63, 64, 96, 120]],
  ])("tells on which side of an edge a %o lies, whether or not a double holds it", async (type, powers) => {
    const field = fieldOf(type);
    const near = fc
      .tuple(fc.constantFrom(...powers), fc.constantFrom(-1n, 1n), fc.bigInt(-2n, 2n))
      .map(([power, sign, step]) => sign * 2n ** BigInt(power) + step);
    const lists = [
      fc.uniqueArray(near, { minLength: 1, size: "medium" }),
      fc.array(near, { minLength: 1, maxLength: 3 }),
    ];
    const property = fc.asyncProperty(lists[0], lists[1], fc.boolean(), async (edges, values, startsInside) => {
      edges.sort((a, b) => (a < b ? -1 : 1));
      const isInside = (value: bigint) => (edges.filter((edge) => edge <= value).length % 2 === 0) === startsInside;
      const column = columnFromValues(field.type, values);
      const rows = await selectRows({ op: "within", field, edges, startsInside }, () => column, values.length);
      expect([...rows]).toEqual([...values.keys()].filter((i) => isInside(values[i])));
    });
    await fc.assert(property, seeded(500));
  });

  it("does not find text that spans two rows", async () => {
    const column = columnFromValues(FIELDS[10].type, ["xab", "abax", "ab", "a", "aba"].map(text));
    expect([...(await selectRows({ op: "like", field: FIELDS[10], pattern: "%aba%" }, () => column, 5))]).toEqual([
      1, 4,
    ]);
  });

  it("matches a pattern of many wildcards without backtracking", () => {
    expect(
      testScalar({ op: "like", field: FIELDS[10], pattern: `${"%a".repeat(200)}%b%` }, text("a".repeat(5000))),
    ).toBe(false);
  });

  it("returns an array that a later call leaves alone", async () => {
    (await selectRows(TRUE, () => expect.unreachable(), 3)).fill(9);
    expect([...(await selectRows(TRUE, () => expect.unreachable(), 3))]).toEqual([0, 1, 2]);
  });
});

describe("judging statistics", () => {
  /** As a careless writer gives them: no NaN in the bounds, either zero for the other, and parts missing. */
  function statsOf(field: Field, values: (Scalar | null)[], flaws: number): ColumnStats {
    const known = domainOf(field).filter((one) => !Number.isNaN(one) && values.some((value) => Object.is(one, value)));
    const blur = (bound: Scalar | undefined) =>
      bound === 0 && flaws & 8 && field.type.kind.startsWith("float") ? -bound : bound;
    return {
      rowCount: values.length,
      nullCount: flaws & 1 ? undefined : values.filter((value) => value === null).length,
      min: flaws & 2 ? undefined : blur(known[0]),
      max: flaws & 4 ? undefined : blur(known.at(-1)),
    };
  }

  it("is never certain and wrong", () => {
    fc.assert(
      fc.property(predicates, rowsOf(3), fc.oneof(fc.constantFrom(0, 8), fc.nat(15)), (predicate, rows, flaws) => {
        const verdict = judge(predicate, (field) =>
          statsOf(
            field,
            rows.map((row) => row[field.id]),
            flaws,
          ),
        );
        const passing = rows.filter((row) => model(predicate, ({ id }) => row[id])).length;
        if (verdict !== "some") expect(passing).toBe(verdict === "all" ? rows.length : 0);
      }),
      seeded(3000),
    );
  });

  const [int, double, string] = [FIELDS[3], FIELDS[9], FIELDS[10]];
  const words = { min: text("apple"), max: text("apricot") };
  it.each<[Leaf, Partial<ColumnStats>, string]>([
    [{ op: "gt", field: int, value: 9 }, { min: 1, max: 9 }, "none"],
    [{ op: "le", field: int, value: 9 }, { max: 9 }, "all"],
    [{ op: "le", field: int, value: 9 }, { max: 9, nullCount: undefined }, "some"],
    [{ op: "eq", field: int, value: 5 }, { min: 9, max: 1 }, "some"],
    [{ op: "eq", field: int, value: 5 }, { nullCount: 10 }, "none"],
    [{ op: "isNull", field: int }, {}, "none"],
    [{ op: "in", field: int, values: [0, 10] }, { min: 1, max: 9 }, "none"],
    [{ op: "notIn", field: int, values: [0, 3] }, { min: 3, max: 3 }, "none"],
    [{ op: "ne", field: double, value: 1 }, { min: 1, max: 1 }, "some"],
    [{ op: "lt", field: double, value: 1 }, { min: 1, max: 2 }, "none"],
    [{ op: "lt", field: double, value: 1 }, { min: 1, max: Number.NaN }, "some"],
    [{ op: "like", field: string, pattern: "b%" }, words, "none"],
    [{ op: "like", field: string, pattern: "ap%" }, words, "all"],
    [{ op: "like", field: string, pattern: "ap%t" }, words, "some"],
    [{ op: "notLike", field: string, pattern: "ap%" }, words, "none"],
  ])("decides case %#", (leaf, stats, verdict) => {
    expect(judge(leaf, () => ({ rowCount: 10, nullCount: 0, ...stats }))).toBe(verdict);
  });
});

describe("restating a leaf on a file's field", () => {
  const [int, long] = [fieldOf({ kind: "int32" }), fieldOf({ kind: "int64" })];

  it("narrows the literals of a widened integer", () => {
    expect(leafForFileType({ op: "gt", field: long, value: 5n }, int)).toEqual({ op: "gt", field: int, value: 5 });
    expect(leafForFileType({ op: "in", field: long, values: [1n, 2n ** 40n] }, int)).toEqual({
      op: "in",
      field: int,
      values: [1],
    });
    expect(leafForFileType({ op: "lt", field: long, value: 2n ** 40n }, int)).toBe(TRUE);
  });

  it("gives up where the cast changes values or makes nulls", () => {
    const decimal = (precision: number) => fieldOf({ kind: "decimal", precision, scale: 2 });
    expect(leafForFileType({ op: "eq", field: int, value: 1 }, long)).toBe(TRUE);
    expect(leafForFileType({ op: "isNull", field: decimal(4) }, decimal(9))).toBe(TRUE);
    expect(
      leafForFileType({ op: "eq", field: fieldOf({ kind: "string", length: 1 }), value: text("a") }, FIELDS[10]),
    ).toBe(TRUE);
  });
});

import { isDeepStrictEqual } from "node:util";
import { mapInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import type { Output } from "@paimon-scan/reader/expression/answer";
import {
  type Expression,
  isLeaf,
  type Leaf,
  type Predicate,
  type Residual,
  TRUE,
} from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type {
  DataType,
  Extraction,
  Field,
  FieldPath,
  StoredLiteral,
  TypeOfKind,
  VariantStep,
  VariantTest,
} from "@paimon-scan/reader/types/data-type";
import { isVariant, variantType } from "@paimon-scan/reader/types/data-type";
import { typeAt } from "@paimon-scan/reader/types/field-path";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import {
  bigInteger,
  bytes,
  type Codec,
  checked,
  count,
  flag,
  integer,
  integers,
  later,
  list,
  objectAt,
  oneOf,
  optional,
  plain,
  record,
  text,
  unstored,
  variants,
} from "./codec.ts";
import {
  hasLiteralsOfItsType,
  hasSignature,
  isHeldAs,
  isResultOf,
  isScalarOf,
  isZone,
  namesFieldsAlike,
} from "./query-checks.ts";

const oddFloat = oneOf("NaN", "Infinity", "-Infinity", "-0");

/** What JSON cannot hold exactly is wrapped: `{ int }`, `{ bytes }` or `{ float }`. */
export const scalar: Codec<Scalar> = {
  write(value) {
    if (typeof value === "bigint") return { int: bigInteger.write(value) };
    if (typeof value === "object") return { bytes: bytes.write(value) };
    if (Object.is(value, -0)) return { float: "-0" };
    return typeof value === "boolean" || Number.isFinite(value) ? value : { float: String(value) };
  },
  read(json, at) {
    if (typeof json === "boolean" || typeof json === "number") return json;
    const wrapped = objectAt(json, at);
    if ("int" in wrapped) return bigInteger.read(wrapped.int, at);
    return "bytes" in wrapped ? bytes.read(wrapped.bytes, at) : Number(oddFloat.read(wrapped.float, at));
  },
};

export const nullableScalar: Codec<Scalar | null> = {
  write: (value) => (value === null ? null : scalar.write(value)),
  read: (json, at) => (json === null ? null : scalar.read(json, at)),
};

/** The name that chose a member of a union, and so has been checked. */
export function tag<T>(): Codec<T> {
  return plain(() => true);
}

/** No format has decimals that are nearly so long, and each digit costs time. */
function digits(codec: Codec<number>): Codec<number> {
  return checked(codec, (size) => Math.abs(size) <= 1000);
}

const dataType: Codec<DataType> = variants<DataType, "kind">("kind", () => {
  const base = { kind: tag<never>(), nullable: flag };
  const bare = record<TypeOfKind<"null">>(base);
  const sized = record<TypeOfKind<"string">>({
    ...base,
    length: optional(count),
    fixed: optional(flag),
    blob: optional(oneOf("bytes", "descriptor")),
  });
  return {
    ...{ null: bare, boolean: bare, date: bare, float16: bare, float32: bare, float64: bare },
    ...{ int8: bare, int16: bare, int32: bare, int64: bare, uint8: bare, uint16: bare, uint32: bare, uint64: bare },
    string: sized,
    binary: sized,
    decimal: record<TypeOfKind<"decimal">>({ ...base, precision: digits(count), scale: digits(integer) }),
    time: record<TypeOfKind<"time">>({ ...base, precision: count, unit: oneOf("ms", "us", "ns") }),
    timestamp: record<TypeOfKind<"timestamp">>({ ...base, precision: count, zoned: flag }),
    list: record<TypeOfKind<"list">>({ ...base, element: dataType, dimension: optional(count) }),
    map: record<TypeOfKind<"map">>({ ...base, key: dataType, value: dataType, multiset: optional(flag) }),
    struct: checked(
      record<TypeOfKind<"struct">>({ ...base, fields, variant: optional(flag) }),
      (type) => !type.variant || isDeepStrictEqual(type.fields, variantType(true).fields),
    ),
    unsupported: record<TypeOfKind<"unsupported">>({ ...base, name: text }),
  };
});

const field: Codec<Field> = record<Field>({
  id: integer,
  name: text,
  type: dataType,
  path: optional(later(() => path)),
});
const path: Codec<FieldPath> = checked(
  record<FieldPath>({ root: field, ids: integers, extraction: optional(later(() => extraction)) }),
  (one) => {
    const type = one.root.path ? undefined : typeAt(one);
    return type !== undefined && (!one.extraction || isVariant(type));
  },
);
export const fields: Codec<Field[]> = list(field);

const storedLiteral = record<StoredLiteral>({
  type: oneOf("text", "bytes", "boolean", "number", "date", "time", "timestamp", "instant"),
  text,
  suffix: optional(text),
});

const variantTest: Codec<VariantTest> = variants<VariantTest, "op">("op", () => {
  const op = tag<never>();
  const among = record<VariantTest & { op: "in" }>({ op, literals: list(storedLiteral) });
  const order = checked(among, ({ literals }) => literals.length === 1) as Codec<VariantTest>;
  const like = record<VariantTest & { op: "like" }>({ op, pattern: text }) as Codec<VariantTest>;
  return { in: among, lt: order, le: order, gt: order, ge: order, like, ilike: like };
});

const extraction: Codec<Extraction> = variants<Extraction, "as">("as", () => {
  const step = plain<VariantStep>(
    (json) => typeof json === "string" || (Number.isSafeInteger(json) && (json as number) >= 0),
  );
  const base = { as: tag<never>(), steps: list(step), zone: optional(checked(text, isZone)) };
  const bare = record<Extraction & { as: "variant" }>(base) as Codec<Extraction>;
  const test = record<Extraction & { as: "test" }>({ ...base, test: variantTest });
  return { variant: bare, json: bare, isNull: bare, try: bare, strict: bare, test };
});

type PredicateOf<Op> = Predicate & { op: Op };

const predicate: Codec<Predicate> = variants<Predicate, "op">("op", () => {
  const op = tag<never>();
  const constant = record<PredicateOf<"true">>({ op });
  const junction = record<PredicateOf<"and">>({ op, children: list(predicate) });
  const typed = <L extends Leaf>(codec: Codec<L>): Codec<L> => checked(codec, hasLiteralsOfItsType);
  const comparison = typed(record<PredicateOf<"eq">>({ op, field, value: scalar }));
  const membership = typed(record<PredicateOf<"in">>({ op, field, values: list(scalar) }));
  const nullTest = record<PredicateOf<"isNull">>({ op, field });
  const like = typed(record<PredicateOf<"like">>({ op, field, pattern: text }));
  const within = typed(record<PredicateOf<"within">>({ op, field, edges: list(scalar), startsInside: flag }));
  const leaf = checked(predicate, isLeaf) as Codec<Leaf>;
  const residual = checked(
    record<Residual>({ op, subject: expression, test: leaf, implies: optional(leaf) }),
    ({ subject, test }) => isHeldAs(subject.type, test.field.type),
  );
  return {
    within,
    residual,
    ...{ true: constant, false: constant, and: junction, or: junction },
    ...{ eq: comparison, ne: comparison, lt: comparison, le: comparison, gt: comparison, ge: comparison },
    ...{ in: membership, notIn: membership, isNull: nullTest, isNotNull: nullTest, like, notLike: like },
  };
});

type ExpressionOf<Op> = Expression & { op: Op };

/** Every part must have the type that binding would give it, as evaluation takes that on trust. */
const expression: Codec<Expression> = variants<Expression, "op">("op", () => {
  const base = { op: tag<never>(), type: dataType };
  const applied = { ...base, args: list(expression), zone: optional(text) };
  const isChoice = ({ args, type }: ExpressionOf<"case" | "coalesce" | "rule">): boolean =>
    args.length > 0 && args.every((arg) => isHeldAs(arg.type, type));
  const choice = record<ExpressionOf<"case">>({ ...base, conditions: list(predicate), args: list(expression) });
  return {
    column: checked(record<ExpressionOf<"column">>({ ...base, field }), (one) => isHeldAs(one.field.type, one.type)),
    constant: checked(
      record<ExpressionOf<"constant">>({ ...base, value: nullableScalar }),
      ({ value, type }) => value === null || isScalarOf(value, type),
    ),
    call: checked(record<ExpressionOf<"call">>({ ...applied, name: text }), hasSignature),
    cast: checked(
      record<ExpressionOf<"cast">>({ ...applied, mode: oneOf("strict", "try", "implied", "paimon") }),
      hasSignature,
    ),
    case: checked(choice, (one) => isChoice(one) && one.args.length === one.conditions.length + 1),
    coalesce: checked(record<ExpressionOf<"coalesce">>({ ...base, args: list(expression) }), isChoice),
    extract: checked(
      record<ExpressionOf<"extract">>({ ...base, extraction, args: list(expression) }),
      (one) => one.args.length === 1 && isVariant(one.args[0].type) && isResultOf(one.extraction, one.type),
    ),
    rule: checked(record<ExpressionOf<"rule">>({ ...base, args: list(expression) }), isChoice),
  };
});

export const query: Codec<Query> = checked(
  record<Query>({
    columns: fields,
    predicate,
    limit: optional(count),
    outputs: optional(
      checked(
        list(record<Output>({ name: text, expression })),
        (all) => new Set(all.map(({ name }) => name)).size === all.length,
      ),
    ),
    answer: unstored,
  }),
  (one) => isPlainQuery(one) || namesFieldsAlike(one),
);

/** Whether it has only what the splits of version 1 can hold. */
export function isPlainQuery({ predicate, outputs }: Query): boolean {
  const isPlain = (part: Predicate): boolean =>
    "children" in part
      ? part.children.every(isPlain)
      : isLeaf(part)
        ? part.op !== "within" && !part.field.path
        : part.op !== "residual";
  return !outputs && isPlain(predicate);
}

/** As `query.write`. */
export function* writeQuery(value: Query): Steps<object> {
  return {
    ...(query.write({ ...value, predicate: TRUE }) as object),
    predicate: yield* writePredicate(value.predicate),
  };
}

function* writePredicate(value: Predicate): Steps<unknown> {
  if ("values" in value) {
    const values = yield* mapInSteps(value.values, scalar.write);
    return { ...(predicate.write({ ...value, values: [] }) as object), values };
  }
  if ("edges" in value) {
    const edges = yield* mapInSteps(value.edges, scalar.write);
    return { ...(predicate.write({ ...value, edges: [] }) as object), edges };
  }
  if (!("children" in value)) return predicate.write(value);
  const children: unknown[] = [];
  for (const child of value.children) {
    if (children.push(yield* writePredicate(child)) % STEP_ITEMS === 0) yield;
  }
  return { op: value.op, children };
}

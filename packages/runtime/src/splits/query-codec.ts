import { mapInSteps, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import { type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { DataType, Field, TypeOfKind } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import {
  bigInteger,
  bytes,
  type Codec,
  count,
  flag,
  integer,
  list,
  objectAt,
  oneOf,
  optional,
  plain,
  record,
  text,
  variants,
} from "./codec.ts";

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

/** The name that chose a member of a union, and so has been checked. */
export function tag<T>(): Codec<T> {
  return plain(() => true);
}

const dataType: Codec<DataType> = variants<DataType, "kind">("kind", () => {
  const base = { kind: tag<never>(), nullable: flag };
  const bare = record<TypeOfKind<"null">>(base);
  const sized = record<TypeOfKind<"string">>({ ...base, length: optional(count), fixed: optional(flag) });
  return {
    ...{ null: bare, boolean: bare, date: bare, float16: bare, float32: bare, float64: bare },
    ...{ int8: bare, int16: bare, int32: bare, int64: bare, uint8: bare, uint16: bare, uint32: bare, uint64: bare },
    string: sized,
    binary: sized,
    decimal: record<TypeOfKind<"decimal">>({ ...base, precision: count, scale: integer }),
    time: record<TypeOfKind<"time">>({ ...base, precision: count, unit: oneOf("ms", "us", "ns") }),
    timestamp: record<TypeOfKind<"timestamp">>({ ...base, precision: count, zoned: flag }),
    list: record<TypeOfKind<"list">>({ ...base, element: dataType }),
    map: record<TypeOfKind<"map">>({ ...base, key: dataType, value: dataType, multiset: optional(flag) }),
    struct: record<TypeOfKind<"struct">>({ ...base, fields }),
    unsupported: record<TypeOfKind<"unsupported">>({ ...base, name: text }),
  };
});

const field: Codec<Field> = record<Field>({ id: integer, name: text, type: dataType });
export const fields: Codec<Field[]> = list(field);

type PredicateOf<Op> = Predicate & { op: Op };

const predicate: Codec<Predicate> = variants<Predicate, "op">("op", () => {
  const op = tag<never>();
  const constant = record<PredicateOf<"true">>({ op });
  const junction = record<PredicateOf<"and">>({ op, children: list(predicate) });
  const comparison = record<PredicateOf<"eq">>({ op, field, value: scalar });
  const membership = record<PredicateOf<"in">>({ op, field, values: list(scalar) });
  const nullTest = record<PredicateOf<"isNull">>({ op, field });
  const like = record<PredicateOf<"like">>({ op, field, pattern: text });
  return {
    ...{ true: constant, false: constant, and: junction, or: junction },
    ...{ eq: comparison, ne: comparison, lt: comparison, le: comparison, gt: comparison, ge: comparison },
    ...{ in: membership, notIn: membership, isNull: nullTest, isNotNull: nullTest, like, notLike: like },
  };
});

export const query: Codec<Query> = record<Query>({ columns: fields, predicate, limit: optional(count) });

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
  if (!("children" in value)) return predicate.write(value);
  const children: unknown[] = [];
  for (const child of value.children) {
    if (children.push(yield* writePredicate(child)) % STEP_ITEMS === 0) yield;
  }
  return { op: value.op, children };
}

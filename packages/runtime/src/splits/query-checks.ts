// What binding makes sure of, and a stored query must be checked for.
import { isDeepStrictEqual } from "node:util";
import { hasCode } from "@paimon-scan/base/errors";
import { fixedWidth } from "@paimon-scan/reader/column/column";
import { type Application, findSignature } from "@paimon-scan/reader/expression/functions";
import { Refusal, strictCastType } from "@paimon-scan/reader/expression/signature";
import { type Leaf, literalsOf, mentionsIn } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import {
  childTypes,
  type DataType,
  ELEMENT,
  type Extraction,
  type Field,
  isFloat,
  isNested,
  isVariant,
  timestampUnit,
} from "@paimon-scan/reader/types/data-type";
import { rootOf, typeAt } from "@paimon-scan/reader/types/field-path";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { POSITION, ROW_ID, VALUE_KIND } from "@paimon-scan/reader/types/system-fields";
import { timeZone } from "@paimon-scan/reader/types/time-zone";

/** Whether values of one type can be read as they are in the other, which may lack some members of its rows. */
export function isHeldAs(own: DataType, other: DataType): boolean {
  if (own.kind === "decimal" && other.kind === "decimal") return own.scale === other.scale;
  if (own.kind === "time" && other.kind === "time") return own.unit === other.unit;
  if (own.kind === "timestamp" && other.kind === "timestamp") {
    return own.zoned === other.zoned && timestampUnit(own.precision) === timestampUnit(other.precision);
  }
  if (own.kind === "list" && other.kind === "list") return isHeldAs(own.element, other.element);
  if (own.kind === "map" && other.kind === "map")
    return isHeldAs(own.key, other.key) && isHeldAs(own.value, other.value);
  if (own.kind !== "struct" || other.kind !== "struct") return own.kind === other.kind;
  if (own.variant !== other.variant) return false;
  return other.fields.every(({ id, type }) => own.fields.some((one) => one.id === id && isHeldAs(one.type, type)));
}

export function isScalarOf(value: Scalar, type: DataType): boolean {
  if (type.kind === "string" || type.kind === "binary") return typeof value === "object";
  if (type.kind === "boolean") return typeof value === "boolean";
  if (isFloat(type)) return typeof value === "number";
  if (isNested(type) || type.kind === "null" || type.kind === "unsupported") return false;
  return fixedWidth(type) >= 8 ? typeof value === "bigint" : Number.isInteger(value);
}

export function hasLiteralsOfItsType(leaf: Leaf): boolean {
  const { type } = leaf.field;
  if ("pattern" in leaf) return type.kind === "string" || type.kind === "binary";
  return literalsOf(leaf).every(
    (value, i, all) => isScalarOf(value, type) && (i === 0 || compareScalars(all[i - 1], value) < 0),
  );
}

export function hasSignature(one: Application): boolean {
  try {
    const signature = one.args.length > 0 ? findSignature(one) : undefined;
    if (signature?.params.length !== one.args.length || !isHeldAs(signature.type, one.type)) return false;
    return one.args.every(({ type }, i) => isHeldAs(type, signature.params[i]));
  } catch (error) {
    // A pattern, or a time zone.
    if (error instanceof Refusal || hasCode(error, "UNSUPPORTED")) return false;
    throw error;
  }
}

export function isZone(name: string): boolean {
  try {
    return timeZone(name) !== undefined;
  } catch (error) {
    if (hasCode(error, "UNSUPPORTED")) return false;
    throw error;
  }
}

export function isResultOf({ as }: Extraction, type: DataType): boolean {
  if (as === "variant") return isVariant(type);
  if (as !== "try" && as !== "strict") return type.kind === (as === "json" ? "string" : "boolean");
  const result = as === "try" ? type : childTypes(type)[0];
  if (!result || isNested(result) || result.kind === "unsupported") return false;
  return as === "try" || isDeepStrictEqual(type, strictCastType(result));
}

/** Each ID stands for one column or path, and outputs are computed from the columns that are read. */
export function namesFieldsAlike({ columns, predicate, outputs = [] }: Query): boolean {
  const known = new Map<number, Field>();
  const agrees = (field: Field): boolean => {
    // It is read as a number, and spelt out before the outputs are computed.
    if (field.id === VALUE_KIND.id) return true;
    const first = known.get(field.id) ?? field;
    known.set(field.id, first);
    const isSame = first.name === field.name && isHeldAs(first.type, field.type) && isHeldAs(field.type, first.type);
    const { path } = field;
    if (!isSame || !path) return isSame && !first.path && field.id >= 0;
    const isSamePath = first.path?.root.id === path.root.id && first.path.ids.join() === path.ids.join();
    return (
      isSamePath &&
      (first === field || isDeepStrictEqual(first.path?.extraction, path.extraction)) &&
      field.id < POSITION.id &&
      !path.ids.includes(ELEMENT) &&
      (path.extraction ? isResultOf(path.extraction, field.type) : isHeldAs(typeAt(path) as DataType, field.type)) &&
      agrees(path.root)
    );
  };
  const inputs = outputs.flatMap(({ expression }) => mentionsIn(expression));
  const read = new Set(columns.map(({ id }) => id));
  return inputs.every(({ id }) => read.has(id)) && [...columns, ...inputs, ...mentionsIn(predicate)].every(agrees);
}

/** Besides these, it may name system columns. */
export function namesOnly({ columns, predicate }: Query, fields: readonly Field[]): boolean {
  const known = new Map(fields.map((field) => [field.id, field]));
  return [...columns, ...mentionsIn(predicate)].map(rootOf).every(({ id, type }) => {
    const own = known.get(id);
    return own ? isHeldAs(own.type, type) : id >= ROW_ID.id;
  });
}

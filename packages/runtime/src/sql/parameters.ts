import { isDate, isUint8Array } from "node:util/types";
import type { SqlParams } from "@paimon-scan/reader/sql/parse";
import { invalidArgument } from "../api/arguments.ts";
import { type Bindings, duck } from "./duckdb.ts";

/** Values never become SQL text. DuckDB takes a string for whatever type its place needs. */
export function bindParameters(statement: Bindings.PreparedStatement, params: SqlParams | undefined): void {
  const count = duck.nparams(statement);
  const isList = Array.isArray(params);
  if (isList && params.length > count) {
    throw invalidArgument(`The query has ${count} parameter(s), but ${params.length} value(s) were given.`);
  }
  for (let position = 1; position <= count; position++) {
    const name = duck.parameter_name(statement, position);
    const isNumbered = /^\d+$/.test(name);
    const key = isNumbered ? String(Number(name) - 1) : name;
    const isGiven = isList === isNumbered && Object.hasOwn(params ?? {}, key);
    const value = isGiven ? (params as Record<string, unknown>)[key] : undefined;
    if (value === undefined) throw invalidArgument(`No value was given for the parameter $${name}.`);
    duck.bind_value(statement, position, Array.isArray(value) ? listValue(value, name) : scalarValue(value, name));
  }
}

function scalarValue(value: unknown, name: string): Bindings.Value {
  if (value === null) return duck.create_null_value();
  if (typeof value === "string") return duck.create_varchar(value);
  if (typeof value === "boolean") return duck.create_bool(value);
  if (isUint8Array(value)) return duck.create_blob(value);
  if (isDate(value) && !Number.isNaN(value.getTime())) {
    return duck.create_timestamp_tz({ micros: BigInt(value.getTime()) * 1000n });
  }
  if (typeof value === "bigint" || Number.isSafeInteger(value)) {
    const integer = BigInt(value as number);
    if (BigInt.asIntN(32, integer) === integer) return duck.create_int32(Number(integer));
    if (BigInt.asIntN(64, integer) === integer) return duck.create_int64(integer);
    return BigInt.asIntN(128, integer) === integer ? duck.create_hugeint(integer) : duck.create_bignum(integer);
  }
  if (typeof value !== "number") {
    throw invalidArgument(`The parameter $${name} must be text, a number, a boolean, a valid Date, bytes or null.`);
  }
  if (Number.isInteger(value) && Math.abs(value) <= 2 ** 64) {
    throw invalidArgument(`The parameter $${name} is too large to be an exact number: pass a bigint or a string.`);
  }
  return duck.create_double(value);
}

/** The items are cast to the widest of their types. */
function listValue(items: readonly unknown[], name: string): Bindings.Value {
  const { SQLNULL, INTEGER, BIGINT, HUGEINT, BIGNUM, DOUBLE } = duck.Type;
  const numbers = [INTEGER, BIGINT, HUGEINT, BIGNUM, DOUBLE];
  const values = items.map((item) => scalarValue(item, name));
  const types = new Set(values.map((value) => duck.get_type_id(duck.get_value_type(value))));
  types.delete(SQLNULL);
  if (types.size > 1 && [...types].some((type) => !numbers.includes(type))) {
    throw invalidArgument(`The items of the parameter $${name} must be of one kind.`);
  }
  const [type = SQLNULL] = [...types].sort((a, b) => numbers.indexOf(b) - numbers.indexOf(a));
  return duck.create_list_value(duck.create_logical_type(type), values);
}

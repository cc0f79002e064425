import { isDate, isUint8Array } from "node:util/types";
import type { PaimonScanError } from "@paimon-scan/base/errors";
import type { Key as KeyValues } from "@paimon-scan/planner/keys/sections";
import { haveOneType, type LookupKey } from "@paimon-scan/planner/table/lookup-key";
import { keyScalar } from "@paimon-scan/reader/predicate/literal";
import type { Literal } from "@paimon-scan/reader/sql/filter";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { typeName } from "@paimon-scan/reader/types/type-name";
import { invalidArgument } from "../api/arguments.ts";
import type { Key } from "../api/types.ts";

/** Without names, the values are in the order of the key at opening. */
class KeyParts {
  constructor(
    readonly values: (Literal | undefined)[],
    readonly names?: string[],
  ) {}
}

/** A caller's key, as it was at the call. All keys are copied in one piece, so each gets as few objects as it can. */
export type GivenKey = Literal | undefined | (Literal | undefined)[] | KeyParts;

export function givenKeys(keys: readonly Key[]): GivenKey[] {
  if (!Array.isArray(keys)) throw invalidArgument("getMany() takes an array of keys.");
  const given = new Array<GivenKey>(keys.length);
  for (let i = 0; i < keys.length; i++) given[i] = givenKey(keys[i]);
  return given;
}

function givenKey(key: Key): GivenKey {
  if (typeof key !== "object" || key === null || key instanceof Date || key instanceof Uint8Array) {
    return copyOf(key);
  }
  return Array.isArray(key) ? key.map(copyOf) : new KeyParts(Object.values(key).map(copyOf), Object.keys(key));
}

/** Keys are read after the call has returned, when the caller may be using a buffer or a date for the next. */
function copyOf(value: Literal | undefined): Literal | undefined {
  if (typeof value !== "object") return value;
  if (isUint8Array(value)) return new Uint8Array(value);
  return isDate(value) ? new Date(value) : value;
}

/**
 * Gives a key's values in the order and the types of the primary key, or nothing if those types cannot hold it. One that
 * may be meant for an earlier primary key is refused.
 */
export function keyReader(primaryKey: LookupKey, zone: string): (key: GivenKey) => KeyValues | undefined {
  const { fields, opened, isAsOpened } = primaryKey;
  if (fields.length === 0) {
    throw isAsOpened
      ? invalidArgument("The table has no primary key. Use a scan with a filter instead.")
      : changed(primaryKey);
  }
  const isRetyped = fields.some((field) => opened.some((old) => old.name === field.name && !haveOneType(old, field)));
  const ordered = (key: KeyParts): Literal[] | undefined => {
    if (isAsOpened) return valuesFor(fields, key) ?? valuesFor(opened, key);
    return key.names && !isRetyped ? valuesFor(fields, key) : undefined;
  };
  return (key) => {
    const parts = key instanceof KeyParts ? key : new KeyParts(Array.isArray(key) ? key : [key]);
    const values = ordered(parts)?.map((literal, i) => keyScalar(literal, fields[i], zone));
    if (values) return values.includes(undefined) ? undefined : (values as KeyValues);
    if (!isAsOpened) throw changed(primaryKey);
    const expected = fields.map(({ name }) => JSON.stringify(name)).join(", ");
    throw invalidArgument(`A key needs a value for each primary-key column, and for no other: ${expected}.`);
  };
}

function valuesFor(fields: readonly Field[], { values, names }: KeyParts): Literal[] | undefined {
  const literals = names ? fields.map(({ name }) => values[names.indexOf(name)]) : values;
  return values.length === fields.length && !literals.includes(undefined) ? (literals as Literal[]) : undefined;
}

function changed({ fields, opened }: LookupKey): PaimonScanError {
  const [now, then] = [fields, opened].map((key) =>
    key.length === 0
      ? "none"
      : `(${key.map(({ name, type }) => `${JSON.stringify(name)} ${typeName(type)}`).join(", ")})`,
  );
  return invalidArgument(`The table's primary key is ${now}, but was ${then} when it was opened. Open it again.`);
}

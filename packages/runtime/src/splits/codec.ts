import { PaimonScanError } from "@paimon-scan/base/errors";
import { LIMITS } from "@paimon-scan/base/limits";
import type { Slice } from "@paimon-scan/reader/scan/split";

/** One definition of how a value is stored as JSON, and of what is accepted back. */
export interface Codec<T> {
  write(value: T): unknown;
  /** `at` is the path to the value, for messages. */
  read(json: unknown, at: string): T;
}

/** Every property must be named, so a type cannot gain one that its stored form would lose. */
type Shape<T> = { [Key in keyof Required<T>]: Codec<T[Key]> };

/** A level of a query is at most twelve steps of a path, with its conditions and casts, and a type's three. */
const MAX_PATH_STEPS = 12 * Math.max(LIMITS.filterDepth, LIMITS.schemaDepth);

export function malformed(at: string): never {
  throw new PaimonScanError("INVALID_ARGUMENT", `The value at ${at.slice(0, 200)} is missing or malformed.`);
}

/** A value that is JSON as it stands. */
export function plain<T>(accepts: (json: unknown) => boolean): Codec<T> {
  return { write: (value) => value, read: (json, at) => (accepts(json) ? (json as T) : malformed(at)) };
}

export const text: Codec<string> = plain((json) => typeof json === "string");
export const flag: Codec<boolean> = plain((json) => typeof json === "boolean");
export const integer: Codec<number> = plain(Number.isSafeInteger);
export const count: Codec<number> = plain((json) => Number.isSafeInteger(json) && (json as number) >= 0);
export const integers: Codec<number[]> = plain((json) => Array.isArray(json) && json.every(Number.isSafeInteger));

export const bigInteger: Codec<bigint> = {
  write: String,
  read: (json, at) => (typeof json === "string" && /^-?\d{1,80}$/.test(json) ? BigInt(json) : malformed(at)),
};

export const bytes: Codec<Uint8Array> = {
  write: (value) => Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64"),
  read(json, at) {
    const decoded = Buffer.from(text.read(json, at), "base64");
    // The decoder skips what it does not understand. The copy leaves Buffer's shared pool behind.
    return decoded.toString("base64") === json ? new Uint8Array(decoded) : malformed(at);
  },
};

export function oneOf<const T extends string>(...values: T[]): Codec<T> {
  return plain((json) => values.includes(json as T));
}

export function optional<T>(codec: Codec<T>): Codec<T | undefined> {
  return {
    write: (value) => (value === undefined ? undefined : codec.write(value)),
    read: (json, at) => (json === undefined ? undefined : codec.read(json, at)),
  };
}

/** For a property that a stored value never has. */
export const unstored: Codec<undefined> = {
  write: () => undefined,
  read: (json, at) => (json === undefined ? json : malformed(at)),
};

/** For a codec that is defined further on. */
export function later<T>(codec: () => Codec<T>): Codec<T> {
  return { write: (value) => codec().write(value), read: (json, at) => codec().read(json, at) };
}

export function checked<T>(codec: Codec<T>, isSound: (value: T) => boolean): Codec<T> {
  return {
    write: codec.write,
    read(json, at) {
      const value = codec.read(json, at);
      return isSound(value) ? value : malformed(at);
    },
  };
}

export function list<T>(item: Codec<T>): Codec<T[]> {
  return {
    write: (values) => values.map((value) => item.write(value)),
    read: (json, at) => (Array.isArray(json) ? json.map((one, i) => item.read(one, `${at}.${i}`)) : malformed(at)),
  };
}

export function dictionary<T>(item: Codec<T>): Codec<Record<string, T>> {
  return {
    write: (values) => Object.fromEntries(Object.entries(values).map(([key, value]) => [key, item.write(value)])),
    read: (json, at) =>
      Object.fromEntries(Object.entries(objectAt(json, at)).map(([key, one]) => [key, item.read(one, `${at}.${key}`)])),
  };
}

/** An unknown property is refused: it may be one that changes the rows. */
export function record<T>(shape: Shape<T>): Codec<T> {
  const keys = Object.keys(shape) as (keyof T & string)[];
  return {
    write(value) {
      const json: Record<string, unknown> = {};
      for (const key of keys) if (value[key] !== undefined) json[key] = shape[key].write(value[key]);
      return json;
    },
    read(json, at) {
      const object = objectAt(json, at);
      for (const key of Object.keys(object)) if (!Object.hasOwn(shape, key)) malformed(`${at}.${key}`);
      const entries = keys.map((key) => [key, shape[key].read(object[key], `${at}.${key}`)]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    },
  };
}

export const slice: Codec<Slice> = checked(record<Slice>({ index: count, count }), (one) => one.index < one.count);

/** A union whose members are told apart by the property `tag`. `members` is called late, so it may refer back. */
export function variants<T extends Record<Tag, string>, Tag extends string>(
  tag: Tag,
  members: () => { [Name in T[Tag]]: Codec<T & Record<Tag, Name>> | Codec<T> },
): Codec<T> {
  let known: Map<unknown, Codec<T>> | undefined;
  const memberOf = (name: unknown, at: string): Codec<T> => {
    known ??= new Map(Object.entries(members()) as [string, Codec<T>][]);
    return known.get(name) ?? malformed(`${at}.${tag}`);
  };
  return {
    write: (value) => memberOf(value[tag], "").write(value),
    read(json, at) {
      if (at.split(".").length > MAX_PATH_STEPS) malformed(at);
      return memberOf(objectAt(json, at)[tag], at).read(json, at);
    },
  };
}

export function objectAt(json: unknown, at: string): Record<string, unknown> {
  const isObject = typeof json === "object" && json !== null && !Array.isArray(json);
  return isObject ? (json as Record<string, unknown>) : malformed(at);
}

/** Opens a stored object of a version up to this one, given as it is or as JSON text. Returns all but its version. */
export function openVersioned(stored: unknown, name: string, version: number): Record<string, unknown> {
  const { version: found, ...rest } = objectAt(typeof stored === "string" ? parseJson(stored, name) : stored, name);
  if (Number.isInteger(found) && (found as number) >= 1 && (found as number) <= version) return rest;
  if (typeof found !== "number") malformed(`${name}.version`);
  const message = `The ${name} has version ${found}, and this release of paimon-scan reads ${version > 1 ? "up to " : ""}version ${version}.`;
  throw new PaimonScanError("UNSUPPORTED", message);
}

function parseJson(json: string, name: string): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    throw new PaimonScanError("INVALID_ARGUMENT", `The ${name} is not valid JSON.`, { cause });
  }
}

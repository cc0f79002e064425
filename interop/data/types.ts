import type { FieldJson, TypeJson } from "../../test/support/expected-values.ts";

export interface TypeInfo {
  /** The type's first word, with STRING and CHAR as VARCHAR, and BYTES and BINARY as VARBINARY. */
  root: string;
  nullable: boolean;
  /** Length or precision; Infinity where the type has none. */
  size: number;
  scale: number;
  /** CHAR and BINARY. */
  fixed: boolean;
  zoned: boolean;
}

const ALIASES: Record<string, string> = { STRING: "VARCHAR", CHAR: "VARCHAR", BYTES: "VARBINARY", BINARY: "VARBINARY" };

export const INTEGER_BITS: Record<string, number | undefined> = { TINYINT: 8, SMALLINT: 16, INT: 32, BIGINT: 64 };

export function describeType(type: TypeJson): TypeInfo {
  const text = typeof type === "string" ? type : type.type;
  const [, word, size, scale] = /^([A-Z]+)(?:\((\d+)(?:, (\d+))?\))?/.exec(text) ?? [];
  return {
    root: ALIASES[word] ?? word,
    nullable: !text.endsWith("NOT NULL"),
    size: Number(size ?? Infinity),
    scale: Number(scale ?? 0),
    fixed: word === "CHAR" || word === "BINARY",
    zoned: text.includes("LOCAL"),
  };
}

/** Whether values of the type have an order, and so can be compared, cast and indexed. */
export function isComparable(type: TypeJson): type is string {
  return typeof type === "string" && !/^(VARIANT|BLOB)/.test(type);
}

export function holdsBlobs(type: TypeJson): boolean {
  return JSON.stringify(type).includes('"BLOB');
}

/** The fields of a ROW. Other types have none. */
export function childrenOf(type: TypeJson): FieldJson[] {
  return typeof type !== "string" && "fields" in type ? type.fields : [];
}

export function notNull(type: TypeJson): TypeJson {
  if (!describeType(type).nullable) return type;
  return typeof type === "string" ? `${type} NOT NULL` : { ...type, type: `${type.type} NOT NULL` };
}

/** As SQL spells it. A VECTOR is given as the ARRAY that it is read as. */
export function typeText(type: TypeJson): string {
  if (typeof type === "string") return type;
  const parts =
    "fields" in type
      ? type.fields.map((field) => `${field.name} ${typeText(field.type)}`)
      : ("key" in type ? [type.key, type.value] : [type.element]).map(typeText);
  return type.type.replace(/^\w+/, (root) => `${root.replace("VECTOR", "ARRAY")}<${parts.join(", ")}>`);
}

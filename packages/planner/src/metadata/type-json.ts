import { corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { type DataType, type Field, variantType } from "@paimon-scan/reader/types/data-type";
import { MetadataRecord } from "./record.ts";

const DEPTH = "The depth of the schema";
const UNBOUNDED_LENGTH = 2147483647;
const ATOMIC_TYPE =
  /^([A-Z_]+(?: PRECISION)?) ?(?:\( ?(\d+) ?(?:, ?(\d+) ?)?\))?( WITH LOCAL TIME ZONE| WITHOUT TIME ZONE)?$/;
const PLAIN_KINDS = new Map<string, "boolean" | "int8" | "int16" | "int32" | "int64" | "float32" | "float64" | "date">([
  ["BOOLEAN", "boolean"],
  ["TINYINT", "int8"],
  ["SMALLINT", "int16"],
  ["INT", "int32"],
  ["INTEGER", "int32"],
  ["BIGINT", "int64"],
  ["FLOAT", "float32"],
  ["DOUBLE", "float64"],
  ["DOUBLE PRECISION", "float64"],
  ["DATE", "date"],
]);

/** The `fields` of a schema file. Equal flat types share one object, which keeps wide schemas quick and small. */
export function parseFields(json: unknown[], depth = 0, flatTypes = new Map<string, DataType>()): Field[] {
  checkLimit("schemaDepth", depth, DEPTH);
  const [ids, names] = [new Set<number>(), new Set<string>()];
  const fields = json.map((item): Field => {
    const field = plainField(item, flatTypes) ?? parseField(new MetadataRecord(item), depth, flatTypes);
    ids.add(field.id);
    names.add(field.name);
    return field;
  });
  if (ids.size < fields.length) throw corrupt("Two columns have the same ID.");
  // pypaimon lets a ROW repeat a name.
  const repeatsName = depth === 0 && names.size < fields.length;
  if (repeatsName) throw corrupt("Two columns have the same name.");
  return fields;
}

/** A sound field of a flat type that has been met before, as nearly all of a wide table's are. */
function plainField(json: unknown, flatTypes: Map<string, DataType>): Field | undefined {
  const { id, name, type: spelled } = (json ?? {}) as { id?: number; name?: unknown; type: string };
  const type = flatTypes.get(spelled);
  return type && typeof name === "string" && Number.isSafeInteger(id) ? { id: id as number, name, type } : undefined;
}

function parseField(field: MetadataRecord, depth: number, flatTypes: Map<string, DataType>): Field {
  return { id: field.number("id"), name: field.string("name"), type: parseType(field.raw("type"), depth, flatTypes) };
}

function parseType(json: unknown, depth: number, flatTypes: Map<string, DataType>): DataType {
  checkLimit("schemaDepth", depth, DEPTH);
  if (typeof json === "string") {
    const type = flatTypes.get(json) ?? parseFlatType(json);
    flatTypes.set(json, type);
    return type;
  }
  const record = new MetadataRecord(json);
  const { name, nullable } = splitNullability(record.string("type"));
  const child = (key: string): DataType => parseType(record.raw(key), depth + 1, flatTypes);
  switch (/^[A-Z]*/.exec(name)?.[0]) {
    case "ARRAY":
      return { kind: "list", nullable, element: child("element") };
    case "VECTOR":
      return { kind: "list", nullable, element: child("element"), dimension: record.optionalNumber("length") };
    case "MULTISET":
      return {
        kind: "map",
        nullable,
        key: child("element"),
        value: { kind: "int32", nullable: false },
        multiset: true,
      };
    case "MAP":
      return { kind: "map", nullable, key: child("key"), value: child("value") };
    case "ROW":
      return { kind: "struct", nullable, fields: parseFields(record.list("fields"), depth + 1, flatTypes) };
    default:
      return { kind: "unsupported", nullable, name };
  }
}

/** pypaimon 1 says NOT NULL once more each time that it rewrites a schema. */
function splitNullability(text: string): { name: string; nullable: boolean } {
  const spelled = text.trim().replace(/\s+/g, " ").toUpperCase();
  return { name: spelled.replace(/(( NOT)? NULL)+$/, ""), nullable: !spelled.endsWith(" NOT NULL") };
}

function parseFlatType(text: string): DataType {
  const { name, nullable } = splitNullability(text);
  const [, keyword = "", first, second, zone] = ATOMIC_TYPE.exec(name) ?? [];
  const plain = PLAIN_KINDS.get(keyword);
  if (plain) return { kind: plain, nullable };
  const parameter = (digits: string | undefined, fallback: number, most: number): number => {
    if (Number(digits ?? 0) > most) throw corrupt(`The type ${name} is out of range.`);
    return Number(digits ?? fallback);
  };
  switch (keyword) {
    case "STRING":
    case "BYTES":
      return { kind: keyword === "STRING" ? "string" : "binary", nullable };
    case "BLOB":
      return { kind: "binary", nullable, blob: "bytes" };
    case "VARIANT":
      return variantType(nullable);
    case "CHAR":
    case "BINARY":
    case "VARCHAR":
    case "VARBINARY": {
      const kind = keyword.endsWith("CHAR") ? "string" : "binary";
      // pypaimon-rust 0.2 spells "no limit" as 2^32 - 1.
      const length = Math.min(Number(first ?? 1), UNBOUNDED_LENGTH);
      if (!keyword.startsWith("VAR")) return { kind, nullable, length, fixed: true };
      return length === UNBOUNDED_LENGTH ? { kind, nullable } : { kind, nullable, length };
    }
    case "DECIMAL":
    case "DEC":
    case "NUMERIC":
      return { kind: "decimal", nullable, precision: parameter(first, 10, 38), scale: parameter(second, 0, 38) };
    case "TIME":
      return { kind: "time", nullable, precision: parameter(first, 0, 9), unit: "ms" };
    case "TIMESTAMP":
    case "TIMESTAMP_LTZ": {
      const zoned = keyword === "TIMESTAMP_LTZ" || zone === " WITH LOCAL TIME ZONE";
      return { kind: "timestamp", nullable, precision: parameter(first, 6, 9), zoned };
    }
    default:
      return { kind: "unsupported", nullable, name };
  }
}

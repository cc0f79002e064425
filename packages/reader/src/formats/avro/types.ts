import { type DataType, type Field, withMarks } from "../../types/data-type.ts";
import type { AvroField, AvroSchema } from "./schema.ts";

/** A schema apart from the union that makes it nullable. */
export interface Unwrapped {
  schema: AvroSchema;
  /** The union's branches, and which is null (-1 for neither). Absent if there is no union. */
  union?: { branches: number; nullBranch: number };
}

export function unwrap(schema: AvroSchema): Unwrapped {
  if (schema.type !== "union") return { schema };
  const { branches } = schema;
  const values = branches.filter((branch) => branch.type !== "null");
  if (values.length !== 1 || branches.length > 2) return { schema };
  const nullBranch = branches.findIndex((branch) => branch.type === "null");
  return { schema: values[0], union: { branches: branches.length, nullBranch } };
}

/** The record of a key and a value that each entry of a map is stored as, if the schema is that of a map. */
export function entrySchema(schema: AvroSchema): AvroSchema | undefined {
  if (schema.type === "array") return schema.items;
  if (schema.type !== "map") return undefined;
  const key: AvroField = { name: "key", schema: { type: "string" } };
  return { type: "record", fields: [key, { name: "value", schema: schema.values }] };
}

const MAX_DECIMAL_DIGITS = 38;
const TIMESTAMP_DIGITS = new Map([
  ["millis", 3],
  ["micros", 6],
  ["nanos", 9],
]);

export function timestampPrecision({ logicalType = "" }: AvroSchema): number | undefined {
  return TIMESTAMP_DIGITS.get(/^(?:local-)?timestamp-(\w+)$/.exec(logicalType)?.[1] ?? "");
}

export function fieldsOfRecord(fields: readonly AvroField[]): Field[] {
  return fields.map(({ name, schema, id: fieldId }, id) => {
    const type = dataTypeOf(schema);
    return { id, name, type: fieldId === undefined ? type : withMarks(type, { fieldId }) };
  });
}

function isDigitCount(count: number): boolean {
  return Number.isInteger(count) && count >= 0 && count <= MAX_DECIMAL_DIGITS;
}

function dataTypeOf(wrapped: AvroSchema): DataType {
  const { schema, union } = unwrap(wrapped);
  const nullable = union !== undefined;
  const { logicalType, precision = MAX_DECIMAL_DIGITS, scale = 0 } = schema;
  switch (schema.type) {
    case "boolean":
    case "string":
      return { kind: schema.type, nullable };
    case "enum":
      return { kind: "string", nullable };
    case "float":
    case "double":
      return { kind: schema.type === "float" ? "float32" : "float64", nullable };
    case "int":
      if (logicalType === "time-millis") return { kind: "time", nullable, precision: 3, unit: "ms" };
      return { kind: logicalType === "date" ? "date" : "int32", nullable };
    case "long": {
      const digits = timestampPrecision(schema);
      // Paimon marks its local-zone timestamps as `local-`, the reverse of what Avro means by that.
      const zoned = logicalType?.startsWith("local-") ?? false;
      return digits ? { kind: "timestamp", nullable, precision: digits, zoned } : { kind: "int64", nullable };
    }
    case "bytes":
    case "fixed":
      if (logicalType !== "decimal") return { kind: "binary", nullable };
      if (isDigitCount(precision) && isDigitCount(scale)) return { kind: "decimal", nullable, precision, scale };
      return { kind: "unsupported", nullable, name: `DECIMAL(${precision}, ${scale})` };
    case "record":
      return { kind: "struct", nullable, fields: fieldsOfRecord(schema.fields) };
    case "array":
    case "map": {
      const element = dataTypeOf(entrySchema(schema) ?? schema);
      const isMap = (schema.type === "map" || logicalType === "map") && element.kind === "struct";
      if (!isMap || element.fields.length !== 2) return { kind: "list", nullable, element };
      return { kind: "map", nullable, key: element.fields[0].type, value: element.fields[1].type };
    }
    default:
      return { kind: "unsupported", nullable, name: `Avro ${schema.type}` };
  }
}

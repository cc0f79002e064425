import type { DataType } from "./data-type.ts";

const PLAIN_NAMES: Partial<Record<DataType["kind"], string>> = {
  int8: "TINYINT",
  int16: "SMALLINT",
  int32: "INT",
  int64: "BIGINT",
  float32: "FLOAT",
  float64: "DOUBLE",
};

/** The type as Paimon's SQL spells it. */
export function typeName(type: DataType): string {
  return type.nullable ? baseName(type) : `${baseName(type)} NOT NULL`;
}

function baseName(type: DataType): string {
  switch (type.kind) {
    case "decimal":
      return `DECIMAL(${type.precision}, ${type.scale})`;
    case "string":
      return type.length === undefined ? "STRING" : `${type.fixed ? "" : "VAR"}CHAR(${type.length})`;
    case "binary":
      if (type.blob) return "BLOB";
      return type.length === undefined ? "BYTES" : `${type.fixed ? "" : "VAR"}BINARY(${type.length})`;
    case "time":
      return `TIME(${type.precision})`;
    case "timestamp":
      return `TIMESTAMP(${type.precision})${type.zoned ? " WITH LOCAL TIME ZONE" : ""}`;
    case "list":
      return `ARRAY<${typeName(type.element)}>`;
    case "map":
      return type.multiset ? `MULTISET<${typeName(type.key)}>` : `MAP<${typeName(type.key)}, ${typeName(type.value)}>`;
    case "struct":
      if (type.variant) return "VARIANT";
      return `ROW<${type.fields.map((field) => `${field.name} ${typeName(field.type)}`).join(", ")}>`;
    case "unsupported":
      return type.name;
    default:
      return PLAIN_NAMES[type.kind] ?? type.kind.toUpperCase();
  }
}

/** Without the NOT NULL of the type itself. */
export function bareTypeName(type: DataType): string {
  return typeName({ ...type, nullable: true });
}

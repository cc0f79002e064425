import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";

const PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"] as const;
/** Named types can be used many times over, so a short schema can stand for a huge tree. */
const MAX_NODES = 1_000_000;

/** A writer's schema, with named types resolved. It is a finite tree: recursive types are refused. */
export type AvroSchema = { logicalType?: string; precision?: number; scale?: number } & (
  | { type: (typeof PRIMITIVES)[number] }
  | { type: "fixed"; size: number }
  | { type: "enum"; symbols: string[] }
  | { type: "array"; items: AvroSchema }
  | { type: "map"; values: AvroSchema }
  | { type: "union"; branches: AvroSchema[] }
  | { type: "record"; name?: string; fields: AvroField[] }
);

export interface AvroField {
  name: string;
  schema: AvroSchema;
  /** Iceberg's `field-id`. */
  id?: number;
}

type Json = Record<string, unknown>;

/** Manifests and their lists have a few schemas between them, and a small one takes less to decode than its schema. */
const recent: { text: string; schema: AvroSchema }[] = [];
const RECENT = { count: 8, maxLength: 16 * 1024 };

export function parseAvroSchema(text: string): AvroSchema {
  const known = recent.find((one) => one.text === text);
  if (known) return known.schema;
  const schema = parseAnew(text);
  if (text.length <= RECENT.maxLength && recent.unshift({ text, schema }) > RECENT.count) recent.pop();
  return schema;
}

function parseAnew(text: string): AvroSchema {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw corrupt("The Avro schema is not JSON.");
  }
  return new SchemaParser().parse(json, "", 0);
}

class SchemaParser {
  /** `schema` is absent while the type is still being defined. */
  private readonly named = new Map<string, { schema?: AvroSchema; nodes: number }>();
  private nodes = 0;

  parse(json: unknown, namespace: string, depth: number): AvroSchema {
    // A nullable level of a table's type takes a union and a record.
    checkLimit("schemaDepth", depth >> 1, "The depth of the Avro schema");
    if (++this.nodes > MAX_NODES) throw unsupported(`The Avro schema has more than ${MAX_NODES} parts.`);
    if (typeof json === "string") return this.resolve(json, namespace);
    if (Array.isArray(json)) {
      return { type: "union", branches: json.map((branch) => this.parse(branch, namespace, depth + 1)) };
    }
    if (typeof json !== "object" || json === null) throw corrupt("The Avro schema holds something that is no type.");
    return { ...this.parseObject(json as Json, namespace, depth + 1), ...annotationsOf(json as Json) };
  }

  private parseObject(json: Json, namespace: string, depth: number): AvroSchema {
    switch (json.type) {
      case "array":
        return { type: "array", items: this.parse(json.items, namespace, depth) };
      case "map":
        return { type: "map", values: this.parse(json.values, namespace, depth) };
      case "record":
      case "enum":
      case "fixed":
        return this.define(json, namespace, depth);
      default:
        return this.parse(json.type, namespace, depth);
    }
  }

  private define(json: Json, enclosing: string, depth: number): AvroSchema {
    const name = qualify(nameOf(json), typeof json.namespace === "string" ? json.namespace : enclosing);
    const nodesBefore = this.nodes;
    this.named.set(name, { nodes: 0 });
    const body = this.parseNamed(json, name.slice(0, Math.max(0, name.lastIndexOf("."))), depth);
    const schema = { ...body, ...annotationsOf(json) };
    this.named.set(name, { schema, nodes: this.nodes - nodesBefore });
    return schema;
  }

  private parseNamed(json: Json, namespace: string, depth: number): AvroSchema {
    const { type, size, symbols, fields } = json;
    if (type === "fixed" && Number.isSafeInteger(size) && Number(size) >= 0) return { type, size: Number(size) };
    if (type === "enum" && Array.isArray(symbols) && symbols.every((symbol) => typeof symbol === "string")) {
      return { type, symbols };
    }
    if (type !== "record" || !Array.isArray(fields)) throw corrupt(`The Avro schema has a malformed ${type}.`);
    const parseField = (field: Json | null): AvroField => {
      if (typeof field?.name !== "string") throw corrupt("The Avro schema has a field with no name.");
      const id = field["field-id"];
      const schema = this.parse(field.type, namespace, depth);
      return typeof id === "number" ? { name: field.name, schema, id } : { name: field.name, schema };
    };
    return { type, name: nameOf(json), fields: fields.map(parseField) };
  }

  private resolve(name: string, namespace: string): AvroSchema {
    const primitive = PRIMITIVES.find((candidate) => candidate === name);
    if (primitive) return { type: primitive };
    const known = this.named.get(qualify(name, namespace)) ?? this.named.get(name);
    if (!known) throw corrupt(`The Avro schema names the unknown type ${JSON.stringify(name)}.`);
    if (!known.schema) throw unsupported(`The Avro type ${JSON.stringify(name)} is recursive.`);
    this.nodes += known.nodes;
    return known.schema;
  }
}

function nameOf({ name }: Json): string {
  return typeof name === "string" ? name : "";
}

function qualify(name: string, namespace: string): string {
  return name.includes(".") || namespace === "" ? name : `${namespace}.${name}`;
}

function annotationsOf({
  logicalType,
  precision,
  scale,
}: Json): Pick<AvroSchema, "logicalType" | "precision" | "scale"> {
  return {
    ...(typeof logicalType === "string" && { logicalType }),
    ...(typeof precision === "number" && { precision }),
    ...(typeof scale === "number" && { scale }),
  };
}

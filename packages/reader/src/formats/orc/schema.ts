import { corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { type DataType, type Field, withMarks } from "../../types/data-type.ts";
import { ProtoReader } from "./protobuf.ts";

/** In the order of their numbers in the footer. */
const KINDS = [
  ...(["boolean", "byte", "short", "int", "long", "float", "double", "string", "binary", "timestamp"] as const),
  ...(["list", "map", "struct", "union", "decimal", "date", "varchar", "char", "instant"] as const),
  ...(["geometry", "geography"] as const),
];

const PAIMON_ID = "paimon.id";

export type OrcKind = (typeof KINDS)[number] | "unknown";

/** A node of the file's type tree. */
export interface OrcColumn {
  /** Its place in a walk of the tree, by which streams and statistics name it. */
  id: number;
  kind: OrcKind;
  children: OrcColumn[];
  /** A struct's children by name. */
  named: Map<string, OrcColumn>;
  precision: number;
  scale: number;
  /** Pairs of a key and a value, not yet parsed. */
  attributes: Uint8Array[];
}

/** Builds the tree from the footer's types, which list it parents first. */
export function parseSchema(types: readonly Uint8Array[]): OrcColumn {
  let nextId = 0;
  const parse = (id: number, depth: number): OrcColumn => {
    if (id !== nextId++ || id >= types.length) throw corrupt("The ORC types do not form a tree.");
    checkLimit("schemaDepth", depth, "The depth of the ORC schema");
    const { childIds, names, ...scalars } = parseType(types[id]);
    const children = childIds.map((child) => parse(child, depth + 1));
    const expected = { struct: names.length, list: 1, map: 2 }[scalars.kind as string] ?? children.length;
    if (children.length !== expected) throw corrupt(`An ORC ${scalars.kind} has ${children.length} children.`);
    const named = new Map(scalars.kind === "struct" ? names.map((name, i) => [name, children[i]]) : []);
    return { id, children, named, ...scalars };
  };
  return parse(0, 0);
}

const TYPE = { kind: 1, children: 2, names: 3, precision: 5, scale: 6, attributes: 7 };

type ParsedType = Pick<OrcColumn, "kind" | "precision" | "scale" | "attributes"> & {
  childIds: number[];
  names: string[];
};

function parseType(message: Uint8Array): ParsedType {
  const type: ParsedType = { kind: "boolean", precision: 0, scale: 0, attributes: [], childIds: [], names: [] };
  for (const reader = new ProtoReader(message); reader.next(); ) {
    if (reader.field === TYPE.kind) type.kind = KINDS[reader.unsigned()] ?? "unknown";
    else if (reader.field === TYPE.children) reader.appendTo(type.childIds);
    else if (reader.field === TYPE.names) type.names.push(reader.text());
    else if (reader.field === TYPE.precision) type.precision = reader.unsigned();
    else if (reader.field === TYPE.scale) type.scale = reader.unsigned();
    else if (reader.field === TYPE.attributes) type.attributes.push(reader.bytes());
  }
  if (type.kind !== "decimal") return type;
  // Hive 0.11 declared no precision, and Java reads its decimals like this.
  if (type.precision === 0) return { ...type, precision: 38, scale: 10 };
  if (type.precision > 38 || type.scale > 38) throw corrupt("An ORC decimal has more than 38 digits.");
  return type;
}

export function childNamed(struct: OrcColumn, name: string): OrcColumn {
  const child = struct.named.get(name);
  if (!child) throw corrupt(`The ORC file has no field ${JSON.stringify(name)}.`);
  return child;
}

export function fieldsOfStruct(struct: OrcColumn): Field[] {
  if (struct.named.size !== struct.children.length) throw corrupt("Two ORC fields have the same name.");
  return [...struct.named].map(([name, column], id) => ({ id, name, type: fieldTypeOf(column) }));
}

export function fieldTypeOf(column: OrcColumn): DataType {
  const id = attributeOf(column, PAIMON_ID) ?? attributeOf(column, "iceberg.id");
  return id === undefined ? dataTypeOf(column) : withMarks(dataTypeOf(column), { fieldId: Number(id) });
}

/** Whether the fields have the IDs that Java Paimon gives them, which its early releases do not. */
export function hasPaimonIds(root: OrcColumn): boolean {
  return root.children.some((column) => attributeOf(column, PAIMON_ID) !== undefined);
}

const ATTRIBUTE = { key: 1 };

function attributeOf({ attributes }: OrcColumn, key: string): string | undefined {
  for (const pair of attributes) {
    const texts: string[] = [];
    for (const reader = new ProtoReader(pair); reader.next(); )
      texts[reader.field === ATTRIBUTE.key ? 0 : 1] = reader.text();
    if (texts[0] === key) return texts[1];
  }
  return undefined;
}

const PLAIN_KINDS = {
  boolean: "boolean",
  byte: "int8",
  short: "int16",
  int: "int32",
  long: "int64",
  float: "float32",
  double: "float64",
  date: "date",
  string: "string",
  varchar: "string",
  char: "string",
  binary: "binary",
} as const;

function dataTypeOf(column: OrcColumn, nullable = true): DataType {
  const { kind, children } = column;
  switch (kind) {
    case "decimal":
      return { kind, nullable, precision: column.precision, scale: column.scale };
    case "timestamp":
    case "instant":
      return withMarks({ kind: "timestamp", nullable, precision: 9, zoned: kind === "instant" }, { unitless: true });
    case "list":
      return { kind, nullable, element: dataTypeOf(children[0]) };
    case "map":
      return { kind, nullable, key: dataTypeOf(children[0], false), value: dataTypeOf(children[1]) };
    case "struct":
      return { kind, nullable, fields: fieldsOfStruct(column) };
    case "union":
    case "geometry":
    case "geography":
    case "unknown":
      return { kind: "unsupported", nullable, name: `ORC ${kind.toUpperCase()}` };
    default:
      return { kind: PLAIN_KINDS[kind], nullable };
  }
}

const INTEGER_KINDS: readonly OrcKind[] = ["byte", "short", "int", "long"];
const BYTES_KINDS: readonly OrcKind[] = ["string", "varchar", "char", "binary"];

/** The kinds of column from which each type can be read. */
const STORED_AS: Partial<Record<DataType["kind"], readonly OrcKind[]>> = {
  boolean: ["boolean"],
  int8: INTEGER_KINDS,
  int16: INTEGER_KINDS,
  int32: INTEGER_KINDS,
  int64: INTEGER_KINDS,
  float32: ["float"],
  float64: ["double"],
  date: ["date", "int"],
  time: ["int"],
  decimal: ["decimal"],
  timestamp: ["timestamp", "instant"],
  string: BYTES_KINDS,
  binary: BYTES_KINDS,
  list: ["list"],
  map: ["map"],
  struct: ["struct"],
};

export function canRead(column: OrcColumn, type: DataType): boolean {
  return STORED_AS[type.kind]?.includes(column.kind) ?? false;
}

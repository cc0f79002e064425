import { corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { type DataType, type Field, variantType, withMarks } from "../../types/data-type.ts";
import { Converted, Logical, Repetition, SCHEMA_ELEMENT } from "./format.ts";
import { type LeafType, leafTypeOf } from "./leaf-type.ts";
import { required, ThriftReader, type ThriftStruct, Wire } from "./thrift.ts";

/** Where a column's entries lie among the slots of the leaves below it. */
export interface Nesting {
  /** The number of lists around it; a slot with a higher repetition level continues an entry. */
  depth: number;
  /** The definition level from which a slot holds an entry. */
  entryLevel: number;
  /** The definition level from which the entry is not null. */
  validLevel: number;
}

export interface Leaf extends LeafType {
  /** Its position among a row group's column chunks. */
  index: number;
  path: string;
  nesting: Nesting;
}

/**
 * A column with Parquet's many spellings resolved: a list has one child, and a map is a list of structs. A variant's
 * children are those that are stored.
 */
export interface SchemaNode {
  name: string;
  type: DataType;
  nesting: Nesting;
  children: SchemaNode[];
  leaf?: Leaf;
}

interface Element {
  name: string;
  path: string;
  thrift: ThriftStruct;
  repetition: Repetition;
  children: Element[];
  leafIndex: number;
}

interface TopField {
  position: number;
  firstLeaf: number;
  node?: SchemaNode;
}

const TOP: Nesting = { depth: 0, entryLevel: 0, validLevel: 0 };
const DEPTH = "The depth of the Parquet schema";
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** Notes only where each top-level field starts, so that a few columns of a wide file come cheap. */
export class FileSchema {
  readonly leafCount: number = 0;
  private readonly tops: TopField[] = [];
  private readonly byName = new Map<string, TopField>();

  /** The list of elements, as it is stored. */
  private readonly stored: Buffer;
  private static latest: FileSchema | undefined;

  /** `reader` is at the footer's list of elements, and is left after it. A table's files mostly share one schema. */
  static read(footer: Uint8Array, reader: ThriftReader): FileSchema {
    const { latest } = FileSchema;
    const end = reader.position + (latest?.stored.length ?? 0);
    if (reader.type === Wire.List && latest?.stored.equals(footer.subarray(reader.position, end))) {
      reader.position = end;
      return latest;
    }
    FileSchema.latest = new FileSchema(footer, reader);
    return FileSchema.latest;
  }

  private constructor(footer: Uint8Array, reader: ThriftReader) {
    const start = reader.position;
    const count = reader.structCount();
    const topCount = count > 0 ? skimElement(reader).childCount : -1;
    let pending = 0;
    for (let i = 1; i < count; i++) {
      const position = reader.position - start;
      const { name, childCount, hasType } = skimElement(reader);
      if (pending === 0) {
        const top = { position, firstLeaf: this.leafCount };
        const text = utf8.decode(name);
        this.tops.push(top);
        if (!this.byName.has(text)) this.byName.set(text, top);
      } else pending--;
      pending += childCount;
      if (childCount === 0 && hasType) this.leafCount++;
    }
    if (pending !== 0 || topCount !== this.tops.length) throw corrupt("The Parquet schema is not a whole tree.");
    this.stored = Buffer.from(footer.subarray(start, reader.position));
  }

  get fields(): Field[] {
    return fieldsOf(this.tops.map((top) => this.nodeOf(top)));
  }

  has(name: string): boolean {
    return this.byName.has(name);
  }

  find(name: string): SchemaNode | undefined {
    const top = this.byName.get(name);
    return top && this.nodeOf(top);
  }

  /** Whether several top-level fields have this name. */
  isAmbiguous(name: string): boolean {
    return this.byName.size < this.tops.length && this.fields.filter((field) => field.name === name).length > 1;
  }

  private nodeOf(top: TopField): SchemaNode {
    if (!top.node) {
      const element = readElement(new ThriftReader(this.stored, top.position), { next: top.firstLeaf }, "", 1);
      const node = resolve(element, TOP);
      checkLimit("schemaDepth", depthOf(node), DEPTH);
      top.node = node;
    }
    return top.node;
  }
}

function skimElement(reader: ThriftReader): { name: Uint8Array; childCount: number; hasType: boolean } {
  let name: Uint8Array | undefined;
  let childCount = 0;
  let hasType = false;
  for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
    hasType ||= id === SCHEMA_ELEMENT.type;
    if (id === SCHEMA_ELEMENT.name && reader.type === Wire.Binary) name = reader.binary();
    else if (id === SCHEMA_ELEMENT.childCount && reader.type === Wire.I32) childCount = Math.max(0, reader.integer());
    else reader.skip(reader.type);
  }
  return { name: required(name, "column name"), childCount, hasType };
}

function readElement(reader: ThriftReader, leaves: { next: number }, prefix: string, depth: number): Element {
  // This bounds the recursion. A list or a map takes two levels of elements, so the true depth is checked later.
  checkLimit("schemaDepth", Math.ceil(depth / 2), DEPTH);
  const thrift = reader.struct();
  const name = utf8.decode(thrift.bytes(SCHEMA_ELEMENT.name));
  const path = prefix + name;
  const childCount = thrift.integer(SCHEMA_ELEMENT.childCount) ?? 0;
  const leafIndex = childCount <= 0 && thrift.integer(SCHEMA_ELEMENT.type) !== undefined ? leaves.next++ : -1;
  const children: Element[] = [];
  while (children.length < childCount) children.push(readElement(reader, leaves, `${path}.`, depth + 1));
  const repetition = thrift.integer(SCHEMA_ELEMENT.repetition) ?? Repetition.Required;
  if (!(repetition in Repetition)) throw corrupt(`Column ${path} has an invalid repetition.`);
  return { name, path, thrift, repetition, children, leafIndex };
}

function depthOf({ type, children }: SchemaNode): number {
  const inner = type.kind === "map" ? children[0].children : children;
  return 1 + inner.reduce((deepest, child) => Math.max(deepest, depthOf(child)), 0);
}

function fieldsOf(nodes: readonly SchemaNode[]): Field[] {
  return nodes.map(({ name, type }, id) => ({ id, name, type }));
}

function insideList({ depth, validLevel }: Nesting): Nesting {
  return { depth: depth + 1, entryLevel: validLevel + 1, validLevel: validLevel + 1 };
}

function resolve(element: Element, parent: Nesting): SchemaNode {
  const node = resolveRepetition(element, parent);
  const fieldId = element.thrift.integer(SCHEMA_ELEMENT.fieldId);
  return fieldId === undefined ? node : { ...node, type: withMarks(node.type, { fieldId }) };
}

function resolveRepetition(element: Element, parent: Nesting): SchemaNode {
  if (element.repetition === Repetition.Repeated) {
    return listOf(element.name, resolveValue(element, insideList(parent), false), parent, false);
  }
  const nullable = element.repetition === Repetition.Optional;
  return resolveValue(element, { ...parent, validLevel: parent.validLevel + Number(nullable) }, nullable);
}

/** Resolves what an element holds, its repetition having been accounted for. */
function resolveValue(element: Element, nesting: Nesting, nullable: boolean): SchemaNode {
  const { name, path, thrift, children, leafIndex } = element;
  if (leafIndex >= 0) {
    const leaf = { ...leafTypeOf(thrift, nullable), index: leafIndex, path, nesting };
    return { name, type: leaf.type, nesting, children: [], leaf };
  }
  const logical = thrift.struct(SCHEMA_ELEMENT.logicalType)?.choice;
  const converted = thrift.integer(SCHEMA_ELEMENT.convertedType);
  if (children.length === 0)
    return { name, type: { kind: "unsupported", name: "ROW<>", nullable }, nesting, children: [] };
  if (logical === Logical.Variant) return { ...structOf(element, nesting, nullable), type: variantType(nullable) };
  if (children.length === 1 && children[0].repetition === Repetition.Repeated) {
    const isMap = logical === Logical.Map || converted === Converted.Map || converted === Converted.MapKeyValue;
    if (isMap && children[0].children.length === 2) return mapOf(element, nesting, nullable);
    if (isMap || logical === Logical.List || converted === Converted.List) {
      return listOf(name, resolveListElement(element, insideList(nesting)), nesting, nullable);
    }
  }
  return structOf(element, nesting, nullable);
}

/** In the older, two-level form the repeated element is the list's element; in the standard form it wraps it. */
function resolveListElement(list: Element, nesting: Nesting): SchemaNode {
  const [repeated] = list.children;
  const isWrapper =
    repeated.children.length === 1 &&
    repeated.children[0].repetition !== Repetition.Repeated &&
    repeated.name !== "array" &&
    repeated.name !== `${list.name}_tuple`;
  return isWrapper ? resolve(repeated.children[0], nesting) : resolveValue(repeated, nesting, false);
}

function listOf(name: string, element: SchemaNode, nesting: Nesting, nullable: boolean): SchemaNode {
  return { name, type: { kind: "list", element: element.type, nullable }, nesting, children: [element] };
}

function mapOf({ name, children }: Element, nesting: Nesting, nullable: boolean): SchemaNode {
  const entry = structOf(children[0], insideList(nesting), false);
  const [key, value] = entry.children;
  return { name, type: { kind: "map", key: key.type, value: value.type, nullable }, nesting, children: [entry] };
}

function structOf(element: Element, nesting: Nesting, nullable: boolean): SchemaNode {
  const children = element.children.map((child) => resolve(child, nesting));
  return { name: element.name, type: { kind: "struct", fields: fieldsOf(children), nullable }, nesting, children };
}

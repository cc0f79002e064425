// A variant as a file stores it: a group of an encoded `value` and a `typed_value`, either of which may be left out.
// A typed value is a scalar, a list of such groups, or a row with one for each shredded member. The top has `metadata` too.
import { bytesOf } from "@paimon-scan/base/bytes";
import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import { isValid } from "../column/bitmap.ts";
import type { BytesColumn, Column, FixedColumn, ListColumn, StructColumn } from "../column/column.ts";
import { type DataType, type Field, marksOf, type TypeOfKind, type VariantStep } from "../types/data-type.ts";
import { bareTypeName } from "../types/type-name.ts";
import { type Member, VariantBuilder } from "./build.ts";
import { asBuffer, damagedVariant, NO_NAMES, Primitive, Variant } from "./encoding.ts";

export const METADATA = "metadata";
export const VALUE = "value";
export const TYPED = "typed_value";

export type GroupType = TypeOfKind<"struct">;

export interface Typed<C extends Column = Column> {
  type: DataType;
  column: C;
}

const PRIMITIVES: Partial<Record<DataType["kind"], Primitive>> = {
  boolean: Primitive.True,
  int8: Primitive.Int8,
  int16: Primitive.Int16,
  int32: Primitive.Int32,
  int64: Primitive.Int64,
  float32: Primitive.Float,
  float64: Primitive.Double,
  decimal: Primitive.Decimal16,
  date: Primitive.Date,
  time: Primitive.Time,
  string: Primitive.String,
};

function primitiveOf(type: DataType): Primitive | undefined {
  if (type.kind === "binary") return marksOf(type).uuid ? Primitive.Uuid : type.fixed ? undefined : Primitive.Binary;
  if (type.kind !== "timestamp") return type.kind === "time" && type.unit === "ns" ? undefined : PRIMITIVES[type.kind];
  // INT96 does not tell whether it is an instant.
  if (marksOf(type).unitless) return undefined;
  if (type.precision > 6) return type.zoned ? Primitive.InstantNanos : Primitive.TimestampNanos;
  return type.zoned ? Primitive.Instant : Primitive.Timestamp;
}

/** A stored group, checked, with its scalars in the types in which they are to be read. `path` names it in messages. */
export function layoutOf(stored: DataType, path: string, isTop = true): GroupType {
  const fields = stored.kind === "struct" ? stored.fields : [];
  const isKnown = ({ name, type }: Field): boolean =>
    name === TYPED || (type.kind === "binary" && (name === VALUE || (isTop && name === METADATA)));
  if (fields.length <= +isTop || !fields.every(isKnown) || (isTop && !fieldOf(stored, METADATA))) {
    throw corrupt(`Column ${path} holds ${bareTypeName(stored)}, which is no layout of a VARIANT.`);
  }
  const checked = (field: Field): Field =>
    field.name === TYPED ? { ...field, type: typedLayoutOf(field.type, `${path}.${TYPED}`) } : field;
  return { kind: "struct", nullable: stored.nullable, fields: fields.map(checked) };
}

function typedLayoutOf(type: DataType, path: string): DataType {
  if (type.kind === "list") return { ...type, element: layoutOf(type.element, `${path}.element`, false) };
  if (type.kind === "struct") {
    const fields = type.fields.map((one) => ({ ...one, type: layoutOf(one.type, `${path}.${one.name}`, false) }));
    return { ...type, fields };
  }
  if (primitiveOf(type) === undefined) {
    throw unsupported(`Column ${path} shreds a VARIANT as ${bareTypeName(type)}, which is not supported.`);
  }
  if (type.kind === "time") return { ...type, precision: 6, unit: "us" };
  return type.kind === "timestamp" && type.precision < 6 ? { ...type, precision: 6 } : type;
}

export function fieldOf(type: DataType | undefined, name: string): Field | undefined {
  return type?.kind === "struct" ? type.fields.find((field) => field.name === name) : undefined;
}

/** The group that holds a member or the elements, if they are shredded. Otherwise they can only be in `value`. */
export function groupBelow(group: DataType, step: VariantStep | undefined): DataType | undefined {
  const typed = fieldOf(group, TYPED)?.type;
  if (typeof step === "string") return fieldOf(typed, step)?.type;
  return step !== undefined && typed?.kind === "list" ? typed.element : undefined;
}

export function childOf<C extends Column = Column>({ type, column }: Typed, name: string): Typed<C> | undefined {
  const at = type.kind === "struct" ? type.fields.findIndex((field) => field.name === name) : -1;
  if (at < 0) return undefined;
  return { type: (type as GroupType).fields[at].type, column: (column as StructColumn).children[at] as C };
}

/** The whole value of each row that is valid. One with neither part is JSON's null. */
export function* assemble(group: Typed, metadata: BytesColumn | undefined): Steps<StructColumn> {
  const { length, validity } = group.column;
  const value = childOf(group, VALUE);
  if (metadata && value && !value.type.nullable && !childOf(group, TYPED)) {
    return { layout: "struct", length, validity, children: [metadata, value.column] };
  }
  const out = new VariantBuilder(length);
  const write = groupWriter(group, out);
  const names = metadata ? asBuffer(metadata.data) : NO_NAMES;
  const writeRows = (start: number, end: number): void => {
    for (let row = start; row < end; row++) {
      if (isValid(validity, row)) {
        out.startRow(names, metadata?.offsets[row] ?? 0, metadata?.offsets[row + 1] ?? names.length);
        if (!write(row)) out.primitive(Primitive.Null);
      }
      out.endRow();
    }
  };
  for (let start = 0; start < length; start += STEP_ITEMS) {
    if (start > 0) yield;
    writeRows(start, Math.min(length, start + STEP_ITEMS));
  }
  return out.finish(validity);
}

/** `rest` is the group's `value`, where the row has one too. */
type WriteTyped = (row: number, rest: Variant | undefined) => void;

/** Its result writes a row, or says that the row has nothing. */
function groupWriter(group: Typed, out: VariantBuilder): (row: number) => boolean {
  const { validity } = group.column;
  const [values, typed] = [childOf<BytesColumn>(group, VALUE)?.column, childOf(group, TYPED)];
  const bytes = values && asBuffer(values.data);
  const isObject = typed?.type.kind === "struct";
  const writeTyped =
    typed && (isObject ? objectWriter : typed.type.kind === "list" ? arrayWriter : scalarWriter)(typed, out);
  const [valueValidity = null, typedValidity = null] = [values?.validity, typed?.column.validity];
  return (row) => {
    if (!isValid(validity, row)) return false;
    const hasValue = bytes && isValid(valueValidity, row);
    const value = hasValue ? new Variant(out.keys, bytes, values.offsets[row], values.offsets[row + 1]) : undefined;
    if (writeTyped && isValid(typedValidity, row)) {
      if (value && !isObject) throw damagedVariant("it has both a value and a typed value");
      if (value && value.kind !== "object") throw damagedVariant("it has shredded members, but is no object");
      writeTyped(row, value);
      return true;
    }
    if (value) out.append(value.bytes, value.start, value.end);
    return value !== undefined;
  };
}

function objectWriter({ type, column }: Typed, out: VariantBuilder): WriteTyped {
  const shredded = (type as GroupType).fields
    .map(({ name, type: own }, i) => ({
      name: Buffer.from(name),
      slot: out.slotOf(name),
      write: groupWriter({ type: own, column: (column as StructColumn).children[i] }, out),
    }))
    .sort((a, b) => Buffer.compare(a.name, b.name));
  const names = new Set((type as GroupType).fields.map(({ name }) => name));
  return (row, rest) => {
    const first = out.position;
    const members: Member[] = [];
    for (const { slot, write } of shredded) {
      const start = out.position;
      if (write(row)) members.push({ id: out.idOf(slot), start });
    }
    rest?.children().forEach((child, i) => {
      const id = rest.keyId(i);
      if (names.has(rest.keys.name(id))) throw damagedVariant("a shredded member is also in its object's value");
      members.push({ id, start: out.position });
      out.append(child.bytes, child.start, child.end);
    });
    out.endObject(first, members, rest === undefined);
  };
}

function arrayWriter({ type, column }: Typed, out: VariantBuilder): WriteTyped {
  const { offsets, child } = column as ListColumn;
  const write = groupWriter({ type: (type as TypeOfKind<"list">).element, column: child }, out);
  return (row) => {
    const first = out.position;
    const elements: number[] = [];
    for (let at = offsets[row]; at < offsets[row + 1]; at++) {
      elements.push(out.position);
      if (!write(at)) out.primitive(Primitive.Null);
    }
    out.endArray(first, elements);
  };
}

/** Columns are little-endian, as the encoding is, so a value's bytes are copied as they are. */
function scalarWriter({ type, column }: Typed, out: VariantBuilder): WriteTyped {
  const primitive = primitiveOf(type) as Primitive;
  if (column.layout === "bytes") {
    const { offsets, data } = column;
    return (row) => {
      const size = offsets[row + 1] - offsets[row];
      if (primitive === Primitive.String) out.string(size);
      else out.primitive(primitive, size, primitive === Primitive.Binary ? 4 : 0);
      out.append(data, offsets[row], offsets[row + 1]);
    };
  }
  const { values, width } = column as FixedColumn;
  const bytes = bytesOf(values);
  if (type.kind === "boolean") return (row) => out.primitive(bytes[row] ? Primitive.True : Primitive.False);
  if (type.kind !== "decimal") {
    return (row) => {
      out.primitive(primitive);
      out.append(bytes, row * width, (row + 1) * width);
    };
  }
  const words = new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
  const leastWords = type.precision <= 9 ? 1 : type.precision <= 18 ? 2 : 4;
  return (row) => {
    let count = leastWords;
    // A file may hold more digits than its type has.
    for (let i = count; i < 4; i++) if (words[4 * row + i] !== words[4 * row + i - 1] >> 31) count = 4;
    out.primitive(Primitive.Decimal4 + (count >> 1), type.scale, 1);
    out.append(bytes, row * width, row * width + 4 * count);
  };
}

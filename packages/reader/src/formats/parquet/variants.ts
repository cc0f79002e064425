// Reads variants by way of the groups that hold them, each narrowed to the leaves that are needed, and prunes by those.
import { inFile } from "@paimon-scan/base/errors";
import { type Steps, withPauses } from "@paimon-scan/base/steps";
import { withinParent } from "../../cast/cast-column.ts";
import { keepsValues, leafForFileType } from "../../cast/type-change.ts";
import { allocateBitmap, isValid, setBit } from "../../column/bitmap.ts";
import type { BytesColumn, Column, DictionaryColumn, ListColumn, StructColumn } from "../../column/column.ts";
import { concatColumns } from "../../column/concat.ts";
import { indexRange, take } from "../../column/take.ts";
import { extract, extractTyped, takesTyped, testsFor } from "../../expression/extract.ts";
import { testScalar } from "../../predicate/meaning.ts";
import { anyOf, FALSE, type Leaf, mapLeaves, type Predicate, TRUE } from "../../predicate/predicate.ts";
import type { RowSelection } from "../../selection/row-selection.ts";
import type { ColumnsReader } from "../../source/row-source.ts";
import {
  type DataType,
  type Extraction,
  type Field,
  holdsType,
  isNested,
  isVariant,
  mapEntryType,
  type TypeOfKind,
  type VariantStep,
} from "../../types/data-type.ts";
import { namesAlong, narrowedTo } from "../../types/field-path.ts";
import { INTEGER_BITS, integerRange, integerScalar, isInteger } from "../../types/integer-range.ts";
import type { Scalar } from "../../types/scalar.ts";
import {
  assemble,
  childOf,
  fieldOf,
  type GroupType,
  groupBelow,
  layoutOf,
  METADATA,
  TYPED,
  type Typed,
  VALUE,
} from "../../variant/shredding.ts";
import { openColumns } from "./columns-reader.ts";
import type { FileHandle } from "./footer.ts";
import type { SchemaNode } from "./schema.ts";
import { chunkStats } from "./statistics.ts";

/** What to ask the file for, and what to make of its answer. */
interface Reading {
  asked: DataType;
  convert?: ((column: Column) => Steps<Column>) | undefined;
}

/** Whether statistics say that a leaf is null in all the rows that are read. */
type IsEmpty = (node: SchemaNode) => boolean;

const NEEDS_METADATA = new Error("A value that was said to be null is not.");
const layouts = new WeakMap<SchemaNode, GroupType>();

export async function openWithVariants(
  file: FileHandle,
  fields: readonly Field[],
  rows: RowSelection,
): Promise<ColumnsReader> {
  const { metadata } = file;
  const open = async (isEmpty: IsEmpty, from: RowSelection): Promise<[ColumnsReader, Reading[]]> => {
    const readings = fields.map(({ name, type }) => readingOf(metadata.schema.find(name), type, name, isEmpty));
    const asked = fields.map((field, i) => (readings[i].convert ? { ...field, type: readings[i].asked } : field));
    return [await openColumns(file, asked, from), readings];
  };
  const groups = metadata.groups.filter(({ start, end }) => rows.overlaps(start, end));
  const isEmpty: IsEmpty = ({ leaf }) =>
    leaf !== undefined &&
    groups.every(
      (group) => chunkStats(metadata, metadata.chunk(group, leaf), leaf.type).nullCount === group.end - group.start,
    );
  let [reader, readings] = await open(isEmpty, rows);
  const read = async (part: RowSelection, isEncoded: boolean): Promise<(Column | DictionaryColumn)[]> => {
    const columns = await ((isEncoded && reader.readEncoded?.(part)) || reader.read(part));
    try {
      for (const [i, { convert }] of readings.entries()) {
        if (convert) columns[i] = await withPauses(convert(columns[i] as Column), file.pause);
      }
      return columns;
    } catch (error) {
      if (error !== NEEDS_METADATA) throw inFile(error, file.source.path);
      reader.close();
      [reader, readings] = await open(() => false, rows.within(part.start, rows.end));
      return read(part, isEncoded);
    }
  };
  return {
    bytesPerRow: fields.reduce((total, { type }) => total + extractedBytes(type), reader.bytesPerRow),
    heldBytes: reader.heldBytes,
    prefetch: (part, phase) => reader.prefetch(part, phase),
    read: (part) => read(part, false) as Promise<Column[]>,
    readEncoded: (part) => read(part, true),
    close: () => reader.close(),
  };
}

/** A query may take far more out of a variant than the file has leaves. */
function extractedBytes(type: DataType): number {
  if (type.kind !== "struct") return 0;
  return type.fields.reduce((total, field) => total + (field.path ? 8 : extractedBytes(field.type)), 0);
}

/** What does not fit the file is asked for as it is, and so is refused by name. */
function readingOf(node: SchemaNode | undefined, wanted: DataType, path: string, isEmpty: IsEmpty): Reading {
  if (node?.type.kind !== wanted.kind || !holdsType(wanted, isVariant)) return { asked: wanted };
  const within = (child: SchemaNode | undefined, { name, type }: Field): Reading =>
    readingOf(child, type, `${path}.${name}`, isEmpty);
  if (wanted.kind === "list") {
    const element = readingOf(node.children[0], wanted.element, `${path}.element`, isEmpty);
    return inList({ ...wanted, element: element.asked }, element);
  }
  if (wanted.kind === "map") {
    const entry = mapEntryType(wanted);
    const [key, value] = entry.fields.map((field, i) => within(node.children[0].children[i], field));
    return inList({ ...wanted, key: key.asked, value: value.asked }, inRow(entry, [key, value]));
  }
  const row = wanted as TypeOfKind<"struct">;
  if (row.variant) return variantReading(node, row.fields, path, isEmpty);
  return inRow(
    row,
    row.fields.map((field) => within(childNamed(node, field.name), field)),
  );
}

function inList(asked: DataType, { convert }: Reading): Reading {
  return {
    asked,
    *convert(column) {
      return convert ? { ...column, child: yield* convert((column as ListColumn).child) } : column;
    },
  };
}

function inRow(row: TypeOfKind<"struct">, members: readonly Reading[]): Reading {
  return {
    asked: { ...row, fields: row.fields.map((field, i) => ({ ...field, type: members[i].asked })) },
    *convert(column) {
      const children: Column[] = [];
      for (const [i, child] of (column as StructColumn).children.entries()) {
        const { convert } = members[i];
        children.push(convert ? yield* convert(withinParent(child, column)) : child);
      }
      return { ...column, children };
    },
  };
}

function childNamed(node: SchemaNode | undefined, name: string | undefined): SchemaNode | undefined {
  return node?.children.find((child) => child.name === name);
}

function layoutAt(node: SchemaNode, path: string): GroupType {
  const fields = (): Field[] => node.children.map(({ name, type }, id) => ({ id, name, type }));
  if (!layouts.has(node)) layouts.set(node, layoutOf({ kind: "struct", nullable: true, fields: fields() }, path));
  return layouts.get(node) as GroupType;
}

/** `wanted` has the whole value's two parts, or extractions, or both. */
function variantReading(node: SchemaNode, wanted: readonly Field[], path: string, isEmpty: IsEmpty): Reading {
  const layout = layoutAt(node, path);
  const extractions = wanted.flatMap((field) => field.path?.extraction ?? []);
  const isWhole = extractions.length < wanted.length;
  const values = isWhole
    ? layout
    : narrowedTo(
        layout,
        extractions.map(({ steps }) => neededFor(layout, steps)),
      );
  // Metadata is often the largest leaf, and serves only encoded values and the names of objects.
  const needsMetadata =
    isWhole ||
    extractions.some(({ steps }) => endsInContainer(layout, steps)) ||
    !valueNodes(node, values).every(isEmpty);
  const asked = needsMetadata
    ? narrowedTo(layout, [values, { ...layout, fields: [fieldOf(layout, METADATA) as Field] }])
    : values;
  return {
    asked,
    *convert(column) {
      const group = { type: asked, column };
      const metadata = childOf<BytesColumn>(group, METADATA)?.column;
      const whole = isWhole ? (yield* assemble(group, metadata)).children : [];
      const children: Column[] = [];
      for (const { id, type, path: own } of wanted) {
        children.push(own?.extraction ? yield* extractShredded(group, metadata, own.extraction, type) : whole[id]);
      }
      return { ...column, children };
    },
  };
}

/**
 * The group with only the leaves that hold a part. An enclosing `value` is not among them, since the format forbids it
 * to have a member that is shredded, or to be an object or an array where those are.
 */
function neededFor(group: GroupType, [step, ...rest]: readonly VariantStep[]): GroupType {
  const below = groupBelow(group, step) as GroupType | undefined;
  const isKept = ({ name }: Field): boolean => name === VALUE || (name === TYPED && step === undefined);
  if (!below) return { ...group, fields: group.fields.filter(isKept) };
  const typed = fieldOf(group, TYPED) as Field;
  const inner = neededFor(below, rest);
  const type: DataType =
    typed.type.kind === "list"
      ? { ...typed.type, element: inner }
      : { ...(typed.type as GroupType), fields: [{ ...(fieldOf(typed.type, step as string) as Field), type: inner }] };
  return { ...group, fields: [{ ...typed, type }] };
}

function endsInContainer(layout: GroupType, steps: readonly VariantStep[]): boolean {
  const end = steps.reduce<DataType | undefined>((group, step) => group && groupBelow(group, step), layout);
  const typed = fieldOf(end, TYPED);
  return typed !== undefined && isNested(typed.type);
}

/** The leaves named `value` that are read for a type. */
function valueNodes(node: SchemaNode, type: DataType): SchemaNode[] {
  if (type.kind === "list") return valueNodes(node.children[0], type.element);
  if (type.kind !== "struct") return node.name === VALUE ? [node] : [];
  return type.fields.flatMap((field) => valueNodes(node.children[field.id], field.type));
}

function* extractShredded(
  top: Typed,
  metadata: BytesColumn | undefined,
  extraction: Extraction,
  type: DataType,
): Steps<Column> {
  const { steps } = extraction;
  let [group, taken] = [top, 0];
  for (; groupBelow(group.type, steps[taken]); taken++) group = stepInto(group, steps[taken]);
  const rest = { ...extraction, steps: steps.slice(taken) };
  const value = childOf(group, VALUE)?.column;
  const typed = rest.steps.length === 0 ? childOf(group, TYPED) : undefined;
  const direct =
    typed && !isNested(typed.type) && takesTyped(extraction) ? withinParent(typed.column, group.column) : undefined;
  const assembled = direct ? undefined : typed?.column;

  // With neither part, a member is absent, but an element or the whole is JSON's null.
  const isMember = typeof steps[taken - 1] === "string";
  const { length, validity } = group.column;
  const open = allocateBitmap(length);
  let openCount = 0;
  for (let row = 0; row < length; row++) {
    if (!isValid(validity, row)) continue;
    const hasValue = value !== undefined && isValid(value.validity, row);
    if (hasValue && !metadata) throw NEEDS_METADATA;
    const isDone = direct !== undefined && isValid(direct.validity, row);
    if (!hasValue && (isDone || (isMember && !(assembled && isValid(assembled.validity, row))))) continue;
    setBit(open, row);
    openCount++;
  }
  const fromTyped = typed && direct && extractTyped(direct, typed.type, extraction, type);
  if (fromTyped && openCount === 0) return fromTyped;
  const parts = rest.steps.length === 0 ? group : withoutTyped(group);
  const variants = yield* assemble({ ...parts, column: { ...parts.column, validity: open } }, metadata);
  if (extraction.as === "variant" && rest.steps.length === 0 && !metadata) return variants;
  const fromValues = yield* extract(variants, rest, type);
  if (!fromTyped) return fromValues;
  const sources = indexRange(0, length).map((row) => (isValid(open, row) ? length + row : row));
  return take(concatColumns([fromTyped, fromValues]), sources);
}

/** What another path has read of the typed value is no whole. */
function withoutTyped(group: Typed): Typed {
  const [type, column] = [group.type as GroupType, group.column as StructColumn];
  const isKept = (_: unknown, i: number): boolean => type.fields[i].name !== TYPED;
  return {
    type: { ...type, fields: type.fields.filter(isKept) },
    column: { ...column, children: column.children.filter(isKept) },
  };
}

/** The group of a shredded member or element, null where there is none. */
function stepInto(group: Typed, step: VariantStep): Typed {
  const typed = childOf(group, TYPED) as Typed;
  const column = withinParent(typed.column, group.column);
  if (typeof step === "string") {
    const member = childOf(typed, step) as Typed;
    return { ...member, column: withinParent(member.column, column) };
  }
  const { offsets, child, validity, length } = column as ListColumn;
  const positions = indexRange(0, length).map((row) =>
    isValid(validity, row) && offsets[row] + step < offsets[row + 1] ? offsets[row] + step : -1,
  );
  return { type: groupBelow(group.type, step) as DataType, column: take(child, positions) };
}

/** The predicate with each test of an extraction put on the leaves that hold it. It passes at least the same rows. */
export function onShreddedLeaves({ metadata }: FileHandle, predicate: Predicate): Predicate {
  return mapLeaves(predicate, (leaf) => {
    const { path } = leaf.field;
    if (!path?.extraction) return leaf;
    const names = [path.root.name, ...(namesAlong(path) as string[])];
    const top = names.slice(1).reduce(childNamed, metadata.schema.find(names[0]));
    if (top?.type.kind !== "struct" || testScalar(leaf, null)) return TRUE;
    const { steps } = path.extraction;
    let [node, group]: [SchemaNode | undefined, DataType] = [top, layoutAt(top, names.join("."))];
    let taken = 0;
    for (; groupBelow(group, steps[taken]); taken++) {
      const step = steps[taken];
      // No statistics tell that the values within a list are all null.
      if (typeof step === "number") return TRUE;
      [node, group] = [childNamed(childNamed(node, TYPED), step), groupBelow(group, step) as DataType];
      names.push(TYPED, step);
    }
    const [value, typed] = [VALUE, TYPED].map((name) => {
      const [own, index] = [fieldOf(group, name), childNamed(node, name)?.leaf?.index];
      return own && leafField([...names, name], own.type, index ?? 0);
    });
    const inValue: Predicate = value ? { op: "isNotNull", field: value } : FALSE;
    if (taken < steps.length) return inValue;
    // A whole with neither part is still a value.
    if (taken === 0 || (typed && isNested(typed.type))) return TRUE;
    return anyOf([inValue, typed ? onTyped(leaf, path.extraction, typed) : FALSE]);
  });
}

/** A field by which the pruner finds the leaf with these names. */
function leafField([name, ...below]: readonly string[], type: DataType, index: number): Field {
  const rootType = below.reduceRight<DataType>(
    (inner, own) => ({ kind: "struct", nullable: true, fields: [{ id: 0, name: own, type: inner }] }),
    type,
  );
  const path = { root: { id: 0, name, type: rootType }, ids: below.map(() => 0) };
  return { id: -(2 ** 29) - index, name, type, path };
}

/** A row that would fail a strict cast is not ruled out, so that pruning hides no error. */
function onTyped(leaf: Leaf, extraction: Extraction, field: Field): Predicate {
  const present: Predicate = { op: "isNotNull", field };
  if (extraction.as === "test" && !testScalar(leaf, false)) {
    const tests = testsFor(extraction.test, field.type, extraction.zone);
    return anyOf(tests.map((test) => (test.prepare ? present : test.leaf ? { ...test.leaf, field } : FALSE)));
  }
  if (extraction.as !== "try" && extraction.as !== "strict") return present;
  const [stored, wanted] = [field.type, leaf.field.type];
  if (!isInteger(stored) || !isInteger(wanted)) return keepsValues(stored, wanted) ? { ...leaf, field } : present;
  if (INTEGER_BITS[stored.kind] <= INTEGER_BITS[wanted.kind]) return leafForFileType(leaf, field);
  const widened = (value: Scalar): Scalar => integerScalar(stored.kind, BigInt(value as number));
  const { min, max } = integerRange(wanted.kind);
  const overflows: Predicate[] = [
    { op: "lt", field, value: widened(min) },
    { op: "gt", field, value: widened(max) },
  ];
  const own = {
    ...leaf,
    field,
    ...("value" in leaf && { value: widened(leaf.value) }),
    ...("values" in leaf && { values: leaf.values.map(widened) }),
    ...("edges" in leaf && { edges: leaf.edges.map(widened) }),
  };
  return anyOf([own, ...(extraction.as === "strict" ? overflows : [])]);
}

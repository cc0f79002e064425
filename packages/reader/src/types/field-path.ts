import {
  type DataType,
  distinctFields,
  ELEMENT,
  type Field,
  type FieldPath,
  isVariant,
  type VariantStep,
  variantType,
} from "./data-type.ts";

/** The top-level column that holds the field. */
export function rootOf(field: Field): Field {
  return field.path?.root ?? field;
}

/** Its name starts with a character that no column's does, so that nothing finds a column by it. */
export function pathField(id: number, path: FieldPath, type: DataType): Field {
  const names = namesAlong(path).map((name) => (name === undefined ? "[]" : `.${name}`));
  const name = `\0${path.root.name}${names.join("")}${stepsText(path.extraction?.steps ?? [])}`;
  return { id, name, type: { ...type, nullable: true }, path };
}

/** As they follow a variant in SQL. */
export function stepsText(steps: readonly VariantStep[]): string {
  const texts = steps.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `['${step.replaceAll("'", "''")}']`;
  });
  return steps.length === 0 ? "" : `:${texts.join("").replace(/^\./, "")}`;
}

/** The name as people write it. */
export function shownName({ name, path }: Field): string {
  return path ? name.slice(1) : name;
}

function stepInto(type: DataType | undefined, id: number): (Pick<Field, "type"> & Partial<Field>) | undefined {
  if (type?.kind === "struct") return type.variant ? undefined : type.fields.find((field) => field.id === id);
  if (id !== ELEMENT) return undefined;
  return type?.kind === "list" ? { type: type.element } : type?.kind === "map" ? { type: type.value } : undefined;
}

/** Undefined if the root has no such part. */
export function typeAt({ root, ids }: FieldPath): DataType | undefined {
  return ids.reduce<DataType | undefined>((type, id) => stepInto(type, id)?.type, root.type);
}

/** The name of each step below the root. An element has none. */
export function namesAlong({ root, ids }: FieldPath): (string | undefined)[] {
  let type: DataType | undefined = root.type;
  return ids.map((id) => {
    const step = stepInto(type, id);
    type = step?.type;
    return step?.name;
  });
}

/** The type with nothing but the way to one part, which is given as `end`. */
export function onlyAlong(type: DataType, [id, ...rest]: readonly number[], end?: DataType): DataType {
  if (id === undefined) return end ?? type;
  if (type.kind === "list") return { ...type, element: onlyAlong(type.element, rest, end) };
  if (type.kind === "map") return { ...type, value: onlyAlong(type.value, rest, end) };
  if (type.kind !== "struct") return type;
  const kept = type.fields.filter((field) => field.id === id);
  return { ...type, fields: kept.map((field) => ({ ...field, type: onlyAlong(field.type, rest, end) })) };
}

/**
 * The type without the members of rows that none of `wanted` has, unless it `keepsMembers`, and with what they want of
 * its variants. It is the same object if nothing changes.
 */
export function narrowedTo(type: DataType, wanted: readonly DataType[], keepsMembers = false): DataType {
  if (wanted.some(({ kind }) => kind !== type.kind)) return type;
  const partsOf = (id: number): DataType[] => wanted.flatMap((one) => stepInto(one, id)?.type ?? []);
  if (type.kind === "list") {
    const element = narrowedTo(type.element, partsOf(ELEMENT), keepsMembers);
    return element === type.element ? type : { ...type, element };
  }
  if (type.kind === "map") {
    const value = narrowedTo(type.value, partsOf(ELEMENT), keepsMembers);
    return value === type.value ? type : { ...type, value };
  }
  if (type.kind !== "struct") return type;
  if (type.variant) {
    const asked = distinctFields(wanted.flatMap((one) => (one.kind === "struct" && isVariant(one) ? one.fields : [])));
    return asked.some((field) => field.path) ? { ...type, fields: asked } : type;
  }
  const fields = type.fields.flatMap((field) => {
    const parts = partsOf(field.id);
    const own = parts.length > 0 ? narrowedTo(field.type, parts, keepsMembers) : keepsMembers ? field.type : undefined;
    return own === undefined ? [] : own === field.type ? field : { ...field, type: own };
  });
  if (type.fields.every((field, i) => field === fields[i])) return type;
  // It takes a member to tell where the row is null.
  return { ...type, fields: fields.length > 0 ? fields : type.fields.slice(0, 1) };
}

/** The columns to read for these fields: each root once, with only the leaves that are wanted of it. */
export function narrowedRoots(fields: readonly Field[]): Field[] {
  const wanted = new Map<number, { root: Field; types: DataType[] }>();
  for (const field of fields) {
    const root = rootOf(field);
    const known = wanted.get(root.id) ?? { root, types: [] };
    const end = field.path?.extraction ? { ...variantType(true), fields: [field] } : field.type;
    known.types.push(onlyAlong(root.type, field.path?.ids ?? [], end));
    wanted.set(root.id, known);
  }
  return [...wanted.values()].map(({ root, types }) => {
    const type = narrowedTo(root.type, types);
    return type === root.type ? root : { ...root, type };
  });
}

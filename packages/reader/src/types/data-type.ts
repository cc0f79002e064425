export type IntegerKind = "int8" | "int16" | "int32" | "int64" | "uint8" | "uint16" | "uint32" | "uint64";
export type FloatKind = "float16" | "float32" | "float64";
export type TimeUnit = "ms" | "us" | "ns";

/** Paimon's types, and the few more that a single Parquet file can hold. */
export type DataType = { nullable: boolean } & (
  | { kind: "null" | "boolean" | IntegerKind | FloatKind | "date" }
  | { kind: "decimal"; precision: number; scale: number }
  /** `length` is absent for STRING and BYTES; `fixed` marks CHAR and BINARY. `blob` says what a BLOB's values are. */
  | { kind: "string" | "binary"; length?: number; fixed?: boolean; blob?: "bytes" | "descriptor" }
  /** A table's TIME counts milliseconds whatever its precision. */
  | { kind: "time"; precision: number; unit: TimeUnit }
  /** The unit follows from the precision: see `timestampUnit`. */
  | { kind: "timestamp"; precision: number; zoned: boolean }
  /** A VECTOR is a list with a `dimension`. */
  | { kind: "list"; element: DataType; dimension?: number }
  /** A MULTISET is a map to its counts. */
  | { kind: "map"; key: DataType; value: DataType; multiset?: boolean }
  /** A VARIANT is a struct of its two parts: see `variantType`. */
  | { kind: "struct"; fields: Field[]; variant?: boolean }
  /** Refused by name, but only when a scan needs the column. */
  | { kind: "unsupported"; name: string }
);

export type TypeOfKind<K extends DataType["kind"]> = DataType & { kind: K };

export interface Field {
  /** Stable across renames. In a single file, the position among its siblings. */
  id: number;
  name: string;
  type: DataType;
  /** Present if it is a part of a column. It then has an ID of its own, below -1, and `type` may leave members out. */
  path?: FieldPath | undefined;
}

/** The way from a top-level column down to a part of it. */
export interface FieldPath {
  root: Field;
  /** The ID of a row's member for each step, or `ELEMENT`. */
  ids: number[];
  /** Present if the way ends in a VARIANT, and the field is this of it. */
  extraction?: Extraction | undefined;
}

/** A member's name, or an index from 0. */
export type VariantStep = string | number;

/**
 * What is made of a part of a variant. It is null where there is no such part, and it never fails, so that it can be
 * worked out for rows that a filter will drop. "try" is a cast, and "strict" the same with `strictCastType`.
 */
export type Extraction = { steps: VariantStep[]; zone?: string | undefined } & (
  | { as: "variant" | "json" | "isNull" | "try" | "strict" }
  | { as: "test"; test: VariantTest }
);

/** An order has one literal. */
export type VariantTest =
  { op: "in" | "lt" | "le" | "gt" | "ge"; literals: StoredLiteral[] } | { op: "like" | "ilike"; pattern: string };

/** A literal as text, to be read anew for each type of value that it meets. "instant" is a JavaScript `Date`. */
export interface StoredLiteral {
  type: "text" | "bytes" | "boolean" | "number" | "date" | "time" | "timestamp" | "instant";
  text: string;
  suffix?: string | undefined;
}

/** A step to all the elements of a list, or all the values of a map. Such a path is only pruned by, and never read. */
export const ELEMENT = -1;

export const UUID_BYTES = 16;

/** What a file says of a column beyond its type. It serves to bind a filter or open a read, so no split stores it. */
export interface Marks {
  /** The ID that the writer gave the field. */
  fieldId?: number | undefined;
  /** Sixteen bytes that are a UUID. */
  uuid?: true;
  /** A timestamp stored in two parts, as INT96 and ORC's are, whose unit is the reader's to choose. */
  unitless?: true;
}

export function withMarks(type: DataType, marks: Marks): DataType {
  return { ...type, ...marks };
}

export function marksOf(type: DataType): Marks {
  return type as Marks;
}

/** Each ID once: in the place of its first field, as its last. */
export function distinctFields(fields: readonly Field[]): Field[] {
  return [...new Map(fields.map((field) => [field.id, field])).values()];
}

export const UNITS_PER_SECOND: Record<TimeUnit, bigint> = { ms: 1000n, us: 1_000_000n, ns: 1_000_000_000n };

export function timestampUnit(precision: number): TimeUnit {
  if (precision <= 3) return "ms";
  return precision <= 6 ? "us" : "ns";
}

/** A CHAR loses its trailing spaces in an ORC file, but keeps them in statistics, key ranges and hashes. */
export function mayLosePadding(type: DataType): boolean {
  return type.kind === "string" && type.fixed === true;
}

export function isFloat({ kind }: DataType): boolean {
  return kind.startsWith("float");
}

export function isNested(type: DataType): boolean {
  return type.kind === "list" || type.kind === "map" || type.kind === "struct";
}

/** The type of one entry of a map, whose column is a list of such entries. */
export function mapEntryType(type: TypeOfKind<"map">): TypeOfKind<"struct"> {
  const fields = [
    { id: 0, name: "key", type: type.key },
    { id: 1, name: "value", type: type.value },
  ];
  return { kind: "struct", nullable: false, fields };
}

const VARIANT_PARTS: Field[] = ["metadata", "value"].map((name, id) => ({
  id,
  name,
  type: { kind: "binary", nullable: false },
}));

/**
 * Its column holds each value whole, in Parquet's Variant encoding, however the file has shredded it. On the way to a
 * file, the fields of extractions may stand beside its two parts, or in their place.
 */
export function variantType(nullable: boolean): TypeOfKind<"struct"> {
  return { kind: "struct", nullable, fields: VARIANT_PARTS, variant: true };
}

export function isVariant(type: DataType): boolean {
  return type.kind === "struct" && type.variant === true;
}

export function isBlob(type: DataType): boolean {
  return type.kind === "binary" && type.blob !== undefined;
}

/** What a blob file can hold: a BLOB, an array of them or a map to them. */
export function fitsBlobFile(type: DataType): boolean {
  return isBlob(type.kind === "list" ? type.element : type.kind === "map" ? type.value : type);
}

export function isBlobDescriptor(type: DataType): boolean {
  return type.kind === "binary" && type.blob === "descriptor";
}

/** Whether the type, or one within it, passes the test. */
export function holdsType(type: DataType, test: (type: DataType) => boolean): boolean {
  return test(type) || childTypes(type).some((child) => holdsType(child, test));
}

export function unsupportedTypeIn(type: DataType): string | undefined {
  return type.kind === "unsupported" ? type.name : childTypes(type).map(unsupportedTypeIn).find(Boolean);
}

export function childTypes(type: DataType): DataType[] {
  if (type.kind === "list") return [type.element];
  if (type.kind === "map") return [mapEntryType(type)];
  return type.kind === "struct" ? type.fields.map((field) => field.type) : [];
}

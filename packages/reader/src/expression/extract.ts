// Takes a part out of variants, and casts or tests it. Its values are first sorted into a column for each type, as a
// shredded file has them already, so every layout gets the same answer from the same code.
import { atOnce, STEP_ITEMS, type Steps } from "@paimon-scan/base/steps";
import { castColumn } from "../cast/cast-column.ts";
import { keepsValues } from "../cast/type-change.ts";
import { allocateBitmap, isValid, setBit } from "../column/bitmap.ts";
import { allocateFixed, type Column, type FixedColumn, type StructColumn } from "../column/column.ts";
import { concatColumns } from "../column/concat.ts";
import { take } from "../column/take.ts";
import { constantColumn, valueAt } from "../column/values.ts";
import { comparisonAt, type Literal, placeIn, type SqlLiteral } from "../predicate/literal.ts";
import { memoized } from "../predicate/meaning.ts";
import { isLeaf, type Leaf, oneOf } from "../predicate/predicate.ts";
import { allRows, testRows } from "../predicate/test-rows.ts";
import { wordsOf } from "../predicate/value-set.ts";
import {
  type DataType,
  type Extraction,
  isFloat,
  isNested,
  marksOf,
  type StoredLiteral,
  type TypeOfKind,
  type VariantStep,
  type VariantTest,
  variantType,
} from "../types/data-type.ts";
import { INTEGER_BITS, isInteger } from "../types/integer-range.ts";
import { distinctAscending, type Scalar } from "../types/scalar.ts";
import { typeName } from "../types/type-name.ts";
import { NO_NAMES, type Variant, variantsOf } from "../variant/encoding.ts";
import { textOfScalar, variantJson } from "../variant/json.ts";
import { describeOperand } from "./describe.ts";
import { type Application, applyTo, findSignature } from "./functions.ts";
import { ColumnWriter, withOneZero } from "./operands.ts";
import { BOOLEAN, BYTES, DATE, MAX_PRECISION, NULL, type Operand, STRING, timestampType } from "./signature.ts";

/** Objects and arrays, as a column of their JSON where that is needed. */
const CONTAINER = variantType(true);
const NOTHING = new Uint8Array(0);

/** `type` is that of the result. */
export function* extract(variants: StructColumn, extraction: Extraction, type: DataType): Steps<Column> {
  const { length, validity } = variants;
  const wholeAt = variantsOf(variants);
  const collector = collectorOf(extraction, type, length);
  const collect = (start: number, end: number): void => {
    for (let row = start; row < end; row++) {
      collector.add(isValid(validity, row) ? partOf(wholeAt(row), extraction.steps) : undefined, row);
    }
  };
  for (let start = 0; start < length; start += STEP_ITEMS) {
    if (start > 0) yield;
    collect(start, Math.min(length, start + STEP_ITEMS));
  }
  return collector.finish();
}

function partOf(whole: Variant, steps: readonly VariantStep[]): Variant | undefined {
  let part: Variant | undefined = whole;
  for (const step of steps) {
    if (typeof step === "string") part = part?.member(step);
    else part = part?.kind === "array" && step < part.count ? part.child(step) : undefined;
  }
  return part;
}

interface Collector {
  add(part: Variant | undefined, row: number): void;
  finish(): Column;
}

function collectorOf(extraction: Extraction, type: DataType, length: number): Collector {
  if (extraction.as === "variant") return variantCollector(length);
  if (extraction.as !== "json" && extraction.as !== "isNull") return typeCollector(extraction, type, length);
  const writer = new ColumnWriter(type, length);
  return {
    add: (part) => writer.add(part ? (extraction.as === "json" ? variantJson(part) : part.isNull) : null),
    finish: () => writer.finish(),
  };
}

function variantCollector(length: number): Collector {
  const [metadata, values] = [new ColumnWriter(BYTES, length), new ColumnWriter(BYTES, length)];
  const validity = allocateBitmap(length);
  return {
    add(part, row) {
      if (part) setBit(validity, row);
      metadata.add(!part ? NOTHING : part.kind === "primitive" ? NO_NAMES : part.keys.bytes);
      values.add(part ? part.bytes.subarray(part.start, part.end) : NOTHING);
    },
    finish: () => ({ layout: "struct", length, validity, children: [metadata.finish(), values.finish()] }),
  };
}

function typeCollector(extraction: Extraction, type: DataType, length: number): Collector {
  const groups = new Map<DataType | number, { from: DataType; rows: number[]; values: Operand[] }>();
  const needsJson = type.kind === "string";
  return {
    add(part, row) {
      if (!part || (part.isNull && extraction.as !== "test")) return;
      const from = part.kind === "primitive" ? part.type : CONTAINER;
      const key = from.kind === "decimal" ? from.scale : from;
      let group = groups.get(key);
      if (!group) {
        group = { from: from.kind === "decimal" ? { ...from, precision: MAX_PRECISION } : from, rows: [], values: [] };
        groups.set(key, group);
      }
      group.rows.push(row);
      group.values.push(from !== CONTAINER ? (part.scalar() ?? 0) : needsJson ? variantJson(part) : `an ${part.kind}`);
    },
    finish() {
      const sources = new Int32Array(length).fill(-1);
      let count = 0;
      const parts = [...groups.values()].map(({ from, rows, values }) => {
        const writer = new ColumnWriter(from === CONTAINER ? STRING : from, values.length);
        for (const value of values) writer.add(value);
        for (const row of rows) sources[row] = count++;
        return extractTyped(writer.finish(), from, extraction, type);
      });
      if (parts.length === 0) return constantColumn(type, null, length);
      return parts.length === 1 && count === length ? parts[0] : take(concatColumns(parts), sources);
    },
  };
}

/** Whether `extractTyped` can do it. */
export function takesTyped({ as }: Extraction): boolean {
  return as !== "variant" && as !== "json";
}

/** The same, for a part whose values are all of the type `from`. Where nothing is to be done, it is the column itself. */
export function extractTyped(column: Column, from: DataType, extraction: Extraction, type: DataType): Column {
  const { length, validity } = column;
  if (extraction.as === "isNull") return { ...allocateFixed(BOOLEAN, length), validity };
  if (extraction.as === "test") return tested(column, from, extraction.test, extraction.zone);
  if (extraction.as !== "strict") return tryCast(column, from, type, extraction.zone);
  const cast = tryCast(column, from, (type as TypeOfKind<"struct">).fields[0].type, extraction.zone);
  return { layout: "struct", length, validity: null, children: [cast, misfitsOf(column, from, cast)] };
}

/** The values that a cast has lost, in words. */
function misfitsOf(column: Column, from: DataType, cast: Column): Column {
  const { length, validity } = column;
  const writer = new ColumnWriter(STRING, length);
  if (cast.validity === validity || !cast.validity) {
    return { ...writer.finish(), validity: allocateBitmap(length) };
  }
  for (let row = 0; row < length; row++) {
    if (isValid(cast.validity, row) || !isValid(validity, row)) writer.add(null);
    else if (from === CONTAINER) writer.add(valueAt(column, STRING, row) as Scalar);
    else writer.add(describeOperand(valueAt(column, from, row) as Scalar, from));
  }
  return writer.finish();
}

function application(
  how: { op: "cast"; mode: "try" } | { op: "call"; name: string },
  from: DataType,
  type: DataType,
  zone?: string,
): Application {
  return { ...how, type, zone, args: [{ op: "column", field: { id: 0, name: "", type: from }, type: from }] };
}

function tryCast(column: Column, from: DataType, to: DataType, zone: string | undefined): Column {
  const isUuid = marksOf(from).uuid === true;
  if (to.kind === "string" && (isUuid || from.kind === "decimal")) {
    const writer = new ColumnWriter(STRING, column.length);
    for (let row = 0; row < column.length; row++) {
      const value = valueAt(column, from, row) as Scalar | null;
      writer.add(value === null ? null : textOfScalar(value, from));
    }
    return writer.finish();
  }
  if (isUuid) return constantColumn(to, null, column.length);
  if (keepsValues(from === CONTAINER ? STRING : from, to)) return column;
  if (isInteger(from) && isInteger(to) && INTEGER_BITS[from.kind] < INTEGER_BITS[to.kind]) {
    return castColumn(column, from, to);
  }
  const narrowed = from.kind === "int64" && to.kind === "int32" ? lowWords(column as FixedColumn) : undefined;
  if (narrowed) return narrowed;
  const cast = application({ op: "cast", mode: "try" }, from, to, zone);
  return findSignature(cast) ? applyTo(cast, [column]) : constantColumn(to, null, column.length);
}

/** Writers infer BIGINT for every integer, and people ask for INT. Undefined if a value does not fit. */
function lowWords(column: FixedColumn): Column | undefined {
  const [words, values] = [wordsOf(column), new Int32Array(column.length)];
  for (let i = 0; i < values.length; i++) {
    values[i] = words[2 * i];
    if ((words[2 * i + 1] | 0) !== values[i] >> 31 && isValid(column.validity, i)) return undefined;
  }
  return { ...column, width: 4, values };
}

/** One way to pass a test: the leaf holds of the value, or of what `prepare` makes of it. Without a leaf, none passes. */
export interface TypedTest {
  prepare?: Application | undefined;
  leaf: Leaf | undefined;
}

const typedTests = new WeakMap<VariantTest, Map<string, TypedTest[]>>();

/** The test on values of one type. It is empty if they cannot be compared with its literals. */
export function testsFor(test: VariantTest, type: DataType, zone: string | undefined): TypedTest[] {
  const byType = memoized(typedTests, test, () => new Map<string, TypedTest[]>());
  const name = typeName(type);
  if (!byType.has(name)) byType.set(name, isNested(type) || type.kind === NULL.kind ? [] : bindTest(test, type, zone));
  return byType.get(name) as TypedTest[];
}

function bindTest(test: VariantTest, type: DataType, zone: string | undefined): TypedTest[] {
  if ("pattern" in test) {
    const prepare = test.op === "ilike" ? application({ op: "call", name: "lower" }, STRING, STRING) : undefined;
    const leaf: Leaf = { op: "like", field: { id: 0, name: "", type }, pattern: test.pattern };
    return type.kind === "string" ? [{ prepare, leaf }] : [];
  }
  // JSON has its times as text.
  return (type.kind === "string" ? [type, DATE, timestampType(true)] : [type]).flatMap((own) => {
    const field = { id: 0, name: "", type: own };
    const isMeant = ({ type: kind }: StoredLiteral): boolean =>
      own === type || (own === DATE ? kind === "date" : kind === "timestamp" || kind === "instant");
    const places = test.literals
      .filter(isMeant)
      .flatMap((literal) => placeIn(revived(literal), own, zone ?? "UTC") ?? []);
    if (places.length === 0) return [];
    const oneZero = (value: Scalar): Scalar => (value === 0 ? 0 : value);
    const exact = places.flatMap(({ floor, exact }) => (exact ? oneZero(floor as Scalar) : []));
    const leaf =
      test.op === "in"
        ? oneOf(field, distinctAscending(exact))
        : comparisonAt(test.op, exact.length > 0 ? { floor: exact[0], exact: true } : places[0], field);
    const prepare = own === type ? undefined : application({ op: "cast", mode: "try" }, type, own, zone);
    return { prepare, leaf: isLeaf(leaf) ? leaf : undefined };
  });
}

function revived({ type, text, suffix }: StoredLiteral): NonNullable<Literal> | SqlLiteral {
  if (type === "text") return text;
  if (type === "boolean") return text === "true";
  if (type === "bytes") return Buffer.from(text, "hex");
  return type === "instant" ? new Date(text) : { type, text, suffix };
}

/** A value of another type is unequal to a literal, and neither above nor below it. */
function tested(column: Column, from: DataType, test: VariantTest, zone: string | undefined): Column {
  const result = allocateFixed(BOOLEAN, column.length);
  let validity = test.op === "in" ? column.validity : allocateBitmap(column.length);
  for (const { prepare, leaf } of testsFor(test, from, zone)) {
    const values = prepare ? applyTo(prepare, [column]) : isFloat(from) ? withOneZero(column) : column;
    if (test.op !== "in") validity = values.validity;
    const passing = leaf ? atOnce(testRows(leaf, values, allRows(column.length))) : [];
    for (let i = 0; i < passing.length; i++) result.values[passing[i]] = 1;
  }
  return { ...result, validity };
}

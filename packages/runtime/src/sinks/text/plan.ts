import type { Column, StructColumn } from "@paimon-scan/reader/column/column";
import { type DataType, type Field, isVariant, mapEntryType, timestampUnit } from "@paimon-scan/reader/types/data-type";
import { UNIT_DIGITS } from "@paimon-scan/reader/types/format-value";
import { Shape } from "../../../assembly/protocol.ts";
import { quoted } from "../cells.ts";
import type { Arena } from "../kernels.ts";

// Columns as the kernel that writes lines takes them: copied to its memory, under a tree of nodes.

const SHAPES: Record<DataType["kind"], Shape> = {
  null: Shape.Null,
  unsupported: Shape.Null,
  boolean: Shape.Boolean,
  int8: Shape.Int8,
  int16: Shape.Int16,
  int32: Shape.Int32,
  int64: Shape.Int64,
  uint8: Shape.Uint8,
  uint16: Shape.Uint16,
  uint32: Shape.Uint32,
  uint64: Shape.Uint64,
  float16: Shape.Float16,
  float32: Shape.Float32,
  float64: Shape.Float64,
  decimal: Shape.Decimal,
  date: Shape.Date,
  time: Shape.Time,
  timestamp: Shape.Timestamp,
  binary: Shape.Binary,
  string: Shape.Text,
  list: Shape.List,
  map: Shape.Map,
  struct: Shape.Struct,
};

/** The text before each field of a JSON object, and after the last. */
export function objectLabels(fields: readonly Field[], before = "", after = ""): string[] {
  const labels = [...fields.map(({ name }, i) => `${i === 0 ? "" : ","}${quoted(name)}:`), `}${after}`];
  return labels.with(0, `${before}{${labels[0]}`);
}

/** Returns the address of the fields' nodes. There is one more label than there are fields. A VARIANT comes as JSON. */
export function planFields(
  arena: Arena,
  fields: readonly Pick<Field, "type">[],
  columns: readonly Column[],
  labels: readonly string[],
): number {
  let labelAt = arena.copyIn(Buffer.from(labels.join("")));
  // The words of each node are those of `Node` in assembly/lines.ts.
  const nodes = labels.flatMap((label, i) => {
    const size = Buffer.byteLength(label);
    labelAt += size;
    const column = i < fields.length ? planColumn(arena, fields[i].type, columns[i]) : [Shape.End, 0, 0, 0, 0];
    return [...column, labelAt - size, size];
  });
  return arena.copyIn(Int32Array.from(nodes));
}

function planColumn(arena: Arena, type: DataType, column: Column): number[] {
  const validity = column.validity ? arena.copyIn(column.validity) : 0;
  const values = column.layout === "struct" ? 0 : arena.copyIn("values" in column ? column.values : column.offsets);
  return [shapeOf(type), validity, values, planInner(arena, type, column), scaleOf(type)];
}

function shapeOf(type: DataType): Shape {
  if (isVariant(type)) return Shape.Json;
  return type.kind === "timestamp" && type.zoned ? Shape.ZonedTimestamp : SHAPES[type.kind];
}

function planInner(arena: Arena, type: DataType, column: Column): number {
  if (column.layout === "bytes") return arena.copyIn(column.data);
  if (type.kind === "struct") {
    return planFields(arena, type.fields, (column as StructColumn).children, objectLabels(type.fields));
  }
  if (column.layout !== "list") return 0;
  if (type.kind === "list") return planFields(arena, [{ type: type.element }], [column.child], ["", ""]);
  const { fields } = mapEntryType(type as DataType & { kind: "map" });
  return planFields(arena, fields, (column.child as StructColumn).children, ["", ":", ""]);
}

function scaleOf(type: DataType): number {
  if (type.kind === "time") return UNIT_DIGITS[type.unit];
  if (type.kind === "timestamp") return UNIT_DIGITS[timestampUnit(type.precision)];
  return type.kind === "decimal" ? type.scale : 0;
}

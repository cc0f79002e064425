import { packBits } from "../../../column/bitmap.ts";
import type { Column, DictionaryColumn } from "../../../column/column.ts";
import { timestampUnit } from "../../../types/data-type.ts";
import type { Projection } from "../projection.ts";
import { type Steps, takenCount, weigh } from "../stream/steps.ts";
import type { StripeStreams } from "../stream/stripe-streams.ts";
import { StreamKind } from "../stripe.ts";
import { decimalDecoder } from "./decimals.ts";
import { booleanDecoder, byteDecoder, floatDecoder, integerDecoder } from "./numbers.ts";
import {
  allocateSlots,
  type ColumnDecoder,
  moveToSlots,
  readOffsets,
  type Slots,
  UNSIGNED,
  validityOf,
} from "./slots.ts";
import { lookedUp, stringDecoder } from "./strings.ts";
import { timestampDecoder } from "./timestamps.ts";

export interface DecodeContext {
  streams: StripeStreams;
  /** Whether local-zone timestamps were shifted by the writer's offset: `orc.timestamp-ltz.legacy.type`. */
  legacyInstants: boolean;
}

export type RowsDecoder = (steps: Steps, slots: Slots) => (() => Column | DictionaryColumn)[];

/** Gives a call for each top-level column that decodes it. */
export function rowsDecoder(root: Projection, context: DecodeContext): RowsDecoder {
  return withNulls(root, context, () => {
    const decoders = root.children.map((child) => columnDecoder(child, context));
    return (steps, slots) => decoders.map((decode) => () => decode(steps, slots));
  });
}

function columnDecoder(projection: Projection, context: DecodeContext): ColumnDecoder {
  return withNulls(projection, context, () => valuesDecoder(projection, context));
}

/** Puts a column's null flags in front of its decoder. Like values, flags exist only where the parent is not null. */
function withNulls<T>(
  { column }: Projection,
  { streams }: DecodeContext,
  openValues: () => (steps: Steps, slots: Slots) => T,
): (steps: Steps, slots: Slots) => T {
  if (!streams.layout.stream(column.id, StreamKind.present)?.length) return openValues();
  const present = streams.bits(column.id, StreamKind.present);
  const decode = openValues();
  return (steps, parent) => {
    const filled = allocateSlots(parent.length, 1);
    const flags = new DataView(filled.buffer, 0, filled.length);
    const valueSteps = weigh(
      steps,
      (group) => present.seek(group),
      (count) => present.skip(count),
      (start, count) => present.read(flags, start, count),
    );
    if (takenCount(valueSteps) === takenCount(steps)) return decode(valueSteps, parent);
    return decode(valueSteps, {
      length: parent.length,
      filled: packBits(moveToSlots(filled, 1, takenCount(steps), parent)),
    });
  };
}

function valuesDecoder(projection: Projection, context: DecodeContext): ColumnDecoder {
  const { column, type } = projection;
  const { streams } = context;
  switch (type.kind) {
    case "boolean":
      return booleanDecoder(projection, streams);
    case "float32":
    case "float64":
      return floatDecoder(projection, streams);
    case "decimal":
      return decimalDecoder(projection, streams, type.scale);
    case "timestamp":
      return timestampDecoder(projection, streams, timestampUnit(type.precision), context.legacyInstants);
    case "string":
    case "binary":
      return stringDecoder(projection, streams);
    case "struct":
      return structDecoder(projection, context);
    case "list":
    case "map":
      return listDecoder(projection, context);
    default:
      return column.kind === "byte" ? byteDecoder(projection, streams) : integerDecoder(projection, streams);
  }
}

function structDecoder({ children }: Projection, context: DecodeContext): ColumnDecoder {
  const decoders = children.map((child) => columnDecoder(child, context));
  return (steps, slots) => ({
    layout: "struct",
    length: slots.length,
    validity: validityOf(slots),
    children: decoders.map((decode) => lookedUp(decode(steps, slots))),
  });
}

function listDecoder(projection: Projection, context: DecodeContext): ColumnDecoder {
  const lengths = context.streams.integers(projection.column.id, StreamKind.length, UNSIGNED);
  const decodeElements =
    projection.type.kind === "map"
      ? structDecoder(projection, context)
      : columnDecoder(projection.children[0], context);
  return (steps, slots) => {
    const { offsets, inner } = readOffsets(lengths, steps, slots);
    const child = lookedUp(decodeElements(inner, { length: offsets[slots.length], filled: null }));
    return { layout: "list", length: slots.length, validity: validityOf(slots), offsets, child };
  };
}

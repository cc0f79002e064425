import { fixedWidth, valuesConstructor, viewAs } from "../../../column/column.ts";
import type { Projection } from "../projection.ts";
import { follow, takenCount } from "../stream/steps.ts";
import type { StripeStreams } from "../stream/stripe-streams.ts";
import { StreamKind } from "../stripe.ts";
import { allocateSlots, type ColumnDecoder, copyToSlots, fixedColumn, moveToSlots, withIntegers } from "./slots.ts";

export function booleanDecoder({ column, type }: Projection, streams: StripeStreams): ColumnDecoder {
  const data = streams.bits(column.id, StreamKind.data);
  return (steps, slots) => {
    const bytes = allocateSlots(slots.length, 1);
    const flags = new DataView(bytes.buffer, 0, bytes.length);
    follow(steps, data, (start, count) => data.read(flags, start, count));
    return fixedColumn(type, moveToSlots(bytes, 1, takenCount(steps), slots), slots);
  };
}

export function byteDecoder({ column, type }: Projection, streams: StripeStreams): ColumnDecoder {
  const data = streams.bytes(column.id, StreamKind.data);
  return (steps, slots) => {
    const bytes = allocateSlots(slots.length, fixedWidth(type));
    const values = viewAs(valuesConstructor(type), bytes);
    const wide = type.kind === "int64";
    follow(steps, data, (start, count) => {
      for (let i = start; i < start + count; i++) {
        const value = (data.next() << 24) >> 24;
        values[i] = wide ? BigInt(value) : value;
      }
    });
    return fixedColumn(type, moveToSlots(bytes, fixedWidth(type), takenCount(steps), slots), slots);
  };
}

export function integerDecoder({ column, type }: Projection, streams: StripeStreams): ColumnDecoder {
  const width = fixedWidth(type);
  const data = streams.integers(column.id, StreamKind.data, { signed: true, wide: width === 8 });
  return (steps, slots) => {
    const bytes = withIntegers(data, steps, (heap, values) => copyToSlots(heap, values, data.width, slots));
    if (width >= 4) return fixedColumn(type, bytes, slots);
    const words = viewAs(Int32Array, bytes);
    return fixedColumn(type, width === 1 ? new Int8Array(words) : new Int16Array(words), slots);
  };
}

export function floatDecoder({ column, type }: Projection, streams: StripeStreams): ColumnDecoder {
  const width = fixedWidth(type);
  const data = streams.raw(column.id, StreamKind.data);
  const values = { seek: (group: number) => data.seek(group), skip: (count: number) => data.skip(count * width) };
  return (steps, slots) => {
    const bytes = allocateSlots(slots.length, width);
    follow(steps, values, (start, count) => data.copyTo(bytes, start * width, count * width));
    return fixedColumn(type, moveToSlots(bytes, width, takenCount(steps), slots), slots);
  };
}

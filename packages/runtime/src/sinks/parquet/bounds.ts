import { widenHalfFloat } from "@paimon-scan/reader/column/values";
import { isFloat } from "@paimon-scan/reader/types/data-type";
import { Order } from "../../../assembly/protocol.ts";
import type { Bound, EncodedPage } from "../encoded.ts";
import type { Arena, Span } from "../kernels.ts";
import type { Leaf } from "./schema.ts";

const MAX_BOUND_BYTES = 64;

const KEYS: Record<Exclude<Order, Order.Bytes>, (value: Buffer) => number | bigint> = {
  [Order.Int32]: (value) => value.readInt32LE(),
  [Order.Int64]: (value) => value.readBigInt64LE(),
  [Order.Uint8]: (value) => value[0],
  [Order.Uint32]: (value) => value.readUInt32LE(),
  [Order.Uint64]: (value) => value.readBigUInt64LE(),
  [Order.Float16]: (value) => widenHalfFloat(value.readUInt16LE()),
  [Order.Float32]: (value) => value.readFloatLE(),
  [Order.Float64]: (value) => value.readDoubleLE(),
  [Order.Decimal]: (value) => (value.readBigInt64BE() << 64n) | value.readBigUInt64BE(8),
};

/**
 * The bounds of the plain values from `at` to `end`. A page with a NaN gets none: the format leaves NaN out of them,
 * and engines that sort it last would then skip it.
 */
export function boundsOf(
  { heap, kernels }: Arena,
  leaf: Leaf,
  [at, end]: Span,
  report: number,
): Pick<EncodedPage, "nanCount" | "min" | "max"> {
  if (at === end) return { nanCount: 0 };
  const nanCount = kernels.findBounds(at, end, leaf.width, leaf.order, report);
  if (nanCount > 0) return { nanCount };
  const { order, width, type } = leaf;
  const [min, max] = [false, true].map((isMax) => {
    const address = heap.words[(report >>> 2) + Number(isMax)];
    if (order === Order.Bytes) {
      const value = heap.bytes.subarray(address + 4, address + 4 + heap.bytes.readInt32LE(address));
      return stringBound(value, type.kind === "string", isMax);
    }
    const value = Buffer.from(heap.view(address, width));
    const key = KEYS[order](value);
    // The format wants -0 as the least of zeros, and +0 as the greatest.
    if (key === 0 && isFloat(type)) value[width - 1] = isMax ? 0 : 0x80;
    return { stored: value.toString("latin1"), key, isExact: true };
  });
  return min && max ? { nanCount, min, max } : { nanCount };
}

/** A long value is cut between characters, and an upper bound is then raised. */
function stringBound(value: Buffer, isText: boolean, isMax: boolean): Bound | undefined {
  const bound = (stored: string, isExact: boolean): Bound => ({ stored, key: stored, isExact });
  if (value.length <= MAX_BOUND_BYTES) return bound(value.toString("latin1"), true);
  for (let size = MAX_BOUND_BYTES; size > 0; size--) {
    if (isText && (value[size] & 0xc0) === 0x80) continue;
    if (!isMax) return bound(value.toString("latin1", 0, size), false);
    const last = value[size - 1];
    // After these, the next byte would not be UTF-8.
    if (last === 0xff || (isText && (last === 0x7f || last === 0xbf))) continue;
    return bound(value.toString("latin1", 0, size - 1) + String.fromCharCode(last + 1), false);
  }
  return undefined;
}

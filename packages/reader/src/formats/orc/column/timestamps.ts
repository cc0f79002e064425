import { corrupt } from "@paimon-scan/base/errors";
import type { Heap } from "../../../kernels/heap.ts";
import { timestampOverflow } from "../../../source/timestamp-unit.ts";
import { type TimeUnit, UNITS_PER_SECOND } from "../../../types/data-type.ts";
import { type TimeZone, timeZone } from "../../../types/time-zone.ts";
import type { Projection } from "../projection.ts";
import { takenCount } from "../stream/steps.ts";
import type { StripeStreams } from "../stream/stripe-streams.ts";
import { StreamKind } from "../stripe.ts";
import { type ColumnDecoder, copyToSlots, fixedColumn, withIntegers } from "./slots.ts";

/** Seconds count from the start of 2015. */
const ORC_EPOCH = Date.UTC(2015, 0, 1) / 1000;
const WORD = 2 ** 32;
/** What `restoreInstants` returns for a damaged fraction. */
const TOO_MANY_NANOS = -1;

/**
 * A plain timestamp is stored as an instant, and its value is what the writer's clock showed then. Paimon's legacy mode
 * stores local-zone timestamps in the same way, but counts them from the epoch in UTC.
 */
export function timestampDecoder(
  { column, type, name }: Projection,
  streams: StripeStreams,
  unit: TimeUnit,
  legacyInstants: boolean,
): ColumnDecoder {
  const seconds = streams.integers(column.id, StreamKind.data, { signed: true, wide: true });
  const nanos = streams.integers(column.id, StreamKind.secondary, { signed: false, wide: true });
  const { writerZone } = streams.layout;
  const plain = column.kind === "timestamp";
  // A file with only local-zone timestamps does not name its writer's zone. Java takes the reader's, and so must we.
  const zone = timeZone(plain ? (writerZone ?? "UTC") : legacyInstants ? (writerZone ?? localZoneName()) : "UTC");
  const epoch = plain ? ORC_EPOCH - zone.offsetAt(ORC_EPOCH - zone.offsetAt(ORC_EPOCH)) : ORC_EPOCH;
  const perSecond = Number(UNITS_PER_SECOND[unit]);
  /** Replaces stored seconds by timestamps. The result is negative if one is damaged or does not fit. */
  const combine = (heap: Heap, values: number, fractions: number, count: number): number => {
    const restored = heap.kernels.restoreInstants(values, fractions, count, epoch);
    if (restored < 0) return restored;
    if (zone.fixedOffset === undefined) moveToZone(new Int32Array(heap.bytes.buffer, values, 2 * count), zone);
    return heap.kernels.joinInstants(values, fractions, count, zone.fixedOffset ?? 0, perSecond);
  };
  return (steps, slots) =>
    withIntegers(seconds, steps, (heap, values) => {
      const outcome = withIntegers(nanos, steps, (_, fractions) => combine(heap, values, fractions, takenCount(steps)));
      if (outcome === TOO_MANY_NANOS) throw corrupt("An ORC timestamp has too many nanoseconds.");
      if (outcome < 0) throw timestampOverflow(`A timestamp in column ${JSON.stringify(name)}`, unit);
      return fixedColumn(type, copyToSlots(heap, values, 8, slots), slots);
    });
}

function moveToZone(seconds: Int32Array, zone: TimeZone): void {
  for (let i = 0; i < seconds.length; i += 2) {
    const low = seconds[i] >>> 0;
    const moved = low + zone.offsetAt(seconds[i + 1] * WORD + low);
    seconds[i] = moved;
    seconds[i + 1] += Math.floor(moved / WORD);
  }
}

let localZone: string | undefined;

function localZoneName(): string {
  localZone ??= new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  return localZone;
}

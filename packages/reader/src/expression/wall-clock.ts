import { type TypeOfKind, timestampUnit, UNITS_PER_SECOND } from "../types/data-type.ts";
import { floorDivide } from "../types/exact-number.ts";
import { fitting64 } from "../types/integer-range.ts";
import type { TimeZone } from "../types/time-zone.ts";

export const SECONDS_PER_DAY = 86_400;
/** The days that a DATE can hold. */
const MAX_DAYS = 2 ** 31;

export function checkedDays(days: number | undefined): number | undefined {
  return days !== undefined && days >= -MAX_DAYS && days < MAX_DAYS ? days : undefined;
}

/** Between the timestamps of one type and what the clocks of a zone show, counted in the type's unit as if in UTC. */
export class WallClock {
  readonly perSecond: bigint;
  readonly perDay: bigint;
  /** Absent if the timestamps are what the clocks show. */
  private readonly zone: TimeZone | undefined;

  constructor(type: TypeOfKind<"timestamp">, zone: TimeZone) {
    this.perSecond = UNITS_PER_SECOND[timestampUnit(type.precision)];
    this.perDay = this.perSecond * BigInt(SECONDS_PER_DAY);
    this.zone = type.zoned && zone.fixedOffset !== 0 ? zone : undefined;
  }

  shown(value: bigint): bigint {
    return this.zone ? value + BigInt(this.zone.historicalOffset(this.secondOf(value))) * this.perSecond : value;
  }

  /**
   * Undefined if 64 bits do not reach that far. A time that the clocks show twice is the earlier one, unless it is the
   * later at the offset of `like`.
   */
  instantOf(shown: bigint, like?: bigint): bigint | undefined {
    let value = shown;
    if (this.zone) {
      const second = this.secondOf(shown);
      const kept = like === undefined ? undefined : shown - (this.shown(like) - like);
      const isKept = kept !== undefined && this.shown(kept) === shown;
      value = isKept ? kept : shown + BigInt(this.zone.historicalInstant(second) - second) * this.perSecond;
    }
    return fitting64(value);
  }

  daysOf(value: bigint): number {
    return Number(floorDivide(this.shown(value), this.perDay));
  }

  secondOf(value: bigint): number {
    return Number(floorDivide(value, this.perSecond));
  }
}

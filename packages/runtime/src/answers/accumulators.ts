// An aggregate's state for each group. As a column it crosses threads, and is merged with others of its kind.
import { PaimonScanError } from "@paimon-scan/base/errors";
import { isValid } from "@paimon-scan/reader/column/bitmap";
import {
  batchBytes,
  type Column,
  type FixedColumn,
  fixedWidth,
  type StructColumn,
} from "@paimon-scan/reader/column/column";
import { concatColumns } from "@paimon-scan/reader/column/concat";
import { indexRange, take } from "@paimon-scan/reader/column/take";
import { constantColumn } from "@paimon-scan/reader/column/values";
import type { Aggregate } from "@paimon-scan/reader/expression/answer";
import { describeExpression } from "@paimon-scan/reader/expression/describe";
import { quotient } from "@paimon-scan/reader/expression/numbers";
import { ColumnWriter } from "@paimon-scan/reader/expression/operands";
import { withCopies } from "@paimon-scan/reader/kernels/calls";
import { rowOrder } from "@paimon-scan/reader/predicate/compare-rows";
import type { Expression } from "@paimon-scan/reader/predicate/predicate";
import { wordsOf } from "@paimon-scan/reader/predicate/value-set";
import { type DataType, isFloat, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import { roundToDecimal } from "@paimon-scan/reader/types/exact-number";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { typeName } from "@paimon-scan/reader/types/type-name";
import { canonical } from "./sort-keys.ts";
import { withRoom } from "./value-ids.ts";

/** `ids` gives each row's group, of `count` in all. */
export interface Accumulator {
  readonly bytes: number;
  /** `values` is absent for a count of rows. */
  add(ids: Int32Array, count: number, values: Column | undefined): void;
  merge(ids: Int32Array, count: number, states: Column): void;
  states(count: number): Column;
}

/** Distinct values are counted apart, and their number is merged in as a count. */
export function accumulatorOf({ kind, argument }: Aggregate): Accumulator {
  if (!argument || kind === "count" || kind === "distinct") return new Counts(1);
  if (kind === "min" || kind === "max") return new Extremes(argument.type, kind === "max" ? 1 : -1);
  return isFloat(argument.type) ? new FloatSums(3) : new ExactSums(2 + Math.ceil(fixedWidth(argument.type) / 4));
}

export function statesOfCounts(counts: Float64Array): Column {
  return statesOf([counts]);
}

function statesOf(lanes: readonly Float64Array[]): Column {
  const { length } = lanes[0];
  const children = lanes.map((values): Column => ({ layout: "fixed", length, validity: null, width: 8, values }));
  return { layout: "struct", length, validity: null, children };
}

function lanesOf(states: Column): Float64Array[] {
  return (states as StructColumn).children.map((child) => (child as FixedColumn).values as Float64Array);
}

/** Numbers for each group, the first of which counts its values. */
class Counts implements Accumulator {
  protected lanes: Float64Array[];

  constructor(laneCount: number) {
    this.lanes = Array.from({ length: laneCount }, () => new Float64Array(0));
  }

  get bytes(): number {
    return this.lanes.length * this.lanes[0].byteLength;
  }

  add(ids: Int32Array, count: number, values: Column | undefined): void {
    this.reserve(count);
    const validity = values?.validity ?? null;
    if (count === 1 && !validity) this.lanes[0][0] += ids.length;
    else {
      withCopies([ids, validity], [this.lanes[0]], ({ kernels }, [groups, present], [counts]) =>
        kernels.countByGroup(groups, ids.length, present, counts),
      );
    }
    if (values) this.addValues?.(ids, values);
  }

  merge(ids: Int32Array, count: number, states: Column): void {
    this.reserve(count);
    for (const [i, lane] of lanesOf(states).entries()) this.mergeLane(i, ids, lane);
  }

  states(count: number): Column {
    this.reserve(count);
    return statesOf(this.lanes.map((lane) => lane.slice(0, count)));
  }

  protected addValues?(ids: Int32Array, values: Column): void;

  protected mergeLane(position: number, ids: Int32Array, lane: Float64Array): void {
    const sums = this.lanes[position];
    for (let row = 0; row < ids.length; row++) sums[ids[row]] += lane[row];
  }

  private reserve(count: number): void {
    this.lanes = this.lanes.map((lane) => withRoom(lane, count));
  }
}

const LIMB = 2 ** 32;
/** A double adds so many 32-bit words exactly, and as many more: more than any batch has. */
const ROWS_BETWEEN_CARRIES = 2 ** 20;

/** After the count, a sum of each 32-bit word of the values, and one for what the last has carried. */
class ExactSums extends Counts {
  private uncarriedRows = 0;

  override states(count: number): Column {
    this.carry();
    return super.states(count);
  }

  protected override addValues(ids: Int32Array, column: Column): void {
    const { width, values, validity } = column as FixedColumn;
    const words = width < 4 ? new Int32Array(values as Int8Array) : wordsOf(column as FixedColumn);
    const size = this.lanes.length - 2;
    if (this.uncarriedRows >= ROWS_BETWEEN_CARRIES) this.carry();
    this.uncarriedRows += ids.length;
    withCopies(
      [ids, validity, words],
      this.lanes.slice(1, 1 + size),
      ({ kernels }, [groups, present, first], lanes) => {
        for (const [i, sums] of lanes.entries()) {
          kernels.sumWordsByGroup(groups, ids.length, present, first + 4 * i, 4 * size, i === size - 1, sums);
        }
      },
    );
  }

  private carry(): void {
    this.uncarriedRows = 0;
    for (let i = 1; i + 1 < this.lanes.length; i++) {
      const [low, high] = [this.lanes[i], this.lanes[i + 1]];
      for (let group = 0; group < low.length; group++) {
        const carried = Math.floor(low[group] / LIMB);
        low[group] -= carried * LIMB;
        high[group] += carried;
      }
    }
  }
}

/** After the count, the sum and what rounding has taken from it. So the order of the rows hardly matters. */
class FloatSums extends Counts {
  protected override addValues(ids: Int32Array, column: Column): void {
    const { values, validity } = column as FixedColumn;
    this.addFloats(ids, asDoubles(values as Float32Array), validity);
  }

  protected override mergeLane(position: number, ids: Int32Array, lane: Float64Array): void {
    if (position === 1) this.addFloats(ids, lane, null);
    else super.mergeLane(position, ids, lane);
  }

  private addFloats(ids: Int32Array, values: Float64Array, validity: Uint8Array | null): void {
    withCopies([ids, validity, values], this.lanes.slice(1), ({ kernels }, [groups, present, first], [sums, lost]) =>
      kernels.sumFloatsByGroup(groups, ids.length, present, first, sums, lost),
    );
  }
}

function asDoubles(values: ArrayLike<number>): Float64Array {
  return values instanceof Float64Array ? values : new Float64Array(values);
}

/** The least or the greatest value. Its state is that value. */
class Extremes implements Accumulator {
  private parts: { ids: Int32Array; values: Column }[] = [];
  private rowCount = 0;

  constructor(
    private readonly type: DataType,
    private readonly sign: 1 | -1,
  ) {}

  get bytes(): number {
    return batchBytes({ rowCount: 0, columns: this.parts.map(({ values }) => values) }) + 4 * this.rowCount;
  }

  add(ids: Int32Array, count: number, values: Column | undefined): void {
    const own = mayLosePadding(this.type) ? canonical(values as Column, this.type) : (values as Column);
    // Each step is in proportion to the rows that it is given, however many groups there are.
    if (ids.length >= count) this.keep(indexRange(0, count), this.best(ids, count, own));
    else this.keep(ids.slice(), take(own, indexRange(0, ids.length)));
    if (this.rowCount < 4 * count) return;
    const best = this.states(count);
    [this.parts, this.rowCount] = [[], 0];
    this.keep(indexRange(0, count), best);
  }

  merge(ids: Int32Array, count: number, states: Column): void {
    this.add(ids, count, states);
  }

  states(count: number): Column {
    if (this.parts.length === 0) return constantColumn(this.type, null, count);
    const ids = new Int32Array(this.rowCount);
    let at = 0;
    for (const part of this.parts) {
      ids.set(part.ids, at);
      at += part.ids.length;
    }
    return this.best(ids, count, concatColumns(this.parts.map(({ values }) => values)));
  }

  private keep(ids: Int32Array, values: Column): void {
    this.parts.push({ ids, values });
    this.rowCount += ids.length;
  }

  private best(ids: Int32Array, count: number, column: Column): Column {
    const rows = new Int32Array(count).fill(-1);
    if (column.layout === "fixed" && column.width <= 8 && !(column.values instanceof BigUint64Array)) {
      bestNumbers(ids, column, this.sign, rows);
      return take(column, rows);
    }
    const order = rowOrder([{ ...column, validity: null }]);
    for (let row = 0; row < ids.length; row++) {
      const best = rows[ids[row]];
      if (isValid(column.validity, row) && (best < 0 || this.sign * order(row, best) > 0)) rows[ids[row]] = row;
    }
    return take(column, rows);
  }
}

function bestNumbers(ids: Int32Array, { values, validity }: FixedColumn, sign: number, rows: Int32Array): void {
  const areFloats = !(values instanceof BigInt64Array);
  const inputs = [
    ids,
    validity,
    areFloats ? asDoubles(values as Float64Array) : values,
    new BigInt64Array(rows.length),
  ];
  withCopies(inputs, [rows], ({ kernels }, [groups, present, first, ranks], [best]) =>
    kernels.bestByGroup(groups, ids.length, present, first, areFloats, sign > 0, ranks, best),
  );
}

/** The aggregate's value for each state. */
export function resultsOf(aggregate: Aggregate, states: Column): Column {
  const { kind, type } = aggregate;
  if (kind === "min" || kind === "max") return states;
  const [counts, ...sums] = lanesOf(states);
  const writer = new ColumnWriter(type, states.length);
  for (let group = 0; group < states.length; group++) {
    const count = counts[group];
    if (kind === "count" || kind === "distinct") writer.add(BigInt(count));
    else
      writer.add(
        count === 0
          ? null
          : resultOfSum(
              aggregate,
              sums.map((lane) => lane[group]),
              count,
            ),
      );
  }
  return writer.finish();
}

function resultOfSum({ kind, argument, type }: Aggregate, parts: number[], count: number): Scalar {
  const summed = argument as Expression;
  const divisor = kind === "avg" ? count : 1;
  if (isFloat(summed.type)) return (Number.isFinite(parts[1]) ? parts[0] + parts[1] : parts[0]) / divisor;
  const units = parts.reduceRight((high, part) => (high << 32n) + BigInt(part), 0n);
  if (type.kind === "float64") return Number(units) / divisor;
  if (type.kind === "int64" && BigInt.asIntN(64, units) === units) return units;
  if (type.kind === "decimal" && summed.type.kind === "decimal") {
    const exact = quotient({ units, scale: summed.type.scale }, { units: BigInt(divisor), scale: 0 }, type.scale + 1);
    const rounded = roundToDecimal(exact, type);
    if (rounded !== null) return rounded;
  }
  const advice = type.kind === "int64" ? " CAST the values to DECIMAL(38, 0)." : "";
  const message = `Cannot compute ${kind}(${describeExpression(summed)}): the result does not fit ${typeName(type)}.${advice}`;
  throw new PaimonScanError("EVALUATION_FAILED", message);
}

// An aggregate's state for each group. As a column it crosses threads, and is merged with others of its kind.
import { PaimonScanError } from "@paimon-scan/base/errors";
import { isValid } from "@paimon-scan/reader/column/bitmap";
import {
  allocateFixed,
  batchBytes,
  type Column,
  type DictionaryColumn,
  type FixedColumn,
  fixedWidth,
  hasFixedWidth,
  type StructColumn,
} from "@paimon-scan/reader/column/column";
import { concatColumns } from "@paimon-scan/reader/column/concat";
import { decodeDictionary, indexRange, take } from "@paimon-scan/reader/column/take";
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
import type { Membership } from "./membership.ts";
import { canonical } from "./sort-keys.ts";
import { withRoom } from "./value-ids.ts";

/** There are `count` groups in all. */
export interface Accumulator {
  readonly bytes: number;
  /** `values` is absent for a count of rows. */
  add(rows: Membership, count: number, values: Column | DictionaryColumn | undefined): void;
  merge(rows: Membership, count: number, states: Column): void;
  states(count: number): Column;
}

/** As the kernels take a column: with `codes`, `column` is their dictionary. */
interface Operand {
  column: Column;
  codes: Int32Array | null;
}

function operandOf(values: Column | DictionaryColumn): Operand {
  // A dictionary is copied for each batch.
  return values.layout === "dictionary" && !values.dictionary.validity && values.dictionary.length <= values.length
    ? { column: values.dictionary, codes: values.codes }
    : { column: decodeDictionary(values), codes: null };
}

/** Distinct values are counted apart, and their number is merged in as a count. */
export function accumulatorOf({ kind, argument }: Aggregate): Accumulator {
  if (!argument || kind === "count" || kind === "distinct") return new Counts(1);
  if (kind === "min" || kind === "max") {
    const { type } = argument;
    const isNumber = hasFixedWidth(type) && fixedWidth(type) <= 8 && type.kind !== "uint64";
    return isNumber ? new NumberExtremes(type, kind === "max") : new Extremes(type, kind === "max" ? 1 : -1);
  }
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

  add(rows: Membership, count: number, values: Column | DictionaryColumn | undefined): void {
    this.reserve(count);
    if (values) this.addValues(rows, operandOf(values));
    else if (count === 1) this.lanes[0][0] += rows.rowCount;
    else this.addCounts(rows, null, null);
  }

  merge(rows: Membership, count: number, states: Column): void {
    this.reserve(count);
    for (const [i, lane] of lanesOf(states).entries()) this.mergeLane(i, rows, lane);
  }

  states(count: number): Column {
    this.reserve(count);
    return statesOf(this.lanes.map((lane) => lane.slice(0, count)));
  }

  protected addValues(rows: Membership, { column, codes }: Operand): void {
    this.addCounts(rows, column.validity, codes);
  }

  protected mergeLane(position: number, { ids }: Membership, lane: Float64Array): void {
    const sums = this.lanes[position];
    for (let row = 0; row < ids.length; row++) sums[ids[row]] += lane[row];
  }

  private addCounts({ address, rowCount }: Membership, validity: Uint8Array | null, codes: Int32Array | null): void {
    withCopies([validity, codes], [this.lanes[0]], ({ kernels }, [present, coded], [counts]) =>
      kernels.countByGroup(address, rowCount, present, coded, counts),
    );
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

  protected override addValues({ address, rowCount }: Membership, { column, codes }: Operand): void {
    const { width, values, validity } = column as FixedColumn;
    const words = width < 4 ? new Int32Array(values as Int8Array) : wordsOf(column as FixedColumn);
    const size = this.lanes.length - 2;
    if (this.uncarriedRows >= ROWS_BETWEEN_CARRIES) this.carry();
    this.uncarriedRows += rowCount;
    const lanes = this.lanes.slice(0, 1 + size);
    withCopies([validity, codes, words], lanes, ({ kernels }, [present, coded, first], [counts, ...sums]) => {
      for (const [i, lane] of sums.entries()) {
        kernels.sumWordsByGroup(
          address,
          rowCount,
          present,
          coded,
          first + 4 * i,
          4 * size,
          lane,
          i === size - 1 ? counts : 0,
        );
      }
    });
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
  protected override addValues(rows: Membership, operand: Operand): void {
    super.addValues(rows, operand);
    const { values, validity } = operand.column as FixedColumn;
    this.addFloats(rows, [validity, operand.codes, asDoubles(values as Float32Array)]);
  }

  protected override mergeLane(position: number, rows: Membership, lane: Float64Array): void {
    if (position === 1) this.addFloats(rows, [null, null, lane]);
    else super.mergeLane(position, rows, lane);
  }

  private addFloats({ address, rowCount }: Membership, inputs: (ArrayBufferView | null)[]): void {
    withCopies(inputs, this.lanes.slice(1), ({ kernels }, [present, coded, first], [sums, lost]) =>
      kernels.sumFloatsByGroup(address, rowCount, present, coded, first, sums, lost),
    );
  }
}

function asDoubles(values: ArrayLike<number>): Float64Array {
  return values instanceof Float64Array ? values : new Float64Array(values);
}

/** The least or the greatest number. Its state is that number. */
class NumberExtremes implements Accumulator {
  /** 64-bit integers, which only the kernels look into. */
  private ranks = new Int32Array(0);
  private seen = new Uint8Array(0);
  /** Narrower numbers are compared as doubles. */
  private readonly areFloats: boolean;

  constructor(
    private readonly type: DataType,
    private readonly isGreatest: boolean,
  ) {
    this.areFloats = !(allocateFixed(type, 0).values instanceof BigInt64Array);
  }

  get bytes(): number {
    return this.ranks.byteLength + this.seen.length;
  }

  add({ address, rowCount }: Membership, count: number, given: Column | DictionaryColumn | undefined): void {
    const { areFloats, isGreatest } = this;
    const { column, codes } = operandOf(given as Column);
    const { values, validity } = column as FixedColumn;
    this.reserve(count);
    const inputs = [validity, codes, areFloats ? asDoubles(values as Float64Array) : values];
    withCopies(inputs, [this.ranks, this.seen], ({ kernels }, [present, coded, first], [ranks, seen]) =>
      kernels.bestByGroup(address, rowCount, present, coded, first, areFloats, isGreatest, ranks, seen),
    );
  }

  merge(rows: Membership, count: number, states: Column): void {
    this.add(rows, count, states);
  }

  states(count: number): Column {
    this.reserve(count);
    const best = this.ranks.slice(0, 2 * count);
    withCopies([], [best], ({ kernels }, _, [ranks]) =>
      kernels.valuesOfRanks(ranks, count, this.areFloats, this.isGreatest),
    );
    const column = allocateFixed(this.type, count);
    if (this.areFloats) (column.values as Float64Array).set(new Float64Array(best.buffer));
    else (column.values as BigInt64Array).set(new BigInt64Array(best.buffer));
    // Taking them clears the values of nulls, and drops a bitmap that has none.
    return take(
      column,
      indexRange(0, count).map((group) => (isValid(this.seen, group) ? group : -1)),
    );
  }

  private reserve(count: number): void {
    this.ranks = withRoom(this.ranks, 2 * count);
    this.seen = withRoom(this.seen, Math.ceil(count / 8));
  }
}

/** The same for values of any other type. */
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

  add(rows: Membership, count: number, given: Column | DictionaryColumn | undefined): void {
    const values = decodeDictionary(given as Column);
    const own = mayLosePadding(this.type) ? canonical(values, this.type) : values;
    const ids = rows.ids.slice();
    // Each step is in proportion to the rows that it is given, however many groups there are.
    if (ids.length >= count) this.keep(indexRange(0, count), this.best(ids, count, own));
    else this.keep(ids, take(own, indexRange(0, ids.length)));
    if (this.rowCount < 4 * count) return;
    const best = this.states(count);
    [this.parts, this.rowCount] = [[], 0];
    this.keep(indexRange(0, count), best);
  }

  merge(rows: Membership, count: number, states: Column): void {
    this.add(rows, count, states);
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
    const order = rowOrder([{ ...column, validity: null }]);
    for (let row = 0; row < ids.length; row++) {
      const best = rows[ids[row]];
      if (isValid(column.validity, row) && (best < 0 || this.sign * order(row, best) > 0)) rows[ids[row]] = row;
    }
    return take(column, rows);
  }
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

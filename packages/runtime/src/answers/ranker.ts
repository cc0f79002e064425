import type { Steps } from "@paimon-scan/base/steps";
import { type Batch, type BytesColumn, batchBytes, type Column } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { indexRange, sliceBatch, take, takeBatch } from "@paimon-scan/reader/column/take";
import { valueAt } from "@paimon-scan/reader/column/values";
import { evaluateAll, type SortKey } from "@paimon-scan/reader/expression/answer";
import { columnsByField, passingRows } from "@paimon-scan/reader/expression/evaluate";
import { anyOf, FALSE, type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { isFloat } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { keysOf, sorted } from "./runs.ts";
import type { Scoring } from "./scoring.ts";
import { canonical, compareKeys, sortKeysOf } from "./sort-keys.ts";

/** Up to this limit a task keeps its best rows while they are smaller than a run. Any other run it gives up once sorted. */
export const MAX_KEPT_ROWS = 10_000;
/** Sorted in a few milliseconds. */
const RUN = { rows: 16 * 1024, bytes: 8 * 1024 * 1024 };
const FIRST_BLOCK_ROWS = 64;
/** Ranked rows start with their sort keys and their origins. */
export const RANK_COLUMNS = 2;

export interface Ranking {
  kind: "rank";
  order: SortKey[];
  limit: number | undefined;
  scoring?: Scoring | undefined;
  /** The columns of the ranked rows, if some are computed from those that are read. */
  computed?: Field[] | undefined;
}

/** The sort keys of a batch that has `fields`. */
export function* keysBy(order: readonly SortKey[], fields: readonly Field[], batch: Batch): Steps<BytesColumn> {
  const { columns } = yield* evaluateAll(order, fields, batch);
  const values = columns.map((column, i) => canonical(column, order[i].expression.type));
  return sortKeysOf(values, order, batch.rowCount);
}

/** What a row must pass to go before the last of these ranked rows. It tests only the first key, if that is a column. */
export function thresholdOf(order: readonly SortKey[], fields: readonly Field[], ranked: Batch): Predicate {
  const [{ expression, descending, nullsFirst }] = order;
  if (expression.op !== "column") return TRUE;
  const { field } = expression;
  const column = ranked.columns[RANK_COLUMNS + fields.findIndex(({ id }) => id === field.id)];
  const last = valueAt(column, field.type, ranked.rowCount - 1) as Scalar | null;
  // A later key may decide a tie.
  const strictly = order.length === 1;
  const isNull: Predicate = { op: "isNull", field };
  if (last === null) return nullsFirst ? (strictly ? FALSE : isNull) : strictly ? { op: "isNotNull", field } : TRUE;
  const op = descending ? (strictly ? "gt" : "ge") : strictly ? "lt" : "le";
  // The two zeros sort as one.
  const value = isFloat(field.type) && last === 0 ? (op === "lt" || op === "ge" ? -0 : 0) : last;
  return anyOf([{ op, field, value: typeof value === "object" ? value.slice() : value }, nullsFirst ? isNull : FALSE]);
}

/** Turns batches into sorted runs, without the rows that cannot be within the limit. */
export class Ranker {
  private readonly keepsBest: boolean;
  private waiting: Batch[] = [];
  private waitingBytes = 0;
  /** The last of the best rows so far, once there are enough. */
  private last: Batch | undefined;
  private known: Predicate | undefined;

  constructor(
    private readonly ranking: Ranking,
    private readonly fields: readonly Field[],
  ) {
    this.keepsBest = (ranking.limit ?? Number.POSITIVE_INFINITY) <= MAX_KEPT_ROWS;
  }

  threshold(): Predicate {
    if (this.last) this.known ??= thresholdOf(this.ranking.order, this.fields, this.last);
    return this.known ?? TRUE;
  }

  /** `origin` is kept with each row. */
  *add(batch: Batch, origin = 0): Steps<Batch[]> {
    const runs: Batch[] = [];
    // Few rows get a sort key if a small block sets the threshold for a larger one.
    let size = this.keepsBest ? Math.max(FIRST_BLOCK_ROWS, this.ranking.limit as number) : RUN.rows;
    for (let start = 0; start < batch.rowCount; start += size, size = Math.min(4 * size, RUN.rows)) {
      const whole = batch.rowCount <= size && start === 0;
      const block = yield* this.withinThreshold(
        whole ? batch : sliceBatch(batch, start, Math.min(start + size, batch.rowCount)),
      );
      const keys = yield* keysBy(this.ranking.order, this.fields, block);
      const ranked = this.contenders(keys, block, origin);
      if (ranked.rowCount > 0) this.keep(ranked);
      yield;
      if (ranked.rowCount === 0 || !this.isDue) continue;
      const run = yield* this.sortWaiting();
      if (this.keepsBest && batchBytes(run) < RUN.bytes) this.keep(run);
      else runs.push(run);
    }
    return runs;
  }

  *finish(): Steps<Batch[]> {
    return this.waiting.length === 0 ? [] : [yield* this.sortWaiting()];
  }

  private *withinThreshold(batch: Batch): Steps<Batch> {
    const rows = yield* passingRows(this.threshold(), columnsByField(this.fields, batch.columns), batch.rowCount);
    return rows.length < batch.rowCount ? takeBatch(batch, rows) : batch;
  }

  private contenders(keys: BytesColumn, { rowCount, columns }: Batch, origin: number): Batch {
    const last = this.last && keysOf(this.last);
    const rows = last && indexRange(0, rowCount).filter((row) => compareKeys(keys, row, last, 0) < 0);
    const length = rows?.length ?? rowCount;
    const kept = (column: Column): Column => (rows && length < rowCount ? take(column, rows) : column);
    const origins: Column = {
      layout: "fixed",
      length,
      validity: null,
      width: 4,
      values: new Int32Array(length).fill(origin),
    };
    return { rowCount: length, columns: [kept(keys), origins, ...columns.map(kept)] };
  }

  private keep(ranked: Batch): void {
    this.waiting.push(ranked);
    this.waitingBytes += batchBytes(ranked);
  }

  private get isDue(): boolean {
    const rows = this.waiting.reduce((total, { rowCount }) => total + rowCount, 0);
    if (!this.keepsBest) return rows >= RUN.rows || this.waitingBytes >= RUN.bytes;
    return rows >= (this.ranking.limit as number) * (this.last ? 1.5 : 1) || this.waitingBytes >= 2 * RUN.bytes;
  }

  private *sortWaiting(): Steps<Batch> {
    const { limit } = this.ranking;
    this.waitingBytes = 0;
    const run = yield* sorted(concatBatches(this.waiting.splice(0)), limit);
    if (run.rowCount === limit) [this.last, this.known] = [sliceBatch(run, limit - 1, limit), undefined];
    return run;
  }
}

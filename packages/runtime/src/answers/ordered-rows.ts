// Sorted rows. The first few are found in two rounds: one on the sort keys, and one for the winners' other columns.
import { filterInSteps, mapInSteps, sortInSteps, withPauses } from "@paimon-scan/base/steps";
import { exactRowCount, storedRowCount } from "@paimon-scan/planner/row-count";
import { type Batch, type Column, type FixedColumn, fixedWidth } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { valueAt } from "@paimon-scan/reader/column/values";
import type { Answer, SortKey } from "@paimon-scan/reader/expression/answer";
import { withoutAlteredTimes } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import { allOf, type ColumnStats, inputsOf, type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Split, TableLayout } from "@paimon-scan/reader/scan/split";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { distinctFields, type Field, isNested } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { POSITION } from "@paimon-scan/reader/types/system-fields";
import { keysPredicate } from "../lookup/key-terms.ts";
import { HeldRuns } from "./held-runs.ts";
import { MAX_KEPT_ROWS, RANK_COLUMNS, type Ranking, thresholdOf } from "./ranker.ts";
import { type Reading, type Subset, splitStats } from "./reading.ts";
import { firstRows, type Run } from "./runs.ts";

/** Splits are read in waves, best first, and each wave's threshold may rule the later ones out. */
const WAVES = { firstSplits: 32, growth: 4 };

/** The query's columns, in order. */
export async function* orderedRows(reading: Reading, { order, limit }: Answer): AsyncGenerator<Batch> {
  const ranking: Ranking = { kind: "rank", order, limit };
  const isFew = limit !== undefined && limit <= MAX_KEPT_ROWS;
  const ranked = isFew ? await bestRows(reading, ranking) : (await allRanked(reading, ranking)).drain();
  for await (const { rowCount, columns } of ranked) yield { rowCount, columns: columns.slice(RANK_COLUMNS) };
}

export function heldRanks(reading: Reading, limit: number | undefined): HeldRuns {
  return new HeldRuns(reading, "sort", limit === undefined ? undefined : (run: Run) => firstRows(run, limit));
}

async function allRanked(reading: Reading, ranking: Ranking): Promise<HeldRuns> {
  const { plan, charge } = reading;
  const { columns, predicate } = plan.query;
  const knownRows = plan.splits.length > 0 ? (exactRowCount(plan) ?? 0) : 0;
  const rowBytes = columns.reduce((total, field) => total + leastBytesOf(field), 0);
  if (Math.min(knownRows, ranking.limit ?? knownRows) * rowBytes > charge.room) throw charge.refusal("sort");
  const held = heldRanks(reading, ranking.limit);
  for await (const run of reading.runs({ columns, predicate }, ranking)) await held.add(run);
  return held;
}

function leastBytesOf({ type }: Field): number {
  return isNested(type) ? 0 : type.kind === "string" || type.kind === "binary" ? 4 : fixedWidth(type);
}

async function bestRows(reading: Reading, ranking: Ranking): Promise<readonly Batch[]> {
  const { query, layouts, splits } = reading.plan;
  const keyFields = inputsOf(...ranking.order.map(({ expression }) => expression));
  const hasPayload = query.columns.some(({ id }) => !keyFields.some((field) => field.id === id));
  const mayAllWin = splits.length > 0 && storedRowCount(splits) <= (ranking.limit as number);
  const locator = locatorOf(layouts);
  if (!hasPayload || mayAllWin || !locator) return (await probe(reading, ranking, query.columns)).best;

  const isKeyed = locator[0] !== POSITION;
  const probed = distinctFields([...locator, ...keyFields]);
  const { best, origins } = await probe(reading, ranking, probed);
  if (best.length === 0) return best;
  const { rowCount, columns } = concatBatches(best);
  const rows = Array.from({ length: rowCount }, (_, row) => ({
    split: origins[(columns[1] as FixedColumn).values[row] as number],
    place: locator.map(({ type }, i) => valueAt(columns[RANK_COLUMNS + i], type, row) as Scalar | null),
  }));
  const held = heldRanks(reading, ranking.limit);
  const payload = isKeyed
    ? // The lists of several columns may let other rows by, which lose again.
      {
        predicate: allOf([
          await keysPredicate(
            locator,
            rows.map(({ place }) => place),
          ),
          query.predicate,
        ]),
      }
    : { predicate: TRUE, isPayload: true };
  const subset = isKeyed ? { splits: [...new Set(rows.map(({ split }) => split))] } : positionsOf(rows);
  for await (const run of reading.runs({ columns: query.columns, ...payload }, ranking, subset)) await held.add(run);
  return held.compact();
}

/** The columns that find a row again in its split. Undefined if a table's two branches have different keys. */
function locatorOf(layouts: readonly TableLayout[]): Field[] | undefined {
  const [first = [POSITION], ...others] = layouts.map((layout) =>
    layout.primaryKeys.length > 0 ? sortKeyOf(layout) : [POSITION],
  );
  const idsOf = (fields: Field[]): string => fields.map(({ id }) => id).join();
  return others.every((other) => idsOf(other) === idsOf(first)) ? first : undefined;
}

/** A single file has no split. */
function positionsOf(rows: readonly { split: Split | undefined; place: (Scalar | null)[] }[]): Subset {
  const bySplit = new Map<Split | undefined, number[]>();
  for (const { split, place } of rows) {
    if (!bySplit.get(split)?.push(Number(place[0]))) bySplit.set(split, [Number(place[0])]);
  }
  const splits: Split[] = [];
  for (const [split, positions] of bySplit) {
    const bounds = Array.from(RowSelection.fromRows(positions.sort((a, b) => a - b)).bounds);
    if (!split) return { rows: bounds };
    splits.push({ ...split, files: split.files.map((file) => ({ ...file, rows: bounds })) });
  }
  return { splits };
}

interface Candidate {
  split: Split;
  stats: ColumnStats | undefined;
}

/** The best rows with these columns, and the splits that their origins stand for. */
async function probe(
  reading: Reading,
  ranking: Ranking,
  columns: Field[],
): Promise<{ best: readonly Batch[]; origins: Split[] }> {
  const { plan, pause } = reading;
  const { order, limit = 0 } = ranking;
  const [{ expression }] = order;
  const candidateOf = (split: Split): Candidate => ({
    split,
    stats: expression.op === "column" ? splitStats(split, expression.field, plan) : undefined,
  });
  const candidates = await withPauses(mapInSteps(plan.splits, candidateOf), pause);
  let open = await withPauses(
    sortInSteps(candidates, (a, b) => compareEnds(a, "best", b, "best", order[0])),
    pause,
  );
  const held = heldRanks(reading, limit);
  const origins: Split[] = [];
  let threshold: Predicate = TRUE;
  for (let size = 0; ; ) {
    size = waveSize(open, size, limit, order[0]);
    const splits = open.splice(0, size).map(({ split }) => split);
    const query = { columns, predicate: allOf([threshold, plan.query.predicate]) };
    for await (const run of reading.runs(query, ranking, plan.splits.length > 0 ? { splits } : undefined)) {
      await held.add(withOriginsFrom(origins.length, run));
    }
    for (const split of splits) origins.push(split);
    const best = await held.compact();
    if (best.reduce((total, { rowCount }) => total + rowCount, 0) === limit) {
      threshold = thresholdOf(order, columns, best[best.length - 1]);
      const judged = withoutAlteredTimes(threshold);
      open = await withPauses(
        filterInSteps(open, ({ stats }) => judge(judged, () => stats) !== "none"),
        pause,
      );
    }
    if (open.length === 0) return { best, origins };
  }
}

function withOriginsFrom(first: number, { rowCount, columns }: Batch): Batch {
  const origins = columns[1] as FixedColumn;
  const values = (origins.values as Int32Array).map((origin) => first + origin);
  return { rowCount, columns: columns.with(1, { ...origins, values } as Column) };
}

/** Enough splits to hold the limit, and those that may beat any row of them. */
function waveSize(open: readonly Candidate[], before: number, limit: number, key: SortKey): number {
  const most = Math.min(open.length, Math.max(WAVES.firstSplits, before * WAVES.growth));
  let size = 0;
  for (let rows = 0; size < open.length && (rows < limit || size < before * WAVES.growth); size++)
    rows += storedRowCount([open[size].split]);
  const last = open[size - 1];
  while (size < most && (!last.stats || compareEnds(open[size], "best", last, "worst", key) < 0)) size++;
  return size;
}

/** Orders an end of one split's values against an end of another's. What is unknown, or may be a null that goes first, does. */
function compareEnds(a: Candidate, aEnd: "best" | "worst", b: Candidate, bEnd: "best" | "worst", key: SortKey): number {
  const endOf = ({ stats }: Candidate, end: "best" | "worst"): [rank: number, value: Scalar] => {
    if (!stats || (key.nullsFirst && end === "best" && stats.nullCount !== 0)) return [0, 0];
    const value = (end === "best") === key.descending ? stats.max : stats.min;
    return value === undefined ? [2, 0] : [1, value];
  };
  const [[aRank, aValue], [bRank, bValue]] = [endOf(a, aEnd), endOf(b, bEnd)];
  return aRank - bRank || (key.descending ? -1 : 1) * compareScalars(aValue, bValue);
}

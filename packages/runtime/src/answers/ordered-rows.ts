// Sorted rows. The first few are found in two rounds: one on the sort keys, and one for the winners' other columns.
import { filterInSteps, mapInSteps, sortInSteps, withPauses } from "@paimon-scan/base/steps";
import { groupBy } from "@paimon-scan/planner/group-by";
import { exactRowCount, storedRowCount } from "@paimon-scan/planner/row-count";
import { type Batch, type Column, type FixedColumn, fixedWidth } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { valueAt } from "@paimon-scan/reader/column/values";
import { type Answer, SCORE, type SortKey } from "@paimon-scan/reader/expression/answer";
import { withoutAlteredTimes } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import {
  allOf,
  anyOf,
  type ColumnStats,
  inputsOf,
  type Predicate,
  TRUE,
} from "@paimon-scan/reader/predicate/predicate";
import { fetchesBlobs, type Query, type ReadQuery } from "@paimon-scan/reader/scan/read-context";
import { narrowedSplit, type Split, type TableLayout } from "@paimon-scan/reader/scan/split";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import { distinctFields, type Field, isNested } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { POSITION } from "@paimon-scan/reader/types/system-fields";
import { identityOf, keysPredicate } from "../lookup/key-terms.ts";
import { rankedCandidates, wavesOf } from "./candidates.ts";
import { inputsOfFields, isComputed } from "./from-blobs.ts";
import { HeldRuns } from "./held-runs.ts";
import { MAX_KEPT_ROWS, RANK_COLUMNS, type Ranking, thresholdOf } from "./ranker.ts";
import { type Reading, type Subset, splitStats } from "./reading.ts";
import { firstRows, type Run } from "./runs.ts";
import { inputsOfScoring, type KnownScores, type Scoring } from "./scoring.ts";

/** Splits are read in waves, best first, and each wave's threshold may rule the later ones out. */
const WAVES = { firstSplits: 32, growth: 4 };

/** The columns of the ordered rows: the query's, but that a search has its score in place of the vectors. */
export function rankedFields({ columns, outputs = [], answer }: Query): Field[] {
  if (!answer?.search) return columns;
  const needed = inputsOf(...[...outputs, ...answer.order].map(({ expression }) => expression));
  return [...columns.filter(({ id }) => needed.some((field) => field.id === id)), SCORE];
}

/** The query's rows in order, with its `rankedFields`. */
export async function* orderedRows(reading: Reading, { order, limit }: Answer): AsyncGenerator<Batch> {
  const ranking: Ranking = { kind: "rank", order, limit };
  const isFew = limit !== undefined && limit <= MAX_KEPT_ROWS;
  const ranked = isFew ? await bestRows(reading, ranking) : (await allRanked(reading, ranking)).drain();
  for await (const { rowCount, columns } of ranked) yield { rowCount, columns: columns.slice(RANK_COLUMNS) };
}

export function heldRanks(reading: Reading, limit: number | undefined): HeldRuns {
  return new HeldRuns(reading, "sort", limit === undefined ? undefined : (run: Run) => firstRows(run, limit));
}

/** The workers' runs of ranked rows that have the columns of `query`. */
function rankedRuns(
  reading: Reading,
  query: ReadQuery,
  ranking: Ranking,
  subset?: Subset,
  by: Scoring["by"] | undefined = reading.plan.query.answer?.search,
): AsyncIterable<Batch> {
  if (query.columns.some(isComputed)) {
    const computed = query.columns;
    return reading.runs({ ...query, columns: inputsOfFields(computed) }, { ...ranking, computed }, subset);
  }
  if (!by) return reading.runs(query, ranking, subset);
  const scoring = { by, fields: query.columns };
  return reading.runs({ ...query, columns: inputsOfScoring(scoring) }, { ...ranking, scoring }, subset);
}

async function allRanked(reading: Reading, ranking: Ranking): Promise<HeldRuns> {
  const { plan, charge } = reading;
  const [columns, { predicate }] = [rankedFields(plan.query), plan.query];
  const knownRows = plan.splits.length > 0 ? (exactRowCount(plan) ?? 0) : 0;
  const rowBytes = columns.reduce((total, field) => total + leastBytesOf(field), 0);
  if (Math.min(knownRows, ranking.limit ?? knownRows) * rowBytes > charge.room) throw charge.refusal("sort");
  const held = heldRanks(reading, ranking.limit);
  for await (const run of rankedRuns(reading, { columns, predicate }, ranking)) await held.add(run);
  return held;
}

function leastBytesOf({ type }: Field): number {
  return isNested(type) ? 0 : type.kind === "string" || type.kind === "binary" ? 4 : fixedWidth(type);
}

async function bestRows(reading: Reading, ranking: Ranking): Promise<readonly Batch[]> {
  const { query, layouts, splits } = reading.plan;
  const keyFields = inputsOf(...ranking.order.map(({ expression }) => expression));
  const wanted = rankedFields(query);
  const hasPayload = wanted.some(({ id }) => !keyFields.some((field) => field.id === id));
  const mayAllWin = splits.length > 0 && storedRowCount(splits) <= (ranking.limit as number);
  const isCostly = fetchesBlobs(inputsOfFields(wanted));
  const locator = locatorOf(layouts, isCostly);
  const find = query.answer?.search ? probeNearest : probe;
  if (!hasPayload || mayAllWin || !locator) return (await find(reading, ranking, wanted)).best;

  const isKeyed = locator[0] !== POSITION;
  const probed = distinctFields([...locator, ...keyFields]);
  const { best, origins } = await find(reading, ranking, probed);
  if (best.length === 0) return best;
  const { rowCount, columns } = concatBatches(best);
  const scores = query.answer?.search && scoresOf(columns, probed);
  const rows = Array.from(
    { length: rowCount },
    (_, row): Winner => ({
      score: scores?.[row],
      split: origins[(columns[1] as FixedColumn).values[row] as number],
      place: locator.map(({ type }, i) => valueAt(columns[RANK_COLUMNS + i], type, row) as Scalar | null),
    }),
  );
  const held = heldRanks(reading, ranking.limit);
  const places = rows.map(({ place }) => place);
  const payload = isKeyed
    ? { predicate: allOf([await winnersPredicate(locator, places, isCostly), query.predicate]) }
    : { predicate: TRUE, isPayload: true };
  const subset = isKeyed ? { splits: [...new Set(rows.flatMap(({ split }) => split ?? []))] } : positionsOf(rows);
  const known = scores && !isKeyed ? knownScoresOf(rows) : undefined;
  for await (const run of rankedRuns(reading, { columns: wanted, ...payload }, ranking, subset, known))
    await held.add(run);
  return held.compact();
}

/** A list for each column is quick, but lets other rows by. They lose again, so they matter only if they cost blobs. */
async function winnersPredicate(fields: Field[], keys: Winner["place"][], isExact: boolean): Promise<Predicate> {
  const lists = await keysPredicate(fields, keys);
  if (!isExact || fields.length === 1) return lists;
  const alternatives: Predicate[] = [];
  for (const alike of groupBy(keys, (key) => identityOf(key.slice(0, -1))).values()) {
    const ends = alike.map((key) => key.slice(-1));
    alternatives.push(
      allOf([await keysPredicate(fields.slice(0, -1), [alike[0]]), await keysPredicate(fields.slice(-1), ends)]),
    );
  }
  return allOf([lists, anyOf(alternatives)]);
}

interface Winner {
  /** A single file has no split. */
  split: Split | undefined;
  place: (Scalar | null)[];
  score: number | undefined;
}

function scoresOf(ranked: readonly Column[], fields: readonly Field[]): Float64Array {
  return (ranked[RANK_COLUMNS + fields.findIndex(({ id }) => id === SCORE.id)] as FixedColumn).values as Float64Array;
}

/** Its splits are in the order that `positionsOf` gives them. */
function knownScoresOf(rows: readonly Winner[]): KnownScores {
  return [...groupBy(rows, ({ split }) => split).values()].map(
    (ofSplit) => new Map(ofSplit.map(({ place, score }) => [Number(place[0]), score as number])),
  );
}

/**
 * The columns that find a row again in its split, and with `isExact` no row of another partition. Undefined if a table's
 * two branches have different keys.
 */
function locatorOf(layouts: readonly TableLayout[], isExact: boolean): Field[] | undefined {
  const [first = [POSITION], ...others] = layouts.map((layout) => {
    const partition = layout.fields.filter(({ name }) => isExact && layout.partitionKeys.includes(name));
    return layout.primaryKeys.length > 0 ? [...partition, ...sortKeyOf(layout)] : [POSITION];
  });
  const idsOf = (fields: Field[]): string => fields.map(({ id }) => id).join();
  return others.every((other) => idsOf(other) === idsOf(first)) ? first : undefined;
}

function positionsOf(rows: readonly Winner[]): Subset {
  const splits: Split[] = [];
  for (const [split, ofSplit] of groupBy(rows, (row) => row.split)) {
    const positions = RowSelection.fromRows(ofSplit.map(({ place }) => Number(place[0])));
    if (!split) return { rows: Array.from(positions.bounds) };
    splits.push(narrowedSplit(split, positions));
  }
  return { splits };
}

/** The best rows of the waves so far, and the splits that their origins stand for. */
class Probe {
  best: readonly Batch[] = [];
  readonly origins: Split[] = [];
  private readonly held: HeldRuns;

  constructor(
    private readonly reading: Reading,
    private readonly ranking: Ranking,
    private readonly columns: Field[],
  ) {
    this.held = heldRanks(reading, ranking.limit);
  }

  /** Ends with the last of the best rows, once there are enough. */
  get last(): Batch | undefined {
    const { best, ranking } = this;
    return best.reduce((total, { rowCount }) => total + rowCount, 0) === ranking.limit ? best.at(-1) : undefined;
  }

  async read(splits: Split[], threshold: Predicate = TRUE): Promise<void> {
    const { reading, ranking, columns, held, origins } = this;
    const { plan } = reading;
    const query = { columns, predicate: allOf([threshold, plan.query.predicate]) };
    for await (const run of rankedRuns(reading, query, ranking, plan.splits.length > 0 ? { splits } : undefined)) {
      await held.add(withOriginsFrom(origins.length, run));
    }
    for (const split of splits) origins.push(split);
    this.best = await held.compact();
  }
}

/** For a search. No file knows a score, so there is no threshold. */
async function probeNearest(reading: Reading, ranking: Ranking, columns: Field[]): Promise<Probe> {
  const { splits } = reading.plan;
  const proposed = new Probe(reading, ranking, columns);
  const candidates = await withPauses(rankedCandidates(splits), reading.pause);
  for (const wave of wavesOf(splits, candidates, ranking.limit as number)) {
    await proposed.read(wave.splits);
    const { last } = proposed;
    if (last && scoresOf(last.columns, columns)[last.rowCount - 1] >= wave.bar) return proposed;
  }
  // Where a filter leaves too few of the candidates, its nearest rows lie in other lists of the index.
  const exact = new Probe(reading, ranking, columns);
  await exact.read(splits.map(({ indexed, ...split }) => split));
  return exact;
}

interface Candidate {
  split: Split;
  stats: ColumnStats | undefined;
}

/** Finds the best rows, with these columns. */
async function probe(reading: Reading, ranking: Ranking, columns: Field[]): Promise<Probe> {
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
  const found = new Probe(reading, ranking, columns);
  let threshold: Predicate = TRUE;
  for (let size = 0; ; ) {
    size = waveSize(open, size, limit, order[0]);
    await found.read(
      open.splice(0, size).map(({ split }) => split),
      threshold,
    );
    if (found.last) {
      threshold = thresholdOf(order, columns, found.last);
      const judged = withoutAlteredTimes(threshold);
      open = await withPauses(
        filterInSteps(open, ({ stats }) => judge(judged, () => stats) !== "none"),
        pause,
      );
    }
    if (open.length === 0) return found;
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

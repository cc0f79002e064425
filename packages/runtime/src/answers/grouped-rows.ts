// The groups of all tasks are merged as sorted runs, so that no step on the calling thread grows with their number.
import type { Pause } from "@paimon-scan/base/abort";
import { withPauses } from "@paimon-scan/base/steps";
import type { Batch, BytesColumn, Column } from "@paimon-scan/reader/column/column";
import { concatBatches } from "@paimon-scan/reader/column/concat";
import { sliceBatch, take, takeBatch } from "@paimon-scan/reader/column/take";
import { type Answer, type Grouping, groupFields } from "@paimon-scan/reader/expression/answer";
import { columnsByField, selectRows } from "@paimon-scan/reader/expression/evaluate";
import { compareBytes } from "@paimon-scan/reader/predicate/value-set";
import { accumulatorOf, resultsOf, statesOfCounts } from "./accumulators.ts";
import { groupsFromMetadata } from "./from-metadata.ts";
import { type PartialGroups, partialGroups } from "./grouper.ts";
import { HeldRuns } from "./held-runs.ts";
import { withMembership } from "./membership.ts";
import { heldRanks } from "./ordered-rows.ts";
import { RANK_COLUMNS, Ranker } from "./ranker.ts";
import type { Reading } from "./reading.ts";
import { firstRows, keysOf, type Run } from "./runs.ts";
import { compareKeys } from "./sort-keys.ts";

/** The keys and aggregates of each group: in the order asked for, or else in that of the keys. */
export async function* groupedRows(
  reading: Reading,
  grouping: Grouping,
  { having, order, limit }: Answer,
): AsyncGenerator<Batch> {
  const groups = groupsOf(reading, grouping);
  if (order.length === 0) return yield* firstRows(groups, limit);
  const fields = groupFields(grouping);
  const ranker = new Ranker({ kind: "rank", order, limit }, fields);
  const held = heldRanks(reading, limit);
  for await (const batch of groups) {
    const passing = await selectRows(having, columnsByField(fields, batch.columns), batch.rowCount, reading.pause);
    for (const run of await withPauses(ranker.add(takeBatch(batch, passing)), reading.pause)) await held.add(run);
  }
  for (const run of await withPauses(ranker.finish(), reading.pause)) await held.add(run);
  for await (const { rowCount, columns } of held.drain()) yield { rowCount, columns: columns.slice(RANK_COLUMNS) };
}

async function* groupsOf(reading: Reading, grouping: Grouping): AsyncGenerator<Batch> {
  const { plan, pause } = reading;
  const { keys, aggregates } = grouping;
  const groups = new HeldRuns(reading, "grouping", (run) => folded(run, grouping));
  const distincts = aggregates.map(({ kind }) =>
    kind === "distinct"
      ? new HeldRuns(reading, "grouping", (run) => folded(run, { keys: [], aggregates: [] }))
      : undefined,
  );
  const { runs, unknown } = await withPauses(groupsFromMetadata(plan, grouping), pause);
  // With no key there is one group, even of no rows.
  const emptyStates = (): Column[] => aggregates.map((aggregate) => accumulatorOf(aggregate).states(1));
  if (keys.length === 0) runs.push(await withPauses(partialGroups([], emptyStates(), 1), pause));
  for (const run of runs.splice(0)) await groups.add(run);
  const { columns, predicate } = plan.query;
  const subset = plan.splits.length > 0 ? { splits: unknown } : undefined;
  for await (const run of reading.runs({ columns, predicate }, { kind: "group", grouping }, subset)) {
    const { distinctOf = -1 } = run as PartialGroups;
    await (distincts[distinctOf] ?? groups).add(run);
  }
  const counters = distincts.map((held) => held && new DistinctCounter(held.drain(), pause));
  for await (const batch of groups.drain()) {
    const results: Column[] = [];
    for (const [i, aggregate] of aggregates.entries()) {
      const states = (await counters[i]?.countsOf(keysOf(batch))) ?? batch.columns[1 + keys.length + i];
      results.push(resultsOf(aggregate, states));
      await pause();
    }
    yield { rowCount: batch.rowCount, columns: [...batch.columns.slice(1, 1 + keys.length), ...results] };
  }
}

/** The run with one row for each key. */
async function* folded(run: Run, { keys, aggregates }: Grouping): AsyncGenerator<Batch> {
  // Its group may go on in the next batch.
  let last: Batch | undefined;
  for await (const next of run) {
    const batch = last ? concatBatches([last, next]) : next;
    const { ids, firsts } = groupsIn(keysOf(batch));
    const count = firsts.length;
    const hasRepeats = count < batch.rowCount;
    const states = aggregates.map((aggregate, i) => {
      if (!hasRepeats) return batch.columns[1 + keys.length + i];
      const accumulator = accumulatorOf(aggregate);
      withMembership(ids, (rows) => accumulator.merge(rows, count, batch.columns[1 + keys.length + i]));
      return accumulator.states(count);
    });
    const heads = batch.columns.slice(0, 1 + keys.length).map((column) => (hasRepeats ? take(column, firsts) : column));
    const whole = { rowCount: count, columns: [...heads, ...states] };
    last = sliceBatch(whole, count - 1, count);
    if (count > 1) yield sliceBatch(whole, 0, count - 1);
  }
  if (last) yield last;
}

function groupsIn(keys: BytesColumn): { ids: Int32Array; firsts: Int32Array } {
  const [ids, firsts] = [new Int32Array(keys.length), new Int32Array(keys.length)];
  let count = 0;
  for (let row = 0; row < keys.length; row++) {
    if (row === 0 || compareKeys(keys, row - 1, keys, row) !== 0) firsts[count++] = row;
    ids[row] = count - 1;
  }
  return { ids, firsts: firsts.subarray(0, count) };
}

/** Walks a run of distinct values beside the groups that they belong to. */
class DistinctCounter {
  private values: BytesColumn | undefined;
  private row = 0;

  constructor(
    private readonly run: AsyncIterator<Batch>,
    private readonly pause: Pause,
  ) {}

  async countsOf(groups: BytesColumn): Promise<Column> {
    const counts = new Float64Array(groups.length);
    for (let group = 0; group < groups.length; group = this.count(groups, group, counts)) {
      if (this.values && this.row < this.values.length) continue;
      const { done, value } = await this.run.next();
      if (done) break;
      [this.values, this.row] = [keysOf(value), 0];
      await this.pause();
    }
    return statesOfCounts(counts);
  }

  /** Counts until the groups or the values at hand end, and returns the group that it has come to. */
  private count({ data, offsets, length }: BytesColumn, first: number, counts: Float64Array): number {
    const values = this.values as BytesColumn;
    let group = first;
    while (group < length && this.row < values.length) {
      const size = offsets[group + 1] - offsets[group];
      const [start, end] = [values.offsets[this.row], values.offsets[this.row + 1]];
      if (
        compareBytes(values.data, start, Math.min(end, start + size), data, offsets[group], offsets[group + 1]) !== 0
      ) {
        group++;
        continue;
      }
      // A null is its mark alone.
      counts[group] += +(end - start > size + 1);
      this.row++;
    }
    return group;
  }
}

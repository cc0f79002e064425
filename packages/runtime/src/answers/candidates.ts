// A vector index only proposes rows. They are read as any others are, so filters, deletions and scores are the data's.
import { forEachInSteps, type Steps, sortInSteps } from "@paimon-scan/base/steps";
import type { Candidate, PlannedSplit } from "@paimon-scan/planner/plan";
import { narrowedSplit, type Split } from "@paimon-scan/reader/scan/split";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";

const GROWTH = 4;
/** A cosine index holds its vectors at unit length, so its scores are rounded otherwise than the data's. */
const ROUNDING = 1e-6;

export interface Wave {
  splits: Split[];
  /** No later candidate claims a higher score. */
  bar: number;
}

type Placed = Candidate & { split: number };

/** Best first. No row comes twice, whatever the indexes list. */
export function* rankedCandidates(splits: readonly PlannedSplit[]): Steps<Placed[]> {
  const all: Placed[] = [];
  yield* forEachInSteps(splits, ({ indexed }, split) => {
    const scores = new Map(indexed?.candidates.map(({ position, score }) => [position, score]));
    for (const [position, score] of scores) all.push({ split, position, score });
  });
  return yield* sortInSteps(all, (a, b) => b.score - a.score);
}

/** The best k candidates with the rows that no index answers for, and then more and more candidates. */
export function* wavesOf(splits: readonly PlannedSplit[], candidates: readonly Placed[], k: number): Generator<Wave> {
  for (let start = 0, end = k; start < candidates.length; start = end, end *= GROWTH) {
    const positions: number[][] = splits.map(() => []);
    for (const { split, position } of candidates.slice(start, end)) positions[split].push(position);
    const narrowed = splits.flatMap(({ indexed, ...split }, i) => {
      if (!indexed) return start === 0 ? split : [];
      const proposed = RowSelection.fromRows(positions[i]);
      const rows =
        start === 0 ? proposed.union(rowsOf(split).subtract(RowSelection.fromBounds(indexed.rows))) : proposed;
      return rows.isEmpty ? [] : narrowedSplit(split, rows);
    });
    const { score } = candidates[Math.min(end, candidates.length - 1)];
    yield { splits: narrowed, bar: score - Math.abs(score) * ROUNDING };
  }
}

function rowsOf({ files: [{ rows, rowCount }] }: Split): RowSelection {
  return RowSelection.fromBounds(rows ?? [0, rowCount]);
}

import type { Steps } from "@paimon-scan/base/steps";
import { hasResidual } from "@paimon-scan/reader/predicate/predicate";
import type { MergeRules } from "@paimon-scan/reader/scan/merge-rules";
import { type Diff, type EarlierRules, mayRetract, type Split, sequenceRange } from "@paimon-scan/reader/scan/split";
import type { SortedBucket } from "../keys/key-filter.ts";
import { byKeyRange, compareKeys, type KeyedFile, sectionsOf } from "../keys/sections.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { keysCrossPartitions } from "../metadata/table-schema.ts";
import { BucketPlanner, entriesIn, filteredValue, runsIn } from "../scan/plan-keyed.ts";
import {
  type BucketChange,
  type BucketSide,
  changedFilesOf,
  comparing,
  hasChanged,
  isChanged,
} from "./changed-files.ts";
import { type Compaction, keepsMergedRows, keepsValues, mayTie, type Rewrite, sumsFit } from "./compactions.ts";

interface KeyedStep {
  rules: MergeRules;
  earlierRules: EarlierRules | undefined;
  /** Present if the step is one compaction, which may be passed over. */
  compaction: Compaction | undefined;
  /** Whether the step may hold an overwrite, which deals keys to buckets anew. */
  mayOverwrite: boolean;
}

/** A split for each range of a bucket's keys in which files have changed. */
export async function keyedDiff(changes: readonly BucketChange[], step: KeyedStep): Promise<Split[]> {
  if (changes.length === 0) return [];
  const { before, after } = changes[0];
  const planners = await Promise.all([before, after].map(({ scan }) => BucketPlanner.of(scan)));
  const mayMove = keysCrossPartitions(after.scan.schema) || (step.mayOverwrite && !bucketsAgree(changes));
  const filtersValues = filteredValue(after.scan) !== undefined;
  const diffs: Planned[] = [];
  for (const change of changes) {
    await after.scan.pause();
    const bucket = new BucketDiff(change, planners, step, mayMove, filtersValues);
    for (const one of await after.scan.paced(bucket.splits())) diffs.push(one);
  }
  if (!mayMove || diffs.length < 2 || !diffs.some(({ mayRemove }) => mayRemove)) return diffs.map(({ diff }) => diff);
  const removals = diffs.filter(({ mayRemove }) => mayRemove).map(({ diff }): Diff => ({ ...diff, part: "removals" }));
  const additions = diffs
    .filter(({ diff }) => diff.after.length > 0)
    .map(({ diff, mayRemove }): Diff => (mayRemove ? { ...diff, part: "additions" } : diff));
  return [...removals, ...additions];
}

/** Whether one hash function has placed all the changed keys. */
function bucketsAgree(changes: readonly BucketChange[]): boolean {
  const files = changes.flatMap(({ before, after }) => [...changedFilesOf(before), ...changedFilesOf(after)]);
  return files.every(
    ({ totalBuckets, writer }) => totalBuckets > 0 && totalBuckets === files[0].totalBuckets && !writer,
  );
}

interface Planned {
  diff: Diff;
  mayRemove: boolean;
}

class BucketDiff {
  private readonly sides: BucketSide[];

  constructor(
    private readonly change: BucketChange,
    private readonly planners: readonly BucketPlanner[],
    private readonly step: KeyedStep,
    private readonly mayMove: boolean,
    private readonly filtersValues: boolean,
  ) {
    this.sides = [change.before, change.after];
  }

  *splits(): Steps<Planned[]> {
    const { sides, planners, step } = this;
    if (!sides.some(hasChanged) && !step.earlierRules) return [];
    const isMerged = sides.some((side, i) => planners[i].needsMerge(side.files.filter(side.isVisible)));
    // Under other rules, the same files may merge into other rows.
    const isAllChanged = isMerged && step.earlierRules !== undefined;
    const visible: SortedBucket[] = [];
    for (const [i, side] of sides.entries()) {
      const { ranged, unranged } = yield* planners[i].filesByKey(side.files, side.isVisible);
      // With no merge, a key is in one file, and so the files that stay bear on no change.
      const counts = (entry: ManifestEntry): boolean => isMerged || isChanged(side, entry);
      visible.push({ ranged: ranged.filter(({ entry }) => counts(entry)), unranged: unranged.filter(counts) });
    }
    const planned: Planned[] = [];
    for (const section of this.sections(visible, isAllChanged)) {
      const one = yield* this.compare(section);
      if (one) planned.push(one);
    }
    return planned;
  }

  /** The changed files with those that they overlap, in ranges of keys that can be compared alone. */
  private sections(visible: SortedBucket[], isAllChanged: boolean): SortedBucket[][] {
    if (visible.some(({ unranged }) => unranged.length > 0)) return [visible];
    const files = visible.flatMap(({ ranged }, side) => ranged.map((file) => ({ ...file, side }))).sort(byKeyRange);
    const changed = files.filter(({ entry, side }) => isAllChanged || isChanged(this.sides[side], entry));
    return sectionsOf(overlapping(files, changed)).map((section) =>
      [0, 1].map((side) => ({ ranged: section.filter((file) => file.side === side), unranged: [] })),
    );
  }

  private *compare(section: SortedBucket[]): Steps<Planned | undefined> {
    const { change, step } = this;
    const [old, now] = section.map(entriesIn);
    if (old.length + now.length === 0) return undefined;
    const removed = old.filter((entry) => change.before.own.has(entry));
    const added = now.filter((entry) => change.after.own.has(entry));
    const others = now.filter((entry) => !change.after.own.has(entry));
    if (this.isPlainCompaction({ removed, added }, others, section[0])) return undefined;
    const onlyAdds = !step.earlierRules && !old.some((entry) => isChanged(change.before, entry));
    const retracts = added.some(mayRetract);
    // A delete of a key that is not here could hit its row elsewhere, or fail a computed filter.
    const mindsDeletes = this.mayMove || step.rules.ignoreDelete || hasResidual(change.after.scan.query.predicate);
    const isWhole = !(onlyAdds && this.outranks(added, others)) || (retracts && mindsDeletes);
    const isRead = (entry: ManifestEntry): boolean => isWhole || change.after.own.has(entry);
    const before = isWhole ? yield* this.mergeOf(section[0], change.before, () => true) : [];
    const after = yield* this.mergeOf(section[1], change.after, isRead);
    const diff: Diff = {
      kind: "diff",
      ...comparing(before, after),
      earlierRules: step.earlierRules,
      isWhole: isWhole || undefined,
    };
    const picksAdditions = onlyAdds && !retracts && !this.filtersValues && step.rules.engine === "deduplicate";
    return { diff, mayRemove: before.length > 0 && !picksAdditions };
  }

  private isPlainCompaction(rewrite: Rewrite, others: ManifestEntry[], before: SortedBucket): boolean {
    const { change, step } = this;
    const { scan } = change.after;
    if (!step.compaction || step.earlierRules || this.sides.some((side) => side.hasOwnHidden)) return false;
    return (
      keepsValues(rewrite, change) &&
      keepsMergedRows(rewrite, others, step.rules, step.compaction, scan) &&
      !mayTie(before) &&
      sumsFit(entriesIn(before), step.rules, change.before.scan)
    );
  }

  /** Whether the added records are the new rows as they stand, whatever the older files hold. */
  private outranks(added: ManifestEntry[], older: ManifestEntry[]): boolean {
    const { engine, sequenceFields } = this.step.rules;
    if (older.length === 0 || this.filtersValues || engine !== "deduplicate" || sequenceFields.length > 0) return false;
    // Writers that ran side by side give the same numbers, and a lookup goes by level.
    const highest = added.reduce((level, entry) => Math.max(level, entry.level), 0);
    const { least } = sequenceRange(added);
    return older.every(
      ({ level, maxSequence, writer }) => maxSequence < least && (highest === 0 || level > highest) && !writer,
    );
  }

  private *mergeOf(
    files: SortedBucket,
    { scan }: BucketSide,
    isRead: (entry: ManifestEntry) => boolean,
  ): Steps<Split[]> {
    const ranged = files.ranged.filter(({ entry }) => isRead(entry));
    const unranged = files.unranged.filter(isRead);
    if (ranged.length + unranged.length === 0) return [];
    const runs = yield* runsIn({ ranged, unranged });
    const entries = entriesIn({ ranged, unranged });
    return [
      { kind: "merge", ...scan.splitBase(entries[0]), files: entries.map((entry) => scan.dataFile(entry)), runs },
    ];
  }
}

/** Both lists are sorted by key range. */
function overlapping<F extends KeyedFile>(files: readonly F[], targets: readonly F[]): F[] {
  let next = 0;
  return files.filter(({ min, max }) => {
    while (next < targets.length && compareKeys(targets[next].max, min) < 0) next++;
    return next < targets.length && compareKeys(targets[next].min, max) <= 0;
  });
}

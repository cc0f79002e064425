import type { Diff, Split } from "@paimon-scan/reader/scan/split";
import type { ManifestEntry } from "../manifest/entry.ts";
import { forEachPaced } from "../pacing.ts";
import type { Visibility } from "../scan/plan-keyed.ts";
import { type Bucket, type PlanWork, SnapshotScan } from "../scan/snapshot-scan.ts";
import type { TableState } from "../table/state.ts";

/** One bucket in one of two states. */
export interface BucketSide {
  scan: SnapshotScan;
  /** Hidden ones too. */
  files: Bucket;
  isVisible: Visibility;
  /** The visible files that the other state does not see. */
  own: Set<ManifestEntry>;
  /** Those that it sees with another deletion vector, or with the same in another place. */
  revectored: Set<ManifestEntry>;
  /** Whether a hidden file is gone from the other state, or has become visible there. */
  hasOwnHidden: boolean;
}

export interface BucketChange {
  before: BucketSide;
  after: BucketSide;
}

export function isChanged({ own, revectored }: BucketSide, entry: ManifestEntry): boolean {
  return own.has(entry) || revectored.has(entry);
}

export function hasChanged({ own, revectored }: BucketSide): boolean {
  return own.size + revectored.size > 0;
}

export function changedFilesOf({ own, revectored }: BucketSide): ManifestEntry[] {
  return [...own, ...revectored];
}

/** What a split that compares these two sides has, whatever its kind. */
export function comparing(before: Split[], after: Split[]): Omit<Diff, "kind"> {
  const { layout, partition, bucket } = after[0] ?? before[0];
  return { layout, partition, bucket, files: [...before, ...after].flatMap((split) => split.files), before, after };
}

/** The buckets that can hold a passing row in either state, each with the files that differ. */
export async function bucketChanges(
  earlier: TableState,
  later: SnapshotScan,
  work: PlanWork,
  [wasVisible, isVisible]: [Visibility, Visibility],
): Promise<BucketChange[]> {
  const scan = earlier.snapshot && new SnapshotScan(earlier, earlier.snapshot, { ...work, stages: [] });
  const [older, newer] = await Promise.all([scan ? bucketsOf(scan) : new Map<string, Bucket>(), bucketsOf(later)]);
  const seesAlike = wasVisible === isVisible && scan?.hasVectorsOf(later) === true;
  const changes: BucketChange[] = [];
  for (const key of new Set([...older.keys(), ...newer.keys()])) {
    const change = {
      before: sideOf(scan ?? later, wasVisible, older.get(key)),
      after: sideOf(later, isVisible, newer.get(key)),
    };
    await later.pause();
    if (!seesAlike || !areSame(change.before.files, change.after.files)) await compareFiles(change);
    changes.push(change);
  }
  return changes;
}

/** The entries of a cached manifest are the same objects in every state. */
function areSame(a: Bucket, b: Bucket): boolean {
  return a === b || (a.length === b.length && a.every((entry, i) => entry === b[i]));
}

function sideOf(scan: SnapshotScan, isVisible: Visibility, files: Bucket = []): BucketSide {
  return { scan, files, isVisible, own: new Set(), revectored: new Set(), hasOwnHidden: false };
}

async function bucketsOf(scan: SnapshotScan): Promise<Map<string, Bucket>> {
  const files = await scan.liveFiles();
  const matching = new Set(await scan.matchingBuckets(files));
  const byKey = new Map<string, Bucket>();
  for (const { key, buckets } of files.partitions.values()) {
    for (const [bucket, own] of buckets) if (matching.has(own)) byKey.set(`${bucket} ${key}`, own);
  }
  return byKey;
}

async function compareFiles({ before, after }: BucketChange): Promise<void> {
  const noteOwn = (side: BucketSide, entry: ManifestEntry): void => {
    if (side.isVisible(entry)) side.own.add(entry);
    else side.hasOwnHidden = true;
  };
  const compare = (old: ManifestEntry, now: ManifestEntry): void => {
    if (!isSameFile(old, now) || before.isVisible(old) !== after.isVisible(now)) {
      noteOwn(before, old);
      noteOwn(after, now);
    } else if (before.isVisible(old) && vectorPlace(before, old) !== vectorPlace(after, now)) {
      before.revectored.add(old);
      after.revectored.add(now);
    }
  };
  if (areSame(before.files, after.files)) return forEachPaced(after.files, (entry) => compare(entry, entry));
  const unmatched = new Map<string, ManifestEntry>();
  await forEachPaced(before.files, (old) => unmatched.set(old.fileName, old));
  await forEachPaced(after.files, (now) => {
    const old = unmatched.get(now.fileName);
    unmatched.delete(now.fileName);
    if (old) compare(old, now);
    else noteOwn(after, now);
  });
  await forEachPaced([...unmatched.values()], (old) => noteOwn(before, old));
}

/** A file keeps its name when it moves up a level, or its rows get new IDs. */
function isSameFile(a: ManifestEntry, b: ManifestEntry): boolean {
  return a === b || (a.level === b.level && a.firstRowId === b.firstRowId && a.maxSequence === b.maxSequence);
}

function vectorPlace({ scan }: BucketSide, entry: ManifestEntry): string | undefined {
  const vector = scan.vectorOf(entry);
  return vector && `${vector.range.offset} ${vector.indexFile.fileName}`;
}

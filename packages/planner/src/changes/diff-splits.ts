import { isDeepStrictEqual } from "node:util";
import { unsupported } from "@paimon-scan/base/errors";
import type { TableSettings } from "@paimon-scan/base/settings";
import { mapInSteps } from "@paimon-scan/base/steps";
import { mergeOptionsIn } from "@paimon-scan/reader/merge/merge-options";
import type { EarlierRules, Split } from "@paimon-scan/reader/scan/split";
import { distinctFields } from "@paimon-scan/reader/types/data-type";
import type { ManifestEntry } from "../manifest/entry.ts";
import { type FileSet, fileIdentity } from "../manifest/live-files.ts";
import type { Snapshot } from "../metadata/snapshot.ts";
import { pause } from "../pacing.ts";
import { resolveEarlierRules, shapeOf } from "../scan/layout.ts";
import { BucketPlanner, batchVisibility, type Visibility } from "../scan/plan-keyed.ts";
import { type Bucket, type PlanWork, SnapshotScan } from "../scan/snapshot-scan.ts";
import type { TableState } from "../table/state.ts";
import { underOwnRules } from "../table/state.ts";
import { inRealBucket } from "./change-splits.ts";

/** One bucket's splits in two states. */
interface BucketPair {
  before: Split[];
  after: Split[];
}

/** What leads from one state to a later one. Each is under its own rules, and both have the same columns. */
export async function diffSplits(earlier: TableState, later: TableState, work: PlanWork): Promise<Split[]> {
  if (later.schema.primaryKeys.length === 0) {
    throw unsupported("A diff compares rows by their primary key, and this table has none. Use the mode delta.");
  }
  const [from, to] = [earlier.snapshot, later.snapshot as Snapshot];
  const sides = await sidesOf(later, work, [from, to], batchVisibility);
  const { before, after } = sides;
  if (from && before.files && after.files) checkNotRescaled(before.files, after.files, from, to);
  return (await changedBuckets(sides, newestRecordIsRow(later.settings))).map((pair) => diffSplit(pair, sides));
}

/** A delete for each row that an overwrite removed, and after all of those, the rows that it wrote. */
export async function overwriteSplits(
  state: TableState,
  work: PlanWork,
  previous: Snapshot | undefined,
  overwrite: Snapshot,
): Promise<Split[]> {
  const sides = await sidesOf(state, work, [previous, overwrite], () => inRealBucket);
  const pairs = await changedBuckets(sides, true);
  const removed = pairs.flatMap(({ before }) => (before.length > 0 ? [diffSplit({ before, after: [] }, sides)] : []));
  return removed.concat(pairs.flatMap(({ after }) => after));
}

function diffSplit({ before, after }: BucketPair, { earlierRules }: Sides): Split {
  const { layout, partition, bucket } = after[0] ?? before[0];
  const files = [...before, ...after].flatMap((split) => split.files);
  return { kind: "diff", layout, partition, bucket, files, before, after, ...(earlierRules && { earlierRules }) };
}

/** If so, the files that both states have cannot bear on what changed, and need not be read. */
function newestRecordIsRow({ engine, sequenceFields, deletionVectors }: TableSettings): boolean {
  return engine === "deduplicate" && sequenceFields.length === 0 && !deletionVectors;
}

async function changedBuckets(
  { before, after, earlierRules }: Sides,
  skipsSharedFiles: boolean,
): Promise<BucketPair[]> {
  const pairs: BucketPair[] = [];
  for (const key of new Set([...before.buckets.keys(), ...after.buckets.keys()])) {
    await pause();
    const [older, newer] = [await before.versionsIn(key), await after.versionsIn(key)];
    // Under other rules, the same files may hold other rows.
    const shared = new Set(earlierRules ? [] : [...older].filter((version) => newer.has(version)));
    if (shared.size === older.size && shared.size === newer.size) continue;
    if (!skipsSharedFiles) shared.clear();
    const pair = { before: await before.splitsOf(key, shared), after: await after.splitsOf(key, shared) };
    if (pair.before.length + pair.after.length > 0) pairs.push(pair);
  }
  return pairs;
}

/** One of two states. A file's version is its identity together with its deletion vector. */
interface Side {
  files?: FileSet;
  buckets: Map<string, Bucket>;
  versionsIn(bucketKey: string): Promise<Set<string>>;
  splitsOf(bucketKey: string, skippedVersions: ReadonlySet<string>): Promise<Split[]>;
}

interface Sides {
  before: Side;
  after: Side;
  earlierRules?: EarlierRules | undefined;
}

/** `state` is under the rules of `to`. */
async function sidesOf(
  state: TableState,
  work: PlanWork,
  [from, to]: [Snapshot | undefined, Snapshot],
  visibilityOf: (settings: TableSettings) => Visibility,
): Promise<Sides> {
  const earlier = from ? await underOwnRules({ ...state, snapshot: from }) : state;
  const empty: Side = { buckets: new Map(), versionsIn: async () => new Set(), splitsOf: async () => [] };
  const [before, after] = await Promise.all([
    from ? sideOf(new SnapshotScan(earlier, from, { ...work, stages: [] }), visibilityOf(earlier.settings)) : empty,
    sideOf(new SnapshotScan(state, to, work), visibilityOf(state.settings)),
  ]);
  const [earlierRules, rules] = [earlier, state].map(({ stored, ownFields }) => ({
    options: mergeOptionsIn(stored),
    ownFields,
  }));
  if (isDeepStrictEqual(earlierRules, rules)) return { before, after };
  // The layout has the later state's columns, so any that only that state has changed are put back.
  const restored = state.schema.fields.filter(({ id }) => state.ownFields.some((field) => field.id === id));
  const ownFields = distinctFields([...restored, ...earlier.ownFields]);
  return { before, after, earlierRules: resolveEarlierRules(shapeOf(state), { ...earlierRules, ownFields }) };
}

async function sideOf(scan: SnapshotScan, isVisible: Visibility): Promise<Side> {
  const files = await scan.liveFiles();
  const matching = await scan.matchingBuckets(files);
  const buckets = new Map(matching.map((own) => [`${own[0].bucket} ${own[0].partitionKey}`, own]));
  // An old value that fails the filter still decides whether the new one is a change.
  const planner = await BucketPlanner.of(scan, false);
  const versionOf = (entry: ManifestEntry): string => {
    const vector = scan.dataFile(entry).deletionVector;
    return `${fileIdentity(entry)}\0${vector?.path}\0${vector?.offset}`;
  };
  return {
    files,
    buckets,
    versionsIn: async (key) =>
      new Set(await scan.paced(mapInSteps(buckets.get(key)?.filter(isVisible) ?? [], versionOf))),
    splitsOf: async (key, skipped) => {
      const bucket = buckets.get(key);
      const isRead: Visibility = (entry) => isVisible(entry) && !skipped.has(versionOf(entry));
      return bucket ? scan.paced(planner.splitsOf(bucket, isRead)) : [];
    },
  };
}

function checkNotRescaled(before: FileSet, after: FileSet, from: Snapshot, to: Snapshot): void {
  const totalOf = (files: FileSet, key: string): number | undefined =>
    [...(files.partitions.get(key)?.buckets.values() ?? [])].find(([entry]) => inRealBucket(entry))?.[0].totalBuckets;
  for (const key of before.partitions.keys()) {
    const [older, newer] = [totalOf(before, key), totalOf(after, key)];
    if (older === undefined || newer === undefined || older === newer) continue;
    const change = `from ${older} to ${newer} between snapshots ${from.id} and ${to.id}`;
    throw unsupported(`The option bucket changed ${change}, so they cannot be compared.`, { option: "bucket" });
  }
}

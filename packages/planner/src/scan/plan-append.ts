import type { Split } from "@paimon-scan/reader/scan/split";
import { narrowByRowId, rowIdsOf } from "../evolution/row-id-filter.ts";
import type { FileSet } from "../manifest/live-files.ts";
import type { ManifestMeta } from "../manifest/manifest-list.ts";
import { forEachIn } from "../pacing.ts";
import { knownRowCount } from "../row-count.ts";
import { fileCount, type SnapshotScan } from "./snapshot-scan.ts";
import { StatsFilter } from "./stats-filter.ts";

/** A split for each file that can match. */
export async function planAppend(scan: SnapshotScan): Promise<Split[]> {
  const { limit, predicate } = scan.query;
  if (limit !== undefined && predicate.op === "true" && scan.pruning) {
    const stageCount = scan.stages.length;
    let isWhole = true;
    const chooseFirst = (manifests: ManifestMeta[]): ManifestMeta[] => {
      const first = firstManifests(manifests);
      isWhole = first.length === manifests.length;
      return first;
    };
    const splits = await splitsOf(scan, await scan.loadLive(chooseFirst, true));
    if (isWhole || splits.reduce((rows, split) => rows + (knownRowCount(split, false) ?? 0), 0) >= limit) return splits;
    scan.stages.length = stageCount;
  }
  return splitsOf(scan, await scan.liveFiles());
}

/** The oldest manifest, which tends to be the fullest, and all that could delete one of its files. */
function firstManifests(manifests: ManifestMeta[]): ManifestMeta[] {
  return manifests.filter((manifest, position) => position === 0 || manifest.deleted > 0);
}

async function splitsOf(scan: SnapshotScan, files: FileSet): Promise<Split[]> {
  const { predicate } = scan.query;
  const buckets = await scan.matchingBuckets(files);
  const stats = scan.pruning && predicate.op !== "true" ? new StatsFilter(scan, predicate) : undefined;
  const rowIds = scan.pruning ? rowIdsOf(predicate) : undefined;
  const splits: Split[] = [];
  await forEachIn(buckets, (entry) => {
    if (stats && !stats.mayMatch(entry)) return;
    const whole = [scan.dataFile(entry)];
    const files = rowIds ? narrowByRowId(whole, predicate) : whole;
    if (files.length === 0) return;
    // Not a spread, which is slow until V8 has optimized it.
    const { layout, partition, bucket } = scan.splitBase(entry);
    splits.push({ kind: "plain", layout, partition, bucket, files });
  });
  if (stats) scan.record("statistics", "files", fileCount(buckets), splits.length);
  return splits;
}

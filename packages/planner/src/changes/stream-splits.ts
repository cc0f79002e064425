// What Java's streaming read gives: first the rows that no changelog is still to bring, then each commit's own files.
import { PaimonScanError } from "@paimon-scan/base/errors";
import { PLANNING } from "@paimon-scan/base/option-table";
import type { TableSettings } from "@paimon-scan/base/settings";
import type { Split } from "@paimon-scan/reader/scan/split";
import type { Snapshot } from "../metadata/snapshot.ts";
import { POSTPONED_BUCKET } from "../paths/file-locator.ts";
import { rulesOf } from "../scan/layout.ts";
import { aboveLevelZero, batchVisibility, everyFile, inRealBucket, type Visibility } from "../scan/plan-keyed.ts";
import { type PlanWork, SnapshotScan } from "../scan/snapshot-scan.ts";
import { splitsOfState } from "../scan/splits-of-state.ts";
import type { TableState } from "../table/state.ts";
import { changeSplits, splitsOfLists } from "./change-splits.ts";
import { bucketChanges } from "./changed-files.ts";
import { overwriteSplits } from "./diff-splits.ts";
import { keyedDiff } from "./keyed-diff.ts";
import { lossesOf, type Warn } from "./losses.ts";

export function checkOverwritesComeOnce({ followsOverwrites, changelogProducer: producer }: TableSettings): void {
  if (!followsOverwrites || (producer !== "lookup" && producer !== "full-compaction")) return;
  const [option] = PLANNING.followsOverwrites.names;
  const message = `With changelog-producer=${producer}, ${option} would give an overwrite's rows twice.`;
  throw new PaimonScanError("INVALID_OPTION", message, { option });
}

/** A row is left for later only if the snapshot's own producer owes it, and today's is still going to give it. */
export async function startSplits(state: TableState, work: PlanWork): Promise<Split[]> {
  const { branch, snapshot, latestSchema } = state;
  if (!snapshot) return [];
  const own = (await branch.schemas.byId(snapshot.schemaId)).settings;
  const [then, now] = [own, latestSchema.settings].map(startVisibility);
  const splits = await splitsOfState(state, work, (entry) => then(entry) || now(entry));
  if (own.buckets !== POSTPONED_BUCKET || own.changelogProducer !== "none") return splits;
  // Without a changelog, postponed rows reach a follower as they are written, so those still waiting come now.
  const scan = new SnapshotScan(state, snapshot, { ...work, stages: [] });
  const buckets = scan.bucketsOfPartitions(await scan.liveFiles()).filter(([entry]) => !inRealBucket(entry));
  return [...splits, ...(await changeSplits(scan, buckets))];
}

function startVisibility(settings: TableSettings): Visibility {
  const producer = settings.changelogProducer;
  if (producer === "lookup") return aboveLevelZero;
  if (producer !== "full-compaction") return inRealBucket;
  const levels = settings.levels ?? settings.compactionTrigger + 1;
  return (entry) => inRealBucket(entry) && entry.level === levels - 1;
}

/** What leads from the rows that a stream has given up to a snapshot to those that a scan of it gives. */
export async function settlingSplits(state: TableState, snapshot: Snapshot, work: PlanWork): Promise<Split[]> {
  const rules = rulesOf(state);
  if (!rules || state.settings.clusteringOverride) return [];
  const scan = new SnapshotScan(state, snapshot, work);
  const changes = await bucketChanges(state, scan, work, [
    startVisibility(state.settings),
    batchVisibility(state.settings),
  ]);
  if (state.settings.changelogProducer === "none" && changes.some(({ before }) => !inRealBucket(before.files[0]))) {
    const cause = "The checkpoint is of the mode auto, which has given rows that are still postponed.";
    throw new PaimonScanError(
      "INVALID_ARGUMENT",
      `${cause} Stay in that mode until they are compacted, or start afresh.`,
    );
  }
  return keyedDiff(changes, { rules, earlierRules: undefined, compaction: undefined, mayOverwrite: false });
}

/** Whether the commit is read by comparing its state with the one before. */
export function comparesStates({ schema, settings }: TableState, commit: Snapshot): boolean {
  return commit.commitKind === "OVERWRITE" && schema.primaryKeys.length > 0 && settings.followsOverwrites;
}

/** `state` is the commit's, under its own rules. */
export async function commitSplits(
  state: TableState,
  commit: Snapshot,
  work: PlanWork,
  warn: Warn | undefined,
): Promise<Split[]> {
  const { settings, schema, branch } = state;
  if (comparesStates(state, commit)) {
    checkOverwritesComeOnce(settings);
    const previous = commit.id > 1 ? await branch.snapshots.byId(commit.id - 1) : undefined;
    return overwriteSplits(state, work, previous, commit);
  }
  const hasChangelog = settings.changelogProducer !== "none";
  const readsDelta =
    commit.commitKind === "OVERWRITE"
      ? schema.primaryKeys.length === 0 && settings.followsAppendOverwrites
      : commit.commitKind === "APPEND" && !hasChangelog;
  const list = readsDelta ? commit.deltaList : hasChangelog ? commit.changelogList : undefined;
  if (warn) for (const loss of await lossesOf(state, work, commit, list)) warn(loss);
  if (!list) return [];
  return splitsOfLists(new SnapshotScan(state, commit, work), [list], hasChangelog ? inRealBucket : everyFile);
}

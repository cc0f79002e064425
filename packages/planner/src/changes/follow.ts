import { PaimonScanError } from "@paimon-scan/base/errors";
import { PLANNING } from "@paimon-scan/base/option-table";
import { type TableSettings, tableSettings } from "@paimon-scan/base/settings";
import type { Split } from "@paimon-scan/reader/scan/split";
import { VALUE_KIND } from "@paimon-scan/reader/types/system-fields";
import type { Snapshot } from "../metadata/snapshot.ts";
import { POSTPONED_BUCKET } from "../paths/file-locator.ts";
import type { Plan, PlanRequest } from "../plan.ts";
import { checkScanOptions } from "../planner-options.ts";
import { beginPlan, finishPlan } from "../scan/layout.ts";
import type { Visibility } from "../scan/plan-keyed.ts";
import { type PlanWork, SnapshotScan } from "../scan/snapshot-scan.ts";
import { splitsOfState } from "../scan/splits-of-state.ts";
import type { TableState } from "../table/state.ts";
import { underOwnRules } from "../table/state.ts";
import { stateAt, type Table } from "../table/table.ts";
import { changeSplits, inRealBucket, splitsOfLists } from "./change-splits.ts";
import { overwriteSplits } from "./diff-splits.ts";
import { endpoint } from "./plan-changes.ts";
import { type FollowPosition, nextSnapshot, positionAfter, positionAt } from "./position.ts";

export interface FollowRequest extends PlanRequest {
  /** A snapshot ID or a tag's name, after which to start. The first plan is then empty. */
  from?: number | string | undefined;
}

export interface FollowStep {
  plan: Plan;
  /** Where the follower stands once it has read the plan. */
  position: FollowPosition;
}

/** The rows of the latest or the selected snapshot, less those that a later changelog will bring. */
export async function planFollowStart(table: Table, request: FollowRequest): Promise<FollowStep> {
  const selected = await table.resolve(request, request.settings);
  const state = selected.travel ? await underOwnRules({ ...selected, schema: selected.latestSchema }) : selected;
  const { branch } = state;
  checkScanOptions(state.settings);
  checkOverwritesComeOnce(state.settings);
  const work = await beginPlan(state, request, [VALUE_KIND]);
  if (request.from !== undefined) {
    const { id, tag } = await endpoint(branch.snapshots, request.from);
    return { plan: await finishPlan(state, work, []), position: await positionAfter(branch, id, tag) };
  }
  const splits = await splitsOfState(state, work, startVisibility(state.settings));
  const plan = await finishPlan(state, work, [...splits, ...(await postponedSplits(state, work))]);
  return { plan, position: await positionAt(branch, state.snapshot) };
}

/** The changes of the commit after `position`, which may be none. Absent if that commit is not written yet. */
export async function planFollowNext(
  table: Table,
  position: FollowPosition,
  request: PlanRequest,
): Promise<FollowStep | undefined> {
  const head = await table.onBranch(request.branch ?? request.settings.branch, async (branch) => ({
    schema: await branch.latestSchema(),
  }));
  const snapshot = await nextSnapshot(head.branch, position);
  // The schema was read first, so it may be older than the commit.
  const schema = snapshot && snapshot.schemaId > head.schema.id ? await head.branch.latestSchema() : head.schema;
  const state = await underOwnRules(stateAt({ ...head, schema, snapshot }, request.settings));
  checkOverwritesComeOnce(tableSettings(schema.options, request.settings));
  // Even with no commit to read, so that a wrong column or filter is reported at once.
  const work = await beginPlan(state, request, [VALUE_KIND]);
  if (!snapshot) return undefined;
  const plan = await finishPlan(state, work, await splitsOfCommit(state, snapshot, work));
  return { plan, position: await positionAt(head.branch, snapshot, position) };
}

function checkOverwritesComeOnce({ followsOverwrites, changelogProducer: producer }: TableSettings): void {
  if (!followsOverwrites || (producer !== "lookup" && producer !== "full-compaction")) return;
  const [option] = PLANNING.followsOverwrites.names;
  const message = `With changelog-producer=${producer}, ${option} would give an overwrite's rows twice.`;
  throw new PaimonScanError("INVALID_OPTION", message, { option });
}

function startVisibility(settings: TableSettings): Visibility {
  const producer = settings.changelogProducer;
  if (producer === "lookup") return (entry) => inRealBucket(entry) && entry.level > 0;
  if (producer !== "full-compaction") return inRealBucket;
  const levels = settings.levels ?? settings.compactionTrigger + 1;
  return (entry) => inRealBucket(entry) && entry.level === levels - 1;
}

/** Without a changelog, postponed rows reach a follower as they are written, so those still waiting come now. */
async function postponedSplits(state: TableState, work: PlanWork): Promise<Split[]> {
  const { buckets: count, changelogProducer } = state.settings;
  if (!state.snapshot || count !== POSTPONED_BUCKET || changelogProducer !== "none") return [];
  const scan = new SnapshotScan(state, state.snapshot, { ...work, stages: [] });
  const buckets = scan.bucketsOfPartitions(await scan.liveFiles()).filter(([entry]) => !inRealBucket(entry));
  return changeSplits(scan, buckets);
}

async function splitsOfCommit(state: TableState, snapshot: Snapshot, work: PlanWork): Promise<Split[]> {
  const { settings, schema, branch } = state;
  const hasKey = schema.primaryKeys.length > 0;
  const readsOverwrite =
    snapshot.commitKind === "OVERWRITE" && (hasKey ? settings.followsOverwrites : settings.followsAppendOverwrites);
  if (readsOverwrite) checkOverwritesComeOnce(settings);
  if (readsOverwrite && hasKey) {
    const previous = snapshot.id > 1 ? await branch.snapshots.byId(snapshot.id - 1) : undefined;
    return overwriteSplits(state, work, previous, snapshot);
  }
  const hasChangelog = settings.changelogProducer !== "none";
  const readsDelta = readsOverwrite || (!hasChangelog && snapshot.commitKind === "APPEND");
  const list = readsDelta ? snapshot.deltaList : hasChangelog ? snapshot.changelogList : undefined;
  if (!list) return [];
  return splitsOfLists(new SnapshotScan(state, snapshot, work), [list], hasChangelog ? inRealBucket : () => true);
}

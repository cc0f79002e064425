import { PaimonScanError } from "@paimon-scan/base/errors";
import { CHANGE_MODES } from "@paimon-scan/base/option-table";
import type { TableSettings } from "@paimon-scan/base/settings";
import { VALUE_KIND } from "@paimon-scan/reader/types/system-fields";
import type { ManifestListRef, Snapshot } from "../metadata/snapshot.ts";
import { loadAll, pause } from "../pacing.ts";
import type { Plan, PlanRequest } from "../plan.ts";
import { beginPlan, finishPlan } from "../scan/layout.ts";
import { SnapshotScan } from "../scan/snapshot-scan.ts";
import type { SnapshotHistory } from "../table/snapshot-history.ts";
import { underOwnRules } from "../table/state.ts";
import { stateAt, type Table } from "../table/table.ts";
import { inRealBucket, splitsOfLists } from "./change-splits.ts";
import { diffSplits } from "./diff-splits.ts";

export type ChangeMode = (typeof CHANGE_MODES)[number];

/** `_VALUE_KIND` is offered as a system field. Of the selectors, only `branch` applies. */
export interface ChangesRequest extends PlanRequest {
  /** A snapshot ID or a tag's name. Its own changes are left out, so 0 starts with the first commit. */
  from: number | string;
  /** By default the latest snapshot. */
  to?: number | string | undefined;
  /** `auto` is a diff between two tags, else each commit's changelog if the table then produced one, else its delta. */
  mode?: ChangeMode | undefined;
}

export async function planChanges(table: Table, request: ChangesRequest): Promise<Plan> {
  await pause();
  const head = await table.onBranch(request.branch ?? request.settings.branch, (branch) => branch.head());
  const history = head.branch.snapshots;
  const [from, to] = await Promise.all([
    endpoint(history, request.from),
    endpoint(history, request.to ?? head.snapshot?.id ?? 0),
  ]);
  if (to.id < from.id)
    throw invalid(`The changes must end at or after their start: snapshot ${from.id}, not ${to.id}.`);
  const last = to.id === 0 ? undefined : (to.tag ?? (await history.byId(to.id)));
  const state = await underOwnRules(stateAt({ ...head, snapshot: last }, request.settings));
  const mode = modeOf(request, state.settings, from.tag !== undefined && to.tag !== undefined);
  const work = await beginPlan(state, request, [VALUE_KIND]);
  if (!last || from.id === to.id) return finishPlan(state, work, []);
  if (mode === "diff") {
    const snapshot = from.id === 0 ? undefined : (from.tag ?? (await history.byId(from.id)));
    return finishPlan(state, work, await diffSplits(await underOwnRules({ ...state, snapshot }), state, work));
  }
  // The first is read alone, so that a start long expired fails before a list of all the IDs since is made.
  const first = await history.byId(from.id + 1);
  const laterIds = Array.from({ length: to.id - first.id }, (_, i) => first.id + 1 + i);
  const commits = [first, ...(await loadAll(laterIds, (id) => history.byId(id)))];
  const producers = await loadAll(
    commits,
    async ({ schemaId }) => (await head.branch.schemas.byId(schemaId)).settings.changelogProducer,
  );
  const lists = commits.flatMap((snapshot, i) => listOf(snapshot, mode, producers[i]) ?? []);
  const producesNone = [...producers, head.schema.settings.changelogProducer].every((one) => one === "none");
  if (mode === "changelog" && lists.length === 0 && producesNone) {
    throw invalid("The table has no changelog, as its changelog-producer is none. Use the mode delta.");
  }
  return finishPlan(state, work, await splitsOfLists(new SnapshotScan(state, last, work), lists, inRealBucket));
}

/** The list that holds a commit's changes, if it has any in this mode. */
function listOf(snapshot: Snapshot, mode: Exclude<ChangeMode, "diff">, producer: string): ManifestListRef | undefined {
  const readsDelta = mode === "delta" || (mode === "auto" && producer === "none");
  if (readsDelta) return snapshot.commitKind === "APPEND" ? snapshot.deltaList : undefined;
  return snapshot.commitKind === "OVERWRITE" ? undefined : snapshot.changelogList;
}

function modeOf(request: ChangesRequest, settings: TableSettings, betweenTags: boolean): ChangeMode {
  const mode = request.mode ?? settings.changeMode;
  if (!CHANGE_MODES.includes(mode)) throw invalid(`The mode must be one of ${CHANGE_MODES.join(", ")}.`);
  if (request.mode !== undefined && request.mode !== "auto") return request.mode;
  if (betweenTags && !settings.tagsAsSnapshots) return "diff";
  return mode;
}

/** Text names a tag if there is one of that name, else a snapshot by its digits. */
export async function endpoint(
  history: SnapshotHistory,
  given: number | string,
): Promise<{ id: number; tag?: Snapshot }> {
  if (typeof given !== "string") {
    if (Number.isSafeInteger(given) && given >= 0) return { id: given };
    throw invalid(`A snapshot ID must be an integer from 0, not ${given}.`);
  }
  const tag = /^\d{1,15}$/.test(given) ? await history.findTag(given) : await history.byTag(given);
  return tag ? { id: tag.id, tag } : { id: Number(given) };
}

function invalid(message: string): PaimonScanError {
  return new PaimonScanError("INVALID_ARGUMENT", message);
}

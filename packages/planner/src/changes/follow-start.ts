// Where a follower with no checkpoint starts: as the caller says, else as Java's streaming options do.
import { hasCode, PaimonScanError, unsupported } from "@paimon-scan/base/errors";
import { type FOLLOW_MODES, PLANNING } from "@paimon-scan/base/option-table";
import type { PlanRequest } from "../plan.ts";
import { checkScanOptions } from "../planner-options.ts";
import type { Branch } from "../table/branch.ts";
import type { TableState } from "../table/state.ts";
import { selectorsIn, type Travel, travelOfSettings, travelOfVersion, travelTo } from "../table/time-travel.ts";
import type { Warn } from "./losses.ts";
import { endpoint } from "./plan-changes.ts";
import { type FollowPosition, type KeptState, positionAfter, positionAt } from "./position.ts";

/** Of the selectors, only `branch` applies. */
export interface FollowRequest extends PlanRequest {
  mode: (typeof FOLLOW_MODES)[number];
  /** A snapshot ID or a tag's name, after which to start. */
  from?: number | string | undefined;
  /** The time from which commits are wanted, in milliseconds since the epoch. */
  since?: number | "now" | undefined;
  warn?: Warn | undefined;
}

export type Start =
  /** With the rows of a past state, or else of the latest. */
  | { with: "rows"; past?: KeptState }
  | { with: "commits"; after: FollowPosition }
  /** With the commits after the latest. A restart could not find this place again, so it needs a checkpoint. */
  | { with: "new commits" };

const LATEST_ROWS_MODES = ["latest-full", "full"];
const ROWS_MODES = [...LATEST_ROWS_MODES, "from-snapshot-full"];
const [SCAN_MODE] = PLANNING.scanMode.names;

/** Absent if the commit to start with is still to come. */
export async function startOf(latest: TableState, request: FollowRequest): Promise<Start | undefined> {
  const { branch, snapshot } = latest;
  const { from, since } = request;
  if (from !== undefined) {
    const { id, tag } = await endpoint(branch.snapshots, from);
    return { with: "commits", after: await positionAfter(branch, id, tag?.snapshot) };
  }
  if (since === undefined) return startByOptions(latest, request);
  if (since === "now") return { with: "new commits" };
  if (!snapshot || snapshot.timeMillis < since) return undefined;
  return { with: "commits", after: await positionBefore(branch, since) };
}

async function startByOptions(
  { branch, settings, caller }: TableState,
  request: FollowRequest,
): Promise<Start | undefined> {
  const { scanMode } = settings;
  checkScanOptions(settings);
  const isCallers = selectorsIn(caller).length > 0 || LATEST_ROWS_MODES.includes(caller.scanMode ?? "");
  const chosen = isCallers ? caller : settings;
  const travel = travelOfSettings(chosen);
  if (!travel) {
    if (scanMode === "latest")
      request.warn?.(`${SCAN_MODE} does not choose the start.`, "--since now skips the current rows.");
    return { with: "rows" };
  }
  const [option] = selectorsIn(chosen);
  const start = await naming(option, startAt(branch, travel, ROWS_MODES.includes(scanMode)));
  if (!isCallers && start?.with !== "rows") checkStoredSkip(request, option);
  return start;
}

/** An option that is stored for the sake of some streaming job must not leave a mirror without its rows. */
function checkStoredSkip({ mode, warn }: FollowRequest, option: string): void {
  const loss = `The table's option ${option} leaves out the current rows.`;
  const advice = `Pass the option ${SCAN_MODE}=latest-full to get them, or say where to start with from or since.`;
  if (mode === "diff") throw unsupported(`${loss} ${advice}`, { option });
  warn?.(loss, advice);
}

/** Java streams from no tag and no watermark. Here they give their state's rows first, as they do in a scan. */
async function startAt(branch: Branch, travel: Travel, wantsRows: boolean): Promise<Start | undefined> {
  const history = branch.snapshots;
  if (travel.by === "version") {
    const { name } = travel;
    return startAt(branch, (await history.findTag(name)) ? { by: "tag", name } : travelOfVersion(travel), wantsRows);
  }
  if (travel.by === "id" && !wantsRows) {
    // Where Java would pass over commits that have expired, this fails.
    const id = Math.max(travel.id, 1);
    const ids = (await history.findKept(id)) ? undefined : await history.ids();
    if (ids && ids[0] > id) await history.byId(id);
    if (ids && (ids.at(-1) ?? 0) < id - 1) return undefined;
    return { with: "commits", after: await positionAfter(branch, id - 1) };
  }
  if (travel.by === "time" && !wantsRows)
    return { with: "commits", after: await positionBefore(branch, travel.millis) };
  const tag = travel.by === "tag" ? travel.name : undefined;
  return { with: "rows", past: { snapshot: await travelTo(history, travel), tag } };
}

/** The position before the first commit at or after a time. */
async function positionBefore(branch: Branch, millis: number): Promise<FollowPosition> {
  const isLate = ({ timeMillis }: { timeMillis: number }): boolean => timeMillis >= millis;
  const { lastEarly, firstLate } = await branch.snapshots.bisect(isLate, { withChangelogs: true });
  if (lastEarly || !firstLate) return positionAt(branch, lastEarly);
  if (firstLate.id === 1 || firstLate.timeMillis === millis) return positionAfter(branch, firstLate.id - 1);
  const [asked, earliest] = [millis, firstLate.timeMillis].map((time) => new Date(time).toJSON());
  const message = `Commits since ${asked} may have expired. The earliest that is kept is snapshot ${firstLate.id}, from ${earliest}.`;
  throw new PaimonScanError("SNAPSHOT_EXPIRED", message, { file: branch.folder });
}

/** The option may be a stored one, of which the caller knows nothing. */
function naming(option: string, finding: Promise<Start | undefined>): Promise<Start | undefined> {
  return finding.catch((cause) => {
    if (!hasCode(cause, "SNAPSHOT_EXPIRED") && !hasCode(cause, "SNAPSHOT_NOT_FOUND")) throw cause;
    const { code, message, file } = cause as PaimonScanError;
    throw new PaimonScanError(code, `Cannot start where the option ${option} says. ${message}`, {
      option,
      file,
      cause,
    });
  });
}

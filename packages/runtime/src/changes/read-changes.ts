import { setTimeout } from "node:timers/promises";
import type { Metrics } from "@paimon-scan/base/metrics";
import type { FollowPosition } from "@paimon-scan/planner/changes/position";
import type { PlannerContext } from "@paimon-scan/planner/context";
import type { PlanRequest } from "@paimon-scan/planner/plan";
import type { PinnedStep, TablePlanner } from "@paimon-scan/planner/table-planner";
import type { Output } from "@paimon-scan/reader/expression/answer";
import { VALUE_KIND } from "@paimon-scan/reader/types/system-fields";
import { checkSettings, invalidArgument, nonEmptyText, QUERY_SETTINGS, wholeNumber } from "../api/arguments.ts";
import { plannedTable } from "../api/planned-table.ts";
import { parseQuery } from "../api/query.ts";
import { type Planned, ScanImpl } from "../api/scan.ts";
import { traced } from "../api/tracing.ts";
import type { ChangesSettings, Commit, FollowSettings, QuerySettings } from "../api/types.ts";
import { scanSettings } from "../engine/caller-options.ts";
import type { Engine } from "../engine/engine.ts";
import type { ReadSettings } from "../pool/protocol.ts";
import { checkpointOf, openCheckpoint } from "./checkpoint.ts";
import { ROW_KIND } from "./row-kinds.ts";

const DEFAULT_POLL_MILLIS = 1000;
const MAX_POLL_MILLIS = 24 * 60 * 60 * 1000;

export interface OpenedTable {
  location: string;
  engine: Engine;
  context: PlannerContext;
  planner: TablePlanner;
  options: ReadSettings;
}

export type CommitScan = ScanImpl & Commit;

interface Follower {
  /** The next commit, if it is written yet. */
  look(): Promise<CommitScan | undefined>;
  /** Absent if the follower ends once there is no newer commit. */
  pause: (() => Promise<void>) | undefined;
}

export function scanChanges(table: OpenedTable, settings: ChangesSettings): ScanImpl {
  checkSettings(settings, [...QUERY_SETTINGS, "branch", "from", "to", "mode"], "changes()");
  const { location, engine, context, planner } = table;
  const from = snapshotOrTag(settings.from, "from");
  if (from === undefined) throw invalidArgument("Changes need a from: a snapshot ID, 0 for the beginning, or a tag.");
  const options = scanSettings(table.options, settings.options);
  const range = { from, to: snapshotOrTag(settings.to, "to"), mode: settings.mode };
  const request = { ...requestOf(settings, options), ...range, limit: wholeNumber(settings.limit, "limit", 0) };
  const plan = async (metrics: Metrics, signal: AbortSignal): Promise<Planned> =>
    plannedTable(
      engine,
      location,
      await context.query(signal, () => planner.planChanges({ ...request, metrics, signal })),
    );
  return new ScanImpl(engine, { location, source: "changes", options, signal: settings.signal, plan });
}

export async function* followCommits(table: OpenedTable, settings: FollowSettings): AsyncGenerator<CommitScan> {
  let follower: Follower | undefined;
  const look = async (): Promise<CommitScan | undefined> => {
    follower ??= followerOf(table, settings);
    return follower.look();
  };
  for (;;) {
    const commit = await traced({ kind: "follow", location: table.location }, look);
    if (commit) yield commit;
    else if (follower?.pause) await follower.pause();
    else return;
  }
}

function followerOf(table: OpenedTable, settings: FollowSettings): Follower {
  const known = QUERY_SETTINGS.filter((name) => name !== "limit");
  checkSettings(settings, [...known, "branch", "from", "checkpoint", "wait", "pollMillis"], "follow()");
  const { location, engine, context, planner } = table;
  const { signal, checkpoint, wait = true } = settings;
  if (typeof wait !== "boolean") throw invalidArgument("wait must be true or false.");
  const pollMillis = wholeNumber(settings.pollMillis, "pollMillis", 1) ?? DEFAULT_POLL_MILLIS;
  if (pollMillis > MAX_POLL_MILLIS) throw invalidArgument(`pollMillis must be at most ${MAX_POLL_MILLIS}.`);
  const options = scanSettings(table.options, settings.options);
  const request = { ...requestOf(settings, options), from: snapshotOrTag(settings.from, "from") };
  let position: FollowPosition | undefined = checkpoint === undefined ? undefined : openCheckpoint(checkpoint);

  const look = async (): Promise<CommitScan | undefined> => {
    const last = position;
    const planning: Metrics = {};
    const step = await engine.run<PinnedStep | undefined>([signal], (signal) => {
      const full = { ...request, metrics: planning, signal };
      return context.query(signal, () => (last ? planner.planFollowNext(last, full) : planner.planFollowStart(full)));
    });
    if (!step) return undefined;
    position = step.position;
    if (!last && request.from !== undefined) return look();
    const plan = async (metrics: Metrics): Promise<Planned> => {
      Object.assign(metrics, planning);
      return plannedTable(engine, location, step.plan);
    };
    const facts = { snapshotId: step.plan.snapshotId, initial: !last, checkpoint: checkpointOf(position) };
    return Object.assign(new ScanImpl(engine, { location, source: "commit", options, signal, plan }), facts);
  };
  // An abort or a close that cuts the pause short fails the next look, and is published with it.
  const pause = (): Promise<void> =>
    engine.run([signal], (signal) => setTimeout(pollMillis, undefined, { signal })).catch(() => {});
  return { look, pause: wait ? pause : undefined };
}

function requestOf(settings: FollowSettings, options: ReadSettings): Pick<PlanRequest, "bind" | "branch" | "settings"> {
  const branch = nonEmptyText(settings.branch, "branch");
  return { bind: changeBinder(settings, options.reading.timeZone), branch, settings: options.reading };
}

/** Binds a query whose first column is the row kind, whether or not the caller lists it. */
function changeBinder({ columns, where, params }: QuerySettings, zone: string): PlanRequest["bind"] {
  const others = Array.isArray(columns) ? columns.filter((name) => name !== ROW_KIND.name) : columns;
  const { bind } = parseQuery({ columns: others, where, params }, zone);
  return (fields, systemFields, signal) => {
    const query = bind(
      fields,
      systemFields.filter((field) => field !== VALUE_KIND),
      signal,
    );
    const kind: Output = { name: ROW_KIND.name, expression: { op: "column", field: ROW_KIND, type: ROW_KIND.type } };
    const outputs = query.outputs && { outputs: [kind, ...query.outputs] };
    return { ...query, columns: [{ ...VALUE_KIND, name: ROW_KIND.name }, ...query.columns], ...outputs };
  };
}

function snapshotOrTag(value: unknown, name: string): number | string | undefined {
  return typeof value === "string" ? nonEmptyText(value, name) : wholeNumber(value, name, 0);
}

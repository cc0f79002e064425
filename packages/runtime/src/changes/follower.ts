import { setTimeout } from "node:timers/promises";
import type { Metrics } from "@paimon-scan/base/metrics";
import { FOLLOW_MODES } from "@paimon-scan/base/option-table";
import type { FollowRequest, PlannedCommit } from "@paimon-scan/planner/changes/follow";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import {
  checkSettings,
  describeValue,
  epochMillis,
  invalidArgument,
  QUERY_SETTINGS,
  wholeNumber,
} from "../api/arguments.ts";
import { plannedTable } from "../api/planned-table.ts";
import { columnInfo } from "../api/query.ts";
import { type Planned, ScanImpl } from "../api/scan.ts";
import { traced } from "../api/tracing.ts";
import type { Commit, CommitColumn, FollowSettings, Scan } from "../api/types.ts";
import { scanSettings } from "../engine/caller-options.ts";
import { checkpointOf, openCheckpoint } from "./checkpoint.ts";
import { type OpenedTable, requestOf, snapshotOrTag } from "./read-changes.ts";

const DEFAULT_POLL_MILLIS = 1000;
const MAX_POLL_MILLIS = 24 * 60 * 60 * 1000;
const FOLLOW_SETTINGS = [
  ...QUERY_SETTINGS.filter((name) => name !== "limit"),
  ...["branch", "mode", "from", "since", "checkpoint", "wait", "pollMillis"],
];

export type CommitScan = ScanImpl & Commit;

interface Follower {
  /** The next commit, if there is one to give. */
  look(): Promise<CommitScan | undefined>;
  /** Waits until it is time for the next look. False, at once, if there is to be none. */
  pause(): Promise<boolean>;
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
    else if (!(await follower?.pause())) return;
  }
}

function followerOf(table: OpenedTable, settings: FollowSettings): Follower {
  checkSettings(settings, FOLLOW_SETTINGS, "follow()");
  const { location, engine, context, planner } = table;
  const { signal, checkpoint, mode = "auto", wait = true } = settings;
  if (!FOLLOW_MODES.includes(mode)) {
    throw invalidArgument(`The mode of follow must be ${FOLLOW_MODES.join(" or ")}, not ${describeValue(mode)}.`);
  }
  if (typeof wait !== "boolean") throw invalidArgument("wait must be true or false.");
  const pollMillis = wholeNumber(settings.pollMillis, "pollMillis", 1) ?? DEFAULT_POLL_MILLIS;
  if (pollMillis > MAX_POLL_MILLIS) throw invalidArgument(`pollMillis must be at most ${MAX_POLL_MILLIS}.`);
  const options = scanSettings(table.options, settings.options);
  const request = { ...requestOf(settings, options), ...startOf(settings), mode };
  let position = checkpoint === undefined ? undefined : openCheckpoint(checkpoint, mode);
  let waits = wait;

  const look = async (): Promise<CommitScan | undefined> => {
    const planning: Metrics = {};
    const step = await engine.run([signal], (signal) =>
      context.query(signal, () => planner.planFollow(position, { ...request, metrics: planning, signal })),
    );
    position = step.position;
    if (!("plan" in step)) {
      if (step.hasEnded) waits = false;
      return undefined;
    }
    const plan = async (metrics: Metrics): Promise<Planned> => {
      Object.assign(metrics, planning);
      return plannedTable(engine, location, step.plan);
    };
    return Object.assign(new ScanImpl(engine, { location, source: "commit", options, signal, plan }), factsOf(step));
  };
  const pause = async (): Promise<boolean> => {
    // An abort or a close that cuts the pause short fails the next look, and is published with it.
    if (waits) await engine.run([signal], (signal) => setTimeout(pollMillis, undefined, { signal })).catch(() => {});
    return waits;
  };
  return { look, pause };
}

function startOf({ from, since }: FollowSettings): Pick<FollowRequest, "from" | "since"> {
  if (since === undefined) return { from: snapshotOrTag(from, "from") };
  if (from !== undefined) throw invalidArgument("Give only one of from and since.");
  const isNow = typeof since === "string" && since.trim().toLowerCase() === "now";
  return { since: isNow ? "now" : epochMillis(since, 'since must be "now", or') };
}

function factsOf({ snapshot, schema, latestSnapshotId, isInitial, position }: PlannedCommit): Omit<Commit, keyof Scan> {
  return {
    snapshotId: snapshot?.id ?? null,
    initial: isInitial,
    checkpoint: checkpointOf(position),
    commitKind: snapshot?.commitKind ?? null,
    commitTime: snapshot ? new Date(snapshot.timeMillis) : null,
    watermark: snapshot?.watermark ?? null,
    latestSnapshotId: latestSnapshotId ?? null,
    tableSchema: {
      id: schema.id,
      columns: schema.fields.map(commitColumn),
      partitionKeys: [...schema.partitionKeys],
      primaryKeys: [...schema.primaryKeys],
    },
  };
}

function commitColumn(field: Field): CommitColumn {
  const members = membersOf(field.type);
  return { id: field.id, ...columnInfo(field), ...(members && { fields: members.map(commitColumn) }) };
}

function membersOf(type: DataType): Field[] | undefined {
  if (type.kind === "list") return membersOf(type.element);
  if (type.kind === "map") return membersOf(type.value);
  return type.kind === "struct" ? type.fields : undefined;
}

// The system tables of a branch's snapshots, and of what points to them.

import { stat } from "node:fs/promises";
import { corrupt } from "@paimon-scan/base/errors";
import { judge } from "@paimon-scan/reader/predicate/judge";
import { timeZone } from "@paimon-scan/reader/types/time-zone";
import { isRemote, joinPath } from "@paimon-scan/storage/paths";
import { readIfPresent } from "@paimon-scan/storage/store";
import { orElse } from "../catalog/folders.ts";
import { parseJsonObject } from "../metadata/record.ts";
import type { Snapshot } from "../metadata/snapshot.ts";
import { loadAll } from "../pacing.ts";
import type { PlanRequest } from "../plan.ts";
import { Branch, branchNames } from "../table/branch.ts";
import { listNames, parseFile } from "../table/metadata-files.ts";
import { long, notNull, text, wallClock } from "./columns.ts";
import { snapshotsOf, tagsOf } from "./listed.ts";
import { ofBranch } from "./system-table.ts";

/** Java shows an instant by the clock of its process. The option time-zone stands for that. */
export function shownTime(millis: number, { settings }: PlanRequest): number {
  return millis + 1000 * timeZone(settings.timeZone).historicalOffset(Math.floor(millis / 1000));
}

type Commit = Snapshot & { commitTime: number };

export const SNAPSHOTS = ofBranch<Commit>(
  ["snapshot_id"],
  [
    notNull(long("snapshot_id", ({ id }) => id)),
    notNull(long("schema_id", ({ schemaId }) => schemaId)),
    notNull(text("commit_user", ({ commitUser = "" }) => commitUser)),
    notNull(long("commit_identifier", ({ commitIdentifier = 0n }) => commitIdentifier)),
    notNull(text("commit_kind", ({ commitKind }) => commitKind)),
    notNull(wallClock("commit_time", ({ commitTime }) => commitTime)),
    notNull(text("base_manifest_list", ({ baseList }) => baseList.name)),
    notNull(text("delta_manifest_list", ({ deltaList }) => deltaList.name)),
    text("changelog_manifest_list", ({ changelogList }) => changelogList?.name),
    long("total_record_count", ({ totalRecordCount }) => totalRecordCount),
    long("delta_record_count", ({ deltaRecordCount }) => deltaRecordCount),
    long("changelog_record_count", ({ changelogRecordCount }) => changelogRecordCount),
    long("watermark", ({ stated }) => stated?.watermark),
    long("next_row_id", ({ nextRowId }) => nextRowId),
    text("operation", ({ stated }) => (typeof stated?.operation === "string" ? stated.operation : undefined)),
    text("writer_version", ({ writerVersion }) => writerVersion),
  ],
  async (open, request, { predicate }) => {
    // Each snapshot is a request of its own.
    const mayPass = (id: number): boolean => {
      const stats = { rowCount: 1, nullCount: 0, min: BigInt(id), max: BigInt(id) };
      return judge(predicate, ({ name }) => (name === "snapshot_id" ? stats : undefined)) !== "none";
    };
    const snapshots = await snapshotsOf(open, request.settings.pruning === false ? undefined : mayPass);
    return snapshots.map((snapshot) => ({ ...snapshot, commitTime: shownTime(snapshot.timeMillis, request) }));
  },
);

type Tag = Commit & { name: string; createTime: number | undefined; retained: string | undefined };

export const TAGS = ofBranch<Tag>(
  ["tag_name"],
  [
    notNull(text("tag_name", ({ name }) => name)),
    notNull(long("snapshot_id", ({ id }) => id)),
    notNull(long("schema_id", ({ schemaId }) => schemaId)),
    notNull(wallClock("commit_time", ({ commitTime }) => commitTime)),
    long("record_count", ({ totalRecordCount }) => totalRecordCount),
    wallClock("create_time", ({ createTime }) => createTime),
    text("time_retained", ({ retained }) => retained),
  ],
  async (open, request) =>
    (await tagsOf(open)).map(({ name, snapshot }) => {
      const path = joinPath(open.branch.folder, "tag", `tag-${name}`);
      const { tagCreateTime: created, tagTimeRetained: retained } = snapshot.stated ?? {};
      return {
        ...snapshot,
        name,
        commitTime: shownTime(snapshot.timeMillis, request),
        createTime: created === undefined ? undefined : (millisOf(created) ?? malformed("tagCreateTime", path)),
        retained: retained === undefined ? undefined : (durationOf(retained) ?? malformed("tagTimeRetained", path)),
      };
    }),
);

function malformed(name: string, path: string): never {
  throw corrupt(`The metadata field ${name} is malformed.`, path);
}

/** From the year, month, day, hour, minute and, unless they are 0, the seconds and nanoseconds. */
function millisOf(json: unknown): number | undefined {
  if (!Array.isArray(json) || !json.every(Number.isInteger)) return undefined;
  const [year, month, day, hour, minute, second = 0, nanos = 0] = json;
  const millis = Date.UTC(year, month - 1, day, hour, minute, second, Math.floor(nanos / 1e6));
  return Number.isNaN(millis) ? undefined : millis;
}

/** Seconds as Java's `Duration` spells them, such as `PT36H` or `PT1M0.5S`. */
function durationOf(seconds: unknown): string | undefined {
  const [, whole, fraction = ""] =
    /^(\d{1,19})(\.\d{1,9})?$/.exec(typeof seconds === "number" ? `${seconds}` : "") ?? [];
  if (whole === undefined) return undefined;
  const count = BigInt(whole);
  const parts = [`${count / 3600n}H`, `${(count / 60n) % 60n}M`, `${count % 60n}${fraction}S`];
  return `PT${parts.filter((part) => !/^0[HMS]$/.test(part)).join("") || "0S"}`;
}

export const BRANCHES = ofBranch<{ name: string; createTime: number | undefined }>(
  ["branch_name"],
  [notNull(text("branch_name", ({ name }) => name)), wallClock("create_time", ({ createTime }) => createTime)],
  async ({ branch: { context, root } }, request) =>
    loadAll(await branchNames(context, root), async (name) => {
      // Java gives the time of the branch's folder, which no remote store tells us.
      const { folder } = new Branch(context, root, name);
      const found = isRemote(folder) ? undefined : await orElse(stat(folder), undefined);
      return { name, createTime: found && shownTime(Math.floor(found.mtimeMs), request) };
    }),
);

export const CONSUMERS = ofBranch<{ id: string; nextSnapshot: number }>(
  ["consumer_id"],
  [notNull(text("consumer_id", ({ id }) => id)), notNull(long("next_snapshot_id", ({ nextSnapshot }) => nextSnapshot))],
  async ({ branch }) => {
    const { store } = branch.context;
    const folder = joinPath(branch.folder, "consumer");
    const consumers = await loadAll(await listNames(store, folder, "consumer-"), async (id) => {
      const path = joinPath(folder, `consumer-${id}`);
      const bytes = await readIfPresent(store, path);
      const parse = (found: Uint8Array): number => parseJsonObject(found).number("nextSnapshot");
      return bytes ? [{ id, nextSnapshot: parseFile(path, bytes, parse) }] : [];
    });
    return consumers.flat();
  },
);

// What a commit or an ALTER did to the table's rows that a follower is not given.

import { hasCode, PaimonScanError } from "@paimon-scan/base/errors";
import { MERGING } from "@paimon-scan/base/option-table";
import type { TableSettings } from "@paimon-scan/base/settings";
import { keepsValues } from "@paimon-scan/reader/cast/type-change";
import { fixedWidth } from "@paimon-scan/reader/column/column";
import { columnsNamedBy, type Query } from "@paimon-scan/reader/scan/read-context";
import { childTypes, type DataType, type Field, isNested } from "@paimon-scan/reader/types/data-type";
import { isInteger } from "@paimon-scan/reader/types/integer-range";
import type { BucketedFile, ManifestEntry } from "../manifest/entry.ts";
import type { ManifestListRef, Snapshot } from "../metadata/snapshot.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import { PartitionFilter } from "../scan/partition-filter.ts";
import { filteredValue } from "../scan/plan-keyed.ts";
import { type PlanWork, SnapshotScan } from "../scan/snapshot-scan.ts";
import type { TableState } from "../table/state.ts";

/** Is told of each loss, maybe many times in the same words. With no `advice`, the mode diff is the remedy. */
export type Warn = (loss: string, advice?: string) => void;

const UNSEEN_DELETES = "Rows of this append table may have been deleted or rewritten, and no -D is given for them.";
const EXPIRED_RECORDS = "With record-level.expire-time a compaction drops rows, which may be given no -D.";
const NO_CHANGELOG = "Commits made with changelog-producer=none have no changelog, and are skipped.";

/** `list` is the one that is read for the commit, if any is. */
export async function lossesOf(
  state: TableState,
  work: PlanWork,
  commit: Snapshot,
  list: ManifestListRef | undefined,
): Promise<string[]> {
  const scan = new SnapshotScan(state, commit, { ...work, stages: [], metrics: {} });
  const own = (await scan.loadSchema(commit.schemaId)).settings;
  return [...(await ownLosses(scan, state, own, list)), ...(await strandedRows(state, commit, own))];
}

/** For a mirror that was built with the columns of `then`. No commit gives its rows again after an ALTER. */
export function checkColumnsKept(then: TableSchema, now: TableSchema, query: Query, warn: Warn | undefined): void {
  if (then.id === now.id) return;
  const isRetyped = ({ id, type }: Field): boolean =>
    then.fields.some((old) => old.id === id && !readsAlike(old.type, type));
  const isOther = ({ id, name }: Field): boolean => then.fields.some((old) => old.name === name && old.id !== id);
  const tested = columnsNamedBy({ columns: [], predicate: query.predicate }).find(
    (one) => isOther(one) || isRetyped(one),
  );
  if (tested) {
    const change = `has been ${isOther(tested) ? "replaced by another" : "retyped"} since the rows before were read`;
    const message = `The filter's column ${JSON.stringify(tested.name)} ${change}, so other rows may pass. Start afresh.`;
    throw new PaimonScanError("INVALID_ARGUMENT", message);
  }
  for (const { name } of columnsNamedBy(query).filter(isRetyped)) {
    const loss = `Column ${JSON.stringify(name)} has been retyped in schema ${now.id}, which may change its old values.`;
    warn?.(loss, "Start afresh to get them.");
  }
}

/** Rows that awaited a compaction under the last commit's producer, which the new producer will not give. */
async function strandedRows({ branch }: TableState, commit: Snapshot, own: TableSettings): Promise<string[]> {
  const last = commit.schemaId > 0 ? await branch.snapshots.findKept(commit.id - 1) : undefined;
  const earlier = last && (await branch.schemas.byId(last.schemaId)).settings.changelogProducer;
  if ((earlier !== "lookup" && earlier !== "full-compaction") || earlier === own.changelogProducer) return [];
  const change = `changelog-producer changed from ${earlier} to ${own.changelogProducer} at snapshot ${commit.id}`;
  return [`The option ${change}, so rows that awaited a compaction may never be given.`];
}

async function ownLosses(
  scan: SnapshotScan,
  state: TableState,
  own: TableSettings,
  list: ManifestListRef | undefined,
): Promise<string[]> {
  const commit = scan.snapshot;
  if (commit.commitKind === "COMPACT" && own.recordExpiry !== undefined) return [EXPIRED_RECORDS];
  const isSkipped = commit.commitKind === "OVERWRITE" && list !== commit.deltaList;
  if (isSkipped || (!list && commit.commitKind === "APPEND" && own.changelogProducer === "none")) {
    const changesRows = deltaOf(scan).then((files) => files.length > 0 || addsVectors(scan, state, own));
    if (!(await orAssumed(changesRows))) return [];
    return [isSkipped ? `Snapshot ${commit.id} is an overwrite, and is skipped.` : NO_CHANGELOG];
  }
  if (state.schema.primaryKeys.length === 0)
    return (await orAssumed(removesRows(scan, state, own))) ? [UNSEEN_DELETES] : [];
  const givesWrittenRecords = list && (list === commit.deltaList || own.changelogProducer === "input");
  return givesWrittenRecords ? [...mergeLoss(own), ...filterLoss(scan)] : [];
}

/** A changelog may outlive the manifests that would tell. */
function orAssumed(loses: Promise<boolean>): Promise<boolean> {
  return loses.catch((error) => hasCode(error, "NOT_FOUND") || Promise.reject(error));
}

/** Whether the old values stand as they are, in a copy that is altered to match. */
function readsAlike(from: DataType, to: DataType): boolean {
  if (from.kind === "struct" && to.kind === "struct") {
    return to.fields.every(({ id, type }) => from.fields.every((old) => old.id !== id || readsAlike(old.type, type)));
  }
  if (isNested(from)) return from.kind === to.kind && readsAlike(childTypes(from)[0], childTypes(to)[0]);
  return keepsValues(from, to) || (isInteger(from) && isInteger(to) && fixedWidth(from) <= fixedWidth(to));
}

function mergeLoss({ engine, sequenceFields, ignoreDelete }: TableSettings): string[] {
  const causes = [
    engine !== "deduplicate" && `${MERGING.engine.names[0]}=${engine}`,
    sequenceFields.length > 0 && MERGING.sequenceFields.names[0],
    ignoreDelete && MERGING.ignoreDelete.names[0],
  ].filter(Boolean);
  if (causes.length === 0) return [];
  return [`These are the records that were written, and with ${causes.join(" and ")} they are not the resulting rows.`];
}

function filterLoss(scan: SnapshotScan): string[] {
  const other = filteredValue(scan);
  if (!other) return [];
  const cause = `The filter tests ${JSON.stringify(other.name)}, which is no key`;
  return [`${cause}, so a row that leaves the filter goes unseen unless the writer gave its -U.`];
}

async function removesRows(scan: SnapshotScan, state: TableState, own: TableSettings): Promise<boolean> {
  const { id, commitKind, deltaRecordCount = 0 } = scan.snapshot;
  // With vectors or updated columns, a compaction stores fewer rows and yet removes none.
  if (commitKind === "COMPACT") return deltaRecordCount < 0 && !own.deletionVectors && !own.dataEvolution;
  const firstNewRow = own.dataEvolution ? ((await state.branch.snapshots.findKept(id - 1))?.nextRowId ?? 0) : 0;
  const removes = ({ deleted, firstRowId = firstNewRow }: ManifestEntry): boolean =>
    deleted || firstRowId < firstNewRow;
  return (await deltaOf(scan)).some(removes) || addsVectors(scan, state, own);
}

/** The files that the commit adds or deletes, where the filter looks. */
async function deltaOf(scan: SnapshotScan): Promise<ManifestEntry[]> {
  const manifests = scan.matchingManifests(await scan.loader.list(scan.snapshot.deltaList));
  return inPartitions(scan, (await scan.loader.entries(manifests)).flat());
}

async function addsVectors(scan: SnapshotScan, { branch }: TableState, own: TableSettings): Promise<boolean> {
  const { id, indexManifest } = scan.snapshot;
  if (!own.deletionVectors || indexManifest === undefined) return false;
  const earlier = (await branch.snapshots.find(id - 1))?.indexManifest;
  if (earlier === indexManifest) return false;
  const known = new Set((earlier ? await scan.loader.indexEntries(earlier) : []).map(({ fileName }) => fileName));
  const added = (await scan.indexEntries()).filter(
    (file) => file.deletionVectors.length > 0 && !known.has(file.fileName),
  );
  return inPartitions(scan, added).length > 0;
}

function inPartitions<File extends BucketedFile>(scan: SnapshotScan, files: readonly File[]): File[] {
  const partitions = new PartitionFilter(scan.query.predicate, scan.partitionFields);
  return files.filter((file) => partitions.accepts(scan.splitBase(file).partition));
}

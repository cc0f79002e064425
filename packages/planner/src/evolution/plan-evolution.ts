import { addMetric } from "@paimon-scan/base/metrics";
import { withoutAlteredTimes } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import { fieldsOf } from "@paimon-scan/reader/predicate/predicate";
import type { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { ROW_ID, SEQUENCE_NUMBER } from "@paimon-scan/reader/types/system-fields";
import { findGlobalCandidates } from "../index/global-index.ts";
import { mayUseIndexes } from "../index/index-entries.ts";
import { sortOutIndexes } from "../index/passed-over.ts";
import type { IndexedRows, PlannedSplit } from "../plan.ts";
import type { ScanScope } from "../scan/scope.ts";
import { GroupSplitter } from "./group-split.ts";
import { groupStats } from "./group-stats.ts";
import { ProjectedSchemaCache } from "./projected-schemas.ts";
import { groupByRowId, groupsHolding, type Remainder, type RowIdGroup } from "./row-groups.ts";
import { rowIdsOf } from "./row-id-filter.ts";

const GROUPS_BETWEEN_PAUSES = 256;

/** One split for each group of files that may hold a matching row. */
export async function planDataEvolution(scope: ScanScope): Promise<PlannedSplit[]> {
  const { predicate, answer } = scope.query;
  const filterFields = fieldsOf(predicate);
  const cached = scope.settings.schemaCache;
  const schemas = new ProjectedSchemaCache((id) => scope.schemaOf(id), filterFields, cached);
  const rowIds = scope.pruning ? rowIdsOf(predicate) : undefined;
  const grouping = scope.liveEntries(rowIds).then(groupByRowId);
  const [partitions, candidates, vectorFiles] = await Promise.all([
    grouping,
    findGlobalCandidates(scope, grouping, schemas),
    answer?.search || mayUseIndexes(scope) ? sortOutIndexes(scope) : [],
  ]);

  let left = [...partitions].map(([partitionKey, groups]): Remainder => ({ partitionKey, groups, rowIds: undefined }));
  const record = (name: string, next: Remainder[]): void => {
    scope.stages.push({ name, unit: "groups", before: countGroups(left), kept: countGroups(next) });
    left = next;
  };
  if (rowIds)
    record(
      "row IDs",
      narrowAll(left, () => rowIds),
    );
  if (candidates.size > 0)
    record(
      "global index",
      narrowAll(left, (key) => candidates.get(key)),
    );
  if (scope.pruning && filterFields.length > 0) record("statistics", await pruneByStats(scope, left, schemas));

  const indexed =
    vectorFiles.length > 0 && answer?.limit !== 0
      ? await (await import("../index/vector-index.ts")).searchVectorIndexes(scope, vectorFiles, left, schemas)
      : undefined;
  const splits = await splitAll(scope, left, new GroupSplitter(scope, schemas), indexed);
  addMetric(scope.metrics, "plan.schema-cache.misses", schemas.misses);
  return splits;
}

function narrowAll(parts: Remainder[], rowIdsIn: (partitionKey: string) => RowSelection | undefined): Remainder[] {
  return parts.map((part) => {
    const wanted = rowIdsIn(part.partitionKey);
    if (wanted === undefined) return part;
    const rowIds = part.rowIds?.intersect(wanted) ?? wanted;
    return { ...part, rowIds, groups: groupsHolding(part.groups, rowIds) };
  });
}

async function pruneByStats(scope: ScanScope, parts: Remainder[], schemas: ProjectedSchemaCache): Promise<Remainder[]> {
  const predicate = withoutAlteredTimes(scope.query.predicate);
  // Rows have these fields whether or not a file holds them, so their absence must not be taken for null.
  const isImplied = (field: Field): boolean =>
    field.id === ROW_ID.id || field.id === SEQUENCE_NUMBER.id || isPartitionField(field, scope);
  const pruned: Remainder[] = [];
  let visited = 0;
  for (const part of parts) {
    const groups: RowIdGroup[] = [];
    for (const group of part.groups) {
      if (++visited % GROUPS_BETWEEN_PAUSES === 0) await scope.pause();
      const verdict = judge(predicate, (field) =>
        field.path || isImplied(field) ? undefined : groupStats(group, field, schemas),
      );
      if (verdict !== "none") groups.push(group);
    }
    pruned.push({ ...part, groups });
  }
  return pruned;
}

async function splitAll(
  scope: ScanScope,
  parts: Remainder[],
  splitter: GroupSplitter,
  indexed: ReadonlyMap<RowIdGroup, IndexedRows> | undefined,
): Promise<PlannedSplit[]> {
  const splits: PlannedSplit[] = [];
  const stage = { name: "columns", unit: "files" as const, before: 0, kept: 0 };
  for (const { groups, rowIds } of parts) {
    for (const group of groups) {
      const split: PlannedSplit = splitter.split(group, rowIds);
      if (indexed?.has(group)) split.indexed = indexed.get(group) as IndexedRows;
      stage.before += group.files.length + group.sideFiles.length;
      stage.kept += split.files.length;
      if (splits.push(split) % GROUPS_BETWEEN_PAUSES === 0) await scope.pause();
    }
  }
  scope.stages.push(stage);
  return splits;
}

function isPartitionField(field: Field, scope: ScanScope): boolean {
  return scope.schema.partitionKeys.includes(field.name);
}

function countGroups(parts: readonly Remainder[]): number {
  return parts.reduce((total, part) => total + part.groups.length, 0);
}

import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { APPENDED } from "@paimon-scan/reader/scan/split";
import { type RowSelection, RowSelectionBuilder } from "@paimon-scan/reader/selection/row-selection";
import type { ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import { type GroupsByPartition, groupsHolding, type RowIdGroup } from "../evolution/row-groups.ts";
import type { GlobalShard } from "./global-catalog.ts";
import { rangeOf } from "./index-format.ts";
import { parseKeySummary } from "./keys.ts";

type Findings = WeakMap<GlobalShard, RowSelection>;
const findings = {
  updatesIgnored: new WeakMap<readonly RowIdGroup[], Findings>(),
  updatesChecked: new WeakMap<readonly RowIdGroup[], Findings>(),
};

/** The rows of a shard whose indexed columns may have been rewritten since it was built. Found once a snapshot. */
export function staleRows(
  shard: GlobalShard,
  groups: readonly RowIdGroup[],
  schemas: ProjectedSchemaCache,
  ignoresUpdates: boolean,
): RowSelection {
  const known = memoized(
    ignoresUpdates ? findings.updatesIgnored : findings.updatesChecked,
    groups,
    () => new WeakMap(),
  );
  return memoized(known, shard, () => {
    const stale = new RowSelectionBuilder();
    for (const group of groupsHolding(groups, rangeOf(shard))) {
      const isStale = shard.fieldIds.some((fieldId) => mayBeStale(shard, fieldId, group, schemas, ignoresUpdates));
      if (isStale) stale.addRange(group.start, group.end);
    }
    return stale.build();
  });
}

/** A file's sequence number is the ID of the snapshot that wrote its values, and a compaction keeps it. */
function mayBeStale(
  shard: GlobalShard,
  fieldId: number,
  group: RowIdGroup,
  schemas: ProjectedSchemaCache,
  ignoresUpdates: boolean,
): boolean {
  const holders = group.files.filter((file) => schemas.of(file).fields.has(fieldId));
  if (holders.length === 0) return false;
  const [provider] = holders;
  if (shard.builtFrom !== undefined) return provider.maxSequence > shard.builtFrom;
  // With no record of when the index was built, any sign of an update counts, as some writers do not check for indexes.
  if (holders.length > 1) return true;
  const wasAddedLater = provider.maxSequence > group.files[group.files.length - 1].maxSequence;
  if (wasAddedLater && mayListNulls(shard)) return true;
  return ignoresUpdates && provider.source !== APPENDED;
}

/** An index that was built before a column was filled has those rows as nulls. No summary tells of those inside keys. */
function mayListNulls({ fieldIds, entries }: GlobalShard): boolean {
  if (fieldIds.length > 1) return true;
  return entries.some(({ globalIndex }) => parseKeySummary(globalIndex.indexMeta)?.hasNulls !== false);
}

/** Tells the shards that were certainly built under this schema or a later one: after a file was appended under it. */
export function wasBuiltSince(schemaId: number, partitions: GroupsByPartition): (shard: GlobalShard) => boolean {
  let firstSnapshot: bigint | undefined;
  for (const file of [...partitions.values()].flat().flatMap((group) => group.files)) {
    if (file.source !== APPENDED || file.schemaId < schemaId) continue;
    if (firstSnapshot === undefined || file.maxSequence < firstSnapshot) firstSnapshot = file.maxSequence;
  }
  return ({ builtFrom }) => builtFrom !== undefined && firstSnapshot !== undefined && builtFrom >= firstSnapshot;
}

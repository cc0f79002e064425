import { fieldsOf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import type { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import type { GroupsByPartition } from "../evolution/row-groups.ts";
import { ALL_ROW_IDS } from "../evolution/row-id-filter.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import type { ScanScope } from "../scan/scope.ts";
import { CandidateFinder, type FieldIndex } from "./candidates.ts";
import { catalogOf, type GlobalShard, rangeOf } from "./global-catalog.ts";
import {
  answerableFilter,
  keyTypeStableSince,
  mayUseIndexes,
  reportIndexes,
  schemasSoFar,
  toIndexFile,
} from "./index-entries.ts";
import { unionOf } from "./index-format.ts";
import { staleRows, wasBuiltSince } from "./staleness.ts";

/**
 * The row IDs that may match, for each partition where an index could say. The search does not wait for `grouping`
 * unless it must, so that on a cold start the index and the manifests are fetched side by side.
 */
export async function findGlobalCandidates(
  scope: ScanScope,
  grouping: Promise<GroupsByPartition>,
  schemas: ProjectedSchemaCache,
): Promise<Map<string, RowSelection>> {
  const candidates = new Map<string, RowSelection>();
  if (!mayUseIndexes(scope)) return candidates;
  const catalog = catalogOf(await scope.indexEntries());
  const liveFiles = async (): Promise<ManifestEntry[]> =>
    [...(await grouping).values()].flat().flatMap((group) => group.files);
  const search = new GlobalSearch(scope, await answerableFilter(scope, liveFiles), grouping, schemas);
  const partitions = scope.schema.partitionKeys.length === 0 ? catalog : await grouping;
  const searches = [...partitions.keys()].map(async (partitionKey) => {
    const shardsByField = catalog.get(partitionKey);
    const rowIds = shardsByField && (await search.inPartition(partitionKey, shardsByField));
    if (rowIds) candidates.set(partitionKey, rowIds);
  });
  await Promise.all(searches);
  reportIndexes(scope, search.finder);
  return candidates;
}

class GlobalSearch {
  readonly finder: CandidateFinder;
  private readonly filterFields: Field[];
  private readonly findsUncovered: boolean;
  private readonly stableSince = new Map<Field, Promise<number>>();

  constructor(
    private readonly scope: ScanScope,
    private readonly predicate: Predicate,
    private readonly grouping: Promise<GroupsByPartition>,
    private readonly schemas: ProjectedSchemaCache,
  ) {
    this.finder = new CandidateFinder(scope.context.store, scope.settings, scope);
    this.filterFields = fieldsOf(predicate);
    this.findsUncovered = (scope.settings.scalarSearchMode ?? scope.settings.searchMode) !== "fast";
  }

  async inPartition(
    partitionKey: string,
    shardsByField: ReadonlyMap<number, readonly GlobalShard[]>,
  ): Promise<RowSelection | undefined> {
    const indexes = new Map<number, FieldIndex>();
    const preparing = this.filterFields.map(async (field) => {
      const shards = shardsByField.get(field.id);
      if (shards) indexes.set(field.id, await this.fieldIndex(field, partitionKey, shards));
    });
    await Promise.all(preparing);
    return this.finder.find(this.predicate, indexes);
  }

  private async fieldIndex(field: Field, partitionKey: string, all: readonly GlobalShard[]): Promise<FieldIndex> {
    const { scope, schemas } = this;
    const readable = await this.withCurrentKeyType(field, all);
    const unanswered = async (): Promise<RowSelection> => {
      const groups = (await this.grouping).get(partitionKey) ?? [];
      // An update that was let through stays in the table when the option is changed back.
      const wereUpdatesIgnored = [scope, ...(await schemasSoFar(scope))].some(
        ({ settings }) => settings.columnUpdateAction === "ignore",
      );
      const doubtful = all.map((shard) =>
        readable.has(shard) ? staleRows(shard, groups, schemas, wereUpdatesIgnored) : rangeOf(shard),
      );
      if (this.findsUncovered) doubtful.push(ALL_ROW_IDS.subtract(unionOf(all.map(rangeOf))));
      return unionOf(doubtful);
    };
    const shards = [...readable].map(({ start, end, entries }) => {
      return { start, end, files: entries.map((entry) => toIndexFile(entry, scope)) };
    });
    return { shards, unanswered };
  }

  private async withCurrentKeyType(field: Field, shards: readonly GlobalShard[]): Promise<Set<GlobalShard>> {
    const finding = this.stableSince.get(field) ?? keyTypeStableSince(field, this.scope);
    this.stableSince.set(field, finding);
    const schemaId = await finding;
    if (schemaId === 0) return new Set(shards);
    const isRecent = wasBuiltSince(schemaId, await this.grouping);
    return new Set(shards.filter(isRecent));
  }
}

import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { fieldsOf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import type { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import type { GroupsByPartition } from "../evolution/row-groups.ts";
import { ALL_ROW_IDS } from "../evolution/row-id-filter.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import type { ScanScope } from "../scan/scope.ts";
import { CandidateFinder, type SortedIndex } from "./candidates.ts";
import { catalogOf, type GlobalIndex, type GlobalShard } from "./global-catalog.ts";
import {
  answerableFilter,
  everIgnoredUpdates,
  keyTypeStableSince,
  mayUseIndexes,
  reportIndexes,
  toIndexFile,
} from "./index-entries.ts";
import { rangeOf, unionOf } from "./index-format.ts";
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
    const indexes = catalog.get(partitionKey);
    const rowIds = indexes && (await search.inPartition(partitionKey, indexes));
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
  private readonly stableSince = new WeakMap<Field, Promise<number>>();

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

  async inPartition(partitionKey: string, all: readonly GlobalIndex[]): Promise<RowSelection | undefined> {
    const wanted = all.filter(([{ fieldIds }]) => this.filterFields.some(({ id }) => id === fieldIds[0]));
    const indexes = await Promise.all(wanted.map((index) => this.prepare(index, partitionKey, wanted)));
    return this.finder.find(this.predicate, indexes.flat());
  }

  /** Nothing if one of its columns has been dropped. */
  private async prepare(all: GlobalIndex, partitionKey: string, rivals: GlobalIndex[]): Promise<SortedIndex | []> {
    const { scope, schemas } = this;
    const [{ fieldIds }] = all;
    const fields = fieldIds.flatMap((fieldId) => {
      const hasId = ({ id }: Field): boolean => id === fieldId;
      return this.filterFields.find(hasId) ?? scope.schema.fields.find(hasId) ?? [];
    });
    if (fields.length < fieldIds.length) return [];
    const readable = await this.withCurrentKeyTypes(fields, all);
    const unanswered = async (): Promise<RowSelection> => {
      const groups = (await this.grouping).get(partitionKey) ?? [];
      const wereUpdatesIgnored = await everIgnoredUpdates(scope);
      const doubtful = all.map((shard) =>
        readable.has(shard) ? staleRows(shard, groups, schemas, wereUpdatesIgnored) : rangeOf(shard),
      );
      if (this.findsUncovered || fields.length > 1) {
        // Even in the fast mode, an index of several columns must not hide the rows that its rivals would find.
        const sought = this.findsUncovered ? ALL_ROW_IDS : unionOf(rivals.flat().map(rangeOf));
        doubtful.push(sought.subtract(unionOf(all.map(rangeOf))));
      }
      return unionOf(doubtful);
    };
    const shards = [...readable].map(({ start, end, entries }) => {
      return { start, end, files: entries.map((entry) => toIndexFile(entry, scope)) };
    });
    return { fields, shards, unanswered };
  }

  private async withCurrentKeyTypes(fields: Field[], shards: GlobalIndex): Promise<Set<GlobalShard>> {
    const findings = fields.map((field) =>
      memoized(this.stableSince, field, () => keyTypeStableSince(field, this.scope)),
    );
    const schemaId = Math.max(...(await Promise.all(findings)));
    if (schemaId === 0) return new Set(shards);
    const isRecent = wasBuiltSince(schemaId, await this.grouping);
    return new Set(shards.filter(isRecent));
  }
}

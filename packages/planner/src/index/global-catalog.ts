import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { groupBy } from "../group-by.ts";
import type { IndexManifestEntry } from "../manifest/entry.ts";
import { isSortedIndex, type SortedIndexEntry } from "./index-entries.ts";
import { rangeOf, unionOf } from "./index-format.ts";
import { parseBuildSnapshot } from "./source-meta.ts";

/** The files of one index over one range of row IDs. */
export interface GlobalShard {
  /** The parts of its keys, in order. */
  fieldIds: number[];
  start: number;
  /** One past the last row ID. */
  end: number;
  entries: SortedIndexEntry[];
  /** The snapshot that it was built from, if the writer said. */
  builtFrom: number | undefined;
}

/** The shards that have the same fields. There is at least one. */
export type GlobalIndex = readonly GlobalShard[];

/** By partition key. */
export type GlobalCatalog = ReadonlyMap<string, readonly GlobalIndex[]>;

const catalogs = new WeakMap<readonly IndexManifestEntry[], GlobalCatalog>();

export function catalogOf(entries: readonly IndexManifestEntry[]): GlobalCatalog {
  return memoized(catalogs, entries, () => {
    const partitions = groupBy(entries.filter(isSortedIndex), (entry) => entry.partitionKey);
    return new Map([...partitions].map(([key, inPartition]) => [key, indexesOf(inPartition)]));
  });
}

function indexesOf(entries: SortedIndexEntry[]): GlobalIndex[] {
  const byFields = groupBy(entries, (entry) => fieldIdsOf(entry).join());
  return [...byFields.values()].map(shardsOf).filter((shards) => shards.length > 0);
}

function fieldIdsOf({ globalIndex }: SortedIndexEntry): number[] {
  return [globalIndex.fieldId, ...globalIndex.extraFieldIds];
}

/** Where a field has both kinds of index over the same rows, the BTree is enough. */
function shardsOf(entries: SortedIndexEntry[]): GlobalShard[] {
  const ranges = groupBy(entries, ({ indexType, globalIndex: meta }) => {
    return `${indexType} ${meta.rowRangeStart} ${meta.rowRangeEnd}`;
  });
  const shards = [...ranges.values()].map(toShard);
  const isBTree = (shard: GlobalShard): boolean => shard.entries[0].indexType === "btree";
  const inBTrees = unionOf(shards.filter(isBTree).map(rangeOf));
  return shards.filter((shard) => isBTree(shard) || !rangeOf(shard).subtract(inBTrees).isEmpty);
}

function toShard(entries: SortedIndexEntry[]): GlobalShard {
  const { rowRangeStart, rowRangeEnd } = entries[0].globalIndex;
  const builtFrom = entries
    .map((entry) => parseBuildSnapshot(entry.globalIndex.sourceMeta))
    .reduce((a, b) => (a === undefined || b === undefined ? undefined : Math.min(a, b)));
  return { fieldIds: fieldIdsOf(entries[0]), start: rowRangeStart, end: rowRangeEnd + 1, entries, builtFrom };
}

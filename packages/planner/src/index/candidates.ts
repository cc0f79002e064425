import { corrupt, hasCode } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import type { TableSettings } from "@paimon-scan/base/settings";
import { isLeaf, type Leaf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Backend } from "@paimon-scan/storage/backend";
import { groupBy } from "../group-by.ts";
import { paced } from "../pacing.ts";
import { unionOf } from "./index-format.ts";
import { toKeyQuery } from "./key-query.ts";
import { keyDecoder } from "./keys.ts";
import { type PageUser, pageCacheFor } from "./page-cache.ts";
import type { PageAccess } from "./page-reader.ts";
import { type KeySearch, type SortedIndexFile, searchFile } from "./search-file.ts";

/** The index of one field over one range of rows. Its files split the keys, and count rows from `start`. */
export interface IndexShard {
  start: number;
  end: number;
  files: SortedIndexFile[];
}

export interface FieldIndex {
  shards: IndexShard[];
  /** Rows that are candidates whatever the shards say: those that they do not cover, or may have wrong. */
  unanswered(): Promise<RowSelection>;
}

/** Turns filters into candidate rows, for one scan. */
export class CandidateFinder {
  /** The indexes that gave an answer, such as `btree(name)`. */
  readonly used = new Set<string>();
  /** Those that were passed over, with what was wrong. */
  readonly damaged = new Map<string, Error>();
  private readonly access: PageAccess;
  private readonly maxRangeBytes: KeySearch["maxRangeBytes"];

  constructor(store: Backend, settings: TableSettings, { metrics, signal }: PageUser) {
    this.access = { store, cache: pageCacheFor(settings), metrics, signal };
    this.maxRangeBytes = { btree: settings.btreeRangeBytes, bitmap: settings.bitmapRangeBytes };
  }

  /** A superset of the rows that pass; undefined if the indexes, which are given by field ID, rule nothing out. */
  async find(predicate: Predicate, indexes: ReadonlyMap<number, FieldIndex>): Promise<RowSelection | undefined> {
    if (!canNarrow(predicate, indexes)) return undefined;
    if (isLeaf(predicate)) return this.searchField([predicate], indexes);
    if (predicate.op === "or") {
      const parts = await Promise.all(predicate.children.map((child) => this.find(child, indexes)));
      return parts.every((part) => part !== undefined) ? unionOf(parts) : undefined;
    }
    const children = predicate.op === "and" ? predicate.children : [];
    const byField = groupBy(children.filter(isLeaf), (leaf) => leaf.field.id);
    const parts = await Promise.all([
      // The two halves of BETWEEN must be one search: each alone may match half of the index.
      ...[...byField.values()].map((leaves) => this.searchField(leaves, indexes)),
      ...children.filter((child) => !isLeaf(child)).map((child) => this.find(child, indexes)),
    ]);
    return parts.reduce((a, b) => (a && b ? a.intersect(b) : (a ?? b)));
  }

  private async searchField(
    leaves: Leaf[],
    indexes: ReadonlyMap<number, FieldIndex>,
  ): Promise<RowSelection | undefined> {
    const { field } = leaves[0];
    const index = indexes.get(field.id);
    const decodeKey = keyDecoder(field.type);
    if (!index || !decodeKey) return undefined;
    const query = await paced(toKeyQuery(leaves), this.access.signal);
    const search = { query, decodeKey, access: this.access, maxRangeBytes: this.maxRangeBytes };
    const parts = index.shards.map(async (shard) => {
      const name = `${shard.files[0].type}(${field.name})`;
      const rows = await searchShard(shard, search).catch((error) => {
        if (!hasCode(error, "CORRUPT")) throw error;
        this.damaged.set(name, error);
        addMetric(this.access.metrics, "read.distrusted-indexes");
      });
      if (rows) this.used.add(name);
      return rows ?? RowSelection.range(shard.start, shard.end);
    });
    return unionOf(await Promise.all([index.unanswered(), ...parts]));
  }
}

/** AND may leave a child unanswered; OR may not. */
function canNarrow(predicate: Predicate, indexed: { has(fieldId: number): boolean }): boolean {
  if (isLeaf(predicate)) return indexed.has(predicate.field.id);
  if (predicate.op === "and") return predicate.children.some((child) => canNarrow(child, indexed));
  return predicate.op === "or" && predicate.children.every((child) => canNarrow(child, indexed));
}

async function searchShard({ start, end, files }: IndexShard, search: KeySearch): Promise<RowSelection | undefined> {
  const parts = await Promise.all(files.map((file) => searchFile(file, search)));
  if (!parts.every((part) => part !== undefined)) return undefined;
  const overrun = parts.findIndex((part) => part.end > end - start);
  if (overrun >= 0) throw corrupt("The index lists a row outside the range that it covers.", files[overrun].path);
  const found = unionOf(parts).shift(start);
  return search.query.isInverted ? RowSelection.range(start, end).subtract(found) : found;
}

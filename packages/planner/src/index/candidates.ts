import { corrupt, hasCode } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import type { TableSettings } from "@paimon-scan/base/settings";
import type { Steps } from "@paimon-scan/base/steps";
import { isLeaf, type Leaf, type Predicate } from "@paimon-scan/reader/predicate/predicate";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Backend } from "@paimon-scan/storage/backend";
import { groupBy } from "../group-by.ts";
import { paced } from "../pacing.ts";
import { compositeDecoder, compositeQuery } from "./composite-keys.ts";
import { rangeOf, unionOf } from "./index-format.ts";
import { type KeyQuery, toKeyQuery } from "./key-query.ts";
import { keyDecoder } from "./keys.ts";
import { type PageUser, pageCacheFor } from "./page-cache.ts";
import type { PageAccess } from "./page-reader.ts";
import { type KeySearch, type SortedIndexFile, searchFile } from "./search-file.ts";

/** An index over one range of rows. Its files split the keys, and count rows from `start`. */
export interface IndexShard {
  start: number;
  end: number;
  files: SortedIndexFile[];
}

export interface SortedIndex {
  /** The parts of its keys, in order. */
  fields: Field[];
  shards: IndexShard[];
  /** Rows that are candidates whatever the shards say: those that they do not cover, or may have wrong. */
  unanswered(): Promise<RowSelection>;
}

interface IndexSearch extends Pick<KeySearch, "query" | "decodeKey"> {
  index: SortedIndex;
  /** The IDs of the fields whose conditions it applies. */
  tested: number[];
  /** How many of those bound the keys that it reads. */
  depth: number;
}

/** Turns filters into candidate rows, for one scan. */
export class CandidateFinder {
  /** The indexes that gave an answer, such as `btree(name)` or `btree(city, day)`. */
  readonly used = new Set<string>();
  /** Those that were passed over, with what was wrong. */
  readonly damaged = new Map<string, Error>();
  private readonly access: PageAccess;
  private readonly maxRangeBytes: KeySearch["maxRangeBytes"];

  constructor(store: Backend, settings: TableSettings, { metrics, signal }: PageUser) {
    this.access = { store, cache: pageCacheFor(settings), metrics, signal };
    this.maxRangeBytes = { btree: settings.btreeRangeBytes, bitmap: settings.bitmapRangeBytes };
  }

  /** A superset of the rows that pass; undefined if the indexes rule nothing out. */
  async find(predicate: Predicate, indexes: readonly SortedIndex[]): Promise<RowSelection | undefined> {
    if (!canNarrow(predicate, indexes)) return undefined;
    if (predicate.op === "or") {
      const parts = await Promise.all(predicate.children.map((child) => this.find(child, indexes)));
      return parts.every((part) => part !== undefined) ? unionOf(parts) : undefined;
    }
    const children = predicate.op === "and" ? predicate.children : [predicate];
    const parts = await Promise.all([
      this.findAll(children.filter(isLeaf), indexes),
      ...children.filter((child) => !isLeaf(child)).map((child) => this.find(child, indexes)),
    ]);
    return intersectionOf(parts);
  }

  /**
   * For leaves that must all hold. An index is spare if better ones test all that it would, and is searched only if
   * it covers rows for which they had no answer.
   */
  private async findAll(leaves: Leaf[], indexes: readonly SortedIndex[]): Promise<RowSelection | undefined> {
    const chosen: IndexSearch[] = [];
    const spare: IndexSearch[] = [];
    for (const search of await paced(searchesFor(leaves, indexes), this.access.signal)) {
      const isSpare = search.tested.every((id) => chosen.some(({ tested }) => tested.includes(id)));
      (isSpare ? spare : chosen).push(search);
    }
    const answers = await Promise.all(chosen.map((search) => this.search(search)));
    const rows = intersectionOf(answers.map((answer) => answer.rows));
    if (!rows || spare.length === 0) return rows;
    const open = unionOf(answers.map((answer) => answer.open)).intersect(rows);
    const ruledOut = spare.map(async (search) => {
      const asked = unionOf(search.index.shards.map(rangeOf)).intersect(open);
      return asked.isEmpty ? asked : asked.subtract((await this.search(search)).rows);
    });
    return rows.subtract(unionOf(await Promise.all(ruledOut)));
  }

  /** The candidates, and those of them that are `open`: the index could not tell whether they pass. */
  private async search({ index, query, decodeKey }: IndexSearch): Promise<Record<"rows" | "open", RowSelection>> {
    const search = { query, decodeKey, access: this.access, maxRangeBytes: this.maxRangeBytes };
    const skipped: RowSelection[] = [];
    const parts = index.shards.map(async (shard) => {
      const name = `${shard.files[0].type}(${index.fields.map((field) => field.name).join(", ")})`;
      const rows = await searchShard(shard, search).catch((error) => {
        if (!hasCode(error, "CORRUPT")) throw error;
        this.damaged.set(name, error);
        addMetric(this.access.metrics, "read.distrusted-indexes");
      });
      if (rows) this.used.add(name);
      else skipped.push(rangeOf(shard));
      return rows ?? RowSelection.EMPTY;
    });
    const [unanswered, ...found] = await Promise.all([index.unanswered(), ...parts]);
    const open = unionOf([unanswered, ...skipped]);
    return { rows: unionOf([open, ...found]), open };
  }
}

/** AND may leave a child unanswered; OR may not. */
function canNarrow(predicate: Predicate, indexes: readonly SortedIndex[]): boolean {
  if (isLeaf(predicate)) return indexes.some(({ fields }) => fields[0].id === predicate.field.id);
  if (predicate.op === "and") return predicate.children.some((child) => canNarrow(child, indexes));
  return predicate.op === "or" && predicate.children.every((child) => canNarrow(child, indexes));
}

function intersectionOf(parts: readonly (RowSelection | undefined)[]): RowSelection | undefined {
  return parts.reduce((a, b) => (a && b ? a.intersect(b) : (a ?? b)), undefined);
}

/** The best first: those that the most columns bound, and then those with the shortest keys. */
function* searchesFor(leaves: Leaf[], indexes: readonly SortedIndex[]): Steps<IndexSearch[]> {
  // The two halves of BETWEEN must be one search: each alone may match half of the index.
  const byField = groupBy(leaves, (leaf) => leaf.field.id);
  const queries = new Map<number, KeyQuery>();
  const searches: IndexSearch[] = [];
  for (const index of indexes.filter(({ fields }) => byField.has(fields[0].id))) {
    const types = index.fields.map(({ type }) => type);
    const decodeKey = types.length === 1 ? keyDecoder(types[0]) : compositeDecoder(types);
    if (!decodeKey) continue;
    const tested = index.fields.map(({ id }) => id).filter((id) => byField.has(id));
    for (const id of tested) if (!queries.has(id)) queries.set(id, yield* toKeyQuery(byField.get(id) as Leaf[]));
    const columns = index.fields.map(({ id }) => queries.get(id));
    const { query, depth } =
      types.length === 1 ? { query: columns[0] as KeyQuery, depth: 1 } : yield* compositeQuery(types, columns);
    if (depth > 0) searches.push({ index, query, decodeKey, tested, depth });
  }
  return searches.sort((a, b) => b.depth - a.depth || a.index.fields.length - b.index.fields.length);
}

async function searchShard({ start, end, files }: IndexShard, search: KeySearch): Promise<RowSelection | undefined> {
  const parts = await Promise.all(files.map((file) => searchFile(file, search)));
  if (!parts.every((part) => part !== undefined)) return undefined;
  const overrun = parts.findIndex((part) => part.end > end - start);
  if (overrun >= 0) throw corrupt("The index lists a row outside the range that it covers.", files[overrun].path);
  const found = unionOf(parts).shift(start);
  return search.query.isInverted ? RowSelection.range(start, end).subtract(found) : found;
}

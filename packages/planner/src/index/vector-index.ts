// Asks a column's `ivf-flat` files which rows are near a vector. The reader scores those itself.
import { hasCode, inFile } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import type { Search } from "@paimon-scan/reader/expression/answer";
import { scoreVectors } from "@paimon-scan/reader/expression/scores";
import { APPENDED } from "@paimon-scan/reader/scan/split";
import { RowSelection, RowSelectionBuilder } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import { groupsHolding, type Remainder, type RowIdGroup } from "../evolution/row-groups.ts";
import { forEachPaced, loadAll } from "../pacing.ts";
import type { IndexedRows } from "../plan.ts";
import type { ScanScope } from "../scan/scope.ts";
import { Highest } from "./highest.ts";
import { everIgnoredUpdates } from "./index-entries.ts";
import { HEADER, type IvfDirectory, type IvfList, JOB_BYTES, parseDirectory, parseHeader } from "./ivf-flat.ts";
import { pageCacheFor } from "./page-cache.ts";
import { PageReader } from "./page-reader.ts";
import { type GlobalIndexEntry, MAX_APPROXIMATE_ROWS, passOver } from "./passed-over.ts";
import { parseBuildSnapshot } from "./source-meta.ts";

/** As Paimon's own reader chooses. */
const DEFAULT_PROBES = { least: 8, share: 1 / 16, rowsPerResult: 4 };
/** For each row that is asked for: enough for some deletions, or for a filter that keeps a row in some dozens. */
const CANDIDATES = { unfiltered: 8, filtered: 64, leastRows: 16, most: 4 * MAX_APPROXIMATE_ROWS };
const FILES_AT_ONCE = 8;

/** For each group with rows that an index answers for. */
export async function searchVectorIndexes(
  scope: ScanScope,
  entries: readonly GlobalIndexEntry[],
  parts: readonly Remainder[],
  schemas: ProjectedSchemaCache,
): Promise<Map<RowIdGroup, IndexedRows>> {
  const search = new IndexSearch(scope, schemas, await everIgnoredUpdates(scope));
  const byKey = new Map(parts.map((part) => [part.partitionKey, part]));
  await loadAll(entries, (entry) => search.inFile(entry, byKey.get(entry.partitionKey)), FILES_AT_ONCE);
  return search.finish();
}

class IndexSearch {
  private readonly search: Search;
  private readonly field: Field;
  private readonly name: string;
  private readonly k: number;
  private readonly wanted: number;
  private readonly best: Highest<{ rowId: number; groups: readonly RowIdGroup[] }>;
  /** The row IDs that an index answers for. */
  private readonly covered = new Map<RowIdGroup, RowSelection>();

  constructor(
    private readonly scope: ScanScope,
    private readonly schemas: ProjectedSchemaCache,
    private readonly ignoresUpdates: boolean,
  ) {
    const { search, limit = 0 } = scope.query.answer ?? {};
    this.search = search as Search;
    this.field = (this.search.subject as { field: Field }).field;
    this.name = `ivf-flat(${this.field.name})`;
    this.k = limit;
    const each = scope.query.predicate.op === "true" ? CANDIDATES.unfiltered : CANDIDATES.filtered;
    this.wanted = Math.min(CANDIDATES.most, each * Math.max(CANDIDATES.leastRows, limit));
    this.best = new Highest(this.wanted);
  }

  /** The rows of a file that cannot be used are left to the reader, as those of no index are. */
  async inFile(entry: GlobalIndexEntry, part: Remainder | undefined): Promise<void> {
    const { scope, name } = this;
    try {
      if (part) await this.searchFile(entry, part);
    } catch (cause) {
      const error = inFile(cause, scope.indexLocation(entry).path);
      if (hasCode(error, "UNSUPPORTED") || hasCode(error, "LIMIT_EXCEEDED"))
        return passOver(scope, name, error.message);
      if (!hasCode(error, "CORRUPT")) throw error;
      scope.stages.push({ name, unit: "files", before: 0, kept: 0, distrust: error.message });
      addMetric(scope.metrics, "read.distrusted-indexes");
    }
  }

  async finish(): Promise<Map<RowIdGroup, IndexedRows>> {
    const { scope, covered } = this;
    const indexed = new Map<RowIdGroup, IndexedRows>();
    if (covered.size === 0) return indexed;
    let before = 0;
    await forEachPaced([...covered], ([group, rowIds]) => {
      indexed.set(group, { rows: Array.from(rowIds.shift(-group.start).bounds), candidates: [] });
      before += rowIds.count;
    });
    const found = this.best.entries();
    await forEachPaced(found, ({ item: { rowId, groups }, score }) => {
      const [group] = groupsHolding(groups, RowSelection.range(rowId, rowId + 1));
      indexed.get(group)?.candidates.push({ position: rowId - group.start, score });
    });
    scope.stages.push({ name: "vector index", unit: "rows", before, kept: found.length });
    scope.indexes.push(this.name);
    return indexed;
  }

  private async searchFile(entry: GlobalIndexEntry, part: Remainder): Promise<void> {
    const { scope, name, search, wanted } = this;
    const { rowRangeStart: start, rowRangeEnd: last } = entry.globalIndex;
    const range = RowSelection.range(start, last + 1);
    const asked = part.rowIds?.intersect(range) ?? range;
    const held = groupsHolding(part.groups, asked);
    if (held.length === 0) return;

    const { context, settings, metrics, signal = context.sharedSignal } = scope;
    const file = { ...scope.indexLocation(entry), size: entry.fileSize };
    const pages = new PageReader(file, { store: context.store, cache: pageCacheFor(settings), metrics, signal });
    const [header] = await pages.pages([HEADER], parseHeader);
    if (header.metric !== search.metric) {
      return passOver(scope, name, `it was built for ${header.metric}, and the search is by ${search.metric}`);
    }
    if (header.dimension !== search.vector.length) {
      return passOver(scope, name, `its vectors have ${header.dimension} numbers`);
    }
    const groups = held.filter((group) => !this.mayBeStale(group, entry, header.vectorCount < range.count));
    if (groups.length < held.length) passOver(scope, name, "for rows that may have been updated since it was built");
    if (groups.length === 0) return;

    const [directory] = await pages.pages([header.directory], (bytes) => parseDirectory(bytes, header, file.size));
    await scope.pause();
    const vector = new Float32Array(search.vector);
    const lists = this.nearestLists(directory, vector);
    const job = { ...file, rowCount: range.count, vector, metric: search.metric, wanted };
    const results = await Promise.all(inJobs(lists).map((some) => context.offload({ ...job, lists: some }, signal)));
    addMetric(metrics, "index.vector-lists", lists.length);
    addMetric(metrics, "index.requests", lists.length);
    for (const { length } of lists) addMetric(metrics, "index.bytes", length);

    const answered = asked.intersect(rowIdsOf(groups));
    for (const pairs of results) {
      await scope.pause();
      for (let at = 0; at < pairs.length; at += 2) {
        const rowId = start + pairs[at];
        if (answered.overlaps(rowId, rowId + 1)) this.best.add({ rowId, groups }, pairs[at + 1]);
      }
    }
    for (const group of groups) {
      const rowIds = answered.within(group.start, group.end);
      this.covered.set(group, this.covered.get(group)?.union(rowIds) ?? rowIds);
    }
  }

  /** As many as asked for, and more while they hold too few rows. */
  private nearestLists({ centroids, lists }: IvfDirectory, vector: Float32Array): IvfList[] {
    const { metric, approximate } = this.search;
    // A cosine index holds unit vectors, each in the list of the centroid at the least distance.
    const length = metric === "cosine" ? Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1 : 1;
    const scores = new Float64Array(lists.length);
    const query = vector.map((value) => value / length);
    scoreVectors(centroids, { vector: query, metric: metric === "cosine" ? "l2" : metric }, scores);
    const asked = approximate?.probes;
    const probes = asked ?? Math.max(DEFAULT_PROBES.least, lists.length * DEFAULT_PROBES.share);
    let missingRows = asked ? this.k : this.k * DEFAULT_PROBES.rowsPerResult;
    const nearest: IvfList[] = [];
    for (const list of [...lists.keys()].sort((a, b) => scores[b] - scores[a])) {
      if (nearest.length >= probes && missingRows <= 0) break;
      nearest.push(lists[list]);
      missingRows -= lists[list].count;
    }
    return nearest.filter(({ count }) => count > 0);
  }

  /** A file's sequence number is the ID of the snapshot that wrote its values, and a compaction keeps it. */
  private mayBeStale({ files, sideFiles }: RowIdGroup, { globalIndex }: GlobalIndexEntry, lacksRows: boolean): boolean {
    const holders = [...files, ...sideFiles].filter((file) => this.schemas.of(file).fields.has(this.field.id));
    const builtFrom = parseBuildSnapshot(globalIndex.sourceMeta);
    if (builtFrom !== undefined) return holders.some(({ maxSequence }) => maxSequence > builtFrom);
    // With no record of when the index was built, any sign of an update counts. One that was built before a column was
    // filled lacks those rows.
    const earlier = lacksRows ? [...holders, ...files] : holders;
    return holders.some(
      ({ maxSequence, source }) =>
        earlier.some((file) => file.maxSequence < maxSequence) || (this.ignoresUpdates && source !== APPENDED),
    );
  }
}

function rowIdsOf(groups: readonly RowIdGroup[]): RowSelection {
  const builder = new RowSelectionBuilder();
  for (const { start, end } of groups) builder.addRange(start, end);
  return builder.build();
}

function inJobs(lists: readonly IvfList[]): IvfList[][] {
  const jobs: IvfList[][] = [];
  let room = 0;
  for (const list of lists) {
    if (list.length > room) [jobs[jobs.length], room] = [[], JOB_BYTES];
    jobs[jobs.length - 1].push(list);
    room -= list.length;
  }
  return jobs;
}

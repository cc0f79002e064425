import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { fieldsOf } from "@paimon-scan/reader/predicate/predicate";
import type { DataFile, Split } from "@paimon-scan/reader/scan/split";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { narrowFile } from "../evolution/row-id-filter.ts";
import { groupBy } from "../group-by.ts";
import type { IndexManifestEntry, ManifestEntry } from "../manifest/entry.ts";
import type { ScanScope } from "../scan/scope.ts";
import { CandidateFinder, type SortedIndex } from "./candidates.ts";
import {
  answerableFilter,
  isSortedIndex,
  keyTypeStableSince,
  mayUseIndexes,
  reportIndexes,
  type SortedIndexEntry,
  toIndexFile,
} from "./index-entries.ts";
import { parseSourceFiles, type SourceFile } from "./source-meta.ts";

/** Data files of one level of one bucket, whose rows are numbered end to end, and the indexes over them. */
interface IndexedRun {
  sources: SourceFile[];
  rowCount: number;
  entries: SortedIndexEntry[];
}

const runsOfSnapshot = new WeakMap<readonly IndexManifestEntry[], IndexedRun[]>();
const filesByName = new WeakMap<readonly ManifestEntry[], Map<string, ManifestEntry>>();

/** Narrows the files that are read alone. Those that are merged stay whole: a match there may have been replaced. */
export async function applyPrimaryKeyIndexes(scope: ScanScope, splits: Split[]): Promise<Split[]> {
  if (!mayUseIndexes(scope)) return splits;
  const runs = indexedRuns(await scope.indexEntries());
  if (runs.length === 0) return splits;
  const entries = await scope.liveEntries();
  const live = memoized(filesByName, entries, () => new Map(entries.map((entry) => [entry.fileName, entry])));
  const plainFiles = splits.flatMap((split) => (split.kind === "plain" ? split.files : []));
  const narrowed = new Map<string, DataFile | undefined>(plainFiles.map((file) => [nameOf(file), file]));

  const finder = new CandidateFinder(scope.context.store, scope.settings, scope);
  const wanted = runs.filter((run) => run.sources.some(({ name }) => narrowed.has(name)) && isCurrent(run, live));
  const stableSince = await keyTypeHistory(scope, wanted);
  const predicate = await answerableFilter(scope, async () => entries);
  const searches = wanted.map(async (run) => {
    const rows = await finder.find(predicate, fieldIndexes(run, live, stableSince, scope));
    if (rows) narrowSources(run, rows, narrowed);
  });
  await Promise.all(searches);
  reportIndexes(scope, finder);
  if (finder.used.size === 0) return splits;

  const result = splits.flatMap((split): Split | [] => {
    if (split.kind !== "plain") return split;
    const files = split.files.flatMap((file) => narrowed.get(nameOf(file)) ?? []);
    return files.length > 0 ? { ...split, files } : [];
  });
  scope.stages.push({ name: "primary-key index", unit: "files", before: countFiles(splits), kept: countFiles(result) });
  return result;
}

function indexedRuns(indexEntries: readonly IndexManifestEntry[]): IndexedRun[] {
  return memoized(runsOfSnapshot, indexEntries, () => {
    // Paimon gives these indexes one column each.
    const sorted = indexEntries
      .filter(isSortedIndex)
      .filter(({ globalIndex }) => globalIndex.extraFieldIds.length === 0);
    const bySource = groupBy(sorted, ({ globalIndex }) => Buffer.from(globalIndex.sourceMeta ?? []).toString("latin1"));
    return [...bySource.values()].flatMap((entries) => {
      const sources = parseSourceFiles(entries[0].globalIndex.sourceMeta);
      if (sources === undefined) return [];
      const rowCount = sources.reduce((total, source) => total + source.rowCount, 0);
      return { sources, rowCount, entries: entries.filter((entry) => coversAll(entry, rowCount)) };
    });
  });
}

function coversAll({ rowCount, globalIndex }: SortedIndexEntry, sourceRows: number): boolean {
  return rowCount === sourceRows && globalIndex.rowRangeStart === 0 && globalIndex.rowRangeEnd === sourceRows - 1;
}

/** Checked against all live files, so that pruning one file of a run does not cost the others their index. */
function isCurrent(run: IndexedRun, live: ReadonlyMap<string, ManifestEntry>): boolean {
  return run.sources.every(({ name, rowCount }) => live.get(name)?.rowCount === rowCount);
}

/** For each field that is both filtered on and indexed: the schema since which its type has not changed. */
async function keyTypeHistory(scope: ScanScope, runs: IndexedRun[]): Promise<Map<Field, number>> {
  const indexed = new Set(runs.flatMap((run) => run.entries.map((entry) => entry.globalIndex.fieldId)));
  const fields = fieldsOf(scope.query.predicate).filter(({ id }) => indexed.has(id));
  const schemaIds = await Promise.all(fields.map((field) => keyTypeStableSince(field, scope)));
  return new Map(fields.map((field, i) => [field, schemaIds[i]]));
}

function fieldIndexes(
  run: IndexedRun,
  live: ReadonlyMap<string, ManifestEntry>,
  stableSince: ReadonlyMap<Field, number>,
  scope: ScanScope,
): SortedIndex[] {
  // An index is built after its files, so under their schema or a later one.
  const builtSince = run.sources.reduce((newest, { name }) => Math.max(newest, live.get(name)?.schemaId ?? 0), 0);
  return [...stableSince].flatMap(([field, since]) => {
    const entry = run.entries.findLast(({ globalIndex }) => globalIndex.fieldId === field.id);
    if (!entry || builtSince < since) return [];
    const shard = { start: 0, end: run.rowCount, files: [toIndexFile(entry, scope)] };
    return { fields: [field], shards: [shard], unanswered: async () => RowSelection.EMPTY };
  });
}

function narrowSources(run: IndexedRun, rows: RowSelection, files: Map<string, DataFile | undefined>): void {
  let firstRow = 0;
  for (const { name, rowCount } of run.sources) {
    const file = files.get(name);
    if (file) files.set(name, narrowFile(file, rows, firstRow));
    firstRow += rowCount;
  }
}

function nameOf({ path }: DataFile): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

function countFiles(splits: readonly Split[]): number {
  return splits.reduce((total, split) => total + split.files.length, 0);
}

import { keepsValues } from "@paimon-scan/reader/cast/type-change";
import { mayShift } from "@paimon-scan/reader/predicate/altered-times";
import { onWrittenText } from "@paimon-scan/reader/predicate/padding";
import { fieldsOf, mapLeaves, type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import { withoutRangeSet } from "@paimon-scan/reader/predicate/ranges";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import type { GlobalIndexMeta, IndexManifestEntry, ManifestEntry } from "../manifest/entry.ts";
import type { TableSchema } from "../metadata/table-schema.ts";
import { loadAll } from "../pacing.ts";
import type { ScanScope } from "../scan/scope.ts";
import type { CandidateFinder } from "./candidates.ts";
import { isSortedIndexType, type SortedIndexFile, type SortedIndexType } from "./search-file.ts";

/** A bitmap index file over a single field, or a BTree's over one or more. */
export type SortedIndexEntry = IndexManifestEntry & { indexType: SortedIndexType; globalIndex: GlobalIndexMeta };

export function isSortedIndex(entry: IndexManifestEntry): entry is SortedIndexEntry {
  const { indexType, globalIndex } = entry;
  if (!globalIndex || !isSortedIndexType(indexType)) return false;
  return indexType === "btree" || globalIndex.extraFieldIds.length === 0;
}

export function mayUseIndexes({ settings, snapshot, query }: ScanScope): boolean {
  return settings.globalIndexes && snapshot.indexManifest !== undefined && query.predicate.op !== "true";
}

/** What an index can answer of the scan's filter. The table's files are waited for only if it names a timestamp. */
export async function answerableFilter(
  { query }: ScanScope,
  liveFiles: () => Promise<readonly ManifestEntry[]>,
): Promise<Predicate> {
  const files = fieldsOf(query.predicate).some(({ type }) => type.kind === "timestamp") ? await liveFiles() : [];
  const isShifted = ({ type }: Field): boolean => files.some(({ fileName }) => mayShift(type, fileName));
  const shifted = new Set(fieldsOf(query.predicate).flatMap((field) => (isShifted(field) ? field.id : [])));
  return mapLeaves(query.predicate, (leaf) =>
    shifted.has(leaf.field.id) ? TRUE : leaf.op === "within" ? withoutRangeSet(leaf) : onWrittenText(leaf),
  );
}

export function toIndexFile(entry: SortedIndexEntry, scope: ScanScope): SortedIndexFile {
  const { fileSize: size, indexType: type, globalIndex } = entry;
  return { ...scope.indexLocation(entry), size, type, keyMeta: globalIndex.indexMeta };
}

export function reportIndexes(scope: ScanScope, { used, damaged }: CandidateFinder): void {
  for (const [name, { message }] of damaged) {
    scope.stages.push({ name, unit: "files", before: 0, kept: 0, distrust: message });
  }
  scope.indexes.push(...[...used].sort().filter((name) => !scope.indexes.includes(name)));
}

/**
 * The first schema since which keys of the field mean what they do today; 0 if they always did. An index does not
 * record its keys' type, so one that may have been built earlier cannot be read.
 */
export async function keyTypeStableSince(field: Field, scope: ScanScope): Promise<number> {
  const types = (await schemasSoFar(scope)).map(({ fields }) => fields.find(({ id }) => id === field.id)?.type);
  return Math.max(
    0,
    types.findLastIndex((type, id) => changesKeys(types[id - 1], type)),
  );
}

/** An update that was let through stays in the table when the option is changed back. */
export async function everIgnoredUpdates(scope: ScanScope): Promise<boolean> {
  return [scope, ...(await schemasSoFar(scope))].some(({ settings }) => settings.columnUpdateAction === "ignore");
}

async function schemasSoFar(scope: ScanScope): Promise<TableSchema[]> {
  return [...(await loadAll([...Array(scope.schema.id).keys()], (id) => scope.loadSchema(id))), scope.schema];
}

function changesKeys(from: DataType | undefined, to: DataType | undefined): boolean {
  if (from === undefined || to === undefined) return false;
  // A decimal's encoding depends on its precision.
  return !keepsValues(from, to) || (from.kind === "decimal" && !keepsValues(to, from));
}

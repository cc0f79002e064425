// Which of the global indexes that are neither BTree nor bitmap a query uses, and what `explain` says of the others.
import type { Answer } from "@paimon-scan/reader/expression/answer";
import { fieldsOf } from "@paimon-scan/reader/predicate/predicate";
import type { GlobalIndexMeta, IndexManifestEntry } from "../manifest/entry.ts";
import type { ScanScope } from "../scan/scope.ts";
import { isSortedIndexType } from "./search-file.ts";

/** Candidates are held and sorted on the calling thread. */
export const MAX_APPROXIMATE_ROWS = 10_000;

export type GlobalIndexEntry = IndexManifestEntry & { globalIndex: GlobalIndexMeta };

/** The `ivf-flat` files to search. */
export async function sortOutIndexes(scope: ScanScope): Promise<GlobalIndexEntry[]> {
  const { predicate, answer } = scope.query;
  const subject = answer?.search?.subject;
  const searched = subject?.op === "column" ? [subject.field] : [];
  const fields = [...searched, ...fieldsOf(predicate)];
  const usable: GlobalIndexEntry[] = [];
  for (const entry of await scope.indexEntries()) {
    const { indexType, globalIndex } = entry;
    const field = globalIndex && !isSortedIndexType(indexType) && fields.find(({ id }) => id === globalIndex.fieldId);
    if (!field || (indexType === "ivf-flat" && field !== searched[0])) continue;
    const reason = indexType === "ivf-flat" ? obstacleTo(answer as Answer, scope) : "this type of index is not read";
    if (reason) passOver(scope, `${indexType}(${field.name})`, reason);
    else usable.push({ ...entry, globalIndex });
  }
  return usable;
}

function obstacleTo({ search, limit = 0 }: Answer, { settings, schema }: ScanScope): string | undefined {
  if (!search?.approximate) return "the search is not approximate";
  if (!settings.globalIndexes) return "global-index.enabled is false";
  if (schema.primaryKeys.length > 0) return "the vector indexes of a primary-key table are not read";
  return limit > MAX_APPROXIMATE_ROWS ? `k is above ${MAX_APPROXIMATE_ROWS}` : undefined;
}

export function passOver({ stages }: ScanScope, name: string, reason: string): void {
  if (stages.some((stage) => stage.name === name && stage.passedOver === reason)) return;
  stages.push({ name, unit: "files", before: 0, kept: 0, passedOver: reason });
}

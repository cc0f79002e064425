import { keepsValues } from "@paimon-scan/reader/cast/type-change";
import { statsAsRead } from "@paimon-scan/reader/predicate/altered-times";
import type { ColumnStats } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { readStats } from "../manifest/stats.ts";
import type { ProjectedSchemaCache } from "./projected-schemas.ts";
import { type RowIdGroup, spansGroup } from "./row-groups.ts";
import { isRow } from "./written-columns.ts";

/**
 * What a group's statistics say of one of the filter's fields; undefined if nothing certain. Only the newest file that
 * holds the field counts, even if it has no statistics: an older file's values are no longer the rows'.
 */
export function groupStats(group: RowIdGroup, field: Field, schemas: ProjectedSchemaCache): ColumnStats | undefined {
  const { files, sideFiles } = group;
  const rowCount = group.end - group.start;
  if (sideFiles.some((file) => schemas.of(file).fields.has(field.id))) return undefined;
  // Several files may share a ROW's members, and it is null only where it is in all of them.
  if (isRow(field.type) && files.filter((file) => schemas.of(file).fields.has(field.id)).length > 1) return undefined;
  for (let i = 0; i < files.length; i++) {
    const provider = files[i];
    const state = schemas.of(provider).states.get(field.id);
    if (state?.kind === "absent") continue;
    if (state?.kind !== "stats" || !keepsValues(state.field.type, field.type)) return undefined;
    if (!spansGroup(provider, group)) return undefined;
    for (let j = i + 1; j < files.length && files[j].maxSequence === provider.maxSequence; j++) {
      if (schemas.of(files[j]).fields.has(field.id)) return undefined;
    }
    const { type } = state.field;
    return statsAsRead(readStats(provider.valueStats, state.position, type, rowCount), type, provider.fileName);
  }
  return { rowCount, nullCount: rowCount };
}

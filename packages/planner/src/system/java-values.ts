// Partitions, keys and statistics, as Java's system tables spell them.

import { hasCode, ifWellFormed } from "@paimon-scan/base/errors";
import { castColumn, needsCast } from "@paimon-scan/reader/cast/cast-column";
import { javaText } from "@paimon-scan/reader/cast/java-text";
import { columnFromValues, valueAt } from "@paimon-scan/reader/column/values";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { isRowScalar, readRowField, tryReadRow } from "../binary-row/read.ts";
import { type ProjectedSchema, ProjectedSchemaCache } from "../evolution/projected-schemas.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { legacyText } from "../paths/partition-names.ts";
import type { ScanScope } from "../scan/scope.ts";

/** Such as `{2024-01-02, Oslo}`. */
export function partitionText(fields: readonly Field[], values: readonly (Scalar | null)[]): string {
  return `{${fields.map(({ type }, i) => javaText(values[i], type)).join(", ")}}`;
}

/** Absent if the row is not one of these fields. */
export function storedPartitionText(fields: readonly Field[], row: Uint8Array): string | undefined {
  const values = tryReadRow(row, fields);
  return values && partitionText(fields, values);
}

/** Spells the keys and statistics of one snapshot's files. What cannot be decoded is null. */
export class FileTexts {
  private readonly fields: Field[];
  private readonly projections: ProjectedSchemaCache;

  constructor(private readonly scope: ScanScope) {
    this.fields = scope.schema.fields.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    this.projections = new ProjectedSchemaCache((id) => scope.schemaOf(id), this.fields);
  }

  /** Such as `[7, Oslo]`. */
  key(entry: ManifestEntry, end: "minKey" | "maxKey"): string | undefined {
    const fields = sortKeyOf(this.scope.schemaOf(entry.schemaId));
    const values = fields.length === 0 ? undefined : tryReadRow(entry[end], fields);
    return values && `[${values.map((value, i) => valueText(value, fields[i].type)).join(", ")}]`;
  }

  /** Such as `{city=0, id=2}`. */
  nullCounts(entry: ManifestEntry): string {
    const states = this.statesOf(entry);
    const { nullCounts } = entry.valueStats;
    return this.byName(({ id }) => {
      const state = states.get(id);
      const count = state?.kind === "stats" ? nullCounts[state.position] : state?.kind === "absent" && entry.rowCount;
      return Number.isInteger(count) ? String(count) : "null";
    });
  }

  bounds(entry: ManifestEntry, end: "minValues" | "maxValues"): string {
    const states = this.statesOf(entry);
    const row = entry.valueStats[end];
    return this.byName(({ id, type }) => {
      const state = states.get(id);
      if (state?.kind !== "stats" || !isRowScalar(state.field.type)) return "null";
      const written = state.field.type;
      const value = ifWellFormed(() => readRowField(row, state.position, written)) ?? null;
      return valueText(needsCast(written, type) ? recast(value, written, type) : value, type);
    });
  }

  /** By the layout alone, so that statistics are shown even where planning would not trust them. */
  private statesOf({ schemaId, writtenColumns, statsColumns }: ManifestEntry): ProjectedSchema["states"] {
    return this.projections.of({ schemaId, writtenColumns, statsColumns }).states;
  }

  private byName(textOf: (field: Field) => string): string {
    return `{${this.fields.map((field) => `${field.name}=${textOf(field)}`).join(", ")}}`;
  }
}

/** Of bytes, Java gives their address in memory. */
function valueText(value: Scalar | null, type: DataType): string {
  if (value === null) return "null";
  return type.kind === "binary" ? Buffer.from(value as Uint8Array).toString("hex") : legacyText(value, type);
}

/** A bound that was cut short may be no value of the new type. */
function recast(value: Scalar | null, from: DataType, to: DataType): Scalar | null {
  try {
    return valueAt(castColumn(columnFromValues(from, [value]), from, to), to, 0) as Scalar | null;
  } catch (error) {
    if (hasCode(error, "UNSUPPORTED")) return null;
    throw error;
  }
}

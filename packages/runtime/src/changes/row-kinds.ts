import { corrupt } from "@paimon-scan/base/errors";
import type { Batch, BytesColumn, FixedColumn } from "@paimon-scan/reader/column/column";
import { outputFields } from "@paimon-scan/reader/expression/answer";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { Split } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { VALUE_KIND } from "@paimon-scan/reader/types/system-fields";

export const ROW_KIND: Field = { id: VALUE_KIND.id, name: "_ROW_KIND", type: { kind: "string", nullable: false } };
/** Two bytes for each stored kind. */
const KIND_NAMES = Buffer.from("+I-U+U-D");

/** Where the first column of a scan of changes comes from. The rows of a state are all inserts, whatever wrote them. */
export type RowKinds = "stored" | "inserts";

export function rowKindsOf(columns: readonly Field[], splits: readonly Split[]): RowKinds | undefined {
  if (!hasRowKind(columns)) return undefined;
  return splits.some(holdsChanges) ? "stored" : "inserts";
}

export function holdsChanges({ kind }: Split): boolean {
  return kind === "changes" || kind === "diff" || kind === "bag";
}

function hasRowKind([first]: readonly Field[]): boolean {
  return first?.id === ROW_KIND.id && first.name === ROW_KIND.name;
}

/** The columns with their row kinds spelled out. */
export function shownFields(columns: Field[]): Field[] {
  return hasRowKind(columns) ? columns.with(0, ROW_KIND) : columns;
}

/** The columns as the caller sees them. */
export function resultFields({ columns, outputs }: Query): Field[] {
  return outputs ? outputFields(outputs) : shownFields(columns);
}

/** The columns to read. */
export function storedFields(columns: Field[], rowKinds: RowKinds | undefined): Field[] {
  return rowKinds === "inserts" ? columns.slice(1) : columns;
}

/** Spells out the row kinds of a batch that was read with `storedFields`. */
export function withKindNames({ rowCount, columns }: Batch, rowKinds: RowKinds): Batch {
  if (rowKinds === "inserts") return { rowCount, columns: [kindNames(new Int8Array(rowCount)), ...columns] };
  return { rowCount, columns: columns.with(0, kindNames((columns[0] as FixedColumn).values as Int8Array)) };
}

function kindNames(kinds: Int8Array): BytesColumn {
  const { length } = kinds;
  const offsets = new Int32Array(length + 1);
  const data = new Uint8Array(2 * length);
  for (let row = 0; row < length; row++) {
    const kind = kinds[row];
    if (kind >>> 0 > 3) throw corrupt(`A row has the unknown kind ${kind}.`);
    data[2 * row] = KIND_NAMES[2 * kind];
    data[2 * row + 1] = KIND_NAMES[2 * kind + 1];
    offsets[row + 1] = 2 * row + 2;
  }
  return { layout: "bytes", length, validity: null, offsets, data };
}

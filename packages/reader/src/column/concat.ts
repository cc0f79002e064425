import { bytesOf } from "@paimon-scan/base/bytes";
import { checkLimit } from "@paimon-scan/base/limits";
import { spares } from "@paimon-scan/base/spares";
import { allocateBitmap, copyBits, setBits } from "./bitmap.ts";
import {
  type Batch,
  type BytesColumn,
  type Column,
  type FixedColumn,
  fixedLike,
  type ListColumn,
  type StructColumn,
  viewAs,
} from "./column.ts";

/** Joins one or more columns of one type, end to end. */
export function concatColumns(parts: readonly Column[]): Column {
  const first = parts[0];
  if (parts.length === 1) return first;
  const length = parts.reduce((total, part) => total + part.length, 0);
  const validity = concatValidity(parts, length);
  switch (first.layout) {
    case "fixed": {
      const bytes = concatBytes((parts as FixedColumn[]).map((part) => bytesOf(part.values)));
      return fixedLike(first, bytes, validity);
    }
    case "bytes": {
      const strings = parts as BytesColumn[];
      const offsets = concatOffsets(strings, length);
      return { layout: "bytes", length, validity, offsets, data: concatBytes(strings.map((part) => part.data)) };
    }
    case "list": {
      const lists = parts as ListColumn[];
      const offsets = concatOffsets(lists, length);
      return { layout: "list", length, validity, offsets, child: concatColumns(lists.map((part) => part.child)) };
    }
    case "struct": {
      const structs = parts as StructColumn[];
      const children = first.children.map((_, i) => concatColumns(structs.map((part) => part.children[i])));
      return { layout: "struct", length, validity, children };
    }
  }
}

export function concatBatches(batches: readonly Batch[]): Batch {
  return {
    rowCount: batches.reduce((total, batch) => total + batch.rowCount, 0),
    columns: batches[0].columns.map((_, i) => concatColumns(batches.map((batch) => batch.columns[i]))),
  };
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array {
  const joined = spares.allocate(parts.reduce((total, part) => total + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

function concatValidity(parts: readonly Column[], length: number): Uint8Array | null {
  if (parts.every((part) => part.validity === null)) return null;
  const validity = allocateBitmap(length);
  let at = 0;
  for (const part of parts) {
    if (part.validity) copyBits(part.validity, 0, part.length, validity, at);
    else setBits(validity, at, at + part.length);
    at += part.length;
  }
  return validity;
}

function concatOffsets(parts: readonly (BytesColumn | ListColumn)[], length: number): Int32Array {
  const offsets = viewAs(Int32Array, spares.allocate(4 * (length + 1)));
  offsets[0] = 0;
  let row = 0;
  let base = 0;
  for (const part of parts) {
    for (let i = 1; i <= part.length; i++) offsets[row + i] = base + part.offsets[i];
    row += part.length;
    base += part.offsets[part.length];
  }
  checkLimit("columnBytes", base, "The size of one column in a batch");
  return offsets;
}

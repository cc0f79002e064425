import { castColumn } from "../cast/cast-column.ts";
import { allocateFixed, type Column, type DictionaryColumn } from "../column/column.ts";
import { columnsByField } from "../expression/evaluate.ts";
import { wordsOf } from "../predicate/value-set.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import { type ColumnsReader, type RowSource, withColumnsFrom } from "../source/row-source.ts";
import type { Field } from "../types/data-type.ts";
import { narrowedRoots } from "../types/field-path.ts";
import { POSITION } from "../types/system-fields.ts";

const POSITION_BYTES = 8;

export function isDerived({ id, path }: Field): boolean {
  return path !== undefined || id === POSITION.id;
}

/** The source, with the fields that no file has by name: paths, which come from their leaves, and rows' positions. */
export function withDerivedColumns(source: RowSource): RowSource {
  return withColumnsFrom(source, async (fields, rows): Promise<ColumnsReader> => {
    const stored = narrowedRoots(fields.filter(({ id }) => id !== POSITION.id));
    const reader = stored.length === 0 ? undefined : await source.openColumns(stored, rows);
    // A whole column comes with the extractions that others want of its variants.
    const widened = fields.map(({ id, type }) => stored.find((root) => root.id === id && root.type !== type));
    const derive = <C extends Column | DictionaryColumn>(columns: C[] = [], part: RowSelection): (C | Column)[] => {
      const columnOf = columnsByField(stored, columns);
      return fields.map((field, i) => {
        if (field.id === POSITION.id) return positionsOf(part);
        return widened[i] ? castColumn(columnOf(field) as Column, widened[i].type, field.type) : columnOf(field);
      });
    };
    return {
      get bytesPerRow(): number {
        return (reader?.bytesPerRow ?? 0) + POSITION_BYTES;
      },
      heldBytes: reader?.heldBytes,
      ...(reader?.batchBytes !== undefined && { batchBytes: reader.batchBytes }),
      prefetch: (part, phase) => reader?.prefetch(part, phase),
      read: async (part) => derive(await reader?.read(part), part),
      readEncoded: async (part) => derive(await (reader?.readEncoded?.(part) ?? reader?.read(part)), part),
      close: () => reader?.close(),
    };
  });
}

function positionsOf({ bounds, count }: RowSelection): Column {
  const column = allocateFixed(POSITION.type, count);
  const words = wordsOf(column);
  for (let run = 0, at = 0; run < bounds.length; run += 2) {
    for (let row = bounds[run]; row < bounds[run + 1]; row++, at += 2) {
      words[at] = row;
      words[at + 1] = row / 2 ** 32;
    }
  }
  return column;
}

import { valueAt } from "../column/values.ts";
import { asExactText } from "../predicate/padding.ts";
import { allOf, anyOf, FALSE, type Predicate, TRUE } from "../predicate/predicate.ts";
import type { ReadContext } from "../scan/read-context.ts";
import type { DataFile, Slice, Split, TableLayout } from "../scan/split.ts";
import { openTableFile, type TableFile } from "../scan/table-file.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { Field } from "../types/data-type.ts";
import type { Scalar } from "../types/scalar.ts";
import { runsOf } from "./sorted-runs.ts";

export type Key = (Scalar | null)[];

/**
 * The keys of one share of a merge, as a filter. The shares meet at evenly spaced keys of the longest run, which each
 * reader looks up for itself, so every key is in exactly one.
 */
export async function keysOfSlice(
  { index, count }: Slice,
  keys: readonly Field[],
  split: Split,
  layout: TableLayout,
  context: ReadContext,
): Promise<Predicate> {
  const run = runsOf(split).reduce((longest, next) => (rowCountOf(next) > rowCountOf(longest) ? next : longest));
  const boundary = async (position: number): Promise<Key> => {
    let row = Math.floor((rowCountOf(run) * position) / count);
    let at = 0;
    for (; row >= run[at].rowCount; at++) row -= run[at].rowCount;
    // A deleted row's key serves as well as any.
    const { deletionVector, ...file } = run[at];
    return readKey(await openTableFile(file, split, layout, context), RowSelection.range(row, row + 1), keys);
  };
  const from = index === 0 ? undefined : await boundary(index);
  return keysBetween(keys, from, index === count - 1 ? undefined : await boundary(index + 1));
}

/** The keys from `from` up to, not including, `to`. */
export function keysBetween(fields: readonly Field[], from: Key | undefined, to: Key | undefined): Predicate {
  // Files are sorted by their keys' bytes, padding included.
  const exact = fields.map(asExactText);
  return allOf([from ? atLeast(exact, from) : TRUE, to ? below(exact, to) : TRUE]);
}

export function rowCountOf(run: readonly DataFile[]): number {
  return run.reduce((total, file) => total + file.rowCount, 0);
}

async function readKey(file: TableFile, row: RowSelection, keys: readonly Field[]): Promise<Key> {
  try {
    const reader = await file.openColumns(keys, row);
    const columns = await reader.read(row).finally(() => reader.close());
    return columns.map((column, i) => valueAt(column, keys[i].type, 0) as Scalar | null);
  } finally {
    file.close();
  }
}

// Keys are ordered column by column, with nulls first.

function atLeast([field, ...fields]: readonly Field[], [value, ...values]: Key): Predicate {
  if (field === undefined) return TRUE;
  const above: Predicate = value === null ? { op: "isNotNull", field } : { op: "gt", field, value };
  return anyOf([above, allOf([equalTo(field, value), atLeast(fields, values)])]);
}

function below([field, ...fields]: readonly Field[], [value, ...values]: Key): Predicate {
  if (field === undefined) return FALSE;
  const less: Predicate[] = value === null ? [] : [{ op: "lt", field, value }, equalTo(field, null)];
  return anyOf([...less, allOf([equalTo(field, value), below(fields, values)])]);
}

function equalTo(field: Field, value: Scalar | null): Predicate {
  return value === null ? { op: "isNull", field } : { op: "eq", field, value };
}

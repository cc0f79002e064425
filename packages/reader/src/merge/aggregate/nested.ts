import { PaimonScanError } from "@paimon-scan/base/errors";
import { COLUMN, columnOptionName } from "@paimon-scan/base/option-table";
import type { NestedRules } from "../../scan/merge-rules.ts";
import type { Field } from "../../types/data-type.ts";
import { compareScalars, type Scalar, type Value } from "../../types/scalar.ts";
import type { Rule } from "./aggregator.ts";
import { identityOf } from "./collections.ts";

// Functions that treat an array of rows as a small table.

type Row = Value[];
type Table = (Row | null)[];

/** Gives the rows that take part, each with the identity of its key. */
function keyer({ name }: Field, { keyPositions, onNullKey }: NestedRules): (table: Table | null) => [string, Row][] {
  const keyRow = (row: Row): [string, Row][] => {
    const key = keyPositions.map((position) => row[position]);
    if (onNullKey === "merge" || !key.includes(null)) return [[identityOf(key), row]];
    if (onNullKey === "ignore") return [];
    const option = columnOptionName(name, COLUMN.onNullKey);
    const message = `A nested key of column "${name}" is null, which ${option} forbids.`;
    throw new PaimonScanError("MERGE_FAILED", message, { option });
  };
  return (table) => rowsOf(table).flatMap(keyRow);
}

function rowsOf(table: Table | null): Row[] {
  return (table ?? []).filter((row) => row !== null);
}

export function nestedUpdate(field: Field, nested: NestedRules): Rule<Table> {
  return nested.keyPositions.length === 0 ? appendRows(nested.countLimit) : upsertRows(field, nested);
}

function appendRows(countLimit: number): Rule<Table> {
  return {
    add: (current, input) => {
      const room = countLimit - (current?.length ?? 0);
      if (input === null || (current !== null && room <= 0)) return current;
      return [...rowsOf(current), ...rowsOf(input).slice(0, room)];
    },
    retract: (current, input) => {
      if (current === null || input === null) return current;
      const retracted = new Set(input.map(identityOf));
      return rowsOf(current).filter((row) => !retracted.has(identityOf(row)));
    },
  };
}

function upsertRows(field: Field, nested: NestedRules): Rule<Table> {
  const { sequencePositions, countLimit } = nested;
  const keyed = keyer(field, nested);
  const upsert = (rows: Map<string, Row>, table: Table | null, limit: number): Map<string, Row> => {
    for (const [key, row] of keyed(table)) {
      const known = rows.get(key);
      if (known ? compareAt(sequencePositions, row, known) >= 0 : rows.size < limit) rows.set(key, row);
    }
    return rows;
  };
  return {
    add: (current, input) => {
      if (input === null) return current;
      return [...upsert(upsert(new Map(), current, Number.POSITIVE_INFINITY), input, countLimit).values()];
    },
    retract: (current, input) => {
      if (current === null || input === null) return current;
      const rows = new Map(keyed(current));
      for (const [key] of keyed(input)) rows.delete(key);
      return [...rows.values()];
    },
  };
}

function compareAt(positions: readonly number[], left: Row, right: Row): number {
  for (const position of positions) {
    const [a, b] = [left[position], right[position]];
    const difference =
      a === null || b === null ? +(a !== null) - +(b !== null) : compareScalars(a as Scalar, b as Scalar);
    if (difference !== 0) return difference;
  }
  return 0;
}

export function nestedPartialUpdate(field: Field, nested: NestedRules): Rule<Table> {
  const keyed = keyer(field, nested);
  return {
    add: (current, input) => {
      if (input === null) return current;
      const rows = new Map<string, Row>();
      for (const [key, row] of [...keyed(current), ...keyed(input)]) {
        const known = rows.get(key);
        rows.set(key, known ? row.map((value, position) => value ?? known[position]) : row);
      }
      return [...rows.values()];
    },
  };
}

import type { Table } from "../../packages/runtime/src/api/types.ts";
import type { ExpectedRead } from "../../test/support/expected.ts";
import { canonicalRows } from "../../test/support/expected-arrow.ts";
import type { Row } from "../../test/support/expected-values.ts";

/** Java's own diff leaves out deletes, so ours is judged by where it leads from Java's earlier state. */
export async function applyDiff(table: Table, earlier: ExpectedRead, later: ExpectedRead): Promise<Row[]> {
  const keyOf = keysOf(table, earlier);
  const rows = new Map(earlier.rows.map((row) => [keyOf(row), row]));
  const diff = table.changes({ from: Number(earlier.at.snapshot), to: later.at.snapshot, mode: "diff" });
  for (const [kind, ...row] of await canonicalRows(diff)) {
    if (kind === "+I" || kind === "+U") rows.set(keyOf(row), row);
    else rows.delete(keyOf(row));
  }
  return [...rows.values()];
}

/** ORC cuts a CHAR's padding and moves some times, after which Java's writer misses a key and stores it again. */
export function repeatsKeys(table: Table, read: ExpectedRead): boolean {
  return new Set(read.rows.map(keysOf(table, read))).size < read.rows.length;
}

function keysOf({ schema }: Table, { fields }: ExpectedRead): (row: Row) => string {
  const positions = [...schema.primaryKeys, ...schema.partitionKeys].map((key) =>
    fields.findIndex(({ name }) => name === key),
  );
  return (row) => JSON.stringify(positions.map((at) => row[at]));
}

import type { Table } from "../../packages/runtime/src/api/types.ts";
import type { ExpectedRead } from "../../test/support/expected.ts";
import { canonicalRows } from "../../test/support/expected-arrow.ts";
import type { Row } from "../../test/support/expected-values.ts";
import { lineOf, Mirror } from "../../test/support/mirror.ts";

/** Java's own diff leaves out deletes, so ours is judged by where it leads from Java's earlier state. */
export async function applyDiff(table: Table, earlier: ExpectedRead, later: ExpectedRead): Promise<Row[]> {
  const mirror = new Mirror({ key: keyPositions(table, earlier) }, earlier.rows);
  const diff = table.changes({ from: Number(earlier.at.snapshot), to: later.at.snapshot, mode: "diff" });
  mirror.apply(await canonicalRows(diff));
  return mirror.rows();
}

/** ORC cuts a CHAR's padding and moves some times, after which Java's writer misses a key and stores it again. */
export function repeatsKeys(table: Table, read: ExpectedRead): boolean {
  return repeats(read.rows, keyPositions(table, read));
}

export function repeats(rows: Row[], key: number[]): boolean {
  return new Set(rows.map((row) => lineOf(row, key))).size < rows.length;
}

function keyPositions({ schema }: Table, { fields }: ExpectedRead): number[] {
  return [...schema.primaryKeys, ...schema.partitionKeys].map((key) => fields.findIndex(({ name }) => name === key));
}

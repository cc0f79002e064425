import { withPauses } from "@paimon-scan/base/steps";
import type { Batch } from "../column/column.ts";
import { takeBatch } from "../column/take.ts";
import { constantColumn } from "../column/values.ts";
import { positionsOfOnes } from "../merge/pick-rows.ts";
import { DELETE, INSERT } from "../merge/records.ts";
import { tallyPasses } from "../scan/merge-memory.ts";
import type { Query, ReadContext } from "../scan/read-context.ts";
import type { Split, TableLayout } from "../scan/split.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { type Fingerprints, fingerprintsOf, groupOf, Tally } from "./tally.ts";
import { touchedRows } from "./touched-rows.ts";

/** The removed or the added rows between two bags of rows. Those that are equal in the query's columns cancel out. */
export async function* readBag(
  split: Split & { kind: "bag" },
  layout: TableLayout,
  query: Query,
  context: ReadContext,
  read: (part: Split, query: Query) => AsyncIterable<Batch>,
): AsyncGenerator<Batch> {
  const isRemoval = split.part === "removals";
  const values = { columns: query.columns.filter(({ id }) => id !== VALUE_KIND.id), predicate: query.predicate };
  const sides = await touchedRows(split, layout, values, context);
  const [own, other] = isRemoval ? sides : sides.toReversed();
  async function* batchesOf(parts: readonly Split[]): AsyncGenerator<Batch> {
    for (const part of parts) yield* read(part, values);
  }
  const withKind = ({ rowCount, columns }: Batch): Batch => {
    const kinds = constantColumn(VALUE_KIND.type, isRemoval ? DELETE : INSERT, rowCount);
    let next = 0;
    return { rowCount, columns: query.columns.map(({ id }) => (id === VALUE_KIND.id ? kinds : columns[next++])) };
  };
  if (own.rowCount === 0 || other.rowCount === 0) {
    for await (const batch of batchesOf(own.splits)) yield withKind(batch);
    return;
  }

  const passes = tallyPasses(Math.min(own.rowCount, other.rowCount), context);
  for (let pass = 0; pass < passes; pass++) {
    const tally = new Tally();
    const visit = async (batch: Batch, keeps: (prints: Fingerprints, row: number) => unknown): Promise<Uint8Array> => {
      const prints = await withPauses(fingerprintsOf(batch), context.pause);
      return new Uint8Array(batch.rowCount).map(
        (_, row) => +(groupOf(prints, row, passes) === pass && !!keeps(prints, row)),
      );
    };
    // Only the smaller side is tallied.
    const talliesOwn = own.rowCount < other.rowCount;
    for await (const batch of batchesOf((talliesOwn ? own : other).splits)) await visit(batch, tally.add.bind(tally));
    for await (const batch of batchesOf(talliesOwn ? other.splits : [])) await visit(batch, tally.take.bind(tally));
    for await (const batch of batchesOf(own.splits)) {
      const unmatched = positionsOfOnes(await visit(batch, (prints, row) => tally.take(prints, row) === talliesOwn));
      if (unmatched.length > 0) yield withKind(takeBatch(batch, unmatched));
    }
  }
}

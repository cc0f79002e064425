import { withPauses } from "@paimon-scan/base/steps";
import type { Batch } from "../column/column.ts";
import { takeBatch } from "../column/take.ts";
import { constantColumn } from "../column/values.ts";
import { DELETE, INSERT } from "../merge/records.ts";
import { inTurn, REMOTE_FILES_AT_ONCE } from "../scan/in-turn.ts";
import { tallyPasses } from "../scan/merge-memory.ts";
import type { Query, ReadContext } from "../scan/read-context.ts";
import type { Split, TableLayout } from "../scan/split.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { type Fingerprints, fingerprintsOf, Tally } from "./tally.ts";
import { touchedRows } from "./touched-rows.ts";

/** A batch is copied and hashed, and several files may be under way. */
const BATCH_BYTES = 4 * 1024 * 1024;

/** The removed or the added rows between two bags of rows. Those that are equal in the query's columns cancel out. */
export async function* readBag(
  split: Split & { kind: "bag" },
  layout: TableLayout,
  query: Query,
  context: ReadContext,
  read: (part: Split, query: Query, context: ReadContext) => AsyncGenerator<Batch>,
): AsyncGenerator<Batch> {
  const isRemoval = split.part === "removals";
  const values = { columns: query.columns.filter(({ id }) => id !== VALUE_KIND.id), predicate: query.predicate };
  const sides = await touchedRows(split, layout, values, context);
  const [own, other] = isRemoval ? sides : sides.toReversed();
  const atOnce = context.remote ? REMOTE_FILES_AT_ONCE : 1;
  const batchesOf = (parts: readonly Split[]): AsyncGenerator<Batch> =>
    inTurn(
      parts.map((part) => read(part, values, { ...context, batchBytes: BATCH_BYTES })),
      atOnce,
    );
  const withKind = ({ rowCount, columns }: Batch): Batch => {
    const kinds = constantColumn(VALUE_KIND.type, isRemoval ? DELETE : INSERT, rowCount);
    let next = 0;
    return { rowCount, columns: query.columns.map(({ id }) => (id === VALUE_KIND.id ? kinds : columns[next++])) };
  };
  if (own.rowCount === 0 || other.rowCount === 0) {
    for await (const batch of batchesOf(own.splits)) yield withKind(batch);
    return;
  }

  // Only the smaller side is tallied.
  const talliesOwn = own.rowCount < other.rowCount;
  const tallied = talliesOwn ? own : other;
  const count = tallyPasses(tallied.rowCount, context);
  const printsOf = (batch: Batch): Promise<Fingerprints> => withPauses(fingerprintsOf(batch), context.pause);
  for (let index = 0; index < count; index++) {
    const tally = new Tally(values.predicate.op === "true" ? tallied.rowCount / count : 0, { index, count });
    for await (const batch of batchesOf(tallied.splits)) tally.addAll(await printsOf(batch));
    for await (const batch of batchesOf(talliesOwn ? other.splits : [])) tally.takeAll(await printsOf(batch), true);
    for await (const batch of batchesOf(own.splits)) {
      const unmatched = tally.takeAll(await printsOf(batch), talliesOwn);
      if (unmatched.length > 0) yield withKind(takeBatch(batch, unmatched));
    }
  }
}

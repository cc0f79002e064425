import { withPauses } from "@paimon-scan/base/steps";
import type { Batch, FixedColumn } from "../column/column.ts";
import { takeBatch } from "../column/take.ts";
import { columnsByField } from "../expression/evaluate.ts";
import { positionsOfOnes } from "../merge/pick-rows.ts";
import { retracts } from "../merge/records.ts";
import { TRUE } from "../predicate/predicate.ts";
import type { Query, ReadContext } from "../scan/read-context.ts";
import type { ChangePart, TableLayout } from "../scan/split.ts";
import { sortKeyOf } from "../scan/split-keys.ts";
import { distinctFields } from "../types/data-type.ts";
import { VALUE_KIND } from "../types/system-fields.ts";
import { type Fingerprints, fingerprintsOf, Tally } from "./tally.ts";

/**
 * Of one bucket's changes, all those of the keys that end in a retraction, or all the others. With every bucket's
 * removals first, a key leaves one partition before it enters another, and its changes within each keep their order.
 */
export async function* readChangePart(
  part: ChangePart,
  layout: TableLayout,
  query: Query,
  { pause }: ReadContext,
  read: (query: Query) => AsyncIterable<Batch>,
): AsyncGenerator<Batch> {
  const keys = sortKeyOf(layout);
  const printsOf = ({ rowCount, columns }: Batch): Promise<Fingerprints> =>
    withPauses(fingerprintsOf({ rowCount, columns: columns.slice(0, keys.length) }), pause);
  const removed = new Tally();
  for await (const batch of read({ columns: [...keys, VALUE_KIND], predicate: TRUE })) {
    const prints = await printsOf(batch);
    const kinds = (batch.columns[keys.length] as FixedColumn).values as Int8Array;
    for (let row = 0; row < batch.rowCount; row++) {
      removed.take(prints, row);
      if (retracts(kinds[row])) removed.add(prints, row);
    }
  }
  const fields = distinctFields([...keys, ...query.columns]);
  for await (const batch of read({ columns: fields, predicate: query.predicate })) {
    const prints = await printsOf(batch);
    const { rowCount } = batch;
    const kept = new Uint8Array(rowCount).map((_, row) => +(removed.has(prints, row) === (part === "removals")));
    const columns = query.columns.map(columnsByField(fields, batch.columns));
    if (kept.includes(1)) yield takeBatch({ rowCount, columns }, positionsOfOnes(kept));
  }
}

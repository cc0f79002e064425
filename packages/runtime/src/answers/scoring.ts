// A search ranks its rows by a column that no file has. The workers make it, and let go of the vectors at once.
import { spares } from "@paimon-scan/base/spares";
import type { Steps } from "@paimon-scan/base/steps";
import { type Batch, buffersOf, type FixedColumn, type ListColumn } from "@paimon-scan/reader/column/column";
import { indexRange, takeBatch } from "@paimon-scan/reader/column/take";
import { SCORE, type Search } from "@paimon-scan/reader/expression/answer";
import { columnsByField, evaluate } from "@paimon-scan/reader/expression/evaluate";
import { scoreColumn } from "@paimon-scan/reader/expression/scores";
import { inputsOf } from "@paimon-scan/reader/predicate/predicate";
import { distinctFields, type Field } from "@paimon-scan/reader/types/data-type";
import { POSITION } from "@paimon-scan/reader/types/system-fields";

/** By origin, then by position. */
export type KnownScores = Map<number, number>[];

export interface Scoring {
  /** The winners' scores are known, so their vectors need not be read again. */
  by: Search | KnownScores;
  /** The columns of the ranked rows, with the score among them. */
  fields: Field[];
}

/** What must be read to make the ranked rows. */
export function inputsOfScoring({ by, fields }: Scoring): Field[] {
  const stored = fields.filter(({ id }) => id !== SCORE.id);
  return distinctFields([...stored, ...(Array.isArray(by) ? [POSITION] : inputsOf(by.subject))]);
}

/** The rows that have a score. It uses up the batch, which has `inputs`. */
export function* scored(scoring: Scoring, inputs: readonly Field[], batch: Batch, origin: number): Steps<Batch> {
  const { by, fields } = scoring;
  const { rowCount } = batch;
  const columnOf = columnsByField(inputs, batch.columns);
  const values = Array.isArray(by)
    ? knownScores(by[origin], columnOf(POSITION) as FixedColumn)
    : scoreColumn((yield* evaluate(by.subject, columnOf, rowCount)) as ListColumn, by);
  const scores: FixedColumn = { layout: "fixed", length: rowCount, validity: null, width: 8, values };
  const all = { rowCount, columns: fields.map((field) => (field.id === SCORE.id ? scores : columnOf(field))) };
  const kept = buffersOf(all);
  spares.reclaim(buffersOf(batch).filter((buffer) => !kept.includes(buffer)));
  if (!values.includes(Number.NaN)) return all;
  const rows = indexRange(0, rowCount).filter((row) => !Number.isNaN(values[row]));
  return takeBatch(all, rows);
}

function knownScores(byPosition: ReadonlyMap<number, number>, { values }: FixedColumn): Float64Array {
  return Float64Array.from(values as BigInt64Array, (position) => byPosition.get(Number(position)) as number);
}

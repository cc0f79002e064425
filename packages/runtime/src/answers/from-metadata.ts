import type { Steps } from "@paimon-scan/base/steps";
import type { Plan } from "@paimon-scan/planner/plan";
import { knownRowCount, settledLayouts } from "@paimon-scan/planner/row-count";
import type { Batch } from "@paimon-scan/reader/column/column";
import { columnFromValues } from "@paimon-scan/reader/column/values";
import { type Aggregate, evaluateAll, type Grouping } from "@paimon-scan/reader/expression/answer";
import { provenanceOf } from "@paimon-scan/reader/foreign/provenance";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { inputsOf } from "@paimon-scan/reader/predicate/predicate";
import type { Split } from "@paimon-scan/reader/scan/split";
import type { DataType, Field } from "@paimon-scan/reader/types/data-type";
import { isInteger } from "@paimon-scan/reader/types/integer-range";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { statesOfCounts } from "./accumulators.ts";
import { partialGroups } from "./grouper.ts";
import { canonical } from "./sort-keys.ts";

const SPLITS_PER_RUN = 512;

/** The groups of the splits for which the manifest tells every key and aggregate exactly, and the other splits. */
export function* groupsFromMetadata(
  plan: Plan,
  { keys, aggregates }: Grouping,
): Steps<{ runs: Batch[]; unknown: Split[] }> {
  const inputs = inputsOf(...keys);
  const isSettled = settledLayouts(plan);
  const runs: Batch[] = [];
  const unknown: Split[] = [];
  for (let start = 0; start < plan.splits.length; start += SPLITS_PER_RUN) {
    const known: (Scalar | null)[][] = [];
    for (const split of plan.splits.slice(start, start + SPLITS_PER_RUN)) {
      const rows = isSettled[split.layout]
        ? knownRowCount(split, plan.layouts[split.layout].primaryKeys.length > 0)
        : undefined;
      if (rows === 0) continue;
      const values = rows && [
        ...inputs.map((field) => partitionValueOf(field, split, plan)),
        ...aggregates.map((aggregate) => stateOf(aggregate, split, rows, plan)),
      ];
      if (values && !values.includes(undefined)) known.push(values as (Scalar | null)[]);
      else unknown.push(split);
    }
    yield;
    if (known.length === 0) continue;
    const valuesAt = (position: number): (Scalar | null)[] => known.map((values) => values[position]);
    const rows = { rowCount: known.length, columns: inputs.map(({ type }, i) => columnFromValues(type, valuesAt(i))) };
    const { columns } = yield* evaluateAll(
      keys.map((expression) => ({ expression })),
      inputs,
      rows,
    );
    const states = aggregates.map(({ kind, type }, i) => {
      const values = valuesAt(inputs.length + i);
      return kind === "count" ? statesOfCounts(Float64Array.from(values as number[])) : columnFromValues(type, values);
    });
    runs.push(
      yield* partialGroups(
        columns.map((column, i) => canonical(column, keys[i].type)),
        states,
        known.length,
      ),
    );
  }
  return { runs, unknown };
}

function partitionValueOf({ id }: Field, { partition, layout }: Split, { layouts }: Plan): Scalar | null | undefined {
  const { fields, partitionKeys } = layouts[layout];
  const position = partitionKeys.findIndex((name) => fields.some((field) => field.id === id && field.name === name));
  return position < 0 ? undefined : partition[position];
}

/** A count, or a least or greatest value. */
function stateOf({ kind, argument }: Aggregate, split: Split, rows: number, plan: Plan): Scalar | null | undefined {
  if (!argument) return rows;
  if (argument.op !== "column" || (kind !== "count" && kind !== "min" && kind !== "max")) return undefined;
  const shared = partitionValueOf(argument.field, split, plan);
  if (shared !== undefined) return kind === "count" ? (shared === null ? 0 : rows) : shared;
  const [file, ...others] = split.files;
  const { columns, isExact } = plan.fileStats?.get(file.path) ?? {};
  const stats = columns?.get(argument.field.id);
  const isWhole = others.length === 0 && rows === file.rowCount;
  const isTrusted = isExact && provenanceOf(file) === "paimon" && extensionOf(file.path) === "parquet";
  if (!isWhole || !isTrusted || stats?.nullCount === undefined) return undefined;
  if (kind === "count") return rows - stats.nullCount;
  return stats.nullCount === rows ? null : hasExactBounds(argument.type) ? stats[kind] : undefined;
}

/** The bounds of texts may be cut short, and those of floats leave NaN out. */
function hasExactBounds(type: DataType): boolean {
  return (
    isInteger(type) ||
    type.kind === "date" ||
    type.kind === "decimal" ||
    (type.kind === "timestamp" && type.precision <= 6)
  );
}

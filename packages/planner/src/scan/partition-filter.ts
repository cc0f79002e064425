import { passes } from "@paimon-scan/reader/expression/evaluate";
import { judge } from "@paimon-scan/reader/predicate/judge";
import { testScalar } from "@paimon-scan/reader/predicate/meaning";
import { inputsOf, isLeaf, mapLeaves, type Predicate, TRUE } from "@paimon-scan/reader/predicate/predicate";
import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import type { ManifestMeta } from "../manifest/manifest-list.ts";
import { readStats } from "../manifest/stats.ts";

/** What the predicate asks of these fields alone. Every row that passes the predicate passes this. */
export function restrictTo(predicate: Predicate, fields: readonly Field[]): Predicate {
  const ids = new Set(fields.map((field) => field.id));
  const own = <P extends Predicate>(part: P): Predicate =>
    inputsOf(part).every(({ id }) => ids.has(id)) ? part : TRUE;
  return mapLeaves(predicate, (leaf) => (ids.has(leaf.field.id) ? leaf : TRUE), own);
}

export class PartitionFilter {
  private readonly predicate: Predicate;

  constructor(
    predicate: Predicate,
    private readonly fields: readonly Field[],
  ) {
    this.predicate = restrictTo(predicate, fields);
  }

  /** Exact for a predicate on partition keys alone. */
  accepts(values: readonly (Scalar | null)[], predicate = this.predicate): boolean {
    if (isLeaf(predicate)) return testScalar(predicate, values[this.positionOf(predicate.field)]);
    if (predicate.op === "residual") return passes(predicate, (field) => values[this.positionOf(field)]) ?? true;
    if (predicate.op === "true" || predicate.op === "false") return predicate.op === "true";
    const accepts = (child: Predicate): boolean => this.accepts(values, child);
    return predicate.op === "and" ? predicate.children.every(accepts) : predicate.children.some(accepts);
  }

  mayAccept({ partitionStats }: ManifestMeta): boolean {
    if (this.predicate.op === "true") return true;
    // Writers differ on whether nulls are counted by entry or by partition, so no count is taken to mean "all".
    const stats = this.fields.map(({ type }, i) => readStats(partitionStats, i, type, Number.POSITIVE_INFINITY));
    return judge(this.predicate, (field) => stats[this.positionOf(field)]) !== "none";
  }

  private positionOf({ id }: Field): number {
    return this.fields.findIndex((field) => field.id === id);
  }
}

import type { FieldJson, RowKind, TypeJson, Value } from "../../../test/support/expected-values.ts";
import type { Random } from "../../data/random.ts";
import type { Release } from "../../java/build.ts";
import type { Step, TableOptions } from "../../java/steps.ts";
import type { ColumnMaker } from "./columns.ts";

export const TABLE_KINDS = [
  "append",
  "deduplicate",
  "data-evolution",
  "aggregation",
  "append",
  "partial-update",
  "deduplicate",
  "data-evolution",
  "first-row",
] as const;

export type Feature = "variant" | "blob" | "vector" | "nestedFields" | "compositeIndex" | "shreddedMap" | "rbm32";

/** A table being drawn. Each of the `draw...` functions adds one aspect to it. */
export interface Design {
  readonly random: Random;
  readonly columns: ColumnMaker;
  readonly release: Release;
  readonly kind: (typeof TABLE_KINDS)[number];
  readonly formats: string[];
  readonly features: Feature[];
  /** Whether the key leaves out the partition columns, and writers keep each key in one partition. */
  readonly movesKeys: boolean;
  /** Whether the history ends with one large write and a long run of small ones to its keys. */
  readonly trickles: boolean;
  fields: FieldJson[];
  partitionKeys: string[];
  primaryKeys: string[];
  options: TableOptions;
  /** The row kinds that writes may use. */
  rowKinds: RowKind[];
  /** Columns that options refer to, which schema changes leave alone. */
  pinned: Set<string>;
  /** Columns that take only small values, so that they tie and their sums do not overflow. */
  small: Set<string>;
  /** Columns with a file index, which Java wants in every file. */
  indexed: Set<string>;
  /** Array columns whose element order is that of a Java hash table. */
  unordered: string[];
  /** Columns in which not every value of the type will do. */
  ownValues: Map<string, () => Value>;
  /** Types of the table's features, for columns that are added later. */
  laterTypes: TypeJson[];
  /** What precedes the first write. */
  firstSteps: Step[];
}

/** Sets an option, with the given probability, to one of the values. Returns whether it did. */
export function maybe(design: Design, probability: number, key: string, ...values: (string | number)[]): boolean {
  if (!design.random.chance(probability)) return false;
  design.options[key] = values.length > 0 ? String(design.random.pick(values)) : "true";
  return true;
}

export function addColumn(design: Design, type: FieldJson["type"]): string {
  const name = design.columns.name();
  design.fields.splice(design.random.int(0, design.fields.length), 0, { name, type });
  return name;
}

export function addPinnedColumn(design: Design, type: FieldJson["type"]): string {
  const name = addColumn(design, type);
  design.pinned.add(name);
  return name;
}

export function isCurrent(design: Design): boolean {
  return design.release === "2.1.0";
}

import type { FieldJson, Row, TypeJson, Value } from "../../../test/support/expected-values.ts";
import { times } from "../../data/random.ts";
import { describeType, isComparable, notNull } from "../../data/types.ts";
import { nthValue, randomValue } from "../../data/values.ts";
import { randomDocument } from "../../data/variants.ts";
import type { Design } from "./design.ts";

/** Draws rows whose keys and partitions repeat from commit to commit. */
export class RowMaker {
  private readonly partitions: Map<string, Value>[];
  private keys: Map<string, Value>[];
  /** Spark pads a CHAR and Flink does not, and both may write to one table. */
  private readonly padding: "always" | "never" | "mixed";

  constructor(private readonly design: Design) {
    const { random, partitionKeys, primaryKeys } = design;
    const keyColumns = primaryKeys.filter((name) => !partitionKeys.includes(name));
    this.padding = random.pick(["always", "never", "mixed"]);
    this.partitions = times(random.int(1, 3), () => this.drawValues(partitionKeys));
    this.keys = times(random.pick([4, 15, 50]), () => this.drawValues(keyColumns));
  }

  scattered(fields: FieldJson[], count: number): Row[] {
    const { random } = this.design;
    // Commits of small values alone have narrow statistics, which filters can then exclude.
    const spread = random.chance(0.3) ? "small" : undefined;
    return times(count, () => {
      const [partition, key] = [random.pick(this.partitions), random.pick(this.keys)];
      return fields.map(({ name, type }) => {
        if (partition.has(name) || key.has(name)) return partition.get(name) ?? key.get(name) ?? null;
        const own = this.design.ownValues.get(name);
        if (own) return own();
        return this.padded(name, type, randomValue(random, type, this.design.small.has(name) ? "small" : spread));
      });
    });
  }

  /** Rising values with runs of nulls, so that pages and row groups differ in their statistics. */
  clustered(fields: FieldJson[], count: number): Row[] {
    const { random, primaryKeys, small } = this.design;
    const partition = random.pick(this.partitions);
    const first = random.int(0, count);
    const columns = fields.map(({ name, type }): Value[] => {
      const isKey = primaryKeys.includes(name);
      const run = isKey ? 1 : random.pick([1, 1, 7, 100]);
      const nullRun = describeType(type).nullable && !isKey ? random.pick([1, 40, Infinity]) : Infinity;
      const isFloat = ["FLOAT", "DOUBLE"].includes(describeType(type).root);
      const nanEvery = isFloat && !isKey ? random.pick([1000, 1024, 7, Infinity]) : Infinity;
      return times(count, (i) => {
        if (partition.has(name)) return partition.get(name) ?? null;
        const own = this.design.ownValues.get(name);
        if (own) return own();
        if (describeType(type).root === "VARIANT") {
          return randomDocument(random, i < count * 0.8, (leaf) => nthValue(Math.floor((first + i) / run), leaf));
        }
        if (!isComparable(type) || (small.has(name) && !isKey)) return randomValue(random, type, "small");
        if (i > 0 && i % nanEvery === 0) return "NaN";
        if (Math.floor(i / nullRun) % 4 === 3) return null;
        return this.padded(name, type, nthValue(Math.floor((first + i) / run), type));
      });
    });
    return times(count, (i) => columns.map((column) => column[i]));
  }

  /** Scattered rows take their keys from these from now on, and a few that are new. */
  revisit(fields: FieldJson[], rows: Row[]): void {
    const keyColumns = [...this.keys[0].keys()].map((key) => fields.findIndex(({ name }) => name === key));
    this.keys = this.keys.concat(rows.map((row) => new Map(keyColumns.map((at) => [fields[at].name, row[at]]))));
  }

  /** A key has one spelling, as ORC would read two as the same. */
  private padded(name: string, type: TypeJson, value: Value): Value {
    const { root, fixed } = describeType(type);
    if (root !== "VARCHAR" || !fixed || typeof value !== "string" || this.padding === "always") return value;
    const keeps = this.padding === "mixed" && !this.design.primaryKeys.includes(name) && this.design.random.chance(0.5);
    return keeps ? value : value.replace(/ +$/, "");
  }

  private drawValues(names: string[]): Map<string, Value> {
    const { random, fields, primaryKeys, partitionKeys } = this.design;
    const draw = ({ name, type }: FieldJson): Value => {
      const value = this.padded(name, type, randomValue(random, primaryKeys.includes(name) ? notNull(type) : type));
      // The folder of a large float depends on the JVM's version.
      const isFloatFolder = partitionKeys.includes(name) && describeType(type).root === "FLOAT";
      if (isFloatFolder && typeof value === "number" && Math.abs(value) > 1e7) return 1e7;
      // Java's key comparators do not order NaN or tell the zeros apart, so such keys have no defined merge.
      return primaryKeys.includes(name) && (value === "NaN" || value === "-0") ? 0 : value;
    };
    return new Map(fields.filter(({ name }) => names.includes(name)).map((field) => [field.name, draw(field)]));
  }
}

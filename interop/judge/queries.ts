import type { ExpectedRows } from "../../test/support/expected.ts";
import type { Value } from "../../test/support/expected-values.ts";
import { type Random, times } from "../data/random.ts";
import { describeType, INTEGER_BITS, isComparable, notNull } from "../data/types.ts";
import { randomValue } from "../data/values.ts";
import { type Column, type Filter, UNLIKE } from "./filter-model.ts";

export interface Query {
  /** Positions among the fields. */
  columns?: number[];
  filter?: Filter;
  limit?: number;
}

/** Draws queries on one state of a table. */
export class QueryMaker {
  private readonly columns: Column[];
  private readonly favoured: Column[];

  constructor(
    private readonly random: Random,
    private readonly state: ExpectedRows,
    private readonly otherStates: ExpectedRows[],
    favoured: string[],
    /** The columns that queries may name; by default all. */
    among?: string[],
  ) {
    this.columns = state.fields
      .map((field, index): Column => ({ ...field, index, type: describeType(field.type) }))
      .filter(({ name }) => among?.includes(name) ?? true);
    this.favoured = this.columns.filter(({ name }) => favoured.includes(name));
  }

  next(): Query {
    const { random } = this;
    const some = this.projection();
    return {
      columns: random.chance(0.6) ? some : undefined,
      filter: random.chance(0.9) ? this.filter(random.pick([0, 0, 0, 1, 1, 2])) : undefined,
      limit: random.chance(0.15) ? random.pick([0, 1, 3, 10, 100]) : undefined,
    };
  }

  projection(): number[] {
    const columns = this.columns.filter(({ path }) => path !== "uncast");
    return this.random.sample(columns, this.random.int(1, columns.length)).map(({ index }) => index);
  }

  filter(depth: number): Filter {
    const { random } = this;
    const filter: Filter =
      depth === 0
        ? this.leaf()
        : {
            op: random.pick(["and", "or"]),
            filters: times(random.int(2, 3), () => this.filter(random.int(0, depth - 1))),
          };
    return random.chance(0.15) ? { op: "not", filter } : filter;
  }

  private leaf(): Filter {
    const { random } = this;
    const column = random.pick(this.favoured.length > 0 && random.chance(0.5) ? this.favoured : this.columns);
    return this.test(column);
  }

  /** What an index of several columns serves: the first ones equal to those of one row, and any test of the next. */
  prefixFilter(names: string[]): Filter | undefined {
    const { random } = this;
    const key = names.flatMap((wanted) => this.columns.filter(({ name }) => name === wanted));
    const row = random.pick(this.state.rows);
    if (!row || key.length < 2) return undefined;
    const length = random.int(1, key.length);
    const equal = key.slice(0, length).map((column): Filter => {
      const value = row[column.index];
      return value === null ? { op: "isNull", column } : { op: "compare", column, sign: "=", value };
    });
    return { op: "and", filters: [...equal, ...key.slice(length, length + 1).map((column) => this.test(column))] };
  }

  private test(column: Column): Filter {
    const { random } = this;
    if (!isComparable(this.state.fields[column.index].type) || random.chance(0.1)) return { op: "isNull", column };
    if (column.type.root === "VARCHAR" && random.chance(0.3))
      return { op: "like", column, pattern: this.pattern(column) };
    const literal = (): Value => (random.chance(0.03) ? null : this.literal(column));
    if (random.chance(0.2)) return { op: "in", column, values: times(random.pick([1, 2, 3, 25]), literal) };
    if (random.chance(0.15)) return { op: "between", column, low: literal(), high: literal() };
    return { op: "compare", column, sign: random.pick(["=", "=", "=", "<>", "<", "<=", ">", ">="]), value: literal() };
  }

  /** Mostly a value that the column has, or once had: an old version of a row must not match. */
  private literal({ name, index, type: { root, fixed } }: Column): Value {
    const { random } = this;
    const { type } = this.state.fields[index];
    const source = random.chance(0.7) ? this.state : random.pick(this.otherStates);
    const at = source.fields.findIndex((field) => field.name === name && field.type === type);
    const seen = random.chance(0.8) ? random.pick(source.rows)?.[at] : undefined;
    const value = (seen === UNLIKE ? undefined : seen) ?? randomValue(random, notNull(type));
    if (root === "VARCHAR" && fixed && random.chance(0.5)) return String(value).replace(/ *$/, random.pick(["", " "]));
    if (!(root === "DECIMAL" || root in INTEGER_BITS) || random.chance(0.93)) return value;
    // A literal that lies between two of the type's values.
    return typeof value === "number" ? value + 0.5 : `${value}${String(value).includes(".") ? "5" : ".5"}`;
  }

  private pattern(column: Column): string {
    const { random } = this;
    const letters = [...String(this.literal(column))].map((letter) => letter.replace(/[\\%_]/, "\\$&"));
    const cut = random.int(0, letters.length);
    const [head, tail] = [letters.slice(0, cut).join(""), letters.slice(cut + 1).join("")];
    return random.pick([`${head}%`, `${head}%`, `%${tail}`, `%${letters[cut] ?? ""}%`, `${head}_${tail}`, head]);
  }
}

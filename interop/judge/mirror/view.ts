import type { QuerySettings, Scan } from "../../../packages/runtime/src/api/types.ts";
import { canonicalRows } from "../../../test/support/expected-arrow.ts";
import type { Row } from "../../../test/support/expected-values.ts";
import { BrokenContract, Mirror } from "../../../test/support/mirror.ts";
import { type Random, times } from "../../data/random.ts";
import { differenceOf, withSortedArrays } from "../compare.ts";
import { columnsIn, type Filter, toSql, truthOf } from "../filter-model.ts";
import { QueryMaker } from "../queries.ts";
import type { Subject } from "../trial.ts";
import { FALLBACK_OPTION, type State, type Timeline } from "./timeline.ts";

export type Filtering = "none" | "keys" | "values";

/** The rows and columns of a table that one mirror holds. */
export class View {
  readonly settings: QuerySettings;
  private readonly names: string[];
  /** Of `names` among the timeline's fields. */
  private readonly positions: number[];
  private readonly filter: Filter | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly subject: Subject,
    random: Random,
    filtering: Filtering,
    projects: boolean,
  ) {
    const { fields, key, schema } = timeline;
    const all = fields.map(({ name }) => name);
    const some = new Set([...key, ...random.sample(all, random.int(1, all.length))]);
    this.names = projects ? random.sample([...some], some.size) : all;
    this.positions = timeline.positions(this.names);
    this.filter = filtering === "none" || all.length === 0 ? undefined : this.drawFilter(random, filtering);
    this.settings = {
      columns: projects || all.length < schema.fields.length ? this.names : undefined,
      where: this.filter && toSql(this.filter),
      options: FALLBACK_OPTION in schema.options ? { [FALLBACK_OPTION]: "" } : undefined,
    };
  }

  /** A mirror that holds these of Java's rows. */
  mirrorOf(rows: Row[]): Mirror {
    const { key, schema } = this.timeline;
    const testsValues = this.filter && columnsIn(this.filter).some(({ name }) => !this.isKeyOrPartition(name));
    // A comparison with null is never true, and so may leave a filter on keys alone.
    const exact = testsValues === true && !/"(value|low|high)":null/.test(JSON.stringify(this.filter));
    // Otherwise a row may have changed where the mirror cannot see it.
    const seesAll = this.names.length === schema.fields.length && !this.timeline.hidesChanges;
    const partition = this.within(schema.partitionKeys).filter((at) => at >= 0);
    const rules = { key: this.within(key), partition, exactDeletes: exact, exactPuts: exact && seesAll };
    return new Mirror(rules, this.select(rows));
  }

  /** The rows of a commit or a diff, each after its kind. */
  async read(scan: Scan): Promise<Row[]> {
    const { schema, batches } = await scan.toArrow();
    const names = ["_ROW_KIND", ...this.names];
    if (schema.names.join() !== names.join()) throw new BrokenContract(`columns ${schema.names}, not ${names}`);
    const changes = await canonicalRows(batches);
    const stray = changes.find(([, ...row]) => this.failsFilter(row));
    if (stray) throw new BrokenContract(`a row fails the filter: ${JSON.stringify(stray).slice(0, 500)}`);
    return withSortedArrays(
      changes,
      this.subject.unordered.map((name) => names.indexOf(name)),
    );
  }

  compare(mirror: Mirror, { rows }: State): void {
    const difference = rows && differenceOf(mirror.rows(), this.select(rows));
    if (difference) throw new BrokenContract(difference);
  }

  private select(rows: Row[]): Row[] {
    const { filter, positions } = this;
    return rows.filter((row) => !filter || truthOf(filter, row)).map((row) => positions.map((at) => row[at]));
  }

  /** It can be told only if the view has the filter's columns. */
  private failsFilter(row: Row): boolean {
    const { filter, positions } = this;
    if (!filter || !columnsIn(filter).every(({ index }) => positions.includes(index))) return false;
    const whole: Row = [];
    for (const [i, at] of positions.entries()) whole[at] = row[i];
    return !truthOf(filter, whole);
  }

  /** Of a few filters, the one that comes nearest to keeping half of the rows, so that rows enter and leave it. */
  private drawFilter(random: Random, filtering: Filtering): Filter {
    const { fields, snapshots } = this.timeline;
    const rows = snapshots.flatMap((state) => random.sample(state.rows ?? [], 30));
    const all = fields.map(({ name }) => name);
    const wanted = all.filter((name) => this.isKeyOrPartition(name) === (filtering === "keys"));
    const among = wanted.length === 0 || (filtering === "values" && random.chance(0.3)) ? all : wanted;
    const maker = new QueryMaker(random, { fields, rows }, [{ fields, rows }], this.subject.favoured, among);
    const imbalance = (filter: Filter): number =>
      Math.abs(rows.filter((row) => truthOf(filter, row)).length - rows.length / 2);
    const drawn = times(random.pick([1, 3, 6]), () => maker.filter(random.pick([0, 0, 0, 1, 2])));
    return drawn.reduce((best, filter) => (imbalance(filter) < imbalance(best) ? filter : best));
  }

  private isKeyOrPartition(name: string): boolean {
    const { primaryKeys, partitionKeys } = this.timeline.schema;
    return primaryKeys.includes(name) || partitionKeys.includes(name);
  }

  private within(names: string[]): number[] {
    return names.map((name) => this.names.indexOf(name));
  }
}

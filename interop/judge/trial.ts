import type { Options, Runtime, ScanSettings, Table } from "../../packages/runtime/src/api/types.ts";
import type { Expected, ExpectedChanges, ExpectedRead } from "../../test/support/expected.ts";
import { canonicalRows } from "../../test/support/expected-arrow.ts";
import type { Row } from "../../test/support/expected-values.ts";
import { Random } from "../data/random.ts";
import { holdsBlobs, typeText } from "../data/types.ts";
import type { SystemRead } from "../java/record.ts";
import { handleDifference } from "./blob-handles.ts";
import { differenceOf, withSortedArrays } from "./compare.ts";
import { sqlOf, toSql, truthOf } from "./filter-model.ts";
import { lookupDifference } from "./lookups.ts";
import { isComputed, withPaths } from "./paths.ts";
import { type Query, QueryMaker } from "./queries.ts";
import { drawSearch, searchDifference } from "./search.ts";
import { asDocumented, withoutMisprints } from "./system-tables.ts";

/** A table, and all that its writer read back from it. */
export interface Subject extends Expected {
  /** Fixes the queries. */
  seed: number;
  path: string;
  /** Columns that keys, indexes or buckets can answer for. Filters favour them. */
  favoured: string[];
  /** Array columns whose element order is that of a Java hash table. */
  unordered: string[];
  /** Whether its states hold rows of a fallback branch, which its changes do not. */
  joinsBranches?: boolean;
  /** Snapshots and tags as a follower sees them, where `reads` has other columns or joins branches. */
  restated?: ExpectedRead[];
  /** By snapshot ID, the records in the files that the commit added or removed. */
  recordsTouched?: Record<number, number>;
  system?: SystemRead[];
  /** The columns of each index that has several. */
  compositeKeys?: string[][];
  /** What it must be opened with. */
  options?: Options;
  /** Whether its values are the generator's, which the models of paths and of searches rely on. */
  isGenerated?: boolean;
}

export interface Verdict {
  checks: number;
  differences: string[];
  /** Messages of reads that the product refused by name. */
  refusals: string[];
  /** How many of the checks were of each rarer kind. */
  counts: Record<string, number>;
}

/** None of these may change a result. */
const SWITCHES = [
  "scan.pruning.enabled",
  "global-index.enabled",
  "file-index.read.enabled",
  "read.late-materialization",
  "read.late-prefetch",
];

/** Java gives such a commit as rows whose other columns are null. */
const INTENDED_REFUSAL = /^A commit wrote only some columns/;

/** Compares all that the product reads from one table with what Java read. */
export class Trial {
  private readonly verdict: Verdict = { checks: 0, differences: [], refusals: [], counts: {} };
  private readonly random: Random;

  constructor(
    private readonly runtime: Runtime,
    private readonly subject: Subject,
    private readonly queriesOnLatest = 9,
  ) {
    this.random = new Random(subject.seed + 1_000_000);
  }

  async run(): Promise<Verdict> {
    if (this.subject.reads.length === 0) return this.verdict;
    await this.check("open", async () => {
      const table = await this.runtime.openTable(this.subject.path, { options: this.subject.options });
      for (const read of this.subject.reads) await this.checkState(table, read);
      if (this.subject.joinsBranches) return undefined;
      for (const changes of this.subject.changes) if (changes.mode !== "diff") await this.checkChanges(table, changes);
      return undefined;
    });
    for (const read of this.subject.system ?? []) await this.checkSystemTable(read);
    return this.verdict;
  }

  private async checkSystemTable(recorded: SystemRead): Promise<void> {
    const { random, subject } = this;
    this.count("systemTables");
    const read = asDocumented(recorded);
    await this.check(`$${read.name}`, async () => {
      const table = await this.runtime.openTable(`${subject.path}$${read.name}`, { options: subject.options });
      const ours = table.schema.columns.map(({ name, type }) => `${name} ${type}`).join(", ");
      const java = read.fields.map(({ name, type }) => `${name} ${typeText(type)}`).join(", ");
      // An earlier state may have other columns than the table has today.
      if (Object.keys(read.at).length === 0 && ours !== java) return `ours ${ours}\n    java ${java}`;
      if (read.name === "files") {
        const { rows, cells } = withoutMisprints(read, await canonicalRows(table.scan(read.at)));
        read.rows = rows;
        if (cells > 0) this.count("filesWithJavaMisprints");
      }
      if (!(await this.checkQuery(table, read, {}, {})) || random.chance(0.8)) return undefined;
      await this.checkQuery(table, read, new QueryMaker(random, read, [read], subject.favoured).next(), {});
      return undefined;
    });
  }

  private async checkState(table: Table, read: ExpectedRead): Promise<void> {
    // If the plain read differs, so would most queries, and they would only repeat it.
    if (!(await this.checkQuery(table, read, {}, {}))) return;
    const { random, subject } = this;
    const queries = new QueryMaker(random, read, subject.reads, subject.favoured);
    const isLatest = Object.keys(read.at).length === 0;
    if (!isLatest && random.chance(0.6)) return;
    for (let left = isLatest ? this.queriesOnLatest : 1; left > 0; left--) {
      const query = queries.next();
      await this.checkQuery(table, read, query, {});
      const off = this.switchesOff();
      if (left % 3 === 0) await this.checkQuery(table, read, query, off);
    }
    await this.check(`getMany ${JSON.stringify(read.at)}`, () => lookupDifference(table, subject.reads, read, random));
    if (!subject.isGenerated) return;
    const hasVariants = JSON.stringify(read.fields).includes('"VARIANT');
    for (let left = isLatest && hasVariants ? 8 : 1; left > 0; left--) await this.checkPaths(table, read);
    for (let left = isLatest ? 3 : 1; left > 0; left--) await this.checkFeatures(table, read, queries);
  }

  private switchesOff(): Options {
    const { random } = this;
    const off = random.chance(0.5) ? SWITCHES : random.sample(SWITCHES, random.int(1, 2));
    return Object.fromEntries(off.map((key) => [key, "false"]));
  }

  private async checkPaths(table: Table, read: ExpectedRead): Promise<void> {
    const { random } = this;
    const extended = withPaths(random, read);
    if (!extended) return;
    const paths = extended.fields.slice(read.fields.length).map(({ name }) => name);
    const among = [...paths, random.pick(read.fields).name];
    const queries = new QueryMaker(random, extended, [extended], paths, among);
    const query = { ...queries.next(), columns: queries.projection() };
    this.count(paths.some((name) => /variant_get|":/.test(name)) ? "variantPaths" : "otherPaths");
    await this.checkQuery(table, extended, query, random.chance(0.2) ? this.switchesOff() : {});
  }

  private async checkFeatures(table: Table, read: ExpectedRead, queries: QueryMaker): Promise<void> {
    const { random } = this;
    for (const key of this.subject.compositeKeys ?? []) {
      const filter = queries.prefixFilter(key);
      if (!filter) continue;
      this.count("keyPrefixes");
      await this.checkQuery(table, read, { ...queries.next(), filter }, {});
    }
    const search = drawSearch(random, read, () => queries.next());
    if (search) {
      this.count("searches");
      const normalized = this.normalized.bind(this);
      await this.check(`search ${JSON.stringify(search.settings)}`, () => searchDifference(table, search, normalized));
    }
    if (read.fields.some(({ type }) => holdsBlobs(type)) && random.chance(0.6)) {
      const filter = random.chance(0.5) ? queries.filter(0) : undefined;
      this.count("blobHandles");
      const what = `handles ${JSON.stringify({ ...read.at, where: filter && toSql(filter) })}`;
      await this.check(what, () => handleDifference(table, read, filter, random));
    }
  }

  private count(kind: string): void {
    this.verdict.counts[kind] = (this.verdict.counts[kind] ?? 0) + 1;
  }

  private checkChanges(table: Table, { from, to, mode, fields, rows, kinds }: ExpectedChanges): Promise<boolean> {
    const names = ["_ROW_KIND", ...fields.map(({ name }) => name)];
    const expected = rows.map((row, i) => [kinds[i], ...row]);
    return this.check(`changes ${JSON.stringify({ from, to, mode })}`, async () => {
      const actual = await canonicalRows(table.changes({ from, to, mode }));
      return differenceOf(this.normalized(actual, names), this.normalized(expected, names));
    });
  }

  private checkQuery(table: Table, read: ExpectedRead, query: Query, options: Options): Promise<boolean> {
    const { filter, limit } = query;
    const positions = query.columns ?? read.fields.map((_, i) => i);
    const fields = positions.map((i) => read.fields[i]);
    const selects = fields.some((field) => "path" in field) && (this.random.chance(0.5) || fields.some(isComputed));
    const names = fields.map((field, i) => (selects && "path" in field ? `p${i}` : field.name));
    const select = selects ? fields.map((field, i) => `${sqlOf(field)} AS "${names[i]}"`) : undefined;
    const columns = !selects && (query.columns || read.rowTracking) ? names : undefined;
    const settings: ScanSettings = { ...read.at, columns, select, where: filter && toSql(filter), limit, options };
    const expected = read.rows
      .filter((row) => !filter || truthOf(filter, row))
      .map((row) => positions.map((i) => row[i]));
    const alsoCount = this.random.chance(filter ? 0.2 : 0.5);
    return this.check(`scan${"name" in read ? ` $${read.name}` : ""} ${JSON.stringify(settings)}`, async () => {
      const result = await table.scan(settings).toArrow();
      if (result.schema.names.join() !== names.join()) return `columns ${result.schema.names}, Java has ${names}`;
      const rows = await canonicalRows(result.batches);
      const difference = differenceOf(this.normalized(rows, names), this.normalized(expected, names), limit);
      if (difference || !alsoCount) return difference;
      const count = await table.scan(settings).count();
      return count === rows.length ? undefined : `count() is ${count}, Java has ${rows.length}`;
    });
  }

  private normalized(rows: Row[], names: string[]): Row[] {
    return withSortedArrays(
      rows,
      this.subject.unordered.map((name) => names.indexOf(name)),
    );
  }

  private async check(what: string, compare: () => Promise<string | undefined>): Promise<boolean> {
    this.verdict.checks++;
    try {
      const difference = await compare();
      if (difference) this.verdict.differences.push(`${what}\n    ${difference}`);
      return !difference;
    } catch (caught) {
      const { code, message, stack, cause } = caught as Error & { code?: string };
      if (INTENDED_REFUSAL.test(message)) this.verdict.checks--;
      else if (code === "UNSUPPORTED") this.verdict.refusals.push(message);
      else
        this.verdict.differences.push(
          `${what}\n    ${code ? `${code}: ${message}` : stack}${cause ? ` (${cause})` : ""}`,
        );
      return false;
    }
  }
}

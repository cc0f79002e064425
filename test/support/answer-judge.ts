// Generates orderings and groupings, and compares their answers with DuckDB's over rows that a writer recorded.
import type { DuckDBConnection } from "@duckdb/node-api";
import type { FileScanSettings, Scan } from "../../packages/runtime/src/api/types.ts";
import { canonicalRows } from "./expected-arrow.ts";
import { decimalValue, type FieldJson, floatValue, type Row, sortMaps, type Value } from "./expected-values.ts";

export interface Subject {
  fields: FieldJson[];
  rows: Row[];
  primaryKeys: readonly string[];
  partitionKeys: readonly string[];
  scan(settings: FileScanSettings): Scan;
}

/** A flat value in both dialects. DuckDB holds times and bytes as their canonical text, which sorts as they do. */
interface Term {
  ours: string;
  theirs: string;
  type: string;
  /** Of a column or a path: its value in a recorded row. */
  recorded?(row: Row): Value;
}

/** What DuckDB is asked for, and what that makes a cell of ours: a value, a test of one, or an overflow. */
interface Cell {
  ours: string;
  theirs: string;
  expected(value: unknown): Value | ((got: Value) => boolean) | typeof OVERFLOW;
  sortsAs?: Term;
}

const OVERFLOW = Symbol("overflow");
const INTEGER = /^(TINYINT|SMALLINT|INT|BIGINT)/;
const FLOAT = /^(FLOAT|DOUBLE)/;
const TEXT = /^(STRING|VARCHAR)/;
const BYTES = /^(BYTES|BINARY|VARBINARY)/;
const NATIVE = /^(BOOLEAN|TINYINT|SMALLINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL\(.*\))/;
const MAX_PAGES = 12;

export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

const quoted = (name: string): string => `\`${name.replaceAll("`", "``")}\``;

function flatColumns(fields: FieldJson[], prefix = "", within = (row: Row): Value => row): Omit<Term, "theirs">[] {
  return fields.flatMap(({ name, type }, i) => {
    const ours = prefix + quoted(name);
    const recorded = (row: Row): Value => (within(row) as Row | null)?.[i] ?? null;
    if (typeof type === "string") return { ours, type, recorded };
    return "fields" in type ? flatColumns(type.fields, `${ours}.`, recorded) : [];
  });
}

/** Loads the rows as the table `t`, with their positions in `n` and their flat columns and paths in `c0`, `c1`… */
export async function loadRows(db: DuckDBConnection, fields: FieldJson[], rows: Row[]): Promise<Term[]> {
  const columns = flatColumns(fields).map((column, i) => ({ ...column, theirs: `c${i}` }));
  await db.run(`CREATE OR REPLACE TABLE texts (n INT, ${columns.map(({ theirs }) => `${theirs} VARCHAR`)})`);
  const appender = await db.createAppender("texts");
  for (const [n, row] of rows.entries()) {
    appender.appendInteger(n);
    for (const { recorded, type } of columns) {
      const value = recorded?.(row);
      if (value === null) appender.appendNull();
      else appender.appendVarchar(type.startsWith("CHAR") ? String(value).replace(/ +$/, "") : String(value));
    }
    appender.endRow();
  }
  appender.closeSync();
  const typed = columns.map(({ theirs, type }) => `${theirs}::${NATIVE.exec(type)?.[0] ?? "VARCHAR"} AS ${theirs}`);
  await db.run(`CREATE OR REPLACE TABLE t AS SELECT n, ${typed} FROM texts`);
  return columns;
}

function computedFrom({ ours, theirs, type }: Term): Term[] {
  const both = (sql: (x: string) => string, result: string): Term => ({
    ours: sql(ours),
    theirs: sql(theirs),
    type: result,
  });
  const terms = [both((x) => `(${x} IS NULL)`, "BOOLEAN")];
  if (INTEGER.test(type)) terms.push(both((x) => `CAST(${x} % 7 AS INT)`, "INT"));
  if (FLOAT.test(type)) terms.push(both((x) => `(-${x})`, type));
  if (type.startsWith("DECIMAL")) terms.push(both((x) => `abs(${x})`, type));
  if (TEXT.test(type)) terms.push(both((x) => `coalesce(${x}, 'm')`, "STRING"));
  if (TEXT.test(type)) terms.push({ ours: `octet_length(${ours})`, theirs: `strlen(${theirs})::INT`, type: "INT" });
  if (type.startsWith("TIMESTAMP"))
    terms.push({ ours: `date(${ours})`, theirs: `split_part(${theirs}, 'T', 1)`, type: "DATE" });
  return terms;
}

/** The two zeros are one value to an order, a group and an extreme. */
function cellOf(term: Term): Cell {
  const { ours, theirs, type } = term;
  if (!NATIVE.test(type)) {
    // The binding drops a byte order mark from the start of a text.
    const expected = (value: unknown) => (value as string | null)?.slice(1) ?? null;
    return { ours, theirs: `('-' || ${theirs})`, sortsAs: term, expected };
  }
  if (!FLOAT.test(type)) return { ours, theirs, sortsAs: term, expected: canonicalOf };
  const expected = (value: unknown) => (value === 0 ? (got: Value) => got === 0 || got === "-0" : canonicalOf(value));
  return { ours, theirs, sortsAs: term, expected };
}

function canonicalOf(value: unknown): Value {
  if (typeof value === "number") return floatValue(value);
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value as Value;
  const decimal = value as { value: bigint; scale: number };
  return decimalValue(decimal.value, decimal.scale);
}

function aggregatesOf({ ours, theirs, type }: Term): Cell[] {
  const same = (call: string, result: string): Cell =>
    cellOf({ ours: `${call}${ours})`, theirs: `${call}${theirs})`, type: result });
  const cells = [same("count(", "BIGINT"), same("count(DISTINCT ", "BIGINT"), same("min(", type), same("max(", type)];
  for (const name of ["sum", "avg"]) {
    const call = `${name}(${ours})`;
    if (type.startsWith("DECIMAL")) {
      const values = `list(${theirs}) FILTER (${theirs} IS NOT NULL)`;
      cells.push({ ours: call, theirs: values, expected: (list) => decimalAggregate(name, type, list) });
    } else if (INTEGER.test(type) && name === "sum") {
      const fits = (sum: unknown) => sum === null || BigInt.asIntN(64, sum as bigint) === sum;
      cells.push({ ...same("sum(", "BIGINT"), expected: (sum) => (fits(sum) ? canonicalOf(sum) : OVERFLOW) });
    } else if (INTEGER.test(type) || FLOAT.test(type)) {
      const withScale = `[${name}(${theirs}), ${name}(abs(${theirs}::DOUBLE)) FILTER (isfinite(${theirs}::DOUBLE))]`;
      cells.push({ ours: call, theirs: withScale, expected: (pair) => near((pair as { items: number[] }).items) });
    }
  }
  return cells;
}

function near([value, scale]: (number | null)[]): Value | ((got: Value) => boolean) {
  // Whether finite values overflow on the way depends on their order.
  if (scale === Number.POSITIVE_INFINITY) return (got) => got !== null;
  if (value === null || !Number.isFinite(value)) return canonicalOf(value);
  return (got) => got !== null && Math.abs(Number(got) - value) <= 1e-12 * (scale ?? 0);
}

/** DuckDB averages decimals as doubles, and overflows on the way to a sum that fits. */
function decimalAggregate(name: string, type: string, list: unknown): Value | typeof OVERFLOW {
  if (list === null) return null;
  const { items } = list as { items: { value: bigint }[] };
  const [precision, scale] = (type.match(/\d+/g) as string[]).map(Number);
  const places = name === "sum" ? scale : Math.min(38, scale + 4);
  const count = BigInt(name === "sum" ? 1 : items.length);
  const total = items.reduce((sum, { value }) => sum + value, 0n) * 10n ** BigInt(places - scale);
  const size = ((total < 0n ? -total : total) * 2n + count) / (2n * count);
  if (size >= 10n ** BigInt(Math.min(38, precision + (name === "sum" ? 10 : 4)))) return OVERFLOW;
  return decimalValue(total < 0n ? -size : size, places);
}

type Expectation = ReturnType<Cell["expected"]>[];

/** Rows in order. Those of one rank tie, and may come in any order. */
type Ranked = { rank: number; cells: Expectation }[];

interface Question {
  settings: FileScanSettings;
  expected: Ranked;
}

function fits(row: Row, cells: Expectation): boolean {
  const same = (got: Value, cell: Value) => JSON.stringify(sortMaps(got)) === JSON.stringify(sortMaps(cell));
  return (
    row.length === cells.length &&
    cells.every((cell, i) =>
      typeof cell === "function" ? cell(row[i]) : row[i] === cell || same(row[i], cell as Value),
    )
  );
}

function faultIn(got: Row[], expected: Ranked, limit = expected.length): string | undefined {
  const count = Math.min(limit, expected.length);
  if (got.length !== count) return `${got.length} rows, not ${count}`;
  const left = [...expected];
  for (const [i, row] of got.entries()) {
    let at = i;
    while (left[at]?.rank === left[i].rank && !fits(row, left[at].cells)) at++;
    if (left[at]?.rank !== left[i].rank) {
      const cells = left[i].cells.map((cell) => (typeof cell === "function" ? "about" : cell));
      return `row ${i} is ${JSON.stringify(row).slice(0, 400)}, not ${JSON.stringify(cells).slice(0, 400)}`;
    }
    [left[i], left[at]] = [left[at], left[i]];
  }
  return undefined;
}

async function lastJsonLine(scan: Scan): Promise<Record<string, unknown>> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of scan.encode("jsonl")) chunks.push(chunk);
  const line = Buffer.concat(chunks).toString().trimEnd().split("\n").at(-1) as string;
  // JSON.parse would round a long integer.
  return JSON.parse(line.replace(/"(?:[^"\\]|\\.)*"|-?[\d.e+-]+/g, (it) => (/^-?\d{16,}$/.test(it) ? `"${it}"` : it)));
}

export class AnswerJudge {
  private constructor(
    private readonly db: DuckDBConnection,
    private readonly subject: Subject,
    private readonly columns: Term[],
    private readonly random: () => number,
  ) {}

  static async of(db: DuckDBConnection, subject: Subject, seed: number): Promise<AnswerJudge> {
    return new AnswerJudge(db, subject, await loadRows(db, subject.fields, subject.rows), seededRandom(seed));
  }

  /** Asks one ordering and one grouping, each either under a limit or page by page. Returns what is wrong. */
  async round(): Promise<string[]> {
    const faults: string[] = [];
    for (const question of [await this.ordering(), await this.grouping()]) {
      const { settings, expected } = question;
      if (this.chance(0.25)) settings.options = { "scan.pruning.enabled": "false" };
      const overflows = expected.some(({ cells }) => cells.includes(OVERFLOW));
      const pages = settings.orderBy !== undefined && !overflows && this.chance(0.25);
      const limits = [undefined, undefined, 0, 1, 1, 2, 3, 7, 20, 100, 1500, 10_000, 10_001, expected.length >> 1];
      if (!overflows)
        settings.limit = pages ? 1 + Math.floor(expected.length / (2 + 3 * this.random())) : this.pick(limits);
      const fault = await (pages ? this.page(question) : this.read(question)).catch((error) =>
        overflows && error.code === "EVALUATION_FAILED" ? undefined : `${error.code}: ${error.message}`,
      );
      const shown = JSON.stringify(settings, (_, value) => (typeof value === "bigint" ? `${value}n` : value));
      if (fault) faults.push(`${shown}: ${fault}`);
    }
    return faults;
  }

  private async read({ settings, expected }: Question): Promise<string | undefined> {
    const scan = this.subject.scan(settings);
    const got = await canonicalRows(scan);
    if (this.chance(0.1) && (await scan.count()) !== got.length) return "count() differs";
    return faultIn(got, expected, settings.limit);
  }

  private async page({ settings, expected }: Question): Promise<string | undefined> {
    const viaJson = this.chance(0.5);
    for (let page = 0, rest = expected; page < MAX_PAGES; page++) {
      const scan = this.subject.scan(settings);
      const got = await canonicalRows(scan);
      const fault = faultIn(got, rest, settings.limit);
      if (fault || got.length === 0) return fault;
      settings.after = (viaJson ? await lastJsonLine(scan) : (await scan.rows()).at(-1)) as FileScanSettings["after"];
      const { rank } = rest[got.length - 1];
      rest = rest.filter((row) => row.rank > rank);
    }
    return "the pages do not end";
  }

  private async ordering(): Promise<Question> {
    const { fields, rows, primaryKeys, partitionKeys } = this.subject;
    const key = this.named(primaryKeys);
    const isByKey = key.length > 0 && this.chance(0.3);
    const terms = isByKey ? key.slice(0, this.chance(0.7) ? undefined : 1) : this.some(1, 3, () => this.term());
    if (isByKey && partitionKeys.length > 0 && this.chance(0.5))
      terms.splice(this.pick([0, 1, terms.length]), 0, this.pick(this.named(partitionKeys)));
    const directions = terms.map((term) => (isByKey && key.includes(term) ? "" : this.direction()));
    const share = this.pick([0, 0.3, 1]);
    const payload = fields.flatMap(({ name }, at) => (this.chance(share) ? { name, at } : []));
    const shown = [...terms, ...key];
    const select = [...shown.map(({ ours }, i) => `${ours} AS o${i}`), ...payload.map(({ name }) => quoted(name))];
    const orderBy = terms.map(({ ours }, i) => this.pick([ours, ours, `o${i}`, `${i + 1}`]) + directions[i]);
    const { where, params, condition } = this.filter();
    const order = shown.map(({ theirs }, i) => theirs + inDuckDb(directions[i] ?? ""));
    const cells = shown.map(cellOf);
    const found = await this.ask(
      `SELECT dense_rank() OVER (ORDER BY ${order}), n, ${cells.map(({ theirs }) => theirs)} FROM t WHERE ${condition} ORDER BY 1`,
    );
    const expected = found.map(([rank, n, ...values]) => {
      const row = rows[n as number];
      const own = shown.map(({ recorded }, i) => (recorded ? recorded(row) : cells[i].expected(values[i])));
      return { rank: Number(rank), cells: [...own, ...payload.map(({ at }) => row[at])] };
    });
    return { settings: { select, where, params, orderBy }, expected };
  }

  private async grouping(): Promise<Question> {
    const partitions = this.named(this.subject.partitionKeys);
    const keyTerm = () => (partitions.length > 0 && this.chance(0.5) ? this.pick(partitions) : this.term());
    const keys = this.some(0, 2, keyTerm).filter((key, i, all) => all.findIndex(({ ours }) => ours === key.ours) === i);
    const rowCount = cellOf({ ours: "count(*)", theirs: "count(*)", type: "BIGINT" });
    // Those that a manifest may answer come together, or it would seldom be asked.
    const isPlain = this.chance(0.3);
    const aggregate = (): Cell => {
      const all = aggregatesOf(isPlain ? this.pick(this.columns) : this.term());
      return this.chance(0.15) ? rowCount : this.pick(isPlain ? [all[0], all[2], all[3]] : all);
    };
    const isDistinct = keys.length > 0 && this.chance(0.1);
    const cells = [...keys.map(cellOf), ...(isDistinct ? [] : this.some(1, isPlain ? 2 : 4, aggregate))];
    const naming = (i: number): string => this.pick([cells[i].ours, `o${i}`, `${i + 1}`]);
    const sortable = cells.flatMap(({ sortsAs }, i) => (sortsAs ? i : []));
    const sorted = this.some(0, Math.min(2, sortable.length), () => ({
      at: this.pick(sortable),
      way: this.direction(),
    }));
    const order = [
      ...sorted.map(({ at, way }) => cells[at].theirs + inDuckDb(way)),
      ...keys.map(({ theirs }) => theirs + inDuckDb("")),
    ];
    const { where, params, condition } = this.filter();
    const clauses = keys.length === 0 ? "" : `GROUP BY ${keys.map(({ theirs }) => theirs)} ORDER BY ${order}`;
    const found = await this.ask(`SELECT ${cells.map(({ theirs }) => theirs)} FROM t WHERE ${condition} ${clauses}`);
    const settings = {
      select: `${isDistinct ? "DISTINCT " : ""}${cells.map(({ ours }, i) => `${ours} AS o${i}`).join(", ")}`,
      groupBy: isDistinct || keys.length === 0 ? undefined : keys.map((_, i) => naming(i)),
      orderBy: sorted.length === 0 ? undefined : sorted.map(({ at, way }) => naming(at) + way),
    };
    const expected = found.map((values, rank) => ({ rank, cells: cells.map((cell, i) => cell.expected(values[i])) }));
    return { settings: { ...settings, where, params }, expected };
  }

  private filter(): Pick<FileScanSettings, "where" | "params"> & { condition: string } {
    const { rows } = this.subject;
    if (rows.length === 0 || this.chance(0.55)) return { condition: "true" };
    const { ours, theirs, type, recorded } = this.column();
    const n = Math.floor(this.random() * rows.length);
    const value = recorded?.(rows[n]) as string | null;
    // Filters tell the two zeros apart, and DuckDB does not.
    if (value === null || (FLOAT.test(type) && Number(value) === 0)) {
      const test = this.pick(["IS NULL", "IS NOT NULL"]);
      return { where: `${ours} ${test}`, condition: `${theirs} ${test}` };
    }
    const op = this.pick(["=", "<>", "<", "<=", ">", ">="]);
    const params = [BYTES.test(type) ? Buffer.from(value, "hex") : value];
    return { where: `${ours} ${op} ?`, params, condition: `${theirs} ${op} (SELECT ${theirs} FROM t WHERE n = ${n})` };
  }

  private async ask(sql: string): Promise<unknown[][]> {
    return (await this.db.runAndReadAll(sql)).getRows();
  }

  private named(names: readonly string[]): Term[] {
    return names.map((name) => this.columns.find(({ ours }) => ours === quoted(name)) as Term);
  }

  private column(): Term {
    const favoured = this.named([...this.subject.primaryKeys, ...this.subject.partitionKeys]);
    return this.pick(favoured.length > 0 && this.chance(0.2) ? favoured : this.columns);
  }

  private term(): Term {
    return this.chance(0.8) ? this.column() : this.pick(computedFrom(this.column()));
  }

  private direction(): string {
    return this.pick(["", " ASC", " DESC", " DESC"]) + this.pick(["", "", " NULLS FIRST", " NULLS LAST"]);
  }

  private some<T>(least: number, most: number, make: () => T): T[] {
    return Array.from({ length: least + Math.floor(this.random() ** 1.5 * (most - least + 1)) }, make);
  }

  private pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.random() * choices.length)];
  }

  private chance(share: number): boolean {
    return this.random() < share;
  }
}

/** Its nulls go last unless it is told. */
function inDuckDb(direction: string): string {
  if (direction.includes("NULLS")) return direction;
  return direction + (direction.includes("DESC") ? " NULLS LAST" : " NULLS FIRST");
}

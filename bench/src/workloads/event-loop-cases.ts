import type { Table as ArrowTable } from "apache-arrow";

/** The part of the public API that these cases use. */
export interface LongProduct {
  createRuntime(settings: {
    workers: number;
  }): Promise<{ openTable(path: string): Promise<Table>; close(): Promise<void> }>;
  col(name: string): { in(values: Value[]): unknown };
}

interface Table {
  scan(settings?: Where & { columns?: string[]; limit?: number }): {
    toArrow(): Promise<ArrowTable>;
    plan(): Promise<{ splits: { files: { path: string }[] }[] }>;
  };
  getMany(keys: unknown[]): Promise<({ id: bigint } | undefined)[]>;
}

type Value = number | string;
type Where = { where?: unknown; params?: unknown[] };

/** What the runner reports: the longest turn of the event loop, by the clock and in the thread's CPU time. */
export interface Blocks {
  wallMs: number;
  cpuMs: number;
  totalMs: number;
  rows: number;
  isRight: boolean;
}

interface LongCase {
  table: string;
  /** Only `run` is watched. It gives a function for the numbers that must equal `expected`. */
  prepare(table: Table, product: LongProduct): { run(): Promise<() => number[]>; expected: number[] };
}

const VALUES = 100_000;
const OVERLAPPING_FILES = 12_000;
/** Each table's IDs run from 0 to below this. */
const ROWS: Record<string, number> = {
  events: 4_000_000,
  upserts: 2_000_000,
  names: 200_000,
  names_and_parts: 200_000,
};

/** The same formulas as in LongWork.java. */
const nameOf = (id: number): string => `key-${((id * 2_654_435_761) % 2 ** 32).toString(16)}`;
const partOf = (id: number): number => id % 3;

/** Distinct and in no order, as the stride is a prime. A fifth of them are past the table's last row. */
function idsFor(table: string): number[] {
  return Array.from({ length: VALUES }, (_, i) => (i * 1_299_709) % (ROWS[table] * 1.25));
}

const ascending = (a: number, b: number): number => a - b;
const quoted = (value: Value): string => (typeof value === "string" ? `'${value}'` : String(value));

const SPELLINGS = {
  text: (column, values) => ({ where: `${column} IN (${values.map(quoted).join(", ")})` }),
  marks: (column, values) => ({ where: `${column} IN (${values.map(() => "?").join(", ")})`, params: values }),
  array: (column, values) => ({ where: `${column} IN (?)`, params: [values] }),
  col: (column, values, { col }) => ({ where: col(column).in(values) }),
  withPart: (column, values) => ({ where: `part = 1 AND ${column} IN (?)`, params: [values] }),
} satisfies Record<string, (column: string, values: Value[], product: LongProduct) => Where>;

function inList(name: string, column: "id" | "name", spelling: keyof typeof SPELLINGS): LongCase {
  return {
    table: name,
    prepare(table, product) {
      const ids = idsFor(name);
      const where = SPELLINGS[spelling](column, column === "id" ? ids : ids.map(nameOf), product);
      const passes = (id: number): boolean => id < ROWS[name] && (spelling !== "withPart" || partOf(id) === 1);
      const run = async (): Promise<() => number[]> => {
        const rows = await table.scan({ ...where, columns: ["id"] }).toArrow();
        return () => Array.from(rows.getChild("id") ?? [], Number).sort(ascending);
      };
      return { run, expected: ids.filter(passes).sort(ascending) };
    },
  };
}

function getMany(name: string, keyOf: (id: number) => unknown): LongCase {
  const ABSENT = -1;
  return {
    table: name,
    prepare(table) {
      const ids = idsFor(name);
      const keys = ids.map(keyOf);
      const run = async (): Promise<() => number[]> => {
        const rows = await table.getMany(keys);
        return () => rows.map((row) => (row ? Number(row.id) : ABSENT));
      };
      return { run, expected: ids.map((id) => (id < ROWS[name] ? id : ABSENT)) };
    },
  };
}

/** Files that all overlap must be merged, and so lie in one split, each once. */
const planOverlapping: LongCase = {
  table: "overlapping",
  prepare: (table) => ({
    async run() {
      const { splits } = await table.scan().plan();
      return () => splits.flatMap(({ files }) => [files.length, new Set(files.map(({ path }) => path)).size]);
    },
    expected: [OVERLAPPING_FILES, OVERLAPPING_FILES],
  }),
};

export const LONG_CASES: Record<string, LongCase> = {
  "IN, integers in SQL text": inList("events", "id", "text"),
  "IN, integer keys as ? marks": inList("upserts", "id", "marks"),
  "IN, integer keys by col()": inList("upserts", "id", "col"),
  "IN, text keys in SQL text": inList("names", "name", "text"),
  "IN, text keys as one parameter": inList("names", "name", "array"),
  "IN, keys of two columns": inList("names_and_parts", "name", "withPart"),
  "getMany, integer keys": getMany("upserts", (id) => id),
  "getMany, keys of two columns": getMany("names_and_parts", (id) => [partOf(id), nameOf(id)]),
  "plan of overlapping files": planOverlapping,
};

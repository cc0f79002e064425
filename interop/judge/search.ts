// Nearest neighbours by brute force over Java's rows, in doubles.
import type { SearchSettings, Table } from "../../packages/runtime/src/api/types.ts";
import type { ExpectedRead } from "../../test/support/expected.ts";
import { canonicalRows } from "../../test/support/expected-arrow.ts";
import { type FieldJson, type Row, sortedLines } from "../../test/support/expected-values.ts";
import { type Random, times } from "../data/random.ts";
import { toSql, truthOf } from "./filter-model.ts";
import type { Query } from "./queries.ts";

/** Sums of 32-bit floats are this near for the generator's vectors, which are short and have small elements. */
const TOLERANCE = 1e-4;

const dot = (a: number[], b: number[]): number => a.reduce((sum, x, i) => sum + x * b[i], 0);

const SCORES = {
  l2: (a: number[], b: number[]) => 1 / (1 + a.reduce((sum, x, i) => sum + (x - b[i]) ** 2, 0)),
  cosine: (a: number[], b: number[]) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)) || 0,
  inner_product: dot,
};

export interface Search {
  settings: SearchSettings;
  names: string[];
  /** Every row that may be found, best first. */
  candidates: { row: Row; score: number }[];
}

/** Undefined if the state has no vectors of floats. */
export function drawSearch(random: Random, read: ExpectedRead, nextQuery: () => Query): Search | undefined {
  const searchable = [...read.fields.entries()].filter(([, field]) => dimensionOf(field) > 0);
  if (searchable.length === 0) return undefined;
  const [at, field] = random.pick(searchable);
  const query = nextQuery();
  const filter = random.chance(0.6) ? query.filter : undefined;
  const positions = query.columns ?? read.fields.map((_, i) => i);
  const names = positions.map((i) => read.fields[i].name);
  const rows = read.rows.filter((row) => row[at] !== null && (!filter || truthOf(filter, row)));
  const stored = random.chance(0.3) ? (random.pick(rows)?.[at] as number[] | undefined) : undefined;
  const vector = stored ?? times(dimensionOf(field), () => Math.fround(random.next() * 4 - 2));
  const metric = random.pick(["l2", "cosine", "inner_product"] as const);
  const candidates = rows
    .map((row) => ({ row: positions.map((i) => row[i]), score: SCORES[metric](row[at] as number[], vector) }))
    .sort((a, b) => b.score - a.score);
  const [k, where] = [random.pick([1, 3, 10, 200]), filter && toSql(filter)];
  return { settings: { ...read.at, column: field.name, vector, k, metric, where, columns: names }, names, candidates };
}

export async function searchDifference(
  table: Table,
  { settings, names, candidates }: Search,
  normalized: (rows: Row[], names: string[]) => Row[],
): Promise<string | undefined> {
  const { schema, batches } = await table.search(settings).toArrow();
  if (schema.names.join() !== [...names, "_SCORE"].join()) return `columns ${schema.names}`;
  const found = await canonicalRows(batches);
  const wanted = Math.min(settings.k, candidates.length);
  if (found.length !== wanted) return `${found.length} rows, the model has ${wanted}`;
  const lineOf = (row: Row): string => sortedLines(normalized([row], names))[0];
  const unused = new Set(candidates);
  for (const [rank, row] of found.entries()) {
    const [score, line] = [Number(row.at(-1)), lineOf(row.slice(0, -1))];
    const isNear = (other: number): boolean => Math.abs(score - other) <= TOLERANCE;
    if (!isNear(candidates[rank].score)) return `rank ${rank} scores ${score}, in the model ${candidates[rank].score}`;
    if (rank > 0 && score > Number(found[rank - 1].at(-1))) return `rank ${rank} is better than the one before`;
    const match = [...unused].find((candidate) => isNear(candidate.score) && lineOf(candidate.row) === line);
    if (!match) return `rank ${rank}: Java has no such row with the score ${score}: ${line.slice(0, 500)}`;
    unused.delete(match);
  }
  return undefined;
}

function dimensionOf({ type }: FieldJson): number {
  return typeof type !== "string" && "length" in type && /^FLOAT/.test(String(type.element)) ? Number(type.length) : 0;
}

import type { Pause } from "@paimon-scan/base/abort";
import { corrupt } from "@paimon-scan/base/errors";
import { isLeaf, type Leaf, mapLeaves, oneOf, type Predicate } from "../predicate/predicate.ts";
import { withoutRangeSet } from "../predicate/ranges.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import type { Scalar } from "../types/scalar.ts";
import { searchBitSlices } from "./bit-slice.ts";
import { searchBitmap } from "./bitmap.ts";
import { searchBloomFilter } from "./bloom-filter.ts";
import { IndexCursor } from "./cursor.ts";
import { leafOnKeys } from "./keys.ts";
import { searchRangeBitmap } from "./range-bitmap.ts";
import { RowBits } from "./row-bits.ts";

const MAGIC = 1493475289347502n;
/** Indexes number rows in 32 bits. A larger count is the manifest's word, and must not be allocated unseen. */
const MAX_INDEXED_ROWS = 2 ** 31 - 1;
/** Of more values, enough get past a filter to touch nearly every page. */
const MAX_TESTED_VALUES = 1024;

/** Returns at least the rows whose key passes, or nothing if the index cannot tell. */
type Search = (cursor: IndexCursor, leaf: Leaf, rowCount: number) => RowBits | undefined;

const SEARCHES = new Map<string, Search>([
  ["bloom-filter", searchBloomFilter],
  ["bitmap", searchBitmap],
  ["bsi", searchBitSlices],
  ["range-bitmap", searchRangeBitmap],
]);

interface ColumnIndex {
  column: string;
  search: Search;
  bytes: Uint8Array;
}

/**
 * Those of `rows` that a data file's indexes cannot rule out. The predicate's fields have the names and types of the
 * data file's schema. Kinds and versions of index that are not known rule out nothing.
 */
export async function selectByFileIndex(
  bytes: Uint8Array,
  predicate: Predicate,
  rows: RowSelection,
  rowCount: number,
  pause?: Pause,
): Promise<RowSelection> {
  if (rowCount > MAX_INDEXED_ROWS) return rows;
  const candidates = await candidatesOf(predicate, listIndexes(new IndexCursor(bytes)), rowCount, pause);
  return candidates ? rows.intersect(candidates.toSelection()) : rows;
}

/** The predicate without those values of its lists that a bloom filter shows the file to lack. */
export function withoutAbsentValues(bytes: Uint8Array, predicate: Predicate): Predicate {
  const filters = listIndexes(new IndexCursor(bytes)).filter(({ search }) => search === searchBloomFilter);
  let tested = 0;
  return mapLeaves(predicate, (leaf) => {
    const { field } = leaf;
    const filter = filters.find(({ column }) => column === field.name);
    if (!filter || leaf.op !== "in" || tested + leaf.values.length > MAX_TESTED_VALUES) return leaf;
    tested += leaf.values.length;
    const mayHold = (value: Scalar): boolean =>
      searchBloomFilter(new IndexCursor(filter.bytes), leafOnKeys({ op: "eq", field, value }), 0) === undefined;
    return oneOf(field, leaf.values.filter(mayHold));
  });
}

function listIndexes(cursor: IndexCursor): ColumnIndex[] {
  if (cursor.long() !== MAGIC) throw corrupt("The file index does not start as one does.");
  if (cursor.int() !== 1) return [];
  cursor.skip(4);
  const indexes: ColumnIndex[] = [];
  for (let columns = cursor.count(); columns > 0; columns--) {
    const column = cursor.name();
    for (let kinds = cursor.count(); kinds > 0; kinds--) {
      const search = SEARCHES.get(cursor.name());
      const [start, length] = [cursor.int(), cursor.int()];
      // A start of -1 marks an index that was given no rows.
      if (search && start !== -1) indexes.push({ column, search, bytes: cursor.at(start).slice(length) });
    }
  }
  return indexes;
}

/** `undefined` stands for all rows. */
async function candidatesOf(
  predicate: Predicate,
  indexes: readonly ColumnIndex[],
  rowCount: number,
  pause: Pause | undefined,
): Promise<RowBits | undefined> {
  if (isLeaf(predicate)) {
    const own = indexes.filter((index) => index.column === predicate.field.name);
    if (own.length > 0 && predicate.op === "within")
      return candidatesOf(withoutRangeSet(predicate), indexes, rowCount, pause);
    return intersection(
      own.map(({ search, bytes }) => search(new IndexCursor(bytes), leafOnKeys(predicate), rowCount)),
    );
  }
  if (predicate.op === "true" || predicate.op === "residual") return undefined;
  if (predicate.op === "false") return new RowBits(rowCount);
  let rows: RowBits | undefined;
  for (const child of predicate.children) {
    await pause?.();
    const part = await candidatesOf(child, indexes, rowCount, pause);
    if (predicate.op === "and") rows = intersection([rows, part]);
    else if (part) rows = rows?.or(part) ?? part;
    else return undefined;
  }
  return rows;
}

function intersection(parts: readonly (RowBits | undefined)[]): RowBits | undefined {
  return parts.reduce((rows, part) => (rows && part ? rows.and(part) : (rows ?? part)), undefined);
}

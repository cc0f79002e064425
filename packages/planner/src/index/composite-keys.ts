import { corrupt } from "@paimon-scan/base/errors";
import { forEachInSteps, type Steps } from "@paimon-scan/base/steps";
import { fixedWidth } from "@paimon-scan/reader/column/column";
import { type DataType, isFloat, timestampUnit } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { VarintCursor } from "./block.ts";
import type { KeyInterval, KeyQuery } from "./key-query.ts";
import { ABOVE_ALL, hasCompactKeys, type Key, type KeyDecoder, type KeyPart, keyDecoder } from "./keys.ts";

/** Lists on several columns multiply. Beyond this, the later columns are tested key by key. */
const MAX_COMBINATIONS = 10_000;

/** A key of several columns is a zero byte, a bit for each part that is null, and the other parts. */
export function compositeDecoder(types: readonly DataType[]): KeyDecoder<Key> | undefined {
  const decoders = types.flatMap((type) => keyDecoder(type) ?? []);
  if (decoders.length < types.length) return undefined;
  const skippers = types.map(skipperOf);
  const headerBytes = 1 + Math.ceil(types.length / 8);
  return (key) => {
    const cursor = new VarintCursor(key, headerBytes);
    const parts = decoders.map((decode, i) => {
      if ((key[1 + (i >>> 3)] >>> (i & 7)) & 1) return null;
      const start = skippers[i](cursor);
      return decode(key.subarray(start, cursor.position));
    });
    if (key[0] !== 0 || cursor.position !== key.length) throw corrupt("An index key does not fit its columns.");
    return parts;
  };
}

/** Passes over a part, and returns where its value starts. The values are stored as the keys of one column are. */
function skipperOf(type: DataType): (cursor: VarintCursor) => number {
  if (type.kind === "string" || (type.kind === "decimal" && !hasCompactKeys(type))) {
    return (cursor) => cursor.skipSized();
  }
  const width = type.kind === "decimal" ? 8 : fixedWidth(type);
  const hasNanos = type.kind === "timestamp" && timestampUnit(type.precision) !== "ms";
  return (cursor) => {
    const start = cursor.position;
    cursor.position += width;
    if (hasNanos) cursor.next();
    return start;
  };
}

export interface CompositeQuery {
  query: KeyQuery<Key>;
  /** How many leading columns bound the search. */
  depth: number;
}

/**
 * One search from those of the columns, of which any may be absent. Leading columns with single values make prefixes,
 * the next may add a range, and all are tested in each key that is found.
 */
export function* compositeQuery(
  types: readonly DataType[],
  columns: readonly (KeyQuery | undefined)[],
): Steps<CompositeQuery> {
  let prefixes: KeyPart[][] = [[]];
  let ranges: KeyInterval[] = [{}];
  let depth = 0;
  let isPoints = false;
  for (const column of columns) {
    if (!column || column.isInverted) break;
    const factors = [prefixes.length, column.intervals.length];
    if (factors[0] * factors[1] > Math.max(MAX_COMBINATIONS, ...factors)) break;
    // A float's zero stands for both zeros, and so is a range.
    const isRange = !column.isPoints || (isFloat(types[depth]) && column.intervals.some(({ high }) => high === 0));
    depth++;
    isPoints = column.isPoints && depth === columns.length;
    if (isRange) {
      ranges = column.intervals;
      break;
    }
    prefixes = column.nulls
      ? yield* combine(prefixes, [null], (prefix) => [...prefix, null])
      : yield* combine(prefixes, column.intervals, (prefix, { high }) => [...prefix, high as Scalar]);
  }
  const intervals = yield* combine(prefixes, ranges, (prefix, { low, high }): KeyInterval<Key> => {
    if (prefix.length === columns.length) return { low: prefix, high: prefix };
    return {
      low: low === undefined ? prefix : [...prefix, low],
      high: high === undefined ? [...prefix, ABOVE_ALL] : [...prefix, high, ABOVE_ALL],
    };
  });
  const accepts = (key: Key): boolean =>
    columns.every((column, i) => !column || passes(column, (key as (Scalar | null)[])[i]));
  // Java lists no row as null in such an index. If another writer does, its values are unknown.
  return { query: { intervals, isPoints, accepts, nulls: true, isInverted: false }, depth };
}

function passes({ nulls, accepts, isInverted }: KeyQuery, part: Scalar | null): boolean {
  return (part === null ? nulls : accepts(part)) !== isInverted;
}

function* combine<T, R>(prefixes: KeyPart[][], items: T[], join: (prefix: KeyPart[], item: T) => R): Steps<R[]> {
  const joined: R[] = [];
  if (prefixes.length === 1) yield* forEachInSteps(items, (item) => joined.push(join(prefixes[0], item)));
  else yield* forEachInSteps(prefixes, (prefix) => joined.push(...items.map((item) => join(prefix, item))));
  return joined;
}

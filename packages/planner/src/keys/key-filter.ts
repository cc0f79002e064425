import { unsupported } from "@paimon-scan/base/errors";
import { mapInSteps, SteppedMemo, type Steps, sortInSteps } from "@paimon-scan/base/steps";
import { keepsValues } from "@paimon-scan/reader/cast/type-change";
import { mayShift, statsAsRead, withoutAlteredTimes } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import type { Predicate } from "@paimon-scan/reader/predicate/predicate";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import { type Field, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { tryReadRow } from "../binary-row/read.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { readStats } from "../manifest/stats.ts";
import { restrictTo } from "../scan/partition-filter.ts";
import type { ScanScope } from "../scan/scope.ts";
import { onceEach, withoutLongAlternatives } from "../scan/stats-filter.ts";
import { byKeyRange, compareKeys, type Key, type KeyedFile } from "./sections.ts";

/** A bucket's files. */
export interface SortedBucket {
  /** By key range. */
  ranged: KeyedFile[];
  /** Those whose key range failed its check, and that may so hold any key. */
  unranged: ManifestEntry[];
}

/** Statistics bound these by values that the file holds, in every format. */
const EXACTLY_BOUNDED: readonly string[] = ["int8", "int16", "int32", "int64", "decimal"];

const sortedBuckets = new SteppedMemo<readonly ManifestEntry[], SortedBucket>();

/** Tests files by their keys alone, which is sound even below a merge: all versions of a row have the same key. */
export class KeyFilter {
  /** The scan's predicate, less what the search for keys has taken over. */
  readonly remaining: Predicate;
  readonly fields: readonly Field[];
  private readonly predicate: Predicate;
  private readonly checkedSchemas = new Set<number>();

  constructor(
    private readonly scope: ScanScope,
    /** The sort keys that the predicate names, if it pins all their columns. */
    readonly wanted?: readonly Scalar[][],
  ) {
    const { predicate } = scope.query;
    this.fields = sortKeyOf(scope.schema);
    this.remaining = this.wanted ? withoutLongAlternatives(predicate) : predicate;
    this.predicate = withoutAlteredTimes(restrictTo(this.remaining, this.fields));
  }

  /** Worked out once for as long as the bucket is cached. */
  sorted(bucket: readonly ManifestEntry[]): Steps<SortedBucket> {
    for (const entry of bucket) this.checkKeyTypes(entry.schemaId);
    return sortedBuckets.get(bucket, () => this.sort(bucket));
  }

  /** `keys` are those of `wanted` that the file's bucket can hold. */
  mayMatch(file: KeyedFile, keys: readonly Key[] | undefined): boolean {
    const { entry } = file;
    if (keys && this.keepsKeys(entry) && this.countWithin(file, keys) === 0) return false;
    if (this.predicate.op === "true") return true;
    const [min, max] = [file.min[0], file.max[0]];
    const statsOf = onceEach(({ id, type }) => {
      const position = this.fields.findIndex((field) => field.id === id);
      // The key range bounds the first column exactly, where statistics may be cut short.
      const isBounded = position === 0 && min !== null && max !== null && !mayLosePadding(type);
      const { rowCount, keyStats, fileName } = entry;
      const stats = isBounded ? { rowCount, nullCount: 0, min, max } : readStats(keyStats, position, type, rowCount);
      return statsAsRead(stats, type, fileName);
    });
    return judge(this.predicate, statsOf) !== "none";
  }

  /** Those of the ascending `keys` that lie between the least and the greatest of one or more files. */
  within(files: readonly KeyedFile[], keys: readonly Scalar[][]): readonly Scalar[][] {
    if (!files.every(({ entry }) => this.keepsKeys(entry))) return keys;
    const whole = { ...files[0] };
    for (const { min, max } of files) {
      if (compareKeys(min, whole.min) < 0) whole.min = min;
      if (compareKeys(max, whole.max) > 0) whole.max = max;
    }
    return keys.slice(...spanOf(whole, keys));
  }

  /** How many of the ascending `keys` lie in the file's range. */
  countWithin(file: KeyedFile, keys: readonly Key[]): number {
    const [from, to] = this.keepsKeys(file.entry) ? spanOf(file, keys) : [0, keys.length];
    return to - from;
  }

  /** False if the file may give other keys than its range and their hashes were made from. */
  keepsKeys({ fileName }: ManifestEntry): boolean {
    return !this.fields.some(({ type }) => mayShift(type, fileName));
  }

  private *sort(bucket: readonly ManifestEntry[]): Steps<SortedBucket> {
    const files = yield* mapInSteps(bucket, (entry) => this.withKeys(entry));
    const withRanges = files.filter((file) => file !== undefined);
    const ranged = yield* sortInSteps(withRanges, byKeyRange);
    return { ranged, unranged: bucket.filter((_, i) => files[i] === undefined) };
  }

  /** Absent if the key range cannot be decoded, or contradicts itself or the statistics of its first column. */
  private withKeys(entry: ManifestEntry): KeyedFile | undefined {
    const { fields } = this;
    const { writer, rowCount } = entry;
    if (writer && fields.some(({ type }) => writer.misstates(type))) return undefined;
    const [min, max] = [tryReadRow(entry.minKey, fields), tryReadRow(entry.maxKey, fields)];
    if (!min || !max || compareKeys(min, max) > 0) return undefined;
    if (EXACTLY_BOUNDED.includes(fields[0]?.type.kind)) {
      const { min: least = min[0], max: greatest = max[0] } = readStats(entry.keyStats, 0, fields[0].type, rowCount);
      if (compareKeys([least], min) < 0 || compareKeys([greatest], max) > 0) return undefined;
    }
    return { entry, min, max };
  }

  private checkKeyTypes(schemaId: number): void {
    if (this.checkedSchemas.has(schemaId)) return;
    const written = sortKeyOf(this.scope.schemaOf(schemaId));
    const isSame = (field: Field, i: number): boolean =>
      field.id === written[i].id && keepsValues(written[i].type, field.type) && isSameWidth(written[i], field);
    if (written.length !== this.fields.length || !this.fields.every(isSame)) {
      throw unsupported(`The primary key has changed since schema ${schemaId}, which is not supported.`);
    }
    this.checkedSchemas.add(schemaId);
  }
}

function spanOf({ min, max }: KeyedFile, keys: readonly Key[]): [from: number, to: number] {
  return [countWhile(keys, (key) => compareKeys(key, min) < 0), countWhile(keys, (key) => compareKeys(key, max) <= 0)];
}

/** How many of the first keys pass, if those that pass come first. */
function countWhile(keys: readonly Key[], passes: (key: Key) => boolean): number {
  let low = 0;
  for (let high = keys.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (passes(keys[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

function isSameWidth({ type: a }: Field, { type: b }: Field): boolean {
  return a.kind === b.kind && (a.kind !== "decimal" || b.kind !== "decimal" || a.precision === b.precision);
}

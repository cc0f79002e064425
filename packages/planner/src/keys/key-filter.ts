import { unsupported } from "@paimon-scan/base/errors";
import { keepsValues } from "@paimon-scan/reader/cast/type-change";
import { mayShift, statsAsRead, withoutAlteredTimes } from "@paimon-scan/reader/predicate/altered-times";
import { judge } from "@paimon-scan/reader/predicate/judge";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import type { Predicate } from "@paimon-scan/reader/predicate/predicate";
import { type Field, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import { tryReadRow } from "../binary-row/read.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { readStats } from "../manifest/stats.ts";
import { sortKeyFields } from "../metadata/table-schema.ts";
import { restrictTo } from "../scan/partition-filter.ts";
import type { ScanScope } from "../scan/scope.ts";
import { onceEach, withoutLongAlternatives } from "../scan/stats-filter.ts";
import { byKeyRange, compareKeys, holdsAny, type Key, type KeyedFile } from "./sections.ts";
import { wantedKeys } from "./wanted-keys.ts";

/** A bucket's files. */
export interface SortedBucket {
  /** By key range. */
  ranged: KeyedFile[];
  /** Those whose key range failed its check, and that may so hold any key. */
  unranged: ManifestEntry[];
}

/** Statistics bound these by values that the file holds, in every format. */
const EXACTLY_BOUNDED: readonly string[] = ["int8", "int16", "int32", "int64", "decimal"];

const sortedBuckets = new WeakMap<readonly ManifestEntry[], SortedBucket>();

/** Tests files by their keys alone, which is sound even below a merge: all versions of a row have the same key. */
export class KeyFilter {
  /** The scan's predicate, less what the search for keys has taken over. */
  readonly remaining: Predicate;
  private readonly fields: readonly Field[];
  private readonly keys: Key[] | undefined;
  private readonly predicate: Predicate;
  private readonly checkedSchemas = new Set<number>();

  constructor(private readonly scope: ScanScope) {
    const { predicate } = scope.query;
    this.fields = sortKeyFields(scope.schema);
    this.keys = wantedKeys(predicate, this.fields)?.sort(compareKeys);
    this.remaining = this.keys ? withoutLongAlternatives(predicate) : predicate;
    this.predicate = withoutAlteredTimes(restrictTo(this.remaining, this.fields));
  }

  /** Worked out once for as long as the bucket is cached. */
  sorted(bucket: readonly ManifestEntry[]): SortedBucket {
    for (const entry of bucket) this.checkKeyTypes(entry.schemaId);
    return memoized(sortedBuckets, bucket, () => {
      const files = bucket.map((entry) => this.withKeys(entry));
      const ranged = files.filter((file) => file !== undefined).sort(byKeyRange);
      return { ranged, unranged: bucket.filter((_, i) => files[i] === undefined) };
    });
  }

  mayMatch(file: KeyedFile): boolean {
    const { entry } = file;
    const keepsKeys = !this.fields.some(({ type }) => mayShift(type, entry.fileName));
    if (this.keys && keepsKeys && !holdsAny(file, this.keys)) return false;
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
    const written = sortKeyFields(this.scope.schemaOf(schemaId));
    const isSame = (field: Field, i: number): boolean =>
      field.id === written[i].id && keepsValues(written[i].type, field.type) && isSameWidth(written[i], field);
    if (written.length !== this.fields.length || !this.fields.every(isSame)) {
      throw unsupported(`The primary key has changed since schema ${schemaId}, which is not supported.`);
    }
    this.checkedSchemas.add(schemaId);
  }
}

function isSameWidth({ type: a }: Field, { type: b }: Field): boolean {
  return a.kind === b.kind && (a.kind !== "decimal" || b.kind !== "decimal" || a.precision === b.precision);
}

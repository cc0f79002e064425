import { columnSettings } from "@paimon-scan/base/settings";
import { SteppedMemo, type Steps } from "@paimon-scan/base/steps";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { sortKeyOf } from "@paimon-scan/reader/scan/split-keys";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { compareScalars, type Scalar } from "@paimon-scan/reader/types/scalar";
import { tryReadRow } from "../binary-row/read.ts";
import { rowBytes } from "../binary-row/write.ts";
import type { ManifestEntry } from "../manifest/entry.ts";
import { readStats } from "../manifest/stats.ts";
import { impliedStatsColumns, type TableSchema } from "../metadata/table-schema.ts";
import type { BucketFunction } from "./bucket-functions.ts";

/** So many files all pass only if nearly all of the table is sound. */
const SAMPLED_FILES = 256;
/** Java's default; statistics keep no more characters of a text. */
const TRUNCATED_LENGTH = 16;
const NO_DOUBT = "";
const FILES_PER_STEP = 256;

const sortKeys = new WeakMap<TableSchema, Field[]>();
const doubts = new SteppedMemo<readonly ManifestEntry[], string>();

/** How a table's rows should be dealt to its buckets. */
export interface Bucketing {
  fields: readonly Field[];
  functionName: string;
  bucketOf: BucketFunction;
}

/**
 * Tests bucket numbers against the keys that manifests show files to hold. A misplaced key can hide between two that
 * fit, and Java's compaction mixes such keys with its own, so one failure anywhere discredits every bucket.
 */
export class BucketCheck {
  private checkedFiles = 0;

  constructor(
    private readonly bucketing: Bucketing,
    private readonly schemaOf: (id: number) => TableSchema,
  ) {}

  /**
   * Why bucket numbers cannot be relied on, if so: by each file of `buckets`, and a sample of `allFiles`. It is worked
   * out once for as long as those arrays are cached.
   */
  *doubt(
    buckets: readonly (readonly ManifestEntry[])[],
    allFiles: readonly ManifestEntry[],
  ): Steps<string | undefined> {
    let doubt = yield* this.doubtAmong(allFiles, Math.ceil(allFiles.length / SAMPLED_FILES));
    for (let i = 0; i < buckets.length && !doubt; i++) doubt = yield* this.doubtAmong(buckets[i], 1);
    return doubt || undefined;
  }

  private doubtAmong(files: readonly ManifestEntry[], stride: number): Steps<string> {
    return doubts.get(files, () => this.check(files, stride));
  }

  private *check(files: readonly ManifestEntry[], stride: number): Steps<string> {
    let doubt = NO_DOUBT;
    for (let i = 0; i < files.length && !doubt; i += stride) {
      doubt = this.doubtAbout(files[i]);
      if (++this.checkedFiles % FILES_PER_STEP === 0) yield;
    }
    return doubt;
  }

  private doubtAbout(entry: ManifestEntry): string {
    const { fields, functionName, bucketOf } = this.bucketing;
    const { bucket, totalBuckets, writer, fileName } = entry;
    if (bucket < 0 || totalBuckets <= 1) return NO_DOUBT;
    const types = fields.map(({ type }) => type);
    // A small table can pass the test below by chance.
    if (writer?.hashesOtherwise(functionName, types)) return `${writer.name} does not hash these keys as Java does`;
    const schema = this.schemaOf(entry.schemaId);
    const keys = schema.primaryKeys.length > 0 ? this.endKeys(entry, schema) : this.boundingKeys(entry, schema);
    if (!keys) return `the keys of ${fileName} are not encoded as Java hashes them`;
    const fits = (key: Scalar[]): boolean => bucketOf(key, totalBuckets) === bucket;
    return keys.every(fits) ? NO_DOUBT : `${fileName} holds a key of another bucket`;
  }

  /** The bucket keys of the file's first and last record. Absent if they are stored otherwise than Java would. */
  private endKeys({ minKey, maxKey }: ManifestEntry, schema: TableSchema): Scalar[][] | undefined {
    if (schema.settings.clusteringOverride) return [];
    const sortKey = memoized(sortKeys, schema, () => sortKeyOf(schema));
    const positions = this.bucketing.fields.map(({ id }) => sortKey.findIndex((field) => field.id === id));
    const keys: Scalar[][] = [];
    for (const row of [minKey, maxKey]) {
      const values = tryReadRow(row, sortKey);
      if (
        !values ||
        row.length <
          rowBytes(
            sortKey.map(({ type }) => type),
            values,
          )
      )
        return undefined;
      const key = positions.map((at) => values[at] ?? null);
      if (!key.includes(null)) keys.push(key as Scalar[]);
    }
    return keys;
  }

  /** Without a primary key: the least and greatest values are rows' keys too, if no more than one column varies. */
  private boundingKeys(entry: ManifestEntry, schema: TableSchema): Scalar[][] {
    const recorded = entry.statsColumns ?? entry.writtenColumns ?? impliedStatsColumns(schema);
    const least: Scalar[] = [];
    const greatest: Scalar[] = [];
    let varying = 0;
    for (const { id, type } of this.bucketing.fields) {
      const position = recorded.indexOf(schema.fields.find((field) => field.id === id)?.name ?? "");
      if (position < 0) return [];
      const { min, max, nullCount } = readStats(entry.valueStats, position, type, entry.rowCount);
      if (min === undefined || max === undefined || (nullCount !== 0 && this.bucketing.fields.length > 1)) return [];
      if (compareScalars(min, max) !== 0 && ++varying > 1) return [];
      least.push(min);
      greatest.push(max);
    }
    const { fields } = this.bucketing;
    return [least, greatest].filter((key) => key.every((bound, i) => isStoredValue(bound, fields[i], schema)));
  }
}

/** Bounds of texts are cut short, and those of times pass through a file format's own units. */
function isStoredValue(bound: Scalar, { id, type }: Field, schema: TableSchema): boolean {
  if (typeof bound !== "object") return type.kind !== "timestamp";
  const name = schema.fields.find((field) => field.id === id)?.name ?? "";
  const cuts = [schema.settings.boundLength, columnSettings(schema.options, name).boundLength];
  const isCutOtherwise = cuts.some((length) => length !== undefined && length !== TRUNCATED_LENGTH);
  return type.kind === "string" && !type.fixed && !isCutOtherwise && bound.length < TRUNCATED_LENGTH;
}

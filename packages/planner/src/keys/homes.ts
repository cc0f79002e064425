// A key's home is a set of files that holds all its records: its bucket if a hash tells that, else its whole partition.
import { hash } from "node:crypto";
import type { Split } from "@paimon-scan/reader/scan/split";
import { type Field, isFloat, mayLosePadding } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import type { ManifestEntry } from "../manifest/entry.ts";
import type { FileSet } from "../manifest/live-files.ts";
import { forEachPaced } from "../pacing.ts";
import { batchVisibility } from "../scan/plan-keyed.ts";
import type { Bucket, SnapshotScan } from "../scan/snapshot-scan.ts";
import { BucketCheck } from "./bucket-check.ts";
import { bucketingOf } from "./bucket-filter.ts";
import type { BucketFunction } from "./bucket-functions.ts";
import { KeyFilter } from "./key-filter.ts";
import type { Key } from "./sections.ts";

export interface HomeFile {
  /** Equal for as long as the file gives the same records to a read. */
  id: string;
  /** Of its sort keys. Absent if it may hold any. */
  range: { min: Key; max: Key } | undefined;
  /** Reads every record of the file, deleted or not. */
  split: Split;
}

/** The bucket of a whole sort key, or `undefined` for the whole partition. */
export type HomeFinder = (sortKey: readonly Scalar[]) => number | undefined;

/** Whether values that a filter takes as equal are the same value, so that order and hash can place them. */
export function isExactKey({ type }: Field): boolean {
  return !isFloat(type) && !mayLosePadding(type);
}

/** The homes of the keys in the partitions that a scan's filter names. */
export class Homes {
  bucketOf: HomeFinder = wholePartition;
  private readonly buckets: Bucket[];
  private readonly keys: KeyFilter;

  static async of(scan: SnapshotScan, files: FileSet): Promise<Homes> {
    const homes = new Homes(scan, files);
    homes.bucketOf = (await homes.hashFinder(files)) ?? wholePartition;
    return homes;
  }

  private constructor(
    private readonly scan: SnapshotScan,
    files: FileSet,
  ) {
    const isVisible = batchVisibility(scan.settings);
    this.keys = new KeyFilter(scan);
    this.buckets = scan.bucketsOfPartitions(files).filter((bucket) => bucket.some(isVisible));
  }

  /** What a batch read sees of one home. */
  async filesOf(home: number | undefined): Promise<HomeFile[]> {
    const { scan, keys } = this;
    const isVisible = batchVisibility(scan.settings);
    const hasRanges = keys.fields.every(isExactKey) && !scan.settings.clusteringOverride;
    const files: HomeFile[] = [];
    for (const bucket of this.buckets) {
      if (home !== undefined && bucket[0].bucket !== home) continue;
      const ranged = hasRanges ? (await scan.paced(keys.sorted(bucket))).ranged : [];
      const ranges = new Map(ranged.map((file) => [file.entry, file]));
      await forEachPaced(bucket.filter(isVisible), (entry) => {
        const keyed = keys.keepsKeys(entry) ? ranges.get(entry) : undefined;
        files.push(this.fileOf(entry, keyed && { min: detached(keyed.min), max: detached(keyed.max) }));
      });
    }
    return files;
  }

  private fileOf(entry: ManifestEntry, range: HomeFile["range"]): HomeFile {
    const { deletionVector: vector, embeddedIndex, ...file } = this.scan.dataFile(entry);
    const base = this.scan.splitBase(entry);
    const id = hash("sha1", [file.path, file.level, vector?.path, vector?.offset].join("\0"), "base64");
    return { id, range, split: { ...base, kind: "changes", partition: detached(base.partition), files: [file] } };
  }

  private async hashFinder(files: FileSet): Promise<HomeFinder | undefined> {
    const { scan, buckets, keys } = this;
    const schemas = [...files.schemaIds].map((id) => scan.schemaOf(id));
    const bucketing = bucketingOf(scan.schema, schemas);
    if (!bucketing || buckets.length === 0 || !bucketing.fields.every(isExactKey)) return undefined;
    const positions = bucketing.fields.map(({ id }) => keys.fields.findIndex((field) => field.id === id));
    const total = buckets[0][0].totalBuckets;
    const isHashed = (entry: ManifestEntry): boolean => entry.totalBuckets === total && keys.keepsKeys(entry);
    if (total <= 1 || positions.includes(-1) || !buckets.every((bucket) => bucket.every(isHashed))) return undefined;
    const check = new BucketCheck(bucketing, (id) => scan.schemaOf(id));
    if (await scan.paced(check.doubt(buckets, files.entries))) return undefined;
    return hashing(bucketing.bucketOf, positions, total);
  }
}

// Finders outlive the scan, so they are made where they cannot capture it.

const wholePartition: HomeFinder = () => undefined;

function hashing(bucketOf: BucketFunction, positions: readonly number[], total: number): HomeFinder {
  return (sortKey) =>
    bucketOf(
      positions.map((at) => sortKey[at]),
      total,
    );
}

/** Text in a key is a view of its manifest, and would keep all of that alive. */
function detached(values: Key): (Scalar | null)[] {
  return values.map((value) => (value instanceof Uint8Array ? new Uint8Array(value) : value));
}

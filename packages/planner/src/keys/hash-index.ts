import { hasCode } from "@paimon-scan/base/errors";
import { addMetric } from "@paimon-scan/base/metrics";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { isRemote } from "@paimon-scan/storage/paths";
import { withSignal } from "@paimon-scan/storage/store";
import type { PlannerContext } from "../context.ts";
import { groupBy } from "../group-by.ts";
import type { IndexManifestEntry, ManifestEntry } from "../manifest/entry.ts";
import { forEachPaced, inBackground, loadAll } from "../pacing.ts";
import { type Bucket, fileCount, type SnapshotScan } from "../scan/snapshot-scan.ts";
import { type KeyHash, keyHash } from "./bucket-functions.ts";
import { HASH_BYTES, holdsHash, readHashFile } from "./hash-file.ts";
import type { KeyFilter, SortedBucket } from "./key-filter.ts";

const DYNAMIC_BUCKETS = -1;
/** About what it takes to find that a file lacks a key: a page of its keys. */
const PROBE_BYTES = 32 * 1024;
/** On a remote store, one more round trip takes as long as so many more bytes. */
const ROUND_TRIP_BYTES = 1024 * 1024;
/** Sorting more would hold the event loop for over a millisecond. */
const OFFLOAD_BYTES = 64 * 1024;
/** A partition's index may take up so much of the metadata cache. */
const MAX_CACHE_SHARE = 0.5;
/** Keys that share a hash are counted once. */
const LEAST_HASHES_PER_KEY = 0.9;

type Keys = readonly Scalar[][];

/** For one opened table: what its reads fetched for want of the index, and how much of that has gone into loading it. */
interface Account {
  wastedBytes: number;
  spentBytes: number;
}

const accounts = new WeakMap<PlannerContext, Account>();
const indexFiles = new WeakMap<readonly IndexManifestEntry[], Map<string, IndexManifestEntry[]>>();
/** The index file that each bucket was checked against, and why it failed. */
const checks = new WeakMap<Bucket, { fileName: string; doubt: string | undefined }>();

/**
 * Finds the dynamic bucket of each wanted key by the index that writers keep. Nothing ties that index to the data files,
 * so it is only believed where it lists a key: one that it lacks is looked for in every bucket. It holds 4 bytes for each
 * key of a partition, and so is loaded only once reads have wasted as much without it.
 */
export class HashIndex {
  private readonly account: Account;
  private readonly tripBytes: number;
  /** Of `keys`, as far as they were needed. */
  private readonly hashes: number[] = [];

  private constructor(
    private readonly scan: SnapshotScan,
    private readonly filter: KeyFilter,
    private readonly keys: Keys,
    private readonly hashOf: KeyHash,
  ) {
    this.account = memoized(accounts, scan.context, () => ({ wastedBytes: 0, spentBytes: 0 }));
    this.tripBytes = isRemote(scan.root) ? ROUND_TRIP_BYTES : 0;
    if (this.account.wastedBytes > this.tripBytes) inBackground(scan.indexEntries());
  }

  /** Absent if the scan cannot use one. Where keys move between partitions, writers keep none. */
  static of(scan: SnapshotScan, filter: KeyFilter): HashIndex | undefined {
    const { settings, schema, snapshot } = scan;
    const isKept = schema.partitionKeys.every((name) => schema.primaryKeys.includes(name));
    if (settings.buckets !== DYNAMIC_BUCKETS || !isKept || snapshot.indexManifest === undefined) return undefined;
    if (!filter.wanted || !scan.pruning || scan.isSharded || settings.clusteringOverride) return undefined;
    const hashOf = keyHash(filter.fields.map(({ type }) => type));
    return hashOf && new HashIndex(scan, filter, filter.wanted, hashOf);
  }

  /** The keys to look for in each bucket. One that is left out may hold any. */
  async deal(buckets: readonly Bucket[]): Promise<Map<Bucket, Keys>> {
    const dealt = new Map<Bucket, Keys>();
    let distrust: { reason: string; files: number } | undefined;
    for (const partition of groupBy(buckets, ([entry]) => entry.partitionKey).values()) {
      const reason = await this.dealPartition(partition, dealt).catch(asDoubt);
      if (reason) distrust = { reason, files: (distrust?.files ?? 0) + fileCount(partition) };
      await this.scan.pause();
    }
    if (distrust) this.scan.recordDistrust("hash index", distrust.files, distrust.reason);
    if (dealt.size === 0) return dealt;
    const kept = buckets.filter((bucket) => dealt.get(bucket)?.length !== 0);
    this.scan.record("hash index", "files", fileCount(buckets), fileCount(kept));
    return dealt;
  }

  /** Returns why the partition's index cannot be relied on, if so. */
  private async dealPartition(partition: readonly Bucket[], dealt: Map<Bucket, Keys>): Promise<string | undefined> {
    const costs: number[] = [];
    for (const bucket of partition) costs.push(this.probeBytes(await this.scan.paced(this.filter.sorted(bucket))));
    const buckets = partition.filter((_, i) => costs[i] > 0);
    if (buckets.length < 2) return undefined;
    const saving = costs.reduce((a, b) => a + b) * (1 - 1 / buckets.length);
    const files = this.account.wastedBytes + saving > this.tripBytes ? await this.filesOf(buckets) : undefined;
    if (typeof files === "string") return files;
    if (!this.pays(files, saving)) return undefined;
    const indexes = await loadAll([...files.keys()], (i) => this.load(files[i], buckets[i]));
    for (const [i, bucket] of buckets.entries()) {
      const doubt = await this.doubtAbout(bucket, files[i], indexes[i]);
      if (doubt) return doubt;
    }
    await this.dealKeys(buckets, indexes, dealt);
    return undefined;
  }

  /** Whether the files are held, or else are now worth their price. Either way the account is brought up to date. */
  private pays(files: IndexManifestEntry[] | undefined, saving: number): files is IndexManifestEntry[] {
    const { account, tripBytes } = this;
    const { metadata } = this.scan.context.caches;
    const missing = files?.filter((file) => !metadata.has(this.cacheKey(file)));
    if (missing?.length === 0) return true;
    account.wastedBytes += saving;
    if (!files || !missing || bytesOf(files) > metadata.stats().limitBytes * MAX_CACHE_SHARE) return false;
    const price = bytesOf(missing) + tripBytes;
    if (account.spentBytes + price > account.wastedBytes) return false;
    account.spentBytes += price;
    return true;
  }

  /** What looking for all the keys in a bucket would fetch. */
  private probeBytes({ ranged, unranged }: SortedBucket): number {
    const bytesFor = ({ fileSize }: ManifestEntry, keyCount: number): number =>
      Math.min(fileSize, keyCount * PROBE_BYTES);
    const sum = unranged.reduce((total, entry) => total + bytesFor(entry, this.keys.length), 0);
    return ranged.reduce((total, file) => total + bytesFor(file.entry, this.filter.countWithin(file, this.keys)), sum);
  }

  /** Each bucket's index file, or else why the manifests alone show that they cannot be relied on. */
  private async filesOf(buckets: readonly Bucket[]): Promise<IndexManifestEntry[] | string> {
    const entries = await this.scan.indexEntries();
    const byBucket = memoized(indexFiles, entries, () =>
      groupBy(
        entries.filter(({ indexType }) => indexType === "HASH"),
        ({ bucket, partitionKey }) => `${bucket} ${partitionKey}`,
      ),
    );
    const files: IndexManifestEntry[] = [];
    for (const entries of buckets) {
      const [{ bucket, statedPartitionKey }] = entries;
      const own = byBucket.get(`${bucket} ${statedPartitionKey}`);
      if (own?.length !== 1) return `bucket ${bucket} has ${own ? "several" : "none"}`;
      for (const entry of entries) {
        if (entry.writer) return `${entry.writer.name} may not keep it up`;
        if (!this.filter.keepsKeys(entry)) return `${entry.fileName} may give other keys than were hashed`;
        if (entry.rowCount * LEAST_HASHES_PER_KEY > own[0].rowCount) return `it lacks keys of ${entry.fileName}`;
      }
      files.push(own[0]);
    }
    return files;
  }

  private async load(file: IndexManifestEntry, bucket: Bucket): Promise<Int32Array> {
    const { context, metrics, root } = this.scan;
    const held = await context.caches.metadata.get(this.cacheKey(file), this.scan, async (signal) => {
      const job = { ...this.scan.indexLocation(file), hashCount: file.rowCount };
      const bytes = bytesOf([file]);
      addMetric(metrics, "index.requests");
      addMetric(metrics, "index.bytes", bytes);
      const value = await (bytes < OFFLOAD_BYTES
        ? readHashFile(job, withSignal(context.store, signal))
        : context.offload(job, signal));
      // Each commit that adds a key writes the bucket's whole index anew.
      const line = `${context.store.id}:${root}#hashes ${file.bucket} ${bucket[0].partitionKey}`;
      return { value, bytes, version: { line, rank: file.rowCount } };
    });
    return held.value;
  }

  /** An index that some writer has passed by, or that is hashed otherwise, lacks the first or last key of a file. */
  private async doubtAbout(
    bucket: Bucket,
    { fileName }: IndexManifestEntry,
    hashes: Int32Array,
  ): Promise<string | undefined> {
    let check = checks.get(bucket);
    if (check?.fileName !== fileName) {
      const { ranged, unranged } = await this.scan.paced(this.filter.sorted(bucket));
      let [failed]: (ManifestEntry | undefined)[] = unranged;
      await forEachPaced(ranged, ({ entry, min, max }) => {
        if (![min, max].every((key) => key.includes(null) || holdsHash(hashes, this.hashOf(key as Scalar[])))) {
          failed ??= entry;
        }
      });
      check = { fileName, doubt: failed && `it lacks keys of ${failed.fileName}` };
      checks.set(bucket, check);
    }
    return check.doubt;
  }

  private async dealKeys(buckets: readonly Bucket[], indexes: Int32Array[], dealt: Map<Bucket, Keys>): Promise<void> {
    const lists = buckets.map((): Scalar[][] => []);
    const { hashes, keys } = this;
    await forEachPaced(keys, (_, at) => {
      hashes[at] ??= this.hashOf(keys[at]);
      const owners = lists.filter((_, i) => holdsHash(indexes[i], hashes[at]));
      for (const list of owners.length > 0 ? owners : lists) list.push(keys[at]);
    });
    for (const [i, bucket] of buckets.entries()) dealt.set(bucket, lists[i]);
  }

  private cacheKey({ fileName }: IndexManifestEntry): string {
    return `${this.scan.context.store.id}:${this.scan.root}#hashes ${fileName}`;
  }
}

function asDoubt(error: unknown): string {
  if (hasCode(error, "CORRUPT") || hasCode(error, "NOT_FOUND")) return "it is damaged or missing";
  throw error;
}

function bytesOf(files: readonly IndexManifestEntry[]): number {
  return files.reduce((total, { rowCount }) => total + rowCount * HASH_BYTES, 0);
}

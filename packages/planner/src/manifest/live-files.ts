import type { Field } from "@paimon-scan/reader/types/data-type";
import type { Scalar } from "@paimon-scan/reader/types/scalar";
import { COUNT_BYTES, headerBytes, readRow } from "../binary-row/read.ts";
import { writeRow } from "../binary-row/write.ts";
import { forEachIn, forEachPaced, pause } from "../pacing.ts";
import { type ManifestEntry, partitionKeyOf } from "./entry.ts";

type Entries = readonly ManifestEntry[];

export interface Partition {
  key: string;
  values: (Scalar | null)[];
  /** Each bucket's files, in commit order. */
  buckets: Map<number, ManifestEntry[]>;
}

/** Files, flat and by partition and bucket. Shared between queries, so never changed. */
export interface FileSet {
  entries: readonly ManifestEntry[];
  partitions: ReadonlyMap<string, Partition>;
  schemaIds: ReadonlySet<number>;
}

// A slot in two arrays, one of which grows by half. A file with keys has them decoded and sorted once it is planned.
const FILE_BYTES = { plain: 24, keyed: 240 };
const BUCKET_BYTES = 300;
const PARTITION_BYTES = 500;

/** An estimate of what a set and the work memoized on it take, beside the entries themselves. */
export function fileSetBytes({ entries, partitions }: FileSet): number {
  const hasKeys = entries.length > 0 && entries[0].minKey.length > COUNT_BYTES + headerBytes(0);
  let bytes = entries.length * FILE_BYTES[hasKeys ? "keyed" : "plain"];
  for (const { buckets } of partitions.values()) bytes += PARTITION_BYTES + buckets.size * BUCKET_BYTES;
  return bytes;
}

/** The added files that no entry deletes. `deleting` are those of the manifests that delete any. */
export async function liveEntriesOf(manifests: readonly Entries[], deleting: readonly Entries[]): Promise<Entries> {
  if (deleting.length === 0) return joined(manifests);
  const deletedNames = new Set<string>();
  const deleted = new Set<string>();
  await forEachIn(deleting, (entry) => {
    if (!entry.deleted) return;
    deletedNames.add(entry.fileName);
    deleted.add(fileIdentity(entry));
  });
  const isGone = (entry: ManifestEntry): boolean =>
    entry.deleted || (deletedNames.has(entry.fileName) && deleted.has(fileIdentity(entry)));
  const live: ManifestEntry[] = [];
  await forEachIn(manifests, (entry) => {
    if (!isGone(entry)) live.push(entry);
  });
  return live;
}

/** Not `concat` or `flat`, which take many times as long. */
async function joined(lists: readonly Entries[]): Promise<Entries> {
  const all = new Array<ManifestEntry>(lists.reduce((count, { length }) => count + length, 0));
  let at = 0;
  for (const list of lists) {
    at = copyInto(all, at, list);
    const turn = pause();
    if (turn) await turn;
  }
  return all;
}

function copyInto(target: ManifestEntry[], start: number, entries: Entries): number {
  for (let i = 0; i < entries.length; i++) target[start + i] = entries[i];
  return start + entries.length;
}

/** The name is not enough: moving a file up a level deletes and adds the same name. */
export function fileIdentity(entry: ManifestEntry): string {
  const { statedPartitionKey, bucket, level, fileName, extraFiles, embeddedIndex, externalPath } = entry;
  const index = embeddedIndex ? partitionKeyOf(embeddedIndex) : "";
  return `${bucket}\0${level}\0${fileName}\0${extraFiles}\0${externalPath}\0${statedPartitionKey}\0${index}`;
}

/** A bucket whose files are as in `earlier` is the same array, so that what was worked out for it still holds. */
export async function groupFiles(
  entries: Entries,
  partitionFields: readonly Field[],
  earlier?: FileSet,
): Promise<FileSet> {
  if (!earlier || !startsWith(entries, earlier.entries)) return groupAnew(entries, partitionFields, earlier);
  // Most commits only add files.
  const added = await groupAnew(entries.slice(earlier.entries.length), partitionFields);
  const partitions = new Map(earlier.partitions);
  await forEachPaced([...added.partitions.values()], (partition) => {
    const buckets = new Map(partitions.get(partition.key)?.buckets);
    for (const [bucket, files] of partition.buckets) buckets.set(bucket, [...(buckets.get(bucket) ?? []), ...files]);
    partitions.set(partition.key, { ...partition, buckets });
  });
  return { entries, partitions, schemaIds: new Set([...earlier.schemaIds, ...added.schemaIds]) };
}

function startsWith(entries: Entries, first: Entries): boolean {
  if (first.length > entries.length) return false;
  for (let i = 0; i < first.length; i++) if (entries[i] !== first[i]) return false;
  return true;
}

async function groupAnew(entries: Entries, partitionFields: readonly Field[], earlier?: FileSet): Promise<FileSet> {
  const partitions = new Map<string, Partition>();
  const byStoredKey = new Map<string, Partition>();
  const types = partitionFields.map(({ type }) => type);
  const schemaIds = new Set<number>();
  await forEachPaced(entries, (entry) => {
    schemaIds.add(entry.schemaId);
    let partition = byStoredKey.get(entry.partitionKey);
    if (!partition) {
      const values = readRow(entry.partition, partitionFields);
      // Writers differ on the padding of a binary row, so equal partitions can be stored as other bytes.
      const key = partitionKeyOf(writeRow(types, values));
      partition = partitions.get(key) ?? { key, values, buckets: new Map() };
      partitions.set(key, partition);
      byStoredKey.set(entry.partitionKey, partition);
    }
    const files = partition.buckets.get(entry.bucket);
    if (files) files.push(entry);
    else partition.buckets.set(entry.bucket, [entry]);
  });
  await forEachPaced(earlier ? [...partitions.values()] : [], ({ key, buckets }) => {
    for (const [bucket, old] of earlier?.partitions.get(key)?.buckets ?? []) {
      const files = buckets.get(bucket);
      if (files?.length === old.length && startsWith(files, old)) buckets.set(bucket, old);
    }
  });
  return { entries, partitions, schemaIds };
}

import { mayNameSideFiles } from "../evolution/row-groups.ts";
import { type ManifestEntry, partitionKeyOf } from "./entry.ts";
import { type EncodedStats, StatsInPlace } from "./stats.ts";
import { WRITERS, type Writer } from "./writers.ts";

/** A manifest in a few flat arrays, which cross threads and enter caches at the cost of a copy. */
export interface PackedManifest {
  /** End to end: as strings of their own, they would hold up the thread that receives them, and its collector. */
  fileNames: string;
  /** `NUMBERS` for each entry, NaN where absent. */
  numbers: Float64Array;
  /** `WORDS` for each entry, `ABSENT` where absent. */
  words: Int32Array;
  /** The least and the greatest of each entry. */
  sequences: BigInt64Array;
  blobs: Uint8Array;
  nullCounts: Float64Array;
  partitions: Uint8Array[];
  /** Column lists, extra files and external paths. */
  lists: (readonly string[])[];
}

/** Positions within an entry's numbers. */
export const NUMBER = {
  fileSize: 0,
  rowCount: 1,
  creationTime: 2,
  deleteRowCount: 3,
  firstRowId: 4,
} as const;
export const NUMBERS = 5;

/** Positions within an entry's words. */
export const WORD = {
  deleted: 0,
  partition: 1,
  bucket: 2,
  totalBuckets: 3,
  schemaId: 4,
  level: 5,
  source: 6,
  statsColumns: 7,
  writtenColumns: 8,
  extraFiles: 9,
  externalPath: 10,
  writer: 11,
  statedPartition: 12,
  // Each of these holds where a range of `blobs` starts. It ends where the next one starts.
  minKey: 13,
  maxKey: 14,
  keyBounds: 15,
  valueBounds: 17,
  embeddedIndex: 19,
  blobsEnd: 20,
  // Likewise for `nullCounts`.
  keyCounts: 21,
  valueCounts: 22,
  countsEnd: 23,
  // And for `fileNames`.
  nameStart: 24,
  nameEnd: 25,
} as const;
export const WORDS = 26;
export const ABSENT = -1;

// As V8 lays them out: an entry and its slot in an array; a string less its characters; a typed array with its buffer.
const ENTRY_OBJECT_BYTES = 48;
const STRING_BYTES = 24;
const ARRAY_BYTES = 200;
const NO_FILES: readonly string[] = [];

export function partitionsOf(positionsByKey: ReadonlyMap<string, number>): Uint8Array[] {
  return [...positionsByKey.keys()].map((key) => new Uint8Array(Buffer.from(key, "latin1")));
}

export function intern<T>(positions: Map<T, number>, value: T): number {
  const known = positions.get(value);
  if (known !== undefined) return known;
  positions.set(value, positions.size);
  return positions.size - 1;
}

export function unpackEntries(packed: PackedManifest): ManifestEntry[] {
  // Not a spread, whose shape would differ after a trip between threads, and slow down the getters of all entries.
  const { fileNames, numbers, words, sequences, blobs, nullCounts, partitions, lists } = packed;
  const partitionKeys = partitions.map(partitionKeyOf);
  const hasOnlyMainFiles = !mayNameSideFiles(fileNames);
  const manifest = {
    fileNames,
    numbers,
    words,
    sequences,
    blobs,
    nullCounts,
    partitions,
    partitionKeys,
    lists,
    hasOnlyMainFiles,
  };
  const entries = new Array<ManifestEntry>(words.length / WORDS);
  for (let index = 0; index < entries.length; index++) entries[index] = new PackedEntry(manifest, index);
  return entries;
}

export function deletesAny({ words }: PackedManifest): boolean {
  for (let at = WORD.deleted; at < words.length; at += WORDS) if (words[at] === 1) return true;
  return false;
}

/** An estimate of the memory that the manifest and its unpacked entries take. */
export function unpackedBytes({ fileNames, partitions, lists, ...arrays }: PackedManifest): number {
  const sum = <T>(items: readonly T[], bytes: (item: T) => number): number =>
    items.reduce((total, item) => total + bytes(item), 0);
  const stringBytes = (text: string): number => STRING_BYTES + text.length;
  return (
    (arrays.words.length / WORDS) * ENTRY_OBJECT_BYTES +
    stringBytes(fileNames) +
    sum(Object.values(arrays), (array) => ARRAY_BYTES + array.byteLength) +
    sum(partitions, (row) => ARRAY_BYTES + STRING_BYTES + 2 * row.length) +
    sum(lists, (list) => ENTRY_OBJECT_BYTES + sum(list, stringBytes))
  );
}

/** It keeps next to nothing of its own, as a table may have hundreds of thousands. */
class PackedEntry implements ManifestEntry {
  constructor(
    private readonly manifest: PackedManifest & { partitionKeys: readonly string[]; hasOnlyMainFiles: boolean },
    private readonly index: number,
  ) {}

  get fileName(): string {
    return this.manifest.fileNames.slice(this.word(WORD.nameStart), this.word(WORD.nameEnd));
  }

  get deleted(): boolean {
    return this.word(WORD.deleted) === 1;
  }

  get isOrdinary(): boolean {
    const { hasOnlyMainFiles, sequences } = this.manifest;
    return hasOnlyMainFiles && sequences[2 * this.index] !== sequences[2 * this.index + 1];
  }

  get partition(): Uint8Array {
    return this.manifest.partitions[this.word(WORD.partition)];
  }

  get partitionKey(): string {
    return this.manifest.partitionKeys[this.word(WORD.partition)];
  }

  get statedPartitionKey(): string {
    return this.manifest.partitionKeys[this.word(WORD.statedPartition)];
  }

  get bucket(): number {
    return this.word(WORD.bucket);
  }

  get totalBuckets(): number {
    return this.word(WORD.totalBuckets);
  }

  get fileSize(): number {
    return this.number(NUMBER.fileSize);
  }

  get rowCount(): number {
    return this.number(NUMBER.rowCount);
  }

  get schemaId(): number {
    return this.word(WORD.schemaId);
  }

  get level(): number {
    return this.word(WORD.level);
  }

  get minSequence(): bigint {
    return this.manifest.sequences[2 * this.index];
  }

  get maxSequence(): bigint {
    return this.manifest.sequences[2 * this.index + 1];
  }

  get statsColumns(): readonly string[] | undefined {
    return this.itemOf(this.manifest.lists, WORD.statsColumns);
  }

  get writtenColumns(): readonly string[] | undefined {
    return this.itemOf(this.manifest.lists, WORD.writtenColumns);
  }

  get extraFiles(): readonly string[] {
    return this.itemOf(this.manifest.lists, WORD.extraFiles) ?? NO_FILES;
  }

  get externalPath(): string | undefined {
    return this.itemOf(this.manifest.lists, WORD.externalPath)?.[0];
  }

  get deleteRowCount(): number | undefined {
    return this.optional(NUMBER.deleteRowCount);
  }

  get source(): number | undefined {
    return this.word(WORD.source) === ABSENT ? undefined : this.word(WORD.source);
  }

  get firstRowId(): number | undefined {
    return this.optional(NUMBER.firstRowId);
  }

  get creationTime(): number | undefined {
    return this.optional(NUMBER.creationTime);
  }

  get writer(): Writer | undefined {
    return this.itemOf(WRITERS, WORD.writer);
  }

  get minKey(): Uint8Array {
    return this.blob(WORD.minKey);
  }

  get maxKey(): Uint8Array {
    return this.blob(WORD.maxKey);
  }

  get keyStats(): EncodedStats {
    return this.stats(WORD.keyBounds, WORD.keyCounts);
  }

  get valueStats(): EncodedStats {
    return this.stats(WORD.valueBounds, WORD.valueCounts);
  }

  get embeddedIndex(): Uint8Array | undefined {
    return this.word(WORD.embeddedIndex) < this.word(WORD.blobsEnd) ? this.blob(WORD.embeddedIndex) : undefined;
  }

  private word(position: number): number {
    return this.manifest.words[this.index * WORDS + position];
  }

  private number(position: number): number {
    return this.manifest.numbers[this.index * NUMBERS + position];
  }

  private optional(position: number): number | undefined {
    const value = this.number(position);
    return Number.isNaN(value) ? undefined : value;
  }

  private itemOf<T>(items: readonly T[], position: number): T | undefined {
    const index = this.word(position);
    return index === ABSENT ? undefined : items[index];
  }

  private blob(position: number): Uint8Array {
    return this.manifest.blobs.subarray(this.word(position), this.word(position + 1));
  }

  private stats(bounds: number, counts: number): EncodedStats {
    return new StatsInPlace(
      this.manifest,
      this.word(bounds),
      this.word(bounds + 1),
      this.word(bounds + 2),
      this.word(counts),
      this.word(counts + 1),
    );
  }
}

import { corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { MetadataRecord } from "../metadata/record.ts";
import type { Corrections } from "./corrections.ts";
import { type ManifestEntry, partitionKeyOf } from "./entry.ts";
import { type EncodedStats, StatsInPlace, statsOfRecord } from "./stats.ts";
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

// Positions within an entry's numbers.
const FILE_SIZE = 0;
const ROW_COUNT = 1;
const CREATION_TIME = 2;
const DELETE_ROW_COUNT = 3;
const FIRST_ROW_ID = 4;
const NUMBERS = 5;

// Positions within an entry's words.
const DELETED = 0;
const PARTITION = 1;
const BUCKET = 2;
const TOTAL_BUCKETS = 3;
const SCHEMA_ID = 4;
const LEVEL = 5;
const SOURCE = 6;
const STATS_COLUMNS = 7;
const WRITTEN_COLUMNS = 8;
const EXTRA_FILES = 9;
const EXTERNAL_PATH = 10;
const WRITER = 11;
const STATED_PARTITION = 12;
// Each of these holds where a range of `blobs` starts. It ends where the next one starts.
const MIN_KEY = 13;
const MAX_KEY = 14;
const KEY_BOUNDS = 15;
const VALUE_BOUNDS = 17;
const EMBEDDED_INDEX = 19;
const BLOBS_END = 20;
// Likewise for `nullCounts`.
const KEY_COUNTS = 21;
const VALUE_COUNTS = 22;
const COUNTS_END = 23;
// And for `fileNames`.
const NAME_START = 24;
const NAME_END = 25;
const WORDS = 26;
const ABSENT = -1;

// As V8 lays them out: an entry and its slot in an array; a string less its characters; a typed array with its buffer.
const ENTRY_OBJECT_BYTES = 48;
const STRING_BYTES = 24;
const ARRAY_BYTES = 200;
const NO_FILES: readonly string[] = [];

/** The parts of an entry that its decoder works out itself. */
export interface ColumnInfo {
  valueStats: EncodedStats;
  statsColumns: readonly string[] | undefined;
  writtenColumns: readonly string[] | undefined;
}

class Pool<T extends Uint8Array | Int32Array | Float64Array> {
  length = 0;
  private items: T;

  constructor(private readonly allocate: (length: number) => T) {
    this.items = allocate(256);
  }

  /** Returns where the values start. */
  append(values: ArrayLike<number>): number {
    const start = this.length;
    this.length += values.length;
    if (this.length > this.items.length) {
      const larger = this.allocate(2 * this.length);
      larger.set(this.items);
      this.items = larger;
    }
    if (values.length > 0) this.items.set(values, start);
    return start;
  }

  finish(): T {
    return this.items.slice(0, this.length) as T;
  }
}

export class ManifestPacker {
  added = 0;
  deleted = 0;
  private readonly row = new Int32Array(WORDS);
  private readonly words = new Pool((length) => new Int32Array(length));
  private readonly numberRow = new Float64Array(NUMBERS);
  private readonly numbers = new Pool((length) => new Float64Array(length));
  private readonly blobs = new Pool((length) => new Uint8Array(length));
  private readonly nullCounts = new Pool((length) => new Float64Array(length));
  private readonly fileNames: string[] = [];
  private readonly sequences: bigint[] = [];
  private readonly partitions = new Map<string, number>();
  private readonly lists = new Map<readonly string[], number>();

  /** Copies all that it keeps. `file` is the entry's `_FILE`. */
  add(entry: MetadataRecord, file: MetadataRecord, columns: ColumnInfo, corrections?: Corrections): void {
    const { row } = this;
    const kind = entry.number("_KIND");
    if (kind === 0) this.added++;
    else if (kind === 1) this.deleted++;
    else throw corrupt(`A manifest entry has the unknown kind ${kind}.`);
    row[DELETED] = kind;
    row[STATED_PARTITION] = intern(this.partitions, partitionKeyOf(entry.bytes("_PARTITION")));
    row[PARTITION] = corrections
      ? intern(this.partitions, partitionKeyOf(corrections.partition))
      : row[STATED_PARTITION];
    row[BUCKET] = entry.number("_BUCKET");
    row[TOTAL_BUCKETS] = entry.number("_TOTAL_BUCKETS");
    const name = file.string("_FILE_NAME");
    this.fileNames.push(name);
    row[NAME_START] = row[NAME_END];
    row[NAME_END] += name.length;
    this.sequences.push(BigInt(file.long("_MIN_SEQUENCE_NUMBER")), BigInt(file.long("_MAX_SEQUENCE_NUMBER")));
    this.addNumbers(file, corrections);
    row[SCHEMA_ID] = file.number("_SCHEMA_ID");
    row[LEVEL] = file.number("_LEVEL");
    row[SOURCE] = file.optionalNumber("_FILE_SOURCE") ?? ABSENT;
    row[WRITER] = corrections ? WRITERS.indexOf(corrections.writer) : ABSENT;
    this.addLists(file, columns);
    this.addBinary(file, statsOfRecord(file.record("_KEY_STATS")), columns.valueStats);
    this.words.append(row);
  }

  finish(): PackedManifest {
    // Words must be able to point into them.
    checkLimit(
      "columnBytes",
      Math.max(this.blobs.length, this.nullCounts.length),
      "The size of a manifest's statistics",
    );
    return {
      fileNames: this.fileNames.join(""),
      numbers: this.numbers.finish(),
      words: this.words.finish(),
      sequences: BigInt64Array.from(this.sequences),
      blobs: this.blobs.finish(),
      nullCounts: this.nullCounts.finish(),
      partitions: [...this.partitions.keys()].map((key) => new Uint8Array(Buffer.from(key, "latin1"))),
      lists: [...this.lists.keys()],
    };
  }

  private addNumbers(file: MetadataRecord, corrections: Corrections | undefined): void {
    const row = this.numberRow;
    row[FILE_SIZE] = file.number("_FILE_SIZE");
    row[ROW_COUNT] = file.number("_ROW_COUNT");
    if (row[FILE_SIZE] < 0 || row[ROW_COUNT] < 0) throw corrupt("A manifest entry has a negative size or row count.");
    row[CREATION_TIME] = file.optionalNumber("_CREATION_TIME") ?? Number.NaN;
    row[DELETE_ROW_COUNT] = file.optionalNumber("_DELETE_ROW_COUNT") ?? Number.NaN;
    if (corrections?.hidesRetractions) row[DELETE_ROW_COUNT] = Number.NaN;
    row[FIRST_ROW_ID] = file.optionalNumber("_FIRST_ROW_ID") ?? Number.NaN;
    this.numbers.append(row);
  }

  private addLists(file: MetadataRecord, { statsColumns, writtenColumns }: ColumnInfo): void {
    const { row, lists } = this;
    const extraFiles = file.strings("_EXTRA_FILES");
    const externalPath = file.optionalString("_EXTERNAL_PATH");
    row[STATS_COLUMNS] = statsColumns ? intern(lists, statsColumns) : ABSENT;
    row[WRITTEN_COLUMNS] = writtenColumns ? intern(lists, writtenColumns) : ABSENT;
    row[EXTRA_FILES] = extraFiles.length > 0 ? intern(lists, extraFiles) : ABSENT;
    row[EXTERNAL_PATH] = externalPath ? intern(lists, [externalPath]) : ABSENT;
  }

  private addBinary(file: MetadataRecord, keyStats: EncodedStats, valueStats: EncodedStats): void {
    const { row, blobs, nullCounts } = this;
    row[MIN_KEY] = blobs.append(file.bytes("_MIN_KEY"));
    row[MAX_KEY] = blobs.append(file.bytes("_MAX_KEY"));
    row[KEY_BOUNDS] = blobs.append(keyStats.minValues);
    row[KEY_BOUNDS + 1] = blobs.append(keyStats.maxValues);
    row[VALUE_BOUNDS] = blobs.append(valueStats.minValues);
    row[VALUE_BOUNDS + 1] = blobs.append(valueStats.maxValues);
    row[EMBEDDED_INDEX] = blobs.append(file.optionalBytes("_EMBEDDED_FILE_INDEX") ?? []);
    row[BLOBS_END] = blobs.length;
    row[KEY_COUNTS] = nullCounts.append(keyStats.nullCounts);
    row[VALUE_COUNTS] = nullCounts.append(valueStats.nullCounts);
    row[COUNTS_END] = nullCounts.length;
  }
}

function intern<T>(positions: Map<T, number>, value: T): number {
  const known = positions.get(value);
  if (known !== undefined) return known;
  positions.set(value, positions.size);
  return positions.size - 1;
}

export function unpackEntries(packed: PackedManifest): ManifestEntry[] {
  // Not a spread, whose shape would differ after a trip between threads, and slow down the getters of all entries.
  const { fileNames, numbers, words, sequences, blobs, nullCounts, partitions, lists } = packed;
  const partitionKeys = partitions.map(partitionKeyOf);
  const manifest = { fileNames, numbers, words, sequences, blobs, nullCounts, partitions, partitionKeys, lists };
  return Array.from({ length: words.length / WORDS }, (_, index) => new PackedEntry(manifest, index));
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
    private readonly manifest: PackedManifest & { partitionKeys: readonly string[] },
    private readonly index: number,
  ) {}

  get fileName(): string {
    return this.manifest.fileNames.slice(this.word(NAME_START), this.word(NAME_END));
  }

  get deleted(): boolean {
    return this.word(DELETED) === 1;
  }

  get partition(): Uint8Array {
    return this.manifest.partitions[this.word(PARTITION)];
  }

  get partitionKey(): string {
    return this.manifest.partitionKeys[this.word(PARTITION)];
  }

  get statedPartitionKey(): string {
    return this.manifest.partitionKeys[this.word(STATED_PARTITION)];
  }

  get bucket(): number {
    return this.word(BUCKET);
  }

  get totalBuckets(): number {
    return this.word(TOTAL_BUCKETS);
  }

  get fileSize(): number {
    return this.number(FILE_SIZE);
  }

  get rowCount(): number {
    return this.number(ROW_COUNT);
  }

  get schemaId(): number {
    return this.word(SCHEMA_ID);
  }

  get level(): number {
    return this.word(LEVEL);
  }

  get minSequence(): bigint {
    return this.manifest.sequences[2 * this.index];
  }

  get maxSequence(): bigint {
    return this.manifest.sequences[2 * this.index + 1];
  }

  get statsColumns(): readonly string[] | undefined {
    return this.itemOf(this.manifest.lists, STATS_COLUMNS);
  }

  get writtenColumns(): readonly string[] | undefined {
    return this.itemOf(this.manifest.lists, WRITTEN_COLUMNS);
  }

  get extraFiles(): readonly string[] {
    return this.itemOf(this.manifest.lists, EXTRA_FILES) ?? NO_FILES;
  }

  get externalPath(): string | undefined {
    return this.itemOf(this.manifest.lists, EXTERNAL_PATH)?.[0];
  }

  get deleteRowCount(): number | undefined {
    return this.optional(DELETE_ROW_COUNT);
  }

  get source(): number | undefined {
    return this.word(SOURCE) === ABSENT ? undefined : this.word(SOURCE);
  }

  get firstRowId(): number | undefined {
    return this.optional(FIRST_ROW_ID);
  }

  get creationTime(): number | undefined {
    return this.optional(CREATION_TIME);
  }

  get writer(): Writer | undefined {
    return this.itemOf(WRITERS, WRITER);
  }

  get minKey(): Uint8Array {
    return this.blob(MIN_KEY);
  }

  get maxKey(): Uint8Array {
    return this.blob(MAX_KEY);
  }

  get keyStats(): EncodedStats {
    return this.stats(KEY_BOUNDS, KEY_COUNTS);
  }

  get valueStats(): EncodedStats {
    return this.stats(VALUE_BOUNDS, VALUE_COUNTS);
  }

  get embeddedIndex(): Uint8Array | undefined {
    return this.word(EMBEDDED_INDEX) < this.word(BLOBS_END) ? this.blob(EMBEDDED_INDEX) : undefined;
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

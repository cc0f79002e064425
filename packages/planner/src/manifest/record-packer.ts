// Packs the entries of any writer's manifest, once they have been read as records.
import { corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { MetadataRecord } from "../metadata/record.ts";
import type { Corrections } from "./corrections.ts";
import { partitionKeyOf } from "./entry.ts";
import { ABSENT, intern, NUMBER, NUMBERS, type PackedManifest, partitionsOf, WORD, WORDS } from "./packed-manifest.ts";
import { type EncodedStats, statsOfRecord } from "./stats.ts";
import { WRITERS } from "./writers.ts";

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

export class RecordPacker {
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
    row[WORD.deleted] = kind;
    row[WORD.statedPartition] = intern(this.partitions, partitionKeyOf(entry.bytes("_PARTITION")));
    row[WORD.partition] = corrections
      ? intern(this.partitions, partitionKeyOf(corrections.partition))
      : row[WORD.statedPartition];
    row[WORD.bucket] = entry.number("_BUCKET");
    row[WORD.totalBuckets] = entry.number("_TOTAL_BUCKETS");
    const name = file.string("_FILE_NAME");
    this.fileNames.push(name);
    row[WORD.nameStart] = row[WORD.nameEnd];
    row[WORD.nameEnd] += name.length;
    this.sequences.push(BigInt(file.long("_MIN_SEQUENCE_NUMBER")), BigInt(file.long("_MAX_SEQUENCE_NUMBER")));
    this.addNumbers(file, corrections);
    row[WORD.schemaId] = file.number("_SCHEMA_ID");
    row[WORD.level] = file.number("_LEVEL");
    row[WORD.source] = file.optionalNumber("_FILE_SOURCE") ?? ABSENT;
    row[WORD.writer] = corrections ? WRITERS.indexOf(corrections.writer) : ABSENT;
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
      partitions: partitionsOf(this.partitions),
      lists: [...this.lists.keys()],
    };
  }

  private addNumbers(file: MetadataRecord, corrections: Corrections | undefined): void {
    const row = this.numberRow;
    row[NUMBER.fileSize] = file.number("_FILE_SIZE");
    row[NUMBER.rowCount] = file.number("_ROW_COUNT");
    if (row[NUMBER.fileSize] < 0 || row[NUMBER.rowCount] < 0)
      throw corrupt("A manifest entry has a negative size or row count.");
    row[NUMBER.creationTime] = file.optionalNumber("_CREATION_TIME") ?? Number.NaN;
    row[NUMBER.deleteRowCount] = file.optionalNumber("_DELETE_ROW_COUNT") ?? Number.NaN;
    if (corrections?.hidesRetractions) row[NUMBER.deleteRowCount] = Number.NaN;
    row[NUMBER.firstRowId] = file.optionalNumber("_FIRST_ROW_ID") ?? Number.NaN;
    this.numbers.append(row);
  }

  private addLists(file: MetadataRecord, { statsColumns, writtenColumns }: ColumnInfo): void {
    const { row, lists } = this;
    const extraFiles = file.strings("_EXTRA_FILES");
    const externalPath = file.optionalString("_EXTERNAL_PATH");
    row[WORD.extraFiles] = extraFiles.length > 0 ? intern(lists, extraFiles) : ABSENT;
    row[WORD.statsColumns] = statsColumns ? intern(lists, statsColumns) : ABSENT;
    row[WORD.externalPath] = externalPath ? intern(lists, [externalPath]) : ABSENT;
    row[WORD.writtenColumns] = writtenColumns ? intern(lists, writtenColumns) : ABSENT;
  }

  private addBinary(file: MetadataRecord, keyStats: EncodedStats, valueStats: EncodedStats): void {
    const { row, blobs, nullCounts } = this;
    row[WORD.minKey] = blobs.append(file.bytes("_MIN_KEY"));
    row[WORD.maxKey] = blobs.append(file.bytes("_MAX_KEY"));
    row[WORD.keyBounds] = blobs.append(keyStats.minValues);
    row[WORD.keyBounds + 1] = blobs.append(keyStats.maxValues);
    row[WORD.valueBounds] = blobs.append(valueStats.minValues);
    row[WORD.valueBounds + 1] = blobs.append(valueStats.maxValues);
    row[WORD.embeddedIndex] = blobs.append(file.optionalBytes("_EMBEDDED_FILE_INDEX") ?? []);
    row[WORD.blobsEnd] = blobs.length;
    row[WORD.keyCounts] = nullCounts.append(keyStats.nullCounts);
    row[WORD.valueCounts] = nullCounts.append(valueStats.nullCounts);
    row[WORD.countsEnd] = nullCounts.length;
  }
}

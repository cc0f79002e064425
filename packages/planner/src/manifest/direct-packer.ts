// Packs the Avro manifests of Java Paimon straight from their bytes. To make a record of each entry first, as any other
// manifest needs, takes four times as long.
import { corrupt, ifWellFormed } from "@paimon-scan/base/errors";
import { type AvroHeader, avroBlocks, loadBlockCodec } from "@paimon-scan/reader/formats/avro/container";
import { AvroCursor } from "@paimon-scan/reader/formats/avro/cursor";
import type { AvroField, AvroSchema } from "@paimon-scan/reader/formats/avro/schema";
import { type ReadValue, valueReader } from "@paimon-scan/reader/formats/avro/values";
import { pause } from "../pacing.ts";
import { partitionKeyOf } from "./entry.ts";
import { ABSENT, intern, NUMBER, NUMBERS, type PackedManifest, partitionsOf, WORD, WORDS } from "./packed-manifest.ts";
import { readCounts, rememberingReader } from "./wide-fields.ts";

const STATS = "{_MIN_VALUES bytes,_MAX_VALUES bytes,_NULL_COUNTS null|[null|long]}";
const ENTRY_FIELDS = "_VERSION int,_KIND int,_PARTITION bytes,_BUCKET int,_TOTAL_BUCKETS int";
/** A release has the first few of these, and any after the last are skipped. */
const FILE_FIELDS = [
  ...["_FILE_NAME string", "_FILE_SIZE long", "_ROW_COUNT long", "_MIN_KEY bytes", "_MAX_KEY bytes"],
  ...[`_KEY_STATS ${STATS}`, `_VALUE_STATS ${STATS}`, "_MIN_SEQUENCE_NUMBER long", "_MAX_SEQUENCE_NUMBER long"],
  ...["_SCHEMA_ID long", "_LEVEL int", "_EXTRA_FILES [string]", "_CREATION_TIME null|long"],
  ...["_DELETE_ROW_COUNT null|long", "_EMBEDDED_FILE_INDEX null|bytes", "_FILE_SOURCE null|int"],
  ...["_VALUE_STATS_COLS null|[string]", "_EXTERNAL_PATH null|string", "_FIRST_ROW_ID null|long"],
  "_WRITE_COLS null|[string]",
];
/** As in Paimon 1.0. */
const LEAST_FILE_FIELDS = 18;
/** Entries take more than this of a file, so a count from a damaged list is not allocated unseen. */
const LEAST_ENTRY_BYTES = 8;
/** Words must be able to point into the pools. */
const MAX_POOL_LENGTH = 2 ** 30;
/** Up to this size a loop beats the cost of making a view. */
const SHORT_COPY_BYTES = 256;

const readStrings = valueReader({ type: "array", items: { type: "string" } }) as (cursor: AvroCursor) => string[];

/** Absent if its schema or an entry is unusual, or it is not as its list promises: the general way then tells why. */
export async function packDirectly(
  bytes: Uint8Array,
  header: AvroHeader,
  { added, deleted }: { added: number; deleted: number },
): Promise<PackedManifest | undefined> {
  const fields = usualFileFields(header.schema);
  const count = added + deleted;
  if (!fields || !(count > 0 && count * LEAST_ENTRY_BYTES <= bytes.length)) return undefined;
  const packer = new DirectPacker(count, fields);
  const decompress = await loadBlockCodec(header.codec, true);
  for (const block of avroBlocks(bytes, header)) {
    await pause();
    const cursor = new AvroCursor(await decompress(block.data));
    if (!ifWellFormed(() => packer.addBlock(cursor, block.recordCount))) return undefined;
  }
  return packer.deleted === deleted ? packer.finish() : undefined;
}

function usualFileFields(schema: AvroSchema): AvroField[] | undefined {
  const file = schema.type === "record" ? schema.fields.at(-1) : undefined;
  if (schema.type !== "record" || file?.name !== "_FILE" || file.schema.type !== "record") return undefined;
  const { fields } = file.schema;
  const isUsual =
    schema.fields.slice(0, -1).map(spell).join() === ENTRY_FIELDS &&
    fields.length >= LEAST_FILE_FIELDS &&
    new Set(fields.map(({ name }) => name)).size === fields.length &&
    fields.every((field, i) => i >= FILE_FIELDS.length || spell(field) === FILE_FIELDS[i]);
  return isUsual ? fields : undefined;
}

function spell({ name, schema }: AvroField): string {
  const spellType = (type: AvroSchema): string => {
    if (type.type === "union") return type.branches.map(spellType).join("|");
    if (type.type === "array") return `[${spellType(type.items)}]`;
    return type.type === "record" ? `{${type.fields.map(spell)}}` : type.type;
  };
  return `${name} ${spellType(schema)}`;
}

class DirectPacker {
  deleted = 0;
  private done = 0;
  private readonly words: Int32Array;
  private readonly numbers: Float64Array;
  private readonly sequences: BigInt64Array;
  private readonly sequenceWords: Int32Array;
  private readonly names = new BytePool();
  private readonly blobs = new BytePool();
  private nullCounts = new Float64Array(0);
  private countsEnd = 0;
  private readonly partitions = new Map<string, number>();
  private lastPartition: { row: Uint8Array; position: number } | undefined;
  private readonly lists = new Map<readonly string[], number>();
  private readonly readColumnList: ReadValue;
  private readonly fieldCount: number;
  private readonly skipped: ReadValue[];

  constructor(
    private readonly count: number,
    fields: readonly AvroField[],
  ) {
    this.words = new Int32Array(count * WORDS);
    this.numbers = new Float64Array(count * NUMBERS);
    this.sequences = new BigInt64Array(count * 2);
    this.sequenceWords = new Int32Array(this.sequences.buffer);
    this.fieldCount = fields.length;
    this.skipped = fields.slice(FILE_FIELDS.length).map(({ schema }) => valueReader(schema));
    const byContent = new Map<string, number>();
    this.readColumnList = rememberingReader((cursor) => {
      const list = readStrings(cursor);
      const content = JSON.stringify(list);
      if (!byContent.has(content)) byContent.set(content, intern(this.lists, list));
      return byContent.get(content);
    });
  }

  addBlock(cursor: AvroCursor, recordCount: number): boolean {
    if (this.done + recordCount > this.count) return false;
    const view = new DataView(cursor.bytes.buffer, cursor.bytes.byteOffset, cursor.bytes.length);
    for (let i = 0; i < recordCount; i++) if (!this.addEntry(cursor, view)) return false;
    return cursor.remaining === 0;
  }

  finish(): PackedManifest | undefined {
    const { names, words, numbers, sequences } = this;
    const fileNames = Buffer.from(names.bytes.buffer, 0, names.length).toString();
    // Names are found by their bytes' positions, which holds if each byte is a character.
    if (this.done < this.count || fileNames.length !== names.length) return undefined;
    return {
      fileNames,
      numbers,
      words,
      sequences,
      blobs: trimmed(this.blobs.bytes, this.blobs.length),
      nullCounts: trimmed(this.nullCounts, this.countsEnd),
      partitions: partitionsOf(this.partitions),
      lists: [...this.lists.keys()],
    };
  }

  private addEntry(cursor: AvroCursor, view: DataView): boolean {
    const { words, numbers, names, blobs, done } = this;
    const word = done * WORDS;
    const number = done * NUMBERS;
    if (cursor.number() !== 2) return false;
    const kind = cursor.choice(2);
    this.deleted += kind;
    words[word + WORD.deleted] = kind;
    const partition = this.readPartition(cursor);
    words[word + WORD.partition] = partition;
    words[word + WORD.statedPartition] = partition;
    words[word + WORD.writer] = ABSENT;
    words[word + WORD.bucket] = cursor.number();
    words[word + WORD.totalBuckets] = cursor.number();
    words[word + WORD.nameStart] = this.copy(cursor, view, names);
    words[word + WORD.nameEnd] = names.length;
    const size = cursor.number();
    const rowCount = cursor.number();
    numbers[number + NUMBER.fileSize] = size;
    numbers[number + NUMBER.rowCount] = rowCount;
    words[word + WORD.minKey] = this.copy(cursor, view, blobs);
    words[word + WORD.maxKey] = this.copy(cursor, view, blobs);
    this.readStats(cursor, view, word + WORD.keyBounds, word + WORD.keyCounts);
    this.readStats(cursor, view, word + WORD.valueBounds, word + WORD.valueCounts);
    words[word + WORD.countsEnd] = this.countsEnd;
    this.readSequence(cursor, 2 * done);
    this.readSequence(cursor, 2 * done + 1);
    words[word + WORD.schemaId] = cursor.number();
    words[word + WORD.level] = cursor.number();
    words[word + WORD.extraFiles] = this.readExtraFiles(cursor);
    this.readOptionalFields(cursor, view, word, number);
    this.done++;
    return size >= 0 && rowCount >= 0;
  }

  private readOptionalFields(cursor: AvroCursor, view: DataView, word: number, number: number): void {
    const { words, numbers, blobs, fieldCount, skipped } = this;
    numbers[number + NUMBER.creationTime] = isPresent(cursor) ? cursor.number() : Number.NaN;
    numbers[number + NUMBER.deleteRowCount] = isPresent(cursor) ? cursor.number() : Number.NaN;
    words[word + WORD.embeddedIndex] = isPresent(cursor) ? this.copy(cursor, view, blobs) : blobs.length;
    words[word + WORD.blobsEnd] = blobs.length;
    words[word + WORD.source] = isPresent(cursor) ? cursor.number() : ABSENT;
    words[word + WORD.statsColumns] = isPresent(cursor) ? (this.readColumnList(cursor) as number) : ABSENT;
    const externalPath = isPresent(cursor) && cursor.string();
    words[word + WORD.externalPath] = externalPath ? intern(this.lists, [externalPath]) : ABSENT;
    const hasRowId = fieldCount > LEAST_FILE_FIELDS && isPresent(cursor);
    numbers[number + NUMBER.firstRowId] = hasRowId ? cursor.number() : Number.NaN;
    const hasColumns = fieldCount > LEAST_FILE_FIELDS + 1 && isPresent(cursor);
    words[word + WORD.writtenColumns] = hasColumns ? (this.readColumnList(cursor) as number) : ABSENT;
    for (let i = 0; i < skipped.length; i++) skipped[i](cursor);
  }

  private readPartition(cursor: AvroCursor): number {
    const { bytes } = cursor;
    const length = cursor.number();
    const start = cursor.advance(length);
    const last = this.lastPartition;
    if (last?.row.length === length) {
      let same = 0;
      while (same < length && last.row[same] === bytes[start + same]) same++;
      if (same === length) return last.position;
    }
    const row = new Uint8Array(bytes.subarray(start, start + length));
    this.lastPartition = { row, position: intern(this.partitions, partitionKeyOf(row)) };
    return this.lastPartition.position;
  }

  private readStats(cursor: AvroCursor, view: DataView, boundsWord: number, countsWord: number): void {
    this.words[boundsWord] = this.copy(cursor, view, this.blobs);
    this.words[boundsWord + 1] = this.copy(cursor, view, this.blobs);
    this.words[countsWord] = this.countsEnd;
    if (!isPresent(cursor)) return;
    for (let count = cursor.itemCount(); count > 0; count = cursor.itemCount()) {
      const end = this.countsEnd + count;
      if (end > this.nullCounts.length) {
        const larger = new Float64Array(this.roomFor(end));
        larger.set(this.nullCounts);
        this.nullCounts = larger;
      }
      readCounts(cursor, view, this.nullCounts, this.countsEnd, end);
      this.countsEnd = end;
    }
  }

  private readSequence(cursor: AvroCursor, position: number): void {
    const value = cursor.integer();
    if (typeof value === "bigint") this.sequences[position] = value;
    else {
      this.sequenceWords[2 * position] = value;
      this.sequenceWords[2 * position + 1] = Math.floor(value / 2 ** 32);
    }
  }

  private readExtraFiles(cursor: AvroCursor): number {
    const start = cursor.position;
    if (cursor.itemCount() === 0) return ABSENT;
    cursor.position = start;
    return intern(this.lists, readStrings(cursor));
  }

  /** Appends a value of type `bytes` or `string`, and returns where it starts. */
  private copy(cursor: AvroCursor, view: DataView, pool: BytePool): number {
    const length = cursor.number();
    const from = cursor.advance(length);
    const start = pool.length;
    pool.length += length;
    if (pool.length + 4 > pool.bytes.length) pool.resize(this.roomFor(pool.length + 4));
    // Whole words, of which the last may go beyond the value.
    if (length <= SHORT_COPY_BYTES && cursor.remaining >= 4) {
      const target = pool.view;
      for (let i = 0; i < length; i += 4) target.setInt32(start + i, view.getInt32(from + i, true), true);
    } else pool.bytes.set(cursor.bytes.subarray(from, from + length), start);
    return start;
  }

  /** For a pool that has outgrown its array. Once some entries have been seen, the others are taken to be like them. */
  private roomFor(length: number): number {
    if (length > MAX_POOL_LENGTH) throw corrupt("The manifest is too large to be packed directly.");
    const growth = this.done < 256 ? 2 : Math.max(1.125, Math.min(1024, (1.03 * this.count) / this.done));
    return Math.min(MAX_POOL_LENGTH, Math.ceil(length * growth));
  }
}

function isPresent(cursor: AvroCursor): boolean {
  return cursor.choice(2) === 1;
}

class BytePool {
  length = 0;
  bytes = new Uint8Array(0);
  view = new DataView(this.bytes.buffer);

  resize(capacity: number): void {
    const larger = new Uint8Array(capacity);
    larger.set(this.bytes);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}

/** A little unused room costs less than a copy. */
function trimmed<T extends Uint8Array | Float64Array>(items: T, length: number): T {
  return (items.length <= length * 1.0625 ? items.subarray(0, length) : items.slice(0, length)) as T;
}

import { corrupt, inFile, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import type { ByteRange, ByteSource } from "@paimon-scan/storage/byte-source";
import { allocateBitmap, setBit } from "../../column/bitmap.ts";
import type { BytesColumn, Column } from "../../column/column.ts";
import { columnFromValues } from "../../column/values.ts";
import { type RowSelection, RowSelectionBuilder } from "../../selection/row-selection.ts";
import { type HeldPart, heldParts } from "../../source/held-parts.ts";
import type { ColumnsReader, FormatContext, OpenFormatFile } from "../../source/row-source.ts";
import { type DataType, type Field, fitsBlobFile } from "../../types/data-type.ts";
import { cut, readCollections } from "./collections.ts";
import { DescriptorWriter } from "./descriptor.ts";
import { decodeLengths, NULL_LENGTH, payloadOf, RECORD_FRAME_BYTES, readExactly } from "./records.ts";

// A blob file holds one column:  records | a length for each row | the size of those (4) | version (1)

const VERSION = 1;
const FOOTER_BYTES = 5;
const PLACEHOLDER_LENGTH = -2;
/** Enough for lengths that differ by up to 128 MiB, so that one request nearly always brings the index. */
const GUESSED_BYTES_PER_ROW = 4;

interface BlobIndex extends HeldPart {
  /** Where each row's record starts, and the last one ends. A row with no value has an empty one. */
  offsets: Float64Array;
  placeholders: RowSelection;
}

/** Its values are descriptors, so it reads no blob. */
export const openBlobFile: OpenFormatFile = async (source, context) => {
  try {
    const field = fieldOf(context);
    const key = source.cacheKey && `${source.cacheKey}\0blobs`;
    const index = ((key && heldParts.get(key)) || (await readIndex(source, context.rowCount ?? 0))) as BlobIndex;
    if (key) heldParts.set(key, index);
    const rowCount = index.offsets.length - 1;
    return {
      rowCount,
      groupEnds: rowCount > 0 ? [rowCount] : [],
      fields: [field],
      placeholders: index.placeholders,
      hasField: (name) => name === field.name,
      typeOf: (name) => (name === field.name ? field.type : undefined),
      prune: async (_predicate, rows) => rows,
      openColumns: async (fields) => new BlobColumnReader(source, index.offsets, fields),
    };
  } catch (error) {
    throw inFile(error, source.path);
  }
};

function fieldOf({ schema = [], writtenFieldIds }: FormatContext): Field {
  const fields = schema.filter(({ id }) => writtenFieldIds?.includes(id) ?? true);
  const type = fields.length === 1 ? fields[0].type : undefined;
  if (type && fitsBlobFile(type)) return fields[0];
  throw corrupt("The manifest does not name one column of blobs for the blob file.");
}

async function readIndex(source: ByteSource, expectedRows: number): Promise<BlobIndex> {
  const { size } = source;
  if (size < FOOTER_BYTES) throw corrupt("The blob file is too short to have a footer.");
  const readTail = async (length: number): Promise<Buffer> => {
    checkLimit("blobIndexBytes", length, "The size of the blob file's index");
    return (await readExactly(source, [{ offset: size - length, length }]))[0];
  };
  let tail = await readTail(Math.min(size, 2 ** 20, FOOTER_BYTES + GUESSED_BYTES_PER_ROW * (expectedRows + 1)));
  const version = tail[tail.length - 1];
  if (version !== VERSION) throw unsupported(`Blob files of version ${version} are not supported.`);
  const tailBytes = tail.readUInt32LE(tail.length - FOOTER_BYTES) + FOOTER_BYTES;
  if (tailBytes > size) throw corrupt("The blob file's index is larger than the file.");
  if (tailBytes > tail.length) tail = await readTail(tailBytes);

  const lengths = decodeLengths(tail.subarray(-tailBytes, -FOOTER_BYTES));
  const offsets = new Float64Array(lengths.length + 1);
  const unchanged = new RowSelectionBuilder();
  for (let row = 0; row < lengths.length; row++) {
    const length = lengths[row];
    if (length === PLACEHOLDER_LENGTH) unchanged.addRange(row, row + 1);
    else if (length !== NULL_LENGTH && length < RECORD_FRAME_BYTES) throw corrupt(`A record has ${length} bytes.`);
    offsets[row + 1] = offsets[row] + Math.max(0, length);
  }
  if (offsets[lengths.length] !== size - tailBytes) throw corrupt("The blob file's index does not add up to its size.");
  const placeholders = unchanged.build();
  return { offsets, placeholders, weight: offsets.byteLength + placeholders.bounds.byteLength + 256 };
}

class BlobColumnReader implements ColumnsReader {
  readonly bytesPerRow: number;
  private readonly descriptors: DescriptorWriter;

  /** `fields` are the file's one column, as often as it is wanted. */
  constructor(
    private readonly source: ByteSource,
    private readonly offsets: Float64Array,
    private readonly fields: readonly Field[],
  ) {
    this.descriptors = new DescriptorWriter(source.path, true);
    this.bytesPerRow = this.descriptors.size;
  }

  prefetch(): void {}

  async read(rows: RowSelection): Promise<Column[]> {
    const records = Array.from(rows.toIndices(), (row) => this.recordOf(row));
    try {
      return await Promise.all(this.fields.map(({ type }) => this.columnOf(records, type)));
    } catch (error) {
      throw inFile(error, this.source.path);
    }
  }

  close(): void {}

  private recordOf(row: number): ByteRange | null {
    const [offset, end] = [this.offsets[row], this.offsets[row + 1]];
    return end === offset ? null : { offset, length: end - offset };
  }

  private async columnOf(records: readonly (ByteRange | null)[], type: DataType): Promise<Column> {
    if (type.kind !== "list" && type.kind !== "map") {
      const blobs = new DescriptorColumn(this.descriptors, records.length);
      for (const record of records) blobs.add(record && payloadOf(record), record);
      return blobs.build();
    }
    const present = records.filter((record) => record !== null);
    const collections = await readCollections(this.source, present, type, this.descriptors.size);
    const { length } = records;
    const [validity, offsets] = [allocateBitmap(length), new Int32Array(length + 1)];
    for (let row = 0, next = 0; row < length; row++) {
      offsets[row + 1] = offsets[row] + (records[row] ? collections[next++].lengths.length : 0);
      if (records[row]) setBit(validity, row);
    }
    const blobs = new DescriptorColumn(this.descriptors, offsets[length]);
    for (const { record, start, lengths } of collections)
      for (const range of cut(lengths, start)) blobs.add(range, record);
    let child: Column = blobs.build();
    if (type.kind === "map") {
      const keys = collections.flatMap((collection) => collection.keys);
      child = {
        layout: "struct",
        length: keys.length,
        validity: null,
        children: [columnFromValues(type.key, keys), child],
      };
    }
    return { layout: "list", length, validity: present.length === length ? null : validity, offsets, child };
  }
}

/** Writes descriptors straight into a column, as an object for each would take several times their size. */
class DescriptorColumn {
  private readonly validity: Uint8Array;
  private readonly offsets: Int32Array;
  private readonly data: Uint8Array<ArrayBuffer>;
  private length = 0;

  constructor(
    private readonly writer: DescriptorWriter,
    count: number,
  ) {
    checkLimit("columnBytes", count * writer.size, "The size of the descriptors of an array or map of blobs");
    this.validity = allocateBitmap(count);
    this.offsets = new Int32Array(count + 1);
    this.data = new Uint8Array(count * writer.size);
  }

  add(range: ByteRange | null, record: ByteRange | null): void {
    const { writer, offsets } = this;
    const row = this.length++;
    offsets[row + 1] = offsets[row] + (range ? writer.size : 0);
    if (!range || !record) return;
    setBit(this.validity, row);
    writer.write(range, record, this.data, offsets[row]);
  }

  build(): BytesColumn {
    const { length, offsets } = this;
    const data = this.data.subarray(0, offsets[length]);
    return {
      layout: "bytes",
      length,
      validity: data.length === this.data.length ? null : this.validity,
      offsets,
      data,
    };
  }
}

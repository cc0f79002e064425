import { corrupt } from "@paimon-scan/base/errors";
import { type ColumnChunk, parseChunk } from "./column-chunk.ts";
import { FileSchema, type Leaf } from "./schema.ts";
import { required, ThriftReader, type ThriftStruct, Wire } from "./thrift.ts";
import { type Writer, writerOf } from "./writer.ts";

export interface RowGroup {
  start: number;
  end: number;
  /** Where each chunk's metadata starts in the footer. */
  chunkPositions: Uint32Array;
  chunks: Map<number, ColumnChunk>;
}

const FILE_METADATA = { schema: 2, rowCount: 3, rowGroups: 4, properties: 5, createdBy: 6, columnOrders: 7 };
const ROW_GROUP = { chunks: 1, rowCount: 3 };
const KEY_VALUE = { key: 1, value: 2 };

/** A footer, of which column chunks are parsed only when asked for. */
export class FileMetadata {
  readonly schema: FileSchema;
  readonly groups: RowGroup[] = [];
  readonly rowCount: number;
  readonly createdBy: string = "";
  readonly writer: Writer;
  /** What the writer noted about the file, such as Spark's calendar. */
  readonly properties = new Map<string, Uint8Array | undefined>();
  /** For each leaf, the ID of the order that its bounds follow. */
  readonly columnOrders: number[] = [];

  /** `dataEnd` is where the footer starts in the file. */
  constructor(
    private readonly footer: Uint8Array,
    readonly dataEnd: number,
  ) {
    const reader = new ThriftReader(footer);
    let schema: FileSchema | undefined;
    let statedRows = 0;
    for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
      if (id === FILE_METADATA.schema) schema = FileSchema.read(footer, reader);
      else if (id === FILE_METADATA.rowCount && reader.type === Wire.I64) statedRows = reader.integer();
      else if (id === FILE_METADATA.rowGroups) {
        for (let left = reader.structCount(); left > 0; left--) this.addGroup(reader);
      } else if (id === FILE_METADATA.properties) {
        for (let left = reader.structCount(); left > 0; left--) this.addProperty(reader.struct());
      } else if (id === FILE_METADATA.createdBy && reader.type === Wire.Binary) {
        this.createdBy = Buffer.from(reader.binary()).toString();
      } else if (id === FILE_METADATA.columnOrders) {
        this.columnOrders = Array.from({ length: reader.structCount() }, () => readChoice(reader));
      } else reader.skip(reader.type);
    }
    this.schema = required(schema, "schema");
    this.writer = writerOf(this.createdBy);
    if (this.columnOrders.length !== this.schema.leafCount) this.columnOrders = [];
    this.rowCount = this.groups.at(-1)?.end ?? 0;
    // Early Rust writers left the total at 0.
    if (statedRows !== 0 && statedRows !== this.rowCount) {
      throw corrupt(`The Parquet footer promises ${statedRows} rows, but its row groups hold ${this.rowCount}.`);
    }
    if (this.groups.some((group) => group.chunkPositions.length !== this.schema.leafCount)) {
      throw corrupt("A Parquet row group does not have the columns of the schema.");
    }
  }

  chunk(group: RowGroup, leaf: Leaf): ColumnChunk {
    let chunk = group.chunks.get(leaf.index);
    if (!chunk) {
      const position = required(group.chunkPositions[leaf.index], "column chunk");
      chunk = parseChunk(new ThriftReader(this.footer, position).struct(), leaf, group.end - group.start, this.dataEnd);
      group.chunks.set(leaf.index, chunk);
    }
    return chunk;
  }

  private addProperty(pair: ThriftStruct): void {
    this.properties.set(Buffer.from(pair.bytes(KEY_VALUE.key) ?? []).toString(), pair.bytes(KEY_VALUE.value));
  }

  private addGroup(reader: ThriftReader): void {
    let chunkPositions = new Uint32Array(0);
    let rowCount = -1;
    for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
      if (id === ROW_GROUP.chunks) {
        chunkPositions = new Uint32Array(reader.structCount());
        for (let i = 0; i < chunkPositions.length; i++) {
          chunkPositions[i] = reader.position;
          reader.skip(Wire.Struct);
        }
      } else if (id === ROW_GROUP.rowCount && reader.type === Wire.I64) rowCount = reader.integer();
      else reader.skip(reader.type);
    }
    const start = this.groups.at(-1)?.end ?? 0;
    if (rowCount < 0 || !Number.isSafeInteger(start + rowCount)) throw corrupt("A row group has no valid row count.");
    if (rowCount > 0) this.groups.push({ start, end: start + rowCount, chunkPositions, chunks: new Map() });
  }
}

function readChoice(reader: ThriftReader): number {
  const choice = reader.nextField(0);
  for (let id = choice; id !== 0; id = reader.nextField(id)) reader.skip(reader.type);
  return choice;
}

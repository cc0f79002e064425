import { corrupt } from "@paimon-scan/base/errors";
import { withScratch } from "../../kernels/calls.ts";
import { type ColumnChunk, parseChunk } from "./column-chunk.ts";
import { FileSchema, type Leaf } from "./schema.ts";
import { required, ThriftReader, Wire } from "./thrift.ts";
import { type Writer, writerOf } from "./writer.ts";

export interface RowGroup {
  start: number;
  end: number;
  /** Where each chunk's metadata starts in the footer. */
  chunkPositions: ArrayLike<number>;
  chunks: Map<number, ColumnChunk>;
}

const FILE_METADATA = { schema: 2, rowCount: 3, rowGroups: 4, properties: 5, createdBy: 6, columnOrders: 7 };
const ROW_GROUP = { chunks: 1, rowCount: 3 };
const KEY_VALUE = { key: 1, value: 2 };

/** In a smaller footer, JavaScript passes over the chunks about as fast as it could hand them to a kernel. */
const MIN_KERNEL_BYTES = 4096;

/** What follows the row groups. */
interface Notes {
  createdBy: string;
  properties: Map<string, Uint8Array | undefined>;
  columnOrders: number[];
}

/** A table's files mostly end alike. */
let latestNotes: { stored: Buffer; notes: Notes } | undefined;

/** Enters a list of structs, notes where each starts, and leaves the reader after them. */
type LocateStructs = (reader: ThriftReader) => ArrayLike<number>;

/** A footer, of which column chunks are parsed only when asked for. */
export class FileMetadata {
  readonly schema: FileSchema;
  readonly groups: RowGroup[] = [];
  readonly rowCount: number;
  readonly createdBy: string;
  readonly writer: Writer;
  /** What the writer noted about the file, such as Spark's calendar. */
  readonly properties: ReadonlyMap<string, Uint8Array | undefined>;
  /** For each leaf, the ID of the order that its bounds follow. */
  readonly columnOrders: readonly number[];

  /** `dataEnd` is where the footer starts in the file. */
  constructor(
    private readonly footer: Uint8Array,
    readonly dataEnd: number,
  ) {
    const reader = new ThriftReader(footer);
    let schema: FileSchema | undefined;
    let statedRows = 0;
    let notes: Notes | undefined;
    /** The rest of the footer, while it may hold all the notes and nothing else. */
    let ending: Uint8Array | undefined;
    for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
      if (id <= FILE_METADATA.rowGroups) ending = undefined;
      if (id === FILE_METADATA.schema) schema = FileSchema.read(footer, reader);
      else if (id === FILE_METADATA.rowCount && reader.type === Wire.I64) statedRows = reader.integer();
      else if (id === FILE_METADATA.rowGroups) {
        this.addGroups(reader);
        ending = notes ? undefined : footer.subarray(reader.position);
        if (!ending || !latestNotes?.stored.equals(ending)) continue;
        notes = latestNotes.notes;
        ending = undefined;
        break;
      } else if (id > FILE_METADATA.rowGroups) notes = withNote(notes ?? noNotes(), id, reader);
      else reader.skip(reader.type);
    }
    notes ??= noNotes();
    if (ending) latestNotes = { stored: Buffer.from(ending), notes };
    this.schema = required(schema, "schema");
    this.createdBy = notes.createdBy;
    this.writer = writerOf(notes.createdBy);
    this.properties = notes.properties;
    this.columnOrders = notes.columnOrders.length === this.schema.leafCount ? notes.columnOrders : [];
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
      chunk = parseChunk(new ThriftReader(this.footer, position), leaf, group.end - group.start, this.dataEnd);
      group.chunks.set(leaf.index, chunk);
    }
    return chunk;
  }

  private addGroups(reader: ThriftReader): void {
    const addAll = (locate: LocateStructs): void => {
      for (let left = reader.structCount(); left > 0; left--) this.addGroup(reader, locate);
    };
    if (this.footer.length < MIN_KERNEL_BYTES) addAll(locateStructs);
    else withStructKernel(this.footer, addAll);
  }

  private addGroup(reader: ThriftReader, locate: LocateStructs): void {
    let chunkPositions: ArrayLike<number> = [];
    let rowCount = -1;
    for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
      if (id === ROW_GROUP.chunks) chunkPositions = locate(reader);
      else if (id === ROW_GROUP.rowCount && reader.type === Wire.I64) rowCount = reader.integer();
      else reader.skip(reader.type);
    }
    const start = this.groups.at(-1)?.end ?? 0;
    if (rowCount < 0 || !Number.isSafeInteger(start + rowCount)) throw corrupt("A row group has no valid row count.");
    if (rowCount > 0) this.groups.push({ start, end: start + rowCount, chunkPositions, chunks: new Map() });
  }
}

export function locateStructs(reader: ThriftReader, count = reader.structCount()): number[] {
  const positions: number[] = [];
  while (positions.length < count) {
    positions.push(reader.position);
    reader.skip(Wire.Struct);
  }
  return positions;
}

/** Lends a faster `locateStructs` for readers of these bytes. What the kernel gives up on is left to the plain one. */
export function withStructKernel<T>(bytes: Uint8Array, use: (locate: LocateStructs) => T): T {
  return withScratch(bytes.length, (heap, base) => {
    heap.write(base, bytes);
    return use((reader) => {
      const count = reader.structCount();
      return withScratch(4 * count, (_, out) => {
        const end = heap.kernels.locateStructs(base, base + reader.position, base + bytes.length, count, out);
        if (end < 0) return locateStructs(reader, count);
        reader.position = end;
        return heap.words.slice(out >>> 2, (out >>> 2) + count);
      });
    });
  });
}

function noNotes(): Notes {
  return { createdBy: "", properties: new Map(), columnOrders: [] };
}

/** It keeps no view of the footer, which other files' metadata would keep alive. */
function withNote(notes: Notes, id: number, reader: ThriftReader): Notes {
  if (id === FILE_METADATA.properties) {
    for (let left = reader.structCount(); left > 0; left--) {
      const pair = reader.struct();
      const value = pair.bytes(KEY_VALUE.value);
      notes.properties.set(Buffer.from(pair.bytes(KEY_VALUE.key) ?? []).toString(), value && new Uint8Array(value));
    }
  } else if (id === FILE_METADATA.createdBy && reader.type === Wire.Binary) {
    notes.createdBy = Buffer.from(reader.binary()).toString();
  } else if (id === FILE_METADATA.columnOrders) {
    notes.columnOrders = Array.from({ length: reader.structCount() }, () => readChoice(reader));
  } else reader.skip(reader.type);
  return notes;
}

function readChoice(reader: ThriftReader): number {
  const choice = reader.nextField(0);
  for (let id = choice; id !== 0; id = reader.nextField(id)) reader.skip(reader.type);
  return choice;
}

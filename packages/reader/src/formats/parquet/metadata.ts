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
  /** Its own file's footer, and where that starts in that file. */
  footer: Uint8Array;
  dataEnd: number;
  /** Set if its file is one of several end to end: where that one starts. */
  fileStart: number | undefined;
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
  readonly rowCount: number;
  readonly createdBy: string;
  readonly writer: Writer;
  /** What the writer noted about the file, such as Spark's calendar. */
  readonly properties: ReadonlyMap<string, Uint8Array | undefined>;
  /** For each leaf, the ID of the order that its bounds follow. */
  readonly columnOrders: readonly number[];

  /** `dataEnd` is where the footer starts in the file. */
  constructor(
    readonly schema: FileSchema,
    readonly groups: readonly RowGroup[],
    private readonly notes: Notes,
    readonly dataEnd: number,
  ) {
    this.rowCount = groups.at(-1)?.end ?? 0;
    this.createdBy = notes.createdBy;
    this.writer = writerOf(notes.createdBy);
    this.properties = notes.properties;
    this.columnOrders = notes.columnOrders.length === schema.leafCount ? notes.columnOrders : [];
  }

  /** Of files that are alike and lie end to end, at these places. Their page indexes and bloom filters are left out. */
  static joined(files: readonly FileMetadata[], starts: readonly number[]): FileMetadata {
    const groups: RowGroup[] = [];
    let firstRow = 0;
    for (let i = 0; i < files.length; i++) {
      for (const { start, end, chunkPositions, footer, dataEnd } of files[i].groups) {
        const [from, to] = [firstRow + start, firstRow + end];
        groups.push({ start: from, end: to, chunkPositions, chunks: new Map(), footer, dataEnd, fileStart: starts[i] });
      }
      firstRow += files[i].rowCount;
    }
    const last = files.length - 1;
    return new FileMetadata(files[0].schema, groups, files[0].notes, starts[last] + files[last].dataEnd);
  }

  /** Whether the two are known to differ only in their row groups. */
  isLike(other: FileMetadata): boolean {
    return this.schema === other.schema && this.notes === other.notes;
  }

  chunk(group: RowGroup, leaf: Leaf): ColumnChunk {
    let chunk = group.chunks.get(leaf.index);
    if (!chunk) {
      const position = required(group.chunkPositions[leaf.index], "column chunk");
      chunk = parseChunk(new ThriftReader(group.footer, position), leaf, group.end - group.start, group.dataEnd);
      if (group.fileStart !== undefined) moveChunk(chunk, group.fileStart);
      group.chunks.set(leaf.index, chunk);
    }
    return chunk;
  }
}

function moveChunk(chunk: ColumnChunk, bytes: number): void {
  chunk.start += bytes;
  chunk.end += bytes;
  chunk.offsetIndex = undefined;
  chunk.columnIndex = undefined;
  chunk.bloomFilter = undefined;
}

/** `dataEnd` is where the footer starts in the file. */
export function parseFooter(footer: Uint8Array, dataEnd: number): FileMetadata {
  const reader = new ThriftReader(footer);
  const groups: RowGroup[] = [];
  const addGroups = (locate: LocateStructs): void => {
    for (let left = reader.structCount(); left > 0; left--) {
      const group = readGroup(reader, locate, groups.at(-1)?.end ?? 0, footer, dataEnd);
      if (group.end > group.start) groups.push(group);
    }
  };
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
      if (footer.length < MIN_KERNEL_BYTES) addGroups(locateStructs);
      else withStructKernel(footer, addGroups);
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
  const metadata = new FileMetadata(required(schema, "schema"), groups, notes, dataEnd);
  // Early Rust writers left the total at 0.
  if (statedRows !== 0 && statedRows !== metadata.rowCount) {
    throw corrupt(`The Parquet footer promises ${statedRows} rows, but its row groups hold ${metadata.rowCount}.`);
  }
  if (groups.some((group) => group.chunkPositions.length !== metadata.schema.leafCount)) {
    throw corrupt("A Parquet row group does not have the columns of the schema.");
  }
  return metadata;
}

function readGroup(
  reader: ThriftReader,
  locate: LocateStructs,
  start: number,
  footer: Uint8Array,
  dataEnd: number,
): RowGroup {
  let chunkPositions: ArrayLike<number> = [];
  let rowCount = -1;
  for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
    if (id === ROW_GROUP.chunks) chunkPositions = locate(reader);
    else if (id === ROW_GROUP.rowCount && reader.type === Wire.I64) rowCount = reader.integer();
    else reader.skip(reader.type);
  }
  if (rowCount < 0 || !Number.isSafeInteger(start + rowCount)) throw corrupt("A row group has no valid row count.");
  return { start, end: start + rowCount, chunkPositions, chunks: new Map(), footer, dataEnd, fileStart: undefined };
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

import { corrupt, inFile } from "@paimon-scan/base/errors";
import {
  type AvroHeader,
  avroBlocks,
  isAvro,
  loadBlockCodec,
  readAvroHeader,
} from "@paimon-scan/reader/formats/avro/container";
import { AvroCursor } from "@paimon-scan/reader/formats/avro/cursor";
import { type FieldOverride, valueReader } from "@paimon-scan/reader/formats/avro/values";
import type { Store } from "@paimon-scan/storage/store";
import { MetadataRecord } from "../metadata/record.ts";
import { pause } from "../pacing.ts";

/** The record's bytes are valid until the visitor returns, or its promise settles. An ORC file has no `header`. */
export type RecordVisitor = (record: MetadataRecord, header?: AvroHeader) => Promise<void> | undefined;

/** Visits the records of a manifest, a manifest list or an index manifest, in Avro or ORC. Errors name the file. */
export function forEachRecord(store: Store, file: MetadataFile, visit: RecordVisitor): Promise<void> {
  return withFileBytes(store, file, (bytes) => visitRecords(bytes, file.path, visit));
}

export async function visitRecords(
  bytes: Uint8Array,
  path: string,
  visit: RecordVisitor,
  override?: FieldOverride,
): Promise<void> {
  if (isAvro(bytes)) return visitAvro(bytes, visit, override);
  if (String.fromCharCode(...bytes.subarray(0, 3)) !== "ORC") throw corrupt("The file is neither Avro nor ORC.");
  await (await import("./orc-records.ts")).visitOrc(bytes, path, visit);
}

async function visitAvro(bytes: Uint8Array, visit: RecordVisitor, override: FieldOverride | undefined): Promise<void> {
  await pause();
  const header = readAvroHeader(bytes);
  const decompress = await loadBlockCodec(header.codec, true);
  const readRecord = valueReader(header.schema, override);
  for (const block of avroBlocks(bytes, header)) {
    await pause();
    const cursor = new AvroCursor(await decompress(block.data));
    for (let i = 0; i < block.recordCount; i++) {
      const pending = visit(new MetadataRecord(readRecord(cursor)), header);
      if (pending) await pending;
    }
    if (cursor.remaining > 0) throw corrupt("An Avro block has bytes left after its last record.");
  }
}

const MIN_REUSED_BYTES = 1024 * 1024;
/** A size from a damaged list must not be allocated unseen. */
const MAX_REUSED_BYTES = 64 * 1024 * 1024;

export interface MetadataFile {
  path: string;
  /** The size that the file's parent promised, if it did. */
  size: number | undefined;
}

/** Left to the collector, the buffers of large manifests would pile up to several times those in use. */
const spare: WeakRef<Buffer>[] = [];

/** The bytes are valid until `use` settles, and its errors name the file. */
export async function withFileBytes<T>(
  store: Store,
  { path, size }: MetadataFile,
  use: (bytes: Uint8Array) => Promise<T>,
): Promise<T> {
  const named = (error: unknown): never => {
    throw inFile(error, path);
  };
  if (size === undefined || size < MIN_REUSED_BYTES || size > MAX_REUSED_BYTES) {
    const bytes = await store.read(path);
    if (size === undefined || size === bytes.length) return use(bytes).catch(named);
    throw corrupt(`The file has ${bytes.length} bytes, but the table's metadata promises ${size}.`, path);
  }
  const buffer = takeSpare(size) ?? Buffer.allocUnsafeSlow(2 ** Math.ceil(Math.log2(size)));
  const bytes = new Uint8Array(buffer.buffer, 0, size);
  await store.readInto(path, 0, bytes);
  const result = await use(bytes).catch(named);
  spare.push(new WeakRef(buffer));
  return result;
}

function takeSpare(size: number): Buffer | undefined {
  while (spare.length > 0) {
    const buffer = spare.pop()?.deref();
    if (buffer && buffer.length >= size) return buffer;
  }
  return undefined;
}

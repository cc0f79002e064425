import { allocateBytes } from "@paimon-scan/base/bytes";
import { corrupt, ifWellFormed, unsupported } from "@paimon-scan/base/errors";
import { crc32 } from "../../codec/crc32.ts";
import { loadCodec } from "../../codec/decompress.ts";
import type { Decompressor } from "../../codec/decompressor.ts";
import { AvroCursor } from "./cursor.ts";
import { type AvroSchema, parseAvroSchema } from "./schema.ts";

const MAGIC = Buffer.from("Obj\x01", "latin1");
const SYNC_BYTES = 16;

export interface AvroHeader {
  schema: AvroSchema;
  codec: string;
  sync: Uint8Array;
  /** Where the first block starts. */
  length: number;
}

export interface AvroBlock {
  recordCount: number;
  /** Still compressed; a view of the file's bytes. */
  data: Uint8Array;
}

export type DecompressBlock = (data: Uint8Array) => Uint8Array | Promise<Uint8Array>;

export function isAvro(bytes: Uint8Array): boolean {
  return MAGIC.equals(bytes.subarray(0, MAGIC.length));
}

/** `bytes` starts where the file does, and may end anywhere after the header. */
export function readAvroHeader(bytes: Uint8Array): AvroHeader {
  if (!isAvro(bytes)) throw corrupt("The file does not start as an Avro file does.");
  const cursor = new AvroCursor(bytes);
  cursor.advance(MAGIC.length);
  const metadata = new Map<string, string>();
  for (let count = cursor.itemCount(); count > 0; count = cursor.itemCount()) {
    while (count-- > 0) metadata.set(cursor.string(), cursor.string());
  }
  const sync = cursor.fixed(SYNC_BYTES).slice();
  const schema = parseAvroSchema(metadata.get("avro.schema") ?? "");
  return { schema, codec: metadata.get("avro.codec") ?? "null", sync, length: cursor.position };
}

/** The blocks of a whole file. A file cut between two blocks looks whole: only a known size or count can tell. */
export function* avroBlocks(bytes: Uint8Array, header: AvroHeader): Generator<AvroBlock> {
  const cursor = new AvroCursor(bytes);
  cursor.advance(header.length);
  while (cursor.remaining > 0) {
    const recordCount = cursor.number();
    const data = cursor.sized();
    if (recordCount < 0 || Buffer.compare(cursor.fixed(SYNC_BYTES), header.sync) !== 0) {
      throw corrupt("An Avro block does not end with the file's sync marker.");
    }
    yield { recordCount, data };
  }
}

/** With `reusesOutput`, a block is valid only until the next one is decompressed. */
export async function loadBlockCodec(codec: string, reusesOutput = false): Promise<DecompressBlock> {
  switch (codec) {
    case "null":
      return (data) => data;
    case "zstandard":
    case "deflate": {
      const decompressor = await loadCodec(codec === "deflate" ? "deflate" : "zstd");
      return reusesOutput ? intoOneBuffer(decompressor) : (data) => decompressor.all(data);
    }
    case "bzip2":
      return (await loadCodec("bzip2")).all;
    case "xz":
      return (await import("../../codec/libraries.ts")).decompressXz;
    case "snappy": {
      const snappy = await loadCodec("snappy");
      return (data) => withChecksum(snappy.all(data.subarray(0, -4)), data.subarray(-4));
    }
    default:
      throw unsupported(`The Avro codec ${JSON.stringify(codec)} is not supported.`);
  }
}

function intoOneBuffer(decompressor: Decompressor): DecompressBlock {
  let output: Uint8Array | undefined;
  let largest = 0;
  return (data) => {
    // A writer cuts its blocks at one size, so twice the largest so far nearly always does.
    if (largest > 0) output ??= allocateBytes(2 * largest);
    const reused = ifWellFormed(() => output?.subarray(0, decompressor.into(data, output)));
    if (reused) return reused;
    // The first, too large or damaged: the slow way tells which.
    const block = decompressor.all(data);
    [output, largest] = [undefined, Math.max(largest, block.length)];
    return block;
  };
}

function withChecksum(plain: Uint8Array, checksum: Uint8Array): Uint8Array {
  if (checksum.length === 4 && Buffer.from(checksum).readUInt32BE() === crc32(plain)) return plain;
  throw corrupt("An Avro block fails its checksum.");
}

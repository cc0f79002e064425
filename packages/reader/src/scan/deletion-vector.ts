import { corrupt, inFile } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { addMetric } from "@paimon-scan/base/metrics";
import type { ByteSource } from "@paimon-scan/storage/byte-source";
import { crc32 } from "../codec/crc32.ts";
import { readRoaring32, readRoaring64 } from "../selection/roaring.ts";
import { RowSelection } from "../selection/row-selection.ts";
import type { ReadContext } from "./read-context.ts";
import type { DataFile, DeletionVectorLocation } from "./split.ts";

// A record is: size (4 bytes), magic (4), bitmap, CRC-32 (4). Size and CRC cover the magic and the bitmap.
const MAGIC_32_BIG_ENDIAN = 1581511376;
const MAGIC_64_LITTLE_ENDIAN = 1681511377;
const HEADER_BYTES = 8;
const SIZE_AND_CRC_BYTES = 8;

/** Enough to hide the latency of a remote store. */
export const VECTORS_AT_ONCE = 32;

/** The rows that are not deleted, and that planning did not rule out. */
export async function liveRowsOf(file: DataFile, context: ReadContext): Promise<RowSelection> {
  let rows = RowSelection.range(0, file.rowCount);
  if (file.rows) rows = rows.intersect(RowSelection.fromBounds(file.rows));
  return file.deletionVector ? rows.subtract(await readDeletionVector(file.deletionVector, context)) : rows;
}

/** The positions of a data file's deleted rows. */
export async function readDeletionVector(
  location: DeletionVectorLocation,
  context: ReadContext,
): Promise<RowSelection> {
  const { path, fallbackPath, offset, length, cardinality } = location;
  const source = context.open({ path, fallbackPath, size: offset + length + SIZE_AND_CRC_BYTES, immutable: true });
  try {
    const deleted = decodeRecord(await readRecord(source, location));
    if (cardinality !== undefined && cardinality >= 0 && deleted.count !== cardinality) {
      throw corrupt(`A deletion vector holds ${deleted.count} rows, but the index manifest says ${cardinality}.`);
    }
    addMetric(context.metrics, "deletion-vectors.read");
    return deleted;
  } catch (error) {
    throw inFile(error, path);
  } finally {
    source.close();
  }
}

/**
 * The manifest's length is the whole record of a 64-bit vector, but only the size field of a 32-bit one. The record
 * may be the last of its file, so the rest is asked for only once the magic has shown that it exists.
 */
async function readRecord(source: ByteSource, { offset, length }: DeletionVectorLocation): Promise<Buffer> {
  if (!(offset >= 0 && length >= HEADER_BYTES)) throw corrupt(`No deletion vector fits ${length} bytes at ${offset}.`);
  checkLimit("pageBytes", length, "The size of a deletion vector");
  const head = await readCopy(source, offset, length);
  if (head.readInt32LE(4) === MAGIC_64_LITTLE_ENDIAN) return head;
  if (head.readInt32BE(4) !== MAGIC_32_BIG_ENDIAN) throw corrupt(`No deletion vector starts at offset ${offset}.`);
  return Buffer.concat([head, await readCopy(source, offset + length, SIZE_AND_CRC_BYTES)]);
}

async function readCopy(source: ByteSource, offset: number, length: number): Promise<Buffer> {
  const lease = await source.read([{ offset, length }]);
  const copy = Buffer.from(lease.views[0]);
  lease.release();
  return copy;
}

function decodeRecord(record: Buffer): RowSelection {
  const crcOffset = record.length - 4;
  const covered = record.subarray(4, crcOffset);
  if (record.readInt32BE(0) !== covered.length) throw corrupt("A deletion vector's size differs from the manifest's.");
  if (record.readUInt32BE(crcOffset) !== crc32(covered)) throw corrupt("A deletion vector fails its checksum.");
  const bitmap = covered.subarray(4);
  const readBitmap = record.readInt32BE(4) === MAGIC_32_BIG_ENDIAN ? readRoaring32 : readRoaring64;
  const { rows, byteLength } = readBitmap(bitmap);
  if (byteLength !== bitmap.length) throw corrupt("A deletion vector has bytes left over after its bitmap.");
  return rows;
}

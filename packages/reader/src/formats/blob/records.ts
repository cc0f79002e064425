import { corrupt } from "@paimon-scan/base/errors";
import type { ByteRange, ByteSource } from "@paimon-scan/storage/byte-source";
import { crc32 } from "../../codec/crc32.ts";

// A record, little-endian:  magic (4) | payload | the record's length (8) | CRC-32 of all before it (4)

export const RECORD_HEAD_BYTES = 4;
export const RECORD_TAIL_BYTES = 12;
export const RECORD_FRAME_BYTES = RECORD_HEAD_BYTES + RECORD_TAIL_BYTES;
/** In a list of lengths. */
export const NULL_LENGTH = -1;

const MAGIC = 1481511375;
const CRC_BYTES = 4;
/** Seven bits each: more would not be exact, nor the size of any file. */
const MAX_VARINT_BYTES = 7;

export function payloadOf({ offset, length }: ByteRange): ByteRange {
  return { offset: offset + RECORD_HEAD_BYTES, length: length - RECORD_FRAME_BYTES };
}

export function recordAround({ offset, length }: ByteRange): ByteRange {
  return { offset: offset - RECORD_HEAD_BYTES, length: length + RECORD_FRAME_BYTES };
}

/** Checks a record whose bytes come in pieces, in order. It throws on the last. */
export class RecordCheck {
  private seen = 0;
  private crc = 0;
  private magic = 0;
  private storedCrc = 0;

  constructor(
    private readonly record: ByteRange,
    private readonly path: string,
  ) {}

  add(piece: Uint8Array): void {
    const { offset, length } = this.record;
    const toCrc = length - CRC_BYTES - this.seen;
    for (let i = 0; i < piece.length && this.seen + i < RECORD_HEAD_BYTES; i++)
      this.magic |= piece[i] << (8 * (this.seen + i));
    if (toCrc > 0) this.crc = crc32(piece.subarray(0, toCrc), this.crc);
    for (let i = Math.max(0, toCrc); i < piece.length; i++) this.storedCrc |= piece[i] << (8 * (i - toCrc));
    this.seen += piece.length;
    if (this.seen < length || (this.magic === MAGIC && this.storedCrc >>> 0 === this.crc)) return;
    throw corrupt(`The blob at offset ${offset} does not match its checksum.`, this.path);
  }
}

/** A list of lengths, each stored as a zigzag varint of its difference from the one before. */
export function decodeLengths(bytes: Uint8Array): Float64Array {
  let count = 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] < 0x80) count++;
  if (bytes[bytes.length - 1] >= 0x80) throw corrupt("An index of blobs ends within a number.");
  const lengths = new Float64Array(count);
  for (let i = 0, at = 0, length = 0; i < count; i++) {
    let zigzag = 0;
    for (let used = 0, scale = 1, isLast = false; !isLast; used++, scale *= 0x80) {
      if (used === MAX_VARINT_BYTES) throw corrupt("An index of blobs holds a length beyond that of any file.");
      isLast = bytes[at] < 0x80;
      zigzag += (bytes[at++] & 0x7f) * scale;
    }
    length += zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    lengths[i] = length;
  }
  return lengths;
}

/** Copies of these ranges. They are announced first, as a read on demand would fetch the blobs around them too. */
export async function readExactly(source: ByteSource, ranges: readonly ByteRange[]): Promise<Buffer[]> {
  if (ranges.length === 0) return [];
  source.prefetch(ranges, "early");
  const lease = await source.read(ranges);
  const copies = lease.views.map((view) => Buffer.from(view));
  lease.release();
  return copies;
}

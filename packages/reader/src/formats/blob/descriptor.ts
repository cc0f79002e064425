import { corrupt, unsupported } from "@paimon-scan/base/errors";
import type { ByteRange } from "@paimon-scan/storage/byte-source";

// A descriptor, little-endian:  version (1) | magic (8, from version 2) | URI size (4) | URI | offset (8) | length (8)
// Within a read, every blob is one. Those of a blob file go on with the offset (8) and length (8) of their record.

export interface Descriptor extends ByteRange {
  uri: string;
  /** The checksummed record that holds the bytes, if it is known. */
  record?: ByteRange | undefined;
}

/** As a length: up to the end of the file. */
export const TO_THE_END = -1;

const VERSION = 2;
const MAGIC = 0x424c4f4244455343n;
const URI_AT = 13;
const RANGE_BYTES = 16;

/** Writes the descriptors of one file. */
export class DescriptorWriter {
  /** The size of each. */
  readonly size: number;
  private readonly head: Buffer;

  constructor(
    uri: string,
    private readonly hasRecords: boolean,
  ) {
    this.head = Buffer.concat([Buffer.alloc(URI_AT), Buffer.from(uri)]);
    this.head[0] = VERSION;
    this.head.writeBigUInt64LE(MAGIC, 1);
    this.head.writeInt32LE(this.head.length - URI_AT, URI_AT - 4);
    this.size = this.head.length + (hasRecords ? 2 : 1) * RANGE_BYTES;
  }

  write(range: ByteRange, record = range, target = new Uint8Array(this.size), at = 0): Uint8Array {
    target.set(this.head, at);
    writeRange(range, target, at + this.head.length);
    if (this.hasRecords) writeRange(record, target, at + this.head.length + RANGE_BYTES);
    return target;
  }
}

function writeRange({ offset, length }: ByteRange, target: Uint8Array, at: number): void {
  for (let i = 0; i < 4; i++) {
    const number = i < 2 ? offset : length;
    const word = i % 2 === 0 ? number : Math.floor(number / 2 ** 32);
    for (let byte = 0; byte < 4; byte++) target[at + 4 * i + byte] = word >>> (8 * byte);
  }
}

export function parseDescriptor(value: Uint8Array): Descriptor {
  const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
  const hasMagic = bytes.length >= URI_AT && bytes.readBigUInt64LE(1) === MAGIC;
  if (hasMagic && bytes[0] > VERSION) throw unsupported(`Blob descriptors of version ${bytes[0]} are not supported.`);
  const uriAt = bytes[0] === 1 ? 5 : URI_AT;
  const isKnown = bytes.length >= uriAt && (bytes[0] === 1 || (bytes[0] === VERSION && hasMagic));
  const rangeAt = isKnown ? uriAt + bytes.readUInt32LE(uriAt - 4) : bytes.length;
  if (rangeAt + RANGE_BYTES > bytes.length) throw corrupt("A value of a BLOB column is not a blob descriptor.");
  const { offset, length } = readRange(bytes, rangeAt);
  const record = bytes.length === rangeAt + 2 * RANGE_BYTES ? readRange(bytes, rangeAt + RANGE_BYTES) : undefined;
  return { uri: bytes.toString("utf8", uriAt, rangeAt), offset, length, record };
}

function readRange(bytes: Buffer, at: number): ByteRange {
  const offset = bytes.readInt32LE(at + 4) * 2 ** 32 + bytes.readUInt32LE(at);
  const length = bytes.readInt32LE(at + 12) * 2 ** 32 + bytes.readUInt32LE(at + 8);
  if (offset >= 0 && length >= TO_THE_END && Number.isSafeInteger(offset + length)) return { offset, length };
  throw corrupt(`A blob descriptor names ${length} bytes at offset ${offset}.`);
}

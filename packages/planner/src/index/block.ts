import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { crc32 } from "@paimon-scan/reader/codec/crc32";
import { loadCodec } from "@paimon-scan/reader/codec/decompress";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { Page } from "./page-cache.ts";

/** After each block, and outside its stated size: a codec byte, then a CRC-32 of the block and that byte. */
export const TRAILER_BYTES = 5;
const CODECS = [undefined, "zstd", "lz4", "lzo"] as const;
/** lz4 and lzo blocks start with their two lengths. */
const LENGTHS_BYTES = 8;

/** Entries in key order. It does not know the keys' type, so it stays valid whatever a reader takes that to be. */
export class Block implements Page {
  readonly count: number;
  readonly weight: number;
  private readonly bounds: Int32Array;

  /** `bounds` has four numbers an entry: where its key starts and ends, and where its value does. */
  constructor(
    private readonly bytes: Buffer,
    bounds: number[],
  ) {
    this.bounds = new Int32Array(bounds);
    this.count = bounds.length / 4;
    this.weight = bytes.length + this.bounds.byteLength;
  }

  key(entry: number): Buffer {
    return this.bytes.subarray(this.bounds[4 * entry], this.bounds[4 * entry + 1]);
  }

  value(entry: number): VarintCursor {
    return new VarintCursor(this.bytes, this.bounds[4 * entry + 2], this.bounds[4 * entry + 3]);
  }

  /** The range that an entry's value points to, with `trailerBytes` more. */
  pointer(entry: number, trailerBytes: number): ByteRange {
    const value = this.value(entry);
    return { offset: value.next(), length: value.next() + trailerBytes };
  }

  /** The first entry whose key passes a test that fails for a prefix of the keys; `count` if none does. */
  findFirst(test: (key: Buffer) => boolean): number {
    let low = 0;
    let high = this.count;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (test(this.key(middle))) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

/** Verifies and decompresses a stored block that is followed by its trailer. */
export async function unpackBlock(stored: Buffer): Promise<Buffer> {
  const size = stored.length - TRAILER_BYTES;
  if (size < 0 || crc32(stored.subarray(0, size + 1)) !== stored.readUInt32LE(size + 1)) {
    throw corrupt("An index block fails its checksum.");
  }
  if (stored[size] >= CODECS.length) throw unsupported(`An index block uses the unknown codec ${stored[size]}.`);
  const codec = CODECS[stored[size]];
  if (codec === undefined) return stored.subarray(0, size);
  const header = new VarintCursor(stored, 0, size);
  const plainSize = header.next();
  checkLimit("pageBytes", plainSize, "The size of a decompressed index block");
  const plain = Buffer.allocUnsafeSlow(plainSize);
  const compressed = stored.subarray(header.position + (codec === "zstd" ? 0 : LENGTHS_BYTES), size);
  const written = (await loadCodec(codec)).into(compressed, plain);
  if (written !== plainSize) throw corrupt("An index block is smaller than its stated size.");
  return plain;
}

/** Reads unsigned LEB128 numbers from a part of a buffer. */
export class VarintCursor {
  constructor(
    private readonly bytes: Uint8Array,
    public position = 0,
    private readonly end = bytes.length,
  ) {}

  get atEnd(): boolean {
    return this.position >= this.end;
  }

  next(): number {
    let value = 0;
    for (let scale = 1; this.position < this.end && scale < 2 ** 53; scale *= 128) {
      const byte = this.bytes[this.position++];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw corrupt("A number in an index block is cut short or too long.");
  }

  /** A view of the bytes that are left. */
  rest(): Uint8Array {
    return this.bytes.subarray(this.position, this.end);
  }

  /** Passes over a length and that many bytes, and returns where those start. */
  skipSized(): number {
    const length = this.next();
    if (length > this.end - this.position) throw corrupt("An entry runs past the end of its index block.");
    this.position += length;
    return this.position - length;
  }
}

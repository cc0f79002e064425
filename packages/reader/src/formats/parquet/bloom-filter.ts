import { ifWellFormed } from "@paimon-scan/base/errors";
import { xxHash64 } from "../../kernels/calls.ts";
import type { DataType } from "../../types/data-type.ts";
import type { Scalar } from "../../types/scalar.ts";
import type { ColumnChunk } from "./column-chunk.ts";
import { unitShift } from "./convert.ts";
import type { FileHandle } from "./footer.ts";
import { Physical } from "./format.ts";
import type { Leaf } from "./schema.ts";
import { sampleValue } from "./statistics.ts";
import { ThriftReader } from "./thrift.ts";

const FILTER_HEADER = { size: 1, algorithm: 2, hash: 3, compression: 4 };
const BLOCK_BYTES = 32;
const MAX_HEADER_BYTES = 64;
/** Up to these sizes a filter is fetched with its header; of a larger one, only the blocks that are tested. */
const WHOLE_FILTER_BYTES = { local: 64 * 1024, remote: 2 * 1024 * 1024 };
/** The stated width of a column is not checked until its pages are read. */
const MAX_DECIMAL_BYTES = 32;
const MAX_SEPARATE_BLOCKS = 32;
const SALTS = [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];

/** The hashes of values as the leaf stores them, or nothing if one has no single stored form. */
export function hashValues(values: readonly Scalar[], leaf: Leaf, type: DataType): bigint[] | undefined {
  if (unitShift(leaf.type, type) !== 0) return undefined;
  const stored = values.map((value) => storedForm(value, leaf));
  return stored.every((bytes) => bytes !== undefined) ? stored.map(xxHash64) : undefined;
}

function storedForm(value: Scalar, { physical, width }: Leaf): Uint8Array | undefined {
  if (typeof value === "object") return value;
  if (physical === Physical.Float || physical === Physical.Double) {
    if (value === 0 || Number.isNaN(value)) return undefined;
    return new Uint8Array((physical === Physical.Float ? Float32Array : Float64Array).of(value as number).buffer);
  }
  const isDecimal = physical === Physical.FixedLenByteArray && typeof value === "bigint" && width <= MAX_DECIMAL_BYTES;
  if (physical !== Physical.Int32 && physical !== Physical.Int64 && !isDecimal) return undefined;
  const bytes = Uint8Array.from({ length: width }, (_, i) => Number((BigInt(value) >> BigInt(8 * i)) & 0xffn));
  return isDecimal ? bytes.reverse() : bytes;
}

/** Whether the chunk may hold each hash. Absent if its bloom filter fails our checks. */
export async function mayContain(
  file: FileHandle,
  chunk: ColumnChunk,
  hashes: readonly bigint[],
): Promise<boolean[] | undefined> {
  const { writer } = file.metadata;
  // A filter that lacks a value that the chunk is known to hold was hashed in some other way.
  const sample = writer.isEstablished ? undefined : sampleValue(chunk);
  const witnesses = sample ? [xxHash64(sample)] : [];
  const found = writer.mishashes ? undefined : await lookUp(file, chunk, [...witnesses, ...hashes]);
  if (found && (!sample || found[0])) return found.slice(witnesses.length);
  file.distrust(chunk, "bloom filter");
  return undefined;
}

/** Whether the filter holds each hash, or nothing if it is malformed or of an unknown kind. */
async function lookUp(file: FileHandle, chunk: ColumnChunk, hashes: readonly bigint[]): Promise<boolean[] | undefined> {
  const { offset = 0, length = 0 } = chunk.bloomFilter ?? {};
  const room = file.metadata.dataEnd - offset;
  if (room <= 0 || length > room) return undefined;
  const isSmall = length > 0 && length <= WHOLE_FILTER_BYTES[file.source.remote ? "remote" : "local"];
  const [head] = await file.readIndexes([{ offset, length: isSmall ? length : Math.min(room, MAX_HEADER_BYTES) }]);
  const reader = new ThriftReader(head);
  const header = ifWellFormed(() => reader.struct());
  // Each of these has one choice so far.
  const unions = [FILTER_HEADER.algorithm, FILTER_HEADER.hash, FILTER_HEADER.compression];
  if (unions.some((id) => header?.struct(id)?.choice !== 1)) return undefined;
  const size = header?.integer(FILTER_HEADER.size) ?? 0;
  const fits = length > 0 ? reader.position + size === length : reader.position + size <= room;
  if (size <= 0 || size % BLOCK_BYTES !== 0 || !fits) return undefined;

  const starts = hashes.map((hash) => Number(((hash >> 32n) * BigInt(size / BLOCK_BYTES)) >> 32n) * BLOCK_BYTES);
  const bitsAt = offset + reader.position;
  if (!isSmall && hashes.length <= MAX_SEPARATE_BLOCKS) {
    const blocks = await file.readIndexes(starts.map((start) => ({ offset: bitsAt + start, length: BLOCK_BYTES })));
    return hashes.map((hash, i) => blockHolds(blocks[i], 0, hash));
  }
  const [bits] = isSmall
    ? [head.subarray(reader.position)]
    : await file.readIndexes([{ offset: bitsAt, length: size }]);
  return hashes.map((hash, i) => blockHolds(bits, starts[i], hash));
}

function blockHolds(bytes: Uint8Array, start: number, hash: bigint): boolean {
  const key = Number(BigInt.asIntN(32, hash));
  return SALTS.every((salt, word) => {
    const bit = Math.imul(key, salt) >>> 27;
    return (bytes[start + word * 4 + (bit >>> 3)] >>> (bit & 7)) & 1;
  });
}

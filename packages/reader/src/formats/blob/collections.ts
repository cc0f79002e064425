import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { type ByteRange, type ByteSource, endOf } from "@paimon-scan/storage/byte-source";
import { ReadAllowance } from "../../column/sizes.ts";
import type { DataType } from "../../types/data-type.ts";
import type { Scalar } from "../../types/scalar.ts";
import { typeName } from "../../types/type-name.ts";
import {
  decodeLengths,
  NULL_LENGTH,
  RECORD_HEAD_BYTES,
  RECORD_TAIL_BYTES,
  RecordCheck,
  readExactly,
} from "./records.ts";

// The payload of an array:  magic (4) | version (1) | count (4) | blobs | their lengths | the size of those (4)
// That of a map:  magic | version | count | keys | blobs | the keys' lengths | the blobs' | the sizes of both (4 each)

const MAGICS = { list: 1094861634, map: 1296188226 };
const VERSION = 1;
const HEAD_BYTES = RECORD_HEAD_BYTES + 9;
/** Read of each end of a record at first. It holds the keys and lengths of a few dozen blobs. */
const GUESSED_BYTES = 256;
const COMPACT_DECIMAL_DIGITS = 18;

/** An array or a map. Its blobs follow each other from `start`. */
export interface Collection {
  record: ByteRange;
  start: number;
  lengths: Float64Array;
  keys: (Scalar | null)[];
}

/** A parser yields the range of its record that it needs next, and is given the bytes. */
type Parser = Generator<ByteRange, Collection, Buffer>;

/**
 * Reads them from the ends of their records, which all go through each round trip together. It gives up rows that have
 * too many entries for one read, at `entryBytes` each.
 */
export async function readCollections(
  source: ByteSource,
  records: readonly ByteRange[],
  type: DataType & { kind: "list" | "map" },
  entryBytes: number,
): Promise<Collection[]> {
  const allowance = new ReadAllowance().reset(records.length);
  const guessed = records.map(({ offset, length }) => {
    const size = length <= 2 * GUESSED_BYTES ? length : GUESSED_BYTES;
    return [offset, offset + length - size].map((start) => ({ offset: start, length: size }));
  });
  const ends = await readExactly(source, guessed.flat());
  const values: Collection[] = [];
  let waiting = records.map((record, row) => {
    if (ends[2 * row].length === record.length) new RecordCheck(record, source.path).add(ends[2 * row]);
    return { row, parser: parse(record, type, entryBytes, allowance), wanted: record };
  });
  for (let fetched: Buffer[] = []; waiting.length > 0; ) {
    waiting = waiting.filter((one, i) => {
      const { row, parser } = one;
      for (let step = parser.next(fetched[i]); ; ) {
        if (step.done) {
          values[row] = step.value;
          return false;
        }
        const { offset, length } = step.value;
        const end = guessed[row].findIndex((held) => offset >= held.offset && offset + length <= endOf(held));
        one.wanted = step.value;
        if (end < 0) return true;
        const start = offset - guessed[row][end].offset;
        step = parser.next(ends[2 * row + end].subarray(start, start + length));
      }
    });
    const wanted = waiting.map((one) => one.wanted);
    fetched = await readExactly(source, wanted);
  }
  return values;
}

function* parse(
  record: ByteRange,
  type: DataType & { kind: "list" | "map" },
  entryBytes: number,
  allowance: ReadAllowance,
): Parser {
  const check = (isSound: boolean, fault: string): void => {
    if (!isSound) throw corrupt(`The ${typeName(type)} at offset ${record.offset} ${fault}.`);
  };
  const sizesBytes = type.kind === "map" ? 8 : 4;
  const [start, sizesAt] = [record.offset + HEAD_BYTES, endOf(record) - RECORD_TAIL_BYTES - sizesBytes];
  check(start <= sizesAt, "is too short");
  const head = yield { offset: record.offset + RECORD_HEAD_BYTES, length: HEAD_BYTES - RECORD_HEAD_BYTES };
  check(head.readInt32LE(0) === MAGICS[type.kind], "lacks its magic number");
  if (head[4] !== VERSION) throw unsupported(`Version ${head[4]} of ${typeName(type)} is not supported.`);

  const sizes = yield { offset: sizesAt, length: sizesBytes };
  const keyIndexBytes = type.kind === "map" ? sizes.readUInt32LE(0) : 0;
  const indexBytes = keyIndexBytes + sizes.readUInt32LE(sizesBytes - 4);
  check(indexBytes <= sizesAt - start, "has an index larger than itself");
  checkLimit("blobCollectionBytes", indexBytes, "The size of the index of an array or map of blobs");
  const count = head.readUInt32LE(5);
  allowance.spend(indexBytes + count * entryBytes);
  const index = yield { offset: sizesAt - indexBytes, length: indexBytes };
  const [keyLengths, lengths] = [index.subarray(0, keyIndexBytes), index.subarray(keyIndexBytes)].map(decodeLengths);
  check(lengths.length === count && (type.kind === "list" || keyLengths.length === count), "miscounts its entries");
  const keyBytes = totalOf(keyLengths);
  check(start + keyBytes + totalOf(lengths) === sizesAt - indexBytes, "has lengths that do not add up to its size");

  const blobs = { record, start: start + keyBytes, lengths };
  if (type.kind === "list") return { ...blobs, keys: [] };
  checkLimit("blobCollectionBytes", keyBytes, "The size of the keys of a map of blobs");
  allowance.spend(keyBytes);
  const keys = yield { offset: start, length: keyBytes };
  const keyAt = (range: ByteRange | null): Scalar | null =>
    range && keyOf(keys.subarray(range.offset, endOf(range)), type.key);
  return { ...blobs, keys: Array.from(cut(keyLengths, 0), keyAt) };
}

/** Not a number if any is no length. */
function totalOf(lengths: Float64Array): number {
  return lengths.reduce((total, length) => total + (length < NULL_LENGTH ? Number.NaN : Math.max(0, length)), 0);
}

/** The ranges that follow each other from `start`. */
export function* cut(lengths: Float64Array, start: number): Generator<ByteRange | null> {
  let offset = start;
  for (const length of lengths) {
    yield length === NULL_LENGTH ? null : { offset, length };
    offset += Math.max(0, length);
  }
}

function keyOf(bytes: Buffer, type: DataType): Scalar {
  const sized = (least: number, most = least): Buffer => {
    if (bytes.length >= least && bytes.length <= most) return bytes;
    throw corrupt(`A map's key of type ${typeName(type)} has ${bytes.length} bytes.`);
  };
  switch (type.kind) {
    case "string":
    case "binary":
      return bytes;
    case "boolean":
      return sized(1)[0] !== 0;
    case "int8":
      return sized(1).readInt8();
    case "int16":
      return sized(2).readInt16LE();
    case "int32":
    case "date":
    case "time":
      return sized(4).readInt32LE();
    case "int64":
      return sized(8).readBigInt64LE();
    case "decimal":
      if (type.precision <= COMPACT_DECIMAL_DIGITS) return sized(8).readBigInt64LE();
      return BigInt.asIntN(8 * bytes.length, BigInt(`0x${sized(1, 16).toString("hex")}`));
    default:
      throw unsupported(`A map of blobs with keys of type ${typeName(type)} is not supported.`);
  }
}

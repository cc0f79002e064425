import { corrupt, unsupported } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { Purpose, type Scratch, type Workspace } from "../../kernels/workspace.ts";
import { Encoding, Physical } from "./format.ts";
import type { Leaf } from "./schema.ts";

/** A stretch of the heap. */
export interface Span {
  at: number;
  end: number;
}

/** A page's values as stored, and where they may be rewritten. */
export interface EncodedValues extends Span {
  leaf: Leaf;
  count: number;
  workspace: Workspace;
  target: Scratch;
}

export function damagedValues(): Error {
  return corrupt("The values of a page are damaged.");
}

/** Passes on a kernel's result, unless that reports damage. */
export function checked(result: number): number {
  if (result < 0) throw damagedValues();
  return result;
}

/** The bytes that follow a 32-bit length. */
export function lengthPrefixed({ at, end }: Span, workspace: Workspace): Span {
  const stop = at + 4 + workspace.heap.bytes.readUInt32LE(at);
  if (stop > end) throw damagedValues();
  return { at: at + 4, end: stop };
}

/** Rewrites values in the PLAIN encoding, with a byte for each boolean, so that one decoder selects from them all. */
export function toPlain(encoding: Encoding, values: EncodedValues): Span {
  const { physical, width } = values.leaf;
  if (values.count === 0) return { at: values.at, end: values.at };
  if (physical === Physical.Boolean) {
    if (encoding === Encoding.Plain || encoding === Encoding.Rle) return unpackBooleans(encoding, values);
  } else if (encoding === Encoding.Plain) return values;
  else if (encoding === Encoding.ByteStreamSplit && width > 0) return joinStreams(values);
  else if (encoding === Encoding.DeltaBinaryPacked) {
    if (physical === Physical.Int32 || physical === Physical.Int64) return sumDeltas(values);
  } else if (encoding === Encoding.DeltaByteArray || encoding === Encoding.DeltaLengthByteArray) {
    if (physical >= Physical.ByteArray) return joinAffixes(encoding === Encoding.DeltaByteArray, values);
  }
  throw unsupported(`Parquet encoding ${Encoding[encoding] ?? encoding} is not supported for ${Physical[physical]}.`);
}

function reserve({ target }: EncodedValues, size: number): Span {
  checkLimit("pageBytes", size, "The decoded size of a Parquet page");
  const at = target.reserve(size);
  return { at, end: at + size };
}

function unpackBooleans(encoding: Encoding, values: EncodedValues): Span {
  const { count, workspace } = values;
  const { kernels } = workspace;
  const plain = reserve(values, count);
  if (encoding === Encoding.Rle) {
    const { at, end } = lengthPrefixed(values, workspace);
    checked(kernels.decodeLevels(at, end, 1, count, plain.at));
    checked(kernels.countChecked(plain.at, plain.end, 1));
  } else {
    if (count > (values.end - values.at) * 8) throw damagedValues();
    kernels.unpackBytes(values.at, 1, count, plain.at);
  }
  return plain;
}

function joinStreams(values: EncodedValues): Span {
  const { at, end, count, leaf } = values;
  if (end - at !== count * leaf.width) throw damagedValues();
  const plain = reserve(values, end - at);
  values.workspace.kernels.joinStreams(at, leaf.width, count, plain.at);
  return plain;
}

function sumDeltas(values: EncodedValues): Span {
  const { at, end, count, leaf } = values;
  const plain = reserve(values, count * leaf.width);
  checked(values.workspace.kernels.decodeDeltas(at, end, count, leaf.width, plain.at));
  return plain;
}

function joinAffixes(hasPrefixes: boolean, values: EncodedValues): Span {
  const { end, count, leaf, workspace } = values;
  const { kernels } = workspace;
  const lengths = workspace.temporary(Purpose.Lengths, count * 8);
  const prefixLengths = hasPrefixes ? lengths : 0;
  const suffixLengths = lengths + count * 4;
  let { at } = values;
  if (hasPrefixes) at = checked(kernels.decodeDeltas(at, end, count, 4, prefixLengths));
  at = checked(kernels.decodeDeltas(at, end, count, 4, suffixLengths));
  const suffixBytes = kernels.sumLengths(suffixLengths, count);
  if (suffixBytes > end - at) throw damagedValues();
  const prefixBytes = hasPrefixes ? kernels.sumLengths(prefixLengths, count) : 0;
  const plain = reserve(values, prefixBytes + suffixBytes + (leaf.width === 0 ? count * 4 : 0));
  checked(kernels.joinAffixes(prefixLengths, suffixLengths, count, at, leaf.width, plain.at));
  return plain;
}

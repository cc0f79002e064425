import { fixedWidth } from "../../column/column.ts";
import { widenHalfFloat } from "../../column/values.ts";
import type { ColumnStats } from "../../predicate/predicate.ts";
import type { DataType } from "../../types/data-type.ts";
import { compareScalars, type Scalar } from "../../types/scalar.ts";
import type { ColumnChunk, PageLocations, PageStatistics } from "./column-chunk.ts";
import { isUnsigned, unitShift } from "./convert.ts";
import { Physical, STATISTICS } from "./format.ts";
import type { FileMetadata } from "./metadata.ts";
import type { Leaf } from "./schema.ts";
import { isFloat } from "./writer.ts";

const TYPE_DEFINED_ORDER = 1;
const IEEE_754_ORDER = 2;
/** No writer cuts a bound shorter than this. */
const LEAST_CUT_BYTES = 16;

export interface ChunkStats extends ColumnStats {
  /** Whether the chunk states something that is left out here. */
  isPartial: boolean;
}

/** What the format's rules, and what is known of the writer, let us take from a leaf's statistics. */
export function chunkStats(metadata: FileMetadata, chunk: ColumnChunk, type: DataType): ChunkStats {
  const { leaf, statistics, rowCount } = chunk;
  const [isKnown, isSigned] = [hasKnownOrder(metadata, chunk), hasSignedOrder(metadata, chunk)];
  let isPartial = false;
  const bound = (id: number, legacyId: number): Scalar | undefined => {
    const [current, legacy] = [statistics?.bytes(id), statistics?.bytes(legacyId)];
    const value = boundOf((isKnown ? current : undefined) ?? (isSigned ? legacy : undefined), leaf, type);
    isPartial ||= value === undefined && (current ?? legacy) !== undefined;
    return value;
  };
  const [min, max] = [bound(STATISTICS.min, STATISTICS.legacyMin), bound(STATISTICS.max, STATISTICS.legacyMax)];
  const stated = statistics?.integer(STATISTICS.nullCount);
  // A count that says "all null" beside bounds is in doubt even where the bounds are of no use.
  const isInDoubt = metadata.writer.miscountsNulls(chunk) || (isPartial && stated === rowCount);
  const nullCount = nullCountOf(isInDoubt ? undefined : stated, leaf, rowCount);
  return {
    rowCount,
    nullCount,
    min,
    max,
    isPartial: isPartial || (stated !== undefined && nullCount === undefined && !isNested(leaf)),
  };
}

export function pageStats(
  { writer }: FileMetadata,
  chunk: ColumnChunk,
  { firstRows }: PageLocations,
  index: PageStatistics,
  type: DataType,
): ColumnStats[] {
  const { leaf } = chunk;
  const nullCounts = writer.miscountsNulls(chunk) ? undefined : index.nullCounts;
  return index.isAllNull.map((isAllNull, page): ColumnStats => {
    const rowCount = firstRows[page + 1] - firstRows[page];
    const stated = nullCounts?.[page];
    // Some writers mark a page as all null when they merely kept no statistics for it.
    if (isAllNull)
      return { rowCount, nullCount: leaf.nesting.validLevel > 0 && stated === rowCount ? rowCount : undefined };
    const [min, max] = [boundOf(index.mins[page], leaf, type), boundOf(index.maxes[page], leaf, type)];
    return { rowCount, nullCount: nullCountOf(stated === rowCount ? undefined : stated, leaf, rowCount), min, max };
  });
}

/** Whether `min_value`, `max_value` and the column index sort as we do. Without a column order they mean nothing. */
export function hasKnownOrder({ columnOrders, writer }: FileMetadata, chunk: ColumnChunk): boolean {
  const { leaf } = chunk;
  const order = columnOrders[leaf.index];
  // A byte array may have been truncated, which makes another number of it.
  if (leaf.type.kind === "decimal" && leaf.physical === Physical.ByteArray) return false;
  return leaf.isOrdered && (order === TYPE_DEFINED_ORDER || order === IEEE_754_ORDER) && !writer.misorders(chunk);
}

/**
 * Whether the deprecated `min` and `max` sort as we do. They compare everything as signed, the bytes of text too, and
 * they predate the rules for NaN, after which a writer's running least or greatest value may start afresh.
 */
function hasSignedOrder({ writer }: FileMetadata, chunk: ColumnChunk): boolean {
  const { leaf } = chunk;
  return leaf.isOrdered && leaf.physical <= Physical.Int64 && !isUnsigned(leaf.type) && !writer.misorders(chunk);
}

/** The chunk's least value as it is stored, if its bound is surely one of its values. */
export function sampleValue(chunk: ColumnChunk): Uint8Array | undefined {
  const { leaf, statistics, rowCount } = chunk;
  const min = statistics?.bytes(STATISTICS.min);
  const isExact = statistics?.flag(STATISTICS.isMinExact) ?? (leaf.width > 0 || (min?.length ?? 0) < LEAST_CUT_BYTES);
  // The bound of floats may be the other zero.
  return isExact && !isFloat(chunk) && statistics?.integer(STATISTICS.nullCount) !== rowCount ? min : undefined;
}

export function isReversed({ min, max }: ColumnStats): boolean {
  return isBelow(max, min);
}

/** Whether a chunk's statistics and its pages' cannot both be right. */
export function contradicts(chunk: ColumnStats, pages: readonly ColumnStats[]): boolean {
  const nullCount = pages.reduce((total, page) => total + (page.nullCount ?? Number.NaN), 0);
  if (chunk.nullCount !== undefined && !Number.isNaN(nullCount) && nullCount !== chunk.nullCount) return true;
  const filled = pages.filter((page) => page.nullCount !== page.rowCount);
  if (filled.length === 0) return false;
  const differs = (side: "min" | "max", isBeyond: typeof isBelow): boolean => {
    // A bound that was cut short lies beyond the value that it stands for.
    const exceeds = (a?: Scalar, b?: Scalar): boolean =>
      isBeyond(a, b) && !(typeof a === "object" && a.length < (b as Uint8Array).length);
    return (
      filled.some((page) => exceeds(page[side], chunk[side])) ||
      filled.every((page) => exceeds(chunk[side], page[side]))
    );
  };
  return filled.some(isReversed) || differs("min", isBelow) || differs("max", (a, b) => isBelow(b, a));
}

/** False if either is unknown or NaN. The two zeros are equal. */
function isBelow(a: Scalar | undefined, b: Scalar | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  return typeof a === "object" ? compareScalars(a, b) < 0 : a < b;
}

/** Whether it lies within a list, or a row that may be null. */
function isNested({ nesting, type }: Leaf): boolean {
  return nesting.validLevel > +type.nullable;
}

function nullCountOf(stated: number | undefined, leaf: Leaf, rowCount: number): number | undefined {
  // Writers differ on whether a null parent counts, but none finds more nulls than there are.
  if (isNested(leaf)) return stated === rowCount && leaf.nesting.depth === 0 ? stated : undefined;
  if (!leaf.type.nullable) return 0;
  return stated !== undefined && stated >= 0 && stated <= rowCount ? stated : undefined;
}

function boundOf(bytes: Uint8Array | undefined, leaf: Leaf, type: DataType): Scalar | undefined {
  if (bytes === undefined || type.kind === "string" || type.kind === "binary") return bytes;
  if (bytes.length !== leaf.width || type.kind === "null") return undefined;
  const view = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  switch (leaf.physical) {
    case Physical.Boolean:
      return bytes[0] !== 0;
    case Physical.Float:
      return view.readFloatLE();
    case Physical.Double:
      return view.readDoubleLE();
    case Physical.Int32:
      return integerAs(BigInt(isUnsigned(leaf.type) ? view.readUInt32LE() : view.readInt32LE()), leaf, type);
    case Physical.Int64:
      return integerAs(isUnsigned(leaf.type) ? view.readBigUInt64LE() : view.readBigInt64LE(), leaf, type);
    case Physical.FixedLenByteArray:
      if (type.kind === "float16") return widenHalfFloat(view.readUInt16LE());
      return BigInt.asIntN(8 * bytes.length, BigInt(`0x${view.toString("hex")}`));
    default:
      return undefined;
  }
}

/** Rounds down as the values do, which keeps their order. */
function integerAs(stored: bigint, leaf: Leaf, type: DataType): Scalar {
  const shift = unitShift(leaf.type, type);
  const factor = 10n ** BigInt(Math.abs(shift));
  const value = shift >= 0 ? stored * factor : stored / factor - (stored % factor < 0n ? 1n : 0n);
  return fixedWidth(type) >= 8 ? value : Number(value);
}

import { PaimonScanError } from "./errors.ts";

const MIB = 1024 * 1024;

/** Bounds on untrusted input, set above what real tables and filters bring. */
export const LIMITS = {
  footerBytes: 256 * MIB,
  /** One decompressed page or block. */
  pageBytes: 1024 * MIB,
  /** One column of one batch: Arrow's offsets are 32 bits wide. */
  columnBytes: 2047 * MIB,
  /** The lengths at the end of a blob file: a byte or more for each row. */
  blobIndexBytes: 32 * MIB,
  /** The lengths of one array or map of blobs, and a map's keys. */
  blobCollectionBytes: 4 * MIB,
  /** The keys of one shredded map column of one file, as JSON. */
  mapKeyBytes: 64 * MIB,
  /** The numbers in one vector that is searched for, or in a vector index. */
  vectorDimension: 65_536,
  /** The centroids and the table of lists of one vector index file. */
  centroidBytes: 64 * MIB,
  /** The rows in one list of a vector index. */
  vectorListRows: 4 * MIB,
  /** Java shreds a variant 50 deep, and an array takes three levels for each. */
  schemaDepth: 200,
  /** As deep as Java's JSON parser goes. */
  variantDepth: 1000,
  /** An IN list on a variant that is not cast, which is read anew for each type of value that it meets. */
  variantListValues: 10_000,
  filterCharacters: 4 * MIB,
  filterDepth: 200,
  /** Functions, operators and conditions within values, in all of a query. */
  computedTerms: 20_000,
} as const;

export function checkLimit(limit: keyof typeof LIMITS, actual: number, subject: string): void {
  if (actual <= LIMITS[limit]) return;
  throw new PaimonScanError("LIMIT_EXCEEDED", `${subject} is ${actual}, above the limit of ${LIMITS[limit]}.`);
}

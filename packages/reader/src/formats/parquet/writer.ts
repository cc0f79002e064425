import type { ColumnChunk } from "./column-chunk.ts";
import { isUnsigned } from "./convert.ts";
import { Physical } from "./format.ts";

type Chunks = (chunk: ColumnChunk) => boolean;

/** What is known of the program that wrote a file, and that no cheap check of the file could show. */
export interface Writer {
  /** The chunks whose bounds may leave values out. */
  misorders: Chunks;
  miscountsNulls: Chunks;
  /** Its bloom filters may lack values. */
  mishashes: boolean;
  /** Its offset indexes and bloom filters are known to be right, so nothing is fetched to prove them. */
  isEstablished: boolean;
  /** It compresses v2 pages that it marks as uncompressed. */
  compressesEveryPage: boolean;
}

const none: Chunks = () => false;
const all: Chunks = () => true;
const isByteArray: Chunks = ({ leaf }) => leaf.physical === Physical.ByteArray;
const isWideDecimal: Chunks = ({ leaf }) => leaf.type.kind === "decimal" && leaf.physical >= Physical.ByteArray;
export const isFloat: Chunks = ({ leaf }) => leaf.type.kind.startsWith("float");
const isFloatOrWideDecimal: Chunks = (chunk) => isFloat(chunk) || isWideDecimal(chunk);

const UNKNOWN: Writer = {
  misorders: none,
  miscountsNulls: none,
  mishashes: false,
  isEstablished: false,
  compressesEveryPage: false,
};

/**
 * What holds of the writers whose `created_by` matches, before the version that mended it. A writer that names no version
 * counts as old. Later entries override earlier ones.
 */
const KNOWN: [name: RegExp, mendedIn: string | undefined, Partial<Writer>][] = [
  [
    /^(parquet-(mr|cpp|rs)|parquet-go version \d|github\.com\/parquet-go\/|Polars|paimon-scan)/,
    undefined,
    { isEstablished: true },
  ],
  // Arrow C++, which calls itself parquet-cpp 1.5.1 up to Arrow 3. It counts no nulls in a dictionary array.
  [/^parquet-cpp/, "6.0.0", { miscountsNulls: isByteArray }],
  [/^parquet-cpp/, "4.0.0", { misorders: isWideDecimal }],
  [/^parquet-cpp/, "2.0.0", { compressesEveryPage: true }],
  // Arrow Go starts from the signed extremes where an unsigned column has nulls.
  [/^parquet-go version \d/, "18.1.0", { misorders: ({ leaf }) => isUnsigned(leaf.type) }],
  // It lets a list run on into the next page, which an offset index forbids.
  [/^parquet-go version \d/, "18.9.0", { isEstablished: false }],
  // A NaN spoils its bounds, and those of decimals contradict their pages.
  [/^github\.com\/(segmentio|parquet-go)\/parquet-go/, "0.34.0", { misorders: isFloatOrWideDecimal }],
  // It leaves a page that holds a NaN out of its chunk's bounds.
  [/^Polars/, "2.1.0", { misorders: isFloat }],
  // It merges the bounds of decimals as unsigned, and counts nulls once for every page, or never.
  [/^Polars/, "2.0.0", { misorders: isFloatOrWideDecimal, miscountsNulls: all }],
  // xitongsys/parquet-go, which may leave the name out, counts no nulls in a dictionary-encoded column.
  [/^(parquet-go version latest)?$/, undefined, { miscountsNulls: all }],
  // It orders a categorical column by its categories.
  [/^fastparquet/, undefined, { misorders: (chunk) => chunk.dictionaryPageCount !== 0 }],
  // It hashes the text of a value in place of its bytes.
  [/parquetjs/, undefined, { mishashes: true }],
];

let latest: { createdBy: string; writer: Writer } | undefined;

/** A table's files mostly share one writer. */
export function writerOf(createdBy: string): Writer {
  if (latest?.createdBy !== createdBy) {
    const applying = KNOWN.filter(
      ([name, mendedIn]) => name.test(createdBy) && (!mendedIn || versionIn(createdBy) < versionIn(mendedIn)),
    );
    latest = { createdBy, writer: Object.assign({}, UNKNOWN, ...applying.map(([, , traits]) => traits)) };
  }
  return latest.writer;
}

function versionIn(text: string): number {
  const parts = /(\d+)\.(\d+)\.(\d+)/.exec(text)?.slice(1) ?? [];
  return parts.reduce((version, part) => version * 1000 + Number(part), 0);
}

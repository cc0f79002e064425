import { corrupt } from "@paimon-scan/base/errors";
import { checkLimit } from "@paimon-scan/base/limits";
import { crc32 } from "../../codec/crc32.ts";
import { Encoding, PageType } from "./format.ts";
import { type Integers, required, sizeIn, ThriftReader, Wire } from "./thrift.ts";

export interface PageHeader {
  type: PageType;
  /** The header's own size. */
  headerBytes: number;
  storedBytes: number;
  decompressedBytes: number;
  crc: number | undefined;
  slotCount: number;
  encoding: Encoding;
  /** In a v1 page, levels are compressed with the values, in these encodings. */
  definitionEncoding: Encoding;
  repetitionEncoding: Encoding;
  /** In a v2 page, levels come first, never compressed, with these sizes. */
  definitionBytes: number;
  repetitionBytes: number;
  isCompressed: boolean;
}

/** A page as it is stored. The body is on loan. */
export interface StoredPage {
  header: PageHeader;
  body: Uint8Array;
}

const PAGE_HEADER = { type: 1, decompressedBytes: 2, storedBytes: 3, crc: 4, data: 5, dictionary: 7, dataV2: 8 };
/** A dictionary's header has the first two. */
const DATA_HEADER = { valueCount: 1, encoding: 2, definitionEncoding: 3, repetitionEncoding: 4 };
const DATA_V2_HEADER = { encoding: 4, definitionBytes: 5, repetitionBytes: 6, isCompressed: 7 };

/** The field of the header that holds the details, for each type of page. */
const DETAILS: Partial<Record<PageType, number>> = {
  [PageType.Data]: PAGE_HEADER.data,
  [PageType.Dictionary]: PAGE_HEADER.dictionary,
  [PageType.DataV2]: PAGE_HEADER.dataV2,
};

export function parsePageHeader(bytes: Uint8Array, at: number): PageHeader {
  const reader = new ThriftReader(bytes, at);
  const structs: Integers[] = [];
  let isMarkedPlain = false;
  const readMark = (id: number): boolean => {
    if (id === DATA_V2_HEADER.isCompressed) isMarkedPlain = reader.type === Wire.False;
    return false;
  };
  const fields = reader.integers((id) => {
    if (reader.type !== Wire.Struct || id > PAGE_HEADER.dataV2) return false;
    structs[id] = reader.integers(id === PAGE_HEADER.dataV2 ? readMark : undefined);
    return true;
  });
  const type: PageType = sizeIn(fields[PAGE_HEADER.type], "page type");
  const detailsId = DETAILS[type];
  const details = detailsId === undefined ? undefined : required(structs[detailsId], "page header");
  const v1 = type === PageType.Data ? details : undefined;
  const v2 = type === PageType.DataV2 ? details : undefined;
  const header = {
    type,
    headerBytes: reader.position - at,
    storedBytes: sizeIn(fields[PAGE_HEADER.storedBytes], "page size"),
    decompressedBytes: sizeIn(fields[PAGE_HEADER.decompressedBytes], "page size"),
    crc: fields[PAGE_HEADER.crc],
    slotCount: details ? sizeIn(details[DATA_HEADER.valueCount], "value count") : 0,
    encoding: details ? sizeIn(details[(v2 ? DATA_V2_HEADER : DATA_HEADER).encoding], "encoding") : Encoding.Plain,
    definitionEncoding: v1?.[DATA_HEADER.definitionEncoding] ?? Encoding.Rle,
    repetitionEncoding: v1?.[DATA_HEADER.repetitionEncoding] ?? Encoding.Rle,
    definitionBytes: v2 ? sizeIn(v2[DATA_V2_HEADER.definitionBytes], "level size") : 0,
    repetitionBytes: v2 ? sizeIn(v2[DATA_V2_HEADER.repetitionBytes], "level size") : 0,
    isCompressed: !(v2 && isMarkedPlain),
  };
  checkLimit("pageBytes", Math.max(header.decompressedBytes, header.slotCount), "The size of a Parquet page");
  if (header.definitionBytes + header.repetitionBytes > Math.min(header.storedBytes, header.decompressedBytes)) {
    throw corrupt("The levels of a page are larger than the page.");
  }
  return header;
}

/** The page whose header starts at `at`, which must lie within `bytes`. */
export function storedPage(header: PageHeader, bytes: Uint8Array, at: number): StoredPage {
  const start = at + header.headerBytes;
  if (start + header.storedBytes > bytes.length) throw corrupt("A page is larger than the space given to it.");
  return { header, body: bytes.subarray(start, start + header.storedBytes) };
}

export function verifyChecksum({ header, body }: StoredPage): void {
  if (header.crc !== undefined && crc32(body) !== header.crc >>> 0) throw corrupt("A page fails its CRC-32 checksum.");
}

export function isDataPage({ type }: PageHeader): boolean {
  return type === PageType.Data || type === PageType.DataV2;
}

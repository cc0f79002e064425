import { ifWellFormed } from "@paimon-scan/base/errors";
import type { ByteRange } from "@paimon-scan/storage/byte-source";
import type { ColumnChunk, PageLocations, PageStatistics } from "./column-chunk.ts";
import type { FileHandle } from "./footer.ts";
import { isDataPage, parsePageHeader } from "./page-header.ts";
import { ThriftReader, Wire } from "./thrift.ts";

/** Enough for a page's header, unless it holds very long bounds. */
const HEADER_BYTES = 2048;

/** The three fields of a page's location are its offset, its size and its first row, numbered from 1. */
const OFFSET_INDEX = { pageLocations: 1 };
const COLUMN_INDEX = { nullPages: 1, mins: 2, maxes: 3, nullCounts: 5, definitionHistograms: 7 };

/**
 * Fills in `locations` for the first chunks and `pageStatistics` for the second, where the file has them. An index that
 * cannot be parsed, or does not fit its chunk, becomes null.
 */
export async function loadPageIndexes(
  file: FileHandle,
  toLocate: readonly ColumnChunk[],
  toJudge: readonly ColumnChunk[] = [],
): Promise<void> {
  const located = toLocate.filter((chunk) => chunk.offsetIndex && chunk.locations === undefined);
  const judged = toJudge.filter(
    (chunk) => chunk.offsetIndex && chunk.columnIndex && chunk.pageStatistics === undefined,
  );
  if (located.length + judged.length > 0) await load(file, located, judged);
  for (const chunk of toLocate) if (chunk.locations === null) file.distrust(chunk, "offset index");
  for (const chunk of toJudge) if (chunk.pageStatistics === null) file.distrust(chunk, "column index");
}

async function load(file: FileHandle, located: ColumnChunk[], judged: ColumnChunk[]): Promise<void> {
  const ranges = [...located.map((chunk) => chunk.offsetIndex), ...judged.map((chunk) => chunk.columnIndex)];
  const inFile = (ranges as ByteRange[]).filter(({ offset, length }) => offset + length <= file.metadata.dataEnd);
  const indexes = await file.readIndexes(inFile);
  let next = 0;
  const readers = ranges.map((range) => new ThriftReader(range === inFile[next] ? indexes[next++] : new Uint8Array()));
  const proofs: Promise<void>[] = [];
  for (const [i, chunk] of located.entries()) {
    const locations = ifWellFormed(() => parseLocations(readers[i], chunk));
    if (locations && needsProof(file, chunk, locations)) proofs.push(adoptIfProven(file, chunk, locations));
    else chunk.locations = locations ?? null;
  }
  if (proofs.length > 0) await Promise.all(proofs);
  for (const [i, chunk] of judged.entries()) {
    chunk.pageStatistics = ifWellFormed(() => parseStatistics(readers[located.length + i], chunk)) ?? null;
  }
  file.remember(indexes.reduce((total, bytes) => total + bytes.length, 0));
}

/** Only the pages' headers show that the rows of skipped pages are rightly counted. As a rule they cost a round trip. */
function needsProof(file: FileHandle, chunk: ColumnChunk, { offsets }: PageLocations): boolean {
  return offsets.length > 1 && (!file.metadata.writer.isEstablished || file.holds({ offset: chunk.start }));
}

async function adoptIfProven(file: FileHandle, chunk: ColumnChunk, locations: PageLocations): Promise<void> {
  const { firstRows } = locations;
  const counts = await slotCountsOf(file, locations);
  // A header does not tell whether its page starts within a list.
  const isProven =
    chunk.leaf.nesting.depth > 0
      ? counts !== undefined && file.metadata.writer.isEstablished
      : counts?.every((count, page) => count === firstRows[page + 1] - firstRows[page]);
  chunk.locations = isProven ? locations : null;
}

/** The number of values in each page by its header, or nothing unless data pages lie just where `locations` says. */
export async function slotCountsOf(file: FileHandle, { offsets, sizes }: PageLocations): Promise<number[] | undefined> {
  const starts = offsets.map((offset, page) => ({ offset, length: Math.min(sizes[page], HEADER_BYTES) }));
  const counts = (await file.readIndexes(starts)).flatMap((bytes, page) => {
    const header = ifWellFormed(() => parsePageHeader(bytes, 0));
    const fits = header && isDataPage(header) && header.headerBytes + header.storedBytes === sizes[page];
    return fits ? [header.slotCount] : [];
  });
  return counts.length === offsets.length ? counts : undefined;
}

/** Read field by field, as a selective scan goes through many more locations than pages. */
function parseLocations(reader: ThriftReader, chunk: ColumnChunk): PageLocations | undefined {
  const columns: number[][] = [[], [], []];
  for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
    if (id !== OFFSET_INDEX.pageLocations) reader.skip(reader.type);
    else for (let left = reader.structCount(); left > 0; left--) addLocation(reader, columns);
  }
  const [offsets, sizes, firstRows] = columns;
  if ([sizes.length, firstRows.length, chunk.pageCount ?? offsets.length].some((count) => count !== offsets.length)) {
    return undefined;
  }
  firstRows.push(chunk.rowCount);
  const meetsNext = (offset: number, i: number): boolean =>
    sizes[i] > 0 && offset + sizes[i] === (offsets[i + 1] ?? chunk.end) && firstRows[i] < firstRows[i + 1];
  const fillsChunk = offsets[0] >= chunk.start && firstRows[0] === 0 && offsets.every(meetsNext);
  return fillsChunk ? { offsets, sizes, firstRows } : undefined;
}

function addLocation(reader: ThriftReader, columns: number[][]): void {
  for (let id = reader.nextField(0); id !== 0; id = reader.nextField(id)) {
    const isInteger = reader.type === Wire.I32 || reader.type === Wire.I64;
    if (isInteger && id <= columns.length) columns[id - 1].push(reader.integer());
    else reader.skip(reader.type);
  }
}

function parseStatistics(reader: ThriftReader, { leaf, locations }: ColumnChunk): PageStatistics | undefined {
  const index = reader.struct();
  const isAllNull = index.flags(COLUMN_INDEX.nullPages);
  const [mins, maxes] = [index.binaries(COLUMN_INDEX.mins), index.binaries(COLUMN_INDEX.maxes)];
  const nullCounts = index.integers(COLUMN_INDEX.nullCounts);
  if (!locations || !isAllNull || !mins || !maxes) return undefined;
  const { offsets, firstRows } = locations;
  if ([isAllNull, mins, maxes, nullCounts ?? mins].some((list) => list.length !== offsets.length)) return undefined;
  // The counts of nulls and of values are a second witness to the rows of each page.
  const levels = index.integers(COLUMN_INDEX.definitionHistograms);
  if (leaf.nesting.validLevel === 1 && levels?.length === 2 * offsets.length) {
    const agrees = (page: number): boolean =>
      levels[2 * page] + levels[2 * page + 1] === firstRows[page + 1] - firstRows[page];
    if (!offsets.every((_, page) => agrees(page))) return undefined;
  }
  return { isAllNull, mins, maxes, nullCounts };
}

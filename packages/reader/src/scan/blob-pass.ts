// The last step of a split: the descriptors of the rows that are left become bytes, or descriptors for the caller.
import { allocateBytes } from "@paimon-scan/base/bytes";
import { hasCode, inFile, PaimonScanError } from "@paimon-scan/base/errors";
import { LIMITS } from "@paimon-scan/base/limits";
import { PLANNING } from "@paimon-scan/base/option-table";
import pMap from "p-map";
import { isValid } from "../column/bitmap.ts";
import type { Batch, BytesColumn, Column, ListColumn, StructColumn } from "../column/column.ts";
import { sliceBatch } from "../column/take.ts";
import { columnFromValues } from "../column/values.ts";
import { type Descriptor, DescriptorWriter, parseDescriptor, TO_THE_END } from "../formats/blob/descriptor.ts";
import { type Field, holdsType, isBlob } from "../types/data-type.ts";
import { BlobFetch, type Wanted } from "./blob-fetch.ts";
import { type BlobPlace, BlobPlaces, lengthToTheEnd } from "./blob-places.ts";
import { fetchesBlobs, type ReadContext, type ReadQuery } from "./read-context.ts";
import type { Split, TableLayout } from "./split.ts";

const BATCH = { bytes: 4 * 1024 * 1024, files: 64 };
/** So many descriptors are held as objects at once, unless one row has more. */
const WINDOW_BLOBS = 4096;
/** How many batches are announced beyond the one that is being read. */
const BATCHES_AHEAD = { local: 1, remote: 4 };
const SIZES_AT_ONCE = 16;

interface BlobColumn {
  /** Its position in a batch. */
  at: number;
  field: Field;
  /** Whether the table stored the bytes, as against a user's descriptors of files of their own. */
  isOwn: boolean;
}

/** A column's blobs within a window. */
interface Placed {
  at: number;
  /** For each value, element or map entry. */
  places: (BlobPlace | null)[];
  /** Where a row's are among them. */
  startOf(row: number): number;
}

interface Part {
  start: number;
  end: number;
  /** Absent until it is announced. */
  fetch?: { blobs: BlobFetch; wanted: (Wanted | null)[][] };
}

export async function* withBlobs(
  batches: AsyncIterable<Batch>,
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
): AsyncGenerator<Batch> {
  const pass = new BlobPass(split, layout, query, context);
  let left = query.limit ?? Number.POSITIVE_INFINITY;
  for await (const batch of batches) {
    const rowCount = Math.min(batch.rowCount, left);
    for (let start = 0, end = 0; start < rowCount; start = end) {
      end = pass.windowEnd(batch, start, rowCount);
      yield* pass.read(rowsOf(batch, start, end));
    }
    left -= rowCount;
    if (left === 0) return;
  }
}

class BlobPass {
  private readonly places: BlobPlaces;
  private readonly described: BlobColumn[];
  private readonly fetched: BlobColumn[];
  /** By the URI that is stored. */
  private readonly writers = new Map<string, DescriptorWriter>();
  private rowsToDrop: number;

  constructor(
    private readonly split: Split,
    layout: TableLayout,
    query: ReadQuery,
    private readonly context: ReadContext,
  ) {
    const table = { location: layout.location, isKeyed: layout.primaryKeys.length > 0 };
    this.places = new BlobPlaces(table, context.settings.allowedPaths);
    this.places.addFilesOf(split, layout);
    const columns = query.columns
      .map((field, at) => ({ at, field, isOwn: !layout.descriptorColumns?.includes(field.name) }))
      .filter(({ field }) => holdsType(field.type, isBlob));
    this.fetched = columns.filter(({ field }) => fetchesBlobs([field]));
    this.described = columns.filter((column) => column.isOwn && !this.fetched.includes(column));
    this.rowsToDrop = query.droppedRows ?? 0;
  }

  windowEnd({ columns }: Batch, start: number, rowCount: number): number {
    const lists = [...this.fetched, ...this.described]
      .map(({ at }) => columns[at])
      .filter((one) => one.layout === "list");
    const elementsTo = (end: number): number =>
      lists.reduce((total, { offsets }) => total + offsets[end] - offsets[start], 0);
    const most = Math.min(rowCount, start + WINDOW_BLOBS);
    let end = start + 1;
    while (end < most && elementsTo(end + 1) <= WINDOW_BLOBS) end++;
    return end;
  }

  async *read({ rowCount, columns: stored }: Batch): AsyncGenerator<Batch> {
    const columns = [...stored];
    for (const column of this.described) columns[column.at] = await this.describe(stored[column.at]);
    if (this.fetched.length === 0) return yield { rowCount, columns };
    const placed = this.fetched.map((column) => this.place(stored[column.at], column));
    await this.findLengths(placed);
    await this.context.blobs?.turns?.take(undefined);
    try {
      yield* this.fetch({ rowCount, columns }, placed);
    } finally {
      this.context.blobs?.turns?.give();
    }
  }

  private async *fetch(window: Batch, placed: readonly Placed[]): AsyncGenerator<Batch> {
    const parts = this.cut(window.rowCount, placed);
    const dropped = this.rowsToDrop;
    this.rowsToDrop -= window.rowCount;
    const ahead = this.context.remote ? BATCHES_AHEAD.remote : BATCHES_AHEAD.local;
    try {
      for (const [i, part] of parts.entries()) {
        await this.context.pause?.();
        const batch = rowsOf(window, part.start, part.end);
        if (part.end > dropped) {
          for (const next of parts.slice(i, i + 1 + ahead)) next.fetch ??= this.announce(next, placed);
          const { blobs, wanted } = part.fetch as NonNullable<Part["fetch"]>;
          for (const [j, { at }] of placed.entries()) {
            batch.columns[at] = withLeaf(batch.columns[at], (leaf) => allocateFor(leaf, wanted[j]));
          }
          await blobs.read();
          part.fetch = undefined;
        }
        yield batch;
      }
    } finally {
      for (const part of parts) part.fetch?.blobs.close();
    }
  }

  private announce({ start, end }: Part, placed: readonly Placed[]): Part["fetch"] {
    const wanted = placed.map(({ places, startOf }) =>
      places
        .slice(startOf(start), startOf(end))
        .map((place): Wanted | null => place && { place, target: undefined, at: 0 }),
    );
    const present = ([] as (Wanted | null)[]).concat(...wanted).filter((one) => one !== null);
    return { blobs: new BlobFetch(present, this.context), wanted };
  }

  /** Java's descriptors, of the files in which this table has the bytes. */
  private async describe(column: Column): Promise<Column> {
    const values: (Uint8Array | null)[] = [];
    for (const descriptor of this.descriptorsIn(column)) {
      const writer = descriptor && (this.writers.get(descriptor.uri) ?? (await this.writerFor(descriptor.uri)));
      values.push(descriptor && (writer as DescriptorWriter).write(descriptor));
    }
    await this.context.pause?.();
    return withLeaf(column, () => columnFromValues({ kind: "binary", nullable: true }, values));
  }

  private async writerFor(uri: string): Promise<DescriptorWriter> {
    const { path, fallbackPath } = this.places.ownFile(uri, this.split);
    let found = path;
    try {
      if (fallbackPath !== undefined) await this.context.sizeOf(this.places.pathOf(path));
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND")) throw error;
      found = fallbackPath as string;
    }
    const writer = new DescriptorWriter(found, false);
    this.writers.set(uri, writer);
    return writer;
  }

  private place(column: Column, { at, isOwn }: BlobColumn): Placed {
    let file: { uri: string; path: string; fallbackPath?: string | undefined } | undefined;
    const places = this.descriptorsIn(column).map((descriptor) => {
      if (!descriptor || !isOwn) return descriptor && this.places.follow(descriptor);
      if (file?.uri !== descriptor.uri)
        file = { uri: descriptor.uri, ...this.places.ownFile(descriptor.uri, this.split) };
      descriptor.uri = file.path;
      return this.places.follow(descriptor, file.fallbackPath);
    });
    return { at, places, startOf: (row) => (column.layout === "list" ? column.offsets[row] : row) };
  }

  private descriptorsIn(column: Column): (Descriptor | null)[] {
    const { length, validity, offsets, data } = leafOf(column);
    try {
      return Array.from({ length }, (_, i) =>
        isValid(validity, i) ? parseDescriptor(data.subarray(offsets[i], offsets[i + 1])) : null,
      );
    } catch (error) {
      const { files } = this.split;
      // The rows of a merge no longer tell which of its files they came from.
      throw inFile(error, files.length === 1 ? files[0].path : files[0].path.replace(/[^/]*$/, ""));
    }
  }

  private async findLengths(placed: readonly Placed[]): Promise<void> {
    const open = placed.flatMap(({ places }) => places.filter((place) => place?.length === TO_THE_END)) as BlobPlace[];
    const measure = async (place: BlobPlace): Promise<void> => {
      place.length = lengthToTheEnd(place, await this.context.sizeOf(place.path));
    };
    await pMap(open, measure, { concurrency: SIZES_AT_ONCE });
  }

  /** Batches of about one size. A row is never cut. */
  private cut(rowCount: number, placed: readonly Placed[]): Part[] {
    const { batchBytes = BATCH.bytes, mergeBytes = BATCH.bytes, blobs } = this.context;
    const aim = Math.min(BATCH.bytes, batchBytes, mergeBytes);
    const parts: Part[] = [];
    const files = new Set<string>();
    for (let row = 0, bytes = 0; row < rowCount; row++) {
      const inRow: BlobPlace[] = [];
      for (const { places, startOf } of placed) {
        for (let at = startOf(row); at < startOf(row + 1); at++) if (places[at]) inRow.push(places[at] as BlobPlace);
      }
      const rowBytes = inRow.reduce((total, { length }) => total + length, 0);
      if (rowBytes > Math.min(LIMITS.columnBytes, blobs?.rowBytes ?? rowBytes)) throw tooLarge(rowBytes, inRow[0].path);
      if (row === 0 || bytes + rowBytes > aim || files.size >= BATCH.files) {
        parts.push({ start: row, end: row });
        bytes = 0;
        files.clear();
      }
      parts[parts.length - 1].end++;
      bytes += rowBytes;
      for (const { path } of inRow) files.add(path);
    }
    return parts;
  }
}

function tooLarge(bytes: number, file: string): PaimonScanError {
  const [option] = PLANNING.blobsAsDescriptors.names;
  const bound = bytes > LIMITS.columnBytes ? "a batch can hold" : "memory-limit allows";
  const message = `A row has ${bytes} bytes of blobs, more than ${bound}. Stream them, with ${option}=true.`;
  return new PaimonScanError("LIMIT_EXCEEDED", message, { option, file });
}

function rowsOf(batch: Batch, start: number, end: number): Batch {
  return end - start === batch.rowCount ? { ...batch, columns: [...batch.columns] } : sliceBatch(batch, start, end);
}

/** A column to fetch into. Each of `wanted` is told its place in it. */
function allocateFor({ length, validity }: BytesColumn, wanted: readonly (Wanted | null)[]): BytesColumn {
  const offsets = new Int32Array(length + 1);
  const data = allocateBytes(wanted.reduce((total, one) => total + (one?.place.length ?? 0), 0));
  for (let i = 0; i < length; i++) {
    const one = wanted[i];
    offsets[i + 1] = offsets[i] + (one?.place.length ?? 0);
    if (one) [one.target, one.at] = [data, offsets[i]];
  }
  return { layout: "bytes", length, validity, offsets, data };
}

/** The blobs of a BLOB, an array of them or a map to them. */
function leafOf(column: Column): BytesColumn {
  if (column.layout === "bytes") return column;
  return leafOf(column.layout === "list" ? column.child : (column as StructColumn).children[1]);
}

function withLeaf(column: Column, replace: (leaf: BytesColumn) => Column): Column {
  if (column.layout === "bytes") return replace(column);
  if (column.layout !== "struct")
    return { ...(column as ListColumn), child: withLeaf((column as ListColumn).child, replace) };
  return { ...column, children: column.children.with(1, withLeaf(column.children[1], replace)) };
}

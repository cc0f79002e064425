import { provenanceOf } from "@paimon-scan/reader/foreign/provenance";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { fieldsOf } from "@paimon-scan/reader/predicate/predicate";
import type { Query } from "@paimon-scan/reader/scan/read-context";
import type { SingleFile } from "@paimon-scan/reader/scan/single-file";
import { type DataFile, isMerged, type Slice, type Split, type TableLayout } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { isRemote } from "@paimon-scan/storage/paths";
import { MIN_TASK_BYTES, type ReadUnit } from "../pool/read-task.ts";

const MIB = 1024 * 1024;
const MIN_SLICE_BYTES = 8 * MIB;
const MAX_PACK_BYTES = 8 * MIB;
const MAX_PACK_UNITS = 256;
/** Enough tasks that no worker is left with a long last one. */
const TASKS_PER_WORKER = 4;
/** A single file's slices are delivered in order, so each must be small enough to wait its turn in memory. */
const ORDERED_SLICE_BYTES = 32 * MIB;

/** What a task holds at most: the batch that it is decoding and the pages for it, or the windows of a merge. */
const WORKING_BYTES = { lookup: 4 * MIB, plain: 20 * MIB, merge: 48 * MIB };
const CREDIT_BYTES = { unordered: 4 * MIB, ordered: 32 * MIB };
/** Small files are expected to grow no more than this when they are decoded. */
const EXPANSION = 64;
/** Read in some tens of milliseconds at most. */
const SMALL_SCAN = { bytes: 4 * MIB, rows: 10_000 };
const TINY_READ = { splits: 4, rowsEach: 4 };

export interface Share {
  units: ReadUnit[];
  /** The size of its files, as a measure of the work. */
  bytes: number;
}

/** A scan, cut into tasks. */
export interface Workload {
  shares: Share[];
  layouts: TableLayout[];
  query: Query;
  /** Batches must come in the order of the shares. */
  ordered: boolean;
  /** One of its files that are not local, if there are any. */
  remotePath: string | undefined;
  /** Keys or an index have left so few rows that the size of the files says nothing of the work. */
  isLookup: boolean;
}

export function filesOf(split: Split): DataFile[] {
  return split.kind === "diff" ? [...split.before, ...split.after].flatMap(filesOf) : split.files;
}

export function splitBytes(split: Split): number {
  return filesOf(split).reduce((total, file) => total + file.size, 0);
}

/** Lookups and small scans go before other work. */
export function isShort({ isLookup, query, shares }: Workload): boolean {
  if (isLookup || (query.predicate.op === "true" && (query.limit ?? Infinity) <= SMALL_SCAN.rows)) return true;
  return shares.reduce((total, share) => total + share.bytes, 0) <= SMALL_SCAN.bytes;
}

/** How many bytes of a task's pieces may await the consumer. */
export function creditBytes({ ordered }: Workload): number {
  return ordered ? CREDIT_BYTES.ordered : CREDIT_BYTES.unordered;
}

/** The memory to set aside for a share's task. */
export function taskBytes({ units, bytes }: Share, workload: Workload): number {
  const merges = units.some((unit) => "split" in unit && isMerged(unit.split));
  const usual = WORKING_BYTES[merges ? "merge" : "plain"] + creditBytes(workload);
  return Math.min(workload.isLookup ? WORKING_BYTES.lookup : usual, MIN_TASK_BYTES + Math.ceil(bytes * EXPANSION));
}

/** Slices large splits and packs small ones, so that tasks are of about one size. */
export function tableWorkload(splits: Split[], layouts: TableLayout[], query: Query, workers: number): Workload {
  const sizes = splits.map(splitBytes);
  const remotePath = remotePathIn(splits);
  let bytesLeft = sizes.reduce((a, b) => a + b, 0);
  const evenBytes = bytesLeft / (workers * TASKS_PER_WORKER);
  // Where all the bytes are decoded, the last tasks are cut smaller, so that the workers end together.
  const tapers = !remotePath && query.predicate.op === "true";
  // A few rows are decoded sooner than a second task could be started.
  const isTiny = splits.length <= TINY_READ.splits && splits.every(hasFewRows);
  const packBytes = isTiny ? Number.POSITIVE_INFINITY : Math.min(MAX_PACK_BYTES, evenBytes);
  const shares: Share[] = [];
  let pack: Share | undefined;
  for (const [i, split] of splits.entries()) {
    const sliceBytes = Math.max(MIN_SLICE_BYTES, Math.min(evenBytes, tapers ? bytesLeft / (2 * workers) : evenBytes));
    bytesLeft -= sizes[i];
    // Each slice of a merge opens all its files, so a merge is cut only to give every worker a task.
    const count = Math.round(
      sizes[i] / Math.max(sliceBytes, split.kind === "merge" ? evenBytes * TASKS_PER_WORKER : 0),
    );
    if (count > 1 && workers > 1 && isSliceable(split, query)) {
      shares.push(...slices(count).map((slice) => ({ units: [{ split, slice }], bytes: sizes[i] / count })));
      continue;
    }
    if (!pack || pack.bytes + sizes[i] > packBytes || pack.units.length === MAX_PACK_UNITS) {
      pack = { units: [], bytes: 0 };
      shares.push(pack);
    }
    pack.units.push({ split });
    pack.bytes += sizes[i];
  }
  const isLookup = splits.length > 0 && splits.every((split) => split.keys || isNarrowedByIndex(split));
  return { shares, layouts: narrowLayouts(layouts, query, splits), query, ordered: false, remotePath, isLookup };
}

export function fileWorkload(file: SingleFile, query: Query, workers: number): Workload {
  const sliceBytes = Math.min(ORDERED_SLICE_BYTES, Math.max(MIN_SLICE_BYTES, file.size / workers));
  const count = workers > 1 && needsData(query) ? Math.max(1, Math.round(file.size / sliceBytes)) : 1;
  const shares = slices(count).map((slice) => ({ units: [{ file, slice }], bytes: file.size / count }));
  const remotePath = isRemote(file.path) ? file.path : undefined;
  return { shares, layouts: [], query, ordered: true, remotePath, isLookup: false };
}

function remotePathIn(splits: readonly Split[]): string | undefined {
  for (const split of splits) for (const { path } of filesOf(split)) if (isRemote(path)) return path;
  return undefined;
}

function slices(count: number): Slice[] {
  return Array.from({ length: count }, (_, index) => ({ index, count }));
}

/** A count or a plain limit is done long before a second thread could help. */
function needsData({ columns, predicate, limit }: Query): boolean {
  return predicate.op !== "true" || (columns.length > 0 && limit === undefined);
}

function isSliceable(split: Split, query: Query): boolean {
  // Even a count must read the keys of a merge.
  const isLong = needsData(query) || (split.kind === "merge" && query.limit === undefined);
  if (split.kind === "diff" || !isLong || split.keys) return false;
  // An index has left few rows, and an Avro file can only be read from its start.
  return split.files.every((file) => file.rows === undefined && extensionOf(file.path) !== "avro");
}

function hasFewRows({ files }: Split): boolean {
  const count = (bounds: number[]): number => bounds.reduce((sum, bound, i) => sum + (i % 2 ? bound : -bound), 0);
  return files.length > 0 && files.every(({ rows }) => rows !== undefined && count(rows) <= TINY_READ.rowsEach);
}

function isNarrowedByIndex(split: Split): boolean {
  return filesOf(split).every((file) => file.rows !== undefined);
}

/** Every task carries the layouts, so a wide table's must lose the fields that the query leaves alone. */
export function narrowLayouts(layouts: TableLayout[], query: Query, splits: readonly Split[]): TableLayout[] {
  // Merges and diffs read fields that the query need not name.
  if (splits.some(isMerged)) return layouts;
  const ids = new Set([...query.columns, ...fieldsOf(query.predicate)].map((field) => field.id));
  const narrow = (fields: Field[]): Field[] => fields.filter((field) => ids.has(field.id));
  return layouts.map((layout) => {
    const whole = layout.primaryKeys.length === 0 ? schemasOfOthersFiles(splits) : undefined;
    const fileSchemas = Object.entries(layout.fileSchemas).map(([id, fields]) => [
      id,
      whole?.has(Number(id)) ? fields : narrow(fields),
    ]);
    return { ...layout, fields: narrow(layout.fields), fileSchemas: Object.fromEntries(fileSchemas) };
  });
}

/** A file that Paimon may not have written is tied to the table by all the names and positions of its schema. */
function schemasOfOthersFiles(splits: readonly Split[]): Set<number> {
  const ids = new Set<number>();
  for (const { files } of splits) {
    for (const file of files) if (!ids.has(file.schemaId) && provenanceOf(file) !== "paimon") ids.add(file.schemaId);
  }
  return ids;
}

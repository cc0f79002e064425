import { fixedWidth, hasFixedWidth } from "@paimon-scan/reader/column/column";
import type { SortKey } from "@paimon-scan/reader/expression/answer";
import { provenanceOf } from "@paimon-scan/reader/foreign/provenance";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { mergeNeeds, USUAL_MERGE_BYTES } from "@paimon-scan/reader/scan/merge-memory";
import { columnsNamedBy, fetchesBlobs, type Query } from "@paimon-scan/reader/scan/read-context";
import type { SingleFile } from "@paimon-scan/reader/scan/single-file";
import {
  type DataFile,
  isMerged,
  mainFiles,
  placeIn,
  type Slice,
  type Split,
  type TableLayout,
} from "@paimon-scan/reader/scan/split";
import { RowSelection } from "@paimon-scan/reader/selection/row-selection";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { isRemote } from "@paimon-scan/storage/paths";
import { EXPRESS_SHARE } from "../admission/admission.ts";
import { MIN_TASK_BYTES, type ReadUnit } from "../pool/read-task.ts";

const MIB = 1024 * 1024;
const MIN_SLICE_BYTES = 8 * MIB;
const MAX_PACK_BYTES = 8 * MIB;
const MAX_PACK_UNITS = 256;
/** Enough tasks that no worker is left with a long last one. */
const TASKS_PER_WORKER = 4;
/** With less work than this for each worker, a further task costs more than it evens out. */
const LITTLE_WORK_BYTES = 2 * MIB;
/** The work of opening a large file. */
const FOOTER_BYTES = 128 * 1024;
/** Each task of a top-N or a grouping starts from nothing, and ends with rows to sort and merge. So there are few. */
const REDUCING = { tasksPerWorker: 1, maxPackBytes: 256 * MIB };
/** A task that ends in a small answer costs the calling thread more than its rows do, so it may read this many large files. */
const FILES_PER_ANSWER = 4;
/** A single file's slices are delivered in order, so each must be small enough to wait its turn in memory. */
const ORDERED_SLICE_BYTES = 32 * MIB;

/** What a task holds at most: the batch that it is decoding and the pages for it. */
const WORKING_BYTES = { lookup: 4 * MIB, plain: 20 * MIB };
/** Below this a merge would crawl, and save less than its thread takes anyway. */
const MIN_MERGE_BYTES = 4 * MIB;
/** The same for one of several merges whose rows are merged again. */
const MIN_CHAIN_BYTES = 2 * MIB;
/** Merges of many runs may fill the budget between this many of them: one for each worker, within these bounds. */
const LARGE_MERGES = { least: 2, most: 4 };
/** No more of a task's units than this are read at once. */
const MAX_UNITS_IN_FLIGHT = 32;
const CREDIT_BYTES = { unordered: 4 * MIB, ordered: 32 * MIB };
/** Small files are expected to grow no more than this when they are decoded. */
const EXPANSION = 64;
/** Read in some tens of milliseconds at most. */
const SMALL_SCAN = { bytes: 4 * MIB, rows: 10_000, blobs: 16 };
/** A lookup that wants more than this of side files is a scan. */
const MAX_LOOKUP_SIDE_BYTES = 16 * MIB;
/** What a row of a blob file costs to read where only its place is wanted. */
const DESCRIPTOR_BYTES = 16;
const TINY_READ = { splits: 4, rowsEach: 4 };

export interface Share {
  units: ReadUnit[];
  /** The size of its files, as a measure of the work. */
  bytes: number;
  /** What its merges are charged together. Absent if it has none. */
  mergeBytes?: number;
}

/** What a runtime has to run tasks with. */
export interface Capacity {
  /** The number of workers. */
  size: number;
  memoryLimit: number;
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
  /** Its tasks run on the calling thread. */
  staysHome?: boolean;
}

export function filesOf(split: Split): DataFile[] {
  return "before" in split ? [...split.before, ...split.after].flatMap(filesOf) : split.files;
}

export function splitBytes(split: Split): number {
  return bytesToRead(split, true);
}

function bytesToRead(split: Split, withBlobs: boolean): number {
  if ("before" in split)
    return [...split.before, ...split.after].reduce((sum, one) => sum + bytesToRead(one, withBlobs), 0);
  return mainFiles(split).reduce((total, file) => total + file.size, sideBytes(split, withBlobs));
}

/** A side file's rows are long, so it counts by how many of them are wanted. */
function sideBytes(split: Split, withBlobs: boolean): number {
  if (!split.files.at(-1)?.isSide) return 0;
  const { rows, rowCount } = split.files[0];
  const wanted = RowSelection.fromBounds(rows ?? [0, rowCount]);
  return split.files.reduce((total, file) => {
    if (!file.isSide) return total;
    const { start, end } = placeIn(split, file);
    const rowBytes = withBlobs || !isBlobFile(file) ? file.size / file.rowCount : DESCRIPTOR_BYTES;
    return total + Math.round(wanted.within(start, end).count * rowBytes);
  }, 0);
}

export function isBlobFile({ isSide, path }: DataFile): boolean {
  return isSide === true && extensionOf(path) === "blob";
}

/** Asked for every task, and a query may name thousands of columns. */
const blobsOfQueries = new WeakMap<Query, boolean>();

function wantsBlobs(query: Query): boolean {
  return memoized(blobsOfQueries, query, () => fetchesBlobs(query.columns));
}

/** Where data files hold descriptors, their sizes say nothing of the blobs'. */
function hasUnsizedBlobs({ query, shares }: Workload): boolean {
  const isUnsized = (unit: ReadUnit): boolean => "split" in unit && !unit.split.files.some(isBlobFile);
  return wantsBlobs(query) && shares.some(({ units }) => units.some(isUnsized));
}

/** How many of a task's units may be read at once within what it is charged. */
export function unitsWithinCharge(units: readonly ReadUnit[]): number {
  const largest = units.reduce((most, unit) => Math.max(most, "split" in unit ? splitBytes(unit.split) : 0), 0);
  return Math.max(2, Math.floor(MAX_PACK_BYTES / largest));
}

/** Lookups and small scans go before other work. */
export function isShort(workload: Workload): boolean {
  const { isLookup, query, shares } = workload;
  const fewRows = wantsBlobs(query) ? SMALL_SCAN.blobs : SMALL_SCAN.rows;
  if (isLookup || (query.predicate.op === "true" && (query.limit ?? Infinity) <= fewRows)) return true;
  return shares.reduce((total, share) => total + share.bytes, 0) <= SMALL_SCAN.bytes && !hasUnsizedBlobs(workload);
}

/** How many bytes of a task's pieces may await the consumer. */
export function creditBytes({ ordered }: Workload): number {
  return ordered ? CREDIT_BYTES.ordered : CREDIT_BYTES.unordered;
}

/** The memory to set aside for a share's task. */
export function taskBytes({ bytes, mergeBytes }: Share, workload: Workload): number {
  const hasBlobs = wantsBlobs(workload.query);
  const usual = workload.isLookup
    ? Math.max(WORKING_BYTES.lookup, mergeBytes ?? 0, hasBlobs ? Math.min(bytes, WORKING_BYTES.plain) : 0)
    : (mergeBytes ?? WORKING_BYTES.plain) + creditBytes(workload);
  return hasBlobs ? usual : Math.min(usual, MIN_TASK_BYTES + Math.ceil(bytes * EXPANSION));
}

/** What a task's merges may hold: what they want, as far as the budget allows. */
function mergeAllowance(wantedBytes: number, tasks: number, capacity: Capacity): number {
  const room = scansBytes(capacity);
  const atOnce = Math.max(LARGE_MERGES.least, Math.min(tasks, capacity.size, LARGE_MERGES.most));
  const most = Math.max(
    room / atOnce - CREDIT_BYTES.unordered,
    Math.min(USUAL_MERGE_BYTES, room - CREDIT_BYTES.unordered),
  );
  return Math.floor(Math.max(MIN_MERGE_BYTES, Math.min(most, wantedBytes)));
}

function scansBytes({ memoryLimit }: Capacity): number {
  return memoryLimit * (1 - EXPRESS_SHARE);
}

/** Whether it keeps rows, or traces of them, while it reads others. */
function holdsRows(split: Split): boolean {
  return isMerged(split) || split.kind === "bag";
}

/** Gives the share an allowance for its merges, and deals that out among them by their sizes. */
function withAllowance(share: Share, { shares, layouts, query, isLookup }: Workload, capacity: Capacity): Share {
  const merges = share.units.flatMap((unit) => ("split" in unit && holdsRows(unit.split) ? [unit.split] : []));
  if (merges.length === 0) return share;
  const { wantedBytes, runsBytes } = mergeNeeds(merges, layouts, query);
  // A lookup seldom comes back to a page, and its windows are next to empty.
  const allowance = mergeAllowance(isLookup ? USUAL_MERGE_BYTES : wantedBytes, shares.length, capacity);
  const total = merges.reduce((sum, split) => sum + splitBytes(split), 0);
  const partOf = (split: Split): number =>
    allowance * Math.max(splitBytes(split) / (total || 1), 1 / MAX_UNITS_IN_FLIGHT);
  const units = share.units.map((unit) =>
    "split" in unit && holdsRows(unit.split) ? { ...unit, mergeBytes: partOf(unit.split) } : unit,
  );
  return { ...share, units, mergeBytes: isLookup ? Math.min(allowance, Math.ceil(runsBytes)) : allowance };
}

/** Slices large splits and packs small ones, so that tasks are of about one size. */
export function tableWorkload(
  splits: Split[],
  layouts: TableLayout[],
  query: Query,
  capacity: Capacity,
  purpose: "rows" | "lookups" | "reduction" = "rows",
): Workload {
  const workers = capacity.size;
  const withBlobs = wantsBlobs(query);
  const sizes = splits.map((split) => bytesToRead(split, withBlobs));
  const remotePath = remotePathIn(splits);
  let bytesLeft = sizes.reduce((a, b) => a + b, 0);
  // Remote files and merges gain more from being read side by side.
  const isCoarse = purpose === "reduction" && !remotePath && !splits.some(isMerged);
  const evenBytes = bytesLeft / (workers * (isCoarse ? REDUCING.tasksPerWorker : TASKS_PER_WORKER));
  // Where all the bytes are decoded, the last tasks are cut smaller, so that the workers end together.
  const tapers = !isCoarse && !remotePath && query.predicate.op === "true";
  // A few rows are decoded sooner than a second task could be started.
  const isTiny = splits.length <= TINY_READ.splits && splits.every(hasFewRows);
  const usualPackBytes = Math.min(isCoarse ? REDUCING.maxPackBytes : MAX_PACK_BYTES, evenBytes);
  const littleBytes = workers * LITTLE_WORK_BYTES;
  const isLight =
    !remotePath && splits.length > workers && bytesLeft > littleBytes && isLittleWork(splits, query, littleBytes);
  const packBytes = isTiny ? Number.POSITIVE_INFINITY : isLight ? bytesLeft / workers : usualPackBytes;
  const isAnswer = purpose === "reduction" || (query.columns.length === 0 && query.limit === undefined);
  const answerBytes = isAnswer && !splits.some(holdsRows) ? Math.min(REDUCING.maxPackBytes, evenBytes) : 0;
  const shares: Share[] = [];
  let pack: Share | undefined;
  for (const [i, split] of splits.entries()) {
    const sliceBytes = Math.max(MIN_SLICE_BYTES, Math.min(evenBytes, tapers ? bytesLeft / (2 * workers) : evenBytes));
    bytesLeft -= sizes[i];
    // Each slice of a merge opens all its files, so a merge is cut only to give every worker a task, and only into as
    // many as can hold their pages at once.
    let count = Math.round(sizes[i] / Math.max(sliceBytes, split.kind === "merge" ? evenBytes * TASKS_PER_WORKER : 0));
    if (count > 1 && split.kind === "merge") {
      const bytes = mergeNeeds([split], layouts, query).wantedBytes + CREDIT_BYTES.unordered;
      count = Math.min(count, Math.floor(scansBytes(capacity) / bytes));
    }
    if (count > 1 && workers > 1 && !isLight && isSliceable(split, query)) {
      shares.push(...slices(count).map((slice) => ({ units: [{ split, slice, origin: i }], bytes: sizes[i] / count })));
      continue;
    }
    // With a task for each worker, one more for what is left over would end late.
    const counted = isCoarse || isLight ? sizes[i] / 2 : sizes[i];
    const room = pack && pack.units.length < FILES_PER_ANSWER ? Math.max(packBytes, answerBytes) : packBytes;
    if (!pack || pack.bytes + counted > room || pack.units.length === MAX_PACK_UNITS) {
      pack = { units: [], bytes: 0 };
      shares.push(pack);
    }
    pack.units.push({ split, origin: i });
    pack.bytes += sizes[i];
  }
  const isLookup =
    purpose === "lookups" ||
    (splits.length > 0 &&
      splits.every((split) => split.keys || isNarrowedByIndex(split)) &&
      splits.reduce((total, split) => total + sideBytes(split, withBlobs), 0) <= MAX_LOOKUP_SIDE_BYTES);
  const workload = {
    shares,
    layouts: narrowLayouts(layouts, query, splits),
    query,
    ordered: false,
    remotePath,
    isLookup,
  };
  return { ...workload, shares: shares.map((share) => withAllowance(share, workload, capacity)) };
}

/** Whether a scan of plain splits reads at most so much. Of a wide file, a few numbers are far less than its size. */
function isLittleWork(splits: readonly Split[], query: Query, mostBytes: number): boolean {
  if (query.limit !== undefined || splits.some(({ kind }) => kind !== "plain")) return false;
  const columns = columnsNamedBy(query);
  if (fetchesBlobs(columns)) return false;
  const rowBytes = columns.every(({ type }) => hasFixedWidth(type))
    ? columns.reduce((total, { type }) => total + fixedWidth(type), 0)
    : Number.POSITIVE_INFINITY;
  let bytes = 0;
  for (const { files } of splits) {
    for (const { path, size, rowCount } of files) {
      const decoded = FOOTER_BYTES + rowCount * rowBytes;
      bytes += decoded < size && extensionOf(path) !== "avro" ? decoded : size;
      if (bytes > mostBytes) return false;
    }
  }
  return true;
}

/** For changes, which mean something only in their order. A task interleaves its units, so each has only one. */
export function orderedWorkload(splits: Split[], layouts: TableLayout[], query: Query, capacity: Capacity): Workload {
  const shares = splits.map((split) => ({ units: [{ split }], bytes: splitBytes(split) }));
  const workload = { ...tableWorkload(splits, layouts, query, capacity), shares, ordered: true };
  return { ...workload, shares: shares.map((share) => withAllowance(share, workload, capacity)) };
}

/** One task for all the chains, which are merges. Undefined if the budget would leave each too little. */
export function keyOrderedWorkload(
  chains: Split[][],
  order: SortKey[],
  layout: TableLayout,
  query: Query,
  capacity: Capacity,
): Workload | undefined {
  const room = scansBytes(capacity) - CREDIT_BYTES.ordered;
  const needed = chains.length * MIN_CHAIN_BYTES;
  if (chains.length > 1 && needed > room) return undefined;
  const mergeBytes = Math.max(needed, Math.min(room / LARGE_MERGES.least, chains.length * USUAL_MERGE_BYTES));
  const splits = chains.flat();
  const bytes = splits.reduce((total, split) => total + splitBytes(split), 0);
  const shares = [{ units: [{ chains, order, mergeBytes: mergeBytes / chains.length }], bytes, mergeBytes }];
  return { shares, layouts: [layout], query, ordered: true, remotePath: remotePathIn(splits), isLookup: false };
}

export function fileWorkload(file: SingleFile, query: Query, workers: number): Workload {
  const sliceBytes = Math.min(ORDERED_SLICE_BYTES, Math.max(MIN_SLICE_BYTES, file.size / workers));
  const count = workers > 1 && needsData(query) && !file.rows ? Math.max(1, Math.round(file.size / sliceBytes)) : 1;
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
  return isLong && isWorthSlicing(split);
}

/** Keys and indexes have left few rows, and an Avro file can only be read from its start. */
export function isWorthSlicing(split: Split): boolean {
  if ("before" in split || "part" in split || split.keys || split.slice) return false;
  const isLong = sideBytes(split, true) > MAX_LOOKUP_SIDE_BYTES;
  return split.files.every((file) => (isLong || file.rows === undefined) && extensionOf(file.path) !== "avro");
}

function hasFewRows(split: Split): boolean {
  const files = mainFiles(split);
  const count = (bounds: number[]): number => bounds.reduce((sum, bound, i) => sum + (i % 2 ? bound : -bound), 0);
  return files.length > 0 && files.every(({ rows }) => rows !== undefined && count(rows) <= TINY_READ.rowsEach);
}

function isNarrowedByIndex(split: Split): boolean {
  return filesOf(split).every((file) => file.isSide || file.rows !== undefined);
}

/** Every task carries the layouts, so a wide table's must lose the fields that the query leaves alone. */
export function narrowLayouts(layouts: TableLayout[], query: Query, splits: readonly Split[]): TableLayout[] {
  // Merges, diffs and the search for moved keys read fields that the query need not name.
  if (splits.some((split) => isMerged(split) || (split.kind === "changes" && split.part))) return layouts;
  const ids = new Set(columnsNamedBy(query).map((field) => field.id));
  const isNamed = (field: Field): boolean => ids.has(field.id);
  const narrow = (fields: Field[]): Field[] => fields.filter(isNamed);
  return layouts.map((layout) => {
    if ([layout.fields, ...Object.values(layout.fileSchemas)].every((fields) => fields.every(isNamed))) return layout;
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

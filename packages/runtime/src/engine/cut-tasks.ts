// Cuts a scan's splits, or a file, into the tasks of a workload.
import { fixedWidth, hasFixedWidth } from "@paimon-scan/reader/column/column";
import type { SortKey } from "@paimon-scan/reader/expression/answer";
import { provenanceOf } from "@paimon-scan/reader/foreign/provenance";
import { extensionOf } from "@paimon-scan/reader/formats/formats";
import { mergeNeeds, USUAL_MERGE_BYTES } from "@paimon-scan/reader/scan/merge-memory";
import { columnsNamedBy, fetchesBlobs, type Query } from "@paimon-scan/reader/scan/read-context";
import type { SingleFile } from "@paimon-scan/reader/scan/single-file";
import { isMerged, mainFiles, type Slice, type Split, type TableLayout } from "@paimon-scan/reader/scan/split";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { isRemote } from "@paimon-scan/storage/paths";
import { bytesToRead, filesOf, sideBytes, splitBytes, wantedRows } from "./split-sizes.ts";
import {
  type Capacity,
  CREDIT_BYTES,
  holdsRows,
  LARGE_MERGES,
  MAX_PACK_BYTES,
  type Share,
  scansBytes,
  type Workload,
  wantsBlobs,
  withAllowances,
} from "./workload.ts";

const MIB = 1024 * 1024;
const MIN_SLICE_BYTES = 8 * MIB;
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

/** The least for one of several merges whose rows are merged again. */
const MIN_CHAIN_BYTES = 2 * MIB;
/** A lookup that wants more than this of side files is a scan. */
const MAX_LOOKUP_SIDE_BYTES = 16 * MIB;
const TINY_READ = { splits: 4, rowsEach: 4 };

type Purpose = "rows" | "lookups" | "reduction";

/** The sizes that a scan's tasks should have, in bytes of files. */
interface Grain {
  /** Of a slice of a large split, given what is left of the scan. */
  sliceBytes(bytesLeft: number): number;
  /** Of a task of small splits. */
  packBytes: number;
  /** What its first few splits may come to instead, if it ends in a small answer. Else 0. */
  answerBytes: number;
  /** There is to be about one task for each worker. One more, for what is left over, would end late. */
  isCoarse: boolean;
}

export function tableWorkload(
  splits: Split[],
  layouts: TableLayout[],
  query: Query,
  capacity: Capacity,
  purpose: Purpose = "rows",
): Workload {
  const withBlobs = wantsBlobs(query);
  const isLookup =
    purpose === "lookups" ||
    (splits.length > 0 &&
      splits.every((split) => split.keys || isNarrowedByIndex(split)) &&
      splits.reduce((total, split) => total + sideBytes(split, withBlobs), 0) <= MAX_LOOKUP_SIDE_BYTES);
  const workload = {
    shares: sharesOf(splits, layouts, query, capacity, purpose),
    layouts: narrowLayouts(layouts, query, splits),
    query,
    ordered: false,
    remotePath: remotePathIn(splits),
    isLookup,
  };
  return withAllowances(workload, capacity);
}

/** Slices large splits and packs small ones, so that tasks are of about one size. */
function sharesOf(
  splits: Split[],
  layouts: TableLayout[],
  query: Query,
  capacity: Capacity,
  purpose: Purpose,
): Share[] {
  const workers = capacity.size;
  const withBlobs = wantsBlobs(query);
  const sizes = splits.map((split) => bytesToRead(split, withBlobs));
  const totalBytes = sizes.reduce((a, b) => a + b, 0);
  const grain = grainOf(splits, totalBytes, query, workers, purpose);
  // Each slice of a merge opens all its files, so a merge is cut only to give every worker a task, and only into as
  // many as can hold their pages at once.
  const slicesOfMerge = (split: Split, bytes: number): number => {
    const count = Math.round(bytes / Math.max(MIN_SLICE_BYTES, totalBytes / workers));
    const heldBytes = count > 1 ? mergeNeeds([split], layouts, query).wantedBytes + CREDIT_BYTES.unordered : 0;
    return Math.min(count, Math.floor(scansBytes(capacity) / heldBytes));
  };
  // A few rows are decoded sooner than a second task could be started.
  const isTiny = splits.length <= TINY_READ.splits && splits.every(hasFewRows);
  const packBytes = isTiny ? Number.POSITIVE_INFINITY : grain.packBytes;
  const shares: Share[] = [];
  let pack: Share | undefined;
  let bytesLeft = totalBytes;
  for (const [origin, split] of splits.entries()) {
    const bytes = sizes[origin];
    const count =
      split.kind === "merge" ? slicesOfMerge(split, bytes) : Math.round(bytes / grain.sliceBytes(bytesLeft));
    bytesLeft -= bytes;
    if (count > 1 && workers > 1 && isSliceable(split, query)) {
      shares.push(...slices(count).map((slice) => ({ units: [{ split, slice, origin }], bytes: bytes / count })));
      continue;
    }
    const counted = grain.isCoarse ? bytes / 2 : bytes;
    const room = pack && pack.units.length < FILES_PER_ANSWER ? Math.max(packBytes, grain.answerBytes) : packBytes;
    if (!pack || pack.bytes + counted > room || pack.units.length === MAX_PACK_UNITS) {
      pack = { units: [], bytes: 0 };
      shares.push(pack);
    }
    pack.units.push({ split, origin });
    pack.bytes += bytes;
  }
  return shares;
}

function grainOf(splits: readonly Split[], totalBytes: number, query: Query, workers: number, purpose: Purpose): Grain {
  // Remote files and merges gain more from being read side by side.
  const isLocal = !remotePathIn(splits);
  const isCoarse = purpose === "reduction" && isLocal && !splits.some(isMerged);
  const evenBytes = totalBytes / (workers * (isCoarse ? REDUCING.tasksPerWorker : TASKS_PER_WORKER));
  const isAnswer = purpose === "reduction" || (query.columns.length === 0 && query.limit === undefined);
  const answerBytes = isAnswer && !splits.some(holdsRows) ? Math.min(REDUCING.maxPackBytes, evenBytes) : 0;
  const littleBytes = workers * LITTLE_WORK_BYTES;
  if (isLocal && splits.length > workers && totalBytes > littleBytes && isLittleWork(splits, query, littleBytes)) {
    return { sliceBytes: () => Number.POSITIVE_INFINITY, packBytes: totalBytes / workers, answerBytes, isCoarse: true };
  }
  // Where all the bytes are decoded, the last tasks are cut smaller, so that the workers end together.
  const tapers = !isCoarse && isLocal && query.predicate.op === "true";
  return {
    sliceBytes: (left) => Math.max(MIN_SLICE_BYTES, tapers ? Math.min(evenBytes, left / (2 * workers)) : evenBytes),
    packBytes: Math.min(isCoarse ? REDUCING.maxPackBytes : MAX_PACK_BYTES, evenBytes),
    answerBytes,
    isCoarse,
  };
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
  return withAllowances({ ...tableWorkload(splits, layouts, query, capacity), shares, ordered: true }, capacity);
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
  return files.length > 0 && files.every((file) => file.rows !== undefined && wantedRows(file) <= TINY_READ.rowsEach);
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

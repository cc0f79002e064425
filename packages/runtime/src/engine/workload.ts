// A scan as tasks, and what admission asks of them: the memory that each is charged, and whether they are short.
import { memoized } from "@paimon-scan/reader/predicate/meaning";
import { mergeNeeds, USUAL_MERGE_BYTES } from "@paimon-scan/reader/scan/merge-memory";
import { fetchesBlobs, type Query } from "@paimon-scan/reader/scan/read-context";
import { isMerged, type Split, type TableLayout } from "@paimon-scan/reader/scan/split";
import { EXPRESS_SHARE } from "../admission/admission.ts";
import { MIN_TASK_BYTES, type ReadUnit } from "../pool/read-task.ts";
import { isBlobFile, splitBytes } from "./split-sizes.ts";

const MIB = 1024 * 1024;
/** Small splits share a task up to this size. */
export const MAX_PACK_BYTES = 8 * MIB;
/** What a task holds at most: the batch that it is decoding and the pages for it. */
const WORKING_BYTES = { lookup: 4 * MIB, plain: 20 * MIB };
/** Below this a merge would crawl, and save less than its thread takes anyway. */
const MIN_MERGE_BYTES = 4 * MIB;
/** Merges of many runs may fill the budget between this many of them: one for each worker, within these bounds. */
export const LARGE_MERGES = { least: 2, most: 4 };
/** No more of a task's units than this are read at once. */
const MAX_UNITS_IN_FLIGHT = 32;
export const CREDIT_BYTES = { unordered: 4 * MIB, ordered: 32 * MIB };
/** Small files are expected to grow no more than this when they are decoded. */
const EXPANSION = 64;
/** Read in some tens of milliseconds at most. */
const SMALL_SCAN = { bytes: 4 * MIB, rows: 10_000, blobs: 16 };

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

/** Asked for every task, and a query may name thousands of columns. */
const blobsOfQueries = new WeakMap<Query, boolean>();

export function wantsBlobs(query: Query): boolean {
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

export function scansBytes({ memoryLimit }: Capacity): number {
  return memoryLimit * (1 - EXPRESS_SHARE);
}

/** Whether it keeps rows, or traces of them, while it reads others. */
export function holdsRows(split: Split): boolean {
  return isMerged(split) || split.kind === "bag";
}

export function withAllowances(workload: Workload, capacity: Capacity): Workload {
  return { ...workload, shares: workload.shares.map((share) => withAllowance(share, workload, capacity)) };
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

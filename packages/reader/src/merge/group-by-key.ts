import { bytesOf } from "@paimon-scan/base/bytes";
import type { Column } from "../column/column.ts";
import { Workspace } from "../kernels/workspace.ts";
import { type RowOrder, rowOrder } from "../predicate/compare-rows.ts";

// Runs are merged by rank (assembly/key-ranks.ts). Keys themselves are compared only where ranks leave a doubt.

/** Records by ascending key. Those of one key keep their order. */
export interface KeyGroups {
  keyCount: number;
  /** Key `k` has the records `records[starts[k]]` up to, not including, `records[starts[k + 1]]`. */
  starts: Int32Array;
  records: Int32Array;
}

/** Merges sorted runs that lie end to end; `runEnds` says where each ends. Undefined if one is not sorted. */
export function groupByKey(keys: readonly Column[], runEnds: readonly number[]): KeyGroups | undefined {
  return withRanks(keys, (ranked, workspace) => {
    const { ranks, records, spare, count, isExact } = ranked;
    mergeRuns(ranked, runEnds, workspace);
    const keyCount = workspace.kernels.findRankStarts(ranks, count, spare);
    if (keyCount < 0) return undefined;
    const starts = workspace.copyOutWords(spare, keyCount + 1);
    const byRank = { keyCount, starts, records: workspace.copyOutWords(records, count) };
    return isExact ? byRank : splitRanks(byRank, rowOrder(keys), runEnds);
  });
}

/** For each record, 1 if it is the last of its group. Undefined if ranks alone cannot tell, or a run is not sorted. */
export function flagLastOfKeys(keys: readonly Column[], runEnds: readonly number[]): Uint8Array | undefined {
  return withRanks(keys, (ranked, workspace) => {
    const { ranks, records, spare, count, isExact } = ranked;
    if (!isExact) return undefined;
    mergeRuns(ranked, runEnds, workspace);
    const isSorted = workspace.kernels.flagLastOfRanks(ranks, records, count, spare) !== 0;
    return isSorted ? workspace.heap.copyOut(spare, count) : undefined;
  });
}

/** Addresses, with room for `count` records and one more. */
interface Ranked {
  ranks: number;
  records: number;
  spare: number;
  count: number;
  isExact: boolean;
}

function withRanks<T>(keys: readonly Column[], use: (ranked: Ranked, workspace: Workspace) => T): T {
  const count = keys[0].length;
  const workspace = new Workspace();
  try {
    const [ranks, records, spare] = [8, 4, 12].map((width) => workspace.scratch().reserve(width * (count + 1)));
    let isExact = rankColumn(keys[0], ranks, workspace);
    for (let i = 1; i < keys.length && isExact; i++) {
      const isMinorExact = rankColumn(keys[i], spare, workspace);
      isExact = workspace.kernels.appendRanks(ranks, spare, count) !== 0 && isMinorExact;
    }
    return use({ ranks, records, spare, count, isExact }, workspace);
  } finally {
    workspace.release();
  }
}

function mergeRuns({ ranks, records, spare, count }: Ranked, runEnds: readonly number[], { kernels }: Workspace): void {
  kernels.numberRecords(records, count);
  for (const [start, middle, end] of mergesOf([0, ...runEnds])) {
    kernels.mergeRanks(ranks + 8 * start, records + 4 * start, middle - start, end - start, spare);
  }
}

/** True if the ranks are exact. */
function rankColumn(column: Column, ranks: number, workspace: Workspace): boolean {
  const { heap, kernels } = workspace;
  const copyIn = (array: ArrayBufferView): number => {
    const address = workspace.scratch().reserve(array.byteLength);
    heap.write(address, bytesOf(array));
    return address;
  };
  if (column.validity === null && column.layout === "bytes") {
    return kernels.rankBytes(copyIn(column.data), copyIn(column.offsets), column.length, ranks) !== 0;
  }
  if (column.validity === null && column.layout === "fixed" && !isFloats(column.values)) {
    return kernels.rankIntegers(copyIn(column.values), column.width, column.length, ranks) !== 0;
  }
  heap.bytes.fill(0, ranks, ranks + 8 * column.length);
  return false;
}

function isFloats(values: ArrayBufferView): boolean {
  return values instanceof Float32Array || values instanceof Float64Array;
}

/** The merges of neighbours that sort the whole. Cutting nearest to the middle moves a long run least often. */
function mergesOf(bounds: readonly number[]): [start: number, middle: number, end: number][] {
  if (bounds.length === 2) return [];
  const [start, end] = [bounds[0], bounds[bounds.length - 1]];
  const offCentre = (at: number): number => Math.abs(2 * bounds[at] - start - end);
  let cut = 1;
  while (cut < bounds.length - 2 && offCentre(cut + 1) <= offCentre(cut)) cut++;
  return [...mergesOf(bounds.slice(0, cut + 1)), ...mergesOf(bounds.slice(cut)), [start, bounds[cut], end]];
}

/** Sorts and divides the records of each rank, which come run by run. */
function splitRanks(byRank: KeyGroups, order: RowOrder, runEnds: readonly number[]): KeyGroups | undefined {
  const { records } = byRank;
  const starts = new Int32Array(records.length + 1);
  let keyCount = 0;
  for (let rank = 0; rank < byRank.keyCount; rank++) {
    const start = byRank.starts[rank];
    const end = byRank.starts[rank + 1];
    starts[keyCount++] = start;
    const keysBefore = keyCount;
    for (let at = start + 1; at < end; at++) {
      const difference = order(records[at - 1], records[at]);
      if (difference < 0) starts[keyCount++] = at;
      if (difference <= 0) continue;
      if (!sortRuns(records.subarray(start, end), order, runEnds)) return undefined;
      [at, keyCount] = [start, keysBefore];
    }
  }
  starts[keyCount] = records.length;
  return { keyCount, starts, records };
}

/** False if a run is out of order in itself. An array's sort, unlike a typed array's, makes use of sorted stretches. */
function sortRuns(records: Int32Array, order: RowOrder, runEnds: readonly number[]): boolean {
  for (let at = 1; at < records.length; at++) {
    const isInOneRun = records[at] === records[at - 1] + 1 && !runEnds.includes(records[at]);
    if (isInOneRun && order(records[at - 1], records[at]) > 0) return false;
  }
  records.set(Array.from(records).sort(order));
  return true;
}

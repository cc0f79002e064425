// What a merge asks for, and how it divides what it gets. All follows from the split and the allowance alone, so a merge
// that is run again cuts its batches at the same rows.
import { picksWholeRows } from "./merge-rules.ts";
import type { Query, ReadContext } from "./read-context.ts";
import type { DataFile, Split, TableLayout } from "./split.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

/** The allowance of a merge of a few runs. */
export const USUAL_MERGE_BYTES = 48 * MIB;
const USUAL_WINDOW_BYTES = 16 * MIB;
const USUAL_WINNERS_BYTES = 24 * MIB;
const LEAST_REMOTE_READS = 8;

// Guesses from the manifest. The reader goes by the footers, and keeps to its allowance however far off these are.
const EXPANSION = 8;
const PAGE_BYTES = MIB;
const KEY_PAGE_BYTES = 256 * KIB;
const KEY_BYTES = 16;
/** A run holds records beside its pages. */
const RUN_GROWTH = 1.5;

/** In a table that has just doubled. */
const TALLIED_ROW_BYTES = 48;
/** Time is traded for memory up to here. */
const MAX_TALLY_PASSES = 32;

/** The columns that a merge reads of every run: whole records, or only what tells which record wins. */
export interface MergeWidth {
  columnCount: number;
  picksRows: boolean;
}

export interface MergeNeeds {
  /** The allowance with which no page would be read twice. */
  wantedBytes: number;
  /** The part of that which the runs hold, however few keys are read. */
  runsBytes: number;
}

/** For these merges, all at once. */
export function mergeNeeds(splits: readonly Split[], layouts: readonly TableLayout[], query: Query): MergeNeeds {
  let runsBytes = 0;
  let picksAny = false;
  for (const split of splits) {
    const { merge, fields } = layouts[split.layout];
    if (split.kind === "bag")
      runsBytes += USUAL_WINDOW_BYTES + TALLIED_ROW_BYTES * talliedRows(split.before, split.after);
    if (!merge || split.kind === "bag") continue;
    const picksRows = split.kind === "merge" && picksWholeRows(merge.engine);
    const values = split.kind === "diff" ? fields : query.columns;
    const columnCount = merge.keys.length + merge.sequenceFields.length + 1 + (picksRows ? 0 : values.length);
    for (const run of runsIn(split)) runsBytes += runBytes(run, { columnCount, picksRows });
    picksAny ||= picksRows;
  }
  const wantedBytes = USUAL_WINDOW_BYTES + runsBytes + (picksAny ? USUAL_WINNERS_BYTES : 0);
  return { wantedBytes: Math.max(USUAL_MERGE_BYTES, wantedBytes), runsBytes };
}

/** At most how many rows it takes to tally the smaller side of a bag. */
export function talliedRows(...sides: (readonly Split[])[]): number {
  return Math.min(...sides.map((splits) => splits.reduce((total, { files }) => total + files[0].rowCount, 0)));
}

/** In how many turns so many rows are tallied, each of which reads them all. */
export function tallyPasses(rowCount: number, { mergeBytes = USUAL_MERGE_BYTES }: ReadContext): number {
  const room = Math.max(mergeBytes / 2, mergeBytes - 2 * USUAL_WINDOW_BYTES);
  return Math.min(MAX_TALLY_PASSES, Math.ceil((rowCount * TALLIED_ROW_BYTES) / room));
}

/** The files of each run, in no particular order. */
export function runsIn(split: Split): DataFile[][] {
  if (split.kind === "diff") return [...split.before, ...split.after].flatMap(runsIn);
  const positions = split.kind === "merge" ? split.runs : split.files.map((_, position) => [position]);
  return positions.map((run) => run.map((position) => split.files[position]));
}

/** What a run holds while its reader stays open. */
function runBytes(run: readonly DataFile[], { columnCount, picksRows }: MergeWidth): number {
  const pagesOf = ({ size, rowCount }: DataFile): number =>
    Math.min(size * EXPANSION, columnCount * (picksRows ? Math.min(KEY_PAGE_BYTES, rowCount * KEY_BYTES) : PAGE_BYTES));
  return RUN_GROWTH * run.reduce((largest, file) => Math.max(largest, pagesOf(file)), 1);
}

/** A merge's allowance, divided. */
export class MergeBudget {
  /** For the copies that merging one window makes, and then for a batch of winners. */
  readonly windowBytes: number;
  /** For rows that have won their keys and are yet to be read. */
  readonly winnersBytes: number;
  /** How many runs may be in the midst of a read, when each holds all its pages and dictionaries. */
  readonly readsAtOnce: number;
  readonly runCount: number;
  /** Whether the manifest suggests that every run can keep its pages. */
  readonly holdsAllRuns: boolean;
  private readonly runsBytes: number;
  private readonly wantedBytes: number;

  constructor(
    runs: readonly DataFile[][],
    private readonly width: MergeWidth,
    { mergeBytes: allowance = USUAL_MERGE_BYTES, remote }: ReadContext,
  ) {
    this.runCount = runs.length;
    this.wantedBytes = runs.reduce((total, run) => total + runBytes(run, width), 0);
    this.holdsAllRuns = this.wantedBytes / RUN_GROWTH <= (allowance * 2) / 3;
    // Each window has a piece of every column of every run, so more runs need larger ones.
    this.windowBytes = Math.max(Math.min(USUAL_WINDOW_BYTES, allowance / 3), allowance / 5);
    const rest = allowance - this.windowBytes;
    this.runsBytes = width.picksRows ? Math.max(rest / 4, Math.min(this.wantedBytes, (rest * 2) / 3)) : rest;
    this.winnersBytes = rest - this.runsBytes;
    const fitting = (runs.length * this.runsBytes) / this.wantedBytes;
    // A remote read mostly waits, and holds only compressed pages meanwhile.
    const some = remote ? Math.max(LEAST_REMOTE_READS, 2 * fitting) : fitting / 4;
    this.readsAtOnce = fitting >= runs.length ? runs.length : Math.ceil(some);
  }

  /** How many of a run's files could be held whole within its share. */
  filesWithin(run: readonly DataFile[]): number {
    const largest = run.reduce((most, { size }) => Math.max(most, size), 1);
    return Math.max(1, Math.floor(this.shareOf(run) / (largest * EXPANSION)));
  }

  /** For the pages and records of one run. */
  shareOf(run: readonly DataFile[]): number {
    // Half is dealt evenly, as a small run must keep up with the windows too.
    return (this.runsBytes / 2) * (1 / this.runCount + runBytes(run, this.width) / this.wantedBytes);
  }
}

/** What a record takes while its window is merged: its ranks and positions, and the copies of its values. */
export function mergingBytes(recordBytes: number): number {
  return 32 + 2 * recordBytes;
}

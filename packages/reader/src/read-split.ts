import type { Batch } from "./column/column.ts";
import { passes } from "./expression/evaluate.ts";
import { testScalar } from "./predicate/meaning.ts";
import { allOf, FALSE, mapLeaves, type Predicate, TRUE } from "./predicate/predicate.ts";
import { readJoined, runAt } from "./scan/joined-files.ts";
import type { ReadContext, ReadQuery } from "./scan/read-context.ts";
import { mayRetract, rowsOfSlice, type Slice, type Split, type TableLayout } from "./scan/split.ts";
import { narrowedToKeys, sortKeyOf } from "./scan/split-keys.ts";
import { openStitchedFiles } from "./scan/stitched-files.ts";
import { partitionValue } from "./scan/table-columns.ts";
import { openTableFile } from "./scan/table-file.ts";
import { readRows } from "./scan/two-pass.ts";
import { type Field, holdsType, isBlob } from "./types/data-type.ts";
import type { Scalar } from "./types/scalar.ts";
import { VALUE_KIND } from "./types/system-fields.ts";

const NOT_RETRACTED: Predicate = { op: "in", field: VALUE_KIND, values: [0, 2] };

/** The split's rows that pass the query's filter. A slice is a share of the rows or, in a merge, of the keys. */
export function readSplit(
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  callerContext: ReadContext,
  slice: Slice | undefined = split.slice,
): AsyncGenerator<Batch> {
  const { switches } = layout;
  const context = callerContext.switches === switches ? callerContext : { ...callerContext, switches };
  const hasBlobs = query.columns.some(({ type }) => holdsType(type, isBlob));
  // A bag compares the rows of its parts, which come with their blobs: a compaction may have moved those.
  return (hasBlobs && split.kind !== "bag" ? readWithBlobs : readStored)(split, layout, query, context, slice);
}

async function* readWithBlobs(
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
  slice: Slice | undefined,
): AsyncGenerator<Batch> {
  const { withBlobs } = await import("./scan/blob-pass.ts");
  const stored = readStored(split, layout, { ...query, takesCodes: false }, context, slice);
  yield* withBlobs(stored, split, layout, query, context);
}

/** Here a blob is a descriptor. */
async function* readStored(
  split: Split,
  layout: TableLayout,
  wholeQuery: ReadQuery,
  context: ReadContext,
  slice: Slice | undefined,
): AsyncGenerator<Batch> {
  const { threshold } = wholeQuery;
  const whole = threshold ? allOf([threshold.now(), wholeQuery.predicate]) : wholeQuery.predicate;
  const inPartition = withinPartition(whole, split, layout);
  const predicate = split.keys ? narrowedToKeys(inPartition, sortKeyOf(layout), split.keys) : inPartition;
  const query = predicate === wholeQuery.predicate ? wholeQuery : { ...wholeQuery, predicate };
  if (query.predicate.op === "false") return;
  const readFiles = (asked: ReadQuery): AsyncGenerator<Batch> => readEachFile(split, layout, asked, context, slice);
  switch (split.kind) {
    case "plain":
      return yield* readFiles(query);
    case "changes":
      if (!split.part) return yield* readFiles(query);
      return yield* (await import("./changes/moved-keys.ts")).readChangePart(
        split.part,
        layout,
        query,
        context,
        readFiles,
      );
    case "stitch":
      return yield* readStitched(split, layout, query, context, slice);
    case "merge":
      return yield* (await import("./merge/read-merged.ts")).readMerged(split, layout, query, context, slice);
    case "diff":
      return yield* (await import("./changes/read-diff.ts")).readDiff(split, layout, query, context);
    case "bag":
      return yield* (await import("./changes/read-bag.ts")).readBag(split, layout, query, context, (part, asked, own) =>
        readSplit(part, layout, asked, own),
      );
  }
}

/** Settles the conditions on partition columns, which are the same for every row of a split. */
function withinPartition(predicate: Predicate, split: Split, layout: TableLayout): Predicate {
  if (layout.partitionKeys.length === 0) return predicate;
  const known = (field: Field): Scalar | null | undefined => partitionValue(field, split, layout);
  const settled = (verdict: boolean | undefined, open: Predicate): Predicate =>
    verdict === undefined ? open : verdict ? TRUE : FALSE;
  return mapLeaves(
    predicate,
    (leaf) => {
      const value = known(leaf.field);
      return settled(value === undefined ? value : testScalar(leaf, value), leaf);
    },
    (residual) => settled(passes(residual, known), residual),
  );
}

async function* readEachFile(
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
  slice: Slice | undefined,
): AsyncGenerator<Batch> {
  const dropsRetractions = split.kind === "plain" && !split.keepsRetractions && layout.primaryKeys.length > 0;
  for (let next = 0; next < split.files.length; ) {
    const file = split.files[next];
    // Retractions go first, as their values must not fail a computation.
    const asked =
      dropsRetractions && mayRetract(file) ? { ...query, predicate: allOf([NOT_RETRACTED, query.predicate]) } : query;
    const run = slice || split.kind !== "plain" ? [] : runAt(next, split, layout, asked, context);
    next += Math.max(1, run.length);
    if (run.length > 0) {
      yield* readJoined(run, split, layout, asked, context);
      continue;
    }
    const source = await openTableFile(file, split, layout, context);
    try {
      const rows = slice ? source.liveRows.intersect(rowsOfSlice(await source.open(), slice)) : source.liveRows;
      yield* readRows(source, rows, asked, context);
    } finally {
      source.close();
    }
  }
}

async function* readStitched(
  split: Split,
  layout: TableLayout,
  query: ReadQuery,
  context: ReadContext,
  slice: Slice | undefined,
): AsyncGenerator<Batch> {
  const source = await openStitchedFiles(split, layout, context);
  try {
    const rows = slice ? source.liveRows.intersect(rowsOfSlice(source, slice)) : source.liveRows;
    yield* readRows(source, rows, query, context);
  } finally {
    source.close();
  }
}

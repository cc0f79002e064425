import { allocateFixed, type Batch, batchBytes, type Column } from "../column/column.ts";
import { constantColumn } from "../column/values.ts";
import { allOf, conjunctsOf, fieldsOf, hasResidual, type Predicate } from "../predicate/predicate.ts";
import { inTurn, REMOTE_FILES_AT_ONCE } from "../scan/in-turn.ts";
import { type MergeBudget, runsIn } from "../scan/merge-memory.ts";
import { hasIdOf, type MergeRules } from "../scan/merge-rules.ts";
import { probe } from "../scan/probe-pass.ts";
import { isOn, type Query, type ReadContext } from "../scan/read-context.ts";
import type { DataFile, Split, TableLayout } from "../scan/split.ts";
import { APPENDED, sequenceRange } from "../scan/split.ts";
import { openTableFile, type TableFile } from "../scan/table-file.ts";
import { readRows } from "../scan/two-pass.ts";
import type { RowSelection } from "../selection/row-selection.ts";
import { type RowSource, withColumnsFrom } from "../source/row-source.ts";
import { distinctFields, type Field } from "../types/data-type.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../types/system-fields.ts";
import type { RecordChunk } from "./records.ts";
import { openWithin } from "./run-reader.ts";

const LEAST_PASS_SHARE = 1 / 4;

/** What to read of every run of a merge. */
export interface RunRequest {
  split: Split;
  layout: TableLayout;
  context: ReadContext;
  rules: MergeRules;
  /** Each once, and the keys and `VALUE_KIND` among them. */
  fields: Field[];
  /** On keys alone, so that it keeps or drops all the records of a key. */
  predicate: Predicate;
  /** Otherwise +U may be given as +I. */
  tellsAdditionsApart: boolean;
}

export interface LocatedChunk extends RecordChunk {
  source: TableFile;
  /** The records' positions in their file. */
  rows: RowSelection;
}

/** The files of each run, oldest run first. */
export function runsOf(split: Split): DataFile[][] {
  return oldestFirst(runsIn(split));
}

/** Leaves out empty runs. */
export function oldestFirst(runs: readonly DataFile[][]): DataFile[][] {
  return runs.filter((run) => run.length > 0).sort((a, b) => Number(sequenceRange(a).least - sequenceRange(b).least));
}

/** True if each run's records are all newer than those of the run before. */
export function areInAgeOrder(runs: readonly DataFile[][]): boolean {
  return runs.every((run, i) => i === 0 || sequenceRange(runs[i - 1]).greatest < sequenceRange(run).least);
}

/**
 * The conjuncts that may be tested below the merge, and the rest. Any other could bring back an old version, and a
 * computation could fail on a key that is deleted.
 */
export function splitByKeys(predicate: Predicate, { keys }: MergeRules): { onKeys: Predicate; rest: Predicate } {
  const isOnKeys = (conjunct: Predicate): boolean =>
    !hasResidual(conjunct) && fieldsOf(conjunct).every((field) => keys.some(hasIdOf(field)));
  const conjuncts = conjunctsOf(predicate);
  return { onKeys: allOf(conjuncts.filter(isOnKeys)), rest: allOf(conjuncts.filter((one) => !isOnKeys(one))) };
}

/** The fields that put records in order, then `others`, each once. */
export function recordFields(rules: MergeRules, inAgeOrder: boolean, others: readonly Field[]): Field[] {
  return distinctFields([
    ...rules.keys,
    ...rules.sequenceFields,
    VALUE_KIND,
    ...(inAgeOrder ? [] : [SEQUENCE_NUMBER]),
    ...others,
  ]);
}

export function readRun(
  files: readonly DataFile[],
  request: RunRequest,
  budget: MergeBudget,
): AsyncGenerator<RecordChunk> {
  const { split, layout, context } = request;
  async function* readFile(file: DataFile): AsyncGenerator<RecordChunk> {
    const source = await openTableFile(file, split, layout, context);
    try {
      const query = storedQuery(file, request);
      const shared = within(budget, files, source, query);
      for await (const batch of readRows(shared, source.liveRows, query, context)) {
        yield chunkOf(batch, query, file, request);
      }
    } finally {
      source.close();
    }
  }
  return inTurn(files.map(readFile), context.remote ? Math.min(REMOTE_FILES_AT_ONCE, budget.filesWithin(files)) : 1);
}

/** Also tells where records lie. A file that yields any is left in `open`, for the caller to read again and close. */
export async function* locateRun(
  files: readonly DataFile[],
  request: RunRequest,
  budget: MergeBudget,
  open: Set<TableFile>,
): AsyncGenerator<LocatedChunk> {
  const { split, layout, context, predicate } = request;
  for (const file of files) {
    const source = await openTableFile(file, split, layout, context);
    open.add(source);
    const candidates = isOn(context, "pruning") ? await source.prune(predicate, source.liveRows) : source.liveRows;
    const query = storedQuery(file, request);
    let isUsed = false;
    for await (const { rows, batch } of candidates.isEmpty
      ? []
      : probe(within(budget, files, source, query), candidates, query, context)) {
      isUsed = true;
      yield { ...chunkOf(batch, query, file, request), source, rows };
    }
    if (!isUsed && open.delete(source)) source.close();
  }
}

/** Leaves out the system columns whose values the manifest gives. */
function storedQuery(file: DataFile, { fields, predicate, rules, tellsAdditionsApart }: RunRequest): Query {
  const isKnown = ({ id }: Field): boolean => {
    if (id === VALUE_KIND.id) return file.deleteRowCount === 0 && !tellsAdditionsApart;
    return id === SEQUENCE_NUMBER.id && rules.snapshotOrdering && file.source === APPENDED;
  };
  return { columns: fields.filter((field) => !isKnown(field)), predicate };
}

function chunkOf(batch: Batch, query: Query, file: DataFile, request: RunRequest): RecordChunk {
  const { rowCount, columns: read } = batch;
  const columns = new Map(query.columns.map((field, position) => [field.id, read[position]]));
  for (const { id, type } of request.fields) {
    if (columns.has(id)) continue;
    columns.set(
      id,
      id === VALUE_KIND.id ? allocateFixed(type, rowCount) : constantColumn(type, file.minSequence, rowCount),
    );
  }
  const keys = request.rules.keys.map(({ id }) => columns.get(id) as Column);
  return { file, rowCount, bytes: batchBytes(batch), columns, keys };
}

/** One file of a run, read within the run's share of the budget. A probe and its payload divide that by their columns. */
function within(budget: MergeBudget, run: readonly DataFile[], source: RowSource, { columns }: Query): RowSource {
  const bytesFor = (fields: readonly Field[]): number =>
    budget.shareOf(run) * Math.max(LEAST_PASS_SHARE, Math.min(1, fields.length / columns.length));
  return withColumnsFrom(source, (fields, rows) => openWithin(bytesFor(fields), budget, source, fields, rows));
}

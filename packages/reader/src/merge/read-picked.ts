import type { Batch } from "../column/column.ts";
import { fieldsOf } from "../predicate/predicate.ts";
import { inTurn, REMOTE_FILES_AT_ONCE } from "../scan/in-turn.ts";
import { MergeBudget } from "../scan/merge-memory.ts";
import { hasIdOf } from "../scan/merge-rules.ts";
import type { Query, ReadContext } from "../scan/read-context.ts";
import type { DataFile } from "../scan/split.ts";
import type { TableFile } from "../scan/table-file.ts";
import { type Histories, historiesOf } from "./histories.ts";
import { flagLastRows, pickRows, picksLast, positionsOfOnes } from "./pick-rows.ts";
import { Records } from "./records.ts";
import { areInAgeOrder, locateRun, type RunRequest } from "./sorted-runs.ts";
import { windowsOf } from "./windows.ts";
import { Winners } from "./winners.ts";

/** The records of a window that are to be read. Windows come in key order. */
export type Picker = (histories: Histories, window: Records) => Int32Array;

/** Merges on keys and sequence alone, then reads the winners file by file, as a table without keys is read. */
export async function* readPicked(
  runs: readonly DataFile[][],
  request: RunRequest,
  query: Query,
  pick?: Picker,
): AsyncGenerator<Batch> {
  const { rules, context } = request;
  const wanted = [...query.columns, ...fieldsOf(query.predicate)];
  const heldFields = [...rules.keys, ...rules.sequenceFields].filter((field) => wanted.some(hasIdOf(field)));
  const inAgeOrder = areInAgeOrder(runs);
  const open = new Set<TableFile>();
  const waiting = new Map<TableFile, Winners>();
  const currentFiles: TableFile[] = [];
  const budget = new MergeBudget(runs, { columnCount: request.fields.length, picksRows: true }, context);
  const chunks = runs.map((files) => locateRun(files, request, budget, open));
  let takesLast = !pick && inAgeOrder && picksLast(rules);
  let positions = new Int32Array(0);
  try {
    for await (const pieces of windowsOf(chunks, budget)) {
      await context.pause?.();
      const window = new Records(pieces);
      let wins: Uint8Array | undefined = takesLast ? flagLastRows(window, rules) : undefined;
      if (!wins) {
        // The next window's keys will be no easier to rank.
        takesLast = false;
        const histories = historiesOf(window, rules, inAgeOrder);
        wins = flagsAt(pick?.(histories, window) ?? pickRows(histories, rules, false), window.count);
      }
      let firstRecord = 0;
      for (const { chunk, run, start, end } of pieces) {
        const winners = waiting.get(chunk.source) ?? new Winners(chunk.source, heldFields);
        waiting.set(chunk.source, winners);
        if (positions.length < end - start) positions = new Int32Array(chunk.rowCount);
        winners.add(chunk, positionsOfOnes(wins.subarray(firstRecord, firstRecord + end - start), start, positions));
        firstRecord += end - start;
        currentFiles[run] = chunk.source;
      }
      window.free();
      const bytes = [...waiting.values()].reduce((total, winners) => total + winners.bytes, 0);
      // Each round of reading starts its columns afresh, so rounds should be few.
      const readsAll = query.limit !== undefined || bytes > budget.winnersBytes;
      const due = [...waiting.values()].filter(({ source }) => readsAll || !currentFiles.includes(source));
      yield* readWinners(due, query, context, budget);
      for (const { source } of due) {
        if (currentFiles.includes(source)) waiting.set(source, new Winners(source, heldFields));
        else if (waiting.delete(source) && open.delete(source)) source.close();
      }
    }
    yield* readWinners([...waiting.values()], query, context, budget);
  } finally {
    for (const source of open) source.close();
  }
}

function flagsAt(positions: Int32Array, length: number): Uint8Array {
  const flags = new Uint8Array(length);
  for (let i = 0; i < positions.length; i++) flags[positions[i]] = 1;
  return flags;
}

function readWinners(
  files: readonly Winners[],
  query: Query,
  context: ReadContext,
  { windowBytes }: MergeBudget,
): AsyncGenerator<Batch> {
  const atOnce = context.remote ? REMOTE_FILES_AT_ONCE : 1;
  const readers = files
    .filter(({ bytes }) => bytes > 0)
    .map((winners) => winners.read(query, context, windowBytes / atOnce));
  return inTurn(readers, atOnce);
}

import { setImmediate } from "node:timers/promises";
import type { Column } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { escapeControls } from "../results/escapes.ts";
import { inColumn } from "../results/string-limit.ts";
import { cellReader, type TextReader } from "../sinks/cells.ts";
import type { Result } from "../sinks/sink.ts";
import { TableLayout } from "./table-layout.ts";

export interface TableSettings {
  /** The window's width. Without one, nothing is cut. */
  width: number | undefined;
  maxRows: number | undefined;
}

/** Columns are sized by this many rows; later rows are printed as they come. */
const SAMPLE_ROWS = 1000;
const PIECE_CHARACTERS = 256 * 1024;
const NOT_ASCII = /[^ -~]/;

/** An aligned table for people, whose last line says what was left out. */
export async function* tablePieces(result: Result, { width, maxRows }: TableSettings): AsyncGenerator<string> {
  const header = result.fields.map((field) => escapeControls(field.name));
  const layout = new TableLayout(result.fields);
  let pending: string[][] = [];
  let rowCount = 0;
  let hasMore = false;
  let started = false;

  async function* render(): AsyncGenerator<string> {
    const rows = pending;
    pending = [];
    if ([header, ...rows].some((row) => row.some((cell) => NOT_ASCII.test(cell)))) await layout.measureWideText();
    if (!started) {
      layout.fit([header, ...rows], width);
      rows.unshift(header, layout.rule());
    }
    started = true;
    yield* piecesOf(rows.length, layout.lineReader(rows));
    // Writes to a file or a terminal are synchronous, and would otherwise keep Ctrl-C waiting.
    await setImmediate();
  }

  for await (const batch of result.into({ kind: "rows" })) {
    const readers = result.fields.map((field, i) => shownCellReader(field, batch.columns[i]));
    for (let row = 0; row < batch.rowCount; row++) {
      hasMore = rowCount === maxRows;
      if (hasMore) break;
      pending.push(readers.map((read) => read(row)));
      rowCount++;
      if (pending.length === SAMPLE_ROWS) yield* render();
    }
    if (hasMore) break;
    if (started) yield* render();
  }
  yield* render();
  yield `${summary(rowCount, hasMore, layout, width)}\n`;
}

/** Lines, joined into pieces of a size that is quick to write. */
function* piecesOf(lineCount: number, lineAt: TextReader): Generator<string> {
  let piece = "";
  for (let row = 0; row < lineCount; row++) {
    const line = lineAt(row);
    if (piece.length + line.length < PIECE_CHARACTERS) {
      piece += line;
      continue;
    }
    // Not joined first, as the line may be as long as a string can be.
    if (piece !== "") yield piece;
    piece = line;
  }
  if (piece !== "") yield piece;
}

function shownCellReader({ name, type }: Field, column: Column): TextReader {
  const read = cellReader(type, column);
  return (row) => {
    try {
      return escapeControls(read(row) ?? "NULL");
    } catch (error) {
      throw inColumn(error, name);
    }
  };
}

function summary(rowCount: number, hasMore: boolean, layout: TableLayout, width: number | undefined): string {
  const rows = `${rowCount.toLocaleString("en-US")} ${rowCount === 1 ? "row" : "rows"}`;
  const notes = [hasMore ? `First ${rows}; --limit shows more.` : `${rows}.`];
  if (layout.hiddenColumns > 0) notes.push(`${layout.hiddenColumns} more column(s) do not fit; see --format jsonl.`);
  if (layout.hasCutText) notes.push("Values ending in … are cut; see --format jsonl.");
  const line = notes.join(" ");
  return line.length <= (width ?? line.length) ? line : notes.join("\n");
}

import type { Batch } from "@paimon-scan/reader/column/column";
import type { Field } from "@paimon-scan/reader/types/data-type";
import { escapeControls, escapeInSlices } from "../results/escapes.ts";
import { cellReader, joinedReader, objectReader, type TextReader } from "./cells.ts";

export type TextFormat = { name: "jsonl" } | CsvFormat;

export interface CsvFormat {
  name: "csv";
  /** Text that a spreadsheet would run gets a leading quote mark. */
  guardsFormulas: boolean;
  onTerminal: boolean;
}

/** Whole lines, as UTF-8. */
export interface Text {
  parts: Uint8Array[];
  guardedCells: number;
}

const PIECE_CHARACTERS = 256 * 1024;
const STARTS_LIKE_FORMULA = /^(\s*[=+\-@]|[\t\r])/;
/** Signed numbers, telephone numbers and row kinds, which can call nothing. */
const HARMLESS = /^[+-]([\d .,()-]*|[IUD])$/;
const NEEDS_QUOTES = /^$|[",\r\n]|^\s|\s$/;

const encoder = new TextEncoder();

/** A line for each row. In CSV, a null is an empty cell, and empty text is `""`. */
export function textOf(format: TextFormat, fields: readonly Field[], { rowCount, columns }: Batch): Text {
  const text: Text = { parts: [], guardedCells: 0 };
  const csvReader = (csv: CsvFormat): TextReader => {
    const readers = fields.map(({ type }, i): TextReader => {
      const read = cellReader(type, columns[i]);
      return (row) => csvCell(read(row), type.kind === "string", csv, text);
    });
    return joinedReader(
      fields,
      fields.map((_, i) => (i === 0 ? "" : ",")),
      readers,
      ["", "\n"],
    );
  };
  const lineAt = format.name === "csv" ? csvReader(format) : objectReader(fields, columns, "}\n");
  for (const piece of piecesOf(rowCount, lineAt)) text.parts.push(encoder.encode(piece));
  return text;
}

export function csvHeader(format: CsvFormat, fields: readonly Field[]): Text {
  const text: Text = { parts: [], guardedCells: 0 };
  text.parts.push(encoder.encode(`${fields.map(({ name }) => csvCell(name, true, format, text)).join(",")}\n`));
  return text;
}

function csvCell(value: string | null, isText: boolean, format: CsvFormat, tally: Text): string {
  if (value === null) return "";
  let cell = format.onTerminal ? escapeControls(value) : value;
  if (isText && format.guardsFormulas && STARTS_LIKE_FORMULA.test(cell) && !HARMLESS.test(cell)) {
    tally.guardedCells++;
    cell = `'${cell}`;
  }
  return NEEDS_QUOTES.test(cell) ? `"${escapeInSlices(cell, doubleQuotes)}"` : cell;
}

function doubleQuotes(text: string): string {
  return text.split('"').join('""');
}

/** Lines, joined into pieces of a size that is quick to write. */
export function* piecesOf(lineCount: number, lineAt: TextReader): Generator<string> {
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
